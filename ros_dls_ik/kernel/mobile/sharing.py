"""How the base and the arm share the tasks' rows. With A the arm's columns, B the base's, and x what is asked:

    base velocity u:  minimise |N (B u - x)|^2 + a small cost * |u - the velocity that it would like|^2
    the arm's makeup = -inverse(A) B (the base's real velocity, less what only the base can do)

N keeps the directions that the arm lacks, such as a Stretch's forward one. It is exactly zero for an arm that has them
all, so that arm does the fine work alone. The base is late, so the makeup goes by its odometry and not by u.
"""

import math
from typing import Annotated

from ..estimate.response import CAUTION
from ..guard.braking import BRAKING_SHARE, approach_speed
from ..joints import Joints, room_toward, span_of
from ..maths.linear import add, cholesky, cholesky_solve, clamp, copy, dot, fill, norm, put
from ..maths.spatial import Triple, inner, minus, plus, scaled, store, triple
from ..maths.svd import Svd, decompose
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from ..solve.problem import Level, PerRow, Problem
from ..tasks.rows import Task
from ..tuning import twist_scale
from .plane import COUNT, YAW, size_of
from .steering import EASING
from .wheels import Wheels

LACKING, WEAK = 0.1, 0.5  # of the damping threshold, below which the arm is of no use, and makes up for less
_RIDE = 0.85  # of the caps, up to which a tip may ride on the base
_LEAST_LEVERAGE = 0.2  # m that a tip gains for each m of the base; from twice that, the base does its part in full
_MOST = 2.0  # times what the tips are asked, that the base may move for them
_SLIGHT = 1e-6
_HOLDING, _FREEING = 0.05, 1.0  # s in which a joint at its limit ceases to count, and in which it counts again
_CREEPING = 0.04  # of its range
_COST, _TURN_COST = 0.0003, 0.007  # m^2 for each m or rad squared


@struct
class Sharing(Struct):
    svd: Svd
    lacking: float  # of the damping threshold, below which the arm lacks a direction
    usual_freedom: PerJoint  # as in the arm's solve
    held: PerJoint  # rises to 1 while a limit holds a joint back
    freedom: PerJoint
    columns: Annotated[Floats, COUNT, "rows"]  # B
    lacked: Annotated[Floats, COUNT, "rows"]  # N B, for the ways in which the base may move
    feed: PerRow  # less what only the base can do
    turn: float  # rad/s by which the base would do the feed that the arm lacks, however little that gains
    twists: PerRow  # the feeds of the tasks that keep a line
    line: PerRow  # N times that, of unit length
    across: float  # the weight that N has across that
    row: PerRow  # scratch
    weighted: PerRow
    part: Annotated[Floats, COUNT]


@kernel
def _gain(problem: Problem, sigma: float, least: float) -> float:
    return sigma / max(sigma, least * problem.rule.threshold) ** 2


@kernel
def has_line(task: Task) -> bool:
    return task.line_rows > 0 and norm(task.line) > 0.0


@kernel
def _keep_lacked(out: Floats, sharing: Sharing, problem: Problem) -> None:
    """out = N out"""
    svd = sharing.svd
    for k in range(svd.size):
        add(out, -svd.sigma[k] * _gain(problem, svd.sigma[k], sharing.lacking) * dot(svd.left[k], out), svd.left[k])


@kernel
def _weigh(out: Floats, sharing: Sharing) -> None:
    along = dot(sharing.line, out)
    put(out, sharing.across, out)
    add(out, (1.0 - sharing.across) * along, sharing.line)


@kernel
def _find_line(sharing: Sharing, problem: Problem, level: Level) -> None:
    """As for the arm, a twist gives up speed and not direction."""
    fill(sharing.row, 0.0)
    for row in range(level.size):
        task, axis = problem.tasks[level.row_task[row]], level.row_axis[row]
        sharing.row[row] = task.metric[axis] * task.feed[axis] * has_line(task)
    whole, sharing.across = norm(sharing.row), 1.0
    copy(sharing.twists, sharing.row)
    _keep_lacked(sharing.row, sharing, problem)
    if norm(sharing.row) > _SLIGHT * whole:
        put(sharing.line, 1.0 / norm(sharing.row), sharing.row)
        sharing.across = math.sqrt(problem.tuning.line_weight)


