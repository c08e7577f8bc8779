"""Checks a timed path, and writes it for the kernel."""

from typing import Any

import numpy as np

from ..errors import CommandError, real_array
from ..kernel.reference.points import LEAST_ROOM, Points
from ..model.poses import Matrix, as_poses, rotation_rows, turned
from .path_noise import remove_noise

MOST_POINTS = 10_000
_LATEST_START = 60.0  # s from now; a later one is on some other clock
_LEAST_STEP = 1e-9  # s


def check_length(points: int) -> None:
    if not 0 < points <= MOST_POINTS:
        raise CommandError(f"a trajectory must have 1 to {MOST_POINTS:,} points, got {points:,}")


def rigids(values: Matrix) -> Matrix:
    """4x4s from rows of a position, then a quaternion: x y z w."""
    largest = np.abs(values[:, 3:]).max(axis=1)
    if len(bad := np.flatnonzero(~((largest > 1e-6) & (largest < 1e6)))):
        raise CommandError(f"the quaternion of point {bad[0]} of a trajectory is zero or not finite")
    poses = np.tile(np.eye(4), (len(values), 1, 1))
    poses[:, :3, :3] = np.moveaxis(np.array(rotation_rows(*values[:, 3:].T)), 2, 0)
    poses[:, :3, 3] = values[:, :3]
    return poses


def checked_times(values: Any, now: float) -> Matrix:
    times = real_array(values, "a trajectory's times")
    if times.ndim != 1:
        raise CommandError(f"a trajectory's times must be a list of numbers, got shape {times.shape}")
    check_length(len(times))
    if np.abs(times).max() > 1e12:
        raise CommandError("a trajectory's times must be seconds, below 1e12 in size")
    if len(falls := np.flatnonzero(np.diff(times) < _LEAST_STEP)):
        raise CommandError(f"a trajectory's times must rise, but that of point {falls[0] + 1} does not")
    if times[0] > now + _LATEST_START:
        raise CommandError(f"a trajectory starts {times[0] - now:.0f} s in the future; are its times on another clock?")
    return times


def points_of(times: Any, poses: Any, twists: Any, frame_in_base: Matrix | None, now: float) -> tuple[Points, bool]:
    """The path in the base, and whether it has orientations."""
    times = checked_times(times, now)
    poses, oriented = as_poses(poses, "a trajectory's poses")
    if len(poses) != len(times):
        raise CommandError(f"a trajectory has {len(times)} times and {len(poses)} poses")
    points, given = Points(points=max(len(times) + 1, LEAST_ROOM)), slice(1, len(times) + 1)
    points.last, points.time[given] = len(times), times
    points.pose[given] = poses if frame_in_base is None else frame_in_base @ poses
    if not oriented:
        points.pose[given, :3, :3] = np.eye(3)
    remove_noise(times, points.pose[given])
    if twists is not None:
        twists = real_array(twists, "a trajectory's twists")
        if twists.shape != (len(times), 6) or np.abs(twists).max() > 1e6:
            raise CommandError(f"a trajectory of {len(times)} poses needs as many twists, each of 6 numbers below 1e6")
        points.leaving[given] = twists if frame_in_base is None else turned(frame_in_base, twists)
        points.has_twists = True
    return points, oriented
