"""Whether a whole curve through the joints keeps every pair apart (after Schwarzer, Saha and Latombe, 2005).

A stretch of it is looked at in its middle. A check is done with it if, for the normal n that parts its shapes,

    distance - |n . travel to either end, to first order| - the most that the bending of that travel adds >= wanted

The other checks go on to the two halves. So nothing thin is missed, and what is far costs one look. Lengths are in m.
"""

import math

from ..guard.shapes.paths import step_inward
from ..maths.convex import CYLINDER, from_point, is_plain, separate
from ..maths.linear import distance, on_parabola
from ..maths.pieces import FIRST as FIRST_ITEM
from ..maths.pieces import INNER, LAST
from ..maths.spatial import (
    ZERO,
    column,
    compose,
    cross,
    inner,
    into,
    length,
    minus,
    out_of,
    plus,
    relate,
    rotate,
    scaled,
    store,
    triple,
)
from ..maths.tree import node_motion, place
from ..runtime.compiler import inlined, kernel
from ..runtime.struct import Floats, Ints
from .world import (
    AT_ENDS,
    AT_START,
    CHECK,
    FIRST,
    FIRST_PIECE,
    KEPT,
    NEXT,
    RADIUS,
    SECOND,
    SECOND_PIECE,
    STRETCH,
    World,
    solid_of,
    wanted_of,
)

TEST, TEST_GOAL, NOTE_START, NOTE_GOAL = range(4)  # what is done about a pair that is too near
_TOLERANCE = 1e-4  # by which a look may fall short; between two looks, twice that
_NEAR_START = 0.3  # rad or m, within which a pair that began inside its clearance may still be so
_MOUNTED = 2  # joints; a pair with no more between its shapes may be built inside its clearance, as over a table
_LEVELS = 24
_BUNDLE_FIRST = 4.0  # times its size, up to which a bundle is opened before a box of a tree
_LOOK, _SEARCH, _FAR_CHECKS = 10, 8, 4  # work, as against 1 for a check of a ball; and so many far ones are 1


@kernel
def _place(world: World, start: Floats, corner: Floats, end: Floats, at: float, half: float) -> None:
    """At the middle of a stretch of a parabola."""
    tree = world.tree
    on_parabola(world.q, start, corner, end, at)
    for joint in range(len(start)):
        early, late = corner[joint] - start[joint], end[joint] - corner[joint]
        world.step[joint], world.sag[joint] = 2.0 * half * (early + at * (late - early)), abs(late - early) * half**2
    place(tree, world.q)
    for node in range(1, tree.placed):
        link = minus(column(tree.node_in_base[node], 3), column(tree.node_in_base[tree.parent[node]], 3))
        world.depth[node] = world.depth[tree.parent[node]] + length(link)
    world.work += _LOOK


@kernel
def _place_group(world: World, first_node: int, second_node: int) -> None:
    """The first node in the second, its travel to first order, and how far any of its shapes may stray from that."""
    tree, first, second = world.tree, first_node, second_node
    origin, reach = column(tree.node_in_base[first], 3), world.depth[first] + world.radius[first]
    moving, turning, travel, bend, world.group_joints = ZERO, ZERO, 0.0, 0.0, 0
    while first != second:
        node, sign, first, second = step_inward(tree, first, second)
        joint = tree.source[node]
        if joint < len(world.q):
            linear, angular = node_motion(tree, node, origin)
            step, size = sign * world.step[joint], abs(tree.multiplier[node])
            moving, turning = plus(moving, scaled(step, linear)), plus(turning, scaled(step, angular))
            most, sag = size * (abs(step) + world.sag[joint]), size * world.sag[joint]
            lever = 1.0 if tree.slides[node] else reach - sign * world.depth[node]
            bend += sag * lever + (0.0 if tree.slides[node] and sign > 0.0 else most * (travel + 0.5 * most * lever))
            travel, world.group_joints = travel + most * lever, world.group_joints + (node > tree.base_count)
    relate(world.group_pose, tree.node_in_base[second_node], tree.node_in_base[first_node])
    store(world.group_motion, 0, into(tree.node_in_base[second_node], moving))
    store(world.group_motion, 3, into(tree.node_in_base[second_node], turning))
    world.group_bend, world.group_travel = bend, bend + length(moving) + length(turning) * world.radius[first_node]


