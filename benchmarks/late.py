"""Robots that are late or cheap. The servo is told nothing about the plant.

The late plant has 0 to 250 ms of delay and 0 to 40 ms of lag; half of each are at an end of the range. Half of the
plants have 2e-5 rad of noise. Each step and each jog is a new servo's first move. The Panda, the UR5e and the SO-101
make 100 of each, at periods of 1 to 20 ms, half with the node's settings (see `laws`). The figures are the worst.

- Step: a pose 50 mm away, for 4 s. "Lag misjudged" is the error of `robot_lag` against the plant's delay plus lag.
- Jog: a joint is sent 1 to 4 rad/s toward its limit for 3 s. Room is what is left to that limit.
- Line: 60 runs of that scenario of `laws`, on the Panda.
- The fourth table has 200 runs of `collisions`, on the Panda and on the iiwa 14.

To reach: 2 mm of overshoot, no fault, no contact, and half of the 20 mm clearance left.

Cheap is an SO-101 under the node's supervision, at 30 to 50 Hz on position output. It has 4096 steps a turn, 0.015 rad
of backlash and 100 ms of delay. Each of 50 runs has four targets, 5 to 100 mm away, for 10 s each. In every other run
they are repeated at 10 Hz. "Out of reach" turns each target by 0.2 rad, which five joints cannot follow. `REACHED` and
`BLOCKED` count how the targets ended.

The tip has arrived once it is within 2 mm of where it ends, and stays within a degree of how it ends. It may still
stray once, as a joint turns round through its backlash. Hunting is its motion once the target is reported as ended for
good. To reach: 2 mm of hunting, no fault, and an end within 3 s of arriving.
"""

import math

import numpy as np

from benchmarks import collisions, scenarios
from benchmarks.loop import FAULTS, angle_between, moved, near_home, unit_vector, varied_loop
from benchmarks.robots import corpus_robot, panda, vendor_ur5e
from benchmarks.supervised import Supervised
from benchmarks.table import print_table
from ros_dls_ik import Robot, Servo, Status
from ros_dls_ik.apps.plant import Plant

Figures = dict[str, float]


def late_plant(q: np.ndarray) -> Plant:
    random = np.random.default_rng(int(1e6 * np.abs(q).sum()))
    delay, lag = np.clip(random.uniform(-0.5, 1.5, 2), 0.0, 1.0) * (0.25, 0.04)
    plant = Plant(q, delay, lag, random.choice([0.0, 2e-5]))
    plant.late_by = delay + lag
    return plant


def _nearby_pose(robot: Robot, q: np.ndarray, random: np.random.Generator, distance: float) -> np.ndarray:
    """One that the arm can reach: with under six joints, it has to turn its tool on the way."""
    low, high = np.minimum(robot.model.span[0] + 0.05, q), np.maximum(robot.model.span[1] - 0.05, q)
    while True:
        way = np.linalg.pinv(robot.jacobian(q)[:3]) @ unit_vector(random) * distance
        goal = q + way * distance / np.linalg.norm((robot.pose(q + way) - robot.pose(q))[:3, 3])
        if ((low <= goal) & (goal <= high)).all():
            return robot.pose(goal)


def steps(robot: Robot, seed: int, runs: int = 100) -> Figures:
    random, rows, faults, broken = np.random.default_rng(seed), [], 0, 0
    for run in range(runs):
        loop = varied_loop(robot, q := near_home(robot, random, 0.3), run, late_plant)
        target = _nearby_pose(robot, q, random, 0.05)
        loop.servo.command_pose(target)
        errors = loop.poses(loop.run(4.0), max(1, round(0.01 / loop.period)))[:, :3, 3] - target[:3, 3]
        overshoot = (errors @ -errors[0]).max() / np.linalg.norm(errors[0])
        rows.append((overshoot, np.linalg.norm(errors[-1]), abs(loop.out.robot_lag - loop.plant.late_by)))
        faults, broken = faults + bool(loop.flags & FAULTS), broken + bool(loop.broken_limits())
    worst = 1e3 * np.max(rows, axis=0)
    figures = dict(zip(("overshoot mm", "final error mm", "lag misjudged by ms"), worst, strict=True))
    return figures | {"faults": faults, "broken": broken}


