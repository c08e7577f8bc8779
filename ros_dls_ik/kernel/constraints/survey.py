"""Finds the pairs of shapes whose distance could matter on this tick.

No distance is computed here. A survey keeps bounds on each pair's distance, widens them by how far the shapes have
moved, and asks for the pairs that might be near; the caller answers with coal. One survey looks at the arm where it
is, and one where a stop would leave it, which catches what a linear prediction misses: curved paths and parts that
swing round.
"""

import math
from typing import Annotated

from ..joints import Joints, time_to_stop
from ..maths.linear import add, copy, dot
from ..maths.spatial import Triple, column, compose, copy_pose, cross, difference, into, length, minus, store, triple
from ..maths.tree import Tree, place
from ..runtime.compiler import kernel, stage
from ..runtime.struct import Floats, Ints, PerJoint, Pose, Struct, struct
from .braking import reaction_time

WITNESSES = 4  # a face resting on a face needs several points, and coal gives one at a time
_WATCHED = 0.02  # m beyond the clearance within which a pair always counts; less for a smaller clearance
_FURTHEST = 0.5  # m more, at most, for a pair that closes fast
_PRECISION = 5e-4  # m by which the least distance may be understated, beyond that
_TELEPORT = 0.03  # m or rad in one tick, past which small-motion bounds do not hold
_CURVING = 1.05  # covers the second order of such a small motion
_LOOK_AHEAD_FROM = 0.02  # s of stopping time; a quicker stop is as good as straight
_USUAL_LAG = 0.7  # of the reaction time, for where a stop would end


@struct
class Contacts(Struct):
    """The shapes, and the pairs of them that are checked."""

    node: Annotated[Ints, "shapes"]
    shape_in_node: Annotated[Floats, "shapes", 4, 4]
    radius: Annotated[Floats, "shapes"]  # about the shape's origin, which lies inside it
    shape_count: int
    pairs: Annotated[Ints, "pairs", 2]  # the first moves with the robot
    most_clearance: Annotated[Floats, "pairs"]  # m; links that are built close together get less than the setting
    # m: the clearance, or for a pair that began inside it, as much of it as the pair has had since
    held: Annotated[Floats, "pairs"]
    pair_count: int
    is_incomplete: bool  # shapes of the moving links are missing
    clock: float  # s, for the age of witnesses
    nearest_pair: int  # -1 if none is checked
    distance: float  # m, of that pair


@struct
class Survey(Struct):
    """The pairs' distances in one posture."""

    tree: Tree
    q: PerJoint
    lead: float  # s of the present velocity by which this survey looks ahead
    shape_in_base: Annotated[Floats, "shapes", 4, 4]
    moved: Annotated[Floats, "shapes", 6]  # since the last tick: m and rad, in the base's axes
    at_least: Annotated[Floats, "pairs"]  # m; infinite for a pair that is not in use
    at_most: Annotated[Floats, "pairs"]
    matters_within: Annotated[Floats, "pairs"]

    # Questions, then their answers, all in the frame of the pair's second shape.
    asked: Annotated[Ints, "pairs"]
    asked_count: int
    rotation: Annotated[Floats, "pairs", 3, 3]
    translation: Annotated[Floats, "pairs", 3]
    distance: Annotated[Floats, "pairs"]
    point: Annotated[Floats, "pairs", 3]  # on the first shape
    normal: Annotated[Floats, "pairs", 3]  # from the first toward the second

    # Points on the first shape that were lately nearest, each with the normal that it had.
    witness: Annotated[Floats, "pairs", WITNESSES, 6]
    expires: Annotated[Floats, "pairs", WITNESSES]

    # Scratch.
    pose: Pose
    row: PerJoint


@kernel
def _relative_travel(contacts: Contacts, survey: Survey, first: int, second: int, between: Triple) -> float:
    """A bound on how far any point of the first shape moved this tick, seen from the second."""
    a, b = survey.moved[first], survey.moved[second]
    shift = minus(minus(triple(a, 0), triple(b, 0)), cross(triple(b, 3), between))
    return _CURVING * (length(shift) + contacts.radius[first] * length(minus(triple(a, 3), triple(b, 3))))


