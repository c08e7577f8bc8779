"""Everything that one servo's kernel remembers or works on."""

from typing import Annotated

from .contacts import Contacts, Survey
from .damping import Rule
from .dropout import Dropout
from .limits import Joints
from .observer import Observer
from .projection import Projection
from .stream import Stream
from .struct import Floats, Ints, PerJoint, Pose, Spatial, Struct, struct
from .svd import Svd
from .tree import Tree

# What a tip is told.
FREE, TWIST, POSE, POSITION = range(4)
# What the arm is told.
STOP, TIPS, JOG, MOVE = range(4)

PerRow = Annotated[Floats, "rows"]


@struct
class Tuning(Struct):
    """The fields of `Settings` that kernels read as they are."""

    gain: float
    posture_gain: float
    error_damping: float
    line_weight: float
    escape_speed: float
    passing_tube: float
    max_linear_speed: float
    max_angular_speed: float
    position_tolerance: float
    orientation_tolerance: float
    following_timeout: float
    clearance: float


@struct
class Progress(Struct):
    """How fast a task gains ground, averaged; a split tip has two tasks."""

    speed: Annotated[Floats, 2]
    stalled_for: float


@struct
class Tip(Struct):
    node: int
    tip_in_node: Pose
    pose: Pose
    jacobian: Annotated[Floats, 6, "joints"]

    metric: Spatial  # 1 or rotation_weight on controlled axes, else 0
    weight: Spatial  # the metric times the user's weights
    split: bool  # position ranks above orientation

    kind: int
    incoming_pose: Pose
    incoming_twist: Spatial
    target: Pose
    stream: Stream
    twist: Spatial  # in the axes of the frame below
    frame_node: int  # negative for the base
    frame_in_node: Pose
    on_line: bool
    line_point: Pose

    feed: Spatial  # the velocity to follow
    error: Spatial  # the displacement to close on top of it
    closing_rate: float  # 1/s, on that displacement
    along: Spatial  # weighted unit direction of a twist

    requested: Spatial
    achieved: Spatial
    residual: Spatial
    pose_error: Spatial
    progress: Progress
    status: int


@struct
class Level(Struct):
    """Task rows of one rank."""

    svd: Svd
    size: int
    rank: int  # at a general configuration, after the levels above
    row_tip: Annotated[Ints, "rows"]
    row_axis: Annotated[Ints, "rows"]
    leniency: float
    last_step: PerJoint
    escape: PerJoint  # unit direction; kept, as the next tick's first guess


@struct
class Scratch(Struct):
    feed: PerRow
    close: PerRow
    along: PerRow
    feed_side: PerRow
    close_side: PerRow
    following: PerJoint
    closing: PerJoint
    posture: PerJoint
    escape: PerJoint
    vector: PerJoint
    curvature: Annotated[Floats, "joints", "joints"]
    motion: Spatial
    pose: Pose


@struct
class Arm(Struct):
    tuning: Tuning
    rule: Rule
    tree: Tree
    joints: Joints
    observer: Observer
    dropout: Dropout
    projection: Projection
    contacts: Contacts
    surveys: Annotated[list[Survey], 2]  # here, and where a stop would end
    scratch: Scratch

    tips: Annotated[list[Tip], "tips"]
    tip_count: int
    levels: Annotated[list[Level], "levels"]
    level_count: int
    whole: Level  # all rows unweighted, for sigma_min
    whole_is_first: bool  # the first level is that already
    in_use: PerJoint  # 1 for joints that move a commanded tip
    rest: PerJoint
    rest_known: bool

    mode: int
    joint_command: PerJoint
    joint_progress: Progress
    command_age: float
    command_gap: float  # s between the last two commands
    ends_when_reached: bool
    guards_collisions: bool
    holdoff: float  # s for which the stream that ran into a fault stays refused
    imposed: int  # flags from outside that stop the arm
    lasting: int  # flags that outlive the command that they ended
    left_at: PerJoint  # where the joints were then
    resting: bool

    wanted: PerJoint
    velocity: PerJoint  # the caller's copy
    sigma_min: float
    damping: float
    status: int
