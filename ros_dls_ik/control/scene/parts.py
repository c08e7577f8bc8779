"""What markers and MoveIt's objects both come down to: parts, placed by frames."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import CommandError, DlsError, brief
from ...model.obstacles import MAX_SIZE
from ...model.poses import Matrix, quaternion_of, rigid
from ...model.shapes import Shape
from ..supervision.orders import Orders
from .recipes import Recipe

Numbers = tuple[float, ...]
ORIGIN = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0)  # a pose as messages have it: the position, and the quaternion as x y z w
_FURTHEST = 1e5  # m


def pose_of(numbers: Numbers) -> Matrix:
    if not math.hypot(*numbers[:3]) < _FURTHEST:
        raise CommandError(f"its position must be finite and within {_FURTHEST:g} m, got {brief(numbers[:3])}")
    return rigid(numbers[:3], numbers[3:7])


def numbers_of(pose: Matrix) -> Numbers:
    return (*pose[:3, 3].tolist(), *quaternion_of(pose))


def check_size(size: Sequence[float]) -> None:
    for side in size:
        if not 0.0 < side <= MAX_SIZE:
            raise CommandError(f"its size must be above 0 and at most {MAX_SIZE:g} m, got {brief(tuple(size))}")


class Part(NamedTuple):
    """As a `Shape`, but it compares by value, and a compound has yet to be made."""

    link: str
    kind: str
    size: Numbers
    pose_bytes: bytes
    recipe: Recipe | None = None

    @property
    def pose(self) -> Matrix:
        return np.frombuffer(self.pose_bytes).reshape(4, 4).copy()

    def shape(self, built: Callable[[Recipe], Shape]) -> Shape:
        if self.recipe:
            return built(self.recipe)._replace(link=self.link, shape_in_link=self.pose)
        return Shape(self.link, self.kind, self.size, self.pose)


Parts = tuple[Part, ...]


class Frame(NamedTuple):
    link: str  # that carries it, if any
    pose_bytes: bytes  # in that link, or in the base

    @property
    def pose(self) -> Matrix:
        return np.frombuffer(self.pose_bytes).reshape(4, 4)


class Lookups:
    """Frames as they are now, each looked up once. Those that a later look could find elsewhere are watched."""

    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._found: dict[tuple[str, int | None], Frame | str] = {}  # or why it is refused
        self._watched: list[tuple[str, int | None]] = []

    def find(self, name: str, stamp: int | None) -> Frame:
        """In the base as it stood at the stamp, in ns, or now if that is 0. With no stamp, for what follows it."""
        if (found := self._found.get((name, stamp))) is None:
            found = self._found[name, stamp] = self._look_up(name, stamp)
            if isinstance(found, str) or (stamp is None and not self._orders.frames.is_link(name)):
                self._watched.append((name, stamp))
        if isinstance(found, str):
            raise CommandError(found)
        return found

    def look_again(self) -> Iterator[bool]:
        """Yields for each frame that may change whether it has."""
        for key in self._watched:
            yield self._look_up(*key) != self._found[key]

    def _look_up(self, name: str, stamp: int | None) -> Frame | str:
        orders = self._orders
        try:
            link, pose = orders.frame_in_link(name) if stamp is None else (None, orders.frame_in_base(name, stamp))
        except DlsError as error:
            return str(error)
        return Frame(link or "", pose.tobytes())
