"""A setpoint waits for a joint that falls behind, as under a speed override or at the end of its strength.

    +-velocity[joint] <= what is left of the leash / reaction time + most of the joint's speed

This holds that joint alone, so that the others can still take a tool off the table that has overpowered it.
"""

from ..joints import LEASH, SLACK, Joints
from ..maths.inequalities import Inequalities, add_joint_row
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from ..status import SPEED_LIMIT

_KEPT = 0.9  # of a joint's speed: the faster it is, the more of its lead may only be a misjudged lag


@kernel
def keep_on_leash(rows: Inequalities, joints: Joints, lead: Floats) -> None:
    for joint in range(len(lead)):
        sign, left = 1.0 if lead[joint] > 0.0 else -1.0, LEASH - abs(lead[joint])
        if left < SLACK:
            bound = left / joints.timing.reaction + _KEPT * max(sign * joints.velocity[joint], 0.0)
            add_joint_row(rows, joint, sign, max(bound, 0.0), SPEED_LIMIT)
