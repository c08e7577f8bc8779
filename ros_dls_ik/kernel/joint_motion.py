"""Jogging joints and moving them to a target, through the same bounds as a tip command."""

from .bounds import cap_tip_speeds, keep_bounds
from .compiler import kernel, stage
from .limits import BRAKING_SHARE, arrival_scale, offset_to, speed_scale
from .linear import clamp, fill, put
from .state import JOG, Arm
from .status import JOINT_LIMIT, SPEED_LIMIT
from .struct import Floats

_ARRIVED = 1e-4  # rad or m


@kernel
def remaining_travel(arm: Arm, out: Floats, q: Floats) -> bool:
    """The way from q to the joint target, cut short at the margins. True once there."""
    joints, arrived = arm.joints, True
    for joint in range(len(q)):
        low, high = joints.lower[joint] + joints.margin[joint], joints.upper[joint] - joints.margin[joint]
        asked = arm.joint_command[joint]
        goal = clamp(asked, min(low, q[joint]), max(high, q[joint]))
        out[joint] = offset_to(joints, joint, goal, q[joint])
        arrived &= abs(out[joint]) <= _ARRIVED and joints.lower[joint] <= asked <= joints.upper[joint]
        arrived &= joints.velocity[joint] ** 2 <= _ARRIVED * joints.max_acceleration[joint]  # not passing through
        if abs(goal - asked) > _ARRIVED:
            arm.status |= JOINT_LIMIT
            joints.at_limit[joint] = 1
    return arrived


@stage
def solve_joints(arm: Arm) -> None:
    wanted, qp, rest = arm.wanted, arm.projection, arm.scratch.vector
    if arm.mode == JOG:
        put(wanted, 1.0, arm.joint_command)
    else:
        remaining_travel(arm, wanted, arm.observer.estimate)
        put(wanted, arm.tuning.gain, wanted)
        put(wanted, arrival_scale(arm.joints, wanted, arm.tuning.gain, BRAKING_SHARE), wanted)
    put(arm.scratch.closing, 1.0, wanted)  # what was asked, for judging progress
    fill(rest, 0.0)
    scale = speed_scale(arm.joints, rest, wanted, 1.0)
    if scale < 1.0:
        arm.status |= SPEED_LIMIT
    put(wanted, min(scale, cap_tip_speeds(arm, wanted)), wanted)
    qp.locked, qp.size, qp.null_cost = 0, 0, 1.0
    fill(qp.relief, 0.0)
    keep_bounds(arm, rest)
