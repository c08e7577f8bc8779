"""What the scene shows, as plain shapes and points."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..control.settings import Settings
from ..control.setup import tip_metrics
from ..control.tools import Tools
from ..errors import DescriptionError
from ..model.collision import collision_model
from ..model.poses import Matrix
from ..model.robot import Robot
from ..model.shapes import Shape, read_shapes
from ..model.solids import Placed, Solid, floor_at, read_triangles, solid_of
from ..model.stand_ins import rod
from ..model.surfaces import Triangles
from .compounds import items_near

Drawable = tuple[Shape, Triangles | None]

_BONE = 0.025  # radius, as a share of the robot's size
_REACH_POINTS = 2000
_JOINT_COLOUR = (0.25, 0.27, 0.31, 1.0)


def on_the_spot(robot: Robot, postures: Matrix, positions: Matrix) -> Matrix:
    """One posture or several, with a mobile base where `positions` has it."""
    moved, wheeled = postures.copy(), slice(robot.model.base_count)
    moved[..., wheeled] = positions[wheeled]
    return moved


def size_of(robot: Robot) -> float:
    """How far the tips get from the base, roughly. Every mark in the scene is a share of it."""
    postures = on_the_spot(robot, robot.model.samples[0], np.zeros(3))
    poses = (pose for q in postures for pose in robot.model.kinematics.poses(q, robot.tips))
    return max(0.05, *(float(np.linalg.norm(pose[:3, 3])) for pose in poses))


def base_in_root(robot: Robot, positions: Matrix) -> Matrix:
    """The scene's frame is the description's root, which servos with different bases have in common."""
    return np.linalg.inv(robot.model.kinematics.poses(positions, [robot.model.description.root])[0]).astype(float)


def reach_of(robot: Robot, positions: Matrix, tools: Tools) -> Matrix:
    """Points in the base that the tips get to, all over the arm's ranges."""
    count = _REACH_POINTS // len(robot.tips) + 1
    postures = np.random.default_rng(0).uniform(*robot.model.span, (count, len(robot.joint_names)))
    postures, others = on_the_spot(robot, postures, positions), positions[len(robot.joint_names) :]
    return np.array([tools.pose(np.r_[q, others], tip)[:3, 3] for q in postures for tip in robot.tips])


def box_edges(box: Sequence[float], far: float) -> Matrix:
    """12 x 2 x 3. An open side is drawn `far` away."""
    corners = np.array(list(itertools.product(*np.clip(box, -far, far).reshape(2, 3).T)))
    return corners[[(a, a | bit) for a in range(8) for bit in (1, 2, 4) if not a & bit]]


def _bones(robot: Robot, link: str, radius: float) -> list[Shape]:
    """A ball at the link's origin, and a rod to each joint that it carries."""
    ends = [np.array(joint.xyz) for joint in robot.model.description.joints_below[link]]
    ball = Shape(link, "sphere", (1.5 * radius,), np.eye(4), rgba=_JOINT_COLOUR)
    return [ball, *(rod(link, np.zeros(3), end, radius) for end in ends if end.any())]


def looks_of(robot: Robot) -> tuple[dict[str, list[Drawable]], list[str]]:
    """By link: its visual shapes, else its collision shapes, else bones. Also why any could not be read."""
    looks: dict[str, list[Drawable]] = {}
    problems: dict[str, str] = {}
    for tag in ("visual", "collision"):
        (shapes, unread), done = read_shapes(robot.model.description, tag), set(looks)
        problems = {link: why for link, why in unread.items() if link not in done} | problems
        for shape in (shape for shape in shapes if shape.link not in done):
            try:
                triangles = read_triangles(shape) if shape.kind == "mesh" else None
            except DescriptionError as error:
                problems.setdefault(shape.link, str(error))
            else:
                looks.setdefault(shape.link, []).append((shape, triangles))
    # A bare frame on a body that is drawn, such as a tool point, needs no bones.
    bodies = {link: node for link, (node, _) in robot.model.kinematics.attachments.items()}
    drawn, radius = {bodies[link] for link in looks}, _BONE * size_of(robot)
    drawn.update(range(robot.model.base_count))  # odom, and the slides that stand for a mobile base
    for link, body in bodies.items():
        if link not in looks and (link in problems or body not in drawn):
            looks[link] = [(bone, None) for bone in _bones(robot, link, radius)]
    return looks, list(problems.values())


def base_axes(robot: Robot, settings: Settings) -> np.ndarray:
    """tips x 6: the axes of the base along which a tip is controlled. The tool's own may lie along any."""
    controlled = tip_metrics(robot, settings) > 0.0
    return controlled if settings.axes_frame == "base" else controlled.reshape(-1, 2, 3).any(axis=2).repeat(3, axis=1)


def manipulability(jacobian: Matrix, controlled: np.ndarray) -> tuple[Matrix, Matrix]:
    """The tip's linear velocities for joint velocities of norm 1: a rotation into the base, and three radii."""
    axes, radii, _ = np.linalg.svd(jacobian[:3] * controlled[:3, None])
    return axes * np.linalg.det(axes), np.pad(radii, (0, 3 - len(radii)))


def nearest_points(
    robot: Robot, positions: Matrix, pair: Sequence[str], obstacles: Mapping[str, Shape], floor: float
) -> Matrix | None:
    """2 x 3, in the base: where two links or obstacles come nearest. The obstacles are placed in the base.

    None if either is unknown, or if a compound's other is a compound too, or the floor.
    """

    def of_link(link: str) -> list[Placed]:
        solids = [solid for solid in collision_model(robot).whole_solids if solid.name == link]
        poses = robot.model.kinematics.poses(positions, [link] * len(solids))
        return [Placed(solid, pose @ solid.placement) for solid, pose in zip(solids, poses, strict=True)]

    if len(pair) != 2:
        return None
    outside: dict[str, Solid] = {"floor": floor_at(floor)} if math.isfinite(floor) else {}
    outside |= {name: solid_of(obstacles[name], name) for name in pair if name in obstacles}
    first, second = sorted(pair, key=lambda name: name in obstacles and obstacles[name].index is not None)
    sides = [[Placed(outside[n], outside[n].placement)] if n in outside else of_link(n) for n in (first, second)]
    pairs = list(itertools.product(*sides))
    if (shape := obstacles.get(second)) and (index := shape.index) and len(index.items):
        solids = [solid for solid in sides[0] if solid.solid.form.kind not in ("compound", "half space")]
        pairs = [(solid, item) for solid in solids for item in items_near(index, shape.shape_in_link, solid)]
    least, points = math.inf, None
    for a, b in pairs:
        result = a.measure(b)
        if result.min_distance < least:
            least, points = result.min_distance, np.array([result.getNearestPoint1(), result.getNearestPoint2()])
    return points


def gap_between(line: Matrix, other: Matrix) -> float:
    """The greatest distance between two lines of points, at equal shares of their lengths."""

    def evenly(points: Matrix) -> Matrix:
        along = np.r_[0.0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
        return np.array([np.interp(np.linspace(0.0, along[-1]), along, axis) for axis in points.T])

    return float(np.linalg.norm(evenly(line) - evenly(other), axis=0).max())
