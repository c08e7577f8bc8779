"""Lays out the kernel's shapes and pairs, for a robot and what it carries. All their memory is allocated here."""

import math
from collections.abc import Sequence, Set

import numpy as np

from ..kernel.guard.shapes.contacts import CORNERS, FACING
from ..kernel.guard.shapes.pairs import MOST_MEASURED, SPARE_PAIRS, SPARE_SOLIDS, UNRELATED, Contacts
from ..kernel.guard.stop import PROBES
from ..kernel.maths.convex import BOX, CYLINDER, HALF_SPACE, HULL
from ..kernel.maths.inequalities import Inequalities
from ..kernel.maths.pieces import Pieces
from ..model.collision import Carried, CollisionModel
from ..model.poses import Matrix
from ..model.robot import Robot
from ..model.solids import Solid
from ..model.unreported import in_node
from .index import pieces_of
from .setup import sizes_of

_KINDS = {"box": BOX, "cylinder": CYLINDER, "hull": HULL, "half space": HALF_SPACE, "compound": BOX}


class PairTable:
    """Shapes are the robot's, the carried ones, and from `first_slot` the `slots` for the floor and the obstacles.

    Pairs are the robot's `own_pairs`, those of the carried shapes, and from `first_slot_pair` for each slot one with
    each of the `width` moving shapes. So changing a fixed obstacle touches only its slot. No pair is checked at first.
    `unreported` are the sources that may be anywhere in their range.
    """

    def __init__(
        self, robot: Robot, model: CollisionModel, carried: Sequence[Carried], unreported: Set[int], slots: int
    ) -> None:
        self.links = [*(solid.name for solid in model.solids), *(each.link for each in carried)]
        given = [*model.solids, *(each.solid for each in carried)]
        placed = [in_node(robot, solid, link, unreported) for solid, link in zip(given, self.links, strict=True)]
        solids, nodes = [each.solid for each in placed], [each.node for each in placed]
        most_clearance = model.most_clearance | model.carried_pairs(carried)
        moving = model.moving + [s for s in range(len(model.solids), len(solids)) if model.is_driven(nodes[s])]
        self.first_slot, self.slots, self.width = len(solids), slots, len(moving)
        self.own_pairs, self.first_slot_pair = len(model.self_pairs), len(most_clearance)
        self.solids: list[Solid | None] = [*solids, *[None] * slots]
        self._nodes = np.array(nodes + [0] * slots)
        self._compounds: dict[int, Pieces] = {}  # by shape

        with_slots = np.c_[np.tile(moving, slots), self.first_slot + np.repeat(np.arange(slots), self.width)]
        pairs = np.r_[np.reshape(list(most_clearance), (-1, 2)), with_slots].astype(int)
        keys, group_of = np.unique(self._nodes[pairs] @ (2**20, 1), return_inverse=True)
        sizes = sizes_of(robot) | {"shapes": len(self.solids) + SPARE_SOLIDS, "groups": len(keys)}
        sizes |= {name: sum(len(getattr(solid.form, name)) for solid in solids) for name in ("corners", "edges")}
        sizes["pairs"] = len(pairs) + 1 + SPARE_PAIRS  # a spare one is never number 0
        sizes["inequalities"] += PROBES * MOST_MEASURED + 3 * CORNERS * FACING
        self.rows, self.contacts = Inequalities(**sizes), Contacts(**sizes)
        self.contacts.most_clearance[: self.first_slot_pair] = list(most_clearance.values())
        self.contacts.is_unplaced[: self.first_slot] = [each.is_swept for each in placed]
        self._write_pairs(pairs, group_of.ravel())
        self._write_hulls(solids)
        self.write_shapes(np.arange(len(solids)), solids, np.reshape([solid.placement for solid in solids], (-1, 4, 4)))

    def _write_pairs(self, pairs: np.ndarray, group_of: np.ndarray) -> None:
        contacts, count, start = self.contacts, len(pairs), 0
        contacts.pairs[:count], contacts.group_of[:count], contacts.whole[:count] = pairs, group_of, np.arange(count)
        contacts.member[:count], contacts.group_count = np.argsort(group_of, kind="stable"), len(contacts.groups)
        for group, size in zip(contacts.groups, np.bincount(group_of), strict=True):
            group.first_node, group.second_node = self._nodes[pairs[contacts.member[start]]]
            group.start, group.size, start = start, size, start + size
        contacts.first_spare, contacts.spare_count, contacts.own_pairs = count + 1, SPARE_PAIRS, self.first_slot_pair
        contacts.next_part[count + 1 : -1], contacts.compound[:] = count + 1 + np.arange(1, SPARE_PAIRS), -1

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
        """All but a hull's corners. The bounds of their pairs will widen by as much as they have moved or grown."""
        contacts, forms = self.contacts, self.contacts.solids
        kinds, paddings = [_KINDS[solid.form.kind] for solid in solids], [solid.form.padding for solid in solids]
        sizes, radii = np.reshape([solid.form.half_size for solid in solids], (-1, 3)), [each.radius for each in solids]
        moved = (in_nodes - contacts.shape_in_node[shapes])[:, :3]
        turned = np.linalg.norm(moved[:, :, :3], axis=(1, 2)) * np.nan_to_num(radii, posinf=0.0)  # a floor never turns
        grown = np.linalg.norm(sizes - forms.half_size[shapes], axis=1) + np.abs(paddings - forms.padding[shapes])
        shifted = np.where(kinds == forms.kind[shapes], np.linalg.norm(moved[:, :, 3], axis=1), UNRELATED)
        contacts.moved[shapes] += shifted + turned + grown
        contacts.shape_in_node[shapes], forms.radius[shapes] = in_nodes, radii
        forms.kind[shapes], forms.half_size[shapes], forms.padding[shapes] = kinds, sizes, paddings
        self.set_solids(dict(zip(shapes.tolist(), solids, strict=True)))
        if shapes.min(initial=self.first_slot) < self.first_slot:
            self._size_groups()

    def set_solids(self, solids: dict[int, Solid | None]) -> None:
        """By shape. The kernel reads a compound's index in place."""
        contacts, is_changed = self.contacts, False
        for shape, solid in solids.items():
            self.solids[shape], index = solid, solid and solid.form.index
            if index or shape in self._compounds:
                known = self._compounds.get(shape)
                if index and known is not None and known.items is index.items:
                    continue
                contacts.is_rebuilt[shape], is_changed = True, True
                self._compounds.pop(shape, None)
                if index:
                    self._compounds[shape] = pieces_of(index)
                    contacts.moved[shape] *= known is None  # a new cloud keeps the last one's claim to the clearance
        if is_changed:
            contacts.compound[:] = -1
            contacts.compound[list(self._compounds)] = np.arange(len(self._compounds))
            contacts.attach("compounds", tuple(self._compounds.values()))

    def _size_groups(self) -> None:
        contacts, own = self.contacts, slice(self.first_slot)
        extent = np.linalg.norm(contacts.shape_in_node[own, :3, 3], axis=1) + contacts.solids.radius[own]
        radius = np.zeros(self._nodes.max() + 1)
        np.maximum.at(radius, self._nodes[own], extent)
        for group in contacts.groups:
            group.radius = radius[group.first_node]

    def is_checked(self, pairs: np.ndarray) -> np.ndarray:
        return self.contacts.lower[pairs] < math.inf

    def forget(self, pairs: np.ndarray, is_checked: np.ndarray | bool) -> None:
        """What is known of these pairs' distances."""
        contacts = self.contacts
        contacts.lower[pairs], contacts.upper[pairs] = np.where(is_checked, -UNRELATED, math.inf), math.inf
        contacts.held[pairs] = contacts.normal[pairs] = 0.0

    def pairs_of(self, slots: Sequence[int]) -> np.ndarray:
        return np.add.outer(self.first_slot_pair + np.array(slots, int) * self.width, np.arange(self.width)).ravel()

    def solids_of(self, pair: int) -> list[Solid]:
        """Fewer than two for an empty slot."""
        return [solid for shape in self.contacts.pairs[pair].tolist() if (solid := self.solids[shape]) is not None]

    def names(self, pair: int) -> tuple[str, str]:
        pairs = self.contacts.pairs
        first, second = self.solids[pairs.item(pair, 0)], self.solids[pairs.item(pair, 1)]
        return first.name if first else "", second.name if second else ""
