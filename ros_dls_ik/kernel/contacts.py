"""Turns distances between shapes into limits on their speed of approach.

No distance is computed here. A survey keeps bounds on each pair's distance and asks for the pairs that
might matter; the caller answers with coal. One survey looks at the arm where it is, and one where a stop
would leave it, which catches what a linear prediction misses: curved paths and parts that swing round.
"""

import math
from typing import Annotated

from .compiler import kernel
from .limits import REACTION
from .linear import dot, fill
from .spatial import (
    Triple,
    column,
    compose,
    copy_pose,
    cross,
    difference,
    inner,
    length,
    minus,
    rotate,
    store,
    triple,
)
from .struct import Floats, Ints, Pose, Struct, struct
from .tree import Tree, node_motion, place

WITNESSES = 4  # a face resting on a face needs several points, and coal gives one at a time
_WATCHED = 0.02  # m beyond the clearance within which a pair always counts; less for a smaller clearance
_PRECISION = 5e-4  # m by which the least distance may be understated, beyond that
_SAME_POINT = 0.005  # m
_SAME_PLANE = 0.9999  # cosine
_REMEMBERED = 0.5  # s
_TELEPORT = 0.03  # m or rad in one tick, past which small-motion bounds do not hold
_AHEAD = 0.9  # of the clearance, for the end of a stop: its path curves a little even when passing by
_LAST_RESORT = 0.8  # of the clearance; a stop that would end nearer than this begins at once
_INSIDE = 1e-5  # m within the clearance from which that is reported; an arm that stops there comes this close
_PARALLEL = 2e-3  # rad between an axis and a normal, within which the joint only slides one shape past the other


@struct
class Contacts(Struct):
    """The shapes, their pairs, and this tick's constraints: rows @ velocity <= bounds."""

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
    clock: float

    rows: Annotated[Floats, "contacts", "joints"]
    bounds: Annotated[Floats, "contacts"]
    count: int
    must_brake: bool
    is_inside: bool  # some pair is nearer than its clearance
    nearest_pair: int
    distance: float


@struct
class Survey(Struct):
    tree: Tree
    lead: float  # s of the present velocity by which this survey looks ahead
    shape_in_base: Annotated[Floats, "shapes", 4, 4]
    moved: Annotated[Floats, "shapes", 6]
    pose: Pose
    at_least: Annotated[Floats, "pairs"]
    at_most: Annotated[Floats, "pairs"]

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


@kernel
def _into(pose: Floats, a: Triple) -> Triple:
    return inner(column(pose, 0), a), inner(column(pose, 1), a), inner(column(pose, 2), a)


@kernel
def _out_of(pose: Floats, point: Triple) -> Triple:
    x, y, z = rotate(pose, point)
    return x + pose[0, 3], y + pose[1, 3], z + pose[2, 3]


@kernel
def _relative_travel(contacts: Contacts, survey: Survey, first: int, second: int, between: Triple) -> float:
    """A bound on how far any point of the first shape moved this tick, seen from the second."""
    a, b = survey.moved[first], survey.moved[second]
    shift = minus(minus(triple(a, 0), triple(b, 0)), cross(triple(b, 3), between))
    return 1.05 * (length(shift) + contacts.radius[first] * length(minus(triple(a, 3), triple(b, 3))))


@kernel
def ask(contacts: Contacts, survey: Survey, q: Floats, clearance: float, horizon: float, nearest: bool) -> None:
    """List the pairs that could reach the clearance within `horizon` ticks, and perhaps the nearest one."""
    place(survey.tree, q)
    teleported = False
    for shape in range(contacts.shape_count):
        if contacts.node[shape] > 0:
            compose(survey.pose, survey.tree.node_in_base[contacts.node[shape]], contacts.shape_in_node[shape])
            difference(survey.moved[shape], survey.pose, survey.shape_in_base[shape])
            teleported |= dot(survey.moved[shape], survey.moved[shape]) > _TELEPORT**2
            copy_pose(survey.shape_in_base[shape], survey.pose)
    least = math.inf
    for pair in range(contacts.pair_count):
        survey.distance[pair] = -math.inf  # meanwhile: the distance within which the pair matters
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
        survey.distance[pair] = kept + min(kept, _WATCHED) + min(travel * horizon, 0.5)
        least = min(least, survey.at_most[pair] / kept)
        if nearest:
            contacts.held[pair] = min(max(contacts.held[pair], survey.at_least[pair]), kept)
    survey.asked_count = 0
    for pair in range(contacts.pair_count):
        bound = survey.at_least[pair]
        may_be_nearest = nearest and bound <= least * min(clearance, contacts.most_clearance[pair])
        is_vague = may_be_nearest and survey.at_most[pair] - bound > _PRECISION
        if bound == math.inf or not (is_vague or bound <= survey.distance[pair]):
            continue
        slot = survey.asked_count
        survey.asked[slot] = pair
        survey.asked_count += 1
        a, b = survey.shape_in_base[contacts.pairs[pair, 0]], survey.shape_in_base[contacts.pairs[pair, 1]]
        store(survey.translation[slot], 0, _into(b, minus(column(a, 3), column(b, 3))))
        for j in range(3):
            axis = _into(b, column(a, j))
            for i in range(3):
                survey.rotation[slot, i, j] = axis[i]


