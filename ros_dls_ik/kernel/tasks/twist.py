"""Move along a line at a given velocity. In the axes that are controlled, the base's or the tool's:

    feed  = the twist, within the speed caps
    error = the way from the tip back to its line, across the line only

The line's point slides along with the tip, so nothing winds up while the arm is held back.
"""

import math

from ..guard.speed_caps import SpeedCaps, twist_scale
from ..maths.linear import copy, dot, fill, norm, put
from ..maths.spatial import compose, copy_pose, difference, displace, turn_into, turn_out
from ..maths.tree import Tree
from ..reference.stream import forget_stream
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from ..status import SPEED_LIMIT
from .tip import TWIST, Tip, is_controlled, mask, note_turn

_TUBE = 0.02  # m; an arm pushed further off its line takes the line along
_RETURN_SHARE = 0.3  # of a twist's speed, for getting back onto its line; that makes the tip 4% faster
_MOST_SHARE, _MOST_EXTRA = 1.05, 5e-4  # of a twist, and m/s on top of that: the fastest that its tip may move
_FASTEST = 10.0  # m/s; no arm follows more, and larger numbers would swamp the damping


@kernel
def take_twist(tip: Tip) -> None:
    note_turn(tip.progress, tip.task.metric, tip.twist, tip.incoming_twist)
    copy(tip.twist, tip.incoming_twist)
    tip.on_line &= tip.kind == TWIST
    tip.frame_node = -1
    tip.follower.is_active = False
    forget_stream(tip.stream)


@kernel
def _hold_line(tip: Tip, asked: float, overstated: Floats) -> None:
    """Slide `line_point` to where the tip has got. `asked` is the twist's size, in m/s."""
    task, gap, pose = tip.task, tip.gap, tip.frame
    copy_pose(pose, tip.pose)
    if norm(overstated) > 0.0:
        for axis in range(6):
            gap[axis] = dot(tip.jacobian[axis], overstated)
        displace(pose, gap, -1.0)
    if not tip.on_line:
        copy_pose(tip.line_point, pose)
        tip.on_line = True
    task.line_rows = 3 if tip.split else 6
    square, lead, across = 1e-200, 0.0, 1e-300
    for axis in range(task.line_rows):
        square += (task.weight[axis] * task.feed[axis]) ** 2
    speed = math.sqrt(square)
    difference(gap, tip.line_point, pose)
    if tip.axes.are_own:
        turn_into(gap, tip.pose)
    for axis in range(task.line_rows):
        task.line[axis] = task.weight[axis] * task.feed[axis] / speed
        lead += task.line[axis] * task.weight[axis] * gap[axis] / speed  # s of the twist by which the point is ahead
    for axis in range(task.line_rows):
        task.error[axis] = gap[axis] - lead * task.feed[axis] if is_controlled(tip, axis) else 0.0
        across += (task.metric[axis] * task.error[axis]) ** 2
    off_line = math.sqrt(across)
    put(task.error, min(1.0, _TUBE / off_line), task.error)
    if asked > 0.0:
        task.closing_rate = min(task.closing_rate, _RETURN_SHARE * asked / min(off_line, _TUBE))
    copy_pose(tip.line_point, pose)
    copy(gap, task.error)
    if tip.axes.are_own:
        turn_out(gap, tip.pose)
    displace(tip.line_point, gap, 1.0)


@kernel
def aim_twist(tip: Tip, tree: Tree, caps: SpeedCaps, holds_line: bool, overstated: Floats) -> int:
    """The joints are in fact `overstated` short of where the tree has them. Returns status flags."""
    task = tip.task
    copy(tip.requested, tip.twist)
    if tip.frame_node >= 0:
        compose(tip.frame, tree.node_in_base[tip.frame_node], tip.frame_in_node)
        turn_out(tip.requested, tip.frame)
    mask(tip.requested, tip)
    scale = min(twist_scale(caps, tip.requested), _FASTEST / (norm(tip.requested) + 1e-300))
    put(task.feed, scale, tip.requested)
    if tip.axes.are_own:
        turn_into(task.feed, tip.pose)
    fill(task.error, 0.0)
    fill(task.line, 0.0)
    task.is_target, square = False, 0.0
    for axis in range(6):
        square += (task.metric[axis] * task.feed[axis]) ** 2
    asked = math.sqrt(square)
    if asked > 0.0:  # a zero twist holds the tip against the others' motion, however fast that is
        task.most_speed = _MOST_SHARE * asked + _MOST_EXTRA
    if holds_line:
        _hold_line(tip, asked, overstated)
    return SPEED_LIMIT if scale < 1.0 else 0
