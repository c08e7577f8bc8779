"""Where the base had best stand: a posture of the whole robot that has the tips at their aims, and the arm near rest.

    minimise  |the tips' weighted errors|^2 + sum of (the joint's way from rest / its range)^2 * a small cost

The base is all but free in it, whatever its wheels. One Gauss-Newton step a tick follows the aims as they move.
"""

import math
from typing import Annotated

from ..joints import Joints, offset_to, span_of
from ..maths.axes import turn_rows, way_to
from ..maths.linear import add, cholesky, cholesky_solve, clamp, copy, dot, fill, largest
from ..maths.spatial import Triple, column, compose, store, turn_into
from ..maths.tree import Tree, place, point_jacobian
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Pose, Spatial, Struct, struct
from ..tasks.tip import Tip
from .aims import leads_the_base
from .plane import COUNT, YAW

_WHOLE_RANGE = 0.12  # m of error that a joint's whole range costs as much as
_REST_BAND, _EASY_BAND = 0.25, 0.12  # of the range at each end: that no rest is in, and that costs more
_CRAMPED = 100.0  # times as much
_WARY = 1.2  # times that band, from which steps are as short as within it; or they would hop over its edge and back
_BASE_COST, _FIXED_COST = 1e-6, 1e6  # m^2 for each m or rad squared
_DAMPING, _ERROR_DAMPING = 1e-4, 0.1  # m^2 on a step of the arm, and for each m^2 of error
_LONGEST_STEP, _SETTLED = 0.5, 0.01  # rad or m
_BOLDER, _TIMID = 1.1, 0.02
_MOST_STEPS, _HEADINGS = 20, 4
_TRIAL_COST, _REACHED = 1e-5, 2e-4  # m^2: on a joint in a trial of the arm alone, and the most that it may end with
_GOOD, _LEAP = 0.005, 0.1  # m^2: a cost that needs no second attempt, and a rise in it that needs a new search


@struct
class Stance(Struct):
    q: PerJoint
    least: float = math.inf  # its cost, in m^2; infinite if there is no stance as yet
    stride: float  # the share of a step that is taken; it halves when they swing to and fro
    last_step: PerJoint
    # What the caller wishes.
    wish: PerJoint
    cost: PerJoint  # m^2 for each rad or m squared away from that

    tree: Tree
    normal: Annotated[Floats, "joints", "joints"]  # scratch, as is the rest
    step: PerJoint
    best: PerJoint
    pose: Pose
    error: Spatial
    jacobian: Annotated[Floats, 6, "joints"]


@kernel
def _within(joints: Joints, joint: int, position: float, band: float) -> float:
    inset = band * span_of(joints, joint)
    return clamp(position, joints.lower[joint] + inset, joints.upper[joint] - inset)


@kernel
def wish_for_rest(stance: Stance, joints: Joints, wheels: Joints, rest: Floats, q: Floats, base: Triple) -> None:
    """What cannot move is to stay at q, or at the `base`."""
    for joint in range(COUNT, len(q)):
        is_free = joints.in_use[joint] > 0.0 and span_of(joints, joint) > 0.0
        stance.wish[joint] = _within(joints, joint, rest[joint], _REST_BAND) if is_free else q[joint]
        stance.cost[joint] = (_WHOLE_RANGE / span_of(joints, joint)) ** 2 if is_free else _FIXED_COST
    store(stance.wish, 0, base)
    for joint in range(COUNT):
        is_parked = wheels.is_locked[YAW] if joint == YAW else wheels.is_locked[0] * wheels.is_locked[1]
        stance.cost[joint] = _FIXED_COST if is_parked else _BASE_COST


@kernel
def _add_tip(stance: Stance, tip: Tip, aim: Floats) -> float:
    """To the normal equations. Returns its squared error."""
    compose(stance.pose, stance.tree.node_in_base[tip.node], tip.tip_in_node)
    point_jacobian(stance.jacobian, stance.tree, tip.node, column(stance.pose, 3))
    way_to(stance.error, tip.axes, aim, stance.pose)
    if tip.axes.are_own:
        turn_rows(stance.jacobian, stance.pose)
        turn_into(stance.error, stance.pose)
    square = 0.0
    for axis in range(6 if tip.is_oriented else 3):
        weight, row = (tip.task.weight[axis] * tip.axes.controlled[axis]) ** 2, stance.jacobian[axis]
        add(stance.step, weight * stance.error[axis], row)
        for joint in range(len(row)):
            add(stance.normal[joint], weight * row[joint], row)
        square += weight * stance.error[axis] ** 2
    return square


