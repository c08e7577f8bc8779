"""Lays out the kernel's shapes and pairs, for a robot and what it carries. All their memory is allocated here."""

import math
from collections.abc import Sequence

import numpy as np

from ..kernel.guard.shapes.pairs import MOST_QUERIES, WITNESSES, Contacts, Survey
from ..kernel.guard.stop import PROBES
from ..kernel.maths.inequalities import Inequalities
from ..model.collision import Carried, CollisionModel
from ..model.obstacles import MAX_OBSTACLES
from ..model.robot import Robot
from ..model.solids import Solid
from .crowding import hull_sizes, own_groups, write_groups, write_solids
from .setup import sizes_of


class PairTable:
    """Shapes are the robot's, the carried ones, and from `first_slot` a slot for the floor and each possible obstacle.

    Pairs are the robot's `own_pairs`, those of the carried shapes, and from `first_slot_pair` for each slot one with
    each of the `width` moving shapes. So changing a fixed obstacle touches only its slot.
    """

    def __init__(self, robot: Robot, model: CollisionModel, carried: Sequence[Carried]) -> None:
        attachments = robot.model.kinematics.attachments
        solids = [*model.solids, *(each.solid for each in carried)]
        links = [*(solid.name for solid in model.solids), *(each.link for each in carried)]
        nodes, links_in_nodes = [attachments[link][0] for link in links], [attachments[link][1] for link in links]
        most_clearance = model.most_clearance | model.carried_pairs(carried)
        moving = model.moving + [s for s in range(len(model.solids), len(solids)) if model.is_driven(nodes[s])]
        self.first_slot, self.width = len(solids), len(moving)
        self.own_pairs, self.first_slot_pair = len(model.self_pairs), len(most_clearance)
        slots = range(self.first_slot, self.first_slot + MAX_OBSTACLES + 1)
        self.pairs = [*most_clearance, *((shape, slot) for slot in slots for shape in moving)]
        self.solids: list[Solid | None] = [*solids, *(None for _ in slots)]

        groups = own_groups(list(most_clearance), nodes)
        self.own_groups = sum(group[0] < self.own_pairs for group in groups)
        groups += [list(range(self.first_slot_pair + k, len(self.pairs), self.width)) for k in range(self.width)]
        sizes = sizes_of(robot) | hull_sizes(solids)
        sizes |= {"shapes": slots.stop, "pairs": len(self.pairs), "groups": len(groups)}
        sizes["inequalities"] += WITNESSES * MOST_QUERIES
        self.rows, self.surveys = Inequalities(**sizes), tuple(Survey(**sizes) for _ in range(PROBES))
        self.contacts = contacts = Contacts(**sizes)
        contacts.pairs[:] = np.array(self.pairs).reshape(-1, 2)
        contacts.most_clearance[:] = math.inf
        contacts.most_clearance[: self.first_slot_pair] = list(most_clearance.values())
        contacts.shape_count = self.first_slot
        contacts.node[: self.first_slot] = nodes
        for shape, (solid, link_in_node) in enumerate(zip(solids, links_in_nodes, strict=True)):
            contacts.shape_in_node[shape], contacts.radius[shape] = link_in_node @ solid.placement, solid.radius
        write_solids(contacts.solids, solids)
        write_groups(contacts.crowd, groups)
        contacts.crowd.obstacle_groups = len(groups) - self.width
        for survey in self.surveys:
            survey.shape_in_base[:], survey.at_least[:] = contacts.shape_in_node, math.inf
            survey.witness[:] = 0.0  # memory that is first written during a tick costs a page fault
        contacts.crowd.normal[:] = contacts.crowd.point[:] = 0.0

    def pairs_of(self, slots: Sequence[int]) -> np.ndarray:
        return np.add.outer(self.first_slot_pair + np.array(slots) * self.width, np.arange(self.width)).ravel()

    def solids_of(self, pair: int) -> list[Solid]:
        """Fewer than two for an empty slot."""
        return [solid for shape in self.pairs[pair] if (solid := self.solids[shape]) is not None]

    def names(self, pair: int) -> tuple[str, str]:
        first, second = (self.solids[shape] for shape in self.pairs[pair])
        return first.name if first else "", second.name if second else ""
