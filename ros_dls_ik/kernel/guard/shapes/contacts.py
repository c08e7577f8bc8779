"""Keeps shapes apart. For the nearest point p of a pair's first shape and the unit normal n toward the second:

    n . (velocity of p, relative to the second) <= approach_speed(distance - clearance - what others gain meanwhile)

A shape has no braking limit of its own, so its delay is the time that the joints need to stop. Standing still keeps
every row: none demands motion. Near pairs that get no rows slow the whole arm instead, whichever way it moves.
"""

import math

from ...maths.convex import EXACT, over_face
from ...maths.inequalities import add_row
from ...maths.linear import dot
from ...maths.spatial import (
    ZERO,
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
    unit_across,
)
from ...runtime.compiler import kernel
from ...runtime.struct import Floats
from ...status import COLLISION, OVERLOADED, UNPROTECTED
from ..stop import END, HALFWAY, HERE, PROBES, Stop, check, speed_allowed
from .movers import gain_on, leave_free, look_ahead
from .pairs import CORNERS, Contacts, clearance_of, measure, note_distance, renew, solid_of
from .parts import grain_of
from .paths import approach_row, speed_of
from .survey import PRECISION, leap_of, survey
from .travel import room_needed, straight_reach

FACING = 8  # of the most urgent pairs get rows for the corners of a face too
_TOUCHING = 1.5  # of the clearance, within which they do
_TIPPED = 0.01  # m by which a shape's edge is lowered, to find those corners
_CORNER_PRECISION = 2e-4  # m; a finely cut mesh would take many more rounds
_MOST_TIP = 0.2  # rad
_SAME_POINT = 0.005  # m from the nearest point, within which one needs no row
_AMPLE = 0.25  # of the clearance; a pair that is sure to keep so much more needs no look along the stop
_SHORT_STOP = 0.05  # m; a stop that is no longer has nothing between its ends
_AHEAD = 0.9  # of the clearance, along a stop: its path curves a little even when passing by
_LAST_RESORT = 0.8  # of the clearance; a stop that would come nearer than this begins at once
_ROUGHEST = 0.2  # of the clearance, that sliding over the grain of a cloud may cost
_COMING = 0.5  # of its distance, that something must gain on the arm to hold back motion alongside too
_CONE = 0.4  # the tangent of the least angle at which the arm may then leave
_CLOSING = 5e-4  # m of approach during that stop, below which the pair is only passing by
_WORN = 0.65  # of the clearance, from which not even that is allowed
_INSIDE = 1e-5  # m within the clearance from which that is reported; an arm that stops there comes this close


@kernel
def _add_row(
    stop: Stop, contacts: Contacts, pair: int, probe: int, point: Triple, normal: Triple, distance: float, kept: float
) -> tuple[bool, float]:
    """Whether any joint could have brought the shapes nearer than they were mounted, and the m that others gain."""
    group, movers = contacts.groups[contacts.group_of[pair]], contacts.movers
    between, can_close = approach_row(stop.row, movers.row, stop.probes[probe].tree, group, point, normal)
    gain = gain_on(movers, contacts.pairs[pair, 1], plus(point, scaled(distance, normal)), normal)
    if probe == HERE and group.drift > 0.0:  # a finger may use a little of the clearance, to close along a table
        leave_free(movers, contacts.whole[pair], distance - _AHEAD * contacts.held[pair])
    if can_close and dot(stop.row, stop.row) >= 1e-12:
        add_row(stop.rows, stop.row, speed_allowed(stop, stop.probes[probe].lead, distance - kept - gain), COLLISION)
    return can_close or between > 1, gain  # a shape on the first joint may only spin over its table


@kernel
def _find_corners(contacts: Contacts, pair: int, nearest: Triple, normal: Triple) -> int:
    """A face that lies on a face would rock about its one nearest point, and sink. Tipping it shows its corners.

    Returns how many there are.
    """
    first, second, tipped = solid_of(contacts, pair, 0), solid_of(contacts, pair, 1), contacts.tipped
    pose = contacts.groups[contacts.group_of[pair]].pose[HERE]
    size = contacts.solids.radius[first] - contacts.solids.padding[first]
    axis = cross(normal, rotate(pose, (0.81, 0.5, 0.31)))  # along no edge of a box
    count, contacts.solids.precision = CORNERS * (size > _SAME_POINT), _CORNER_PRECISION
    for corner in range(count):
        axis = cross(normal, axis)
        store(contacts.turn, 0, cross(axis, minus(column(pose, 3), nearest)))
        store(contacts.turn, 3, axis)
        copy_pose(tipped, pose)
        displace(tipped, contacts.turn, min(_TIPPED / size, _MOST_TIP) / (length(axis) + 1e-9))
        lowest = measure(contacts, pair, first, second, tipped, math.inf)[3]
        store(contacts.corners[corner], 0, into(tipped, minus(lowest, column(tipped, 3))))
    contacts.solids.precision = EXACT
    return count


@kernel
def _keep_corner(
    stop: Stop,
    contacts: Contacts,
    pair: int,
    probe: int,
    corner: int,
    parting: tuple[float, Triple, Triple],
    kept: float,
) -> None:
    distance, normal, nearest = parting
    point = out_of(contacts.groups[contacts.group_of[pair]].pose[probe], triple(contacts.corners[corner], 0))
    if length(minus(point, nearest)) > _SAME_POINT:
        height = max(0.0, inner(normal, minus(nearest, point)))
        _add_row(stop, contacts, pair, probe, point, normal, distance + height, kept)


