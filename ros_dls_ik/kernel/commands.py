"""The two ways in between ticks: a sender's command, and the caller's own interventions."""

import math

from . import latch
from .estimate.lag import disturb
from .estimate.setpoint import release
from .maths.linear import copy, fill, norm
from .maths.spatial import is_pose
from .maths.tree import place
from .reference.stream import forget_stream
from .runtime.compiler import kernel
from .state import JOINTS, STOP, TIPS, Arm
from .status import BLOCKED
from .tasks.joints import carries_on
from .tasks.kinds import take
from .tasks.tip import FREE, TWIST, Tip, forget_progress, locate

JOG, MOVE = range(2)  # the kinds of a joint command
IMPOSE, IMPOSE_DEAF, OVERHEAR, END, EXPIRE, ASSUME_REST, LOCATE, NUMBER, GIVE_UP, FORGET_STREAM, RELEASE = range(11)

_LARGEST = 1e12  # of any number in a command; the solve squares them
_SAME_MOTION = 0.15  # s between two joint commands, within which the second inherits the first's progress


@kernel
def _end_tip(tip: Tip) -> None:
    tip.kind, tip.follower.is_active = FREE, False
    forget_progress(tip.progress)


@kernel
def end_commands(arm: Arm) -> None:
    arm.mode = STOP
    forget_progress(arm.joint_task.progress)
    for index in range(arm.tip_count):
        _end_tip(arm.tips[index])


@kernel
def abandon(arm: Arm) -> None:
    """End the commands before their time: what they showed of a stream says nothing about the next."""
    end_commands(arm)
    for index in range(arm.tip_count):
        forget_stream(arm.tips[index].stream)


@kernel
def locate_tips(arm: Arm) -> None:
    for index in range(arm.tip_count):
        locate(arm.tips[index], arm.tree)


@kernel
def _number(arm: Arm, index: int) -> int:
    """A new command's number. It is also that of each tip that has no command of its own."""
    arm.command += 1
    for other in range(arm.tip_count):
        if other == index or arm.tips[other].kind == FREE:
            arm.tips[other].command = arm.command
    return arm.command


@kernel
def _forget_ties(arm: Arm) -> bool:
    """Those of commands that have ended, as the arm is to do something new. True if any was a grip."""
    had_any = False
    for index in range(arm.tip_count):
        grip = arm.tips[index].grip
        if arm.tips[index].kind == FREE:
            had_any, grip.node, arm.tips[index].pivots = had_any or grip.node > 0, 0, False
    return had_any


@kernel
def _accept_joints(arm: Arm, kind: int) -> int:
    task = arm.joint_task
    if not norm(task.incoming) < _LARGEST:
        return 0
    if kind == JOG and norm(task.incoming) == 0.0:
        latch.let_go(arm.latch, arm.tip_count)
        abandon(arm)
    elif latch.admit(arm.latch, arm.tip_count):
        if arm.mode != JOINTS or arm.latch.gap >= _SAME_MOTION or not carries_on(task, kind == MOVE):
            abandon(arm)
        _forget_ties(arm)
        arm.mode, task.is_target = JOINTS, kind == MOVE
        copy(task.command, task.incoming)
    return _number(arm, -1)


@kernel
def _accept_for_tip(arm: Arm, index: int, kind: int) -> int:
    tip = arm.tips[index]
    if (kind == TWIST or tip.has_incoming_twist) and not norm(tip.incoming_twist) < _LARGEST:
        return 0
    if not (kind == TWIST or tip.has_incoming_path or is_pose(tip.incoming_pose)):
        return 0
    if kind == TWIST and norm(tip.incoming_twist) == 0.0:
        latch.let_go(arm.latch, index)
    elif not latch.admit(arm.latch, index):
        return _number(arm, index)
    is_as_arranged = not _forget_ties(arm) and tip.kind == kind and tip.grip.node == tip.incoming_node
    take(tip, kind, arm.tuning, arm.joints.timing)
    arm.mode = TIPS
    if is_as_arranged:
        return _number(arm, index)
    tip.kind = kind
    forget_progress(tip.progress)
    return -_number(arm, index)


def accept(arm: Arm, index: int, kind: int) -> int:
    """Take a tip's incoming command, or with a negative index the joints'.

    Returns its number, negated if the caller must arrange the rows anew. 0 refuses it, which changes nothing.
    """
    if index < 0:
        return _accept_joints(arm, kind)
    number, tip = _accept_for_tip(arm, index, kind), arm.tips[index]
    tip.incoming_stamp, tip.has_incoming_twist, tip.has_incoming_path = math.nan, False, False
    tip.incoming_node = 0
    return number


def intervene(arm: Arm, action: int, value: int) -> None:
    """`value` is status flags, the index of a tip, or a truth. `control/core.py` explains each action."""
    if action <= IMPOSE_DEAF:
        latch.impose(arm.latch, value, action == IMPOSE_DEAF)
    elif action == OVERHEAR:
        latch.overhear(arm.latch, value != 0)
    elif action == RELEASE:
        release(arm.setpoint, arm.observer.measured, value != 0)
    elif action == EXPIRE:
        fill(arm.tips[value].twist, 0.0)
    elif action == FORGET_STREAM:
        forget_stream(arm.tips[value].stream)
    elif action == GIVE_UP:
        for index in range(arm.tip_count):
            if arm.tips[index].grip.node == 0:
                _end_tip(arm.tips[index])
        latch.conclude(arm.latch, value, arm.observer.estimate)
    elif action == NUMBER:
        _number(arm, -1)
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
            latch.trip(arm.latch, value, False)
