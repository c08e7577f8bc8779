"""The ground and the camera."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import viser

from ..model.poses import Matrix
from . import palette

# The canvas is transparent, and a white robot needs something to stand out from.
BACKDROP = "<style>canvas[data-engine] {background: linear-gradient(#c9d4e3, #eef1f6 70%)}</style>"


def _is_flat(points: Matrix, size: float) -> bool:
    return bool(np.ptp(points[:, 2]) < 0.05 * size)


def add_ground(scene: viser.SceneApi, floors: Mapping[str, float], points: Matrix, size: float) -> None:
    """A tinted grid for each floor, by the path of its servo's base. Without any, a plain one under the robot."""
    cell = 10.0 ** round(math.log10(size / 8.0))
    heights = {path: height for path, height in floors.items() if math.isfinite(height)}
    for path, height in (heights or {"": -0.1 * size if _is_flat(points, size) else 0.0}).items():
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


def aim_camera(server: viser.ViserServer, points: Matrix, size: float) -> None:
    """Frame the points, with room for the last to stretch out. A flat mechanism is seen from above."""
    stretched = points[-1].copy()
    stretched[:2] *= size / max(math.hypot(*stretched[:2]), 0.1 * size)
    low, high = np.minimum(points.min(axis=0), stretched), np.maximum(points.max(axis=0), stretched)
    direction = np.array([0.0, -0.55, 0.85] if _is_flat(points, size) else [0.36, -0.87, 0.34])
    centre, distance = 0.5 * (low + high), 1.2 * math.dist(low, high) + 0.6 * size
    cameras: list[Any] = [server.initial_camera, *(client.camera for client in server.get_clients().values())]
    for camera in cameras:
        camera.fov, camera.position, camera.look_at = math.radians(35.0), centre + distance * direction, centre
