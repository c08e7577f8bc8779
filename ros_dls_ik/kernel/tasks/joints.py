"""Jog the joints, or move them to a target: straight, or on a path. Its rows would be the identity, so it needs none.

velocity = the jog, or the path's, or gain * (target - q), slowed so that every joint can stop there
"""

from ..estimate.state import State
from ..guard.braking import BRAKING_SHARE, arrival_scale
from ..joints import Joints, offset_to
from ..maths.inequalities import Inequalities, share_within
from ..maths.linear import add, clamp, copy, norm, put
from ..reference.joint_follower import AS_LOCKED, JointFollower, follow
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from ..status import JOINT_LIMIT, SPEED_LIMIT
from .progress import Progress

ARRIVED = 1e-4  # rad or m
_REGAINING = 0.2  # s
_FELT = 1.02  # times the share of a path's velocity that the rows allow, so that the solve names them
_NEXT_TARGET = 0.1  # rad or m; one that lies further from the last is a new motion


@struct
class JointTask(Struct):
    incoming: PerJoint  # a command, until it is accepted
    command: PerJoint  # velocities or positions
    is_target: bool
    has_path: bool  # that leads to the target
    follower: JointFollower
    velocity: PerJoint  # what it asks for on this tick
    remaining: PerJoint  # the way to the target, cut short at the margins
    has_landed: bool  # at the target, with no travel left under way
    awaits_base: bool  # a mobile one, which has its own part of the command
    progress: Progress


@kernel
def is_on_path(task: JointTask) -> bool:
    return task.has_path and (task.follower.is_playing or task.follower.is_new)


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
    arrived, flags = not task.awaits_base, 0
    for joint in range(joints.base_count, len(q)):
        low, high = joints.lower[joint] + joints.margin[joint], joints.upper[joint] - joints.margin[joint]
        asked = task.command[joint]
        goal = clamp(asked, min(low, q[joint]), max(high, q[joint]))
        if joints.is_locked[joint] and abs(offset_to(joints, joint, asked, q[joint])) <= AS_LOCKED:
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
def _deny_locked(task: JointTask, joints: Joints) -> int:
    flags = 0
    for joint in range(joints.base_count, len(task.velocity)):
        if joints.is_locked[joint] and task.velocity[joint] != 0.0:
            flags, joints.at_limit[joint], task.velocity[joint] = JOINT_LIMIT, 1, 0.0
    return flags


@kernel
def aim_joints(task: JointTask, joints: Joints, state: State, gain: float) -> int:
    """Set `velocity` and `has_landed`. Returns status flags."""
    q = state.steered
    if not task.is_target:
        copy(task.velocity, task.command)
        task.has_landed = False
        return _deny_locked(task, joints)
    task.has_landed, flags = measure_remaining(task, joints, state, q)
    if task.has_path:
        for joint in range(joints.base_count, len(q)):
            task.follower.q[joint], task.follower.sent[joint] = q[joint], joints.velocity[joint] + state.leak[joint]
        follow(task.velocity, task.follower, joints, gain)
        if task.follower.is_playing:
            task.has_landed = False
            return flags | _deny_locked(task, joints)
    for joint in range(joints.base_count, len(q)):
        task.has_landed &= abs(task.remaining[joint] + state.ahead[joint]) <= ARRIVED
    put(task.velocity, gain, task.remaining)
    put(task.velocity, arrival_scale(joints, task.velocity, gain, BRAKING_SHARE), task.velocity)
    return flags


@kernel
def feed_path(task: JointTask, rows: Inequalities, seconds: float) -> None:
    """Add as much of its velocity as the rows allow, so that the arm slows down on it rather than slide off.

    Rows come and go with the speed, so the share is regained slowly, or the arm would chatter at their edge.
    """
    follower = task.follower
    share = min(_FELT * share_within(rows, task.velocity, follower.feed, SPEED_LIMIT), 1.0)
    regained = follower.guarded_share + seconds / (seconds + _REGAINING) * (share - follower.guarded_share)
    follower.guarded_share = min(share, regained)
    add(task.velocity, min(follower.guarded_share, follower.most_share), follower.feed)
    put(task.velocity, min(follower.top_speed / (norm(task.velocity) + 1e-100), 1.0), task.velocity)
