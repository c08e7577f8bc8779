"""The shapes, the pairs of them that are checked, and what is known of each pair's distance."""

import math
from typing import Annotated

from ...maths.convex import Solids
from ...maths.shortlist import Shortlist
from ...maths.spatial import column, cross, length, minus, triple
from ...runtime.compiler import kernel
from ...runtime.struct import Floats, Ints, Pose, Struct, struct
from ..stop import Probe

WITNESSES = 4  # a face resting on a face needs several points, and coal gives one at a time
MOST_QUERIES = 96  # of coal on a tick, at about 3 us each; a fast arm among a handful of obstacles wants fewer
PRESSING = 8  # pairs; no more than an arm has joints can hold it back at once
UNSEEN = 1.0  # m of drift that stand for a pair with no plane yet
PRECISION = 5e-4  # m by which the least distance may be understated
_WATCHED = 0.02  # m beyond the clearance within which a pair always counts; less for a smaller clearance
_CURVING = 1.05  # covers the second order of one tick's motion


@struct
class Crowd(Struct):
    """For ticks that cannot measure every pair that matters. See `crowd.py` and `groups.py`."""

    member: Annotated[Ints, "pairs"]  # pairs, group by group
    group_of: Annotated[Ints, "pairs"]
    start: Annotated[Ints, "groups"]  # in `member`
    size: Annotated[Ints, "groups"]
    first_group: int  # those before it are not checked
    obstacle_groups: int  # where those begin
    next_group: int  # the first to be visited on the next tick
    travel: Annotated[Floats, "groups"]  # m since the last visit, yet to be taken off `least` and its pairs' bounds
    least: Annotated[Floats, "groups"]  # m, of its pairs' bounds
    closest: Annotated[Ints, "groups"]  # its pair with the least bound for its clearance
    speed: Annotated[Floats, "groups"]  # m/s that no point of its shape exceeds, as the arm moves now
    cleared: Annotated[Floats, "groups"]  # m/s that its pairs allowed at the last visit
    state: Annotated[Ints, "groups"]
    listed: Annotated[Ints, "groups", 2]  # its range of `candidate`
    candidate: Annotated[Ints, "pairs"]  # the visited pairs that are near, or may be the nearest
    nearest_share: float  # of its clearance: a distance that some pair was measured to have on the last tick

    # The plane that last parted a pair.
    normal: Annotated[Floats, "pairs", 3]  # in the second shape's frame, toward it
    point: Annotated[Floats, "pairs", 3]  # of the first shape, in its frame
    drift: Annotated[Floats, "pairs"]  # m that the pair may have moved since

    tick: int
    asked_on: Annotated[Ints, "pairs"]  # that tick
    pressing: Annotated[Ints, PRESSING]  # pairs that lately held the arm back while unmeasured; -1 for none
    next_pressing: int

    # Scratch.
    shortlist: Shortlist
    motion: Annotated[Floats, "nodes", 6]


@struct
class Contacts(Struct):
    """The shapes, and the pairs of them that are checked."""

    node: Annotated[Ints, "shapes"]
    shape_in_node: Annotated[Floats, "shapes", 4, 4]
    radius: Annotated[Floats, "shapes"]  # about the shape's origin, which lies inside it
    solids: Solids
    shape_count: int
    pairs: Annotated[Ints, "pairs", 2]  # the first moves with the robot
    most_clearance: Annotated[Floats, "pairs"]  # m; links that are built close together get less than the setting
    # m: the clearance, or for a pair that began inside it, as much of it as the pair has had since
    held: Annotated[Floats, "pairs"]
    may_touch: Annotated[Ints, "pairs"]  # 1 for a pair that the user has exempted
    first_pair: int  # those before it are not checked
    pair_count: int
    has_many_pairs: bool  # too many to visit each on every tick
    is_crowded: bool  # on this tick, `crowd` chose what to measure
    crowd: Crowd
    clock: float  # s, for the age of witnesses
    nearest_pair: int = -1  # -1 if none is checked
    distance: float = math.inf  # m, of that pair


@struct
class Survey(Struct):
    """The pairs' distances at one probe."""

    probe: Probe
    is_used: bool  # on this tick
    shape_in_base: Annotated[Floats, "shapes", 4, 4]
    moved: Annotated[Floats, "shapes", 6]  # since the last tick: m and rad, in the base's axes
    has_jumped: bool  # too far for `relative_travel` to hold
    at_least: Annotated[Floats, "pairs"]  # m; infinite for a pair that is not in use
    at_most: Annotated[Floats, "pairs"]
    matters_within: Annotated[Floats, "pairs"]

    # Questions, then their answers, all in the frame of the pair's second shape.
    asked: Annotated[Ints, MOST_QUERIES]
    asked_count: int
    for_coal: int  # so many of them; planes answer any others
    rotation: Annotated[Floats, MOST_QUERIES, 3, 3]
    translation: Annotated[Floats, MOST_QUERIES, 3]
    distance: Annotated[Floats, MOST_QUERIES]
    doubt: Annotated[Floats, MOST_QUERIES]  # m by which a plane's distance may be short
    point: Annotated[Floats, MOST_QUERIES, 3]  # on the first shape
    normal: Annotated[Floats, MOST_QUERIES, 3]  # from the first toward the second

    # Points on the first shape that were lately nearest, each with the normal that it had.
    witness: Annotated[Floats, "pairs", WITNESSES, 6]
    expires: Annotated[Floats, "pairs", WITNESSES]

    # Scratch.
    pose: Pose


@kernel
def watched_within(kept: float) -> float:
    """The distance within which a pair with this clearance matters even at rest."""
    return kept + min(kept, _WATCHED)


@kernel
def origins_apart(survey: Survey, first: int, second: int) -> float:
    return length(minus(column(survey.shape_in_base[first], 3), column(survey.shape_in_base[second], 3)))


@kernel
def relative_travel(contacts: Contacts, survey: Survey, first: int, second: int) -> float:
    """A bound on how far any point of the first shape moved in this tick's small motion, seen from the second."""
    a, b = survey.moved[first], survey.moved[second]
    between = minus(column(survey.shape_in_base[first], 3), column(survey.shape_in_base[second], 3))
    shift = minus(minus(triple(a, 0), triple(b, 0)), cross(triple(b, 3), between))
    return _CURVING * (length(shift) + contacts.radius[first] * length(minus(triple(a, 3), triple(b, 3))))
