"""What was achieved, from the velocity really sent and the joints as measured.

achieved = the tip's Jacobian . velocity;   residual = requested - achieved, on the controlled axes

An output of positions loses time in a long gap between ticks, and `achieved` is less by that share.
"""

import math

from .estimate.observer import Observer
from .estimate.sag import HELD_BACK
from .estimate.setpoint import VELOCITY
from .guard.speed_caps import twist_scale
from .maths.linear import add, dot, fill, norm, put
from .maths.spatial import length, triple
from .maths.svd import decompose
from .runtime.compiler import kernel, stage
from .runtime.struct import Floats
from .solve.damping import lambda_squared
from .solve.problem import Level, Problem
from .state import JOINTS, STOP, TIPS, Arm
from .status import BLOCKED, COLLISION, DAMPED, JOINT_LIMIT, REACHED, WORKSPACE_LIMIT
from .tasks.joints import ARRIVED, measure_remaining
from .tasks.pose import has_arrived, measure_error, show_doubt
from .tasks.tip import FREE, Progress, Tip, mask
from .tuning import Tuning

_AVERAGING = 0.05  # s, so that trembling is no progress
_WHILE_TRIMMED = 0.2  # of the time counts toward BLOCKED while backlash is taken up, as the tip will yet move
_LASTING = 0.2  # s without progress before `BLOCKED`; turning round takes less
_CRAWL = 0.005  # m/s or rad/s; anything faster is progress, however much was asked
_STILL = 0.02  # rad/s; faster joints may be turning round
_TWIST_SHARE = 0.1  # of the request, below which a slow twist makes no progress
_TARGET_SHARE = 0.01  # likewise for a target, whose request is the gain times the error
_HELD = JOINT_LIMIT | COLLISION | WORKSPACE_LIMIT


@kernel
def _sigma_min(problem: Problem, level: Level, is_solved: bool) -> float:
    if not is_solved:
        for row in range(level.size):
            task, axis = problem.tasks[level.row_task[row]], level.row_axis[row]
            put(level.svd.matrix[row], task.metric[axis], task.jacobian[axis])
        decompose(level.svd, level.size)
    return level.svd.sigma[max(level.rank, 1) - 1]


@stage
def report_singularity(arm: Arm) -> None:
    """After the solve, and before the tasks change again."""
    problem, is_solved = arm.problem, arm.mode == TIPS and arm.commanded_is_top
    level = problem.levels[0] if is_solved else arm.commanded if arm.mode == TIPS else arm.idle
    arm.sigma_min, arm.damping = _sigma_min(problem, level, is_solved), arm.solver.damping
    if arm.mode != TIPS:
        arm.damping = math.sqrt(lambda_squared(problem.rule, arm.sigma_min))
        arm.status |= DAMPED if arm.damping > 0.0 and arm.idle_is_one_level else 0


@kernel
def _gains_ground(progress: Progress, part: int, gained: float, asked: float, is_target: bool, period: float) -> bool:
    """`gained` is the achieved velocity's dot product with the requested one, whose size is `asked`."""
    speed = gained / asked if asked > 1e-12 else 0.0
    progress.speed[part] += min(1.0, period / _AVERAGING) * (speed - progress.speed[part])
    return asked > 1e-12 and progress.speed[part] >= min(_CRAWL, (_TARGET_SHARE if is_target else _TWIST_SHARE) * asked)


@kernel
def _is_there(observer: Observer, reads_so: bool, has_landed: bool) -> bool:
    """A late arm may only be passing its target, and coarse encoders may never read as it."""
    if observer.is_coarse and not observer.exact:
        return has_landed
    return reads_so and (has_landed or observer.lag.in_use == 0.0)


@kernel
def _blocked_flag(progress: Progress, stalled: bool, period: float) -> int:
    progress.stalled_for = progress.stalled_for + period if stalled else 0.0
    return BLOCKED if progress.stalled_for >= _LASTING else 0


@kernel
def _is_done(tip: Tip, tuning: Tuning, part: int) -> bool:
    """Whether a target's position (0) or orientation (1) is there by the estimate; its last microns are no progress."""
    tolerance = tuning.orientation_tolerance if part else tuning.position_tolerance
    is_still = tip.task.is_target and length(triple(tip.task.feed, 3 * part)) == 0.0
    return is_still and length(triple(tip.task.error, 3 * part)) < tolerance


