"""A point of a link that is servoed: where it is, what it is told, and the task that it gives the solver."""

from typing import Annotated

from ..estimate.state import State
from ..joints import Joints, time_to_stop
from ..maths.axes import Axes, carry_turn, keep_controlled, way_to
from ..maths.linear import add, dot
from ..maths.spatial import column, compose, size_by, store, triple
from ..maths.tree import Tree, point_jacobian
from ..reference.follower import Follower
from ..reference.pacing import Pacing
from ..reference.sampling import Sample
from ..reference.stream import Stream
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Pose, Spatial, Struct, struct
from ..touch.contact import across
from ..touch.touch import Touch
from ..tuning import Tuning
from .progress import Progress
from .rows import Task

_TELLING_SPEED = 0.002  # m/s; a slower tip says nothing of how it can brake
_LEAST_BRAKING = 0.05  # m/s^2; joints that move for other ends can make it look like none
_BRAKING_MEMORY = 0.05  # s


@struct
class Context(Struct):
    """What a task may read, beside its tip."""

    state: State
    tree: Tree
    joints: Joints
    tuning: Tuning
    status: int  # of the last tick


@struct
class Order(Struct):
    """A command, as the caller writes it. Whatever its kind needs beside a pose or a twist is reset once it is read."""

    sample: Sample
    is_oriented: bool = True  # and not only a position
    node: int = -1  # that carries the link which it is given in; negative for the base
    link_in_node: Pose


@struct
class Grip(Struct):
    """A target that moves with another link. See `grip.py`."""

    node: int  # that carries it; 0 for none. It outlasts the command, so that a stop keeps the grip too
    target: Pose  # in that node
    holds: bool  # the tip has got there
    is_new: bool
    carried: Annotated[Floats, 6, "joints"]  # scratch


@struct
class Line(Struct):
    """A twist. See `twist.py`."""

    twist: Spatial  # in the axes of the link below
    node: int
    link_in_node: Pose
    has_point: bool
    point: Pose
    course: Spatial  # the feed; or the last that was not zero, while it `is_coasting`
    is_coasting: bool  # a mobile base is still braking


@struct
class Shift(Struct):
    """Deltas that wait for the next tick. See `delta.py`."""

    is_waiting: bool
    total: Pose
    has_place: bool  # a target was in force
    has_turn: bool  # with an orientation
    sample: Sample  # scratch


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
    is_split: bool  # position ranks above orientation

    order: Order
    is_commanded: bool
    kind: int  # of the last command
    carries_on: bool  # it has replaced one of its own kind
    is_oriented: bool = True
    command: int  # its number
    target: Pose
    stream: Stream
    pacing: Pacing
    grip: Grip
    line: Line
    shift: Shift
    touch: Touch
    owed: Spatial  # the way that only a late mobile base can make for it, and has been sent
    is_helped: bool  # by a base that gains ground
    pivots: bool  # it is only to turn

    # What `gauge` finds.
    metric: Spatial  # the task's, on the axes that this command controls
    motion: Spatial  # under the velocity last sent
    braking: float = 1.0  # m/s^2 by that metric, with which the joints can stop that motion

    requested: Spatial
    solved: Spatial  # the twist that the solve found
    sent: Spatial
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
def locate(tip: Tip, tree: Tree) -> None:
    compose(tip.pose, tree.node_in_base[tip.node], tip.tip_in_node)
    point_jacobian(tip.jacobian, tree, tip.node, column(tip.pose, 3))


@kernel
def keep_to_axes(out: Floats, tip: Tip) -> None:
    """Zero a six-vector on the axes that are not controlled."""
    keep_controlled(out, tip.axes, tip.pose)
    if not tip.is_oriented:
        store(out, 3, (0.0, 0.0, 0.0))


@kernel
def mask(out: Floats, tip: Tip) -> None:
    """And along a commanded wrench, which has taken those directions over."""
    keep_to_axes(out, tip)
    for part in range(2 if tip.touch.is_pressing else 0):
        if tip.touch.parts[part].is_pressing:
            store(out, 3 * part, across(triple(out, 3 * part), triple(tip.touch.parts[part].way, 0)))


@kernel
def measure_way(tip: Tip, pose: Floats) -> None:
    """Set `pose_error` to the way to a pose."""
    way_to(tip.pose_error, tip.axes, pose, tip.pose)
    mask(tip.pose_error, tip)


@kernel
def gauge(tip: Tip, joints: Joints) -> None:
    for axis in range(6):
        tip.metric[axis] = tip.task.metric[axis] if axis < 3 or tip.is_oriented else 0.0
        tip.motion[axis] = dot(tip.jacobian[axis], joints.velocity)
    speed = size_by(tip.metric, tip.motion)
    if speed > _TELLING_SPEED:
        braking = max(speed / time_to_stop(joints), _LEAST_BRAKING)
        tip.braking += min(joints.timing.elapsed / _BRAKING_MEMORY, 1.0) * (braking - tip.braking)


@kernel
def find_error(tip: Tip, follower: Follower) -> None:
    """Make the task's error the way to a follower's reference, with its turn as one of the follower's pose."""
    way_to(tip.task.error, tip.axes, follower.pose, tip.pose)
    carry_turn(tip.task.error, tip.axes, tip.pose, follower.pose)
    add(tip.task.error, 1.0, follower.offset)
    mask(tip.task.error, tip)


@kernel
def adopt_turn(out: Floats, tip: Tip, follower: Follower) -> None:
    """The reverse of that turn, for a six-vector."""
    carry_turn(out, tip.axes, follower.pose, tip.pose)
    mask(out, tip)
