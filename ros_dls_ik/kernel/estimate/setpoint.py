"""The positions that are sent to a robot that takes no velocities.

    position += velocity * period;   steered = position - bias

Such a robot is a spring: it stands short of its setpoint by its load over its stiffness. Tasks that steered its
readings would wind that spring up against a table, and ring on soft gains. So they steer `steered`, and `sag.py` finds
the bias. The readings still decide the constraints, the faults and the feedback.
"""

import math
from typing import Annotated

from ..joints import LEASH, SLACK, Joints, offset_to
from ..maths.linear import clamp, copy, fill, norm
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from ..timing import Timing

# s by which a trajectory outlasts its tick. The controller samples a cycle ahead, and would find it standing at its
# end; and it is no longer than the time that braking keeps in hand.
COASTING = 0.03

_DISTURBED = 0.002  # rad or m by which a joint has been moved, beyond its noise
# A position controller stands still through missed ticks. To leap afterwards would be a second jolt.
_SPREAD = 10.0  # periods over which the time is made up
_MOST_MISSED = 4.0  # ticks of one gap that are made up, or if it is more
_MOST_MISSED_TIME = 0.01  # s
_AVERAGING = 0.1  # s, for the feedback on the rest


@struct
class Setpoint(Struct):
    is_trajectory: bool  # two points are sent, and not one
    position: Annotated[Floats, "joints", math.nan]
    before: PerJoint  # when this tick began: a trajectory's first point
    ahead: PerJoint  # and its last
    bias: PerJoint
    stride: float  # s of the velocity by which it last moved
    behind: float  # ticks that are still to be made up

    # While nothing is sent, `position` is where a motion would start.
    is_released: bool = True
    awaits_caller: bool  # to say that it sends; otherwise it does from the first reading on
    readings: Annotated[Floats, 3, "joints"]  # the last ones, whose median no single bad one can move
    held: Annotated[Floats, "joints", math.nan]  # by the controller, by its own word; NaN if that is not known
    # As the last motion left them.
    kept: PerJoint
    kept_bias: PerJoint
    left_at: Annotated[Floats, "joints", math.inf]  # the readings; infinite if the setpoint may not have been kept

    # The ground that this motion has covered. A retreat never leaves it, whatever the readings say.
    least: PerJoint
    most: PerJoint
    is_unsettled: bool  # until the joints have had the time to arrive, or a retreat is over
    is_retreating: bool  # or has, since the last command
    retreat: PerJoint  # NaN for a joint that brakes as usual


@kernel
def note_reading(setpoint: Setpoint, measured: Floats, is_new: bool) -> None:
    for row in range(2, 0, -1):
        copy(setpoint.readings[row], measured if is_new else setpoint.readings[row - 1])
    copy(setpoint.readings[0], measured)


@kernel
def _median_reading(setpoint: Setpoint, joint: int) -> float:
    first, second = setpoint.readings[0, joint], setpoint.readings[1, joint]
    return clamp(setpoint.readings[2, joint], min(first, second), max(first, second))


@kernel
def take_over(setpoint: Setpoint, joints: Joints) -> bool:
    """Start from what the controller holds, if that is known and the joints are near it.

    Otherwise go on from the last motion, but for joints that something else has moved: those start where they are.
    True if all are as that motion left them.
    """
    is_told = are_as_left = True
    for joint in range(len(setpoint.held)):
        is_told &= abs(offset_to(joints, joint, setpoint.held[joint], _median_reading(setpoint, joint))) < LEASH
    for joint in range(len(setpoint.held)):
        reading = _median_reading(setpoint, joint)
        has_stayed = abs(reading - setpoint.left_at[joint]) < _DISTURBED
        start = setpoint.held[joint] if is_told else setpoint.kept[joint] if has_stayed else reading
        is_as_left = has_stayed and abs(start - setpoint.kept[joint]) < _DISTURBED
        are_as_left &= is_as_left
        setpoint.bias[joint] = setpoint.kept_bias[joint] if is_as_left else offset_to(joints, joint, start, reading)
        setpoint.position[joint] = setpoint.before[joint] = setpoint.ahead[joint] = start
    setpoint.is_released, setpoint.behind, joints.timing.delivered = setpoint.awaits_caller, 0.0, 1.0
    setpoint.is_unsettled = setpoint.is_retreating = False
    return are_as_left


@kernel
def release(setpoint: Setpoint, measured: Floats, is_kept: bool) -> None:
    """Nothing more is sent. Unless the controller keeps the last setpoint, that says nothing about the next."""
    if not setpoint.is_released:
        copy(setpoint.kept, setpoint.position)
        copy(setpoint.kept_bias, setpoint.bias)
        copy(setpoint.left_at, measured)
    if not is_kept:
        fill(setpoint.left_at, math.inf)
    setpoint.is_released, setpoint.is_unsettled = True, False


@kernel
def _count_loss(timing: Timing, seconds: float) -> None:
    if seconds > 1e-9 or timing.delivered < 1.0:
        elapsed = timing.elapsed
        share = timing.delivered + (elapsed * (1.0 - timing.delivered) - seconds) / max(_AVERAGING, elapsed)
        timing.delivered = share if share < 1.0 - 1e-4 else 1.0


