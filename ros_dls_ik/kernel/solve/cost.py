"""One level's cost, and the velocity that minimises it without constraints. `docs/control-law.md` derives it.

    (J v - x)' M (J v - x) + (lambda^2 + mu) |v - escape|^2 - 2 mu posture . v

J and x = feed + close are the level's weighted rows; M is 1 but for a task's optional parts, such as `line_weight`
across its line. lambda^2 is the damping rule's and mu what the command adds, both in m^2. v is the joints' velocity
divided by their `freedom`. It is solved in J's singular directions, and the posture is added in the null space.
"""

import math
from typing import Annotated

from ..maths.linear import cholesky, cholesky_solve, copy, dot, remove_span
from ..maths.projection import Projection
from ..maths.svd import decompose
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from .curvature import CurvatureScratch, weigh_swirl
from .damping import RANK_CUTOFF, Rule, direction_cost, lambda_squared, nearness
from .escape import add_departure, find_escape
from .passing import PASSING_ZONE, find_leniency
from .problem import Level, Problem

_NULL_COST = 1e-4  # m^2; what using the null space to get round a bound costs
_RAISED = 1.0 + 1e-13  # times the diagonal, so that rounding leaves the cost positive
_TWIST_DAMPING = 0.2  # s of a velocity that count as an error, for `error_damping`
_PASSING_DAMPING = 0.04  # of lambda squared, for a singularity that can be passed
_PASSING_FLOOR = 0.05  # of that share, which stays outside the zone so that the gain is bounded there too
_PASSING_TWIST = 0.5  # of a velocity's usual damping, inside the zone
_GOING_ROUND = 0.01  # of all that damping, while the wrist turns: only the joints' limits should hold it back


@struct
class CostScratch(Struct):
    curvature: CurvatureScratch
    escape: PerJoint
    posture: PerJoint
    feed_side: Annotated[Floats, "rows"]
    close_side: Annotated[Floats, "rows"]
    lost: Annotated[Floats, "rows"]
    taken: Annotated[Floats, "rows"]  # what the posture and the escape have along each singular direction


@kernel
def _assemble(problem: Problem, level: Level, qp: Projection, above: Floats) -> tuple[float, float, float, bool]:
    """Fill the level's rows, off the directions and the velocity of the levels `above`.

    Returns the sizes of the targets' errors (m), the other tasks' velocities (m/s) and all errors (m), and whether
    any task has a line.
    """
    error = speed = stray = 0.0
    has_line = False
    for row in range(level.size):
        task, axis = problem.tasks[level.row_task[row]], level.row_axis[row]
        weight, out = task.weight[axis], level.svd.matrix[row]
        for joint in range(len(out)):
            out[joint] = weight * task.jacobian[axis, joint] * qp.freedom[joint]
        level.feed[row] = weight * task.feed[axis]
        level.close[row] = weight * task.closing_rate * task.error[axis]
        if qp.locked > 0:
            remove_span(out, qp.basis, qp.locked)
            level.feed[row] -= weight * dot(task.jacobian[axis], above)
        stray += (weight * task.error[axis]) ** 2
        if task.is_target:
            error += (weight * task.error[axis]) ** 2
        else:
            speed += (weight * task.feed[axis]) ** 2
        has_line |= task.line_rows > 0
    return math.sqrt(error), math.sqrt(speed), math.sqrt(stray), has_line


@kernel
def _choose_damping(rule: Rule, sigma_min: float, leniency: float, error: float, speed: float) -> tuple[float, float]:
    """lambda^2, and the m of error that mu is for. `leniency` blends from the usual values to those for passing."""
    near, very_near = nearness(rule, sigma_min), nearness(rule, sigma_min / PASSING_ZONE)
    passing_share = _PASSING_DAMPING * (very_near + _PASSING_FLOOR)
    damping_squared = lambda_squared(rule, sigma_min) * (1.0 + leniency * (passing_share - 1.0))
    error *= 1.0 + leniency * (very_near - 1.0)
    speed *= _TWIST_DAMPING * (near + leniency * (_PASSING_TWIST * very_near - near))
    return damping_squared, error + speed


