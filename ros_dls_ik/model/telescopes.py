"""Telescopes: parallel slides, one on another, whose stages slide into or along each other."""

import itertools
from collections.abc import Sequence

import numpy as np

from .description import Joint
from .poses import Matrix
from .robot import Robot
from .solids import Placed, Solid, outline

_PARALLEL = 1e-2  # rad
_BESIDE = 0.02  # m between stages that guide each other, at most
_EMERGING = 0.1  # share of its travel by which a stage comes out of the last; a carriage on a rail does not


def _stacked_slides(robot: Robot) -> list[Joint]:
    description, kinematics = robot.model.description, robot.model.kinematics
    found: dict[str, Joint] = {}
    for inner in (joint for joint in description.joints.values() if joint.type == "prismatic"):
        above = (joint for joint in description.path(inner.parent, description.root) if joint.type != "fixed")
        if (outer := next(above, None)) and outer.type == "prismatic":
            own, other = (pose[:3, :3] for pose in kinematics.poses(kinematics.neutral, [inner.child, outer.child]))
            if np.linalg.norm(np.cross(own @ inner.axis, other @ outer.axis)) < _PARALLEL:
                found |= {outer.name: outer, inner.name: inner}
    return list(found.values())


def _engagement(robot: Robot, solids: Sequence[Solid], slide: Joint, positions: Matrix) -> float:
    """The longest stretch, in m, over which a shape before the slide lies around or beside one after it."""
    kinematics = robot.model.kinematics
    axis = kinematics.poses(positions, [slide.child])[0][:3, :3] @ slide.axis

    def stage(link: str) -> list[tuple[Placed, float, float]]:
        """Its solids, each with its two ends along the axis."""
        own = [each for each in solids if kinematics.attachments[each.name][0] == kinematics.attachments[link][0]]
        found = []
        for solid, link_pose in zip(own, kinematics.poses(positions, [each.name for each in own]), strict=True):
            pose, (points, swell) = link_pose @ solid.placement, outline(solid)
            along = (points @ pose[:3, :3].T + pose[:3, 3]) @ axis
            found.append((Placed(solid, pose), along.min() - swell, along.max() + swell))
        return found

    pairs = itertools.product(stage(slide.parent), stage(slide.child))
    return max([0.0, *(min(a[2], b[2]) - max(a[1], b[1]) for a, b in pairs if not a[0].is_clear_of(b[0], _BESIDE))])


def drawn_in(robot: Robot, solids: Sequence[Solid], low: Matrix, high: Matrix) -> dict[int, float]:
    """For each independent joint that drives a telescope, by its index: the end of its range that draws it in."""
    ends = {}
    for slide in _stacked_slides(robot):
        leader, gear, _ = robot.model.description.couplings[slide.name]
        source = robot.model.kinematics.source_index[leader]
        at_low, at_high = (_engagement(robot, solids, slide, positions) for positions in (low, high))
        if abs(at_low - at_high) > _EMERGING * abs(gear) * (high[source] - low[source]):
            ends[source] = float((low if at_low > at_high else high)[source])
    return ends
