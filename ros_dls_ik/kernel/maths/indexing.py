"""Builds a compound's tree. Each box lies along its items' principal axes, and is cut across the longest.

So whatever is flat gets flat boxes, however it is turned.
"""

import math
from typing import Annotated

from ..runtime.compiler import frees_lock, kernel
from ..runtime.struct import Floats, Struct, struct
from .pieces import BUCKET, DEEPEST, FIRST, INNER, LAST, LEVEL, Pieces
from .spatial import (
    Triple,
    cross,
    inner,
    into,
    length,
    minus,
    plus,
    rotate,
    scaled,
    set_axes,
    store,
    triple,
    unit_across,
)

_EVEN_FROM = DEEPEST - 28  # the level from which boxes are cut into equal halves, so that the tree ends in time
_SAMPLES = 64  # items, about, that the axes of a large box are fitted to
_ZERO = (0.0, 0.0, 0.0)


@struct
class Indexing(Struct):
    pieces: Pieces  # with its items, and room for twice as many boxes
    box_count: int
    extent: Annotated[Floats, 3, 3]  # of the items' corners as they were given: the lowest, the highest and their mean


@kernel
def _lowest(a: Triple, b: Triple) -> Triple:
    return min(a[0], b[0]), min(a[1], b[1]), min(a[2], b[2])


@kernel
def _highest(a: Triple, b: Triple) -> Triple:
    return max(a[0], b[0]), max(a[1], b[1]), max(a[2], b[2])


@kernel
def _dominant(a: Triple, b: Triple, c: Triple) -> Triple:
    """The leading eigenvector of a symmetric matrix with these rows, roughly, and of any length."""
    way = a if a[0] >= max(b[1], c[2]) else b if b[1] >= c[2] else c
    for _ in range(3):
        way = scaled(1.0 / (a[0] + b[1] + c[2]), (inner(a, way), inner(b, way), inner(c, way)))
    return scaled(1.0 / length(way), way)


@kernel
def _fit_axes(box: Floats, items: Floats, first: int, last: int) -> None:
    """And put the origin at the mean."""
    origin, total, count = triple(items[first, 0], 0), _ZERO, 0
    a = b = c = _ZERO
    for index in range(first, last, 1 + (last - first) // _SAMPLES):
        for corner in range(items.shape[1]):
            at = minus(triple(items[index, corner], 0), origin)
            total, count = plus(total, at), count + 1
            a, b, c = plus(a, scaled(at[0], at)), plus(b, scaled(at[1], at)), plus(c, scaled(at[2], at))
    mean = scaled(1.0 / count, total)
    a, b, c = minus(a, scaled(total[0], mean)), minus(b, scaled(total[1], mean)), minus(c, scaled(total[2], mean))
    floor = 1e-9 * (a[0] + b[1] + c[2]) + 1e-20  # a line or a single point has axes too
    a, b, c = plus(a, (floor, 0.0, 0.0)), plus(b, (0.0, floor, 0.0)), plus(c, (0.0, 0.0, floor))
    thinnest = _dominant(cross(b, c), cross(c, a), cross(a, b))  # the adjugate turns the order of the axes round
    set_axes(box, unit_across(_dominant(a, b, c), thinnest), thinnest, plus(origin, mean))


@kernel
def _swap(items: Floats, one: int, other: int) -> None:
    for corner in range(items.shape[1]):
        kept = triple(items[one, corner], 0)
        store(items[one, corner], 0, triple(items[other, corner], 0))
        store(items[other, corner], 0, kept)


@kernel
def _enclose(box: Floats, items: Floats, first: int, last: int) -> int:
    """Size a box, and sort the items that lie behind its origin to the front. Returns where the others begin."""
    origin, low, high, middle = (box[0, 3], box[1, 3], box[2, 3]), (math.inf, math.inf, math.inf), _ZERO, first
    high = scaled(-1.0, low)
    for index in range(first, last):
        ahead = 0.0
        for corner in range(8 if items.shape[1] == 2 else items.shape[1]):
            if items.shape[1] == 2:
                at = items[index, corner & 1, 0], items[index, corner >> 1 & 1, 1], items[index, corner >> 2, 2]
            else:
                at = triple(items[index, corner], 0)
            at = into(box, minus(at, origin))
            low, high, ahead = _lowest(low, at), _highest(high, at), ahead + at[0]
        _swap(items, index, middle)  # also when it need not, which is quicker than to guess
        middle += int(ahead < 0.0)
    box[0, 3], box[1, 3], box[2, 3] = plus(origin, rotate(box, scaled(0.5, plus(low, high))))
    store(box[3], 0, scaled(0.5, minus(high, low)))
    return middle


@kernel
def _centre(indexing: Indexing) -> None:
    """Shift the items, so that their extent is centred on the origin."""
    items, low, total = indexing.pieces.items, (math.inf, math.inf, math.inf), _ZERO
    high = scaled(-1.0, low)
    for index in range(len(items)):
        for corner in range(items.shape[1]):
            at = triple(items[index, corner], 0)
            low, high, total = _lowest(low, at), _highest(high, at), plus(total, at)
    store(indexing.extent[0], 0, low)
    store(indexing.extent[1], 0, high)
    store(indexing.extent[2], 0, scaled(1.0 / (len(items) * items.shape[1]), total))
    for index in range(len(items)):
        for corner in range(items.shape[1]):
            store(items[index, corner], 0, minus(triple(items[index, corner], 0), scaled(0.5, plus(low, high))))


@kernel
def _add_box(indexing: Indexing, first: int, last: int, level: int) -> None:
    span = indexing.pieces.spans[indexing.box_count]
    span[FIRST], span[LAST], span[INNER], span[LEVEL] = first, last, 0, level
    indexing.box_count += 1


@frees_lock
def build_tree(indexing: Indexing) -> None:
    """There is at least one item."""
    pieces, box = indexing.pieces, 0
    _centre(indexing)
    _add_box(indexing, 0, len(pieces.items), 0)
    while box < indexing.box_count:
        first, last, level = pieces.spans[box, FIRST], pieces.spans[box, LAST], pieces.spans[box, LEVEL]
        _fit_axes(pieces.boxes[box], pieces.items, first, last)
        middle = _enclose(pieces.boxes[box], pieces.items, first, last)
        if last - first > BUCKET:
            middle = middle if first < middle < last and level < _EVEN_FROM else (first + last) // 2
            pieces.spans[box, INNER] = indexing.box_count
            _add_box(indexing, first, middle, level + 1)
            _add_box(indexing, middle, last, level + 1)
        box += 1
