"""Keeps shapes apart. For a point p on the first of a pair and the unit normal n toward the second, in the base:

    n . (velocity of p, relative to the second) <= approach_speed(distance - clearance)

A shape has no braking limit of its own, so its delay is the time that the joints need to stop. Standing still keeps
every row: none demands motion.
"""

import math

from ...maths.inequalities import add_row
from ...maths.linear import dot, fill
from ...maths.spatial import Triple, column, cross, inner, into, length, minus, out_of, rotate, store, triple
from ...maths.tree import Tree, node_motion
from ...runtime.compiler import kernel
from ...runtime.struct import Floats
from ...status import COLLISION
from ..stop import HERE, PROBES, Stop, check, speed_allowed
from .pairs import WITNESSES, Contacts, Survey

_SAME_POINT = 0.005  # m within which a witness replaces an older one
_SAME_PLANE = 0.9999  # cosine between two normals, below which the older witness no longer holds
_REMEMBERED = 0.5  # s
_AHEAD = 0.9  # of the clearance, along a stop: its path curves a little even when passing by
_LAST_RESORT = 0.8  # of the clearance; a stop that would come nearer than this begins at once
_CLOSING = 5e-4  # m of approach during that stop, below which the pair is only passing by
_INSIDE = 1e-5  # m within the clearance from which that is reported; an arm that stops there comes this close
_PARALLEL = 2e-3  # rad between an axis and a normal, within which the joint only slides one shape past the other


@kernel
def approach_row(out: Floats, tree: Tree, first: int, second: int, point: Triple, normal: Triple) -> tuple[int, bool]:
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
def _add_rows(stop: Stop, contacts: Contacts, surveys: list[Survey], index: int, clearance: float) -> bool:
    """A row for each witness of each answered pair. True if any pair is inside its clearance."""
    survey, here, is_inside = surveys[index], surveys[HERE], False
    for slot in range(survey.asked_count):
        pair, distance = survey.asked[slot], survey.distance[slot]
        if not math.isfinite(distance + dot(survey.point[slot], survey.normal[slot])):
            check(stop, math.nan, 0.0, COLLISION)
            continue
        survey.at_least[pair] = distance
        survey.at_most[pair] = distance if slot < survey.for_coal else distance + survey.doubt[slot]
        first, second = contacts.pairs[pair, 0], contacts.pairs[pair, 1]
        a, b = survey.shape_in_base[first], survey.shape_in_base[second]
        nearest, normal = out_of(b, triple(survey.point[slot], 0)), rotate(b, triple(survey.normal[slot], 0))
        kept = min(clearance, contacts.most_clearance[pair])
        if index == HERE:
            contacts.held[pair] = min(max(contacts.held[pair], distance), kept)
        else:
            kept = _AHEAD * contacts.held[pair]
            check(stop, distance, min(_LAST_RESORT * contacts.held[pair], here.at_least[pair] - _CLOSING), COLLISION)
        _remember(survey, pair, into(a, minus(nearest, column(a, 3))), triple(survey.normal[slot], 0), contacts.clock)
        for witness in range(WITNESSES):
            if survey.expires[pair, witness] <= contacts.clock:
                continue
            point, nodes = out_of(a, triple(survey.witness[pair, witness], 0)), contacts.node
            between, can_close = approach_row(stop.row, survey.probe.tree, nodes[first], nodes[second], point, normal)
            # A shape on the first joint that only spins over its table is as near as it was mounted.
            is_inside |= distance < kept - _INSIDE and (can_close or between > 1)
            if can_close and dot(stop.row, stop.row) >= 1e-12:
                room = distance + max(0.0, inner(normal, minus(nearest, point))) - kept
                add_row(stop.rows, stop.row, speed_allowed(stop, survey.probe.lead, room), COLLISION)
    return is_inside


@kernel
def keep_apart(stop: Stop, contacts: Contacts, surveys: list[Survey], seconds: float, clearance: float) -> int:
    """Add the rows for the distances that the caller has supplied. Returns status flags."""
    contacts.clock += seconds
    flags = 0
    for index in range(PROBES):
        if _add_rows(stop, contacts, surveys, index, clearance) and index == HERE:
            flags = COLLISION
    return flags
