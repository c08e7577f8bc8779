"""Makes a way of straight pieces short, with few corners. Lengths are in rad, or m for a sliding joint."""

from typing import Annotated

from ..maths.linear import blend, copy, distance
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from .space import ARRIVED, TRAPPED, Space, is_line_open, stride, uniform

MOST_CORNERS = 1024
_ROUNDS = 4
_CUTS = 4  # tried in a round, and one for each corner
_LEAST_WORK, _MOST_WORK = 25_000, 500_000  # between these, rounds begin for as long as the search took
_WORTH = 0.02  # of the whole way, that a cut must save
_LEAST_GAIN = 0.003  # likewise, a corner that is moved


@struct
class Way(Struct):
    corner: Annotated[Floats, MOST_CORNERS, "joints"]
    count: int
    bridge: Annotated[Floats, MOST_CORNERS, "joints"]  # scratch
    aim: PerJoint


@kernel
def length_of(corners: Floats, first: int, last: int) -> float:
    total = 0.0
    for index in range(first, last):
        total += distance(corners[index], corners[index + 1])
    return total


@kernel
def _replace(way: Way, first: int, last: int, count: int) -> None:
    """The corners between two, by so many of the bridge's."""
    shift, tail = first + 1 + count - last, way.count - last
    for turn in range(tail):
        index = way.count - 1 - turn if shift > 0 else last + turn
        copy(way.corner[index + shift], way.corner[index])
    for index in range(count):
        copy(way.corner[first + 1 + index], way.bridge[index])
    way.count += shift


@kernel
def _drop_corners(way: Way, space: Space) -> None:
    """From each corner, go straight to a far one if that line is open."""
    first = 0
    while first < way.count - 2:
        skipped = way.count - 2 - first
        while skipped > 0 and not is_line_open(space, way.corner[first], way.corner[first + 1 + skipped]):
            skipped = skipped * 2 // 3
        _replace(way, first, first + 1 + skipped, 0)
        first += 1


@kernel
def _point_at(out: Floats, way: Way, length: float) -> int:
    """out = the point so far along the way. Returns the corner before it."""
    index = 0
    while index < way.count - 2 and length > distance(way.corner[index], way.corner[index + 1]):
        length, index = length - distance(way.corner[index], way.corner[index + 1]), index + 1
    piece = distance(way.corner[index], way.corner[index + 1]) + 1e-100
    blend(out, way.corner[index], way.corner[index + 1], min(length / piece, 1.0))
    return index


@kernel
def _cut(way: Way, space: Space) -> None:
    """Try a short cut between two random points of the way."""
    whole, one, other = length_of(way.corner, 0, way.count - 1), uniform(space), uniform(space)
    first, last = (
        _point_at(way.bridge[0], way, whole * min(one, other)),
        _point_at(way.aim, way, whole * max(one, other)),
    )
    left, count = whole * (abs(one - other) - _WORTH), 1
    while distance(way.bridge[count - 1], way.aim) < left and way.count + count < MOST_CORNERS:
        outcome = stride(way.bridge[count], space, way.bridge[count - 1], way.aim, whole)
        left, count = left - distance(way.bridge[count - 1], way.bridge[count]), count + 1
        if outcome == ARRIVED:
            _replace(way, first, last + 1, count)
        if outcome in (ARRIVED, TRAPPED):
            return


@kernel
def _try_corner(way: Way, space: Space, index: int, least_gain: float) -> bool:
    """Move a corner to the `aim`, if that is shorter and open."""
    before, after = way.corner[index - 1], way.corner[index + 1]
    gain = length_of(way.corner, index - 1, index + 1) - distance(before, way.aim) - distance(way.aim, after)
    is_moved = gain > least_gain and is_line_open(space, before, way.aim) and is_line_open(space, way.aim, after)
    if is_moved:
        copy(way.corner[index], way.aim)
    return is_moved


@kernel
def _ease_corners(way: Way, space: Space) -> None:
    """Draw each toward the line between its neighbours, a joint at a time: most take no part in the detour."""
    least_gain, straight = _LEAST_GAIN * length_of(way.corner, 0, way.count - 1), way.bridge[0]
    for index in range(1, way.count - 1):
        share = length_of(way.corner, index - 1, index) / (length_of(way.corner, index - 1, index + 1) + 1e-100)
        blend(straight, way.corner[index - 1], way.corner[index + 1], share)
        for joint in range(len(straight)):
            copy(way.aim, way.corner[index])
            way.aim[joint] = straight[joint]
            if not _try_corner(way, space, index, least_gain):
                way.aim[joint] = 0.5 * (straight[joint] + way.corner[index, joint])
                _try_corner(way, space, index, least_gain)


@kernel
def shorten(way: Way, space: Space) -> None:
    until = space.world.work + min(max(space.world.work, _LEAST_WORK), _MOST_WORK)
    _drop_corners(way, space)
    for _ in range(_ROUNDS):
        if way.count <= 2 or space.world.work > until:
            return
        for _ in range(_CUTS + way.count):
            _cut(way, space)
        _ease_corners(way, space)
        _drop_corners(way, space)
