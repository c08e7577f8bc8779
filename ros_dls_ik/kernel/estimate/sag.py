"""Makes up for what leaves the joints short of where they are steered: their load, or backlash.

An obstacle leaves them short too, and to make up for that would only press harder. A trial tells the two apart: the
state's `makeup` pushes them on, and if the error does not fall, that is undone. What it has sent becomes the setpoint's
bias. Stiff gears get a share of the error. Loose ones would swallow that, so they get as much as backlash can be.
"""

from ..joints import Joints, offset_to
from ..maths.linear import add, clamp, copy, distance, dot, fill, largest, norm, put
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from .encoders import COARSEST, DEAD_BAND, MOST_SLACK, PLAY, Encoders
from .observer import bandwidth
from .response import Response, noise_speed
from .state import Intent, State

_FIRST_SHARE = 0.6  # of the error; a failed trial adds as much to the force
_NEXT_SHARE = 0.85  # after one that has succeeded
_YIELDS = 0.6  # of a first push, that the joints must make; a tool that slides on a table makes some
_STILL_YIELDS = 0.4  # of later ones
_SHIFTING = 0.15  # s over which it is sent, at the least
_MOST_SPEED = 0.2  # rad/s or m/s
_STEADY = 0.1  # of the error, by which it may wander
_CALM = 0.1  # s for which it must be steady, on top of the robot's lag
_RESTLESS = 1.5  # s after which noise is no longer waited out
_ANOTHER = 2.0  # an error that is so many times larger or smaller has another cause
_ALIGNED = 0.7  # a cosine
_TRIMMED = 0.4  # of a coarse encoder's dead band, at which its joint has arrived
_DOUBT = 0.2  # of the travel under way, by which it may be misjudged


@struct
class Sag(Struct):
    error: PerJoint  # steered less the estimate, or for loose gears less the reading
    mean: PerJoint  # of that, over the last third of the wait, unless it is calm
    anchor: PerJoint  # the error when it was last unsteady
    calm_for: float  # s since then
    waited: float  # s for which a trial, or its outcome, has been waiting for calm

    is_trying: bool
    has_failed: bool  # the last trial has, and none is made until the error or the place is another
    excused_from: float  # times `tried`: an error that comes back so large was misjudged, and did yield enough
    tried: PerJoint  # the error when the trial began
    tried_from: PerJoint  # and the steered joints
    pushed: PerJoint  # what it has sent
    share: float  # of `tried`, that this is to come to
    shifting_for: float  # s that are left for it

    is_trimming: PerJoint  # 1 from when a coarse reading has contradicted the steered joint until they agree
    slack_from: PerJoint  # what had been pushed when the error last fell


@kernel
def _shift(sag: Sag, share: float) -> None:
    """An arm that was slow to calm down is pushed as slowly, lest it ring again."""
    travel = share * largest(sag.tried) + largest(sag.pushed)
    sag.shifting_for = max(_SHIFTING, travel / _MOST_SPEED, sag.waited - sag.calm_for if share else 0.0)
    sag.share, sag.calm_for, sag.waited = share, 0.0, 0.0


@kernel
def _give_up(sag: Sag, excused_from: float) -> None:
    sag.is_trying, sag.has_failed, sag.excused_from = False, True, excused_from
    _shift(sag, 0.0)


@kernel
def close_trial(sag: Sag) -> None:
    """What it has sent stays in the bias."""
    fill(sag.pushed, 0.0)
    fill(sag.slack_from, 0.0)
    sag.is_trying, sag.has_failed, sag.shifting_for, sag.calm_for, sag.waited = False, False, 0.0, 0.0, 0.0


@kernel
def call_off(sag: Sag, bias: Floats) -> None:
    """End a trial with no motion: what it has sent is no longer taken for a bias."""
    add(bias, -1.0, sag.pushed)
    close_trial(sag)


@kernel
def _yielded(sag: Sag, steered: Floats) -> float:
    """The share of a trial's push that the joints have made. A target that leaves the table lowers the error too."""
    fallen = dot(sag.tried, sag.tried) - dot(sag.mean, sag.tried)
    retreat = max(dot(sag.tried_from, sag.tried) - dot(steered, sag.tried), 0.0)
    return (fallen - retreat) / (sag.share * dot(sag.tried, sag.tried))


@kernel
def _has_stopped(sag: Sag, joints: Joints, intent: Intent) -> bool:
    return norm(joints.velocity) * _RESTLESS < _STEADY * norm(sag.mean) * (1.0 if intent.is_still else _STEADY)


@kernel
def _try_stiff(sag: Sag, state: State, joints: Joints, shown: Floats, intent: Intent, is_due: bool) -> None:
    # A smaller error may only be a misjudged lag. One that lies along the motion is that of a slowed or hindered arm.
    speed, size = norm(joints.velocity), norm(sag.mean)
    is_worth_it = size > joints.timing.reaction * speed + state.noise + 1e-6
    is_across = dot(sag.mean, joints.velocity) < _ALIGNED * size * speed
    is_closing = dot(sag.mean, shown) > size * max(_ALIGNED * norm(shown), noise_speed(state))
    is_worth_it &= (is_across or _has_stopped(sag, joints, intent)) and (sag.is_trying or not is_closing)
    sag.waited = sag.waited + joints.timing.elapsed if is_worth_it or sag.is_trying else 0.0
    is_yielding = sag.is_trying and dot(shown, sag.tried) * _CALM > _STEADY * dot(sag.tried, sag.tried)
    if not (is_due and (sag.is_trying or sag.waited > _CALM)) or (is_yielding and sag.waited < _RESTLESS):
        return
    yielded = _yielded(sag, state.steered) if sag.is_trying else 1.0
    lacking = (_YIELDS if sag.share == _FIRST_SHARE else _STILL_YIELDS) - yielded
    if lacking > 0.0:
        is_swinging = intent.is_still and (norm(shown) - noise_speed(state)) * _RESTLESS > _STEADY * norm(sag.tried)
        if not (is_swinging and _has_stopped(sag, joints, intent)):  # an arm that leans on something would stand
            _give_up(sag, min(1.0 + lacking * sag.share, _ANOTHER))
        return
    fill(sag.pushed, 0.0)
    copy(sag.tried, sag.mean)
    copy(sag.tried_from, state.steered)
    if is_worth_it:  # gravity can help a soft arm along
        _shift(sag, _NEXT_SHARE / max(yielded, 1.0) if sag.is_trying else _FIRST_SHARE)
    sag.is_trying = is_worth_it


