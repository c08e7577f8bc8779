"""What moves without the servo: obstacles, and joints off the chain.

Each is taken to keep its velocity from its last change until the arm could stand. What it would gain on the arm in that
time is taken off the arm's room. None is ever put where it was not reported, so one that has halted is still there.
"""

import math
from typing import Annotated

from ...maths.spatial import (
    Triple,
    apart,
    column,
    copy_pose,
    inner,
    into,
    length,
    minus,
    out_of,
    rotate,
    scaled,
    store,
    triple,
)
from ...runtime.compiler import kernel
from ...runtime.struct import Floats, Ints, Struct, struct

_WINDOW = 0.02  # s over which a speed is estimated, at least; less would make speed of noise
_MISSED = 3.0  # such intervals with no change, after which a thing is taken to stand
_LONGEST = 1.0  # s, at most, until then
_LEAP = 1.5  # m/s by which a velocity may differ from the last, and be believed
_FASTEST_TURN = 8.0  # rad/s, likewise
_OLDEST = 5.0  # s since a report that count, at most


@struct
class Reports(Struct):
    """Times are on the servo's clock."""

    speed: Annotated[Floats, "reports"]  # that no point of a shape exceeds; of a joint, with its sign
    since: Annotated[Floats, "reports"]  # its last change
    until: Annotated[Floats, "reports"]  # after that it is taken to stand; infinite for a speed that was given
    began: Annotated[Floats, "reports"]  # the interval of the next estimate
    count: int  # none after so many moves
    seconds: Annotated[Floats, "reports"]  # of its motion that count on this tick


@struct
class Movers(Struct):
    slots: Reports  # the shapes from `first_slot` on. The first of them never moves, and stands for all before it
    first_slot: int
    first_pose: Annotated[Floats, "reports", 4, 4]  # when the interval began
    field: Annotated[Floats, "reports", 3, 4]  # 1/s and m/s: times a point in the base, that point's velocity
    last_velocity: Annotated[Floats, "reports", 3]  # of its origin, believed or not
    marks: Annotated[Floats, "reports", 3, 3]  # a compound's `extent`, in the base
    furthest: float  # m that any shape may get on this tick

    joints: Reports  # by source
    position: Annotated[Floats, "sources", 2, math.nan]  # the last, and when the interval began; NaN until reported
    lookout: Annotated[Floats, "sources"]  # rad or m that a joint might be told to go
    free: Annotated[Floats, "sources", 2]  # how much of that it can go, down and up
    held_by: Annotated[Ints, "sources", 2]  # the pair that allows no more; -1 for none
    row: Annotated[Floats, "sources"]  # how fast each closes the pair at hand
    has_joints: bool  # some joint moves, or is looked out for


@kernel
def _end_interval(reports: Reports, index: int, now: float) -> float:
    """After a change. Returns the s that a new estimate is to cover, or 0 if that would be too few."""
    seconds, reports.since[index] = now - reports.began[index], now
    if seconds < _WINDOW:
        return 0.0
    reports.began[index], reports.until[index] = now, now + min(_MISSED * seconds, _LONGEST)
    reports.count = max(reports.count, index + 1)
    return seconds


@kernel
def give_velocity(movers: Movers, slot: int, pose: Floats, velocity: Triple, now: float) -> None:
    """For a shape whose velocity is told, and not estimated. A new shape is given zero."""
    reports, speed = movers.slots, length(velocity)
    for axis in range(3):
        store(movers.field[slot, axis], 0, (0.0, 0.0, 0.0))
        movers.field[slot, axis, 3] = velocity[axis]
    copy_pose(movers.first_pose[slot], pose)
    store(movers.last_velocity[slot], 0, velocity)
    reports.speed[slot], reports.since[slot], reports.began[slot] = speed, now, now
    reports.until[slot], reports.count = math.inf if speed else now, max(reports.count, slot + 1)


@kernel
def estimate_velocity(movers: Movers, slot: int, pose: Floats, radius: float, now: float) -> None:
    """For a shape that has moved to this pose, and whose turning counts within this radius.

    A leap is another thing under the same name, or another fit to the same one, unless the next report goes on with it.
    """
    first, seconds = movers.first_pose[slot], _end_interval(movers.slots, slot, now)
    if seconds == 0.0:
        return
    velocity, turn = scaled(1.0 / seconds, minus(column(pose, 3), column(first, 3))), apart(pose, first)[1]
    if length(minus(velocity, triple(movers.last_velocity[slot], 0))) < _LEAP:
        rate = (radius > 0.0 and turn < _FASTEST_TURN * seconds) / seconds
        for axis in range(3):  # (pose - first) @ inverse(pose), over the time
            row = scaled(rate, minus(triple(pose[axis], 0), triple(first[axis], 0)))
            store(movers.field[slot, axis], 0, rotate(pose, row))
            movers.field[slot, axis, 3] = velocity[axis] - inner(row, into(pose, column(pose, 3)))
        movers.slots.speed[slot] = length(velocity) + rate * turn * radius
    else:
        movers.slots.speed[slot] *= movers.slots.seconds[slot] > 0.0
    store(movers.last_velocity[slot], 0, velocity)
    copy_pose(first, pose)


@kernel
def _count_seconds(reports: Reports, now: float, delay: float) -> float:
    """Set the `seconds` of each one's motion that count. Returns the longest travel."""
    longest, count = 0.0, 0
    for index in range(reports.count):
        is_moving = now < reports.until[index] and reports.speed[index] != 0.0
        reports.seconds[index] = min(now - reports.since[index], _OLDEST) + delay if is_moving else 0.0
        longest = max(longest, abs(reports.speed[index]) * reports.seconds[index])
        count = index + 1 if is_moving else count
    reports.count = count
    return longest


@kernel
def look_ahead(movers: Movers, positions: Floats, chain: int, now: float, delay: float) -> None:
    """Begin a tick, on which the arm needs the `delay` to stand. The first so many sources are the chain's."""
    movers.has_joints = False
    for source in range(chain, len(positions)):
        known = movers.position[source]
        if abs(positions[source] - known[0]) > 0.0:
            known[0], seconds = positions[source], _end_interval(movers.joints, source, now)
            if seconds > 0.0:
                movers.joints.speed[source], known[1] = (known[0] - known[1]) / seconds, known[0]
        movers.free[source, 0] = movers.free[source, 1] = movers.lookout[source]
        movers.held_by[source, 0] = movers.held_by[source, 1] = -1
        movers.has_joints |= movers.lookout[source] > 0.0
    movers.has_joints |= _count_seconds(movers.joints, now, delay) > 0.0
    movers.furthest = _count_seconds(movers.slots, now, delay)


@kernel
def travel_of(reports: Reports, index: int) -> float:
    return reports.speed[index] * reports.seconds[index]


@kernel
def most_gain(movers: Movers, shape: int, origin: Triple, normal: Triple) -> float:
    """Of any point of a shape, against the normal of a pair; in any direction if that is zero."""
    slot = max(shape - movers.first_slot, 0)
    if movers.slots.seconds[slot] == 0.0:
        return 0.0
    velocity = out_of(movers.field[slot], origin)
    aside = length(velocity) - max(-inner(normal, velocity), 0.0) if inner(normal, normal) > 0.0 else 0.0
    return max(movers.slots.speed[slot] - aside, 0.0) * movers.slots.seconds[slot]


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
