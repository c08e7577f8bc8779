"""Which axes of a tool are controlled, and the error that is left on them. Six-vectors are in the base's axes.

With one turn free, an orientation is right when one direction is: the tool's own free axis, or the direction of the
tool that the target puts along the base's free axis. The error is the shortest swing from that direction a to where it
should be, b. It does not depend on the spin about them, as part of a rotation vector would:

    error = angle(a, b) * (a x b) / |a x b|
"""

import math

from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Spatial, Struct, struct
from .spatial import column, cross, difference, inner, into, length, rotate, store, triple, turn_into, turn_out


@struct
class Axes(Struct):
    controlled: Spatial  # 1 or 0
    are_own: bool  # they are the tool's, not the base's
    spin: int  # 3, 4 or 5 if that turn alone is free; else 0


@kernel
def keep_controlled(out: Floats, axes: Axes, pose: Floats) -> None:
    """Zero a six-vector on the free axes of a tool at this pose."""
    if axes.are_own:
        turn_into(out, pose)
    for axis in range(6):
        if axes.controlled[axis] == 0.0:
            out[axis] = 0.0
    if axes.are_own:
        turn_out(out, pose)


@kernel
def way_to(out: Floats, axes: Axes, target: Floats, pose: Floats) -> None:
    """As `difference`, but without the spin about a free axis."""
    difference(out, target, pose)
    if axes.spin == 0:
        return
    k = axes.spin - 3
    if axes.are_own:
        a, b, aside = column(pose, k), column(target, k), column(pose, (k + 1) % 3)
    else:
        a = rotate(pose, triple(target[k], 0))
        b = (1.0 * (k == 0), 1.0 * (k == 1), 1.0 * (k == 2))
        aside = (b[2], b[0], b[1])
    axis = cross(a, b)
    sine = length(axis)
    angle = math.atan2(sine, inner(a, b))
    if sine < 1e-9:  # no swing, or half a turn, for which any way round will do
        axis, sine = aside, 1.0
    for i in range(3):
        out[3 + i] = angle * axis[i] / sine


@kernel
def carry_turn(out: Floats, axes: Axes, source: Floats, destination: Floats) -> None:
    """Make a turn of one pose the same turn of another, which is spun from it about a free axis of the base."""
    if axes.spin != 0 and not axes.are_own:
        store(out, 3, rotate(destination, into(source, triple(out, 3))))


@kernel
def turn_rows(jacobian: Floats, pose: Floats) -> None:
    """From the base's axes into the pose's own."""
    for joint in range(jacobian.shape[1]):
        for row in (0, 3):
            motion = (jacobian[row, joint], jacobian[row + 1, joint], jacobian[row + 2, joint])
            jacobian[row, joint], jacobian[row + 1, joint], jacobian[row + 2, joint] = into(pose, motion)
