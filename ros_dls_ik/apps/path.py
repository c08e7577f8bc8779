"""A target that moves along a straight line, no faster than the arm can follow."""

import math

import numpy as np
import pinocchio as pin

from ..model.poses import Matrix
from ..model.robot import Robot

_HALF_PACE = 0.25  # m/s of residual at which the path runs at half speed
_LEASH = 0.1  # m that the target may get ahead of the tip
_QUICKEST_RAMP = 0.3  # s from rest to full speed
_BRAKING_SHARE = 0.7  # of the joints' acceleration; the servo needs the rest to correct errors
_SMOOTHING = 0.08  # s; the residual answers a change of pace, so a direct coupling would ring
_SHORTEST = 0.1  # s


def gap(start: Matrix, end: Matrix) -> tuple[Matrix, Matrix]:
    """The translation and the rotation vector from one pose to another, in the base's axes."""
    return end[:3, 3] - start[:3, 3], pin.log3(end[:3, :3] @ start[:3, :3].T)


class Path:
    def __init__(self, start: Matrix, end: Matrix, speed: float, turn_speed: float) -> None:
        self._start, (self._shift, self._turn) = start, gap(start, end)
        self._duration = max(math.hypot(*self._shift) / speed, math.hypot(*self._turn) / turn_speed, _SHORTEST)
        self._left = self._duration  # s at full speed
        self._allowed = 1.0
        self._pace = 0.0  # the share of full speed

    @property
    def is_finished(self) -> bool:
        return self._left == 0.0

    def ramp_time(self, robot: Robot, jacobian: Matrix, acceleration_scale: float) -> float:
        """Seconds that the joints need to reach full speed, or to stop from it. A quicker stop would overshoot."""
        rows = 6 if jacobian.shape[1] >= 6 else 3
        twist = np.r_[self._shift, self._turn] / self._duration
        speeds = np.minimum(
            np.abs(np.linalg.lstsq(jacobian[:rows], twist[:rows], rcond=1e-2)[0]), robot.limits.velocity
        )
        return max(_QUICKEST_RAMP, (speeds / robot.limits.acceleration).max() / (_BRAKING_SHARE * acceleration_scale))

    def advance(self, seconds: float, residual: float, lag: float, ramp: float) -> Matrix:
        """The next target. `lag` matters too: a servo that keeps to its speed cap reports no residual."""
        allowed = max(0.0, 1.0 - (lag / _LEASH) ** 2) / (1.0 + (residual / _HALF_PACE) ** 2)
        self._allowed += (allowed - self._allowed) * min(1.0, seconds / _SMOOTHING)
        self._pace = min(self._allowed, self._pace + seconds / ramp, math.sqrt(2.0 * self._left / ramp))
        self._left = max(0.0, self._left - self._pace * seconds)
        share, target = 1.0 - self._left / self._duration, np.eye(4)
        target[:3, 3] = self._start[:3, 3] + share * self._shift
        target[:3, :3] = pin.exp3(share * self._turn) @ self._start[:3, :3]
        return target
