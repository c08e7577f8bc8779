"""When to tick: as a joint state arrives, else at a deadline, and never faster than the rate."""

import time
from collections.abc import Callable

# In periods.
_WINDOW = 0.7  # how long a slot waits for its joint state
_USUAL = 0.2  # where in the slot that state should fall; they are often late and seldom early
_SPACING = 0.4  # the least time between two ticks

_OUT_OF_STEP = 20  # ticks in a row whose state came before their slot
_REALIGN_AFTER = 500  # ticks; realigning costs up to one, and is futile if states come faster than the rate


class Pacer:
    """Time is cut into slots of one period, with one tick each. Missed slots are skipped, not caught up."""

    def __init__(self, period: float, clock: Callable[[], float] = time.monotonic) -> None:
        self.period, self.overruns, self._clock = period, 0, clock
        self.slots = 1  # from the previous tick to the last
        self._opens = self._earliest = clock()
        self._early = self._without_state = 0
        self._since_realigned = _REALIGN_AFTER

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
        if arrived is not None:
            self._early = self._early + 1 if arrived < self._opens else 0
        self.slots = 1 + int((now - self._opens) / period)
        self.overruns += self.slots - 1
        self._opens += self.slots * period
        self._since_realigned += 1
        if arrived is not None and self._early >= _OUT_OF_STEP and self._since_realigned >= _REALIGN_AFTER:
            self._opens += (arrived - _USUAL * period - self._opens) % period
            self._early = self._since_realigned = 0
        self._earliest = max(self._opens, now + _SPACING * period)
        return now
