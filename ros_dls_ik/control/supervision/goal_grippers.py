"""Joint commands for the grippers that take only actions, as `gripper.py` has them for the arm's own controller."""

import math
from collections.abc import Callable, Iterable, Mapping

from ...errors import CommandError, DescriptionError, SettingError, brief
from ...model.robot import Robot
from ..servo import Servo
from .expiry import Expiry
from .goal_joint import GoalJoint
from .room import Room
from .stamps import Clock
from .timeouts import Timeouts


class GoalGrippers:
    def __init__(self, servo: Servo, names: Iterable[str], clock: Clock) -> None:
        self.names, self._servo, self._clock, self._expiry = list(names), servo, clock, Expiry()
        self.joints: dict[str, GoalJoint] = {}
        self._top_speeds: dict[str, float] = {}
        self._rooms: dict[str, Room] = {}
        self._watched: set[str] = set()
        for name in self.names:
            try:
                joint = Robot(servo.robot.model.of_joint(name))
            except DescriptionError as error:
                raise SettingError(f"joint {brief(name)} cannot be commanded: {error}") from None
            limits, self._rooms[name] = joint.limits, Room(servo, joint)
            if math.isinf(limits.upper[0] - limits.lower[0]):
                raise SettingError(f"joint {brief(name)} has no position limits, which a gripper's action needs")
            self.joints[name] = GoalJoint(name, float(limits.lower[0]), float(limits.upper[0]))
            self._top_speeds[name] = float(limits.velocity[0])

    @property
    def is_busy(self) -> bool:
        return bool(self._watched)

    def command(self, values: Mapping[str, float], are_positions: bool) -> None:
        """Velocities stand for as long as they are repeated. A zero velocity is never refused."""
        now = self._clock.now
        for name, value in values.items():
            if value and not (are_positions or self.joints[name].is_known(now)):
                raise CommandError(f"joint {brief(name)} has no recent state to jog from")
        for name, value in values.items():
            joint, top_speed = self.joints[name], self._servo.settings.speed_scale * self._top_speeds[name]
            self._expiry.standing.pop(name, None)
            if are_positions:
                joint.head_for(value, top_speed, now)
            elif value:
                joint.jog(min(max(value, -top_speed), top_speed), now)
                self._expiry.renew(name, now)
            else:
                joint.stop()
            if joint.is_busy:
                self._watched.add(name)
                self._rooms[name].watch()

    def stop(self) -> None:
        for joint in self.joints.values():
            joint.stop()

    def review(self, timeouts: Timeouts, explain: Callable[[str], None]) -> None:
        """After each step of the arm while it is busy."""
        for name in self._expiry.take_expired(self._clock.now, timeouts):
            self.joints[name].stop()
        for name in list(self._watched):
            joint, room = self.joints[name], self._rooms[name]
            room.update()
            joint.update(self._clock.now, room.low, room.high)
            if joint.held_way:
                explain(room.why_held(joint.held_way))
            if not joint.is_busy:
                self._watched.remove(name)
                room.rest()
