"""Shapes as triangles, for drawing."""

import itertools
import math

import numpy as np

from .poses import Matrix
from .shapes import Index, Shape
from .solids import read_triangles

Triangles = tuple[Matrix, np.ndarray]  # vertices and faces

_AROUND, _RINGS = 28, 8  # of a round shape, and of each half of a ball; the faces lie at most 1.3% inside it
_BOX_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
_BOX_SIDES = np.array([(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)])
_BOX_FACES = _BOX_SIDES[:, (0, 1, 2, 0, 2, 3)].reshape(-1, 3)


def _turned(radii: Matrix, heights: Matrix) -> Triangles:
    """A profile, from the bottom up, turned about z."""
    rings = radii[:, None] * np.exp(1j * math.tau * np.arange(_AROUND) / _AROUND)
    vertices = np.stack(np.broadcast_arrays(rings.real, rings.imag, heights[:, None]), axis=-1)
    here = np.arange((len(radii) - 1) * _AROUND).reshape(-1, _AROUND)
    beside = np.roll(here, -1, axis=1)
    faces = np.stack([here, beside, beside + _AROUND, here, beside + _AROUND, here + _AROUND], axis=-1)
    return vertices.reshape(-1, 3), faces.reshape(-1, 3)


def _surface_of_items(index: Index) -> Triangles:
    """A ball becomes the box that holds it."""
    items = index.items + index.centre
    if items.shape[1] == 3:
        return items.reshape(-1, 3), np.arange(3 * len(items)).reshape(-1, 3)
    corners = items.mean(axis=1)[:, None] + _BOX_CORNERS * (np.ptp(items, axis=1)[:, None] + 2.0 * index.padding)
    return corners.reshape(-1, 3), (_BOX_FACES + 8 * np.arange(len(items))[:, None, None]).reshape(-1, 3)


def surface_of(shape: Shape) -> Triangles:
    """In the shape's own frame."""
    if index := shape.index:
        return _surface_of_items(index)
    if shape.kind == "mesh":
        return read_triangles(shape)
    if shape.kind == "box":
        return _BOX_CORNERS * shape.size, _BOX_FACES
    radius, half = shape.size[0], 0.0 if shape.kind == "sphere" else 0.5 * shape.size[1]
    if shape.kind == "cylinder":
        return _turned(np.array([0.0, radius, radius, 0.0]), np.repeat([-half, half], 2))
    quarter = np.linspace(0.0, 0.5 * math.pi, _RINGS)
    latitude = np.r_[quarter - 0.5 * math.pi, quarter]
    return _turned(radius * np.cos(latitude), radius * np.sin(latitude) + np.repeat([-half, half], _RINGS))
