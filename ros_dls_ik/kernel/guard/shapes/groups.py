"""Keeps a lower bound on every pair's distance, while visiting only so many pairs on a tick.

A group is the pairs of one shape with those of one other node, or with all obstacles. They move alike, so all their
bounds fall by the same travel. A group that is far is not visited; the others are, in turn if they are too many.
"""

import math

from ...maths.shortlist import LONGEST, begin, offer
from ...maths.spatial import Triple, column, cross, length, minus, triple
from ...maths.tree import Tree, node_motion
from ...runtime.compiler import kernel
from ...runtime.struct import Floats
from .pairs import UNSEEN, Contacts, Survey, origins_apart, relative_travel, watched_within
from .planes import renew_plane

FAR, VISITED, PUT_OFF = range(3)  # a group's state on this tick
MOST_VISITS = 2560  # pairs on a tick: a dozen shapes among all the obstacles allowed
_FRESH = 1e-4  # m of drift below which a plane is not worth renewing
_LEAP = 0.01  # m of drift from which enclosing balls may bound better than the old plane
_LEAST_ROOM = 1e-3  # m; bounds with less are renewed almost in turn
_PARTED_WITHIN = 0.15  # m; a new obstacle that is further from a shape needs no plane yet


@kernel
def move_nodes(motion: Floats, tree: Tree, velocity: Floats) -> None:
    """Each node's twist in the base: the velocity of its point at the base's origin, then its angular velocity."""
    for node in range(1, tree.placed):
        rate = velocity[tree.source[node]] if tree.source[node] < len(velocity) else 0.0
        linear, angular = node_motion(tree, node, (0.0, 0.0, 0.0))
        for i in range(3):
            motion[node, i] = motion[tree.parent[node], i] + rate * linear[i]
            motion[node, 3 + i] = motion[tree.parent[node], 3 + i] + rate * angular[i]


@kernel
def group_motion(contacts: Contacts, survey: Survey, group: int) -> tuple[Triple, Triple, float]:
    """After `move_nodes`: its shape's twist relative to the others, and a speed that none of its points exceeds."""
    crowd = contacts.crowd
    pair = crowd.member[crowd.start[group]]
    first = contacts.pairs[pair, 0]
    a, b = crowd.motion[contacts.node[first]], crowd.motion[contacts.node[contacts.pairs[pair, 1]]]
    linear, angular = minus(triple(a, 0), triple(b, 0)), minus(triple(a, 3), triple(b, 3))
    at_origin = minus(linear, cross(column(survey.shape_in_base[first], 3), angular))
    return linear, angular, length(at_origin) + contacts.radius[first] * length(angular)


@kernel
def _travel(contacts: Contacts, survey: Survey, pair: int) -> float:
    """As `relative_travel`, for a motion of any size."""
    first, second = contacts.pairs[pair, 0], contacts.pairs[pair, 1]
    if not survey.has_jumped:
        return relative_travel(contacts, survey, first, second)
    a, b = survey.moved[first], survey.moved[second]
    shift, swing = length(minus(triple(a, 0), triple(b, 0))), length(triple(b, 3))
    turn = length(triple(a, 3)) + swing
    return shift + swing * origins_apart(survey, first, second) + turn * contacts.radius[first]


@kernel
def _balls_apart(contacts: Contacts, survey: Survey, pair: int) -> float:
    first, second = contacts.pairs[pair, 0], contacts.pairs[pair, 1]
    return origins_apart(survey, first, second) - contacts.radius[first] - contacts.radius[second]


