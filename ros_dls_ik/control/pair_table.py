"""Lays out the kernel's shapes and pairs, for a robot and what it carries. All their memory is allocated here."""

import math
from collections.abc import Mapping, Sequence, Set

import numpy as np

from ..kernel.guard.shapes.changes import CHANGE
from ..kernel.guard.shapes.contacts import FACING
from ..kernel.guard.shapes.pairs import CORNERS, MOST_MEASURED, SPARE_PAIRS, SPARE_SOLIDS, UNRELATED, Contacts
from ..kernel.guard.stop import PROBES
from ..kernel.maths.convex import BOX, CYLINDER, HALF_SPACE, HULL
from ..kernel.maths.inequalities import Inequalities
from ..kernel.maths.pieces import Pieces
from ..model.collision import Carried, CollisionModel
from ..model.robot import Robot
from ..model.shapes import Index
from ..model.solids import Solid
from ..model.unreported import in_node
from .index import new_pieces, point_at_index
from .setup import sizes_of

_KINDS = {"box": BOX, "cylinder": CYLINDER, "hull": HULL, "half space": HALF_SPACE, "compound": BOX}
Motion = tuple[float, ...]
ESTIMATED, AS_BEFORE, _STILL = (math.nan,) * 3, (math.inf,) * 3, (0.0,) * 3


class PairTable:
    """Shapes are the robot's, the carried ones, and from `first_slot` the `slots` for the floor and the obstacles.

    Pairs are the robot's `own_pairs`, those of the carried shapes, and from `first_slot_pair` for each slot one with
    each of the `width` shapes that are `moving`. So a fixed obstacle has pairs of its own. None is checked at first.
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
        self.first_slot, self.moving, self.width = len(solids), [solids[shape] for shape in moving], len(moving)
        self.rolls = np.array([model.only_rolls(nodes[shape]) for shape in moving], bool)  # so it keeps its height
        self.own_pairs, self.first_slot_pair = len(model.self_pairs), len(most_clearance)
        self.solids: list[Solid | None] = [None] * (len(solids) + slots)
        self._compounds: dict[int, Pieces] = {}  # by shape
        self.has_new_items = False

        with_slots = np.c_[np.tile(moving, slots), self.first_slot + np.repeat(np.arange(slots), self.width)]
        pairs = np.r_[np.reshape(list(most_clearance), (-1, 2)), with_slots].astype(int)
        node = np.array(nodes + [0] * (slots + SPARE_SOLIDS))
        keys, group_of = np.unique(node[pairs] @ (2**20, 1), return_inverse=True)
        sizes = sizes_of(robot) | {"shapes": len(node), "hulls": len(solids), "groups": len(keys)}
        sizes |= {"changes": 2 * len(node), "change": CHANGE}  # some may change twice
        sizes |= {name: sum(len(getattr(solid.form, name)) for solid in solids) for name in ("corners", "edges")}
        sizes["pairs"] = len(pairs) + 1 + SPARE_PAIRS  # a spare one is never number 0
        sizes["inequalities"] += PROBES * MOST_MEASURED + 3 * CORNERS * FACING
        self.rows, self.contacts = Inequalities(**sizes), Contacts(**sizes)
        self.contacts.node[:] = node
        self.contacts.most_clearance[: self.first_slot_pair] = list(most_clearance.values())
        self.contacts.is_unplaced[: self.first_slot] = [each.is_swept for each in placed]
        self._write_pairs(pairs, group_of.ravel())
        self._write_hulls(solids)
        self.write_shapes(dict(enumerate(solids)), {})

    def _write_pairs(self, pairs: np.ndarray, group_of: np.ndarray) -> None:
        contacts, count, start = self.contacts, len(pairs), 0
        contacts.pairs[:count], contacts.group_of[:count], contacts.whole[:count] = pairs, group_of, np.arange(count)
        contacts.member[:count], contacts.group_count = np.argsort(group_of, kind="stable"), len(contacts.groups)
        for group, size in zip(contacts.groups, np.bincount(group_of), strict=True):
            group.first_node, group.second_node = contacts.node[pairs[contacts.member[start]]]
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

    def write_shapes(self, solids: Mapping[int, Solid | None], motions: Mapping[int, Motion]) -> None:
        """By shape, each placed in its node. All but a hull's corners; the kernel has yet to take them in.

        `motions` has those whose velocity is not their own, or zero.
        """
        changes, poses, compounds = [], [], list(self._compounds)
        for shape, solid in solids.items():
            old, self.solids[shape] = self.solids[shape], solid
            index = solid.form.index if solid else None
            is_rebuilt = index is not (old.form.index if old else None)
            if is_rebuilt:
                self._point_at(shape, index)
            if last := solid or old:  # one that is gone comes to rest
                form, velocity = last.form, motions.get(shape) or (solid and solid.velocity) or _STILL
                changes.append(
                    (shape, _KINDS[form.kind], form.padding, last.radius, is_rebuilt, *form.half_size, *velocity)
                )
                poses.append(last.placement)
        if compounds != list(self._compounds):
            self.contacts.compound[:] = -1
            self.contacts.compound[list(self._compounds)] = range(len(self._compounds))
            self.contacts.attach("compounds", tuple(self._compounds.values()))
        if changes:
            contacts, start = self.contacts, self.contacts.change_count
            contacts.change_count = end = start + len(changes)
            contacts.changes[start:end], contacts.changed_pose[start:end] = changes, poses

    def _point_at(self, shape: int, index: Index | None) -> None:
        """The kernel reads a compound's index in place."""
        if index is None:
            del self._compounds[shape]
            return
        if shape not in self._compounds:
            self._compounds[shape] = new_pieces()
        point_at_index(self._compounds[shape], index)
        self.has_new_items = True

    @property
    def members(self) -> np.ndarray:
        """The pairs of whole shapes, group by group."""
        return self.contacts.member[: -1 - SPARE_PAIRS]

    def indices(self) -> list[Index]:
        """Of the compounds, in the kernel's order."""
        return [solid.form.index for shape in self._compounds if (solid := self.solids[shape]) and solid.form.index]

    def is_checked(self, pairs: np.ndarray) -> np.ndarray:
        return self.contacts.lower[pairs] < math.inf

    def forget(self, pairs: np.ndarray, is_checked: np.ndarray | bool) -> None:
        """What is known of these pairs' distances."""
        contacts = self.contacts
        contacts.lower[pairs], contacts.upper[pairs] = np.where(is_checked, -UNRELATED, math.inf), math.inf
        contacts.held[pairs] = contacts.normal[pairs] = 0.0

    def choose(self, pairs: np.ndarray, is_checked: np.ndarray) -> None:
        changed = is_checked != self.is_checked(pairs)
        self.forget(pairs[changed], is_checked[changed])

    def pairs_of(self, slots: Sequence[int]) -> np.ndarray:
        return np.add.outer(self.first_slot_pair + np.array(slots, int) * self.width, np.arange(self.width)).ravel()

    def solids_of(self, pair: int) -> list[Solid]:
        """Fewer than two for an empty slot."""
        return [solid for shape in self.contacts.pairs[pair].tolist() if (solid := self.solids[shape]) is not None]

    def names(self, pair: int) -> tuple[str, str]:
        pairs = self.contacts.pairs
        first, second = self.solids[pairs.item(pair, 0)], self.solids[pairs.item(pair, 1)]
        return first.name if first else "", second.name if second else ""
