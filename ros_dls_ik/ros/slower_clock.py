"""A clock for judging the silence of nodes that may go by a simulator's clock, or by the machine's."""

from ..control.supervision.timeouts import Deadlines
from .process import Process


class SlowerClock:
    """With `use_sim_time` it keeps pace with the slower of the two. While `/clock` stands still, it runs on."""

    def __init__(self, process: Process) -> None:
        node, self._monotonic = process.node, process.machine.monotonic
        self._simulated = node.get_clock() if node.get_parameter("use_sim_time").value else None
        self.paused_after = Deadlines().clock_paused_after
        self._time = self._stepped_at = self._monotonic()
        self._stamp = 0

    def read(self) -> float:
        """In s; only good for differences."""
        now = self._monotonic()
        if self._simulated is None:
            return now
        stamp, waited = self._simulated.now().nanoseconds, now - self._stepped_at
        passed = waited if waited > self.paused_after else min(1e-9 * abs(stamp - self._stamp), waited)
        if stamp == self._stamp:
            return self._time + passed
        self._time, self._stamp, self._stepped_at = self._time + passed, stamp, now
        return self._time
