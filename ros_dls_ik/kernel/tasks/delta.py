"""Shift the target in force, or else the present pose. The results are followed as any stream of poses is.

What the arm is merely too slow for stays in the target, so the whole sum is travelled. What it is kept from does not.
"""

from ..maths.linear import add, copy
from ..maths.spatial import copy_pose, difference, displace, inner_by, length, set_identity, size_by, triple
from ..reference.sampling import take_sample
from ..reference.stream import forget_stream
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from ..status import BLOCKED, DAMPED, HELD
from ..tuning import is_within_tolerance
from . import pose
from .progress import is_progress
from .tip import Context, Tip, measure_way

_MOST_TURN = 3.0  # rad that may be owed; beyond half a turn the short way to the target would be backward
_HINDERED = 0.5  # share of their velocity, below which the joints may have met something

measure = pose.measure


@kernel
def take(tip: Tip, context: Context) -> None:
    """The tip's pose may not be known yet, so the deltas wait for the tick."""
    shift = tip.shift
    if not (shift.is_waiting and tip.carries_on):
        shift.is_waiting, shift.has_place = True, tip.is_commanded and tip.task.is_target
        shift.has_turn = shift.has_place and tip.is_oriented
        set_identity(shift.total)
    delta, owed = tip.order.sample.twist, tip.gap
    set_identity(shift.sample.pose)
    difference(owed, shift.total, shift.sample.pose)
    add(owed, 1.0 * shift.has_turn, tip.pose_error)
    add(owed, 1.0, delta)
    surplus = max(1.0 - _MOST_TURN / (length(triple(owed, 3)) + 1e-300), 0.0)
    for axis in range(3, 6):
        delta[axis] -= surplus * owed[axis]
    displace(shift.total, delta, 1.0)
    tip.task.is_target, tip.stream.runs_ahead = True, False


@kernel
def _is_hindered(context: Context) -> bool:
    spare, velocity = 0.0, context.joints.velocity
    for joint in range(len(velocity)):
        spare += (context.state.share[joint] - _HINDERED) * velocity[joint] ** 2
    return spare < 0.0


@kernel
def _unwind(tip: Tip, made: Floats, is_at_edge: bool) -> None:
    """Take the error out of the target, in the direction in which the twist `made` fell short and gained nothing.

    The way back from the edge of reach starts slowly, so there the least gain counts.
    """
    metric, missed = tip.task.metric, tip.gap
    copy(missed, tip.requested)
    add(missed, -1.0, made)
    size = size_by(metric, missed) + 1e-300
    behind = inner_by(metric, tip.pose_error, missed) / size
    if behind > 0.0 and not is_progress(inner_by(metric, made, missed) / size, size, is_at_edge):
        displace(tip.target, missed, -behind / size)
        forget_stream(tip.stream)


@kernel
def _start_from_tip(tip: Tip, context: Context) -> None:
    """A target that was reached, and so has ended, still counts: or its last tenth of a millimetre would be lost."""
    measure_way(tip, tip.target)
    if not is_within_tolerance(context.tuning, tip.pose_error, 1.0):
        forget_stream(tip.stream)
        for row in range(3):
            for column in range(3 if tip.shift.has_place else 4):
                tip.target[row, column] = tip.pose[row, column]


@kernel
def aim(tip: Tip, context: Context) -> int:
    shift, sample = tip.shift, tip.shift.sample
    if shift.is_waiting:
        if not shift.has_turn:
            _start_from_tip(tip, context)
        if shift.has_place and tip.answered > 0:
            if _is_hindered(context):
                _unwind(tip, tip.achieved, False)
            elif context.status & (HELD | DAMPED | BLOCKED):
                _unwind(tip, tip.solved, not context.status & (HELD | BLOCKED))
        set_identity(sample.pose)
        difference(tip.gap, shift.total, sample.pose)
        copy_pose(sample.pose, tip.target)
        displace(sample.pose, tip.gap, 1.0)
        shift.is_waiting, sample.is_certain = False, True
        take_sample(tip.stream, sample, tip.target, tip.pose, tip.task.metric, context.joints.timing)
    return pose.aim(tip, context)