@kernel
def _moved(setpoint: Setpoint, joints: Joints, joint: int, step: float) -> float:
    """A step from `before`, that goes no further outside the limits, and not past the end of a retreat."""
    before, end = setpoint.before[joint], setpoint.retreat[joint]
    moved = clamp(before + step, min(joints.lower[joint], before), max(joints.upper[joint], before))
    return clamp(moved, min(before, end), max(before, end)) if setpoint.is_retreating and end == end else moved


@kernel
def moved_for(setpoint: Setpoint, timing: Timing) -> float:
    """The s of the last velocity that the controller has passed on since."""
    return min(timing.elapsed, timing.period + COASTING) if setpoint.is_trajectory else setpoint.stride


@kernel
def follow_trajectory(setpoint: Setpoint, joints: Joints) -> None:
    """Over missed ticks a controller has followed the last trajectory, and must not be pulled back."""
    timing = joints.timing
    if not setpoint.is_trajectory or setpoint.is_released:
        return
    followed = moved_for(setpoint, timing)
    for joint in range(len(setpoint.position)):
        step = (setpoint.position[joint] - setpoint.before[joint]) * (followed / timing.period)
        setpoint.position[joint] = _moved(setpoint, joints, joint, step)
    _count_loss(timing, timing.elapsed - followed)


@kernel
def _regain_ticks(setpoint: Setpoint, joints: Joints) -> float:
    """For bare positions: the ticks of the velocity to send now, to regain missed ones within the speed limits."""
    timing, fastest = joints.timing, 1e-9
    missed = timing.elapsed / timing.period - 1.0
    if missed == 0.0 and setpoint.behind < 1e-6:
        _count_loss(timing, 0.0)
        return 1.0
    for joint in range(len(joints.velocity)):
        fastest = max(fastest, abs(joints.velocity[joint]) / joints.set_speed[joint])
    spread = max(_SPREAD * timing.share, 1.0)  # the ticks that will run in that time
    behind = setpoint.behind + min(missed, max(_MOST_MISSED, _MOST_MISSED_TIME / timing.period))
    behind = min(behind, spread * clamp(1.0 / fastest - 1.0, 0.0, _MOST_MISSED))
    _count_loss(timing, (setpoint.behind + missed - behind) * timing.period)
    setpoint.behind = behind - behind / spread
    return 1.0 + behind / spread


@kernel
def move(setpoint: Setpoint, joints: Joints) -> None:
    """After the limiter."""
    period = joints.timing.period
    setpoint.stride = period if setpoint.is_trajectory else period * _regain_ticks(setpoint, joints)
    if not setpoint.is_unsettled:
        copy(setpoint.least, setpoint.position)
        copy(setpoint.most, setpoint.position)
    for joint in range(len(setpoint.position)):
        before, step = setpoint.position[joint], joints.velocity[joint] * setpoint.stride
        if setpoint.is_retreating and setpoint.retreat[joint] == setpoint.retreat[joint]:
            step = math.copysign(joints.set_speed[joint] * period, setpoint.retreat[joint] - before)
        setpoint.before[joint] = before
        position = setpoint.position[joint] = _moved(setpoint, joints, joint, step)
        setpoint.ahead[joint] = _moved(setpoint, joints, joint, (position - before) * (1.0 + COASTING / period))
        setpoint.least[joint] = min(setpoint.least[joint], position)
        setpoint.most[joint] = max(setpoint.most[joint], position)
        setpoint.is_unsettled |= position != before


@kernel
def _way_back(setpoint: Setpoint, joints: Joints, joint: int, measured: Floats) -> float:
    position = setpoint.position[joint]
    wanted = offset_to(joints, joint, measured[joint], position - setpoint.bias[joint])
    return clamp(wanted, setpoint.least[joint] - position, setpoint.most[joint] - position)


@kernel
def withdraw(setpoint: Setpoint, joints: Joints, measured: Floats, culprits: Floats) -> None:
    """Return to joints that did not follow, lest they leap when they are free: to the `culprits`, or else to all."""
    if setpoint.is_retreating or not setpoint.is_unsettled:  # the place is chosen once, or sag would be chased down
        return
    setpoint.is_retreating, is_for_all = True, norm(culprits) == 0.0
    for joint in range(len(measured)):
        back = setpoint.position[joint] + _way_back(setpoint, joints, joint, measured)
        setpoint.retreat[joint] = back if is_for_all or culprits[joint] else math.nan


@kernel
def settle(
    setpoint: Setpoint, joints: Joints, measured: Floats, culprits: Floats, is_seen: bool, may_go_on: bool
) -> bool:
    """Once the joints have had the time to arrive. True if they stayed so far behind that it now withdraws."""
    behind, has_moved = 0.0, False
    for joint in range(len(measured)):
        has_moved |= setpoint.position[joint] != setpoint.before[joint]
        if is_seen and not setpoint.is_retreating:
            behind = max(behind, abs(_way_back(setpoint, joints, joint, measured)))
    # A slow sender's next command may yet show that the joints are stuck.
    setpoint.is_unsettled = has_moved or behind > (_DISTURBED if may_go_on else SLACK)
    if behind > SLACK:
        withdraw(setpoint, joints, measured, culprits)
    return behind > SLACK
