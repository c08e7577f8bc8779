"""Moves the controller's joints that are off the chain, such as a gripper's, beside whatever the arm does.

Each has a servo of its own, which keeps its limits; shapes that are in the way narrow those. Under velocity output that
servo goes by the joint's states, and gives up when the joint stalls on an object. Under the others it goes by its own
setpoint, which stays where it was told to.
"""

import math
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from ...angles import wrapped
from ...errors import CommandError, DescriptionError, brief
from ...kernel.estimate.setpoint import COASTING
from ...kernel.status import BLOCKED, NOT_FOLLOWING
from ...model.poses import Matrix
from ...model.robot import Robot
from ..servo import Servo
from ..settings import Settings
from .expiry import Expiry
from .held import StillJoints
from .room import Room
from .stamps import Clock
from .timeouts import Timeouts

_SETTLING = 0.5  # s after a motion in which a late joint may still be on its way
_SLOWEST_STATES = 0.2  # s between two; a gripper's driver is often slower than the arm's
_MARGIN_SHARE = 0.05  # of `limit_margin`: fingers must close all the way
_BEYOND = 0.5  # of its range, by which a joint may read outside it
_AT_THE_END = 0.002  # rad or m from the end of its room; a joint that is blocked sooner has met something else
_LARGEST = 1e9  # rad or m


def _borrowed(settings: Settings) -> dict[str, Any]:
    shares = {"speed_scale": settings.speed_scale, "acceleration_scale": settings.acceleration_scale}
    return shares | {"limit_margin": _MARGIN_SHARE * settings.limit_margin}


