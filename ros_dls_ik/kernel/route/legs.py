"""A differential base on a route: each straight piece either turns it on the spot, or drives it along its heading."""

import math

from ..maths.linear import blend, copy
from ..mobile.plane import YAW, X, Y, turned
from ..runtime.compiler import kernel
from ..runtime.struct import Floats

_SKID = 2e-5  # m sideways in a piece, so that a corner may be rounded by about 10 mm
_NONE = 1e-9  # m or rad


@kernel
def _sideways(start: Floats, end: Floats, yaw: float) -> float:
    return abs(turned(-yaw, (end[X] - start[X], end[Y] - start[Y], 0.0))[Y])


@kernel
def is_drivable(start: Floats, corner: Floats, end: Floats) -> bool:
    """Whether the base can follow this parabola without skidding."""
    middle = 0.25 * (start[YAW] + end[YAW]) + 0.5 * corner[YAW]
    at_ends = max(_sideways(start, corner, start[YAW]), _sideways(corner, end, end[YAW]))
    return max(at_ends, _sideways(start, end, middle)) <= _SKID


@kernel
def next_leg(out: Floats, start: Floats, aim: Floats) -> bool:
    """Where the first piece toward a posture ends; the arm makes its share of the way. True if that is the posture."""
    drive, whole = math.hypot(aim[X] - start[X], aim[Y] - start[Y]), aim[YAW] - start[YAW]
    is_aligned = _sideways(start, aim, start[YAW]) <= _NONE
    if drive <= _NONE or (is_aligned and abs(whole) <= _NONE):
        copy(out, aim)
        return True
    left = (math.atan2(aim[Y] - start[Y], aim[X] - start[X]) - start[YAW]) % math.pi  # ahead or in reverse
    right = left - math.pi
    turn = left if 1.01 * left + abs(whole - left) < abs(whole - right) - 1.01 * right else right
    turn = 0.0 if is_aligned else turn
    blend(out, start, aim, (drive if is_aligned else abs(turn)) / (abs(turn) + drive + abs(whole - turn)))
    place = aim if is_aligned else start
    out[X], out[Y], out[YAW] = place[X], place[Y], start[YAW] + turn
    return False
