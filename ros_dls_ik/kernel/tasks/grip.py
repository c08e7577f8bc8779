"""Keep a tip's pose in another link as both move, as two hands on one object must. In the base's axes:

    jacobian = the tip's - that of the link's point at the tip
    error    = the target, as the link stands now, - tip

These rows rank above all others, so what holds one hand back stops both. Until the tip has first got there, only its
own joints serve it: a target out of its reach must not drag the other hand. Joints that it may not use are fed forward.
"""

from ..maths.linear import copy, dot, fill, put
from ..maths.spatial import column, copy_pose, size_by
from ..maths.tree import Tree, point_jacobian
from ..reference.stream import forget_stream
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from .pose import measure_error
from .tip import FREE, Tip, mask

_CAUGHT, _LET_GO = 0.003, 0.01  # m by the metric: of error, from which it holds, and of a new target, which ends that


@kernel
def take_grip(tip: Tip, node: int) -> None:
    """The incoming pose is in that node."""
    grip = tip.grip
    grip.is_new = True
    grip.holds &= grip.node == node and tip.kind != FREE
    grip.node, tip.follower.is_active, tip.pivots = node, False, False
    copy_pose(grip.target, tip.incoming_pose)
    forget_stream(tip.stream)


@kernel
def aim_grip(tip: Tip, tree: Tree, velocity: Floats, in_use: Floats, overstated: Floats) -> None:
    """`velocity` is the last that was sent; `in_use` is 1 for the joints that some command may move.

    The joints are in fact `overstated` short of where the tree has them.
    """
    task, grip, carried = tip.task, tip.grip, tip.grip.carried
    measure_error(tip)
    miss = size_by(task.metric, tip.pose_error)
    grip.holds = miss < _CAUGHT or (grip.holds and not (grip.is_new and miss > _LET_GO))
    grip.is_new = False
    point_jacobian(carried, tree, grip.node, column(tip.pose, 3))
    fill(task.feed, 0.0)
    copy(task.error, tip.pose_error)
    for joint in range(len(velocity)):
        moves_link = False
        for axis in range(6):
            task.jacobian[axis, joint] -= carried[axis, joint]
            task.error[axis] += task.jacobian[axis, joint] * overstated[joint] if grip.holds else 0.0
            moves_link |= carried[axis, joint] != 0.0
        if moves_link and not (grip.holds and in_use[joint]):
            for axis in range(6):
                task.feed[axis] -= task.jacobian[axis, joint] * velocity[joint]
                task.jacobian[axis, joint] = 0.0
    mask(task.error, tip)
    task.is_target, task.curvature.node = True, 0
    task.tie.rows, task.tie.node, task.tie.other_node, task.tie.may_slow = 6 * grip.holds, tip.node, grip.node, True
    put(tip.requested, task.closing_rate, task.error)
    for axis in range(6):
        tip.requested[axis] += dot(carried[axis], velocity)
    mask(tip.requested, tip)