@kernel
def _measure(
    world: World, check: int, first: int, second: int, wanted: float, least: float
) -> tuple[float, float, float]:
    """The distance, how much of it the stretch may cost, and how far it travels. `first` is -1 for a bundle's ball."""
    solids, turning, placed = world.solids, triple(world.group_motion, 3), world.shape_in_node[second]
    centre = triple(world.sizes[check], 0) if first < 0 else column(world.shape_in_node[first], 3)
    radius = world.sizes[check, RADIUS] if first < 0 else solids.radius[first]
    travel = plus(triple(world.group_motion, 0), cross(turning, rotate(world.group_pose, centre)))
    gap, normal = from_point(solids, second, placed, out_of(world.group_pose, centre))
    gap, loss = gap - radius - solids.padding[second], abs(inner(normal, travel)) + world.group_bend
    if gap - loss >= wanted:
        return gap, loss, 0.0
    if first >= 0 and not (radius == solids.padding[first] and is_plain(solids, second)):
        core = radius - solids.padding[first]
        compose(world.pose, world.group_pose, world.shape_in_node[first])
        enough = wanted + length(travel) + core * length(turning) + world.group_bend
        gap, _, normal, _ = separate(solids, first, world.pose, second, placed, normal, least, enough)
        loss = abs(inner(normal, travel)) + core * length(cross(normal, turning)) + world.group_bend
        world.work += _SEARCH
    return gap, loss, length(travel) + world.group_bend


@kernel
def _wait(world: World, count: int, check: int, first_piece: int, second_piece: int) -> int:
    entry = world.waiting[count]
    entry[CHECK], entry[FIRST_PIECE], entry[SECOND_PIECE] = check, first_piece, second_piece
    return count + 1


@kernel
def _open(world: World, count: int, check: int, first_piece: int, second_piece: int, is_second: bool) -> int:
    """Let a bundle's pairs wait, or the pieces within one side's box. Returns how many entries then do."""
    if check >= len(world.lower) and not is_second:
        pair = world.links[check, NEXT]
        while pair >= 0:
            count, pair = _wait(world, count, pair, 0, second_piece), world.links[pair, NEXT]
        return count
    shape = world.links[check, SECOND if is_second else FIRST]
    span = world.compounds[world.compound[shape]].spans[second_piece if is_second else first_piece]
    for each in range(2 if span[INNER] else span[LAST] - span[FIRST_ITEM]):
        piece = span[INNER] + each if span[INNER] else -1 - span[FIRST_ITEM] - each
        count = _wait(world, count, check, first_piece if is_second else piece, piece if is_second else second_piece)
    return count


@kernel
def _look(world: World, given: Ints, queue: Ints, stretch: int, action: int) -> bool:
    """At one entry, and all that it opens into. What is left in doubt joins the queue. False if a pair is too near."""
    count = _wait(world, 0, given[CHECK], given[FIRST_PIECE], given[SECOND_PIECE])
    slack = 0.0 if action == TEST_GOAL else 2.0 * _TOLERANCE  # the guard would stop the arm just short of such a goal
    while count:
        count, world.work = count - 1, world.work + 1
        entry = world.waiting[count]
        check, first_piece, second_piece = entry[CHECK], entry[FIRST_PIECE], entry[SECOND_PIECE]
        shape, other, is_bundle = world.links[check, FIRST], world.links[check, SECOND], check >= len(world.lower)
        first = -1 if is_bundle else solid_of(world, shape, first_piece, 0)
        second, wanted = solid_of(world, other, second_piece, 1), wanted_of(world, check) - slack
        gap, loss, travel = _measure(world, check, first, second, wanted, wanted if action <= TEST_GOAL else -math.inf)
        if gap - loss >= wanted:
            continue
        size = world.sizes[check, RADIUS] if is_bundle else -1.0
        size = world.solids.radius[first] if first >= 0 and first != shape and first_piece >= 0 else size
        other_size = world.solids.radius[second] if second != other and second_piece >= 0 else -1.0
        if gap >= wanted + _TOLERANCE or 0.0 <= max(size, other_size) < travel:
            if world.queued == len(queue):
                return False
            entry = queue[world.queued]
            entry[CHECK], entry[FIRST_PIECE], entry[SECOND_PIECE] = check, first_piece, second_piece
            entry[STRETCH], world.queued = stretch, world.queued + 1
        elif max(size, other_size) >= 0.0:
            is_second = other_size > size * (_BUNDLE_FIRST if is_bundle else 1.0)
            count = _open(world, count, check, first_piece, second_piece, is_second)
        elif action <= TEST_GOAL:
            world.failed_pair = check
            return False
        elif action == NOTE_START:
            least = gap - _TOLERANCE if world.group_joints <= _MOUNTED else world.sizes[check, KEPT]
            world.sizes[check, AT_START], world.sizes[check, AT_ENDS] = gap, max(gap - _TOLERANCE, least)
        else:
            world.sizes[check, AT_ENDS] = gap
    return True


