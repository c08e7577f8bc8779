"""The damped solve, one rank at a time. `docs/control-law.md` derives it."""

import math

from .bounds import cap_tip_speeds, keep_bounds, restrain
from .compiler import kernel, stage
from .curvature import find_escape, find_leniency
from .damping import RANK_CUTOFF, direction_cost, lambda_squared, nearness
from .limits import BRAKING_SHARE, arrival_scale, offset_to, speed_scale
from .linear import add, cholesky, cholesky_solve, dot, fill, norm, put, remove_span
from .projection import apply_inverse, most_violated
from .state import TWIST, Arm, Level
from .status import ACCELERATION_LIMIT, DAMPED, SPEED_LIMIT
from .struct import Floats
from .svd import decompose

_POSTURE_SPEED = 1.0  # rad/s at most
_NULL_COST = 1e-4  # m^2; what using the null space to get round a bound costs
_TWIST_DAMPING = 0.2  # of error_damping, in s
_PASSING_ZONE = 0.4  # of the threshold; a passable singularity is damped only this near
_PASSING_DAMPING = 0.04  # and by this share of lambda squared
_DETOUR_COST = 20.0  # thresholds squared; on departures from a twist's free solution
_NULL_DETOUR = 0.3  # of that, for detours that leave the tip alone
_LOWER_RANK_SHARE = 0.3  # of the acceleration limits; the rest is kept for the top rank


@kernel
def _aim_posture(arm: Arm) -> None:
    posture, joints = arm.scratch.posture, arm.joints
    for joint in range(len(posture)):
        offset = offset_to(joints, joint, arm.rest[joint], arm.observer.estimate[joint])
        posture[joint] = arm.tuning.posture_gain * arm.in_use[joint] * offset
    scale = min(1.0, _POSTURE_SPEED / (norm(posture) + 1e-300))
    for joint in range(len(posture)):
        posture[joint] *= scale / arm.projection.freedom[joint]


@kernel
def _assemble(arm: Arm, level: Level) -> tuple[float, float, float, bool]:
    """Fill the level's rows. Returns the sizes of its pose errors, twists and all errors, and if it has a line."""
    work, qp = arm.scratch, arm.projection
    error = twist = stray = 0.0
    has_line = False
    for row in range(level.size):
        tip, axis = arm.tips[level.row_tip[row]], level.row_axis[row]
        weight, out = tip.weight[axis], level.svd.matrix[row]
        for joint in range(len(out)):
            out[joint] = weight * tip.jacobian[axis, joint] * qp.freedom[joint]
        work.feed[row] = weight * tip.feed[axis]
        work.close[row] = weight * tip.closing_rate * tip.error[axis]
        if qp.locked > 0:
            remove_span(out, qp.basis, qp.locked)
            work.feed[row] -= weight * dot(tip.jacobian[axis], arm.wanted)
        stray += (weight * tip.error[axis]) ** 2
        if tip.kind == TWIST:
            twist += (weight * tip.feed[axis]) ** 2
            has_line = arm.tuning.line_weight > 1.0
        else:
            error += (weight * tip.error[axis]) ** 2
    return math.sqrt(error), math.sqrt(twist), math.sqrt(stray), has_line


@kernel
def _choose_damping(
    arm: Arm, level: Level, sigma_min: float, error: float, twist: float, stray: float
) -> tuple[float, float, float]:
    """The rule's lambda squared, what the command adds to it, and how near the singularity is."""
    near, squared = nearness(arm.rule, sigma_min), lambda_squared(arm.rule, sigma_min)
    level.leniency = lenient = find_leniency(arm, level, stray)
    very_near = nearness(arm.rule, sigma_min / _PASSING_ZONE)
    squared *= 1.0 + lenient * (_PASSING_DAMPING * (very_near + 0.05) - 1.0)
    error *= 1.0 + lenient * (very_near - 1.0)
    twist *= _TWIST_DAMPING * (near + lenient * (0.5 * very_near - near))
    return squared, arm.tuning.error_damping * (error + twist), near


