"""Integrates velocities into positions, for controllers that take those."""

import numpy as np

from ...model.poses import Matrix
from ..core import Core

_LEASH = 0.1  # rad or m that the setpoint may lead a joint, beyond the travel that is under way
_LEFT_BEHIND = 0.03  # rad or m that it may still lead a settled joint
_DISTURBED = 0.002  # rad or m
_MOVING = 0.05  # rad/s or m/s; a slower joint shows too little to be judged
_KEPT_UP = 0.25  # of the time by which the worst joint is behind
# s by which a trajectory outlasts its tick. The controller samples a cycle ahead, and would find it standing at its
# end; and it is no longer than the time that braking keeps in hand.
_COASTING = 0.03
# A position controller stands still through missed ticks. To leap afterwards would be a second jolt.
_SPREAD = 10.0  # periods over which the time is made up
_MOST_MISSED = 4.0  # ticks of one gap that are made up, or if it is more
_MOST_MISSED_TIME = 0.01  # s
_AVERAGING = 0.1  # s, for the feedback on the rest


def trajectory_span(period: float) -> float:
    """The seconds from a trajectory's first point to its last."""
    return period + _COASTING


class Setpoint:
    """The setpoint goes on from itself, not from the measurement: a biased joint would sag with every tick."""

    def __init__(self, core: Core) -> None:
        self._period, self._joints, self._way_to = core.period, core.arm.joints, core.robot.model.way_to
        self._timing, self._seen = core.timing, core.arm.observer
        self.position = self._before = core.robot.home  # the latter when this tick began
        self._left_at = np.full_like(self.position, np.inf)  # the measurement when output last fell silent
        self._bias = np.zeros_like(self.position)
        self._retreat: Matrix | None = None
        self._behind = 0.0  # ticks that are still to be made up

    def resume(self, held: Matrix | None) -> None:
        """Start after a silence: from what the controller has `held`, if that is known and the joints are near it.

        Otherwise joints that something else has moved meanwhile start where they are.
        """
        measured = self._seen.measured
        start = np.where(np.abs(measured - self._left_at) < _DISTURBED, self.position, measured)
        if held is not None and (np.abs(self._way_to(held, measured)) < _LEASH).all():
            start = held.copy()
        self.position = self._before = start
        self._bias, self._behind = self._way_to(self.position, measured), 0.0

    def suspend(self, is_kept: bool = True) -> None:
        """Output falls silent. Unless the controller has kept our last setpoint, it says nothing about the next."""
        self._left_at = self._seen.measured + (0.0 if is_kept else np.inf)
        self._timing.delivered = 1.0

    def trajectory(self) -> tuple[Matrix, Matrix]:
        """This tick's motion as two points: where it begins, and where its velocity leads in `trajectory_span`."""
        return self._before, self._coasted(trajectory_span(self._period))

    def follow_trajectory(self) -> None:
        """Over missed ticks a controller has followed the last trajectory, and must not be pulled back."""
        elapsed = self._timing.elapsed
        followed = min(elapsed, trajectory_span(self._period))
        if elapsed != self._period:
            self.position = self._coasted(followed)
        self._count_loss(elapsed - followed)

    def make_up(self, velocity: Matrix) -> float:
        """For bare positions: the ticks of `velocity` to send now, to regain missed ones within the speed limits."""
        missed = self._timing.elapsed / self._period - 1.0
        if missed == 0.0 and self._behind < 1e-6:
            self._count_loss(0.0)
            return 1.0
        behind = self._behind + min(missed, max(_MOST_MISSED, _MOST_MISSED_TIME / self._period))
        spare = min(1.0 / max((np.abs(velocity) / self._joints.set_speed).max(), 1e-9) - 1.0, _MOST_MISSED)
        spread = max(_SPREAD * self._timing.share, 1.0)  # the ticks that will run in that time
        behind = min(behind, spread * max(spare, 0.0))
        self._count_loss((self._behind + missed - behind) * self._period)
        self._behind = behind - behind / spread
        return 1.0 + behind / spread

    def _count_loss(self, seconds: float) -> None:
        timing = self._timing
        if seconds > 1e-9 or timing.delivered < 1.0:
            elapsed = timing.elapsed
            share = timing.delivered + (elapsed * (1.0 - timing.delivered) - seconds) / max(_AVERAGING, elapsed)
            timing.delivered = share if share < 1.0 - 1e-4 else 1.0

    def _coasted(self, seconds: float) -> Matrix:
        before, joints = self._before, self._joints
        ahead = before + (self.position - before) * (seconds / self._period)
        if self._retreat is not None:  # a withdrawal ends at the joints
            withdrawn = np.clip(ahead, np.minimum(before, self._retreat), np.maximum(before, self._retreat))
            ahead = np.where(np.isnan(self._retreat), ahead, withdrawn)
        return np.minimum(np.maximum(ahead, np.minimum(joints.lower, before)), np.maximum(joints.upper, before))

    def _lead(self, position: Matrix) -> Matrix:
        return self._way_to(position, self._seen.measured + self._seen.under_way)

    def _move(self, velocity: Matrix, ticks: float) -> bool:
        step = velocity * (ticks * self._period)
        moved, joints = self.position + step, self._joints
        leashed = self._lead(moved) * np.sign(step) > _LEASH + self._timing.reaction * np.abs(velocity)
        outside = np.where(step > 0, moved > joints.upper, moved < joints.lower)
        self._before, self.position = self.position, np.where(leashed | outside, self.position, moved)
        return not leashed.any()

    def advance(self, velocity: Matrix, ticks: float = 1.0) -> bool:
        """False if a joint has fallen so far behind that the setpoint waits for it."""
        self._retreat = None if velocity.any() else self._retreat
        return self._move(velocity, ticks)

    def is_followed(self) -> bool:
        """For an arm that has had time to settle. After a withdrawal there is nothing more to do."""
        return self._retreat is not None or np.abs(self._lead(self.position) - self._bias).max() <= _LEFT_BEHIND

    def laggards(self, velocity: Matrix) -> Matrix:
        """1 for each joint that has fallen behind, if another has clearly kept up; else all zeros."""
        is_moving = np.abs(velocity) > _MOVING
        behind = np.abs(self._lead(self.position) - self._bias) / np.where(is_moving, np.abs(velocity), np.inf)  # s
        has_kept_up = is_moving & (behind < _KEPT_UP * behind.max())
        return ((behind >= _KEPT_UP * behind.max()) & has_kept_up.any()).astype(float)

    def withdraw(self, velocity: Matrix, stuck: Matrix) -> bool:
        """Return, within the speed limits, to joints that did not follow, lest they leap. True once there.

        If only some are `stuck`, the others brake as usual.
        """
        if self._retreat is None:  # chosen once, or a sagging joint would be chased downward
            back = self.position - self._way_to(self.position, self._seen.measured) + self._bias
            self._retreat = np.where(stuck, back, np.nan) if stuck.any() else back
        self._move(velocity, 1.0)
        most, is_free = self._joints.set_speed * self._period, np.isnan(self._retreat)
        self.position = np.where(
            is_free, self.position, np.clip(self._retreat, self._before - most, self._before + most)
        )
        return bool((is_free | (self.position == self._retreat)).all())
