"""What the Jacobian cannot tell at a singularity, but curvature can: the way out, and whether there is one through."""

import math

from .compiler import kernel
from .damping import ADAPTIVE
from .limits import offset_to
from .linear import add, clamp, dot, fill, norm, put, remove_span
from .spatial import column
from .state import Arm, Level
from .struct import Floats
from .tree import add_curvature

_ZONE = 0.2  # of the damping threshold
_ITERATIONS = 6  # a tick; the direction carries over
_URGENCY = 50.0  # rad/s for each m/s of the command that a square radian would gain
_FLAT = 0.6  # thresholds that sigma_min may change over a radian of the weakest motion
_SLIGHT = 0.015  # of the curvature's size; a stretched arm's self-motion seems to gain less, and is no way out
_DECISIVE = 0.1  # rad from the rest posture, from which it chooses the side


@kernel
def task_curvature(arm: Arm, level: Level, task: Floats) -> None:
    """Fill `scratch.curvature` with the Hessian of the tips' displacement along a vector of task rows."""
    curvature, wrench = arm.scratch.curvature, arm.scratch.motion
    for joint in range(len(curvature)):
        fill(curvature[joint], 0.0)
    for index in range(arm.tip_count):
        tip = arm.tips[index]
        fill(wrench, 0.0)
        for row in range(level.size):
            if level.row_tip[row] == index:
                wrench[level.row_axis[row]] = tip.weight[level.row_axis[row]] * task[row]
        add_curvature(curvature, arm.tree, tip.node, column(tip.pose, 3), wrench)


@kernel
def find_leniency(arm: Arm, level: Level, stray: float) -> float:
    """1 near a singularity that a path can pass, such as a wrist's; 0 near an edge of the workspace.

    At an edge, motions that hardly move the tip change sigma_min fast. At a wrist they do not.
    Straying from the path ends the leniency.
    """
    svd, weakest, size, tube = level.svd, level.rank - 1, arm.rule.threshold, arm.tuning.passing_tube
    if stray >= tube or arm.rule.method != ADAPTIVE or weakest < 1 or svd.sigma[weakest] >= size:
        return 0.0
    if dot(arm.in_use, arm.in_use) > arm.projection.locked + level.rank:
        return 0.0  # an arm with a joint to spare gets round without straying
    task_curvature(arm, level, svd.left[weakest])
    change = arm.scratch.vector  # the gradient of sigma_min, over the motions that hardly move the tip
    for joint in range(len(change)):
        change[joint] = dot(arm.scratch.curvature[joint], svd.right[weakest])
    remove_span(change, svd.right, weakest)
    on_path = min(3.0 * (1.0 - stray / tube), 1.0)
    alone = clamp(svd.sigma[weakest - 1] / size - 1.0, 0.0, 1.0)
    return on_path * alone * clamp(2.0 - norm(change) / (_FLAT * size), 0.0, 1.0)


@kernel
def _choose_side(arm: Arm, direction: Floats, is_new: bool) -> None:
    """Bend toward the rest posture. If that is the singular one, start toward the middle of the ranges."""
    joints, q = arm.joints, arm.observer.estimate
    to_rest = to_middle = 0.0
    for joint in range(len(q)):
        to_rest += direction[joint] * offset_to(joints, joint, arm.rest[joint], q[joint])
        middle = 0.5 * (joints.lower[joint] + joints.upper[joint])
        if math.isfinite(middle):
            to_middle += direction[joint] * (middle - q[joint])
    if to_rest < -_DECISIVE or (is_new and to_rest < _DECISIVE and to_middle < -1e-9):
        put(direction, -1.0, direction)


@kernel
def find_escape(arm: Arm, level: Level, sigma_min: float) -> None:
    """Set `scratch.escape` to the motion, among those with no first-order effect, that gains the most."""
    work, svd, direction = arm.scratch, level.svd, level.escape
    zone = _ZONE * arm.rule.threshold
    fill(work.escape, 0.0)
    if sigma_min >= zone or arm.tuning.escape_speed == 0.0:
        fill(direction, 0.0)
        return
    lost, strong = work.along, 0
    for row in range(len(lost)):
        lost[row] = work.feed[row] + work.close[row] if row < level.size else 0.0
    while svd.sigma[strong] >= zone:
        add(lost, -dot(svd.left[strong], lost), svd.left[strong])
        strong += 1
    task_curvature(arm, level, lost)
    shift = 1e-12  # makes the largest eigenvalue the dominant one
    for joint in range(len(direction)):
        shift += dot(work.curvature[joint], work.curvature[joint])
    shift = 0.5 * math.sqrt(shift)
    is_new = norm(direction) == 0.0
    if is_new:
        for joint in range(len(direction)):
            direction[joint] = arm.in_use[joint] * math.sin(1.0 + 2.4 * joint)  # any general direction
    gain = 0.0
    for _ in range(10 * _ITERATIONS if is_new else _ITERATIONS):
        remove_span(direction, arm.projection.basis, arm.projection.locked + strong)
        put(direction, 1.0 / (norm(direction) + 1e-300), direction)
        put(work.escape, 1.0, direction)
        for joint in range(len(direction)):
            work.vector[joint] = dot(work.curvature[joint], direction)
        gain = dot(work.vector, direction)
        add(direction, 1.0 / shift, work.vector)
    put(direction, 1.0, work.escape)
    _choose_side(arm, direction, is_new)
    speed = min(arm.tuning.escape_speed, _URGENCY * max(gain - _SLIGHT * shift, 0.0)) * (1.0 - (sigma_min / zone) ** 2)
    put(work.escape, speed, direction)
