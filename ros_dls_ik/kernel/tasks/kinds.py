"""Which task serves which kind of command for a tip. A new kind gets a line in `take` and one in `aim`."""

from ..guard.locks import hold_locked
from ..guard.speed_caps import SpeedCaps
from ..joints import Joints
from ..maths.linear import norm
from ..maths.spatial import turn_into
from ..maths.tree import Tree
from ..runtime.compiler import kernel, stage
from ..runtime.struct import Floats
from ..timing import Timing
from ..tuning import Tuning
from .grip import aim_grip, take_grip
from .path import aim_path, take_path
from .pivot import tie_pivot
from .pose import aim_pose, take_pose
from .preference import prefer_what_is_right
from .tip import FREE, POSE, TWIST, Tip, begin_task, gauge, use_own_axes
from .twist import aim_twist, take_twist


@kernel
def take(tip: Tip, kind: int, tuning: Tuning, timing: Timing) -> None:
    """Make the tip's incoming command the one in force."""
    if tip.incoming_node > 0:
        take_grip(tip, tip.incoming_node)
        return
    tip.grip.node = 0
    if kind == TWIST:
        take_twist(tip)
    elif tip.has_incoming_path:
        take_path(tip, kind)
    else:
        take_pose(tip, kind, tuning, timing)


@stage
def aim(
    tip: Tip,
    tree: Tree,
    caps: SpeedCaps,
    tuning: Tuning,
    joints: Joints,
    in_use: Floats,
    lag: float,
    overstated: Floats,
) -> int:
    """Fill the tip's task and `requested`. `lag` and `overstated` are the observer's. Returns status flags."""
    flags = 0
    begin_task(tip, min(tuning.gain, 1.0 / joints.timing.gap))
    if tip.grip.node > 0 and (tip.kind != FREE or norm(joints.velocity) > 0.0):
        aim_grip(tip, tree, joints.velocity, in_use, overstated)
    elif tip.kind == TWIST:
        flags = aim_twist(tip, tree, caps, tuning.line_weight > 1.0, overstated)
    elif tip.kind != FREE:
        if tip.follower.is_active or tip.stream.playout.is_playing:
            gauge(tip, joints)
        if tip.follower.is_active:
            aim_path(tip, joints.timing, lag)
        if not tip.follower.is_active:
            aim_pose(tip, caps, tuning, joints.timing, lag)
    if tip.grip.node == 0 and tuning.line_weight > 1.0:
        tie_pivot(tip, overstated)
    if tip.axes.are_own:
        use_own_axes(tip)
        if tip.kind != TWIST:  # that task is in them already
            turn_into(tip.task.feed, tip.pose)
            turn_into(tip.task.error, tip.pose)
    if tip.kind == POSE and tip.may_prefer and not tip.split:
        prefer_what_is_right(tip, tree, joints, tuning.line_weight)
    for axis in range(6 if joints.any_is_locked else 0):
        hold_locked(tip.task.jacobian[axis], joints)
    return flags
