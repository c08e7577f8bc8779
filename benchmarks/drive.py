"""An arm on a mobile base: the Stretch 3, the PR2 as an omnidirectional and a differential base, a UR5e and a Panda.

1. The hand is sent to 24 poses that lie 1.5 m away, all round: a third as the hand is, a third turned about the
   vertical, and a third taken from another posture. The base is 0.1 s late, and the period is 1, 4, 10 or 20 ms. "With
   slip", the wheels lose 5% and the odometry comes at 50 Hz. "The node's limits" are the node's settings (see `laws`).
   A pose is reached once the hand stays within 1 mm and 5 mrad of it, and the run ends 3 s later. A run rocks if the
   base reverses in that time, or still moves in the last second. The last four rows are over all 72 runs.
2. The hand follows level twists of 0.08 to 0.3 m/s for 5 to 10 s, each followed by 2 s of a zero twist. There are three
   from each of 50 postures, at 50 Hz on a base that is 0.1 s late, with the library's and the node's settings by turns.
   "Off the line" is of each twist's worst distance. The peak speed is taken over 40 ms, and the mean speed is the way
   made along the line over the twist's duration.
3. Something else drives the base at 0.1 m/s for 1.5 s, in each of four directions, while the hand is to hold its place.
   The servo runs at 1 kHz, and the figures are the hand's greatest error, in mm. The Stretch is left out, as its arm
   cannot move along its heading.
"""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.loop import FAULTS, Loop, moved
from benchmarks.robots import corpus_file
from benchmarks.table import print_table
from ros_dls_ik import Robot, Servo, Status
from ros_dls_ik.apps.plant import Plant, Wheels
from ros_dls_ik.control.settings import GENTLE_SETTINGS

ROBOTS = {
    "Stretch 3": ("stretch3.urdf", "link_grasp_center", "differential"),
    "PR2": ("pr2_drake.urdf", "r_gripper_tool_frame", "omni"),
    "PR2, differential": ("pr2_drake.urdf", "r_gripper_tool_frame", "differential"),
    "UR5e, omni": ("ur5e.urdf", "tool0", "omni"),
    "Panda, differential": ("panda", None, "differential"),
}
ALLOWED = 25.0  # s
_HOMES = {"ur5e.urdf": [0.0, -1.57, 1.57, -1.57, -1.57, 0.0]}
_MOVING = 1e-3  # m/s or rad/s


@functools.cache
def mobile_robot(name: str) -> Robot:
    file, tip, kind = ROBOTS[name]
    return Robot.load(corpus_file(file) if tip else file, tip=tip, home=_HOMES.get(file), mobile=kind)


class Cart:
    """An arm on wheels, whose odometry comes at `rate` Hz or else on every tick. A `foreign` twist overrides ours."""

    def __init__(
        self, robot: Robot, q: np.ndarray, delay: float = 0.1, rate: float = math.inf, arm: Any = Plant, **wheels: float
    ) -> None:
        self.wheels = Wheels(q[:3], robot.mobile == "differential", delay, **wheels)
        self.arm, self.foreign, self.odometry_error = arm(q[3:]), None, np.zeros(3)
        self._interval, self._age, self._odometry = 1.0 / rate, 0.0, self.wheels.place

    @property
    def q(self) -> np.ndarray:
        return np.concatenate([self.wheels.place, self.arm.q])

    def command(self, values: np.ndarray, is_position: bool = False) -> None:
        self.arm.command(values[3:], is_position)

    def advance(self, seconds: float) -> None:
        if self.foreign is not None:
            self.wheels = Wheels(self.wheels.place, False)
            self.wheels.command(self.foreign)
        self.wheels.advance(seconds)
        self.arm.advance(seconds)
        self._age += seconds
        if self._age > self._interval - 1e-9:
            self._age, self._odometry = 0.0, self.wheels.place

    def measure(self) -> np.ndarray:
        return np.concatenate([self._odometry + self.odometry_error, self.arm.measure()])


def on_wheels(robot: Robot, period: float = 0.004, cart: Any = None, q: Any = None, **settings: Any) -> Loop:
    """After one step at rest. `cart` are the keywords of `Cart`."""
    law, plant = functools.partial(Servo, period=period, **settings), functools.partial(Cart, robot, **cart or {})
    run = Loop(law, robot, robot.home if q is None else q, plant, period)
    run.run(period)
    return run


def far_poses(robot: Robot, count: int, seed: int) -> Iterator[np.ndarray]:
    random, start, (low, high) = np.random.default_rng(seed), robot.pose(robot.home), robot.model.span
    for index in range(count):
        bearing = math.tau * (index + random.random()) / count
        turned = moved(start, (0, 0, 0, 0, 0, random.uniform(-math.pi, math.pi)))
        pose = (start.copy(), turned, robot.pose(low + (high - low) * random.uniform(0.2, 0.8, len(low))))[index % 3]
        pose[:2, 3] = start[:2, 3] + 1.5 * np.array([math.cos(bearing), math.sin(bearing)])
        yield pose