@kernel
def _judge_tip(
    tip: Tip, tuning: Tuning, velocity: Floats, is_sent: bool, reached: bool, is_held_back: bool, period: float
) -> int:
    task, moving, gained, asked = tip.task, False, 0.0, 0.0
    for part in range(2):
        for axis in range(3 * part, 3 * part + 3):
            made = tip.achieved[axis] if is_sent else dot(tip.jacobian[axis], velocity)
            gained += task.metric[axis] ** 2 * made * tip.requested[axis]
            asked += (task.metric[axis] * tip.requested[axis]) ** 2
        if part == 1 or tip.split:
            gains = _gains_ground(tip.progress, part, gained, math.sqrt(asked), task.is_target, period)
            moving |= gains and not (tip.split and _is_done(tip, tuning, part) and norm(velocity) < _STILL)
            gained = asked = 0.0
    stalled = not (moving or reached) and norm(tip.requested) > 0.0
    is_on_its_way = _is_done(tip, tuning, 0) and _is_done(tip, tuning, 1) and not is_held_back  # as a late robot is
    stalled = stalled and not is_on_its_way
    counted = period if is_sent else _WHILE_TRIMMED * period
    return _blocked_flag(tip.progress, stalled, counted) | (REACHED if reached else 0)


@stage
def _judge_joints(arm: Arm, velocity: Floats) -> int:
    task, joints, seconds = arm.joint_task, arm.joints, arm.joints.timing.elapsed
    gained, asked = dot(task.velocity, velocity), norm(task.velocity)
    moving = _gains_ground(task.progress, 0, gained, asked, task.is_target, seconds)
    arrived, flags = False, 0
    if task.is_target:
        arrived, flags = measure_remaining(task, joints, arm.observer.measured)
        arrived = _is_there(arm.observer, arrived, task.has_landed)
        moving &= norm(task.remaining) > ARRIVED
        moving |= arm.setpoint.output != VELOCITY and arm.sag.phase != HELD_BACK and not flags | arm.status & _HELD
    return flags | _blocked_flag(task.progress, not (moving or arrived), seconds) | (REACHED if arrived else 0)


@kernel
def report(arm: Arm) -> None:
    busy, reached = 0, 0
    is_sent = not (arm.observer.is_coarse and norm(arm.observer.trim) > 0.0 and not arm.observer.withholds_trim)
    is_held_back, seconds = arm.sag.phase == HELD_BACK, arm.joints.timing.elapsed
    judged = arm.joints.velocity if is_sent else arm.untrimmed  # a trim only takes up backlash, and is no progress
    for index in range(arm.tip_count):
        tip = arm.tips[index]
        is_free, tip.answered = tip.kind == FREE, tip.command
        has_target = not is_free and tip.task.is_target
        if has_target and not arm.observer.exact:
            measure_error(tip)
        elif not (has_target or (is_free and arm.latch.outcome)):  # a target that has ended leaves its last error
            fill(tip.pose_error, 0.0)
        if has_target and is_held_back:  # the setpoint has arrived, but the request is for the arm
            for axis in range(6):
                tip.gap[axis] = dot(tip.jacobian[axis], arm.sag.error)
            add(tip.requested, tip.task.closing_rate, tip.gap)
            mask(tip.requested, tip)
            put(tip.requested, twist_scale(arm.problem.caps, tip.requested), tip.requested)
        for axis in range(6):
            tip.achieved[axis] = arm.joints.timing.delivered * dot(tip.jacobian[axis], arm.joints.velocity)
            tip.residual[axis] = 0.0 if is_free else tip.requested[axis] - tip.achieved[axis]
        if is_free:  # a tip that joint commands or other tips carry along was asked for nothing, and misses nothing
            put(tip.requested, 0.0 if arm.mode == STOP else 1.0, tip.achieved)
        mask(tip.requested if is_free else tip.residual, tip)
        is_there = has_target and _is_there(arm.observer, has_arrived(tip, arm.tuning, arm.joints), tip.has_landed)
        tip.status = 0 if is_free else _judge_tip(tip, arm.tuning, judged, is_sent, is_there, is_held_back, seconds)
        if has_target and tip.stream.playout.doubts:
            show_doubt(tip)
        arm.status |= tip.status & BLOCKED
        busy += has_target or (not is_free and norm(tip.twist) > 0.0)
        reached += (tip.status & REACHED) != 0
    arm.answered = arm.command
    if busy > 0 and reached == busy:
        arm.status |= REACHED
    if arm.mode == JOINTS:
        arm.status |= _judge_joints(arm, judged)
