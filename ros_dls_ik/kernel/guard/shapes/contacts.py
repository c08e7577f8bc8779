"""Keeps shapes apart. For the nearest point p of a pair's first shape and the unit normal n toward the second:

    n . (velocity of p, relative to the second) <= approach_speed(distance - clearance)

A shape has no braking limit of its own, so its delay is the time that the joints need to stop. Standing still keeps
every row: none demands motion. Near pairs that get no rows slow the whole arm instead, whichever way it moves.
"""

import math

from ...maths.inequalities import add_row
from ...maths.linear import dot, fill
from ...maths.spatial import (
    Triple,
    column,
    copy_pose,
    cross,
    displace,
    inner,
    into,
    length,
    minus,
    out_of,
    plus,
    rotate,
    scaled,
    store,
    triple,
)
from ...maths.tree import Tree, node_motion
from ...runtime.compiler import kernel
from ...runtime.struct import Floats
from ...status import COLLISION, OVERLOADED
from ..stop import END, HALFWAY, HERE, PROBES, Stop, check, speed_allowed
from .pairs import Contacts, Group, bounds_of, clearance_of, measure, note_distance, renew
from .survey import RISKED, survey

_EXACT = 2e-6  # m between a pair's bounds, within which it was measured where it is now
FACING = 8  # of the most urgent pairs get rows for the corners of a face too
CORNERS = 4
_TOUCHING = 1.5  # of the clearance, within which they do
_TIPPED = 0.01  # m by which a shape's edge is lowered, to find those corners
_MOST_TIP = 0.2  # rad
_SAME_POINT = 0.005  # m from the nearest point, within which one needs no row
_SHORT_STOP = 0.05  # m; a stop that is no longer has nothing between its ends
_AHEAD = 0.9  # of the clearance, along a stop: its path curves a little even when passing by
_LAST_RESORT = 0.8  # of the clearance; a stop that would come nearer than this begins at once
_CLOSING = 5e-4  # m of approach during that stop, below which the pair is only passing by
_INSIDE = 1e-5  # m within the clearance from which that is reported; an arm that stops there comes this close
_PARALLEL = 2e-3  # rad between an axis and a normal, within which the joint only slides one shape past the other


@kernel
def _step_inward(tree: Tree, first: int, second: int) -> tuple[int, float, int, int]:
    """The next node on the way between two, the sign of its motion for the first, and the two that are then left."""
    if first > second:
        return first, 1.0, tree.parent[first], second
    return second, -1.0, first, tree.parent[second]


@kernel
def _approach_row(out: Floats, tree: Tree, group: Group, point: Triple, normal: Triple) -> tuple[int, bool]:
    """The speed at which a pair closes, for unit speed of each joint. The point and normal are in the second node.

    Returns how many joints lie between its nodes, and whether any can change the distance.
    """
    first, second, joints, can_close = group.first_node, group.second_node, 0, False
    point, normal = out_of(tree.node_in_base[second], point), rotate(tree.node_in_base[second], normal)
    fill(out, 0.0)
    while first != second:  # their common ancestors move both alike
        node, sign, first, second = _step_inward(tree, first, second)
        if tree.source[node] < len(out):
            out[tree.source[node]] += sign * inner(normal, node_motion(tree, node, point)[0])
            axis = column(tree.node_in_base[node], 2)
            can_close |= (abs(inner(axis, normal)) if tree.slides[node] else length(cross(axis, normal))) > _PARALLEL
            joints += 1
    return joints, can_close


@kernel
def _add_row(stop: Stop, group: Group, probe: int, point: Triple, normal: Triple, room: float) -> bool:
    """True if any joint could have brought the shapes nearer than they were mounted."""
    between, can_close = _approach_row(stop.row, stop.probes[probe].tree, group, point, normal)
    if can_close and dot(stop.row, stop.row) >= 1e-12:
        add_row(stop.rows, stop.row, speed_allowed(stop, stop.probes[probe].lead, room), COLLISION)
    return can_close or between > 1  # a shape on the first joint may only spin over its table


