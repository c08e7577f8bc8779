"""Where the joints will be once they have done all that was sent, given readings that are late, slow, coarse or noisy.

    reckoned = the last reading that changed + the travel sent from one lag before it
    d(estimate)/dt = the velocity sent + bandwidth * (reckoned - estimate)

That is a Smith predictor: the rest of the tick steers the estimate as if the robot were prompt. On an ideal plant both
are the reading.
"""

from ..joints import Joints, offset_to
from ..maths.linear import clamp, copy, fill
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from .course import Course, follow_course
from .encoders import PLAY, Encoders, learn_steps, step_of
from .history import History, record, sent_lately
from .lag import Lag, choose_lag, disturb
from .screen import Screen

_BANDWIDTH = 40.0  # 1/s at which the estimate follows the readings
_PATIENCE = 0.25  # s of motion for which an unchanged reading is taken to be an old one
_CAUTION = 1.1  # times the lag, which is predicted: too long a prediction is harmless, too short a one overshoots
_LATE_BANDWIDTH = 2.0  # over the lag, the most for a late robot
_DEAD_BAND = 1.2  # steps of a coarse encoder by which its reading may differ from the estimate
_TRIMMED = 0.4  # of the dead band, at which a trim ends
_DOUBT = 0.2  # of the travel under way, by which it may be misjudged


@struct
class Observer(Struct):
    screen: Screen
    history: History
    lag: Lag
    encoders: Encoders
    course: Course

    measured: PerJoint
    previous: PerJoint
    moved: PerJoint  # their difference
    under_way: PerJoint  # travel that was sent, and is not due to show yet
    shown_at: PerJoint  # the history's `sent` that the last changed reading accounts for
    lost: PerJoint  # travel of earlier motions that the reading has not shown since
    age: PerJoint  # s of motion since the reading last changed
    reckoned: PerJoint
    estimate: PerJoint
    trim: PerJoint  # a velocity to send on top of a target's; if it is not sent, the estimate gives way instead
    is_trimming: PerJoint  # 1 from when a coarse reading has contradicted the estimate until they agree
    ahead: PerJoint  # how far the joint is known to be short of the estimate

    started: bool
    knows_freshness: bool  # the caller can tell a new reading from a repeated one
    is_blind: bool  # it has none
    refused: bool  # the last was not believed
    is_open_loop: bool  # no reading has ever changed and the caller allows that, so its q is taken as it is
    readings_move: bool
    is_coarse: bool
    withholds_trim: bool
    exact: bool  # estimate == measured


@kernel
def _reckon(observer: Observer, joints: Joints, joint: int, is_settled: bool) -> None:
    """Set `reckoned`, and what the joint may have travelled beyond that if its encoder is frozen."""
    sent, owed = observer.history.sent[joint], observer.under_way[joint]
    joints.unseen[joint] = 0.0
    if observer.moved[joint] != 0.0 or observer.is_open_loop:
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
    observer.reckoned[joint] = observer.measured[joint] + owed


@kernel
def _follow_coarsely(observer: Observer, joint: int, gap: float, step: float, follow: float, elapsed: float) -> None:
    """Small gaps are backlash, or no more than the encoder's steps. Chasing them with the whole arm would hunt.

    So the estimate stays, and the joint alone is given a `trim` toward it, once the gap is beyond doubt.
    """
    band = _DEAD_BAND * step
    observer.is_coarse = True
    observer.estimate[joint] = observer.reckoned[joint] - gap
    ahead = observer.estimate[joint] - observer.measured[joint]
    observer.ahead[joint] = ahead - clamp(ahead, -band, band)
    doubt = _DOUBT * abs(observer.under_way[joint])
    gap -= clamp(gap, -doubt, doubt)
    observer.is_trimming[joint] = abs(gap) > band * (_TRIMMED if observer.is_trimming[joint] else 1.0)
    small = clamp(gap, -PLAY, PLAY)
    observer.trim[joint] = -observer.is_trimming[joint] * follow * small / elapsed
    observer.estimate[joint] += follow * (gap - small)


