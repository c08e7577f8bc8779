"""How far many points are from one solid, in its own frame."""

import numpy as np
from scipy.spatial import ConvexHull, cKDTree

from ...model.poses import Matrix
from ...model.shapes import Index
from ...model.solids import Form, convex_hull
from ...model.stand_ins import directions

_FACES = 100  # of a hull, the largest
_BEVELS = directions(100)  # cut off what the faces alone would add at a hull's corners
_SPACING, _MOST_SAMPLES = 0.004, 300_000  # of the points that stand for triangles: in m, and in number


def _from_box(beyond: Matrix) -> Matrix:
    """From how far points lie beyond each pair of faces."""
    return np.linalg.norm(np.maximum(beyond, 0.0), axis=0) + np.minimum(beyond.max(axis=0), 0.0)


def _largest_faces(hull: ConvexHull) -> Matrix:
    a, b, c = hull.points[hull.simplices.T]
    return hull.equations[np.argsort(-np.linalg.norm(np.cross(b - a, c - a), axis=1))[:_FACES], :3]


def _samples_of(index: Index) -> tuple[Matrix, float]:
    """Points about its centre, and a radius round them."""
    items = index.items
    if items.shape[1] < 3:
        return items.mean(axis=1), index.padding + 0.5 * float(np.ptp(items, axis=1).min())
    areas = 0.5 * np.linalg.norm(np.cross(items[:, 1] - items[:, 0], items[:, 2] - items[:, 0]), axis=1)
    count, random = int(min(areas.sum() / _SPACING**2, _MOST_SAMPLES)) + 1, np.random.default_rng(0)
    chosen = np.searchsorted(areas.cumsum(), areas.sum() * np.arange(count) / count)
    return np.einsum("nk,nkx->nx", random.dirichlet((1, 1, 1), count), items[chosen]), index.padding


class Volume:
    """It lies within the box from `low` to `high`."""

    def __init__(self, form: Form) -> None:
        self._kind, self._padding = form.kind, form.padding
        self._half_size = np.reshape(form.half_size, (3, 1))
        corners = np.c_[-self._half_size, self._half_size].T
        if form.kind == "hull":
            corners = form.corners
            self._normals = np.r_[_largest_faces(convex_hull(corners)), _BEVELS].astype(np.float32)
            self._heights = (self._normals @ corners.T).max(axis=1, keepdims=True).astype(np.float32)
        elif form.index is not None:
            corners, self._padding = _samples_of(form.index)
            self._tree = cKDTree(corners, balanced_tree=False)
        self.low, self.high = corners.min(axis=0) - self._padding, corners.max(axis=0) + self._padding

    def distances(self, points: Matrix, up_to: float) -> Matrix:
        """Negative inside. Those over `up_to` may be infinite."""
        if self._kind == "hull":
            heights = self._normals @ points.astype(np.float32)
            heights -= self._heights
            return heights.max(axis=0)
        if self._kind == "box":
            return _from_box(np.abs(points) - self._half_size) - self._padding
        if self._kind == "cylinder":
            return _from_box(np.array([np.hypot(*points[:2]), np.abs(points[2])]) - self._half_size[1:])
        return self._tree.query(points.T, distance_upper_bound=up_to + self._padding)[0] - self._padding
