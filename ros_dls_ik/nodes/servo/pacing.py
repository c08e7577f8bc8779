"""When to tick: as a joint state arrives, else at a deadline, and never faster than the rate."""

import statistics
import time
from collections.abc import Callable

# In periods.
_WINDOW = 0.7  # how long a slot waits for its joint state
_USUAL = 0.2  # where in the slot that state should fall; they are often late and seldom early
_SPACING = 0.4  # the least time between two ticks

_IN_STEP = 0.17  # how far from there the states may fall

# Realigning costs up to one tick, and is futile if states come faster than the rate; so it is done rarely.
_OBSERVED = 400  # states


class Pacer:
    """Time is cut into slots of one period, with one tick each. Missed slots are skipped, not caught up."""

    def __init__(self, period: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.period, self.overruns, self._clock = period, 0, clock
        self.slots = 1  # from the previous tick to the last
        self.restart()
        self._without_state = 0
        self._phases: list[float] = []

    def restart(self) -> None:
        self._opens = self._earliest = self._clock()

    def wait(self, wait_for_state: Callable[[float], bool], take_state: Callable[[], bool]) -> float:
        """Block until the next tick is due, taking joint states as they come. Returns the time."""
        period, clock = self.period, self._clock
        expected = self._without_state < 2
        deadline = max(self._opens + (_WINDOW if expected else _USUAL) * period, self._earliest)
        arrived, heard, now = None, False, clock()
        while True:
            if wait_for_state((deadline if arrived is None else self._earliest) - now) and take_state():
                # One that just missed the previous slot must not start this one, or every tick would be late.
                heard, now = True, clock()
                arrived = now if now >= self._opens - (1.0 - _WINDOW) * period else arrived
            now = clock()
            if now >= (deadline if arrived is None else self._earliest):
                break
        self._without_state = 0 if heard else self._without_state + 1
        if not expected:
            self._phases.clear()
        elif arrived is not None:
            self._phases.append((arrived - self._opens) / period)
        self.slots = 1 + int((now - self._opens) / period)
        self.overruns += self.slots - 1
        self._opens += self.slots * period
        if len(self._phases) >= _OBSERVED:
            drift = statistics.median(self._phases[-15:]) - _USUAL
            self._opens += drift % 1.0 * period if abs(drift) > _IN_STEP else 0.0
            self._phases.clear()
        self._earliest = max(self._opens, now + _SPACING * period)
        return now
