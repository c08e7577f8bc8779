"""How often a sender's commands arrive, and so when it has fallen silent."""

import statistics
from collections import deque

SLOWEST = 0.3  # s between the commands of a stream: 4 Hz, with jitter
_ALLOWANCE = 1.5  # of a sender's own interval
_INTERVALS = 3  # of which the median counts, so that one hold-up does not make a fast sender a slow one


class Cadence:
    def __init__(self, now: float) -> None:
        self.heard_at = now
        self._intervals: deque[float] = deque(maxlen=_INTERVALS)

    def hear(self, now: float) -> None:
        if now > self.heard_at:
            self._intervals.append(now - self.heard_at)
        self.heard_at = now

    @property
    def allowance(self) -> float:
        """The s of silence that this sender's own rate explains."""
        return _ALLOWANCE * statistics.median_low(self._intervals or [0.0])
