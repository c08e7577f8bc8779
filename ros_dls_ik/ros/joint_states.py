"""Joint positions by name, from any number of publishers and topics."""

import math
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState

from ..errors import CommandError
from . import wire
from .handles import MergedInbox, best_effort

_MAX_LAYOUTS = 256
_DEPTH = 32
_BYTES = ""  # in place of a dtype: the indices are slices of bytes, which copy several times faster
_JUST_NOW = 150_000  # ns


class _Layout(NamedTuple):
    """Where one publisher's messages have the positions that matter."""

    dtype: str
    size: int
    offset: int
    source: Any  # indices into the message
    target: Any  # and into `positions`
    is_complete: bool  # it has every required joint
    is_partial: bool  # it has some
    others: list[int]  # indices into `positions` of the optional joints that it has


class JointStates:
    """`positions` follows `names`, and is NaN until reported. Only the first `required` have an age.

    `topic` may be several, parted by spaces. The `skipped` first ones count as optional all the same.
    """

    def __init__(self, node: Node, topic: str, names: Sequence[str], required: int, skipped: int = 0) -> None:
        self.inbox = MergedInbox(node, JointState, topic.split(), best_effort(_DEPTH))
        self.topic = " ".join(self.inbox.topics)
        self.positions = np.full(len(names), math.nan)
        self.oldest = -math.inf  # when the required joint that was heard of longest ago was reported
        self.others: set[int] = set()  # optional joints reported since the owner last cleared this
        self.problem = ""  # with a message; the owner reports and clears it
        self._bytes = self.positions.data.cast("B")
        self.arrival = 0  # system time of the newest message, in ns
        self._taken_at = time.time_ns()
        self._names, self.required, self._aged = names, required, range(skipped, required)
        self._index = {name: index for index, name in enumerate(names)}
        self._heard = np.full(len(names), -math.inf)
        self._all_heard = -math.inf
        self._layouts: dict[bytes, _Layout] = {}
        self._ends: list[int] = []

    def take(self, now: float) -> bool:
        """Read what has arrived. True if it concerned a required joint."""
        fresh, is_stamped, newest = False, self.inbox.stamps_arrivals, self.arrival
        for _ in range(_DEPTH):
            if (message := self.inbox.take_one()) is None:
                break
            data, self.arrival = message
            try:
                dtype, count, offset, source, target, is_complete, is_partial, others = self._layout(data)
                if dtype == _BYTES:
                    self._bytes[target] = data[source]
                else:
                    self.positions[target] = np.frombuffer(data, dtype, count, offset)[source]
            except (CommandError, ValueError) as error:
                self.problem = f"a joint state was ignored: {error}"
                continue
            self.others.update(others)
            if is_complete:
                self.oldest = self._all_heard = now
                fresh = True
                if is_stamped and time.time_ns() - self.arrival < _JUST_NOW:
                    break  # looking for a newer one would only delay the tick
            elif is_partial:
                self._heard[target] = now
                self.oldest = max(self._all_heard, self._heard[self._aged.start : self.required].min())
                fresh = True
        if not is_stamped and self.arrival != newest:
            self._bound_arrival()
        return fresh

    def _bound_arrival(self) -> None:
        """A time of sending that is not between the last take and this one is from a clock that differs from ours."""
        before, self._taken_at = self._taken_at, time.time_ns()
        if not before <= self.arrival <= self._taken_at:
            self.arrival = self._taken_at

    def missing(self, since: float) -> list[str]:
        heard = np.maximum(self._heard, self._all_heard)
        return [self._names[index] for index in self._aged if heard[index] < since]

    def forget(self) -> None:
        self._heard.fill(-math.inf)
        self.oldest = self._all_heard = -math.inf

    def close(self) -> None:
        self.inbox.close()

    def _ignore(self, indices: set[int]) -> None:
        self._index = {name: index for name, index in self._index.items() if index not in indices}
        self._layouts, self._ends = {}, []

    def _layout(self, data: bytes) -> _Layout:
        """A publisher's messages start alike after the stamp, so their names are parsed once."""
        for end in self._ends:
            layout = self._layouts.get(data[wire.STAMP_END : end])
            if layout is not None:
                return layout
        reader = wire.Reader(data)
        reader.header()
        names, count = reader.texts(), reader.count()
        end = reader.offset
        reader.doubles(count)
        if count not in (0, len(names)):
            raise CommandError(f"it has {len(names)} names and {count} positions")
        found = {self._index[name]: index for index, name in enumerate(names[:count]) if name in self._index}
        others = [target for target in found if target not in self._aged]
        source, target = np.array(list(found.values()), dtype=int), np.array(list(found), dtype=int)
        required = len(found) - len(others)
        layout = _Layout(
            f"{reader.order}f8",
            count,
            reader.offset - 8 * count,
            source,
            target,
            required == len(self._aged),
            required > 0,
            others,
        )
        if (
            required == len(self._aged)
            and reader.order == "<"
            and list(found) == list(found.values()) == list(range(len(found)))
        ):
            size = 8 * len(found)
            layout = layout._replace(
                dtype=_BYTES, source=slice(layout.offset, layout.offset + size), target=slice(size)
            )
        if len(self._layouts) >= _MAX_LAYOUTS:
            self._layouts, self._ends = {}, []
        self._layouts[data[wire.STAMP_END : end]] = layout
        if end not in self._ends:
            self._ends.append(end)
        return layout
