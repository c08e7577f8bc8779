"""Keeps the kernel's shapes up to date."""

import heapq
import logging
import math
from collections.abc import Callable, Mapping

import numpy as np

from ..kernel.arm import Arm
from ..model.allowed import Allowed, may_touch
from ..model.collision import Carried, CollisionModel
from ..model.obstacles import MAX_OBSTACLES, Obstacle
from ..model.robot import Robot
from ..model.solids import Solid, floor_at
from .pair_table import PairTable
from .settings import Settings
from .tools import shapes_with_tools

_FLOOR = 0  # its slot
_NUDGE = 0.01  # m or rad
_UNPROTECTED = "not protected from collisions, so the arm does not move: "

_log = logging.getLogger("ros_dls_ik")


def _is_same(first: Obstacle, second: Obstacle) -> bool:
    a, b = first.shape, second.shape
    return a is b or (a[:3] == b[:3] and np.array_equal(a.shape_in_link, b.shape_in_link))


class Guard:
    """A fixed obstacle has a slot in the table of pairs. A change of tool, or in what is carried, makes a new table.

    `hinder` is told why what is in force cannot be kept, or "" once it can.
    """

    def __init__(self, robot: Robot, arm: Arm, settings: Settings, hinder: Callable[[str], None]) -> None:
        self.model, self._robot, self._arm = shapes_with_tools(robot, tuple(settings.tool_offset)), robot, arm
        self._hinder = hinder
        self.obstacles: Mapping[str, Solid | Carried] = {}
        self.allowed: Allowed = frozenset()
        self._given: dict[str, Obstacle] = {}
        self._lacks_shapes = self._lacks_scene = ""
        self._slots: dict[str, int] = {}
        self._carried: dict[str, Carried] = {}  # as they were laid out
        self._free = list(range(_FLOOR + 1, MAX_OBSTACLES + 1))  # a heap: low slots keep the pair count low
        self._self_collision, self._floor = False, -math.inf
        self._lay_out()

    def prepare(self, settings: Settings) -> CollisionModel:
        """Check settings, and do the slow part of `configure`. Any thread may call this."""
        model = shapes_with_tools(self._robot, tuple(settings.tool_offset))
        if settings.self_collision:
            model.require_self_pairs()
        return model

    def configure(self, settings: Settings) -> None:
        if (model := self.prepare(settings)) is not self.model:
            self.model = model
            self._lay_out()
        if settings.self_collision != self._self_collision:
            self._self_collision = settings.self_collision
            self._choose(np.arange(self._table.own_pairs))
        if (floor := settings.floor) != self._floor:
            self._floor = floor
            self._fill_slots({_FLOOR: floor_at(floor) if math.isfinite(floor) else None})
        self._sum_up()

    def set_obstacles(self, obstacles: Mapping[str, Obstacle]) -> None:
        before, self._given = self._given, dict(obstacles)
        self.place(
            {
                name: self.obstacles[name]
                if name in before and name in self.obstacles and _is_same(before[name], obstacle)
                else self.model.solid_for(name, obstacle.shape)
                for name, obstacle in obstacles.items()
            }
        )

    def place(self, obstacles: Mapping[str, Solid | Carried]) -> None:
        """The whole scene, at once. An object that was in the last one too costs nothing."""
        before, self.obstacles = self.obstacles, obstacles
        fixed = {name: each for name, each in obstacles.items() if isinstance(each, Solid)}
        slots: dict[int, Solid | None] = {self._slots.pop(name): None for name in self._slots.keys() - fixed.keys()}
        for slot in slots:
            heapq.heappush(self._free, slot)
        for name, solid in fixed.items():
            if name not in self._slots:
                self._slots[name] = heapq.heappop(self._free)
            if solid is not before.get(name):
                slots[self._slots[name]] = solid
        self._fill_slots(slots)
        carried = {name: each for name, each in obstacles.items() if isinstance(each, Carried)}
        moved = (each for name, each in carried.items() if each is not before.get(name))
        if carried.keys() != self._carried.keys() or not all(map(self._nudge, moved)):
            self._lay_out()
        self._sum_up()

    def doubt_scene(self, why: str) -> None:
        """Hold the arm, as the obstacles are not all that is there; "" once they are."""
        if why != self._lacks_scene:
            self._lacks_scene = why
            self._review()

    def allow(self, allowed: Allowed) -> None:
        if allowed is self.allowed or allowed == self.allowed:
            return
        names, table = {name for pair in allowed ^ self.allowed for name in pair}, self._table
        self.allowed = allowed
        slots = [slot for slot, solid in enumerate(table.solids[table.first_slot :]) if solid and solid.name in names]
        self._choose(np.r_[np.arange(table.first_slot_pair), table.pairs_of(slots)])
        self._sum_up()

    def name_pair(self, pair: int) -> tuple[str, str]:
        return self._table.names(pair)

    def forget_distances(self) -> None:
        """For an arm that may now be anywhere."""
        self._table.forget(self._table.is_checked, True)
        self._sum_up()

    def _sum_up(self) -> None:
        self._table.sum_up(1 + max(self._slots.values(), default=_FLOOR))
        self._arm.guards_collisions = bool(self._self_collision or self.obstacles or math.isfinite(self._floor))
        self._review()

    def _review(self) -> None:
        why = self.model.why_unprotected(self._self_collision, self._floor, self.obstacles.values())
        if why and why != self._lacks_shapes:
            _log.warning(f"{_UNPROTECTED}{why}")
        self._lacks_shapes, why = why, why or self._lacks_scene
        self._hinder(why and f"{_UNPROTECTED}{why}")

    def _nudge(self, moved: Carried) -> bool:
        """A carried object that is sent again with a little noise keeps its place in the table. False for any other."""
        name = moved.solid.name
        laid = self._carried.get(name)
        if laid is None or (laid.link, *laid.solid.form[:3]) != (moved.link, *moved.solid.form[:3]):
            return False
        if np.abs(laid.solid.placement - moved.solid.placement).max() > _NUDGE:
            return False
        shape = len(self.model.solids) + list(self._carried).index(name)
        link_in_node = self._robot.model.kinematics.attachments[moved.link][1]
        self._table.write_shapes(np.array([shape]), [moved.solid], (link_in_node @ moved.solid.placement)[None])
        return True

    def _lay_out(self) -> None:
        self._carried = {name: each for name, each in self.obstacles.items() if isinstance(each, Carried)}
        self._table = table = PairTable(self._robot, self.model, list(self._carried.values()))
        for probe in self._arm.stop.probes:
            probe.tree.placed = len(probe.tree.parent)
        self._arm.problem.attach("rows", table.rows)
        self._arm.stop.attach("rows", table.rows)
        self._arm.attach("contacts", table.contacts)
        self._choose(np.arange(table.first_slot_pair))
        fixed = {slot: solid for name, slot in self._slots.items() if isinstance(solid := self.obstacles[name], Solid)}
        self._fill_slots(fixed | {_FLOOR: floor_at(self._floor) if math.isfinite(self._floor) else None})

    def _choose(self, pairs: np.ndarray) -> None:
        """Which of these pairs are checked. All their shapes are present."""
        table = self._table
        wanted = (pairs >= table.own_pairs) | self._self_collision
        if self.allowed:
            wanted &= ~np.array([may_touch(self.allowed, *table.solids_of(pair)) for pair in pairs.tolist()], bool)
        changed = wanted != table.is_checked[pairs]
        table.forget(pairs[changed], wanted[changed])

    def _fill_slots(self, slots: Mapping[int, Solid | None]) -> None:
        """All in one go: one by one, a scene in which everything has moved would hold up several ticks."""
        if not slots:
            return
        table, named = self._table, {name for pair in self.allowed for name in pair}
        before = {slot: table.solids[table.first_slot + slot] for slot in slots}
        for slot, solid in slots.items():
            table.solids[table.first_slot + slot] = solid
        filled = {slot: solid for slot, solid in slots.items() if solid is not None}
        new = [slot for slot, solid in filled.items() if (old := before[slot]) is None or old.name != solid.name]
        table.forget(table.pairs_of([*slots.keys() - filled.keys()]), False)
        table.forget(table.pairs_of(new), True)
        self._choose(table.pairs_of([slot for slot in new if filled[slot].name in named]))
        if filled:
            placements = np.array([solid.placement for solid in filled.values()])
            table.write_shapes(table.first_slot + np.array(list(filled)), list(filled.values()), placements)
