"""Integrates velocities into positions, for controllers that take those."""

import numpy as np

from ..model.poses import Matrix
from .servo import Servo

_LEASH = 0.1  # rad or m that the setpoint may lead a joint at rest
_LAG = 0.15  # s of motion that it may lead on top of that
_DISTURBED = 0.002  # rad or m


class Setpoint:
    """The setpoint goes on from itself, not from the measurement: a biased joint would sag with every tick."""

    def __init__(self, servo: Servo) -> None:
        self._servo, self._joints = servo, servo._arm.joints
        self._wraps = self._joints.wraps.astype(bool)
        self.position = servo.robot.home
        self._left_at = np.full_like(self.position, np.inf)  # the measurement when output last fell silent
        self._bias = np.zeros_like(self.position)

    def _ahead_of(self, measured: Matrix, position: Matrix) -> Matrix:
        lead = position - measured
        return np.where(self._wraps, (lead + np.pi) % (2 * np.pi) - np.pi, lead) if self._wraps.any() else lead

    def resume(self, measured: Matrix) -> None:
        """Start after a silence. Joints that something else has moved meanwhile start where they are."""
        still = np.abs(measured - self._left_at) < _DISTURBED
        self.position = np.where(still, self.position, measured)
        self._bias = self._ahead_of(measured, self.position)

    def suspend(self, measured: Matrix) -> None:
        self._left_at = measured.copy()

    def advance(self, measured: Matrix, velocity: Matrix) -> None:
        step, leash = velocity * self._servo.period, _LEASH + _LAG * np.abs(velocity)
        moved = self.position + step
        outward = self._ahead_of(measured, moved) * np.sign(step) > leash
        joints = self._joints
        outward |= np.where(step > 0, moved > joints.upper, moved < joints.lower)
        self.position = np.where(outward, self.position, moved)

    def withdraw(self, measured: Matrix) -> None:
        """Return, within the speed limits, to a joint that did not follow, so that it does not leap when freed."""
        most = self._joints.max_speed * self._servo.period
        self.position = self.position - np.clip(self._ahead_of(measured, self.position) - self._bias, -most, most)
