"""Finds the bias of a position-controlled robot: by how much its load leaves it short of the setpoint.

An obstacle leaves it short too, and to make up for that would only press harder. A trial tells the two apart: a share
of the error is added to the bias, and the targets move the setpoint on. If the error does not fall, that is undone.
"""

import math

from ...angles import RADIAN
from ..joints import Joints
from ..maths.linear import add, copy, dot, fill, norm, put
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from ..tasks.tip import POSE, POSITION, Tip
from .encoders import COARSEST, PLAY

WATCHING, TRYING, HELD_BACK = range(3)

_FIRST_SHARE = 0.6  # of the error; a failed trial adds as much to the force
_NEXT_SHARE = 0.85  # after one that has succeeded
_LEFT = 0.6  # of the error, the most that a trial may leave
_MOST_SLACK = PLAY + COARSEST  # rad or m
_TAKEN_UP = 2.0 * COARSEST  # rad or m by which the error must fall, as the encoders' steps cannot make it
_SHIFTING = 0.15  # s over which the bias changes
_STEADY = 0.1  # of the error, by which it may wander
_CALM = 0.1  # s for which it must be steady, on top of the robot's lag
_RESTLESS = 1.5  # s after which noise is no longer waited out
_ANOTHER = 2.0  # an error that is so many times larger or smaller has another cause
_ALIGNED = 0.7  # a cosine


@struct
class Sag(Struct):
    error: PerJoint  # steered less the estimate
    lead: PerJoint  # and less the readings
    phase: int
    anchor: PerJoint  # the error when it was last unsteady
    calm_for: float  # s since then
    waited: float  # s since the phase began, while the error was worth a trial
    tried: PerJoint  # the error when the trial began
    tried_from: PerJoint  # and the setpoint
    share: float  # of the error, that it adds
    trimmed: PerJoint  # bias that was added to take up backlash, for the targets that stand
    slack: PerJoint  # of that, what has not yet lowered the error
    slack_error: float  # rad or m, the largest since then
    shift: PerJoint  # what is still to be added to the bias
    shifting_for: float  # s that are left for it
    gap: PerJoint  # scratch


@kernel
def _inner(tips: list[Tip], count: int, first: Floats, second: Floats) -> float:
    """Of two joint vectors, in m^2: by the way that they move the first `count` tips' targets, or else as they are."""
    total = 0.0 if count else RADIAN**2 * dot(first, second)
    for index in range(count):
        tip = tips[index]
        for axis in range(6 if tip.kind == POSE else 3 if tip.kind == POSITION else 0):
            total += tip.task.metric[axis] ** 2 * dot(tip.jacobian[axis], first) * dot(tip.jacobian[axis], second)
    return total


@kernel
def _size(tips: list[Tip], count: int, joint_vector: Floats) -> float:
    return math.sqrt(_inner(tips, count, joint_vector, joint_vector))


@kernel
def _enter(sag: Sag, phase: int, share: float) -> None:
    put(sag.shift, share, sag.tried)
    sag.phase, sag.shifting_for, sag.calm_for, sag.waited = phase, _SHIFTING if share else 0.0, 0.0, 0.0


@kernel
def call_off(sag: Sag, bias: Floats) -> None:
    """No target stands, so nothing would show the outcome of a trial."""
    add(bias, 1.0, sag.shift)
    if sag.phase == TRYING:
        add(bias, -sag.share, sag.tried)
    _enter(sag, WATCHING, 0.0)


@kernel
def _has_succeeded(sag: Sag, position: Floats, tips: list[Tip], count: int) -> bool:
    """The error has fallen, and the setpoint has moved along it: a target that leaves the table would lower it too."""
    copy(sag.gap, position)
    add(sag.gap, -1.0, sag.tried_from)
    before = _size(tips, count, sag.tried)
    has_moved = abs(_inner(tips, count, sag.gap, sag.tried)) > 0.5 * sag.share * before**2
    return has_moved and _size(tips, count, sag.error) < _LEFT * before


