"""The two ways in between ticks: a sender's command, and the caller's own interventions."""

import math

from . import latch
from .arm import JOINTS, STOP, TIPS, Arm
from .estimate.fit import disturb
from .estimate.setpoint import release
from .guard.shapes.changes import take_in_changes
from .guard.shapes.contacts import keep_apart
from .guard.stop import predict_stop
from .maths.inequalities import clear
from .maths.linear import copy, fill, norm
from .maths.spatial import ZERO, is_pose, set_identity, triple
from .maths.tree import place
from .mobile.jog import take_command
from .mobile.wheels import assume_rest
from .reference.stream import forget_stream
from .runtime.compiler import kernel
from .runtime.struct import Floats
from .status import BLOCKED
from .tasks.joints import carries_on
from .tasks.kinds import KINDS, TWIST, take
from .tasks.press import end_wrench, forget_approach, take_wrench
from .tasks.progress import forget_progress
from .tasks.tip import Tip, locate
from .touch import sensor

JOG, MOVE, FOLLOW = range(3)  # the kinds of a joint command
WRENCH = -1  # the kind of a tip's command that stands beside its others
IMPOSE, IMPOSE_DEAF, OVERHEAR, END, EXPIRE, ASSUME_REST, LOCATE, NUMBER, GIVE_UP, FORGET_STREAM, RELEASE = range(11)
CHANGE_SHAPES, MEASURE, HEAR_WRENCH, TARE, FORGET_SENSOR, EXPIRE_WRENCH = range(11, 17)

_DELTA = KINDS.index("delta")
_LARGEST = 1e12  # of any number in a command; the solve squares them
_SAME_MOTION = 0.15  # s between two joint commands, within which the second inherits the first's progress


@kernel
def _end_tip(tip: Tip) -> None:
    tip.is_commanded, tip.is_oriented = False, tip.is_oriented or tip.grip.node == 0
    forget_progress(tip.progress)
    end_wrench(tip.touch)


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
def locate_tips(arm: Arm, q: Floats) -> None:
    place(arm.tree, q)
    for index in range(arm.tip_count):
        locate(arm.tips[index], arm.tree)


@kernel
def _number(arm: Arm, index: int) -> int:
    """A new command's number. It is also that of each tip that has no command of its own."""
    arm.command += 1
    for other in range(arm.tip_count):
        if other == index or not arm.tips[other].is_commanded:
            arm.tips[other].command = arm.command
    return arm.command


@kernel
def _forget_ties(arm: Arm) -> bool:
    """Those of commands that have ended, as the arm is to do something new. True if any was a grip."""
    had_any = False
    for index in range(arm.tip_count):
        tip = arm.tips[index]
        if not tip.is_commanded:
            had_any |= tip.grip.node > 0
            tip.grip.node, tip.pivots, tip.is_oriented = 0, False, True
    return had_any


@kernel
def _accept_joints(arm: Arm, kind: int) -> int:
    task = arm.joint_task
    if not norm(task.incoming) < _LARGEST:
        return 0
    if kind == JOG and norm(task.incoming) == 0.0:
        latch.let_go(arm.latch, 2 * arm.tip_count)
        abandon(arm)
    elif latch.admit(arm.latch, 2 * arm.tip_count):
        if arm.is_mobile:
            take_command(arm.bases[0].jog, arm.bases[0].wheels, task, kind != JOG, kind == FOLLOW)
        task.follower.is_playing &= arm.mode == JOINTS and task.has_path and kind == FOLLOW
        is_same = task.follower.is_playing or (arm.latch.gap < _SAME_MOTION and carries_on(task, kind != JOG))
        if arm.mode != JOINTS or not is_same:
            abandon(arm)
        _forget_ties(arm)
        arm.mode, task.is_target, task.has_path, task.follower.is_new = JOINTS, kind != JOG, kind == FOLLOW, True
        copy(task.command, task.incoming)
    for index in range(arm.tip_count):
        forget_approach(arm.tips[index].touch)
    return _number(arm, -1)


@kernel
def _put_in_force(arm: Arm, index: int, kind: int) -> int:
    tip, order = arm.tips[index], arm.tips[index].order
    is_as_arranged, held_in = (
        not _forget_ties(arm) and tip.is_commanded and tip.is_oriented == order.is_oriented,
        tip.grip.node,
    )
    tip.carries_on = tip.is_commanded and tip.kind == kind and tip.is_oriented == order.is_oriented
    if tip.kind != kind or (tip.is_commanded and not tip.carries_on):
        forget_stream(tip.stream)
        forget_progress(tip.progress)
        tip.grip.node = 0
    take(kind, tip, arm.context)
    arm.mode, arm.tree.placed = TIPS, max(arm.tree.placed, order.node + 1)
    tip.kind, tip.is_commanded, tip.is_oriented = kind, True, order.is_oriented
    return _number(arm, index) if is_as_arranged and tip.grip.node == held_in else -_number(arm, index)


