"""Finds the setpoints that the controller holds, so that a motion can start from them.

A loaded joint stands short of its setpoint, so a motion that starts from the measurement begins with a dip. One that
starts from a setpoint which the controller does not hold begins with a jump. So in doubt nothing is believed.
"""

import math
from collections import deque

import numpy as np

from ...model.poses import Matrix

_STILL = 0.002  # rad or m that a standing joint's reading may wander: more than one count of a 12-bit encoder
_ALIKE = 2 * _STILL  # between two readings of one standing joint
_MOST_SAG = 0.1  # rad or m; a joint that stands further from its setpoint is not following it
_SAG_CHANGE = 0.03  # rad or m by which one motion may change the sag of a joint that is held still
_FRESH = 0.2  # s; ten reports of Humble's trajectory controller, which has the slowest


def _within(first: Matrix, second: Matrix, distance: float) -> bool:
    """False, without a warning from NumPy, if either is not finite."""
    return bool(np.isfinite(second).all() and (np.abs(first - second) <= distance).all())


class ReportedSetpoint:
    """A controller's own word. It counts while it is fresh, and while the joints are where the controller saw them."""

    def __init__(self) -> None:
        self._reference = self._feedback = np.zeros(0)
        self._fresh_until = -math.inf

    def hear(self, reference: Matrix, feedback: Matrix, earliest: float) -> None:
        """A report that arrived at some time after `earliest`."""
        self._reference, self._feedback, self._fresh_until = reference, feedback, earliest + _FRESH

    def forget(self) -> None:
        self._fresh_until = -math.inf

    def held(self, now: float, measured: Matrix) -> Matrix | None:
        is_current = now <= self._fresh_until and _within(self._feedback, measured, _ALIKE)
        return self._reference if is_current and _within(self._reference, measured, _MOST_SAG) else None


class StillJoints:
    """The setpoints of the controller's joints off the chain. `read` each state, and `note_place` while sending."""

    def __init__(self, count: int) -> None:
        self._left_at = np.full(count, math.inf)
        self._setpoints, self._sag = np.zeros(count), np.zeros(count)
        self._readings: deque[Matrix] = deque(maxlen=3)

    def read(self, measured: Matrix) -> None:
        self._readings.extend([measured.copy()] * (1 if self._readings else 3))

    def _measured(self) -> Matrix:
        """The median of the last readings, which no single bad one can move."""
        first, second, third = self._readings
        return np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))

    def note_place(self) -> None:
        self._left_at = self._measured()

    def resume(self, held: Matrix | None) -> Matrix:
        """What the controller has `held`; or else as before, except that a joint which was moved stays where it is."""
        measured = self._measured()
        if held is None:
            has_stayed = np.abs(measured - self._left_at) < _STILL
            has_followed = np.abs(self._setpoints - measured - self._sag) <= _SAG_CHANGE
            held = np.where(has_stayed & has_followed, self._setpoints, measured)
        self._setpoints, self._sag = held, held - measured
        return held

    def moved_to(self, setpoints: Matrix) -> None:
        """They were commanded. A gripper then stands short of its setpoint by as much as it squeezes."""
        self._setpoints, self._sag = setpoints.copy(), setpoints - self._measured()
