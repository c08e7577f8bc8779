"""Which task serves which kind of command for a tip. A new kind gets a line in `take` and one in `aim`."""

from ..constraints.speed_caps import SpeedCaps
from ..maths.tree import Tree
from ..runtime.compiler import kernel, stage
from ..timing import Timing
from ..tuning import Tuning
from .pose import aim_pose, take_pose
from .tip import FREE, TWIST, Tip, begin_task
from .twist import aim_twist, take_twist


@kernel
def take(tip: Tip, kind: int) -> None:
    """Make the tip's incoming command the one in force."""
    if kind == TWIST:
        take_twist(tip)
    else:
        take_pose(tip, kind)


@stage
def aim(tip: Tip, tree: Tree, caps: SpeedCaps, tuning: Tuning, timing: Timing) -> int:
    """Fill the tip's task and `requested` for this tick. Returns status flags."""
    begin_task(tip, min(tuning.gain, 1.0 / timing.gap))
    flags = 0
    if tip.kind == TWIST:
        flags = aim_twist(tip, tree, caps, tuning.line_weight > 1.0)
    elif tip.kind != FREE:
        aim_pose(tip, caps, timing)
    return flags
