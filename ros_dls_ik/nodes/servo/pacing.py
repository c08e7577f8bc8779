"""When to tick: as a joint state arrives, else at a deadline, and never faster than the rate."""

from collections.abc import Callable

# In periods.
_WINDOW = 0.7  # how long a slot waits for its joint state
_USUAL = 0.2  # where in the slot that state should fall; they are often late and seldom early
_SPACING = 0.4  # the least time between two ticks

# The slots follow the states' phase, so that at equal rates each cycle of the controller gets one command.
_PULL = 0.1  # of a state's distance from its usual place
_MOST_SHIFT = 0.02  # for each state; more would follow its jitter
_MOST_AHEAD = 1.0  # by which the slots may have been brought forward in all
_CLOCK_ERROR = 5e-4  # and for each tick on top of that, as the controller's clock may be fast


class Pacer:
    """Time is cut into slots of one period, with one tick each. Missed slots are skipped, not caught up."""

    def __init__(self, period: float, clock: Callable[[], float]) -> None:
        self.period, self.overruns, self._clock = period, 0, clock
        self.slots = 1.0  # periods from the previous tick to the last
        self.restart()
        self._without_state, self._ahead = 0, 0.0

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
        missed, shift = int((now - self._opens) / period), 0.0
        self._ahead = max(self._ahead - _CLOCK_ERROR, 0.0)
        if expected and arrived is not None:
            shift = min(_PULL * ((arrived - self._opens) / period - _USUAL), _MOST_SHIFT)
            shift = max(shift, -_MOST_SHIFT, self._ahead - _MOST_AHEAD)
            self._ahead -= shift
        self.slots, self.overruns = 1.0 + missed + shift, self.overruns + missed
        self._opens += self.slots * period
        self._earliest = max(self._opens, now + _SPACING * period)
        return now
