"""One step of the servo, from measured joints to the velocity to send. It reads like `docs/control-law.md`."""

import math

from . import latch
from .arm import JOINTS, STOP, TIPS, Arm
from .commands import abandon, end_commands, locate_tips
from .estimate.estimator import note_sent, steer, take_reading
from .guard.bounds import keep_bounds
from .guard.joint_limits import keep_joint_limits, leave_out_locked
from .guard.leash import keep_on_leash
from .guard.limiter import adopt_limits, advance
from .guard.shapes.contacts import crowd_scale, keep_apart
from .guard.stop import predict_stop
from .joints import hold_locked
from .maths.inequalities import clear
from .maths.linear import add, all_finite, copy, fill, largest, put
from .maths.spatial import ZERO, size_by, store
from .mobile import stages as mobile
from .mobile.drive import forget_drive
from .mobile.jog import show_base
from .mobile.wheels import is_under_way, send
from .record import write_record
from .report import report, report_singularity
from .runtime.compiler import kernel
from .solve.solver import solve_joints, solve_tasks
from .solve.speed import add_makeup, cap_scale, is_at_rest, task_scale
from .solve.ties import keep_ties, tie_scale
from .status import (
    ACCELERATION_LIMIT,
    BAD_INPUT,
    BLOCKED,
    COLLISION,
    FORCE_LIMIT,
    IDLE,
    JOINT_LIMIT,
    OVERLOADED,
    PAUSED,
    REACHED,
    SPEED_LIMIT,
    STALE_STATE,
    UNPROTECTED,
    WORKSPACE_LIMIT,
)
from .tasks.joints import aim_joints, feed_path, is_on_path
from .tasks.kinds import aim
from .tasks.posture import aim_posture
from .tasks.progress import forget_progress
from .tasks.spring import is_springy
from .timing import is_starved
from .touch.limit import keep_force_limits
from .touch.sensor import judge
from .touch.touch import sense

_NOTICED = 0.99  # share of the velocity, below which the arm counts as slowed


@kernel
def _judge_sensors(arm: Arm) -> int:
    """Returns the flags of a fault. No wrench can be exerted without one that is measured."""
    flags = 0
    for index in range(arm.tip_count):
        touch = arm.tips[index].touch
        if touch.sensor.is_used:
            flags |= judge(touch.sensor, arm.joints.timing.elapsed, arm.tuning.wrench_timeout)
        elif touch.is_pressing:
            latch.trip(arm.latch, STALE_STATE, True)
            flags |= STALE_STATE
    return flags


@kernel
def _feel(arm: Arm) -> None:
    """The tips are located."""
    arm.estimator.intent.is_touching = False
    fill(arm.estimator.intent.give, 0.0)
    for index in range(arm.tip_count):
        tip = arm.tips[index]
        if tip.touch.sensor.mean_count and arm.state.has_started:
            sense(tip.touch, arm.tree, tip.node, tip.pose, tip.jacobian, arm.estimator, arm.joints.timing, arm.tuning)


@kernel
def _estimate(arm: Arm) -> None:
    """Take in the time and the joints, and end the command on any fault."""
    estimator, intent, state, posture = arm.estimator, arm.estimator.intent, arm.state, arm.problem.posture
    intent.is_commanded, intent.may_go_on = arm.mode != STOP, latch.may_go_on(arm.latch)
    fault = mobile.observe(arm.bases[0], arm.status) if arm.is_mobile else 0
    fault |= take_reading(estimator, arm.joints, arm.tuning)
    if fault:
        latch.trip(arm.latch, fault, True)
    interruption = arm.latch.imposed | (BAD_INPUT if estimator.is_refused or estimator.screen.doubt > 0.0 else 0)
    interruption |= BAD_INPUT if arm.is_mobile and arm.bases[0].wheels.estimator.is_refused else 0
    interruption |= _judge_sensors(arm) if arm.has_touch else 0
    interruption |= UNPROTECTED if arm.contacts.doubtful_pair >= 0 else 0
    latch.interrupt(arm.latch, interruption & ~PAUSED, arm.joints.timing.elapsed)
    arm.context.status, arm.status = arm.status, fault | interruption
    if arm.status:
        abandon(arm)
    intent.is_commanded, intent.fault = arm.mode != STOP, arm.status | arm.latch.fault
    intent.has_targets &= intent.is_commanded
    if steer(estimator, arm.joints):
        latch.conclude(arm.latch, BLOCKED, state.estimate)
    latch.watch(arm.latch, arm.joints, state.estimate, intent.is_resting)
    if intent.is_resting and state.has_started and not posture.is_rest_known:
        copy(posture.rest, state.measured)  # then it is the posture in which the first command finds the arm
        posture.is_rest_known = intent.is_commanded
    if arm.is_mobile:
        mobile.stand_on_base(arm.bases[0])
        if arm.bases[0].wheels.has_jumped or arm.bases[0].wheels.foreign_for > 0.0:
            latch.conclude(arm.latch, 0, state.estimate)


