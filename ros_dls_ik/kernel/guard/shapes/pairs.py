"""The shapes, the pairs of them that are checked, and what is known of each pair's distance. Lengths are in m."""

import math
from typing import Annotated

from ...maths.convex import Parting, Solids, separate
from ...maths.spatial import column, compose, length, minus, store, triple
from ...runtime.compiler import kernel
from ...runtime.struct import Floats, Ints, Pose, Spatial, Struct, struct
from ..stop import HERE, PROBES

MOST_MEASURED = 48  # pairs that get rows on a tick, at about 2 us each


@struct
class Group(Struct):
    """The pairs between two nodes. They move alike, so one travel holds for all. Obstacles are on node 0."""

    first_node: int
    second_node: int
    start: int  # in the contacts' `member`
    size: int
    radius: float  # about the first node's origin, that holds its shapes

    pose: Annotated[Floats, PROBES, 4, 4]  # of the first node in the second
    odometer: float  # no point of those shapes has ever travelled further, seen from the second node
    swept: float  # nor would in the predicted stop
    turned: float  # rad, likewise
    least: float  # of its pairs' `lower`; infinite if none is checked
    spare: float  # that the shapes may travel before a near pair that has no rows is at risk


@struct
class Contacts(Struct):
    node: Annotated[Ints, "shapes"]
    shape_in_node: Annotated[Floats, "shapes", 4, 4]
    radius: Annotated[Floats, "shapes"]  # about the shape's origin, which lies inside it
    solids: Solids
    groups: Annotated[list[Group], "groups"]
    group_count: int
    member: Annotated[Ints, "pairs"]  # the pairs, group by group

    pairs: Annotated[Ints, "pairs", 2]  # the first shape moves with the robot
    group_of: Annotated[Ints, "pairs"]
    most_clearance: Annotated[Floats, "pairs", math.inf]  # links that are built close get less than the setting
    held: Annotated[Floats, "pairs"]  # the clearance, or for a pair that began inside it, the most that it has had
    # lower - odometer <= distance <= upper + odometer. Both are infinite for a pair that is not checked.
    lower: Annotated[Floats, "pairs", math.inf]
    upper: Annotated[Floats, "pairs", math.inf]
    # As last measured, in the second node.
    normal: Annotated[Floats, "pairs", 3]  # from the first shape toward the second; zero if that is not known
    point: Annotated[Floats, "pairs", 3]  # the first shape's nearest

    # On this tick.
    near: Annotated[Ints, MOST_MEASURED + 1]  # the pairs that get rows, the most urgent first
    share: Annotated[Floats, MOST_MEASURED + 1]  # of what it has held, that each is sure to keep
    near_count: int
    is_crowded: bool  # more pairs are near than that
    nearest_pair: int = -1  # for its clearance, so that links that are built close hide no obstacle; -1 for none
    distance: float = math.inf  # of that pair

    pose: Pose  # scratch
    tipped: Pose
    turn: Spatial


@kernel
def clearance_of(contacts: Contacts, pair: int, clearance: float) -> float:
    return min(clearance, contacts.most_clearance[pair])


@kernel
def measure(contacts: Contacts, pair: int, node: Floats, enough: float) -> Parting:
    """As `separate`, in the pair's second node, with its first node at this pose."""
    first, second = contacts.pairs[pair, 0], contacts.pairs[pair, 1]
    a, b = contacts.pose, contacts.shape_in_node[second]
    compose(a, node, contacts.shape_in_node[first])
    normal, between = triple(contacts.normal[pair], 0), minus(column(b, 3), column(a, 3))
    at_least = length(between) - contacts.radius[first] - contacts.radius[second]
    if at_least > enough:
        return at_least, math.inf, normal, column(a, 3)
    return separate(contacts.solids, first, a, second, b, normal if length(normal) > 0.0 else between, enough)


@kernel
def renew(contacts: Contacts, pair: int, enough: float) -> tuple[float, float]:
    """Measure a pair where the arm is. Returns its new bounds."""
    group = contacts.groups[contacts.group_of[pair]]
    at_least, at_most, normal, point = measure(contacts, pair, group.pose[HERE], enough)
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
    distance, nearest = bounds_of(contacts, pair)[0], contacts.nearest_pair
    share = distance / clearance_of(contacts, pair, clearance)
    if nearest < 0 or share < contacts.distance / clearance_of(contacts, nearest, clearance):
        contacts.nearest_pair, contacts.distance = pair, distance
