"""Takes noise and rounding out of a dense path, where each wrinkle would be a corner to slow down for.

Whittaker's smoother, with the response 1 / (1 + (w tau)^4). Noise of sigma on samples T apart leaves an acceleration of
sqrt(0.088 sigma^2 T / tau^5) rms, which is solved for tau. A clean path, with or without corners, is left as it is.
"""

import math

import numpy as np

from ..angles import RADIAN
from ..model.poses import Matrix
from .banded import solve_banded

_FEWEST = 10  # points, in which the median can tell noise from a corner
_LEAST_NOISE, _MOST_NOISE = 1e-6, 0.002  # m; a rougher path is meant that way
_SIGMAS_IN_A_KINK = 3.4  # the median size of half a third difference, with noise on three axes
_MOST_SHIFT = 4.0  # sigmas by which a point may be moved
_LEFT = 0.05  # m/s^2
_SHORTEST, _LONGEST = 0.5, 100.0  # intervals, for tau: less would do nothing, and more is badly conditioned
_SPARSE = 3.0  # intervals to a neighbour, from which a point is free to be a corner
_PINNED = 1e12  # the weight of the first and the last point


def _smoothed(times: Matrix, values: Matrix, metres: float) -> Matrix | None:
    """A row for each time, whose unit is so many `metres`. None if they are not noisy."""
    steps = np.diff(times)
    before = steps[1:] / (steps[:-1] + steps[1:])
    after = 1.0 - before
    kinks = np.diff(values[1:-1] - before[:, None] * values[:-2] - after[:, None] * values[2:], axis=0)
    if np.vdot(kinks[1:], kinks[:-1]) >= 0.0:  # those of noise alternate; those of a tight curve do not
        return None
    sigma = metres * float(np.median(np.linalg.norm(kinks, axis=1))) / _SIGMAS_IN_A_KINK
    interval = float(np.median(steps))
    tau = min((0.088 * (sigma / _LEFT) ** 2 * interval) ** 0.2 / interval, _LONGEST)
    if not _LEAST_NOISE < sigma < _MOST_NOISE or tau < _SHORTEST:
        return None

    stiffness = 4.0 * tau**4 * (np.maximum(steps[:-1], steps[1:]) < _SPARSE * interval)
    weights = np.r_[_PINNED, np.ones(len(before)), _PINNED]
    bands, stencil = np.zeros((3, len(times))), (-before, 1.0, -after)
    bands[0] = weights
    for row in range(3):
        for column in range(row + 1):
            bands[row - column, column : column + len(before)] += stiffness * stencil[row] * stencil[column]
    offsets = values - values[0]
    shifts = solve_banded(bands, weights[:, None] * offsets) - offsets
    excess = metres * np.linalg.norm(shifts, axis=1, keepdims=True) / (_MOST_SHIFT * sigma)
    return values + shifts / np.maximum(excess, 1.0)


def _nearest_rotations(matrices: Matrix) -> Matrix:
    """By the Newton-Schulz iteration. Each turn squares the error, which `_MOST_SHIFT` keeps below 0.04."""
    for _ in range(4):
        matrices = 1.5 * matrices - 0.5 * matrices @ matrices.swapaxes(1, 2) @ matrices
    return matrices


def remove_noise(times: Matrix, poses: Matrix) -> None:
    """In place. The first and the last pose stay."""
    if len(times) < _FEWEST:
        return
    if (positions := _smoothed(times, poses[:, :3, 3], 1.0)) is not None:
        poses[1:-1, :3, 3] = positions[1:-1]
    if (axes := _smoothed(times, poses[:, :3, :3].reshape(-1, 9), RADIAN / math.sqrt(2.0))) is not None:
        poses[1:-1, :3, :3] = _nearest_rotations(axes[1:-1].reshape(-1, 3, 3))
