"""The one factor on the solved velocity. Slowing all joints alike keeps its direction, and every row."""

import math

from ..estimate.state import State
from ..maths.inequalities import share_within
from ..maths.linear import add, copy, distance, dot, norm, put
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from ..status import SPEED_LIMIT
from ..tuning import twist_scale
from .problem import Problem

_AVERAGING = 0.2  # s, over which trembling cancels
_TREMBLING = 2.0  # times its mean change a tick, below which that average is nothing; twice as much wakes the arm


@struct
class Rest(Struct):
    last_velocity: PerJoint  # as solved
    mean_velocity: PerJoint
    mean_change: float
    is_resting: bool


@kernel
def cap_scale(problem: Problem, velocity: Floats) -> float:
    """The factor up to 1 that keeps every tip within the caps on its speed."""
    scale = 1.0
    for tip in range(len(problem.tip_jacobians) if problem.is_capped else 0):
        for axis in range(6):
            problem.twist[axis] = dot(problem.tip_jacobians[tip, axis], velocity)
        scale = min(scale, twist_scale(problem.tuning, problem.twist))
    return scale


@kernel
def task_scale(problem: Problem, velocity: Floats) -> float:
    """Likewise, if a way round a bound has made a task of the top level faster than its `most_speed`.

    Where position ranks first, only that counts: an arm with few joints has to turn its tool to move it.
    """
    if problem.level_count <= problem.tie_levels:
        return 1.0
    top, scale = problem.levels[problem.tie_levels], 1.0
    square, cross, riding = 1e-300, 0.0, 0.0  # of |scale * own + ride|^2
    for row in range(top.size):
        task, axis = problem.tasks[top.row_task[row]], top.row_axis[row]
        if task.most_speed < math.inf:
            own, ride = task.metric[axis] * dot(task.jacobian[axis], velocity), task.metric[axis] * task.ride[axis]
            square, cross, riding = square + own * own, cross + own * ride, riding + ride * ride
            if row + 1 == top.size or top.row_task[row + 1] != top.row_task[row]:
                slowest = -cross / square
                beyond = math.sqrt(max(slowest * slowest + (task.most_speed**2 - riding) / square, 0.0))
                scale = min(scale, max(slowest + beyond, 0.0))
                square, cross, riding = 1e-300, 0.0, 0.0
    return scale


@kernel
def is_at_rest(rest: Rest, velocity: Floats, is_blocked: bool, seconds: float) -> bool:
    """Whether a blocked arm would only tremble, and so is better off standing."""
    weight = seconds / (_AVERAGING + seconds)
    put(rest.mean_velocity, 1.0 - weight, rest.mean_velocity)
    add(rest.mean_velocity, weight, velocity)
    change = distance(velocity, rest.last_velocity) - rest.mean_change
    rest.mean_change += 0.0 if rest.is_resting else weight * change  # resting ends the trembling, but not its cause
    copy(rest.last_velocity, velocity)
    rest.is_resting = is_blocked and norm(rest.mean_velocity) < (1 + rest.is_resting) * _TREMBLING * rest.mean_change
    return rest.is_resting


@kernel
def add_makeup(velocity: Floats, problem: Problem, state: State) -> None:
    """As much of it as the rows and the caps allow; the state then has that much. It needs no leash."""
    put(state.makeup, share_within(problem.rows, velocity, state.makeup, SPEED_LIMIT), state.makeup)
    add(velocity, 1.0, state.makeup)
    scale = cap_scale(problem, velocity)
    put(velocity, scale, velocity)
    put(state.makeup, scale, state.makeup)
