"""What the robot makes of the command, at the joints as measured. With J a tip's Jacobian:

    sent = J velocity;   achieved = J motion;   residual = requested - achieved, on the controlled axes

An output of positions loses time in a long gap between ticks, and the velocity counts for less by that share.
"""

import math

from .arm import JOINTS, STOP, TIPS, Arm
from .commands import locate_tips
from .estimate.state import State
from .joints import Joints
from .maths.linear import add, copy, dot, fill, norm, put
from .maths.spatial import length, size_by, triple
from .maths.svd import decompose
from .runtime.compiler import kernel
from .runtime.struct import Floats
from .solve.damping import lambda_squared
from .status import BLOCKED, DAMPED, HELD, REACHED
from .tasks.joints import ARRIVED, is_on_path, measure_remaining
from .tasks.kinds import has_arrived, measure
from .tasks.progress import blocked_flag, gains_ground
from .tasks.tip import Tip, keep_to_axes, mask
from .tuning import Tuning, twist_scale

_STILL = 0.02  # rad/s; faster joints may be turning round


@kernel
def report_singularity(arm: Arm) -> None:
    """After the solve, and before the tasks change again."""
    problem, is_solved = arm.problem, arm.mode == TIPS and arm.commanded_is_top
    level = problem.levels[0] if is_solved else arm.commanded if arm.mode == TIPS else arm.idle
    if not is_solved:
        for row in range(level.size):
            task, axis = problem.tasks[level.row_task[row]], level.row_axis[row]
            put(level.svd.matrix[row], task.metric[axis], task.jacobian[axis])
        level.svd.dependent = level.size - level.rank
        decompose(level.svd, level.size)
    arm.sigma_min, arm.damping = level.svd.sigma[max(level.rank, 1) - 1], arm.solver.damping
    if arm.mode != TIPS:
        arm.damping = math.sqrt(lambda_squared(problem.rule, arm.sigma_min))
        arm.status |= DAMPED if arm.damping > 0.0 and arm.idle_is_one_level else 0


@kernel
def _is_there(state: State, reads_so: bool, has_landed: bool) -> bool:
    """A late arm may only be passing its target, and coarse encoders may never read as it."""
    if state.is_coarse and not state.is_exact:
        return has_landed
    return reads_so and (has_landed or state.lag == 0.0)


@kernel
def _is_done(tip: Tip, tuning: Tuning, part: int) -> bool:
    """Whether a target's position (0) or orientation (1) is there as steered; its last microns are no progress."""
    tolerance = tuning.orientation_tolerance if part else tuning.position_tolerance
    is_still = tip.task.is_target and length(triple(tip.task.feed, 3 * part)) == 0.0
    return is_still and length(triple(tip.task.error, 3 * part)) < tolerance


@kernel
def _is_stalled(tip: Tip, tuning: Tuning, solved: Floats, is_held_back: bool, seconds: float) -> bool:
    task, is_moving, gained, asked = tip.task, False, 0.0, 0.0
    for part in range(2):
        for axis in range(3 * part, 3 * part + 3):
            gained += task.metric[axis] ** 2 * tip.solved[axis] * tip.requested[axis]
            asked += (task.metric[axis] * tip.requested[axis]) ** 2
        if part == 1 or tip.is_split:
            gains = gains_ground(tip.progress, part, gained, math.sqrt(asked), task.is_target, seconds)
            is_moving |= gains and not (tip.is_split and _is_done(tip, tuning, part) and norm(solved) < _STILL)
            gained = asked = 0.0
    is_on_its_way = _is_done(tip, tuning, 0) and _is_done(tip, tuning, 1) and not is_held_back  # as a late robot is
    least = task.closing_rate * tuning.position_tolerance if tip.touch.is_pressing else 0.0  # a force is kept in place
    return size_by(task.metric, tip.requested) > least and not (is_moving or is_on_its_way)


