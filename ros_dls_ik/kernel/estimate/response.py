"""The one model of the robot. With u the velocity that is meant, each joint is taken to move at

    share * smoothed(delayed(u)),   when it is sent u - leak

`fit.py` finds the delay and the smoothing. Here, the travel that is due is compared with the travel that shows.
"""

import math

from ..maths.linear import add, clamp, copy, dot, largest, put
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from .history import SPACING, History, held_back, sent_lately
from .state import Intent, State

CAUTION = 1.1  # times the lag, which is predicted: too long a prediction is harmless, too short a one overshoots
_AVERAGING = 0.06  # s over which velocities are averaged, so that slow readings even out; and their shares again
_NOISES = 8.0  # times a reading's noise, over that time: a speed that noise alone does not show
_OBEYS = 0.03  # of its command that a joint may miss, and be taken to obey
_MISJUDGED = 0.15  # of the lag, by which the timing may be wrong
_MEMORY = 0.1  # s for which a command excuses a motion, on top of twice the lag
_ALIKE = 0.05  # of the arm's speed; if no more is `unasked`, it moves just the way it is sent
_LEAK_FACTOR = 10.0  # times the speed at which it was seen to: a target soon hides most of a leak
_ANSWER = 0.3  # of the speed that was asked for
_MOST_LEAK = 0.25  # rad/s or m/s; a joint that is wired wrongly gains no more than this before its fault
_LEAK_TIME = 0.15  # s in which a leak is learnt, on top of twice the lag
_NO_LEAK = 0.002  # rad/s or m/s, beyond the noise


@struct
class Response(Struct):
    smoothing: float  # s
    velocity: PerJoint  # u
    delayed: PerJoint  # the travel sent that is past the delay
    under_way: PerJoint  # travel that was sent, and is not due to show yet

    # The travel that was due and that showed, in all and since the last look; and its averaged velocity.
    due: PerJoint
    shown: PerJoint
    asked: PerJoint
    made: PerJoint
    due_velocity: PerJoint
    shown_velocity: PerJoint
    calm_velocity: PerJoint  # that, averaged again

    # Averages of the due velocity times: itself, what was missed of it, and its own rate of change.
    square: PerJoint
    missed: PerJoint
    swing: PerJoint

    # The velocities that were lately asked for, zero included, and what showed beyond them.
    least: PerJoint
    most: PerJoint
    excess: PerJoint
    unasked: PerJoint  # the velocity that showed and is no multiple of the one sent
    self_motion: float  # the speed, beyond doubt, at which a joint was seen to move by itself


@kernel
def predict(response: Response, state: State, history: History, delay: float, smoothing: float, elapsed: float) -> None:
    """Set `under_way`, on every tick."""
    kept = CAUTION * smoothing / (CAUTION * smoothing + elapsed)
    sent_lately(response.under_way, history, CAUTION * delay)
    if smoothing != response.smoothing:
        response.smoothing = smoothing
        held_back(state.backlog, history, CAUTION * delay, CAUTION * smoothing)
        copy(response.delayed, history.sent)
        add(response.delayed, -1.0, response.under_way)
    for joint in range(len(history.sent)):
        delayed = history.sent[joint] - response.under_way[joint]
        state.backlog[joint] = kept * (state.backlog[joint] + delayed - response.delayed[joint])
        response.delayed[joint] = delayed
    add(response.under_way, 1.0, state.backlog)


@kernel
def noise_speed(state: State) -> float:
    return _NOISES * state.noise / _AVERAGING + 1e-4


@kernel
def _share(square: float, missed: float, swing: float, otherwise: float, state: State) -> float:
    """What the averages show, if that is beyond doubt."""
    timing = 2.0 * SPACING + _MISJUDGED * state.lag
    doubt = _OBEYS * square + timing * swing + 0.5 * noise_speed(state) * math.sqrt(square)
    return 1.0 - missed / square if abs(missed - (1.0 - otherwise) * square) > doubt + 1e-12 else otherwise


