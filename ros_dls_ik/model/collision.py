"""A robot's collision shapes as coal solids, and the pairs of them that are worth checking."""

import functools
import itertools
import logging
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import coal
import numpy as np

from ..errors import DescriptionError, brief
from .files import parse_xml, read_text
from .obstacles import Obstacle
from .poses import Matrix
from .robot import Robot
from .shapes import Shape, read_shapes

_SAMPLES = 100
_APART = 5  # samples in which a pair is clear, from which it is not "always touching"
_TOUCHING = 0.3  # of the smaller shape's radius

_log = logging.getLogger("ros_dls_ik")


class Solid(NamedTuple):
    name: str
    geometry: Any
    radius: float  # about its origin, which lies inside it
    placement: Matrix  # in its link, or for an obstacle in the base


def _hull(shape: Shape) -> Solid:
    try:
        mesh = coal.MeshLoader().load(str(shape.mesh), np.array(shape.size))
        mesh.buildConvexHull(False, "Qt")
        points = np.array(mesh.convex.points())
        centre, centred = points.mean(axis=0), coal.StdVec_Vec3s()
        centred.extend(list(points - centre))
        hull = coal.Convex.convexHull(centred, False, "Qt")
    except (ValueError, RuntimeError):
        raise DescriptionError(
            f"link {brief(shape.link)}: mesh {brief(str(shape.mesh))} is unreadable or flat"
        ) from None
    placement = shape.shape_in_link.copy()
    placement[:3, 3] += placement[:3, :3] @ centre
    return Solid(shape.link, hull, float(np.linalg.norm(points - centre, axis=1).max()), placement)


def solid_of(shape: Shape, name: str) -> Solid:
    if shape.kind == "mesh":
        return _hull(shape)
    size = shape.size
    if shape.kind == "box":
        geometry, radius = coal.Box(*size), 0.5 * math.hypot(*size)
    elif shape.kind == "sphere":
        geometry, radius = coal.Sphere(*size), size[0]
    else:
        geometry = (coal.Capsule if shape.kind == "capsule" else coal.Cylinder)(*size)
        radius = size[0] + 0.5 * size[1]
    return Solid(name, geometry, radius, shape.shape_in_link)


def floor_at(height: float) -> Solid:
    placement = np.eye(4)
    placement[2, 3] = height
    return Solid("floor", coal.Halfspace(np.array([0.0, 0.0, 1.0]), 0.0), math.inf, placement)


class Placed:
    """A solid somewhere in the base."""

    def __init__(self, solid: Solid, pose: Matrix) -> None:
        self.solid, self.centre = solid, pose[:3, 3].tolist()
        self.transform = coal.Transform3s(pose[:3, :3].copy(), pose[:3, 3].copy())

    def is_clear_of(self, other: "Placed", clearance: float) -> bool:
        if math.dist(self.centre, other.centre) - self.solid.radius - other.solid.radius >= clearance:
            return True
        shapes = (self.solid.geometry, self.transform, other.solid.geometry, other.transform)
        return coal.distance(*shapes, coal.DistanceRequest(), coal.DistanceResult()) >= clearance


def _srdf_rule(robot: Robot) -> Callable[[str, str], bool]:
    """Whether the SRDF wants two links checked."""
    origin = brief(str(robot._srdf))
    root = parse_xml(read_text(robot._srdf or ""), origin)
    if root.tag != "robot" or root.find("link") is not None:
        raise DescriptionError(f"{origin} is not an SRDF")
    disabled, enabled = (
        {frozenset((entry.get("link1"), entry.get("link2"))) for entry in root.findall(tag)}
        for tag in ("disable_collisions", "enable_collisions")
    )
    exempt = {entry.get("link") for entry in root.findall("disable_default_collisions")}
    return lambda a, b: {a, b} not in disabled and ({a, b} in enabled or not exempt & {a, b})


