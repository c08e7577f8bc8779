"""Builds a compound's tree. A box is turned to fit its items, and cut where that leaves the least room round them.

So each wall soon has flat boxes of its own, however it is turned. A flat box is simply cut in half.
"""

import math
from typing import Annotated

from ..runtime.compiler import frees_lock, kernel
from ..runtime.struct import Floats, Struct, struct
from .fitting import ENDLESS, fit_axes, highest, lowest, volume_of
from .pieces import BUCKET, DEEPEST, FIRST, INNER, LAST, LEVEL, Pieces
from .spatial import (
    ZERO,
    Triple,
    column,
    copy_pose,
    inner,
    into,
    length,
    minus,
    out_of,
    plus,
    scaled,
    set_identity,
    store,
    triple,
)

_EVEN_FROM = DEEPEST - 24  # the level from which boxes are cut by count, so that the tree ends in time
_FLAT, _FLAT_GRAIN = 5e-5, 0.8  # m, or share of the grain: half the thickness of a flat box
_FEW, _MANY = 24, 200  # items: from which a cut is chosen with care, and from which the axes are
_AXES_SAMPLES, _CUT_SAMPLES = 96, 2048  # items
_BINS = 16


@struct
class Indexing(Struct):
    pieces: Pieces  # with its items, and room for twice as many boxes
    box_count: int

    samples: Annotated[Floats, 3 * _AXES_SAMPLES, 3]  # scratch
    bins: Annotated[Floats, 3, _BINS, 8]  # along each axis: the lowest and highest corner, the count, and a cost


@kernel
def _sample(first: int, last: int, number: int, count: int) -> int:
    """One of so many items. The golden ratio keeps out of step with the rows of an image."""
    return first + (number if count == last - first else int((last - first) * (0.6180339887 * number % 1.0)))


@kernel
def _extent_in(box: Floats, item: Floats) -> tuple[Triple, Triple]:
    low = high = into(box, minus(triple(item[0], 0), column(box, 3)))
    for corner in range(1, 8 if len(item) == 2 else len(item)):
        if len(item) == 2:
            at = item[corner & 1, 0], item[corner >> 1 & 1, 1], item[corner >> 2, 2]
        else:
            at = triple(item[corner], 0)
        at = into(box, minus(at, column(box, 3)))
        low, high = lowest(low, at), highest(high, at)
    return low, high


@kernel
def _enclose(box: Floats, items: Floats, first: int, last: int) -> None:
    """Place and size a box that has its axes."""
    low, high = ENDLESS, scaled(-1.0, ENDLESS)
    for index in range(first, last):
        from_corner, to_corner = _extent_in(box, items[index])
        low, high = lowest(low, from_corner), highest(high, to_corner)
    box[0, 3], box[1, 3], box[2, 3] = out_of(box, scaled(0.5, plus(low, high)))
    store(box[3], 0, scaled(0.5, minus(high, low)))


@kernel
def _is_flat(box: Floats, grain: float) -> bool:
    return min(box[3, 0], box[3, 1], box[3, 2]) < max(_FLAT, _FLAT_GRAIN * grain)


@kernel
def _fit(indexing: Indexing, box: Floats, first: int, last: int) -> None:
    items, count = indexing.pieces.items, min(last - first, _AXES_SAMPLES)
    corners = items.shape[1]
    for number in range(count):
        for corner in range(corners):
            store(
                indexing.samples[corners * number + corner],
                0,
                triple(items[_sample(first, last, number, count), corner], 0),
            )
    if fit_axes(box, indexing.samples, corners * count, last - first > _MANY):
        _enclose(box, items, first, last)


