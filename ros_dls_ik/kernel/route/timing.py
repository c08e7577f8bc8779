"""Rounds a way's corners into parabolas, and times it: from rest to rest, as fast as a share of the limits allows."""

import math
from typing import Annotated

from ..guard.bounds import locate_tip
from ..maths.linear import blend, clamp, copy, distance, dot, fill, norm, on_parabola, put
from ..maths.tree import place
from ..reference.joint_points import JointPoints, hold_to_limits, ramp_rates, usable_acceleration
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Spatial, Struct, struct
from ..tuning import twist_scale
from .shortening import MOST_CORNERS, Way, length_of
from .space import Space, is_curve_open

_MOST_STEPS = 12  # in a parabola, for its turn alone
_SPARE_POINTS = 4096
MOST_POINTS = (_MOST_STEPS + 4) * MOST_CORNERS + _SPARE_POINTS
_STEP, _TURN = 0.03, 0.15  # rad or m between two points, and rad by which their directions differ
_SHARPEST = 1e-4  # rad or m; a parabola that is no longer needs no look
_SAME = 1e-9  # rad or m
_SPEED_SHARE, _ACCELERATION_SHARE = 0.95, 0.75  # the rest is for corrections
_VERY_FAST = 1e6


@struct
class Schedule(Struct):
    points: JointPoints
    speed: PerJoint  # the joints' limits
    acceleration: PerJoint
    jerk: PerJoint
    curve: Annotated[Floats, 3, "joints"]  # scratch
    twist: Spatial


@kernel
def _append(points: JointPoints, start: Floats, corner: Floats, end: Floats, step: float) -> None:
    """A parabola, with its length for its time."""
    early, late = distance(start, corner), distance(corner, end)
    if early + late < _SAME:
        return
    cosine = (distance(start, end) ** 2 - early**2 - late**2) / (2.0 * early * late + 1e-300)
    turn = math.acos(clamp(cosine, -1.0, 1.0))
    steps = max(math.ceil((early + late) / step), min(math.ceil(turn / _TURN), _MOST_STEPS), 2)
    for index in range(int(points.last >= 0), steps + 1):
        point, share = points.last + 1, index / steps
        on_parabola(points.position[point], start, corner, end, share)
        heading = points.velocity[point]
        for joint in range(len(start)):
            heading[joint] = (1.0 - share) * (corner[joint] - start[joint]) + share * (end[joint] - corner[joint])
        put(heading, 1.0 / (norm(heading) + 1e-100), heading)
        way = distance(points.position[point], points.position[max(point - 1, 0)])
        points.time[point] = points.time[point - 1] + way if point else 0.0
        points.last += int(point == 0 or way > 0.1 * _SAME)


@kernel
def _round(schedule: Schedule, way: Way, space: Space) -> None:
    """Each corner gets the widest parabola that is open, out of up to half of the pieces beside it."""
    points, start, end, reached = schedule.points, schedule.curve[0], schedule.curve[1], schedule.curve[2]
    step, points.last = max(_STEP, length_of(way.corner, 0, way.count - 1) / _SPARE_POINTS), -1
    copy(reached, way.corner[0])
    for index in range(1, way.count):
        corner, before, after = way.corner[index], way.corner[index - 1], way.corner[min(index + 1, way.count - 1)]
        early, late = distance(before, corner) + 1e-100, distance(corner, after) + 1e-100
        size = 0.5 * max(early, late) * (index < way.count - 1)
        while True:  # a parabola with one very short leg would be as sharp as that
            blend(start, corner, before, min(min(size, late) / early, 0.5))
            blend(end, corner, after, min(min(size, early) / late, 0.5))
            if size < _SHARPEST or is_curve_open(space, start, corner, end):
                break
            size = 0.6 * min(size, early, late)
        blend(way.aim, reached, start, 0.5)
        _append(points, reached, way.aim, start, step)
        _append(points, start, corner, end, step)
        copy(reached, end)


@kernel
def _cap_at(schedule: Schedule, space: Space, point: int) -> float:
    """The rate at which the fastest tip keeps the caps on its speed."""
    tree, stop, rate = space.world.tree, space.stop, _VERY_FAST
    if min(space.tuning.max_linear_speed, space.tuning.max_angular_speed) < math.inf:
        place(tree, schedule.points.position[point])
        for tip in range(len(space.bounds.node)):
            locate_tip(stop, space.bounds, tree, tip)
            for axis in range(6):
                schedule.twist[axis] = rate * dot(stop.jacobian[axis], schedule.points.velocity[point])
            rate *= twist_scale(space.tuning, schedule.twist)
    return _SPEED_SHARE * rate


@kernel
def time_way(schedule: Schedule, way: Way, space: Space) -> None:
    """Fill the points. A way that leads nowhere is one."""
    points = schedule.points
    _round(schedule, way, space)
    points.first, points.steps = 0, 1
    if points.last < 2:
        points.last, points.time[0] = 0, 0.0
        fill(points.velocity[0], 0.0)
    copy(points.position[points.last], way.corner[way.count - 1])
    for point in range(points.last + 1):
        points.square[point] = _cap_at(schedule, space, point) ** 2 * (0 < point < points.last)
    speed, acceleration = schedule.curve[0], schedule.curve[1]
    put(speed, _SPEED_SHARE, schedule.speed)
    usable_acceleration(acceleration, _ACCELERATION_SHARE, schedule.acceleration, schedule.jerk)
    hold_to_limits(points, speed, acceleration)
    ramp_rates(points, acceleration, True)
    ramp_rates(points, acceleration, False)
    length = 0.0
    for point in range(points.last + 1):
        rate, way_made, length = math.sqrt(points.square[point]), points.time[point] - length, points.time[point]
        if point:
            points.time[point] = points.time[point - 1] + 2.0 * way_made / (rate + math.sqrt(points.square[point - 1]))
        put(points.velocity[point], rate, points.velocity[point])
