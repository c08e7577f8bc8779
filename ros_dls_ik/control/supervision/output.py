"""What is sent to the controller on each tick, and the heartbeat that tells the watchdog about it."""

import math
from collections.abc import Callable
from typing import Protocol

from ...kernel.estimate.setpoint import COASTING
from ...kernel.joints import LEASH
from ...kernel.status import STALE_STATE
from ...model.poses import Matrix
from ..core import Core
from .gripper import Gripper

HEARTBEAT = 0.02  # s
_STOP_REPEATED = 0.2  # s
_LEAST_REPEATS = 3
_ROUND_TRIP = 0.02  # s for a message to reach the controller, and word of what it was doing then to come back


def trajectory_span(period: float) -> float:
    """The seconds from a trajectory's first point to its last."""
    return period + COASTING


def stop_repeats(period: float) -> int:
    """The ticks on which a stop is sent."""
    return max(_LEAST_REPEATS, round(_STOP_REPEATED / period))


class Link(Protocol):
    """The way to the controller."""

    def held(self) -> Matrix | None:
        """The positions that the controller holds, the chain's first, if they are known."""

    def send(self, *points: Matrix) -> None:
        """The chain's velocities or positions, or a trajectory's two points. The link adds the gripper's.

        Here and in `held` a mobile base's joints keep their places, but mean nothing.
        """


class Output:
    """Sends on every tick while the arm moves, repeats the stop, then leaves the controller to others.

    While it `stands_by`, it sends the stop all the time: a forward controller that becomes active drops what it was
    sent before, and leaves the hardware with its old command until it is sent another.
    """

    def __init__(
        self, core: Core, gripper: Gripper | None, link: Link, beat: Callable[[bool], None], now: float
    ) -> None:
        self._core, self._arm, self._gripper, self._link, self._beat = core, core.arm, gripper, link, beat
        self._state, self._setpoint, self._count = (
            core.arm.state,
            core.arm.estimator.setpoint,
            len(core.arm.joints.velocity),
        )
        self._intent = core.arm.estimator.intent
        self._points = {
            "velocity": [core.arm.joints.velocity],
            "position": [self._setpoint.position],
            "trajectory": [self._setpoint.before, self._setpoint.ahead],
        }[core.output]
        self._repeats, self._repeats_left = stop_repeats(core.period), 0
        self._held: Matrix | None = None
        self.beaten_at, self._said_moving, self._sent_at = now, False, -math.inf
        self.stands_by = self.is_muted = False

    @property
    def is_silent(self) -> bool:
        """But for standing by."""
        return self._repeats_left == 0

    def is_under_way(self, now: float) -> bool:
        """Whether a message may yet replace what the controller is doing, or has just done so."""
        return not self.is_silent or now - self._sent_at < _ROUND_TRIP + self._core.period

    def beat(self, now: float) -> None:
        is_moving = self._repeats_left > 0
        if is_moving != self._said_moving or now - self.beaten_at >= HEARTBEAT:
            self._beat(is_moving)
            self.beaten_at, self._said_moving = now, is_moving

    def let_go(self) -> None:
        """After a stall. The controller holds a position that may be the watchdog's, so send none of our own."""
        if (self._core.output != "velocity" or self.is_muted) and not self.is_silent:
            self._repeats_left = 0
            self._core.release(is_kept=False)

    def prepare(self) -> None:
        """Before a step that may start a motion."""
        self._held = held = self._link.held()
        self._core.tell_held(None if held is None else held[: self._count])

    def start(self, now: float) -> None:
        """Or go on for longer. A late robot has not settled until its lag is over."""
        is_starting = self.is_silent
        self._repeats_left = self._repeats + int(self._state.lag / self._core.period)
        if is_starting:
            self._core.engage()
            if self._gripper:
                self._gripper.begin(None if self._held is None else self._held[self._count :])
            self._held = None
            self.beat(now)  # the watchdog must know before anything moves

    def send(self, now: float) -> None:
        """After a step."""
        arm, gripper = self._arm, self._gripper
        if self.is_muted:
            return
        if not self._intent.is_resting or (gripper and gripper.is_busy):
            self.start(now)
        elif (
            arm.estimator.following.runs_on and self._core.output == "velocity" and not arm.latch.imposed & STALE_STATE
        ):
            self._repeats_left = self._repeats
        elif self._repeats_left:
            self._repeats_left = max(self._repeats_left - 1, _LEAST_REPEATS if self._setpoint.is_unsettled else 0)
            if self.is_silent:
                self._core.release(is_kept=True)
        else:
            if self.stands_by:
                self.send_stop()
            return
        if gripper:
            gripper.step()
        self._link.send(*self._points)
        self._sent_at = now

    def send_stop(self) -> None:
        """While silent: zeros, or the positions that a motion would start from."""
        if self._gripper:
            self._gripper.begin(None)
        self._link.send(*self._points)

    def is_near(self, positions: Matrix) -> bool:
        """Whether the chain's joints are believed to be near these, or have not been seen since they were."""
        way = self._core.robot.model.way_to(positions, self._arm.state.measured)
        return self._arm.estimator.is_blind or bool(abs(way).max() < LEASH)
