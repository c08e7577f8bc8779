"""One search for a route. It copies what it needs of a servo, so that it can run beside the steps."""

import functools
import math
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..angles import wrapped
from ..errors import CommandError, brief
from ..kernel.entries import entries
from ..kernel.guard.stop import HERE
from ..kernel.reference.joint_follower import AS_LOCKED
from ..kernel.route.goals import COLLIDES, OUT_OF_BOUNDS
from ..kernel.route.plan import FOUND, NEW, NO_GOAL, Plan
from ..kernel.route.timing import MOST_POINTS
from ..kernel.tasks.joints import ARRIVED
from ..model.poses import Matrix, as_pose
from ..model.robot import Robot
from .base import base_for
from .route import Route, no_route
from .setup import fill_tree, locked_mask, sizes_of, write_tuning
from .snapshot import Snapshot
from .tools import write_axes

if TYPE_CHECKING:
    from .core import Core

_PRECISION = 0.3  # of the tolerances, to which a goal is solved
_MAX_STEP = 1.0  # rad or m in one iteration of that
_WINDING = 1.5 * math.pi  # rad or m that a joint without limits may go


@functools.lru_cache(maxsize=16)
def _idle_plans(robot: Robot) -> list[Plan]:
    return []


def _new_plan(robot: Robot) -> Plan:
    plan = Plan(**sizes_of(robot) | {"points": MOST_POINTS, "rates": MOST_POINTS})
    space = plan.space
    fill_tree(space.world.tree, robot)
    fill_tree(plan.goals.descent.tree, robot)
    space.stop.probes[HERE].attach("tree", space.world.tree)
    space.stop.probes[HERE].is_used, space.stop.delay = True, 1.0
    descent, plan.goals.wraps[:] = plan.goals.descent, robot.model.wraps
    space.is_differential = robot.mobile == "differential"
    descent.damping, descent.step_size, descent.max_step = -1.0, 1.0, _MAX_STEP
    return plan


