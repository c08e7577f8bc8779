"""A setpoint waits for a joint that falls behind, as under a speed override or at the end of its strength.

+-velocity[joint] <= what is left of the leash / reaction time + most of the joint's speed
"""

from ..joints import Joints
from ..maths.inequalities import Inequalities
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from ..status import SPEED_LIMIT

LEASH = 0.1  # rad or m that the setpoint may lead a joint, beyond the travel that is under way
_STRETCH = 0.3 * LEASH  # of it, over which the setpoint slows down
_KEPT = 0.9  # of a joint's speed: the faster it is, the more of its lead may only be a misjudged lag


@kernel
def keep_on_leash(rows: Inequalities, joints: Joints, lead: Floats) -> None:
    """Tighten the rows of the joint limits, the first of all."""
    for row in range(2 * len(lead)):
        joint = rows.joint[row]
        left = LEASH - rows.sign[row] * lead[joint]
        speed = max(rows.sign[row] * joints.velocity[joint], 0.0)
        bound = max(left / joints.timing.reaction + _KEPT * speed, 0.0)
        if left < _STRETCH and bound < rows.bound[row]:
            rows.bound[row], rows.flag[row] = bound, SPEED_LIMIT
