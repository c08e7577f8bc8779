"""Keeps a tool's z axis within a cone about a direction u of the base. With w the tool's angular velocity:

    d(lean)/dt = w . (u x z) / |u x z|

Near upright the tool can lean any way at once, so the cone is taken as a polygon, with one side facing the lean.
"""

import math

from ..maths.inequalities import Inequalities
from ..maths.linear import add, fill
from ..maths.spatial import column, cross, inner, length, triple
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from .outlook import Outlook, keep_within

_MARGIN = 0.003  # rad
_SIDES = 8


@kernel
def keep_upright(rows: Inequalities, outlook: Outlook, axis: Floats, most: float, had: Floats) -> bool:
    """`axis` is of unit length, and `had` has one entry. True if the tool leans more than the `most`."""
    z, up = column(outlook.pose, 2), triple(axis, 0)
    onward = cross(up, z)
    sine = length(onward)
    lean, margin = math.atan2(sine, inner(up, z)), min(_MARGIN, 0.5 * most + 1e-6)
    if sine < 1e-9:
        onward, sine = column(outlook.pose, 0), 1.0
    aside = cross(z, onward)
    for side in range(_SIDES if outlook.lead == 0.0 else 1):
        cosine, across = math.cos(math.tau * side / _SIDES), math.sin(math.tau * side / _SIDES)
        fill(outlook.row, 0.0)
        for i in range(3):
            add(outlook.row, (cosine * onward[i] + across * aside[i]) / sine, outlook.jacobian[3 + i])
        if side == 0:
            had[0] = keep_within(rows, outlook, most - lean, margin, had[0])
        else:
            keep_within(rows, outlook, max(most, lean + margin) - cosine * lean, margin, 0.0)
    return lean > most
