"""Whether the joints do as they were told one lag ago. Three things are faults, once they have lasted:

- A joint, or the arm as a whole, makes next to none of its travel. A speed override and backlash only delay it.
- The arm moves in a way that is not its command at some lower speed.
- It keeps moving after a stop.

An arm that follows a setpoint yields to what it touches, some joints more than others. So it cannot go astray, and
only a joint that stands dead still while the setpoint runs to the end of its leash is stuck.
"""

import math

from ..guard.leash import LEASH
from ..joints import Joints, offset_to
from ..maths.linear import clamp, copy, dot, fill, norm
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from .encoders import COARSEST, PLAY
from .history import History, sent_lately
from .lag import LEAST_OVERRIDE

_GRACE = 0.03  # s by which the lag may be understated
_FLOOR = 0.02  # rad/s; a steady bias below this is no fault
_SLOW_TRAVEL = PLAY + COARSEST  # rad or m that must show in any case, however slowly they are asked for
_YIELDING = 0.8 * LEASH  # rad or m that a joint on a spring may be held back
_WINDOW = 0.06  # s, the least over which a joint's travel is judged
_AVERAGING = 0.1  # s over which velocities are averaged, so that slow readings even out
_MEMORY = 0.5  # s for which a fast command excuses a lagging joint
_ASTRAY = 0.7  # of the commanded speed
_STEADY = 0.7  # share of its speed that a stopped arm must keep up to count as running on; a late one slows faster


@struct
class Following(Struct):
    culprits: PerJoint  # 1 for a joint that made none of its travel while others did, until the fault is over

    # The history's sums at the last look.
    due: PerJoint
    shown: PerJoint

    # Each joint's window lasts until it has kept up, or is asked for nothing.
    asked: PerJoint
    made: PerJoint
    window_age: PerJoint
    behind_for: PerJoint
    has_crept: PerJoint  # 1 if its reading last changed by next to nothing, as when a command cancels a bias

    # The same for the arm as a whole.
    all_asked: PerJoint
    all_made: PerJoint
    all_behind_for: float

    due_velocity: PerJoint  # averaged, as is the next
    shown_velocity: PerJoint
    commanded_speed: float
    astray_for: float

    # From a stop until the arm is seen to stand still. After that, others may move it.
    is_settling: bool
    runs_on: bool
    settling_for: float  # s into the present window
    window_start: PerJoint
    last_travel: PerJoint  # over the window before

    not_due: PerJoint  # scratch


@kernel
def _start_window(following: Following) -> None:
    fill(following.all_asked, 0.0)
    fill(following.all_made, 0.0)
    following.all_behind_for = 0.0


@kernel
def _is_stuck(
    following: Following, joint: int, asked: float, made: float, seconds: float, timeout: float, has_setpoint: bool
) -> bool:
    if made != 0.0:
        following.has_crept[joint] = abs(made) < LEAST_OVERRIDE * abs(asked)
    following.asked[joint] += asked
    following.made[joint] += made
    following.window_age[joint] += seconds
    asked, made = abs(following.asked[joint]), following.made[joint] * math.copysign(1.0, following.asked[joint])
    age, made = following.window_age[joint], abs(made) if has_setpoint else made
    is_enough = made >= (LEAST_OVERRIDE if asked >= PLAY else 0.5) * asked  # less could be noise
    is_slow, is_frozen = asked <= _FLOOR * age, made == 0.0 and not following.has_crept[joint]
    if (is_slow and not is_frozen) or (is_enough and age >= _WINDOW):
        following.asked[joint] = following.made[joint] = following.window_age[joint] = 0.0
        following.behind_for[joint] = 0.0
    elif age >= _WINDOW and made < LEAST_OVERRIDE * asked:
        following.behind_for[joint] += seconds
    return following.behind_for[joint] > timeout and asked >= (
        _YIELDING if has_setpoint else _SLOW_TRAVEL if is_slow else PLAY
    )


@kernel
def _stands_still(following: Following, seconds: float, timeout: float, has_setpoint: bool) -> bool:
    asked, is_far = following.all_asked, False
    for joint in range(len(asked)):
        is_far |= abs(asked[joint]) >= _SLOW_TRAVEL
    following.all_behind_for += seconds
    has_sagged = has_setpoint and is_far and norm(following.all_made) >= 0.5 * norm(asked)  # in whatever direction
    if has_sagged or dot(following.all_made, asked) >= (LEAST_OVERRIDE if is_far else 0.5) * dot(asked, asked):
        _start_window(following)
    return is_far and following.all_behind_for > timeout


@kernel
def _is_astray(following: Following, speed: float, seconds: float, timeout: float) -> bool:
    due, shown = following.due_velocity, following.shown_velocity
    rising = speed > following.commanded_speed
    following.commanded_speed += (speed - following.commanded_speed) * min(
        1.0, seconds / (_AVERAGING if rising else _MEMORY)
    )
    override, square = clamp(dot(shown, due) / (dot(due, due) + 1e-300), 0.0, 1.0), 0.0
    for joint in range(len(due)):
        square += (shown[joint] - override * due[joint]) ** 2
    is_astray = math.sqrt(square) > max(_FLOOR, _ASTRAY * max(following.commanded_speed, norm(due)))
    following.astray_for = following.astray_for + seconds if is_astray else 0.0
    return following.astray_for > timeout


@kernel
def disobeys(
    following: Following,
    history: History,
    joints: Joints,
    lag: float,
    seconds: float,
    timeout: float,
    has_setpoint: bool,
    may_hold: bool,
) -> bool:
    """Call every few ticks, with the s since the last call. The velocity `may_hold` a target against a bias."""
    sent_lately(following.not_due, history, lag + _GRACE)
    average, is_stuck = min(1.0, seconds / _AVERAGING), False
    for joint in range(len(following.due)):
        due, shown = history.sent[joint] - following.not_due[joint], history.shown[joint]
        asked, made = due - following.due[joint], shown - following.shown[joint]
        following.due[joint], following.shown[joint] = due, shown
        following.due_velocity[joint] += average * (asked / seconds - following.due_velocity[joint])
        following.shown_velocity[joint] += average * (made / seconds - following.shown_velocity[joint])
        following.all_asked[joint] += asked
        following.all_made[joint] += made
        is_stuck |= _is_stuck(following, joint, asked, made, seconds, timeout, has_setpoint)
    if may_hold and not has_setpoint:
        _start_window(following)
    if is_stuck and norm(following.shown_velocity) > _FLOOR:
        for joint in range(len(following.due)):
            following.culprits[joint] = following.behind_for[joint] > 0.5 * timeout
    is_stuck |= _stands_still(following, seconds, timeout, has_setpoint)
    return (not has_setpoint and _is_astray(following, norm(joints.velocity), seconds, timeout)) or is_stuck


@kernel
def acquit(following: Following, may_go_on: bool) -> None:
    """Call while no command stands. A slow sender's twists expire, so their travel adds up while it `may_go_on`."""
    fill(following.shown_velocity, 0.0)
    following.astray_for = 0.0
    if not may_go_on:
        for sums in (following.asked, following.made, following.window_age, following.behind_for):
            fill(sums, 0.0)
        _start_window(following)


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
