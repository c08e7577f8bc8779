"""Finds the pairs of shapes that are near enough to matter on this tick.

Each pair has bounds on its distance, which widen as its group travels. A pair that may be near, or the nearest, is
measured again once they are too wide. So the work follows the motion, and is counted, never timed.
"""

import math

from ...maths.spatial import apart, column, copy_pose, inner, out_of, relate, triple
from ...runtime.compiler import kernel
from ..stop import END, HERE, PROBES, Stop
from .movers import travel_of_shape
from .pairs import MOST_MEASURED, SPARE_PAIRS, Contacts, Group, bounds_of, clearance_of, note_distance, renew, solid_of
from .parts import find_false_side, grain_of, is_box, join, split, tidy_up
from .paths import drift_of

_WATCHED = 0.02  # m beyond the clearance within which a pair is near even at rest; less for a smaller clearance
_LEVER = 2.5  # m, the sum of the joints' usual levers
PRECISION = 5e-4  # m by which the least distance may be understated
_VAGUE = 0.2  # of its distance, by which the bounds of any other near pair may differ
_AMPLE = 1.25  # times the distance at which it matters: a pair that is shown to be so far needs no exact one
_REJOINED = 0.02  # m beyond the distance at which they matter, from which parts are joined again
_EXACT = 2e-6  # m between a pair's bounds, within which it was measured where it is now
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
    group.drift = drift_of(group, stop.probes[HERE].tree, contacts.movers) if contacts.movers.has_joints else 0.0


@kernel
def _reach(stop: Stop, travel: float) -> float:
    """The distance from which a row holds back a motion that travels so far in its stop."""
    return travel * stop.delay / stop.probes[END].lead


@kernel
def _approach(contacts: Contacts, pair: int, stop: Stop) -> float:
    """How much nearer the stop may bring a pair, by the plane that parts it. One that passes by gets little nearer."""
    shape, group, closing = solid_of(contacts, pair, 0), contacts.groups[contacts.group_of[pair]], 0.0
    centre, normal = column(contacts.shape_in_node[shape], 3), triple(contacts.normal[pair], 0)
    here = inner(normal, out_of(group.pose[HERE], centre))
    for index in range(HERE + 1, PROBES):
        if stop.probes[index].is_used:
            closing = max(closing, inner(normal, out_of(group.pose[index], centre)) - here)
    closing += group.turned * (contacts.solids.radius[shape] - contacts.solids.padding[shape])
    return min(closing + group.swept * stop.swerve, group.swept)


@kernel
def _watched(stop: Stop, clearance: float) -> float:
    return clearance + max(min(clearance, _WATCHED), _LEVER * stop.leap)


@kernel
def _threat(contacts: Contacts, pair: int) -> float:
    """How much nearer a pair may get without the arm."""
    return contacts.groups[contacts.group_of[pair]].drift + travel_of_shape(contacts.movers, contacts.pairs[pair, 1])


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
    spare = bounds_of(contacts, left_out)[0] - RISKED * contacts.held[left_out] - _threat(contacts, left_out)
    group.spare = min(group.spare, max(spare, _LEAST_SPARE))
    note_distance(contacts, left_out, clearance)


@kernel
def _is_rough(contacts: Contacts, pair: int) -> bool:
    return is_box(contacts, pair, 1) or is_box(contacts, pair, 0)


@kernel
def _at_most(contacts: Contacts, pair: int) -> float:
    """The distance of what is really there."""
    bound = contacts.real[pair] if _is_rough(contacts, pair) else contacts.upper[pair]
    return bound + contacts.groups[contacts.group_of[pair]].odometer


