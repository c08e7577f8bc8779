"""Keeps a tool's z axis within a cone about a direction u of the base. With w the tool's angular velocity:

    d(lean)/dt = w . (u x z) / |u x z|

Near upright the tool can lean any way at once, so the cone is taken as a polygon, with one side facing the lean.
"""

import math

from ..maths.inequalities import add_row
from ..maths.linear import add, fill, norm
from ..maths.spatial import column, cross, inner, length, triple
from ..runtime.compiler import kernel
from ..status import WORKSPACE_LIMIT
from ..tuning import Tuning
from .stop import HERE, Stop, keep_within, speed_allowed

_MARGIN = 0.003  # rad
_LEAST_TILT = 0.001  # rad; with no room at all, rounding would stop every motion
_SIDES = 8


@kernel
def keep(stop: Stop, tuning: Tuning) -> None:
    most = max(tuning.max_tilt, _LEAST_TILT)
    if most >= math.pi:
        return
    z, up = column(stop.pose, 2), triple(tuning.tilt_axis, 0)
    onward = cross(up, z)
    size = length(onward)
    lean, margin = math.atan2(size, inner(up, z)), min(_MARGIN, 0.5 * most)
    if size < 1e-9 * norm(tuning.tilt_axis):
        onward, size = column(stop.pose, 0), 1.0
    aside = cross(z, onward)
    for side in range(_SIDES if stop.probe == HERE else 1):
        cosine, sine = math.cos(math.tau * side / _SIDES), math.sin(math.tau * side / _SIDES)
        fill(stop.row, 0.0)
        for i in range(3):
            add(stop.row, (cosine * onward[i] + sine * aside[i]) / size, stop.jacobian[3 + i])
        if side == 0:
            keep_within(stop, most - lean, margin)
        else:
            add_row(
                stop.rows, stop.row, speed_allowed(stop, 0.0, max(most - margin, lean) - cosine * lean), WORKSPACE_LIMIT
            )
