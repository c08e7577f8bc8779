"""Go to a pose or a position, or follow a stream of them. In the base's axes:

error = the target, or the stream's reference, - tip, the short way round
feed  = the reference's velocity
"""

from ..maths.linear import add, copy, fill, put
from ..reference.sampling import resolve_doubt, take_sample
from ..reference.stream import forget_stream, is_flowing, play, stand_ground
from ..runtime.compiler import kernel
from ..tuning import twist_scale
from .progress import forget_progress
from .tip import Context, Tip, adopt_turn, find_error, gauge, measure_way


@kernel
def take(tip: Tip, context: Context) -> None:
    sample, stream = tip.order.sample, tip.stream
    runs_ahead = context.tuning.stream_prediction or sample.has_twist
    if runs_ahead != stream.runs_ahead:
        forget_stream(stream)
    stream.runs_ahead, tip.task.is_target = runs_ahead, True
    if take_sample(stream, sample, tip.target, tip.pose, tip.task.metric, context.joints.timing):
        forget_progress(tip.progress)


@kernel
def measure(tip: Tip, context: Context) -> None:
    """The feedback speaks of the newest command, even while that is in doubt."""
    measure_way(tip, tip.stream.doubted if tip.stream.doubts else tip.target)


@kernel
def aim(tip: Tip, context: Context) -> int:
    task, stream, follower, timing = tip.task, tip.stream, tip.stream.follower, context.joints.timing
    if stream.doubts and resolve_doubt(stream, tip.target, timing.period):
        forget_progress(tip.progress)
    measure_way(tip, tip.target)
    if follower.is_playing:
        gauge(tip, context.joints)
        find_error(tip, follower)
        smoothing = context.tuning.stream_smoothing
        play(task.feed, task.error, stream, tip.metric, timing, tip.braking, smoothing, context.state.lag)
        if stream.is_held_up:
            stand_ground(task.feed, task.error, stream, tip.metric, task.closing_rate)
        adopt_turn(task.feed, tip, follower)
        adopt_turn(task.error, tip, follower)
    else:
        fill(task.feed, 0.0)
        copy(task.error, tip.pose_error)
    if stream.doubts:
        measure(tip, context)
        forget_progress(tip.progress)
    task.is_final = not is_flowing(stream, timing.period)
    copy(tip.requested, task.feed)
    add(tip.requested, task.closing_rate, task.error)
    put(tip.requested, twist_scale(context.tuning, tip.requested), tip.requested)
    return 0
