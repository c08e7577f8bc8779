"""One step of the servo, from measured joints to the velocity to send. It reads like `docs/control-law.md`."""

import math

from . import latch
from .commands import end_commands, locate_tips
from .estimate import setpoint
from .estimate.following import expect_standstill
from .estimate.sag import take_up_play
from .guard.bounds import keep_bounds
from .guard.joint_limits import brake_together, keep_joint_limits
from .guard.leash import keep_on_leash
from .guard.limiter import adopt_limits, advance
from .guard.locks import hold_locked, leave_out_locked
from .guard.shapes.contacts import keep_apart
from .guard.shapes.survey import ask_distances, find_nearest
from .guard.shapes.unmeasured import slow_for_unmeasured
from .guard.speed_caps import keep_caps, place_tip
from .maths.inequalities import clear
from .maths.linear import add, all_finite, copy, fill, norm
from .maths.tree import place
from .observe import observe
from .record import write_record
from .report import report, report_singularity
from .runtime.compiler import kernel, stage
from .runtime.struct import Floats
from .solve.solver import solve_joints, solve_tasks
from .solve.ties import keep_ties
from .state import JOINTS, STOP, TIPS, Arm
from .status import (
    ACCELERATION_LIMIT,
    BAD_INPUT,
    IDLE,
    OVERLOADED,
    REACHED,
    SPEED_LIMIT,
)
from .tasks.joints import aim_joints
from .tasks.kinds import aim
from .tasks.pose import has_arrived, has_caught_up
from .tasks.posture import aim_posture
from .tasks.tip import FREE, TWIST
from .timing import is_starved

BEGIN, RESUME = range(2)


@kernel
def _needs_prediction(arm: Arm) -> bool:
    """Until the robot first answers, a twist is solved at the q that was given, unless a tool point is to stay put."""
    needs = arm.setpoint.output != setpoint.VELOCITY
    for index in range(arm.tip_count):
        tip = arm.tips[index]
        needs |= tip.kind != FREE and (tip.kind != TWIST or tip.is_offset)
    return needs


@kernel
def _steered(arm: Arm) -> Floats:
    """The joints that the tasks go by."""
    return arm.observer.estimate if arm.setpoint.output == setpoint.VELOCITY else arm.setpoint.steered


@stage
def _set_tasks(arm: Arm) -> bool:
    """Turn the commands into tasks, and end them if they have nothing left to do. True if any is a target."""
    problem, joints, q, ahead = arm.problem, arm.joints, _steered(arm), arm.observer.ahead
    lag, overstated = arm.observer.lag.in_use, arm.observer.course.overstated
    is_busy = has_targets = arm.has_ties = False
    for index in range(arm.tip_count):
        tip = arm.tips[index]
        place_tip(problem.caps, index, tip.jacobian)
        arm.status |= aim(tip, arm.tree, problem.caps, arm.tuning, joints, problem.posture.in_use, lag, overstated)
        # Backlash is far larger than what tying a pivot would gain.
        arm.has_ties |= tip.task.tie.rows > 0 and not (tip.pivots and arm.observer.is_coarse)
        if tip.kind != FREE and tip.task.is_target:
            has_targets = True
            tip.has_landed = has_arrived(tip, arm.tuning, joints) and has_caught_up(tip, arm.tuning, ahead)
            is_busy |= tip.grip.node > 0 or not (arm.ends_when_reached and tip.has_landed)
        elif tip.kind != FREE:
            is_busy |= norm(tip.task.feed) > 0.0
    if arm.mode == TIPS:
        aim_posture(problem.posture, joints, q, arm.tuning.posture_gain)
    elif arm.mode == JOINTS:
        arm.status |= aim_joints(arm.joint_task, joints, q, ahead, arm.tuning.gain)
        is_busy, has_targets = not (arm.ends_when_reached and arm.joint_task.has_landed), arm.joint_task.is_target
    if arm.mode != STOP and not is_busy:
        end_commands(arm)
        if has_targets:
            latch.conclude(arm.latch, REACHED, arm.observer.estimate)
    return has_targets


