"""How much a stream is smoothed: as much as its own noise needs.

Noise of sigma on samples T apart leaves the follower's filter an acceleration of sqrt(15.3 sigma^2 T / L^5) rms, which
is solved for its lag L. Sigma comes from the samples' fourth differences, which a smooth motion hardly has.

That is for trackers, which send at 60 Hz or more. A slower sender may be a policy that builds on the arm's own pose.
Lag would cost it travel, so its lag does not depend on its noise.
"""

import math
from typing import Annotated

from ..maths.linear import clamp, fill
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Struct, struct
from .follower import SECOND, THIRD

_NOISE_GAIN = 0.5 / (THIRD * (SECOND - THIRD))
_SHAKE_AT_REST, _SHAKE_IN_MOTION = 0.05, 0.2  # m/s^2 that are left; a motion's own acceleration hides more
_RESTING, _MOVING = 0.015, 0.04  # m/s
_LONGEST_AT_REST = 0.3  # s
_LONGEST_IN_MOTION = 0.133  # s, with the waits for the next sample and the next tick; a hand notices more
_TRACKER, _POLICY = 1.0 / 56.0, 1.0 / 52.0  # s between samples, up to which noise counts, and from which it does not
_ROUNDING = 0.3  # of the interval, which rounds the corner at each sample
# An arm that is slow to stop trails a little more, and so overruns the last sample before a hold-up by less.
_STOP_SHARE, _PROMPT = 0.15, 0.05  # of its stopping time; but not beyond a lag of so many s in all
_SAMPLES_IN_HAND, _DENSE = 4.0, 0.005  # intervals that either may come to, less so many s each: dense streams need none
_LATE_SHARE = 0.5  # of the robot's lag; with less, a sender that builds on a late arm's pose makes it ring
_RISE_AT_REST, _RISE, _FALL = 2.0, 0.3, 0.12  # s of lag each second; in motion, the speed changes by that share
_MEMORY = 0.5  # s, of the roughness
_KEPT = 7  # differences, of which the median counts: a corner disturbs three


@struct
class Noise(Struct):
    differences: Annotated[Floats, 3, 6]  # the samples' last velocity, its last change, and the last change of that
    squares: Annotated[Floats, _KEPT]  # a ring of sigma^2 T
    count: int  # of velocities
    roughness: float  # (sigma^2 T)^(1/5), averaged


@kernel
def forget_noise(noise: Noise) -> None:
    fill(noise.squares, 0.0)
    noise.count, noise.roughness = 0, 0.0


@kernel
def sigma(noise: Noise, interval: float) -> float:
    """In m, by the metric."""
    return math.sqrt(noise.roughness**5 / (interval + 1e-9))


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
def measure_noise(noise: Noise, step: Floats, seconds: float, metric: Floats) -> None:
    square = 0.0
    for axis in range(6):
        value = step[axis] / seconds
        for order in range(3):
            noise.differences[order, axis], value = value, value - noise.differences[order, axis]
        square += (metric[axis] * value) ** 2
    noise.count += 1
    if noise.count > 3:  # a fourth difference has 70 times the variance, on each of three axes
        noise.squares[noise.count % _KEPT] = square * seconds**3 / 210.0
    if noise.count >= _KEPT:
        weight = max(1.0 / (noise.count - _KEPT + 1), min(seconds / _MEMORY, 0.5))
        noise.roughness += weight * (_median(noise.squares) ** 0.2 - noise.roughness)


@kernel
def least_lag(interval: float, stop_time: float, robot_lag: float) -> float:
    """What even a clean stream gets. `stop_time` is the arm's, from the stream's speed."""
    own = max(_ROUNDING * interval, min(_STOP_SHARE * stop_time, _PROMPT - interval))
    return max(min(own, _SAMPLES_IN_HAND * (interval - _DENSE)), _LATE_SHARE * robot_lag)


@kernel
def choose_lag(noise: Noise, before: float, least: float, interval: float, speed: float, seconds: float) -> float:
    """The filter's next lag, for a reference with this speed. If the one `before` is negative, it may be any."""
    roughness = noise.roughness * clamp((_POLICY - interval) / (_POLICY - _TRACKER), 0.0, 1.0)
    at_rest = min((_NOISE_GAIN / _SHAKE_AT_REST**2) ** 0.2 * roughness, _LONGEST_AT_REST)
    in_motion = min(
        (_NOISE_GAIN / _SHAKE_IN_MOTION**2) ** 0.2 * roughness, _LONGEST_IN_MOTION - interval - 0.75 * seconds
    )
    moving = clamp((speed - _RESTING) / (_MOVING - _RESTING), 0.0, 1.0)
    lag, rise = max(at_rest + moving * (in_motion - at_rest), least), _RISE_AT_REST + moving * (_RISE - _RISE_AT_REST)
    return lag if before < 0.0 else clamp(lag, before - _FALL * seconds, before + rise * seconds)
