"""How to make a compound from a file or from a message's bytes. That is slow, so `build` runs in the worker."""

import hashlib
import math
import tempfile
from collections.abc import Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import CommandError, brief
from ...model.octomap import occupied_boxes
from ...model.packages import find_mesh
from ...model.poses import Matrix
from ...model.shapes import Shape
from ..compounds import Mesh
from ..index import index_of

_SLICE = 2**16  # bytes; some 50 us
_SIDES = 48  # of the pyramid that holds a cone
_LISTS = ("balls", "cubes", "triangles", "octomap", "binary octomap")


@dataclass(frozen=True)
class Blob:
    """Numbers that are known by their digest. `data` is their bytes, or None if those have been lost."""

    digest: str
    dtype: str
    data: np.ndarray | None = field(compare=False, repr=False)

    def values(self) -> np.ndarray:
        if self.data is None:
            raise CommandError("its data was lost when the servo ended")
        return self.data.view(self.dtype)


def take_blob(message: bytes, start: int, size: int, dtype: str) -> Generator[None, None, Blob]:
    """A copy, so that the message need not be kept. Yields after each slice."""
    if start + size > len(message):
        raise CommandError("a message is cut short")
    source, data, digest = np.frombuffer(message, np.uint8, size, start), np.empty(size, np.uint8), hashlib.sha256()
    for at in range(0, size, _SLICE):
        data[at : at + _SLICE] = source[at : at + _SLICE]
        digest.update(data[at : at + _SLICE].data)
        yield
    return Blob(digest.hexdigest(), dtype, data)


class Recipe(NamedTuple):
    """Equal ones make the same compound. `size` is a scale, an item's size, a resolution, or a radius and a height."""

    form: str  # "file", "embedded", "mesh", "cone", or one of the `_LISTS`
    size: tuple[float, ...] = ()
    name: str = ""  # of a file
    blobs: tuple[Blob, ...] = ()

    @property
    def is_list(self) -> bool:
        """Whether it is of a kind that sensors stream."""
        return self.form in _LISTS


def in_package(file: str, folder: Path | None) -> str:
    """A package is looked for as those of the robot's own meshes are, whose description is in `folder`."""
    return str(find_mesh(file, folder) or file) if file.startswith("package://") else file


def _read_embedded(recipe: Recipe) -> Shape:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mesh" + Path(recipe.name).suffix[:10])
        try:
            recipe.blobs[0].values().tofile(path)
            return Mesh(path, scale=recipe.size).shape._replace(mesh=None)
        except (CommandError, OSError, ValueError) as error:
            raise CommandError(str(error).replace(brief(str(path)), brief(recipe.name))) from None


def _cone(radius: float, height: float) -> Matrix:
    rim = radius / math.cos(math.pi / _SIDES) * np.exp(1j * math.tau * np.arange(_SIDES) / _SIDES)
    rim = np.c_[rim.real, rim.imag, np.full(_SIDES, -0.5 * height)]
    hubs = (np.broadcast_to((0.0, 0.0, end * height), rim.shape) for end in (0.5, -0.5))
    return np.concatenate([np.stack([rim, np.roll(rim, 1, axis=0), hub], axis=1) for hub in hubs])


def _items_of(recipe: Recipe) -> Matrix:
    if recipe.form == "cone":
        return _cone(*recipe.size)
    values = recipe.blobs[0].values()
    if recipe.form.endswith("octomap"):
        return occupied_boxes(values, recipe.size[0], recipe.form == "binary octomap")
    if recipe.form == "triangles":
        return values.reshape(-1, 3, 3) * recipe.size
    if recipe.form == "cubes":
        return values.reshape(-1, 1, 3) + np.outer((-0.5, 0.5), recipe.size)
    return values.reshape(-1, 1, 3)


def build(recipe: Recipe, folder: Path | None = None) -> Shape:
    """At the origin."""
    if recipe.form == "file":
        return Mesh(in_package(recipe.name, folder), scale=recipe.size).shape
    if recipe.form == "embedded":
        return _read_embedded(recipe)
    if recipe.form == "mesh":
        vertices, faces = (blob.values().reshape(-1, 3) for blob in recipe.blobs)
        return Mesh((vertices, faces)).shape
    radius = 0.5 * max(recipe.size) if recipe.form == "balls" else 0.0
    return Shape("", "compound", (1.0, 1.0, 1.0), np.eye(4), index=index_of(_items_of(recipe), radius))