@kernel
def _keep_face(
    stop: Stop, contacts: Contacts, pair: int, probe: int, nearest: Triple, normal: Triple, room: float
) -> None:
    """A face that lies on a face would rock about its one nearest point, and sink. Tipping it shows its corners."""
    shape, group, tipped = contacts.pairs[pair, 0], contacts.groups[contacts.group_of[pair]], contacts.tipped
    pose, size = group.pose[probe], contacts.radius[shape] - contacts.solids.padding[shape]
    axis = cross(normal, rotate(pose, (0.81, 0.5, 0.31)))  # along no edge of a box
    for _ in range(CORNERS if size > _SAME_POINT else 0):
        axis = cross(normal, axis)
        store(contacts.turn, 0, cross(axis, minus(column(pose, 3), nearest)))
        store(contacts.turn, 3, axis)
        copy_pose(tipped, pose)
        displace(tipped, contacts.turn, min(_TIPPED / size, _MOST_TIP) / (length(axis) + 1e-9))
        point = out_of(pose, into(tipped, minus(measure(contacts, pair, tipped, math.inf)[3], column(tipped, 3))))
        if length(minus(point, nearest)) > _SAME_POINT:
            _add_row(stop, group, probe, point, normal, room + max(0.0, inner(normal, minus(nearest, point))))


@kernel
def _keep_pair(stop: Stop, contacts: Contacts, pair: int, clearance: float, is_urgent: bool) -> bool:
    """Give a pair a row at each probe. True if it is inside its clearance."""
    group, (here, at_most) = contacts.groups[contacts.group_of[pair]], bounds_of(contacts, pair)
    if at_most - here > _EXACT:
        here = renew(contacts, pair, math.inf)[0]
    note_distance(contacts, pair, clearance)
    normal, point = triple(contacts.normal[pair], 0), triple(contacts.point[pair], 0)
    kept = clearance_of(contacts, pair, clearance)
    held = contacts.held[pair] = min(max(contacts.held[pair], here), kept)
    can_close = _add_row(stop, group, HERE, point, normal, here - kept)
    is_touching = is_urgent and here < _TOUCHING * kept
    if is_touching:
        _keep_face(stop, contacts, pair, HERE, point, normal, here - kept)
    passing = _CLOSING if here > RISKED * held or held == 0.0 else _INSIDE  # or it could creep nearer without end
    for index in range(HERE + 1, PROBES):
        if stop.probes[index].is_used and (index != HALFWAY or group.swept > _SHORT_STOP):
            distance, _, normal, point = measure(contacts, pair, group.pose[index], math.inf)
            check(stop, distance, min(_LAST_RESORT * held, here - passing), COLLISION)
            _add_row(stop, group, index, point, normal, distance - _AHEAD * held)
            if is_touching and index == END:
                _keep_face(stop, contacts, pair, END, point, normal, distance - _AHEAD * held)
    return can_close and here < kept - _INSIDE


@kernel
def keep_apart(stop: Stop, contacts: Contacts, clearance: float) -> int:
    """The probes are placed. Returns status flags."""
    survey(contacts, stop, clearance)
    is_inside = False
    for place in range(contacts.near_count):
        is_inside |= _keep_pair(stop, contacts, contacts.near[place], clearance, place < FACING)
    for index in range(contacts.group_count if contacts.is_crowded else 0):
        check(stop, contacts.groups[index].spare, contacts.groups[index].swept, OVERLOADED)
    return COLLISION if is_inside else 0


@kernel
def _speed_of(group: Group, tree: Tree, velocity: Floats) -> float:
    """That no point of the group's first shapes exceeds, seen from the second node."""
    first, second, origin = group.first_node, group.second_node, column(tree.node_in_base[group.first_node], 3)
    moving = turning = (0.0, 0.0, 0.0)
    while first != second:
        node, sign, first, second = _step_inward(tree, first, second)
        if tree.source[node] < len(velocity):
            rate, (linear, angular) = sign * velocity[tree.source[node]], node_motion(tree, node, origin)
            moving, turning = plus(moving, scaled(rate, linear)), plus(turning, scaled(rate, angular))
    return length(moving) + group.radius * length(turning)


@kernel
def crowd_scale(stop: Stop, contacts: Contacts, velocity: Floats) -> float:
    """The factor up to 1 on a velocity, from which every group can stop within its spare distance."""
    scale = 1.0
    for index in range(contacts.group_count if contacts.is_crowded else 0):
        group = contacts.groups[index]
        if group.spare < math.inf:
            scale = min(scale, group.spare / (stop.delay * _speed_of(group, stop.probes[HERE].tree, velocity)))
    return scale
