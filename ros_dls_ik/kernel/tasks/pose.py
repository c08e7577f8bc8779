"""Go to a pose or a position, or follow a stream of them. In the base's axes:

error = target - tip, the short way round, + the stream's offset from its newest sample
feed  = the stream's velocity
"""

import math

from ..constraints.speed_caps import SpeedCaps, twist_scale
from ..joints import Joints, time_to_stop
from ..maths.linear import add, dot, put
from ..maths.spatial import copy_pose, difference, length, triple
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from ..timing import Timing
from ..tuning import Tuning
from .stream import advance_reference, is_flowing, take_sample
from .tip import FREE, Tip, forget_progress, is_controlled, mask

_SAME_POSE = 1e-24  # m^2 and rad^2; a repeated target is no new sample


@kernel
def take_pose(tip: Tip, kind: int) -> None:
    stream = tip.stream
    difference(tip.gap, tip.incoming_pose, tip.target)
    if tip.kind != kind and tip.kind != FREE:
        stream.age = math.inf
    if dot(tip.gap, tip.gap) > _SAME_POSE or stream.age == math.inf:
        copy_pose(tip.target, tip.incoming_pose)
        add(stream.step, 1.0, tip.gap)
        stream.has_sample = True


@kernel
def measure_error(tip: Tip) -> None:
    difference(tip.pose_error, tip.target, tip.pose)
    mask(tip.pose_error, tip)


@kernel
def aim_pose(tip: Tip, caps: SpeedCaps, timing: Timing) -> None:
    task = tip.task
    if tip.stream.has_sample:  # only now is it known how long after the last it came
        take_sample(tip.stream, timing.period)
        if tip.stream.interval == 0.0:
            forget_progress(tip.progress)
    advance_reference(tip.stream, timing)
    measure_error(tip)
    task.is_target = True
    for axis in range(6):
        used = is_controlled(tip, axis)
        task.feed[axis] = tip.stream.velocity[axis] if used else 0.0
        task.error[axis] = tip.pose_error[axis] + tip.stream.offset[axis] if used else 0.0
        tip.requested[axis] = task.feed[axis] + task.closing_rate * task.error[axis]
    put(tip.requested, twist_scale(caps, tip.requested), tip.requested)


@kernel
def has_arrived(tip: Tip, tuning: Tuning, joints: Joints) -> bool:
    """Within tolerance of a target at rest, and not merely passing through."""
    for part in (0, 3):
        tolerance = tuning.orientation_tolerance if part else tuning.position_tolerance
        if length(triple(tip.pose_error, part)) > tolerance:
            return False
        square = 0.0
        for axis in range(part, part + 3):
            square += tip.achieved[axis] ** 2 if is_controlled(tip, axis) else 0.0
        if math.sqrt(square) * time_to_stop(joints) > tolerance:
            return False
    return not is_flowing(tip.stream, joints.timing.period)


@kernel
def has_caught_up(tip: Tip, tuning: Tuning, ahead: Floats) -> bool:
    """Whether a tip that has arrived by the estimate has done so in fact, its joints being `ahead` short of that."""
    for axis in range(6):
        tip.gap[axis] = tip.pose_error[axis] + dot(tip.jacobian[axis], ahead)
    mask(tip.gap, tip)
    is_there = length(triple(tip.gap, 0)) <= tuning.position_tolerance
    return is_there and length(triple(tip.gap, 3)) <= tuning.orientation_tolerance
