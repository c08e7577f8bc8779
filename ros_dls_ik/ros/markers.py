"""Obstacles as markers, as on `~/known_obstacles`, and back. rclpy would take far longer over their bytes."""

import functools
import logging
import struct
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from rclpy.serialization import deserialize_message, serialize_message
from visualization_msgs.msg import MarkerArray

from ..control.scene import marks
from ..control.scene.looks import lists_of, merged
from ..control.scene.parts import ORIGIN, Frame, Numbers, Parts, numbers_of
from ..control.scene.recipes import Recipe, build
from ..control.scene.scene import name_of
from ..errors import DlsError, brief
from ..model.obstacles import Obstacle
from ..model.shapes import Index, Shape
from . import wire
from .marker_reader import Markers

_TYPES = {"box": marks.CUBE, "sphere": marks.SPHERE, "cylinder": marks.CYLINDER, "capsule": marks.CYLINDER}
_TYPES |= {"triangles": marks.TRIANGLE_LIST, "balls": marks.SPHERE_LIST, "cubes": marks.CUBE_LIST}
_COLOUR = (0.9, 0.6, 0.2, 0.6)
_BODY = struct.Struct("<10d4f8x?3xI")  # to the count of its points
_EMPTY = wire.text("")
_BEFORE_RESOURCE = bytes(4) + _EMPTY + bytes(8) + 2 * _EMPTY + bytes(8) + _EMPTY  # colours, texture and text
_AFTER_RESOURCE = _EMPTY + bytes(8)
_MOST_EACH, _MOST_IN_ALL = 20_000, 60_000  # items of lists

_log = logging.getLogger("ros_dls_ik")


class _Look(NamedTuple):
    type: int
    scale: Numbers
    points: np.ndarray | None = None
    resource: str = ""


class _Written(NamedTuple):
    """One marker, but for its id. Its body is aligned to 8 bytes."""

    names: bytes
    kinds: bytes
    body: bytes
    points: np.ndarray | None
    end: bytes


def _plain_look(shape: Shape) -> _Look:
    """A capsule is the cylinder that holds it."""
    if shape.mesh:
        return _Look(marks.MESH_RESOURCE, shape.size, resource=shape.mesh.as_uri())
    width = 2.0 * shape.size[0]
    height = {"sphere": width, "capsule": width + shape.size[-1]}.get(shape.kind, shape.size[-1])
    return _Look(_TYPES[shape.kind], shape.size if shape.kind == "box" else (width, width, height))


def _share_of_each(shapes: Mapping[str, Shape]) -> int:
    counts = [len(shape.index.items) for shape in shapes.values() if shape.index and not shape.mesh]
    most = _MOST_EACH
    while most > 1 and sum(min(count, most) for count in counts) > _MOST_IN_ALL:
        most //= 2
    return most


