"""Putting things in the 3D view. viser reads a node's name as a path, so none is ever named after a link."""

from typing import Any

import numpy as np
import viser

from ..model.poses import Matrix, quaternion_of
from ..model.shapes import Index, Shape
from ..model.surfaces import Triangles, surface_of
from .palette import Colour

SHADOWLESS: dict[str, Any] = {"cast_shadow": False, "receive_shadow": False}
_FACETED: dict[str, Any] = {"flat_shading": True, "side": "double"}  # a mirrored mesh has its faces inside out
_MOST_BALLS = 100  # that are drawn with faces; more become dots
_LEAST_DOT = 0.004  # m


def place(handle: Any, pose: Matrix) -> None:
    """Rounded, so that an arm at rest sends nothing and the browser need not draw."""
    x, y, z, w = quaternion_of(pose)
    handle.wxyz, handle.position = np.round((w, x, y, z), 5), pose[:3, 3].round(5)


def add_points(scene: viser.SceneApi, path: str, points: np.ndarray, colour: Colour, size: float) -> Any:
    return scene.add_point_cloud(path, points, colour, point_size=size, point_shape="circle", precision="float32")


def _add_items(scene: viser.SceneApi, path: str, index: Index, color: Colour, **style: Any) -> Any:
    """Boxes and balls are sent as one shape, and a place and a size for each."""
    items = index.items + index.centre
    count, corners, _ = items.shape
    if corners == 3:
        faces = np.arange(3 * count).reshape(-1, 3)
        return scene.add_mesh_simple(path, items.reshape(-1, 3), faces, color=color, **_FACETED, **style)
    if corners == 1 and (count > _MOST_BALLS or 2.0 * index.padding < _LEAST_DOT):
        return add_points(scene, path, items[:, 0], color, max(2.0 * index.padding, _LEAST_DOT))
    unit = Shape("", "box", (1.0, 1.0, 1.0), np.eye(4)) if corners == 2 else Shape("", "sphere", (0.5,), np.eye(4))
    upright, sizes = np.tile((1.0, 0.0, 0.0, 0.0), (count, 1)), np.ptp(items, axis=1) + 2.0 * index.padding
    linear = (255 * np.divide(color, 255) ** 2.2).astype(np.uint8)  # viser takes other shapes' colours as sRGB
    style |= {"batched_scales": sizes, "batched_colors": linear, "flat_shading": corners == 2, "lod": "off"}
    return scene.add_batched_meshes_simple(path, *surface_of(unit), upright, items.mean(axis=1), **style)


def add_shape(scene: viser.SceneApi, path: str, shape: Shape, triangles: Triangles | None, **style: Any) -> Any:
    handle: Any
    if shape.index:
        handle = _add_items(scene, path, shape.index, **style)
    elif shape.kind == "box":
        handle = scene.add_box(path, dimensions=np.array(shape.size), **style)
    elif shape.kind == "sphere":
        handle = scene.add_icosphere(path, radius=shape.size[0], **style)
    elif shape.kind == "cylinder":
        handle = scene.add_cylinder(path, radius=shape.size[0], height=shape.size[1], **style)
    else:
        vertices, faces = triangles or surface_of(shape)
        handle = scene.add_mesh_simple(path, vertices, faces, **style | (_FACETED if triangles else {}))
    place(handle, shape.shape_in_link)
    return handle


def add_lines(scene: viser.SceneApi, path: str, colour: Colour, pixels: float) -> Any:
    """Hidden until `show_lines`."""
    nowhere = np.zeros((1, 2, 3))
    return scene.add_line_segments(path, nowhere, colour, thickness=pixels, thickness_units="screen", visible=False)


def joined(points: Matrix | None) -> Matrix | None:
    """The segments from each point to the next."""
    return None if points is None or len(points) < 2 else np.stack([points[:-1], points[1:]], axis=1)


def show_lines(handle: Any, segments: Matrix | None) -> None:
    handle.visible = segments is not None
    if segments is not None:
        handle.points = segments.round(4).astype(np.float32)