@kernel
def _find_twists(tip: Tip, joints: Joints, state: State) -> None:
    """Leaves the twist that is meant in `gap`."""
    for axis in range(6):
        planned = sent = meant = made = 0.0
        for joint in range(len(joints.solved)):
            lever, velocity = tip.jacobian[axis, joint], joints.timing.delivered * joints.velocity[joint]
            planned += lever * joints.solved[joint]
            sent += lever * velocity
            meant += lever * (velocity + state.leak[joint])
            made += lever * state.motion[joint]
        tip.solved[axis], tip.sent[axis], tip.gap[axis], tip.achieved[axis] = planned, sent, meant, made


@kernel
def _report_tip(arm: Arm, tip: Tip) -> None:
    state, has_target, seconds = arm.state, tip.is_commanded and tip.task.is_target, arm.joints.timing.elapsed
    if has_target and not state.is_exact:
        measure(tip.kind, tip, arm.context)
    elif not (tip.is_commanded or arm.latch.outcome):  # a target that has ended leaves its last error
        fill(tip.pose_error, 0.0)
    if has_target and state.is_held_back:  # the setpoint has arrived, but the request is for the arm
        for axis in range(6):
            tip.requested[axis] += tip.task.closing_rate * dot(tip.jacobian[axis], arm.estimator.sag.error)
        mask(tip.requested, tip)
        put(tip.requested, twist_scale(arm.tuning, tip.requested), tip.requested)
    _find_twists(tip, arm.joints, state)
    if not tip.is_commanded:  # a tip that joint commands or other tips carry along is asked for what they mean
        put(tip.requested, 1.0 * (arm.mode != STOP), tip.gap)
        mask(tip.requested, tip)
    copy(tip.residual, tip.requested)
    add(tip.residual, -1.0 * (arm.mode != STOP), tip.achieved)
    keep_to_axes(tip.residual, tip)
    tip.status, tip.answered = 0, tip.command
    if tip.is_commanded:
        is_there = has_target and _is_there(state, has_arrived(tip, arm.context), tip.has_landed)
        is_stalled = _is_stalled(tip, arm.tuning, arm.joints.solved, state.is_held_back, seconds) and not is_there
        tip.status = blocked_flag(tip.progress, is_stalled, seconds) | (REACHED if is_there else 0)


@kernel
def _judge_joints(arm: Arm) -> int:
    task, joints, state, seconds = arm.joint_task, arm.joints, arm.state, arm.joints.timing.elapsed
    is_moving = gains_ground(
        task.progress, 0, dot(task.velocity, arm.joints.solved), norm(task.velocity), task.is_target, seconds
    )
    is_there, flags = False, 0
    if task.is_target:
        is_there, flags = measure_remaining(task, joints, state, state.measured)
        is_there = _is_there(state, is_there, task.has_landed) and not is_on_path(task)
        is_moving &= norm(task.remaining) > ARRIVED
        is_moving |= is_on_path(task) and task.follower.is_advancing
        is_moving |= (arm.estimator.is_spring or norm(state.makeup) > 0.0) and not (
            state.is_held_back or flags | arm.status & HELD
        )
    return flags | blocked_flag(task.progress, not (is_moving or is_there), seconds) | (REACHED if is_there else 0)


@kernel
def report(arm: Arm) -> None:
    if not arm.state.is_exact:
        locate_tips(arm, arm.state.measured)
    busy = reached = blocked = 0
    for index in range(arm.tip_count):
        tip = arm.tips[index]
        _report_tip(arm, tip)
        busy += tip.is_commanded and (tip.task.is_target or norm(tip.requested) > 0.0)
        reached += tip.status & REACHED != 0
        blocked += tip.status & BLOCKED != 0
    arm.answered, arm.is_stalled = arm.command, blocked > 0 and blocked + reached >= busy
    arm.status |= (BLOCKED if blocked else 0) | (REACHED if 0 < reached == busy else 0)
    if arm.mode == JOINTS:
        arm.status |= _judge_joints(arm)