@kernel
def _take_step(stance: Stance, aims: Floats, tips: list[Tip], joints: Joints) -> tuple[float, float]:
    """Returns its size, and the cost that it began with."""
    q, step, square = stance.q, stance.step, 0.0
    place(stance.tree, q)
    fill(step, 0.0)
    for joint in range(len(q)):
        fill(stance.normal[joint], 0.0)
    for index in range(len(aims)):
        square += _add_tip(stance, tips[index], aims[index]) if leads_the_base(tips[index]) else 0.0
    damping = _DAMPING + _ERROR_DAMPING * square
    for joint in range(len(q)):
        cost, way = stance.cost[joint], offset_to(joints, joint, stance.wish[joint], q[joint])
        cramp = _within(joints, joint, q[joint], _EASY_BAND) - q[joint]
        is_cramped = cost < _FIXED_COST and _within(joints, joint, q[joint], _WARY * _EASY_BAND) != q[joint]
        step[joint] += cost * (way + _CRAMPED * is_cramped * cramp)
        stance.normal[joint, joint] += cost * (1.0 + _CRAMPED * is_cramped) + damping * (0.1 if joint < COUNT else 1.0)
        square += cost * (way**2 + _CRAMPED * is_cramped * cramp**2)
    if not cholesky(stance.normal, len(q)):
        return 0.0, square
    cholesky_solve(stance.normal, len(q), step)
    size = largest(step)
    stance.stride = clamp(stance.stride * (0.5 if dot(step, stance.last_step) < 0.0 else _BOLDER), _TIMID, 1.0)
    copy(stance.last_step, step)
    add(q, stance.stride * min(_LONGEST_STEP / (size + 1e-300), 1.0), step)
    for joint in range(COUNT, len(q)):
        q[joint] = clamp(q[joint], joints.lower[joint], joints.upper[joint])
    return size, square


@kernel
def _settle(stance: Stance, aims: Floats, tips: list[Tip], joints: Joints) -> float:
    """Returns the cost."""
    cost, stance.stride = 0.0, 1.0
    fill(stance.last_step, 0.0)
    for _ in range(_MOST_STEPS):
        size, cost = _take_step(stance, aims, tips, joints)
        if size < _SETTLED:
            break
    return cost


@kernel
def _search(stance: Stance, aims: Floats, tips: list[Tip], joints: Joints, present: Floats) -> None:
    """From the wish. If that ends badly, from the arm's own posture, and from mid-range with the base turned."""
    stance.least = math.inf
    for attempt in range(2 + _HEADINGS):
        copy(stance.q, stance.wish)
        for joint in range(COUNT, len(present) if attempt else 0):
            is_own = attempt == 1 or stance.cost[joint] == _FIXED_COST
            stance.q[joint] = present[joint] if is_own else _within(joints, joint, stance.wish[joint], 0.5)
        stance.q[YAW] += max(attempt - 2, 0) * math.tau / _HEADINGS
        cost = _settle(stance, aims, tips, joints)
        if cost < stance.least - _GOOD or attempt == 0:
            stance.least = cost
            copy(stance.best, stance.q)
        if stance.least < _GOOD:
            break
    copy(stance.q, stance.best)


@kernel
def find_stance(stance: Stance, aims: Floats, tips: list[Tip], joints: Joints, present: Floats) -> None:
    """For the `aims` and the wishes. It goes on from the last, unless the aims have leapt."""
    cost = _take_step(stance, aims, tips, joints)[1] if stance.least < math.inf else math.inf
    if cost < stance.least + _LEAP:
        stance.least = cost
    else:
        _search(stance, aims, tips, joints, present)


@kernel
def is_within_reach(stance: Stance, aims: Floats, tips: list[Tip], joints: Joints, q: Floats, base: Triple) -> bool:
    """Whether the arm alone gets there from q, and is not cramped. The stance is scratch."""
    copy(stance.wish, q)
    store(stance.wish, 0, base)
    for joint in range(len(q)):
        stance.cost[joint] = _TRIAL_COST if joints.in_use[joint] > 0.0 and span_of(joints, joint) > 0.0 else _FIXED_COST
    copy(stance.q, stance.wish)
    return _settle(stance, aims, tips, joints) < _REACHED
