"""One attempt at position IK: damped least squares, iterated from a start until it converges or stalls."""

import math
from typing import Annotated

from .maths.axes import Axes, turn_rows, way_to
from .maths.linear import add, cholesky, cholesky_solve, clamp, copy, dot, fill, put
from .maths.spatial import column, compose, is_pose, length, triple, turn_into
from .maths.tree import Tree, place, point_jacobian
from .runtime.compiler import kernel
from .runtime.struct import Floats, Ints, PerJoint, Pose, Spatial, Struct, struct

CONVERGED, GAVE_UP, NOT_A_POSE = range(3)

_ERROR_DAMPING = 0.1  # lambda^2 for each m^2 of error
_LEAST_DAMPING = 1e-10  # m^2; keeps J J' positive definite at a singularity
_MORE_CAUTION, _LESS_CAUTION = 8.0, 0.5  # factors on the damping, after a step that overshot and one that gained
_MOST_CAUTION = 1e12  # by then the steps are rounding noise
_DROPPING_ROUNDS = 3  # dropping a joint can push another into its limit
_PROGRESS = 0.8  # the share of the squared error that may be left after `patience` iterations


@struct
class Goal(Struct):
    node: int
    tip_in_node: Pose
    target: Pose
    axes: Axes
    weight: Spatial  # 0 on free axes
    pose: Pose
    error: Spatial
    jacobian: Annotated[Floats, 6, "joints"]


@struct
class Descent(Struct):
    tree: Tree
    goals: Annotated[list[Goal], "tips"]
    goal_count: int
    lower: PerJoint
    upper: PerJoint
    is_locked: Annotated[Ints, "joints"]  # its `lower` and `upper` are then the same
    position_tolerance: float
    orientation_tolerance: float
    damping: float  # a fixed lambda; negative to let it follow the error
    step_size: float
    max_step: float

    q: PerJoint  # the start, then the best that the attempt found
    cost: float
    position_error: float
    orientation_error: float
    iterations: int

    trial: PerJoint
    step: PerJoint
    matrix: Annotated[Floats, "rows", "joints"]
    error: Annotated[Floats, "rows"]
    force: Annotated[Floats, "rows"]
    gram: Annotated[Floats, "rows", "rows"]


@kernel
def _evaluate(descent: Descent, q: Floats) -> tuple[float, float, float]:
    """The weighted squared error, and the largest position and orientation errors."""
    place(descent.tree, q)
    cost = metres = radians = 0.0
    for index in range(descent.goal_count):
        goal = descent.goals[index]
        compose(goal.pose, descent.tree.node_in_base[goal.node], goal.tip_in_node)
        way_to(goal.error, goal.axes, goal.target, goal.pose)
        if goal.axes.are_own:
            turn_into(goal.error, goal.pose)
        for axis in range(6):
            if goal.weight[axis] == 0.0:
                goal.error[axis] = 0.0
            cost += (goal.weight[axis] * goal.error[axis]) ** 2
        metres = max(metres, length(triple(goal.error, 0)))
        radians = max(radians, length(triple(goal.error, 3)))
    return cost, metres, radians


@kernel
def _linearise(descent: Descent) -> int:
    """Keep the Jacobians and errors of the posture last evaluated. Returns the number of rows."""
    rows = 0
    for index in range(descent.goal_count):
        goal = descent.goals[index]
        point_jacobian(goal.jacobian, descent.tree, goal.node, column(goal.pose, 3))
        if goal.axes.are_own:
            turn_rows(goal.jacobian, goal.pose)
        for axis in range(6):
            if goal.weight[axis] != 0.0:
                put(descent.matrix[rows], goal.weight[axis], goal.jacobian[axis])
                descent.error[rows] = goal.weight[axis] * goal.error[axis]
                rows += 1
    for joint in range(len(descent.q)):
        for row in range(rows if descent.is_locked[joint] else 0):
            descent.matrix[row, joint] = 0.0
    return rows


@kernel
def _damped_step(descent: Descent, q: Floats, rows: int, squared: float) -> None:
    """step = J' (J J' + lambda^2)^-1 error, without the joints that it would push into a limit."""
    matrix, step = descent.matrix, descent.step
    for _ in range(_DROPPING_ROUNDS):
        for i in range(rows):
            descent.force[i] = descent.error[i]
            for j in range(i + 1):
                descent.gram[i, j] = dot(matrix[i], matrix[j])
            descent.gram[i, i] += squared
        fill(step, 0.0)
        if not cholesky(descent.gram, rows):
            return
        cholesky_solve(descent.gram, rows, descent.force)
        for i in range(rows):
            add(step, descent.force[i], matrix[i])
        dropped = False
        for joint in range(len(q)):
            if (step[joint] > 0.0 and q[joint] >= descent.upper[joint]) or (
                step[joint] < 0.0 and q[joint] <= descent.lower[joint]
            ):
                dropped = True
                for i in range(rows):
                    matrix[i, joint] = 0.0
        if not dropped:
            return


def descend(descent: Descent, budget: int, patience: int) -> int:
    """Iterate from `q` at most `budget` times, giving up when `patience` iterations gain little."""
    for index in range(descent.goal_count):
        if not is_pose(descent.goals[index].target):
            return NOT_A_POSE
    trial, adaptive = descent.trial, descent.damping < 0.0
    for joint in range(len(trial)):
        trial[joint] = clamp(descent.q[joint], descent.lower[joint], descent.upper[joint])
    descent.cost = checkpoint = math.inf
    caution = 1.0
    for iteration in range(budget + 1):
        cost, metres, radians = _evaluate(descent, trial)
        descent.iterations = iteration
        converged = metres <= descent.position_tolerance and radians <= descent.orientation_tolerance
        if cost < descent.cost or converged:
            descent.cost, descent.position_error, descent.orientation_error = cost, metres, radians
            copy(descent.q, trial)
            caution = max(_LESS_CAUTION * caution, 1.0)
        elif adaptive:  # it overshot: go back, and damp more
            caution *= _MORE_CAUTION
            copy(trial, descent.q)
            cost = _evaluate(descent, trial)[0]
        if converged:
            return CONVERGED
        if iteration % patience == 0:
            if descent.cost > _PROGRESS * checkpoint:
                break
            checkpoint = descent.cost
        if caution > _MOST_CAUTION:
            break
        squared = caution * _ERROR_DAMPING * cost if adaptive else descent.damping**2
        _damped_step(descent, trial, _linearise(descent), max(squared, _LEAST_DAMPING))
        largest = 1e-300
        for joint in range(len(trial)):
            largest = max(largest, abs(descent.step[joint]))
        add(trial, min(descent.step_size, descent.max_step / largest), descent.step)
        for joint in range(len(trial)):
            trial[joint] = clamp(trial[joint], descent.lower[joint], descent.upper[joint])
    return GAVE_UP