@kernel
def _accept_for_tip(arm: Arm, index: int, kind: int) -> int:
    tip, order = arm.tips[index], arm.tips[index].order
    if kind == _DELTA:
        order.is_oriented = tip.is_oriented or not tip.is_commanded or triple(order.sample.twist, 3) != ZERO
    has_rows = order.is_oriented or triple(tip.task.metric, 0) != ZERO
    if not (has_rows and norm(order.sample.twist) < _LARGEST and is_pose(order.sample.pose)):
        set_identity(order.sample.pose)
        fill(order.sample.twist, 0.0)
        return 0
    if kind == TWIST and norm(order.sample.twist) == 0.0:
        latch.let_go(arm.latch, index)
    elif not latch.admit(arm.latch, index):
        return _number(arm, index)
    if kind != TWIST or norm(order.sample.twist) > 0.0:
        forget_approach(tip.touch)
    return _put_in_force(arm, index, kind)


@kernel
def _accept_wrench(arm: Arm, index: int) -> int:
    """For a tip that has a command, or else with a zero twist for its order."""
    tip, number = arm.tips[index], 0
    if not norm(tip.touch.incoming) > 0.0:
        take_wrench(tip.touch)
        latch.let_go(arm.latch, arm.tip_count + index)
        return _number(arm, index)
    if not latch.admit(arm.latch, arm.tip_count + index):
        return _number(arm, index)
    if not tip.is_commanded:
        number = _put_in_force(arm, index, TWIST)
    take_wrench(tip.touch)
    arm.has_touch, arm.tree.placed = True, max(arm.tree.placed, tip.touch.node + 1)
    return number or _number(arm, index)


def accept(arm: Arm, index: int, kind: int) -> int:
    """Take a tip's order, or with a negative index the joints'.

    Returns its number, negated if the caller must arrange the rows anew. 0 refuses it, which changes nothing.
    """
    if index < 0:
        return _accept_joints(arm, kind)
    order = arm.tips[index].order
    number = _accept_wrench(arm, index) if kind == WRENCH else _accept_for_tip(arm, index, kind)
    order.sample.stamp, order.sample.has_twist, order.is_oriented, order.node = math.nan, False, True, -1
    return number


def intervene(arm: Arm, action: int, value: int) -> None:
    """`value` is status flags, the index of a tip, a count or a truth. `control/` explains each action."""
    if action <= IMPOSE_DEAF:
        latch.impose(arm.latch, value, action == IMPOSE_DEAF)
    elif action == OVERHEAR:
        latch.overhear(arm.latch, value != 0)
    elif action == RELEASE:
        release(arm.estimator.setpoint, arm.state.measured, value != 0)
    elif action == EXPIRE:
        fill(arm.tips[value].line.twist, 0.0)
    elif action == FORGET_STREAM:
        forget_stream(arm.tips[value].stream)
    elif action == GIVE_UP:
        for index in range(arm.tip_count):
            if arm.tips[index].grip.node == 0:
                _end_tip(arm.tips[index])
        latch.conclude(arm.latch, value, arm.state.estimate)
    elif action == NUMBER:
        _number(arm, -1)
    elif action == LOCATE:
        locate_tips(arm, arm.state.measured)
    elif action == HEAR_WRENCH:
        sensor.hear(arm.tips[value].touch.sensor)
        arm.has_touch, arm.tree.placed = True, max(arm.tree.placed, arm.tips[value].touch.sensor.mount + 1)
    elif action == TARE:
        sensor.tare(arm.tips[value].touch.sensor)
    elif action == FORGET_SENSOR:
        sensor.forget(arm.tips[value].touch.sensor)
    elif action == EXPIRE_WRENCH:
        end_wrench(arm.tips[value].touch)
    elif action == CHANGE_SHAPES:
        take_in_changes(arm.contacts, value, arm.joints.timing.time)
    elif action == MEASURE:
        predict_stop(arm.stop, arm.joints, arm.state)
        clear(arm.stop.rows)
        keep_apart(arm.stop, arm.contacts, arm.tuning.clearance, arm.joints.timing.time)
    elif action == ASSUME_REST:
        abandon(arm)
        for sent in (arm.joints.velocity, arm.joints.acceleration, arm.state.leak):
            fill(sent, 0.0)
        disturb(arm.estimator.fit, False)
        if arm.is_mobile:
            assume_rest(arm.bases[0].wheels)
        arm.estimator.intent.is_resting = True
    else:
        abandon(arm)
        if value == BLOCKED:
            latch.conclude(arm.latch, value, arm.state.estimate)
        elif value:
            latch.trip(arm.latch, value, False)