@kernel
def _is_solved_as_read(arm: Arm) -> bool:
    """Until the robot first answers, a twist is solved at the q that was given, unless a tool point is to stay put."""
    is_so = not (arm.state.has_moved or arm.estimator.is_spring)
    for index in range(arm.tip_count):
        is_so &= not (arm.tips[index].is_commanded and (arm.tips[index].task.is_target or arm.tips[index].is_offset))
    return is_so


@kernel
def _aim(arm: Arm) -> None:
    """Turn the commands into tasks, and end them if they have nothing left to do."""
    problem, joints, state, intent = arm.problem, arm.joints, arm.state, arm.estimator.intent
    locate_tips(arm, state.measured if _is_solved_as_read(arm) else state.steered)
    if arm.has_touch:
        _feel(arm)
    is_busy = intent.has_targets = arm.has_ties = False
    intent.is_still, tip_speed = True, 0.0
    for index in range(arm.tip_count):
        tip, task = arm.tips[index], arm.tips[index].task
        # A command counts as given just before the step that first sees it.
        tip.stream.silence += joints.timing.elapsed
        tip.stream.unheard += joints.timing.elapsed
        arm.status |= aim(tip, arm.context, not intent.is_resting)
        for axis in range(6 if problem.is_capped else 0):
            copy(problem.tip_jacobians[index, axis], tip.jacobian[axis])
        arm.has_ties |= task.tie.rows > 0
        if tip.is_commanded:
            feed, error = size_by(task.metric, task.feed), size_by(task.metric, task.error)
            asked = feed + task.closing_rate * max(error - arm.tuning.position_tolerance, 0.0)
            tip_speed = max(tip_speed, min(size_by(task.metric, tip.solved), asked))
            intent.has_targets |= task.is_target
            intent.is_still &= feed == 0.0
            is_done = arm.ends_when_reached and tip.has_landed and tip.grip.node == 0
            is_done &= not (tip.touch.sensor.is_used and is_springy(arm.tuning))
            is_busy |= tip.touch.is_pressing or (not is_done if task.is_target else feed > 0.0)
    if arm.mode == TIPS:
        aim_posture(problem.posture, joints, state.steered, arm.tuning, tip_speed)
        if arm.is_stalled and arm.context.status & COLLISION and not intent.has_targets:  # it would only creep
            fill(problem.posture.velocity, 0.0)
    elif arm.mode == JOINTS:
        if arm.is_mobile:
            show_base(arm.bases[0].jog, arm.bases[0].wheels, arm.joint_task, arm.tuning)
        arm.status |= aim_joints(arm.joint_task, joints, state, arm.tuning.gain)
        arm.status |= mobile.aim_for_joints(arm.bases[0], arm.joint_task) if arm.is_mobile else 0
        is_busy = not (arm.ends_when_reached and arm.joint_task.has_landed)
        intent.has_targets = arm.joint_task.is_target
        intent.is_still = intent.has_targets and not is_on_path(arm.joint_task)
    if arm.is_mobile and arm.mode == TIPS:  # the arm makes up for the base until that stands
        is_busy |= is_under_way(arm.bases[0].wheels) or (intent.has_targets and arm.bases[0].wheels.foreign_for > 0.0)
    if arm.mode != STOP and not is_busy:
        end_commands(arm)
        if intent.has_targets:
            latch.conclude(arm.latch, REACHED, state.estimate)


@kernel
def _drive(arm: Arm) -> None:
    """Choose a mobile base's velocity. While it gains ground, no command is blocked."""
    base, last = arm.bases[0], arm.context.status
    if arm.mode == TIPS:
        is_own_pair = arm.contacts.nearest_pair < arm.contacts.own_pairs
        may_help = not last & (WORKSPACE_LIMIT | FORCE_LIMIT) and (is_own_pair or not last & COLLISION)
        arm.status |= mobile.drive_for_tips(base, may_help)
    elif arm.mode == JOINTS:
        arm.status |= mobile.drive_for_joints(base, arm.joint_task)
    else:
        forget_drive(base.drive)
    if arm.mode != STOP and base.is_advancing:
        forget_progress(arm.joint_task.progress)
        for index in range(arm.tip_count):
            forget_progress(arm.tips[index].progress)