@kernel
def compare(response: Response, history: History, state: State, seconds: float) -> None:
    """Call every few ticks, with the s since the last call. Sets the state's `share`."""
    weight = seconds / (_AVERAGING + 0.5 * seconds) if seconds < _AVERAGING else 1.0
    kept = 1.0 - seconds / (_MEMORY + 2.0 * state.lag + seconds)
    all_square = all_missed = all_swing = 0.0
    for joint in range(len(history.sent)):
        response.asked[joint] = history.sent[joint] - response.under_way[joint] - response.due[joint]
        response.made[joint] = history.shown[joint] - response.shown[joint]
        response.due[joint] += response.asked[joint]
        response.shown[joint] = history.shown[joint]
        change = weight * (response.asked[joint] / seconds - response.due_velocity[joint])
        response.due_velocity[joint] += change
        response.shown_velocity[joint] += weight * (response.made[joint] / seconds - response.shown_velocity[joint])
        due, shown = response.due_velocity[joint], response.shown_velocity[joint]
        response.calm_velocity[joint] += weight * (shown - response.calm_velocity[joint])
        response.square[joint] += weight * (due * due - response.square[joint])
        response.missed[joint] += weight * (due * (due - shown) - response.missed[joint])
        response.swing[joint] += weight * (abs(due * change) / seconds - response.swing[joint])
        all_square += response.square[joint]
        all_missed += response.missed[joint]
        all_swing += response.swing[joint]
        response.least[joint] = min(kept * response.least[joint], response.velocity[joint], due)
        response.most[joint] = max(kept * response.most[joint], response.velocity[joint], due)
        response.excess[joint] = shown - clamp(shown, response.least[joint], response.most[joint])
    sent = response.unasked
    copy(sent, response.least)
    add(sent, 1.0, response.most)
    add(sent, -1.0, state.leak)
    put(response.unasked, -max(dot(response.shown_velocity, sent), 0.0) / (dot(sent, sent) + 1e-300), sent)
    add(response.unasked, 1.0, response.shown_velocity)
    common = _share(all_square, all_missed, all_swing, 1.0, state)
    for joint in range(len(history.sent)):
        state.share[joint] = _share(
            response.square[joint], response.missed[joint], response.swing[joint], common, state
        )


@kernel
def excuse(response: Response, give: Floats, seconds: float) -> None:
    """After `compare`. What a measured wrench can have done to the joints is not held against them."""
    for joint in range(len(give)):
        least, most = min(give[joint], 0.0), max(give[joint], 0.0)
        response.asked[joint] += clamp(response.made[joint] - response.asked[joint], least * seconds, most * seconds)
        response.excess[joint] -= clamp(response.excess[joint], least, most)


@kernel
def lately_asked(response: Response) -> float:
    return max(largest(response.least), largest(response.most))


@kernel
def may_hide_answer(response: Response) -> bool:
    """Whether an arm that leaks moves so fast, beside what was asked, that it need not be late to seem silent."""
    seen = max(_LEAK_FACTOR * response.self_motion, largest(response.shown_velocity) / _ANSWER)
    return response.self_motion > 0.0 and seen > lately_asked(response)


@kernel
def _seen_to_move(response: Response, lag: float, seconds: float) -> float:
    """The greatest excess that shows both before and since the last look, which one bad reading does not.

    A misjudged lag shows as a share of the arm's speed.
    """
    greatest = 0.0
    for joint in range(len(response.made)):
        excess, shown, now = response.excess[joint], response.shown_velocity[joint], response.made[joint] / seconds
        sign, newer = math.copysign(1.0, excess), now - shown
        greatest = max(greatest, abs(excess) + min(sign * newer, -sign * newer * min(seconds / _AVERAGING, 1.0)))
    if response.self_motion > 0.0:  # then what a command hides counts too
        greatest = math.inf
    blurred = largest(response.excess) + min(lag / _MEMORY, 1.0) * largest(response.shown_velocity)
    return min(greatest, largest(response.unasked)) - _MISJUDGED * blurred


@kernel
def learn_leak(response: Response, state: State, intent: Intent, is_ours: bool, seconds: float) -> None:
    """After `compare`, for a robot that takes velocities. Once it no longer `is_ours`, only a known leak is held.

    A pendant, an obstacle and a brake all leave a joint short too, and must not be fought. So the leak is bounded by
    how fast the arm was seen to move by itself. That is forgotten if no leak comes of it, as after a push, or if the
    arm then travels just the way it is sent.
    """
    leak, rate = state.leak, seconds / (_LEAK_TIME + 2.0 * state.lag + seconds)
    doubt, size = noise_speed(state) + _NO_LEAK, largest(leak)
    is_alike = not intent.is_still and largest(response.unasked) < _ALIKE * min(largest(response.shown_velocity), size)
    response.self_motion -= rate * max(response.self_motion + doubt - (0.0 if is_alike else 2.0 * size), 0.0)
    seen = _seen_to_move(response, state.lag, seconds) - doubt if is_ours or size > 0.0 else 0.0
    response.self_motion = max(response.self_motion, seen, 0.0)
    most = min(_LEAK_FACTOR * response.self_motion, _MOST_LEAK) if is_ours or size > 0.0 else 0.0
    for joint in range(len(leak)):
        unexplained = response.shown_velocity[joint] - response.due_velocity[joint]
        leak[joint] = clamp(leak[joint] + rate * unexplained, -most, most)
