"""Robots with mass, in MuJoCo, under gravity that nothing compensates.

Weight: a new servo holds the tool where it is, and then steps it by 50 mm. Each part has 3 s to settle, or 25 s on soft
actuators and on the iiwa's position actuators. The final error is the greater of the two parts' errors. A column is the
worst of 20 runs, at periods of 1 to 20 ms, half of them with the node's settings. The arms are those of `press`.

- Position actuators have the gains of `press`. The arm starts settled, short of its setpoint.
- Soft actuators are position actuators of 80 N m/rad.
- Velocity actuators have the position actuators' damping as their gain, but at least 200 N m s/rad. When they are sent
  zero, the arm sinks steadily.

To reach: 1 mm of overshoot on stiff actuators, a final error of 0.5 mm (3 mm on velocity actuators), and no fault.

The second table has Line and Hold of `laws`, with one seed, on the Panda's velocity actuators, without and with
gravity.
"""

import numpy as np

from benchmarks import scenarios
from benchmarks.loop import FAULTS, moved, unit_vector, varied_loop
from benchmarks.press import ARMS, plant_of
from benchmarks.springs import SpringPlant, makers_panda
from benchmarks.table import print_table
from ros_dls_ik import Servo

ACTUATORS = {"position": 3.0, "soft": 25.0, "velocity": 3.0}  # and the s that each gets to settle in
_SOFT_ARM = "iiwa 14"  # its made-up position gains let it sag 60 mm, so it gets as long as soft ones


def weight(arm: str, actuators: str, seed: int, runs: int = 20, first: int = 0) -> dict[str, float]:
    random, robot, rows = np.random.default_rng(seed), ARMS[arm]()[0], []
    seconds = ACTUATORS["soft" if (arm, actuators) == (_SOFT_ARM, "position") else actuators]
    for run in range(runs):
        plant = plant_of(arm, random.uniform(-0.3, 0.3, len(robot.home)), gravity=True, actuators=actuators)
        loop = varied_loop(
            robot, plant.q, run, lambda _, plant=plant: plant, output=actuators.replace("soft", "position")
        )
        start, way = robot.pose(plant.q), unit_vector(random)
        if run < first:
            continue
        loop.servo.command_pose(start)
        loop.run(seconds)
        held, target = loop.error_to(start)[0], moved(start, 0.05 * way)
        loop.servo.command_pose(target)
        beyond = (loop.poses(loop.run(seconds), round(0.02 / loop.period))[:, :3, 3] - target[:3, 3]) @ way
        rows.append((1e3 * beyond.max(), 1e3 * max(held, loop.error_to(target)[0]), bool(loop.flags & FAULTS)))
    overshoots, errors, faults = np.array(rows).T
    return {"overshoot mm": overshoots.max(), "final error mm": errors.max(), "faults": faults.sum()}


def main() -> None:
    kinds = [(arm, kind) for arm in ARMS for kind in ACTUATORS if arm == "Panda" or kind != "soft"]
    print_table({f"{arm}, {kind}": weight(arm, kind, 0) for arm, kind in kinds})
    columns = {}
    for name, gravity in (("No gravity", False), ("Gravity", True)):

        def plant(q: np.ndarray, gravity: bool = gravity) -> SpringPlant:
            return SpringPlant(makers_panda(), q, gravity=gravity, actuators="velocity")

        columns[name] = {
            f"{scenario.__name__.capitalize()}: {key}": value
            for scenario in (scenarios.line, scenarios.hold)
            for key, value in scenario(Servo, 0, plant=plant).items()
        }
    print_table(columns)
