"""Everything that one servo's kernel remembers or works on."""

from typing import Annotated

from .estimate.dropout import Dropout
from .estimate.following import Following
from .estimate.observer import Observer
from .estimate.sag import Sag
from .estimate.setpoint import Setpoint
from .guard.bounds import Bounds
from .guard.shapes.pairs import Contacts, Survey
from .joints import Joints
from .latch import Latch
from .maths.tree import Tree
from .runtime.struct import Floats, PerJoint, Struct, struct
from .solve.problem import Level, Problem
from .solve.solver import Solver
from .solve.ties import TieScratch
from .tasks.joints import JointTask
from .tasks.tip import Tip
from .tuning import Tuning

STOP, TIPS, JOINTS = range(3)  # what the arm is told


@struct
class Arm(Struct):
    """Only the tick, the commands and the report take the whole of it; every other kernel is given its own part."""

    problem: Problem
    tuning: Tuning  # this and the next two are the problem's
    tree: Tree
    joints: Joints
    solver: Solver
    has_ties: bool  # on this tick
    ties: TieScratch
    observer: Observer
    following: Following
    dropout: Dropout
    unjudged_for: float  # s since the lag and the following were last looked at
    latch: Latch
    setpoint: Setpoint
    sag: Sag

    mode: int
    command: int  # the newest one's number
    tips: Annotated[list[Tip], "tips"]  # their tasks are the problem's first
    tip_count: int
    joint_task: JointTask
    ends_when_reached: bool
    resting: bool  # no command stands, and the last velocity was zero

    bounds: Bounds
    guards_collisions: bool
    contacts: Contacts
    surveys: Annotated[list[Survey], 2]  # here, and where a stop would end

    # The rows that sigma_min is reported for, by the metric alone.
    commanded: Level
    commanded_is_top: bool  # the solver's top level is that already
    idle: Level  # while no tip is commanded: those of a pose on every tip
    idle_is_one_level: bool

    wanted: PerJoint
    untrimmed: PerJoint  # the same without the observer's trim, if the encoders are coarse
    velocity: PerJoint  # the caller's copy
    sigma_min: float
    damping: float
    status: int
    answered: int  # the command that `status` speaks of
    record: Annotated[Floats, "record"]
