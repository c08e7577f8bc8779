"""The one buffer of timed points, with a cubic from each to the next. Six-vectors are m and rad in the base's axes.

A path fills it at once, and a stream a point at a time.
"""

from typing import Annotated

from ..maths.linear import add, copy, fill, put
from ..maths.spatial import copy_pose, displace
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Ints, Struct, struct

LEAST_ROOM = 128  # points that a buffer can hold


@struct
class Points(Struct):
    """For a path the caller fills `time`, `pose` and perhaps `leaving`. Its first point is for the way onto it."""

    last: int
    time: Annotated[Floats, "points"]
    pose: Annotated[Floats, "points", 4, 4]
    step: Annotated[Floats, "points", 6]  # to the next; where it falls short of that, the reference jumps
    leaving: Annotated[Floats, "points", 6]  # the velocity after the point
    arriving: Annotated[Floats, "points", 6]  # and before it

    # Of a path only.
    has_twists: bool
    is_corner: Annotated[Ints, "points"]
    room: Annotated[Floats, "points"]  # the arm may pass at a speed from which it could stop in so many m


@kernel
def draw_line(points: Points, start: int, end: Floats, step: Floats, seconds: float) -> None:
    """Make the piece from this point on straight and even, so that it ends at a pose."""
    copy(points.step[start], step)
    put(points.leaving[start], 1.0 / seconds, step)
    copy(points.arriving[start + 1], points.leaving[start])
    copy_pose(points.pose[start + 1], end)
    points.time[start + 1] = points.time[start] + seconds


@kernel
def merge_last(points: Points) -> None:
    """Make the last two pieces one."""
    points.last = last = points.last - 1
    add(points.step[last - 1], 1.0, points.step[last])
    draw_line(
        points, last - 1, points.pose[last + 1], points.step[last - 1], points.time[last + 1] - points.time[last - 1]
    )


@kernel
def drop_before(points: Points, first: int) -> None:
    """Forget the points before this one. All pieces must be straight."""
    points.last -= first
    points.time[0] = points.time[first]
    copy_pose(points.pose[0], points.pose[first])
    for index in range(points.last):
        seconds = points.time[first + index + 1] - points.time[index]
        draw_line(points, index, points.pose[first + index + 1], points.step[first + index], seconds)


@kernel
def point_before(points: Points, start: int, time: float) -> int:
    """The last point, from `start` on, that is not after `time`."""
    while start < points.last and points.time[start + 1] <= time:
        start += 1
    return start


@kernel
def evaluate(pose: Floats, velocity: Floats, rest: Floats, points: Points, point: int, time: float) -> None:
    """The curve at a time after this point, and the `rest` of the way to the next."""
    copy_pose(pose, points.pose[point])
    if point == points.last:
        fill(velocity, 0.0)
        fill(rest, 0.0)
        return
    span = points.time[point + 1] - points.time[point]
    done = max(time - points.time[point], 0.0) / span
    left = 1.0 - done
    for axis in range(6):
        chord = points.step[point, axis] / span
        start, end = points.leaving[point, axis] - chord, points.arriving[point + 1, axis] - chord
        velocity[axis] = chord + start * left * (1.0 - 3.0 * done) + end * done * (1.0 - 3.0 * left)
        rest[axis] = span * done * (chord + left * (start * left - end * done))
    displace(pose, rest, 1.0)
    for axis in range(6):
        rest[axis] = points.step[point, axis] - rest[axis]