@kernel
def try_bias(
    sag: Sag, bias: Floats, position: Floats, joints: Joints, tips: list[Tip], count: int, lag: float, tolerance: float
) -> None:
    """On every tick on which a target stands, with `error` set. An error within the `tolerance`, in m, is left."""
    seconds, size = joints.timing.elapsed, _size(tips, count, sag.error)
    if sag.shifting_for > 0.0:
        share = min(seconds / sag.shifting_for, 1.0)
        add(bias, share, sag.shift)
        put(sag.shift, 1.0 - share, sag.shift)
        sag.shifting_for -= seconds
        return
    copy(sag.gap, sag.error)
    add(sag.gap, -1.0, sag.anchor)
    if _size(tips, count, sag.gap) > _STEADY * size:
        copy(sag.anchor, sag.error)
        sag.calm_for = 0.0
    # Less may only be a lag that is misjudged.
    is_worth_it = size > max(tolerance, joints.timing.reaction * _size(tips, count, joints.velocity))
    for index in range(count):  # a stream that has halted does not yet say where the tip is to be
        is_worth_it &= not tips[index].stream.playout.is_held_up
    sag.calm_for += seconds
    sag.waited = sag.waited + seconds if is_worth_it or sag.phase == TRYING else 0.0
    is_due = sag.calm_for > _CALM + lag or sag.waited > _RESTLESS + lag
    if sag.phase == HELD_BACK:
        share = _inner(tips, count, sag.error, sag.tried) / (_inner(tips, count, sag.tried, sag.tried) + 1e-300)
        if share < 1.0 / _ANOTHER or (is_due and share > _ANOTHER):
            _enter(sag, WATCHING, 0.0)
    elif sag.phase == TRYING and is_due and not _has_succeeded(sag, position, tips, count):
        _enter(sag, HELD_BACK, -sag.share)
    elif is_due and is_worth_it and sag.waited > _CALM:
        sag.share = _NEXT_SHARE if sag.phase == TRYING else _FIRST_SHARE
        copy(sag.tried, sag.error)
        copy(sag.tried_from, position)
        _enter(sag, TRYING, sag.share)
    elif is_due:
        sag.phase = WATCHING


@kernel
def end_play(sag: Sag, bias: Floats, is_undone: bool) -> None:
    add(bias, -1.0 if is_undone else 0.0, sag.trimmed)
    fill(sag.trimmed, 0.0)
    fill(sag.slack, 0.0)


@kernel
def take_up_play(sag: Sag, bias: Floats, trim: Floats, seconds: float) -> None:
    """Cheap gears swallow a trial. There the observer's `trim` goes on until the error falls, or it cannot be backlash.

    The trim is sent on top of the velocity, and the bias keeps it out of the steered joints.
    """
    size, is_stuck = norm(sag.lead), False
    if size < sag.slack_error - _TAKEN_UP:
        fill(sag.slack, 0.0)
    sag.slack_error = max(size, sag.slack_error) if norm(sag.slack) > 0.0 else size
    add(bias, seconds, trim)
    add(sag.trimmed, seconds, trim)
    add(sag.slack, seconds, trim)
    for joint in range(len(bias)):
        is_stuck |= abs(sag.slack[joint]) > _MOST_SLACK
    if is_stuck:
        copy(sag.tried, sag.trimmed)
        _enter(sag, HELD_BACK, -1.0)
        copy(sag.tried, sag.lead)
        end_play(sag, bias, False)


@kernel
def give_way(sag: Sag, bias: Floats, joints: Joints, due: Floats, shown: Floats, tips: list[Tip], count: int) -> None:
    """The setpoint comes toward the arm, and the arm moves off before it. No obstacle does that, so it needs no trial.

    A sender that builds its targets on the arm's own pose would follow the sag down. `due` and `shown` are the joints'
    averaged velocities, as sent and as seen.
    """
    lead = sag.lead
    size, speed = _size(tips, count, lead), _size(tips, count, shown)
    is_coming = -_inner(tips, count, joints.velocity, lead) > _ALIGNED * size * _size(tips, count, joints.velocity)
    leaving = -_inner(tips, count, shown, lead)
    if is_coming and sag.phase != HELD_BACK and leaving > _ALIGNED * max(size * speed, -_inner(tips, count, due, lead)):
        call_off(sag, bias)
        add(bias, -min(_ANOTHER * joints.timing.elapsed, leaving / speed**2), shown)
