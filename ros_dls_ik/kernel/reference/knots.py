"""The curve of a timed path: a cubic from each knot to the next. Six-vectors are m and rad in the base's axes.

Knots that are close in time and turn gently are samples of a curve, and share a velocity. Any other is a corner, and
between two corners the path is straight and even. Sizes are in m, by the task's metric.
"""

import math
from typing import Annotated

from ..maths.linear import copy, fill, put
from ..maths.spatial import copy_pose, difference, displace, inner_by, size_by
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Ints, Struct, struct

_DENSE = 0.26  # s between two samples of a curve, at most
_GENTLE = 0.75  # of the lesser speed, by which two velocities of a curve may differ: a turn of 44 degrees
_CUT = 3e-4  # m by which the arm may cut or overrun a corner
_USUAL_BRAKING = 1.0  # m/s^2, which turns a speed into room
_NONE = 1e-9  # m


@struct
class Knots(Struct):
    """The first is spare, for the way onto the path. The caller fills `time` and `pose`, and perhaps `leaving`."""

    time: Annotated[Floats, "knots"]
    pose: Annotated[Floats, "knots", 4, 4]
    has_twists: bool
    leaving: Annotated[Floats, "knots", 6]  # the velocity after the knot
    arriving: Annotated[Floats, "knots", 6]  # and before it
    step: Annotated[Floats, "knots", 6]  # to the next
    is_corner: Annotated[Ints, "knots"]
    room: Annotated[Floats, "knots"]  # the arm may pass at a speed from which it could stop in so many m


@kernel
def is_gentle(metric: Floats, before: Floats, after: Floats) -> bool:
    a, b = inner_by(metric, before, before), inner_by(metric, after, after)
    return a + b - 2.0 * inner_by(metric, before, after) <= _GENTLE**2 * min(a, b)


@kernel
def shape_curve(knots: Knots, metric: Floats) -> None:
    time, last = knots.time, len(knots.time) - 1
    for i in range(1, last + 1):
        if i < last:
            difference(knots.step[i], knots.pose[i + 1], knots.pose[i])
        knots.is_corner[i] = i == 1 or i == last
        if knots.has_twists:
            copy(knots.arriving[i], knots.leaving[i])
            continue
        before, after = time[i] - time[i - 1] if i > 1 else 1.0, time[i + 1] - time[i] if i < last else 1.0
        put(knots.arriving[i], 1.0 / before, knots.step[i - 1])
        put(knots.leaving[i], 1.0 / after, knots.step[i])
        if max(before, after) > _DENSE or not is_gentle(metric, knots.arriving[i], knots.leaving[i]):
            knots.is_corner[i] = 1
        else:
            for axis in range(6):  # the slope of the parabola through three knots
                mean = (after * knots.arriving[i, axis] + before * knots.leaving[i, axis]) / (before + after)
                knots.arriving[i, axis] = knots.leaving[i, axis] = mean
    for i in range(1, 1 if knots.has_twists else last):
        if knots.is_corner[i] != knots.is_corner[i + 1]:  # a curve ends as a parabola
            start, end = knots.leaving[i], knots.arriving[i + 1]
            free, fixed = (start, end) if knots.is_corner[i] else (end, start)
            for axis in range(6):
                free[axis] = 2.0 * knots.step[i, axis] / (time[i + 1] - time[i]) - fixed[axis]


@kernel
def measure_room(knots: Knots, metric: Floats, first: int) -> None:
    """From the end back to this knot. An arm that brakes at b passes a knot at sqrt(2 b room) at most."""
    for i in range(len(knots.time) - 2, first, -1):
        before, after = size_by(metric, knots.step[i - 1]), size_by(metric, knots.step[i])
        room = knots.room[i + 1] + after if after > _NONE else 0.0
        if min(before, after) > _NONE:
            turn_squared = max(2.0 - 2.0 * inner_by(metric, knots.step[i - 1], knots.step[i]) / (before * after), 1e-30)
            on_curve = 0.0 if knots.is_corner[i] else 0.5 * min(before, after) / math.sqrt(turn_squared)
            room = min(room, max(_CUT / turn_squared, on_curve))
            speed = size_by(metric, knots.leaving[i])
            if (1.0 + _GENTLE) * speed < size_by(metric, knots.arriving[i]):
                room = min(room, _CUT + 0.5 * speed * speed / _USUAL_BRAKING)
        knots.room[i] = room


@kernel
def knot_before(knots: Knots, start: int, time: float) -> int:
    """The last knot, from `start` on, that is not after `time`."""
    while start + 1 < len(knots.time) and knots.time[start + 1] <= time:
        start += 1
    return start


@kernel
def evaluate(pose: Floats, velocity: Floats, rest: Floats, knots: Knots, knot: int, time: float) -> None:
    """The path at a time after this knot, and the `rest` of the way to the next."""
    copy_pose(pose, knots.pose[knot])
    if knot + 1 == len(knots.time):
        fill(velocity, 0.0)
        fill(rest, 0.0)
        return
    span = knots.time[knot + 1] - knots.time[knot]
    done = max(time - knots.time[knot], 0.0) / span
    left = 1.0 - done
    for axis in range(6):
        chord = knots.step[knot, axis] / span
        start, end = knots.leaving[knot, axis] - chord, knots.arriving[knot + 1, axis] - chord
        velocity[axis] = chord + start * left * (1.0 - 3.0 * done) + end * done * (1.0 - 3.0 * left)
        rest[axis] = span * done * (chord + left * (start * left - end * done))
    displace(pose, rest, 1.0)
    for axis in range(6):
        rest[axis] = knots.step[knot, axis] - rest[axis]
