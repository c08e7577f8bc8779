"""What a new sample is: the next of a smooth motion, a jump, or a glitch. Sizes are in m, by the task's metric.

Only motion that the samples before it explain is played, with a velocity. The rest moves the reference at once, and
the arm goes there as to any target. A sample far from all others counts only if more follow it, or none at all.
"""

from ..maths.linear import add, clamp, dot, fill, put
from ..maths.spatial import copy_pose, difference, inner_by, size_by
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from .backlog import append, empty
from .cadence import begin_cadence, is_overtaken, time_sample, tolerance
from .playout import ESTABLISHED, LONGEST_INTERVAL, Playout, has_ended, is_overdue
from .smoothing import forget_noise, measure_noise, noise, settle

SAME_POSE = 1e-24  # m^2 and rad^2; a repeated target is no new sample
_USUAL_ACCELERATION, _MOST_ACCELERATION = 1.0, 4.0  # m/s^2, of a motion that is played, and of one that is believed
_TURNING_SPEED = 0.75  # m/s at which a motion may turn round at once
_SMALL = 0.003  # m that are never a glitch
_NOISES = 8.0  # sigmas by which two noisy samples may differ
_UNKNOWN_NOISE, _NOISE_KNOWN = 0.02, 12  # m that are allowed for, until so many samples have shown the noise
_GLITCHES = 2  # in a row
_LEAST_DOUBT = 0.03  # s for which a contradiction is awaited
_REPEAT_MEMORY = 0.9  # of the longest wait for a repeat, kept at each
_VELOCITY_MEMORY = 0.06  # s
_SPARE_MEMORY = 0.3  # s
_CRAWL = 0.05  # m/s that a still stream is taken to have, for judging how long a step took


@kernel
def _jump(playout: Playout, target: Floats, pose: Floats, stamp: float) -> None:
    copy_pose(target, pose)
    begin_cadence(playout.cadence, stamp)
    forget_noise(playout.smoothing)
    fill(playout.velocity, 0.0)
    playout.samples, playout.repeats, playout.doubts, playout.silence, playout.is_held_up = 1, 0, 0, 0.0, False


@kernel
def _is_plausible(playout: Playout, metric: Floats, period: float) -> bool:
    cadence, step, velocity = playout.cadence, playout.step, playout.velocity
    span = max(playout.silence, cadence.interval) + 2.0 * cadence.jitter + period
    speed = size_by(metric, velocity)
    along = clamp(inner_by(metric, step, velocity) / (speed + 1e-300), 0.0, 2.0 * speed * span)
    allowed = span * (min(1.5 * speed, _TURNING_SPEED) + _MOST_ACCELERATION * span) + _SMALL
    allowed += _NOISES * noise(playout.smoothing, cadence.interval)
    allowed += _UNKNOWN_NOISE if playout.samples < _NOISE_KNOWN else 0.0
    square = inner_by(metric, step, step) - 2.0 * along * inner_by(metric, step, velocity) / (speed + 1e-300)
    return square + along * along <= allowed * allowed


@kernel
def _fits(playout: Playout, pose: Floats, stamp: float, metric: Floats, period: float) -> bool:
    """Whether a sample goes on from the last that was believed, and not from a doubted one."""
    if playout.doubts:
        difference(playout.other_step, pose, playout.doubted)
        is_nearer = size_by(metric, playout.other_step) < size_by(metric, playout.step)
        if is_nearer and not is_overtaken(playout.cadence, playout.doubted_stamp):
            return False
    return _is_plausible(playout, metric, period) and not is_overtaken(playout.cadence, stamp)


