"""Cutting a mesh into pieces, whose hulls follow a fork or a hollow more closely than the whole one does."""

import functools
from typing import Any

import coal
import numpy as np

from .poses import Matrix
from .shapes import Shape
from .solids import Solid, convex_hull, hull_of, read_triangles

_CUTS = np.arange(1, 8) / 8  # where along each axis a cut is tried
_JUDGED_POINTS = 1500  # enough to compare the cuts


def _cut(triangles: Matrix, axis: int, level: float) -> tuple[Matrix, Matrix]:
    """The parts of n x 3 x 3 triangles below and above a plane."""
    above = triangles[:, :, axis] > level
    count = above.sum(axis=1)
    crossing = (count == 1) | (count == 2)
    lone_is_above = count[crossing] == 1
    lone = (above[crossing] == lone_is_above[:, None]).argmax(axis=1)
    a, b, c = (triangles[crossing][np.arange(len(lone)), (lone + turn) % 3] for turn in range(3))
    ab, ac = (a + (end - a) * ((level - a[:, axis]) / (end - a)[:, axis])[:, None] for end in (b, c))
    tip, *rest = (np.stack(corners, axis=1) for corners in ((a, ab, ac), (ab, b, c), (ab, c, ac)))
    return (
        np.concatenate([triangles[count == 0], tip[~lone_is_above], *(part[lone_is_above] for part in rest)]),
        np.concatenate([triangles[count == 3], tip[lone_is_above], *(part[~lone_is_above] for part in rest)]),
    )


def _volume(triangles: Matrix) -> float:
    points = triangles.reshape(-1, 3)
    return convex_hull(points[:: 1 + len(points) // _JUDGED_POINTS]).volume


class Piece:
    """A collision shape, or a part of a mesh. Its `solid` holds it."""

    def __init__(self, shape: Shape, solid: Solid, triangles: Matrix | None = None) -> None:
        self.shape, self.solid, self._given = shape, solid, triangles

    @functools.cached_property
    def _triangles(self) -> Matrix:
        if self._given is not None:
            return self._given
        vertices, faces = read_triangles(self.shape)
        return vertices[faces]

    @functools.cached_property
    def surface(self) -> Any:
        """Its true form for coal, in the frame of its shape."""
        if self.shape.kind != "mesh":
            return self.solid.geometry
        model, count = coal.BVHModelOBBRSS(), len(self._triangles)
        model.beginModel(count, 3 * count)
        model.addVertices(self._triangles.reshape(-1, 3))
        model.addTriangles(np.arange(3 * count).reshape(-1, 3))
        model.endModel()
        return model

    @functools.cached_property
    def halves(self) -> "list[Piece]":
        """The two parts whose hulls have the least volume. Empty if it is no mesh."""
        if self.shape.kind != "mesh":
            return []
        low, high = self._triangles.min(axis=(0, 1)), self._triangles.max(axis=(0, 1))
        planes = [(axis, low[axis] + share * (high - low)[axis]) for axis in range(3) for share in _CUTS]
        cuts = (parts for plane in planes if all(map(len, parts := _cut(self._triangles, *plane))))
        best = min(cuts, key=lambda parts: sum(map(_volume, parts)), default=())
        return [Piece(self.shape, hull_of(self.shape, part.reshape(-1, 3)), part) for part in best]
