"""The public `solve_ik`."""

import functools
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import CommandError, SettingError, brief
from ..kernel.descent import CONVERGED, NOT_A_POSE, Descent
from ..kernel.entries import entries
from ..model.allowed import read_contacts
from ..model.obstacles import Obstacle, check_obstacles
from ..model.poses import Matrix, as_pose
from ..model.robot import Robot
from ..spec import Checked, like, setting
from .clearance import clearance_for
from .settings import AXES, Settings, split_axes
from .setup import fill_tree, locked_mask, sizes_of
from .tools import tools_in_tips, write_axes

_PATIENCE = 4  # iterations, while restarts are to be had
_POLISH = 100  # iterations kept back to settle the best effort
_MAX_STEP = 1.0  # rad or m
_OF_COLLISIONS = ("tool_offset", "floor", "self_collision", "clearance")
_PARTIAL_RESTARTS = 3  # of the worst tip's own joints, between two of all joints


@dataclass(frozen=True, kw_only=True)
class IkOptions(Checked):
    """The keywords of `solve_ik`."""

    position_tolerance: float = setting(1e-5, float, "Distance that counts as converged.", "m", 0.0)
    orientation_tolerance: float = setting(1e-5, float, "Angle that counts as converged.", "rad", 0.0)
    max_iterations: int = setting(10_000, int, "Over all attempts.", "", 0, 1e9)
    timeout: float = setting(math.inf, float, "No attempt starts after this.", "s", 0.0)
    restarts: bool = setting(True, bool, "Try random postures; off, the answer stays on the seed's branch.")
    random_seed: int = setting(0, int, "Chooses those postures.", "", 0, 2**63)
    damping: float = setting(-1.0, float, "A fixed lambda; negative lets it follow the error.", "m", -1.0, 1e3)
    step_size: float = setting(1.0, float, "Factor on each step.", "", 1e-9, 2.0)
    axes: Sequence[str] = like(Settings, "axes")
    axes_frame: str = like(Settings, "axes_frame")
    tool_offset: Sequence[float] = like(Settings, "tool_offset")
    locked_joints: Sequence[str] = like(Settings, "locked_joints")
    rotation_weight: float = like(Settings, "rotation_weight")
    self_collision: bool = like(Settings, "self_collision")
    clearance: float = like(Settings, "clearance")
    floor: float = like(Settings, "floor")


class IkResult(NamedTuple):
    """What `solve_ik` found. Unless it `converged`, `q` is the best effort.

    `residual` is in m, over all tips, with angles times `rotation_weight`. The two errors are those of the worst tip,
    in m and rad.
    """

    q: Matrix
    converged: bool
    residual: float
    iterations: int
    position_error: float
    orientation_error: float

    def copy(self) -> "IkResult":
        """The same, with an array of its own."""
        return self._replace(q=self.q.copy())


_DEFAULTS = IkOptions()


