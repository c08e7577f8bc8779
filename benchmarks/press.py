"""A position-controlled arm presses its tool into a table, in MuJoCo without gravity.

A target, a stream or a wipe leads the tool 1, 5 or 20 mm into the table for 4 s, and then off it. Each is run in the
library and under the node's supervision, at periods of 1, 4 and 20 ms, which makes 54 runs an arm. The Panda has its
published masses and gains. The six-axis arm of `test/arm6.urdf` and the iiwa 14 have made-up masses, and gains of 2,000
and 300 N m/rad.

The force is the greatest mean over 0.1 s. It is divided by the force of the same run by a servo that is shown its own
setpoints. That servo cannot wind the actuators up, so its force is what their stiffness gives. The figures are the
worst of all runs. To reach: at most twice that force, free within 0.6 s of the command to lift, and no fault.
"""

import itertools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.loop import FAULTS, means, moved
from benchmarks.robots import corpus_robot, panda
from benchmarks.springs import SpringPlant, made_up, makers_panda
from benchmarks.supervised import Supervised
from benchmarks.table import print_table
from ros_dls_ik import Robot, Servo, Status

GAP = 0.03  # m from the tool down to the table, at first
PRESSING, LIFTING = 4.0, 1.0  # s
_DOWN_6 = np.array([0, -1.57, 1.57, -1.57, -1.57, 0])
ARMS: dict[str, Callable[[], tuple]] = {  # a robot, a posture with its tool down, and its joints' stiffness
    "Panda": lambda: (panda(), np.array([0, 0.1, 0, -2.2, 0, 2.3, 0.785]), None),
    "six axes": lambda: (Robot.load(Path(__file__).parents[1] / "test" / "arm6.urdf"), _DOWN_6, 2000.0),
    "iiwa 14": lambda: (corpus_robot("iiwa14_spheres.urdf"), np.array([0, 0.5, 0, -1.5, 0, 1.14, 0]), 300.0),
}
SENDERS = {  # the way down, and across, by time; and the s between two poses
    "target": (lambda time, depth: (0.0, 0.0, -depth), math.inf),
    "stream": (lambda time, depth: (0.0, 0.0, -min(depth, 0.05 * time)), 0.02),
    "wipe": (lambda time, depth: (0.0, 0.05 * (1 - math.cos(max(time - 1, 0) * 2)), -min(depth, 0.05 * time)), 0.02),
}


def plant_of(arm: str, offset: Any = 0.0, **world: Any) -> SpringPlant:
    robot, q, stiffness = ARMS[arm]()
    return SpringPlant(made_up(robot, q, stiffness) if stiffness else makers_panda(), q + offset, **world)


class _Library:
    def __init__(self, robot: Robot, plant: SpringPlant, period: float) -> None:
        self._servo, self._plant = Servo(robot, period, output="position"), plant

    def step(self, target: np.ndarray | None) -> Status:
        if target is not None:
            self._servo.command_pose(target)
        out = self._servo.step(self._plant.measure())
        self._plant.command(out.position)
        self._plant.advance(self._servo.period)
        return out.status


class _Node(Supervised):
    def __init__(self, robot: Robot, plant: SpringPlant, period: float) -> None:
        super().__init__(robot, "position", 1 / period, plant=plant)
        self.run(2 * period)

    def step(self, target: np.ndarray | None) -> Status:
        return self.run(self.period, *[] if target is None else [self.pose(target)])


DRIVERS = {"library": _Library, "node": _Node}


def _run(arm: str, driver: str, sender: str, depth: float, period: float, is_blind: bool) -> tuple[np.ndarray, list]:
    """The force and the flags of each tick. A blind servo is shown its own setpoints, as if the robot were ideal."""
    (robot, q, _), plant, (way, every) = ARMS[arm](), plant_of(arm, table=GAP), SENDERS[sender]
    if is_blind:
        plant.measure = lambda: plant.setpoint
    servo, start, forces, flags, due = DRIVERS[driver](robot, plant, period), robot.pose(q), [], [], 0.0
    lifted = round(PRESSING / period)
    for tick in range(lifted + round(LIFTING / period)):
        time, target = tick * period, None
        if time >= due or tick == lifted:
            target = moved(start, np.multiply(way(min(time, PRESSING), GAP + depth), (1, 1, tick < lifted)))
            due = time + every - 1e-9
        flags.append(int(servo.step(target)))
        forces.append(plant.force)
    return np.array(forces), flags


def press(arm: str, driver: str, sender: str, depth: float, period: float = 0.002) -> dict[str, float]:
    (forces, flags), (given, _) = (_run(arm, driver, sender, depth, period, is_blind) for is_blind in (False, True))
    lifted = round(PRESSING / period)
    most, most_given = (means(each[:lifted], period).max() for each in (forces, given))
    return {
        "most force N": most,
        "times the stiffness's": most / most_given,
        "s until free": period * np.flatnonzero(np.r_[1, forces[lifted:]])[-1],
        "faults": bool(np.bitwise_or.reduce(flags) & FAULTS),
        "said blocked": bool(flags[lifted - 1] & Status.BLOCKED),
        "said reached": bool(np.bitwise_or.reduce(flags[round(1.2 / period) : lifted]) & Status.REACHED),
    }


def main() -> None:
    columns = {}
    for arm in ARMS:
        choices = itertools.product(DRIVERS, SENDERS, (0.001, 0.005, 0.02), (0.001, 0.004, 0.02))
        runs = [press(arm, *choice) for choice in choices]
        columns[arm] = {"runs": len(runs), "faults": sum(run["faults"] for run in runs)}
        columns[arm] |= {key: max(run[key] for run in runs) for key in ("times the stiffness's", "s until free")}
    print_table(columns)
