"""Follows timed postures. The clock keeps time while the arm can, and otherwise waits for it, as for a tip's path.

    velocity = the path's own, but little more than the arm has already + gain * (the reference - q)

Units are rad, or m for a sliding joint.
"""

import math

from ..guard.braking import BRAKING_SHARE, approach_speed
from ..joints import Joints, offset_to
from ..maths.linear import add, clamp, copy, dot, fill, largest, norm, put
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from .joint_points import (
    LONGEST_RAMP,
    JointPoints,
    estimate_velocities,
    hold_to_limits,
    ramp_rates,
    sample,
    usable_acceleration,
)

AS_LOCKED = 0.005  # a posture this near a locked joint is a reading of it, and asks for no motion
_LEASH = 0.003  # by which the reference may lead the arm
_ON_PATH, _OFF_PATH = 0.005, 0.025  # from the reference, at which the arm slows down, and at which it only returns
_ACCELERATION_SHARE = 0.9  # the rest is for corrections
_RAMP = 1.5  # times what the limiter needs to see, to speed up in full
_CATCHING_UP = 1.05  # times the path's top speed, at most
_SLOWEST_RETURN = 0.05  # a second
_SLIVER = 1e-5  # s; in a shorter piece, rounding would pass for a huge acceleration


@struct
class JointFollower(Struct):
    """The caller fills the points from 1 on, with times from `start`. Point 0 is for the way onto them."""

    points: JointPoints
    start: float  # on the servo's clock
    has_velocities: bool
    furthest_start: float  # of any joint from the path; further off, the arm stays
    q: PerJoint  # the joints as they are steered, which the caller writes on each tick
    sent: PerJoint  # and their velocity
    is_new: bool
    is_paced: bool  # its rates are for the limits as they are set
    is_playing: bool
    is_advancing: bool  # the clock did on this tick
    clock: float
    point: int
    rate: float
    top_speed: float
    position: PerJoint  # the reference
    heading: PerJoint  # its q'
    error: PerJoint
    feed: PerJoint  # the path's own velocity
    most_share: float  # of that, for an arm that is slower as yet, or off the path
    guarded_share: float  # likewise, that the guard's rows have allowed of late
    scratch: PerJoint


@kernel
def _keep_between(velocity: Floats, points: JointPoints, point: int) -> None:
    """Cut one at an end of the piece after this point, so that no joint leaves the piece's range."""
    for joint in range(len(velocity)):
        way = points.position[point + 1, joint] - points.position[point, joint]
        most = 3.0 * way / (points.time[point + 1] - points.time[point])
        velocity[joint] = clamp(velocity[joint], min(most, 0.0), max(most, 0.0))


@kernel
def _top_speed(follower: JointFollower) -> float:
    points, top = follower.points, _SLOWEST_RETURN
    for point in range(points.first, points.last):
        for quarter in range(5):
            time = points.time[point] + 0.25 * quarter * (points.time[point + 1] - points.time[point])
            sample(follower.scratch, follower.heading, points, point, time)
            top = max(top, _CATCHING_UP * norm(follower.heading))
    return top if points.first < points.last else math.inf


@kernel
def _lead_in(follower: JointFollower, point: int, seconds: float) -> None:
    """Begin with a piece that takes so long to this point, by the way in `error`."""
    points = follower.points
    points.first = follower.point = point - 1
    follower.clock = points.time[point - 1] = points.time[point] - seconds
    copy(points.position[point - 1], points.position[point])
    add(points.position[point - 1], -1.0, follower.error)
    copy(points.velocity[point - 1], follower.sent)


@kernel
def _find_way(follower: JointFollower, joints: Joints, goal: Floats) -> None:
    for joint in range(len(goal)):
        follower.error[joint] = offset_to(joints, joint, goal[joint], follower.position[joint])


