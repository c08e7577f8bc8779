"""What the Jacobian cannot tell at a singularity, but curvature can. `escape.py` and `passing.py` build on it.

A joint motion d moves the tasks along a vector u of their rows by u . J d + d' H(u) d / 2. Here is H(u).
"""

from typing import Annotated

from ..maths.linear import dot, fill, remove_span
from ..maths.projection import Projection
from ..maths.spatial import triple, turn_out
from ..maths.tree import add_curvature
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Spatial, Struct, struct
from .damping import nearness
from .methods import ADAPTIVE
from .problem import Level, PerRow, Problem

FLAT = 0.6  # thresholds that sigma_min may change over a radian of the weakest motion, where there is no edge
_SWIRL_ZONE = 0.25  # of the threshold; further out, damping a lower level would only slow its arrival


@struct
class CurvatureScratch(Struct):
    hessian: Annotated[Floats, "joints", "joints"]
    wrench: Spatial
    lost: PerRow
    product: PerJoint
    swirl: Annotated[Floats, "rows", "joints"]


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
            turn_out(wrench, curvature.axes)
            add_curvature(out, problem.tree, curvature.node, triple(curvature.point, 0), wrench)
            has_curvature |= curvature.node > 0
            fill(wrench, 0.0)
    for joint in range(len(out)):
        if problem.joints.is_locked[joint]:
            for other in range(len(out)):
                out[joint, other] = out[other, joint] = 0.0
    return has_curvature


@kernel
def feed_along(level: Level, direction: int) -> float:
    """The m/s that the level's feed asks for along one of its singular directions."""
    asked = 0.0
    for row in range(level.size):
        asked += level.svd.left[direction, row] * level.feed[row]
    return asked


@kernel
def weigh_swirl(qp: Projection, problem: Problem, above: Level, work: CurvatureScratch) -> None:
    """Damp a lower level by how fast its motion d turns the room that the level `above` leaves it.

    With u the weakest direction of that level, the rate is H(u) d / sigma_min. Near a singularity it is so high that
    the lower level would chase its room round and round.
    """
    weakest, rule = above.rank - 1, problem.rule
    near = nearness(rule, above.svd.sigma[weakest] / _SWIRL_ZONE) if weakest >= 0 else 0.0
    if near == 0.0 or rule.method != ADAPTIVE:
        return
    write_hessian(work.hessian, problem, above, above.svd.left[weakest], work.wrench)
    price = near * rule.damping**2 / (above.svd.sigma[weakest] ** 2 + 1e-10)
    for k in range(qp.size):
        for joint in range(len(work.hessian)):
            work.swirl[k, joint] = dot(work.hessian[joint], qp.basis[qp.locked + k])
        remove_span(work.swirl[k], qp.basis, qp.locked)
        for other in range(k + 1):
            qp.cost[k, other] += price * dot(work.swirl[k], work.swirl[other])