@kernel
def _fill_bins(bins: Floats, box: Floats, items: Floats, first: int, last: int) -> None:
    for index in range(3 * _BINS):
        each = bins[index // _BINS, index % _BINS]
        store(each, 0, ENDLESS)
        store(each, 3, scaled(-1.0, ENDLESS))
        each[6] = 0.0
    count = min(last - first, _CUT_SAMPLES)
    for number in range(count):
        low, high = _extent_in(box, items[_sample(first, last, number, count)])
        for axis in range(3):
            share = 0.5 + 0.25 * (low[axis] + high[axis]) / box[3, axis]
            each = bins[axis, min(max(int(_BINS * share), 0), _BINS - 1)]
            store(each, 0, lowest(triple(each, 0), low))
            store(each, 3, highest(triple(each, 3), high))
            each[6] += 1.0


@kernel
def _best_cut(bins: Floats, box: Floats) -> tuple[int, float]:
    """The axis, and the place along it, with the least sum over both sides of their items times their volume."""
    best, best_axis, place, margin = math.inf, 0, 0.0, 0.02 * length(triple(box[3], 0))
    for axis in range(3):
        for is_rising in (False, True):
            low, high, count = ENDLESS, scaled(-1.0, ENDLESS), 0.0
            for step in range(_BINS - 1):
                each = bins[axis, step if is_rising else _BINS - 1 - step]
                low, high, count = lowest(low, triple(each, 0)), highest(high, triple(each, 3)), count + each[6]
                each[7] = count * volume_of(low, high, margin) if count else math.inf
                if is_rising and each[7] + bins[axis, step + 1, 7] < best:
                    best, best_axis = each[7] + bins[axis, step + 1, 7], axis
                    place = box[3, axis] * (2.0 * (step + 1) / _BINS - 1.0)
    return best_axis, place


@kernel
def _sort_across(box: Floats, axis: int, place: float, items: Floats, first: int, last: int) -> int:
    """Bring the items that lie before a cut to the front. Returns where the others begin."""
    way, middle = column(box, axis), first
    cut = items.shape[1] * (place + inner(way, column(box, 3)))
    for index in range(first, last):
        total = 0.0
        for corner in range(items.shape[1]):  # swapped in any case, which is quicker than a wrong guess
            at = triple(items[index, corner], 0)
            store(items[index, corner], 0, triple(items[middle, corner], 0))
            store(items[middle, corner], 0, at)
            total += inner(way, at)
        middle += int(total < cut)
    return middle


@kernel
def _centre(pieces: Pieces) -> None:
    """Shift the items, so that their extent is centred on the origin."""
    items, low, high, total = pieces.items, ENDLESS, scaled(-1.0, ENDLESS), ZERO
    for index in range(len(items)):
        for corner in range(items.shape[1]):
            at = triple(items[index, corner], 0)
            low, high, total = lowest(low, at), highest(high, at), plus(total, at)
    store(pieces.extent[0], 0, low)
    store(pieces.extent[1], 0, high)
    store(pieces.extent[2], 0, scaled(1.0 / (len(items) * items.shape[1]), total))
    for index in range(len(items)):
        for corner in range(items.shape[1]):
            store(items[index, corner], 0, minus(triple(items[index, corner], 0), scaled(0.5, plus(low, high))))


@kernel
def _add_box(indexing: Indexing, outer: int, first: int, last: int, level: int) -> None:
    """It starts with the axes of the outer one."""
    pieces, span = indexing.pieces, indexing.pieces.spans[indexing.box_count]
    span[FIRST], span[LAST], span[INNER], span[LEVEL] = first, last, 0, level
    copy_pose(pieces.boxes[indexing.box_count], pieces.boxes[outer])
    indexing.box_count += 1


@frees_lock
def build_tree(indexing: Indexing) -> None:
    """There is at least one item."""
    pieces, items, number = indexing.pieces, indexing.pieces.items, 0
    _centre(pieces)
    set_identity(pieces.boxes[0])
    _add_box(indexing, 0, 0, len(items), 0)
    while number < indexing.box_count:
        box, span = pieces.boxes[number], pieces.spans[number]
        first, last = span[FIRST], span[LAST]
        _enclose(box, items, first, last)
        if not _is_flat(box, pieces.grain):
            _fit(indexing, box, first, last)
        if last - first > BUCKET:
            axis, place = 2 if box[3, 2] > max(box[3, 0], box[3, 1]) else int(box[3, 1] > box[3, 0]), 0.0
            if last - first > _FEW and not _is_flat(box, pieces.grain):
                _fill_bins(indexing.bins, box, items, first, last)
                axis, place = _best_cut(indexing.bins, box)
            middle = _sort_across(box, axis, place, items, first, last)
            middle = middle if first < middle < last and span[LEVEL] < _EVEN_FROM else (first + last) // 2
            span[INNER] = indexing.box_count
            _add_box(indexing, number, first, middle, span[LEVEL] + 1)
            _add_box(indexing, number, middle, last, span[LEVEL] + 1)
        number += 1