@kernel
def _weigh_lines(
    cost: Floats,
    feed_side: Floats,
    close_side: Floats,
    problem: Problem,
    level: Level,
    size: int,
    leniency: float,
    lost: Floats,
) -> None:
    """Add (M - 1) to the normal equations, over the first `size` singular directions. `lost` is scratch.

    While cutting through a singularity, the direction that it loses is exempt.
    """
    svd, extra, first = level.svd, problem.tuning.line_weight - 1.0, 0
    while first < level.size:
        task, end = problem.tasks[level.row_task[first]], first
        while end < level.size and level.row_task[end] == level.row_task[first]:
            end += 1
        if level.row_axis[first] < task.line_rows:
            overlap, lost_square = 0.0, 1e-9
            for row in range(first, end):
                overlap += svd.left[level.rank - 1, row] * task.line[level.row_axis[row]]
            for row in range(first, end):
                lost[row] = svd.left[level.rank - 1, row] - overlap * task.line[level.row_axis[row]]
                lost_square += lost[row] ** 2
            relaxed = leniency / lost_square
            for k in range(size):
                along = aside = 0.0
                for row in range(first, end):
                    along += svd.left[k, row] * task.line[level.row_axis[row]]
                    aside += svd.left[k, row] * lost[row] * relaxed
                for row in range(first, end):
                    across = svd.left[k, row] - along * task.line[level.row_axis[row]] - aside * lost[row]
                    across *= extra * svd.sigma[k]
                    feed_side[k] += across * level.feed[row]
                    close_side[k] += across * level.close[row]
                    for other in range(k + 1):
                        cost[k, other] += across * svd.sigma[other] * svd.left[other, row]
        first = end


@kernel
def _weigh_parts(
    cost: Floats, feed_side: Floats, close_side: Floats, problem: Problem, level: Level, size: int
) -> bool:
    """Add each task's `place_cost` and `tilt_cost` to the normal equations, over the first `size` directions.

    They fade toward a singularity: at the edge of reach, position and orientation give way alike. False if none counts.
    """
    svd, has_any = level.svd, False
    share = (1.0 - nearness(problem.rule, svd.sigma[max(level.rank, 1) - 1])) ** 2
    for row in range(level.size):
        task, axis = problem.tasks[level.row_task[row]], level.row_axis[row]
        extra = share * (task.place_cost if axis < 3 else task.tilt_cost)
        has_any |= extra > 0.0
        for k in range(size if extra > 0.0 else 0):
            across = svd.left[k, row]
            for turn in range(level.size if axis >= 3 else 0):
                if level.row_task[turn] == level.row_task[row] and level.row_axis[turn] >= 3:
                    across -= task.roll_axis[axis - 3] * task.roll_axis[level.row_axis[turn] - 3] * svd.left[k, turn]
            across *= extra * svd.sigma[k]
            feed_side[k] += across * level.feed[row]
            close_side[k] += across * level.close[row]
            for other in range(k + 1):
                cost[k, other] += across * svd.sigma[other] * svd.left[other, row]
    return has_any


@kernel
def factor_cost(qp: Projection, extra: float) -> None:
    """Set `qp.factor` for `qp.cost` plus `extra` m^2 in every direction."""
    for k in range(qp.size):
        for other in range(k + 1):
            qp.factor[k, other] = qp.cost[k, other]
        qp.factor[k, k] = qp.cost[k, k] * _RAISED + extra
    if not cholesky(qp.factor, qp.size):
        qp.factor[0, 0] = math.nan  # the tick brakes on a non-finite result