@kernel
def _give_way(stop: Stop, contacts: Contacts, pair: int, point: Triple, normal: Triple, distance: float) -> None:
    """The normal of something that comes will turn. So by the time it is here, the arm may only stand or leave."""
    across = unit_across(ZERO, normal)
    for _ in range(CORNERS):
        across = cross(normal, across)
        _add_row(
            stop, contacts, pair, HERE, point, unit_across(plus(normal, scaled(_CONE, across)), ZERO), distance, 0.0
        )


@kernel
def _smoothed(contacts: Contacts, pair: int, first: int, second: int, normal: Triple, gap: float) -> Triple:
    """The normal that was just measured, or that of a face: of the second solid, or of a carried compound's piece."""
    a, b = contacts.pose, contacts.shape_in_node[second]
    is_over, normal = over_face(contacts.solids, first, a, second, b, normal, gap)
    if is_over or first == contacts.pairs[pair, 0]:
        return normal
    return scaled(-1.0, over_face(contacts.solids, second, b, first, a, scaled(-1.0, normal), gap)[1])


@kernel
def _keep_pair(stop: Stop, contacts: Contacts, pair: int, clearance: float, is_urgent: bool) -> bool:
    """Give a pair a row at each probe. True if it is inside its clearance."""
    group, here = contacts.groups[contacts.group_of[pair]], renew(contacts, pair, math.inf)[0]
    note_distance(contacts, pair, clearance)
    first, second = solid_of(contacts, pair, 0), solid_of(contacts, pair, 1)
    kept = clearance_of(contacts, pair, clearance)
    held = contacts.held[pair] = min(max(contacts.held[pair], here), kept)
    rough = min(grain_of(contacts, pair), _ROUGHEST * held)
    level = contacts.held[contacts.whole[pair]] - rough - min(PRECISION, (1.0 - _AHEAD) * held)
    passing = _CLOSING if here > _WORN * held or held == 0.0 else _INSIDE  # or it could creep nearer without end
    is_inside, corners = False, 0
    distance, normal, point = here, triple(contacts.normal[pair], 0), triple(contacts.point[pair], 0)
    room = here - kept - room_needed(contacts, pair, group, stop, straight_reach(contacts, pair, group))
    for probe in range(1 if room > max(_AMPLE * kept, leap_of(stop)) else PROBES):
        if not stop.probes[probe].is_used or (probe == HALFWAY and group.swept <= _SHORT_STOP):
            continue
        if probe != HERE:
            distance, _, normal, point = measure(contacts, pair, first, second, group.pose[probe], math.inf)
        normal = _smoothed(contacts, pair, first, second, normal, level)
        least = kept if probe == HERE else _AHEAD * held
        can_close, gain = _add_row(stop, contacts, pair, probe, point, normal, distance, least)
        if probe == HERE:
            is_inside = can_close and here < kept - _INSIDE
            if is_urgent and gain > _COMING * max(here, kept):
                _give_way(stop, contacts, pair, point, normal, here)
                passing = _INSIDE  # turning toward the way out takes longer than stopping
            if is_urgent and here < _TOUCHING * kept:
                corners = _find_corners(contacts, pair, point, normal)
        else:
            check(stop, distance, min(_LAST_RESORT * held - rough + gain, here - passing), COLLISION)
        for corner in range(corners if probe in (HERE, END) else 0):
            _keep_corner(stop, contacts, pair, probe, corner, (distance, normal, point), least)
    return is_inside


@kernel
def _is_doubtful(contacts: Contacts, pair: int) -> bool:
    """Within the places where another link may be, no way is known to be safe."""
    first, second = contacts.is_unplaced[contacts.pairs[pair, 0]], contacts.is_unplaced[contacts.pairs[pair, 1]]
    return (first or second) and contacts.whole[pair] < contacts.own_pairs and contacts.held[pair] == 0.0


@kernel
def keep_apart(stop: Stop, contacts: Contacts, clearance: float, now: float) -> int:
    """The probes are placed. Returns status flags."""
    look_ahead(contacts.movers, stop.probes[HERE].tree.position, len(stop.row), now, stop.delay)
    survey(contacts, stop, clearance)
    is_inside, contacts.doubtful_pair = False, -1
    for place in range(contacts.near_count):
        pair = contacts.near[place]
        if _keep_pair(stop, contacts, pair, clearance, place < FACING):
            is_inside = True
            if _is_doubtful(contacts, pair):
                contacts.doubtful_pair = contacts.whole[pair]
                stop.rows.stop_flags |= UNPROTECTED
    for index in range(contacts.group_count if contacts.is_crowded else 0):
        check(stop, contacts.groups[index].spare, contacts.groups[index].swept, OVERLOADED)
    contacts.status = COLLISION * is_inside | OVERLOADED * contacts.is_rough
    return contacts.status


@kernel
def crowd_scale(stop: Stop, contacts: Contacts, velocity: Floats) -> float:
    """The factor up to 1 on a velocity, from which every group can stop within its spare distance."""
    scale = 1.0
    for index in range(contacts.group_count if contacts.is_crowded else 0):
        group = contacts.groups[index]
        if group.spare < math.inf:
            scale = min(scale, group.spare / (stop.delay * speed_of(group, stop.probes[HERE].tree, velocity)))
    return scale
