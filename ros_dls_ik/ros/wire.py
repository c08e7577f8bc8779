"""The few standard messages of the 1 kHz path, read and written as CDR bytes.

Building rclpy's message objects costs several times the whole solve. Tests compare each of these with rclpy.
"""

import functools
import math
import operator
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..errors import CommandError

PREAMBLE = b"\x00\x01\x00\x00"  # little-endian CDR; alignment counts from its end
_COUNT = struct.Struct("<I")
_STAMP = struct.Struct("<iI")
_ZEROS = bytes(8)
_GOAL_ID_SIZE = 16
STAMP_END = len(PREAMBLE) + _STAMP.size
_TRANSFORM = {order: [struct.Struct(order + part).unpack_from for part in ("iII", "I", "7d")] for order in "<>"}


class Reader:
    def __init__(self, data: bytes) -> None:
        if data[:2] not in (b"\x00\x01", b"\x00\x00"):
            raise CommandError("a message is not in plain CDR")
        self._data, self.order, self.offset = data, "<" if data[1] else ">", len(PREAMBLE)

    def _unpack(self, layout: str) -> tuple:
        try:
            return struct.unpack_from(self.order + layout, self._data, self.offset)
        except struct.error:
            raise CommandError("a message is cut short") from None

    def byte(self) -> int:
        (value,) = self._unpack("B")
        self.offset += 1
        return value

    def number(self) -> int:
        """A uint32."""
        self.offset += -self.offset % 4
        (value,) = self._unpack("I")
        self.offset += 4
        return value

    def count(self) -> int:
        value = self.number()
        if value > len(self._data):
            raise CommandError("a message is cut short")
        return value

    def text(self) -> str:
        size = self.count()
        (value,) = self._unpack(f"{size}s")
        self.offset += size
        return value[:-1].decode(errors="replace")

    def texts(self) -> list[str]:
        return [self.text() for _ in range(self.count())]

    def doubles(self, count: int) -> tuple[float, ...]:
        if count:
            self.offset += (len(PREAMBLE) - self.offset) % 8
        values = self._unpack(f"{count}d")
        self.offset += 8 * count
        return values

    def skip(self, size: int, alignment: int = 1) -> int:
        """Pass so many bytes, and return where they begin."""
        start = self.offset + ((len(PREAMBLE) - self.offset) % alignment if size else 0)
        self.offset = start + size
        if self.offset > len(self._data):
            raise CommandError("a message is cut short")
        return start

    def nanoseconds(self) -> int:
        """A time or a duration."""
        self.offset += -self.offset % 4
        seconds, nanoseconds = self._unpack("iI")
        self.offset += _STAMP.size
        return 1_000_000_000 * seconds + nanoseconds

    def point(self) -> tuple[tuple[float, ...], float]:
        """The positions of a JointTrajectoryPoint, and its time."""
        positions, *_derivatives = (self.doubles(self.count()) for _ in range(4))
        return positions, 1e-9 * self.nanoseconds()

    def header(self) -> tuple[int, str]:
        """The stamp in ns, and the frame."""
        return self.nanoseconds(), self.text()


class JointValues(NamedTuple):
    stamp: int  # ns
    names: list[str]
    positions: tuple[float, ...]
    velocities: tuple[float, ...]


def read_joint_state(data: bytes) -> JointValues:
    """A JointJog begins alike, with its displacements for the positions."""
    reader = Reader(data)
    return JointValues(
        reader.header()[0], reader.texts(), reader.doubles(reader.count()), reader.doubles(reader.count())
    )


def read_transforms(data: bytes) -> Iterator[tuple[str, str, float, tuple[float, ...]]]:
    """For each of a TFMessage: the parent, the frame, the stamp in s, and the position and quaternion."""
    reader = Reader(data)
    count, offset = reader.count(), reader.offset
    head, size_of, values = _TRANSFORM[reader.order]
    try:  # in few calls, as `/tf` brings thousands a second
        for _ in range(count):
            seconds, nanoseconds, size = head(data, offset)
            parent = data[offset + 12 : offset + 11 + size]
            offset += 12 + size + -size % 4
            (size,) = size_of(data, offset)
            frame = data[offset + 4 : offset + 3 + size]
            offset += 4 + size
            offset += (len(PREAMBLE) - offset) % 8
            sample, offset = values(data, offset), offset + 56
            yield parent.decode(errors="replace"), frame.decode(errors="replace"), seconds + 1e-9 * nanoseconds, sample
    except struct.error:
        raise CommandError("a message is cut short") from None


def read_odometry(data: bytes) -> tuple[int, str, str, tuple[float, ...]]:
    """The stamp in ns, the frame, the child frame, and the position and quaternion."""
    reader = Reader(data)
    return *reader.header(), reader.text(), reader.doubles(7)


def read_array(data: bytes) -> tuple[float, ...]:
    """The data of a Float64MultiArray."""
    reader = Reader(data)
    for _ in range(reader.count()):
        reader.text()
        reader.offset += -reader.offset % 4 + 8
    reader.offset += -reader.offset % 4 + 4
    return reader.doubles(reader.count())


def read_trajectory(data: bytes) -> tuple[list[str], list[float], list[tuple[float, ...]]]:
    """The names of a JointTrajectory, and each point's time and positions."""
    reader = Reader(data)
    reader.header()
    names, times, points = reader.texts(), [], []
    for _ in range(reader.count()):
        positions, time = reader.point()
        points.append(positions)
        times.append(time)
    return names, times, points


