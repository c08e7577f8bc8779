"""The joints, as every stage of a tick sees them."""

import math
from typing import Annotated

from ..angles import wrapped
from .runtime.compiler import kernel
from .runtime.struct import Floats, Ints, PerJoint, Struct, struct
from .timing import Timing

LEASH = 0.1  # rad or m that a setpoint may lead a joint, beyond the travel that is under way
SLACK = 0.03  # of that, what sag may explain
_JERK_PHASES = 3.0  # times acceleration / jerk that a stop may take longer: unwinding, then ramping in and out
_SLOW_STOP = 10.0  # s for each rad/s, the cap on that, so that an arm at rest needs no time to stop

within_half_a_turn = kernel(wrapped)


@struct
class Joints(Struct):
    """The joints' limits and the motion last sent to them. Units are rad, or m for a sliding joint, and s."""

    timing: Timing
    wraps: Annotated[Ints, "joints"]  # 1 if a full turn changes nothing
    is_locked: Annotated[Ints, "joints"]
    any_is_locked: bool
    base_count: int  # so many of the first are a mobile base's, which `mobile/` moves; they are locked here
    in_use: PerJoint  # 1 for those that move a commanded tip; the others stay still
    lower: PerJoint
    upper: PerJoint
    margin: PerJoint
    lowest: PerJoint  # where the margins begin, or where the joint was found beyond that
    highest: PerJoint
    set_speed: PerJoint
    max_speed: PerJoint  # less than that while ticks are missed
    # Some robots permit only sqrt(2 * taper * distance) - taper * taper_time toward a position limit.
    taper: PerJoint  # rad/s^2; infinite if there is no such rule
    taper_time: PerJoint  # s
    set_acceleration: PerJoint
    set_jerk: PerJoint
    is_changing: bool  # `max_speed` and the next two have yet to reach what is set
    max_acceleration: PerJoint
    max_jerk: PerJoint
    # The two limits in force. A lowered limit waits until the joint can stop in time under it.
    granted_acceleration: PerJoint
    granted_jerk: PerJoint
    solved: PerJoint  # the velocity that the commands get, before any makeup and the limiter
    velocity: PerJoint
    acceleration: PerJoint
    unseen: PerJoint  # travel that was sent and has not shown, so that a joint with a frozen encoder may have made it
    most_strides: int  # so many ticks' braking may be made up for at once, within the robot's own limits
    at_limit: Annotated[Ints, "joints"]  # 1 if a position limit holds it back on this tick
    change: PerJoint  # the accelerations that the limiter plans


@kernel
def offset_to(joints: Joints, joint: int, goal: float, position: float) -> float:
    """goal - position, the short way round for a joint that wraps."""
    return within_half_a_turn(goal - position) if joints.wraps[joint] else goal - position


@kernel
def hold_locked(out: Floats, joints: Joints) -> None:
    """Zero the locked joints' entries in a velocity or a row: no task and no constraint can then make use of them."""
    for joint in range(len(out) if joints.any_is_locked else 0):
        if joints.is_locked[joint]:
            out[joint] = 0.0


@kernel
def time_to_stop(joints: Joints) -> float:
    """The s in which all joints can come to rest from the velocity last sent."""
    longest = 0.0
    for joint in range(len(joints.velocity)):
        speed, braking = abs(joints.velocity[joint]), joints.max_acceleration[joint]
        ramps = min(_JERK_PHASES * braking / joints.max_jerk[joint], _SLOW_STOP * speed)
        longest = max(longest, speed / braking + ramps)
    return longest / joints.timing.share


@kernel
def speed_scale(joints: Joints, base: Floats, extra: Floats) -> float:
    """The largest factor up to 1 for which base + factor * extra keeps the speed limits."""
    scale = 1.0
    for joint in range(len(extra)):
        room = joints.max_speed[joint] - (base[joint] if extra[joint] > 0.0 else -base[joint])
        if scale * abs(extra[joint]) > max(room, 0.0):
            scale = max(room, 0.0) / abs(extra[joint])
    return scale


@kernel
def span_of(joints: Joints, joint: int) -> float:
    """Its range, or one turn if that is less."""
    return min(joints.upper[joint] - joints.lower[joint], math.tau)


@kernel
def room_toward(joints: Joints, joint: int, position: float, direction: float) -> float:
    return joints.upper[joint] - position if direction > 0.0 else position - joints.lower[joint]
