"""How far a group of shapes has moved, and how far the predicted stop would take it. Lengths are in m.

A row holds a motion back from a few times as far away as the stop of that motion is long. That distance is its reach.
"""

import math

from ...maths.spatial import apart, column, copy_pose, inner, length, minus, out_of, relate, triple
from ...runtime.compiler import kernel
from ..stop import END, HERE, PROBES, Stop
from .movers import most_gain
from .pairs import Contacts, Group, solid_of
from .paths import drift_of


@kernel
def _renew_reach(group: Group, probe: int, factor: float) -> float:
    """Returns by how much it has changed, at most, for any point of the group."""
    reach, turning, origin = group.reach[probe], 0.0, column(group.reach[probe], 3)
    for row in range(3):
        for each in range(4):
            value = factor * (group.pose[probe, row, each] - group.pose[HERE, row, each]) if factor else 0.0
            turning += (value - reach[row, each]) ** 2 if each < 3 else 0.0
            reach[row, each] = value
    return length(minus(column(reach, 3), origin)) + math.sqrt(turning) * group.radius


@kernel
def place_group(contacts: Contacts, group: Group, stop: Stop) -> None:
    copy_pose(contacts.pose, group.pose[HERE])
    group.swept, turned, change, factor = 0.0, 0.0, 0.0, stop.delay / stop.probes[END].lead
    for probe in range(PROBES):
        if stop.probes[probe].is_used:
            nodes = stop.probes[probe].tree.node_in_base
            relate(group.pose[probe], nodes[group.second_node], nodes[group.first_node])
            shift, turn = apart(group.pose[probe], group.pose[HERE])
            group.swept, turned = max(group.swept, shift + turn * group.radius), max(turned, turn)
        if probe != HERE:
            change = max(change, _renew_reach(group, probe, factor * stop.probes[probe].is_used))
    shift, turn = apart(group.pose[HERE], contacts.pose)
    group.odometer += shift + turn * group.radius
    group.unrest += (
        shift + turn * group.radius + change + max(factor * turned - group.turning_reach, 0.0) * group.radius
    )
    group.turning_reach, group.most_reach = factor * turned, factor * group.swept
    group.drift = drift_of(group, stop.probes[HERE].tree, contacts.movers) if contacts.movers.has_joints else 0.0


@kernel
def straight_reach(contacts: Contacts, pair: int, group: Group) -> float:
    """Across the plane that parts a pair, if the arm does not swerve. For one that passes by it is short."""
    shape, normal, reach = solid_of(contacts, pair, 0), triple(contacts.normal[pair], 0), 0.0
    for probe in range(HERE + 1, PROBES):
        reach = max(reach, inner(normal, out_of(group.reach[probe], column(contacts.shape_in_node[shape], 3))))
    reach += group.turning_reach * (contacts.solids.radius[shape] - contacts.solids.padding[shape])
    return reach if inner(normal, normal) > 0.0 else group.most_reach


@kernel
def threat_to(contacts: Contacts, pair: int, group: Group) -> float:
    """How much nearer a pair may get without the arm."""
    shape = contacts.pairs[pair, 1]
    return group.drift + most_gain(
        contacts.movers, shape, column(contacts.shape_in_node[shape], 3), triple(contacts.normal[pair], 0)
    )


@kernel
def room_needed(contacts: Contacts, pair: int, group: Group, stop: Stop, straight: float) -> float:
    """Beyond its clearance, for a pair's rows to leave the present motion alone. It has this `straight_reach`."""
    return min(straight + group.most_reach * stop.swerve, group.most_reach) + threat_to(contacts, pair, group)
