"""Which task serves which kind of command for a tip. A new kind gets a line in `take` and one in `aim`."""

from ..constraints.speed_caps import SpeedCaps
from ..joints import Joints
from ..maths.tree import Tree
from ..runtime.compiler import kernel, stage
from ..timing import Timing
from ..tuning import Tuning
from .path import aim_path, take_path
from .pose import aim_pose, take_pose
from .tip import FREE, TWIST, Tip, begin_task, gauge
from .twist import aim_twist, take_twist


@kernel
def take(tip: Tip, kind: int, tuning: Tuning, timing: Timing) -> None:
    """Make the tip's incoming command the one in force."""
    if kind == TWIST:
        take_twist(tip)
    elif tip.has_incoming_path:
        take_path(tip, kind)
    else:
        take_pose(tip, kind, tuning, timing)


@stage
def aim(tip: Tip, tree: Tree, caps: SpeedCaps, tuning: Tuning, joints: Joints, robot_lag: float) -> int:
    """Fill the tip's task and `requested` for this tick. Returns status flags."""
    begin_task(tip, min(tuning.gain, 1.0 / joints.timing.gap))
    flags = 0
    if tip.kind == TWIST:
        flags = aim_twist(tip, tree, caps, tuning.line_weight > 1.0)
    elif tip.kind != FREE:
        if tip.follower.is_active or tip.stream.playout.is_playing:
            gauge(tip, joints)
        if tip.follower.is_active:
            aim_path(tip, joints.timing, robot_lag)
        if not tip.follower.is_active:
            aim_pose(tip, caps, tuning, joints.timing, robot_lag)
    return flags
