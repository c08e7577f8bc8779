"""The tool carries a box with sides of 80 to 250 mm, and turns it fast near a floor and a randomly placed block.

Each run has two commands of 0.4 to 1 s that head for the floor: a jog at up to the speed limits, or a twist that turns
at 3 rad/s. The servo has the library's settings, which are the fastest, and a period of 1 to 20 ms. The robot is 0, 30
or 100 ms late. The Panda and the six-axis arm of `test/arm6.urdf` make 2,500 runs each. Distances are the box's, on the
plant's joints, and "within 25 mm" counts the runs that came so near. To reach: half of the 20 mm clearance left in
every run.
"""

import functools
import itertools
from pathlib import Path

import coal
import numpy as np

from benchmarks.loop import PERIODS, Loop, moved, unit_vector
from benchmarks.robots import panda
from benchmarks.table import print_table
from ros_dls_ik import Box, Robot, Servo
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.model.solids import transform_of

_CORNERS = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))


def six_axes() -> Robot:
    return Robot.load(Path(__file__).parents[1] / "test" / "arm6.urdf", home=[0, -1.3, 1.6, -1.6, -1.4, 0])


def _room(robot: Robot, q: np.ndarray, size: np.ndarray, floor: float, block: Box) -> float:
    """From the carried box to the floor or the block."""
    pose = robot.pose(q) @ moved(np.eye(4), (0, 0, 0.04 + 0.5 * size[2]))
    shapes = coal.Box(*size), transform_of(pose), coal.Box(*block.shape.size), transform_of(block.shape.shape_in_link)
    apart = coal.distance(*shapes, coal.DistanceRequest(), coal.DistanceResult())
    return min(apart, ((_CORNERS * size) @ pose[2, :3]).min() + pose[2, 3] - floor)


def turning(robot: Robot, seed: int, runs: int = 2500) -> dict[str, float]:
    random, rooms, broken = np.random.default_rng(seed), [], 0
    while len(rooms) < runs:
        q, size = robot.home + random.uniform(-0.3, 0.3, len(robot.home)), random.uniform(0.08, 0.25, 3)
        tip, period = robot.pose(q)[:3, 3], PERIODS[len(rooms) % len(PERIODS)]
        place = moved(np.eye(4), np.r_[tip + 0.35 * unit_vector(random) - (0, 0, 0.15), random.normal(size=3)])
        floor, block = tip[2] - size[2] - random.uniform(0.1, 0.3), Box(random.uniform(0.02, 0.3, 3), place)
        if _room(robot, q, size, floor, block) < 0.03:
            continue
        plant = functools.partial(Plant, delay=random.choice([0.0, 0.03, 0.1]))
        loop = Loop(functools.partial(Servo, period=period, floor=floor), robot, q, plant, period)
        loop.servo.set_obstacles({"load": Box(size, (0, 0, 0.04 + 0.5 * size[2]), link=robot.tips[0]), "block": block})
        for _ in range(2):
            if random.random() < 0.5:
                down = -0.5 * np.sign(robot.jacobian(loop.plant.q)[2]) * robot.limits.velocity
                loop.servo.command_joint_velocities(
                    0.5 * down + random.uniform(-0.8, 0.8, len(q)) * robot.limits.velocity
                )
            else:
                loop.servo.command_twist(np.r_[0.5 * unit_vector(random) - (0, 0, 0.4), 3.0 * unit_vector(random)])
            loop.run(random.uniform(0.4, 1.0))
        rooms.append(min(_room(robot, q, size, floor, block) for q in loop.positions[:: max(1, round(0.01 / period))]))
        broken += bool(loop.broken_limits())
    near = np.array(rooms)
    return {"runs": runs, "within 25 mm": (near < 0.025).sum(), "least distance mm": 1e3 * near.min(), "broken": broken}


def main() -> None:
    print_table({"Panda": turning(panda(), 0), "six axes": turning(six_axes(), 0)})