def jogs(robot: Robot, seed: int, runs: int = 100) -> Figures:
    random, rooms, faults, broken = np.random.default_rng(seed), [], 0, 0
    bounded = np.flatnonzero(np.isfinite(robot.limits.upper))
    for run in range(runs):
        joint, sign, q = random.choice(bounded), random.choice([-1.0, 1.0]), robot.home
        limit = (robot.limits.upper if sign > 0 else robot.limits.lower)[joint]
        q[joint] = limit - sign * 1.5 * 30.0 ** -random.random()
        loop = varied_loop(robot, q, run, late_plant)
        loop.servo.command_joint_velocities(sign * random.uniform(1.0, 4.0) * np.eye(len(q))[joint])
        loop.run(3.0)
        rooms.append((sign * (limit - np.array(loop.positions)[:, joint])).min())
        faults, broken = faults + bool(loop.flags & FAULTS), broken + bool(loop.broken_limits())
    return {"least room mrad": 1e3 * min(rooms), "faults": faults, "broken": broken}


def cheap(robot: Robot, seed: int, runs: int = 50, turn: float = 0.0) -> Figures:
    random, rows, ends, faults = np.random.default_rng(seed), [], [], 0
    for run in range(runs):
        plant = Plant(near_home(robot, random, 0.3), 0.1, backlash=0.015, resolution=2 * np.pi / 4096)
        arm = Supervised(robot, "position", random.uniform(30, 50), plant=plant)
        arm.run(0.2)
        for _ in range(4):
            target = _nearby_pose(robot, plant.q, random, 0.1 * 20.0 ** -random.random())
            target = moved(target, np.r_[0, 0, 0, turn * unit_vector(random)])
            first = len(arm.path)
            flags = arm.run(10.0, arm.pose(target), every=0.1 if run % 2 else math.inf)
            faults += bool(flags & FAULTS)
            ends.append(arm.status)
            rows.append(_after_arrival(robot, arm.path[first:], arm.flags[first:], target, arm.period))
    names = "strays mm", "hunting mm", "final error mm", "s from arrival to the end"
    worst = dict(zip(names, np.max(rows, axis=0), strict=True))
    outcomes = {flag.name: sum(flag in end for end in ends) for flag in (Status.REACHED, Status.BLOCKED)}
    return {"targets": len(ends), **outcomes, **worst, "faults": faults}


def _after_arrival(robot: Robot, path: list, flags: list, target: np.ndarray, period: float) -> tuple:
    poses = np.array([robot.pose(q) for q in path])
    points = poses[:, :3, 3]
    away = 1e3 * np.linalg.norm(points - points[-1], axis=1)
    turned = np.degrees([angle_between(pose, poses[-1]) for pose in poses])
    arrival = int(np.argmax((away <= 2.0) & (np.maximum.accumulate(turned[::-1])[::-1] <= 1.0)))
    end = int(np.flatnonzero(np.r_[0, np.array(flags[1:-1]) & (Status.REACHED | Status.BLOCKED), 1] == 0)[-1]) + 1
    hunting, error = 1e3 * np.linalg.norm([np.ptp(points[end:], axis=0), points[-1] - target[:3, 3]], axis=1)
    return away[arrival:].max(), hunting, error, (end - arrival) * period


def main() -> None:
    robots = {"Panda": panda(), "UR5e": vendor_ur5e(), "SO-101": corpus_robot("so101.urdf")}
    print_table({f"{name}, step": steps(robot, 0) for name, robot in robots.items()})
    print_table({f"{name}, jog": jogs(robot, 0) for name, robot in robots.items()})
    print_table({"Panda, Line": scenarios.line(Servo, 0, 60, late_plant)})
    shaped = {"Panda": panda(), "iiwa 14": corpus_robot("iiwa14_spheres.urdf")}
    print_table({name: collisions.among_obstacles(robot, late_plant, 200) for name, robot in shaped.items()})
    so101 = robots["SO-101"]
    print_table({"Cheap": cheap(so101, 0), "Cheap, out of reach": cheap(so101, 0, turn=0.2)})