def read_controller_state(data: bytes) -> tuple[list[str], tuple[float, ...], tuple[float, ...]]:
    """The names of a JointTrajectoryControllerState, and the positions of its reference and its feedback.

    Only the fields after these differ between distributions.
    """
    reader = Reader(data)
    reader.header()
    names, reference, feedback = reader.texts(), reader.point()[0], reader.point()[0]
    if not len(set(names)) == len(names) == len(reference) == len(feedback):
        raise CommandError("a controller's state does not have one position for each joint")
    return names, reference, feedback


def read_goal_states(data: bytes) -> dict[bytes, int]:
    """The status of each goal in a GoalStatusArray, by its id."""
    reader, states = Reader(data), {}
    count, start = reader.count(), reader.offset
    for _ in range(count):
        status_at = start + _GOAL_ID_SIZE + -start % 4 + _STAMP.size
        states[data[start : start + _GOAL_ID_SIZE]], start = data[status_at], status_at + 1
    return states


def _string(value: str) -> bytes:
    """A string, padded for the four-byte field that follows every string that is written here."""
    data = value.encode(errors="replace")
    return _COUNT.pack(len(data) + 1) + data + _ZEROS[: 4 - len(data) % 4]


text = functools.lru_cache(maxsize=256)(_string)  # for names; figures would only churn the cache


def _texts(values: Sequence[str]) -> bytes:
    return _COUNT.pack(len(values)) + b"".join(map(text, values))


def _before_doubles(body: bytes) -> bytes:
    """Pad what lies between a stamp, or the preamble, and a double."""
    return body + _ZEROS[: -len(body) % 8]


def stamp(nanoseconds: int) -> bytes:
    """The start of a message with a header."""
    return PREAMBLE + _STAMP.pack(*divmod(nanoseconds, 1_000_000_000))


def frame(name: str) -> bytes:
    """What stands between the stamp and the doubles of a TwistStamped or PoseStamped."""
    return _before_doubles(text(name))


def doubles(values: Sequence[float]) -> bytes:
    return struct.pack(f"<{len(values)}d", *values)


def poses(frame_id: str, count: int) -> bytes:
    """Likewise of a PoseArray."""
    return _before_doubles(text(frame_id) + _COUNT.pack(count))


def string(value: str) -> bytes:
    return PREAMBLE + _string(value)


def float64(value: float) -> bytes:
    return PREAMBLE + struct.pack("<d", value)


def boolean(value: bool) -> bytes:
    return PREAMBLE + bytes([value, 0, 0, 0])


def read_boolean(data: bytes) -> bool:
    return any(data[4:5])


def array_start(size: int) -> bytes:
    """What comes before the doubles of a Float64MultiArray."""
    return PREAMBLE + _before_doubles(struct.pack("<III", 0, 0, size))


def trajectory_envelope(names: Sequence[str], first: float, last: float) -> tuple[bytes, bytes, bytes]:
    """What surrounds the positions of a JointTrajectory's two points, at these times. Its stamp is zero: now."""
    before = _before_doubles(text("") + _texts(names) + struct.pack("<II", 2, len(names)))
    ends = [bytes(12) + _STAMP.pack(*divmod(round(time * 1e9), 1_000_000_000)) for time in (first, last)]
    return stamp(0) + before, _before_doubles(ends[0] + _COUNT.pack(len(names))), ends[1]


def joint_state_envelope(names: Sequence[str]) -> tuple[bytes, bytes, bytes]:
    """What follows a JointState's stamp, its positions and its velocities."""
    count = _COUNT.pack(len(names))
    return _before_doubles(text("") + _texts(names) + count), _before_doubles(count), _COUNT.pack(0)


def odometry(nanoseconds: int, frame_id: str, child: str, place: Iterable[float], twist: Iterable[float]) -> bytes:
    """From x, y and yaw, and from vx, vy and wz. The covariances are zero."""
    (x, y, yaw), (forward, leftward, turn), covariance = place, twist, bytes(8 * 36)
    pose = doubles((x, y, 0.0, 0.0, 0.0, math.sin(0.5 * yaw), math.cos(0.5 * yaw)))
    start = stamp(nanoseconds) + _before_doubles(text(frame_id) + text(child))
    return start + pose + covariance + doubles((forward, leftward, 0.0, 0.0, 0.0, turn)) + covariance


class Report(NamedTuple):
    """A DiagnosticStatus; its keys are already encoded with `text`."""

    level: int
    name: str
    message: str
    hardware_id: str
    keys: Sequence[bytes]
    values: Sequence[str]


def diagnostic_array(nanoseconds: int, frame_id: str, reports: Sequence[Report]) -> bytes:
    data = bytearray(stamp(nanoseconds) + text(frame_id) + _COUNT.pack(len(reports)))
    for level, name, message, hardware_id, keys, values in reports:
        data.append(level)
        data += _ZEROS[: -len(data) % 4] + text(name) + text(message) + text(hardware_id) + _COUNT.pack(len(keys))
        data += b"".join(map(operator.add, keys, map(_string, values)))
        # The next level is a single byte, and follows the last string unpadded.
        del data[len(data) - 3 + len(values[-1].encode(errors="replace")) % 4 :]
    return bytes(data + _ZEROS[: -len(data) % 4])