@kernel
def _join_ahead(follower: JointFollower, joints: Joints, now: float) -> None:
    points = follower.points
    _find_way(follower, joints, points.position[1])
    _lead_in(follower, 1, points.time[1] - now)
    if not follower.has_velocities:
        estimate_velocities(points)
    _keep_between(points.velocity[0], points, 0)
    _keep_between(points.velocity[1], points, 0)
    follower.top_speed = _top_speed(follower)


@kernel
def _skip_the_past(follower: JointFollower, joints: Joints, now: float) -> None:
    """If the path is somewhere else by now, the way there is a piece of it too, and so is on the leash."""
    points, point = follower.points, 1
    points.first, follower.clock = 1, clamp(now, points.time[1], points.time[points.last])
    if not follower.has_velocities and points.last > 1:
        estimate_velocities(points)
        copy(points.velocity[1], follower.sent)
        _keep_between(points.velocity[1], points, 1)
    follower.top_speed = _top_speed(follower)
    if follower.clock + _SLIVER < points.time[points.last]:
        point = sample(follower.scratch, follower.heading, points, 1, follower.clock + _SLIVER)[0]
        follower.clock = max(follower.clock, points.time[point])
        sample(follower.scratch, follower.heading, points, point, follower.clock)
        copy(points.position[point], follower.scratch)
        copy(points.velocity[point], follower.heading)
        points.time[point] = follower.clock
    else:
        point = points.last
    points.first = follower.point = point
    _find_way(follower, joints, points.position[point])
    way, is_astray = norm(follower.error), largest(follower.error) > follower.furthest_start
    if way > _ON_PATH + _LEASH:
        _lead_in(follower, point, max(way / follower.top_speed, joints.timing.period))
        _keep_between(points.velocity[point - 1], points, point - 1)
        _keep_between(points.velocity[point], points, point - 1)
    follower.top_speed = 0.0 if is_astray else follower.top_speed


@kernel
def _begin(follower: JointFollower, joints: Joints, q: Floats) -> None:
    """From the last path's reference if that still plays: from the arm, each new chunk would slide a little further."""
    if not follower.is_playing:
        copy(follower.position, q)
        follower.guarded_share = 1.0
    elif follower.is_advancing:
        add(follower.position, follower.rate * joints.timing.elapsed, follower.heading)
    points, now = follower.points, joints.timing.time - joints.timing.elapsed - follower.start
    if now < points.time[1] - 0.5 * joints.timing.period:
        _join_ahead(follower, joints, now)
    else:
        _skip_the_past(follower, joints, now)
    follower.is_new, follower.is_paced, follower.is_playing = False, False, points.first < points.last


@kernel
def _pace(follower: JointFollower, joints: Joints) -> None:
    points, acceleration = follower.points, follower.scratch
    fill(points.square, 1.0)
    points.square[points.last * points.steps] = 1.0 * (norm(points.velocity[points.last]) == 0.0)
    usable_acceleration(acceleration, _ACCELERATION_SHARE, joints.set_acceleration, joints.set_jerk)
    hold_to_limits(points, joints.set_speed, acceleration)
    ramp_rates(points, acceleration, True)
    follower.is_paced = True


@kernel
def _is_held(joints: Joints, joint: int) -> bool:
    return joints.is_locked[joint] > 0 and joint >= joints.base_count


@kernel
def _look_at(follower: JointFollower, joints: Joints, q: Floats, time: float) -> tuple[int, float]:
    """Set the reference and its error. Returns as `sample`. A path through a limit's margin passes beside it."""
    point, rate = sample(follower.position, follower.heading, follower.points, follower.point, time)
    for joint in range(len(q)):
        asked, margin = follower.position[joint], joints.margin[joint]
        low, high = min(joints.lower[joint] + margin, q[joint]), max(joints.upper[joint] - margin, q[joint])
        error = offset_to(joints, joint, asked + clamp(clamp(asked, low, high) - asked, -margin, margin), q[joint])
        follower.error[joint] = error - clamp(error, -AS_LOCKED, AS_LOCKED) * _is_held(joints, joint)
    return point, rate


