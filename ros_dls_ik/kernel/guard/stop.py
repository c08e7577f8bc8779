"""The one predicted stop. The joints would brake together, on a straight line, and probes look along it.

At each probe, anything with a `distance` left, which the joints' velocity v uses up at `row . v`, gets a row:

    row . v <= approach_speed(distance - the distance to keep)

Together these hold a path that curves, however it does: one of the tangents points further out than the path. Rows only
ask, and the joints may lack the acceleration to obey. So a stop that would come too near, at any probe, begins at once.
Standing still keeps every row.
"""

import math
from typing import Annotated

from ..estimate.state import State
from ..joints import Joints, time_to_stop
from ..maths.inequalities import Inequalities, add_row
from ..maths.linear import clamp, dot, largest, norm
from ..maths.spatial import store, triple
from ..maths.tree import Tree, place
from ..mobile.plane import YAW, turned
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Ints, PerJoint, Pose, Struct, struct
from ..status import WORKSPACE_LIMIT
from .braking import approach_speed, reaction_time

# Where the estimate is, halfway, and at rest. A driver that smooths heads straight for the estimate, and so cuts
# the corners of its path: the last probe is halfway along that.
HERE, HALFWAY, END, BEHIND, PROBES = range(5)
_CUTTING = 0.02  # rad or m of a driver's backlog, from which it does so enough to matter
_USUAL_LAG = 0.7  # of the reaction time, for which the arm runs on before it brakes
_SWERVING = 0.02  # s, on top of a tick, that a jerk limit may take to end an acceleration
_LAST_RESORT = 0.5  # of a bound's margin that a stop may use up
_RETURN_SHARE = 0.02  # of the arm's speed, at which a margin that was lost in sliding is regained; at rest, none


@struct
class Probe(Struct):
    tree: Tree
    lead: float  # s of the present velocity by which it looks ahead
    is_used: bool


@struct
class Stop(Struct):
    rows: Inequalities
    probes: Annotated[list[Probe], PROBES]
    velocity: PerJoint  # that it starts from
    duration: float  # s of braking
    delay: float  # s in which a distance may be used up
    leap: float  # rad or m that a joint covers if it speeds up for one tick, and then brakes
    swerve: float  # share of the velocity by which it may turn, before a row that comes now can hold it

    # The tip that a bound is asked about, at one probe.
    probe: int
    pose: Pose
    jacobian: Annotated[Floats, 6, "joints"]
    row: PerJoint  # for the bound to fill

    # For each bound on each tip, in the order in which they come.
    slot: int
    distance: Annotated[Floats, "bounds"]  # now
    margin: Annotated[Floats, "bounds"]
    row_of: Annotated[Ints, "bounds"]
    best_margin: Annotated[Floats, "bounds", -math.inf]  # since it came to lack its margin; negative outside
    is_outside: bool


@kernel
def _place_probe(stop: Stop, index: int, joints: Joints, state: State) -> None:
    probe = stop.probes[index]
    for joint in range(len(stop.row)):  # one that nears its limit stops sooner than the others
        here = state.estimate[joint] + state.overrun[joint] - 0.5 * (index == BEHIND) * state.backlog[joint]
        low, high = joints.lower[joint] + joints.margin[joint], joints.upper[joint] - joints.margin[joint]
        stop.row[joint] = clamp(here + probe.lead * stop.velocity[joint], min(low, here), max(high, here))
    if joints.base_count:  # it brakes in its own axes, on an arc
        store(stop.row, 0, turned(0.5 * stop.row[YAW], triple(stop.row, 0)))
    place(probe.tree, stop.row)


@kernel
def predict_stop(stop: Stop, joints: Joints, state: State) -> None:
    """A steady stop covers half of the speed times its duration."""
    stop.duration = time_to_stop(joints)
    stop.delay = stop.duration + reaction_time(joints) + joints.timing.period
    gap = joints.timing.gap
    stop.swerve = (_SWERVING + gap) / (stop.duration + gap)
    stop.leap = 1.5 * gap * min(gap * largest(joints.max_acceleration), largest(joints.max_speed))
    for joint in range(len(stop.velocity)):
        stop.velocity[joint] = joints.velocity[joint] + state.leak[joint]
    stop.probes[END].lead = 0.5 * stop.duration + _USUAL_LAG * reaction_time(joints)
    stop.probes[HALFWAY].lead = 0.5 * stop.probes[END].lead
    stop.probes[HERE].is_used, stop.probes[BEHIND].is_used = True, largest(state.backlog) > _CUTTING
    stop.probes[HALFWAY].is_used = stop.probes[END].is_used = stop.duration > 0.0
    for index in range(PROBES):
        if stop.probes[index].is_used:
            _place_probe(stop, index, joints, state)


@kernel
def check(stop: Stop, distance: float, least: float, flag: int) -> None:
    """The one emergency brake: the stop may come no nearer than the `least`."""
    if not distance >= least:
        stop.rows.stop_flags |= flag


@kernel
def speed_allowed(stop: Stop, lead: float, room: float) -> float:
    """The bound on `stop.row`, at a probe that has so much room. Looking ahead has used some, which is given back."""
    return approach_speed(room + lead * dot(stop.row, stop.velocity), math.inf, stop.delay)


@kernel
def keep_within(stop: Stop, distance: float, margin: float) -> None:
    """For a bound on the tip in `stop.pose`, once `stop.row` is filled. Without a finite distance there is none."""
    if not distance < math.inf:
        return
    slot, bound = stop.slot, speed_allowed(stop, stop.probes[stop.probe].lead, distance - margin)
    stop.slot += 1
    if stop.probe != HERE:
        least = min(stop.best_margin[slot] - _LAST_RESORT * margin, stop.distance[slot] - _RETURN_SHARE * margin)
        check(stop, distance, least, WORKSPACE_LIMIT)
    else:
        lost = stop.best_margin[slot] - distance
        if lost > 0.0:
            bound = -min(lost / stop.delay, _RETURN_SHARE * norm(stop.row) * norm(stop.velocity))
        stop.distance[slot], stop.best_margin[slot] = distance, min(max(stop.best_margin[slot], distance), margin)
        stop.margin[slot], stop.row_of[slot] = margin, stop.rows.count
        stop.is_outside |= distance < 0.0
    add_row(stop.rows, stop.row, bound, WORKSPACE_LIMIT)
