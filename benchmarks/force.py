"""A tool with a late, noisy force sensor meets a table. MuJoCo moves the arm, without gravity.

The table is a spring under the tip, so that its stiffness is known, and has a friction of 0.3. The stiffness is 8 N/mm
unless a table's title gives another. The sensor has 0.3 N of noise. The arms are the Panda and the six-axis arm of
`press`, on the position and the velocity actuators of `dynamics`. Each figure is the worst of the stiffnesses and of
three timings: a sensor 0 ms late at 1 kHz, 20 ms late at 500 Hz, and 10 ms late at 100 Hz. The servo's settings are the
same for all of these. "Swing" is by how much a force that should be steady goes both up and down.

- Limit: a twist of 30 mm/s meets the table with `max_force=20`, slides 50 mm along it, and lifts. "N short" is how far
  the force stays under 20 N before the slide. A run fails if the feedback does not say that the tool is held back, or
  if the tool does not come free.
- Wipe: the tool presses with 10 N. Then it follows poses 100 mm to and fro at up to 50 mm/s, which take the table to be
  level. Peak and swing are of the landing. The rms error is of means over 0.1 s while it wipes. A run fails if it wipes
  less than 90 mm.
- Spring: with `stiffness=500`, the target lies 20 mm inside the table, which asks for 10 N. It is approached at up to
  30 mm/s.

A fault fails any run. To reach: a peak under 40 N against 8 N/mm, wiping within 2 N rms, and no ringing.
"""

import itertools
import math
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmarks.loop import FAULTS, means, moved, swing
from benchmarks.press import ARMS, plant_of
from benchmarks.springs import STEP
from benchmarks.table import print_table
from ros_dls_ik import Servo, Status

GAP = 0.01  # m from the tool down to the table, at first
NOISE = np.repeat([0.3, 0.01], 3)  # N and N m


class Cell(NamedTuple):
    arm: str = "Panda"
    actuators: str = "position"
    stiffness: float = 8e3  # N/m
    late: float = 0.02  # s, of the sensor
    period: float = 0.002
    delay: float = 0.0  # s, of the robot
    friction: float = 0.3
    tilt: float = 0.0  # rad, by which the table rises along y
    seed: int = 0


class Bench:
    def __init__(self, cell: Cell, **settings: Any) -> None:
        self.cell, (self.robot, q, _) = cell, ARMS[cell.arm]()
        self.plant, self._random = plant_of(cell.arm, actuators=cell.actuators), np.random.default_rng(cell.seed)
        self.servo = Servo(self.robot, cell.period, output=cell.actuators, **settings)
        self.start, self._on_table = self.robot.pose(q), self.plant.tip - (0, 0, GAP)
        self.normal = np.array([0, -math.sin(cell.tilt), math.cos(cell.tilt)])
        self.push = np.zeros(3)  # N, as by a hand
        self._readings = deque([np.zeros(3)], maxlen=round(cell.late / STEP) + 1)
        self._commands: deque[np.ndarray] = deque(maxlen=round(cell.delay / cell.period) + 1)
        self._stuck_at = self.plant.tip
        self.forces: list[np.ndarray] = []  # one for each of MuJoCo's steps
        self.tips: list[np.ndarray] = []
        self.flags, self.out = Status(0), None

    def _force(self, tip: np.ndarray) -> np.ndarray:
        """Friction is a spring too, whose end slips."""
        pressing = self.cell.stiffness * max(self.normal @ (self._on_table - tip), 0.0)
        stretch = self._stuck_at - tip
        stretch -= (stretch @ self.normal) * self.normal
        stretch *= min(1.0, self.cell.friction * pressing / (self.cell.stiffness * math.hypot(*stretch) + 1e-12))
        self._stuck_at = tip + stretch
        return pressing * self.normal + self.cell.stiffness * stretch + self.push

    def run(self, seconds: float, command: Callable[[float], Any] | None = None) -> np.ndarray:
        """Returns the forces of this stretch."""
        first, cell = len(self.forces), self.cell
        for tick in range(round(seconds / cell.period)):
            if command:
                command(tick * cell.period)
            self.servo.set_wrench(np.r_[self._readings[0], 0, 0, 0] + NOISE * self._random.normal(size=6))
            self.out = out = self.servo.step(self.plant.measure())
            self.flags |= out.status
            self._commands.append(getattr(out, cell.actuators))
            if len(self._commands) == self._commands.maxlen:
                self.plant.command(self._commands[0])
            for _ in range(round(cell.period / STEP)):
                self.tips.append(self.plant.tip)
                self.forces.append(self._force(self.tips[-1]))
                self._readings.append(self.forces[-1])
                self.plant.pull(self.forces[-1])
                self.plant.advance(STEP)
        return np.array(self.forces[first:])


