"""A servo that misses ticks, under the node's supervision, at 250, 500 or 1000 Hz on the ideal plant.

It runs one tick in 2, 3 or 5, loses 3 ms in every 10, or has random gaps of up to 50 ms. The Panda and the UR5e have a
table for each output, with a column for each of these patterns. A column has six runs, half with the node's settings
and half at the full limits (see `laws`). Each run has three parts.

- A twist of 0.05 m/s for 4 s. "Feedback off" is the difference between the tip's travel and the integral of `achieved`.
  A loss is unflagged if the travel is over 2% from 200 mm and `OVERLOADED` never showed.
- A jog into a joint's limit. Room is what is left to that limit.
- A push into a table, with a clearance of 20 mm. Pinocchio judges the distance.

"Refused" counts parts in which the robot was sent more speed, or on velocity output a larger step of velocity, than its
own limits allow in a cycle. To reach: no limit or clearance lost, and 200 mm within 2% unless the feedback says what
was lost.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.collisions import least_distance
from benchmarks.loop import FAULTS, near_home, reported
from benchmarks.referee import Referee
from benchmarks.robots import panda, vendor_ur5e
from benchmarks.supervised import Supervised
from benchmarks.table import print_table
from ros_dls_ik import Box, Robot, Status
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.core import OUTPUTS

Figures = dict[str, float]
Pattern = Callable[[np.random.Generator, float], Iterator[bool]]  # given the rate: for each tick, whether it is missed
RATES = (1000, 500, 250)
FULL_LIMITS = {"speed_scale": 1.0, "acceleration_scale": 1.0, "max_linear_speed": 1.0}


def one_in(ticks: int) -> Pattern:
    return lambda random, rate: itertools.cycle([False] + [True] * (ticks - 1))


def three_ms_in_ten(random: np.random.Generator, rate: float) -> Iterator[bool]:
    return (tick / rate % 0.01 > 0.0069 for tick in itertools.count())


def gaps(random: np.random.Generator, rate: float) -> Iterator[bool]:
    """Up to 50 ms each, after up to 0.3 s of running."""
    while True:
        yield from [False] * (1 + int(random.uniform(0.0, 0.3) * rate))
        yield from [True] * int(random.uniform(0.0, 0.05) * rate)


PATTERNS = {f"1 tick in {ticks}": one_in(ticks) for ticks in (2, 3, 5)} | {"3 ms in 10": three_ms_in_ten, "gaps": gaps}


def _arm(
    robot: Robot, q: Any, pattern: Pattern, random: np.random.Generator, output: str, **settings: Any
) -> Supervised:
    rate = random.choice(RATES)
    arm = Supervised(robot, output, rate, plant=Plant(q), **settings)
    arm.is_missed = pattern(random, rate).__next__
    arm.run(0.02)
    return arm


def _is_refused(arm: Supervised, output: str) -> bool:
    limits, velocities = arm.robot.limits, np.diff(arm.path, axis=0) / arm.period
    is_abrupt = (
        output == "velocity" and (np.abs(np.diff(velocities, axis=0)) > 1.001 * limits.acceleration * arm.period).any()
    )
    return bool(is_abrupt or (np.abs(velocities) > 1.001 * limits.velocity).any())


def travel(arm: Supervised) -> tuple[float, float]:
    """For 0.05 m/s sideways over 4 s: the m that the tip made, and those that `achieved` claimed."""
    claimed, start = 0.0, arm.robot.pose(arm.plant.q)[1, 3]
    twist = [0, -0.05 * np.sign(start), 0, 0, 0, 0]
    for tick in range(round(5.0 / arm.period)):
        claimed += arm.period * abs(arm.servo.core.result.achieved[1])
        arm.run(arm.period, lambda speed=tick * arm.period < 4.0: arm.orders.twist(arm.tip, np.multiply(speed, twist)))
    return abs(arm.robot.pose(arm.plant.q)[1, 3] - start), claimed


def starved(robot: Robot, pattern: Pattern, output: str, seed: int, runs: int = 6) -> Figures:
    random, referee, rows, arms = np.random.default_rng(seed), Referee(robot), [], []
    for run in range(runs):
        settings = FULL_LIMITS if run % 2 else {}
        slow = _arm(robot, near_home(robot, random, 0.1), pattern, random, output, **settings)
        made, claimed = travel(slow)
        is_told = np.bitwise_or.reduce(slow.flags) & Status.OVERLOADED

        q, joint = robot.home, random.integers(len(robot.home))
        q[joint] = robot.limits.upper[joint] - random.uniform(0.1, 1.5)
        jog = _arm(robot, q, pattern, random, output, **settings)
        jog.run(2.5, lambda jog=jog, joint=joint: jog.orders.joints([robot.joint_names[joint]], (), [4.0]))

        push = _arm(robot, q := near_home(robot, random, 0.1), pattern, random, output, **settings)
        x, y, z = robot.pose(q)[:3, 3]
        table = {"table": Box((0.3, 0.3, 0.1), (x, y, z - 0.05 - random.uniform(0.08, 0.25)))}
        referee.set_obstacles(table)
        reported(push.servo).set_obstacles(table)
        push.run(2.5, lambda push=push: push.orders.twist(push.tip, [0, 0, -1.0, 0, 0, 0]))

        room, distance = (
            robot.limits.upper[joint] - np.array(jog.path)[:, joint].max(),
            least_distance(referee, np.array(push.path)),
        )
        rows.append((room, distance, made, abs(made - claimed), abs(made - 0.2) > 0.004 and not is_told))
        arms += slow, jog, push
    rooms, distances, made, misreported, is_untold = np.array(rows).T
    return {
        "least room mrad": 1e3 * rooms.min(),
        "least distance mm": 1e3 * distances.min(),
        "least travel mm": 1e3 * made.min(),
        "most travel mm": 1e3 * made.max(),
        "feedback off by mm": 1e3 * misreported.max(),
        "losses unflagged": is_untold.sum(),
        "faults": sum(bool(np.bitwise_or.reduce(arm.flags) & FAULTS) for arm in arms),
        "refused": sum(_is_refused(arm, output) for arm in arms),
    }


def main() -> None:
    for robot, output in itertools.product((panda(), vendor_ur5e()), OUTPUTS):
        print_table({f"{robot.name}, {output}, {name}": starved(robot, PATTERNS[name], output, 0) for name in PATTERNS})
