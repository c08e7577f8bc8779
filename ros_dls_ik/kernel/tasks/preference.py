"""If the orientation is unreachable, the tool keeps its position; if only the roll is, it keeps its aim too.

Least squares would trade a tool's place for some of its orientation, and its aim for some of its roll. So each of the
two costs more, the smaller its own error is beside the other's, both in m by the metric:

    cost = clamp((2 * other error / (own error + 1 mm))^2, 1, line_weight)

That holds for a tool that is in place, or whose roll the last joint's limit denies. On the way to a far target, the
trade is what often gets an arm round its limits.
"""

import math

from ..joints import Joints
from ..maths.linear import clamp
from ..maths.spatial import column, inner, into, length, store, triple
from ..maths.tree import Tree
from ..runtime.compiler import kernel
from .tip import Tip

_PREFERENCE = 2.0  # above 1, so that an arm that has already made the trade undoes it
_AS_GOOD_AS_RIGHT = 0.001  # m
_IN_PLACE = 0.005  # m
_AT_LIMIT = 0.1  # rad


@kernel
def _extra_cost(own: float, other: float, most: float) -> float:
    return clamp((_PREFERENCE * other / (own + _AS_GOOD_AS_RIGHT)) ** 2, 1.0, most) - 1.0


@kernel
def prefer_what_is_right(tip: Tip, tree: Tree, joints: Joints, most: float) -> None:
    """For a task that is filled. The roll is about the last joint's axis."""
    task = tip.task
    radian = max(task.metric[3], task.metric[4], task.metric[5])
    turn = radian * length(triple(task.error, 3))
    if _PREFERENCE * turn <= _AS_GOOD_AS_RIGHT:
        return
    axis = column(tree.node_in_base[tip.node], 2)
    axis = into(tip.pose, axis) if tip.axes.are_own else axis
    roll, shift = radian * inner(axis, triple(task.error, 3)), length(triple(task.error, 0))
    joint = tree.source[tip.node]
    limit = joints.upper[joint] if roll * tree.multiplier[tip.node] > 0.0 else joints.lower[joint]
    if shift > _IN_PLACE and abs(limit - tree.position[joint]) > _AT_LIMIT + joints.margin[joint]:
        return
    task.place_cost = _extra_cost(shift, turn, most)
    task.tilt_cost = _extra_cost(math.sqrt(max(turn * turn - roll * roll, 0.0)), abs(roll), most)
    store(task.roll_axis, 0, axis)
