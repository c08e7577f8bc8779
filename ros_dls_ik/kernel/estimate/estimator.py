"""The first stage of a tick, in two halves: `take_reading` may find a fault, and `steer` knows what came of that."""

import math

from ..joints import SLACK, Joints, offset_to
from ..maths.linear import add, clamp, copy, dot, fill, largest, norm, put
from ..runtime.compiler import kernel
from ..runtime.struct import Struct, struct
from ..status import BAD_INPUT, NOT_FOLLOWING
from ..timing import allow_for, keep_time
from ..tuning import Tuning
from . import sag, setpoint
from .encoders import DEAD_BAND, Encoders, are_cheap, learn_noise, learn_steps
from .fit import Fit, choose_lag, disturb, refit, sureness
from .following import Following, disobeys, expect_standstill, is_standing, reset_following_check, watch_standstill
from .history import History, record
from .observer import Observer, coast, find_mistimed, follow_readings, reckon
from .response import Response, compare, excuse, learn_leak, may_hide_answer, noise_speed, predict
from .screen import ABSURD, JUMPED, NEW, Screen, judge
from .state import Intent, State

_LOOK = 0.0075  # s between comparisons of the travel due and shown, which need not cost every tick
_NOISES = 8.0  # times its usual noise, by which a reading may be off
_SETTLING = 0.2  # s after a motion, on top of the robot's lag, in which the joints should have arrived


@struct
class Estimator(Struct):
    intent: Intent
    state: State
    screen: Screen
    history: History
    encoders: Encoders
    fit: Fit
    response: Response
    observer: Observer
    following: Following
    setpoint: setpoint.Setpoint
    sag: sag.Sag

    is_spring: bool  # the robot takes positions
    may_leak: bool = True  # wheels do not
    knows_freshness: bool  # the caller can tell a new reading from a repeated one
    is_blind: bool  # it has none
    is_refused: bool  # the last was not believed
    has_stalled: bool  # the last fault found the arm standing; it may have been its weight, so it is still held
    unjudged_for: float  # s since the last look


@kernel
def _observe(estimator: Estimator, joints: Joints, tuning: Tuning, is_new: bool) -> None:
    """Take in a reading that is believed. One that `is_new` has nothing to do with the last."""
    state, observer, response, history = estimator.state, estimator.observer, estimator.response, estimator.history
    encoders, elapsed = estimator.encoders, joints.timing.elapsed
    for joint in range(len(state.measured)):
        observer.moved[joint] = offset_to(joints, joint, state.measured[joint], observer.previous[joint])
    state.has_moved |= state.has_started and largest(observer.moved) > 0.0
    if is_new:
        fill(observer.moved, 0.0)
        if state.has_started:
            disturb(estimator.fit, False)
    is_open_loop = tuning.following_timeout == math.inf and not state.has_moved  # the caller's q is taken as it is
    observer.starts_afresh, state.has_started = is_new or is_open_loop, True
    record(history, response.velocity, observer.moved, elapsed)

    learn_noise(encoders, observer.moved, response.due_velocity, elapsed)
    if not (encoders.all_are_fine or estimator.intent.is_resting):
        learn_steps(encoders, observer.moved)
    state.is_coarse = largest(encoders.step) > 0.0
    state.noise = encoders.noise + 0.25 * largest(encoders.step)  # rounding is off by a quarter step, on average
    delay, smoothing = choose_lag(estimator.fit, history, response.velocity, observer.moved, elapsed)
    is_silence_telling = not (is_open_loop or may_hide_answer(response))
    if tuning.robot_lag >= 0.0 or not (estimator.fit.is_found or is_silence_telling):
        delay, smoothing = max(tuning.robot_lag, 0.0), 0.0
    state.lag = delay + smoothing
    predict(response, state, history, delay, smoothing, elapsed)

    reckon(observer, state, history, response, joints)
    known = 1.0 if tuning.robot_lag >= 0.0 else sureness(estimator.fit)
    if (state.lag == 0.0 and known == 1.0) or estimator.is_spring:
        fill(observer.mistimed, 0.0)
    else:
        find_mistimed(observer, state, history, delay, known)
    follow_readings(observer, state, response, encoders, joints, estimator.intent, not estimator.is_spring)


