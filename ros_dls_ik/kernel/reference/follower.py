"""The one follower: a clock that runs along the points, and a filter behind it. In the base's axes,

    reference = the points at the clock + offset

Whoever fills the points limits the clock's pace and speed. The filter either smooths their motion, and so trails it, or
only lets an offset fade that was left when new points took over. With L its lag, it lies between Bessel's and
Butterworth's:

    1 / (1 + L s + 0.44 (L s)^2 + 0.095 (L s)^3)
"""

import math

from ..maths.linear import add, copy, fill, norm, put
from ..maths.spatial import copy_pose, size_by
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Pose, Spatial, Struct, struct
from ..timing import Timing
from .points import Points, evaluate

SECOND, THIRD = 0.44, 0.095  # the filter's coefficients
_SUBSTEP = 0.002  # s
_MOST_POINTS = 256  # that are passed on one tick


@struct
class Follower(Struct):
    points: Points
    is_playing: bool

    clock: float
    point: int  # the last that it has passed
    most_pace: float  # s of the points each second
    most_speed: float  # m/s by the task's metric
    pose: Pose  # at the clock, and the next two likewise
    velocity: Spatial  # at full pace
    rest: Spatial  # of the way to the next point

    smooths: bool
    lag: float  # s
    offset: Spatial
    drift: Spatial  # the filter's velocity: the reference's if it smooths, and else the offset's
    acceleration: Spatial

    # Scratch.
    place: Pose
    slope: Spatial
    way: Spatial


@kernel
def begin(follower: Follower, smooths: bool, lag: float) -> None:
    """Start playing, with no offset."""
    follower.is_playing, follower.smooths, follower.lag = True, smooths, lag
    follower.most_pace, follower.most_speed = 1.0, math.inf
    for state in (follower.offset, follower.drift, follower.acceleration):
        fill(state, 0.0)


@kernel
def start_at(follower: Follower, pose: Floats) -> None:
    """Make this the only point."""
    follower.points.last, follower.point, follower.clock, follower.points.time[0] = 0, 0, 0.0, 0.0
    copy_pose(follower.points.pose[0], pose)


@kernel
def locate_clock(follower: Follower) -> None:
    evaluate(follower.pose, follower.velocity, follower.rest, follower.points, follower.point, follower.clock)


@kernel
def time_left(follower: Follower) -> float:
    return follower.points.time[follower.points.last] - follower.clock


@kernel
def has_settled(follower: Follower) -> bool:
    return follower.point == follower.points.last and norm(follower.offset) + follower.lag * norm(follower.drift) < 1e-7


@kernel
def pace_for(follower: Follower, metric: Floats, seconds: float) -> float:
    """Over the next so many s. A piece that starts from rest may be fast long before they are over."""
    points, point = follower.points, follower.point
    if follower.most_speed == math.inf:
        return follower.most_pace
    span = points.time[point + 1] - points.time[point]
    soon = size_by(metric, points.step[point]) / span * min(1.0, 3.0 * seconds / span)
    return min(follower.most_pace, follower.most_speed / (max(size_by(metric, follower.velocity), soon) + 1e-300))


@kernel
def _advance(motion: Floats, follower: Follower, metric: Floats, seconds: float) -> None:
    """Run the clock, and give the motion along the points."""
    points = follower.points
    copy(motion, follower.rest)
    for _ in range(_MOST_POINTS):
        if seconds <= 0.0 or follower.point == points.last:
            break
        pace, span = pace_for(follower, metric, seconds), points.time[follower.point + 1] - follower.clock
        if pace * seconds < span - 1e-12:
            follower.clock, seconds = follower.clock + pace * seconds, 0.0
        else:
            follower.point += 1
            follower.clock, seconds = points.time[follower.point], seconds - span / (pace + 1e-300)
            add(motion, 1.0 * (follower.point < points.last), points.step[follower.point])
        locate_clock(follower)
    add(motion, -1.0, follower.rest)


@kernel
def _filter(motion: Floats, follower: Follower, seconds: float) -> None:
    """Add the offset's change over so many s. Implicit steps, so that any lag is stable."""
    steps = min(int(seconds / _SUBSTEP - 1e-6) + 1, 32)
    lag, step = follower.lag, seconds / steps
    inertia = THIRD * lag**3 / step
    scale = 1.0 / (inertia + step * (step + lag) + SECOND * lag * lag)
    for axis in range(6):
        offset, speed, change = follower.offset[axis], follower.drift[axis], follower.acceleration[axis]
        for _ in range(steps):
            offset -= follower.smooths * motion[axis] / steps
            change = scale * (inertia * change - offset - (step + lag) * speed)
            speed += step * change
            offset += step * speed
        motion[axis] += offset - follower.offset[axis]
        follower.offset[axis], follower.drift[axis], follower.acceleration[axis] = offset, speed, change


@kernel
def follow(feed: Floats, error: Floats, follower: Follower, metric: Floats, timing: Timing) -> None:
    """Go on by a tick, and set the `feed`. The `error` is to the reference as it stood; missed ticks add to it."""
    _advance(feed, follower, metric, timing.elapsed)
    _filter(feed, follower, timing.elapsed)
    put(feed, 1.0 / timing.elapsed, feed)
    add(error, max(timing.elapsed - timing.period / timing.share, 0.0), feed)
