"""A stand-in for a depth camera that is fixed to the base, and sees a scene and the robot in it.

The ray of pixel (u, v) meets a triangle with the corners a, b and c, each given as (u z, v z, z), where

    (u, v, 1) = alpha a + beta b + gamma c,   alpha, beta, gamma >= 0,   1 / depth = alpha + beta + gamma

All three are linear in u, so each row of pixels meets the triangle in one run.
"""

import math
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import SettingError
from ..model.obstacles import Box, Cylinder, Obstacle
from ..model.poses import Matrix, pose_from_rpy
from ..model.robot import Robot
from ..model.shapes import Shape, read_shapes
from ..model.surfaces import surface_of

_BASELINE = 0.075  # m from the lens to the projector, which is on its right
_RAYS = 0.25  # m of depth to which the edges of its view are drawn
_EDGE_ON = 1e-6  # square pixels of a triangle 1 m away, below which rounding could decide its depth
_SEAM = 1e-6  # of a pixel by which runs are widened, so that no ray slips between two triangles


def looking_at(eye: ArrayLike, target: ArrayLike) -> Matrix:
    """An upright camera's optical frame: z ahead, x right, y down."""
    ahead = np.subtract(target, eye, dtype=float)
    if not ahead.any():
        raise SettingError("a camera cannot look at the place where it is")
    right = np.cross(ahead, (0.0, 0.0, 1.0)) if ahead[:2].any() else np.array([0.0, -1.0, 0.0])
    axes = np.array([right, np.cross(ahead, right), ahead])
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = axes.T / np.linalg.norm(axes, axis=1), eye
    return pose


def _runs(first: Matrix, last: Matrix, size: int) -> tuple[np.ndarray, np.ndarray]:
    """All whole numbers from each first to its last, within the size; and how many each run has."""
    start, end = np.ceil(np.clip(first - _SEAM, 0, size)), np.floor(np.clip(last + _SEAM, -1, size - 1))
    counts = np.maximum(end - start + 1, 0).astype(int)
    return np.arange(counts.sum()) + np.repeat(start.astype(int) - counts.cumsum() + counts, counts), counts


def _draw(corners: Matrix, nearness: Matrix) -> None:
    """Raise an image of inverse depths to these triangles: corner x coordinate x triangle."""
    height, width = nearness.shape
    depths = corners[:, 2]
    is_ahead = (depths > 0.0).all(axis=0)
    heights = corners[:, 1] / np.where(is_ahead, depths, 1.0)
    top, bottom = np.where(is_ahead, heights.min(axis=0), 0), np.where(is_ahead, heights.max(axis=0), height)
    shown = (np.ceil(top - _SEAM) <= bottom + _SEAM) & (depths > 0.0).any(axis=0)
    corners = corners[..., shown]
    weights = np.cross(corners[[1, 2, 0]], corners[[2, 0, 1]], axis=1)
    volume = (weights[0] * corners[0]).sum(axis=0)
    has_area = np.abs(volume) > _EDGE_ON
    rows, counts = _runs(top[shown][has_area], bottom[shown][has_area], height)
    weights = np.repeat(weights[..., has_area] / volume[has_area], counts, axis=2)
    slopes, offsets = weights[:, 0], weights[:, 1] * rows + weights[:, 2]
    ends = -offsets / np.where(slopes == 0.0, 1e-30, slopes)
    left, right = np.where(slopes >= 0.0, ends, 0.0).max(axis=0), np.where(slopes < 0.0, ends, width).min(axis=0)
    columns, counts = _runs(left, right, width)
    values = np.repeat(slopes.sum(axis=0), counts) * columns + np.repeat(offsets.sum(axis=0), counts)
    np.maximum.at(nearness.reshape(-1), np.repeat(rows * width, counts) + columns, values)


def _body_of(robot: Robot) -> list[Shape]:
    """Each link's collision shapes, or else its visual ones, which are often a hundred times as fine."""
    solid, seen = (read_shapes(robot.model.description, tag)[0] for tag in ("collision", "visual"))
    links = {shape.link for shape in solid}
    return solid + [shape for shape in seen if shape.link not in links]


