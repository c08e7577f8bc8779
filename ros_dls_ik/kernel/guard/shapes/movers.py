"""What moves without the servo: obstacles, and joints off the chain.

Each is taken to keep its velocity from its last report until the arm could stand. What it would gain on the arm in that
time is taken off the arm's room. None is ever put where it was not reported, so one that has halted is still there.
"""

from typing import Annotated

from ...maths.spatial import Triple, inner, out_of
from ...runtime.compiler import kernel
from ...runtime.struct import Floats, Ints, Struct, struct


@struct
class Reports(Struct):
    """Times are on the servo's clock."""

    speed: Annotated[Floats, "reports"]  # that no point of a shape exceeds; of a joint, with its sign
    since: Annotated[Floats, "reports"]
    until: Annotated[Floats, "reports"]  # after that it is taken to stand
    count: int  # none after so many moves
    seconds: Annotated[Floats, "reports"]  # of its motion that count on this tick


@struct
class Movers(Struct):
    slots: Reports  # the shapes from `first_slot` on. The first of them never moves, and stands for all before it
    first_slot: int
    field: Annotated[Floats, "reports", 3, 4]  # 1/s and m/s: times a point in the base, that point's velocity
    furthest: float  # m that any shape may get on this tick

    joints: Reports  # by source
    lookout: Annotated[Floats, "sources"]  # rad or m that a joint might be told to go
    free: Annotated[Floats, "sources", 2]  # how much of that it can go, down and up
    held_by: Annotated[Ints, "sources", 2]  # the pair that allows no more; -1 for none
    row: Annotated[Floats, "sources"]  # how fast each closes the pair at hand
    has_joints: bool  # some joint moves, or is looked out for


@kernel
def _count_seconds(reports: Reports, now: float, delay: float) -> float:
    """Returns the longest travel."""
    longest, count = 0.0, 0
    for index in range(reports.count):
        is_moving = now < reports.until[index] and reports.speed[index] != 0.0
        reports.seconds[index] = now - reports.since[index] + delay if is_moving else 0.0
        longest = max(longest, abs(reports.speed[index]) * reports.seconds[index])
        count = index + 1 if is_moving else count
    reports.count = count
    return longest


@kernel
def look_ahead(movers: Movers, now: float, delay: float) -> None:
    """Begin a tick, on which the arm needs the `delay` to stand."""
    movers.furthest = _count_seconds(movers.slots, now, delay)
    movers.has_joints = _count_seconds(movers.joints, now, delay) > 0.0
    for source in range(len(movers.lookout)):
        movers.free[source, 0] = movers.free[source, 1] = movers.lookout[source]
        movers.held_by[source, 0] = movers.held_by[source, 1] = -1
        movers.has_joints |= movers.lookout[source] > 0.0


@kernel
def travel_of(reports: Reports, index: int) -> float:
    return reports.speed[index] * reports.seconds[index]


@kernel
def travel_of_shape(movers: Movers, shape: int) -> float:
    return travel_of(movers.slots, max(shape - movers.first_slot, 0))


@kernel
def gain_on(movers: Movers, shape: int, point: Triple, normal: Triple) -> float:
    """The m by which a pair closes without the arm, once `row` is filled. The point is on its second shape."""
    gain, slot = 0.0, max(shape - movers.first_slot, 0)
    if movers.slots.seconds[slot] > 0.0:
        gain -= inner(normal, out_of(movers.field[slot], point)) * movers.slots.seconds[slot]
    for source in range(movers.joints.count):
        gain += movers.row[source] * travel_of(movers.joints, source)
    return max(gain, 0.0)


@kernel
def leave_free(movers: Movers, pair: int, room: float) -> None:
    """The joints that are looked out for may use up so much of the pair at hand, by its `row`."""
    for source in range(len(movers.lookout)):
        if movers.lookout[source] > 0.0 and abs(movers.row[source]) > 1e-6:
            way, free = int(movers.row[source] > 0.0), max(room, 0.0) / abs(movers.row[source])
            if free < movers.free[source, way]:
                movers.free[source, way], movers.held_by[source, way] = free, pair
