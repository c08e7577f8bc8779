"""Checks a timed path of the joints, and writes it for the kernel."""

import math
from typing import Any

import numpy as np

from ..errors import CommandError, real_array
from ..kernel.reference.joint_points import JointPoints
from ..model.poses import Matrix
from ..model.robot import Robot

_RATES, _MOST_STEPS = 1024, 64  # places along a path of few points at which its pace is judged, and in one piece
_LARGEST = 1e6  # rad, m, or either a second


def _rows(values: Any, shape: tuple[int, int], what: str) -> Matrix:
    rows = real_array(values, f"a trajectory's {what}")
    if rows.shape != shape:
        raise CommandError(f"a trajectory needs {what} of shape {shape}, for each time and joint, got {rows.shape}")
    if np.abs(rows).max() > _LARGEST:
        raise CommandError(f"a trajectory's {what} must be below {_LARGEST:g} in size")
    return rows


def joint_points_of(robot: Robot, times: Matrix, positions: Any, velocities: Any) -> JointPoints:
    """The times count from the first. A joint that wraps goes the short way from each point to the next."""
    count, joints = len(times), len(robot.joint_names)
    steps = min(max(_RATES // count, 1), _MOST_STEPS)
    points = JointPoints(points=count + 1, joints=joints, rates=count * steps + 1)
    points.last, points.steps, points.time[1:] = count, steps, times - times[0]
    points.position[1:] = _rows(positions, (count, joints), "positions")
    if velocities is not None:
        points.velocity[1:] = _rows(velocities, (count, joints), "velocities")
    if (wraps := robot.model.wraps).any():
        points.position[1:, wraps] = np.unwrap(points.position[1:, wraps], axis=0, period=math.tau)
    return points
