"""Finds the pairs of shapes whose distance could matter on this tick.

A survey keeps bounds on each pair's distance, widens them by how far the shapes have moved, and asks for the pairs
that might be near. The caller answers with coal, except for pairs that are only passing by (`planes.py`). There is one
at each probe of the predicted stop, which catches what a linear prediction misses: curved paths and parts that swing
round. Where there are too many pairs or questions for that, `crowd.py` chooses among them.
"""

import math

from ...joints import Joints
from ...maths.linear import dot
from ...maths.spatial import column, compose, copy_pose, difference, into, minus, store
from ...runtime.compiler import kernel
from ..stop import END, HALFWAY, HERE, PROBES, Stop
from .crowd import choose_questions, take_stock
from .pairs import MOST_QUERIES, PRECISION, Contacts, Survey, origins_apart, relative_travel, watched_within
from .planes import answer_by_planes, spare_coal

_FURTHEST = 0.5  # m beyond the watched distance, at most, within which a pair that closes fast matters
_TELEPORT = 0.03  # m or rad in one tick, past which small-motion bounds do not hold
_LOOK_AHEAD_FROM = 0.02  # s of braking
_STRAIGHT = 0.25  # rad that the joints turn in all; a point half a metre out then swings 4 mm wide


@kernel
def _place_shapes(contacts: Contacts, survey: Survey) -> None:
    survey.has_jumped = False
    for shape in range(contacts.shape_count):
        if contacts.node[shape] > 0:
            compose(survey.pose, survey.probe.tree.node_in_base[contacts.node[shape]], contacts.shape_in_node[shape])
            difference(survey.moved[shape], survey.pose, survey.shape_in_base[shape])
            survey.has_jumped |= dot(survey.moved[shape], survey.moved[shape]) > _TELEPORT**2
            copy_pose(survey.shape_in_base[shape], survey.pose)


@kernel
def _ask(contacts: Contacts, survey: Survey, clearance: float, horizon: float, nearest: bool) -> int:
    """List the pairs that could reach the clearance within `horizon` ticks, and perhaps the nearest one.

    Returns how many there are, which may be more than fit in the list.
    """
    least, wanted = math.inf, 0
    for pair in range(contacts.first_pair, contacts.pair_count):
        if survey.at_least[pair] == math.inf:  # an empty obstacle slot
            continue
        first, second = contacts.pairs[pair, 0], contacts.pairs[pair, 1]
        travel = math.inf if survey.has_jumped else relative_travel(contacts, survey, first, second)
        apart = origins_apart(survey, first, second)
        survey.at_least[pair] = max(
            survey.at_least[pair] - travel, apart - contacts.radius[first] - contacts.radius[second]
        )
        survey.at_most[pair] = min(survey.at_most[pair] + travel, apart)
        kept = min(clearance, contacts.most_clearance[pair])
        survey.matters_within[pair] = watched_within(kept) + min(travel * horizon, _FURTHEST)
        least = min(least, survey.at_most[pair] / kept)
        if nearest:
            contacts.held[pair] = min(max(contacts.held[pair], survey.at_least[pair]), kept)
    for pair in range(contacts.first_pair, contacts.pair_count):
        bound = survey.at_least[pair]
        may_be_nearest = nearest and bound <= least * min(clearance, contacts.most_clearance[pair])
        is_vague = may_be_nearest and survey.at_most[pair] - bound > PRECISION
        if bound != math.inf and (is_vague or bound <= survey.matters_within[pair]):
            survey.asked[min(wanted, MOST_QUERIES - 1)] = pair
            wanted += 1
    survey.asked_count = survey.for_coal = min(wanted, MOST_QUERIES)
    return wanted


@kernel
def _pose_questions(contacts: Contacts, survey: Survey) -> None:
    for slot in range(survey.for_coal):
        pair = survey.asked[slot]
        a, b = survey.shape_in_base[contacts.pairs[pair, 0]], survey.shape_in_base[contacts.pairs[pair, 1]]
        store(survey.translation[slot], 0, into(b, minus(column(a, 3), column(b, 3))))
        for j in range(3):
            axis = into(b, column(a, j))
            for i in range(3):
                survey.rotation[slot, i, j] = axis[i]


@kernel
def choose_probes(surveys: list[Survey], stop: Stop) -> None:
    """A short stop is as good as straight, and one that turns little has nothing between its ends."""
    turn = 0.0
    for joint in range(len(stop.velocity)):
        turn += stop.probes[END].lead * abs(stop.velocity[joint])
    for index in range(PROBES):
        surveys[index].is_used = stop.probes[index].is_used
    surveys[HALFWAY].is_used &= turn > _STRAIGHT
    surveys[END].is_used &= stop.duration > _LOOK_AHEAD_FROM or turn > _STRAIGHT


@kernel
def ask_distances(contacts: Contacts, surveys: list[Survey], stop: Stop, joints: Joints, clearance: float) -> int:
    """The probes are placed. Returns how many distances the caller must supply."""
    horizon, wanted, for_coal = (stop.delay - 0.5 * stop.duration) / joints.timing.elapsed, 0, 0
    for index in range(PROBES):
        survey = surveys[index]
        if survey.is_used:
            _place_shapes(contacts, survey)
            wanted += 0 if contacts.has_many_pairs else _ask(contacts, survey, clearance, horizon, index == HERE)
        else:
            survey.asked_count = survey.for_coal = 0
    is_crowded = contacts.has_many_pairs or wanted > MOST_QUERIES
    if is_crowded:
        choose_questions(contacts, surveys, stop, clearance)
    contacts.is_crowded = is_crowded
    for index in range(PROBES):
        if is_crowded:
            answer_by_planes(contacts, surveys[index])
        elif stop.duration > 0.0:
            spare_coal(contacts, surveys[index], stop, clearance)
        _pose_questions(contacts, surveys[index])
        for_coal += surveys[index].for_coal
    return for_coal


@kernel
def find_nearest(contacts: Contacts, survey: Survey, clearance: float) -> None:
    """For its clearance, that is: links that are built close must not hide the obstacle that holds the arm."""
    if contacts.is_crowded:
        take_stock(contacts, survey, clearance)
        return
    least = math.inf
    for pair in range(contacts.first_pair, contacts.pair_count):
        kept = min(clearance, contacts.most_clearance[pair])
        if survey.at_least[pair] < least * kept:
            least, contacts.distance, contacts.nearest_pair = survey.at_least[pair] / kept, survey.at_least[pair], pair
