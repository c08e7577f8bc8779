"""The time that ages and stamps go by: the machine's, or a simulator's."""

from ...control.supervision.timeouts import Deadlines
from ...ros.process import Process


class Clock:
    """`now` is in seconds, and is only good for differences. `fault` says why the arm must not move."""

    def __init__(self, process: Process, period: float, deadlines: Deadlines) -> None:
        node, self._machine, self._paused_after = process.node, process.machine, deadlines.clock_paused_after
        self._simulated = node.get_clock() if node.get_parameter("use_sim_time").value else None
        self._period = self.elapsed = period  # the latter from the previous tick to this one
        self.now = self._ticked_to = self._advanced_at = 0.0
        self.jumped_back, self.fault = False, ""

    def stamp(self) -> int:
        """ROS time in ns."""
        return self._machine.time_ns() if self._simulated is None else self._simulated.now().nanoseconds

    def present(self) -> float:
        """`now`, between two updates."""
        return self._machine.monotonic() if self._simulated is None else 1e-9 * self.stamp()

    def update(self, monotonic: float, slots: float) -> bool:
        """Whether to tick. Each step of a simulator's clock is ticked through; what is left at its next was missed."""
        self.elapsed = slots * self._period
        if self._simulated is None:
            self.now = monotonic
            return True
        before, self.now = self.now, 1e-9 * self.stamp()
        self.jumped_back = self.now < before
        if self.now != before:
            self._advanced_at = monotonic
        paused = monotonic - self._advanced_at > self._paused_after
        self.fault = "/clock jumped back" if self.jumped_back else "waiting for /clock to run" if paused else ""
        if self.fault or before == 0.0:
            self._ticked_to = self.now
            return True  # to brake, in case the arm does not share the pause
        if self.now - self._ticked_to < 0.5 * self._period:
            return False
        self.elapsed = self._period + (max(before - self._ticked_to, 0.0) if self.now != before else 0.0)
        self._ticked_to += self.elapsed
        return True
