"""The tip is pushed at 0.25 m/s into a floor of 200 cubes of 1 to 5 cm, slid along it, pushed again, and lifted.

The cubes come all at once while the arm moves. In every third run they all shift by up to 0.5 mm ten times a second, so
a distance of 0.5 mm counts as a contact. Every other run has self-collision. The Panda and the UR5e make 10 runs with
the library's settings and 10 with the node's (see `laws`). Pinocchio judges the distances.

The period is 1 ms. If a step takes more CPU time than that, the plant holds its velocity for that long. A free step is
the median step under the same commands with no shapes. The other times are of the steps among the cubes. To reach: no
contact, and a 99.9th percentile under 60 free steps.
"""

import gc
import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.loop import DT, broken_limits, ideal_plant, moved, reported
from benchmarks.referee import CrowdReferee
from benchmarks.robots import panda, vendor_ur5e
from benchmarks.table import print_table
from ros_dls_ik import Box, Robot, Servo, Status
from ros_dls_ik.control.settings import GENTLE_SETTINGS

CUBES = 200
SIDES = (0.01, 0.02, 0.03, 0.05, None)  # m; None for a mixture, with each cube turned and raised at random
DOWN, ALONG = np.array([0, 0, -0.25, 0, 0, 0]), np.array([0, 0.1, 0, 0, 0, 0])
STAGES = ((DOWN, 2.0), (ALONG, 0.5), (DOWN, 0.5), (-DOWN, 1.0))  # a twist, and its s
_HOLE = 0.05  # m from the arm within which no cube is put
_ARRIVAL = 0.1  # s into the first stage at which the cubes come, all at once
_SHAKING = 0.1  # s between messages that move every cube
_SHAKE = 5e-4  # m, at most


class Run(NamedTuple):
    positions: np.ndarray
    velocities: np.ndarray
    flags: np.ndarray
    costs: np.ndarray  # s
    ends: list[int]  # of the stages, as ticks
    scene: dict[str, Box]
    arrival: int  # the first tick among the cubes


def floor_of_cubes(robot: Robot, q: np.ndarray, side: float | None, random: np.random.Generator) -> dict[str, Box]:
    """A disc of cubes, 0.15 to 0.2 m under the tip, with a hole where the arm stands in it."""
    centre, pitch = robot.pose(q)[:3, 3] + random.uniform((-0.02, -0.02, -0.2), (0.02, 0.02, -0.15)), side or 0.03
    cubes = {}
    for x, y in sorted(itertools.product(range(-8, 9), repeat=2), key=np.linalg.norm):
        size, rise, turn = (
            (side, 0.0, np.zeros(3)) if side else (*random.uniform((0.01, 0), (0.05, 0.02)), random.normal(size=3))
        )
        place = centre + np.array([x * pitch, y * pitch, rise - size / 2])
        cubes[f"cube {len(cubes)}"] = Box((size, size, size), moved(np.eye(4), np.r_[place, turn]))
    is_clear = CrowdReferee(robot, cubes).distances(q) > _HOLE
    return dict(list(itertools.compress(cubes.items(), is_clear))[:CUBES])


def _shaken(scene: dict[str, Box], random: np.random.Generator) -> dict[str, Box]:
    shifts = random.uniform(-1, 1, (len(scene), 3)) * _SHAKE / np.sqrt(3)
    return {
        name: Box(box.size, moved(box.pose, shift)) for (name, box), shift in zip(scene.items(), shifts, strict=True)
    }


def push(
    servo: Servo,
    q: np.ndarray,
    scene: dict[str, Box],
    shake: np.random.Generator | None = None,
    clock: Callable[[], float] = time.thread_time,
    plant_of: Any = ideal_plant,
) -> Run:
    plant, rows, ends, arrival = plant_of(q), [], [], 0
    now, until, elapsed, next_scene = 0.0, 0.0, servo.period, _ARRIVAL
    for twist, seconds in STAGES:
        servo.command_twist(twist)
        until += seconds
        while now < until:
            if now >= next_scene:
                servo.set_obstacles(_shaken(scene, shake) if shake else scene)
                arrival, next_scene = arrival or len(rows), now + _SHAKING if shake else np.inf
            measured = plant.measure()
            started = clock()
            out = servo.step(measured, elapsed)
            cost = clock() - started
            elapsed = max(cost, servo.period)
            plant.command(out.velocity.copy())
            plant.advance(elapsed)
            now += elapsed
            rows.append((plant.q, out.velocity.copy(), int(out.status), cost))
        ends.append(len(rows) - 1)
    return Run(*map(np.array, zip(*rows, strict=True)), ends, scene, arrival)


def runs(robot: Robot, settings: dict[str, Any], seed: int, count: int) -> Iterator[tuple[Run, Run]]:
    """Each run, and the same commands in free space. They take turns through the sides, self-collision and shaking."""
    random = np.random.default_rng(seed)
    for number in range(count):
        q = robot.home + random.uniform(-0.15, 0.15, len(robot.home))
        scene = floor_of_cubes(robot, q, SIDES[number % len(SIDES)], random)
        servo = reported(Servo(robot, DT, self_collision=number % 2 == 0, **settings))
        yield push(servo, q, scene, random if number % 3 == 2 else None), push(Servo(robot, DT, **settings), q, {})


def least_distance(robot: Robot, run: Run) -> float:
    return CrowdReferee(robot, run.scene).least_distance(run.positions[run.arrival :])


def lift(robot: Robot, run: Run) -> float:
    """The m that the tip rose in the last stage."""
    return float(np.diff([robot.pose(run.positions[end])[2, 3] for end in run.ends[-2:]])[0])


def crowd(robot: Robot, settings: dict[str, Any], seed: int, count: int = 10) -> dict[str, float]:
    gc.disable()  # as in the node
    try:
        crowded, free = zip(*runs(robot, settings, seed, count), strict=True)
    finally:
        gc.enable()
    costs, medians = [run.costs[run.arrival :] for run in crowded], [np.median(run.costs) for run in free]
    ratios = [np.quantile(cost, 0.999) / median for cost, median in zip(costs, medians, strict=True)]
    least = [least_distance(robot, run) for run in crowded]
    return {
        "runs": count,
        "contacts": sum(distance <= _SHAKE for distance in least),
        "least distance mm": 1e3 * min(least),
        "broke a joint limit": sum(bool(broken_limits(robot, run.positions, run.velocities)) for run in crowded),
        "least lift in 1 s, mm": 1e3 * min(lift(robot, run) for run in crowded),
        "ticks OVERLOADED %": 100 * np.mean(np.concatenate([run.flags & Status.OVERLOADED > 0 for run in crowded])),
        "free step, median us": 1e6 * np.median(medians),
        "median us": 1e6 * np.median(np.concatenate(costs)),
        "p99.9 us": 1e6 * np.quantile(np.concatenate(costs), 0.999),
        "slowest first step among them, us": 1e6 * max(cost[0] for cost in costs),
        "p99.9 / free median": np.quantile(np.concatenate(costs), 0.999) / np.median(medians),
        "the same, in the worst run": max(ratios),
    }


def main() -> None:
    robots, settings = {"Panda": panda(), "UR5e": vendor_ur5e()}, {"library": {}, "node": GENTLE_SETTINGS}
    cases = itertools.product(robots.items(), settings.items())
    print_table(
        {f"{name}, {kind}": crowd(robot, chosen, seed) for seed, ((name, robot), (kind, chosen)) in enumerate(cases)}
    )
