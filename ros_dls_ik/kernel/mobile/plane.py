"""Places and motions on the floor, each x, y and yaw. A motion is in the axes of the base, unless it says otherwise."""

import math

from ..joints import within_half_a_turn
from ..maths.spatial import Triple, set_axes
from ..runtime.compiler import kernel
from ..runtime.struct import Floats

X, Y, YAW, COUNT = range(4)
_RADIUS = 0.5  # m that a radian of the base counts as


@kernel
def turned(yaw: float, motion: Triple) -> Triple:
    sine, cosine = math.sin(yaw), math.cos(yaw)
    return cosine * motion[X] - sine * motion[Y], sine * motion[X] + cosine * motion[Y], motion[YAW]


@kernel
def size_of(motion: Triple) -> float:
    return math.sqrt(motion[X] ** 2 + motion[Y] ** 2 + (_RADIUS * motion[YAW]) ** 2)


@kernel
def offset(start: Triple, end: Triple) -> Triple:
    """Straight from one place to another, in the axes of the first."""
    return turned(-start[YAW], (end[X] - start[X], end[Y] - start[Y], within_half_a_turn(end[YAW] - start[YAW])))


@kernel
def travel(start: Triple, end: Triple) -> Triple:
    """Likewise on a short arc, as wheels would count it."""
    way = offset(start, end)
    return turned(-0.5 * way[YAW], way)


@kernel
def moved(start: Triple, motion: Triple) -> Triple:
    """The reverse of `travel`."""
    way = turned(start[YAW] + 0.5 * motion[YAW], motion)
    return start[X] + way[X], start[Y] + way[Y], start[YAW] + way[YAW]


@kernel
def write_pose(out: Floats, place: Triple) -> None:
    set_axes(out, turned(place[YAW], (1.0, 0.0, 0.0)), (0.0, 0.0, 1.0), (place[X], place[Y], 0.0))
