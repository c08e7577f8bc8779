"""Keeps the kernel's shapes up to date, and answers its questions about distances with coal."""

import heapq
import math
from collections.abc import Mapping
from typing import Any

import coal
import numpy as np

from ..kernel.constraints.groups import admit
from ..kernel.constraints.pairs import MOST_QUERIES, UNSEEN, WITNESSES, Contacts, Survey
from ..kernel.maths.inequalities import Inequalities
from ..kernel.runtime.compiler import compiled
from ..kernel.state import Arm
from ..model.collision import collision_model
from ..model.obstacles import MAX_OBSTACLES, Obstacle, net_changes
from ..model.robot import Robot
from ..model.solids import Solid, floor_at, solid_of
from .crowding import hull_sizes, own_groups, write_form, write_groups, write_solids
from .setup import fill_tree, sizes_of

_FEW_PAIRS = 192  # so many are all visited on every tick, in about 10 us: an arm and a dozen obstacles
_FLOOR = 0  # its slot


class Guard:
    """The robot's shapes come first, then a slot for the floor and one for each possible obstacle.

    Pairs are the robot's own, then for each slot one with every moving shape. All memory is allocated here,
    so that changing an obstacle touches only its slot.
    """

    def __init__(self, robot: Robot, arm: Arm) -> None:
        self.model = model = collision_model(robot)
        self._arm = arm
        self._first_slot, self._own_pairs = len(model.solids), len(model.self_pairs)
        slots = range(self._first_slot, self._first_slot + MAX_OBSTACLES + 1)
        self._pairs = model.self_pairs + [(shape, slot) for slot in slots for shape in model.moving]
        self._solids: list[Any] = [*model.solids, *(None for _ in slots)]
        self._obstacles: dict[str, tuple[int, Obstacle]] = {}
        self._free = list(range(_FLOOR + 1, MAX_OBSTACLES + 1))  # a heap: low slots keep the pair count low
        self._self_collision, self._floor = False, -math.inf

        attachments, width = robot.model.kinematics.attachments, len(model.moving)
        groups = own_groups(model.self_pairs, [attachments[solid.name][0] for solid in model.solids])
        groups += [list(range(self._own_pairs + shape, len(self._pairs), width)) for shape in range(width)]
        sizes = sizes_of(robot) | hull_sizes(model.solids)
        sizes |= {"shapes": slots.stop, "pairs": len(self._pairs), "groups": len(groups)}
        sizes["inequalities"] += WITNESSES * MOST_QUERIES
        self._contacts = contacts = Contacts(**sizes)
        contacts.pairs[:] = np.array(self._pairs).reshape(-1, 2)
        contacts.most_clearance[:] = math.inf
        contacts.most_clearance[: self._own_pairs] = list(model.most_clearance.values())
        contacts.is_incomplete = model.is_unprotected
        contacts.shape_count, contacts.distance, contacts.nearest_pair = self._first_slot, math.inf, -1
        write_solids(contacts.solids, model.solids)
        write_groups(contacts.crowd, groups)
        contacts.crowd.obstacle_groups = len(groups) - width
        self._admit = compiled(admit)
        self._surveys = (Survey(**sizes), Survey(**sizes))
        for index, solid in enumerate(model.solids):
            contacts.node[index], link_in_node = attachments[solid.name]
            contacts.shape_in_node[index], contacts.radius[index] = (
                link_in_node @ solid.placement,
                solid.radius,
            )
        for survey in self._surveys:
            fill_tree(survey.tree, robot)
            survey.tree.position[:], survey.tree.placed = arm.tree.position, sizes["nodes"]
            survey.shape_in_base[:], survey.at_least[:] = contacts.shape_in_node, math.inf
            survey.witness[:] = 0.0  # memory that is first written during a tick costs a page fault
        contacts.crowd.normal[:] = contacts.crowd.point[:] = 0.0
        arm.problem.attach("rows", Inequalities(**sizes))
        arm.attach("contacts", contacts)
        arm.attach("surveys", self._surveys)

        self._relative, self._origin = coal.Transform3s(), coal.Transform3s()
        self._origin.setIdentity()
        self._request, self._result = coal.DistanceRequest(), coal.DistanceResult()
        self._normal = self._result.normal  # a view, which follows the result
        self._questions = [  # views of each question and its answer, which are slow to make
            list(zip(survey.rotation, survey.translation, survey.point, survey.normal, strict=True))
            for survey in self._surveys
        ]
        self._count()

    def configure(self, self_collision: bool, floor: float) -> None:
        if self_collision:
            self.model.require_self_pairs()
        if self_collision != self._self_collision:
            self._self_collision = self_collision
            self._reset(slice(0, self._own_pairs), self_collision)
            self._contacts.crowd.least[: self._contacts.crowd.obstacle_groups] = -math.inf
        if floor != self._floor:
            self._floor = floor
            self._fill_slot(_FLOOR, floor_at(floor) if math.isfinite(floor) else None)
        self._count()

    def set_obstacles(self, obstacles: Mapping[str, Obstacle]) -> None:
        for change in net_changes({name: obstacle for name, (_, obstacle) in self._obstacles.items()}, obstacles):
            self.change_obstacle(*change)

    def change_obstacle(self, name: str, obstacle: Obstacle | None) -> None:
        """Add or move one, or with None remove it."""
        slot = self._obstacles.pop(name)[0] if name in self._obstacles else heapq.heappop(self._free)
        if obstacle is None:
            heapq.heappush(self._free, slot)
        else:
            self._obstacles[name] = (slot, obstacle)
        self._fill_slot(slot, None if obstacle is None else solid_of(obstacle.shape, name))
        self._count()

    def name_pair(self, pair: int) -> tuple[str, str]:
        first, second = (self._solids[index] for index in self._pairs[pair])
        return first.name, second.name if second else ""

    def answer(self) -> None:
        """Supply the distances that the kernel has asked for."""
        relative, origin, request, result = self._relative, self._origin, self._request, self._result
        solids, pairs, distance = self._solids, self._pairs, coal.distance
        for survey, questions in zip(self._surveys, self._questions, strict=True):
            for slot, pair in enumerate(survey.asked[: survey.for_coal].tolist()):
                first, second = pairs[pair]
                rotation, translation, point, normal = questions[slot]
                relative.setTransform(rotation, translation)
                result.clear()
                survey.distance[slot] = distance(solids[first][1], relative, solids[second][1], origin, request, result)
                point[...] = result.getNearestPoint1()
                normal[...] = self._normal

    @property
    def obstacles(self) -> dict[str, Obstacle]:
        return {name: obstacle for name, (_, obstacle) in self._obstacles.items()}

    def forget_distances(self) -> None:
        """For an arm that may now be anywhere."""
        pairs = np.flatnonzero(self._surveys[0].at_least < math.inf)
        self._reset(pairs, True)
        self._contacts.crowd.least[:] = -math.inf

    def _reset(self, pairs: slice | np.ndarray, present: bool) -> None:
        self._contacts.held[pairs], self._contacts.crowd.drift[pairs] = 0.0, UNSEEN
        for survey in self._surveys:
            survey.at_least[pairs] = -math.inf if present else math.inf
            survey.at_most[pairs], survey.expires[pairs] = math.inf, 0.0

    def _fill_slot(self, slot: int, solid: Solid | None) -> None:
        shape, width = self._first_slot + slot, len(self.model.moving)
        self._solids[shape] = solid
        self._reset(slice(self._own_pairs + slot * width, self._own_pairs + (slot + 1) * width), solid is not None)
        if solid is not None:
            self._contacts.radius[shape] = solid.radius
            for survey in self._surveys:
                survey.shape_in_base[shape] = solid.placement
            write_form(self._contacts.solids, shape, solid)
            if self._contacts.has_many_pairs:
                self._admit(self._contacts, self._surveys[0], slot)

    def _change_regime(self, has_many_pairs: bool) -> None:
        """Each regime keeps only its own bounds up to date."""
        contacts, crowd, here = self._contacts, self._contacts.crowd, self._surveys[0]
        contacts.has_many_pairs, contacts.is_crowded = has_many_pairs, False
        crowd.travel[:], crowd.least[:], crowd.cleared[:], crowd.drift[:] = 0.0, -math.inf, 0.0, UNSEEN
        if has_many_pairs:
            for slot, solid in enumerate(self._solids[self._first_slot :]):
                if solid is not None:
                    self._admit(contacts, here, slot)
        else:
            for survey in self._surveys:
                survey.at_least[:] = np.where(here.at_least < math.inf, -math.inf, math.inf)
                survey.at_most[:] = math.inf

    def _count(self) -> None:
        slots = 1 + max((slot for slot, _ in self._obstacles.values()), default=_FLOOR)
        contacts, crowd = self._contacts, self._contacts.crowd
        contacts.first_pair = 0 if self._self_collision else self._own_pairs
        crowd.first_group = 0 if self._self_collision else crowd.obstacle_groups
        contacts.pair_count = self._own_pairs + slots * len(self.model.moving)
        crowd.size[crowd.obstacle_groups :] = slots
        if contacts.has_many_pairs != (contacts.pair_count - contacts.first_pair > _FEW_PAIRS):
            self._change_regime(not contacts.has_many_pairs)
        self._arm.guards_collisions = bool(self._self_collision or self._obstacles or math.isfinite(self._floor))
        if self._arm.guards_collisions:
            self.model.warn_of_gaps()
