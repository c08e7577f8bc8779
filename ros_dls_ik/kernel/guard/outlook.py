"""A tip as the bounds on it see it: where it is, where a stop would leave it, and halfway there.

A bound with a `distance` left, which the joints' velocity v uses up at `row . v`, gets a row in each of these:

    row . v <= approach_speed(distance - margin)

Together they hold a path that curves, however it does: one of the tangents points further out than the path.
"""

import math
from typing import Annotated

from ..joints import Joints, time_to_stop
from ..maths.inequalities import Inequalities, add_row
from ..maths.linear import clamp, copy, dot, norm
from ..maths.tree import Tree, place
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Pose, Struct, struct
from ..status import WORKSPACE_LIMIT
from .braking import approach_speed, reaction_time, stopping_lead

_LAST_RESORT = 0.5  # of the margin that a stop may use up; one that would use more begins at once
_RETURN_SHARE = 0.02  # of the arm's speed, at which a margin that was lost in sliding is regained; at rest, none


@struct
class Outlook(Struct):
    tree: Tree
    lead: float  # s of the present velocity by which it looks ahead
    delay: float  # s in which a distance may be used up
    velocity: PerJoint
    pose: Pose
    jacobian: Annotated[Floats, 6, "joints"]
    row: PerJoint  # scratch


@kernel
def look(outlook: Outlook, joints: Joints, q: Floats, overstated: Floats, share: float) -> None:
    """From that share of the way to the end of a stop. The joints are in fact `overstated` short of q."""
    stop_time = time_to_stop(joints)
    outlook.lead = share * stopping_lead(joints, stop_time)
    outlook.delay = stop_time + reaction_time(joints) + joints.timing.period
    copy(outlook.velocity, joints.velocity)
    for joint in range(len(q)):  # one that nears its limit stops sooner than the others
        here = q[joint] - overstated[joint]
        low, high = joints.lower[joint] + joints.margin[joint], joints.upper[joint] - joints.margin[joint]
        outlook.row[joint] = clamp(here + outlook.lead * joints.velocity[joint], min(low, here), max(high, here))
    place(outlook.tree, outlook.row)


@kernel
def keep_within(rows: Inequalities, outlook: Outlook, distance: float, margin: float, had: float) -> float:
    """Add `outlook.row`. `had` is how much of the margin the tip has had since it came to lack it; returns the same."""
    predicted = outlook.lead * dot(outlook.row, outlook.velocity)  # of the distance, that looking ahead has used
    bound = approach_speed(distance + predicted - margin, math.inf, outlook.delay)
    if outlook.lead == 0.0 and distance < had:
        bound = -min((had - distance) / outlook.delay, _RETURN_SHARE * norm(outlook.row) * norm(outlook.velocity))
    add_row(rows, outlook.row, bound, WORKSPACE_LIMIT)
    if outlook.lead == 0.0:
        return min(max(had, distance), margin)
    if distance < had - _LAST_RESORT * margin and predicted > 0.0:
        rows.stop_flags |= WORKSPACE_LIMIT
    return had