@kernel
def _weigh_lines(arm: Arm, level: Level) -> None:
    """Make errors across each twist's line cost `line_weight` times those along it.

    While passing a singularity, the direction that it loses is exempt.
    """
    work, svd, qp = arm.scratch, level.svd, arm.projection
    extra, first = arm.tuning.line_weight - 1.0, 0
    while first < level.size:
        tip, end = arm.tips[level.row_tip[first]], first
        while end < level.size and level.row_tip[end] == level.row_tip[first]:
            end += 1
        if tip.kind == TWIST and not (tip.split and level.row_axis[first] >= 3):
            lost, overlap, size = work.along, 0.0, 1e-9
            for row in range(first, end):
                overlap += svd.left[level.rank - 1, row] * tip.along[level.row_axis[row]]
            for row in range(first, end):
                lost[row] = svd.left[level.rank - 1, row] - overlap * tip.along[level.row_axis[row]]
                size += lost[row] ** 2
            relaxed = level.leniency / size
            for k in range(qp.size):
                along = aside = 0.0
                for row in range(first, end):
                    along += svd.left[k, row] * tip.along[level.row_axis[row]]
                    aside += svd.left[k, row] * lost[row] * relaxed
                for row in range(first, end):
                    across = svd.left[k, row] - along * tip.along[level.row_axis[row]] - aside * lost[row]
                    across *= extra * svd.sigma[k]
                    work.feed_side[k] += across * work.feed[row]
                    work.close_side[k] += across * work.close[row]
                    for other in range(k + 1):
                        qp.cost[k, other] += across * svd.sigma[other] * svd.left[other, row]
        first = end


@kernel
def _factor(arm: Arm, extra: float) -> None:
    qp = arm.projection
    for k in range(qp.size):
        for other in range(k + 1):
            qp.factor[k, other] = qp.cost[k, other]
        qp.factor[k, k] = qp.cost[k, k] * (1.0 + 1e-13) + extra
    if not cholesky(qp.factor, qp.size):
        qp.factor[0, 0] = math.nan  # the tick brakes on a non-finite result


@kernel
def _free_solution(
    arm: Arm, level: Level, squared: float, extra: float, near: float, has_line: bool, last: bool
) -> None:
    """Set `scratch.following` and `scratch.closing`, whose sum minimises the cost without bounds."""
    work, svd, qp = arm.scratch, level.svd, arm.projection
    for k in range(qp.size):
        sigma = svd.sigma[k]
        damping = squared + extra + direction_cost(arm.rule, sigma, svd.sigma[0])
        feed = close = 0.0
        for row in range(level.size):
            feed += svd.left[k, row] * work.feed[row]
            close += svd.left[k, row] * work.close[row]
        work.feed_side[k] = sigma * feed + (squared + extra) * dot(svd.right[k], work.escape)
        work.close_side[k] = sigma * close + extra * dot(svd.right[k], work.posture)
        for other in range(k):
            qp.cost[k, other] = 0.0
        qp.cost[k, k] = sigma * sigma + damping
    if has_line:
        _weigh_lines(arm, level)
    _factor(arm, 0.0)
    cholesky_solve(qp.factor, qp.size, work.feed_side)
    cholesky_solve(qp.factor, qp.size, work.close_side)

    qp.null_cost = squared + extra + _NULL_COST * (1.0 - near) + 1e-9
    # Near a singularity the null space turns fast, so posture gives way to a pull that fades with the error.
    put(work.following, 1.0 - near + near * extra / qp.null_cost if last else 0.0, work.posture)
    add(work.following, 1.0, work.escape)
    remove_span(work.following, qp.basis, qp.locked + qp.size)
    fill(work.closing, 0.0)
    for k in range(qp.size):
        add(work.following, work.feed_side[k], svd.right[k])
        add(work.closing, work.close_side[k], svd.right[k])
    for joint in range(len(work.closing)):
        work.following[joint] *= qp.freedom[joint]
        work.closing[joint] *= qp.freedom[joint]


@kernel
def _share_out(arm: Arm, step: Floats) -> None:
    """Relieve the joint that is furthest over its speed limit by a motion that leaves the task as it is."""
    qp, top, motion = arm.projection, arm.joints.max_speed, arm.scratch.vector
    worst = 0
    for joint in range(len(step)):
        if abs(step[joint]) * top[worst] > abs(step[worst]) * top[joint]:
            worst = joint
    fill(motion, 0.0)
    motion[worst] = 1.0
    remove_span(motion, qp.basis, qp.size)
    leverage = motion[worst]
    excess = step[worst] - math.copysign(top[worst], step[worst])
    for joint in range(len(step)):
        motion[joint] *= -excess * leverage / (leverage**2 + 1e-3) * qp.freedom[joint] / qp.freedom[worst]
    load, relief = abs(step[worst]) / top[worst], abs(motion[worst]) / top[worst]
    share = 1.0  # stop where another joint would become the worst
    for joint in range(len(step)):
        if joint != worst and motion[joint] != 0.0:
            other = math.copysign(1.0, motion[joint]) * step[joint] / top[joint]
            share = min(share, (load - other) / (abs(motion[joint]) / top[joint] + relief))
    add(step, share, motion)


