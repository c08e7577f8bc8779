"""What a new sample is: the next of a smooth motion, a jump, or a glitch. Sizes are in m, by the task's metric.

Only motion that the samples before it explain is played, with a velocity. The rest moves the reference at once, and
the arm goes there as to any target. A sample far from all others counts only if more follow it, or none at all.
"""

import math

from ..maths.linear import add, clamp, dot, fill, put
from ..maths.spatial import copy_pose, difference, inner_by, size_by
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Pose, Spatial, Struct, struct
from ..timing import Timing
from .noise import forget_noise, measure_noise, sigma
from .sender import begin_sender, is_overtaken, time_sample, tolerance
from .stream import ESTABLISHED, LONGEST_INTERVAL, Stream, has_ended, is_overdue, play_behind, run_ahead

_SAME_POSE = 1e-24  # m^2 and rad^2; a repeated target is no new sample
_USUAL_ACCELERATION, _MOST_ACCELERATION = 1.0, 4.0  # m/s^2, of a motion that is played, and of one that is believed
_TURNING_SPEED = 0.75  # m/s at which a motion may turn round at once
_SMALL = 0.003  # m that are never a glitch
_NOISES = 8.0  # sigmas by which two noisy samples may differ
_UNKNOWN_NOISE, _NOISE_KNOWN = 0.02, 12  # m that are allowed for, until so many samples have shown the noise
_GLITCHES = 2  # in a row
_LEAST_DOUBT = 0.03  # s for which a contradiction is awaited
_REPEAT_MEMORY = 0.9  # of the longest wait for a repeat, kept at each
_VELOCITY_MEMORY, _PREDICTING_MEMORY = 0.06, 0.015  # s
_HOLD_BACK = 0.15  # of an interval, by which a prediction trails; it pays for the time that noticing a halt takes
_CRAWL = 0.05  # m/s that a still stream is taken to have, for judging how long a step took


@struct
class Sample(Struct):
    pose: Pose
    stamp: float = math.nan  # s on the servo's clock, or NaN
    has_twist: bool
    twist: Spatial
    is_certain: bool  # it is no glitch, however far it lies


@kernel
def _jump(stream: Stream, target: Floats, pose: Floats, stamp: float) -> None:
    copy_pose(target, pose)
    begin_sender(stream.sender, stamp)
    forget_noise(stream.noise)
    fill(stream.velocity, 0.0)
    stream.samples, stream.repeats, stream.doubts, stream.silence = 1, 0, 0, 0.0
    stream.is_held_up = stream.follower.is_playing = False


@kernel
def _is_plausible(stream: Stream, metric: Floats, period: float) -> bool:
    sender, step, velocity = stream.sender, stream.step, stream.velocity
    span = max(stream.silence, sender.interval) + 2.0 * sender.jitter + period
    speed = size_by(metric, velocity)
    onward = inner_by(metric, step, velocity) / (speed + 1e-300)
    along = clamp(onward, 0.0, 2.0 * speed * span)
    allowed = span * (min(1.5 * speed, _TURNING_SPEED) + _MOST_ACCELERATION * span) + _SMALL
    allowed += _NOISES * sigma(stream.noise, sender.interval) + _UNKNOWN_NOISE * (stream.samples < _NOISE_KNOWN)
    return inner_by(metric, step, step) - along * (2.0 * onward - along) <= allowed * allowed


@kernel
def _fits(stream: Stream, sample: Sample, metric: Floats, period: float) -> bool:
    """Whether a sample goes on from the last that was believed, and not from a doubted one."""
    if stream.doubts:
        difference(stream.other_step, sample.pose, stream.doubted)
        is_nearer = size_by(metric, stream.other_step) < size_by(metric, stream.step)
        if is_nearer and not is_overtaken(stream.sender, stream.doubted_stamp):
            return False
    return _is_plausible(stream, metric, period) and not is_overtaken(stream.sender, sample.stamp)


