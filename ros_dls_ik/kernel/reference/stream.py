"""Plays a stream's samples out a little behind their arrival, and never past the newest.

Nothing is extrapolated, so a sender that builds on the arm's own pose cannot make it run away. Only a stream that
`runs_ahead` is: each of its samples becomes a short path, at its velocity, until the next is due.
"""

import math

from ..maths.linear import add, clamp, copy, fill, put
from ..maths.spatial import copy_pose, difference, displace, inner_by, length, size_by, triple
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Pose, Spatial, Struct, struct
from ..timing import Timing
from .follower import Follower, begin, follow, has_settled, locate_clock, start_at, time_left
from .noise import Noise, choose_lag, least_lag
from .points import draw_line, drop_before, merge_last
from .sender import Sender, tolerance

ESTABLISHED = 3  # samples, from which they are a stream whose glitches and hold-ups can be told
LONGEST_INTERVAL = 0.26  # s; slower samples are separate targets
_LONGEST_HOLD_UP = 0.42  # s that an established stream may be silent
_CATCHING_UP = 0.2  # the most by which it is played faster than it was sent
_ON_TRACK, _CREEPING_UP = 3e-4, 0.04  # an arm that is so many m off is at its limits, and gets only this much
_CATCH_UP_TIME = 0.1  # s, and more for an arm that is slow to stop: the next hold-up must not find it rushing
_LONGEST_BACKLOG = 0.7  # s; beyond that it is played as fast as it takes
_SPARE_MEMORY = 0.3  # s
_RAMP_SHARE = 0.5  # of the tip's braking, for stopping and starting round a hold-up
_SHORT_QUEUE, _SHORTEST = 32, 0.01  # from so many pieces on, one of under so many s is merged with the next
_BLENDING = 0.45  # of its interval, in which a stream that runs ahead blends into each new sample
_LEAST_BLENDING = 0.02  # s; it also runs on for half of that at the least


@struct
class Stream(Struct):
    follower: Follower
    sender: Sender
    noise: Noise
    runs_ahead: bool
    samples: int  # since the stream began, or last jumped
    silence: float  # s since the last that was believed
    unheard: float  # s since the last of any kind
    repeats: int  # of the newest, unchanged and at a stream's rate
    repeat_interval: float  # s, lately the longest
    velocity: Spatial  # of the samples, lately
    spare: float  # s of points that have lately always been left when a sample came
    is_held_up: bool  # the arm may have braked past the reference, and is not to be pulled back
    heading: Spatial  # the reference's velocity when it last had a point to go to

    # A sample that may be a glitch.
    doubts: int
    doubted: Pose
    doubted_stamp: float

    step: Spatial  # scratch
    other_step: Spatial


@kernel
def forget_stream(stream: Stream) -> None:
    """What the samples so far showed says nothing about the next."""
    stream.samples = stream.repeats = stream.doubts = 0
    stream.follower.is_playing = stream.is_held_up = False


@kernel
def has_ended(stream: Stream) -> bool:
    silence = stream.unheard if stream.doubts else stream.silence
    return silence > (_LONGEST_HOLD_UP if stream.samples >= ESTABLISHED else LONGEST_INTERVAL)


@kernel
def is_overdue(stream: Stream, period: float) -> bool:
    return stream.silence > stream.sender.interval + tolerance(stream.sender, period)


@kernel
def is_flowing(stream: Stream, period: float) -> bool:
    has_points = stream.follower.is_playing and time_left(stream.follower) > 0.0
    return has_points or stream.doubts > 0 or (stream.samples > 1 and not is_overdue(stream, period))


@kernel
def play_behind(stream: Stream, pose: Floats, step: Floats, seconds: float) -> None:
    """Add a sample, and the step to it that is to be played. The reference jumps over the rest of the way."""
    follower, points = stream.follower, stream.follower.points
    if not follower.is_playing:
        begin(follower, True, -1.0)
        start_at(follower, pose)
        stream.spare = 0.0
    left = time_left(follower)
    stream.spare = min(left, stream.spare + min(seconds / _SPARE_MEMORY, 1.0) * (left - stream.spare))
    pieces = points.last - follower.point
    is_short = pieces > _SHORT_QUEUE and points.time[points.last] - points.time[points.last - 2] < _SHORTEST
    if is_short or pieces + 1 == len(points.time):
        merge_last(points)
    if pieces == 0 or points.last + 1 == len(points.time):
        drop_before(points, follower.point)
        follower.point = 0
    copy_pose(points.pose[points.last], pose)
    displace(points.pose[points.last], step, -1.0)
    draw_line(points, points.last, pose, step, seconds)
    points.last += 1
    locate_clock(follower)


