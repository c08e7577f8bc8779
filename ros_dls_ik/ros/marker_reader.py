"""Reads a MarkerArray's CDR bytes, a little at a time. For 200 markers rclpy would hold up the tick for tens of ms."""

import struct
from collections.abc import Generator, Iterator

import numpy as np

from ..control.index import check_count
from ..control.scene.marks import ADD, LISTS, MESH_RESOURCE, POINTS, TRIANGLE_LIST, Mark
from ..control.scene.parts import Numbers
from ..control.scene.recipes import Recipe, take_blob
from ..errors import CommandError
from . import wire

# After the numbers come the colour and the lifetime, `frame_locked`, and the counts of what only some types use.
_BODY = "10d24x?3x3I12xI4xI4x3I4xI4xI4xI"
_NOTHING = (0, 0, 1, 1, 1, 0, 0, 1, 1, 1, 0)  # an empty string counts its terminator
_PARTS = {order: [struct.Struct(order + part) for part in ("iII", "I", "3i", _BODY)] for order in "<>"}
_STAMP_SIZE, _NUMBERS_SIZE, _COLOUR_SIZE, _POINT_SIZE = 8, 80, 16, 24
_COUNTED = struct.pack("<" + _BODY, *[0.0] * 10, True, *[2**32 - 1] * len(_NOTHING))  # zero in numbers and padding
_LARGEST_COMPARED = 2**20  # bytes


class Markers:
    """A MarkerArray. Once it is `read` it has its `marks`, or as many as came before a `problem`."""

    def __init__(self, data: bytes) -> None:
        self._data, self.problem = data, ""
        self.marks: list[Mark] = []
        self._spans = [0, 8]  # where each stretch of names and kinds begins and ends
        self._bodies: list[int] = []  # where each body begins
        self._layout: np.ndarray | None = None

    def read(self) -> Iterator[None]:
        """Yields after each marker, and within a large one."""
        try:
            yield from self._read(wire.Reader(self._data))
        except struct.error:
            self.problem = "a message is cut short"
        except CommandError as error:
            self.problem = str(error)

    def _read(self, reader: wire.Reader) -> Iterator[None]:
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
            (number, kind, action), content = kinds.unpack_from(data, kinds_at), None
            if values[11:] != _NOTHING or kind == MESH_RESOURCE:
                reader.offset = rest_at = body_at + _NUMBERS_SIZE + _COLOUR_SIZE + _STAMP_SIZE + 1
                content = yield from self._read_rest(reader, kind if action == ADD else None, values[7:10])
                offset = reader.offset
                self._spans += rest_at, offset
            frame = data[start + head.size : frame_end - 1].decode(errors="replace")
            namespace = data[name_at + 4 : name_end - 1].decode(errors="replace")
            stamp = 10**9 * seconds + nanoseconds
            self.marks.append(Mark(namespace, number, action, kind, frame, stamp, values[10], values[:10], content))
            yield

    def _read_rest(
        self, reader: wire.Reader, kind: int | None, scale: Numbers
    ) -> Generator[None, None, Recipe | str | None]:
        """From `points` to the last flag. Returns the mark's content."""
        count = reader.count()
        points_at = reader.skip(_POINT_SIZE * count, 8)
        # The size of an entry of each list or string; the texture's stamp is skipped with the string before it.
        for size, then in ((_COLOUR_SIZE, 0), (1, _STAMP_SIZE), (1, 0), (1, 0), (1, 0), (8, 0), (1, 0)):
            reader.skip(size * reader.count() + then)
        resource, file_name, file_size = reader.text(), reader.text(), reader.count()
        file_at = reader.skip(file_size + 1)
        if kind == MESH_RESOURCE:
            if not (file_size and resource.partition("//")[0] in ("", "embedded:")):
                return Recipe("file", scale, resource)
            blob = yield from take_blob(self._data, file_at, file_size, "u1")
            return Recipe("embedded", scale, file_name or resource, (blob,))
        if kind is None or kind not in LISTS or not count:
            return None
        if kind == TRIANGLE_LIST and count % 3:
            return f"its {count} points are not three for each triangle"
        try:
            check_count(count // 3 if kind == TRIANGLE_LIST else count, kind == TRIANGLE_LIST)
        except CommandError as error:
            return str(error)
        blob = yield from take_blob(self._data, points_at, _POINT_SIZE * count, f"{reader.order}f8")
        return Recipe(LISTS[kind], scale[:2] if kind == POINTS else scale, blobs=(blob,))

    def replaces(self, older: bytes) -> Generator[None, None, bool]:
        """Whether that message differs only in stamps, poses, sizes and colours, so that it need not be read."""
        if self.problem or not len(older) == len(self._data) <= _LARGEST_COMPARED:
            return False
        if self._layout is None:
            self._layout = yield from self._lay_out()
        return not ((np.frombuffer(older, np.uint8) ^ np.frombuffer(self._data, np.uint8)) & self._layout).any()

    def _lay_out(self) -> Generator[None, None, np.ndarray]:
        """A mask of the other bytes. It leaves out the padding, which may hold anything."""
        mask = bytearray(len(self._data) + len(_COUNTED))
        for start in self._bodies:
            mask[start : start + len(_COUNTED)] = _COUNTED
            yield
        for start, end in zip(self._spans[::2], self._spans[1::2], strict=True):
            mask[start:end] = b"\xff" * (end - start)
            yield
        return np.frombuffer(mask, np.uint8, len(self._data))
