"""The one place that chooses by a command's kind. Each is a file, named in `KINDS`, with three kernels:

    take(tip, context)     makes the tip's `order` the command in force, and says whether its task `is_target`
    measure(tip, context)  sets `pose_error`, for the tip's `pose` as it is at that moment
    aim(tip, context)      fills the task and `requested`, in the base's axes, and returns status flags

A target has arrived once its task `is_final` and that error is within the tolerances.
"""

import math

from ..joints import hold_locked, time_to_stop
from ..maths.axes import turn_rows
from ..maths.linear import copy, dot
from ..maths.spatial import column, copy_pose, store, turn_into
from ..runtime.compiler import kernel
from ..runtime.registry import by_number
from ..tuning import is_within_tolerance
from .pivot import tie_pivot
from .preference import prefer_what_is_right
from .press import press, turn_wrench
from .spring import give_way, is_springy
from .tip import Context, Tip, mask

KINDS = ("twist", "pose", "path", "delta", "grip")
TWIST = KINDS.index("twist")

take, measure, _aim = (by_number(__package__, KINDS, name) for name in ("take", "measure", "aim"))


@kernel
def has_arrived(tip: Tip, context: Context) -> bool:
    """By its `pose_error`, and not merely passing through."""
    if not (tip.task.is_final and is_within_tolerance(context.tuning, tip.pose_error, 1.0)):
        return False
    copy(tip.gap, tip.achieved)
    mask(tip.gap, tip)
    return is_within_tolerance(context.tuning, tip.gap, time_to_stop(context.joints))


@kernel
def _has_caught_up(tip: Tip, context: Context) -> bool:
    """Whether a tip that has arrived as it is steered has done so in fact."""
    for axis in range(6):
        tip.gap[axis] = tip.pose_error[axis] + dot(tip.task.jacobian[axis], context.state.ahead)
    mask(tip.gap, tip)
    return is_within_tolerance(context.tuning, tip.gap, 1.0)


@kernel
def _begin_task(tip: Tip, gain: float) -> None:
    """Make the task the tip's own motion, with no optional part but curvature."""
    task = tip.task
    for axis in range(6):
        copy(task.jacobian[axis], tip.jacobian[axis])
    task.closing_rate, task.line_rows, task.most_speed, task.curvature.node = gain, 0, math.inf, tip.node
    task.tie.rows, task.place_cost, task.tilt_cost, task.is_final = 0, 0.0, 0.0, task.is_target
    store(task.curvature.point, 0, column(tip.pose, 3))


@kernel
def aim(tip: Tip, context: Context, is_moving: bool) -> int:
    """Fill the tip's task, in the axes that it controls. Returns status flags."""
    task, tuning, joints = tip.task, context.tuning, context.joints
    _begin_task(tip, min(tuning.gain, 1.0 / joints.timing.gap))
    if tip.touch.is_pressing:
        turn_wrench(tip, context)
    flags = _aim(tip.kind, tip, context) if tip.is_commanded or (tip.grip.node > 0 and is_moving) else 0
    if tip.is_commanded and task.is_target and tip.touch.sensor.is_used and is_springy(tuning):
        give_way(tip, tuning)
    if tip.touch.is_pressing:
        flags |= press(tip, context)
    tip.has_landed = tip.is_commanded and has_arrived(tip, context) and _has_caught_up(tip, context)
    if tip.grip.node == 0 and tuning.line_weight > 1.0:
        tie_pivot(tip, context.state)
    if tip.axes.are_own:
        turn_rows(task.jacobian, tip.pose)
        copy_pose(task.curvature.axes, tip.pose)
        turn_into(task.feed, tip.pose)
        turn_into(task.error, tip.pose)
    if tip.is_commanded and task.is_target and tip.is_oriented and tip.may_prefer and not tip.is_split:
        prefer_what_is_right(tip, context.tree, joints, tuning.line_weight)
    for axis in range(6 if joints.any_is_locked else 0):
        for joint in range(joints.base_count):
            task.base_columns[axis, joint] = task.jacobian[axis, joint]
        hold_locked(task.jacobian[axis], joints)
    return flags