@kernel
def _constrain(arm: Arm) -> None:
    """Give every constraint its rows, and check the stop against it."""
    stop, joints, state, is_resting = arm.stop, arm.joints, arm.state, arm.estimator.intent.is_resting
    if arm.guards_collisions or arm.bounds.any_is_set:
        predict_stop(stop, joints, state)
    clear(stop.rows)
    if arm.mode != STOP:
        keep_joint_limits(stop.rows, joints, state.estimate, is_resting)
        keep_on_leash(stop.rows, joints, state.lead)
    if arm.guards_collisions:
        arm.status |= keep_apart(stop, arm.contacts, arm.tuning.clearance, joints.timing.time)
    else:
        arm.contacts.distance, arm.contacts.nearest_pair, arm.contacts.doubtful_pair = math.inf, -1, -1
    if arm.bounds.any_is_set and state.has_started:
        arm.status |= keep_bounds(stop, arm.bounds, arm.tuning, is_resting)
    for index in range(arm.tip_count if arm.has_touch and state.has_started else 0):
        tip = arm.tips[index]
        if tip.touch.sensor.mean_count:
            arm.status |= keep_force_limits(
                stop.rows, tip.touch, tip.jacobian, tip.requested, arm.tuning, joints.timing.elapsed
            )
    if arm.mode == JOINTS and arm.joint_task.has_path:
        feed_path(arm.joint_task, stop.rows, joints.timing.elapsed)
    if arm.is_mobile:
        _drive(arm)
    if joints.any_is_locked:
        leave_out_locked(stop.rows, joints)


@kernel
def _solve(arm: Arm) -> None:
    """Set `solved`: a direction within the rows, times one factor."""
    problem, solved = arm.problem, arm.joints.solved
    if arm.mode == TIPS:
        arm.status |= solve_tasks(solved, arm.solver, problem)
    else:
        for index in range(problem.level_count):
            fill(problem.levels[index].last_step, 0.0)
        if arm.mode == JOINTS:
            arm.status |= solve_joints(solved, arm.solver, problem, arm.joint_task.velocity)
    report_singularity(arm)
    if arm.mode != STOP and not all_finite(solved):
        end_commands(arm)
        arm.status |= BAD_INPUT
    if arm.mode == STOP:
        return
    limited = min(
        cap_scale(problem, solved), tie_scale(problem, solved, arm.state.lag, arm.ties) if arm.has_ties else 1.0
    )
    crowded = crowd_scale(arm.stop, arm.contacts, solved) if arm.guards_collisions else 1.0
    speed = min(limited, crowded, task_scale(problem, solved) if arm.mode == TIPS else 1.0)
    arm.status |= SPEED_LIMIT if speed == limited < _NOTICED else OVERLOADED if speed == crowded < _NOTICED else 0
    put(solved, speed, solved)
    if arm.is_mobile:
        mobile.add_makeup_for_base(arm.bases[0], solved)


@kernel
def _guard(arm: Arm) -> None:
    """Send what was solved, unless the stop must begin, and within the joints' limits."""
    problem, joints, state, wanted = arm.problem, arm.joints, arm.state, arm.wanted
    arm.status |= problem.rows.stop_flags
    if arm.mode == STOP or problem.rows.stop_flags:
        fill(arm.joints.solved, 0.0)
        fill(state.makeup, 0.0)
    if is_at_rest(arm.rest, arm.joints.solved, arm.mode == TIPS and arm.is_stalled, joints.timing.elapsed):
        fill(arm.joints.solved, 0.0)
    copy(wanted, arm.joints.solved)
    if largest(state.makeup) > 0.0:
        hold_locked(state.makeup, joints)
        add_makeup(wanted, problem, state)
    if arm.has_ties:
        keep_ties(wanted, problem, arm.solver.qp.basis, arm.ties)
    hold_locked(wanted, joints)
    add(wanted, -1.0, state.leak)
    if arm.is_mobile:
        if arm.mode == STOP and not (problem.rows.stop_flags or arm.estimator.intent.fault & ~PAUSED):
            mobile.keep_makeup(wanted, arm.bases[0])
        arm.status |= send(arm.bases[0].wheels, joints, arm.mode == STOP or problem.rows.stop_flags != 0)
        store(joints.velocity, 0, ZERO)
    flags = advance(joints, state.reckoned, wanted)
    if flags & JOINT_LIMIT:  # the limiter has the last word on what progress is made
        copy(arm.joints.solved, joints.velocity)
    arm.status |= flags


def tick(arm: Arm) -> None:
    joints, intent = arm.joints, arm.estimator.intent
    _estimate(arm)
    adopt_limits(joints, arm.guards_collisions and not intent.is_resting)
    for joint in range(len(joints.at_limit)):
        joints.at_limit[joint] = 0
    _aim(arm)
    _constrain(arm)
    _solve(arm)
    _guard(arm)
    note_sent(arm.estimator, joints)
    if arm.is_mobile:
        mobile.show_motion(arm.bases[0])
    report(arm)

    is_moving = largest(joints.velocity) > 0.0
    intent.is_resting = arm.mode == STOP and not is_moving and largest(joints.acceleration) == 0.0
    if is_moving and is_starved(joints.timing, arm.status & (SPEED_LIMIT | ACCELERATION_LIMIT) != 0):
        arm.status |= OVERLOADED
    arm.status |= latch.pass_time(arm.latch, joints.timing.elapsed, intent.is_resting) | (IDLE * (arm.mode == STOP))
    intent.has_reached = arm.status & REACHED != 0
    write_record(arm)
