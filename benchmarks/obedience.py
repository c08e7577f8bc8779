"""Robots that do less than they are told, or do it softly: the Panda and the UR5e.

Runs take turns through periods of 1 to 20 ms, and the servo is told nothing about the plant.

Override has 40 runs a column. A run is one twist of 20 to 80 mm/s under the node's supervision, on a robot that is 0,
20 or 100 ms late. The robot makes 10 to 100% of what it is sent, and that share is drawn again twice in mid-move. On
velocity output the plant scales its command. On position and trajectory output its speed is capped at that share of
what the twist needs, so it never catches up with a setpoint that is ahead. The true speed is taken over 40 ms, from
0.5 s plus the delay after each change. To reach: `achieved` differs from the true speed by at most 10% of the request,
and no fault.

In Smoothed, the driver has a first-order lag of 50 to 300 ms, behind up to 30 ms of delay. A new servo's first move is
a jog of 0.5 to 3 rad/s into a joint's limit, or a twist of up to 0.75 m/s into the floor of its `workspace`. There are
60 runs of each, half with the node's settings (see `laws`). Room is the least that is left, and "faults" here counts
broken limits too. The last table has 200 runs of `collisions` on that plant. To reach: no limit passed, and half of the
20 mm clearance left.
"""

import functools

import numpy as np

from benchmarks import collisions
from benchmarks.loop import FAULTS, PERIODS, near_home, unit_vector, varied_loop
from benchmarks.robots import panda, vendor_ur5e
from benchmarks.supervised import Supervised
from benchmarks.table import print_table
from ros_dls_ik import Robot
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.core import OUTPUTS

Figures = dict[str, float]
_STRETCH, _LOOK = 1.2, 0.04  # s at one override, and over which the true speed is taken


class SlowedPlant(Plant):
    """On positions, the override caps its speed at that share of `full_speed`, in rad/s."""

    full_speed = 1.0

    def advance(self, seconds: float) -> None:
        before = self.q
        super().advance(seconds)
        if self._is_position:
            most = self.override * self.full_speed * seconds
            self.q = before + (self.q - before) * most / max(np.linalg.norm(self.q - before), most)


def override(robot: Robot, output: str, seed: int, runs: int = 40) -> Figures:
    random, worst, faults = np.random.default_rng(seed), 0.0, 0
    for run in range(runs):
        delay, period = random.choice([0.0, 0.02, 0.1]), PERIODS[run % len(PERIODS)]
        plant = SlowedPlant(near_home(robot, random, 0.2), delay, noise=random.choice([0.0, 2e-5]), seed=run)
        arm, speed = Supervised(robot, output, 1 / period, plant=plant), random.uniform(0.02, 0.08)
        twist = np.r_[speed * unit_vector(random), 0, 0, 0]
        send = functools.partial(arm.orders.twist, arm.tip, twist)
        arm.run(0.04)
        for share in (random.choice([1.0, random.uniform(0.1, 1.0)]), *random.choice([0.1, 0.2, 0.5, 0.8, 1.0], 2)):
            plant.override, plant.full_speed = share, np.linalg.norm(np.linalg.pinv(robot.jacobian(plant.q)) @ twist)
            arm.run(0.5 + delay, send)
            for _ in range(round((_STRETCH - 0.5) / _LOOK)):
                before, ticks = robot.pose(plant.q), len(arm.path)
                arm.run(_LOOK, send)
                true = (robot.pose(plant.q) - before)[:3, 3] / ((len(arm.path) - ticks) * period)
                worst = max(worst, np.linalg.norm(arm.servo.core.result.achieved[:3] - true) / speed)
        faults += bool(np.bitwise_or.reduce(arm.flags) & FAULTS)
    return {"achieved off by % of the request": 100 * worst, "faults": faults}


def smoothing_plant(q: np.ndarray) -> Plant:
    random = np.random.default_rng(int(1e6 * np.abs(q).sum()))
    return Plant(q, random.uniform(0.0, 0.03), min(random.uniform(0.05, 0.4), 0.3), random.choice([0.0, 2e-5]))


def smoothed(robot: Robot, seed: int, runs: int = 60) -> Figures:
    random, rooms, heights, faults = np.random.default_rng(seed), [], [], 0
    for run in range(runs):
        q, joint = near_home(robot, random, 0.3), random.choice(np.flatnonzero(np.isfinite(robot.limits.upper)))
        floor = robot.pose(q)[2, 3] - random.uniform(0.01, 0.3)
        pushed = varied_loop(robot, q, run, smoothing_plant, workspace=[-9, -9, floor, 9, 9, 9])
        pushed.servo.command_twist(random.uniform(0.1, 0.5) * np.r_[0.5 * unit_vector(random) - (0, 0, 1), 0, 0, 0])
        q[joint] = robot.limits.upper[joint] - 1.5 * 30.0 ** -random.random()
        jogged = varied_loop(robot, q, run, smoothing_plant)
        jogged.servo.command_joint_velocities(random.uniform(0.5, 3.0) * np.eye(len(q))[joint])
        for loop in (pushed, jogged):
            loop.run(5.0)
            faults += bool(loop.flags & FAULTS or loop.broken_limits())
        heights.append(pushed.poses(every=round(0.02 / pushed.period))[:, 2, 3].min() - floor)
        rooms.append(robot.limits.upper[joint] - np.array(jogged.positions)[:, joint].max())
    return {"room to the limit mrad": 1e3 * min(rooms), "room in the box mm": 1e3 * min(heights), "faults": faults}


def main() -> None:
    robots = {"Panda": panda(), "UR5e": vendor_ur5e()}
    print_table({f"{name}, {kind}": override(robot, kind, 0) for name, robot in robots.items() for kind in OUTPUTS})
    print_table({name: smoothed(robot, 0) for name, robot in robots.items()})
    print_table({"Panda, among obstacles": collisions.among_obstacles(panda(), smoothing_plant, 200)})