@kernel
def _advance(follower: JointFollower, joints: Joints, q: Floats, seconds: float) -> None:
    """Move the clock on, but no further than the leash allows."""
    due = follower.rate * seconds
    _look_at(follower, joints, q, follower.clock + due)
    speed = norm(follower.heading) + 1e-100
    along = dot(follower.error, follower.heading) / speed
    across = math.sqrt(max(dot(follower.error, follower.error) - along * along, 0.0))
    made = due - clamp((along + max(across - _ON_PATH, 0.0) - _LEASH) / speed, 0.0, due)
    follower.is_advancing = follower.clock + made > follower.clock + 0.01 * due
    follower.clock += made
    follower.point, follower.rate = _look_at(follower, joints, q, follower.clock)


@kernel
def _lead(joints: Joints) -> float:
    """The s in which the limiter answers: a tick, and a ramp of its jerk."""
    ramp = 0.0
    for joint in range(len(joints.max_jerk)):
        ramp = max(ramp, joints.max_acceleration[joint] / joints.max_jerk[joint])
    return joints.timing.gap + min(ramp, LONGEST_RAMP)


@kernel
def _closing_rate(follower: JointFollower, joints: Joints, gain: float) -> float:
    """The gain, or less, so that every joint can stop at the reference."""
    braking = follower.scratch
    usable_acceleration(braking, BRAKING_SHARE * joints.timing.share, joints.max_acceleration, joints.max_jerk)
    lead = _lead(joints)
    for joint in range(len(braking)):
        way = abs(follower.error[joint]) + 1e-100
        gain = min(gain, approach_speed(way, braking[joint], lead) / way)
    return gain


@kernel
def _set_feed(follower: JointFollower, joints: Joints) -> None:
    """From a little ahead, so that the limiter gets there on time."""
    points, feed, lead = follower.points, follower.feed, _lead(joints)
    time = follower.clock + 0.5 * follower.rate * lead
    rate = sample(follower.scratch, feed, points, follower.point, time)[1] * (time < points.time[points.last])
    made, slowest, speed = 0.0, 1e-100, norm(feed) + 1e-100
    for joint in range(len(feed)):
        ahead = follower.scratch[joint]
        is_stopped = _is_held(joints, joint)
        is_stopped |= ahead > joints.upper[joint] - joints.margin[joint] and feed[joint] > 0.0
        is_stopped |= ahead < joints.lower[joint] + joints.margin[joint] and feed[joint] < 0.0
        made += follower.sent[joint] * feed[joint] / speed
        slowest = max(slowest, abs(feed[joint]) / (speed * joints.max_acceleration[joint]))
        feed[joint] = 0.0 if is_stopped else feed[joint]
    share = clamp((_OFF_PATH - norm(follower.error)) / (_OFF_PATH - _ON_PATH), 0.0, 1.0)
    put(feed, rate, feed)
    follower.most_share = share * min((max(made, 0.0) + _RAMP * lead / slowest) / (rate * speed + 1e-100), 1.0)


@kernel
def follow(velocity: Floats, follower: JointFollower, joints: Joints, gain: float) -> None:
    """Set the `feed`, and a velocity that closes the error. Once it is no longer playing, neither counts."""
    seconds = 0.0 if follower.is_new else joints.timing.elapsed
    if follower.is_new:
        _begin(follower, joints, follower.q)
    if follower.is_playing:
        if not follower.is_paced:
            _pace(follower, joints)
        _advance(follower, joints, follower.q, seconds)
        _set_feed(follower, joints)
        put(velocity, _closing_rate(follower, joints, gain), follower.error)
    follower.is_playing &= follower.clock < follower.points.time[follower.points.last]
    if not follower.is_playing:
        copy(follower.position, follower.points.position[follower.points.last])
        fill(follower.feed, 0.0)
