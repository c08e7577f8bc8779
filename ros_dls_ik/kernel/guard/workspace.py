"""Keeps a tip inside a box in the base. Each face is a bound on the tip's velocity along one axis."""

import math

from ..maths.inequalities import Inequalities
from ..maths.linear import put
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from .outlook import Outlook, keep_within

_MARGIN = 0.001  # m


@kernel
def keep_in_box(rows: Inequalities, outlook: Outlook, box: Floats, had: Floats) -> bool:
    """`box` is x y z least, then greatest; `had` has an entry for each of them. True if the tip is outside."""
    is_outside = False
    for face in range(6):
        axis, sign = face % 3, -1.0 if face < 3 else 1.0
        distance = sign * (box[face] - outlook.pose[axis, 3])
        if distance < math.inf:
            put(outlook.row, sign, outlook.jacobian[axis])
            margin = min(_MARGIN, 0.25 * (box[axis + 3] - box[axis]))
            had[face] = keep_within(rows, outlook, distance, margin, had[face])
            is_outside |= distance < 0.0
    return is_outside
