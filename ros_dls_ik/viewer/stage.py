"""The ground and the camera."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import viser

from ..model.poses import Matrix
from . import palette

_FIELD = math.radians(35.0)  # from top to bottom
_ASPECT = 1.15  # of the view that the robot is framed for; a narrower one gets a wider field
_MARGIN = 1.08
_USABLE = 0.85  # of the width; the handle's arrows need the rest
# From x to where the camera may stand, the usual place first. From none does an arrow of the handle point at it.
_AROUND = np.radians([-58, -122, -32, -148, 32, 148, 58, 122])
_RISES = (0.31, 1.0)  # tangents of its usual height, and of one that looks down on a hand
_DRIVING_RISE = 0.55  # likewise, of one that shows the ground to drive on
_GOOD_ENOUGH = 0.8  # of the best view's merit


def _is_flat(points: Matrix, size: float) -> bool:
    return bool(np.ptp(points[:, 2]) < 0.05 * size)


def add_ground(
    scene: viser.SceneApi, floors: Mapping[str, float], points: Matrix, size: float, is_driven_on: bool = False
) -> None:
    """A tinted grid for each floor, by the path of its servo's base.

    Ground that is no floor would not stop the arm. So only a flat mechanism, which cannot reach it, gets a plain one;
    and a mobile robot, which would else not be seen to drive.
    """
    cell = 10.0 ** round(math.log10(size / 8.0))
    heights = {path: height for path, height in floors.items() if math.isfinite(height)}
    plain = {"": points[:, 2].min() - 0.1 * size} if _is_flat(points, size) else {}
    plain = {next(iter(floors)): 0.0} if is_driven_on else plain
    for path, height in (heights or plain).items():
        scene.add_grid(
            f"{path}/ground",
            infinite_grid=True,
            cell_size=cell,
            section_size=5 * cell,
            cell_color=(190, 199, 212),
            section_color=(160, 172, 190),
            fade_distance=(20.0 if is_driven_on else 2.5) * size,
            fade_from="camera" if is_driven_on else "origin",
            plane_color=palette.OBSTACLE,
            plane_opacity=0.2 / len(heights) if heights else 0.0,
            position=(0.0, 0.0, height),
        )


def _camera_axes(back: Sequence[float]) -> Matrix:
    """Rows: to the right, up, and toward the camera."""
    toward, right = np.divide(back, math.hypot(*back)), np.array([-back[1], back[0], 0.0]) / math.hypot(*back[:2])
    return np.array([right, np.cross(toward, right), toward])


def _telling_view(links: Matrix, tips: Matrix, rises: Sequence[float]) -> Matrix:
    """The axes of the first view that shows the arm from its side and its tips apart."""
    views = np.array([_camera_axes((math.cos(turn), math.sin(turn), rise)) for rise in rises for turn in _AROUND])
    widths = np.ptp(views[:, 0] @ links.T, axis=1)
    between = [np.linalg.norm(views[:, :2] @ (a - b), axis=1) for a, b in itertools.combinations(tips, 2)]
    measures = np.array([widths, np.min(between, axis=0)] if between else [widths]) + 1e-6
    merits = (measures / measures.max(axis=1, keepdims=True)).min(axis=0)
    return views[np.argmax(merits >= _GOOD_ENOUGH * merits.max())]


def framing(links: Matrix, tips: Matrix, reach: Matrix, size: float, is_mobile: bool = False) -> tuple[Matrix, Matrix]:
    """Where a camera that sees all the points stands, and what it looks at. A flat mechanism is seen from above."""
    points = np.r_[links, reach]
    rises = (_DRIVING_RISE,) if is_mobile else _RISES
    axes = _camera_axes((0.0, -0.3, 0.95)) if _is_flat(points, size) else _telling_view(links, tips, rises)
    centre = 0.5 * (points.min(axis=0) + points.max(axis=0))
    across, up, nearer = axes @ (points - centre).T
    distances = nearer + _MARGIN * np.maximum(np.abs(across) / _ASPECT, np.abs(up)) / math.tan(0.5 * _FIELD)
    return centre + max(distances.max(), size) * axes[2], centre


def aim_camera(server: viser.ViserServer, position: Matrix, centre: Matrix) -> None:
    server.initial_camera.fov = _FIELD
    cameras: list[Any] = [server.initial_camera, *(client.camera for client in server.get_clients().values())]
    for camera in cameras:
        camera.position, camera.look_at = position, centre


def pixels_between(camera: Any, a: Matrix, b: Matrix) -> float:
    """In that tab's view. Toward its edges there are somewhat more."""
    first, second = a - camera.position, b - camera.position
    angle = math.atan2(np.linalg.norm(np.cross(first, second)), first @ second)
    return angle * 0.5 * camera.image_height / math.tan(0.5 * camera.fov)


def field_for(aspect: float) -> float:
    """viser keeps the field's height, so a narrow window would lose the sides."""
    return 2.0 * math.atan(math.tan(0.5 * _FIELD) * _ASPECT / min(max(_USABLE * aspect, 0.2), _ASPECT))


def fit_cameras(server: viser.ViserServer) -> None:
    for client in server.get_clients().values():
        camera = client.camera
        if abs(camera.fov - (field := field_for(camera.image_width / max(camera.image_height, 1)))) > 1e-3:
            camera.fov = field
