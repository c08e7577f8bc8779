"""Checks a timed path of the joints, and writes it for the kernel."""

import math
from typing import Any

import numpy as np

from ..errors import CommandError, real_array
from ..kernel.reference.joint_points import JointPoints
from ..model.poses import Matrix
from ..model.robot import Robot

_RATES, _MOST_STEPS = 1024, 64  # places along a path of few points at which its pace is judged, and in one piece
_CLOSE_TIME, _CLOSE_WAY = 0.02, 0.02  # s, and rad or m
_SKID, _SKID_SHARE = 0.005, 0.02  # m, and of its travel, that steering can make good
_LARGEST = 1e6  # rad, m, or either a second


def _rows(values: Any, shape: tuple[int, int], what: str) -> Matrix:
    rows = real_array(values, f"a trajectory's {what}")
    if rows.shape != shape:
        raise CommandError(f"a trajectory needs {what} of shape {shape}, for each time and joint, got {rows.shape}")
    if np.abs(rows).max() > _LARGEST:
        raise CommandError(f"a trajectory's {what} must be below {_LARGEST:g} in size")
    return rows


def _unwound(times: Matrix, positions: Matrix, velocities: Matrix) -> Matrix:
    """For joints that wrap: from each point to the next the short way, or the way that their velocities say."""
    expected = 0.5 * (velocities[1:] + velocities[:-1]) * np.diff(times)[:, None]
    turns = np.round((expected - np.diff(positions, axis=0)) / math.tau)
    return positions + math.tau * np.r_[np.zeros_like(positions[:1]), turns.cumsum(axis=0)]


def _thinned(times: Matrix, positions: Matrix) -> np.ndarray:
    """The points to keep. A cubic through closer ones would make a large acceleration of their noise or rounding."""
    gaps = np.maximum(np.diff(times) / _CLOSE_TIME, np.linalg.norm(np.diff(positions, axis=0), axis=1) / _CLOSE_WAY)
    spans = np.r_[0.0, np.minimum(gaps, 1.0).cumsum()] + 1e-6
    is_kept = (np.diff(np.floor(spans), prepend=-1.0) > 0.0) & (spans < spans[-1] - 0.5)
    is_kept[[0, -1]] = True
    return np.flatnonzero(is_kept | (np.r_[gaps, 0.0] >= 1.0))


def _check_drivable(positions: Matrix) -> None:
    steps, headings = np.diff(positions[:, :2], axis=0) @ (1.0, 1.0j), 0.5 * (positions[1:, 2] + positions[:-1, 2])
    sideways = np.abs((steps * np.exp(-1j * headings)).imag).sum()
    if sideways > _SKID + _SKID_SHARE * np.abs(steps).sum():
        raise CommandError(f"a trajectory moves a differential base sideways, by {sideways:.2g} m in all")


def joint_points_of(robot: Robot, times: Matrix, positions: Any, velocities: Any) -> JointPoints:
    """The times count from the first."""
    shape, wraps = (len(times), len(robot.joint_names)), robot.model.wraps
    positions = _rows(positions, shape, "positions")
    velocities = np.zeros(shape) if velocities is None else _rows(velocities, shape, "velocities")
    if wraps.any():
        positions[:, wraps] = _unwound(times, positions[:, wraps], velocities[:, wraps])
    if robot.mobile == "differential":
        _check_drivable(positions)
    count = len(kept := _thinned(times, positions))
    steps = min(max(_RATES // count, 1), _MOST_STEPS)
    points = JointPoints(points=count + 1, joints=shape[1], rates=count * steps + 1)
    points.last, points.steps, points.time[1:] = count, steps, times[kept] - times[0]
    points.position[1:], points.velocity[1:] = positions[kept], velocities[kept]
    return points