@kernel
def _has_failed(estimator: Estimator, joints: Joints, timeout: float) -> bool:
    """Whether the joints do not do as told."""
    state, intent, following, response = estimator.state, estimator.intent, estimator.following, estimator.response
    estimator.unjudged_for += joints.timing.elapsed
    following.readings += estimator.knows_freshness and estimator.screen.is_fresh
    seconds, has_failed = estimator.unjudged_for, False
    if seconds >= _LOOK and not estimator.observer.starts_afresh:
        estimator.unjudged_for = 0.0
        if intent.is_touching or (estimator.fit.is_found and largest(state.lead) > SLACK):  # hindered, and not late
            disturb(estimator.fit, False)
        refit(estimator.fit, estimator.history, seconds)
        compare(response, estimator.history, state, seconds)
        excuse(response, intent.give, seconds)
        if estimator.may_leak and not (estimator.is_spring or intent.is_touching):
            is_ours = intent.is_commanded or estimator.history.quiet_for < state.lag + _SETTLING
            learn_leak(response, state, intent, is_ours, seconds)
        if intent.fault & NOT_FOLLOWING:
            disturb(estimator.fit, True)
        else:
            fill(following.culprits, 0.0)
        has_failed = disobeys(
            following, response, joints, state, seconds, timeout, estimator.is_spring, intent.has_targets
        )
    if intent.is_resting or intent.fault:
        reset_following_check(following, state.measured, intent.may_go_on)
    if intent.is_resting:
        following.is_settling &= largest(intent.give) == 0.0  # whoever pushes the tool moves it
        watch_standstill(following, joints, state.measured, timeout)
        return following.runs_on
    return has_failed and not intent.fault


@kernel
def take_reading(estimator: Estimator, joints: Joints, tuning: Tuning) -> int:
    """Returns the flags of a fault that holds."""
    state, screen, response, timing = estimator.state, estimator.screen, estimator.response, joints.timing
    is_time, verdict, had_jumped = keep_time(timing), ABSURD, screen.verdict == JUMPED
    moved_for = setpoint.moved_for(estimator.setpoint, timing) if estimator.is_spring else timing.elapsed
    put(response.velocity, moved_for / timing.elapsed, joints.velocity)
    add(response.velocity, 1.0, state.leak)
    if is_time and not estimator.is_blind:
        verdict = judge(screen, joints, state, estimator.observer, estimator.intent.is_resting, estimator.is_spring)
    estimator.is_refused = verdict >= JUMPED and not estimator.is_blind
    if verdict >= JUMPED:
        fill(estimator.observer.moved, 0.0)
        record(estimator.history, response.velocity, estimator.observer.moved, timing.elapsed)
        disturb(estimator.fit, False)
        coast(estimator.observer, state, response, timing.elapsed, verdict == ABSURD)
        return BAD_INPUT if verdict == JUMPED and not had_jumped else 0
    _observe(estimator, joints, tuning, verdict == NEW)
    if estimator.is_spring and (screen.is_fresh or verdict == NEW):
        setpoint.note_reading(estimator.setpoint, state.measured, verdict == NEW)
    if not _has_failed(estimator, joints, tuning.following_timeout):
        return 0
    fill(state.leak, 0.0)  # it has been learnt from a robot that did not obey
    response.self_motion, estimator.has_stalled = 0.0, is_standing(response, state)
    return NOT_FOLLOWING


