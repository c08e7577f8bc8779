"""The path's own clock. It keeps time while the arm can, and otherwise waits for it, so that the arm stays on the path.

With `along` and `across` the tip's error in the path's direction and off it, in m by the metric, the reference moves at

    min(the path's speed, (the tip's speed + gain * (1 mm - along)) * share(across), approach_speed(way to a corner))
"""

import math

from ..guard.braking import approach_speed
from ..maths.linear import add, clamp, copy, fill, norm
from ..maths.spatial import inner_by, size_by
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Pose, Spatial, Struct, struct
from ..tasks.rows import Task
from .knots import Knots, evaluate, knot_before

_LEASH = 0.001  # m by which the reference may lead the tip
_ON_PATH, _OFF_PATH = 0.002, 0.005  # m across, from which the clock slows down, and at which it stands
_BRAKING_SHARE = 0.7
_CREEP = 0.002  # m/s, at which the last stretch before a stop is covered
_CATCHING_UP = 0.08  # the most by which a path is followed faster than it was timed
_FASTEST = 1.095  # times the path's speed, for the tip itself
_CATCH_UP_TIME = 0.05  # s
_BLENDING = 10.0  # 1/s at which the offset from the path before fades, critically damped
_MOST_KNOTS = 256  # that are passed on one tick


@struct
class Follower(Struct):
    knots: Knots
    is_active: bool
    is_new: bool  # the knots are, and the rest speaks of the path before
    takes_over: bool  # from a path that was under way

    clock: float
    knot: int  # the last that the clock has passed
    due_knot: int  # the last that it should have
    pace: float  # s of the path each second
    most_pace: float
    most_speed: float  # m/s
    pose: Pose  # the path at the clock, and the next two likewise
    velocity: Spatial  # at full pace
    rest: Spatial  # of the way to the next knot
    onward: Spatial  # the velocity halfway to the next tick
    offset: Spatial  # of the reference from the path
    drift: Spatial  # its velocity

    # Scratch.
    place: Pose
    slope: Spatial
    way: Spatial


@kernel
def pace_for(follower: Follower, metric: Floats, seconds: float) -> float:
    """Over the next so many s. A piece that starts from rest may be fast long before they are over."""
    knots, knot = follower.knots, follower.knot
    span = knots.time[knot + 1] - knots.time[knot]
    soon = size_by(metric, knots.step[knot]) / span * min(1.0, 3.0 * seconds / span)
    return min(follower.most_pace, follower.most_speed / (max(size_by(metric, follower.velocity), soon) + 1e-300))


@kernel
def fade(follower: Follower, seconds: float) -> None:
    kept = math.exp(-_BLENDING * seconds)
    for axis in range(6):
        push = (follower.drift[axis] + _BLENDING * follower.offset[axis]) * seconds
        follower.offset[axis] = kept * (follower.offset[axis] + push)
        follower.drift[axis] = kept * (follower.drift[axis] - _BLENDING * push)
    if norm(follower.offset) + norm(follower.drift) < 1e-7:
        fill(follower.offset, 0.0)
        fill(follower.drift, 0.0)


@kernel
def advance(follower: Follower, metric: Floats, seconds: float) -> None:
    """At the limits that `govern` set on the last tick."""
    knots = follower.knots
    for _ in range(_MOST_KNOTS):
        if seconds <= 0.0 or follower.knot + 1 == len(knots.time):
            break
        pace, span = pace_for(follower, metric, seconds), knots.time[follower.knot + 1] - follower.clock
        if pace * seconds < span:
            follower.clock, seconds = follower.clock + pace * seconds, 0.0
        else:
            follower.knot += 1
            follower.clock, seconds = knots.time[follower.knot], seconds - span / pace
        evaluate(follower.pose, follower.velocity, follower.rest, knots, follower.knot, follower.clock)


@kernel
def _leashed_speed(follower: Follower, task: Task, motion: Floats, metric: Floats, rows: int) -> float:
    heading = follower.velocity if size_by(metric, follower.velocity) > 0.0 else follower.rest
    square, along, made, error = 1e-300, 0.0, 0.0, 0.0
    for axis in range(rows):
        weight = metric[axis] ** 2
        square += weight * heading[axis] ** 2
        along += weight * heading[axis] * task.error[axis]
        made += weight * heading[axis] * (motion[axis] - follower.drift[axis])
        error += weight * task.error[axis] ** 2
    size = math.sqrt(square)
    across = math.sqrt(max(error - along * along / square, 0.0))
    speed = max(made / size + task.closing_rate * (_LEASH - along / size), 0.0)
    share = clamp((_OFF_PATH - across) / (_OFF_PATH - _ON_PATH), 0.0, 1.0)
    return share * speed * max(size_by(metric, heading) / size, 1.0)


@kernel
def govern(
    follower: Follower, task: Task, motion: Floats, metric: Floats, rows: int, braking: float, gap: float
) -> None:
    """Set `most_speed` for a tip with this `motion` and the task's error, judged on its first `rows`.

    `braking` is the tip's, in m/s^2, and `gap` the s until the next tick.
    """
    room = size_by(metric, follower.rest) + follower.knots.room[follower.knot + 1]
    ceiling = max(approach_speed(room, _BRAKING_SHARE * braking, gap), _CREEP)
    follower.most_speed = max(min(_leashed_speed(follower, task, motion, metric, rows), ceiling), 1e-9)


@kernel
def look_ahead(follower: Follower, seconds: float) -> None:
    """Set `onward`, for a tick of so many s. A velocity that is held that long must be the mean one."""
    knots, time = follower.knots, follower.clock + 0.5 * follower.pace * seconds
    knot = knot_before(knots, follower.knot, time)
    if knot > follower.knot and (knots.is_corner[knot] or knots.is_corner[follower.knot + 1]):
        copy(follower.onward, follower.velocity)
    else:
        evaluate(follower.place, follower.onward, follower.way, knots, knot, time)


@kernel
def keep_time(follower: Follower, due: float) -> None:
    """Set `most_pace`, for a clock that should show `due`."""
    follower.most_pace = 1.0 + clamp((due - follower.clock) / _CATCH_UP_TIME, -_CATCHING_UP, _CATCHING_UP)


@kernel
def restrain(task: Task, follower: Follower, metric: Floats) -> None:
    """Closing up on the reference must not make the tip much faster than the path either."""
    square = inner_by(metric, follower.velocity, follower.velocity) + 1e-300
    along = inner_by(metric, task.error, follower.velocity) / square  # s of the path
    add(task.error, min((_FASTEST - follower.pace) / task.closing_rate - along, 0.0), follower.velocity)
