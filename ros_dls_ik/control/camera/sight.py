"""Where a cloud was seen from, and which places its camera saw to be empty."""

import itertools
import math

import numpy as np

from ...model.poses import Matrix

_PIXELS = 20  # along each side of an organised cloud, by which its viewpoint is found
_CLEAR_FIT = 1e-2  # of the next best fit's error, at most
_FURTHEST_EYE = 50.0  # m from the points
_LEVEL = 1e-3  # rad and m
_BIN = 0.01  # rad
_ROWS, _COLUMNS = int(math.pi / _BIN) + 3, int(math.tau / _BIN) + 3  # with a border
_BEHIND = 0.03  # m beyond a place that a ray must end, to show it empty
_RAYS = 40_000  # of a cloud that are used


def _eye_of_image(image: np.ndarray) -> Matrix | None:
    """Fits the projection P of a pinhole, (u w, v w, w) = P (x, y, z, 1). The eye is the point that P sends to zero."""
    pixels = np.stack(np.meshgrid(*(np.linspace(0, side - 1, _PIXELS).astype(int) for side in image.shape[:2])))
    points = image[pixels[0], pixels[1]].reshape(-1, 3).astype(float)
    is_valid = (np.abs(points) < 1e4).all(axis=1) & points.any(axis=1)
    if min(image.shape[:2]) < _PIXELS or is_valid.sum() < _PIXELS:
        return None
    middle, (u, v) = points[is_valid].mean(axis=0), pixels.reshape(2, -1, 1)[:, is_valid] / max(image.shape) - 0.5
    places = np.c_[points[is_valid] - middle, np.ones(is_valid.sum())]
    equations = np.block([[places, 0.0 * places, -u * places], [0.0 * places, places, -v * places]])
    _, errors, fits = np.linalg.svd(equations, full_matrices=False)
    eye = np.linalg.svd(fits[-1].reshape(3, 4))[2][-1]
    is_clear = max(errors[-1], 1e-7 * errors[0]) < _CLEAR_FIT * errors[-2]
    return middle + eye[:3] / eye[3] if is_clear and abs(eye[3]) * _FURTHEST_EYE > 1.0 else None


def eye_of(points: np.ndarray, pose: Matrix) -> Matrix | None:
    """As a column in the base, if it can be told. `points` are rows, or an image of them, in a frame at this pose.

    A level frame that is not above the base is the base's or the room's, and its origin is no viewpoint.
    """
    if points.ndim == 3 and points.size and (eye := _eye_of_image(points)) is not None:
        return pose[:3, :3] @ eye[:, None] + pose[:3, 3:]
    is_room = pose[2, 2] > math.cos(_LEVEL) and pose[2, 3] < _LEVEL
    return None if is_room else pose[:3, 3:]


class Sight:
    """The nearest point in each direction from the eye. `cells` make sure of thin things; `rays` reach further."""

    def __init__(self, eye: Matrix, cells: Matrix, rays: np.ndarray) -> None:
        self._eye = eye.astype(np.float32)
        stride = max(rays.shape[1] // _RAYS, 1) | 1  # odd, so that it keeps to no column of an image
        points = np.concatenate([cells, rays[:, ::stride]], axis=1, dtype=np.float32)
        ahead = np.abs((points - self._eye).sum(axis=1))
        self._axes = np.argsort(-ahead)  # the poles, where bins are thin, lie where the camera looks least
        bins, ranges = self._bins(points)
        self._nearest = np.full(_ROWS * _COLUMNS, math.inf, np.float32)
        np.minimum.at(self._nearest, bins, ranges)

    def _bins(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        x, y, z = (points.astype(np.float32) - self._eye)[self._axes]
        across = np.sqrt(x * x + y * y)
        rows, columns = np.arctan2(across, z) / _BIN, (np.arctan2(y, x) + math.pi) / _BIN
        return (rows.astype(int) + 1) * _COLUMNS + columns.astype(int) + 1, np.sqrt(across * across + z * z)

    def sees_through(self, points: Matrix) -> np.ndarray:
        """Whether a ray passed each point, and none beside that ray ended near it or before it."""
        bins, ranges = self._bins(points)
        around = [row * _COLUMNS + column for row, column in itertools.product((-1, 0, 1), repeat=2)]
        nearest = self._nearest[np.add.outer(around, bins)].min(axis=0)
        return (self._nearest[bins] < math.inf) & (nearest > ranges + _BEHIND)