class MarkerWriter:
    """Writes DELETEALL, then each shape, named by its namespace. What the last message had too costs little.

    Each frame is `base`, or a link behind the `prefix`.
    The id of DELETEALL, which means nothing to RViz, is that prefix's length.
    """

    def __init__(self, base: str, prefix: str = "") -> None:
        self._base, self._prefix = base, prefix
        self._written: dict[str, tuple[Shape, int, list[_Written]]] = {}
        self._lists: dict[tuple[int, int], tuple[Index, list[_Look]]] = {}  # by the index's id, and the most items

    def write(self, shapes: Mapping[str, Shape]) -> list[bytes | np.ndarray]:
        """A MarkerArray, in pieces of bytes."""
        most, before, self._written = _share_of_each(shapes), self._written, {}
        in_use = {(id(shape.index), most) for shape in shapes.values()}
        self._lists = {key: value for key, value in self._lists.items() if key in in_use}
        clearing = self._marker("", "", ORIGIN, _Look(marks.CUBE, (1.0, 1.0, 1.0)), marks.DELETEALL)
        numbered, counts = [(len(self._prefix), clearing)], dict.fromkeys(map(name_of, shapes), 0)
        for key, shape in shapes.items():
            name, entry = name_of(key), before.pop(key, None)
            if entry is None or entry[0] is not shape or entry[1] != most:
                pose = numbers_of(shape.shape_in_link)
                entry = shape, most, [self._marker(name, shape.link, pose, look) for look in self._looks(shape, most)]
            self._written[key] = entry
            numbered += enumerate(entry[2], counts[name])
            counts[name] += len(entry[2])
        return list(_pieces(numbered))

    def _looks(self, shape: Shape, most: int) -> list[_Look]:
        if shape.mesh or not shape.index:
            return [_plain_look(shape)]
        if (key := (id(shape.index), most)) not in self._lists:
            lists = lists_of(shape.index, most) if len(shape.index.items) else ()
            looks = [_Look(_TYPES[form], scale, np.ascontiguousarray(points, "<f8")) for form, scale, points in lists]
            self._lists[key] = shape.index, looks
        return self._lists[key][1]

    def _marker(self, name: str, link: str, pose: Numbers, look: _Look, action: int = marks.ADD) -> _Written:
        count = 0 if look.points is None else look.points.size // 3
        return _Written(
            bytes(8) + wire.text(self._prefix + link if link else self._base) + wire.text(name),
            struct.pack("<2i", look.type, action),
            _BODY.pack(*pose, *look.scale, *_COLOUR, bool(link), count),
            look.points,
            _BEFORE_RESOURCE + wire.text(look.resource) + _AFTER_RESOURCE,
        )


def _pieces(numbered: list[tuple[int, _Written]]) -> Iterator[bytes | np.ndarray]:
    """Points are a multiple of 8 bytes, and begin aligned, so they change no padding."""
    data, passed = bytearray(wire.PREAMBLE + struct.pack("<I", len(numbered))), 0
    for number, (names, kinds, body, points, end) in numbered:
        data += names + struct.pack("<i", number) + kinds
        data += bytes((4 - passed - len(data)) % 8) + body
        if points is not None:
            yield from (bytes(data), points.ravel().view(np.uint8))
            data, passed = bytearray(), passed + len(data)
        data += end
    yield bytes(data)


def write_markers(shapes: Mapping[str, Shape], base: str) -> bytes:
    return b"".join(MarkerWriter(base).write(shapes))  # type: ignore[arg-type]


def marker_of(name: str, obstacle: Obstacle, base: str) -> Any:
    return deserialize_message(write_markers({name: obstacle.shape}, base), MarkerArray).markers[-1]


@dataclass(frozen=True, eq=False)
class _Known(Obstacle):
    given: Shape

    def __post_init__(self) -> None:
        self._set_shape(self.given)


_built = functools.lru_cache(maxsize=64)(build)


@functools.lru_cache(maxsize=64)
def _merged(parts: Parts, make: Callable[[Recipe], Shape]) -> Shape:
    return merged([part.shape(make) for part in parts])


def known_obstacles(message: Any, make: Callable[[Recipe], Shape] = _built) -> dict[str, Obstacle]:
    """From the servo's `~/known_obstacles`: the message, or its bytes. Several shapes of one name are one compound."""
    markers = Markers(message if isinstance(message, bytes) else serialize_message(message))
    list(markers.read())
    grouped: dict[str, list[marks.Mark]] = {}
    for mark in markers.marks:
        if mark.action == marks.ADD:
            grouped.setdefault(mark.namespace, []).append(mark)
    obstacles: dict[str, Obstacle] = {}
    for name, (first, *rest) in grouped.items():
        frame = Frame(first.frame[markers.marks[0].id :] if first.is_locked else "", np.eye(4).tobytes())
        try:
            together = [first, *(mark for mark in rest if mark.is_locked == first.is_locked)]
            parts = tuple(part for mark in together for part in marks.parts_of(mark, frame))
            shape = _merged(parts, make) if len(parts) > 1 else parts[0].shape(make)
            obstacles[name] = _Known(shape, link=shape.link or None)
        except DlsError as error:  # such as a file that only the servo's computer has
            _say_once(f"obstacle {brief(name)} is left out: {error}")
    return obstacles


_say_once = functools.lru_cache(maxsize=64)(_log.warning)