@kernel
def _approach_row(out: Floats, tree: Tree, first: int, second: int, point: Triple, normal: Triple) -> tuple[int, bool]:
    """The speed at which two nodes close along `normal`, for unit speed of each joint.

    Returns how many joints lie between them, and whether any can change the distance along `normal`.
    """
    fill(out, 0.0)
    joints, can_close = 0, False
    while first != second:  # their common ancestors move both alike
        node, sign = (first, 1.0) if first > second else (second, -1.0)
        if tree.source[node] < len(out):
            out[tree.source[node]] += sign * inner(normal, node_motion(tree, node, point)[0])
            axis = column(tree.node_in_base[node], 2)
            can_close |= (abs(inner(axis, normal)) if tree.slides[node] else length(cross(axis, normal))) > _PARALLEL
            joints += 1
        if first > second:
            first = tree.parent[first]
        else:
            second = tree.parent[second]
    return joints, can_close


@kernel
def _remember(survey: Survey, pair: int, point: Triple, normal: Triple, clock: float) -> None:
    oldest = 0
    for slot in range(WITNESSES):
        known = survey.witness[pair, slot]
        if length(minus(triple(known, 0), point)) < _SAME_POINT or inner(triple(known, 3), normal) < _SAME_PLANE:
            survey.expires[pair, slot] = 0.0
        if survey.expires[pair, slot] < survey.expires[pair, oldest]:
            oldest = slot
    store(survey.witness[pair, oldest], 0, point)
    store(survey.witness[pair, oldest], 3, normal)
    survey.expires[pair, oldest] = clock + _REMEMBERED


@kernel
def constrain(contacts: Contacts, survey: Survey, velocity: Floats, clearance: float, stop_time: float) -> None:
    """Add a row for each witness of each answered pair. Standing still keeps every row: none demands motion."""
    for slot in range(survey.asked_count):
        pair, distance = survey.asked[slot], survey.distance[slot]
        if not math.isfinite(distance + dot(survey.point[slot], survey.normal[slot])):
            contacts.must_brake = True
            continue
        survey.at_least[pair] = survey.at_most[pair] = distance
        first, second = contacts.pairs[pair, 0], contacts.pairs[pair, 1]
        a, b = survey.shape_in_base[first], survey.shape_in_base[second]
        nearest, normal = _out_of(b, triple(survey.point[slot], 0)), rotate(b, triple(survey.normal[slot], 0))
        kept = min(clearance, contacts.most_clearance[pair])
        if survey.lead == 0.0:
            contacts.held[pair] = min(max(contacts.held[pair], distance), kept)
        held = contacts.held[pair]
        _remember(
            survey,
            pair,
            _into(a, minus(nearest, column(a, 3))),
            triple(survey.normal[slot], 0),
            contacts.clock,
        )
        for witness in range(WITNESSES):
            if survey.expires[pair, witness] <= contacts.clock:
                continue
            if contacts.count == len(contacts.bounds):
                contacts.must_brake = True
                return
            point = _out_of(a, triple(survey.witness[pair, witness], 0))
            gap = distance + max(0.0, inner(normal, minus(nearest, point)))
            row = contacts.rows[contacts.count]
            joints, can_close = _approach_row(
                row, survey.tree, contacts.node[first], contacts.node[second], point, normal
            )
            # A shape on the first joint that only spins over its table is as near as it was mounted.
            contacts.is_inside |= survey.lead == 0.0 and distance < kept - _INSIDE and (can_close or joints > 1)
            if not can_close or dot(row, row) < 1e-12:
                continue
            predicted = survey.lead * dot(row, velocity)
            contacts.must_brake |= gap < _LAST_RESORT * held and predicted > 5e-4
            # Braking straight to rest covers half of speed * stop_time, so this keeps a factor of two.
            allowed = (gap + predicted - (_AHEAD * held if survey.lead > 0.0 else kept)) / (stop_time + REACTION)
            contacts.bounds[contacts.count] = max(allowed, 0.0)
            contacts.count += 1


@kernel
def find_nearest(contacts: Contacts, survey: Survey, clearance: float) -> None:
    """For its clearance, that is: links that are built close must not hide the obstacle that holds the arm."""
    least = math.inf
    for pair in range(contacts.pair_count):
        kept = min(clearance, contacts.most_clearance[pair])
        if survey.at_least[pair] < least * kept:
            least, contacts.distance, contacts.nearest_pair = survey.at_least[pair] / kept, survey.at_least[pair], pair
