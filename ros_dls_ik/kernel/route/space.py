"""Where the arm may be: within its joints' ranges and the tips' bounds, and clear of shapes."""

from typing import Annotated

from ..guard.bounds import Bounds, keep_bounds
from ..guard.stop import Stop
from ..maths.inequalities import clear
from ..maths.linear import add, blend, clamp, copy, distance, norm, on_parabola
from ..maths.spatial import store, triple
from ..maths.tree import place
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from ..tuning import Tuning
from .legs import is_drivable, next_leg
from .sweep import TEST, is_clear, look_at_posture
from .world import COMFORT, World

TRAPPED, ADVANCED, ARRIVED = range(3)
_LOOK_EVERY = 0.02  # rad or m along a curve, for the bounds
AS_GOAL, ON_THE_WAY, WELL = range(3)  # how far inside the bounds a posture is to be
_SLACK = 0.02  # of a bound's margin, that the way from a start or to a goal on that margin may use
_ROOMY = 8.0  # margins that are kept beyond it, with all the comfort; the guard would crawl along the margin itself
_ROOM_SHARE = 0.4  # of what an end of the route has, at most: a narrow cone has no more
_OVER = 0.25  # margins by which a pull aims further, so that it ends
_PULLS, _LONGEST_PULL = 8, 0.3  # rad or m
_STRIDES, _SHORTER = 6, 0.4  # tries at ever shorter strides along a bound
_LEAST_GAIN = 0.2  # of such a stride, that must lead toward its aim
_BOUNDS_WORK = 60  # what one look at the bounds adds to the world's `work`
_PRIME = 2**31 - 1


@struct
class Space(Struct):
    world: World
    lower: PerJoint  # the same as `upper`, for a joint that is not to move
    upper: PerJoint
    bounds: Bounds
    tuning: Tuning
    stop: Stop  # of an arm at rest, on the world's tree
    # Each bound's distance beyond its margin: at the start, and the least and the most at any end of the route.
    room: Annotated[Floats, "bounds", 3]
    is_differential: bool  # the first joints are such a base's
    random: int
    q: PerJoint  # scratch
    corner: PerJoint
    leg: PerJoint


@kernel
def uniform(space: Space) -> float:
    """Between 0 and 1, by Park and Miller's generator."""
    space.random = space.random * 48271 % _PRIME
    return space.random / _PRIME


@kernel
def _lack(space: Space, slot: int, depth: int) -> float:
    """By how much a bound that was just measured is too near. A tip that begins outside may get no further out."""
    margin, (at_start, least, most) = space.stop.margin[slot], triple(space.room[slot], 0)
    wanted, roomy = min(at_start, 0.0), _ROOMY * margin * space.world.comfort / COMFORT
    if depth == ON_THE_WAY:
        wanted += min(roomy, _ROOM_SHARE * max(least, 0.0)) - _SLACK * margin
    elif depth == WELL:
        wanted = max(2.0 * min(roomy, _ROOM_SHARE * most), 0.75 * margin)
    return wanted + margin - space.stop.distance[slot] - 1e-12


@kernel
def _worst_bound(space: Space, q: Floats, depth: int) -> int:
    """The one that lacks the most; -1 if none does."""
    stop, worst, most = space.stop, -1, 0.0
    if space.bounds.any_is_set:
        place(space.world.tree, q)
        clear(stop.rows)
        keep_bounds(stop, space.bounds, space.tuning, True)
        space.world.work += _BOUNDS_WORK
        for slot in range(stop.slot):
            if _lack(space, slot, depth) > most:
                worst, most = slot, _lack(space, slot, depth)
    return worst


@kernel
def note_bounds(space: Space, q: Floats, is_start: bool) -> None:
    """Record each bound's `room` at an end of the route."""
    _worst_bound(space, q, AS_GOAL)
    for slot in range(space.stop.slot if space.bounds.any_is_set else 0):
        room, (at_start, least, most) = space.stop.distance[slot] - space.stop.margin[slot], triple(space.room[slot], 0)
        store(space.room[slot], 0, (room, room, room) if is_start else (at_start, min(least, room), max(most, room)))


@kernel
def is_inside(space: Space, q: Floats, depth: int) -> bool:
    return _worst_bound(space, q, depth) < 0


@kernel
def pull_inside(space: Space, q: Floats) -> None:
    """By Newton's method, on one bound at a time."""
    stop, row = space.stop, space.q
    for _ in range(_PULLS):
        slot = _worst_bound(space, q, WELL)
        if slot < 0:
            return
        for joint in range(len(q)):
            value = stop.rows.normal[stop.row_of[slot], joint]
            row[joint] = value * (q[joint] > space.lower[joint] if value > 0.0 else q[joint] < space.upper[joint])
        size = norm(row) + 1e-100
        add(q, -min((_lack(space, slot, WELL) + _OVER * stop.margin[slot]) / size, _LONGEST_PULL) / size, row)
        for joint in range(len(q)):
            q[joint] = clamp(q[joint], space.lower[joint], space.upper[joint])


@kernel
def _stays_inside(space: Space, start: Floats, corner: Floats, end: Floats) -> bool:
    if space.is_differential and not is_drivable(start, corner, end):
        return False
    looks = 2 + int((distance(start, corner) + distance(corner, end)) / _LOOK_EVERY) if space.bounds.any_is_set else 0
    for look in range(looks):  # from the middle, where a chord is furthest off
        on_parabola(space.q, start, corner, end, ((look + looks // 2) % looks + 1) / looks)
        if not is_inside(space, space.q, ON_THE_WAY):
            return False
    return True


@kernel
def is_curve_open(space: Space, start: Floats, corner: Floats, end: Floats) -> bool:
    return _stays_inside(space, start, corner, end) and is_clear(space.world, start, corner, end)


@kernel
def is_line_open(space: Space, start: Floats, end: Floats) -> bool:
    blend(space.corner, start, end, 0.5)
    return is_curve_open(space, start, space.corner, end)


@kernel
def next_corner(out: Floats, space: Space, start: Floats, aim: Floats) -> bool:
    """On the direct way to a posture. True if that is the posture."""
    if space.is_differential:
        return next_leg(out, start, aim)
    copy(out, aim)
    return True


@kernel
def stride(out: Floats, space: Space, start: Floats, posture: Floats, longest: float) -> int:
    """Go toward a posture, at most so far, and along any bound that is in the way. `out` is where that ends."""
    aim, is_last = space.leg, next_corner(space.leg, space, start, posture)
    way = distance(start, aim)
    length = min(longest, way)
    for _ in range(_STRIDES):
        if length == way:
            copy(out, aim)
        else:
            blend(out, start, aim, length / way)
            pull_inside(space, out)
        blend(space.corner, start, out, 0.5)
        if distance(out, aim) <= way - _LEAST_GAIN * length and _stays_inside(space, start, space.corner, out):
            if length < way and not look_at_posture(space.world, out, TEST):
                return TRAPPED
            if not is_clear(space.world, start, space.corner, out):
                return TRAPPED
            return ARRIVED if length == way and is_last else ADVANCED
        length *= _SHORTER
    return TRAPPED
