"""Compounds as few enough items to send to a viewer, and several shapes as one."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...model.poses import Matrix
from ...model.shapes import Index, Shape
from ...model.solids import convex_hull, outline, solid_of
from ..index import index_of

_FINEST = 256  # cells along a compound's longest side, once it is thinned
_BITS = 20  # of a cell's number along one axis
_MIXERS = np.array([1, 0x5851F42D4C957F2D, 0x2545F4914F6CDD1D])  # make one number of a triangle's three cells
_ROUND = 200  # points on a ball


def _keys(cells: np.ndarray) -> np.ndarray:
    return cells[..., 0] << 2 * _BITS | cells[..., 1] << _BITS | cells[..., 2]


def _firsts(keys: np.ndarray) -> np.ndarray:
    """Where one of each is. Unlike `np.unique`, this leaves Python's lock free in every version."""
    order = np.argsort(keys)
    return order[np.r_[True, np.diff(keys[order]) != 0][: len(order)]]


def _on_grid(items: Matrix, most: int) -> tuple[Matrix, float]:
    """Points or triangles with each corner at the centre of its cell, in a grid that leaves few; and a cell's side."""
    low = np.array([items[..., axis].min() for axis in range(3)])
    side = max(float((items - low).max()), 1e-6) / (_FINEST - 1)
    cells = ((items - low) / side).astype(np.int64)
    while True:
        keys = np.sort(_keys(cells), axis=1)
        kept = np.flatnonzero((np.diff(keys) != 0).all(axis=1))
        if not len(kept):  # all are thinner than a cell
            return items[:: -(-len(items) // most)], 0.0
        cells = cells[kept[_firsts((keys[kept] * _MIXERS[: keys.shape[1]]).sum(axis=1))]]
        if len(cells) <= most:
            return low + (cells + 0.5) * side, side
        cells, side = cells >> 1, 2.0 * side


def _thinned(items: Matrix, most: int) -> tuple[Matrix, float]:
    return _on_grid(items, most) if len(items) > most else (items, 0.0)


def lists_of(index: Index, most: int) -> Iterator[tuple[str, tuple[float, ...], Matrix]]:
    """Lists of "triangles", "balls" or "cubes", each with a scale and its points; together about `most` items at most.

    Thinned balls and cubes hold those that they stand for.
    """
    items = index.items + index.centre
    if items.shape[1] == 3:
        yield "triangles", (1.0, 1.0, 1.0), _thinned(items, most)[0]
    elif items.shape[1] == 1:
        centres, cell = _thinned(items, most)
        yield "balls", (2.0 * max(index.padding, 1e-6) + 3**0.5 * cell,) * 3, centres
    else:
        sides, centres = items[:, 1] - items[:, 0], 0.5 * (items[:, :1] + items[:, 1:])
        classes = np.floor(np.log2(sides[:, 0] + 1e-9) + 0.01).astype(int)  # an octomap's sizes differ by factors of 2
        for each in classes[_firsts(classes)]:
            chosen = np.flatnonzero(classes == each)
            share = max(most * len(chosen) // len(items), min(most // 16, len(chosen)), 1)
            kept, cell = _thinned(centres[chosen], share)
            yield "cubes", tuple(float(sides[chosen, axis].max()) + cell for axis in range(3)), kept


def _items_of(shape: Shape) -> Matrix:
    """In the shape's own frame. A primitive is the triangles of its hull."""
    if shape.index:
        return shape.index.items + shape.index.centre
    points, radius = outline(solid_of(shape, ""))
    if radius:
        heights, turns = np.linspace(-1.0, 1.0, _ROUND), np.arange(_ROUND) * np.pi * (3.0 - 5.0**0.5)
        ball = np.c_[np.sqrt(1.0 - heights**2)[:, None] * np.c_[np.cos(turns), np.sin(turns)], heights]
        points = (points[:, None] + radius * ball).reshape(-1, 3)
    return points[convex_hull(points).simplices]


def merged(shapes: Sequence[Shape]) -> Shape:
    """In the frame of the first. They are lists of cubes with one pose, or else meshes and primitives."""
    first, into = shapes[0], np.linalg.inv(shapes[0].shape_in_link)
    poses = [into @ shape.shape_in_link for shape in shapes]
    items = [_items_of(shape) @ pose[:3, :3].T + pose[:3, 3] for shape, pose in zip(shapes, poses, strict=True)]
    return Shape(first.link, "compound", (1.0, 1.0, 1.0), first.shape_in_link, index=index_of(np.concatenate(items)))
