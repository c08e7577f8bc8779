"""Cutting a mesh into pieces, whose hulls follow a fork or a hollow more closely than the whole one does."""

import functools
from typing import Any

import coal
import numpy as np

from .poses import Matrix
from .shapes import Shape
from .solids import Solid, convex_hull, faces_of, hull_of, load_mesh, solid_of, vertices_of

_CUTS = np.arange(1, 8) / 8  # where along each axis a cut is tried
_JUDGED_POINTS = 1500  # enough to compare the cuts
_JUDGED_TRIANGLES = 40_000  # likewise, before they are cut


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
    """A collision shape, or some `triangles` of a mesh. Its `solid` holds it."""

    def __init__(self, shape: Shape, triangles: Matrix | None = None) -> None:
        self.shape, self._given = shape, triangles
        self.solid: Solid
        if triangles is not None:
            self.solid = hull_of(shape, triangles.reshape(-1, 3))
        elif shape.kind == "mesh":
            self.solid = hull_of(shape, vertices_of(self.surface))
        else:
            self.solid = solid_of(shape, shape.link)

    @functools.cached_property
    def _triangles(self) -> Matrix:
        return vertices_of(self.surface)[faces_of(self.surface)] if self._given is None else self._given

    @functools.cached_property
    def surface(self) -> Any:
        """Its true form for coal, in the frame of its shape."""
        if self.shape.kind != "mesh":
            return self.solid.geometry
        if self._given is None:
            return load_mesh(self.shape, coal.NODE_TYPE.BV_OBBRSS)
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
        judged = self._triangles[:: 1 + len(self._triangles) // _JUDGED_TRIANGLES]
        cuts = ((plane, parts) for plane in planes if all(map(len, parts := _cut(judged, *plane))))
        best = min(cuts, key=lambda cut: sum(map(_volume, cut[1])), default=None)
        return [Piece(self.shape, part) for part in _cut(self._triangles, *best[0])] if best else []
