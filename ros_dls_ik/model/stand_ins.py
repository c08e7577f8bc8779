"""Shapes for what the description leaves bare: links with no `<collision>`, and the tool points.

A *hand* is the links that the chain cannot move against each other. What lies inside the hull of a hand's own shapes,
such as a flange's frame or a point between the fingers, needs no stand-in.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ..errors import DescriptionError
from .kinematics import z_onto
from .poses import Matrix
from .robot import Robot
from .shapes import Shape, read_shapes
from .solids import Solid, outline, solid_of

_LINE = 1e-4  # m, the radius of a rod whose thickness nothing tells
_SLENDER, _THICKEST = 0.1, 0.05  # a bare limb's radius: for its length, and at most in m
_COVERED = 1e-3  # m outside a hand's hull that count as inside
_IN_GRASP = 0.03  # m outside it, within which a stand-in would be in the way of what the fingers may touch


def directions(count: int) -> Matrix:
    """Unit vectors, spread evenly on a spiral; and the axes, along which most faces lie."""
    heights, turns = np.linspace(-1.0, 1.0, count), math.pi * (3.0 - math.sqrt(5.0)) * np.arange(count)
    radii = np.sqrt(1.0 - heights**2)
    return np.r_[np.c_[radii * np.cos(turns), radii * np.sin(turns), heights], np.eye(3), -np.eye(3)]


_DIRECTIONS = directions(1000)


def _reach(solid: Solid, pose: Matrix) -> Matrix:
    """How far it extends along each direction, in m."""
    points, swell = outline(solid)
    return ((points @ pose[:3, :3].T + pose[:3, 3]) @ _DIRECTIONS.T).max(axis=0) + swell


def rod(link: str, start: Matrix, end: Matrix, radius: float) -> Shape:
    """A capsule between two points of a link."""
    length = math.dist(start, end)
    pose = z_onto(((end - start) / length).tolist()) if length > _LINE else np.eye(4)
    pose[:3, 3] = 0.5 * (start + end)
    return Shape(link, "capsule", (radius, max(length, _LINE)), pose)


class StandIns:
    """`solids` are the links' own. A link that is `lost` has one that could not be read, and gets no stand-in."""

    def __init__(self, robot: Robot, solids: Sequence[Solid], lost: Sequence[str]) -> None:
        self._robot, self._solids, self._kinematics = robot, solids, robot.model.kinematics
        self._shaped = {*lost, *(solid.name for solid in solids)}

    def for_tool(self, tip: str, point: Matrix) -> list[Solid]:
        """A line from the tip's link to the tool point, which is given in that link."""
        return self._needed(solid_of(rod(tip, np.zeros(3), point, _LINE), tip), point @ _DIRECTIONS.T)

    def for_links(self) -> list[Solid]:
        """A link's visual shapes; or else, if it moves, rods to the links that it carries."""
        seen: list[Solid] = []
        for shape in read_shapes(self._robot.model.description, "visual")[0]:
            if shape.link not in self._shaped:
                with contextlib.suppress(DescriptionError):  # rods stand in for it then
                    seen.append(solid_of(shape, shape.link))
        needed = [each for solid in seen for each in self._needed(solid, _reach(solid, solid.placement))]
        return needed + list(self._rods(self._shaped | {solid.name for solid in seen}))

    def _rods(self, shaped: set[str]) -> Iterator[Solid]:
        """Frames that lead to no tip and to nothing solid, such as a camera's, are no part of the arm."""
        robot, attachments = self._robot, self._kinematics.attachments
        description = robot.model.description
        ends = {*robot.tips, *shaped, *(link for link, tag in description.links.items() if tag.findall("visual"))}
        on_the_way = {joint.name for link in ends for joint in description.path(robot.base, link)}
        bodies = {attachments[link][0] for link in shaped}
        for joint in description.joints.values():
            is_fixed = attachments[joint.parent][0] == attachments[joint.child][0]
            link = joint.child if is_fixed and joint.child not in shaped else joint.parent
            length = 0.0 if joint.parent in description.notes.pivots else math.hypot(*joint.xyz)
            if link in shaped or joint.name not in on_the_way or length <= _LINE or not self._drivers(link):
                continue
            parent_in_link = np.linalg.inv(attachments[link][1]) @ attachments[joint.parent][1]
            start, end = parent_in_link[:3, 3], (parent_in_link @ (*joint.xyz, 1.0))[:3]
            is_limb = not is_fixed and attachments[link][0] not in bodies
            shape = rod(link, start, end, min(_SLENDER * length, _THICKEST) if is_limb else _LINE)
            bare = np.array([end] if joint.parent in shaped else [start, end])
            yield from self._needed(solid_of(shape, link), (bare @ _DIRECTIONS.T).max(axis=0))

    def _drivers(self, link: str) -> set[int]:
        return {source for source in self._kinematics.sources_moving(link) if source < len(self._robot.joint_names)}

    def _needed(self, solid: Solid, reach: Matrix) -> list[Solid]:
        """The solid, unless what it stands for is covered. `reach` is that part's, in the solid's link."""
        drivers, attachments = self._drivers(solid.name), self._kinematics.attachments
        hand = [each for each in self._solids if self._drivers(each.name) == drivers]
        link, *poses = self._kinematics.poses(self._robot.home, [each.name for each in (solid, *hand)])
        hull = np.full(len(_DIRECTIONS), -math.inf)
        for each, pose in zip(hand, poses, strict=True):
            hull = np.maximum(hull, _reach(each, np.linalg.inv(link) @ pose @ each.placement))
        sticks_out = (reach - hull).max()
        aliases = [tip for tip in self._robot.tips if attachments[tip][0] == attachments[solid.name][0]]
        aliases += [each.name for each in hand if sticks_out <= _IN_GRASP]
        return [solid._replace(aliases=tuple(aliases))] if sticks_out > _COVERED else []