@kernel
def _believe(playout: Playout, stamp: float, metric: Floats, period: float) -> None:
    """Account for a sample that lies `playout.step` from the previous one."""
    cadence, step, velocity = playout.cadence, playout.step, playout.velocity
    size, speed = size_by(metric, step), size_by(metric, velocity)
    seconds = time_sample(cadence, playout.silence, stamp, size / max(speed, _CRAWL), period)
    if 0.4 * cadence.interval < seconds < 2.5 * cadence.interval:
        measure_noise(playout.smoothing, step, seconds, metric)
    explained = 1.5 * max(inner_by(metric, step, velocity), 0.0) * seconds / (size + 1e-300) + _SMALL
    explained += _USUAL_ACCELERATION * min(seconds, cadence.interval) ** 2
    explained += _NOISES * noise(playout.smoothing, cadence.interval)
    memory = max(seconds, min(_VELOCITY_MEMORY, cadence.span + period)) if playout.samples > 1 else max(seconds, period)
    put(velocity, 1.0 - seconds / memory, velocity)
    add(velocity, 1.0 / memory, step)
    if playout.samples > 1:  # two targets are not yet a motion
        if not playout.is_playing:
            settle(playout.smoothing)
            playout.is_playing, playout.pace, playout.spare = True, 1.0, 0.0
        left = playout.backlog.time
        playout.spare = min(left, playout.spare + min(seconds / _SPARE_MEMORY, 1.0) * (left - playout.spare))
        put(step, min(1.0, explained / (size + 1e-300)), step)
        append(playout.backlog, step, seconds)
    playout.samples, playout.doubts, playout.silence = playout.samples + 1, 0, 0.0


@kernel
def _breaks_a_hold(
    playout: Playout, target: Floats, pose: Floats, place: Floats, metric: Floats, period: float
) -> bool:
    """Whether a sample leaps from a pose that was being repeated. One that calls the arm back counts at once."""
    if playout.repeats + 1 < ESTABLISHED or (playout.samples >= ESTABLISHED and not is_overdue(playout, period)):
        return False
    if size_by(metric, playout.step) <= _MOST_ACCELERATION * playout.repeat_interval**2 + _UNKNOWN_NOISE:
        return False
    difference(playout.other_step, target, place)
    way = size_by(metric, playout.other_step)
    difference(playout.other_step, pose, place)
    return size_by(metric, playout.other_step) > way


@kernel
def _doubt(playout: Playout, pose: Floats, stamp: float) -> None:
    copy_pose(playout.doubted, pose)
    playout.doubts, playout.doubted_stamp = playout.doubts + 1, stamp


@kernel
def _take_new(playout: Playout, target: Floats, pose: Floats, stamp: float, metric: Floats, period: float) -> bool:
    if playout.samples == 0 or has_ended(playout):
        empty(playout.backlog)
        playout.is_playing = False
        _jump(playout, target, pose, stamp)
        return True
    if playout.samples == 1 or _fits(playout, pose, stamp, metric, period):
        copy_pose(target, pose)
        _believe(playout, stamp, metric, period)
    elif playout.samples < ESTABLISHED or (
        playout.doubts >= _GLITCHES and playout.silence > (_GLITCHES + 0.5) * playout.cadence.interval
    ):
        _jump(playout, target, pose, stamp)
        return True
    else:
        _doubt(playout, pose, stamp)
    return False


@kernel
def take_sample(
    playout: Playout, target: Floats, pose: Floats, stamp: float, place: Floats, metric: Floats, period: float
) -> bool:
    """`target` is the newest sample that was believed, and `place` the tip's pose; `stamp` may be NaN.

    True if the target has jumped.
    """
    waited, playout.unheard = playout.unheard, 0.0
    if waited > LONGEST_INTERVAL:
        playout.repeats = 0
    difference(playout.step, pose, target)
    if dot(playout.step, playout.step) <= SAME_POSE and playout.samples > 0:
        playout.doubts = 0
        if 0.0 < waited <= LONGEST_INTERVAL:
            playout.repeat_interval = max(waited, _REPEAT_MEMORY * playout.repeat_interval * (playout.repeats > 0))
            playout.repeats += 1
        return False
    if playout.doubts < _GLITCHES and _breaks_a_hold(playout, target, pose, place, metric, period):
        _doubt(playout, pose, stamp)
        return False
    if playout.repeats and playout.samples < ESTABLISHED:
        playout.doubts = 0  # a slow sender's next step, repeated by a timer, may yet begin a stream
    playout.repeats = 0
    return _take_new(playout, target, pose, stamp, metric, period)


@kernel
def resolve_doubt(playout: Playout, target: Floats, period: float) -> bool:
    """A doubted sample that nothing has followed was the sender's last word, unless it was taken before the newest.

    True if the target has jumped.
    """
    next_due = 1.5 * playout.repeat_interval if playout.repeats else 0.0
    if playout.unheard <= max(playout.cadence.interval + tolerance(playout.cadence, period), next_due, _LEAST_DOUBT):
        return False
    if is_overtaken(playout.cadence, playout.doubted_stamp):
        playout.doubts = 0
        return False
    _jump(playout, target, playout.doubted, playout.doubted_stamp)
    return True
