"""Finds the pairs of shapes that are near enough to matter on this tick.

Each pair has bounds on its distance, which widen as its group travels. A pair that may be near, or the nearest, is
measured again once they are too wide. So the work follows the motion, and is counted, never timed.
"""

import math

from ...runtime.compiler import kernel
from ..stop import Stop
from .pairs import MOST_MEASURED, SPARE_PAIRS, Contacts, Group, bounds_of, clearance_of, note_distance, renew
from .parts import find_false_side, grain_of, is_box, join, split, tidy_up
from .travel import place_group, room_needed, straight_reach, threat_to

_WATCHED = 0.02  # m beyond the clearance within which a pair is near even at rest; less for a smaller clearance
_LEVER = 2.5  # m, the sum of the joints' usual levers
PRECISION = 5e-4  # m by which the least distance may be understated
_VAGUE = 0.2  # of its distance, by which the bounds of any other near pair may differ
_AMPLE = 1.25  # times the distance at which it matters: a pair that is shown to be so far needs no exact one
_REJOINED = 0.02  # m beyond the distance at which they matter, from which parts are joined again
_EXACT = 2e-6  # m between a pair's bounds, within which it was measured where it is now
RISKED = 0.5  # of its clearance, that a pair without rows may lose
_BLOCK = 8  # pairs that are skipped at once
_LEAST_SPARE = 5e-4  # m that it may always travel, so that the arm can crawl out of anything


@kernel
def leap_of(stop: Stop) -> float:
    """The m that a shape may go from rest, before a row can hold it."""
    return _LEVER * stop.leap


@kernel
def _watched(stop: Stop, clearance: float) -> float:
    return clearance + max(min(clearance, _WATCHED), leap_of(stop))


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
    spare = bounds_of(contacts, left_out)[0] - RISKED * contacts.held[left_out] - threat_to(contacts, left_out, group)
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
def _consider(contacts: Contacts, pair: int, group: Group, stop: Stop, clearance: float, nearest: float) -> float:
    """`nearest` is a share of its clearance within which some pair is known to be. Returns it, with this pair."""
    kept, (at_least, at_most) = clearance_of(contacts, pair, clearance), bounds_of(contacts, pair)
    watched, nearest_within = _watched(stop, kept), nearest * kept
    is_vague = at_most - at_least > PRECISION + (0.0 if at_least <= nearest_within else _VAGUE * abs(at_least))
    if is_vague:
        enough = max(watched + group.most_reach + threat_to(contacts, pair, group), nearest_within)
        at_least = renew(contacts, pair, _AMPLE * enough)[0]
    straight = straight_reach(contacts, pair, group)
    needed = room_needed(contacts, pair, group, stop, straight)
    contacts.slack[pair] = at_least - straight + group.unrest
    contacts.held[pair] = min(max(contacts.held[pair], at_least), kept)
    is_near, may_be_nearest = at_least <= watched + needed, at_least <= nearest_within
    if not (is_near or may_be_nearest):
        return nearest
    vagueness = 0.0 if may_be_nearest else _VAGUE * max(at_least - kept, 0.0)
    if _is_rough(contacts, pair) and _split_if_false(contacts, pair, vagueness, is_near):
        return nearest
    if is_near:
        _enlist(contacts, pair, (at_least - needed + _LEAST_SPARE) / (contacts.held[pair] + _LEAST_SPARE), clearance)
    else:
        note_distance(contacts, pair, clearance)
    return min(nearest, _at_most(contacts, pair) / kept)


@kernel
def _queue_parts(contacts: Contacts, pair: int, group: Group, count: int) -> int:
    """Add those that are due to so many that are `waiting`, and give the pair its parts' bounds."""
    part, lower, slack = contacts.first_part[pair], math.inf, math.inf
    while part > 0:
        contacts.waiting[count] = part
        count += int(contacts.slack[part] < group.due)
        lower, slack = min(lower, contacts.lower[part]), min(slack, contacts.slack[part])
        part = contacts.next_part[part]
    contacts.lower[pair], contacts.slack[pair] = max(contacts.lower[pair], lower), slack
    return count


@kernel
def _visit(contacts: Contacts, whole: int, group: Group, stop: Stop, clearance: float, nearest: float) -> float:
    """Consider a pair, or else those of its parts that are due. Returns the new `nearest`."""
    contacts.waiting[0], count = whole, 1
    while count:
        count -= 1
        pair = contacts.waiting[count]
        if contacts.first_part[pair] and contacts.lower[pair] > group.far:
            join(contacts, pair)
        if not contacts.first_part[pair]:
            nearest = _consider(contacts, pair, group, stop, clearance, nearest)
        if contacts.first_part[pair]:
            count = _queue_parts(contacts, pair, group, count)
    at_least, kept = bounds_of(contacts, whole)[0], clearance_of(contacts, whole, clearance)
    contacts.held[whole] = min(max(contacts.held[whole], at_least), kept)
    return nearest


@kernel
def _scan(contacts: Contacts, index: int, stop: Stop, clearance: float, nearest: float) -> float:
    """Visit a group's pairs that are due. Returns the new `nearest`."""
    group = contacts.groups[index]
    watched = _watched(stop, clearance) + group.drift + contacts.movers.furthest * (group.second_node == 0)
    group.due = due = group.unrest + max(watched + group.most_reach * stop.swerve, nearest * clearance)
    group.far = group.odometer + max(watched + group.most_reach, nearest * clearance) + _REJOINED
    if not group.least < due:
        return nearest
    is_unknown, end, group.least = group.least == -math.inf, group.start + group.size, math.inf
    for start in range(group.start, end, _BLOCK):
        if contacts.member[start] >= contacts.pair_count:
            break
        block = start // _BLOCK + index
        if is_unknown or contacts.least[block] < due:
            least = math.inf
            for member in range(start, min(start + _BLOCK, end)):
                pair = contacts.member[member]
                if contacts.slack[pair] < due:
                    nearest = _visit(contacts, pair, group, stop, clearance, nearest)
                least = min(least, contacts.slack[pair])
            contacts.least[block] = least
        group.least = min(group.least, contacts.least[block])
    return nearest


@kernel
def survey(contacts: Contacts, stop: Stop, clearance: float) -> None:
    """The probes are placed. Fills `near`, and each group's `spare`."""
    for index in range(contacts.group_count):
        group = contacts.groups[index]
        group.spare = math.inf
        if group.least < math.inf:
            place_group(contacts, group, stop)
    last, nearest = contacts.nearest_part, math.inf
    if last >= 0:
        nearest = (_at_most(contacts, last) + PRECISION) / clearance_of(contacts, last, clearance)
    tidy_up(contacts)
    contacts.near_count, contacts.is_crowded, contacts.is_rough = 0, False, False
    contacts.nearest_part, contacts.nearest_pair, contacts.distance = -1, -1, math.inf
    for index in range(contacts.group_count):
        nearest = _scan(contacts, contacts.group_count - 1 - index, stop, clearance, nearest)
