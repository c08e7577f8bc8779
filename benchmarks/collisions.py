"""Random twists and poses among obstacles, with self-collision, full limits and a clearance of 20 mm.

A run has five boxes, spheres or capsules around the forearm, and four commands of 0.3 to 1.4 s at 1 kHz. Each is a
pose, or a twist of up to 1 m/s, and aims at an obstacle or at the arm itself. The Panda and the iiwa 14 make 500 runs
on the ideal plant and 500 on the lagging one (see `laws`). A run has met a shape if the servo showed `COLLISION`.
Distances and contacts come from Pinocchio's own reading of the URDF, not from the servo.
"""

from typing import Any

import numpy as np

from benchmarks.loop import FAULTS, Loop, ideal_plant, lagging_plant, moved, reported, unit_vector
from benchmarks.referee import Referee
from benchmarks.robots import corpus_robot, panda
from benchmarks.table import print_table
from ros_dls_ik import Box, Capsule, Robot, Servo, Sphere, Status

CLEARANCE = 0.02


def scatter(
    robot: Robot, referee: Referee, q: np.ndarray, random: np.random.Generator, count: int, boxes: bool = False
) -> dict:
    """Obstacles around the forearm that leave the posture q clear."""
    obstacles: dict[str, Any] = {}
    while len(obstacles) < count:
        centre = 0.7 * robot.pose(q)[:3, 3] + random.uniform(0.15, 0.5) * unit_vector(random)
        pose, size = moved(np.eye(4), np.r_[centre, random.normal(size=3)]), random.uniform(0.03, 0.3, 3)
        kinds = (Box(size, pose), Sphere(size[0] / 2, pose), Capsule(size[0] / 3, size[1], pose))
        candidate = {f"obstacle {len(obstacles)}": kinds[0 if boxes else random.integers(3)]}
        referee.set_obstacles(candidate)
        if referee.distance(q) > CLEARANCE:
            obstacles |= candidate
    referee.set_obstacles(obstacles)
    return obstacles


def among_obstacles(robot: Robot, plant: Any, runs: int, seed: int = 0) -> dict[str, float]:
    random, referee, least, broken, guarded = np.random.default_rng(seed), Referee(robot), [], 0, 0
    faults = 0
    for _ in range(20 * runs):
        if len(least) == runs:
            break
        q = np.clip(robot.home + random.uniform(-0.4, 0.4, len(robot.home)), robot.limits.lower, robot.limits.upper)
        referee.set_obstacles({})
        if referee.distance(q) <= CLEARANCE:
            continue
        loop, obstacles = (
            Loop(lambda robot: reported(Servo(robot, self_collision=True)), robot, q, plant),
            scatter(robot, referee, q, random, 5),
        )
        loop.servo.set_obstacles(obstacles)
        touched = False
        for _ in range(4):
            # Aim at an obstacle or at the robot's own column, or most runs would meet nothing.
            aims = [obstacle.shape.shape_in_link[:3, 3] for obstacle in obstacles.values()] + [(0, 0, 0.2)]
            pose = robot.pose(loop.plant.q)
            way, turn = aims[random.integers(6)] + random.normal(0, 0.1, 3) - pose[:3, 3], random.normal(size=3)
            if random.random() < 0.5:
                loop.servo.command_pose(moved(pose, np.r_[way, turn]))
            else:
                loop.servo.command_twist(random.uniform(0.1, 1.0) * np.r_[way / np.linalg.norm(way), turn])
            for _ in range(random.integers(3, 15)):
                loop.run(0.1)
                touched |= bool(loop.out.status & Status.COLLISION)
        least.append(least_distance(referee, np.array(loop.positions)))
        broken, guarded = broken + bool(loop.broken_limits()), guarded + touched
        faults += bool(loop.flags & FAULTS)
    return {
        "runs": len(least),
        "runs that met a shape": guarded,
        "contacts": sum(distance <= 0 for distance in least),
        "least distance mm": 1e3 * min(least),
        "faults": faults,
        "broke a joint limit": broken,
    }


def least_distance(referee: Referee, positions: np.ndarray) -> float:
    """Looks again before any point of these arms, at most 1.5 m from a joint, can have closed half the gap."""
    travel = np.r_[0.0, np.cumsum(1.5 * np.abs(np.diff(positions, axis=0)).sum(axis=1))]
    index, least = 0, np.inf
    while index < len(positions):
        distance = referee.distance(positions[index])
        least = min(least, distance)
        index = max(index + 1, int(np.searchsorted(travel, travel[index] + 0.5 * distance)) - 1)
    return least


def main() -> None:
    robots, plants = {"Panda": panda(), "iiwa 14": corpus_robot("iiwa14_spheres.urdf")}, (ideal_plant, lagging_plant)
    print_table(
        {
            f"{name}, {plant.__name__.split('_')[0]}": among_obstacles(robot, plant, 500, seed)
            for name, robot in robots.items()
            for seed, plant in enumerate(plants)
        }
    )
