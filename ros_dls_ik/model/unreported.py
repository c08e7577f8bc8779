"""Where a link's shape may be, while joints that place it have not been reported: anywhere in their ranges."""

import itertools
import math
from collections.abc import Sequence, Set
from typing import NamedTuple

import numpy as np

from .kinematics import Node
from .poses import Matrix
from .robot import Robot
from .solids import Solid, convex_hull, hull_form, outline

_STEP = 0.2  # rad between the postures that are sampled
_MOST_STEPS = 64
_FINEST = 2  # joints behind which a shape keeps its form; behind more it starts as a ball
_MOST_POINTS = 600  # of a hull, from which it becomes a ball too


class InNode(NamedTuple):
    solid: Solid  # placed in the node
    node: int
    is_swept: bool


def _as_ball(points: Matrix, padding: float) -> tuple[Matrix, float]:
    centre = 0.5 * (points.min(axis=0) + points.max(axis=0))
    return centre[None], padding + float(np.linalg.norm(points - centre, axis=1).max())


def _sweep(points: Matrix, nodes: Sequence[Node], low: float, high: float) -> tuple[Matrix, float]:
    """Over one source's range, through the nodes that it moves, from the tip inward.

    Returns points in the last one's parent, and by how much the arcs between them bulge.
    """
    turn = (high - low) * sum(abs(node.multiplier) for node in nodes if not node.slides)
    steps = min(math.ceil(turn / _STEP), _MOST_STEPS) or 1
    values, swept, lever = np.linspace(low, high, steps + 1)[:, None], np.tile(points, (steps + 1, 1, 1)), 0.0
    for node in nodes:
        amounts = node.multiplier * values + node.offset
        if node.slides:
            swept[:, :, 2] += amounts
        else:
            across = (swept[:, :, 0] + 1j * swept[:, :, 1]) * np.exp(1j * amounts)
            swept[:, :, 0], swept[:, :, 1], lever = across.real, across.imag, max(lever, np.abs(across).max())
        swept = swept @ node.node_in_parent[:3, :3].T + node.node_in_parent[:3, 3]
    return swept.reshape(-1, 3), lever * min((turn / steps) ** 2 / 8.0, 2.0)


def range_of(robot: Robot, source: int) -> tuple[float, float]:
    joint = robot.model.description.joints[robot.model.kinematics.sources[source]]
    low, high = joint.limits.get("lower", -math.inf), joint.limits.get("upper", math.inf)
    widest = 10.0 if joint.type == "prismatic" else math.pi  # m or rad either way, for a joint without limits
    return (-widest, widest) if joint.type == "continuous" or not 0.0 <= high - low < 1e3 else (low, high)


def may_need_hulls(robot: Robot) -> bool:
    """Whether `in_node` may call on SciPy for a carried object. On a finger that slides, that has too few points."""
    nodes, count = robot.model.kinematics.nodes[1:], len(robot.joint_names)
    parents = {node.parent for node in nodes}
    return any(node.source >= count and (not node.slides or at in parents) for at, node in enumerate(nodes, 1))


def in_node(robot: Robot, solid: Solid, link: str, unreported: Set[int]) -> InNode:
    """A link's solid, on the last node whose place is known. It holds all the places where it may be."""
    nodes, (node, link_in_node) = robot.model.kinematics.nodes, robot.model.kinematics.attachments[link]
    placement, path, inner = link_in_node @ solid.placement, [], node
    while inner > 0:
        path.append(nodes[inner])
        inner = nodes[inner].parent
    while path and path[-1].source not in unreported:
        path.pop()
    if not path:
        return InNode(solid._replace(placement=placement), node, False)
    points, padding = outline(solid)
    points = points @ placement[:3, :3].T + placement[:3, 3]
    runs = [(source, list(run)) for source, run in itertools.groupby(path, lambda each: each.source)]
    for number, (source, run) in enumerate(runs):
        if number:
            points = points[convex_hull(points).vertices]
        if (number and len(points) > _MOST_POINTS) or (not number and len(runs) > _FINEST):
            points, padding = _as_ball(points, padding)
        points, bulge = _sweep(points, run, *range_of(robot, source))
        padding += bulge
    form, placement = hull_form(points), np.eye(4)
    placement[:3, 3] = centre = form.corners.mean(axis=0)
    form = form._replace(corners=form.corners - centre, padding=padding)
    radius = float(np.linalg.norm(form.corners, axis=1).max()) + padding
    return InNode(solid._replace(geometry=None, radius=radius, placement=placement, form=form), path[-1].parent, True)