@kernel
def _believe(stream: Stream, sample: Sample, metric: Floats, timing: Timing) -> None:
    """Account for a sample that lies `stream.step` from the previous one."""
    sender, step, velocity, period = stream.sender, stream.step, stream.velocity, timing.period
    size = size_by(metric, step) + 1e-300
    seconds = time_sample(sender, stream.silence, sample.stamp, size / max(size_by(metric, velocity), _CRAWL), period)
    if 0.4 * sender.interval < seconds < 2.5 * sender.interval:
        measure_noise(stream.noise, step, seconds, metric)
    explained = 1.5 * max(inner_by(metric, step, velocity), 0.0) * seconds / size + _SMALL
    explained += _USUAL_ACCELERATION * min(seconds, sender.interval) ** 2 + _NOISES * sigma(
        stream.noise, sender.interval
    )
    memory = max(seconds, min(_PREDICTING_MEMORY if stream.runs_ahead else _VELOCITY_MEMORY, sender.span + period))
    memory = memory if stream.samples > 1 else max(seconds, period)
    put(velocity, 1.0 - seconds / memory, velocity)
    add(velocity, 1.0 / memory, step)
    if sample.has_twist:
        age = timing.time - sample.stamp  # a much older stamp is on some other clock
        run_ahead(stream, sample.pose, sample.twist, age if 0.0 < age < LONGEST_INTERVAL else 0.0, period)
    elif stream.samples > 1:  # two targets are not yet a motion
        put(step, min(1.0, explained / size), velocity if stream.runs_ahead else step)
        if stream.runs_ahead:
            run_ahead(stream, sample.pose, step, -_HOLD_BACK * sender.interval, period)
        else:
            play_behind(stream, sample.pose, step, seconds)
    stream.samples, stream.doubts, stream.silence = stream.samples + 1, 0, 0.0


@kernel
def _breaks_a_hold(stream: Stream, target: Floats, pose: Floats, place: Floats, metric: Floats, period: float) -> bool:
    """Whether a sample leaps from a pose that was being repeated. One that calls the arm back counts at once."""
    if stream.repeats + 1 < ESTABLISHED or (stream.samples >= ESTABLISHED and not is_overdue(stream, period)):
        return False
    if size_by(metric, stream.step) <= _MOST_ACCELERATION * stream.repeat_interval**2 + _UNKNOWN_NOISE:
        return False
    difference(stream.other_step, target, place)
    way = size_by(metric, stream.other_step)
    difference(stream.other_step, pose, place)
    return size_by(metric, stream.other_step) > way


@kernel
def _doubt(stream: Stream, sample: Sample) -> None:
    copy_pose(stream.doubted, sample.pose)
    stream.doubts, stream.doubted_stamp = stream.doubts + 1, sample.stamp


@kernel
def take_sample(stream: Stream, sample: Sample, target: Floats, place: Floats, metric: Floats, timing: Timing) -> bool:
    """`target` is the newest sample that was believed, and `place` the tip's pose. True if the target has jumped."""
    waited, stream.unheard, may_doubt = stream.unheard, 0.0, not sample.is_certain
    if waited > LONGEST_INTERVAL:
        stream.repeats = 0
    difference(stream.step, sample.pose, target)
    if dot(stream.step, stream.step) <= _SAME_POSE and stream.samples > 0:
        stream.doubts = 0
        if 0.0 < waited <= LONGEST_INTERVAL:
            stream.repeat_interval = max(waited, _REPEAT_MEMORY * stream.repeat_interval * (stream.repeats > 0))
            stream.repeats += 1
        return False
    if (
        may_doubt
        and stream.doubts < _GLITCHES
        and _breaks_a_hold(stream, target, sample.pose, place, metric, timing.period)
    ):
        _doubt(stream, sample)
        return False
    if stream.repeats and stream.samples < ESTABLISHED:
        stream.doubts = 0  # a slow sender's next step, repeated by a timer, may yet begin a stream
    stream.repeats = 0
    goes_on = stream.samples > 0 and not has_ended(stream)
    if goes_on and (stream.samples == 1 or _fits(stream, sample, metric, timing.period)):
        copy_pose(target, sample.pose)
        _believe(stream, sample, metric, timing)
        return False
    is_confirmed = stream.doubts >= _GLITCHES and stream.silence > (_GLITCHES + 0.5) * stream.sender.interval
    if may_doubt and goes_on and stream.samples >= ESTABLISHED and not is_confirmed:
        _doubt(stream, sample)
        return False
    _jump(stream, target, sample.pose, sample.stamp)
    return True


@kernel
def resolve_doubt(stream: Stream, target: Floats, period: float) -> bool:
    """A doubted sample that nothing has followed was the sender's last word, unless it was taken before the newest.

    True if the target has jumped.
    """
    next_due = 1.5 * stream.repeat_interval if stream.repeats else 0.0
    if stream.unheard <= max(stream.sender.interval + tolerance(stream.sender, period), next_due, _LEAST_DOUBT):
        return False
    if is_overtaken(stream.sender, stream.doubted_stamp):
        stream.doubts = 0
        return False
    _jump(stream, target, stream.doubted, stream.doubted_stamp)
    return True
