"""The time that ages and stamps go by: the machine's, or a simulator's."""

import time

from rclpy.node import Node

_PAUSED_AFTER = 0.3  # s of the machine's time
_BACKLOG = 0.1  # s of simulated time that may wait to be ticked through


class Clock:
    """`now` is in seconds, and is only good for differences. `fault` says why the arm must not move."""

    def __init__(self, node: Node, period: float) -> None:
        self._simulated = node.get_clock() if node.get_parameter("use_sim_time").value else None
        self._period = self.elapsed = period  # the latter from the previous tick to this one
        self.now = self._ticked_to = self._advanced_at = 0.0
        self.jumped_back, self.fault = False, ""

    def stamp(self) -> int:
        """ROS time in ns."""
        return time.time_ns() if self._simulated is None else self._simulated.now().nanoseconds

    def present(self) -> float:
        """`now`, between two updates."""
        return time.monotonic() if self._simulated is None else 1e-9 * self.stamp()

    def update(self, monotonic: float, slots: int) -> bool:
        """Whether to tick. A slow simulator gets as many ticks as its clock has periods."""
        self.elapsed = slots * self._period
        if self._simulated is None:
            self.now = monotonic
            return True
        before, self.now = self.now, 1e-9 * self.stamp()
        self.jumped_back = self.now < before
        if self.now != before:
            self._advanced_at = monotonic
        paused = monotonic - self._advanced_at > _PAUSED_AFTER
        self.fault = "/clock jumped back" if self.jumped_back else "waiting for /clock to run" if paused else ""
        if self.fault:
            self._ticked_to = self.now
            return True  # to brake, in case the arm does not share the pause
        if self.now - self._ticked_to < 0.5 * self._period:
            return False
        self.elapsed = min(max(self._period, self.now - _BACKLOG - self._ticked_to), _BACKLOG)
        self._ticked_to = max(self._ticked_to + self._period, self.now - _BACKLOG)
        return True
