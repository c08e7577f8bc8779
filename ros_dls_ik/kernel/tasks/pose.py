"""Go to a pose or a position, or follow a stream of them. In the base's axes:

error = target - tip, the short way round, + the stream's offset from its newest sample
feed  = the stream's velocity
"""

import math

from ..guard.speed_caps import SpeedCaps, twist_scale
from ..joints import Joints, time_to_stop
from ..maths.axes import carry_turn, way_to
from ..maths.linear import add, copy, dot, fill, put
from ..maths.spatial import copy_pose, difference, length, triple
from ..reference.playout import play_out, stand_ground
from ..reference.prediction import predict
from ..reference.sampling import SAME_POSE, resolve_doubt, take_sample
from ..reference.stream import forget_stream, is_flowing
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from ..timing import Timing
from ..tuning import Tuning
from .tip import FREE, Tip, forget_progress, mask

_OLDEST_TWIST = 0.25  # s; an older stamp is on some other clock, and no reason to run that far ahead


@kernel
def _take_predicted(tip: Tip, timing: Timing) -> None:
    stream, age = tip.stream.prediction, timing.time - tip.incoming_stamp
    difference(tip.gap, tip.incoming_pose, tip.target)
    if dot(tip.gap, tip.gap) > SAME_POSE or stream.age == math.inf:
        copy_pose(tip.target, tip.incoming_pose)
        add(stream.step, 1.0, tip.gap)
        stream.has_sample = True
    stream.is_told, stream.head_start = tip.has_incoming_twist, age if 0.0 < age < _OLDEST_TWIST else 0.0
    if stream.is_told:
        copy(stream.slope, tip.incoming_twist)


@kernel
def take_pose(tip: Tip, kind: int, tuning: Tuning, timing: Timing) -> None:
    stream, is_predicted = tip.stream, tuning.stream_prediction or tip.has_incoming_twist
    if (tip.kind != kind and tip.kind != FREE) or is_predicted != stream.is_predicted:
        forget_stream(stream)
    stream.is_predicted, tip.follower.is_active = is_predicted, False
    if is_predicted:
        _take_predicted(tip, timing)
    elif take_sample(
        stream.playout, tip.target, tip.incoming_pose, tip.incoming_stamp, tip.pose, tip.task.metric, timing.period
    ):
        forget_progress(tip.progress)


@kernel
def measure_error(tip: Tip) -> None:
    way_to(tip.pose_error, tip.axes, tip.target, tip.pose)
    mask(tip.pose_error, tip)


@kernel
def show_doubt(tip: Tip) -> None:
    """The feedback speaks of the newest command, which the arm is not yet obeying."""
    way_to(tip.pose_error, tip.axes, tip.stream.playout.doubted, tip.pose)
    mask(tip.pose_error, tip)
    tip.status = 0


@kernel
def aim_pose(tip: Tip, caps: SpeedCaps, tuning: Tuning, timing: Timing, robot_lag: float) -> None:
    task, playout, prediction = tip.task, tip.stream.playout, tip.stream.prediction
    if playout.doubts and resolve_doubt(playout, tip.target, timing.period):
        forget_progress(tip.progress)
    if tip.stream.is_predicted:
        if predict(prediction, timing):
            forget_progress(tip.progress)
        copy(task.feed, prediction.velocity)
        copy(task.error, prediction.offset)
    elif playout.is_playing:
        play_out(task, playout, timing, tip.braking, tuning.stream_smoothing, robot_lag)
    else:
        fill(task.feed, 0.0)
        fill(task.error, 0.0)
    measure_error(tip)
    copy(tip.gap, tip.pose_error)
    carry_turn(tip.gap, tip.axes, tip.pose, tip.target)  # the stream's turns are the target's
    add(task.error, 1.0, tip.gap)
    if playout.is_held_up:
        stand_ground(task, playout)
    task.is_target = True
    for part in (task.feed, task.error):
        carry_turn(part, tip.axes, tip.target, tip.pose)
        mask(part, tip)
    copy(tip.requested, task.feed)
    add(tip.requested, task.closing_rate, task.error)
    put(tip.requested, twist_scale(caps, tip.requested), tip.requested)


@kernel
def has_arrived(tip: Tip, tuning: Tuning, joints: Joints) -> bool:
    """Within tolerance of a target at rest, and not merely passing through."""
    for part in (0, 3):
        tolerance = tuning.orientation_tolerance if part else tuning.position_tolerance
        if length(triple(tip.pose_error, part)) > tolerance:
            return False
        copy(tip.gap, tip.achieved)
        mask(tip.gap, tip)
        if length(triple(tip.gap, part)) * time_to_stop(joints) > tolerance:
            return False
    return not (tip.follower.is_active or is_flowing(tip.stream, joints.timing.period))


@kernel
def has_caught_up(tip: Tip, tuning: Tuning, ahead: Floats) -> bool:
    """Whether a tip that has arrived by the estimate has done so in fact, its joints being `ahead` short of that."""
    for axis in range(6):
        tip.gap[axis] = tip.pose_error[axis] + dot(tip.jacobian[axis], ahead)
    mask(tip.gap, tip)
    is_there = length(triple(tip.gap, 0)) <= tuning.position_tolerance
    return is_there and length(triple(tip.gap, 3)) <= tuning.orientation_tolerance
