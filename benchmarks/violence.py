"""Violent random commands of every kind, to break a limit if one can be broken.

The commands are twists, poses, positions, joint velocities, joint targets and stops, of sizes from 0.01 to 100. Each
stands for 1 ms to 2 s. A run starts at a random posture and lasts about 20 s at 1 kHz, and a column has at least a
million steps. The robots are the Panda, the Panda with 1% of its jerk limits, the 2R arm, the UR5 and `arm_hand` on the
ideal plant, and the Panda on the lagging one (see `laws`). The rows count runs that broke a position, speed,
acceleration or jerk limit, and values in the commands or the feedback that are not finite. To reach: none of either.
"""

from typing import Any

import numpy as np

from benchmarks.loop import Loop, ideal_plant, lagging_plant, moved
from benchmarks.robots import corpus_robot, panda
from benchmarks.table import print_table
from ros_dls_ik import Robot, Servo


def command_at_random(loop: Loop, random: np.random.Generator) -> None:
    servo, robot = loop.servo, loop.robot
    size, tip, count = 10 ** random.uniform(-2, 2), random.choice(robot.tips), len(robot.joint_names)
    kind = random.integers(7)
    if kind < 2:
        servo.command_twist(size * random.normal(size=6), frame=tip if kind else None, tip=tip)
    elif kind < 4:
        pose = moved(robot.pose(loop.plant.q, tip), min(size, 3.0) * random.normal(size=6))
        servo.command_pose(pose if kind == 2 else pose[:3, 3], tip=tip)
    elif kind == 4:
        servo.command_joint_velocities(size * random.normal(size=count))
    elif kind == 5:
        servo.command_joint_positions(random.uniform(-7, 7, count))
    else:
        servo.stop()


def assault(robot: Robot, steps: int, seed: int = 0, plant: Any = ideal_plant, **settings: object) -> dict[str, float]:
    random, done, broken, non_finite = np.random.default_rng(seed), 0, 0, 0
    while done < steps:
        loop = Loop(lambda robot: Servo(robot, **settings), robot, random.uniform(*robot.model.span), plant)
        while len(loop.positions) < min(20_000, steps):
            command_at_random(loop, random)
            loop.run(10 ** random.uniform(-3, 0.3))
            out = loop.out
            non_finite += not np.isfinite([*out.achieved, *out.residual, out.sigma_min, out.damping]).all()
        done += len(loop.positions)
        broken += bool(loop.broken_limits())
        non_finite += int((~np.isfinite(loop.velocities)).sum())
    return {"steps": done, "runs that broke a limit": broken, "non-finite values": non_finite}


def with_soft_jerk(robot: Robot, rise_time: float) -> Robot:
    """The Panda, but taking `rise_time` to reach its full acceleration."""
    jerks = zip(robot.joint_names, robot.limits.acceleration / rise_time, strict=True)
    return Robot.load("panda", limits={name: {"max_jerk": jerk} for name, jerk in jerks})


def main() -> None:
    robots = {
        "Panda": panda(),
        "Panda, 1% of its jerk": with_soft_jerk(panda(), 0.2),
        "2R": Robot.load("2r"),
        "UR5": corpus_robot("ur5.urdf"),
        "arm_hand": Robot.load("arm_hand"),
    }
    columns = {name: assault(robot, 1_000_000) for name, robot in robots.items()}
    print_table(columns | {"Panda, lagging": assault(panda(), 1_000_000, plant=lagging_plant)})
