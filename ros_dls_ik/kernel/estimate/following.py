"""Whether the joints do as they were told. Travel that is due is compared with travel that shows, and these are faults:

- The arm stands still under its command, or one joint does. A speed override and backlash only delay them.
- The arm moves faster than it was told, or another way.
- It keeps moving after a stop.

An arm that follows a setpoint yields to what it touches, some joints more than others. So only a joint that stands dead
still is stuck, and only one of the fastest is astray, if it moves away from its setpoint.
"""

import math

from ..joints import LEASH, Joints, offset_to
from ..maths.linear import clamp, copy, dot, fill, largest, norm
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from .encoders import MOST_SLACK, PLAY
from .fit import LEAST_OVERRIDE
from .response import Response, lately_asked, noise_speed
from .state import State

_FLOOR = 0.02  # rad/s; a steady error below this is no fault
_YIELDING = 0.8 * LEASH  # rad or m that a joint on a spring may be held back
_WINDOW = 0.06  # s, the least over which a joint's travel is judged
_ASTRAY = 0.2  # of the speed that was lately asked for
_DRIVEN = 0.5  # of that, from which a joint is among the fastest
_RINGING = 0.4  # of the time counts, on a spring whose joints do not stray alike: a soft arm overshoots so
_STEADY = 0.7  # share of its speed that a stopped arm must keep up to count as running on; a late one slows faster
_STRIDE, _STRIDE_NOISES = 5e-4, 12.0  # rad or m, and noises on top, that count as progress
_HALTED_SHARE = 0.15  # of the timeout without any, after which a moving arm has halted; a setpoint runs on meanwhile
_HALTED_READINGS = 3  # and so many readings, and strides; fewer may be a driver that was held up


@struct
class Following(Struct):
    culprits: PerJoint  # 1 for a joint that made none of its travel while others did, until the fault is over
    astray_for: float  # s

    # Each joint's window lasts until it has kept up, or is asked for nothing.
    asked: PerJoint
    made: PerJoint
    window_age: PerJoint
    behind_for: PerJoint

    # Since the arm last made progress.
    anchor: PerJoint  # the readings then
    stride: float  # the length of that progress
    pace: PerJoint  # the velocity that it had, or the least that it has been slowed to
    still_for: float  # s
    readings: int  # new ones, if the caller can tell
    owed: PerJoint  # travel that was due
    missed: float  # travel at the pace

    # From a stop until the arm is seen to stand still. After that, others may move it.
    is_settling: bool
    runs_on: bool
    settling_for: float  # s into the present window
    window_start: PerJoint
    last_travel: PerJoint  # over the window before


@kernel
def _is_stuck(following: Following, response: Response, joint: int, seconds: float, is_spring: bool) -> bool:
    """Whether the joint has missed enough travel. `behind_for` says for how long."""
    following.asked[joint] += response.asked[joint]
    following.made[joint] += response.made[joint]
    following.window_age[joint] += seconds
    asked, age = abs(following.asked[joint]), following.window_age[joint]
    made = following.made[joint] * math.copysign(1.0, following.made[joint] if is_spring else following.asked[joint])
    is_enough = made >= (LEAST_OVERRIDE if asked >= PLAY else 0.5) * asked  # less could be noise
    if (asked <= _FLOOR * age and made != 0.0) or (is_enough and age >= _WINDOW):
        early, owed = following.made[joint] - following.asked[joint], response.under_way[joint]
        following.made[joint] = clamp(early, min(owed, 0.0), max(owed, 0.0))  # a light joint is prompter than the arm
        following.asked[joint] = following.window_age[joint] = following.behind_for[joint] = 0.0
    elif age >= _WINDOW and made < LEAST_OVERRIDE * asked:
        following.behind_for[joint] += seconds
    return asked >= (_YIELDING if is_spring else MOST_SLACK)


@kernel
def _note_progress(following: Following, measured: Floats, stride: float) -> None:
    copy(following.anchor, measured)
    fill(following.owed, 0.0)
    following.stride, following.still_for, following.readings, following.missed = stride, 0.0, 0, 0.0


