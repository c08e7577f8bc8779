"""A link that is servoed: where it is, what it is told, and the task that it gives the solver."""

import math
from typing import Annotated

from ..maths.linear import copy, fill
from ..maths.spatial import column, compose, store
from ..maths.tree import Tree, point_jacobian
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Pose, Spatial, Struct, struct
from .rows import Task
from .stream import Stream

FREE, TWIST, POSE, POSITION = range(4)  # what a tip is told


@struct
class Progress(Struct):
    """How fast a command gains ground, averaged; a split tip has one figure for position and one for orientation."""

    speed: Annotated[Floats, 2]
    stalled_for: float


@struct
class Tip(Struct):
    """Poses and six-vectors are in the base, unless their line says otherwise."""

    node: int
    tip_in_node: Pose
    pose: Pose
    jacobian: Annotated[Floats, 6, "joints"]
    task: Task
    split: bool  # position ranks above orientation

    kind: int
    incoming_pose: Pose  # a command, until it is accepted
    incoming_twist: Spatial
    target: Pose
    stream: Stream
    twist: Spatial  # in the axes of the frame below
    frame_node: int  # negative for the base
    frame_in_node: Pose
    on_line: bool
    line_point: Pose

    requested: Spatial
    achieved: Spatial
    residual: Spatial
    pose_error: Spatial
    has_landed: bool  # at its target, with no travel left under way
    progress: Progress
    status: int

    frame: Pose  # scratch
    gap: Spatial


@kernel
def forget_progress(progress: Progress) -> None:
    fill(progress.speed, 0.0)
    progress.stalled_for = 0.0


@kernel
def locate(tip: Tip, tree: Tree) -> None:
    compose(tip.pose, tree.node_in_base[tip.node], tip.tip_in_node)
    point_jacobian(tip.jacobian, tree, tip.node, column(tip.pose, 3))


@kernel
def begin_task(tip: Tip, gain: float) -> None:
    """Make the task the tip's own motion in the base's axes, with no optional part but curvature."""
    task = tip.task
    for axis in range(6):
        copy(task.jacobian[axis], tip.jacobian[axis])
    task.closing_rate, task.line_rows, task.most_speed, task.curvature.node = gain, 0, math.inf, tip.node
    store(task.curvature.point, 0, column(tip.pose, 3))


@kernel
def is_controlled(tip: Tip, axis: int) -> bool:
    return tip.task.metric[axis] != 0.0 and (axis < 3 or tip.kind != POSITION)


@kernel
def mask(out: Floats, tip: Tip) -> None:
    """Zero a six-vector on the axes that are not controlled."""
    for axis in range(6):
        if not is_controlled(tip, axis):
            out[axis] = 0.0
