"""Commands from senders that may fall silent: a twist or a jog stands only for as long as it is repeated."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ..errors import CommandError, brief, unknown
from ..model.poses import rigid
from .servo import Servo

_ABSURD = 100.0  # m, m/s, rad or rad/s: a fault in the sender, not a wish to go as fast as possible
_JOINTS = ""  # in place of a tip's name


def _check(values: Sequence[float], what: str) -> None:
    if not math.hypot(*values) <= _ABSURD:
        raise CommandError(f"{what} must be finite and at most {_ABSURD:g} in size, got {brief(values)}")


class Orders:
    """Each command raises if it is bad. `arrived` is when the last good one came, by the clock `now`."""

    def __init__(self, servo: Servo, now: Callable[[], float]) -> None:
        self._servo, self._now = servo, now
        self.expiring: dict[str, float] = {}  # twists by tip, or a jog, with their arrival
        self.arrived = -math.inf

    def twist(self, tip: str, twist: Sequence[float], frame: str | None = None) -> None:
        _check(twist, "a twist")
        self._servo.command_twist(np.array(twist), frame, tip)
        self._took(tip, expires=any(twist))

    def pose(self, tip: str, values: Sequence[float], frame: str | None = None) -> None:
        """A position, then a quaternion: x y z w."""
        _check(values[:3], "a position")
        self._servo.command_pose(rigid(values[:3], values[3:]), tip, frame)
        self._took(tip, expires=False)

    def joints(self, names: Sequence[str], positions: Sequence[float], velocities: Sequence[float]) -> None:
        """Go to the positions, or else jog. Joints that are not named stay; no names means the whole chain."""
        servo, chain = self._servo, self._servo.robot.joint_names
        names, values = names or chain, positions or velocities
        if len(values) != len(names) or len(set(names)) < len(names):
            raise CommandError(f"joint_cmds has {len(values)} values for {len(set(names))} different joints")
        _check(values, "a joint command")
        command = servo.core.estimate() if positions else np.zeros(len(chain))
        for name, value in zip(names, values, strict=True):
            if name not in chain:
                raise CommandError(unknown("joint", name, chain))
            command[chain.index(name)] = value
        (servo.command_joint_positions if positions else servo.command_joint_velocities)(command)
        self._took(_JOINTS, expires=not positions and any(values))

    def home(self) -> None:
        self._servo.command_joint_positions(self._servo.robot.home)
        self._took(_JOINTS, expires=False)

    def expire(self, timeout: float) -> bool:
        """Stop what has not been repeated in time. True if anything was."""
        now = self._now()
        expired = [name for name, arrival in self.expiring.items() if now - arrival > timeout]
        for name in expired:
            del self.expiring[name]
            if name == _JOINTS:
                self._servo.core.end()
            else:
                self._servo.core.expire(name)
        return bool(expired)

    def _took(self, name: str, expires: bool) -> None:
        self.arrived = self._now()
        if name == _JOINTS:
            self.expiring.clear()
        self.expiring.pop(_JOINTS, None)
        self.expiring.pop(name, None)
        if expires:
            self.expiring[name] = self.arrived
