"""Decides whether a reading of the joints is believed. One that is not is used for nothing.

A reading must be finite, near the joints' range, and no further from the last than the joints can have moved. An arm
at rest may really be somewhere new, as after a simulator's reset: that is believed once the readings have stayed there.
"""

import math

from ..joints import Joints, offset_to
from ..maths.linear import copy
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from .observer import Observer
from .state import State

GOOD, NEW, JUMPED, ABSURD = range(4)  # a reading; a new one is believed, but says nothing of the motion

_JUMP = 0.1  # rad or m, beyond what the joint could have travelled
_UNSEEN = 0.15  # s that the caller may have stalled between two steps
_OUTSIDE = math.tau  # rad or m beyond a limit; a joint that counts its turns differently is no further out
_LARGEST = 1e9  # rad or m
_CONFIRMED = 0.1  # s for which readings must stay at a new place
_LONGEST_WAY = 3.0  # s, the most that is allowed on top of that for the way there
_DOUBTED = 0.25  # s after a jump and back, as two publishers that disagree take turns


@struct
class Screen(Struct):
    speed: PerJoint  # the robot's own limits: others may move it faster than the servo does
    is_wary: bool  # of a jump at rest too
    is_fresh: bool = True  # this step's reading is not the last one again
    waited: float  # s since the last fresh one
    verdict: int  # on that one
    suspect: PerJoint  # the last that jumped
    suspect_for: float  # s for which the readings have stayed near it
    doubt: float  # s that are left of `_DOUBTED`


@kernel
def _is_absurd(joints: Joints, measured: Floats) -> bool:
    is_sane = True
    for joint in range(len(measured)):
        is_sane &= abs(measured[joint]) < _LARGEST
        is_sane &= joints.lower[joint] - _OUTSIDE < measured[joint] < joints.upper[joint] + _OUTSIDE
    return not is_sane


@kernel
def _time_short(screen: Screen, joints: Joints, measured: Floats, last: Floats, expected: Floats, age: Floats) -> float:
    """The s more that the joints would have needed to get here from the `last` reading, or from the `expected` one."""
    longest = 0.0
    for joint in range(len(measured)):
        jump = abs(offset_to(joints, joint, measured[joint], last[joint]))
        if jump > _JUMP:
            jump = min(jump, abs(offset_to(joints, joint, measured[joint], expected[joint])))
            reach = screen.speed[joint] * screen.waited + joints.set_speed[joint] * age[joint]
            reach += _JUMP + _UNSEEN * abs(joints.velocity[joint])
            longest = max(longest, (jump - reach) / screen.speed[joint])
    return longest


@kernel
def judge(screen: Screen, joints: Joints, state: State, observer: Observer, is_resting: bool, is_spring: bool) -> int:
    """A setpoint will start from a new place, so there the joints must also have had the time to get to it."""
    measured, age = state.measured, observer.age
    screen.waited += joints.timing.elapsed
    screen.doubt = max(screen.doubt - joints.timing.elapsed, 0.0)
    if not screen.is_fresh and screen.verdict >= JUMPED:
        return screen.verdict
    verdict = ABSURD if _is_absurd(joints, measured) else GOOD if state.has_started else NEW
    short = _time_short(screen, joints, measured, observer.previous, state.estimate, age) if verdict == GOOD else 0.0
    if short > 0.0:
        has_stayed = _time_short(screen, joints, measured, screen.suspect, screen.suspect, age) == 0.0
        screen.suspect_for = screen.suspect_for + screen.waited if has_stayed and screen.verdict == JUMPED else 0.0
        copy(screen.suspect, measured)
        is_confirmed = screen.suspect_for >= _CONFIRMED + (min(short, _LONGEST_WAY) if is_spring else 0.0)
        verdict = NEW if is_resting and (is_confirmed or not screen.is_wary) else JUMPED
    if verdict == GOOD and screen.verdict == JUMPED:
        screen.doubt = _DOUBTED
    screen.verdict = verdict
    if screen.is_fresh:
        screen.waited = 0.0
    return verdict
