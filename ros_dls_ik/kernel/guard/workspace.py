"""Keeps a tip inside a box in the base. Each face is a bound on the tip's velocity along one axis."""

from ..maths.linear import put
from ..runtime.compiler import kernel
from ..tuning import Tuning
from .stop import Stop, keep_within

_MARGIN = 0.001  # m


@kernel
def keep(stop: Stop, tuning: Tuning) -> None:
    box = tuning.workspace
    for face in range(6):
        axis, sign = face % 3, -1.0 if face < 3 else 1.0
        put(stop.row, sign, stop.jacobian[axis])
        keep_within(stop, sign * (box[face] - stop.pose[axis, 3]), min(_MARGIN, 0.25 * (box[axis + 3] - box[axis])))
