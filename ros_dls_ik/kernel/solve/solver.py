"""From a `Problem` to the joints' velocity, one rank at a time.

Each level's free minimum (`cost.py`) is slowed so as to arrive without overshoot and to keep the speed limits, and is
then moved into the constraints at the least cost. The next level may use only the directions that this one leaves.
"""

import math

from ..guard.braking import BRAKING_SHARE, arrival_scale
from ..joints import Joints, speed_scale
from ..maths.inequalities import most_violated
from ..maths.linear import add, copy, dot, fill, put, remove_span
from ..maths.projection import Projection, apply_inverse, project
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from ..status import ACCELERATION_LIMIT, DAMPED, JOINT_LIMIT, SPEED_LIMIT
from .cost import CostScratch, factor_cost, minimise
from .pace import PaceScratch, line_pace
from .problem import Problem
from .speed import cap_scale

_DETOUR_COST = 20.0  # thresholds squared; on departures from the free solution of a task with a line
_NULL_DETOUR = 0.3  # of that, for detours that leave the task alone
_LOWER_RANK_SHARE = 0.3  # of the acceleration limits; the rest is kept for the top rank
_LEAST_LEVERAGE = 1e-3  # squared share of a joint in the null space, below which relieving it is not worth the motion


@struct
class Solver(Struct):
    qp: Projection
    damping: float  # m: the top level's lambda

    # Scratch.
    cost: CostScratch
    pace: PaceScratch
    step: PerJoint
    closing: PerJoint
    before: PerJoint
    first: PerJoint
    second: PerJoint


@kernel
def _share_out(step: Floats, qp: Projection, most: Floats, motion: Floats) -> None:
    """Relieve the joint that is furthest over its speed limit by a motion that leaves the task as it is."""
    worst = 0
    for joint in range(len(step)):
        if abs(step[joint]) * most[worst] > abs(step[worst]) * most[joint]:
            worst = joint
    fill(motion, 0.0)
    motion[worst] = 1.0
    remove_span(motion, qp.basis, qp.locked + qp.size)
    leverage = motion[worst]
    excess = step[worst] - math.copysign(most[worst], step[worst])
    for joint in range(len(step)):
        motion[joint] *= -excess * leverage / (leverage**2 + _LEAST_LEVERAGE) * qp.freedom[joint] / qp.freedom[worst]
    load, relief = abs(step[worst]) / most[worst], abs(motion[worst]) / most[worst]
    share = 1.0  # stop where another joint would become the worst
    for joint in range(len(step)):
        if joint != worst and motion[joint] != 0.0:
            other = math.copysign(1.0, motion[joint]) * step[joint] / most[joint]
            share = min(share, (load - other) / (abs(motion[joint]) / most[joint] + relief))
    add(step, share, motion)


@kernel
def _ease_in(step: Floats, last: Floats, qp: Projection, joints: Joints) -> None:
    """Let a lower rank's motion change only slowly from its `last`, leaving the top rank its acceleration."""
    for joint in range(len(step)):
        last[joint] /= qp.freedom[joint]
    remove_span(last, qp.basis, qp.locked)
    excess = 1.0
    for joint in range(len(step)):
        last[joint] *= qp.freedom[joint]
        allowed = _LOWER_RANK_SHARE * joints.max_acceleration[joint] * joints.timing.period
        excess = max(excess, abs(step[joint] - last[joint]) / allowed)
    put(step, 1.0 / excess, step)
    add(step, 1.0 - 1.0 / excess, last)


@kernel
def _discourage_detours(qp: Projection, step: Floats, cost: float, push: Floats, spare: Floats) -> None:
    """Add `cost` m^2 on every motion but `step` itself: at a bound, slowing down then beats flailing.

    With D the added cost, H becomes H + D - outer(D step, D step) / (step' D step). The last two are scratch.
    """
    factor_cost(qp, cost)
    qp.null_cost += _NULL_DETOUR * cost
    for joint in range(len(step)):
        spare[joint] = step[joint] / qp.freedom[joint]
    put(push, cost, spare)
    remove_span(spare, qp.basis, qp.locked + qp.size)
    add(push, (_NULL_DETOUR - 1.0) * cost, spare)
    size = 1e-300
    for joint in range(len(step)):
        push[joint] /= qp.freedom[joint]
        size += push[joint] * step[joint]
    put(push, 1.0 / math.sqrt(size), push)
    apply_inverse(qp, spare, push)
    put(qp.relief, 1.0 / math.sqrt(max(1.0 - dot(push, spare), 1e-9)), spare)  # Sherman-Morrison