@kernel
def note_limits(sharing: Sharing, joints: Joints, q: Floats) -> None:
    """At the end of a tick. A joint that still creeps toward its limit stays held."""
    for joint in range(len(sharing.held)):
        is_free = room_toward(joints, joint, q[joint], joints.velocity[joint]) > _CREEPING * span_of(joints, joint)
        change = joints.timing.elapsed * (1.0 / _HOLDING if joints.at_limit[joint] else -1.0 / _FREEING * is_free)
        sharing.held[joint] = clamp(sharing.held[joint] + change, 0.0, 1.0)


@kernel
def split_rows(
    sharing: Sharing, problem: Problem, level: Level, wheels: Wheels, carried: float, driving: float
) -> None:
    """Of all commanded tips. Puts the base's cost into its projection.

    A base that is `driving`, from 0 to 1, does not count on the arm where that makes up for less.
    """
    svd, qp, sharing.lacking = sharing.svd, wheels.qp, LACKING + driving * (WEAK - LACKING)
    for joint in range(len(sharing.freedom)):
        sharing.freedom[joint] = sharing.usual_freedom[joint] * (1.0 - sharing.held[joint]) ** 2
    for way in range(COUNT):
        fill(sharing.columns[way], 0.0)
    for row in range(level.size):
        task, axis = problem.tasks[level.row_task[row]], level.row_axis[row]
        for joint in range(len(sharing.freedom)):
            svd.matrix[row, joint] = task.metric[axis] * task.jacobian[axis, joint] * sharing.freedom[joint]
        for way in range(COUNT):
            sharing.columns[way, row] = (1.0 - carried) * task.metric[axis] * task.base_columns[axis, way]
    decompose(svd, level.size)
    for k in range(level.size):  # a larger task may have left entries there
        for row in range(level.size, len(sharing.row)):
            svd.left[k, row] = 0.0
    _find_line(sharing, problem, level)
    for way in range(COUNT):
        put(sharing.lacked[way], qp.freedom[way] * (wheels.foreign_for == 0.0), sharing.columns[way])
        _keep_lacked(sharing.lacked[way], sharing, problem)
        _weigh(sharing.lacked[way], sharing)
        for other in range(way + 1):
            qp.factor[way, other] = dot(sharing.lacked[way], sharing.lacked[other])
        qp.factor[way, way] += _TURN_COST if way == YAW else _COST
    cholesky(qp.factor, COUNT)


@kernel
def only_by_base(sharing: Sharing, problem: Problem, wheels: Wheels) -> Triple:
    """The motion of the base that does what the arm lacks of `row`. It leaves N times that there."""
    _keep_lacked(sharing.row, sharing, problem)
    copy(sharing.weighted, sharing.row)
    _weigh(sharing.weighted, sharing)
    for way in range(COUNT):
        sharing.part[way] = dot(sharing.lacked[way], sharing.weighted)
    cholesky_solve(wheels.qp.factor, COUNT, sharing.part)
    return triple(sharing.part, 0)


@kernel
def _of_tasks(sharing: Sharing, problem: Problem, level: Level, wheels: Wheels, is_feed: bool) -> Triple:
    """An arm that has run out gets no help where the base has little leverage, as upward: it would only rock."""
    fill(sharing.row, 0.0)
    for row in range(level.size):
        task, axis = problem.tasks[level.row_task[row]], level.row_axis[row]
        sharing.row[row] = task.metric[axis] * (task.feed[axis] if is_feed else task.error[axis])
    most = _MOST * norm(sharing.row)
    motion = only_by_base(sharing, problem, wheels)
    gained, sharing.turn = 0.0, motion[YAW] if is_feed else sharing.turn
    for way in range(COUNT):
        gained += motion[way] * dot(sharing.columns[way], sharing.row)
    leverage = gained / (size_of(motion) * norm(sharing.row) + 1e-300)
    is_by_build = sharing.svd.sigma[max(level.rank, 1) - 1] > WEAK * problem.rule.threshold
    share = 1.0 if is_by_build else clamp(leverage / _LEAST_LEVERAGE - 1.0, 0.0, 1.0)
    return scaled(min(share, most / (size_of(motion) + 1e-300)), motion)


@kernel
def add_drag(rows: Floats, sharing: Sharing, motion: Triple) -> None:
    """rows += B motion"""
    for way in range(COUNT):
        add(rows, motion[way], sharing.columns[way])


@kernel
def spare_part(sharing: Sharing, problem: Problem, wheels: Wheels, motion: Triple) -> Triple:
    """Of a motion of the base: what the arm can make up for."""
    fill(sharing.row, 0.0)
    add_drag(sharing.row, sharing, motion)
    return minus(motion, only_by_base(sharing, problem, wheels))


