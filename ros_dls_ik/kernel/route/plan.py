"""The search for one route, in slices, so that its caller can watch the clock. It reads like `docs/routes.md`."""

import math

from ..maths.linear import copy, fill
from ..runtime.compiler import frees_lock, kernel
from ..runtime.struct import Struct, struct
from .goals import Goals, best_goal, draw_line, seek_goal
from .shortening import Way, shorten
from .space import Space, is_line_open, next_corner, note_bounds
from .sweep import NOTE_GOAL, NOTE_START, look_at_posture
from .timing import Schedule, time_way
from .trees import FROM_GOALS, FROM_START, Trees, grow, is_full, plant
from .world import COMFORT, arrange

NEW, SEARCHING, FOUND, NO_GOAL = range(4)
_SLICE = 100_000  # of work: a millisecond or two
_FIRST_ATTEMPTS, _LATER_ATTEMPTS, _MOST_ATTEMPTS = 16, 4, 1500  # at a goal: before any search, in a spell, and in vain
_AS_GOOD = 1.0  # rad of cost, within which goals join the search together
_MOST_LEGS = 8  # three, but for rounding
_SPELL = 40  # turns of the trees, after which another goal joins
_SQUEEZE = 0.9  # of the comfort, that is left after a spell


@struct
class Plan(Struct):
    stage: int
    space: Space
    goals: Goals
    trees: Trees
    turns: int
    way: Way
    schedule: Schedule


@kernel
def _begin(plan: Plan) -> None:
    space, world, goals = plan.space, plan.space.world, plan.goals
    arrange(world)
    goals.attempts = goals.count = goals.best_outcome = plan.turns = plan.trees.count[0] = plan.trees.count[1] = 0
    for row in range(len(goals.descent.gram)):
        fill(goals.descent.gram[row], 0.0)
    space.random, world.comfort, plan.stage = 123456789, COMFORT, SEARCHING
    note_bounds(space, world.start, True)
    look_at_posture(world, world.start, NOTE_START)
    plant(plan.trees, FROM_START, world.start)


@kernel
def _go_straight(plan: Plan, goal: int) -> None:
    """The joints to a goal, or with -1 the tips to their targets. A straight way is worth having with no comfort."""
    space, world, way = plan.space, plan.space.world, plan.way
    comfort, world.comfort = world.comfort, 0.0
    if goal < 0:
        way.count = draw_line(way.corner, plan.goals, space)
    else:
        copy(way.corner[0], world.start)
        way.count, is_there = 1, False
        while way.count and not is_there:
            last, new = way.corner[way.count - 1], way.corner[way.count]
            is_there = next_corner(new, space, last, plan.goals.posture[goal])
            way.count = way.count + 1 if way.count < _MOST_LEGS and is_line_open(space, last, new) else 0
    world.comfort = 0.0 if way.count else comfort


@kernel
def _add_goals(plan: Plan) -> None:
    """The best that is not in use, and those about as good."""
    goals = plan.goals
    goal = best_goal(goals)
    worst = goals.cost[max(goal, 0)] + _AS_GOOD
    while goal >= 0 and goals.cost[goal] <= worst and plan.way.count == 0 and not is_full(plan.trees):
        goals.cost[goal] = math.inf
        look_at_posture(plan.space.world, goals.posture[goal], NOTE_GOAL)
        note_bounds(plan.space, goals.posture[goal], False)
        plant(plan.trees, FROM_GOALS, goals.posture[goal])
        _go_straight(plan, goal)
        goal = best_goal(goals)


@kernel
def _take_turn(plan: Plan) -> None:
    goals, trees, space = plan.goals, plan.trees, plan.space
    is_pose = goals.descent.goal_count > 0
    if goals.count == 0 or (is_pose and goals.attempts < _FIRST_ATTEMPTS):
        seek_goal(goals, space)
        plan.stage = NO_GOAL if goals.count == 0 and goals.attempts > _MOST_ATTEMPTS * is_pose else SEARCHING
        return
    if is_full(trees):
        trees.count[FROM_START], trees.count[FROM_GOALS] = 1, 0
        for goal in range(goals.count):
            if goals.cost[goal] == math.inf:
                plant(trees, FROM_GOALS, goals.posture[goal])
    if plan.turns % _SPELL == 0:
        for _ in range(_LATER_ATTEMPTS if is_pose and plan.turns else 0):
            seek_goal(goals, space)
        space.world.comfort *= _SQUEEZE if plan.turns else 1.0
        _add_goals(plan)
    plan.turns += 1
    if plan.way.count == 0 and not is_full(trees):
        plan.way.count = grow(plan.way.corner, trees, space)
        if plan.way.count:
            shorten(plan.way, space)


@frees_lock
def work_on(plan: Plan) -> int:
    """For one slice. Returns the stage."""
    if plan.stage == NEW:
        _begin(plan)
        _go_straight(plan, -1)
    until = plan.space.world.work + _SLICE
    while plan.way.count == 0 and plan.stage == SEARCHING and plan.space.world.work < until:
        _take_turn(plan)
    if plan.way.count:
        time_way(plan.schedule, plan.way, plan.space)
        plan.stage = FOUND
    return plan.stage
