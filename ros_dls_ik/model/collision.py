"""A robot's collision shapes, and the pairs of them that are checked."""

import copy
import functools
import itertools
import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import DescriptionError, SettingError
from .packages import HOW_TO_POINT
from .pieces import Piece
from .poses import Matrix
from .robot import Robot
from .self_pairs import survey_pairs
from .shapes import Shape, read_shapes
from .solids import Placed, Solid, floor_at, solid_of
from .stand_ins import StandIns

_MOST_SHAPES = 300  # for self-collision; their 45,000 pairs take seconds to measure, and too long on each tick
_LEAST_GAP = 0.001  # m between a carried object and the link next to its carrier, below which they count as touching
_PARALLEL = 2e-3  # rad; URDFs round their right angles
_RARELY = 0.1  # share of the postures; a stand-in that touches a shape more often is taken to be built into it
_NAMED = 3  # links in a message


class Carried(NamedTuple):
    """An obstacle on a link that moves."""

    solid: Solid  # placed in the link
    link: str
    node: int


class CollisionModel:
    """`solids` belong to links: the `whole_solids`, pieces of meshes, then `stand_ins`.

    `moving` and `self_pairs` index them.
    `most_clearance` has each pair's own cap on the clearance; `surveyed` has the pairs that are left out as well.
    `lost` says, by link, why a shape that the description gives cannot be read.
    """

    def __init__(self, robot: Robot) -> None:
        self._robot, kinematics = robot, robot.model.kinematics
        shapes, self.lost = read_shapes(robot.model.description, "collision")
        pieces: list[Piece] = []
        for shape in shapes:
            try:
                pieces.append(Piece(shape))
            except DescriptionError as error:
                self.lost[shape.link] = str(error)
        self.has_shapes = bool(pieces or self.lost)
        self.whole_solids = [piece.solid for piece in pieces]
        self.nodes = [kinematics.attachments[solid.name][0] for solid in self.whole_solids]
        self._driven = [self._driven_nodes(node) for node in self.nodes]
        self.moving = [index for index, driven in enumerate(self._driven) if driven]
        self.has_self_pairs = len(pieces) <= _MOST_SHAPES
        candidates = self._candidates() if self.has_self_pairs else []
        self.surveyed = survey_pairs(robot, pieces, [(pieces[a], pieces[b]) for a, b in candidates])
        checked = [pair for pair in self.surveyed if not pair.why_unchecked]
        pieces = list(dict.fromkeys([*pieces, *(piece for pair in checked for piece in pair[:2])]))
        index = {piece: number for number, piece in enumerate(pieces)}
        self.solids: list[Solid] = [piece.solid for piece in pieces]
        self.most_clearance = {(index[pair.first], index[pair.second]): pair.most_clearance for pair in checked}
        self.stand_ins: list[Solid] = []
        self._bare = StandIns(robot, self.whole_solids, list(self.lost))
        self._add_stand_ins(self._bare.for_links())

    def __deepcopy__(self, memo: dict[int, object]) -> "CollisionModel":
        return self  # servos share it, and it does not change

    @property
    def self_pairs(self) -> list[tuple[int, int]]:
        return list(self.most_clearance)

    def with_tools(self, points: Sequence[Matrix]) -> "CollisionModel":
        """With a stand-in for each tip's tool point, which is given in the tip's link."""
        tips = zip(self._robot.tips, points, strict=True)
        if not (tools := [solid for tip, point in tips for solid in self._bare.for_tool(tip, point)]):
            return self
        model = copy.copy(self)
        CollisionModel._add_stand_ins(model, tools)
        return model

    def _add_stand_ins(self, solids: Sequence[Solid]) -> None:
        """A guess must not lock the arm: among the links, one keeps half of the gap that it usually has, if any."""
        model, first = self._robot.model, len(self.solids)
        self.solids, self.stand_ins = [*self.solids, *solids], [*self.stand_ins, *solids]
        self.moving = self.moving + [
            shape for shape, node in self._bodies() if shape >= first and self._driven_nodes(node)
        ]
        if not (solids and self.whole_solids and self.has_self_pairs):
            return
        postures, pairs = [self._place(q) for q in model.samples[0]], {}
        for (shape, node), (other, other_node) in itertools.permutations(self._bodies(), 2):
            if shape < max(first, other) or len(self._driven_nodes(node) ^ self._driven_nodes(other_node)) < 2:
                continue
            if model.srdf is None or model.srdf.wants_checked(self.solids[shape].name, self.solids[other].name):
                gap = np.quantile([placed[shape].measure(placed[other]).min_distance for placed in postures], _RARELY)
                if gap > _LEAST_GAP:
                    pairs[(shape, other) if node > other_node else (other, shape)] = 0.5 * float(gap)
        self.most_clearance = self.most_clearance | pairs

    def _bodies(self) -> list[tuple[int, int]]:
        """The whole solids and the stand-ins: each one's index, and its node."""
        attachments = self._robot.model.kinematics.attachments
        stand_ins = enumerate(self.stand_ins, len(self.solids) - len(self.stand_ins))
        return [*enumerate(self.nodes), *((shape, attachments[solid.name][0]) for shape, solid in stand_ins)]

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
        """The pairs that the chain moves against each other, less an MJCF's, and the SRDF's or else adjacent ones."""
        solids, nodes, srdf = self.whole_solids, self.nodes, self._robot.model.srdf
        description = self._robot.model.description
        excluded = set(map(frozenset, description.notes.excluded))
        pairs = [
            (a, b) if nodes[a] > nodes[b] else (b, a)
            for a, b in itertools.combinations(range(len(solids)), 2)
            if self._driven[a] != self._driven[b] and {solids[a].name, solids[b].name} not in excluded
        ]
        if srdf is not None:
            return [(a, b) for a, b in pairs if srdf.wants_checked(solids[a].name, solids[b].name)]
        return [
            (a, b)
            for a, b in pairs
            if self._carrier(nodes[a]) != nodes[b] or description.are_separate(solids[a].name, solids[b].name)
        ]

    def _place(self, q: Matrix, carried: Sequence[Carried] = ()) -> list[Placed]:
        """The `solids`, then the carried ones."""
        solids = [*self.solids, *(each.solid for each in carried)]
        links = [*(solid.name for solid in self.solids), *(each.link for each in carried)]
        poses = self._robot.model.kinematics.poses(q, links)
        return [Placed(solid, pose @ solid.placement) for solid, pose in zip(solids, poses, strict=True)]

    def solid_for(self, name: str, shape: Shape) -> Solid | Carried:
        """Placed in the base, unless its link moves."""
        solid, link = solid_of(shape, name), shape.link
        if not link:
            return solid
        node, link_in_node = self._robot.model.kinematics.attachments[link]
        return Carried(solid, link, node) if node else solid._replace(placement=link_in_node @ solid.placement)

    def is_driven(self, node: int) -> bool:
        return bool(self._driven_nodes(node))

    def only_rolls(self, node: int) -> bool:
        """Whether no joint of the chain moves it but a mobile base's."""
        return max(self._driven_nodes(node), default=0) <= self._robot.model.base_count

    def carried_pairs(self, carried: Sequence[Carried]) -> dict[tuple[int, int], float]:
        """As `most_clearance`, for carried solids numbered after the `solids`: with each other, and with the links.

        The link next to the carrier is as near as the object was made, so it keeps half of that, or is not checked.
        """
        first, pairs = len(self.solids), {}
        others = [*self._bodies(), *((first + number, each.node) for number, each in enumerate(carried))]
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
            count = f"{_MOST_SHAPES} shapes at most; the robot has {len(self.whole_solids)}"
            raise SettingError(f"self_collision takes {count}. Simplify them, or set self_collision to false")

    def why_unprotected(self, self_collision: bool, floor: float, obstacles: Collection[Solid | Carried]) -> str:
        """Why these checks cannot be kept, and the way out. Empty if they can."""
        if self_collision and not self.has_shapes:
            return "the robot has no collision shapes. Add them to the URDF, or set self_collision to false"
        if not self.lost:
            return ""
        attachments = self._robot.model.kinematics.attachments
        moving = [why for link, why in self.lost.items() if self.is_driven(attachments[link][0])]
        lifted = [link for link in self.lost if not self.only_rolls(attachments[link][0])]
        carries = any(isinstance(each, Carried) for each in obstacles)
        checks = {
            "set self_collision to false": self_collision,
            "set floor to -inf": lifted and math.isfinite(floor),
            "remove the obstacles": moving and obstacles,
            "put down what is carried": carries and not moving,
        }
        if not any(checks.values()):
            return ""
        causes = list(self.lost.values()) if self_collision or carries else moving
        more = f"; and {len(causes) - _NAMED} more" if len(causes) > _NAMED else ""
        mend = f" (for a package to be found, {HOW_TO_POINT})" if "package://" in "".join(causes) else ""
        without = " and ".join(way_out for way_out, is_needed in checks.items() if is_needed)
        return f"{'; '.join(causes[:_NAMED])}{more}. Mend the description{mend}, or {without}"

    def stands_over_the_ground(self, gap: float) -> bool:
        """Whether all is so far over the base's height at home, but for what only spins upright on the first joint."""
        robot, ground, base_count = self._robot, Placed(floor_at(0.0), np.eye(4)), self._robot.model.base_count
        for shape in (each for number, each in enumerate(self._place(robot.home)) if number in self.moving):
            axis = robot.jacobian(robot.home, shape.solid.name)[3:, base_count:].sum(axis=1)
            movers = len(self._driven_nodes(robot.model.kinematics.attachments[shape.solid.name][0])) - base_count
            only_spins = movers == 0 or (movers == 1 and math.hypot(*axis[:2]) < _PARALLEL * abs(axis[2]))
            if not only_spins and shape.measure(ground).min_distance < gap:
                return False
        return True


collision_model = functools.lru_cache(maxsize=16)(CollisionModel)
