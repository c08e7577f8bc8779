"""How the reference gets onto a new path, with no step in its place or its velocity.

A small difference becomes an offset that fades. A large one, or the time before the first knot, gets a piece of path.
"""

from ..maths.linear import add, copy, fill, put
from ..maths.spatial import copy_pose, difference, displace, size_by
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from .follower import Follower
from .knots import evaluate, is_gentle, knot_before, measure_room, shape_curve

_NEAR = 0.015  # m that may fade
_SHORT_LEAD, _LONG_LEAD = 0.15, 0.5  # s to the first knot that a curve bridges: always, and if the velocities agree
_TIMED_LEAD = 0.05  # s to the first knot, from which they say how fast to get there
_YOUNG = 0.15  # s since its first knot, within which a path is not cut short to catch up with it
_AIM_AHEAD = 0.25  # s, at least, when catching up
_JOINING_SPEED = 0.25  # m/s on top of the path's own, where no time was given for the way onto it


@kernel
def _miss(follower: Follower, metric: Floats, clock: float) -> float:
    """How far the reference is from the path at this time. Sets `place`, `offset` and `knot`.

    Before its first knot, the path is taken to come from the present velocity at an even acceleration.
    """
    knots = follower.knots
    follower.knot, lead = knot_before(knots, 1, clock), knots.time[1] - clock
    evaluate(follower.place, follower.slope, follower.way, knots, follower.knot, clock)
    if lead > 0.0:
        add(follower.slope, 1.0, follower.velocity)
        displace(follower.place, follower.slope, -0.5 * lead)
    difference(follower.offset, follower.pose, follower.place)
    return size_by(metric, follower.offset)


@kernel
def _curve_in(follower: Follower) -> None:
    knots = follower.knots
    knots.time[0], knots.is_corner[1], follower.knot = follower.clock, 0, 0
    copy_pose(knots.pose[0], follower.place)
    difference(knots.step[0], knots.pose[1], follower.place)
    copy(knots.leaving[0], follower.velocity)
    copy(knots.arriving[1], knots.leaving[1])


@kernel
def _aim_ahead(follower: Follower, miss: float) -> float:
    """The time at which to meet a path that is under way; no corner is skipped."""
    knots, knot = follower.knots, follower.knot
    aim = max(follower.clock + max(_AIM_AHEAD, miss / _JOINING_SPEED), knots.time[1])
    while knot + 1 < len(knots.time) and knots.time[knot + 1] < aim and not knots.is_corner[knot + 1]:
        knot += 1
    return min(aim, knots.time[min(knot + 1, len(knots.time) - 1)])


@kernel
def _head_for(follower: Follower, metric: Floats, aim: float, is_timed: bool) -> None:
    """Replace the path before the time `aim` by a straight line from the reference."""
    knots = follower.knots
    knot = knot_before(knots, 1, aim)
    evaluate(follower.place, knots.leaving[0], follower.way, knots, knot, aim)
    copy_pose(knots.pose[knot], follower.place)
    copy(knots.leaving[knot], knots.leaving[0])
    copy(knots.step[knot], follower.way)
    copy_pose(knots.pose[knot - 1], follower.pose)
    difference(knots.step[knot - 1], follower.place, follower.pose)
    if not is_timed:
        seconds = size_by(metric, knots.step[knot - 1]) / (size_by(metric, knots.leaving[knot]) + _JOINING_SPEED)
        follower.clock = min(follower.clock, aim - seconds - 1e-6)
    knots.time[knot - 1], knots.time[knot], knots.is_corner[knot], follower.knot = follower.clock, aim, 1, knot - 1
    put(knots.arriving[knot], 1.0 / (aim - follower.clock), knots.step[knot - 1])
    copy(knots.leaving[knot - 1], knots.arriving[knot])
    fill(follower.offset, 0.0)


@kernel
def join(follower: Follower, metric: Floats, start: float) -> None:
    """`pose` and `velocity` are the reference's, and `clock` is the old path's if this one `takes_over`.

    The new clock shows `start`, unless the arm is behind and the new path passes there too.
    """
    knots = follower.knots
    shape_curve(knots, metric)
    end = knots.time[len(knots.time) - 1]
    is_covered = follower.takes_over and knots.time[1] - _LONG_LEAD < follower.clock < end
    if not (is_covered and _miss(follower, metric, follower.clock) < _miss(follower, metric, start)):
        follower.clock = start
    miss, lead = _miss(follower, metric, follower.clock), knots.time[1] - follower.clock
    if lead <= 0.0 and miss <= _NEAR:
        pass
    elif follower.clock >= end:
        _head_for(follower, metric, follower.clock, False)
    elif (
        follower.takes_over
        and miss <= _NEAR
        and lead < (_LONG_LEAD if is_gentle(metric, follower.velocity, knots.leaving[1]) else _SHORT_LEAD)
    ):
        _curve_in(follower)
    elif lead < (_SHORT_LEAD if follower.takes_over else -_YOUNG):
        _head_for(follower, metric, _aim_ahead(follower, miss), False)
    else:
        _head_for(follower, metric, max(follower.clock, knots.time[1]), lead > _TIMED_LEAD)
    follower.due_knot = follower.knot
    measure_room(knots, metric, follower.knot)
    evaluate(follower.pose, follower.velocity, follower.rest, knots, follower.knot, follower.clock)
