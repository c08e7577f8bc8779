"""The last stage of every tick: no velocity leaves without keeping position, speed, acceleration and jerk.

Earlier stages plan to brake at half the acceleration limit (`braking.py`), so that this one has
something in reserve. It does not depend on them: it admits a state only if the joint can still stop from it.
"""

import math

from ..joints import Joints, time_to_stop
from ..maths.linear import clamp, dot
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from ..status import ACCELERATION_LIMIT, JOINT_LIMIT

_LAST_RESERVE = 0.6  # of the reaction time, which the last check still keeps in hand
_EASING = 0.3  # s that the stopping time may grow in a second
_BISECTIONS = 12  # they find the strongest safe acceleration to 1/4096 of the range
_AT_REST = 1e-12  # rad/s


@kernel
def adopt_limits(joints: Joints, gradually: bool) -> None:
    """Take on a changed rate or settings. Among shapes, the stopping time must grow no faster than the arm adapts."""
    timing = joints.timing
    if not joints.is_changing and timing.share == 1.0:
        return
    least = 1.0 - _EASING * timing.elapsed / (time_to_stop(joints) + timing.reaction) if gradually else 0.0
    joints.is_changing = timing.share < 1.0
    for joint in range(len(joints.velocity)):
        joints.max_speed[joint] = math.sqrt(timing.share) * joints.set_speed[joint]  # a stop then needs no more room
        joints.max_acceleration[joint] = max(joints.set_acceleration[joint], least * joints.max_acceleration[joint])
        joints.max_jerk[joint] = max(joints.set_jerk[joint], least * joints.max_jerk[joint])
        joints.is_changing |= joints.max_acceleration[joint] != joints.set_acceleration[joint]


@kernel
def _landing_acceleration(gap: float, jerk: float, period: float) -> float:
    """The acceleration that, wound down to zero tick by tick, changes the velocity by exactly `gap`."""
    total, step = abs(gap) / period, jerk * period
    if total <= step:
        return gap / period
    ticks = math.floor(0.5 * (math.sqrt(1.0 + 8.0 * total / step) - 1.0))
    return math.copysign(total / (ticks + 1.0) + 0.5 * step * ticks, gap)


@kernel
def _excursion(speed: float, acceleration: float, braking: float, jerk: float) -> float:
    """An upper bound on how far forward the joint gets during its quickest stop."""
    distance = 0.0
    if acceleration > 0.0:
        time = acceleration / jerk
        distance = time * (speed + acceleration * time / 3.0)
        speed += 0.5 * acceleration * time
    if speed <= 0.0:
        return 0.0
    return max(distance, 0.0) + 0.5 * speed * (speed / braking + braking / jerk)


@kernel
def _can_stop(joints: Joints, joint: int, position: float, acceleration: float, braking: float, jerk: float) -> bool:
    """Whether the joint can take this acceleration and still stop halfway into the margin, or where it is."""
    timing, reserve = joints.timing, 0.5 * joints.margin[joint]
    speed, braking = joints.velocity[joint] + acceleration * timing.period, min(braking, joints.taper[joint])
    late = timing.gap + joints.taper_time[joint] + _LAST_RESERVE * timing.reaction
    for sign in (1.0, -1.0):
        room = joints.upper[joint] - position if sign > 0.0 else position - joints.lower[joint]
        room -= max(sign * joints.unseen[joint], 0.0)
        excursion = _excursion(sign * speed, sign * acceleration, braking, jerk)
        if excursion > 0.0 and max(sign * speed, 0.0) * late + excursion / timing.share > max(room - reserve, 0.0):
            return False
    return True


@kernel
def _grant_limits(joints: Joints, joint: int, position: float) -> None:
    braking, jerk = joints.max_acceleration[joint], joints.max_jerk[joint]
    if braking == joints.granted_acceleration[joint] and jerk == joints.granted_jerk[joint]:
        return
    now = joints.acceleration[joint]
    raised = braking >= joints.granted_acceleration[joint] and jerk >= joints.granted_jerk[joint]
    peak = abs(joints.velocity[joint]) + 0.5 * now * now / jerk
    calm = abs(now) <= braking and (peak <= joints.max_speed[joint] or abs(now) <= jerk * joints.timing.period)
    if raised or (calm and _can_stop(joints, joint, position, now, braking, jerk)):
        joints.granted_acceleration[joint], joints.granted_jerk[joint] = braking, jerk