@kernel
def _ease_in(arm: Arm, level: Level, step: Floats) -> None:
    """Let a lower rank's motion change only slowly, so that it never takes the top rank's acceleration."""
    joints, qp, last = arm.joints, arm.projection, level.last_step
    for joint in range(len(step)):
        last[joint] /= qp.freedom[joint]
    remove_span(last, qp.basis, qp.locked)
    excess = 1.0
    for joint in range(len(step)):
        last[joint] *= qp.freedom[joint]
        allowed = _LOWER_RANK_SHARE * joints.max_acceleration[joint] * joints.period
        excess = max(excess, abs(step[joint] - last[joint]) / allowed)
    put(step, 1.0 / excess, step)
    add(step, 1.0 - 1.0 / excess, last)


@kernel
def _discourage_detours(arm: Arm, step: Floats) -> None:
    """Add a cost on every motion but `step` itself: at a bound, slowing down then beats flailing."""
    qp, work = arm.projection, arm.scratch
    cost = _DETOUR_COST * arm.rule.threshold**2
    _factor(arm, cost)
    qp.null_cost += _NULL_DETOUR * cost
    for joint in range(len(step)):
        work.escape[joint] = step[joint] / qp.freedom[joint]
    put(work.vector, cost, work.escape)
    remove_span(work.escape, qp.basis, qp.locked + qp.size)
    add(work.vector, (_NULL_DETOUR - 1.0) * cost, work.escape)
    size = 1e-300  # the added cost of `step`, which a rank-one term takes off again
    for joint in range(len(step)):
        work.vector[joint] /= qp.freedom[joint]
        size += work.vector[joint] * step[joint]
    put(work.vector, 1.0 / math.sqrt(size), work.vector)
    apply_inverse(qp, work.closing, work.vector)
    put(qp.relief, 1.0 / math.sqrt(max(1.0 - dot(work.vector, work.closing), 1e-9)), work.closing)


@stage
def _solve_level(arm: Arm, level: Level, top: bool, last: bool) -> None:
    """Add the level's motion to `arm.wanted`, within what the levels above left free."""
    work, svd, qp, joints, tuning = arm.scratch, level.svd, arm.projection, arm.joints, arm.tuning
    error, twist, stray, has_line = _assemble(arm, level)
    decompose(svd, level.size)
    sigma_min = svd.sigma[level.rank - 1] if level.rank > 0 else math.inf
    qp.size = 0
    while qp.size < level.rank and svd.sigma[qp.size] >= RANK_CUTOFF:
        put(qp.basis[qp.locked + qp.size], 1.0, svd.right[qp.size])
        qp.size += 1
    squared, extra, near = _choose_damping(arm, level, sigma_min, error, twist, stray)
    if top:
        arm.damping = math.sqrt(squared)
        if squared > 0.0 or direction_cost(arm.rule, sigma_min, svd.sigma[0]) > 0.0:
            arm.status |= DAMPED
    find_escape(arm, level, sigma_min)
    _free_solution(arm, level, squared, extra, near, has_line, last)

    step = work.following
    braking = BRAKING_SHARE if top else BRAKING_SHARE * _LOWER_RANK_SHARE
    arrival = arrival_scale(joints, work.closing, tuning.gain, braking)
    add(step, arrival, work.closing)
    if arrival < 1.0:
        arm.status |= ACCELERATION_LIMIT
    if not top:
        _ease_in(arm, level, step)
    put(step, cap_tip_speeds(arm, step), step)
    scale = speed_scale(joints, arm.wanted, step, 1.0)
    if scale < 1.0:
        arm.status |= SPEED_LIMIT
        if top and qp.size < len(step):
            _share_out(arm, step)
            scale = speed_scale(joints, arm.wanted, step, 1.0)
        put(step, scale, step)

    put(level.last_step, -1.0, arm.wanted)
    add(arm.wanted, 1.0, step)
    if most_violated(qp, arm.contacts, arm.wanted) >= 0:
        fill(qp.relief, 0.0)
        if has_line:
            _discourage_detours(arm, step)
        put(work.vector, -1.0, level.last_step)
        keep_bounds(arm, work.vector)
    add(level.last_step, 1.0, arm.wanted)
    qp.locked += qp.size


@stage
def solve_tips(arm: Arm) -> None:
    _aim_posture(arm)
    arm.projection.locked = 0
    for index in range(arm.level_count):
        _solve_level(arm, arm.levels[index], index == 0, index == arm.level_count - 1)
    restrain(arm)
