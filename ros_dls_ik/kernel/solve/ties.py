"""Keeps tied rows, a grip's or a pivot's, as the arm moves. They hold for the solved velocity, but only for an instant.

Joints at a steady velocity v part the rows at an acceleration `drift(v)`, which grows with the square of v. So:

1. The arm is slowed until that is small beside what the joints can correct, and what a late robot lets go unseen.
2. Half a tick of it is fed forward.
3. The limiter closes the gap to the wanted velocity at one `rate` for all joints. The part of the gap that the ties
   see is magnified, so that it closes first.
"""

import math

from ..guard.braking import joint_delay
from ..guard.limiter import closing_rate
from ..joints import Joints
from ..maths.linear import add, copy, dot, fill, norm, put, remove_span
from ..maths.spatial import triple, turn_into
from ..maths.tree import add_drift
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Spatial, Struct, struct
from .problem import Level, Problem

_LEVER = 0.1  # m that turn the joints' acceleration limit into the drift that they can correct
_SLIP = 0.0003  # m that drift may cost, for these three reasons:
_SOFTNESS = 0.04  # s of a robot's lag that may be a soft response, which cuts the corners of the joints' path
_MISJUDGED = 0.03  # share by which the lag may be wrong
_UNFED = 0.25  # of a tick's drift, that feeding it forward misses
_MOST_SHARE = 0.5  # of the gap that may be added to it, so that a stop keeps most of its braking
_DEPENDENT = 1e-3  # m; a row with less left of it is covered by the others


@struct
class TieScratch(Struct):
    drift: Spatial
    gap: PerJoint
    tied: PerJoint  # the gap's part that the ties see
    lead: PerJoint


@kernel
def _find_drift(out: Floats, problem: Problem, level: Level, row: int, velocity: Floats) -> float:
    """That of one row, in m/s^2 by the metric; 0 if it is not tied. `out` keeps it for the task's next row."""
    task = problem.tasks[level.row_task[row]]
    if level.row_axis[row] >= task.tie.rows:
        return 0.0
    if row == 0 or level.row_task[row - 1] != level.row_task[row]:
        fill(out, 0.0)
        add_drift(out, 1.0, problem.tree, task.tie.node, triple(task.curvature.point, 0), velocity)
        add_drift(out, -1.0, problem.tree, task.tie.other_node, triple(task.curvature.point, 0), velocity)
        turn_into(out, task.curvature.axes)
    return task.metric[level.row_axis[row]] * out[level.row_axis[row]]


@kernel
def tie_scale(problem: Problem, wanted: Floats, lag: float, work: TieScratch) -> float:
    """The factor up to 1 on a velocity. `lag` is the robot's."""
    joints, square, most = problem.joints, 1e-300, math.inf
    for index in range(min(problem.tie_levels + 1, problem.level_count)):
        level = problem.levels[index]
        for row in range(level.size):
            if problem.tasks[level.row_task[row]].tie.may_slow:
                square += _find_drift(work.drift, problem, level, row, wanted) ** 2
    for joint in range(len(wanted)):
        most = min(most, _LEVER * joints.timing.share * joints.max_acceleration[joint])
    unseen = 0.5 * min(lag, _SOFTNESS) ** 2 + _MISJUDGED * lag * lag + _UNFED * joints.timing.gap / problem.tuning.gain
    most = min(most, _SLIP / unseen)
    return min(math.sqrt(most / math.sqrt(square)), 1.0)


@kernel
def _split_gap(basis: Floats, problem: Problem, work: TieScratch) -> None:
    """Set `tied` and `lead`, by making the tied rows orthonormal in `basis`."""
    joints, count = problem.joints, 0
    fill(work.tied, 0.0)
    fill(work.lead, 0.0)
    for index in range(min(problem.tie_levels + 1, problem.level_count)):
        level = problem.levels[index]
        for row in range(level.size):
            task, axis, direction = problem.tasks[level.row_task[row]], level.row_axis[row], basis[count]
            if axis >= task.tie.rows:
                continue
            put(direction, task.metric[axis], task.jacobian[axis])
            drift = _find_drift(work.drift, problem, level, row, joints.velocity)
            lacking = -0.5 * joints.timing.period * drift - dot(direction, work.lead)
            remove_span(direction, basis, count)
            size = norm(direction)
            if size > _DEPENDENT:
                put(direction, 1.0 / size, direction)
                add(work.tied, dot(direction, work.gap), direction)
                add(work.lead, lacking * size / (size * size + problem.rule.damping**2), direction)
                count += 1


@kernel
def _longest(joints: Joints, change: Floats) -> float:
    """The s that the slowest joint needs for this change of velocity."""
    seconds = 1e-300
    for joint in range(len(change)):
        seconds = max(seconds, abs(change[joint]) / joints.max_acceleration[joint])
    return seconds


@kernel
def keep_ties(wanted: Floats, problem: Problem, basis: Floats, work: TieScratch) -> None:
    """`basis` is scratch, with a row for each of the problem's."""
    joints, delay = problem.joints, 0.0
    copy(work.gap, wanted)
    add(work.gap, -1.0, joints.velocity)
    _split_gap(basis, problem, work)
    for joint in range(len(wanted)):
        delay = max(delay, joint_delay(joints, joint))
    add(work.tied, 1.0, work.lead)
    add(work.gap, 1.0, work.lead)
    most = _MOST_SHARE * _longest(joints, work.gap) / _longest(joints, work.tied)
    add(wanted, 1.0, work.lead)
    add(wanted, min(max(1.0 / (delay * closing_rate(joints, work.gap)) - 1.0, 0.0), most), work.tied)
