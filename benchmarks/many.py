"""Thousands of Pandas in one `ServoBatch`, beside a single `Servo` and a loop over many.

Each arm follows the closed path of `speed` from its own starting point, with a new pose or twist on every tick.

The first table is of a batch of 4,096 arms at 50 Hz: with no collisions, with self-collision, and beside a box. The box
is one `set_obstacles` for all arms, which counts as building. Memory is the growth of the process, in which a page that
several arms share counts once. The reset is timed on 256 arms.

The second table is a race at 1 kHz, in which a time is that of a command and a step. The contestants take five turns
each: the many arms for 24 ticks, and the single servo for a whole lap. A time is the median of those turns' means, and
a ratio is the median of the turns' ratios.
"""

import gc
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.loop import DT
from benchmarks.robots import panda
from benchmarks.table import print_table
from ros_dls_ik import Box, Servo, ServoBatch

_MANY, _RESET = 4096, 256  # arms
_LAP = 2500  # ticks
_TURN, _ROUNDS = 24, 5  # contestants take turns of so many ticks, so that the machine's moods reach them all
_SLOW_PERIOD, _FILLED = 0.02, 2.1  # s; by then a servo's history of its joints is full, at any rate


def _megabytes() -> float:
    return int(Path("/proc/self/smaps_rollup").read_text().split("Pss:")[1].split()[0]) * 1024 / 1e6


class _Run:
    def __init__(self, servos: Any, count: int, kind: str) -> None:
        robot, self._servos, self._kind = panda(), servos, kind
        swing, angles = 0.3 * np.cos(2.0 * np.arange(7)), 2 * np.pi * np.arange(_LAP)[:, None] / _LAP
        postures, velocities = robot.home + swing * np.sin(angles), swing * np.cos(angles) * 2 * np.pi / (_LAP * DT)
        self._path = np.array(
            [
                robot.pose(q) if kind == "pose" else robot.jacobian(q) @ velocity
                for q, velocity in zip(postures, velocities, strict=True)
            ]
        )
        self._at = np.arange(count) * _LAP // count
        self._q = postures[self._at]

    def advance(self, ticks: int, period: float = DT) -> float:
        """Returns the us that a command and a step took, for each arm."""
        taken, clock, name = 0.0, time.perf_counter, f"command_{self._kind}"
        for _ in range(ticks):
            self._at = (self._at + round(period / DT)) % _LAP
            rows = self._path[self._at]
            if isinstance(self._servos, ServoBatch):
                calls = [(getattr(self._servos, name), self._servos.step, rows, self._q)]
            else:
                each = zip(self._servos, rows, self._q, strict=True)
                calls = [(getattr(servo, name), servo.step, row, q) for servo, row, q in each]
            velocities = []
            for command, step, row, q in calls:
                started = clock()
                command(row)
                velocity = step(q).velocity
                taken += clock() - started
                velocities.append(velocity)
            self._q = self._q + np.reshape(velocities, self._q.shape) * period
        return 1e6 * taken / (ticks * len(self._q))


def _race(count: int, kind: str, loop: list[Servo]) -> dict[str, float]:
    for servo in loop:
        servo.reset()
    runs = {"single": _Run([Servo(panda())], 1, kind), "loop": _Run(loop, count, kind)}
    runs |= {name: _Run(ServoBatch(panda(), count, DT, threads), count, kind) for name, threads in (("1", 1), ("2", 2))}
    for name, run in runs.items():
        run.advance(_LAP if name == "single" else 4 * _TURN)
    # The single servo covers a whole lap in each turn, as the many do between them.
    turns = [[run.advance(_LAP if name == "single" else _TURN) for name, run in runs.items()] for _ in range(_ROUNDS)]
    single, looped, one, two = np.transpose(turns)
    figures = {
        "single servo, us": single,
        "loop over servos, us an arm": looped,
        "batch on one thread, us an arm": one,
        "over the single servo": one / single,
        "over the loop": one / looped,
        "rate on two threads, over one": one / two,
    }
    return {name: np.median(values) for name, values in figures.items()}


def _cost(make: Callable[[], ServoBatch]) -> dict[str, float]:
    gc.collect()
    before, started = _megabytes(), time.perf_counter()
    batch = make()
    figures = {"built in s": time.perf_counter() - started, "MB when built": _megabytes() - before}
    _Run(batch, _MANY, "pose").advance(round(_FILLED / _SLOW_PERIOD), _SLOW_PERIOD)
    figures["MB after 2 s of motion"], started = _megabytes() - before, time.perf_counter()
    batch.reset(range(_RESET))
    return figures | {"reset, us an arm": 1e6 * (time.perf_counter() - started) / _RESET}


def _beside_a_box() -> ServoBatch:
    batch = ServoBatch(panda(), _MANY, _SLOW_PERIOD)
    batch.set_obstacles({"table": Box((1.0, 1.0, 0.02), (0.7, 0.0, 0.0))})
    return batch


def main() -> None:
    Servo(panda(), self_collision=True)  # loads the kernel and the shapes
    scenes = {
        "No collisions": lambda: ServoBatch(panda(), _MANY, _SLOW_PERIOD),
        "Self": lambda: ServoBatch(panda(), _MANY, _SLOW_PERIOD, self_collision=True),
        "A box": _beside_a_box,
    }
    print_table({name: _cost(make) for name, make in scenes.items()})
    servos = [Servo(panda()) for _ in range(_MANY)]
    cases = [(count, kind) for kind in ("pose", "twist") for count in (256, _MANY)]
    print_table({f"{count} arms, {kind}s": _race(count, kind, servos[:count]) for count, kind in cases})