@kernel
def _tend_setpoint(estimator: Estimator, joints: Joints) -> bool:
    """Take the setpoint over, or back from joints that it has left behind. True if it goes back with no fault."""
    ours, state, intent, culprits = estimator.setpoint, estimator.state, estimator.intent, estimator.following.culprits
    if ours.is_released and not setpoint.take_over(ours, joints):
        sag.close_trial(estimator.sag)
    setpoint.follow_trajectory(ours, joints)
    is_seen = not (estimator.is_blind or estimator.is_refused)
    if intent.is_commanded:
        ours.is_retreating = False
    elif is_seen and intent.fault & NOT_FOLLOWING:
        sag.call_off(estimator.sag, ours.bias)
        setpoint.withdraw(ours, joints, state.measured, culprits)
    has_had_time = intent.is_resting and estimator.history.quiet_for > state.lag + _SETTLING
    if has_had_time and ours.is_unsettled and not intent.is_commanded:
        return setpoint.settle(ours, joints, state.measured, culprits, is_seen, intent.may_go_on)
    return False


@kernel
def steer(estimator: Estimator, joints: Joints) -> bool:
    """Complete the state. True if joints that stayed behind their setpoint have been given up."""
    state, intent, response, encoders = estimator.state, estimator.intent, estimator.response, estimator.encoders
    ours, trial, is_left_behind = estimator.setpoint, estimator.sag, False
    allow_for(joints.timing, state.lag)
    fill(state.makeup, 0.0)
    if intent.fault and not (intent.fault == NOT_FOLLOWING and estimator.has_stalled):
        fill(state.leak, 0.0)
    if estimator.is_spring and state.has_started:
        is_left_behind = _tend_setpoint(estimator, joints)
        if intent.has_targets and not intent.is_touching:
            sag.give_way(trial, state, ours.bias, joints, response)
        if intent.has_reached or (are_cheap(encoders) and not intent.has_targets):
            sag.close_trial(trial)
        for joint in range(len(state.steered)):
            steered = state.steered[joint] = ours.position[joint] - ours.bias[joint]
            state.lead[joint] = offset_to(joints, joint, steered, state.measured[joint] + response.under_way[joint])
            joints.unseen[joint] = offset_to(joints, joint, ours.position[joint], state.reckoned[joint])
        # A slowed arm that is closing on its setpoint will go on to it.
        sizes = norm(state.lead) * (norm(response.shown_velocity) + noise_speed(state)) + 1e-300
        put(state.overrun, max(dot(state.lead, response.shown_velocity) / sizes, 0.0), state.lead)
        state.is_held_back = False
        if intent.is_touching:  # the joints are short by a force, and need no trial to tell
            sag.close_trial(trial)
        elif intent.is_commanded:
            sag.make_up(trial, state, joints, response, encoders, intent, are_cheap(encoders))
    else:
        copy(state.steered, state.estimate)
        if state.is_coarse and intent.has_targets and not intent.is_touching:
            sag.trim_joints(trial, state, joints, response, encoders)
    state.is_exact = True
    for joint in range(len(state.steered)):
        ahead = offset_to(joints, joint, state.steered[joint], state.measured[joint])
        band = DEAD_BAND * encoders.step[joint]
        noise = clamp(state.estimate[joint] - state.reckoned[joint], -_NOISES * state.noise, _NOISES * state.noise)
        state.ahead[joint] = ahead - (clamp(ahead, -band, band) if band > 0.0 else noise)
        state.is_exact &= state.steered[joint] == state.measured[joint]
    return is_left_behind


@kernel
def note_sent(estimator: Estimator, joints: Joints) -> None:
    """At the end of a tick, when the velocity and the share of the `makeup` in it are known."""
    if largest(joints.velocity) > 0.0:
        expect_standstill(estimator.following, estimator.state.lag)
    if estimator.is_spring and estimator.state.has_started:
        setpoint.move(estimator.setpoint, joints)
        add(estimator.setpoint.bias, estimator.setpoint.stride, estimator.state.makeup)
        add(estimator.sag.pushed, estimator.setpoint.stride, estimator.state.makeup)
    state, is_adrift = estimator.state, False
    for joint in range(len(state.motion)):
        state.motion[joint] = state.share[joint] * (
            joints.timing.delivered * joints.velocity[joint] + state.leak[joint]
        )
        is_adrift |= state.share[joint] != 1.0 or abs(state.lead[joint]) > SLACK
    if estimator.is_spring and is_adrift:  # it is on its way to an older setpoint, at a speed of its own
        copy(state.motion, estimator.response.calm_velocity)
