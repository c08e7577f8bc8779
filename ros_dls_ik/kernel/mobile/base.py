"""All that a tick keeps of a mobile base."""

from typing import Annotated

from ..estimate.estimator import Estimator
from ..guard.stop import Stop
from ..runtime.struct import PerJoint, Pose, Struct, struct
from ..solve.problem import Level, Problem
from ..tasks.tip import Context, Tip
from .drive import Drive
from .jog import Jog
from .sharing import Sharing
from .wheels import Wheels


@struct
class Base(Struct):
    # The arm's.
    context: Context
    estimator: Estimator
    problem: Problem
    commanded: Level
    stop: Stop
    tips: Annotated[list[Tip], "tips"]

    wheels: Wheels
    drive: Drive
    jog: Jog
    sharing: Sharing
    first_in_base: Pose  # the tree's first node, with the base at zero
    makeup: PerJoint  # the base's real velocity, and the arm's that makes up for it
    is_advancing: bool
    serves_tips: bool  # its last command was the tips', and not the joints'
    frame: Pose  # scratch
    velocity: PerJoint
    rest: PerJoint  # zero
