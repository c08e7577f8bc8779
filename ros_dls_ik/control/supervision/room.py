"""How far a joint off the chain may go before a shape that it moves comes too near another."""

import math

from ...errors import brief
from ...model.robot import Robot
from ..servo import Servo


class Room:
    """The arm's servo measures it, between `watch` and `rest`. `joint` is a robot of that one joint.

    `low` and `high` are positions, and infinite where nothing is in the way.
    """

    def __init__(self, servo: Servo, joint: Robot) -> None:
        self._core, (self._name,), (least, most) = servo.core, joint.joint_names, joint.model.span
        self._source, self._stroke = servo.robot.model.kinematics.source_index[self._name], float(most[0] - least[0])
        self.low, self.high = -math.inf, math.inf

    def watch(self) -> None:
        self._core.links.look_out(self._source, self._stroke)

    def rest(self) -> None:
        self._core.links.look_out(self._source, 0.0)
        self.low, self.high = -math.inf, math.inf

    def update(self) -> None:
        """After a step of the arm."""
        low, high = self._core.links.free_range(self._source)
        reported = float(self._core.arm.tree.position[self._source])
        self.low, self.high = -self._end(-reported, -low, -self.low), self._end(reported, high, self.high)

    def _end(self, reported: float, end: float, last: float) -> float:
        """Where no room is left, the end is the reading itself. The joint must not creep after that reading's noise."""
        if end >= reported + self._stroke:
            return math.inf
        return end if end > reported else min(end, last)

    def why_held(self, way: float) -> str:
        """Toward the end with this sign."""
        first, second = self._core.guarded().holding(self._source, way > 0.0) or ("a link", "a shape")
        advice = "if they may touch, add them to allowed_contacts"
        return f"held back joint {brief(self._name)}, as {first} would come too near {second}; {advice}"
