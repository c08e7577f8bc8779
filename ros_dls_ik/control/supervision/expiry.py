"""Twists and jogs stand only for as long as they are repeated."""

import math
import statistics
from collections import deque

from .timeouts import Timeouts

ALLOWANCE = 1.5  # of a sender's own interval
_LONGEST = 0.3  # s
INTERVALS = 3  # of which the median counts, so that one hold-up does not make a fast sender a slow one


class Expiry:
    """`standing` has the arrival of each that is in force, by name."""

    def __init__(self) -> None:
        self.standing: dict[str, float] = {}
        self._senders: dict[str, tuple[float, deque[float]]] = {}  # the last arrival, and the intervals before it

    def renew(self, name: str, now: float) -> None:
        last, intervals = self._senders.get(name) or (-math.inf, deque(maxlen=INTERVALS))
        if now - last > _LONGEST:
            intervals.clear()
        elif now > last:
            intervals.append(now - last)
        self.standing[name], self._senders[name] = now, (now, intervals)

    def take_expired(self, now: float, timeouts: Timeouts) -> list[str]:
        late = [name for name, arrival in self.standing.items() if now - arrival > timeouts.command_timeout]
        if late and "command_timeout" not in timeouts.given():
            late = [name for name in late if now - self.standing[name] > self._allowance(name)]
        for name in late:
            del self.standing[name]
        return late

    def _allowance(self, name: str) -> float:
        return min(ALLOWANCE * statistics.median_low(self._senders[name][1] or [0.0]), _LONGEST)