@kernel
def minimise(
    following: Floats, closing: Floats, qp: Projection, problem: Problem, index: int, above: Floats, work: CostScratch
) -> tuple[float, bool, bool]:
    """Put a level's cost into `qp`, and its minimum into `following` (for the feed) + `closing` (for the errors).

    Returns lambda^2, whether the rule gives up any speed, and whether any task has a line.
    """
    level, rule = problem.levels[index], problem.rule
    svd, feed_side, close_side, escape, posture = level.svd, work.feed_side, work.close_side, work.escape, work.posture
    error, speed, stray, has_line = _assemble(problem, level, qp, above)
    svd.dependent = level.size - level.rank
    decompose(svd, level.size)
    sigma_min = svd.sigma[level.rank - 1] if level.rank > 0 else math.inf
    qp.size = 0
    while qp.size < level.rank and svd.sigma[qp.size] >= RANK_CUTOFF:
        copy(qp.basis[qp.locked + qp.size], svd.right[qp.size])
        qp.size += 1
    level.leniency = leniency = find_leniency(problem, level, qp.locked, stray, work.curvature)
    damping_squared, felt_error = _choose_damping(rule, sigma_min, leniency, error, speed)
    if level.goes_round:
        kept = 1.0 - leniency * (1.0 - _GOING_ROUND)
        damping_squared, felt_error, leniency = kept * damping_squared, kept * felt_error, 0.0
    mu, near = problem.tuning.error_damping * felt_error, nearness(rule, sigma_min)
    find_escape(escape, problem, level, qp, sigma_min, work.curvature)
    add_departure(escape, problem, level, work.curvature)
    qp.null_cost = damping_squared + mu + _NULL_COST * (1.0 - near) + 1e-9
    # Near a singularity the null space turns fast, so posture gives way to a pull that fades with the error.
    pull = problem.posture.share * (1.0 - near) + near * mu / qp.null_cost if index == problem.level_count - 1 else 0.0
    for joint in range(len(posture)):
        posture[joint] = problem.posture.velocity[joint] / qp.freedom[joint]
        following[joint] = pull * posture[joint] + escape[joint]
    remove_span(following, qp.basis, qp.locked)

    for k in range(qp.size):
        sigma, feed, close = svd.sigma[k], 0.0, 0.0
        for row in range(level.size):
            feed += svd.left[k, row] * level.feed[row]
            close += svd.left[k, row] * level.close[row]
        escaping = posing = taken = 0.0
        for joint in range(len(posture)):
            part = svd.right[k, joint]
            escaping += part * escape[joint]
            posing += part * posture[joint]
            taken += part * following[joint]
        feed_side[k], close_side[k] = sigma * feed + (damping_squared + mu) * escaping, sigma * close + mu * posing
        work.taken[k] = taken
        for other in range(k):
            qp.cost[k, other] = 0.0
        qp.cost[k, k] = sigma * sigma + damping_squared + mu + direction_cost(rule, sigma, svd.sigma[0])
    if has_line and qp.size > 0:
        _weigh_lines(qp.cost, feed_side, close_side, problem, level, qp.size, leniency, work.lost)
    if index > 0:
        weigh_swirl(qp, problem, problem.levels[index - 1], work.curvature)
    is_coupled = _weigh_parts(qp.cost, feed_side, close_side, problem, level, qp.size) or has_line or index > 0
    if is_coupled:
        factor_cost(qp, 0.0)
        cholesky_solve(qp.factor, qp.size, feed_side)
        cholesky_solve(qp.factor, qp.size, close_side)
    else:
        for k in range(qp.size):
            inverse = 1.0 / (qp.cost[k, k] * _RAISED)
            feed_side[k], close_side[k] = inverse * feed_side[k], inverse * close_side[k]

    for joint in range(len(closing)):
        fed, closed = following[joint], 0.0
        for k in range(qp.size):
            fed += (feed_side[k] - work.taken[k]) * svd.right[k, joint]
            closed += close_side[k] * svd.right[k, joint]
        following[joint], closing[joint] = qp.freedom[joint] * fed, qp.freedom[joint] * closed
    return damping_squared, damping_squared > 0.0 or direction_cost(rule, sigma_min, svd.sigma[0]) > 0.0, has_line
