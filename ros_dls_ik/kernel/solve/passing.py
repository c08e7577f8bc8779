"""Gets a path past a singularity that is no edge of the workspace, such as a wrist's.

A path that would miss it narrowly is cut through, which takes the tip off the path by that much. One that misses it
widely is followed, by turning the wrist as fast as it can. A blend of the two would do neither, and stall.
"""

import math

from ..maths.linear import clamp, dot, norm, remove_span
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from .curvature import FLAT, CurvatureScratch, feed_along, write_hessian
from .methods import ADAPTIVE
from .problem import Level, Problem

PASSING_ZONE = 0.4  # of the threshold; a passable singularity is damped only this near
_FADING = 4.0  # leniency fades over the last quarter of the passing tube
_WIDE, _NARROW = 0.55, 0.3  # of the tube: the miss from which the wrist turns, and until which it goes on turning
_TIMED = 1.8  # times those for a stream or a path, which does not wait for the wrist as a twist does
# Unlike an edge, a wrist gets flatter as it nears: sigma_min changes by under so many times itself, plus so many m.
_FLATTENING, _NEAR = 1.5, 0.001
_SIGMA_A_METRE = 0.5  # a wrist's sigma_min, for each m by the metric that it is from its singularity


@kernel
def _expected_miss(level: Level, gradient: Floats) -> float:
    """The m by which the level's feed, carried straight on, would pass the singularity. `gradient` is sigma_min's."""
    svd, weakest, approach = level.svd, level.rank - 1, 0.0
    for k in range(weakest):
        approach += dot(gradient, svd.right[k]) * feed_along(level, k) / (svd.sigma[k] + 1e-300)
    sideways = abs(feed_along(level, weakest))
    return svd.sigma[weakest] * sideways / (math.hypot(_SIGMA_A_METRE * sideways, approach) + 1e-300)


@kernel
def find_leniency(problem: Problem, level: Level, locked: int, stray: float, work: CurvatureScratch) -> float:
    """1 near a singularity that a path can pass; 0 near an edge. Sets the level's `goes_round`.

    At an edge, motions that hardly move the tip change sigma_min fast. At a wrist they do not. The leniency ends as
    the tasks `stray` from their path, in m. `locked` is how many directions the levels above have taken.
    """
    svd, weakest, size, tube = level.svd, level.rank - 1, problem.rule.threshold, problem.tuning.passing_tube
    if stray >= tube or problem.rule.method != ADAPTIVE or weakest < 1 or svd.sigma[weakest] >= size:
        return 0.0
    if problem.tie_levels > 0:
        return 0.0  # the singularity may be the other arm's, of which this level's curvature says nothing
    if dot(problem.joints.in_use, problem.joints.in_use) > locked + level.rank:
        return 0.0  # an arm with a joint to spare gets round without straying
    if not write_hessian(work.hessian, problem, level, svd.left[weakest], work.wrench):
        return 0.0
    gradient = work.product
    for joint in range(len(gradient)):
        gradient[joint] = dot(work.hessian[joint], svd.right[weakest])
    is_under_way = level.goes_round and svd.sigma[weakest] < PASSING_ZONE * size
    least = (_NARROW if is_under_way else _WIDE) * (_TIMED if problem.tasks[level.row_task[0]].is_target else 1.0)
    level.goes_round = _expected_miss(level, gradient) > least * tube
    remove_span(gradient, svd.right, weakest)  # what is left is over the motions that hardly move the tip
    flat = min(FLAT * size, _FLATTENING * (svd.sigma[weakest] + _NEAR))
    on_path = min(_FADING * (1.0 - stray / tube), 1.0)
    alone = clamp(svd.sigma[weakest - 1] / size - 1.0, 0.0, 1.0)
    return on_path * alone * clamp(2.0 - norm(gradient) / flat, 0.0, 1.0)
