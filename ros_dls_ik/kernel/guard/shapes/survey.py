"""Finds the pairs of shapes whose distance could matter on this tick.

A survey keeps bounds on each pair's distance, widens them by how far the shapes have moved, and asks for the pairs
that might be near. The caller answers with coal, except for pairs that are only passing by (`planes.py`). One survey
looks at the arm where it is, and one where a stop would leave it, which catches what a linear prediction misses: curved
paths and parts that swing round. Where there are too many pairs or questions for that, `crowd.py` chooses among them.
"""

import math

from ...joints import Joints, time_to_stop
from ...maths.linear import add, copy, dot
from ...maths.spatial import column, compose, copy_pose, difference, into, minus, store
from ...maths.tree import place
from ...runtime.compiler import kernel, stage
from ...runtime.struct import Floats
from ..braking import reaction_time, stopping_lead
from .crowd import choose_questions, take_stock
from .pairs import MOST_QUERIES, PRECISION, Contacts, Survey, origins_apart, relative_travel, watched_within
from .planes import answer_by_planes, spare_coal

_FURTHEST = 0.5  # m beyond the watched distance, at most, within which a pair that closes fast matters
_TELEPORT = 0.03  # m or rad in one tick, past which small-motion bounds do not hold
_LOOK_AHEAD_FROM = 0.02  # s of stopping time; a quicker stop is as good as straight


@kernel
def _place_shapes(contacts: Contacts, survey: Survey) -> None:
    place(survey.tree, survey.q)
    survey.has_jumped = False
    for shape in range(contacts.shape_count):
        if contacts.node[shape] > 0:
            compose(survey.pose, survey.tree.node_in_base[contacts.node[shape]], contacts.shape_in_node[shape])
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


@stage
def ask_distances(contacts: Contacts, surveys: list[Survey], joints: Joints, q: Floats, clearance: float) -> int:
    """Returns how many distances the caller must supply. A steady stop covers half of speed times stopping time."""
    stop_time, reaction, wanted = time_to_stop(joints), reaction_time(joints), 0
    horizon, looks_ahead = (0.5 * stop_time + reaction) / joints.timing.elapsed, stop_time > _LOOK_AHEAD_FROM
    here, ahead = surveys[0], surveys[1]
    ahead.asked_count = ahead.for_coal = 0
    for index in range(2 if looks_ahead else 1):
        survey = surveys[index]
        survey.lead = index * stopping_lead(joints, stop_time)
        copy(survey.q, q)
        add(survey.q, survey.lead, joints.velocity)
        _place_shapes(contacts, survey)
        if not contacts.has_many_pairs:
            wanted += _ask(contacts, survey, clearance, horizon, index == 0)
    is_crowded = contacts.has_many_pairs or wanted > MOST_QUERIES
    if is_crowded:
        choose_questions(contacts, here, ahead, joints, clearance)
        ahead.asked_count *= looks_ahead
    contacts.is_crowded = is_crowded
    for index in range(2):
        if is_crowded:
            answer_by_planes(contacts, surveys[index])
        elif stop_time > 0.0:
            spare_coal(contacts, surveys[index], joints.velocity, clearance, stop_time + reaction)
        _pose_questions(contacts, surveys[index])
    return here.for_coal + ahead.for_coal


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