class DepthCamera:
    """`pose` is its optical frame in the base. `field_of_view` is from left to right, in rad.

    `noise` is the standard deviation of each depth, in m. Like a real one, it measures only what its projector lights.
    """

    def __init__(
        self,
        robot: Robot,
        scene: Mapping[str, Obstacle],
        pose: Matrix,
        width: int = 640,
        height: int = 480,
        field_of_view: float = 1.2,
        noise: float = 0.002,
        seed: int = 0,
    ) -> None:
        self.pose, self._kinematics = pose, robot.model.kinematics
        self._noise, self._random = noise, np.random.default_rng(seed)
        self._focal = focal = 0.5 * width / math.tan(0.5 * field_of_view)
        lens = np.array([[focal, 0.0, 0.5 * (width - 1)], [0.0, focal, 0.5 * (height - 1)], [0.0, 0.0, 1.0]])
        self._projection = lens @ np.linalg.inv(pose)[:3]
        pixels = np.stack([*np.meshgrid(np.arange(width), np.arange(height)), np.ones((height, width))], axis=-1)
        self._rays = (pixels @ np.linalg.inv(lens).T).astype(np.float32)
        shapes = [obstacle.shape._replace(link=obstacle.link or robot.base) for obstacle in scene.values()]
        shapes += _body_of(robot)
        self._moving = self._parts(shape for shape in shapes if self._kinematics.sources_moving(shape.link))
        fixed = self._parts(shape for shape in shapes if not self._kinematics.sources_moving(shape.link))
        self._background = self._image(fixed, robot.home, np.zeros((height, width)))

    @staticmethod
    def _parts(shapes: Iterable[Shape]) -> list[tuple[Shape, Matrix, np.ndarray]]:
        """Each with its vertices as columns (x, y, z, 1), and its faces as columns too."""
        surfaces = ((shape, *surface_of(shape)) for shape in shapes)
        return [(shape, np.c_[vertices, np.ones(len(vertices))].T, faces.T) for shape, vertices, faces in surfaces]

    def _image(self, parts: list[tuple[Shape, Matrix, np.ndarray]], q: Matrix, behind: Matrix) -> Matrix:
        nearness, links = behind.copy(), self._kinematics.poses(q, [shape.link for shape, _, _ in parts])
        corners = [
            (self._projection @ link @ shape.shape_in_link @ vertices).take(faces, axis=1)
            for (shape, vertices, faces), link in zip(parts, links, strict=True)
        ]
        if corners:
            _draw(np.concatenate(corners, axis=2).swapaxes(0, 1), nearness)
        return nearness

    def capture(self, q: Matrix) -> NDArray[np.float32]:
        """height x width x 3, in the optical frame; NaN where nothing is measured. `q` may go on past the chain."""
        nearness = self._image(self._moving, q, self._background).astype(np.float32)
        # The projector's column for each pixel. One that a pixel further right has taken already is in its shadow.
        lit_by = np.arange(nearness.shape[1], dtype=np.float32) - self._focal * _BASELINE * nearness
        is_lit = lit_by == np.minimum.accumulate(lit_by[:, ::-1], axis=1)[:, ::-1]
        depth = 1.0 / np.where(is_lit & (nearness > 0.0), nearness, np.float32(math.nan))
        depth += self._noise * self._random.standard_normal(depth.shape, np.float32)
        return np.multiply(self._rays, depth[..., None], dtype=np.float32)

    def in_base(self, points: NDArray[np.float32]) -> NDArray[np.float32]:
        return (points @ self.pose[:3, :3].T + self.pose[:3, 3]).astype(np.float32)

    def housing(self) -> dict[str, Obstacle]:
        """What it looks like, in the base, with a stretch of the ray through each corner of its image."""
        ends = self.in_base(_RAYS * self._rays[[0, 0, -1, -1], [0, -1, 0, -1]]).astype(float)
        eye = self.pose[:3, 3]
        rays = [Cylinder(0.002, math.dist(eye, end), looking_at(0.5 * (eye + end), end)) for end in ends]
        lens, projector, case = (
            self.pose @ pose_from_rpy((share * _BASELINE, 0.0, z))
            for share, z in ((0.0, -0.01), (1.0, -0.01), (0.5, -0.04))
        )
        return {
            "camera/lens": Cylinder(0.018, 0.02, lens),
            "camera/projector": Cylinder(0.012, 0.02, projector),
            "camera/case": Box((0.14, 0.05, 0.04), case),
        } | {f"camera/ray{number}": ray for number, ray in enumerate(rays)}
