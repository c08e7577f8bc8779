"""The shapes, the pairs of them that are checked, and what is known of each pair's distance. Lengths are in m."""

import math
from typing import Annotated

from ...maths.convex import Parting, Solids, separate
from ...maths.pieces import BUCKET, DEEPEST, Pieces, place_piece
from ...maths.spatial import column, compose, length, minus, scaled, store, triple
from ...runtime.compiler import kernel
from ...runtime.struct import Floats, Ints, Pose, Spatial, Struct, struct
from ..stop import HERE, PROBES
from .movers import Movers

MOST_MEASURED = 160  # pairs that get rows on a tick
CORNERS = 4  # of a face that get rows
SPARE_PAIRS = 4096  # for the pieces of compounds
SPARE_SOLIDS = 2  # the last ones, which stand for the pieces of the pair at hand
UNRELATED = 1e6  # by which bounds widen when they no longer say anything


@struct
class Group(Struct):
    """The pairs between two nodes. They move alike, so one travel holds for all. Obstacles are on node 0."""

    first_node: int
    second_node: int
    start: int  # in the contacts' `member`, where they are in rising order
    size: int
    radius: float  # about the first node's origin, that holds its shapes

    pose: Annotated[Floats, PROBES, 4, 4]  # of the first node in the second
    odometer: float  # no point of those shapes has ever travelled further, seen from the second node
    drift: float  # nor will by the joints off the chain, until the arm could stand
    swept: float  # nor would in the predicted stop
    reach: Annotated[Floats, PROBES, 3, 4]  # times a point of the first node, its reach by each probe, as a vector
    turning_reach: float  # for each m of a shape's own radius
    most_reach: float
    unrest: float  # the odometer, and all that any reach has ever grown
    least: float  # of its pairs' `slack`; infinite if none is checked, and minus that if it is not known
    due: float  # the `slack` below which a pair is looked at on this tick
    far: float  # the `lower` above which a pair needs no parts
    spare: float  # that the shapes may travel before a near pair that has no rows is at risk


@struct
class Contacts(Struct):
    node: Annotated[Ints, "shapes"]
    shape_in_node: Annotated[Floats, "shapes", 4, 4]
    solids: Solids
    compound: Annotated[Ints, "shapes"]  # its place among the `compounds`; -1 for a convex shape
    compounds: Annotated[list[Pieces], 0]
    is_unplaced: Annotated[Ints, "shapes"]  # it is all the places where a link may be whose joints were not reported
    movers: Movers
    groups: Annotated[list[Group], "groups"]
    group_count: int
    member: Annotated[Ints, "pairs"]  # the pairs of whole shapes, group by group
    least: Annotated[Floats, "pairs"]  # `slack` in each block of them
    pair_count: int  # of those, the first so many are in use
    own_pairs: int  # and the first so many are of the robot and what it carries

    pairs: Annotated[Ints, "pairs", 2]  # their shapes; the first moves with the robot
    group_of: Annotated[Ints, "pairs"]
    most_clearance: Annotated[Floats, "pairs", math.inf]  # links that are built close get less than the setting
    held: Annotated[Floats, "pairs"]  # the clearance, or for a pair that began inside it, the most that it has had
    # lower - odometer <= distance <= upper + odometer. Both are infinite for a pair that is not checked.
    lower: Annotated[Floats, "pairs", math.inf]
    upper: Annotated[Floats, "pairs", math.inf]
    slack: Annotated[Floats, "pairs", math.inf]  # slack - unrest <= distance - its straight reach
    # As last measured, in the second node.
    normal: Annotated[Floats, "pairs", 3]  # from the first shape toward the second; zero if that is not known
    point: Annotated[Floats, "pairs", 3]  # the first shape's nearest

    # A pair with a compound may be split into parts, which are spare pairs. Among those, 0 is none.
    piece: Annotated[Ints, "pairs", 2]  # of each shape that is a compound
    real: Annotated[Floats, "pairs", math.inf]  # as `upper`, for the items within the pieces
    whole: Annotated[Ints, "pairs"]  # the pair of whole shapes
    first_part: Annotated[Ints, "pairs"]
    next_part: Annotated[Ints, "pairs"]
    first_spare: int
    spare_count: int
    most_spares: int  # since all parts were last joined

    # Changes to the shapes, as `changes.py` reads them.
    changes: Annotated[Floats, "changes", "change"]
    changed_pose: Annotated[Floats, "changes", 4, 4]
    change_count: int
    moved: Annotated[Floats, "shapes"]  # the most that any point of a shape did

    # On this tick.
    near: Annotated[Ints, MOST_MEASURED + 1]  # the pairs that get rows, the most urgent first
    share: Annotated[Floats, MOST_MEASURED + 1]  # of what it has held, that each is sure to keep
    near_count: int
    is_crowded: bool  # more pairs are near than that
    is_rough: bool  # a near piece is taken for solid, for want of spare pairs
    nearest_part: int = -1  # for its clearance, so that links that are built close hide no obstacle; -1 for none
    nearest_pair: int = -1  # its whole
    distance: float = math.inf  # of that part
    doubtful_pair: int = -1  # two links that may be touching, as one is unplaced
    status: int

    pose: Pose  # scratch
    tipped: Pose
    turn: Spatial
    corners: Annotated[Floats, CORNERS, 3]  # in the first node
    piece_in_compound: Pose
    waiting: Annotated[Ints, 2 * (DEEPEST + BUCKET)]
    searched: Annotated[Ints, DEEPEST + 2]


