"""How fast a twist's line can be followed. Joints that lack the acceleration for it would take the tip off the line.

A line is a curve for the joints, and a tight one near the base or the edge of reach. Under a steady joint velocity v
the tips accelerate by drift(v), so to stay on the line the joints need the acceleration

    -inverse(J) drift(v)

That grows with the square of v, which is scaled down until it is a share of the joints' limits. Toward a straight elbow
this is also a speed from which they can stop before it.

In the weakest direction the curve can tighten faster than the joints slow down. They then go straight on, so v is also
kept so low that a straight stop strays by little. That grows with the fourth power of v.
"""

import math

from ..maths.linear import add, dot, fill
from ..maths.spatial import triple, turn_into
from ..maths.tree import add_drift
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Spatial, Struct, struct
from .problem import Level, PerRow, Problem

_SHARE = 0.3  # of the acceleration limits; the rest is for slowing down as the curve tightens
_STRAY = 0.001  # m
_FADING = 0.25  # of the threshold; nearer to a singularity the inverse fades out, and the damping keeps the joints slow


@struct
class PaceScratch(Struct):
    of_task: Spatial
    drift: PerRow
    needed: PerJoint


@kernel
def _find_drift(out: Floats, problem: Problem, level: Level, velocity: Floats, of_task: Floats) -> None:
    """For each of the level's weighted rows; 0 for those that keep no line. `of_task` is scratch."""
    fill(out, 0.0)
    for row in range(level.size):
        task, axis = problem.tasks[level.row_task[row]], level.row_axis[row]
        if row == 0 or level.row_task[row - 1] != level.row_task[row]:
            fill(of_task, 0.0)
            node = task.curvature.node if axis < task.line_rows else 0
            add_drift(of_task, 1.0, problem.tree, node, triple(task.curvature.point, 0), velocity)
            turn_into(of_task, task.curvature.axes)
        out[row] = task.weight[axis] * of_task[axis]


@kernel
def line_pace(
    problem: Problem, level: Level, freedom: Floats, velocity: Floats, share: float, work: PaceScratch
) -> float:
    """The factor up to 1 on a solved level's velocity, if that level has this `share` of the limits.

    While a wrist is passed, the weakest direction's acceleration does not count: the wrist may turn as fast as it can.
    """
    svd, joints, needed = level.svd, problem.joints, work.needed
    _find_drift(work.drift, problem, level, velocity, work.of_task)
    fill(needed, 0.0)
    for k in range(level.rank):
        gain = svd.sigma[k] / max(svd.sigma[k], _FADING * problem.rule.threshold) ** 2
        gain *= 1.0 - level.leniency if k == level.rank - 1 else 1.0
        add(needed, -gain * dot(svd.left[k], work.drift), svd.right[k])
    for joint in range(len(needed)):
        needed[joint] *= freedom[joint]
    # Joints that slow down are leaving the tight part, and may use all of their limits for that.
    add(needed, (_SHARE - 1.0) * min(dot(needed, velocity), 0.0) / (dot(velocity, velocity) + 1e-300), velocity)
    load, braking_time = 1.0, 0.0
    for joint in range(len(needed)):
        load = max(load, abs(needed[joint]) / (_SHARE * share * joints.timing.share * joints.max_acceleration[joint]))
        braking_time = max(braking_time, abs(velocity[joint]) / (joints.timing.share * joints.max_acceleration[joint]))
    stray = abs(dot(svd.left[max(level.rank, 1) - 1], work.drift)) * braking_time**2 / 8.0
    return 1.0 / math.sqrt(max(load, math.sqrt(stray / _STRAY)))
