"""What was achieved, from the velocity really sent and the joints as measured."""

import math

from .compiler import kernel
from .joint_motion import remaining_travel
from .limits import time_to_stop
from .linear import dot, fill, norm, put
from .spatial import length, triple
from .state import FREE, JOG, MOVE, TIPS, TWIST, Arm, Progress, Tip
from .status import BLOCKED, REACHED
from .stream import is_flowing
from .svd import decompose
from .task import is_controlled, measure_error

_AVERAGING = 0.05  # s
_LASTING = 0.2  # s
_CRAWL = 0.005  # m/s or rad/s; anything faster is progress, however much was asked
_TWIST_SHARE = 0.1  # of the request, below which a slow twist makes no progress
_TARGET_SHARE = 0.01  # likewise for a target, whose request is the gain times the error


@kernel
def measure_sigma_min(arm: Arm, solved: bool) -> None:
    whole = arm.levels[0] if arm.whole_is_first else arm.whole
    if not (solved and arm.whole_is_first):
        for row in range(whole.size):
            tip, axis = arm.tips[whole.row_tip[row]], whole.row_axis[row]
            put(whole.svd.matrix[row], tip.metric[axis], tip.jacobian[axis])
        decompose(whole.svd, whole.size)
    arm.sigma_min = whole.svd.sigma[max(whole.rank, 1) - 1]


@kernel
def has_arrived(arm: Arm, tip: Tip) -> bool:
    """Within tolerance of a target at rest, and not merely passing through."""
    for part in (0, 3):
        tolerance = arm.tuning.orientation_tolerance if part else arm.tuning.position_tolerance
        if length(triple(tip.pose_error, part)) > tolerance:
            return False
        speed = 0.0
        for axis in range(part, part + 3):
            speed += tip.achieved[axis] ** 2 if is_controlled(tip, axis) else 0.0
        if math.sqrt(speed) * time_to_stop(arm.joints) > tolerance:
            return False
    return not is_flowing(tip.stream, arm.joints.period)


@kernel
def _gains_ground(progress: Progress, part: int, gained: float, asked: float, share: float, period: float) -> bool:
    """`gained` is the achieved velocity's dot product with the requested one, whose size is `asked`."""
    speed = gained / asked if asked > 1e-12 else 0.0
    progress.speed[part] += min(1.0, period / _AVERAGING) * (speed - progress.speed[part])
    return asked > 1e-12 and progress.speed[part] >= min(_CRAWL, share * asked)


@kernel
def _blocked_flag(progress: Progress, stalled: bool, period: float) -> int:
    progress.stalled_for = progress.stalled_for + period if stalled else 0.0
    return BLOCKED if progress.stalled_for >= _LASTING else 0


@kernel
def _judge_tip(arm: Arm, tip: Tip) -> int:
    share = _TWIST_SHARE if tip.kind == TWIST else _TARGET_SHARE
    moving, gained, asked = False, 0.0, 0.0
    for part in range(2):
        for axis in range(3 * part, 3 * part + 3):
            gained += tip.metric[axis] ** 2 * tip.achieved[axis] * tip.requested[axis]
            asked += (tip.metric[axis] * tip.requested[axis]) ** 2
        if part == 1 or tip.split:
            moving |= _gains_ground(tip.progress, part, gained, math.sqrt(asked), share, arm.joints.period)
            gained = asked = 0.0
    reached = tip.kind != TWIST and has_arrived(arm, tip)
    stalled = not (moving or reached) and norm(tip.requested) > 0.0
    return _blocked_flag(tip.progress, stalled, arm.joints.period) | (REACHED if reached else 0)


@kernel
def report(arm: Arm) -> None:
    velocity, period = arm.joints.velocity, arm.joints.period
    targets = reached = 0
    for index in range(arm.tip_count):
        tip = arm.tips[index]
        if tip.kind == FREE:
            fill(tip.requested, 0.0)
        if tip.kind == TWIST or (tip.kind == FREE and not arm.lasting & (REACHED | BLOCKED)):
            fill(tip.pose_error, 0.0)
        elif tip.kind != FREE and not arm.observer.exact:
            measure_error(tip)
        for axis in range(6):
            tip.achieved[axis] = dot(tip.jacobian[axis], velocity)
            controlled = is_controlled(tip, axis)
            # A tip that joint commands or other tips carry along was asked for nothing, and misses nothing.
            if tip.kind == FREE and arm.mode in (TIPS, JOG, MOVE):
                tip.requested[axis] = tip.achieved[axis] if controlled else 0.0
            tip.residual[axis] = tip.requested[axis] - tip.achieved[axis] if controlled else 0.0
        tip.status = 0 if tip.kind == FREE else _judge_tip(arm, tip)
        arm.status |= tip.status & BLOCKED
        targets += tip.kind != FREE and (tip.kind != TWIST or norm(tip.twist) > 0.0)
        reached += tip.status & REACHED != 0
    if targets > 0 and reached == targets:
        arm.status |= REACHED
    if arm.mode in (JOG, MOVE):
        asked = arm.scratch.closing
        share = _TWIST_SHARE if arm.mode == JOG else _TARGET_SHARE
        moving = _gains_ground(arm.joint_progress, 0, dot(asked, velocity), norm(asked), share, period)
        arrived = arm.mode == MOVE and remaining_travel(arm, arm.scratch.vector, arm.observer.measured)
        moving &= arm.mode == JOG or arrived or norm(arm.scratch.vector) > 1e-4
        arm.status |= _blocked_flag(arm.joint_progress, not (moving or arrived), period)
        arm.status |= REACHED if arrived else 0
