"""Integrates velocities into positions, for controllers that take those."""

import numpy as np

from ..model.poses import Matrix
from .core import Core

_LEASH = 0.1  # rad or m that the setpoint may lead a joint at rest
_LAG = 0.15  # s of motion that it may lead on top of that
_LEFT_BEHIND = 0.03  # rad or m that it may still lead a settled joint
_DISTURBED = 0.002  # rad or m
# s by which a trajectory outlasts its tick. The controller samples a cycle ahead, and would find it standing at its
# end; and it is no longer than the lag that braking for a limit allows for.
_COASTING = 0.03


def trajectory_span(period: float) -> float:
    """The seconds from a trajectory's first point to its last."""
    return period + _COASTING


class Setpoint:
    """The setpoint goes on from itself, not from the measurement: a biased joint would sag with every tick."""

    def __init__(self, core: Core) -> None:
        self._period, self._joints, self._way_to = core.period, core.arm.joints, core.robot.model.way_to
        self.position = self._before = core.robot.home  # the latter when this tick began
        self._left_at = np.full_like(self.position, np.inf)  # the measurement when output last fell silent
        self._bias = np.zeros_like(self.position)
        self._retreat: Matrix | None = None

    def resume(self, measured: Matrix, held: Matrix | None) -> None:
        """Start after a silence: from what the controller has `held`, if that is known and the joints are near it.

        Otherwise joints that something else has moved meanwhile start where they are.
        """
        start = np.where(np.abs(measured - self._left_at) < _DISTURBED, self.position, measured)
        if held is not None and (np.abs(self._way_to(held, measured)) < _LEASH).all():
            start = held.copy()
        self.position = self._before = start
        self._bias = self._way_to(self.position, measured)

    def suspend(self, measured: Matrix) -> None:
        self._left_at = measured.copy()

    def trajectory(self) -> tuple[Matrix, Matrix]:
        """This tick's motion as two points: where it begins, and where its velocity leads in `trajectory_span`."""
        return self._before, self._coasted(trajectory_span(self._period))

    def catch_up(self, elapsed: float) -> None:
        """Over missed ticks a controller has followed the last trajectory, and must not be pulled back."""
        if elapsed > self._period:
            self.position = self._coasted(min(elapsed, trajectory_span(self._period)))

    def _coasted(self, seconds: float) -> Matrix:
        before, joints = self._before, self._joints
        ahead = before + (self.position - before) * (seconds / self._period)
        if self._retreat is not None:  # a withdrawal ends at the joints
            return np.clip(ahead, np.minimum(before, self._retreat), np.maximum(before, self._retreat))
        return np.minimum(np.maximum(ahead, np.minimum(joints.lower, before)), np.maximum(joints.upper, before))

    def advance(self, measured: Matrix, velocity: Matrix) -> bool:
        """False if a joint has fallen so far behind that the setpoint waits for it."""
        step = velocity * self._period
        self._retreat = None if step.any() else self._retreat
        moved, joints = self.position + step, self._joints
        leashed = self._way_to(moved, measured) * np.sign(step) > _LEASH + _LAG * np.abs(velocity)
        outside = np.where(step > 0, moved > joints.upper, moved < joints.lower)
        self._before, self.position = self.position, np.where(leashed | outside, self.position, moved)
        return not leashed.any()

    def is_followed(self, measured: Matrix) -> bool:
        """For an arm that has had time to settle. After a withdrawal there is nothing more to do."""
        lead = self._way_to(self.position, measured) - self._bias
        return self._retreat is not None or np.abs(lead).max() <= _LEFT_BEHIND

    def withdraw(self, measured: Matrix) -> bool:
        """Return, within the speed limits, to joints that did not follow, lest they leap. True once there."""
        if self._retreat is None:  # chosen once, or a sagging joint would be chased downward
            self._retreat = self.position - self._way_to(self.position, measured) + self._bias
        most = self._joints.set_speed * self._period
        self._before, self.position = self.position, np.clip(self._retreat, self.position - most, self.position + most)
        return bool((self.position == self._retreat).all())
