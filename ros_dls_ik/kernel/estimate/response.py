"""The one model of the robot. With u the velocity that is meant, each joint is taken to move at

    share * smoothed(delayed(u)),   when it is sent u - leak

`fit.py` finds the delay and the smoothing. Here, the travel that is due is compared with the travel that shows.
"""

import math

from ..maths.linear import add, clamp, copy, dot, largest, put
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from .history import SPACING, History, sent_lately
from .state import State

_CAUTION = 1.1  # times the lag, which is predicted: too long a prediction is harmless, too short a one overshoots
_AVERAGING = 0.06  # s over which velocities are averaged, so that slow readings even out; and their shares again
_NOISES = 8.0  # times a reading's noise, over that time: a speed that noise alone does not show
_OBEYS = 0.03  # of its command that a joint may miss, and be taken to obey
_MISJUDGED = 0.15  # of the lag, by which the timing may be wrong
_MEMORY = 0.5  # s for which a command excuses a motion
_UNASKED = 0.4  # of a joint's speed; if less was asked, it moves by itself
_LEAK_FACTOR = 10.0  # times the speed at which it was seen to: a target soon hides most of a leak
_MOST_LEAK = 0.25  # rad/s or m/s; a joint that is wired wrongly gains no more than this before its fault
_LEAK_TIME = 0.15  # s in which a leak is learnt, on top of twice the lag
_NO_LEAK = 0.002  # rad/s or m/s, beyond the noise


@struct
class Response(Struct):
    delay: float  # s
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

    # Averages of the due velocity times: itself, what was missed of it, and its own rate of change.
    square: PerJoint
    missed: PerJoint
    swing: PerJoint

    # The velocities that were lately asked for, zero included, and what showed beyond them.
    least: PerJoint
    most: PerJoint
    excess: PerJoint
    unasked: PerJoint  # of that, what is not simply more of the same
    self_motion: float  # the greatest speed of a joint that was not asked to move so


@kernel
def predict(response: Response, state: State, history: History, delay: float, smoothing: float, elapsed: float) -> None:
    """Set `under_way`, on every tick."""
    kept, response.delay = _CAUTION * smoothing / (_CAUTION * smoothing + elapsed), delay
    sent_lately(response.under_way, history, _CAUTION * delay)
    for joint in range(len(history.sent)):
        delayed = history.sent[joint] - response.under_way[joint]
        state.backlog[joint] = kept * (state.backlog[joint] + delayed - response.delayed[joint])
        response.delayed[joint] = delayed
    add(response.under_way, 1.0, state.backlog)


@kernel
def noise_speed(state: State) -> float:
    return _NOISES * state.noise / _AVERAGING + 1e-4


@kernel
def moves_by_itself(response: Response, state: State) -> bool:
    return response.self_motion > noise_speed(state) + _NO_LEAK


@kernel
def _share(square: float, missed: float, swing: float, otherwise: float, state: State) -> float:
    """What the averages show, if that is beyond doubt."""
    timing = 2.0 * SPACING + _MISJUDGED * state.lag
    doubt = _OBEYS * square + timing * swing + 0.5 * noise_speed(state) * math.sqrt(square)
    return 1.0 - missed / square if abs(missed - (1.0 - otherwise) * square) > doubt + 1e-12 else otherwise


@kernel
def compare(response: Response, history: History, state: State, seconds: float) -> None:
    """Call every few ticks, with the s since the last call. Sets the state's `share`."""
    weight, kept = (
        seconds / (_AVERAGING + 0.5 * seconds) if seconds < _AVERAGING else 1.0,
        _MEMORY / (_MEMORY + seconds),
    )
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
        response.square[joint] += weight * (due * due - response.square[joint])
        response.missed[joint] += weight * (due * (due - shown) - response.missed[joint])
        response.swing[joint] += weight * (abs(due * change) / seconds - response.swing[joint])
        all_square += response.square[joint]
        all_missed += response.missed[joint]
        all_swing += response.swing[joint]
        response.least[joint] = min(kept * response.least[joint], response.velocity[joint], due)
        response.most[joint] = max(kept * response.most[joint], response.velocity[joint], due)
        response.excess[joint] = shown - clamp(shown, response.least[joint], response.most[joint])
    copy(response.unasked, response.least)
    add(response.unasked, 1.0, response.most)
    overdone = max(dot(response.excess, response.unasked), 0.0) / (dot(response.unasked, response.unasked) + 1e-300)
    put(response.unasked, -overdone, response.unasked)
    add(response.unasked, 1.0, response.excess)
    common = _share(all_square, all_missed, all_swing, 1.0, state)
    for joint in range(len(history.sent)):
        state.share[joint] = _share(
            response.square[joint], response.missed[joint], response.swing[joint], common, state
        )


@kernel
def _note_self_motion(response: Response, seconds: float) -> None:
    """It must show both in the average and since the last look, which one bad reading does not."""
    for joint in range(len(response.made)):
        sign, now = math.copysign(1.0, response.excess[joint]), response.made[joint] / seconds
        earlier = sign * (response.shown_velocity[joint] - now * min(seconds / _AVERAGING, 0.5))
        if abs(response.excess[joint]) > (1.0 - _UNASKED) * abs(response.shown_velocity[joint]):
            response.self_motion = max(response.self_motion, min(sign * response.unasked[joint], sign * now, earlier))


@kernel
def learn_leak(response: Response, state: State, seconds: float, is_commanded: bool, may_hold: bool) -> None:
    """After `compare`, for a robot that takes velocities.

    A pendant, an obstacle and a brake all leave a joint short too, and must not be fought. So the leak is bounded by
    how fast the arm was seen to move by itself. It `may_hold` the arm after a command, for as long as it is needed.
    """
    leak: Floats = state.leak
    if not may_hold:
        response.self_motion *= _MEMORY / (_MEMORY + seconds)
    _note_self_motion(response, seconds)
    most = clamp(_LEAK_FACTOR * (response.self_motion - noise_speed(state)), 0.0, _MOST_LEAK)
    if not (may_hold and (is_commanded or largest(leak) > _NO_LEAK + noise_speed(state))):
        most = 0.0
    rate = seconds / (_LEAK_TIME + 2.0 * state.lag + seconds)
    for joint in range(len(leak)):
        unexplained = response.shown_velocity[joint] - response.due_velocity[joint]
        leak[joint] = clamp(leak[joint] + rate * unexplained, -most, most)
