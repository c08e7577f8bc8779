"""Meshes, lists and clouds: cut down to what a browser draws smoothly, and searched for the item nearest to a solid."""

import functools
import math
import multiprocessing
import signal
from collections.abc import Iterator, Mapping
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

import coal
import numpy as np

from ..control.scene.recipes import Recipe, build
from ..errors import CommandError
from ..model.packages import find_mesh
from ..model.poses import Matrix
from ..model.shapes import Index, Shape
from ..model.solids import Form, Placed, Solid, outline

MOST_ITEMS = 50_000  # of one compound
_MOST_IN_ALL = 200_000
_LARGE_FILE = 2**20  # bytes; coal reads so many in about 0.2 s, and keeps Python's lock meanwhile
_LONGEST_READ = 120  # s, after which the reading process ends, also if the viewer was killed
_CANDIDATES = 40


def _coarsened(triangles: Matrix, most: int) -> Matrix:
    """Corners that share a cell of a grid become one. To leave triangles out instead would riddle the surface."""
    sides = np.cross(*(triangles[:, 1:] - triangles[:, :1]).swapaxes(0, 1))
    low, size = triangles.min(), np.ptp(triangles)
    cell = max(math.sqrt(np.linalg.norm(sides, axis=1).sum() / most), 1e-5 * size, 1e-9)
    while True:
        cells = ((triangles - low) / cell).astype(np.int64) @ (1, 1 << 20, 1 << 40)
        kept = (cells != np.roll(cells, 1, axis=1)).all(axis=1)
        if np.count_nonzero(kept) <= most:
            break
        cell *= 1.3
    corners, groups = triangles[kept].reshape(-1, 3), np.unique(cells[kept].ravel(), return_inverse=True)[1]
    means = np.array([np.bincount(groups, values) / np.bincount(groups) for values in corners.T]).T
    return means[groups].reshape(-1, 3, 3)


def thinned(items: np.ndarray, most: int) -> np.ndarray:
    return items[:: math.ceil(len(items) / most) or 1]


class Lightener:
    """Its indexes are only to be drawn: their trees no longer fit their items. What has not changed stays the same."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int], tuple[Index, Index]] = {}  # holds each original, so that no id is reused

    def lighten(self, shapes: Mapping[str, Shape]) -> dict[str, Shape]:
        indexes, most = {name: shape.index for name, shape in shapes.items() if shape.index}, MOST_ITEMS
        while sum(min(len(index.items), most) for index in indexes.values()) > _MOST_IN_ALL:
            most //= 2
        before, self._known, light = self._known, {}, dict(shapes)
        for name, index in indexes.items():
            if len(index.items) > most:
                key, cut = (id(index), most), _coarsened if index.items.shape[1] == 3 else thinned
                known = before.get(key) or self._known.get(key) or (index, index._replace(items=cut(index.items, most)))
                self._known[key], light[name] = known, shapes[name]._replace(index=known[1])
        return light


def _build_light(recipe: Recipe) -> Shape:
    shape = Lightener().lighten({"": build(recipe)})[""]
    return shape._replace(index=shape.index and shape.index._replace(boxes=np.empty(0), spans=np.empty(0)))


@functools.lru_cache(maxsize=128)
def build_aside(recipe: Recipe) -> Shape:
    """As `build`, but another process reads a large file, so that this one's threads go on."""
    path = find_mesh(recipe.name, None) if recipe.form == "file" else None
    if path is None or path.stat().st_size < _LARGE_FILE:
        return build(recipe)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), signal.alarm, (_LONGEST_READ,)) as reader:
        try:
            return reader.submit(_build_light, recipe).result()
        except BrokenExecutor:
            raise CommandError(f"its file was not read within {_LONGEST_READ} s, or within the memory") from None


def cloud_of(points: np.ndarray) -> Shape:
    """N x 3 points in the base, only to be drawn."""
    index = Index(thinned(points, MOST_ITEMS)[:, None], np.empty(0), np.empty(0), 0.0)
    return Shape("", "compound", (1.0, 1.0, 1.0), np.eye(4), index=index)


def _geometry_of(item: Matrix, padding: float) -> Any:
    if len(item) < 3:
        return coal.Box(*(item[1] - item[0])) if len(item) == 2 else coal.Sphere(padding)
    mesh = coal.BVHModelOBBRSS()  # coal measures no distance to a bare triangle
    mesh.beginModel(1, 3)
    mesh.addTriangle(*item)
    mesh.endModel()
    return mesh


def items_near(index: Index, pose: Matrix, other: Placed) -> Iterator[Placed]:
    """The few items that may be the nearest to a solid, going by a box that holds it. `pose` is the compound's."""
    items = index.items
    corners = outline(other.solid)[0]
    pose = pose.copy()
    pose[:3, 3] += pose[:3, :3] @ index.centre
    axes = other.transform.getRotation()
    points = (pose[:3, :3].T @ axes).T @ items.reshape(-1, 3).T + ((pose[:3, 3] - other.centre) @ axes)[:, None]
    first, *rest = (points[:, corner :: items.shape[1]] for corner in range(items.shape[1]))
    outside = np.maximum(np.abs(first) - np.abs(corners).max(axis=0)[:, None], 0.0)
    bounds = np.linalg.norm(outside, axis=0) - sum(np.linalg.norm(each - first, axis=0) for each in rest)
    for item in items[np.argpartition(bounds, min(_CANDIDATES, len(items) - 1))[:_CANDIDATES]].astype(float):
        place, middle = pose.copy(), item.mean(axis=0)
        place[:3, 3] += pose[:3, :3] @ middle
        yield Placed(Solid("", _geometry_of(item - middle, index.padding), math.inf, place, Form("item")), place)
