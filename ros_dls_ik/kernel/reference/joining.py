"""How the reference gets onto a new path, with no step in its place or its velocity.

A small difference becomes an offset that fades. A large one, or the time before the first point, gets a piece of path.
"""

from ..maths.linear import add, copy, fill, put
from ..maths.spatial import copy_pose, difference, displace, size_by
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from .curve import is_gentle, measure_room, shape_curve
from .follower import Follower, locate_clock
from .points import evaluate, point_before

_NEAR = 0.015  # m that may fade
_SHORT_LEAD, _LONG_LEAD = 0.15, 0.5  # s to the first point that a curve bridges: always, and if the velocities agree
_TIMED_LEAD = 0.05  # s to the first point, from which they say how fast to get there
_YOUNG = 0.15  # s since its first point, within which a path is not cut short to catch up with it
_AIM_AHEAD = 0.25  # s, at least, when catching up
_JOINING_SPEED = 0.25  # m/s on top of the path's own, where no time was given for the way onto it


@kernel
def _miss(follower: Follower, metric: Floats, clock: float) -> float:
    """How far the reference is from the path at this time. Sets `place`, `offset` and `point`.

    Before its first point, the path is taken to come from the present velocity at an even acceleration.
    """
    points = follower.points
    follower.point, lead = point_before(points, 1, clock), points.time[1] - clock
    evaluate(follower.place, follower.slope, follower.way, points, follower.point, clock)
    if lead > 0.0:
        add(follower.slope, 1.0, follower.velocity)
        displace(follower.place, follower.slope, -0.5 * lead)
    difference(follower.offset, follower.pose, follower.place)
    return size_by(metric, follower.offset)


@kernel
def _curve_in(follower: Follower) -> None:
    points = follower.points
    points.time[0], points.is_corner[1], follower.point = follower.clock, 0, 0
    copy_pose(points.pose[0], follower.place)
    difference(points.step[0], points.pose[1], follower.place)
    copy(points.leaving[0], follower.velocity)
    copy(points.arriving[1], points.leaving[1])


@kernel
def _aim_ahead(follower: Follower, miss: float) -> float:
    """The time at which to meet a path that is under way; no corner is skipped."""
    points, point = follower.points, follower.point
    aim = max(follower.clock + max(_AIM_AHEAD, miss / _JOINING_SPEED), points.time[1])
    while point < points.last and points.time[point + 1] < aim and not points.is_corner[point + 1]:
        point += 1
    return min(aim, points.time[min(point + 1, points.last)])


@kernel
def _head_for(follower: Follower, metric: Floats, aim: float, is_timed: bool) -> None:
    """Replace the path before the time `aim` by a straight line from the reference."""
    points = follower.points
    point = point_before(points, 1, aim)
    evaluate(follower.place, points.leaving[0], follower.way, points, point, aim)
    copy_pose(points.pose[point], follower.place)
    copy(points.leaving[point], points.leaving[0])
    copy(points.step[point], follower.way)
    copy_pose(points.pose[point - 1], follower.pose)
    difference(points.step[point - 1], follower.place, follower.pose)
    if not is_timed:
        seconds = size_by(metric, points.step[point - 1]) / (size_by(metric, points.leaving[point]) + _JOINING_SPEED)
        follower.clock = min(follower.clock, aim - seconds - 1e-6)
    points.time[point - 1], points.time[point], points.is_corner[point], follower.point = (
        follower.clock,
        aim,
        1,
        point - 1,
    )
    put(points.arriving[point], 1.0 / (aim - follower.clock), points.step[point - 1])
    copy(points.leaving[point - 1], points.arriving[point])
    fill(follower.offset, 0.0)


@kernel
def join(follower: Follower, metric: Floats, start: float, takes_over: bool) -> None:
    """`pose` and `velocity` are the reference's, and `clock` is the old path's if this one `takes_over`.

    The new clock shows `start`, unless the arm is behind and the new path passes there too.
    """
    points = follower.points
    shape_curve(points, metric)
    end = points.time[points.last]
    is_covered = takes_over and points.time[1] - _LONG_LEAD < follower.clock < end
    if not (is_covered and _miss(follower, metric, follower.clock) < _miss(follower, metric, start)):
        follower.clock = start
    miss, lead = _miss(follower, metric, follower.clock), points.time[1] - follower.clock
    if lead <= 0.0 and miss <= _NEAR:
        pass
    elif follower.clock >= end:
        _head_for(follower, metric, follower.clock, False)
    elif (
        takes_over
        and miss <= _NEAR
        and lead < (_LONG_LEAD if is_gentle(metric, follower.velocity, points.leaving[1]) else _SHORT_LEAD)
    ):
        _curve_in(follower)
    elif lead < (_SHORT_LEAD if takes_over else -_YOUNG):
        _head_for(follower, metric, _aim_ahead(follower, miss), False)
    else:
        _head_for(follower, metric, max(follower.clock, points.time[1]), lead > _TIMED_LEAD)
    measure_room(points, metric, follower.point)
    locate_clock(follower)
