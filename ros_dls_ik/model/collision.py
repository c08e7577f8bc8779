"""A robot's collision shapes, the pairs of them that are checked, and a test of whole postures."""

import functools
import itertools
import logging
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import DescriptionError, SettingError, brief
from .allowed import Allowed
from .obstacles import Obstacle
from .pieces import Piece
from .poses import Matrix
from .robot import Robot
from .self_pairs import survey_pairs
from .shapes import read_shapes
from .solids import Placed, Solid, floor_at, solid_of

_MOST_SHAPES = 300  # for self-collision; their 45,000 pairs take seconds to measure, and too long on each tick
_LEAST_GAP = 0.001  # m between a carried object and the link next to its carrier, below which they count as touching
_PARALLEL = 2e-3  # rad; URDFs round their right angles

_log = logging.getLogger("ros_dls_ik")


class Carried(NamedTuple):
    """An obstacle on a link that moves."""

    solid: Solid  # placed in the link
    link: str
    node: int


class CollisionModel:
    """`solids` belong to links: the `whole_solids`, then pieces of meshes. `moving` and `self_pairs` index them.

    `most_clearance` has each pair's own cap on the clearance; `surveyed` has the pairs that are left out as well.
    `gaps` says which links have no shape. `is_unprotected` if that leaves the chain without what it should have.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot, kinematics = robot, robot.model.kinematics
        shapes, gaps = read_shapes(robot.model.description, "collision")
        pieces: list[Piece] = []
        for shape in shapes:
            try:
                pieces.append(Piece(shape, solid_of(shape, shape.link)))
            except DescriptionError as error:
                gaps[shape.link] = str(error)
        self.whole_solids = [piece.solid for piece in pieces]
        self.nodes = [kinematics.attachments[solid.name][0] for solid in self.whole_solids]
        self._driven = [self._driven_nodes(node) for node in self.nodes]
        self.moving = [index for index, driven in enumerate(self._driven) if driven]
        self.is_unprotected = not self.moving or any(self._driven_nodes(kinematics.attachments[g][0]) for g in gaps)
        covered = {solid.name for solid in self.whole_solids}
        for link, element in robot.model.description.links.items():
            node = kinematics.attachments[link][0]
            is_body = element.find("visual") is not None or (node > 0 and node not in self.nodes)
            if is_body and link not in covered:
                gaps.setdefault(link, f"link {brief(link)}: no collision shape")
        self.gaps, self._has_warned = list(gaps.values()), False
        self.has_self_pairs = len(pieces) <= _MOST_SHAPES
        candidates = self._candidates() if self.has_self_pairs else []
        self.surveyed = survey_pairs(robot, [(pieces[a], pieces[b]) for a, b in candidates])
        checked = [pair for pair in self.surveyed if not pair.why_unchecked]
        pieces = list(dict.fromkeys([*pieces, *(piece for pair in checked for piece in pair[:2])]))
        index = {piece: number for number, piece in enumerate(pieces)}
        self.solids: list[Solid] = [piece.solid for piece in pieces]
        self.most_clearance = {(index[pair.first], index[pair.second]): pair.most_clearance for pair in checked}
        self.self_pairs = list(self.most_clearance)

    def _driven_nodes(self, node: int) -> set[int]:
        """The nodes between this one and the base that the chain's joints move."""
        nodes, found = self._robot.model.kinematics.nodes, set()
        while node > 0:
            if nodes[node].source < len(self._robot.joint_names):
                found.add(node)
            node = nodes[node].parent
        return found

    def _carrier(self, node: int) -> int:
        """The nearest node toward the base that has a shape."""
        parent = self._robot.model.kinematics.nodes[node].parent
        while parent > 0 and parent not in self.nodes:
            parent = self._robot.model.kinematics.nodes[parent].parent
        return parent

    def _candidates(self) -> list[tuple[int, int]]:
        """The pairs that the chain moves against each other, less the SRDF's or else the adjacent ones."""
        solids, nodes, srdf = self.whole_solids, self.nodes, self._robot.model.srdf
        pairs = [
            (a, b) if nodes[a] > nodes[b] else (b, a)
            for a, b in itertools.combinations(range(len(solids)), 2)
            if self._driven[a] != self._driven[b]
        ]
        if srdf is not None:
            return [(a, b) for a, b in pairs if srdf.wants_checked(solids[a].name, solids[b].name)]
        return [(a, b) for a, b in pairs if self._carrier(nodes[a]) != nodes[b]]

    def _place(self, q: Matrix, carried: Sequence[Carried] = ()) -> list[Placed]:
        """The `solids`, then the carried ones."""
        solids = [*self.solids, *(each.solid for each in carried)]
        links = [*(solid.name for solid in self.solids), *(each.link for each in carried)]
        poses = self._robot.model.kinematics.poses(q, links)
        return [Placed(solid, pose @ solid.placement) for solid, pose in zip(solids, poses, strict=True)]

    def solid_for(self, name: str, obstacle: Obstacle) -> Solid | Carried:
        """Placed in the base, unless its link moves."""
        solid, link = solid_of(obstacle.shape, name), obstacle.link
        if not link:
            return solid
        node, link_in_node = self._robot.model.kinematics.attachments[link]
        return Carried(solid, link, node) if node else solid._replace(placement=link_in_node @ solid.placement)

    def is_driven(self, node: int) -> bool:
        return bool(self._driven_nodes(node))

    def carried_pairs(self, carried: Sequence[Carried]) -> dict[tuple[int, int], float]:
        """As `most_clearance`, for carried solids numbered after the `solids`: with each other, and with the links.

        The link next to the carrier is as near as the object was made, so it keeps half of that, or is not checked.
        """
        first, pairs = len(self.solids), {}
        others = [*enumerate(self.nodes), *((first + number, each.node) for number, each in enumerate(carried))]
        placed = self._place(self._robot.home, carried) if carried else []
        for shape, (_, _, node) in enumerate(carried, first):
            driven = self._driven_nodes(node)
            for other, other_node in others:
                between = driven ^ self._driven_nodes(other_node)
                if other < shape and between:
                    is_next = other < first and between == {max(driven, default=-1)}
                    gap = placed[shape].measure(placed[other]).min_distance if is_next else math.inf
                    if gap > _LEAST_GAP:
                        pairs[shape, other] = 0.5 * gap
        return pairs

    def require_self_pairs(self) -> None:
        if not self.has_self_pairs:
            raise SettingError(f"self_collision takes {_MOST_SHAPES} shapes at most; the robot has {len(self.solids)}")

    def warn_of_gaps(self) -> None:
        """Name, once, the links whose shapes are missing."""
        if self.gaps and not self._has_warned:
            _log.warning(f"not protected from collisions: {'; '.join(self.gaps)}")
            self._has_warned = True

    def _only_spins_on(self, index: int, shape: Placed, other: Placed) -> bool:
        """Whether a shape on the first joint stays as near to the other as it was mounted, as over a table."""
        if len(self._driven[index]) > 1:
            return False
        axis = self._robot.jacobian(self._robot.home, shape.solid.name)[3:].sum(axis=1)
        return np.linalg.norm(np.cross(axis, shape.measure(other).normal)) < _PARALLEL * np.linalg.norm(axis)

    def clearance_test(
        self, obstacles: Mapping[str, Obstacle], allowed: Allowed, floor: float, self_collision: bool, clearance: float
    ) -> Callable[[Matrix], bool]:
        """A function that says whether a posture keeps the clearance."""
        self.warn_of_gaps()
        if self_collision:
            self.require_self_pairs()
        given = [self.solid_for(name, obstacle) for name, obstacle in obstacles.items()]
        carried = [each for each in given if isinstance(each, Carried)]
        solids = [each for each in given if isinstance(each, Solid)] + ([floor_at(floor)] if floor > -math.inf else [])
        start, first = self._place(self._robot.home, carried), len(self.solids)
        moving = self.moving + [shape for shape, each in enumerate(carried, first) if self.is_driven(each.node)]
        exposed = [
            (shape, other, clearance)
            for other in (Placed(solid, solid.placement) for solid in solids)
            for shape in moving
            if frozenset((start[shape].solid.name, other.solid.name)) not in allowed
            and (shape >= first or not self._only_spins_on(shape, start[shape], other))
        ]
        own = [
            (pair, most)
            for pair, most in ((self.most_clearance if self_collision else {}) | self.carried_pairs(carried)).items()
            if frozenset(start[shape].solid.name for shape in pair) not in allowed
        ]

        def is_clear(q: Matrix) -> bool:
            placed = self._place(q, carried)
            pairs = [(a, placed[b], min(clearance, most)) for (a, b), most in own]
            return all(placed[shape].is_clear_of(other, least) for shape, other, least in exposed + pairs)

        return is_clear


collision_model = functools.lru_cache(maxsize=16)(CollisionModel)
