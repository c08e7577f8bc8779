"""Splits a pair with a compound into parts, as finely as its distance needs, and no further.

A box of a compound's tree stands for all its items, as one convex solid, for as long as one of them is about as near as
the box is. So a wall of any number of triangles or points is a few flat boxes, and the opening of a bin is no lid.
"""

import math

from ...maths.linear import copy, fill
from ...maths.pieces import BUCKET, FIRST, INNER, LAST, distance_to_box, find_item
from ...maths.spatial import Triple, column, compose, copy_pose, into, minus, out_of, plus, scaled, triple
from ...runtime.compiler import kernel
from ..stop import HERE
from .pairs import UNRELATED, Contacts, solid_of

_BULKY_GRAIN = 0.4  # of the grain


@kernel
def is_box(contacts: Contacts, pair: int, side: int) -> bool:
    """Whether this side of the pair is a box of a tree, and so only roughly what is there."""
    return contacts.compound[contacts.pairs[pair, side]] >= 0 and contacts.piece[pair, side] >= 0


@kernel
def grain_of(contacts: Contacts, pair: int) -> float:
    """By how much the pair's boxes may stand out. A flat one lies on a noisy surface; another may close an opening."""
    grain = 0.0
    for side in range(2):
        if is_box(contacts, pair, side):
            pieces = contacts.compounds[contacts.compound[contacts.pairs[pair, side]]]
            is_flat = min(triple(pieces.boxes[contacts.piece[pair, side], 3], 0)) <= pieces.grain
            grain = max(grain, pieces.grain * (1.0 if is_flat else _BULKY_GRAIN))
    return grain


@kernel
def _into_compound(contacts: Contacts, pair: int, side: int, point: Triple) -> Triple:
    """From the second node. The compound's pose is left in the contacts' `pose`."""
    shape_in_node = contacts.shape_in_node[contacts.pairs[pair, side]]
    if side:
        copy_pose(contacts.pose, shape_in_node)
    else:
        compose(contacts.pose, contacts.groups[contacts.group_of[pair]].pose[HERE], shape_in_node)
    return into(contacts.pose, minus(point, column(contacts.pose, 3)))


@kernel
def find_false_side(contacts: Contacts, pair: int, distance: float, tolerance: float) -> int:
    """For a pair that was just measured: the side whose box is nearer than its items by over the tolerance, or -1."""
    point, real = triple(contacts.point[pair], 0), math.inf
    if not is_box(contacts, pair, 1):
        point = plus(point, scaled(distance, triple(contacts.normal[pair], 0)))
    elif distance <= 0.0 and is_box(contacts, pair, 0):
        return int(
            contacts.solids.radius[solid_of(contacts, pair, 1)] > contacts.solids.radius[solid_of(contacts, pair, 0)]
        )
    for side in range(1, -1, -1):  # from a point of one side to a real one of the other
        if is_box(contacts, pair, side):
            pieces = contacts.compounds[contacts.compound[contacts.pairs[pair, side]]]
            if distance + pieces.padding <= 0.0:  # the way out of a box says nothing of its items
                return side
            start, within = _into_compound(contacts, pair, side, point), distance + tolerance + pieces.padding
            real, found = find_item(pieces, contacts.piece[pair, side], start, within, contacts.searched)
            if real == math.inf:
                return side
            point = out_of(contacts.pose, plus(found, scaled(pieces.padding / (real + 1e-12), minus(start, found))))
            real -= pieces.padding
    contacts.real[pair] = real - contacts.groups[contacts.group_of[pair]].odometer
    return -1


@kernel
def _add_part(contacts: Contacts, pair: int, side: int, piece: int) -> None:
    part = contacts.first_spare
    contacts.first_spare, contacts.spare_count = contacts.next_part[part], contacts.spare_count - 1
    contacts.next_part[part], contacts.first_part[pair] = contacts.first_part[pair], part
    for each in range(2):
        contacts.pairs[part, each] = contacts.pairs[pair, each]
        contacts.piece[part, each] = piece if each == side else contacts.piece[pair, each]
    contacts.group_of[part], contacts.whole[part] = contacts.group_of[pair], contacts.whole[pair]
    contacts.most_clearance[part], contacts.held[part] = contacts.most_clearance[pair], contacts.held[pair]
    contacts.lower[part], contacts.upper[part], contacts.real[part] = contacts.lower[pair], math.inf, math.inf
    contacts.slack[part] = -math.inf
    copy(contacts.normal[part], contacts.normal[pair])


@kernel
def split(contacts: Contacts, pair: int, side: int, reserve: int) -> bool:
    """Into a part for each piece within this side's box. False if that would eat into the reserve of spare pairs."""
    if contacts.spare_count < reserve + BUCKET:
        return False
    pieces = contacts.compounds[contacts.compound[contacts.pairs[pair, side]]]
    span = pieces.spans[contacts.piece[pair, side]]
    if span[INNER]:  # the nearer is looked at first, and so often spares the look into the other
        point = _into_compound(contacts, pair, side, triple(contacts.point[pair], 0))
        is_second = distance_to_box(pieces.boxes[span[INNER] + 1], point) < distance_to_box(
            pieces.boxes[span[INNER]], point
        )
        _add_part(contacts, pair, side, span[INNER] + int(is_second))
        _add_part(contacts, pair, side, span[INNER] + 1 - int(is_second))
    else:
        for item in range(span[FIRST], span[LAST]):
            _add_part(contacts, pair, side, -1 - item)
    return True


@kernel
def join(contacts: Contacts, pair: int) -> None:
    """Make spare pairs of all its parts again."""
    waiting, contacts.first_part[pair] = contacts.first_part[pair], 0
    contacts.upper[pair], contacts.slack[pair] = math.inf, min(contacts.slack[pair], contacts.lower[pair] - UNRELATED)
    fill(contacts.normal[pair], 0.0)  # its `lower` came from the parts, and holds for no one plane
    while waiting:
        part, waiting = waiting, contacts.next_part[waiting]
        while contacts.first_part[part]:
            inner = contacts.first_part[part]
            contacts.first_part[part], contacts.next_part[inner], waiting = contacts.next_part[inner], waiting, inner
        contacts.lower[part] = contacts.upper[part] = contacts.real[part] = math.inf
        contacts.next_part[part], contacts.first_spare = contacts.first_spare, part
        contacts.spare_count += 1


@kernel
def tidy_up(contacts: Contacts) -> None:
    """Parts that are no longer needed pile up. Once they have taken half of the spare pairs, all begin anew."""
    contacts.most_spares = max(contacts.most_spares, contacts.spare_count)
    if 2 * contacts.spare_count < contacts.most_spares:
        contacts.most_spares = 0
        for pair in range(contacts.pair_count):
            if contacts.first_part[pair]:
                join(contacts, pair)
                contacts.groups[contacts.group_of[pair]].least = -math.inf
