"""Everything that the solver reads: tasks, their ranks, and constraints. It knows nothing of tips or commands."""

from typing import Annotated

from ..joints import Joints
from ..maths.inequalities import Inequalities
from ..maths.svd import Svd
from ..maths.tree import Tree
from ..runtime.struct import Floats, Ints, PerJoint, Spatial, Struct, struct
from ..tasks.posture import Posture
from ..tasks.rows import Task
from ..tuning import Tuning
from .damping import Rule

PerRow = Annotated[Floats, "rows"]


@struct
class Level(Struct):
    """The task rows of one rank. Those of one task lie together."""

    size: int
    rank: int  # of its matrix at a general configuration, after the levels above
    row_task: Annotated[Ints, "rows"]
    row_axis: Annotated[Ints, "rows"]

    # On this tick, weighted, in m/s. The matrix is over velocities divided by the joints' `freedom`.
    svd: Svd
    feed: PerRow  # less what the levels above already do
    close: PerRow
    leniency: float  # from 0 to 1: how surely a singularity is being passed

    # From tick to tick.
    last_step: PerJoint
    way_out: PerJoint  # of a singularity: a unit direction, or zero
    goes_round: bool  # a singularity that can be passed, rather than through it


@struct
class Problem(Struct):
    tasks: Annotated[list[Task], "tasks"]
    levels: Annotated[list[Level], "levels"]
    level_count: int
    tie_levels: int  # so many come first, and only relate parts of the arm to each other; the next is the top level
    posture: Posture
    rows: Inequalities
    is_capped: bool  # the tips' speed is
    tip_jacobians: Annotated[Floats, "tips", 6, "joints"]  # only then
    twist: Spatial  # scratch
    joints: Joints
    tree: Tree  # for the tasks' curvature
    rule: Rule
    tuning: Tuning
