"""Smooths a stream as much as its own noise needs.

With L the lag in s, the filter lies between Bessel's and Butterworth's:

    1 / (1 + L s + 0.44 (L s)^2 + 0.095 (L s)^3)

Noise of sigma on samples T apart leaves an acceleration of sqrt(15.3 sigma^2 T / L^5) rms, which is solved for L.
Sigma comes from the samples' fourth differences, which a smooth motion hardly has.
"""

import math
from typing import Annotated

from ..maths.linear import add, clamp, fill, norm
from ..maths.spatial import inner_by, size_by
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Spatial, Struct, struct

_SECOND, _THIRD = 0.44, 0.095
_NOISE_GAIN = 0.5 / (_THIRD * (_SECOND - _THIRD))
_LAG_AT_REST = (_NOISE_GAIN / 0.05**2) ** 0.2  # for each unit of roughness; it leaves 0.05 m/s^2
_LAG_IN_MOTION = (_NOISE_GAIN / 0.2**2) ** 0.2  # 0.2 m/s^2, which the motion's own acceleration hides
_RESTING, _MOVING = 0.015, 0.04  # m/s
_LONGEST_AT_REST = 0.3  # s
_LONGEST_IN_MOTION = 0.133  # s, with the waits for the next sample and the next tick; a hand notices more
_SPARSE = 0.045  # s between samples, from which their roughness is taken more for motion than for noise
_ROUNDING = 0.4  # of the interval, which rounds the corner at each sample
# An arm that is slow to stop trails a little more, and so overruns the last sample before a hold-up by less.
_STOP_SHARE, _PROMPT = 0.15, 0.05  # of its stopping time; but not beyond a lag of so many s in all
_SAMPLES_IN_HAND, _DENSE = 4.0, 0.005  # intervals that either may come to, less so many s each: dense streams need none
_LATE_SHARE = 0.5  # of the robot's lag; with less, a sender that builds on a late arm's pose makes it ring
_RISE_AT_REST, _RISE, _FALL = 2.0, 0.3, 0.12  # s of lag each second; in motion, the speed changes by that share
_MEMORY = 0.5  # s, of the roughness
_KEPT = 7  # differences, of which the median counts: a corner disturbs three
_SUBSTEP = 0.002  # s


@struct
class Smoothing(Struct):
    differences: Annotated[Floats, 3, 6]  # the samples' last velocity, its last change, and the last change of that
    squares: Annotated[Floats, _KEPT]  # a ring of sigma^2 T
    count: int  # of velocities
    roughness: float  # (sigma^2 T)^(1/5), averaged
    lag: float
    offset: Spatial  # output less input
    velocity: Spatial
    acceleration: Spatial


@kernel
def forget_noise(smoothing: Smoothing) -> None:
    fill(smoothing.squares, 0.0)
    smoothing.count, smoothing.roughness = 0, 0.0


@kernel
def settle(smoothing: Smoothing) -> None:
    fill(smoothing.offset, 0.0)
    fill(smoothing.velocity, 0.0)
    fill(smoothing.acceleration, 0.0)
    smoothing.lag = -1.0  # it may begin at any value


@kernel
def noise(smoothing: Smoothing, interval: float) -> float:
    """Sigma, in m by the metric."""
    return math.sqrt(smoothing.roughness**5 / (interval + 1e-9))


@kernel
def _median(values: Floats) -> float:
    median = math.inf
    for index in range(len(values)):
        below = 0
        for other in range(len(values)):
            below += values[other] <= values[index]
        if 2 * below > len(values):
            median = min(median, values[index])
    return median


@kernel
def measure_noise(smoothing: Smoothing, step: Floats, seconds: float, metric: Floats) -> None:
    square = 0.0
    for axis in range(6):
        value = step[axis] / seconds
        for order in range(3):
            smoothing.differences[order, axis], value = value, value - smoothing.differences[order, axis]
        square += (metric[axis] * value) ** 2
    smoothing.count += 1
    if smoothing.count > 3:  # a fourth difference has 70 times the variance, on each of three axes
        smoothing.squares[smoothing.count % _KEPT] = square * seconds**3 / 210.0
    if smoothing.count >= _KEPT:
        weight = max(1.0 / (smoothing.count - _KEPT + 1), min(seconds / _MEMORY, 0.5))
        smoothing.roughness += weight * (_median(smoothing.squares) ** 0.2 - smoothing.roughness)


@kernel
def least_lag(interval: float, stop_time: float, robot_lag: float) -> float:
    """What even a clean stream gets. `stop_time` is the arm's, from the stream's speed."""
    own = max(_ROUNDING * interval, min(_STOP_SHARE * stop_time, _PROMPT - interval))
    return max(min(own, _SAMPLES_IN_HAND * (interval - _DENSE)), _LATE_SHARE * robot_lag)


@kernel
def choose_lag(smoothing: Smoothing, metric: Floats, interval: float, least: float, seconds: float) -> None:
    roughness = smoothing.roughness / (1.0 + (interval / _SPARSE) ** 2)
    at_rest = min(_LAG_AT_REST * roughness, _LONGEST_AT_REST)
    in_motion = min(_LAG_IN_MOTION * roughness, _LONGEST_IN_MOTION - interval - 0.75 * seconds)
    moving = clamp((size_by(metric, smoothing.velocity) - _RESTING) / (_MOVING - _RESTING), 0.0, 1.0)
    lag = max(at_rest + moving * (in_motion - at_rest), least)
    set_lag(smoothing, lag, _RISE_AT_REST + moving * (_RISE - _RISE_AT_REST), seconds)


@kernel
def set_lag(smoothing: Smoothing, lag: float, rise: float, seconds: float) -> None:
    before = smoothing.lag
    smoothing.lag = lag if before < 0.0 else clamp(lag, before - _FALL * seconds, before + rise * seconds)


@kernel
def smooth(motion: Floats, smoothing: Smoothing, seconds: float) -> None:
    """Replace the input's motion over so many s by the output's. Implicit steps, so that any lag is stable."""
    steps = min(int(seconds / _SUBSTEP - 1e-6) + 1, 32)
    lag, step = smoothing.lag, seconds / steps
    inertia = _THIRD * lag**3 / step
    scale = 1.0 / (inertia + step * (step + lag) + _SECOND * lag * lag)
    for axis in range(6):
        offset, speed, change = smoothing.offset[axis], smoothing.velocity[axis], smoothing.acceleration[axis]
        for _ in range(steps):
            offset -= motion[axis] / steps
            change = scale * (inertia * change - offset - (step + lag) * speed)
            speed += step * change
            offset += step * speed
        motion[axis] += offset - smoothing.offset[axis]
        smoothing.offset[axis], smoothing.velocity[axis], smoothing.acceleration[axis] = offset, speed, change


@kernel
def stop_at_input(smoothing: Smoothing, metric: Floats, heading: Floats) -> None:
    """Take out what goes along `heading`. The filter would swing past an input that has halted, by a hair."""
    square = inner_by(metric, heading, heading) + 1e-300
    for state in (smoothing.offset, smoothing.velocity, smoothing.acceleration):
        add(state, -inner_by(metric, heading, state) / square, heading)


@kernel
def has_settled(smoothing: Smoothing) -> bool:
    return norm(smoothing.offset) + smoothing.lag * norm(smoothing.velocity) < 1e-7