class CollisionModel:
    """`solids` belong to links. `moving` and `self_pairs` index them."""

    def __init__(self, robot: Robot) -> None:
        self._robot, kinematics = robot, robot._kinematics
        shapes, gaps = read_shapes(robot._description, "collision")
        self.solids: list[Solid] = []
        for shape in shapes:
            try:
                self.solids.append(solid_of(shape, shape.link))
            except DescriptionError as error:
                gaps[shape.link] = str(error)
        self.nodes = [kinematics.attachments[solid.name][0] for solid in self.solids]
        covered = {solid.name for solid in self.solids}
        for link, element in robot._description.links.items():
            node = kinematics.attachments[link][0]
            is_body = element.find("visual") is not None or (node > 0 and node not in self.nodes)
            if is_body and link not in covered:
                gaps.setdefault(link, f"link {brief(link)}: no collision shape")
        self._gaps = list(gaps.values())
        joints = len(robot.joint_names)
        self._driven = [self._driven_nodes(node, joints) for node in self.nodes]
        self.moving = [index for index, driven in enumerate(self._driven) if driven]
        self.self_pairs = self._choose_pairs()

    def _driven_nodes(self, node: int, joints: int) -> set[int]:
        """The nodes between this one and the base that the chain's joints move."""
        nodes, found = self._robot._kinematics.nodes, set()
        while node > 0:
            if nodes[node].source < joints:
                found.add(node)
            node = nodes[node].parent
        return found

    def _carrier(self, node: int) -> int:
        """The nearest node toward the base that has a shape."""
        parent = self._robot._kinematics.nodes[node].parent
        while parent > 0 and parent not in self.nodes:
            parent = self._robot._kinematics.nodes[parent].parent
        return parent

    def _choose_pairs(self) -> list[tuple[int, int]]:
        solids, nodes = self.solids, self.nodes
        pairs = [
            (a, b) if nodes[a] > nodes[b] else (b, a)
            for a, b in itertools.combinations(range(len(solids)), 2)
            if self._driven[a] != self._driven[b]
        ]
        if self._robot._srdf is not None:
            wanted = _srdf_rule(self._robot)
            return [(a, b) for a, b in pairs if wanted(solids[a].name, solids[b].name)]
        by_links: dict[tuple[str, str], list[tuple[int, int]]] = {}
        for a, b in pairs:
            if self._carrier(nodes[a]) != nodes[b]:
                by_links.setdefault((solids[a].name, solids[b].name), []).append((a, b))
        clear, random = dict.fromkeys(by_links, 0), np.random.default_rng(0)
        for _ in range(_SAMPLES):
            doubtful = [links for links, count in clear.items() if count < _APART]
            if not doubtful:
                break
            placed = self._place(random.uniform(*self._robot._span))
            for links in doubtful:
                clear[links] += all(
                    placed[a].is_clear_of(placed[b], _TOUCHING * min(solids[a].radius, solids[b].radius))
                    for a, b in by_links[links]
                )
        return [pair for links, count in clear.items() if count >= _APART for pair in by_links[links]]

    def _place(self, q: Matrix) -> list[Placed]:
        poses = self._robot._kinematics.poses(q, [solid.name for solid in self.solids])
        return [Placed(solid, pose @ solid.placement) for solid, pose in zip(self.solids, poses, strict=True)]

    def warn_of_gaps(self) -> None:
        """Name, once, the links whose shapes are missing."""
        if self._gaps:
            _log.warning(f"not protected from collisions: {'; '.join(self._gaps)}")
            self._gaps = []

    def clearance_test(
        self, obstacles: Mapping[str, Obstacle], floor: float, self_collision: bool, clearance: float
    ) -> Callable[[Matrix], bool]:
        """A function that says whether a posture keeps the clearance."""
        self.warn_of_gaps()
        solids = [solid_of(obstacle._shape, name) for name, obstacle in obstacles.items()]
        solids += [floor_at(floor)] if math.isfinite(floor) else []
        outside = [Placed(solid, solid.placement) for solid in solids]
        # A shape that only spins on the base stays as near to the floor as it was mounted.
        start = self._place(self._robot.home)
        exposed = [
            (shape, other)
            for shape in self.moving
            for other in outside
            if len(self._driven[shape]) > 1
            or other.solid.radius < math.inf
            or start[shape].is_clear_of(other, clearance)
        ]

        def is_clear(q: Matrix) -> bool:
            placed = self._place(q)
            pairs = [(a, placed[b]) for a, b in self.self_pairs] if self_collision else []
            return all(placed[shape].is_clear_of(other, clearance) for shape, other in exposed + pairs)

        return is_clear


collision_model = functools.lru_cache(maxsize=16)(CollisionModel)
