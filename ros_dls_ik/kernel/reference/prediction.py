"""Runs ahead of a stream's newest sample, at the velocity that came with it, or else at the one that the samples show.

The reference is kept as an offset from the newest sample. Motion counts as a velocity only as far as the
interval before it showed the same, so a jump moves the reference at once and feeds nothing forward. Six-vectors
are m and rad in the base's axes. With w the bandwidth:

    d(velocity)/dt = w^2 * (slope * age - offset) + 2 w * (slope - velocity)
"""

from ..maths.linear import add, clamp, copy, fill, put
from ..maths.spatial import inner, length, minus, triple
from ..runtime.compiler import kernel
from ..runtime.struct import Spatial, Struct, struct
from ..timing import Timing

_LONGEST_INTERVAL = 0.25  # s; slower samples are separate targets
_WINDOW = 0.0075  # s; faster samples are pooled, as a tick of jitter would ruin their difference
_GROWTH = 1.5  # how much faster an interval may be than the one before
_PLAUSIBLE = (2.0, 6.0)  # m/s^2 and rad/s^2 that a smooth path may show between samples
_SLOWEST, _FASTEST = 12.0, 80.0  # 1/s, the filter's bandwidth
_BANDWIDTH_PER_RATE = 0.65  # 1/s for each Hz of samples; more would pass their steps on
_TOLD_BANDWIDTH = 6.0  # times that, when the slope is known and the samples only correct it
_STABLE = 0.4  # the most bandwidth times period that the filter's explicit steps bear
_STEADY = 0.5  # share of its speed by which a slope may change, for its trend to count
_INTERVAL_WEIGHT = 0.2  # of a new interval in their mean
_JITTER_MEMORY = 0.98  # of the worst lateness, for each sample
_JITTER_FLOOR = 0.01  # s that a sample may be late, beyond one interval
_JUMP = 4.0  # times what a smooth path explains, from which none of a step is smoothed
_HOLD_BACK = 0.1  # of an interval; it pays for the time that noticing a halt takes
_SPARSE = 0.1  # s between samples, from which the slope's trend is extrapolated too; at half of it, not at all


@struct
class Prediction(Struct):
    has_sample: bool
    is_told: bool  # the slope came with the sample
    head_start: float  # s by which such a sample was old when it came
    step: Spatial  # from the previous sample to the new one
    pooled: Spatial
    pooled_time: float
    last_slope: Spatial
    slope: Spatial  # the samples' believed velocity
    age: float  # s since the last sample that differed
    interval: float  # mean s between samples; 0 while there is no stream
    jitter: float
    offset: Spatial  # reference less newest sample
    velocity: Spatial  # of the reference


@kernel
def reset(stream: Prediction) -> None:
    fill(stream.step, 0.0)
    fill(stream.pooled, 0.0)
    fill(stream.last_slope, 0.0)
    fill(stream.slope, 0.0)
    fill(stream.offset, 0.0)
    fill(stream.velocity, 0.0)
    stream.pooled_time = stream.interval = stream.jitter = 0.0


@kernel
def _estimate_slope(stream: Prediction) -> None:
    put(stream.pooled, 1.0 / stream.pooled_time, stream.pooled)
    for part in (0, 3):
        now, before = triple(stream.pooled, part), triple(stream.last_slope, part)
        belief = clamp(_GROWTH * inner(now, before) / (inner(now, now) + 1e-300), 0.0, 1.0)
        steady = length(minus(now, before)) < _STEADY * min(length(now), length(before))
        trend = clamp(2.0 * stream.pooled_time / _SPARSE - 1.0, 0.0, 1.0) if steady else 0.0
        for i in range(part, part + 3):
            stream.slope[i] = belief * stream.pooled[i] + trend * (stream.pooled[i] - stream.last_slope[i])
    copy(stream.last_slope, stream.pooled)
    fill(stream.pooled, 0.0)
    stream.pooled_time = 0.0


@kernel
def _account_for_sample(stream: Prediction, period: float) -> None:
    """Account for a sample that lies `stream.step` from the previous one."""
    elapsed, stream.age, stream.has_sample = stream.age, 0.0, False
    if elapsed > _LONGEST_INTERVAL:
        reset(stream)
        return
    if stream.interval == 0.0:
        stream.interval = max(elapsed, period)
    else:
        stream.jitter = max(
            _JITTER_MEMORY * stream.jitter, min(elapsed - stream.interval, stream.interval + _JITTER_FLOOR)
        )
        stream.interval += _INTERVAL_WEIGHT * (elapsed - stream.interval)
        span = elapsed + 2.0 * period + stream.jitter
        for part in (0, 3):
            smooth = span * (2.0 * length(triple(stream.slope, part)) + _PLAUSIBLE[part // 3] * span)
            moved = length(triple(stream.step, part))
            # What a smooth path cannot explain is a jump, and takes the reference along.
            share = 1.0 if moved <= smooth else smooth / moved
            if moved > _JUMP * smooth:
                share = 0.0
            for i in range(part, part + 3):
                stream.offset[i] -= share * stream.step[i]
    add(stream.pooled, 1.0, stream.step)
    fill(stream.step, 0.0)
    stream.pooled_time += elapsed
    if stream.pooled_time >= _WINDOW and not stream.is_told:
        _estimate_slope(stream)


@kernel
def is_prediction_flowing(stream: Prediction, period: float) -> bool:
    return stream.interval > 0.0 and stream.age <= stream.interval + 0.5 * period + 2.0 * stream.jitter


@kernel
def predict(stream: Prediction, timing: Timing) -> bool:
    """Move the reference on by one tick: a critically damped filter on the extrapolated samples.

    True if a new stream has begun.
    """
    has_sample = stream.has_sample
    if has_sample:  # only now is it known how long after the last it came
        _account_for_sample(stream, timing.period)
    if is_prediction_flowing(stream, timing.period):
        period, per_rate = timing.elapsed, _BANDWIDTH_PER_RATE * (_TOLD_BANDWIDTH if stream.is_told else 1.0)
        bandwidth = min(clamp(per_rate / stream.interval, _SLOWEST, _FASTEST), _STABLE / period)
        ahead = stream.age + (stream.head_start if stream.is_told else -_HOLD_BACK * stream.interval)
        for i in range(6):
            stream.offset[i] += stream.velocity[i] * period
            gap = stream.slope[i] * ahead - stream.offset[i]
            stream.velocity[i] += period * bandwidth * (bandwidth * gap + 2.0 * (stream.slope[i] - stream.velocity[i]))
    else:
        fill(stream.offset, 0.0)
        fill(stream.velocity, 0.0)
        if stream.age > _LONGEST_INTERVAL and stream.interval > 0.0:
            reset(stream)
    return has_sample and stream.interval == 0.0
