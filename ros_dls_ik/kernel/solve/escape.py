"""The way out of a singularity at the edge of the workspace, where damped least squares alone would stay for ever."""

import math

from ..maths.linear import add, clamp, copy, dot, fill, norm, put, remove_span
from ..maths.projection import Projection
from ..maths.wide import wide_dot
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from ..tasks.posture import Posture
from .curvature import FLAT, CurvatureScratch, feed_along, write_hessian
from .damping import RANK_CUTOFF
from .problem import Level, Problem

_ZONE = 0.2  # of the damping threshold, below which a way out is looked for
_ITERATIONS, _FIRST_ITERATIONS = 6, 60  # of the power method, a tick; the direction carries over
_URGENCY = 50.0  # rad/s for each m/s of the command that a square radian would gain
_SLIGHT = 0.015  # of the curvature's size; a stretched arm's self-motion seems to gain less, and is no way out
_DECISIVE = 0.1  # rad from the singularity, from which the rest posture chooses the side
_GOLDEN_ANGLE = 2.4  # rad; its multiples give a first guess that no mechanism's symmetry is orthogonal to


@kernel
def _choose_side(direction: Floats, posture: Posture, bent: float, is_new: bool) -> None:
    """Bend toward the rest posture. If that is the singular one, start toward the middle of the ranges.

    The arm is `bent` so many rad from the singularity already, along the direction.
    """
    to_rest, to_middle = dot(direction, posture.to_rest) + bent, dot(direction, posture.to_middle)
    if to_rest < -_DECISIVE or (is_new and to_rest < _DECISIVE and to_middle < -1e-9):
        put(direction, -1.0, direction)


@kernel
def find_escape(
    out: Floats, problem: Problem, level: Level, qp: Projection, sigma_min: float, work: CurvatureScratch
) -> None:
    """out = the velocity, among those with no first-order effect, that gains the most of what the level cannot do.

    Its direction is the top eigenvector of H(the lost part of the command), by the power method.
    """
    svd, direction, lost = level.svd, level.way_out, work.lost
    zone = _ZONE * problem.rule.threshold
    if sigma_min >= zone or problem.tuning.escape_speed == 0.0:
        fill(out, 0.0)
        fill(direction, 0.0)
        return
    for row in range(len(lost)):
        lost[row] = level.feed[row] + level.close[row] if row < level.size else 0.0
    strong = 0
    while svd.sigma[strong] >= zone:
        add(lost, -dot(svd.left[strong], lost), svd.left[strong])
        strong += 1
    write_hessian(work.hessian, problem, level, lost, work.wrench)
    square = 1e-12
    for joint in range(len(direction)):
        square += wide_dot(work.hessian[joint], work.hessian[joint], len(direction))
    shift = 0.5 * math.sqrt(square)  # makes the largest eigenvalue the dominant one
    is_new = norm(direction) == 0.0
    if is_new:
        for joint in range(len(direction)):
            direction[joint] = problem.joints.in_use[joint] * math.sin(1.0 + _GOLDEN_ANGLE * joint)
    eigenvalue = 0.0
    for _ in range(_FIRST_ITERATIONS if is_new else _ITERATIONS):
        remove_span(direction, qp.basis, qp.locked + strong)
        put(direction, 1.0 / (norm(direction) + 1e-300), direction)
        copy(out, direction)
        for joint in range(len(direction)):
            work.product[joint] = wide_dot(work.hessian[joint], direction, len(direction))
        eigenvalue = dot(work.product, direction)
        add(direction, 1.0 / shift, work.product)
    copy(direction, out)
    slope = 0.0  # of the gain along the direction; it is zero at the singularity
    for row in range(level.size):
        slope += lost[row] * dot(svd.matrix[row], direction)
    bent = clamp(slope / eigenvalue, -_DECISIVE, _DECISIVE) if eigenvalue > 0.0 else 0.0
    _choose_side(direction, problem.posture, bent, is_new)
    speed = min(problem.tuning.escape_speed, _URGENCY * max(eigenvalue - _SLIGHT * shift, 0.0))
    put(out, speed * (1.0 - (sigma_min / zone) ** 2), direction)


@kernel
def add_departure(out: Floats, problem: Problem, level: Level, work: CurvatureScratch) -> None:
    """Raise an escape to what the feed needs along the weakest direction, if that leads away from an edge.

    Damping is there to brake an arm on its way in. On the way out it would hold a slow twist back for seconds.
    """
    svd, weakest, size, most = level.svd, level.rank - 1, problem.rule.threshold, problem.tuning.escape_speed
    if weakest < 0 or not RANK_CUTOFF < svd.sigma[weakest] < size or most == 0.0:
        return
    direction, asked = svd.right[weakest], feed_along(level, weakest)
    if asked == 0.0 or asked * dot(direction, level.way_out) < 0.0:
        return
    write_hessian(work.hessian, problem, level, svd.left[weakest], work.wrench)
    rise = 0.0  # of sigma_min, over a radian along the direction
    for joint in range(len(direction)):
        rise += direction[joint] * dot(work.hessian[joint], direction)
    share = clamp(math.copysign(1.0, asked) * rise / (FLAT * size) - 1.0, 0.0, 1.0)
    lacking = share * min(abs(asked) / svd.sigma[weakest], most) - abs(dot(direction, out))
    add(out, math.copysign(max(lacking, 0.0), asked), direction)
