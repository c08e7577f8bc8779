"""Keeps the kernel's shapes up to date, and answers its questions about distances with coal."""

import heapq
import math
from collections.abc import Mapping
from typing import Any

import coal
import numpy as np

from ..kernel.constraints.survey import Contacts, Survey
from ..kernel.maths.inequalities import Inequalities
from ..kernel.state import Arm
from ..model.collision import collision_model
from ..model.obstacles import MAX_OBSTACLES, Obstacle, net_changes
from ..model.robot import Robot
from ..model.solids import Solid, floor_at, solid_of
from .setup import fill_tree, sizes_of

_MAX_CONTACTS = 1024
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

        sizes = sizes_of(robot) | {"shapes": slots.stop, "pairs": len(self._pairs)}
        sizes["inequalities"] += _MAX_CONTACTS
        self._contacts = contacts = Contacts(**sizes)
        contacts.pairs[:] = np.array(self._pairs).reshape(-1, 2)
        contacts.most_clearance[:] = math.inf
        contacts.most_clearance[: self._own_pairs] = list(model.most_clearance.values())
        contacts.is_incomplete = model.is_unprotected
        contacts.shape_count, contacts.distance, contacts.nearest_pair = self._first_slot, math.inf, -1
        self._surveys = (Survey(**sizes), Survey(**sizes))
        for index, solid in enumerate(model.solids):
            contacts.node[index], link_in_node = robot.model.kinematics.attachments[solid.name]
            contacts.shape_in_node[index], contacts.radius[index] = (
                link_in_node @ solid.placement,
                solid.radius,
            )
        for survey in self._surveys:
            fill_tree(survey.tree, robot)
            survey.tree.position[:], survey.tree.placed = arm.tree.position, sizes["nodes"]
            survey.shape_in_base[:], survey.at_least[:] = contacts.shape_in_node, math.inf
        arm.problem.attach("rows", Inequalities(**sizes))
        arm.attach("contacts", contacts)
        arm.attach("surveys", self._surveys)

        self._relative, self._origin = coal.Transform3s(), coal.Transform3s()
        self._origin.setIdentity()
        self._request, self._result = coal.DistanceRequest(), coal.DistanceResult()
        self._normal = self._result.normal  # a view, which follows the result

    def configure(self, self_collision: bool, floor: float) -> None:
        if self_collision:
            self.model.require_self_pairs()
        if self_collision != self._self_collision:
            self._self_collision = self_collision
            self._reset(slice(0, self._own_pairs), self_collision)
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
        for survey in self._surveys:
            for slot, pair in enumerate(survey.asked[: survey.asked_count].tolist()):
                first, second = pairs[pair]
                relative.setTransform(survey.rotation[slot], survey.translation[slot])
                result.clear()
                survey.distance[slot] = distance(solids[first][1], relative, solids[second][1], origin, request, result)
                survey.point[slot] = result.getNearestPoint1()
                survey.normal[slot] = self._normal

    def _reset(self, pairs: slice, present: bool) -> None:
        self._contacts.held[pairs] = 0.0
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

    def _count(self) -> None:
        slots = 1 + max((slot for slot, _ in self._obstacles.values()), default=_FLOOR)
        self._contacts.pair_count = self._own_pairs + slots * len(self.model.moving)
        self._arm.guards_collisions = bool(self._self_collision or self._obstacles or math.isfinite(self._floor))
        if self._arm.guards_collisions:
            self.model.warn_of_gaps()
