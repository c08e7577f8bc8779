"""A stand-in for a robot's joints."""

import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]


class Plant:
    """Holds its last command for ever, as ros2_control's forward controllers do.

    A command arrives after `delay` seconds, and takes effect through a first-order `lag`.
    """

    def __init__(self, q: Vector, delay: float = 0.0, lag: float = 0.0, noise: float = 0.0, seed: int = 0) -> None:
        self.q, self.velocity = np.array(q, dtype=float), np.zeros(len(q))
        self._delay, self._lag, self._noise, self._random = delay, lag, noise, np.random.default_rng(seed)
        self._held, self._is_position = self.velocity, False
        self._under_way: deque[tuple[float, Vector, bool]] = deque()
        self._time = 0.0

    def command(self, values: Vector, is_position: bool = False) -> None:
        self._under_way.append((self._time + self._delay - 1e-9, values, is_position))

    def advance(self, seconds: float) -> None:
        while self._under_way and self._under_way[0][0] <= self._time:
            _, self._held, self._is_position = self._under_way.popleft()
        self._time += seconds
        share = 1.0 - math.exp(-seconds / self._lag) if self._lag else 1.0
        if self._is_position:
            self.velocity = share * (self._held - self.q) / seconds
        else:
            self.velocity = self._held if share == 1.0 else self.velocity + share * (self._held - self.velocity)
        self.q = self.q + self.velocity * seconds

    def measure(self) -> Vector:
        return self.q + self._random.normal(0.0, self._noise, len(self.q)) if self._noise else self.q
