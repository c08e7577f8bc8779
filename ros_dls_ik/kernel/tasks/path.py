"""Follow a timed path, then hold its last pose. In the base's axes:

    error = the reference - tip
    feed  = the reference's velocity

`requested` is for the full pace, and `pose_error` to where the path should be by now: both show an arm that is behind.
"""

from ..maths.axes import carry_turn, way_to
from ..maths.linear import add, clamp, copy, fill, put
from ..maths.spatial import copy_pose, displace, inner_by, size_by
from ..reference.follower import begin, follow, pace_for
from ..reference.joining import join
from ..reference.pacing import keep_time, wait_for_tip
from ..reference.points import evaluate, point_before
from ..runtime.compiler import kernel
from . import pose
from .progress import forget_progress, note_turn
from .tip import Context, Tip, adopt_turn, find_error, gauge, mask, measure_way

_BLENDING = 0.2  # s, the lag with which the offset from the path before fades
_FASTEST = 1.095  # times the path's speed, for the tip itself

measure = pose.measure


@kernel
def take(tip: Tip, context: Context) -> None:
    """The caller has attached the new points."""
    pacing, follower = tip.pacing, tip.stream.follower
    pacing.takes_over = tip.carries_on and follower.is_playing and (pacing.takes_over or not pacing.is_new)
    follower.is_playing = pacing.is_new = tip.task.is_target = True
    copy_pose(tip.target, follower.points.pose[follower.points.last])
    if not pacing.takes_over:
        forget_progress(tip.progress)


@kernel
def _spin_onto_path(tip: Tip, now: float) -> None:
    """Give the reference the path's own spin about a free axis: the tip need not make that turn to get onto it."""
    follower = tip.stream.follower
    near = follower.points.pose[point_before(follower.points, 1, now)]
    way_to(tip.gap, tip.axes, near, tip.pose)
    carry_turn(tip.gap, tip.axes, tip.pose, near)
    copy_pose(follower.pose, near)
    displace(follower.pose, tip.gap, -1.0)


@kernel
def _credit_free_motion(tip: Tip) -> None:
    """Make `motion` what the path's clock should see: the tip is not behind on axes that it need not follow."""
    follower = tip.stream.follower
    if tip.axes.are_own or tip.touch.is_pressing:
        put(tip.gap, tip.pacing.pace, follower.velocity)
        add(tip.motion, -1.0, tip.gap)
        mask(tip.motion, tip)
        add(tip.motion, 1.0, tip.gap)
    carry_turn(tip.motion, tip.axes, tip.pose, follower.pose)


@kernel
def _take_over(tip: Tip, now: float, due: float) -> None:
    """Leaves the reference's velocity in the task's feed."""
    follower, pacing, feed = tip.stream.follower, tip.pacing, tip.task.feed
    if pacing.takes_over:
        displace(follower.pose, follower.offset, 1.0)
        put(feed, pacing.pace, follower.velocity)
        add(feed, 1.0, follower.drift)
        fill(follower.drift, 0.0)
    else:
        begin(follower, False, _BLENDING)
        copy_pose(follower.pose, tip.pose)
        if tip.axes.spin != 0 and tip.is_oriented:
            _spin_onto_path(tip, now)
        copy(feed, tip.motion)
        carry_turn(feed, tip.axes, tip.pose, follower.pose)
        copy(follower.velocity, feed)
        pacing.waited = 0.0
    copy(tip.gap, follower.velocity)
    join(follower, tip.metric, due if pacing.takes_over else now, pacing.takes_over)
    pacing.due_point = follower.point
    note_turn(tip.progress, tip.metric, tip.gap, follower.velocity)


@kernel
def _go_on(tip: Tip, context: Context, due: float) -> None:
    follower, pacing, task, timing = tip.stream.follower, tip.pacing, tip.task, context.joints.timing
    metric, velocity, rows = tip.metric, follower.velocity, 3 if tip.is_split else 6
    _credit_free_motion(tip)
    find_error(tip, follower)
    copy(tip.gap, task.error)
    add(tip.gap, -1.0, tip.owed)
    status = 0 if tip.is_helped else context.status  # the arm's limits then pass
    wait_for_tip(pacing, follower, tip.gap, task.closing_rate, tip.motion, metric, rows, status, timing.elapsed)
    keep_time(follower, metric, due, tip.braking, timing.gap)
    if pacing.is_new and not pacing.takes_over:  # it sets off from the tip's own speed along the path
        onward = inner_by(metric, task.feed, velocity) / (size_by(metric, velocity) + 1e-300)
        follower.most_speed = clamp(onward, 1e-9, follower.most_speed)
    pacing.pace = pace_for(follower, metric, timing.gap)
    if pacing.is_new:
        copy(follower.drift, task.feed)
        add(follower.drift, -pacing.pace, velocity)
    put(tip.requested, max(1.0 - pacing.pace, 0.0), velocity)
    follow(task.feed, task.error, follower, metric, timing)
    add(tip.requested, 1.0, task.feed)
    add(tip.requested, task.closing_rate, task.error)
    # Closing up on the reference must not make the tip much faster than the path either.
    behind = inner_by(metric, task.error, velocity) / (inner_by(metric, velocity, velocity) + 1e-300)  # s of the path
    add(task.error, min((_FASTEST - pacing.pace) / task.closing_rate - behind, 0.0), velocity)
    for part in (task.feed, task.error, tip.requested):
        adopt_turn(part, tip, follower)


@kernel
def aim(tip: Tip, context: Context) -> int:
    follower, pacing, points, timing = (
        tip.stream.follower,
        tip.pacing,
        tip.stream.follower.points,
        context.joints.timing,
    )
    now, lag = timing.time - timing.elapsed, context.state.lag  # a late arm is led by its lag, so as to be on time
    if follower.is_playing:
        gauge(tip, context.joints)
        if pacing.is_new:
            _take_over(tip, now, now + lag)
        follower.is_playing, due = follower.point < points.last, timing.time - timing.period + lag
        pacing.due_point = point_before(points, max(pacing.due_point, follower.point), due)
        evaluate(tip.target, follower.slope, follower.way, points, pacing.due_point, due)
    if not follower.is_playing:
        return pose.aim(tip, context)
    measure_way(tip, tip.target)
    _go_on(tip, context, now + lag)
    pacing.is_new = tip.task.is_final = False
    return 0