@kernel
def solve_for_arm(out: Floats, sharing: Sharing, problem: Problem, rows: Floats, least: float) -> None:
    svd = sharing.svd
    fill(out, 0.0)
    for k in range(svd.size):
        add(out, _gain(problem, svd.sigma[k], least) * dot(svd.left[k], rows), svd.right[k])
    for joint in range(len(out)):
        out[joint] *= sharing.freedom[joint]


@kernel
def find_makeup(out: Floats, sharing: Sharing, problem: Problem, wheels: Wheels, motion: Triple, least: float) -> None:
    """out = the base's motion, and the arm's that makes up for it; but not for what the tips ask for anyway.

    It fades below the `least` share of the damping threshold.
    """
    spare, unasked = spare_part(sharing, problem, wheels, motion), sharing.row
    fill(unasked, 0.0)
    add_drag(unasked, sharing, spare)
    asked = dot(unasked, sharing.feed) / (dot(sharing.feed, sharing.feed) + 1e-300)
    add(unasked, -clamp(asked, 0.0, 1.0), sharing.feed)
    solve_for_arm(out, sharing, problem, unasked, least)
    put(out, -1.0, out)
    store(out, 0, motion)


@kernel
def _note_ride(sharing: Sharing, problem: Problem, level: Level, by_base: Triple) -> None:
    """It stays under the caps, so that a base may go faster than the tips, and catch up."""
    fill(sharing.feed, 0.0)
    for row in range(level.size):
        task, axis = problem.tasks[level.row_task[row]], level.row_axis[row]
        put(problem.twist, 1.0 / _RIDE, task.feed)
        spare = task.feed[axis] - inner(triple(task.base_columns[axis], 0), by_base)
        sharing.feed[row] = twist_scale(problem.tuning, problem.twist) * task.metric[axis] * spare


@kernel
def take_own_part(
    sharing: Sharing,
    problem: Problem,
    level: Level,
    wheels: Wheels,
    lag: float,
    carried: float,
    trust: float,
    pace: float,
) -> Triple:
    """The base's velocity for what the arm lacks, which answers after its `lag`. The tasks keep the rest,
    and all of their error as `trust` in the base is lost.

    A twist keeps all its feed, so that the arm waits for the base and the tip stays on its line. The `pace` is for
    the feeds alone: a base that is slowed still helps a tip back onto its line.
    """
    feed, error = _of_tasks(sharing, problem, level, wheels, True), _of_tasks(sharing, problem, level, wheels, False)
    ahead = minus(triple(wheels.estimator.response.under_way, 0), scaled(lag, triple(wheels.motion, 0)))
    on_time = clamp(inner(ahead, feed) / (inner(feed, feed) + 1e-300), 0.0, CAUTION * wheels.state.lag)
    ahead = minus(ahead, scaled(on_time, feed))  # the tips' reference moves on too
    left, rate = minus(error, minus(ahead, spare_part(sharing, problem, wheels, ahead))), math.inf
    for way in range(COUNT):
        braking, distance = BRAKING_SHARE * wheels.joints.max_acceleration[way], abs(left[way]) + 1e-100
        rate = min(rate, approach_speed(distance, braking, EASING) / distance)
    _note_ride(sharing, problem, level, scaled(1.0 - carried, feed))
    for row in range(level.size):
        task, axis = problem.tasks[level.row_task[row]], level.row_axis[row]
        lever = scaled(1.0 - carried, triple(task.base_columns[axis], 0))
        if not has_line(task):
            task.error[axis] -= trust * inner(lever, error)
            task.feed[axis] -= inner(lever, feed)
        rate = min(rate, task.closing_rate)
    return plus(scaled(pace, feed), scaled(rate, left))


@kernel
def leave_to_arm(
    sharing: Sharing, problem: Problem, level: Level, wheels: Wheels, makeup: Floats, carried: float
) -> None:
    """Take what the base and the `makeup` do to the tips off their feeds."""
    motion = triple(makeup, 0)
    spare = spare_part(sharing, problem, wheels, motion)
    for row in range(level.size):
        task, axis = problem.tasks[level.row_task[row]], level.row_axis[row]
        lever = scaled(1.0 - carried, triple(task.base_columns[axis], 0))
        counted = motion if has_line(task) else spare
        task.ride[axis] = inner(lever, counted) + dot(task.jacobian[axis], makeup)
        task.feed[axis] -= task.ride[axis]