@kernel
def _stands_still(
    following: Following, response: Response, joints: Joints, state: State, seconds: float, timeout: float
) -> tuple[bool, bool]:
    """Whether the arm has halted in mid-move, and whether it has missed more than backlash could swallow."""
    following.still_for += seconds
    stride, pace, least = 0.0, following.pace, _STRIDE + _STRIDE_NOISES * state.noise
    for joint in range(len(pace)):
        stride = math.hypot(stride, offset_to(joints, joint, state.measured[joint], following.anchor[joint]))
        following.owed[joint] += response.asked[joint]
    if stride >= least:
        for joint in range(len(pace)):
            pace[joint] = offset_to(joints, joint, state.measured[joint], following.anchor[joint]) / following.still_for
        _note_progress(following, state.measured, stride)
    for joint in range(len(pace)):
        sign = math.copysign(1.0, pace[joint])
        asked = min(sign * response.velocity[joint], sign * response.asked[joint] / seconds)
        pace[joint] = sign * max(min(abs(pace[joint]), asked), 0.0)
    following.missed += seconds * norm(pace)
    has_halted = following.missed > max(least / LEAST_OVERRIDE, _HALTED_READINGS * following.stride)
    has_halted &= following.readings >= _HALTED_READINGS and following.still_for > _HALTED_SHARE * timeout
    is_far = largest(following.owed) >= max(MOST_SLACK, least / LEAST_OVERRIDE)
    return has_halted, is_far and following.still_for > timeout + state.lag


@kernel
def is_standing(response: Response, state: State) -> bool:
    return norm(response.shown_velocity) < _FLOOR + noise_speed(state)


@kernel
def _straying(response: Response, state: State, is_spring: bool) -> float:
    """The rate at which the time astray counts; 0 if the arm is not."""
    excess, asked = 0.0, lately_asked(response)
    for joint in range(len(response.excess)):
        is_driven = abs(response.due_velocity[joint]) > max(_DRIVEN * asked, _FLOOR)
        if not is_spring or (is_driven and state.lead[joint] * response.excess[joint] < 0.0):
            excess = max(excess, abs(response.excess[joint]))
    if excess <= max(_FLOOR + noise_speed(state), _ASTRAY * asked):
        return 0.0
    return _RINGING if is_spring and norm(response.unasked) > _ASTRAY * norm(response.excess) else 1.0


@kernel
def disobeys(
    following: Following,
    response: Response,
    joints: Joints,
    state: State,
    seconds: float,
    timeout: float,
    is_spring: bool,
    has_targets: bool,
) -> bool:
    """Call after `compare`."""
    is_stuck = False
    for joint in range(len(following.asked)):
        is_stuck |= _is_stuck(following, response, joint, seconds, is_spring) and following.behind_for[joint] > timeout
    if is_stuck and not is_standing(response, state):
        for joint in range(len(following.asked)):
            following.culprits[joint] = following.behind_for[joint] > 0.5 * timeout
    has_halted, has_stood = _stands_still(following, response, joints, state, seconds, timeout)
    if has_targets and not is_spring:  # it may be holding them against a leak that the noise hides
        fill(following.owed, 0.0)
    rate = _straying(response, state, is_spring)
    following.astray_for = following.astray_for + rate * seconds if rate > 0.0 else 0.0
    return is_stuck or has_halted or has_stood or following.astray_for > timeout


@kernel
def reset_following_check(following: Following, measured: Floats, may_go_on: bool) -> None:
    """Call while no motion is judged. A slow sender's twists expire, so their travel adds up while it `may_go_on`."""
    following.astray_for = following.missed = 0.0
    fill(following.pace, 0.0)
    if not may_go_on:
        for sums in (following.asked, following.made, following.window_age, following.behind_for):
            fill(sums, 0.0)
        _note_progress(following, measured, 0.0)


@kernel
def expect_standstill(following: Following, lag: float) -> None:
    """Call while velocities are being sent."""
    following.is_settling, following.runs_on, following.settling_for = True, False, -lag - 1e-9


@kernel
def watch_standstill(following: Following, joints: Joints, measured: Floats, timeout: float) -> None:
    """Call while none are. Sets `runs_on` if the arm moves as steadily in the second half of `timeout` as before."""
    if following.settling_for < 0.0:  # the stop is not due yet
        copy(following.window_start, measured)
        fill(following.last_travel, 0.0)
    following.settling_for += joints.timing.elapsed
    if not following.is_settling or following.settling_for < 0.5 * timeout:
        return
    before, along = dot(following.last_travel, following.last_travel), 0.0
    for joint in range(len(measured)):
        travel = offset_to(joints, joint, measured[joint], following.window_start[joint])
        along += travel * following.last_travel[joint]
        following.last_travel[joint] = travel
    following.is_settling = norm(following.last_travel) > _FLOOR * following.settling_for
    following.runs_on = following.is_settling and (following.runs_on or along > _STEADY * before)
    copy(following.window_start, measured)
    following.settling_for = 0.0
