"""Keeps the kernel's shapes up to date."""

import heapq
import logging
import math
from collections.abc import Callable, Mapping

import numpy as np

from ..kernel.arm import Arm
from ..kernel.entries import entries
from ..kernel.guard.shapes.pairs import UNSEEN
from ..model.allowed import Allowed, may_touch
from ..model.collision import Carried, CollisionModel
from ..model.obstacles import MAX_OBSTACLES, Obstacle
from ..model.robot import Robot
from ..model.solids import Solid, floor_at
from .answers import Answers
from .crowding import write_forms
from .pair_table import PairTable
from .settings import Settings
from .tools import shapes_with_tools

_FEW_PAIRS = 192  # so many are all visited on every tick, in about 10 us: an arm and a dozen obstacles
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
        self._adopt(PairTable(robot, self.model, ()))
        self._count()

    def _adopt(self, table: PairTable) -> None:
        self._table, self._contacts, self._surveys = table, table.contacts, table.surveys
        for survey, probe in zip(table.surveys, self._arm.stop.probes, strict=True):
            survey.attach("probe", probe)
            probe.tree.placed = len(probe.tree.parent)
        self._arm.problem.attach("rows", table.rows)
        self._arm.stop.attach("rows", table.rows)
        self._arm.attach("contacts", table.contacts)
        self._arm.attach("surveys", table.surveys)
        self.answers = Answers(table)

    def prepare(self, settings: Settings) -> CollisionModel:
        """Check settings, and do the slow part of `configure`. Any thread may call this."""
        model = shapes_with_tools(self._robot, tuple(settings.tool_offset))
        if settings.self_collision:
            model.require_self_pairs()
        return model

    def configure(self, settings: Settings) -> None:
        if (model := self.prepare(settings)) is not self.model:
            self.model = model
            self._lay_out_anew()
        if settings.self_collision != self._self_collision:
            self._self_collision = settings.self_collision
            self._reset(np.arange(self._table.own_pairs))
            self._contacts.crowd.least[: self._table.own_groups] = -math.inf
        if (floor := settings.floor) != self._floor:
            self._floor = floor
            self._fill_slots({_FLOOR: floor_at(floor) if math.isfinite(floor) else None})
        self._count()
        self._review()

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
        self._count()
        carried = {name: each for name, each in obstacles.items() if isinstance(each, Carried)}
        moved = (each for name, each in carried.items() if each is not before.get(name))
        if carried.keys() != self._carried.keys() or not all(map(self._nudge, moved)):
            self._lay_out_anew()
        self._review()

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
        self._exempt(np.arange(table.first_slot_pair))
        self._contacts.crowd.least[: self._contacts.crowd.obstacle_groups] = -math.inf
        for slot, solid in enumerate(table.solids[table.first_slot :]):
            if solid is not None and solid.name in names and self._exempt(table.pairs_of([slot])):
                self._bound_slot(slot)

    def name_pair(self, pair: int) -> tuple[str, str]:
        return self._table.names(pair)

    def forget_distances(self) -> None:
        """For an arm that may now be anywhere."""
        self._reset(np.flatnonzero(self._surveys[0].at_least < math.inf))
        self._contacts.crowd.least[:] = -math.inf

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
        self._contacts.shape_in_node[shape] = link_in_node @ moved.solid.placement
        return True

    def _lay_out_anew(self) -> None:
        old = self._table
        self._carried = {name: each for name, each in self.obstacles.items() if isinstance(each, Carried)}
        self._adopt(table := PairTable(self._robot, self.model, list(self._carried.values())))
        on_links = slice(table.first_slot)
        for survey in table.surveys:  # or all would seem to have leapt
            carriers = survey.probe.tree.node_in_base[table.contacts.node[on_links]]
            survey.shape_in_base[on_links] = carriers @ table.contacts.shape_in_node[on_links]
        self._exempt(np.arange(table.first_slot_pair))
        self._reset(np.arange(table.first_slot_pair))
        self._fill_slots({slot: solid for slot, solid in enumerate(old.solids[old.first_slot :]) if solid is not None})
        self._count()

    def _exempt(self, pairs: np.ndarray) -> bool:
        """Bring `may_touch` up to date for these pairs. True if that changed any."""
        wanted = [bool(self.allowed) and may_touch(self.allowed, *self._table.solids_of(p)) for p in pairs.tolist()]
        changed = pairs[self._contacts.may_touch[pairs] != wanted]
        self._contacts.may_touch[pairs] = wanted
        if len(changed):
            self._reset(changed)
        return len(changed) > 0

    def _reset(self, pairs: np.ndarray, is_present: bool = True) -> None:
        """Forget what is known of these pairs' distances."""
        contacts = self._contacts
        contacts.held[pairs], contacts.crowd.drift[pairs] = 0.0, UNSEEN
        is_checked = (contacts.may_touch[pairs] == 0) & ((pairs >= self._table.own_pairs) | self._self_collision)
        for survey in self._surveys:
            survey.at_least[pairs] = np.where(is_checked & is_present, -math.inf, math.inf)
            survey.at_most[pairs], survey.expires[pairs] = math.inf, 0.0

    def _fill_slots(self, slots: Mapping[int, Solid | None]) -> None:
        """All in one go: one by one, a scene in which everything has moved would hold up several ticks."""
        table, contacts = self._table, self._contacts
        for slot, solid in slots.items():
            table.solids[table.first_slot + slot] = solid
        if emptied := [slot for slot, solid in slots.items() if solid is None]:
            self._reset(table.pairs_of(emptied), is_present=False)
        if not (filled := {slot: solid for slot, solid in slots.items() if solid is not None}):
            return
        pairs, shapes = table.pairs_of(list(filled)), table.first_slot + np.array(list(filled))
        contacts.may_touch[pairs] = 0
        self._reset(pairs)
        named = {name for pair in self.allowed for name in pair}
        if touched := [slot for slot, solid in filled.items() if solid.name in named]:
            self._exempt(table.pairs_of(touched))
        contacts.radius[shapes] = [solid.radius for solid in filled.values()]
        placements = np.array([solid.placement for solid in filled.values()])
        for survey in self._surveys:
            survey.shape_in_base[shapes] = placements
        write_forms(contacts.solids, shapes, list(filled.values()))
        for slot in filled:
            self._bound_slot(slot)

    def _bound_slot(self, slot: int) -> None:
        if self._contacts.has_many_pairs:
            entries().admit(self._contacts, self._surveys[0], slot)

    def _change_regime(self, has_many_pairs: bool) -> None:
        """Each regime keeps only its own bounds up to date."""
        contacts, crowd, here = self._contacts, self._contacts.crowd, self._surveys[0]
        contacts.has_many_pairs, contacts.is_crowded = has_many_pairs, False
        crowd.travel[:], crowd.least[:], crowd.cleared[:], crowd.drift[:] = 0.0, -math.inf, 0.0, UNSEEN
        if has_many_pairs:
            for slot, solid in enumerate(self._table.solids[self._table.first_slot :]):
                if solid is not None:
                    self._bound_slot(slot)
        else:
            for survey in self._surveys:
                survey.at_least[:] = np.where(here.at_least < math.inf, -math.inf, math.inf)
                survey.at_most[:] = math.inf

    def _count(self) -> None:
        slots, table = 1 + max(self._slots.values(), default=_FLOOR), self._table
        contacts, crowd = self._contacts, self._contacts.crowd
        contacts.first_pair = 0 if self._self_collision else table.own_pairs
        crowd.first_group = 0 if self._self_collision else table.own_groups
        contacts.pair_count = table.first_slot_pair + slots * table.width
        crowd.size[crowd.obstacle_groups :] = slots
        if contacts.has_many_pairs != (contacts.pair_count - contacts.first_pair > _FEW_PAIRS):
            self._change_regime(not contacts.has_many_pairs)
        self._arm.guards_collisions = bool(self._self_collision or self.obstacles or math.isfinite(self._floor))
