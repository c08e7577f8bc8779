"""A stand-in for a robot's joints, and for its wheels."""

import cmath
import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]


class Plant:
    """Holds its last command for ever, as ros2_control's forward controllers do.

    A command arrives after `delay` seconds, and takes effect through a first-order `lag`. A velocity is scaled by the
    pendant's `override`. The motors turn through `backlash` before the links follow, and the links' encoders read in
    steps of `resolution`; both are in rad.
    """

    def __init__(
        self,
        q: Vector,
        delay: float = 0.0,
        lag: float = 0.0,
        noise: float = 0.0,
        seed: int = 0,
        backlash: float = 0.0,
        resolution: float = 0.0,
    ) -> None:
        self.q, self.velocity, self.override = np.array(q, dtype=float), np.zeros(len(q)), 1.0
        self._delay, self._lag, self._noise, self._random = delay, lag, noise, np.random.default_rng(seed)
        self._backlash, self._resolution, self._slack = backlash, resolution, np.zeros(len(q))  # motor less link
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
            self.velocity = share * (self._held - self.q - self._slack) / seconds
        else:
            wanted = self._held if self.override == 1.0 else self.override * self._held
            self.velocity = wanted if share == 1.0 else self.velocity + share * (wanted - self.velocity)
        travel = self.velocity * seconds
        if self._backlash:
            travel = travel + self._slack
            self._slack = np.clip(travel, -0.5 * self._backlash, 0.5 * self._backlash)
            travel -= self._slack
        self.q = self.q + travel

    def measure(self) -> Vector:
        return self.read(self.q)

    def read(self, q: Vector) -> Vector:
        """What its encoders make of true positions."""
        q = q + self._random.normal(0.0, self._noise, len(q)) if self._noise else q
        return np.round(q / self._resolution) * self._resolution if self._resolution else q


class Wheels:
    """A mobile base at `place`: x, y and yaw in odom. Its command is vx, vy and wz in its own axes.

    The wheels lose the share `slip` of it. A differential base ignores vy. The odometry tells the true place.
    """

    def __init__(
        self, place: Vector, is_differential: bool, delay: float = 0.0, lag: float = 0.0, slip: float = 0.0
    ) -> None:
        self.place, self._ways = np.array(place, dtype=float), np.array([1.0, not is_differential, 1.0])
        self._drives = Plant(np.zeros(3), delay, lag)
        self._drives.override = 1.0 - slip

    @property
    def twist(self) -> Vector:
        return self._drives.velocity

    def command(self, twist: Vector) -> None:
        self._drives.command(self._ways * twist)

    def advance(self, seconds: float) -> None:
        self._drives.advance(seconds)
        forward, leftward, turn = self.twist * seconds
        way = complex(forward, leftward) * cmath.rect(1.0, self.place[2] + 0.5 * turn)
        self.place = self.place + np.array([way.real, way.imag, turn])
