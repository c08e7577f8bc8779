"""Putting things in the 3D view. viser reads a node's name as a path, so none is ever named after a link."""

from typing import Any

import numpy as np
import viser

from ..model.poses import Matrix, quaternion_of
from ..model.shapes import Shape
from ..model.surfaces import Triangles, surface_of
from .palette import Colour

SHADOWLESS: dict[str, Any] = {"cast_shadow": False, "receive_shadow": False}


def place(handle: Any, pose: Matrix) -> None:
    """Rounded, so that an arm at rest sends nothing and the browser need not draw."""
    x, y, z, w = quaternion_of(pose)
    handle.wxyz, handle.position = np.round((w, x, y, z), 5), pose[:3, 3].round(5)


def add_shape(scene: viser.SceneApi, path: str, shape: Shape, triangles: Triangles | None, **style: Any) -> Any:
    handle: Any
    if shape.kind == "box":
        handle = scene.add_box(path, dimensions=np.array(shape.size), **style)
    elif shape.kind == "sphere":
        handle = scene.add_icosphere(path, radius=shape.size[0], **style)
    elif shape.kind == "cylinder":
        handle = scene.add_cylinder(path, radius=shape.size[0], height=shape.size[1], **style)
    elif triangles is None:
        handle = scene.add_mesh_simple(path, *surface_of(shape), **style)
    else:  # a mirrored mesh has its faces inside out
        handle = scene.add_mesh_simple(path, *triangles, flat_shading=True, side="double", **style)
    place(handle, shape.shape_in_link)
    return handle


def add_lines(scene: viser.SceneApi, path: str, colour: Colour, pixels: float) -> Any:
    """Hidden until `show_lines`."""
    nowhere = np.zeros((1, 2, 3))
    return scene.add_line_segments(path, nowhere, colour, thickness=pixels, thickness_units="screen", visible=False)


def show_lines(handle: Any, segments: Matrix | None) -> None:
    handle.visible = segments is not None
    if segments is not None:
        handle.points = segments.round(4).astype(np.float32)
