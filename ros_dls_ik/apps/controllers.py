"""Stand-ins for ros2_control's controllers, after their source. Each drives a `Plant`, one `update` a cycle."""

import bisect
import itertools
from collections.abc import Sequence

import numpy as np

from ..errors import CommandError
from .plant import Plant, Vector


class ForwardController:
    """Writes its newest message to the joints on every cycle, for ever.

    Switched off, a `ForwardCommandController` leaves its last value standing. A `JointGroupVelocityController`
    `stops` the joints instead. Either forgets what it was sent meanwhile.
    """

    def __init__(self, plant: Plant, interface: str, stops: bool = False) -> None:
        self.plant, self._is_position, self._stops = plant, interface == "position", stops
        self._is_active = True
        self._values: Vector | None = None

    def receive(self, values: Sequence[float]) -> None:
        if len(values) != len(self.plant.q) or not np.isfinite(values).all():
            raise CommandError(f"it is not {len(self.plant.q)} finite numbers")
        self._values = np.array(values)

    def switch(self, active: bool) -> None:
        if active != self._is_active:
            self._is_active, self._values = active, None
            if self._stops and not self._is_position:
                self.plant.command(np.zeros_like(self.plant.q))

    def update(self, seconds: float) -> None:
        if self._is_active and self._values is not None:
            self.plant.command(self._values, self._is_position)
        self.plant.advance(seconds)


class TrajectoryController:
    """The joint trajectory controller, for trajectories of positions that are stamped zero.

    A new one starts from the measured joints, or `from_desired` from the last command. The command is sampled one
    `period` ahead. On a velocity interface it is `feed_forward` times the slope there, plus `gain` times the error now.
    """

    def __init__(
        self, plant: Plant, interface: str, period: float, from_desired: bool, feed_forward: float, gain: float
    ) -> None:
        self.plant, self._is_position, self._period = plant, interface == "position", period
        self._from_desired, self._feed_forward, self._gain = from_desired, feed_forward, gain
        self._is_active, self._commanded, self._time = True, plant.q, 0.0
        self._times: list[float] = []  # s from the start of the trajectory, of each of the next
        self._points: list[Vector] = []
        self._incoming: tuple[list[float], list[Vector]] | None = None

    def receive(self, times: Sequence[float], points: Sequence[Sequence[float]]) -> None:
        if not points or any(len(point) != len(self.plant.q) or not np.isfinite(point).all() for point in points):
            raise CommandError(f"it is not points of {len(self.plant.q)} finite positions")
        if any(later <= earlier for earlier, later in itertools.pairwise(times)):
            raise CommandError("its times do not increase")
        self._incoming = list(times), [np.array(point) for point in points]

    def switch(self, active: bool) -> None:
        if active != self._is_active:
            self._is_active, self._commanded = active, self._commanded if self._is_position else self.plant.q
            self._incoming = [0.0], [self._commanded]  # it starts by holding its place
            if not self._is_position:
                self.plant.command(np.zeros_like(self.plant.q))

    def _sample(self, time: float) -> tuple[Vector, Vector]:
        """The position and the velocity. Past the last point, that is held."""
        after = bisect.bisect_right(self._times, time, lo=1)
        if after == len(self._times):
            return self._points[-1], np.zeros_like(self.plant.q)
        slope = (self._points[after] - self._points[after - 1]) / (self._times[after] - self._times[after - 1])
        return self._points[after - 1] + slope * (time - self._times[after - 1]), slope

    def update(self, seconds: float) -> None:
        self._time += seconds
        if self._is_active and self._incoming is not None:
            (times, points), self._incoming, self._time = self._incoming, None, 0.0
            start = (-seconds, self._commanded) if self._from_desired else (0.0, self.plant.q)
            self._times, self._points = [start[0], *times], [start[1], *points]
        if self._is_active and self._points:
            error = self._sample(self._time)[0] - self.plant.q
            self._commanded, slope = self._sample(self._time + self._period)
            velocity = self._feed_forward * slope + self._gain * error
            self.plant.command(self._commanded if self._is_position else velocity, self._is_position)
        self.plant.advance(seconds)
