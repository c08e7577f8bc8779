"""Follow a timed path, then hold its last pose. In the base's axes:

    error = the path at its own clock + the offset from the path before - tip
    feed  = pace * the path's velocity + that offset's

`requested` is for the full pace, so the residual shows what an arm that falls behind does not do.
"""

from ..maths.axes import carry_turn, way_to
from ..maths.linear import add, clamp, copy, fill, put
from ..maths.spatial import copy_pose, displace, inner_by, size_by
from ..reference.follower import advance, fade, govern, keep_time, look_ahead, pace_for, restrain
from ..reference.joining import join
from ..reference.knots import evaluate, knot_before
from ..reference.stream import forget_stream
from ..runtime.compiler import kernel
from ..timing import Timing
from .pose import measure_error
from .tip import POSE, Tip, forget_progress, mask, note_turn


@kernel
def take_path(tip: Tip, kind: int) -> None:
    """The caller has attached the new knots."""
    follower = tip.follower
    follower.takes_over = tip.kind == kind and follower.is_active and (follower.takes_over or not follower.is_new)
    follower.is_active = follower.is_new = True
    forget_stream(tip.stream)
    if not follower.takes_over:
        forget_progress(tip.progress)


@kernel
def _spin_onto_path(tip: Tip, now: float) -> None:
    """Give the reference the path's own spin about a free axis: the tip need not make that turn to get onto it."""
    follower, knots = tip.follower, tip.follower.knots
    near = knots.pose[knot_before(knots, 1, now)]
    way_to(tip.gap, tip.axes, near, tip.pose)
    carry_turn(tip.gap, tip.axes, tip.pose, near)
    copy_pose(follower.pose, near)
    displace(follower.pose, tip.gap, -1.0)


@kernel
def _credit_free_motion(tip: Tip) -> None:
    """Make `motion` what the path's clock should see: the tip is not behind on axes that it need not follow."""
    follower = tip.follower
    if tip.axes.are_own:
        put(tip.gap, follower.pace, follower.velocity)
        add(tip.motion, -1.0, tip.gap)
        mask(tip.motion, tip)
        add(tip.motion, 1.0, tip.gap)
    carry_turn(tip.motion, tip.axes, tip.pose, follower.pose)


@kernel
def _take_over(tip: Tip, seconds: float, now: float, due: float) -> None:
    """Leaves the reference's velocity in the task's feed."""
    follower, feed = tip.follower, tip.task.feed
    if follower.takes_over:
        displace(follower.pose, follower.onward, follower.pace * seconds)
        displace(follower.pose, follower.offset, 1.0)
        follower.clock += follower.pace * seconds
        put(follower.velocity, -1.0, follower.velocity)
        add(follower.velocity, 2.0, follower.onward)
        put(feed, follower.pace, follower.velocity)
        add(feed, 1.0, follower.drift)
    else:
        copy_pose(follower.pose, tip.pose)
        if tip.axes.spin != 0 and tip.kind == POSE:
            _spin_onto_path(tip, now)
        copy(feed, tip.motion)
        carry_turn(feed, tip.axes, tip.pose, follower.pose)
        copy(follower.velocity, feed)
    fill(follower.drift, 0.0)
    copy(tip.gap, follower.velocity)
    join(follower, tip.metric, due if follower.takes_over else now)
    note_turn(tip.progress, tip.metric, tip.gap, follower.velocity)


@kernel
def aim_path(tip: Tip, timing: Timing, robot_lag: float) -> None:
    """At the path's end this only sets the target, and the follower is no longer active."""
    follower, task, knots = tip.follower, tip.task, tip.follower.knots
    now, is_new = timing.time - timing.period, follower.is_new
    due = now + robot_lag  # so that a late arm is on time
    fade(follower, timing.elapsed)
    if is_new:
        _take_over(tip, timing.elapsed, now, due)
    else:
        advance(follower, tip.metric, timing.elapsed)
    follower.is_new, follower.is_active = False, follower.knot + 1 < len(knots.time)
    follower.due_knot = knot_before(knots, max(follower.due_knot, follower.knot), due)
    evaluate(tip.target, follower.slope, follower.way, knots, follower.due_knot, due)
    if not follower.is_active:
        return
    measure_error(tip)
    _credit_free_motion(tip)
    way_to(task.error, tip.axes, follower.pose, tip.pose)
    carry_turn(task.error, tip.axes, tip.pose, follower.pose)
    add(task.error, 1.0, follower.offset)
    mask(task.error, tip)
    keep_time(follower, due)
    govern(follower, task, tip.motion, tip.metric, 3 if tip.split else 6, tip.braking, timing.gap)
    if is_new and not follower.takes_over:  # it sets off from the tip's own speed along the path
        onward = inner_by(tip.metric, task.feed, follower.velocity) / (size_by(tip.metric, follower.velocity) + 1e-300)
        follower.most_speed = clamp(onward, 1e-9, follower.most_speed)
    follower.pace = pace_for(follower, tip.metric, timing.gap)
    if is_new:
        copy(follower.drift, task.feed)
        add(follower.drift, -follower.pace, follower.velocity)
    look_ahead(follower, timing.period)
    put(task.feed, follower.pace, follower.onward)
    add(task.feed, 1.0, follower.drift)
    task.is_target = True
    put(tip.requested, max(1.0 - follower.pace, 0.0), follower.velocity)
    add(tip.requested, 1.0, task.feed)
    add(tip.requested, task.closing_rate, task.error)
    restrain(task, follower, tip.metric)
    for part in (task.feed, task.error, tip.requested):
        carry_turn(part, tip.axes, follower.pose, tip.pose)
        mask(part, tip)
