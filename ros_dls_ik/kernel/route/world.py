"""The servo's shapes and pairs, as they stood when a route was asked for, and how far each pair is to keep apart.

A check is a pair, or else a bundle: one ball round all the shapes of a node that have a pair with the same other shape.
Lengths are in m.
"""

import math
from typing import Annotated

from ..maths.convex import Solids
from ..maths.pieces import BUCKET, DEEPEST, Pieces, place_piece
from ..maths.spatial import Triple, column, compose, length, minus, plus, scaled, store, triple
from ..maths.tree import Tree
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Ints, PerJoint, Pose, Spatial, Struct, struct

FIRST, SECOND, NEXT, LINKS = range(4)  # a check's shapes, and a pair's next in its bundle, or a bundle's first pair
RADIUS, KEPT, EASE, AT_START, AT_ENDS, SIZES = range(3, 9)  # these follow the centre of its ball, in the first's node
CHECK, FIRST_PIECE, SECOND_PIECE, STRETCH, ENTRY = range(5)
COMFORT = 0.015  # the `comfort` with which a search begins
_OWN_EASE = 0.25  # of the comfort, that the robot's links get among themselves


@struct
class World(Struct):
    # As in the servo's contacts.
    tree: Tree
    node: Annotated[Ints, "shapes"]
    shape_in_node: Annotated[Floats, "shapes", 4, 4]
    solids: Solids
    compound: Annotated[Ints, "shapes"]
    compounds: Annotated[list[Pieces], 0]
    pairs: Annotated[Ints, "pairs", 2]
    member: Annotated[Ints, "pairs"]
    most_clearance: Annotated[Floats, "pairs"]
    lower: Annotated[Floats, "pairs"]  # of the pairs in use; infinite for one that is not checked
    first_slot: int
    clearance: float

    links: Annotated[Ints, "pairs", LINKS]  # for each check; the bundles follow the pairs
    sizes: Annotated[Floats, "pairs", SIZES]
    bundles: Annotated[Ints, "pairs", ENTRY]
    bundle_count: int
    bundle_of: Annotated[Ints, "shapes"]  # the last that has this second shape
    radius: Annotated[Floats, "nodes"]  # about a node's origin, that holds its shapes

    comfort: float  # kept beyond the clearance, so that the guard need not slow the arm
    start: PerJoint
    is_near_start: bool
    failed_pair: int
    work: int  # counted, never timed, so that a search repeats

    # Scratch for a sweep.
    queues: Annotated[Ints, 2, "pairs", ENTRY]
    queued: int
    waiting: Annotated[Ints, "shapes", 3]
    q: PerJoint
    step: PerJoint
    sag: PerJoint
    depth: Annotated[Floats, "nodes"]
    group_pose: Pose
    group_motion: Spatial
    group_joints: int
    group_bend: float
    group_travel: float
    pose: Pose


WAITING = 2 * (DEEPEST + BUCKET)  # entries, and one for each shape


@kernel
def solid_of(world: World, shape: int, piece: int, side: int) -> int:
    """The shape, or a spare solid that now has the form and place of its piece."""
    if world.compound[shape] < 0:
        return shape
    solid = len(world.compound) - 1 - side
    place_piece(world.pose, world.solids, solid, world.compounds[world.compound[shape]], piece)
    compose(world.shape_in_node[solid], world.shape_in_node[shape], world.pose)
    return solid


@kernel
def wanted_of(world: World, check: int) -> float:
    """The distance to keep. A pair that is nearer at an end of the route may be so on the way too."""
    sizes = world.sizes[check]
    return min(
        sizes[KEPT] + sizes[EASE] * world.comfort, sizes[AT_ENDS], sizes[AT_START] if world.is_near_start else math.inf
    )


@kernel
def _enclose(ball: Floats, centre: Triple, radius: float) -> None:
    way = minus(centre, triple(ball, 0))
    grown = max(ball[RADIUS], radius, 0.5 * (length(way) + radius + ball[RADIUS]))
    store(ball, 0, plus(triple(ball, 0), scaled(min((grown - ball[RADIUS]) / (length(way) + 1e-100), 1.0), way)))
    ball[RADIUS] = grown


@kernel
def _set_check(world: World, check: int, pair: int) -> None:
    first, second, sizes = world.pairs[pair, 0], world.pairs[pair, 1], world.sizes[check]
    world.links[check, FIRST], world.links[check, SECOND], world.links[check, NEXT] = first, second, -1
    store(sizes, 0, column(world.shape_in_node[first], 3))
    sizes[RADIUS], sizes[KEPT] = world.solids.radius[first], min(world.clearance, world.most_clearance[pair])
    sizes[EASE] = 1.0 if second >= world.first_slot else _OWN_EASE * sizes[KEPT] / world.clearance
    sizes[AT_START] = sizes[AT_ENDS] = math.inf


@kernel
def arrange(world: World) -> None:
    """Make the checks, group by group. The outer links come first, as they are the likeliest to hit."""
    world.bundle_count = world.work = 0
    for shape in range(len(world.bundle_of)):
        world.bundle_of[shape] = -1
    for node in range(len(world.radius)):
        world.radius[node] = 0.0
    for member in range(len(world.member)):
        pair = world.member[len(world.member) - 1 - member]
        if pair >= len(world.lower) or world.lower[pair] == math.inf:
            continue
        _set_check(world, pair, pair)
        node, second, sizes = world.node[world.pairs[pair, 0]], world.pairs[pair, 1], world.sizes[pair]
        world.radius[node] = max(world.radius[node], length(triple(sizes, 0)) + sizes[RADIUS])
        bundle = world.bundle_of[second]
        if bundle < 0 or world.node[world.links[bundle, FIRST]] != node:
            bundle = world.bundle_of[second] = len(world.lower) + world.bundle_count
            _set_check(world, bundle, pair)
            entry = world.bundles[world.bundle_count]
            entry[CHECK], entry[FIRST_PIECE], entry[SECOND_PIECE] = bundle, 0, 0
            world.bundle_count += 1
        _enclose(world.sizes[bundle], triple(sizes, 0), sizes[RADIUS])
        for size in (KEPT, EASE):
            world.sizes[bundle, size] = max(world.sizes[bundle, size], sizes[size])
        world.links[pair, NEXT], world.links[bundle, NEXT] = world.links[bundle, NEXT], pair
