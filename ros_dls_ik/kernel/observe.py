"""The first stage of a tick: take in the time and the joint states, and end the command on any fault."""

import math

from ..angles import RADIAN
from . import latch
from .commands import abandon
from .estimate import observer, sag, setpoint
from .estimate.dropout import has_halted, stand_by
from .estimate.encoders import are_cheap, step_of
from .estimate.following import acquit, disobeys, watch_standstill
from .estimate.lag import disturb, measure_lag
from .estimate.screen import ABSURD, JUMPED, NEW, judge
from .joints import offset_to
from .maths.linear import clamp, copy, fill, norm
from .reference.stream import grow_older
from .runtime.compiler import kernel, stage
from .state import JOINTS, STOP, TIPS, Arm
from .status import BAD_INPUT, BLOCKED, NOT_FOLLOWING, PAUSED
from .tasks.joints import ARRIVED
from .tasks.tip import FREE, TWIST
from .timing import allow_for, keep_time

_HALT_SHARE = 0.15  # of `following_timeout`, for an arm that halts in mid-move
_LOOK = 0.0075  # s between looks at the lag and the following, which need not cost every tick
_SETTLING = 0.2  # s after a motion, on top of the robot's lag, in which the joints should have arrived
_LEFT_BEHIND = 0.03  # rad or m that the setpoint may still lead a settled joint when no command stands
_SAG_LEFT = 0.5  # of the tolerance


@kernel
def _has_targets(arm: Arm) -> bool:
    has_targets = arm.mode == JOINTS and arm.joint_task.is_target
    for index in range(arm.tip_count):
        has_targets |= arm.tips[index].kind != FREE and arm.tips[index].kind != TWIST
    return has_targets


@stage
def _has_failed(arm: Arm) -> bool:
    """Whether the joints do not do as told."""
    seen, joints, timeout, has_failed = arm.observer, arm.joints, arm.tuning.following_timeout, False
    is_spring = arm.setpoint.output != setpoint.VELOCITY
    arm.unjudged_for += joints.timing.elapsed
    if arm.unjudged_for >= _LOOK:
        measure_lag(seen.lag, seen.history, arm.unjudged_for)
        lag, may_hold = seen.lag.fixed if seen.lag.fixed >= 0.0 else seen.lag.found, _has_targets(arm)
        has_failed = disobeys(arm.following, seen.history, joints, lag, arm.unjudged_for, timeout, is_spring, may_hold)
        arm.unjudged_for = 0.0
        if arm.mode == STOP:
            acquit(arm.following, latch.may_go_on(arm.latch))
    if arm.resting:
        watch_standstill(arm.following, joints, seen.measured, timeout)
        stand_by(arm.dropout, joints, seen.measured)
        return arm.following.runs_on
    has_dropped_out = seen.knows_freshness and has_halted(
        arm.dropout, joints, seen.measured, seen.screen.is_fresh, _HALT_SHARE * timeout
    )
    return has_dropped_out or (has_failed and arm.mode != STOP)


@stage
def _take_reading(arm: Arm) -> int:
    """Returns the flags of a fault that holds."""
    seen, joints, posture, ours = arm.observer, arm.joints, arm.problem.posture, arm.setpoint
    is_time, is_spring, verdict = keep_time(joints.timing), ours.output != setpoint.VELOCITY, ABSURD
    had_jumped = seen.screen.verdict == JUMPED
    if is_time and not seen.is_blind:
        verdict = judge(
            seen.screen, joints, seen.measured, seen.previous, seen.estimate, seen.age, not seen.started, arm.resting,
            is_spring,
        )  # fmt: skip
    seen.refused = verdict >= JUMPED and not seen.is_blind
    if verdict >= JUMPED:
        observer.coast(seen, joints, verdict == ABSURD)
        return BAD_INPUT if verdict == JUMPED and not had_jumped else 0
    observer.update(seen, joints, verdict == NEW, arm.resting, arm.tuning.following_timeout == math.inf)
    if is_spring and (seen.screen.is_fresh or verdict == NEW):
        setpoint.note_reading(ours, seen.measured, verdict == NEW)
    if arm.resting and not posture.is_rest_known:  # then it is the posture in which the first command finds the arm
        copy(posture.rest, seen.measured)
        posture.is_rest_known = arm.mode != STOP
    return NOT_FOLLOWING if _has_failed(arm) else 0


