"""One step of the servo, from measured joints to the velocity to send."""

import math

from . import observer
from .bounds import ask_distances, bound_contacts, bound_joints, cap_tip_speeds
from .commands import SAME_STREAM, abandon, end_commands
from .compiler import stage
from .contacts import find_nearest
from .damping import lambda_squared
from .dropout import has_halted, stand_by
from .joint_motion import remaining_travel, solve_joints
from .limits import adopt_limits, advance, offset_to
from .linear import all_finite, fill, norm, put
from .report import has_arrived, measure_sigma_min, report
from .solver import solve_tips
from .state import FREE, MOVE, STOP, TIPS, TWIST, Arm
from .status import BAD_INPUT, BLOCKED, COLLISION, DAMPED, IDLE, NOT_FOLLOWING, REACHED, STALE_STATE, UNPROTECTED
from .task import locate_tips, pose_task, twist_task
from .tree import place

BEGIN, RESUME = range(2)
HOLDOFF = 1.0  # s
_HALT_SHARE = 0.15  # of `following_timeout`, for an arm that halts in mid-move
_MOVED = 0.02  # rad or m


@stage
def _observe(arm: Arm) -> None:
    """Update the estimate of the joints, and end the command on any fault."""
    seen, joints = arm.observer, arm.joints
    sane = observer.is_sane(seen)
    seen.refused = not (sane or arm.imposed & STALE_STATE)
    fault = arm.imposed | (BAD_INPUT if seen.refused else 0)
    if not sane or fault & STALE_STATE:
        observer.coast(seen, joints)
    elif arm.resting or not seen.started:
        observer.restart(seen)
        observer.watch_standstill(seen, joints, arm.tuning.following_timeout)
        stand_by(arm.dropout, joints, seen.measured)
        arm.dropout.is_doubted &= arm.command_age < SAME_STREAM
        if seen.runs_on:
            fault |= NOT_FOLLOWING
            arm.lasting, arm.holdoff = NOT_FOLLOWING, HOLDOFF
        # Left to itself, the posture is the one in which the first command found the arm.
        if not arm.rest_known:
            put(arm.rest, 1.0, seen.measured)
            arm.rest_known = arm.mode != STOP
    elif not observer.update(seen, joints):
        observer.restart(seen)
        seen.refused = True
        fault |= BAD_INPUT
        arm.lasting, arm.holdoff = BAD_INPUT, HOLDOFF
    elif has_halted(arm.dropout, joints, seen.measured, _HALT_SHARE * arm.tuning.following_timeout) or (
        arm.mode != STOP and seen.slipping_for > arm.tuning.following_timeout
    ):
        fault |= NOT_FOLLOWING
        arm.lasting, arm.holdoff = NOT_FOLLOWING, HOLDOFF
    if fault:
        abandon(arm)
    arm.status = fault
    if not arm.resting:
        put(arm.left_at, 1.0, seen.estimate)
    elif arm.lasting & (REACHED | BLOCKED):
        for joint in range(len(arm.left_at)):
            if abs(offset_to(joints, joint, seen.estimate[joint], arm.left_at[joint])) > _MOVED:
                arm.lasting &= ~(REACHED | BLOCKED)  # something else has moved the arm


@stage
def _set_tasks(arm: Arm) -> None:
    """Turn each tip's command into a task, and end a command that has nothing left to do."""
    busy = targets = False
    if arm.mode == TIPS:
        for index in range(arm.tip_count):
            tip = arm.tips[index]
            if tip.kind == TWIST:
                twist_task(arm, tip)
                busy |= norm(tip.feed) > 0.0
            elif tip.kind != FREE:
                pose_task(arm, tip)
                targets = True
                busy |= not (arm.ends_when_reached and has_arrived(arm, tip))
    elif arm.mode == MOVE:
        targets = True
        busy = not (arm.ends_when_reached and remaining_travel(arm, arm.scratch.vector, arm.observer.estimate))
    else:
        return
    if not busy:
        end_commands(arm)
        arm.lasting |= REACHED if targets else 0
        put(arm.left_at, 1.0, arm.observer.estimate)


@stage
def _choose_velocity(arm: Arm) -> None:
    fill(arm.wanted, 0.0)
    if arm.mode != TIPS:
        for index in range(arm.level_count):
            fill(arm.levels[index].last_step, 0.0)
    if arm.mode != STOP:
        bound_joints(arm)
        if arm.mode == TIPS:
            solve_tips(arm)
        else:
            solve_joints(arm)
        put(arm.wanted, cap_tip_speeds(arm, arm.wanted), arm.wanted)
    measure_sigma_min(arm, arm.mode == TIPS)
    if arm.mode != TIPS:
        arm.damping = math.sqrt(lambda_squared(arm.rule, arm.sigma_min))
        arm.status |= DAMPED if arm.damping > 0.0 and arm.level_count == 1 else 0
    if not all_finite(arm.wanted):
        end_commands(arm)
        arm.status |= BAD_INPUT
        fill(arm.wanted, 0.0)
    if arm.contacts.must_brake:
        arm.status |= COLLISION
        fill(arm.wanted, 0.0)


def tick(arm: Arm, phase: int) -> int:
    """Returns 0 when done, or else how many distances it needs before it is called with RESUME."""
    joints, contacts = arm.joints, arm.contacts
    if phase == BEGIN:
        _observe(arm)
        if joints.is_changing:
            adopt_limits(joints, arm.guards_collisions and not arm.resting)
        contacts.count, contacts.must_brake, contacts.is_inside = 0, False, False
        contacts.distance, contacts.nearest_pair = math.inf, -1
        asked = ask_distances(arm) if arm.guards_collisions else 0
        if asked > 0:
            return asked
    else:
        bound_contacts(arm)
    if arm.guards_collisions:
        find_nearest(contacts, arm.surveys[0], arm.tuning.clearance)
        arm.status |= (COLLISION if contacts.is_inside else 0) | (UNPROTECTED if contacts.is_incomplete else 0)
    for joint in range(len(joints.at_limit)):
        joints.at_limit[joint] = 0
    place(arm.tree, arm.observer.estimate)
    locate_tips(arm)
    _set_tasks(arm)
    _choose_velocity(arm)
    arm.status |= advance(joints, arm.observer.reckoned, arm.wanted)
    put(arm.velocity, 1.0, joints.velocity)
    if not arm.observer.exact:
        place(arm.tree, arm.observer.measured)
        locate_tips(arm)
    report(arm)

    arm.resting = arm.mode == STOP and norm(joints.velocity) == 0.0 and norm(joints.acceleration) == 0.0
    if norm(joints.velocity) > 0.0:
        observer.expect_standstill(arm.observer)
    arm.command_age += joints.period
    for index in range(arm.tip_count):
        arm.tips[index].stream.age += joints.period
    arm.status |= arm.lasting | (IDLE if arm.mode == STOP else 0)
    if arm.lasting & (BAD_INPUT | NOT_FOLLOWING):
        arm.holdoff -= joints.period
        if arm.holdoff <= 0.0 and arm.resting:
            arm.lasting = 0
    return 0
