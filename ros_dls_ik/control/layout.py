"""Which rows the task has, and how they are ranked, for what the tips are told at present."""

from typing import NamedTuple

import numpy as np

from ..kernel.arm import Arm
from ..kernel.solve.problem import Level
from ..model.poses import Matrix
from ..model.robot import Robot
from ..model.robot_model import general_rank
from .grips import own_joints
from .settings import Settings
from .setup import locked_mask, tip_metrics
from .tools import Tools

_SAMPLES = 3
Rows = list[tuple[int, int]]  # tip and axis
Told = tuple[tuple[int, int], ...]  # for each tip: how many rows its command has, and the node that it is held in or 0
_TIED = -1  # the rank of a tip that is held in a link


class Stack(NamedTuple):
    tips: np.ndarray
    axes: np.ndarray
    rank: int


class Layout(NamedTuple):
    levels: list[Stack]
    tie_levels: int
    whole: Stack
    whole_is_first: bool
    split: list[bool]
    in_use: np.ndarray


class Layouts:
    """Plans layouts for one robot and one set of settings, and remembers the recent ones."""

    def __init__(self, robot: Robot, settings: Settings) -> None:
        self.settings, self._metrics = settings, tip_metrics(robot, settings)
        self._robot, self.tools = robot, Tools(robot, settings.tool_offset)
        self._is_free = ~locked_mask(robot, settings.locked_joints)
        self._is_arm = np.arange(len(robot.joint_names)) >= robot.model.base_count  # a mobile base is solved apart
        self._jacobians = np.stack([self._sample(tip, None) for tip in range(len(robot.tips))], axis=1)
        self._known: dict[Told, Layout] = {}

    def _sample(self, tip: int, link: str | None) -> Matrix:
        """A tip's rows in some general postures, relative to the base or a link."""
        name, tools = self._robot.tips[tip], self.tools
        postures, jacobians = (each[:_SAMPLES] for each in self._robot.model.samples)
        rows = np.array([tools.jacobian(q, name) for q in postures]) if self.settings.tool_offset else jacobians[:, tip]
        if link is not None:
            rows = rows - [tools.jacobian(q, name, link) for q in postures]
        if self.settings.axes_frame == "tool":
            rows = [np.kron(np.eye(2), tools.pose(q, name)[:3, :3].T) for q in postures] @ rows
        return rows * self._metrics[tip, :, None] * self._is_free

    def plan_for(self, arm: Arm) -> tuple[Layout, Layout]:
        """For what the tips are told now, and for an arm without a command: as for a pose on every tip."""
        told = tuple((6 if tip.is_oriented else 3, tip.grip.node) if tip.is_commanded else (0, 0) for tip in arm.tips)
        return self._for(told), self._for(((6, 0),) * len(told))

    def arrange(self, arm: Arm) -> None:
        layout, problem = self.plan_for(arm)[0], arm.problem
        problem.level_count, problem.tie_levels = len(layout.levels), layout.tie_levels
        arm.commanded_is_top = layout.whole_is_first
        for level, stack in zip((arm.commanded, *problem.levels), (layout.whole, *layout.levels), strict=False):
            _write(level, stack)
        problem.joints.in_use[:] = layout.in_use
        for tip, split in zip(arm.tips, layout.split, strict=True):
            tip.is_split = split

    def arrange_idle(self, arm: Arm) -> None:
        layout = self.plan_for(arm)[1]
        _write(arm.idle, layout.whole)
        arm.idle_is_one_level = len(layout.levels) == 1

    def _for(self, told: Told) -> Layout:
        if told not in self._known:
            if len(self._known) >= 256:
                self._known.clear()
            self._known[told] = self._plan(told)
        return self._known[told]

    def _gather(self, told: Told) -> tuple[Matrix, np.ndarray]:
        """The sampled rows for these commands, and 1 for each joint that they may move."""
        robot, kinematics = self._robot, self._robot.model.kinematics
        jacobians, in_use = self._jacobians.copy(), np.zeros(len(self._is_free))
        for tip, (name, (rows, node)) in enumerate(zip(robot.tips, told, strict=True)):
            if node:
                jacobians[:, tip] = self._sample(tip, kinematics.link_on(node))
                in_use[list(own_joints(robot, name, kinematics.link_on(node)))] = 1.0
            elif rows:
                in_use[list(kinematics.sources_moving(name))] = 1.0
        return jacobians * in_use, in_use * self._is_free

    def _plan(self, told: Told) -> Layout:
        settings, counts, (jacobians, in_use) = self.settings, [count for count, _ in told], self._gather(told)
        given = settings.tip_ranks or [0] * len(told)
        ranks = [_TIED if node else rank for rank, (_, node) in zip(given, told, strict=True)]
        commanded = [tip for tip, count in enumerate(counts) if count]
        above: Rows = []
        whole, jacobians = jacobians, jacobians * self._is_arm
        in_use = in_use * self._is_arm
        levels, split, reached, tie_levels = [], [False] * len(counts), 0, 0
        for rank in sorted({ranks[tip] for tip in commanded}):
            rows = [
                (tip, axis)
                for tip in commanded
                for axis in range(counts[tip])
                if ranks[tip] == rank and self._metrics[tip, axis]
            ]
            parts = [[row for row in rows if row[1] < 3], [row for row in rows if row[1] >= 3]]
            automatic = settings.priority == "auto" and _rank(whole, above + rows) < _rank(whole, above) + len(rows)
            if all(parts) and (automatic or settings.priority == "position"):
                for tip, _ in parts[1]:
                    split[tip] = True
            else:
                parts = [rows] if rows else []
            for part in parts:
                above = above + part
                before, reached = reached, _rank(jacobians, above)
                levels.append(_stack(part, max(reached - before, 0)))
                tie_levels += rank == _TIED
        weighted = settings.axis_weights or settings.joint_weights or settings.tip_weights
        return Layout(levels, tie_levels, _stack(above, reached), len(levels) == 1 and not weighted, split, in_use)


def _rank(jacobians: Matrix, rows: Rows) -> int:
    if not rows:
        return 0
    tips, axes = np.array(rows).T
    return general_rank(np.linalg.svd(jacobians[:, tips, axes], compute_uv=False))


def _stack(rows: Rows, rank: int) -> Stack:
    tips, axes = np.array(rows, dtype=np.int64).reshape(-1, 2).T
    return Stack(tips, axes, rank)


def _write(level: Level, stack: Stack) -> None:
    level.size, level.rank = len(stack.tips), stack.rank
    level.row_task[: level.size], level.row_axis[: level.size] = stack.tips, stack.axes