@kernel
def closing_rate(joints: Joints, gap: Floats) -> float:
    """The share of a gap in velocity that the joints can close in a second, all alike and without passing its end."""
    slowest = stiffest = 1e-300
    for joint in range(len(gap)):
        slowest = max(slowest, abs(gap[joint]) / joints.max_acceleration[joint])
        stiffest = max(stiffest, abs(gap[joint]) / joints.max_jerk[joint])
    return min(1.0 / slowest, _landing_acceleration(1.0, 1.0 / stiffest, joints.timing.period))


@kernel
def _plan_change(joints: Joints, wanted: Floats) -> bool:
    """Set `change` to accelerations that head straight for `wanted`. True if they cannot get there at once.

    All joints are scaled alike, so the tip keeps its direction while it speeds up or slows down.
    """
    change, period = joints.change, joints.timing.period
    for joint in range(len(wanted)):
        change[joint] = wanted[joint] - joints.velocity[joint]
    rate, share = closing_rate(joints, change), 1.0
    for joint in range(len(wanted)):
        change[joint] = rate * change[joint] - joints.acceleration[joint]
        if share * abs(change[joint]) > joints.granted_jerk[joint] * period:
            share = joints.granted_jerk[joint] * period / abs(change[joint])
    for joint in range(len(wanted)):
        change[joint] = joints.acceleration[joint] + share * change[joint]
    return rate * period * share < 1.0 - 1e-9


@kernel
def _stride(joints: Joints, q: Floats, wanted: Floats) -> int:
    """Move `joints.velocity` toward `wanted` for one period, or for less if the tick came early."""
    period, seconds = joints.timing.period, min(joints.timing.period, joints.timing.elapsed)
    for joint in range(len(q)):
        _grant_limits(joints, joint, q[joint])
    status = ACCELERATION_LIMIT if _plan_change(joints, wanted) else 0
    for joint in range(len(q)):
        speed, previous = joints.velocity[joint], joints.acceleration[joint]
        braking, jerk = joints.granted_acceleration[joint], joints.granted_jerk[joint]
        low, high = max(-braking, previous - jerk * period), min(braking, previous + jerk * period)
        # Above a lowered speed limit, the planned change already slows the joint.
        top = max(joints.max_speed[joint], abs(speed))
        chosen = joints.change[joint]
        if abs(chosen) * (abs(chosen) + 2.0 * jerk * period) > 2.0 * jerk * (top - abs(speed)):  # it may get that fast
            slower = _landing_acceleration(-top - speed, jerk, period)
            chosen = clamp(chosen, slower, _landing_acceleration(top - speed, jerk, period))
        chosen = clamp(chosen, low, high)
        if not _can_stop(joints, joint, q[joint], chosen, braking, jerk):
            safe = clamp(_landing_acceleration(-speed, jerk, period), low, high)
            for _ in range(_BISECTIONS):
                middle = 0.5 * (safe + chosen)
                if _can_stop(joints, joint, q[joint], middle, braking, jerk):
                    safe = middle
                else:
                    chosen = middle
            if abs(safe - joints.change[joint]) > 1e-6:
                joints.at_limit[joint] = 1
                status |= JOINT_LIMIT
            chosen = safe
        if seconds < period:
            chosen = clamp(chosen, previous - jerk * seconds, previous + jerk * seconds)
        speed = clamp(speed + chosen * seconds, -top, top)
        joints.velocity[joint] = 0.0 if abs(speed) < _AT_REST else speed
        joints.acceleration[joint] = chosen
    return status


@kernel
def advance(joints: Joints, q: Floats, wanted: Floats) -> int:
    """Move `joints.velocity` toward `wanted`. Only braking makes up for missed ticks. Returns status flags."""
    status, due = 0, min(joints.most_strides, int(joints.timing.elapsed / joints.timing.period + 1e-6))
    while True:
        status |= _stride(joints, q, wanted)
        due -= 1
        if due <= 0 or not (
            status & JOINT_LIMIT or dot(wanted, joints.velocity) < dot(joints.velocity, joints.velocity)
        ):
            return status