@kernel
def trim_joints(sag: Sag, state: State, joints: Joints, response: Response, encoders: Encoders) -> None:
    """Set the `makeup` of each joint whose coarse reading is, beyond doubt, not where it is steered."""
    rate = bandwidth(state, max(joints.timing.elapsed, joints.timing.period))
    for joint in range(len(state.makeup)):
        gap = offset_to(joints, joint, state.steered[joint], state.reckoned[joint])
        doubt, band = _DOUBT * abs(response.under_way[joint]), DEAD_BAND * encoders.step[joint]
        gap -= clamp(gap, -doubt, doubt)
        sag.is_trimming[joint] = 0.0 < band * (_TRIMMED if sag.is_trimming[joint] else 1.0) < abs(gap)
        state.makeup[joint] = sag.is_trimming[joint] * rate * clamp(gap, -PLAY, PLAY)


@kernel
def _try_loose(sag: Sag, state: State) -> None:
    size, slack = norm(sag.error), 0.0
    for joint in range(len(sag.pushed)):
        slack = max(slack, abs(sag.pushed[joint] - sag.slack_from[joint]))
    has_fallen = size < norm(sag.tried) - _ANOTHER * COARSEST  # as the encoders' steps cannot make it
    if has_fallen or slack < COARSEST:
        copy(sag.tried, sag.error)
    if has_fallen:
        copy(sag.slack_from, sag.pushed)
    if slack > MOST_SLACK or norm(state.lead) > norm(sag.tried) + PLAY:  # or pushing overpowers a joint
        fill(sag.slack_from, 0.0)
        copy(sag.tried_from, state.steered)
        _give_up(sag, _ANOTHER)


@kernel
def make_up(
    sag: Sag, state: State, joints: Joints, response: Response, encoders: Encoders, intent: Intent, is_loose: bool
) -> None:
    """Set `makeup` for a setpoint, on every tick on which a command stands."""
    seconds = joints.timing.elapsed
    for joint in range(len(sag.error)):
        error = offset_to(joints, joint, state.steered[joint], (state.measured if is_loose else state.estimate)[joint])
        sag.error[joint] = error - clamp(error, -0.5 * encoders.step[joint], 0.5 * encoders.step[joint])
    state.is_held_back = sag.has_failed and distance(state.steered, sag.tried_from) <= norm(sag.tried)
    if sag.shifting_for > 0.0 or sag.has_failed:  # a cap or a row may have held up the undoing
        put(state.makeup, sag.share, sag.tried)
        add(state.makeup, -1.0, sag.pushed)
        put(state.makeup, 1.0 / max(sag.shifting_for, seconds), state.makeup)
        put(state.makeup, _MOST_SPEED / max(largest(state.makeup), _MOST_SPEED), state.makeup)
    if sag.shifting_for > 0.0:
        sag.shifting_for -= seconds
        return
    if distance(sag.error, sag.anchor) > _STEADY * norm(sag.error):
        copy(sag.anchor, sag.error)
        sag.calm_for = 0.0
    sag.calm_for += seconds
    weight = seconds / (seconds + sag.waited / 3.0) if sag.calm_for < 0.5 * sag.waited else 1.0
    put(sag.mean, 1.0 - weight, sag.mean)
    add(sag.mean, weight, sag.error)
    is_due = sag.calm_for > max(_CALM + state.lag, 0.5 * sag.waited) or sag.waited > _RESTLESS + state.lag
    if sag.has_failed:
        left = dot(sag.error, sag.tried) / (dot(sag.tried, sag.tried) + 1e-300)
        is_elsewhere = not state.is_held_back and _has_stopped(sag, joints, intent)
        sag.has_failed = not is_due or (1.0 / _ANOTHER <= left <= sag.excused_from and not is_elsewhere)
    elif not is_loose:
        _try_stiff(sag, state, joints, response.shown_velocity, intent, is_due)
    elif intent.has_targets and intent.is_still:
        trim_joints(sag, state, joints, response, encoders)
        _try_loose(sag, state)


@kernel
def give_way(sag: Sag, state: State, bias: Floats, joints: Joints, response: Response) -> None:
    """The setpoint comes toward the arm, and the arm moves off before it. No obstacle does that, so it needs no trial.

    A sender that builds its targets on the arm's own pose would follow the sag down.
    """
    error, shown = state.ahead, response.shown_velocity
    coming, leaving = -dot(joints.solved, error), -dot(shown, error)
    is_coming = coming > max(_ALIGNED * norm(error) * norm(joints.solved), _STEADY * leaving)
    is_leaving = leaving > _ALIGNED * max(norm(error) * norm(shown), -dot(response.due_velocity, error))
    if is_coming and is_leaving and not sag.has_failed:
        call_off(sag, bias)
        add(bias, -min(_ANOTHER * joints.timing.elapsed, leaving / dot(shown, shown)), shown)
