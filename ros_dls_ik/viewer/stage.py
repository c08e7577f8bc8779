"""The ground and the camera."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import viser

from ..model.poses import Matrix
from . import palette

_FIELD = math.radians(35.0)  # from top to bottom
_ASPECT = 1.15  # of the view that the robot is framed for; a narrower one gets a wider field
_MARGIN = 1.08
_USABLE = 0.85  # of the width; the handle's arrows need the rest


def _is_flat(points: Matrix, size: float) -> bool:
    return bool(np.ptp(points[:, 2]) < 0.05 * size)


def add_ground(scene: viser.SceneApi, floors: Mapping[str, float], points: Matrix, size: float) -> None:
    """A tinted grid for each floor, by the path of its servo's base.

    Ground that is no floor would not stop the arm. So only a flat mechanism, which cannot reach it, gets a plain one.
    """
    cell = 10.0 ** round(math.log10(size / 8.0))
    heights = {path: height for path, height in floors.items() if math.isfinite(height)}
    plain = {"": points[:, 2].min() - 0.1 * size} if _is_flat(points, size) else {}
    for path, height in (heights or plain).items():
        scene.add_grid(
            f"{path}/ground",
            infinite_grid=True,
            cell_size=cell,
            section_size=5 * cell,
            cell_color=(190, 199, 212),
            section_color=(160, 172, 190),
            fade_distance=2.5 * size,
            fade_from="origin",
            plane_color=palette.OBSTACLE,
            plane_opacity=0.2 / len(heights) if heights else 0.0,
            position=(0.0, 0.0, height),
        )


def framing(points: Matrix, size: float) -> tuple[Matrix, Matrix]:
    """Where a camera that sees all the points stands, and what it looks at. A flat mechanism is seen from above."""
    back = np.array([0.0, -0.3, 0.95] if _is_flat(points, size) else [0.5, -0.81, 0.3])
    back /= np.linalg.norm(back)
    right = np.array([-back[1], back[0], 0.0]) / math.hypot(*back[:2])
    centre = 0.5 * (points.min(axis=0) + points.max(axis=0))
    across, up, nearer = np.array([right, np.cross(back, right), back]) @ (points - centre).T
    distances = nearer + _MARGIN * np.maximum(np.abs(across) / _ASPECT, np.abs(up)) / math.tan(0.5 * _FIELD)
    return centre + max(distances.max(), size) * back, centre


def aim_camera(server: viser.ViserServer, points: Matrix, size: float) -> None:
    server.initial_camera.fov = _FIELD
    cameras: list[Any] = [server.initial_camera, *(client.camera for client in server.get_clients().values())]
    for camera in cameras:
        camera.position, camera.look_at = framing(points, size)


def field_for(aspect: float) -> float:
    """viser keeps the field's height, so a narrow window would lose the sides."""
    return 2.0 * math.atan(math.tan(0.5 * _FIELD) * _ASPECT / min(max(_USABLE * aspect, 0.2), _ASPECT))


def fit_cameras(server: viser.ViserServer) -> None:
    for client in server.get_clients().values():
        camera = client.camera
        if abs(camera.fov - (field := field_for(camera.image_width / max(camera.image_height, 1)))) > 1e-3:
            camera.fov = field