class _Solver:
    """One robot's memory for `solve_ik`."""

    def __init__(self, robot: Robot) -> None:
        self.lock, self._robot, self._descend = threading.Lock(), robot, entries().descend
        self._descent = descent = Descent(**sizes_of(robot))
        fill_tree(descent.tree, robot)
        self._movers = [sorted(robot.model.kinematics.sources_moving(tip)) for tip in robot.tips]
        self._options: IkOptions | None = None
        self._aimed: list[int] = []

    def configure(self, options: IkOptions) -> None:
        if options is self._options:
            return
        axes, descent, robot = split_axes("axes", options.axes), self._descent, self._robot
        tools, locked = tools_in_tips(robot, options.tool_offset), locked_mask(robot, options.locked_joints)
        attachments = [robot.model.kinematics.attachments[tip] for tip in robot.tips]
        self._tools = [(node, tip @ tool) for (node, tip), tool in zip(attachments, tools, strict=True)]
        descent.lower[:], descent.upper[:], descent.is_locked[:] = robot.limits.lower, robot.limits.upper, locked
        self._metric = np.array([axis in axes for axis in AXES]) * np.repeat([1.0, options.rotation_weight], 3)
        for goal in descent.goals:
            write_axes(goal.axes, self._metric > 0.0, options.axes_frame)
        for name in ("position_tolerance", "orientation_tolerance", "damping", "step_size"):
            setattr(descent, name, getattr(options, name))
        # A fixed damping is the textbook iteration, whose steps are not capped.
        descent.max_step = _MAX_STEP if options.damping < 0 else math.inf
        self._options = options

    def aim(self, targets: Mapping[Any, Any], trust_matrices: bool) -> None:
        """The kernel checks a matrix far faster than NumPy, but cannot say what is wrong with it."""
        self._aimed = [self._robot.model.tip_index(name) for name in targets]
        if len(set(self._aimed)) < len(targets):
            raise CommandError(f"the target names the tip {brief(self._robot.tips[0])} twice: once as None")
        self._descent.goal_count = len(targets)
        for goal, index, target in zip(self._descent.goals, self._aimed, targets.values(), strict=False):
            goal.node, goal.tip_in_node[...] = self._tools[index]
            goal.weight[...] = self._metric
            if trust_matrices and type(target) is np.ndarray and target.shape == (4, 4) and target.dtype.char == "d":
                goal.target[...] = target
            else:
                goal.target[...], oriented = as_pose(target, "the target")
                goal.weight[3:] *= oriented
                if not goal.weight.any():
                    raise CommandError("a position was given, but `axes` has none of x, y and z")

    def _restart(self, attempt: int, seed: Matrix, random_seed: int) -> None:
        """Move only joints that matter. With several tips, one stuck finger is no reason to move them all."""
        descent, (low, high) = self._descent, self._robot.model.span
        fresh = low + (high - low) * _uniform(random_seed, attempt // 256, len(low))[attempt % 256]
        if len(self._movers) == 1:
            descent.q[...] = fresh
            return
        movers = [set(self._movers[index]) for index in self._aimed]
        joints = set.union(*movers)
        if len(movers) > 1 and attempt % (_PARTIAL_RESTARTS + 1):
            errors = [np.abs(goal.error * goal.weight).sum() for goal in descent.goals[: len(movers)]]
            joints = movers[int(np.argmax(errors))] - set.intersection(*movers) or joints
        else:
            descent.q[...] = seed
        descent.q[list(joints)] = fresh[list(joints)]

    def _result(self, converged: bool, iterations: int) -> IkResult:
        d = self._descent
        return IkResult(d.q.copy(), converged, math.sqrt(d.cost), iterations, d.position_error, d.orientation_error)

    def solve(self, seed: Matrix, options: IkOptions, is_clear: Callable[[Matrix], bool] | None) -> IkResult | None:
        """None if a target is not a pose."""
        descent, budget, deadline = self._descent, options.max_iterations, time.monotonic() + options.timeout
        descent.q[...] = seed
        if options.locked_joints:
            locked, limits = descent.is_locked > 0, self._robot.limits
            descent.lower[locked] = descent.upper[locked] = np.clip(seed, limits.lower, limits.upper)[locked]
        best, used, attempt = None, 0, 0
        while options.restarts and options.damping < 0 and budget - used > _POLISH:
            outcome = self._descend(descent, budget - used - _POLISH, _PATIENCE)
            if outcome == NOT_A_POSE:
                return None
            used += descent.iterations + (attempt > 0)
            if outcome == CONVERGED and (is_clear is None or is_clear(descent.q)):
                return self._result(True, used)
            used += _POLISH // 2 if outcome == CONVERGED else 0  # a collision check costs about as much
            if best is None or descent.cost < best[0]:
                best = (descent.cost, descent.q.copy())
            if time.monotonic() >= deadline:
                break
            attempt += 1
            self._restart(attempt, seed, options.random_seed)
        left = budget - used
        if best is not None:
            descent.q[...], left = best[1], _POLISH
        outcome = self._descend(descent, left, left + 1)
        if outcome == NOT_A_POSE:
            return None
        converged = outcome == CONVERGED and (is_clear is None or is_clear(descent.q))
        return self._result(converged, min(used + descent.iterations, budget))


@functools.lru_cache(maxsize=64)
def _uniform(random_seed: int, block: int, joints: int) -> Matrix:
    return np.random.default_rng([random_seed, block]).random((256, joints))


_solver_for = functools.lru_cache(maxsize=16)(_Solver)


def _solve(
    robot: Robot,
    targets: Mapping[Any, Any],
    seed: Matrix,
    options: IkOptions,
    is_clear: Callable[[Matrix], bool] | None,
) -> IkResult:
    solver = _solver_for(robot)
    with solver.lock:
        solver.configure(options)
        solver.aim(targets, trust_matrices=True)
        result = solver.solve(seed, options, is_clear)
        if result is None:
            solver.aim(targets, trust_matrices=False)
            result = solver.solve(seed, options, is_clear)
    if result is None:
        raise CommandError("the target is not a pose")
    return result


def solve_ik(
    robot: Robot,
    target: ArrayLike | Mapping[str, ArrayLike],
    seed: ArrayLike | None = None,
    *,
    obstacles: Mapping[str, Obstacle] | None = None,
    allowed_contacts: Iterable[Sequence[str]] = (),
    **options: Any,
) -> IkResult:
    """Joint positions, inside the limits, that put the tip at a 4x4 pose or a position, or `{tip: either}`.

    The search starts at `seed`, by default `robot.home`. If it finds no solution that is within tolerance and
    clear of what it was told to avoid, `converged` is false and `q` is the best effort.
    It raises if shapes that such a check needs cannot be read.
    Locked joints stay as they are in the seed. `docs/parameters.md` lists the options.
    """
    if not isinstance(robot, Robot):
        raise SettingError("solve_ik takes a Robot, from Robot.load")
    chosen = IkOptions(**options) if options else _DEFAULTS
    targets = target if isinstance(target, Mapping) else {None: target}
    if not targets:
        raise CommandError("the target names no tip")
    start = robot.home if seed is None else robot.model.joint_vector(seed, "the seed")
    if obstacles is None and not (allowed_contacts or chosen.self_collision or chosen.floor > -math.inf):
        return _solve(robot, targets, start, chosen, None)
    check_obstacles({} if obstacles is None else obstacles, robot)
    allowed, clearance = read_contacts(allowed_contacts, robot, obstacles or ()), clearance_for(robot)
    with clearance.lock:
        clearance.arrange(obstacles or {}, allowed, **{name: getattr(chosen, name) for name in _OF_COLLISIONS})
        return _solve(robot, targets, start, chosen, clearance.is_clear)