def limit(cell: Cell) -> dict[str, float]:
    bench = Bench(cell, max_force=20.0)
    bench.servo.command_twist([0, 0, -0.03, 0, 0, 0])
    forces = np.linalg.norm(bench.run(3.5), axis=1)
    is_weak = forces[-1] < 18.0  # velocity actuators press only with their gain times the speed
    is_said = bool(is_weak or bench.out.status & Status.FORCE_LIMIT) and bench.out.residual[2] < -0.02
    bench.servo.command_twist([0, 0.05, 0, 0, 0, 0])
    sliding = np.linalg.norm(bench.run(1.0), axis=1)
    slid = bench.tips[-1][1] - bench.tips[-1000][1]
    bench.servo.command_twist([0, 0, 0.03, 0, 0, 0])
    is_free = not bench.run(1.0)[-1].any()
    return {
        "peak N": max(forces.max(), sliding.max()),
        "N short at the end": 20.0 - forces[-500:].mean(),
        "swing N": swing(forces[-1500:]),
        "mm not slid, of 50": 50.0 - 1e3 * slid,
        "failed": not (is_said and is_free) or bool(bench.flags & FAULTS),
    }


def wipe(cell: Cell) -> dict[str, float]:
    bench = Bench(cell)
    bench.servo.command_wrench([0, 0, -10, 0, 0, 0])
    landing = bench.run(4.0)[:, 2]
    wiping = bench.run(
        6.0, lambda now: bench.servo.command_pose(moved(bench.start, (0, 0.05 * (1 - math.cos(now)), 0)))
    )
    return {
        "peak N": landing.max(),
        "swing N": swing(landing[-1000:]),
        "rms N": math.sqrt(np.mean((means(wiping[:, 2], STEP) - 10.0) ** 2)),
        "failed": bool(bench.flags & FAULTS) or np.ptp(np.array(bench.tips)[:, 1]) < 0.09,
    }


def spring(cell: Cell) -> dict[str, float]:
    bench = Bench(cell, stiffness=500.0, max_linear_speed=0.03)
    bench.servo.command_pose(moved(bench.start, (0, 0, -GAP - 0.02)))
    forces = bench.run(4.0)[:, 2]
    return {
        "peak N": forces.max(),
        "swing N": swing(forces[-1500:]),
        "N off 10": abs(forces[-500:].mean() - 10.0),
        "failed": bool(bench.flags & FAULTS),
    }


def worst(scenario: Callable[[Cell], dict[str, float]], cells: list[Cell]) -> dict[str, float]:
    runs = [scenario(cell._replace(seed=seed)) for seed, cell in enumerate(cells)]
    return {"runs": len(runs)} | {key: (sum if key == "failed" else max)(run[key] for run in runs) for key in runs[0]}


def main() -> None:
    arms = list(itertools.product(("Panda", "six axes"), ("position", "velocity")))
    timings = ((0.0, 0.001), (0.02, 0.002), (0.01, 0.01))
    rows = {
        "Limit, 8 N/mm": (limit, [{}]),
        "Limit, 2 and 50 N/mm": (limit, [{"stiffness": 2e3}, {"stiffness": 5e4}]),
        "Wipe, 2 to 50 N/mm": (wipe, [{"stiffness": each} for each in (2e3, 8e3, 5e4)]),
        "Wipe, tilted by 5 degrees": (wipe, [{"tilt": math.radians(5)}]),
        "Wipe, robot 100 ms late": (wipe, [{"delay": 0.1}]),
        "Spring, 2 and 50 N/mm": (spring, [{"stiffness": 2e3}, {"stiffness": 5e4}]),
    }
    for title, (scenario, changes) in rows.items():
        columns = {
            ", ".join(arm): worst(
                scenario, [Cell(*arm, late=late, period=period, **each) for late, period in timings for each in changes]
            )
            for arm in arms
        }
        print(f"\n{title}")
        print_table(columns)
