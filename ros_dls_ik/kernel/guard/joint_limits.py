"""Keeps each joint's speed limit, and brakes it in time for the margins inside its position limits.

+-velocity[joint] <= min(speed limit, approach_speed(distance to the margin))
"""

import math

from ..joints import Joints, hold_locked
from ..maths.inequalities import Inequalities, add_joint_row
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from ..status import JOINT_LIMIT, SPEED_LIMIT
from .braking import BRAKING_SHARE, joint_delay, speed_within

_RETURN_SHARE = 0.05  # of the speed limit, for a joint that a bias carries further into its margin
_TAPER_SHARE = 0.8  # of a falling speed limit's deceleration; the rest keeps the limiter from cutting in


@kernel
def _speed_toward(joints: Joints, joint: int, room: float) -> float:
    timing = joints.timing
    if room < 0.0:
        return max(room / (timing.reaction + timing.gap), -_RETURN_SHARE * joints.max_speed[joint])
    braking = min(BRAKING_SHARE * timing.share * joints.max_acceleration[joint], _TAPER_SHARE * joints.taper[joint])
    delay = timing.reaction + joints.taper_time[joint] + joint_delay(joints, joint)
    return speed_within(joints.max_speed[joint], room, braking, delay)


@kernel
def keep_joint_limits(rows: Inequalities, joints: Joints, q: Floats, is_starting: bool) -> None:
    """Add two rows a joint. One that starts inside its margin may stay there, but is brought back from further in."""
    for joint in range(len(q)):
        highest = math.inf if is_starting else joints.highest[joint]
        lowest = -math.inf if is_starting else joints.lowest[joint]
        joints.highest[joint] = max(joints.upper[joint] - joints.margin[joint], min(highest, q[joint]))
        joints.lowest[joint] = min(joints.lower[joint] + joints.margin[joint], max(lowest, q[joint]))
        up = _speed_toward(joints, joint, joints.highest[joint] - q[joint])
        down = _speed_toward(joints, joint, q[joint] - joints.lowest[joint])
        for sign, bound in ((1.0, max(up, -down)), (-1.0, max(down, -up))):
            add_joint_row(rows, joint, sign, bound, JOINT_LIMIT if bound < joints.max_speed[joint] else SPEED_LIMIT)


@kernel
def leave_out_locked(rows: Inequalities, joints: Joints) -> None:
    """Once all rows are set."""
    for row in range(rows.count):
        if rows.joint[row] < 0:
            hold_locked(rows.normal[row], joints)
        elif joints.is_locked[rows.joint[row]]:  # nor is it brought back from a limit
            rows.bound[row] = max(rows.bound[row], 0.0)
