"""Where the joints will be once they have done all that was sent, given readings that are late, slow, coarse or noisy.

    reckoned = the last reading that changed + the travel sent that it did not show yet
    d(estimate)/dt = the velocity sent + bandwidth * (reckoned - estimate - what a misjudged lag explains of that)

That is a Smith predictor: the rest of the tick steers the estimate as if the robot were prompt. On an ideal plant both
are the reading. A wrong lag shifts `reckoned` along the travel that was sent about one lag ago. On a curved path that
is off the path, by millimetres at the tool, and before a stop it is short of the end. So there the estimate goes by
what was sent.
"""

from ..joints import Joints, offset_to
from ..maths.linear import add, clamp, dot
from ..runtime.compiler import kernel
from ..runtime.struct import PerJoint, Struct, struct
from .encoders import DEAD_BAND, PLAY, Encoders
from .history import SPACING, History, sent_lately
from .response import Response
from .state import Intent, State

_BANDWIDTH = 40.0  # 1/s at which the estimate follows the readings
_LATE_BANDWIDTH = 2.0  # over the lag, the most for a late robot
_DOUBT = 0.25  # of the lag, by which it may be wrong either way
_UNKNOWN_LAG = 0.3  # s on top of that, until the robot has moved enough to show it
_PATIENCE = 0.25  # s of motion for which an unchanged reading is taken to be an old one


@struct
class Observer(Struct):
    previous: PerJoint  # the last reading that was believed
    moved: PerJoint  # since then
    shown_at: PerJoint  # the history's `sent` that the last changed reading accounts for
    lost: PerJoint  # travel of earlier motions that the reading has not shown since
    age: PerJoint  # s of motion since the reading last changed
    is_settled: bool  # all that was sent should show by now
    starts_afresh: bool  # this reading has nothing to do with the last, or is to be taken as it is
    gap: PerJoint  # scratch
    mistimed: PerJoint  # the travel sent about one lag ago
    too_short: float  # of that, what a lag that is taken to be too short may take from `reckoned`
    too_long: float  # and what one that is too long may add


@kernel
def bandwidth(state: State, seconds: float) -> float:
    """In 1/s, for a tick of so many s."""
    return min(_BANDWIDTH, _LATE_BANDWIDTH / (state.lag + 1e-9), 1.0 / seconds)


@kernel
def reckon(observer: Observer, state: State, history: History, response: Response, joints: Joints) -> None:
    """Set `reckoned`, and what each joint may have travelled beyond that if its encoder is frozen."""
    observer.is_settled = is_settled = history.quiet_for > state.lag + _PATIENCE
    for joint in range(len(history.sent)):
        sent, owed = history.sent[joint], response.under_way[joint]
        joints.unseen[joint] = 0.0
        if observer.moved[joint] != 0.0 or observer.starts_afresh:
            observer.shown_at[joint], observer.age[joint], observer.lost[joint] = sent - owed, 0.0, 0.0
        else:
            pending = sent - observer.shown_at[joint]
            if is_settled:
                observer.lost[joint] += pending
                observer.shown_at[joint], observer.age[joint], pending = sent, 0.0, 0.0
            elif pending != 0.0:
                observer.age[joint] = min(observer.age[joint] + joints.timing.elapsed, _PATIENCE)
            owed = pending if observer.age[joint] < _PATIENCE else owed
            joints.unseen[joint] = observer.lost[joint] + pending - owed
        state.reckoned[joint] = state.measured[joint] + owed
        observer.previous[joint] = state.measured[joint]


@kernel
def find_mistimed(observer: Observer, state: State, history: History, delay: float, sureness: float) -> None:
    travel, unknown = observer.mistimed, _UNKNOWN_LAG * (1.0 - sureness)
    doubt = _DOUBT * delay + SPACING + unknown
    sent_lately(travel, history, delay + doubt)
    sent_lately(observer.gap, history, max(delay - doubt, 0.0))
    add(travel, -1.0, observer.gap)
    add(travel, 2.0 * _DOUBT, state.backlog)
    observer.too_short = 1.0 - 0.5 * sureness
    observer.too_long = 0.5 - 0.5 * unknown / (unknown + _DOUBT * state.lag + SPACING)


@kernel
def follow_readings(
    observer: Observer,
    state: State,
    response: Response,
    encoders: Encoders,
    joints: Joints,
    intent: Intent,
    steers: bool,
) -> None:
    """Set `estimate`.

    If the tasks steer it, a coarse reading that is only a step or some backlash away leaves it alone: chasing that with
    the whole arm would hunt. While a target stands, the joint alone is brought to it instead.
    """
    elapsed, gap, mistimed = joints.timing.elapsed, observer.gap, observer.mistimed
    follow = elapsed * bandwidth(state, elapsed)
    is_due = intent.is_resting and (observer.is_settled or state.lag == 0.0)
    for joint in range(len(gap)):
        sent = state.estimate[joint] + (response.velocity[joint] - steers * state.makeup[joint]) * elapsed
        gap[joint] = offset_to(joints, joint, state.reckoned[joint], sent)
        is_certain = observer.starts_afresh or (is_due and abs(gap[joint]) > steers * DEAD_BAND * encoders.step[joint])
        if is_certain or abs(gap[joint]) < 1e-12:
            gap[joint] = 0.0
    explained = clamp(dot(gap, mistimed) / (dot(mistimed, mistimed) + 1e-300), -observer.too_short, observer.too_long)
    for joint in range(len(gap)):
        band, wrong = steers * DEAD_BAND * encoders.step[joint], gap[joint] - explained * mistimed[joint]
        ignored = PLAY if band > 0.0 and intent.has_targets else band
        state.estimate[joint] = state.reckoned[joint] - gap[joint] + follow * (wrong - clamp(wrong, -ignored, ignored))


@kernel
def coast(observer: Observer, state: State, response: Response, elapsed: float, is_unseen: bool) -> None:
    """Go on without a reading. Unless one came and jumped, the joints may be anywhere after long enough."""
    for joint in range(len(state.estimate)):
        state.reckoned[joint] += response.velocity[joint] * elapsed
        state.estimate[joint] += response.velocity[joint] * elapsed
        state.measured[joint] = state.estimate[joint]
        observer.age[joint] += elapsed if is_unseen else 0.0
