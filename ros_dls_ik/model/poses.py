"""4x4 poses from what users and messages give, and back."""

from typing import Any

import numpy as np
import pinocchio as pin
from numpy.typing import NDArray

from ..errors import CommandError, DlsError, brief, real_array, real_vector

Matrix = NDArray[np.float64]


def as_pose(value: Any, what: str, error: type[DlsError] = CommandError) -> tuple[Matrix, bool]:
    """A checked 4x4 from a 4x4 or a position, and whether it has an orientation."""
    array = real_array(value, what, error)
    if array.shape == (3,):
        pose = np.eye(4)
        pose[:3, 3] = array
    elif array.shape == (4, 4):
        pose, rotation = array, array[:3, :3]
        if np.abs(pose[3] - (0, 0, 0, 1)).max() > 1e-6:
            raise error(f"{what} must end in the row 0 0 0 1, got {brief(pose[3])}; is it transposed?")
        flaw = np.abs(rotation.T @ rotation - np.eye(3)).max() if np.abs(rotation).max() < 2 else 1.0
        if flaw > 1e-3 or np.linalg.det(rotation) < 0:
            raise error(f"{what} does not hold a rotation: its axes must be orthonormal and right-handed")
        if flaw > 1e-9:
            left, _, right = np.linalg.svd(rotation)
            pose[:3, :3] = left @ right
    else:
        raise error(f"{what} must be a 4x4 matrix or 3 numbers, got shape {array.shape}")
    if np.abs(pose[:3, 3]).max() > 1e5:
        raise error(f"{what} is absurdly far away: {brief(pose[:3, 3])} m")
    return pose, array.ndim == 2


def as_poses(values: Any, what: str) -> tuple[Matrix, bool]:
    """As `as_pose`, for a list of 4x4s or of positions."""
    array = real_array(values, what)
    if array.shape[1:] not in ((3,), (4, 4)):
        raise CommandError(f"{what} must be a list of 4x4 matrices or of positions, got shape {array.shape}")
    poses = array
    if array.ndim == 2:
        poses = np.tile(np.eye(4), (len(array), 1, 1))
        poses[:, :3, 3] = array
    x, y, z = np.clip(poses[:, :3, :3], -2.0, 2.0).T
    squares = np.array([(x * x).sum(0) - 1.0, (y * y).sum(0) - 1.0, (x * y).sum(0)])
    flaws = np.r_[squares, np.cross(x, y, axis=0) - z, (poses[:, 3] - (0, 0, 0, 1)).T]
    for index in np.flatnonzero((np.abs(flaws).max(0) > 1e-6) | (np.abs(poses[:, :3, 3]).max(1) > 1e5)):
        poses[index] = as_pose(poses[index], f"point {index} of {what}")[0]
    return poses, array.ndim == 3


def turned(pose: Matrix, twists: Matrix) -> Matrix:
    """One twist or many, from the pose's own axes into those that it is given in."""
    return (twists.reshape(-1, 3) @ pose[:3, :3].T).reshape(twists.shape)


def pose_from_quaternion(position: Any, xyzw: Any, error: type[DlsError] = CommandError) -> Matrix:
    """The quaternion may have either sign and need not be of unit length."""
    return rigid(real_vector(position, 3, "position", error), real_vector(xyzw, 4, "quaternion", error), error)


def rigid(position: Any, xyzw: Any, error: type[DlsError] = CommandError) -> Matrix:
    """As `pose_from_quaternion`, for numbers that are known to be floats."""
    x, y, z, w = map(float, xyzw)
    if not 1e-12 < x * x + y * y + z * z + w * w < 1e12:
        raise error(f"the quaternion {brief((x, y, z, w))} is zero or not finite")
    first, second, third = rotation_rows(x, y, z, w)
    return np.array([*first, position[0], *second, position[1], *third, position[2], 0.0, 0.0, 0.0, 1.0]).reshape(4, 4)


def rotation_rows(x: Any, y: Any, z: Any, w: Any) -> tuple[tuple[Any, Any, Any], ...]:
    """Of a quaternion of any length but zero. Its parts are numbers, or arrays for many."""
    s = 2.0 / (x * x + y * y + z * z + w * w)
    return (
        (1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w)),
        (s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w)),
        (s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y)),
    )


def pose_from_rpy(position: Any, rpy: Any = (0.0, 0.0, 0.0)) -> Matrix:
    return pin.SE3(pin.rpy.rpyToMatrix(*map(float, rpy)), np.array(position, dtype=float)).homogeneous


def quaternion_of(pose: Matrix) -> list[float]:
    """x, y, z, w"""
    return pin.Quaternion(pose[:3, :3].copy()).coeffs().tolist()