@inlined
def _is_far(world: World, check: int) -> bool:
    """Most checks are, and this is several times quicker than a look. A cylinder counts as its box."""
    solids, shape, sizes = world.solids, world.links[check, SECOND], world.sizes[check]
    placed, half = world.shape_in_node[shape], triple(solids.half_size[shape], 0)
    x, y, z = into(placed, minus(out_of(world.group_pose, triple(sizes, 0)), column(placed, 3)))
    beyond = max(abs(x) - half[0], 0.0), max(abs(y) - half[1], 0.0), max(abs(z) - half[2], 0.0)
    is_boxed = solids.kind[shape] <= CYLINDER and world.compound[shape] < 0
    room = sizes[RADIUS] + sizes[KEPT] + world.comfort + world.group_travel
    return inner(beyond, beyond) > (room + (solids.padding[shape] if is_boxed else math.inf)) ** 2


@kernel
def _look_at_all(world: World, entries: Ints, start: int, end: int, queue: Ints, stretch: int, action: int) -> bool:
    first, second, world.work = -1, -1, world.work + (end - start) // _FAR_CHECKS
    for index in range(start, end):
        links = world.links[entries[index, CHECK]]
        if world.node[links[FIRST]] != first or world.node[links[SECOND]] != second:
            first, second = world.node[links[FIRST]], world.node[links[SECOND]]
            _place_group(world, first, second)
        if not (_is_far(world, entries[index, CHECK]) or _look(world, entries[index], queue, stretch, action)):
            return False
    return True


@kernel
def look_at_posture(world: World, q: Floats, action: int) -> bool:
    """Whether it is clear. A goal may not be as near as the start was: the guard gives no distance back."""
    _place(world, q, q, q, 0.0, 0.0)
    world.is_near_start = action == NOTE_START or (action == TEST and distance(q, world.start) < _NEAR_START)
    world.queued = 0
    return _look_at_all(world, world.bundles, 0, world.bundle_count, world.queues[0], 0, action)


@kernel
def is_clear(world: World, start: Floats, corner: Floats, end: Floats) -> bool:
    """Along a parabola; with the corner halfway, a straight line. Level by level, so that a hit is found early."""
    entries, count = world.bundles, world.bundle_count
    for level in range(_LEVELS):
        queue, first, half, world.queued = world.queues[level % 2], 0, 0.5 / (1 << level), 0
        while first < count:
            last, parent = first + 1 if level else count, entries[first, STRETCH] if level else 0
            while last < count and entries[last, STRETCH] == parent:
                last += 1
            for stretch in range(2 * parent, 2 * parent + (2 if level else 1)):
                _place(world, start, corner, end, (2 * stretch + 1) * half, half)
                world.is_near_start = distance(world.q, world.start) < _NEAR_START
                if not _look_at_all(world, entries, first, last, queue, stretch, TEST):
                    return False
            first = last
        entries, count = queue, world.queued
        if count == 0:
            return True
    return False