def admit(contacts: Contacts, survey: Survey, slot: int) -> None:
    """Between ticks: bound the pairs of an obstacle that has come or moved, so that the next tick need not brake."""
    crowd = contacts.crowd
    for group in range(crowd.obstacle_groups, len(crowd.start)):
        pair = crowd.member[crowd.start[group] + slot]
        if contacts.may_touch[pair]:
            continue
        survey.at_least[pair] = _balls_apart(contacts, survey, pair)
        if survey.at_least[pair] < _PARTED_WITHIN:
            renew_plane(contacts, survey, pair)
        survey.at_least[pair] += crowd.travel[group]  # the next visit takes that off
        if survey.at_least[pair] < crowd.least[group]:
            crowd.least[group], crowd.closest[group], crowd.cleared[group] = survey.at_least[pair], pair, 0.0


@kernel
def _listed_within(kept: float, reach: float, nearest_share: float) -> float:
    """The bound up to which a pair may matter or be the nearest. It is finite, so that no empty slot is listed."""
    return min(max(watched_within(kept) + reach, nearest_share * kept + _FRESH), 1e300)


@kernel
def _visit(contacts: Contacts, survey: Survey, group: int, listed: int, clearance: float, reach: float) -> int:
    """Bring a group's bounds up to date, and list its candidates from `listed` on. Returns where they end."""
    crowd, shortlist, travel = contacts.crowd, contacts.crowd.shortlist, contacts.crowd.travel[group]
    fall = travel if contacts.has_many_pairs else 0.0  # or else the survey has seen to that
    least, nearest_share, closest = math.inf, crowd.nearest_share, crowd.closest[group]
    furthest = _listed_within(clearance, reach, nearest_share)
    for index in range(crowd.start[group], crowd.start[group] + crowd.size[group]):
        pair = crowd.member[index]
        bound, drift = survey.at_least[pair] - fall, min(crowd.drift[pair] + travel, UNSEEN)
        if bound <= furthest and drift > _LEAP:
            bound = max(bound, _balls_apart(contacts, survey, pair))
        survey.at_least[pair], crowd.drift[pair] = bound, drift
        kept = min(clearance, contacts.most_clearance[pair])
        if bound > furthest or bound > _listed_within(kept, reach, nearest_share):
            if bound < least:
                least, closest = bound, pair
            continue
        crowd.candidate[listed] = pair
        listed += 1
        room = max(bound, -UNSEEN) - 0.5 * contacts.held[pair]
        if room < _LEAST_ROOM:  # stays above 0, and in order
            room = _LEAST_ROOM**2 / (2.0 * _LEAST_ROOM - room)
        if drift > _FRESH and room < shortlist.bar * drift:
            offer(shortlist, pair, room / drift)
    crowd.least[group], crowd.closest[group], crowd.travel[group] = least, closest, 0.0
    return listed


@kernel
def visit_groups(contacts: Contacts, survey: Survey, clearance: float, delay: float) -> int:
    """Returns how many candidates were listed. The shortlist then has those whose planes are most worth renewing."""
    crowd, listed, visits, is_full = contacts.crowd, 0, 0, False
    count, group = len(crowd.start), max(crowd.next_group, crowd.first_group)
    begin(crowd.shortlist, LONGEST)
    for _ in range(count - crowd.first_group):
        crowd.travel[group] += _travel(contacts, survey, crowd.member[crowd.start[group]])
        crowd.speed[group] = group_motion(contacts, survey, group)[2]
        reach = crowd.speed[group] * delay
        is_far = crowd.least[group] - crowd.travel[group] > _listed_within(clearance, reach, crowd.nearest_share)
        has_lost_closest = crowd.least[group] < math.inf and survey.at_least[crowd.closest[group]] == math.inf
        if is_far and contacts.has_many_pairs and not has_lost_closest:
            crowd.state[group] = FAR
        elif is_full or visits + crowd.size[group] > MOST_VISITS:
            crowd.state[group], crowd.next_group, is_full = PUT_OFF, crowd.next_group if is_full else group, True
        else:
            crowd.state[group], crowd.listed[group, 0] = VISITED, listed
            crowd.listed[group, 1] = listed = _visit(contacts, survey, group, listed, clearance, reach)
            visits += crowd.size[group]
        group = group + 1 if group + 1 < count else crowd.first_group
    return listed
