"""Turns a box so that it holds some points tightly. A box is as in `pieces.py`."""

import math

from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from .spatial import ZERO, Triple, column, cross, inner, length, minus, plus, scaled, set_axes, triple, unit_across

ENDLESS = (math.inf, math.inf, math.inf)
_WORTH_TURNING = 0.8  # of its volume; axes that are kept stay square to the walls and edges that set them
_WORTH_NUDGING = 0.98
_NUDGES = 7  # of half the angle each, from a sixteenth of a turn


@kernel
def lowest(a: Triple, b: Triple) -> Triple:
    return min(a[0], b[0]), min(a[1], b[1]), min(a[2], b[2])


@kernel
def highest(a: Triple, b: Triple) -> Triple:
    return max(a[0], b[0]), max(a[1], b[1]), max(a[2], b[2])


@kernel
def volume_of(low: Triple, high: Triple, margin: float) -> float:
    x, y, z = minus(high, low)
    return (x + margin) * (y + margin) * (z + margin)


@kernel
def _volume_along(points: Floats, count: int, x: Triple, z: Triple, margin: float) -> float:
    y, low, high = cross(z, x), ENDLESS, scaled(-1.0, ENDLESS)
    for index in range(count):
        point = triple(points[index], 0)
        at = inner(x, point), inner(y, point), inner(z, point)
        low, high = lowest(low, at), highest(high, at)
    return volume_of(low, high, margin)


@kernel
def _dominant(a: Triple, b: Triple, c: Triple) -> Triple:
    """The leading eigenvector of a symmetric matrix with these rows, roughly."""
    way = a if a[0] >= max(b[1], c[2]) else b if b[1] >= c[2] else c
    for _ in range(3):
        way = scaled(1.0 / (a[0] + b[1] + c[2]), (inner(a, way), inner(b, way), inner(c, way)))
    return scaled(1.0 / length(way), way)


@kernel
def _principal_axes(points: Floats, count: int) -> tuple[Triple, Triple]:
    """The ways in which the points spread most, and least."""
    total = a = b = c = ZERO
    for index in range(count):
        at = minus(triple(points[index], 0), triple(points[0], 0))
        total = plus(total, at)
        a, b, c = plus(a, scaled(at[0], at)), plus(b, scaled(at[1], at)), plus(c, scaled(at[2], at))
    mean = scaled(1.0 / count, total)
    a, b, c = minus(a, scaled(total[0], mean)), minus(b, scaled(total[1], mean)), minus(c, scaled(total[2], mean))
    floor = 1e-9 * (a[0] + b[1] + c[2]) + 1e-20  # a line or a single point has axes too
    a, b, c = plus(a, (floor, 0.0, 0.0)), plus(b, (0.0, floor, 0.0)), plus(c, (0.0, 0.0, floor))
    return _dominant(a, b, c), _dominant(cross(b, c), cross(c, a), cross(a, b))  # the adjugate reverses their order


@kernel
def fit_axes(box: Floats, points: Floats, count: int, is_thorough: bool) -> bool:
    """Try the points' principal axes and, to be thorough, small turns. True if the box was turned. It has a size."""
    margin, x, z = 2e-3 * length(triple(box[3], 0)), column(box, 0), column(box, 2)
    best = first = _volume_along(points, count, x, z, margin)
    longest, thinnest = _principal_axes(points, count)
    for way in (x if abs(inner(x, thinnest)) < 0.7 else z, longest):
        volume = _volume_along(points, count, unit_across(way, thinnest), thinnest, margin)
        if volume < _WORTH_TURNING * best:
            best, x, z = volume, unit_across(way, thinnest), thinnest
    for attempt in range(6 * _NUDGES if is_thorough else 0):
        slope = (-1.0) ** attempt * math.tan(math.pi / 8.0 / 2.0 ** (attempt // 6))
        if attempt % 2 == 0:  # the same box, so that each axis has its turn
            x, z = unit_across(cross(z, x), x), x
        turned = unit_across(plus(x, scaled(slope, cross(z, x))), z)
        volume = _volume_along(points, count, turned, z, margin)
        if volume < _WORTH_NUDGING * best:
            best, x = volume, turned
    if best < first:
        set_axes(box, x, z, column(box, 3))
    return best < first