@kernel
def _split_if_false(contacts: Contacts, pair: int, vagueness: float, is_near: bool) -> bool:
    """For a rough pair. True if it was split. Half of the spare pairs are kept for what is near."""
    (at_least, at_most), tolerance = bounds_of(contacts, pair), 0.5 * PRECISION + grain_of(contacts, pair) + vagueness
    if _at_most(contacts, pair) - at_least <= 2.0 * tolerance:
        return False
    if at_most - at_least > _EXACT:
        at_least = renew(contacts, pair, math.inf)[0]
    side = find_false_side(contacts, pair, at_least, tolerance)
    is_split = side >= 0 and split(contacts, pair, side, 0 if is_near else SPARE_PAIRS // 2)
    contacts.is_rough |= is_near and side >= 0 and not is_split
    return is_split


@kernel
def _consider(contacts: Contacts, pair: int, stop: Stop, clearance: float, nearest: float) -> float:
    """`nearest` is a share of its clearance within which some pair is known to be. Returns it, with this pair."""
    kept, (at_least, at_most) = clearance_of(contacts, pair, clearance), bounds_of(contacts, pair)
    threat = _threat(contacts, pair)
    near_within = _watched(stop, kept) + _reach(stop, contacts.groups[contacts.group_of[pair]].swept) + threat
    nearest_within = nearest * kept
    if at_least > max(near_within, nearest_within):
        return nearest
    if at_most - at_least > PRECISION + (0.0 if at_least <= nearest_within else _VAGUE * abs(at_least)):
        at_least = renew(contacts, pair, _AMPLE * max(near_within, nearest_within))[0]
    contacts.held[pair] = min(max(contacts.held[pair], at_least), kept)
    reach = _reach(stop, _approach(contacts, pair, stop)) + threat
    is_near, may_be_nearest = at_least <= _watched(stop, kept) + reach, at_least <= nearest_within
    vagueness = 0.0 if may_be_nearest else _VAGUE * max(at_least - kept, 0.0)
    if (
        (is_near or may_be_nearest)
        and _is_rough(contacts, pair)
        and _split_if_false(contacts, pair, vagueness, is_near)
    ):
        return nearest
    if is_near:
        _enlist(contacts, pair, (at_least - reach + _LEAST_SPARE) / (contacts.held[pair] + _LEAST_SPARE), clearance)
    else:
        note_distance(contacts, pair, clearance)
    return min(nearest, _at_most(contacts, pair) / kept)


@kernel
def _visit(contacts: Contacts, whole: int, stop: Stop, clearance: float, nearest: float, limit: float) -> float:
    """Consider a pair, or else those of its parts whose `lower` is under the limit. Returns the new `nearest`."""
    contacts.waiting[0], count = whole, 1
    while count:
        count -= 1
        pair = contacts.waiting[count]
        if not contacts.first_part[pair]:
            nearest = _consider(contacts, pair, stop, clearance, nearest)
        part, least = contacts.first_part[pair], math.inf
        if part:
            while part:
                if contacts.lower[part] < limit:
                    contacts.waiting[count] = part
                    count += 1
                elif contacts.first_part[part] and contacts.lower[part] > limit + _REJOINED:
                    join(contacts, part)
                part, least = contacts.next_part[part], min(least, contacts.lower[part])
            contacts.lower[pair] = max(contacts.lower[pair], least)
    at_least, kept = bounds_of(contacts, whole)[0], clearance_of(contacts, whole, clearance)
    contacts.held[whole] = min(max(contacts.held[whole], at_least), kept)
    return nearest


@kernel
def survey(contacts: Contacts, stop: Stop, clearance: float) -> None:
    """The probes are placed. Fills `near`, and each group's `spare`."""
    for index in range(contacts.group_count):
        group = contacts.groups[index]
        group.spare = math.inf
        if group.least < math.inf:
            _place(contacts, group, stop)
    last, nearest = contacts.nearest_part, math.inf
    if last >= 0:
        nearest = (_at_most(contacts, last) + PRECISION) / clearance_of(contacts, last, clearance)
    tidy_up(contacts)
    contacts.near_count, contacts.is_crowded, contacts.is_rough = 0, False, False
    contacts.nearest_part, contacts.nearest_pair, contacts.distance = -1, -1, math.inf
    for index in range(contacts.group_count):
        group = contacts.groups[index]
        threat = group.drift + contacts.movers.furthest * (group.second_node == 0)
        limit = group.odometer + max(
            _watched(stop, clearance) + _reach(stop, group.swept) + threat, nearest * clearance
        )
        if not group.least < limit:
            continue
        least = math.inf
        for member in range(group.start, group.start + group.size):
            pair = contacts.member[member]
            if pair >= contacts.pair_count:
                break
            if contacts.lower[pair] < limit:
                nearest = _visit(contacts, pair, stop, clearance, nearest, limit)
            elif contacts.first_part[pair] and contacts.lower[pair] > limit + _REJOINED:
                join(contacts, pair)
            least = min(least, contacts.lower[pair])
        group.least = least
