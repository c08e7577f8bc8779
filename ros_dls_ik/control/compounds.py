"""The obstacles that are many small items, and reading any obstacle from a parameter file."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import CommandError, DescriptionError, array_or_none, brief, real_array, real_vector, unknown
from ..model.collada import metres_per_unit
from ..model.obstacles import MAX_SIZE, Box, Capsule, Cylinder, Obstacle, Sphere
from ..model.packages import HOW_TO_POINT, find_mesh
from ..model.poses import Matrix, as_pose, pose_from_rpy
from ..model.shapes import Index, Shape
from ..model.solids import read_triangles
from .index import check_count, index_of

_LARGEST_FILE = 100 * 2**20  # bytes; a binary STL of the most triangles


@functools.lru_cache(maxsize=16)
def _read(path: Path, scale: tuple[float, ...], *_version: int) -> Index:
    try:
        size = tuple(metres_per_unit(path, "an obstacle") * factor for factor in scale)
        vertices, faces = read_triangles(Shape("", "mesh", size, np.eye(4), path))
    except DescriptionError as error:
        raise CommandError(str(error)) from None
    return index_of(vertices[faces])


def _index_of_file(source: str | os.PathLike[str], scale: tuple[float, ...]) -> tuple[Path, Index]:
    path = find_mesh(os.path.expanduser(source), None)
    if path is None:
        mend = f"; for a package to be found, {HOW_TO_POINT}" if str(source).startswith("package://") else ""
        raise CommandError(f"mesh {brief(str(source))} not found{mend}")
    status = path.stat()
    if status.st_size > _LARGEST_FILE:
        raise CommandError(f"mesh {brief(str(source))} is too large; {_LARGEST_FILE >> 20} MB is the most")
    return path.absolute(), _read(path.absolute(), scale, status.st_mtime_ns, status.st_size)


def _triangles_of(source: Any) -> Matrix:
    if not (isinstance(source, tuple | list) and len(source) == 2):
        raise CommandError(f"a mesh's source must be a file, or (vertices, faces), got {brief(source)}")
    check_count(len(source[1]) if hasattr(source[1], "__len__") else 0, True)
    vertices, faces = real_array(source[0], "a mesh's vertices"), real_array(source[1], "a mesh's faces")
    if vertices.shape[1:] != (3,) or faces.shape[1:] != (3,) or not len(faces):
        shapes = f"{vertices.shape} and {faces.shape}"
        raise CommandError(f"a mesh needs N x 3 vertices and at least one face of 3, got shapes {shapes}")
    if faces.min() < 0 or faces.max() >= len(vertices) or (faces % 1).any():
        raise CommandError(f"a mesh's faces must be numbers of its {len(vertices)} vertices, from 0")
    return vertices[faces.astype(int)]


@dataclass(frozen=True, eq=False)
class Mesh(Obstacle):
    """The surface in a file, or of `(vertices, faces)`. A hollow stays a hollow.

    Its origin is at `pose`. `scale` is one factor, or three. The rest is as for a `Box`.
    Making one is slow, and other threads run meanwhile, except while a file is read. A file is read only once.
    """

    source: str | os.PathLike[str] | tuple[ArrayLike, ArrayLike] = field(repr=False)
    pose: ArrayLike = (0.0, 0.0, 0.0)
    scale: ArrayLike = 1.0
    _kind = "mesh"

    def __post_init__(self) -> None:
        factors, pose = real_array(self.scale, "a mesh's scale"), as_pose(self.pose, "a mesh's pose")[0]
        if factors.shape not in ((), (3,)) or not factors.all():
            raise CommandError(f"a mesh's scale must be one number or three, and none zero, got {brief(self.scale)}")
        scale, path = tuple(np.broadcast_to(factors, 3).tolist()), None
        if isinstance(self.source, str | os.PathLike):
            path, index = _index_of_file(self.source, scale)
        else:
            index = index_of(_triangles_of(self.source) * scale)
        self._set_shape(Shape("", "compound", scale, pose, path, index=index))


@dataclass(frozen=True, eq=False)
class Points(Obstacle):
    """A ball of `radius` m round each of N x 3 points in the base. Those that are not finite are passed over.

    The rest is as for a `Box`. Making one is slow, and other threads run meanwhile.
    """

    points: ArrayLike = field(repr=False)
    radius: float = 0.01
    _kind = "cloud"

    def __post_init__(self) -> None:
        radius = float(real_vector([self.radius], 1, "a cloud's radius")[0])
        if not 0.0 <= radius <= MAX_SIZE:
            raise CommandError(f"a cloud's radius must be from 0 to {MAX_SIZE:g} m, got {radius:g}")
        points = array_or_none(self.points)
        if points.dtype.kind not in "fiu" or (points.shape[-1:] != (3,) and points.shape != (0,)):
            raise CommandError(f"a cloud's points must be N x 3 numbers, got {brief(self.points)}")
        check_count(points.size // 3, False)
        points = points.reshape(-1, 1, 3)
        if not (is_finite := np.isfinite(points)).all():
            points = points[is_finite.all(axis=(1, 2))]
        self._set_shape(Shape("", "compound", (1.0, 1.0, 1.0), np.eye(4), index=index_of(points, radius)))


_TYPES: dict[str, tuple[Any, tuple[str, ...]]] = {
    "box": (Box, ("size",)),
    "sphere": (Sphere, ("radius",)),
    "capsule": (Capsule, ("radius", "length")),
    "cylinder": (Cylinder, ("radius", "length")),
    "mesh": (Mesh, ("file",)),
}


def obstacle_from_entry(entry: Mapping[str, Any]) -> Obstacle:
    """From a parameter file's entry: `type`, that type's own keys, `position` and optionally `rpy` and `link`."""
    if not isinstance(entry.get("type"), str) or entry["type"] not in _TYPES:
        raise CommandError(unknown("type", entry.get("type"), _TYPES))
    build, needed = _TYPES[entry["type"]]
    keys = ("type", *needed, *["scale"] * (build is Mesh), "position", "rpy", "link")
    for key in entry:
        if key not in keys:
            raise CommandError(unknown("key", key, keys))
    for key in (*needed, "position"):
        if key not in entry:
            raise CommandError(f"a {entry['type']} needs {key!r}")
    pose = pose_from_rpy(*(real_vector(entry.get(key, (0, 0, 0)), 3, key) for key in ("position", "rpy")))
    if build is Mesh:
        return Mesh(entry["file"], pose, entry.get("scale", 1.0), link=entry.get("link"))
    return build(*(real_array(entry[key], key) for key in needed), pose, link=entry.get("link"))
