"""What the Jacobian cannot tell at a singularity, but curvature can: the way out, and whether there is one through.

A joint motion d moves the tasks along a vector u of their rows by u . J d + d' H(u) d / 2. Here is H(u).
"""

import math
from typing import Annotated

from .damping import ADAPTIVE
from .maths.linear import add, clamp, copy, dot, fill, norm, put, remove_span
from .maths.projection import Projection
from .maths.spatial import rotate, store, triple
from .maths.tree import add_curvature
from .problem import Level, PerRow, Problem
from .runtime.compiler import kernel
from .runtime.struct import Floats, PerJoint, Spatial, Struct, struct
from .tasks.posture import Posture

_ZONE = 0.2  # of the damping threshold, below which a way out is looked for
_ITERATIONS, _FIRST_ITERATIONS = 6, 60  # of the power method, a tick; the direction carries over
_URGENCY = 50.0  # rad/s for each m/s of the command that a square radian would gain
_FLAT = 0.6  # thresholds that sigma_min may change over a radian of the weakest motion
_FADING = 3.0  # leniency fades over the last third of the passing tube
_SLIGHT = 0.015  # of the curvature's size; a stretched arm's self-motion seems to gain less, and is no way out
_DECISIVE = 0.1  # rad from the rest posture, from which it chooses the side
_GOLDEN_ANGLE = 2.4  # rad; its multiples give a first guess that no mechanism's symmetry is orthogonal to


@struct
class CurvatureScratch(Struct):
    hessian: Annotated[Floats, "joints", "joints"]
    wrench: Spatial
    lost: PerRow
    product: PerJoint


@kernel
def write_hessian(out: Floats, problem: Problem, level: Level, along: Floats, wrench: Floats) -> bool:
    """out = H(along), with `wrench` as scratch. False if none of the level's tasks has curvature."""
    for joint in range(len(out)):
        fill(out[joint], 0.0)
    has_curvature = False
    fill(wrench, 0.0)
    for row in range(level.size):
        task, axis = problem.tasks[level.row_task[row]], level.row_axis[row]
        wrench[axis] = task.weight[axis] * along[row]
        if row + 1 == level.size or level.row_task[row + 1] != level.row_task[row]:
            curvature = task.curvature
            for part in (0, 3):
                store(wrench, part, rotate(curvature.axes, triple(wrench, part)))
            add_curvature(out, problem.tree, curvature.node, triple(curvature.point, 0), wrench)
            has_curvature |= curvature.node > 0
            fill(wrench, 0.0)
    return has_curvature


@kernel
def find_leniency(problem: Problem, level: Level, locked: int, stray: float, work: CurvatureScratch) -> float:
    """1 near a singularity that a path can pass, such as a wrist's; 0 near an edge of the workspace.

    At an edge, motions that hardly move the tip change sigma_min fast. At a wrist they do not. The leniency ends as
    the tasks `stray` from their path, in m. `locked` is how many directions the levels above have taken.
    """
    svd, weakest, size, tube = level.svd, level.rank - 1, problem.rule.threshold, problem.tuning.passing_tube
    if stray >= tube or problem.rule.method != ADAPTIVE or weakest < 1 or svd.sigma[weakest] >= size:
        return 0.0
    if dot(problem.posture.in_use, problem.posture.in_use) > locked + level.rank:
        return 0.0  # an arm with a joint to spare gets round without straying
    if not write_hessian(work.hessian, problem, level, svd.left[weakest], work.wrench):
        return 0.0
    gradient = work.product  # of sigma_min, over the motions that hardly move the tip
    for joint in range(len(gradient)):
        gradient[joint] = dot(work.hessian[joint], svd.right[weakest])
    remove_span(gradient, svd.right, weakest)
    on_path = min(_FADING * (1.0 - stray / tube), 1.0)
    alone = clamp(svd.sigma[weakest - 1] / size - 1.0, 0.0, 1.0)
    return on_path * alone * clamp(2.0 - norm(gradient) / (_FLAT * size), 0.0, 1.0)


@kernel
def _choose_side(direction: Floats, posture: Posture, is_new: bool) -> None:
    """Bend toward the rest posture. If that is the singular one, start toward the middle of the ranges."""
    to_rest, to_middle = dot(direction, posture.to_rest), dot(direction, posture.to_middle)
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
        square += dot(work.hessian[joint], work.hessian[joint])
    shift = 0.5 * math.sqrt(square)  # makes the largest eigenvalue the dominant one
    is_new = norm(direction) == 0.0
    if is_new:
        for joint in range(len(direction)):
            direction[joint] = problem.posture.in_use[joint] * math.sin(1.0 + _GOLDEN_ANGLE * joint)
    eigenvalue = 0.0
    for _ in range(_FIRST_ITERATIONS if is_new else _ITERATIONS):
        remove_span(direction, qp.basis, qp.locked + strong)
        put(direction, 1.0 / (norm(direction) + 1e-300), direction)
        copy(out, direction)
        for joint in range(len(direction)):
            work.product[joint] = dot(work.hessian[joint], direction)
        eigenvalue = dot(work.product, direction)
        add(direction, 1.0 / shift, work.product)
    copy(direction, out)
    _choose_side(direction, problem.posture, is_new)
    speed = min(problem.tuning.escape_speed, _URGENCY * max(eigenvalue - _SLIGHT * shift, 0.0))
    put(out, speed * (1.0 - (sigma_min / zone) ** 2), direction)
