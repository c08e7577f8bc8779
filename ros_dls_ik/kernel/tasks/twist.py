"""Move along a line at a given velocity. In the axes that are controlled, the base's or the tool's:

    feed  = the twist, within the speed caps
    error = the way from the tip back to its line, across the line only

The line's point slides along with the tip, so nothing winds up while the arm is held back. A zero twist keeps the line
while a mobile base brakes: what the arm cannot make up for then goes along the line, and not off it.
"""

import math

from ..maths.linear import copy, fill, norm, put
from ..maths.spatial import compose, copy_pose, difference, displace, size_by, turn_into, turn_out
from ..runtime.compiler import kernel
from ..status import SPEED_LIMIT
from ..tuning import twist_scale
from .progress import note_turn
from .tip import Context, Tip, mask

_TUBE = 0.02  # m; an arm pushed further off its line takes the line along
_RETURN_SHARE = 0.3  # of a twist's speed, for getting back onto its line; that makes the tip 4% faster
_MOST_SHARE, _MOST_EXTRA = 1.05, 5e-4  # of a twist, and m/s on top of that: the fastest that its tip may move
_FASTEST = 10.0  # m/s; no arm follows more, and larger numbers would swamp the damping


@kernel
def take(tip: Tip, context: Context) -> None:
    line, order = tip.line, tip.order
    note_turn(tip.progress, tip.task.metric, line.twist, order.sample.twist)
    copy(line.twist, order.sample.twist)
    line.has_point, line.node, tip.task.is_target = line.has_point and tip.carries_on, order.node, False
    copy_pose(line.link_in_node, order.link_in_node)


@kernel
def measure(tip: Tip, context: Context) -> None:
    fill(tip.pose_error, 0.0)


@kernel
def _hold_line(tip: Tip, asked: float) -> None:
    """Slide the line's point to where the tip has got. `asked` is the twist's size, in m/s."""
    task, line, gap, pose = tip.task, tip.line, tip.gap, tip.pose
    if not line.has_point:
        copy_pose(line.point, pose)
    line.has_point, task.line_rows = True, 3 if tip.is_split else 6
    square, lead = 1e-200, 0.0
    for axis in range(task.line_rows):
        square += (task.weight[axis] * line.course[axis]) ** 2
    speed = math.sqrt(square)
    difference(gap, line.point, pose)
    if tip.axes.are_own:
        turn_into(gap, tip.pose)
    for axis in range(task.line_rows):
        task.line[axis] = task.weight[axis] * line.course[axis] / speed
        lead += task.line[axis] * task.weight[axis] * gap[axis] / speed  # s of the twist by which the point is ahead
    for axis in range(task.line_rows):
        task.error[axis] = tip.axes.controlled[axis] * (gap[axis] - lead * line.course[axis])
    off_line = size_by(task.metric, task.error) + 1e-150
    put(task.error, min(1.0, _TUBE / off_line), task.error)
    if asked > 0.0:
        task.closing_rate = min(task.closing_rate, _RETURN_SHARE * asked / min(off_line, _TUBE))
    if tip.axes.are_own:
        turn_out(task.error, tip.pose)
    copy_pose(line.point, pose)
    displace(line.point, task.error, 1.0)


@kernel
def aim(tip: Tip, context: Context) -> int:
    task, line = tip.task, tip.line
    measure(tip, context)
    copy(tip.requested, line.twist)
    if line.node >= 0:
        compose(tip.frame, context.tree.node_in_base[line.node], line.link_in_node)
        turn_out(tip.requested, tip.frame)
    mask(tip.requested, tip)
    scale = min(twist_scale(context.tuning, tip.requested), _FASTEST / (norm(tip.requested) + 1e-300))
    put(task.feed, scale, tip.requested)
    if tip.axes.are_own:
        turn_into(task.feed, tip.pose)
    fill(task.error, 0.0)
    fill(task.line, 0.0)
    if not (line.is_coasting and line.has_point) or size_by(task.metric, task.feed) > 0.0:
        copy(line.course, task.feed)
    asked = size_by(task.metric, line.course)
    if asked > 0.0:  # a zero twist holds the tip against the others' motion, however fast that is
        task.most_speed = _MOST_SHARE * asked + _MOST_EXTRA
    if context.tuning.line_weight > 1.0:
        _hold_line(tip, asked)
    put(task.feed, scale, tip.requested)
    return SPEED_LIMIT if scale < 1.0 else 0