@kernel
def _ask(contacts: Contacts, survey: Survey, clearance: float, horizon: float, nearest: bool) -> None:
    """List the pairs that could reach the clearance within `horizon` ticks, and perhaps the nearest one."""
    place(survey.tree, survey.q)
    teleported = False
    for shape in range(contacts.shape_count):
        if contacts.node[shape] > 0:
            compose(survey.pose, survey.tree.node_in_base[contacts.node[shape]], contacts.shape_in_node[shape])
            difference(survey.moved[shape], survey.pose, survey.shape_in_base[shape])
            teleported |= dot(survey.moved[shape], survey.moved[shape]) > _TELEPORT**2
            copy_pose(survey.shape_in_base[shape], survey.pose)
    least = math.inf
    for pair in range(contacts.pair_count):
        if survey.at_least[pair] == math.inf:  # an empty obstacle slot
            continue
        first, second = contacts.pairs[pair, 0], contacts.pairs[pair, 1]
        between = minus(column(survey.shape_in_base[first], 3), column(survey.shape_in_base[second], 3))
        travel = math.inf if teleported else _relative_travel(contacts, survey, first, second, between)
        apart = length(between)
        survey.at_least[pair] = max(
            survey.at_least[pair] - travel, apart - contacts.radius[first] - contacts.radius[second]
        )
        survey.at_most[pair] = min(survey.at_most[pair] + travel, apart)
        kept = min(clearance, contacts.most_clearance[pair])
        survey.matters_within[pair] = kept + min(kept, _WATCHED) + min(travel * horizon, _FURTHEST)
        least = min(least, survey.at_most[pair] / kept)
        if nearest:
            contacts.held[pair] = min(max(contacts.held[pair], survey.at_least[pair]), kept)
    survey.asked_count = 0
    for pair in range(contacts.pair_count):
        bound = survey.at_least[pair]
        may_be_nearest = nearest and bound <= least * min(clearance, contacts.most_clearance[pair])
        is_vague = may_be_nearest and survey.at_most[pair] - bound > _PRECISION
        if bound == math.inf or not (is_vague or bound <= survey.matters_within[pair]):
            continue
        slot = survey.asked_count
        survey.asked[slot] = pair
        survey.asked_count += 1
        a, b = survey.shape_in_base[contacts.pairs[pair, 0]], survey.shape_in_base[contacts.pairs[pair, 1]]
        store(survey.translation[slot], 0, into(b, minus(column(a, 3), column(b, 3))))
        for j in range(3):
            axis = into(b, column(a, j))
            for i in range(3):
                survey.rotation[slot, i, j] = axis[i]


@stage
def ask_distances(contacts: Contacts, surveys: list[Survey], joints: Joints, q: Floats, clearance: float) -> int:
    """Returns how many distances the caller must supply. A steady stop covers half of speed times stopping time."""
    stop_time, reaction, asked = time_to_stop(joints), reaction_time(joints), 0
    horizon = (0.5 * stop_time + reaction) / joints.timing.elapsed
    for index in range(2):
        survey = surveys[index]
        survey.lead, survey.asked_count = index * (0.5 * stop_time + _USUAL_LAG * reaction), 0
        if index == 0 or stop_time > _LOOK_AHEAD_FROM:
            copy(survey.q, q)
            add(survey.q, survey.lead, joints.velocity)
            _ask(contacts, survey, clearance, horizon, index == 0)
        asked += survey.asked_count
    return asked


@kernel
def find_nearest(contacts: Contacts, survey: Survey, clearance: float) -> None:
    """For its clearance, that is: links that are built close must not hide the obstacle that holds the arm."""
    least = math.inf
    for pair in range(contacts.pair_count):
        kept = min(clearance, contacts.most_clearance[pair])
        if survey.at_least[pair] < least * kept:
            least, contacts.distance, contacts.nearest_pair = survey.at_least[pair] / kept, survey.at_least[pair], pair