class Gripper:
    """`states` must be kept at the positions of the joints `names`; call `hear` as those come.

    `problem` says why their states cannot be sent as positions.
    `begin` and `step` make `points`: the values to send, and for a trajectory those of its end.
    """

    def __init__(self, servo: Servo, names: Sequence[str], output: str, clock: Clock, states: Matrix) -> None:
        self.names, self._main, self._clock, self._states = list(names), servo, clock, states
        self._heard_at = dict.fromkeys(names, -math.inf)
        self.points = np.zeros((2, len(names)))
        self._still = None if output == "velocity" else StillJoints(len(names))
        self._is_trajectory, self._positions = output == "trajectory", np.zeros(len(names))
        self._settings, self._expiry, self._state_timeout = servo.settings, Expiry(), 0.0
        self._busy_until: dict[str, float] = {}
        self._servos: dict[str, Servo] = {}
        self._rooms: dict[str, Room] = {}
        self._limits: dict[str, tuple[float, float]] = {}  # of each servo, while nothing is in the way
        self._refusals: dict[str, str] = {}
        self._ways = dict.fromkeys(names, 0.0)  # the sign of the motion that each was last asked for
        self._range = np.repeat([[-_LARGEST], [_LARGEST]], len(names), axis=1)
        self.problem = f"waiting for the state of joint {brief(names[0])}" if self._still else ""
        open_loop: dict[str, Any] = {"following_timeout": math.inf, "robot_lag": 0.0} if self._still else {}
        for index, name in enumerate(names):
            try:
                joint = Robot(servo.robot.model.of_joint(name))
            except DescriptionError as error:  # it can still be held
                self._refusals[name] = f"joint {brief(name)} cannot be commanded: {error}"
            else:
                self._servos[name] = Servo(joint, servo.period, None, **_borrowed(servo.settings), **open_loop)
                self._servos[name].core.end_targets_when_reached()
                self._rooms[name], joints = Room(servo, joint), self._servos[name].core.arm.joints
                self._limits[name] = joints.lower[0], joints.upper[0]
                lower, upper = joint.limits.lower[0], joint.limits.upper[0]
                beyond = _BEYOND * (upper - lower)
                self._range[:, index] = max(lower - beyond, -_LARGEST), min(upper + beyond, _LARGEST)

    @property
    def is_busy(self) -> bool:
        return bool(self._busy_until)

    def hear(self, names: Set[str]) -> None:
        self._heard_at.update(dict.fromkeys(self._heard_at.keys() & names, self._clock.now))

    def read_states(self) -> None:
        """After a step that believed a new joint state."""
        if self._still:
            is_sane = (self._range[0] <= self._states) & (self._states <= self._range[1])
            self.problem = ""
            if is_sane.all():
                self._still.read(self._states)
            else:
                name = self.names[is_sane.argmin()]
                self.problem = f"the state of joint {brief(name)} is not finite, or lies far outside its limits"

    def command(self, values: Mapping[str, float], are_positions: bool) -> None:
        """Velocities stand for as long as they are repeated. A zero velocity is never refused."""
        for name in [name for name, value in values.items() if value or are_positions]:
            if name in self._refusals or not self._is_known(name):
                raise CommandError(self._refusals.get(name, f"joint {brief(name)} has no recent state"))
        for name in values.keys() & self._servos.keys():
            servo, value = self._servos[name], values[name]
            state = self._states[self.names.index(name)]
            if are_positions and servo.robot.model.wraps[0]:  # the nearest turn, as the room is measured in that one
                value = state + wrapped(value - state)
            way = np.sign(value - state if are_positions else value)
            if way != self._ways[name] and servo.core.arm.latch.is_refusing:
                servo.stop()  # to open the fingers again is to let go
            self._ways[name] = way
            (servo.command_joint_positions if are_positions else servo.command_joint_velocities)([value])
            self._expiry.standing.pop(name, None)
            if value and not are_positions:
                self._expiry.renew(name, self._clock.now)
            if value or are_positions:
                self._busy_until[name] = math.inf
                self._rooms[name].watch()

    def stop(self) -> None:
        self._expiry.standing.clear()
        for name in self._busy_until:
            self._servos[name].core.end()

    def assume_rest(self) -> None:
        """Something else has stopped the joints."""
        for name in self._busy_until:
            self._servos[name].core.assume_rest()
            self._rooms[name].rest()
        self._busy_until.clear()
        self.points[:] = self._positions

    def review(self, timeouts: Timeouts, explain: Callable[[str], None]) -> None:
        """Before each step while it is busy: end what has expired or cannot go on."""
        self._state_timeout = timeouts.state_timeout
        expired = self._expiry.take_expired(self._clock.now, timeouts)
        for name in self._busy_until:
            core = self._servos[name].core
            is_blocked = core.arm.status & BLOCKED and name not in self._expiry.standing
            if name in expired or is_blocked or not self._is_known(name):
                core.end()
            if not self._is_known(name):
                explain(f"stopped joint {brief(name)}, which has no recent state")
            elif self._is_held(name):
                explain(self._rooms[name].why_held(self._ways[name]))
            elif core.arm.status & NOT_FOLLOWING or (is_blocked and core.arm.joints.unseen.any()):
                explain(f"stopped joint {brief(name)}, which does not follow: it may have closed on an object")
        if self._main.settings is not self._settings:
            self._settings = self._main.settings
            for servo in self._servos.values():
                servo.configure(**_borrowed(self._settings))

    def begin(self, held: Matrix | None) -> None:
        """Output starts after a silence. `held` is what the controller holds, if that is known."""
        if self._still:
            self.points[:] = self._positions = self._still.resume(held).copy()

    def step(self) -> None:
        """Before each message."""
        for name in list(self._busy_until):
            self._step_joint(name, self.names.index(name))
        if self._still:
            self._still.note_place()

    def _is_known(self, name: str) -> bool:
        """Whether its state is recent. Under an output of positions, the supervisor has checked that already."""
        age = self._clock.now - self._heard_at[name]
        return bool(self._still) or age <= max(self._state_timeout, _SLOWEST_STATES)

    def _is_held(self, name: str) -> bool:
        """Whether it is blocked at the end of its room."""
        room, here = self._rooms[name], self._place(name)
        left = room.high - here if self._ways[name] > 0.0 else here - room.low
        return bool(self._servos[name].core.arm.status & BLOCKED and left < _AT_THE_END)

    def _place(self, name: str) -> float:
        """Where its servo takes it to be."""
        return (self._positions if self._still else self._states)[self.names.index(name)]

    def _narrow_limits(self, name: str) -> None:
        """To its room, but not past where it is: a shape never pushes it, nor loosens its grip."""
        joints, room, (lower, upper) = self._servos[name].core.arm.joints, self._rooms[name], self._limits[name]
        room.update()
        here, margin = self._place(name), joints.margin[0]
        joints.lower[0] = max(lower, min(room.low, here) - margin)
        joints.upper[0] = min(upper, max(room.high, here) + margin)

    def _step_joint(self, name: str, index: int) -> None:
        servo, now = self._servos[name], self._clock.now
        self._narrow_limits(name)
        if self._still is None:
            self.points[:, index] = servo.step(self._states[index : index + 1], self._clock.elapsed).velocity[0]
        else:  # by whole periods, so that a missed tick makes no leap
            start, limits, room = self._positions[index], servo.robot.limits, self._rooms[name]
            speed = servo.step(self._positions[index : index + 1]).velocity[0]
            self._positions[index] = start + speed * servo.period
            end = start + speed * (servo.period + COASTING)
            low, high = max(limits.lower[0], room.low), min(limits.upper[0], room.high)
            end = min(max(end, min(low, start)), max(high, start))
            self.points[:, index] = start if self._is_trajectory else self._positions[index], end
            self._still.moved_to(self._positions)
        due = min(self._busy_until[name], now + _SETTLING) if servo.core.arm.estimator.intent.is_resting else math.inf
        self._busy_until[name] = due
        if now >= due:
            del self._busy_until[name]
            self._rooms[name].rest()
