"""Keep a tip's pose in another link as both move, as two hands on one object must. In the base's axes:

    jacobian = the tip's - that of the link's point at the tip
    error    = the target, as the link stands now, - tip

These rows rank above all others, so what holds one hand back stops both. Until the tip has first got there, only its
own joints serve it: a target out of its reach must not drag the other hand. Joints that it may not use are fed forward.
"""

from ..maths.linear import copy, dot, fill, put
from ..maths.spatial import column, compose, size_by
from ..maths.tree import point_jacobian
from ..runtime.compiler import kernel
from .progress import forget_progress
from .tip import Context, Tip, mask, measure_way

_CAUGHT, _LET_GO = 0.003, 0.01  # m by the metric: of error, from which it holds, and of a new target, which ends that


@kernel
def take(tip: Tip, context: Context) -> None:
    grip, order = tip.grip, tip.order
    if grip.node != order.node:
        forget_progress(tip.progress)
    grip.holds &= grip.node == order.node and tip.is_commanded
    grip.node, grip.is_new, tip.pivots, tip.task.is_target = order.node, True, False, True
    compose(grip.target, order.link_in_node, order.sample.pose)


@kernel
def measure(tip: Tip, context: Context) -> None:
    compose(tip.target, context.tree.node_in_base[tip.grip.node], tip.grip.target)
    measure_way(tip, tip.target)


@kernel
def aim(tip: Tip, context: Context) -> int:
    task, grip, carried = tip.task, tip.grip, tip.grip.carried
    velocity, in_use = context.joints.velocity, context.joints.in_use
    measure(tip, context)
    miss = size_by(task.metric, tip.pose_error)
    grip.holds = miss < _CAUGHT or (grip.holds and not (grip.is_new and miss > _LET_GO))
    grip.is_new = False
    point_jacobian(carried, context.tree, grip.node, column(tip.pose, 3))
    fill(task.feed, 0.0)
    copy(task.error, tip.pose_error)
    for joint in range(len(velocity)):
        moves_link = False
        for axis in range(6):
            task.jacobian[axis, joint] -= carried[axis, joint]
            moves_link |= carried[axis, joint] != 0.0
        if moves_link and not (grip.holds and in_use[joint]):
            for axis in range(6):
                task.feed[axis] -= task.jacobian[axis, joint] * velocity[joint]
                task.jacobian[axis, joint] = 0.0
    mask(task.error, tip)
    task.curvature.node = 0
    task.tie.rows, task.tie.node, task.tie.other_node, task.tie.may_slow = 6 * grip.holds, tip.node, grip.node, True
    put(tip.requested, task.closing_rate, task.error)
    for axis in range(6):
        tip.requested[axis] += dot(carried[axis], velocity)
    mask(tip.requested, tip)
    return 0
