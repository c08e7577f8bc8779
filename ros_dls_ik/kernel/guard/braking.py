"""The one law by which the arm slows down for anything: a joint limit, a shape or a target.

Something that moves at v, starts to brake `delay` later and then slows at `braking` covers

    distance = v * delay + v^2 / (2 * braking)

so that solving for v gives the speed from which it stops in time. With a delay, the last stretch is an exponential.
"""

import math

from ..joints import Joints
from ..runtime.compiler import kernel
from ..runtime.struct import Floats

BRAKING_SHARE = 0.5  # of the acceleration limit; the rest is the limiter's reserve
_JERK_DELAY = 1.5  # times acceleration / jerk that a joint needs to go from speeding up to braking


@kernel
def approach_speed(distance: float, braking: float, delay: float) -> float:
    """Zero without any distance left. `braking` may be infinite; `delay`, in s, must be above 0."""
    distance = min(max(distance, 0.0), 1e30)
    return 2.0 * distance / (delay + math.sqrt(delay * delay + 2.0 * distance / braking))


@kernel
def speed_within(most: float, distance: float, braking: float, delay: float) -> float:
    """min(most, approach_speed), without the square root while the end is far."""
    if 2.0 * braking * (distance - most * delay) >= most * most:
        return most
    return min(most, approach_speed(distance, braking, delay))


@kernel
def reaction_time(joints: Joints) -> float:
    """The s for which the arm may run on unchecked, beyond one period."""
    return joints.timing.reaction + joints.timing.gap - joints.timing.period


@kernel
def joint_delay(joints: Joints, joint: int) -> float:
    """The s from deciding to brake until the joint is sent its full deceleration."""
    timing = joints.timing
    return timing.gap + _JERK_DELAY * joints.max_acceleration[joint] / (joints.max_jerk[joint] * timing.share)


@kernel
def arrival_scale(joints: Joints, velocity: Floats, gain: float, share: float) -> float:
    """The factor on `gain` times a remaining travel that lets every joint stop at its end, on a share of its limit."""
    scale, share = 1.0, share * joints.timing.share
    for joint in range(len(velocity)):
        speed, braking = abs(velocity[joint]), share * joints.max_acceleration[joint]
        allowed = speed_within(speed, speed / gain, braking, joint_delay(joints, joint))
        if speed > 1e-9 and scale * speed > allowed:
            scale = allowed / speed
    return scale
