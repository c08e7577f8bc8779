"""What is sent to the controller on each tick, and the heartbeat that tells the watchdog about it."""

from collections.abc import Callable
from typing import Protocol

from ...kernel.status import NOT_FOLLOWING
from ...model.poses import Matrix
from ..core import Core
from .gripper import Gripper
from .setpoint import Setpoint

HEARTBEAT = 0.02  # s
_STOP_REPEATED = 0.2  # s


class Link(Protocol):
    """The way to the controller."""

    def begin(self) -> Matrix | None:
        """A motion starts. Returns the positions that the controller holds, the chain's first, if they are known."""

    def send(self, *points: Matrix) -> None:
        """The chain's velocities or positions, or a trajectory's two points. The link adds the gripper's."""


class Output:
    """Sends on every tick while the arm moves, repeats the stop, then leaves the controller to others."""

    def __init__(
        self, core: Core, gripper: Gripper | None, kind: str, link: Link, beat: Callable[[bool], None], now: float
    ) -> None:
        self._core, self._arm, self._gripper, self._link, self._beat = core, core.arm, gripper, link, beat
        self._setpoint = None if kind == "velocity" else Setpoint(core)
        self._lag = core.arm.observer.lag
        self._is_trajectory = kind == "trajectory"
        self._repeats, self._repeats_left = max(3, round(_STOP_REPEATED / core.period)), 0
        self.beaten_at, self._said_moving = now, False

    @property
    def is_silent(self) -> bool:
        return self._repeats_left == 0

    def beat(self, now: float) -> None:
        is_moving = self._repeats_left > 0
        if is_moving != self._said_moving or now - self.beaten_at >= HEARTBEAT:
            self._beat(is_moving)
            self.beaten_at, self._said_moving = now, is_moving

    def let_go(self) -> None:
        """After a stall. The controller holds a position that may be the watchdog's, so send none of our own."""
        if self._setpoint and not self.is_silent:
            self._repeats_left = 0
            self._setpoint.suspend(is_kept=False)

    def _repeat(self) -> None:
        """A late robot has not settled until its lag is over."""
        self._repeats_left = self._repeats + int(self._lag.in_use / self._core.period)

    def _begin(self) -> None:
        held, count = self._link.begin(), len(self._arm.velocity)
        if self._setpoint:
            self._setpoint.resume(None if held is None else held[:count])
        if self._gripper:
            self._gripper.begin(None if held is None else held[count:])

    def _integrate(self, setpoint: Setpoint) -> None:
        arm, ticks = self._arm, 1.0
        if self._is_trajectory:
            setpoint.follow_trajectory()
        else:
            ticks = setpoint.make_up(arm.velocity)
        if arm.latch.fault & NOT_FOLLOWING:
            if not setpoint.withdraw(arm.velocity, arm.following.culprits):
                self._repeat()
        elif not setpoint.advance(arm.velocity, ticks) or (self.is_silent and not setpoint.is_followed()):
            self._core.end(NOT_FOLLOWING, holds_off=True)
            arm.following.culprits[:] = setpoint.laggards(arm.velocity)
            self._repeat()
        if self.is_silent:
            setpoint.suspend()

    def send(self, now: float) -> None:
        """After a step."""
        arm, setpoint, gripper = self._arm, self._setpoint, self._gripper
        if not arm.resting or (gripper and gripper.is_busy):
            is_starting = self._repeats_left == 0
            self._repeat()
            if is_starting:
                self.beat(now)  # the watchdog must know before anything moves
                self._begin()
        elif arm.following.runs_on and not setpoint:
            self._repeats_left = self._repeats  # a controller that comes back writes nothing until it is sent something
        elif self._repeats_left == 0:
            return
        else:
            self._repeats_left -= 1
        if gripper:
            gripper.step()
        if setpoint is None:
            self._link.send(arm.velocity)
        else:
            self._integrate(setpoint)
            self._link.send(*setpoint.trajectory() if self._is_trajectory else [setpoint.position])
