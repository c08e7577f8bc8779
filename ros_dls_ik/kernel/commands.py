"""Taking commands in, and ending them. A refused command changes nothing."""

import math

from .compiler import kernel
from .linear import dot, fill, norm, put
from .spatial import copy_pose, difference, is_pose
from .state import FREE, JOG, MOVE, STOP, TIPS, TWIST, Arm, Progress
from .stream import reset, take_sample

ACCEPTED, NEW_KIND, REFUSED = range(3)  # after NEW_KIND the caller must arrange the rows anew

_LARGEST = 1e12
SAME_STREAM = 0.15  # s between commands


@kernel
def _forget(progress: Progress) -> None:
    fill(progress.speed, 0.0)
    progress.stalled_for = 0.0


@kernel
def end_commands(arm: Arm) -> None:
    arm.mode = STOP
    _forget(arm.joint_progress)
    for index in range(arm.tip_count):
        arm.tips[index].kind = FREE
        _forget(arm.tips[index].progress)


@kernel
def abandon(arm: Arm) -> None:
    """End the commands before their time: what they showed of a stream says nothing about the next."""
    end_commands(arm)
    for index in range(arm.tip_count):
        arm.tips[index].stream.age = math.inf


@kernel
def _admit(arm: Arm) -> bool:
    """False for the rest of a stream that was running when the arm stopped following."""
    arm.command_gap, arm.command_age = arm.command_age, 0.0
    if arm.holdoff > 0.0 and arm.command_gap < SAME_STREAM:
        return False
    arm.holdoff, arm.lasting = 0.0, 0
    return True


@kernel
def _accept_pose(arm: Arm, index: int, kind: int) -> None:
    tip = arm.tips[index]
    stream = tip.stream
    difference(stream.step, tip.incoming_pose, tip.target)
    if tip.kind != kind and tip.kind != FREE:
        stream.age = math.inf
    if dot(stream.step, stream.step) > 1e-24 or stream.age == math.inf:
        copy_pose(tip.target, tip.incoming_pose)
        take_sample(stream, arm.joints.period)
        if stream.interval == 0.0:
            _forget(tip.progress)


def accept(arm: Arm, index: int, kind: int) -> int:
    """Take a tip's incoming pose or twist; with a negative index, `scratch.vector` as a joint command."""
    if index < 0:
        if not norm(arm.scratch.vector) < _LARGEST:
            return REFUSED
        if kind == STOP or (kind == JOG and norm(arm.scratch.vector) == 0.0):
            arm.holdoff = 0.0
            abandon(arm)
        elif _admit(arm):
            if arm.mode != kind or arm.command_gap >= SAME_STREAM:
                abandon(arm)
            arm.mode = JOG if kind == JOG else MOVE
            put(arm.joint_command, 1.0, arm.scratch.vector)
        return ACCEPTED
    tip = arm.tips[index]
    if not (norm(tip.incoming_twist) < _LARGEST if kind == TWIST else is_pose(tip.incoming_pose)):
        return REFUSED
    if kind == TWIST and norm(tip.incoming_twist) == 0.0:
        arm.holdoff = 0.0
    elif not _admit(arm):
        return ACCEPTED
    if kind == TWIST:
        put(tip.twist, 1.0, tip.incoming_twist)
        tip.on_line &= tip.kind == TWIST
        tip.frame_node = -1
        reset(tip.stream)
        tip.stream.age = math.inf
    else:
        _accept_pose(arm, index, kind)
    arm.mode = TIPS
    if tip.kind == kind:
        return ACCEPTED
    tip.kind = kind
    _forget(tip.progress)
    return NEW_KIND
