"""Everything that one servo's kernel remembers or works on."""

from typing import Annotated

from .estimate.estimator import Estimator
from .estimate.state import State
from .guard.bounds import Bounds
from .guard.shapes.pairs import Contacts
from .guard.stop import Stop
from .joints import Joints
from .latch import Latch
from .maths.tree import Tree
from .mobile.base import Base
from .runtime.struct import Floats, PerJoint, Struct, struct
from .solve.problem import Level, Problem
from .solve.solver import Solver
from .solve.speed import Rest
from .solve.ties import TieScratch
from .tasks.joints import JointTask
from .tasks.tip import Context, Tip
from .tuning import Tuning

STOP, TIPS, JOINTS = range(3)  # what the arm is told


@struct
class Arm(Struct):
    """Only the tick, the commands and the report take the whole of it; every other kernel is given its own part."""

    # Several stages see these, and `control/setup.py` points them all at the same.
    tuning: Tuning
    tree: Tree
    joints: Joints
    state: State

    estimator: Estimator
    latch: Latch
    is_mobile: bool
    bases: Annotated[list[Base], 0]  # then it has one

    mode: int
    command: int  # the newest one's number
    context: Context
    tips: Annotated[list[Tip], "tips"]  # their tasks are the problem's
    tip_count: int
    joint_task: JointTask
    ends_when_reached: bool
    has_touch: bool  # some tip has had a wrench, measured or commanded
    is_stalled: bool  # some tip is blocked, and none gains ground

    problem: Problem
    solver: Solver
    has_ties: bool  # on this tick
    ties: TieScratch
    rest: Rest
    wanted: PerJoint

    stop: Stop
    bounds: Bounds
    guards_collisions: bool
    contacts: Contacts

    # The rows that sigma_min is reported for, by the metric alone.
    commanded: Level
    commanded_is_top: bool  # the solver's top level is that already
    idle: Level  # while no tip is commanded: those of a pose on every tip
    idle_is_one_level: bool

    sigma_min: float
    damping: float
    status: int
    answered: int  # the command that `status` speaks of
    record: Annotated[Floats, "record"]
