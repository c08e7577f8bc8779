"""Draw the joints toward a rest posture, with whatever motion the other tasks leave free.

velocity = posture_gain * (rest - q)
"""

import math

from ..joints import Joints, offset_to
from ..maths.linear import norm, put
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct

_MOST_SPEED = 1.0  # rad/s; a far rest posture must not swing the elbow


@struct
class Posture(Struct):
    rest: PerJoint
    is_rest_known: bool
    in_use: PerJoint  # 1 for joints that move a commanded tip; the others stay still
    velocity: PerJoint
    # For choosing a side at a singularity, in rad.
    to_rest: PerJoint
    to_middle: PerJoint  # of the range; 0 for a joint without one


@kernel
def aim_posture(posture: Posture, joints: Joints, q: Floats, gain: float) -> None:
    for joint in range(len(q)):
        middle = 0.5 * (joints.lower[joint] + joints.upper[joint])
        posture.to_middle[joint] = middle - q[joint] if math.isfinite(middle) else 0.0
        posture.to_rest[joint] = offset_to(joints, joint, posture.rest[joint], q[joint])
        posture.velocity[joint] = gain * posture.in_use[joint] * posture.to_rest[joint]
    put(posture.velocity, min(1.0, _MOST_SPEED / (norm(posture.velocity) + 1e-300)), posture.velocity)
