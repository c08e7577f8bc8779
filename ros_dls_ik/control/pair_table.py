"""Lays out the kernel's shapes and pairs, for a robot and what it carries. All their memory is allocated here."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from ..kernel.guard.shapes.contacts import CORNERS, FACING
from ..kernel.guard.shapes.pairs import MOST_MEASURED, Contacts
from ..kernel.guard.stop import PROBES
from ..kernel.maths.convex import BOX, CYLINDER, HALF_SPACE, HULL
from ..kernel.maths.inequalities import Inequalities
from ..model.collision import Carried, CollisionModel
from ..model.obstacles import MAX_OBSTACLES
from ..model.poses import Matrix
from ..model.robot import Robot
from ..model.solids import Solid
from .setup import sizes_of

_KINDS = {"box": BOX, "cylinder": CYLINDER, "hull": HULL, "half space": HALF_SPACE}
_JITTER = 0.01  # m; a shape that is sent again so near keeps its claim to the clearance, or that would wear away
_UNRELATED = 1e6  # m by which bounds widen when they no longer say anything


class PairTable:
    """Shapes are the robot's, the carried ones, and from `first_slot` a slot for the floor and each possible obstacle.

    Pairs are the robot's `own_pairs`, those of the carried shapes, and from `first_slot_pair` for each slot one with
    each of the `width` moving shapes. So changing a fixed obstacle touches only its slot. No pair is checked at first.
    """

    def __init__(self, robot: Robot, model: CollisionModel, carried: Sequence[Carried]) -> None:
        attachments = robot.model.kinematics.attachments
        solids = [*model.solids, *(each.solid for each in carried)]
        links = [*(solid.name for solid in model.solids), *(each.link for each in carried)]
        nodes = [attachments[link][0] for link in links]
        most_clearance = model.most_clearance | model.carried_pairs(carried)
        moving = model.moving + [s for s in range(len(model.solids), len(solids)) if model.is_driven(nodes[s])]
        self.first_slot, self.width = len(solids), len(moving)
        self.own_pairs, self.first_slot_pair = len(model.self_pairs), len(most_clearance)
        slots = range(self.first_slot, self.first_slot + MAX_OBSTACLES + 1)
        self.pairs = [*most_clearance, *((shape, slot) for slot in slots for shape in moving)]
        self.solids: list[Solid | None] = [*solids, *(None for _ in slots)]

        nodes += [0] * len(slots)
        groups: dict[tuple[int, int], list[int]] = {}
        for pair, (first, second) in enumerate(self.pairs):
            groups.setdefault((nodes[first], nodes[second]), []).append(pair)
        sizes = sizes_of(robot) | {"shapes": slots.stop, "pairs": len(self.pairs), "groups": len(groups)}
        sizes |= {name: sum(len(getattr(solid.form, name)) for solid in solids) for name in ("corners", "edges")}
        sizes["inequalities"] += PROBES * MOST_MEASURED + 2 * CORNERS * FACING
        self.rows, self.contacts = Inequalities(**sizes), Contacts(**sizes)
        self.contacts.pairs[:], self.contacts.node[:] = np.reshape(self.pairs, (-1, 2)), nodes
        self.contacts.most_clearance[: self.first_slot_pair] = list(most_clearance.values())
        self._write_groups(groups)
        self._write_hulls(solids)
        placements = [attachments[link][1] @ solid.placement for link, solid in zip(links, solids, strict=True)]
        self.write_shapes(np.arange(len(solids)), solids, np.reshape(placements, (-1, 4, 4)))

    def _write_groups(self, groups: dict[tuple[int, int], list[int]]) -> None:
        contacts, start = self.contacts, 0
        contacts.member[:], contacts.group_count = list(itertools.chain(*groups.values())), len(groups)
        for index, (group, (nodes, pairs)) in enumerate(zip(contacts.groups, groups.items(), strict=True)):
            (group.first_node, group.second_node), group.start = nodes, start
            contacts.group_of[pairs], start = index, start + len(pairs)

    def _write_hulls(self, solids: Sequence[Solid]) -> None:
        out, corner, edge = self.contacts.solids, 0, 0
        for shape, solid in enumerate(solids):
            corners, edges = solid.form.corners, solid.form.edges
            ends = edge + np.searchsorted(edges[:, 0], np.arange(len(corners) + 1))
            out.corner[corner : corner + len(corners)] = corners
            out.edges[corner : corner + len(corners)] = np.c_[ends[:-1], ends[1:]]
            out.neighbour[edge : edge + len(edges)] = corner + edges[:, 1]
            out.last_corner[shape] = corner
            corner, edge = corner + len(corners), edge + len(edges)

    def write_shapes(self, shapes: np.ndarray, solids: Sequence[Solid], in_nodes: Matrix) -> None:
        """All but a hull's corners. The bounds of their pairs widen by as much as they have moved or grown."""
        contacts, forms = self.contacts, self.contacts.solids
        kinds, paddings = [_KINDS[solid.form.kind] for solid in solids], [solid.form.padding for solid in solids]
        sizes, radii = np.reshape([solid.form.half_size for solid in solids], (-1, 3)), [each.radius for each in solids]
        moved = (in_nodes - contacts.shape_in_node[shapes])[:, :3]
        turned = np.linalg.norm(moved[:, :, :3], axis=(1, 2)) * np.nan_to_num(radii, posinf=0.0)  # a floor never turns
        grown = np.linalg.norm(sizes - forms.half_size[shapes], axis=1) + np.abs(paddings - forms.padding[shapes])
        travel = np.zeros(len(self.solids))
        travel[shapes] = np.where(kinds == forms.kind[shapes], np.linalg.norm(moved[:, :, 3], axis=1), _UNRELATED)
        travel[shapes] += turned + grown
        contacts.shape_in_node[shapes], contacts.radius[shapes] = in_nodes, radii
        forms.kind[shapes], forms.half_size[shapes], forms.padding[shapes] = kinds, sizes, paddings
        widened = travel[contacts.pairs[:, 0]] + travel[contacts.pairs[:, 1]]
        contacts.lower[:] -= widened
        contacts.upper[:] += widened
        contacts.held[widened > _JITTER] = 0.0

    @property
    def is_checked(self) -> np.ndarray:
        return self.contacts.lower < math.inf

    def forget(self, pairs: np.ndarray, is_checked: np.ndarray | bool) -> None:
        """What is known of these pairs' distances."""
        contacts = self.contacts
        contacts.lower[pairs], contacts.upper[pairs] = np.where(is_checked, -_UNRELATED, math.inf), math.inf
        contacts.held[pairs] = contacts.normal[pairs] = 0.0

    def sum_up(self, slots: int) -> None:
        """After any change, and before the next step. The first so many slots are in use."""
        contacts, own = self.contacts, slice(self.first_slot)
        extent = np.linalg.norm(contacts.shape_in_node[own, :3, 3], axis=1) + contacts.radius[own]
        radius = np.zeros(contacts.node.max() + 1)
        np.maximum.at(radius, contacts.node[own], extent)
        in_use = contacts.group_of[: self.first_slot_pair + slots * self.width]
        for group, size in zip(contacts.groups, np.bincount(in_use, minlength=len(contacts.groups)), strict=True):
            group.size, group.radius, group.least = size, radius[group.first_node], -math.inf

    def pairs_of(self, slots: Sequence[int]) -> np.ndarray:
        return np.add.outer(self.first_slot_pair + np.array(slots, int) * self.width, np.arange(self.width)).ravel()

    def solids_of(self, pair: int) -> list[Solid]:
        """Fewer than two for an empty slot."""
        return [solid for shape in self.pairs[pair] if (solid := self.solids[shape]) is not None]

    def names(self, pair: int) -> tuple[str, str]:
        first, second = (self.solids[shape] for shape in self.pairs[pair])
        return first.name if first else "", second.name if second else ""