class Search:
    """Make it on the servo's thread, which is quick. Any one thread may then `run` it."""

    def __init__(self, core: "Core", target: Any, tip: str | None, joints: ArrayLike | None) -> None:
        arm, self._robot, self._settings = core.arm, core.robot, core.settings
        is_single = target is not None and not isinstance(target, Mapping)
        if (target is None) == (joints is None) or (tip is not None and not is_single):
            raise CommandError("a route needs one goal: a target, perhaps with its `tip`; `{tip: target}`; or `joints`")
        self._joints = None if joints is None else self._robot.model.joint_vector(joints, "a route's joints")
        self._targets = {} if target is None else self._read(core, {tip: target} if is_single else target)
        if not core.has_joints:
            raise CommandError("a route begins at the joints of the last step, so call `step` first")
        self._start, self._is_cancelled, self._refusal = core.estimate(), False, core.unprotected
        for name, (link, _) in core.grips().items():
            self._refusal = f"{brief(name)} is held in {brief(link)}, which a route would undo"
        self._limits = np.array([arm.joints.set_speed, arm.joints.set_acceleration, arm.joints.set_jerk])
        self._range = arm.joints.lower + arm.joints.margin, arm.joints.upper - arm.joints.margin
        self._is_locked, self._base = arm.joints.is_locked > 0, slice(self._robot.model.base_count)
        is_parked = locked_mask(self._robot, core.settings.locked_joints)[self._base].any()
        self._is_locked[self._base] = is_parked
        self._may_drive = bool(self._robot.mobile) and not is_parked
        if self._may_drive:  # its limits are in its own axes, and a route's in odom
            self._limits[:, :2] = self._limits[:, :2].min(axis=1, keepdims=True) * [[1.0], [0.5**0.5], [0.5**0.5]]
        self._tools = arm.bounds.node.copy(), arm.bounds.tip_in_node.copy()
        self._others = arm.tree.position.copy()
        self._scene = Snapshot(core.guard.table if core.guard and arm.guards_collisions else None)

    def _read(self, core: "Core", targets: Mapping[Any, Any]) -> dict[int, tuple[Matrix, Matrix, Matrix]]:
        """By tip: the pose, which axes are controlled, and which of those count for it."""
        read = {}
        for name, target in targets.items():
            index, (pose, is_oriented) = self._robot.model.tip_index(name), as_pose(target, "the target")
            controlled = core.arm.tips[index].axes.controlled.copy()
            if not (is_oriented or controlled[:3].any()):
                raise CommandError("a position was given, but this tip controls none of x, y and z")
            read[index] = pose, controlled, controlled * np.repeat([1.0, is_oriented], 3)
        if not read or len(read) < len(targets):
            raise CommandError("the target must name at least one tip, and none twice")
        return read

    def cancel(self) -> None:
        """From any thread: `run` returns within a few milliseconds."""
        self._is_cancelled = True

    def run(self, timeout: float) -> Route:
        """Python's other threads run meanwhile. The straight line is tried, however short the timeout."""
        deadline = time.monotonic() + timeout
        may_retry = self._may_drive and self._joints is None  # a pose is first sought with the base where it is
        route = self._search(self._start, deadline - 0.5 * timeout * may_retry, timeout)
        if route.found or not may_retry or self._refusal or self._is_cancelled:
            return route
        index, (target, _, counted) = next(iter(self._targets.items()))
        seed = base_for(self._robot, self._start, self._robot.tips[index], target, bool(counted[3:].all()))
        return self._search(seed, deadline, timeout)

    def _search(self, seed: Matrix, deadline: float, timeout: float) -> Route:
        """A mobile base stays, unless the seed or a goal's joints have it somewhere else."""
        lower, upper = self._free_range(seed)
        is_possible, remark = self._limit_joints(lower, upper)
        if self._refusal or not is_possible:
            return no_route(self._refusal or remark, len(lower))
        try:
            plan = _idle_plans(self._robot).pop()
        except IndexError:
            plan = _new_plan(self._robot)
        self._write(plan, lower, upper)
        plan.goals.seed[:] = seed
        work_on = entries().work_on
        while work_on(plan) < FOUND and time.monotonic() < deadline and not self._is_cancelled:
            pass
        route = self._route_of(plan, timeout, remark)
        Snapshot(None).write(plan.space.world)  # or it would keep a cloud alive
        _idle_plans(self._robot).append(plan)
        return route

    def _free_range(self, seed: Matrix) -> tuple[Matrix, Matrix]:
        """A joint that is locked, or that moves none of the tips that have a target, stays."""
        model, start, (lower, upper) = self._robot.model, self._start, self._range
        moves = np.full(len(start), not self._targets)
        for index in self._targets:
            moves[[each for each in model.kinematics.sources_moving(model.tips[index]) if each < len(start)]] = True
        moves &= ~self._is_locked
        goal = seed if self._joints is None else np.where(model.wraps, start, self._joints)
        is_near = self._joints is not None and np.abs(model.way_to(self._joints, start)[self._base]).sum() <= AS_LOCKED
        moves[self._base] &= not is_near and (self._joints is not None or seed is not self._start)
        lower = np.where(lower > -1e3, lower, np.minimum(start, goal) - _WINDING)
        upper = np.where(upper < 1e3, upper, np.maximum(start, goal) + _WINDING)
        return np.where(moves, np.minimum(lower, start), start), np.where(moves, np.maximum(upper, start), start)

    def _limit_joints(self, lower: Matrix, upper: Matrix) -> tuple[bool, str]:
        """Bring a goal that is a posture within the range. Returns whether it may be had, and why not in full."""
        if self._joints is None:
            return True, ""
        robot, start, way = self._robot, self._start, self._joints - self._start
        goal = np.where(robot.model.wraps & (np.abs(way) > math.pi), start + wrapped(way), self._joints)
        self._joints = np.clip(goal, lower, upper)
        short = np.abs(goal - self._joints) - np.where(lower == upper, AS_LOCKED, ARRIVED)
        is_denied = (short > 0.0) & (self._is_locked | (np.clip(goal, robot.limits.lower, robot.limits.upper) != goal))
        joint = int(np.argmax(is_denied if is_denied.any() else short))
        name = f"joint {brief(robot.joint_names[joint])}"
        if is_denied[joint]:
            why = "locked" if self._is_locked[joint] else f"kept within {lower[joint]:.4g} to {upper[joint]:.4g}"
            return False, f"out of reach: {name} is {why}"
        return True, f"it ends short of the goal, as {name} keeps its `limit_margin`" if short[joint] > 0.0 else ""

    def _write(self, plan: Plan, lower: Matrix, upper: Matrix) -> None:
        space, goals, descent, settings = plan.space, plan.goals, plan.goals.descent, self._settings
        plan.stage, space.world.start[:], space.world.clearance = NEW, self._start, settings.clearance
        space.lower[:] = descent.lower[:] = lower
        space.upper[:] = descent.upper[:] = upper
        descent.is_locked[:] = lower == upper
        space.world.tree.position[:] = descent.tree.position[:] = self._others
        self._scene.write(space.world)
        write_tuning(space.tuning, settings)
        space.bounds.any_is_set, (space.bounds.node[:], space.bounds.tip_in_node[:]) = True, self._tools
        plan.schedule.speed[:], plan.schedule.acceleration[:], plan.schedule.jerk[:] = self._limits
        descent.position_tolerance = _PRECISION * settings.position_tolerance
        descent.orientation_tolerance = _PRECISION * settings.orientation_tolerance
        descent.goal_count, goals.joints[:] = len(self._targets), 0.0 if self._joints is None else self._joints
        for place, (index, (pose, controlled, counted)) in enumerate(self._targets.items()):
            goal = descent.goals[place]
            goal.node, goal.tip_in_node[:], goals.target[place] = self._tools[0][index], self._tools[1][index], pose
            goal.weight[:] = counted * np.repeat([1.0, settings.rotation_weight], 3)
            write_axes(goal.axes, controlled > 0.0, settings.axes_frame)

    def _route_of(self, plan: Plan, timeout: float, remark: str) -> Route:
        points, goals = plan.schedule.points, plan.goals
        if plan.stage == FOUND:
            arrays = (each[: points.last + 1].copy() for each in (points.time, points.position, points.velocity))
            return Route(True, remark, *arrays)
        if goals.best_outcome == COLLIDES:
            first, second = map(brief, self._scene.names(goals.failed_pair))
            reason = f"the goal collides: {first} would be within the clearance of {second}"
        elif goals.best_outcome == OUT_OF_BOUNDS:
            reason = "the goal is outside the `workspace`, or beyond `max_tilt`"
        elif plan.stage == NO_GOAL:
            reason = "out of reach: no posture within the joints' limits has that pose"
        else:
            reason = "the search was cancelled" if self._is_cancelled else f"no way was found in time ({timeout:g} s)"
        return no_route(reason, len(self._start))
