"""A mobile base's part in the supervisor's tick: the age of its odometry, its commands, and words for its faults."""

import math
from collections.abc import Callable

from ...kernel.status import NOT_FOLLOWING, STALE_STATE
from ...model.poses import Matrix
from ..core import Core
from .odometry import Odometry
from .output import stop_repeats


class MobileBase:
    """It is sent velocities whatever the arm takes. After a stop and its repeats it is left to others."""

    def __init__(self, core: Core, odometry: Odometry, send: Callable[[Matrix], None]) -> None:
        self._core, self._arm, self._odometry, self._send = core, core.arm, odometry, send
        self._wheels = core.arm.bases[0].wheels
        self._following, self._twist = self._wheels.estimator.following, self._wheels.joints.velocity
        self._count = self._repeats_left = 0
        self._is_at_fault = False

    @property
    def is_at_rest(self) -> bool:
        """Whether all is sent, or the base runs on where no command can reach it."""
        return not self._repeats_left or self._following.runs_on

    def stands(self, is_watched: bool) -> bool:
        """Someone else's driving does not count."""
        return not (self._repeats_left or (is_watched and self._following.is_settling))

    def staleness(self, now: float, timeout: float) -> str:
        """Why its place is not known; or nothing."""
        odometry = self._odometry
        if now - odometry.true_at <= timeout:
            return ""
        is_late = now - odometry.heard_at <= timeout and odometry.heard_at - odometry.true_at > 0.5 * timeout
        late = f"its stamps are {odometry.heard_at - odometry.true_at:.2f} s old when it arrives" if is_late else ""
        cause = odometry.problem or late
        return f"waiting for odometry on {odometry.topic}{': ' if cause else ''}{cause}"

    def date_reading(self, now: float) -> None:
        """Before a step. A place that comes as joints may be a repeat, which the kernel finds out itself."""
        odometry = self._odometry
        if odometry.count:
            is_fresh = odometry.count != self._count and math.isfinite(odometry.true_at)
            self._core.set_odometry_age(max(now - odometry.true_at, 0.0) if is_fresh else None)
            self._count = odometry.count

    def send(self) -> None:
        """After a step, and after the arm's output, which tells the watchdog."""
        if self._twist.any() or (self._following.runs_on and not self._arm.latch.imposed & STALE_STATE):
            self._repeats_left = stop_repeats(self._core.period) + int(self._wheels.state.lag / self._core.period)
        elif self._repeats_left:
            self._repeats_left -= 1
        else:
            return
        self._send(self._twist)

    def review(self) -> str:
        """After each step: what is wrong with it."""
        following, topic = self._following, self._odometry.topic
        self._is_at_fault = self._wheels.has_failed or (self._is_at_fault and bool(self._arm.status & NOT_FOLLOWING))
        if following.runs_on:
            return "the base keeps moving after it was told to stop: does something else drive it?"
        if self._wheels.has_jumped:
            return f"the odometry on {topic} jumped: targets and obstacles in its frame may now be misplaced"
        if self._wheels.estimator.is_refused:
            return "the base's place is not finite"
        if self._is_at_fault and self._arm.latch.shown_for:
            return f"the base does not follow, by {topic}: is its controller active, and does it get ~/base_cmd_vel?"
        return ""