@kernel
def run_ahead(stream: Stream, pose: Floats, twist: Floats, age: float, period: float) -> None:
    """Take over with a sample that is so many s old."""
    follower, sender = stream.follower, stream.sender
    seconds = max(sender.interval + 0.5 * period + 2.0 * sender.jitter, 0.5 * _LEAST_BLENDING)
    copy_pose(follower.place, pose)
    displace(follower.place, twist, age)
    if follower.is_playing:
        difference(follower.way, follower.pose, follower.place)
        add(follower.offset, 1.0, follower.way)
        add(follower.drift, 1.0, follower.velocity)
        add(follower.drift, -1.0, twist)
    else:
        begin(follower, False, 0.0)
    follower.lag = max(_BLENDING * sender.interval, _LEAST_BLENDING)
    start_at(follower, follower.place)
    put(follower.way, seconds, twist)
    displace(follower.place, follower.way, 1.0)
    draw_line(follower.points, 0, follower.place, follower.way, seconds)
    follower.points.last = 1
    locate_clock(follower)


@kernel
def _choose_pace(stream: Stream, error: Floats, is_late: bool, ramp: float, seconds: float) -> None:
    """`ramp` is the s that the arm needs from rest to the stream's speed."""
    left, pace = time_left(stream.follower), stream.follower.most_pace
    keeps_up = length(triple(error, 0)) < _ON_TRACK
    wanted = 1.0 + clamp(stream.spare / (_CATCH_UP_TIME + ramp), 0.0, _CATCHING_UP if keeps_up else _CREEPING_UP)
    wanted += max(left - _LONGEST_BACKLOG, 0.0) / _CATCH_UP_TIME
    if is_late or left == 0.0:
        wanted = min(wanted, math.sqrt(2.0 * left / ramp))
    stream.follower.most_pace = pace = clamp(wanted, pace - seconds / ramp, pace + seconds / ramp)
    stream.spare -= max(pace - 1.0, 0.0) * seconds


@kernel
def _remove_along(out: Floats, metric: Floats, heading: Floats, along: float) -> None:
    add(out, -along / (inner_by(metric, heading, heading) + 1e-300), heading)


@kernel
def play(
    feed: Floats,
    error: Floats,
    stream: Stream,
    metric: Floats,
    timing: Timing,
    braking: float,
    lag: float,
    robot_lag: float,
) -> None:
    """As `follow`. `braking` is the tip's, in m/s^2. `lag` is the smoothing that was asked for, or negative."""
    follower, seconds, interval = stream.follower, timing.elapsed, stream.sender.interval
    has_points, is_late = time_left(follower) > 0.0, is_overdue(stream, timing.period)
    if stream.runs_ahead:
        follow(feed, error, follower, metric, timing)
        follower.is_playing = time_left(follower) > 0.0
        return
    stream.is_held_up |= (is_late or not has_points) and stream.samples >= ESTABLISHED
    stop_time = size_by(metric, stream.velocity) / braking
    _choose_pace(stream, error, is_late, stop_time / _RAMP_SHARE + 1e-3, seconds)
    if lag < 0.0:
        least, speed = least_lag(interval, stop_time, robot_lag), size_by(metric, follower.drift)
        lag = choose_lag(stream.noise, follower.lag, least, interval, speed, seconds)
    follower.lag, was_behind = lag, inner_by(metric, stream.heading, follower.offset) < 0.0
    follow(feed, error, follower, metric, timing)
    if is_late and not has_points and was_behind and inner_by(metric, stream.heading, follower.offset) > 0.0:
        for state in (follower.offset, follower.drift, follower.acceleration):  # the filter would swing past the end
            _remove_along(state, metric, stream.heading, inner_by(metric, stream.heading, state))
    if has_points:
        copy(stream.heading, feed)
    if has_ended(stream):
        fill(stream.velocity, 0.0)
        stream.is_held_up, follower.is_playing = False, not has_settled(follower)


@kernel
def stand_ground(feed: Floats, error: Floats, stream: Stream, metric: Floats, closing_rate: float) -> None:
    """An arm that could not stop at the last sample before a hold-up waits there for the stream to come by."""
    onward, behind = inner_by(metric, stream.heading, feed), inner_by(metric, stream.heading, error)
    if behind < 0.0:
        _remove_along(error, metric, stream.heading, min(behind + max(onward, 0.0) / closing_rate, 0.0))
    stream.is_held_up = behind < 0.0
