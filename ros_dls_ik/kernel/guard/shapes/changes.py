"""Takes in changes to the scene, between two ticks. A pair's bounds widen by as much as its shapes have changed."""

import math

from ...maths.spatial import ZERO, apart, copy_pose, length, minus, out_of, plus, scaled, store, triple
from ...runtime.compiler import kernel
from ...runtime.struct import Floats
from .movers import estimate_velocity, give_velocity
from .pairs import SPARE_PAIRS, UNRELATED, Contacts
from .parts import join

# Where a change has each number. A VELOCITY that is NaN is estimated, and one that is infinite stays as it was.
SHAPE, KIND, PADDING, RADIUS, IS_REBUILT, HALF_SIZE, VELOCITY, CHANGE = 0, 1, 2, 3, 4, 5, 8, 11
_JITTER = 0.01  # m; a shape that is sent again so near keeps its claim to the clearance, or that would wear away


@kernel
def _move_marks(contacts: Contacts, shape: int, pose: Floats, is_rebuilt: bool) -> None:
    """A rebuilt compound has moved only as far as both its ends and its mean have. The rest is a change of view."""
    extent, slot = contacts.compounds[contacts.compound[shape]].extent, shape - contacts.movers.first_slot
    centre, marks = scaled(0.5, plus(triple(extent[0], 0), triple(extent[1], 0))), contacts.movers.marks[slot]
    for axis in range(3):
        least, most = math.inf, -math.inf
        for mark in range(3):
            place = out_of(pose, minus(triple(extent[mark], 0), centre))[axis]
            least, most = min(least, place - marks[mark, axis]), max(most, place - marks[mark, axis])
            marks[mark, axis] = place
        if is_rebuilt:
            jump = pose[axis, 3] - contacts.shape_in_node[shape, axis, 3]
            contacts.movers.first_pose[slot, axis, 3] += jump - max(least, 0.0) - min(most, 0.0)


@kernel
def _change(contacts: Contacts, change: Floats, pose: Floats, now: float) -> None:
    solids, shape, half_size = contacts.solids, int(change[SHAPE]), triple(change, HALF_SIZE)
    shift, turn = apart(pose, contacts.shape_in_node[shape])
    moved = shift + (turn * change[RADIUS] if turn else 0.0)  # a floor is endless, but never turns
    slot, is_rebuilt = shape - contacts.movers.first_slot, change[IS_REBUILT] > 0.0
    if slot > 0 and change[VELOCITY] != math.inf:
        if contacts.compound[shape] >= 0:
            _move_marks(contacts, shape, pose, is_rebuilt)
        if not math.isnan(change[VELOCITY]):
            give_velocity(contacts.movers, slot, pose, triple(change, VELOCITY), now)
        elif moved > 0.0:
            estimate_velocity(contacts.movers, slot, pose, change[RADIUS] - change[PADDING], now)
    moved += length(minus(half_size, triple(solids.half_size[shape], 0))) + abs(change[PADDING] - solids.padding[shape])
    contacts.moved[shape] += UNRELATED if is_rebuilt or change[KIND] != solids.kind[shape] else moved
    solids.kind[shape], solids.padding[shape], solids.radius[shape] = int(change[KIND]), change[PADDING], change[RADIUS]
    store(solids.half_size[shape], 0, half_size)
    copy_pose(contacts.shape_in_node[shape], pose)
    if slot < 0:
        for index in range(contacts.group_count):
            if contacts.groups[index].first_node == contacts.node[shape]:
                reach = length(out_of(pose, ZERO)) + change[RADIUS]
                contacts.groups[index].radius = max(contacts.groups[index].radius, reach)


@kernel
def _widen(contacts: Contacts, pair: int) -> None:
    first, second = contacts.pairs[pair, 0], contacts.pairs[pair, 1]
    moved = contacts.moved[first] + contacts.moved[second]
    contacts.lower[pair] -= moved
    contacts.upper[pair] += moved
    contacts.real[pair] += moved
    contacts.slack[pair] -= moved
    # A new cloud is the last one, sent again.
    if moved > _JITTER and not (moved >= UNRELATED and contacts.compound[second] >= 0):
        contacts.held[pair] = 0.0


@kernel
def take_in_changes(contacts: Contacts, pairs: int, now: float) -> None:
    """Of the first so many pairs, some may also have been forgotten."""
    for index in range(contacts.change_count):
        _change(contacts, contacts.changes[index], contacts.changed_pose[index], now)
    contacts.change_count = 0
    for pair in range(pairs):
        _widen(contacts, pair)
        if not abs(contacts.lower[pair] - contacts.groups[contacts.group_of[pair]].odometer) < 0.5 * UNRELATED:
            contacts.real[pair] = contacts.slack[pair] = math.inf
            join(contacts, pair)
    if contacts.spare_count < SPARE_PAIRS:
        for pair in range(len(contacts.lower) - SPARE_PAIRS, len(contacts.lower)):
            if contacts.lower[pair] < math.inf:
                _widen(contacts, pair)
    for shape in range(len(contacts.moved)):
        contacts.moved[shape] = 0.0
    for index in range(contacts.group_count):
        contacts.groups[index].least = -math.inf