@stage
def _tend_setpoint(arm: Arm) -> None:
    """Take the setpoint over, or back from joints that it has left behind."""
    ours, seen, joints, culprits = arm.setpoint, arm.observer, arm.joints, arm.following.culprits
    if ours.is_released:
        sag.call_off(arm.sag, ours.bias)
        setpoint.take_over(ours, joints)
    elif ours.output == setpoint.TRAJECTORY:
        setpoint.follow_trajectory(ours, joints)
    is_seen = not (seen.is_blind or seen.refused)
    has_had_time = arm.resting and seen.history.quiet_for > seen.lag.in_use + _SETTLING
    if arm.mode != STOP:
        ours.is_retreating = False
    elif is_seen and (arm.latch.fault | arm.latch.imposed) & NOT_FOLLOWING:
        sag.call_off(arm.sag, ours.bias)
        sag.end_play(arm.sag, ours.bias, True)
        setpoint.withdraw(ours, joints, seen.measured, culprits)
    if arm.mode == STOP and ours.is_unsettled and has_had_time:
        behind = setpoint.lead_to_undo(ours, joints, seen.measured) if is_seen else 0.0
        # A slow sender's next command may yet show that the joints are stuck.
        is_open = behind > (setpoint.DISTURBED if latch.may_go_on(arm.latch) else _LEFT_BEHIND)
        ours.is_unsettled = is_open or setpoint.is_moving(ours)
        if behind > _LEFT_BEHIND:
            setpoint.withdraw(ours, joints, seen.measured, culprits)
            latch.conclude(arm.latch, BLOCKED, seen.estimate)


@stage
def _find_bias(arm: Arm) -> None:
    ours, seen, joints, trial, following = arm.setpoint, arm.observer, arm.joints, arm.sag, arm.following
    if not _has_targets(arm):
        sag.call_off(trial, ours.bias)
        sag.end_play(trial, ours.bias, False)
        seen.withholds_trim = True
        return
    count, tolerance, is_still, is_cheap = 0, RADIAN * ARRIVED, True, are_cheap(seen.encoders)
    if arm.mode == TIPS:
        count, tolerance = arm.tip_count, min(arm.tuning.position_tolerance, RADIAN * arm.tuning.orientation_tolerance)
    for index in range(count):
        is_still &= norm(arm.tips[index].task.feed) == 0.0
    for joint in range(len(ours.position)):
        steered = ours.position[joint] - ours.bias[joint]
        step = 0.0 if is_cheap else step_of(seen.encoders, joint)  # the estimate can be a whole one off
        error = offset_to(joints, joint, steered, seen.reckoned[joint] if step else seen.estimate[joint])
        trial.error[joint] = error - clamp(error, -0.5 * step, 0.5 * step)
        trial.lead[joint] = offset_to(joints, joint, steered, seen.measured[joint])
    sag.try_bias(trial, ours.bias, ours.position, joints, arm.tips, count, seen.lag.in_use, _SAG_LEFT * tolerance)
    seen.withholds_trim = not is_still or trial.phase == sag.HELD_BACK or not is_cheap
    sag.give_way(trial, ours.bias, joints, following.due_velocity, following.shown_velocity, arm.tips, count)


@stage
def observe(arm: Arm) -> None:
    seen, joints = arm.observer, arm.joints
    fault = _take_reading(arm)
    for index in range(arm.tip_count):  # a command counts as given just before the step that first sees it
        grow_older(arm.tips[index].stream, joints.timing.elapsed)
    allow_for(joints.timing, seen.lag.in_use)
    if fault:
        latch.trip(arm.latch, fault, True)
    interruption = arm.latch.imposed | (BAD_INPUT if seen.refused or seen.screen.doubt > 0.0 else 0)
    latch.interrupt(arm.latch, interruption & ~PAUSED, joints.timing.elapsed)
    if arm.latch.fault & NOT_FOLLOWING:
        disturb(seen.lag, True)
    elif arm.unjudged_for == 0.0:
        fill(arm.following.culprits, 0.0)
    arm.status = fault | interruption
    if arm.status:
        abandon(arm)
    if arm.setpoint.output != setpoint.VELOCITY and seen.started:
        _tend_setpoint(arm)
        _find_bias(arm)
        setpoint.steer(arm.setpoint, joints, seen.measured, seen.under_way)
        observer.look_from(seen, joints, arm.setpoint.steered, arm.setpoint.position)
    latch.watch(arm.latch, joints, seen.estimate, arm.resting)