@kernel
def update(observer: Observer, joints: Joints, is_new: bool, is_resting: bool, allows_open_loop: bool) -> None:
    """Take in `measured`. A reading that `is_new` has nothing to do with the last."""
    history, lag, elapsed = observer.history, observer.lag, joints.timing.elapsed
    for joint in range(len(observer.moved)):
        observer.moved[joint] = offset_to(joints, joint, observer.measured[joint], observer.previous[joint])
        observer.readings_move |= observer.moved[joint] != 0.0 and observer.started
    if is_new:
        fill(observer.moved, 0.0)
        fill(observer.lost, 0.0)
        copy(observer.shown_at, history.sent)
        if observer.started:
            disturb(lag, False)
    observer.is_open_loop = allows_open_loop and not observer.readings_move
    record(history, joints.velocity, observer.moved, elapsed)
    choose_lag(lag, history, joints.velocity, observer.moved, elapsed, observer.is_open_loop)
    sent_lately(observer.under_way, history, _CAUTION * lag.in_use)
    if observer.encoders.unsettled and not is_resting:
        learn_steps(observer.encoders, observer.moved)

    follow = min(1.0, elapsed * min(_BANDWIDTH, _LATE_BANDWIDTH / (lag.in_use + 1e-9)))
    is_settled = history.quiet_for > lag.in_use + _PATIENCE
    starts_afresh, exact = is_new or observer.is_open_loop, True
    is_due = is_settled or (is_resting and lag.in_use == 0.0)  # all that was sent should show by now
    observer.is_coarse = False
    for joint in range(len(observer.measured)):
        _reckon(observer, joints, joint, is_settled)
        reading, reckoned = observer.measured[joint], observer.reckoned[joint]
        expected = observer.estimate[joint] + (joints.velocity[joint] - observer.trim[joint]) * elapsed
        gap, step = offset_to(joints, joint, reckoned, expected), step_of(observer.encoders, joint)
        knows_better = step > 0.0 and (not is_resting or abs(gap) <= _DEAD_BAND * step)  # than a coarse reading
        if abs(gap) < 1e-12 or starts_afresh or (is_due and not knows_better):
            gap = 0.0
        if step > 0.0:
            _follow_coarsely(observer, joint, gap, step, follow, max(elapsed, joints.timing.period))
        else:
            observer.estimate[joint] = reckoned - (1.0 - follow) * gap
            observer.course.overstated[joint] += follow * gap
            observer.ahead[joint], observer.trim[joint] = reckoned - reading, 0.0
        observer.previous[joint] = reading
        exact &= observer.estimate[joint] == reading
    if lag.in_use == 0.0 or starts_afresh or is_due or observer.is_coarse:
        fill(observer.course.overstated, 0.0)
    else:
        follow_course(observer.course, history, observer.reckoned, observer.estimate, lag.in_use, follow)
    observer.started, observer.exact = True, exact


@kernel
def look_from(observer: Observer, joints: Joints, steered: Floats, setpoint: Floats) -> None:
    """After `update` or `coast`, if the tasks steer other joints than the estimate, and a setpoint is sent."""
    fill(observer.course.overstated, 0.0)
    for joint in range(len(steered)):
        error, step = (
            offset_to(joints, joint, steered[joint], observer.estimate[joint]),
            step_of(observer.encoders, joint),
        )
        if step > 0.0:
            if abs(error) <= PLAY and not observer.withholds_trim:  # the trim leads toward the estimate
                observer.estimate[joint] += error
            error = offset_to(joints, joint, steered[joint], observer.measured[joint])
            observer.ahead[joint] = error - clamp(error, -_DEAD_BAND * step, _DEAD_BAND * step)
        else:
            observer.ahead[joint] = error + observer.reckoned[joint] - observer.measured[joint]
        joints.unseen[joint] = offset_to(joints, joint, setpoint[joint], observer.reckoned[joint])
        observer.exact &= steered[joint] == observer.measured[joint]


@kernel
def coast(observer: Observer, joints: Joints, is_unseen: bool) -> None:
    """Go on without a measurement. Unless one came and jumped, the joints may be anywhere after long enough."""
    elapsed = joints.timing.elapsed
    fill(observer.moved, 0.0)
    record(observer.history, joints.velocity, observer.moved, elapsed)
    disturb(observer.lag, False)
    for joint in range(len(observer.estimate)):
        observer.reckoned[joint] += joints.velocity[joint] * elapsed
        observer.estimate[joint] += joints.velocity[joint] * elapsed
        observer.age[joint] += elapsed if is_unseen else 0.0
    copy(observer.measured, observer.estimate)
    observer.exact = True
