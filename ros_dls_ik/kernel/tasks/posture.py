"""Draw the joints toward a rest posture, with whatever motion the other tasks leave free.

    velocity = posture_gain * (rest - q)

Spare joints get only a `share` of that, in proportion to the tips' own speed, so that an arm that holds still does.
"""

import math

from ..joints import Joints, offset_to
from ..maths.linear import norm, put
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from ..tuning import Tuning

_MOST_SPEED = 1.0  # rad/s; a far rest posture must not swing the elbow
_TURN_A_METRE = 10.0  # rad, for each m that a tip travels; an elbow then moves about as far as the tip does


@struct
class Posture(Struct):
    rest: PerJoint
    is_rest_known: bool
    velocity: PerJoint
    share: float
    # For choosing a side at a singularity, in rad.
    to_rest: PerJoint
    to_middle: PerJoint  # of the range; 0 for a joint without one


@kernel
def aim_posture(posture: Posture, joints: Joints, q: Floats, tuning: Tuning, tip_speed: float) -> None:
    for joint in range(len(q)):
        middle = 0.5 * (joints.lower[joint] + joints.upper[joint])
        posture.to_middle[joint] = middle - q[joint] if math.isfinite(middle) else 0.0
        posture.to_rest[joint] = offset_to(joints, joint, posture.rest[joint], q[joint])
        posture.velocity[joint] = tuning.posture_gain * joints.in_use[joint] * posture.to_rest[joint]
    speed = norm(posture.velocity) + 1e-300
    put(posture.velocity, min(1.0, _MOST_SPEED / speed), posture.velocity)
    posture.share = 1.0 if tuning.posture_at_rest else min(1.0, _TURN_A_METRE * tip_speed / min(speed, _MOST_SPEED))
