"""Jog the joints, or move them to a target on a straight line. Its rows would be the identity, so it needs none.

velocity = the jog, or gain * (target - q), slowed so that every joint can stop there
"""

from ..estimate.state import State
from ..guard.braking import BRAKING_SHARE, arrival_scale
from ..joints import Joints, offset_to
from ..maths.linear import clamp, copy, put
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from ..status import JOINT_LIMIT
from .progress import Progress

ARRIVED = 1e-4  # rad or m
_AS_LOCKED = 0.005  # rad or m; a target this near a locked joint is a reading of it, and asks for no motion
_NEXT_TARGET = 0.1  # rad or m; one that lies further from the last is a new motion


@struct
class JointTask(Struct):
    incoming: PerJoint  # a command, until it is accepted
    command: PerJoint  # velocities or positions
    is_target: bool
    velocity: PerJoint  # what it asks for on this tick
    remaining: PerJoint  # the way to the target, cut short at the margins
    has_landed: bool  # at the target, with no travel left under way
    progress: Progress


@kernel
def carries_on(task: JointTask, is_target: bool) -> bool:
    """Whether the incoming command goes the way of the one in force."""
    onward = 0.0
    for joint in range(len(task.command)):
        if is_target and abs(task.incoming[joint] - task.command[joint]) > _NEXT_TARGET:
            return False
        onward += task.incoming[joint] * task.command[joint]
    return is_target == task.is_target and (is_target or onward > 0.0)


@kernel
def measure_remaining(task: JointTask, joints: Joints, state: State, q: Floats) -> tuple[bool, int]:
    """Set `remaining` from q. Returns whether the joints have arrived, and status flags."""
    arrived, flags = True, 0
    for joint in range(len(q)):
        low, high = joints.lower[joint] + joints.margin[joint], joints.upper[joint] - joints.margin[joint]
        asked = task.command[joint]
        goal = clamp(asked, min(low, q[joint]), max(high, q[joint]))
        if joints.is_locked[joint] and abs(offset_to(joints, joint, asked, q[joint])) <= _AS_LOCKED:
            asked = q[joint]
        goal = q[joint] if joints.is_locked[joint] else goal
        task.remaining[joint] = offset_to(joints, joint, goal, q[joint])
        arrived &= abs(task.remaining[joint]) <= ARRIVED and abs(goal - asked) <= ARRIVED
        speed = joints.velocity[joint] + state.leak[joint]
        arrived &= speed * speed <= ARRIVED * joints.max_acceleration[joint]  # not passing through
        if abs(goal - asked) > ARRIVED:
            flags, joints.at_limit[joint] = JOINT_LIMIT, 1
    return arrived, flags


@kernel
def aim_joints(task: JointTask, joints: Joints, state: State, gain: float) -> int:
    """Set `velocity` and `has_landed`. Returns status flags."""
    q = state.steered
    if not task.is_target:
        copy(task.velocity, task.command)
        task.has_landed, flags = False, 0
        for joint in range(len(q)):
            if joints.is_locked[joint] and task.velocity[joint] != 0.0:
                flags, joints.at_limit[joint], task.velocity[joint] = JOINT_LIMIT, 1, 0.0
        return flags
    task.has_landed, flags = measure_remaining(task, joints, state, q)
    for joint in range(len(q)):
        task.has_landed &= abs(task.remaining[joint] + state.ahead[joint]) <= ARRIVED
    put(task.velocity, gain, task.remaining)
    put(task.velocity, arrival_scale(joints, task.velocity, gain, BRAKING_SHARE), task.velocity)
    return flags
