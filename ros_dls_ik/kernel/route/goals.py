"""The postures that a route may end in, and the straight line of the tips to their targets."""

import math
from typing import Annotated

from ..descent import CONVERGED, Descent, descend
from ..joints import within_half_a_turn
from ..maths.axes import keep_controlled, way_to
from ..maths.linear import clamp, copy, distance
from ..maths.spatial import compose, copy_pose, displace, length, triple
from ..maths.tree import place
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Ints, PerJoint, Struct, struct
from .space import AS_GOAL, Space, is_inside, is_line_open, pull_inside, uniform
from .sweep import TEST_GOAL, look_at_posture

OUT_OF_REACH, OUT_OF_BOUNDS, COLLIDES, VALID = range(4)  # how near an attempt came
MOST_GOALS = 64
_BUDGET, _PATIENCE, _DESCENT_WORK = 100, 4, 60  # iterations of one attempt, and the work of each
_PULLS = 12  # times that a solution is brought within the bounds, and solved again
_SPREAD = 0.15  # rad or m by which each attempt may begin further from the start
_SAME = 0.15  # rad or m, within which two solutions are one
_CRAMPED = 0.3  # rad or m from a limit, within which a joint costs up to 1 rad of travel
_SINGULAR, _MOST_SINGULAR = 0.03, 1.5  # m, the weakest gain that costs as much; and the most that it may cost
_LINE_STEP, _LINE_TURN = 0.02, 0.08  # m and rad between the points of a line
_LINE_LEAP = 0.3  # rad or m of the joints in one such step, from which they are whipping past a singularity

_descend = kernel(descend)


@struct
class Goals(Struct):
    descent: Descent  # it has no goals if the target is a posture
    target: Annotated[Floats, "tips", 4, 4]
    origin: Annotated[Floats, "tips", 4, 4]  # where each tip starts
    way: Annotated[Floats, "tips", 6]
    joints: PerJoint
    seed: PerJoint  # the start, but with a mobile base near the target
    wraps: Annotated[Ints, "joints"]

    attempts: int
    count: int
    posture: Annotated[Floats, MOST_GOALS, "joints"]
    cost: Annotated[Floats, MOST_GOALS]  # rad; infinite once it is in use
    best_outcome: int
    failed_pair: int  # of the first solution that collided


@kernel
def _solve(goals: Goals, space: Space) -> bool:
    is_solved = _descend(goals.descent, _BUDGET, _PATIENCE) == CONVERGED
    space.world.work += _DESCENT_WORK * goals.descent.iterations
    return is_solved


@kernel
def _cost(goals: Goals, space: Space, q: Floats) -> float:
    """In rad: the way there, and more near a limit or a singularity, which the descent's last pivots show."""
    cost, softest = distance(q, space.world.start), 0.0
    for joint in range(len(q)):
        span = min(_CRAMPED, 0.25 * (space.upper[joint] - space.lower[joint]))
        if span > 0.0:
            cost += max(1.0 - min(q[joint] - space.lower[joint], space.upper[joint] - q[joint]) / span, 0.0)
    for row in range(len(goals.descent.gram)):
        softest = max(softest, goals.descent.gram[row, row])
    return cost + min(_SINGULAR * softest, _MOST_SINGULAR)


@kernel
def _judge(goals: Goals, space: Space, q: Floats) -> int:
    if not is_inside(space, q, AS_GOAL):
        return OUT_OF_BOUNDS
    comfort, space.world.comfort = space.world.comfort, 0.0
    is_clear = look_at_posture(space.world, q, TEST_GOAL)
    space.world.comfort = comfort
    if not is_clear and goals.best_outcome < COLLIDES:
        goals.failed_pair = space.world.failed_pair
    return VALID if is_clear else COLLIDES


@kernel
def _attempt(goals: Goals, space: Space) -> int:
    """Leaves its posture in the descent. The first begins at the seed, and the next ones ever further from it."""
    q, start, seed, spread = goals.descent.q, space.world.start, goals.seed, _SPREAD * goals.attempts
    if goals.descent.goal_count == 0:
        copy(q, goals.joints)
        return _judge(goals, space, q)
    for index in range(goals.descent.goal_count):
        copy_pose(goals.descent.goals[index].target, goals.target[index])
    for joint in range(len(q)):
        low, high = max(space.lower[joint], seed[joint] - spread), min(space.upper[joint], seed[joint] + spread)
        q[joint] = clamp(low + uniform(space) * (high - low), low, high)
    for pull in range(_PULLS):
        if not _solve(goals, space):
            return OUT_OF_BOUNDS if pull else OUT_OF_REACH
        for joint in range(len(q)):
            if goals.wraps[joint]:
                q[joint] = start[joint] + within_half_a_turn(q[joint] - start[joint])
        if is_inside(space, q, AS_GOAL):
            return _judge(goals, space, q)
        pull_inside(space, q)
    return OUT_OF_BOUNDS


@kernel
def seek_goal(goals: Goals, space: Space) -> None:
    """One attempt. It is kept if it is valid and new."""
    outcome, q = _attempt(goals, space), goals.descent.q
    goals.attempts, goals.best_outcome = goals.attempts + 1, max(goals.best_outcome, outcome)
    if outcome == VALID and goals.count < MOST_GOALS:
        for index in range(goals.count):
            if distance(q, goals.posture[index]) < _SAME:
                return
        copy(goals.posture[goals.count], q)
        goals.cost[goals.count] = _cost(goals, space, q)
        goals.count += 1


@kernel
def best_goal(goals: Goals) -> int:
    """Of those that are not in use; -1 for none."""
    best, least = -1, math.inf
    for index in range(goals.count):
        if goals.cost[index] < least:
            best, least = index, goals.cost[index]
    return best


@kernel
def _find_ways(goals: Goals, start: Floats) -> int:
    """Returns the steps that they take."""
    descent, steps = goals.descent, 1.0
    place(descent.tree, start)
    for index in range(descent.goal_count):
        goal, origin, way = descent.goals[index], goals.origin[index], goals.way[index]
        compose(origin, descent.tree.node_in_base[goal.node], goal.tip_in_node)
        way_to(way, goal.axes, goals.target[index], origin)
        keep_controlled(way, goal.axes, origin)
        for axis in range(3, 6):
            way[axis] *= goal.weight[3] + goal.weight[4] + goal.weight[5] > 0.0
        steps = max(steps, length(triple(way, 0)) / _LINE_STEP, length(triple(way, 3)) / _LINE_TURN)
    return math.ceil(steps)


@kernel
def draw_line(out: Floats, goals: Goals, space: Space) -> int:
    """Postures from the start that take every tip straight to its target. Returns how many; 0 if that does not work."""
    descent, steps = goals.descent, _find_ways(goals, space.world.start)
    is_driven = descent.tree.base_count > 0 and space.lower[0] < space.upper[0]  # the arm would only strain ahead
    if descent.goal_count == 0 or steps >= len(out) or is_driven:
        return 0
    copy(descent.q, space.world.start)
    copy(out[0], descent.q)
    for step in range(1, steps + 1):
        for index in range(descent.goal_count):
            copy_pose(descent.goals[index].target, goals.origin[index] if step < steps else goals.target[index])
            displace(descent.goals[index].target, goals.way[index], step / steps * (step < steps))
        if not _solve(goals, space) or distance(descent.q, out[step - 1]) > _LINE_LEAP:
            return 0
        copy(out[step], descent.q)
        if not is_line_open(space, out[step - 1], out[step]):
            return 0
    return steps + 1 if _judge(goals, space, descent.q) == VALID else 0