@kernel
def _keep_rows(velocity: Floats, qp: Projection, problem: Problem, fallback: Floats) -> int:
    """Move the velocity into the constraints. Returns the flags of those that hold it back."""
    rows, flags = problem.rows, 0
    project(qp, rows, velocity, fallback)
    for slot in range(qp.count):
        row = qp.active[slot]
        flags |= rows.flag[row]
        if rows.flag[row] == JOINT_LIMIT:
            problem.joints.at_limit[rows.joint[row]] = 1
    return flags


@kernel
def _solve_level(velocity: Floats, solver: Solver, problem: Problem, index: int) -> int:
    """Add a level's motion to the velocity. Returns status flags."""
    qp, joints, level, step = solver.qp, problem.joints, problem.levels[index], solver.step
    is_top = index <= problem.tie_levels
    damping_squared, is_damped, has_line = minimise(step, solver.closing, qp, problem, index, velocity, solver.cost)
    flags = DAMPED if is_top and is_damped else 0
    if is_top:
        solver.damping = math.sqrt(damping_squared)

    share = 1.0 if is_top else _LOWER_RANK_SHARE
    arrival = arrival_scale(joints, solver.closing, problem.tuning.gain, share * BRAKING_SHARE)
    add(step, arrival, solver.closing)
    pace = line_pace(problem, level, qp.freedom, step, share, solver.pace) if has_line else 1.0
    if pace < 1.0:
        flags |= SPEED_LIMIT if speed_scale(joints, velocity, step) < 1.0 else 0  # more acceleration would not do
        put(step, pace, step)
    flags |= ACCELERATION_LIMIT if min(arrival, pace) < 1.0 else 0
    if not is_top:
        _ease_in(step, level.last_step, qp, joints)
    capped = cap_scale(problem, step)
    put(step, capped, step)
    flags |= SPEED_LIMIT if capped < 1.0 - 1e-6 else 0
    if speed_scale(joints, velocity, step) < 1.0:
        flags |= SPEED_LIMIT
        if is_top and qp.locked + qp.size < len(step):
            _share_out(step, qp, joints.max_speed, solver.first)
        put(step, speed_scale(joints, velocity, step), step)

    copy(solver.before, velocity)
    add(velocity, 1.0, step)
    if most_violated(problem.rows, velocity) >= 0:
        fill(qp.relief, 0.0)
        if has_line:
            _discourage_detours(qp, step, _DETOUR_COST * problem.rule.threshold**2, solver.first, solver.second)
        else:
            factor_cost(qp, 0.0)
        flags |= _keep_rows(velocity, qp, problem, solver.before)
    copy(level.last_step, velocity)
    add(level.last_step, -1.0, solver.before)
    qp.locked += qp.size
    return flags


@kernel
def solve_tasks(velocity: Floats, solver: Solver, problem: Problem) -> int:
    """Returns status flags."""
    fill(velocity, 0.0)
    solver.qp.locked = flags = 0
    for index in range(problem.level_count):
        flags |= _solve_level(velocity, solver, problem, index)
    return flags


@kernel
def solve_joints(velocity: Floats, solver: Solver, problem: Problem, asked: Floats) -> int:
    """The velocity nearest to `asked`, by the joints' weights, within the same constraints. Returns status flags."""
    qp, rest = solver.qp, solver.before
    fill(rest, 0.0)
    scale = min(speed_scale(problem.joints, rest, asked), cap_scale(problem, asked))
    put(velocity, scale, asked)
    qp.locked, qp.size, qp.null_cost = 0, 0, 1.0
    fill(qp.relief, 0.0)
    return _keep_rows(velocity, qp, problem, rest) | (SPEED_LIMIT if scale < 1.0 else 0)
