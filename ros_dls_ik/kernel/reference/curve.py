"""Shapes the curve through a path's points, and finds how fast each may be passed.

Points that are close in time and turn gently are samples of a curve, and share a velocity. Any other is a corner, and
between two corners the path is straight and even. Sizes are in m, by the task's metric.
"""

import math

from ..maths.linear import copy, put
from ..maths.spatial import difference, inner_by, size_by
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from .points import Points

_DENSE = 0.26  # s between two samples of a curve, at most
_GENTLE = 0.75  # of the lesser speed, by which two velocities of a curve may differ: a turn of 44 degrees
_CUT = 3e-4  # m by which the arm may cut or overrun a corner
_USUAL_BRAKING = 1.0  # m/s^2, which turns a speed into room
_NONE = 1e-9  # m


@kernel
def is_gentle(metric: Floats, before: Floats, after: Floats) -> bool:
    a, b = inner_by(metric, before, before), inner_by(metric, after, after)
    return a + b - 2.0 * inner_by(metric, before, after) <= _GENTLE**2 * min(a, b)


@kernel
def shape_curve(points: Points, metric: Floats) -> None:
    time, last = points.time, points.last
    for i in range(1, last + 1):
        if i < last:
            difference(points.step[i], points.pose[i + 1], points.pose[i])
        points.is_corner[i] = i == 1 or i == last
        if points.has_twists:
            copy(points.arriving[i], points.leaving[i])
            continue
        before, after = time[i] - time[i - 1] if i > 1 else 1.0, time[i + 1] - time[i] if i < last else 1.0
        put(points.arriving[i], 1.0 / before, points.step[i - 1])
        put(points.leaving[i], 1.0 / after, points.step[i])
        if max(before, after) > _DENSE or not is_gentle(metric, points.arriving[i], points.leaving[i]):
            points.is_corner[i] = 1
        else:
            for axis in range(6):  # the slope of the parabola through three points
                mean = (after * points.arriving[i, axis] + before * points.leaving[i, axis]) / (before + after)
                points.arriving[i, axis] = points.leaving[i, axis] = mean
    for i in range(1, 1 if points.has_twists else last):
        if points.is_corner[i] != points.is_corner[i + 1]:  # a curve ends as a parabola
            start, end = points.leaving[i], points.arriving[i + 1]
            free, fixed = (start, end) if points.is_corner[i] else (end, start)
            for axis in range(6):
                free[axis] = 2.0 * points.step[i, axis] / (time[i + 1] - time[i]) - fixed[axis]


@kernel
def measure_room(points: Points, metric: Floats, first: int) -> None:
    """From the end back to this point. An arm that brakes at b passes a point at sqrt(2 b room) at most."""
    points.room[points.last] = 0.0
    for i in range(points.last - 1, first, -1):
        before, after = size_by(metric, points.step[i - 1]), size_by(metric, points.step[i])
        room = points.room[i + 1] + after if after > _NONE else 0.0
        if min(before, after) > _NONE:
            turn_squared = max(
                2.0 - 2.0 * inner_by(metric, points.step[i - 1], points.step[i]) / (before * after), 1e-30
            )
            on_curve = 0.0 if points.is_corner[i] else 0.5 * min(before, after) / math.sqrt(turn_squared)
            room = min(room, max(_CUT / turn_squared, on_curve))
            speed = size_by(metric, points.leaving[i])
            if (1.0 + _GENTLE) * speed < size_by(metric, points.arriving[i]):
                room = min(room, _CUT + 0.5 * speed * speed / _USUAL_BRAKING)
        points.room[i] = room
