"""Spends a tick's fixed allowance of work where there are more pairs than it can measure.

1. Each pair's lower bound falls by as much as its shapes have moved (`groups.py`).
2. The bounds that have lost the largest share of their room are renewed (`planes.py`).
3. The nearest pair, those that lately held the arm back, and those with the least room are measured, and get rows.
   Coal answers for the first few; planes do for the others, and for the rest of the stop.

`unmeasured.py` then slows the arm for the rest. Work is counted, never timed, so that a run repeats exactly.
"""

import math

from ...maths.linear import dot
from ...maths.shortlist import begin, offer, rank
from ...runtime.compiler import kernel
from ..stop import PROBES, Stop
from .groups import PUT_OFF, VISITED, move_nodes, visit_groups
from .pairs import MOST_QUERIES, PRESSING, UNSEEN, Contacts, Survey, watched_within
from .planes import keep_answer, renew_plane

MOST_MEASURED = 24  # pairs on a tick among many, at about 3 us each with their rows
MOST_EXACT = 4  # of them by coal, which takes several times as long as a plane
_MOST_EFFORT = 6000  # on renewing planes, in corners tried: about 30 us


@kernel
def _shortlist_tightest(contacts: Contacts, survey: Survey, listed: int, clearance: float, most: int) -> int:
    """Shortlist the pairs with the least room. Returns the one that may be nearest for its clearance, or -1."""
    crowd, shortlist, least, nearest = contacts.crowd, contacts.crowd.shortlist, math.inf, -1
    begin(shortlist, most)
    for slot in range(survey.asked_count):  # a pair keeps its rows while its group waits for a visit
        pair = survey.asked[slot]
        if crowd.state[crowd.group_of[pair]] == PUT_OFF:
            offer(shortlist, pair, survey.at_least[pair] - min(clearance, contacts.most_clearance[pair]))
    for index in range(listed):
        pair = crowd.candidate[index]
        bound, kept = survey.at_least[pair], min(clearance, contacts.most_clearance[pair])
        contacts.held[pair] = min(max(contacts.held[pair], bound), kept)
        if bound < least * kept:
            least, nearest = bound / kept, pair
        if bound - kept < shortlist.bar:
            offer(shortlist, pair, bound - kept)
    rank(shortlist)
    return nearest


@kernel
def _is_near(contacts: Contacts, survey: Survey, pair: int, clearance: float, delay: float) -> bool:
    reach = contacts.crowd.speed[contacts.crowd.group_of[pair]] * delay
    return survey.at_least[pair] <= watched_within(min(clearance, contacts.most_clearance[pair])) + reach


@kernel
def choose_questions(contacts: Contacts, surveys: list[Survey], stop: Stop, clearance: float) -> None:
    """Fill the surveys' `asked`. The shapes have been placed."""
    crowd, shortlist, here, delay = contacts.crowd, contacts.crowd.shortlist, surveys[0], stop.delay
    if not contacts.has_many_pairs and (here.has_jumped or not contacts.is_crowded):
        crowd.nearest_share = math.inf
        for pair in range(contacts.first_pair, contacts.pair_count):
            crowd.drift[pair] = UNSEEN
    move_nodes(crowd.motion, here.probe.tree, stop.velocity)
    listed = visit_groups(contacts, here, clearance, delay)

    rank(shortlist)
    contacts.solids.effort = 0
    for index in range(shortlist.count):
        if contacts.solids.effort < _MOST_EFFORT:
            renew_plane(contacts, here, shortlist.item[index])

    most = MOST_MEASURED if contacts.has_many_pairs else MOST_QUERIES // 2
    nearest = _shortlist_tightest(contacts, here, listed, clearance, most)
    crowd.tick += 1
    for probe in range(PROBES):
        surveys[probe].asked_count = surveys[probe].for_coal = 0
    for index in range(-1, PRESSING + shortlist.count):
        is_pressing = 0 <= index < PRESSING
        pair = nearest if index < 0 else crowd.pressing[index] if is_pressing else shortlist.item[index - PRESSING]
        if pair < contacts.first_pair or here.at_least[pair] == math.inf or crowd.asked_on[pair] == crowd.tick:
            continue
        is_near = _is_near(contacts, here, pair, clearance, delay)
        if is_pressing and not is_near:
            crowd.pressing[index] = -1
        elif here.asked_count < most:
            crowd.asked_on[pair] = crowd.tick
            for probe in range(PROBES if is_near else 1):
                surveys[probe].asked[surveys[probe].asked_count] = pair
                surveys[probe].asked_count += surveys[probe].is_used
    here.for_coal = min(here.asked_count, MOST_EXACT)


@kernel
def take_stock(contacts: Contacts, survey: Survey, clearance: float) -> None:
    """After the answers: keep their planes, sum up the visited groups, and find the nearest pair."""
    crowd = contacts.crowd
    crowd.nearest_share = math.inf
    for slot in range(survey.asked_count):
        pair, distance = survey.asked[slot], survey.distance[slot]
        if math.isfinite(distance + dot(survey.point[slot], survey.normal[slot])):
            keep_answer(contacts, survey, slot)
            crowd.nearest_share = min(crowd.nearest_share, distance / min(clearance, contacts.most_clearance[pair]))
    nearest_share = math.inf
    for group in range(crowd.first_group, len(crowd.start)):
        least, closest = crowd.least[group], crowd.closest[group]
        share = least / min(clearance, contacts.most_clearance[closest])
        if crowd.state[group] == VISITED:
            for index in range(crowd.listed[group, 0], crowd.listed[group, 1]):
                pair = crowd.candidate[index]
                bound, kept = survey.at_least[pair], min(clearance, contacts.most_clearance[pair])
                least = min(least, bound)
                if bound < share * kept:
                    share, closest = bound / kept, pair
            crowd.least[group], crowd.closest[group] = least, closest
        kept = min(clearance, contacts.most_clearance[closest])
        distance = survey.at_least[closest] if crowd.state[group] == VISITED else least - crowd.travel[group]
        if least < math.inf and distance < nearest_share * kept:
            nearest_share, contacts.distance, contacts.nearest_pair = distance / kept, distance, closest
