"""The two ways in between ticks: a sender's command, and the caller's own interventions."""

import math

from . import latch
from .maths.linear import copy, fill, norm
from .maths.spatial import is_pose
from .maths.tree import place
from .runtime.compiler import kernel
from .sensing.lag import disturb
from .state import JOINTS, STOP, TIPS, Arm
from .status import BLOCKED
from .tasks.kinds import take
from .tasks.tip import FREE, TWIST, forget_progress, locate

ACCEPTED, NEW_KIND, REFUSED = range(3)  # after NEW_KIND the caller must arrange the rows anew
JOG, MOVE = range(2)  # the kinds of a joint command
IMPOSE, END, HOLD_OFF, EXPIRE, ASSUME_REST, LOCATE = range(6)

_LARGEST = 1e12  # of any number in a command; the solve squares them
_SAME_MOTION = 0.15  # s between two joint commands, within which the second inherits the first's progress


@kernel
def end_commands(arm: Arm) -> None:
    arm.mode = STOP
    forget_progress(arm.joint_task.progress)
    for index in range(arm.tip_count):
        arm.tips[index].kind = FREE
        forget_progress(arm.tips[index].progress)


@kernel
def abandon(arm: Arm) -> None:
    """End the commands before their time: what they showed of a stream says nothing about the next."""
    end_commands(arm)
    for index in range(arm.tip_count):
        arm.tips[index].stream.age = math.inf


@kernel
def locate_tips(arm: Arm) -> None:
    for index in range(arm.tip_count):
        locate(arm.tips[index], arm.tree)


@kernel
def _accept_joints(arm: Arm, kind: int) -> int:
    task = arm.joint_task
    if not norm(task.incoming) < _LARGEST:
        return REFUSED
    if kind == JOG and norm(task.incoming) == 0.0:
        latch.let_go(arm.latch, arm.tip_count)
        abandon(arm)
    elif latch.admit(arm.latch, arm.tip_count):
        if arm.mode != JOINTS or task.is_target != (kind == MOVE) or arm.latch.gap >= _SAME_MOTION:
            abandon(arm)
        arm.mode, task.is_target = JOINTS, kind == MOVE
        copy(task.command, task.incoming)
    return ACCEPTED


def accept(arm: Arm, index: int, kind: int) -> int:
    """Take a tip's incoming command, or with a negative index the joints'. A refused one changes nothing."""
    if index < 0:
        return _accept_joints(arm, kind)
    tip = arm.tips[index]
    if not (norm(tip.incoming_twist) < _LARGEST if kind == TWIST else is_pose(tip.incoming_pose)):
        return REFUSED
    if kind == TWIST and norm(tip.incoming_twist) == 0.0:
        latch.let_go(arm.latch, index)
    elif not latch.admit(arm.latch, index):
        return ACCEPTED
    take(tip, kind)
    arm.mode = TIPS
    if tip.kind == kind:
        return ACCEPTED
    tip.kind = kind
    forget_progress(tip.progress)
    return NEW_KIND


def intervene(arm: Arm, action: int, value: int) -> None:
    """`value` is status flags, or for EXPIRE a tip's index. `control/core.py` explains each action."""
    if action == IMPOSE:
        latch.impose(arm.latch, value)
    elif action == EXPIRE:
        fill(arm.tips[value].twist, 0.0)
    elif action == LOCATE:
        place(arm.tree, arm.observer.measured)
        locate_tips(arm)
    elif action == ASSUME_REST:
        abandon(arm)
        fill(arm.joints.velocity, 0.0)
        fill(arm.joints.acceleration, 0.0)
        disturb(arm.observer.lag, False)
        arm.resting = True
    else:
        abandon(arm)
        if value == BLOCKED:
            latch.conclude(arm.latch, value, arm.observer.estimate)
        elif value:
            latch.trip(arm.latch, value, action == HOLD_OFF)
