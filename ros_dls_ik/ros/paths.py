"""Reads a MultiDOFJointTrajectory. Its points are all laid out alike, so thousands cost little more than two."""

from typing import NamedTuple

import numpy as np

from ..control.timed_path import check_length
from ..errors import CommandError
from ..model.poses import Matrix
from .wire import Reader

_WIDTHS = (7, 6, 6)  # doubles in a transform, a velocity and an acceleration
_UNEVEN = "a trajectory's points must all have the same lengths, or it is cut short"


class Trajectory(NamedTuple):
    names: list[str]
    times: Matrix
    poses: Matrix  # points x names x 7: a position, then a quaternion
    twists: Matrix | None


def _skim(reader: Reader) -> list[tuple[int, int, int]]:
    """Pass one point. For each of its lists: the length, where that is written, and where the numbers begin."""
    lists = []
    for width in _WIDTHS:
        count = reader.count()
        written = reader.offset - 4
        reader.doubles(count * width)
        lists.append((count, written, reader.offset - 8 * count * width))
    reader.nanoseconds()
    return lists


def read_trajectory(reader: Reader, data: bytes) -> Trajectory:
    """The reader has passed the header."""
    names, points = reader.texts(), reader.count()
    check_length(points)
    first, end = _skim(reader), reader.offset
    (poses, _, poses_at), (twists, _, twists_at), _ = first
    if poses != (len(names) or 1) or twists not in (0, poses) or len(set(names)) < len(names):
        raise CommandError(
            f"a trajectory has {len(set(names))} different names, {poses} transforms and {twists} twists"
        )
    later = _skim(reader) if points > 1 else []
    stride = reader.offset - end

    def view(kind: str, offset: int, count: int, width: int) -> np.ndarray:
        item = np.dtype(reader.order + kind)
        try:
            return np.ndarray((count, width), item, data, offset, (stride, item.itemsize))
        except ValueError:
            raise CommandError(_UNEVEN) from None

    for (count, _, _), (_, written, _) in zip(first, later, strict=False):
        if (view("u4", written, points - 1, 1) != count).any():
            raise CommandError(_UNEVEN)
    times = view("i4", end - 8, points, 1) + 1e-9 * view("u4", end - 4, points, 1)
    return Trajectory(
        names,
        times[:, 0],
        view("f8", poses_at, points, 7 * poses).astype(float).reshape(points, poses, 7),
        view("f8", twists_at, points, 6 * twists).astype(float).reshape(points, twists, 6) if twists else None,
    )