@kernel
def clearance_of(contacts: Contacts, pair: int, clearance: float) -> float:
    return min(clearance, contacts.most_clearance[pair])


@kernel
def _solid_of_piece(contacts: Contacts, pair: int, side: int) -> int:
    shape, solid = contacts.pairs[pair, side], len(contacts.compound) - SPARE_SOLIDS + side
    pieces = contacts.compounds[contacts.compound[shape]]
    place_piece(contacts.piece_in_compound, contacts.solids, solid, pieces, contacts.piece[pair, side])
    compose(contacts.shape_in_node[solid], contacts.shape_in_node[shape], contacts.piece_in_compound)
    return solid


@kernel
def solid_of(contacts: Contacts, pair: int, side: int) -> int:
    """The pair's first or second shape, or a spare solid that now has the form and place of its piece."""
    shape = contacts.pairs[pair, side]
    return shape if contacts.compound[shape] < 0 else _solid_of_piece(contacts, pair, side)


@kernel
def measure(contacts: Contacts, pair: int, first: int, second: int, node: Floats, enough: float) -> Parting:
    """As `separate`, for the pair's solids, in its second node, with its first node at this pose.

    The first solid's pose is left in the contacts' `pose`.
    """
    a, b = contacts.pose, contacts.shape_in_node[second]
    compose(a, node, contacts.shape_in_node[first])
    normal, between = triple(contacts.normal[pair], 0), minus(column(b, 3), column(a, 3))
    at_least = length(between) - contacts.solids.radius[first] - contacts.solids.radius[second]
    if at_least > enough:
        return at_least, math.inf, scaled(1.0 / length(between), between), column(a, 3)
    return separate(
        contacts.solids, first, a, second, b, normal if length(normal) > 0.0 else between, -math.inf, enough
    )


@kernel
def renew(contacts: Contacts, pair: int, enough: float) -> tuple[float, float]:
    """Measure a pair where the arm is. Returns its new bounds."""
    group, first, second = (
        contacts.groups[contacts.group_of[pair]],
        solid_of(contacts, pair, 0),
        solid_of(contacts, pair, 1),
    )
    at_least, at_most, normal, point = measure(contacts, pair, first, second, group.pose[HERE], enough)
    contacts.lower[pair], contacts.upper[pair] = at_least + group.odometer, at_most - group.odometer
    store(contacts.normal[pair], 0, normal)
    store(contacts.point[pair], 0, point)
    return at_least, at_most


@kernel
def bounds_of(contacts: Contacts, pair: int) -> tuple[float, float]:
    odometer = contacts.groups[contacts.group_of[pair]].odometer
    return contacts.lower[pair] - odometer, contacts.upper[pair] + odometer


@kernel
def note_distance(contacts: Contacts, pair: int, clearance: float) -> None:
    """Keep the nearest pair. Call once a pair's bounds are as good as they get on this tick."""
    distance, nearest = bounds_of(contacts, pair)[0], contacts.nearest_part
    share = distance / clearance_of(contacts, pair, clearance)
    if nearest < 0 or share < contacts.distance / clearance_of(contacts, nearest, clearance):
        contacts.nearest_part, contacts.nearest_pair, contacts.distance = pair, contacts.whole[pair], distance
