"""Keeps the kernel's shapes up to date, and answers its questions about distances with coal."""

import heapq
import math
from collections.abc import Iterable, Mapping
from typing import Any

import coal
import numpy as np

from ..kernel.constraints.groups import admit
from ..kernel.constraints.pairs import UNSEEN
from ..kernel.runtime.compiler import compiled
from ..kernel.state import Arm
from ..model.allowed import Allowed
from ..model.collision import Carried, collision_model
from ..model.obstacles import MAX_OBSTACLES, Obstacle, net_changes
from ..model.robot import Robot
from ..model.solids import Solid, floor_at, solid_of
from .crowding import write_form
from .pair_table import PairTable

_FEW_PAIRS = 192  # so many are all visited on every tick, in about 10 us: an arm and a dozen obstacles
_FLOOR = 0  # its slot
_NUDGE = 0.01  # m or rad


class Guard:
    """A fixed obstacle has a slot in the table of pairs. A change in what the links carry makes a new table."""

    def __init__(self, robot: Robot, arm: Arm) -> None:
        self.model, self._robot, self._arm = collision_model(robot), robot, arm
        self._admit = compiled(admit)
        self.obstacles: dict[str, Obstacle] = {}
        self.allowed: Allowed = frozenset()
        self._slots: dict[str, int] = {}
        self._carried: dict[str, Carried] = {}
        self._free = list(range(_FLOOR + 1, MAX_OBSTACLES + 1))  # a heap: low slots keep the pair count low
        self._self_collision, self._floor = False, -math.inf
        self._relative, self._origin = coal.Transform3s(), coal.Transform3s()
        self._origin.setIdentity()
        self._request, self._result = coal.DistanceRequest(), coal.DistanceResult()
        self._normal = self._result.normal  # a view, which follows the result
        self._adopt(PairTable(robot, self.model, ()))
        self._count()

    def _adopt(self, table: PairTable) -> None:
        self._table, self._contacts, self._surveys = table, table.contacts, table.surveys
        for survey in table.surveys:
            survey.tree.position[:] = self._arm.tree.position
        self._arm.problem.attach("rows", table.rows)
        self._arm.attach("contacts", table.contacts)
        self._arm.attach("surveys", table.surveys)
        self._questions = [  # views of each question and its answer, which are slow to make
            list(zip(survey.rotation, survey.translation, survey.point, survey.normal, strict=True))
            for survey in table.surveys
        ]

    def configure(self, self_collision: bool, floor: float) -> None:
        if self_collision:
            self.model.require_self_pairs()
        if self_collision != self._self_collision:
            self._self_collision = self_collision
            self._reset(np.arange(self._table.own_pairs))
            self._contacts.crowd.least[: self._table.own_groups] = -math.inf
        if floor != self._floor:
            self._floor = floor
            self._fill_slot(_FLOOR, floor_at(floor) if math.isfinite(floor) else None)
        self._count()

    def set_obstacles(self, obstacles: Mapping[str, Obstacle]) -> None:
        self.change_obstacles(net_changes(self.obstacles, obstacles))

    def change_obstacles(self, changes: Iterable[tuple[str, Obstacle | None]]) -> None:
        """Add or move each, or with None remove it."""
        carries_as_before = True
        for name, obstacle in changes:
            solid = None if obstacle is None else self.model.solid_for(name, obstacle)
            if carries_as_before and obstacle is not None and isinstance(solid, Carried) and self._nudge(solid):
                self.obstacles[name] = obstacle
                continue
            carries_as_before &= self._carried.pop(name, None) is None
            self.obstacles.pop(name, None)
            if obstacle is not None:
                self.obstacles[name] = obstacle
            if isinstance(solid, Carried):
                self._carried[name], solid, carries_as_before = solid, None, False
            if solid is not None and name not in self._slots:
                self._slots[name] = heapq.heappop(self._free)
            if name in self._slots:
                self._fill_slot(self._slots[name], solid)
                if solid is None:
                    heapq.heappush(self._free, self._slots.pop(name))
            self._count()
        if not carries_as_before:
            self._lay_out_anew()

    def allow(self, allowed: Allowed) -> None:
        if allowed == self.allowed:
            return
        names, table = {name for pair in allowed ^ self.allowed for name in pair}, self._table
        self.allowed = allowed
        self._exempt(np.arange(table.first_slot_pair))
        self._contacts.crowd.least[: self._contacts.crowd.obstacle_groups] = -math.inf
        for slot, solid in enumerate(table.solids[table.first_slot :]):
            if solid is not None and solid.name in names and self._exempt(table.pairs_of(slot)):
                self._bound_slot(slot)

    def name_pair(self, pair: int) -> tuple[str, str]:
        return self._table.names(pair)

    def answer(self) -> None:
        """Supply the distances that the kernel has asked for."""
        relative, origin, request, result = self._relative, self._origin, self._request, self._result
        solids: list[Any] = self._table.solids
        pairs, distance = self._table.pairs, coal.distance
        for survey, questions in zip(self._surveys, self._questions, strict=True):
            for slot, pair in enumerate(survey.asked[: survey.for_coal].tolist()):
                first, second = pairs[pair]
                rotation, translation, point, normal = questions[slot]
                relative.setTransform(rotation, translation)
                result.clear()
                survey.distance[slot] = distance(solids[first][1], relative, solids[second][1], origin, request, result)
                point[...] = result.getNearestPoint1()
                normal[...] = self._normal

    def forget_distances(self) -> None:
        """For an arm that may now be anywhere."""
        self._reset(np.flatnonzero(self._surveys[0].at_least < math.inf))
        self._contacts.crowd.least[:] = -math.inf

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
        old, kept, first_load = self._table, self._surveys, len(self.model.solids)
        self._carried = {
            name: each._replace(solid=solid_of(self.obstacles[name].shape, name))
            for name, each in self._carried.items()
        }
        self._adopt(table := PairTable(self._robot, self.model, list(self._carried.values())))
        for survey, before in zip(table.surveys, kept, strict=True):  # or all would seem to have leapt
            survey.shape_in_base[:first_load] = before.shape_in_base[:first_load]
            loads = slice(first_load, table.first_slot)
            carriers = before.tree.node_in_base[table.contacts.node[loads]]
            survey.shape_in_base[loads] = carriers @ table.contacts.shape_in_node[loads]
        self._exempt(np.arange(table.first_slot_pair))
        self._reset(np.arange(table.first_slot_pair))
        for slot, solid in enumerate(old.solids[old.first_slot :]):
            if solid is not None:
                self._fill_slot(slot, solid)
        self._count()

    def _exempt(self, pairs: np.ndarray) -> bool:
        """Bring `may_touch` up to date for these pairs. True if that changed any."""
        wanted = [bool(self.allowed) and frozenset(self._table.names(pair)) in self.allowed for pair in pairs.tolist()]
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

    def _fill_slot(self, slot: int, solid: Solid | None) -> None:
        shape, pairs = self._table.first_slot + slot, self._table.pairs_of(slot)
        self._table.solids[shape] = solid
        self._contacts.may_touch[pairs] = 0
        self._reset(pairs, solid is not None)
        if solid is not None:
            if self.allowed:
                self._exempt(pairs)
            self._contacts.radius[shape] = solid.radius
            for survey in self._surveys:
                survey.shape_in_base[shape] = solid.placement
            write_form(self._contacts.solids, shape, solid)
            self._bound_slot(slot)

    def _bound_slot(self, slot: int) -> None:
        if self._contacts.has_many_pairs:
            self._admit(self._contacts, self._surveys[0], slot)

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
        if self._arm.guards_collisions:
            self.model.warn_of_gaps()
