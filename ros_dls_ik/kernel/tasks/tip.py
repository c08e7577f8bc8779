"""A point of a link that is servoed: where it is, what it is told, and the task that it gives the solver."""

import math
from typing import Annotated

from ..joints import Joints, time_to_stop
from ..maths.axes import Axes, keep_controlled, turn_rows
from ..maths.linear import copy, dot, fill
from ..maths.spatial import column, compose, copy_pose, inner_by, size_by, store, turn_out
from ..maths.tree import Tree, point_jacobian
from ..reference.follower import Follower
from ..reference.stream import Stream
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Pose, Spatial, Struct, struct
from .rows import Task

FREE, TWIST, POSE, POSITION = range(4)  # what a tip is told
_SAME_WAY = 0.5  # a cosine
_TELLING_SPEED = 0.002  # m/s; a slower tip says nothing of how it can brake
_LEAST_BRAKING = 0.05  # m/s^2; joints that move for other ends can make it look like none
_BRAKING_MEMORY = 0.05  # s


@struct
class Progress(Struct):
    """How fast a command gains ground, averaged; a split tip has one figure for position and one for orientation."""

    speed: Annotated[Floats, 2]
    stalled_for: float


@struct
class Grip(Struct):
    """A target that moves with another link. See `grip.py`."""

    node: int  # that carries it; 0 for none. It outlasts the command, so that a stop keeps the grip too
    target: Pose  # in that node
    holds: bool  # the tip has got there
    is_new: bool
    carried: Annotated[Floats, 6, "joints"]  # scratch


@struct
class Tip(Struct):
    """Poses and six-vectors are in the base, unless their line says otherwise."""

    node: int
    tip_in_node: Pose
    is_offset: bool  # from its link, by the user
    pose: Pose
    jacobian: Annotated[Floats, 6, "joints"]
    task: Task
    axes: Axes
    may_prefer: bool  # see `preference.py`
    split: bool  # position ranks above orientation

    # What `gauge` finds.
    metric: Spatial  # the task's, on the axes that this kind of command controls
    motion: Spatial  # under the velocity last sent
    braking: float  # m/s^2 by that metric, with which the joints can stop that motion

    # A command, until it is accepted.
    incoming_pose: Pose
    incoming_twist: Spatial
    incoming_stamp: float  # NaN for none
    incoming_node: int  # that the pose is to be held in; 0 for the base
    has_incoming_twist: bool  # beside a pose
    has_incoming_path: bool  # instead of one

    kind: int
    command: int  # its number
    target: Pose
    stream: Stream
    follower: Follower
    grip: Grip
    twist: Spatial  # in the axes of the frame below
    frame_node: int  # negative for the base
    frame_in_node: Pose
    pivots: bool  # it is only to turn
    on_line: bool
    line_point: Pose

    requested: Spatial
    achieved: Spatial
    residual: Spatial
    pose_error: Spatial
    has_landed: bool  # at its target, with no travel left under way
    progress: Progress
    status: int
    answered: int  # the command that `status` speaks of

    frame: Pose  # scratch
    gap: Spatial


@kernel
def forget_progress(progress: Progress) -> None:
    fill(progress.speed, 0.0)
    progress.stalled_for = 0.0


@kernel
def note_turn(progress: Progress, metric: Floats, before: Floats, after: Floats) -> None:
    """That the arm was blocked one way says nothing about another."""
    if inner_by(metric, before, after) < _SAME_WAY * size_by(metric, before) * size_by(metric, after):
        forget_progress(progress)


@kernel
def locate(tip: Tip, tree: Tree) -> None:
    compose(tip.pose, tree.node_in_base[tip.node], tip.tip_in_node)
    point_jacobian(tip.jacobian, tree, tip.node, column(tip.pose, 3))
    if tip.grip.node > 0:
        compose(tip.target, tree.node_in_base[tip.grip.node], tip.grip.target)


@kernel
def begin_task(tip: Tip, gain: float) -> None:
    """Make the task the tip's own motion in the base's axes, with no optional part but curvature."""
    task = tip.task
    for axis in range(6):
        copy(task.jacobian[axis], tip.jacobian[axis])
    task.closing_rate, task.line_rows, task.most_speed, task.curvature.node = gain, 0, math.inf, tip.node
    task.tie.rows, task.place_cost, task.tilt_cost = 0, 0.0, 0.0
    store(task.curvature.point, 0, column(tip.pose, 3))
    if tip.axes.are_own:  # a stream goes by the last tick's
        turn_out(task.error, task.curvature.axes)


@kernel
def use_own_axes(tip: Tip) -> None:
    """Turn the task's Jacobian into the tool's axes."""
    turn_rows(tip.task.jacobian, tip.pose)
    copy_pose(tip.task.curvature.axes, tip.pose)


@kernel
def is_controlled(tip: Tip, axis: int) -> bool:
    return tip.axes.controlled[axis] != 0.0 and (axis < 3 or tip.kind != POSITION)


@kernel
def mask(out: Floats, tip: Tip) -> None:
    """Zero a six-vector on the axes that are not controlled."""
    keep_controlled(out, tip.axes, tip.pose)
    if tip.kind == POSITION:
        store(out, 3, (0.0, 0.0, 0.0))


@kernel
def gauge(tip: Tip, joints: Joints) -> None:
    for axis in range(6):
        tip.metric[axis] = tip.task.metric[axis] if axis < 3 or tip.kind != POSITION else 0.0
        tip.motion[axis] = dot(tip.jacobian[axis], joints.velocity)
    speed = size_by(tip.metric, tip.motion)
    if speed > _TELLING_SPEED:
        braking = max(speed / time_to_stop(joints), _LEAST_BRAKING)
        tip.braking += min(joints.timing.elapsed / _BRAKING_MEMORY, 1.0) * (braking - tip.braking)