def drive_to(run: Loop, target: np.ndarray) -> dict[str, float]:
    run.servo.command_pose(target)
    time, arrived, first = 0.0, math.inf, 0
    while time < min(arrived, ALLOWED) + 3.0:
        run.run(0.1)
        time, (metres, radians) = time + 0.1, run.error_to(target)
        if metres > 1e-3 or radians > 5e-3:
            arrived = math.inf
        elif arrived == math.inf:
            arrived, first = time, len(run.velocities)
    twists = np.array(run.velocities)[:, :3]
    reversals = [np.count_nonzero(np.diff(np.sign(each[abs(each) > _MOVING]))) for each in twists[first:].T]
    return {
        "time": arrived,
        "error": run.error_to(target)[0],
        "sideways": abs(twists[:, 1]).max() * (run.robot.mobile == "differential"),
        "rocking": max(reversals) + (abs(twists[-round(1.0 / run.period) :]).max() > _MOVING),
        "faults": bool(run.flags & (FAULTS | Status.BLOCKED) or run.broken_limits()),
    }


def hold(run: Loop, twist: Any, ramp: float) -> float:
    start = run.robot.pose(run.plant.q)
    run.servo.command_pose(start)

    def drive(time: float) -> None:
        run.plant.foreign = np.multiply(twist, np.clip(min(time - 0.2, 1.7 - time) / ramp + 0.5, 0.0, 1.0))

    return float(np.linalg.norm(run.poses(run.run(2.5, drive), 1)[:, :3, 3] - start[:3, 3], axis=1).max())


def follow(run: Loop, speed: float, bearing: float, seconds: float) -> dict[str, float]:
    """A level twist, and 2 s of a zero one."""
    way, first = np.array([math.cos(bearing), math.sin(bearing), 0.0]), len(run.positions) - 1
    for twist, duration in ((np.r_[speed * way, 0, 0, 0], seconds), (np.zeros(6), 2.0)):
        run.servo.command_twist(twist)
        run.run(duration)
    places = run.poses(slice(first, None), round(0.04 / run.period))[:, :3, 3]
    places -= places[0]
    return {
        "off": np.linalg.norm(places - np.outer(places @ way, way), axis=1).max(),
        "peak": np.linalg.norm(np.diff(places, axis=0), axis=1).max() / (0.04 * speed),
        "mean": places[-1] @ way / (speed * seconds),
    }


def random_twists(name: str, starts: int) -> dict[str, float]:
    robot, random, runs = mobile_robot(name), np.random.default_rng(11), []
    low, high = robot.model.span
    for index in range(starts):
        q = robot.home + (high - low) * random.uniform(-0.15, 0.15, len(low))
        q = np.r_[0.0, 0.0, 0.0, np.clip(q, low + 0.05 * (high - low), high - 0.05 * (high - low))[3:]]
        run = on_wheels(robot, 0.02, q=q, **(GENTLE_SETTINGS if index % 2 else {}))
        runs += [follow(run, *random.uniform((0.08, 0.0, 5.0), (0.3, math.tau, 10.0))) for _ in range(3)]
    off, peak, mean = np.array([list(run.values()) for run in runs]).T
    return {
        "Off the line, p90 mm": 1e3 * np.percentile(off, 90),
        "Off the line, worst mm": 1e3 * off.max(),
        "Peak speed over the twist's": peak.max(),
        "Mean speed over the twist's": mean.mean(),
    }


def _drives(name: str, cart: dict[str, float], settings: dict[str, float]) -> list[dict[str, float]]:
    robot, periods = mobile_robot(name), (0.001, 0.004, 0.01, 0.02)
    poses = enumerate(far_poses(robot, 24, seed=7))
    return [drive_to(on_wheels(robot, periods[n % 4], cart, **settings), pose) for n, pose in poses]


def main() -> None:
    sloppy, columns, held = {"slip": 0.05, "rate": 50.0}, {}, {}
    cases = {"": ({}, {}), "With slip: ": (sloppy, {}), "With slip, the node's limits: ": (sloppy, GENTLE_SETTINGS)}
    for name in ROBOTS:
        column, runs = {}, []
        for case, (cart, settings) in cases.items():
            runs += (own := _drives(name, cart, settings))
            times = [run["time"] for run in own]
            column[f"{case}reached in 25 s, of 24".capitalize()] = sum(time <= ALLOWED for time in times)
            column[f"{case}median and longest time, s".capitalize()] = f"{np.median(times):.1f}, {max(times):.1f}"
        columns[name] = column | {
            "Largest error at the end, mm": 1e3 * max(run["error"] for run in runs),
            "Largest sideways command to a differential base": max(run["sideways"] for run in runs),
            "Runs that rock": sum(run["rocking"] > 0 for run in runs),
            "Runs with a fault, `BLOCKED` or a broken limit": sum(run["faults"] for run in runs),
        }
    print_table(columns)
    print_table({name: random_twists(name, 50) for name in ROBOTS})
    twists = [(0.1, 0, 0), (-0.1, 0, 0), (0, 0.1, 0), (0, -0.1, 0)]
    for name in ("PR2", "UR5e, omni", "Panda, differential"):
        held[name] = {
            f"Odometry at {rate} Hz; {start}": 1e3
            * max(hold(on_wheels(mobile_robot(name), 0.001, {"rate": rate}), twist, ramp) for twist in twists)
            for rate in (1000, 50)
            for start, ramp in (("at speed in 0.2 s", 0.2), ("at speed at once", 1e-9))
        }
        gentle = (on_wheels(mobile_robot(name), 0.001, {"rate": 50}, **GENTLE_SETTINGS) for _ in twists)
        held[name]["The node's limits, 50 Hz; at speed in 0.2 s"] = 1e3 * max(map(hold, gentle, twists, [0.2] * 4))
    print_table(held)
