"""Obstacles as markers, and back.

The servo reads and writes their CDR bytes. For 200 markers rclpy would hold up the tick for tens of ms.
"""

import functools
import struct
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from rclpy.serialization import deserialize_message
from visualization_msgs.msg import MarkerArray

from ..control.supervision.scene import ADD, CUBE, CYLINDER, DELETEALL, SPHERE, Mark
from ..errors import CommandError
from ..model.obstacles import Box, Cylinder, Obstacle, Sphere
from ..model.poses import quaternion_of, rigid
from ..model.shapes import Shape
from . import wire

_TYPES = {"box": CUBE, "sphere": SPHERE, "cylinder": CYLINDER, "capsule": CYLINDER}
_COLOUR = (0.9, 0.6, 0.2, 0.6)
# After the numbers come the colour and the lifetime, `frame_locked`, and the counts of what only other types use.
_BODY = "10d24x?3x3I12xI4xI4x3I4xI4xI4xI"
_NOTHING = (0, 0, 1, 1, 1, 0, 0, 1, 1, 1, 0)  # an empty string counts its terminator
_PARTS = {order: [struct.Struct(order + part) for part in ("iII", "I", "3i", _BODY)] for order in "<>"}
_STAMP_SIZE, _NUMBERS_SIZE, _COLOUR_SIZE = 8, 80, 16
_COUNTED = struct.pack("<" + _BODY, *[0.0] * 10, True, *[2**32 - 1] * len(_NOTHING))  # zero in numbers and padding
_WRITTEN = struct.Struct("<" + _BODY.replace("24x", "4f8x") + "4x")


def _skip_rest(reader: wire.Reader) -> None:
    """From `points` to the last flag."""
    reader.doubles(3 * reader.count())
    # The size of an entry of each list or string; the texture's stamp is skipped with the string before it.
    for size, then in ((_COLOUR_SIZE, 0), (1, _STAMP_SIZE), (1, 0), (1, 0), (1, 0), (8, 0), *[(1, 0)] * 4):
        count = reader.count()
        reader.offset += size * count + then


class Markers:
    """A MarkerArray. Once it is `read` it has its `marks`, or as many as came before a `problem`."""

    def __init__(self, data: bytes) -> None:
        self._data, self.problem = data, ""
        self.marks: list[Mark] = []
        self._spans = [0, 8]  # where each stretch of names and kinds begins and ends
        self._bodies: list[int] = []  # where each body begins

    def read(self) -> Iterator[None]:
        """Yields after each marker."""
        try:
            for mark in self._read(wire.Reader(self._data)):
                self.marks.append(mark)
                yield
        except struct.error:
            self.problem = "a message is cut short"
        except CommandError as error:
            self.problem = str(error)

    def _read(self, reader: wire.Reader) -> Iterator[Mark]:
        data, count, offset = self._data, reader.count(), reader.offset
        head, size_of, kinds, body = _PARTS[reader.order]
        for _ in range(count):  # in few calls, as a camera brings thousands a second
            start = offset + -offset % 4
            seconds, nanoseconds, size = head.unpack_from(data, start)
            frame_end = start + head.size + size
            name_at = frame_end + -size % 4
            name_end = name_at + 4 + size_of.unpack_from(data, name_at)[0]
            kinds_at = name_end + -name_end % 4
            kinds_end = kinds_at + kinds.size
            body_at = kinds_end + (4 - kinds_end) % 8
            values, offset = body.unpack_from(data, body_at), body_at + body.size + 1
            self._spans += start + _STAMP_SIZE, frame_end, name_at, name_end, kinds_at, kinds_end
            self._bodies.append(body_at)
            if values[11:] != _NOTHING:
                reader.offset = rest_at = body_at + _NUMBERS_SIZE + _COLOUR_SIZE + _STAMP_SIZE + 1
                _skip_rest(reader)
                offset = reader.offset + 1
                if offset > len(data):
                    raise CommandError("a message is cut short")
                self._spans += rest_at, offset
            number, kind, action = kinds.unpack_from(data, kinds_at)
            frame = data[start + head.size : frame_end - 1].decode(errors="replace")
            namespace = data[name_at + 4 : name_end - 1].decode(errors="replace")
            yield Mark(namespace, number, action, kind, frame, 10**9 * seconds + nanoseconds, values[10], values[:10])

    def replaces(self, older: bytes) -> bool:
        """Whether that message differs only in stamps, poses, sizes and colours, so that it need not be read."""
        if self.problem or len(older) != len(self._data):
            return False
        return not ((np.frombuffer(older, np.uint8) ^ np.frombuffer(self._data, np.uint8)) & self._layout).any()

    @functools.cached_property
    def _layout(self) -> np.ndarray:
        """A mask of the other bytes. It leaves out the padding, which may hold anything."""
        mask = bytearray(len(self._data))
        for start in self._bodies:
            mask[start : start + len(_COUNTED)] = _COUNTED
        for start, end in zip(self._spans[::2], self._spans[1::2], strict=True):
            mask[start:end] = b"\xff" * (end - start)
        return np.frombuffer(mask, np.uint8)


def write_markers(shapes: Mapping[str, Shape], base: str, prefix: str = "") -> bytes:
    """A MarkerArray: DELETEALL, then each shape, named by its namespace. A capsule is the cylinder that holds it.

    Each frame is a link behind the `prefix`. The id of DELETEALL, which means nothing to RViz, is that prefix's length.
    """
    data = bytearray(wire.stamp(0)[: wire.STAMP_END - _STAMP_SIZE] + struct.pack("<I", 1 + len(shapes)))

    def write(name: str, link: str, kind: int, action: int, numbers: list[float], number: int = 0) -> None:
        frame = wire.text(prefix + (link or base))
        data.extend(bytes(_STAMP_SIZE) + frame + wire.text(name) + struct.pack("<3i", number, kind, action))
        data.extend(bytes((4 - len(data)) % 8) + _WRITTEN.pack(*numbers, *_COLOUR, bool(link), *_NOTHING))

    write("", "", CUBE, DELETEALL, [0.0] * 6 + [1.0] * 4, len(prefix))
    for name, shape in shapes.items():
        width, pose = 2.0 * shape.size[0], shape.shape_in_link
        height = {"sphere": width, "capsule": width + shape.size[-1]}.get(shape.kind, shape.size[-1])
        scale = shape.size if shape.kind == "box" else (width, width, height)
        write(name, shape.link, _TYPES[shape.kind], ADD, [*pose[:3, 3].tolist(), *quaternion_of(pose), *scale])
    return bytes(data)


def marker_of(name: str, obstacle: Obstacle, base: str) -> Any:
    return deserialize_message(write_markers({name: obstacle.shape}, base), MarkerArray).markers[-1]


def _obstacle_of(marker: Any, prefix_length: int) -> Obstacle:
    position, turn, scale = marker.pose.position, marker.pose.orientation, marker.scale
    pose = rigid((position.x, position.y, position.z), (turn.x, turn.y, turn.z, turn.w))
    link = marker.header.frame_id[prefix_length:] if marker.frame_locked else None
    if marker.type == SPHERE:
        return Sphere(0.5 * scale.x, pose, link=link)
    if marker.type == CYLINDER:
        return Cylinder(0.5 * scale.x, scale.z, pose, link=link)
    return Box((scale.x, scale.y, scale.z), pose, link=link)


def known_obstacles(message: Any) -> dict[str, Obstacle]:
    """From the servo's `~/known_obstacles`."""
    return {
        marker.ns: _obstacle_of(marker, message.markers[0].id) for marker in message.markers if marker.action == ADD
    }
