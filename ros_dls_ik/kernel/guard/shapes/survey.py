"""Finds the pairs of shapes that are near enough to matter on this tick.

Each pair has bounds on its distance, which widen as its group travels. A pair that may be near, or the nearest, is
measured again once they are too wide. So the work follows the motion, and is counted, never timed.
"""

import math

from ...maths.spatial import apart, column, copy_pose, inner, out_of, relate, triple
from ...runtime.compiler import kernel
from ..stop import END, HERE, PROBES, Stop
from .pairs import MOST_MEASURED, Contacts, Group, bounds_of, clearance_of, note_distance, renew

_WATCHED = 0.02  # m beyond the clearance within which a pair is near even at rest; less for a smaller clearance
_LEVER = 2.5  # m, the sum of the joints' usual levers
_PRECISION = 5e-4  # m by which the least distance may be understated
_VAGUE = 0.2  # of its distance, by which the bounds of any other near pair may differ
_AMPLE = 1.25  # times the distance at which it matters: a pair that is shown to be so far needs no exact one
RISKED = 0.5  # of its clearance, that a pair without rows may lose
_LEAST_SPARE = 5e-4  # m that it may always travel, so that the arm can crawl out of anything


@kernel
def _place(contacts: Contacts, group: Group, stop: Stop) -> None:
    copy_pose(contacts.pose, group.pose[HERE])
    group.swept = group.turned = 0.0
    for index in range(PROBES):
        if stop.probes[index].is_used:
            nodes = stop.probes[index].tree.node_in_base
            relate(group.pose[index], nodes[group.second_node], nodes[group.first_node])
            shift, turn = apart(group.pose[index], group.pose[HERE])
            group.swept, group.turned = max(group.swept, shift + turn * group.radius), max(group.turned, turn)
    shift, turn = apart(group.pose[HERE], contacts.pose)
    group.odometer += shift + turn * group.radius


@kernel
def _reach(stop: Stop, travel: float) -> float:
    """The distance from which a row holds back a motion that travels so far in its stop."""
    return travel * stop.delay / stop.probes[END].lead


@kernel
def _approach(contacts: Contacts, pair: int, stop: Stop) -> float:
    """How much nearer the stop may bring a pair, by the plane that parts it. One that passes by gets little nearer."""
    shape, group, closing = contacts.pairs[pair, 0], contacts.groups[contacts.group_of[pair]], 0.0
    centre, normal = column(contacts.shape_in_node[shape], 3), triple(contacts.normal[pair], 0)
    here = inner(normal, out_of(group.pose[HERE], centre))
    for index in range(HERE + 1, PROBES):
        if stop.probes[index].is_used:
            closing = max(closing, inner(normal, out_of(group.pose[index], centre)) - here)
    closing += group.turned * (contacts.radius[shape] - contacts.solids.padding[shape])
    return min(closing + group.swept * stop.swerve, group.swept)


@kernel
def _watched(stop: Stop, clearance: float) -> float:
    return clearance + max(min(clearance, _WATCHED), _LEVER * stop.leap)


@kernel
def _enlist(contacts: Contacts, pair: int, share: float, clearance: float) -> None:
    """Sort a near pair into the list. The one that no longer fits gets no rows, and slows its group instead."""
    place = contacts.near_count
    while place > 0 and contacts.share[place - 1] > share:
        contacts.near[place], contacts.share[place] = contacts.near[place - 1], contacts.share[place - 1]
        place -= 1
    contacts.near[place], contacts.share[place] = pair, share
    if contacts.near_count < MOST_MEASURED:
        contacts.near_count += 1
        return
    left_out, contacts.is_crowded = contacts.near[MOST_MEASURED], True
    group = contacts.groups[contacts.group_of[left_out]]
    spare = bounds_of(contacts, left_out)[0] - RISKED * contacts.held[left_out]
    group.spare = min(group.spare, max(spare, _LEAST_SPARE))
    note_distance(contacts, left_out, clearance)


@kernel
def _consider(contacts: Contacts, pair: int, stop: Stop, clearance: float, nearest: float) -> float:
    """`nearest` is a share of its clearance within which some pair is known to be. Returns it, with this pair."""
    kept, (at_least, at_most) = clearance_of(contacts, pair, clearance), bounds_of(contacts, pair)
    near_within = _watched(stop, kept) + _reach(stop, contacts.groups[contacts.group_of[pair]].swept)
    nearest_within = nearest * kept
    if at_least > max(near_within, nearest_within):
        return nearest
    if at_most - at_least > _PRECISION + (0.0 if at_least <= nearest_within else _VAGUE * abs(at_least)):
        at_least, at_most = renew(contacts, pair, _AMPLE * max(near_within, nearest_within))
    contacts.held[pair] = min(max(contacts.held[pair], at_least), kept)
    reach = _reach(stop, _approach(contacts, pair, stop))
    if at_least <= _watched(stop, kept) + reach:
        _enlist(contacts, pair, (at_least - reach + _LEAST_SPARE) / (contacts.held[pair] + _LEAST_SPARE), clearance)
    else:
        note_distance(contacts, pair, clearance)
    return min(nearest, at_most / kept)


@kernel
def survey(contacts: Contacts, stop: Stop, clearance: float) -> None:
    """The probes are placed. Fills `near`, and each group's `spare`."""
    for index in range(contacts.group_count):
        group = contacts.groups[index]
        group.spare = math.inf
        if group.least < math.inf:
            _place(contacts, group, stop)
    last, nearest = contacts.nearest_pair, math.inf
    if last >= 0:
        nearest = (bounds_of(contacts, last)[1] + _PRECISION) / clearance_of(contacts, last, clearance)
    contacts.near_count, contacts.is_crowded, contacts.nearest_pair, contacts.distance = 0, False, -1, math.inf
    for index in range(contacts.group_count):
        group = contacts.groups[index]
        limit = group.odometer + max(_watched(stop, clearance) + _reach(stop, group.swept), nearest * clearance)
        if not group.least < limit:
            continue
        least = math.inf
        for member in range(group.start, group.start + group.size):
            pair = contacts.member[member]
            if contacts.lower[pair] < limit:
                nearest = _consider(contacts, pair, stop, clearance, nearest)
            least = min(least, contacts.lower[pair])
        group.least = least
