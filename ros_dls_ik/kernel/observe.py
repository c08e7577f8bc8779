"""The first stage of a tick: take in the time and the joint states, and end the command on any fault."""

import math

from . import latch
from .commands import abandon
from .maths.linear import copy, fill
from .runtime.compiler import stage
from .sensing import observer
from .sensing.dropout import has_halted, stand_by
from .sensing.following import acquit, disobeys, watch_standstill
from .sensing.lag import disturb, measure_lag
from .state import STOP, Arm
from .status import BAD_INPUT, NOT_FOLLOWING, STALE_STATE
from .tasks.streams.stream import grow_older
from .timing import allow_for, keep_time

_HALT_SHARE = 0.15  # of `following_timeout`, for an arm that halts in mid-move
_LOOK = 0.0075  # s between looks at the lag and the following, which need not cost every tick


@stage
def _has_failed(arm: Arm) -> bool:
    """Whether the joints do not do as told."""
    seen, joints, timeout, has_failed = arm.observer, arm.joints, arm.tuning.following_timeout, False
    arm.unjudged_for += joints.timing.elapsed
    if arm.unjudged_for >= _LOOK:
        measure_lag(seen.lag, seen.history, arm.unjudged_for)
        lag = seen.lag.fixed if seen.lag.fixed >= 0.0 else seen.lag.found
        has_failed = disobeys(arm.following, seen.history, joints, lag, arm.unjudged_for, timeout)
        arm.unjudged_for = 0.0
        if arm.mode == STOP:
            acquit(arm.following)
    if arm.resting:
        watch_standstill(arm.following, joints, seen.measured, timeout)
        stand_by(arm.dropout, joints, seen.measured, latch.is_streaming(arm.latch))
        return arm.following.runs_on
    return has_halted(arm.dropout, joints, seen.measured, _HALT_SHARE * timeout) or (has_failed and arm.mode != STOP)


@stage
def observe(arm: Arm) -> None:
    seen, joints, posture = arm.observer, arm.joints, arm.problem.posture
    is_sane, is_stale = keep_time(joints.timing) and observer.is_sane(seen), arm.latch.imposed & STALE_STATE
    for index in range(arm.tip_count):  # a command counts as given just before the step that first sees it
        grow_older(arm.tips[index].stream, joints.timing.elapsed)
    seen.refused, fault = not (is_sane or is_stale), 0
    if is_stale or not is_sane:
        observer.coast(seen, joints)
    elif not observer.update(seen, joints, arm.resting, arm.tuning.following_timeout == math.inf):
        seen.refused, fault = True, BAD_INPUT
    else:
        fault = NOT_FOLLOWING if _has_failed(arm) else 0
        if arm.resting and not posture.is_rest_known:  # then it is the posture in which the first command finds the arm
            copy(posture.rest, seen.measured)
            posture.is_rest_known = arm.mode != STOP
    allow_for(joints.timing, seen.lag.in_use)
    if fault:
        latch.trip(arm.latch, fault, True)
    if arm.latch.fault & NOT_FOLLOWING:
        disturb(seen.lag, True)
    elif arm.unjudged_for == 0.0:
        fill(arm.following.culprits, 0.0)
    arm.status = fault | arm.latch.imposed | (BAD_INPUT if seen.refused else 0)
    if arm.status:
        abandon(arm)
    latch.watch(arm.latch, joints, seen.estimate, arm.resting)
