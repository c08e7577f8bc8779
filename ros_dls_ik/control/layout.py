"""Which rows the task has, and how they are ranked, for what the tips are told at present."""

from typing import NamedTuple

import numpy as np

from ..kernel.problem import Level
from ..kernel.state import Arm
from ..kernel.tasks.tip import FREE, POSE, POSITION
from ..model.robot import Robot
from ..model.robot_model import general_rank
from .settings import Settings
from .setup import tip_metrics

_SAMPLES = 3
Rows = list[tuple[int, int]]  # tip and axis


class Stack(NamedTuple):
    tips: np.ndarray
    axes: np.ndarray
    rank: int


class Layout(NamedTuple):
    levels: list[Stack]
    whole: Stack
    whole_is_first: bool
    split: list[bool]
    in_use: np.ndarray


class Layouts:
    """Plans layouts for one robot and one set of settings, and remembers the recent ones."""

    def __init__(self, robot: Robot, settings: Settings) -> None:
        self.settings, self._metrics = settings, tip_metrics(robot, settings)
        self._jacobians = robot.model.samples[1][:_SAMPLES] * self._metrics[:, :, None]
        self._movers = [robot.model.kinematics.sources_moving(tip) for tip in robot.tips]
        self._known: dict[tuple[int, ...], Layout] = {}

    def plan_for(self, arm: Arm) -> tuple[Layout, Layout]:
        """For what the tips are told now, and for an arm without a command: as for a pose on every tip."""
        return self._for_kinds(tuple(tip.kind for tip in arm.tips)), self._for_kinds((POSE,) * len(arm.tips))

    def arrange(self, arm: Arm) -> None:
        layout, problem = self.plan_for(arm)[0], arm.problem
        problem.level_count, arm.commanded_is_top = len(layout.levels), layout.whole_is_first
        for level, stack in zip((arm.commanded, *problem.levels), (layout.whole, *layout.levels), strict=False):
            _write(level, stack)
        problem.posture.in_use[:] = layout.in_use
        for tip, split in zip(arm.tips, layout.split, strict=True):
            tip.split = split

    def arrange_idle(self, arm: Arm) -> None:
        layout = self.plan_for(arm)[1]
        _write(arm.idle, layout.whole)
        arm.idle_is_one_level = len(layout.levels) == 1

    def _for_kinds(self, kinds: tuple[int, ...]) -> Layout:
        if kinds not in self._known:
            if len(self._known) >= 256:
                self._known.clear()
            self._known[kinds] = self._plan(kinds)
        return self._known[kinds]

    def _rank(self, rows: Rows) -> int:
        if not rows:
            return 0
        tips, axes = np.array(rows).T
        return general_rank(np.linalg.svd(self._jacobians[:, tips, axes], compute_uv=False))

    def _plan(self, kinds: tuple[int, ...]) -> Layout:
        settings = self.settings
        ranks = settings.tip_ranks or [0] * len(kinds)
        commanded = [tip for tip, kind in enumerate(kinds) if kind != FREE]
        above: Rows = []
        levels, split, reached = [], [False] * len(kinds), 0
        for rank in sorted({ranks[tip] for tip in commanded}):
            rows = [
                (tip, axis)
                for tip in commanded
                for axis in range(3 if kinds[tip] == POSITION else 6)
                if ranks[tip] == rank and self._metrics[tip, axis]
            ]
            parts = [[row for row in rows if row[1] < 3], [row for row in rows if row[1] >= 3]]
            automatic = settings.priority == "auto" and self._rank(above + rows) < reached + len(rows)
            if all(parts) and (automatic or settings.priority == "position"):
                for tip, _ in parts[1]:
                    split[tip] = True
            else:
                parts = [rows] if rows else []
            for part in parts:
                above = above + part
                before, reached = reached, self._rank(above)
                levels.append(_stack(part, max(reached - before, 0)))
        weighted = settings.axis_weights or settings.joint_weights or settings.tip_weights
        in_use = np.zeros(self._jacobians.shape[-1])
        in_use[[joint for tip in commanded for joint in self._movers[tip]]] = 1.0
        return Layout(levels, _stack(above, reached), len(levels) == 1 and not weighted, split, in_use)


def _stack(rows: Rows, rank: int) -> Stack:
    tips, axes = np.array(rows, dtype=np.int64).reshape(-1, 2).T
    return Stack(tips, axes, rank)


def _write(level: Level, stack: Stack) -> None:
    level.size, level.rank = len(stack.tips), stack.rank
    level.row_task[: level.size], level.row_axis[: level.size] = stack.tips, stack.axes