@stage
def _set_constraints(arm: Arm) -> None:
    rows, contacts = arm.problem.rows, arm.contacts
    clear(rows)
    if arm.mode != STOP:
        keep_joint_limits(rows, arm.joints, arm.observer.estimate, arm.resting)
        if arm.setpoint.output != setpoint.VELOCITY:
            keep_on_leash(rows, arm.joints, arm.setpoint.lead)
        if arm.has_ties or arm.bounds.any_is_set:
            brake_together(rows, arm.joints, arm.observer.estimate)
    if arm.guards_collisions and arm.surveys[0].asked_count + arm.surveys[1].asked_count > 0:
        arm.status |= keep_apart(rows, contacts, arm.surveys, arm.joints, arm.tuning.clearance)
    if arm.bounds.any_is_set and arm.observer.started:
        arm.status |= keep_bounds(
            rows, arm.bounds, arm.joints, arm.observer.estimate, arm.observer.course.overstated, arm.resting
        )
    if arm.joints.any_is_locked:
        leave_out_locked(rows, arm.joints)
    contacts.distance, contacts.nearest_pair = math.inf, -1
    if arm.guards_collisions:
        find_nearest(contacts, arm.surveys[0], arm.tuning.clearance)


@stage
def _choose_velocity(arm: Arm, has_targets: bool) -> None:
    problem = arm.problem
    if arm.mode == TIPS:
        arm.status |= solve_tasks(arm.wanted, arm.solver, problem)
    else:
        for index in range(problem.level_count):
            fill(problem.levels[index].last_step, 0.0)
        if arm.mode == JOINTS:
            arm.status |= solve_joints(arm.wanted, arm.solver, problem, arm.joint_task.velocity)
    report_singularity(arm)
    if arm.observer.is_coarse:
        copy(arm.untrimmed, arm.wanted)
        if has_targets and not arm.observer.withholds_trim:
            add(arm.wanted, 1.0, arm.observer.trim)
            keep_caps(problem.caps, arm.wanted)
    if arm.mode != STOP and not all_finite(arm.wanted):
        end_commands(arm)
        arm.status |= BAD_INPUT
    arm.status |= problem.rows.stop_flags
    if arm.mode == STOP or problem.rows.stop_flags:
        fill(arm.wanted, 0.0)
    elif arm.guards_collisions and arm.contacts.is_crowded:
        arm.status |= slow_for_unmeasured(arm.wanted, arm.contacts, arm.surveys[0], arm.joints)
    if arm.has_ties:
        arm.status |= keep_ties(arm.wanted, problem, arm.observer.lag.in_use, arm.solver.qp.basis, arm.ties)
    if arm.joints.any_is_locked:
        hold_locked(arm.wanted, arm.joints)


def tick(arm: Arm, phase: int) -> int:
    """Returns 0 when done, or else how many distances it needs before it is called with RESUME."""
    joints, seen = arm.joints, arm.observer
    if phase == BEGIN:
        observe(arm)
        if joints.is_changing or joints.timing.share < 1.0:
            adopt_limits(joints, arm.guards_collisions and not arm.resting)
        if arm.guards_collisions:
            asked = ask_distances(arm.contacts, arm.surveys, joints, seen.estimate, arm.tuning.clearance)
            if asked > 0:
                return asked
    for joint in range(len(joints.at_limit)):
        joints.at_limit[joint] = 0
    place(arm.tree, _steered(arm) if seen.readings_move or _needs_prediction(arm) else seen.measured)
    locate_tips(arm)
    has_targets = _set_tasks(arm)
    _set_constraints(arm)
    _choose_velocity(arm, has_targets)
    arm.status |= advance(joints, seen.reckoned, arm.wanted)
    copy(arm.velocity, joints.velocity)
    is_moving = norm(joints.velocity) > 0.0
    if arm.setpoint.output != setpoint.VELOCITY and seen.started:
        setpoint.move(arm.setpoint, joints)
        if seen.is_coarse and arm.mode != STOP and not seen.withholds_trim:
            take_up_play(arm.sag, arm.setpoint.bias, seen.trim, joints.timing.period)
    if not seen.exact:
        place(arm.tree, seen.measured)
        locate_tips(arm)
    report(arm)

    arm.resting = arm.mode == STOP and not is_moving and norm(joints.acceleration) == 0.0
    if is_moving:
        expect_standstill(arm.following, seen.lag.in_use)
    if is_moving and is_starved(joints.timing, arm.status & (SPEED_LIMIT | ACCELERATION_LIMIT) != 0):
        arm.status |= OVERLOADED
    arm.status |= latch.pass_time(arm.latch, joints.timing.elapsed, arm.resting) | (IDLE if arm.mode == STOP else 0)
    write_record(arm)
    return 0
