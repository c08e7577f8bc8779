"""The cost of one step from Python: a new target and joint vector in, a velocity out."""

import gc
import json
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.collisions import Referee, scatter
from benchmarks.loop import DT
from benchmarks.peers import Mink, Pink, Placo
from benchmarks.robots import READY, panda, snake
from benchmarks.table import print_table
from ros_dls_ik import Robot, Servo

_TICKS = 2500  # one lap of the path
_ROUNDS = 5  # contestants take turns, so that the machine's moods reach them all


def _lap(robot: Robot) -> list[list[np.ndarray]]:
    """Each tip's poses along a closed path in joint space."""
    count = len(robot.home)
    swing = min(0.3, 2.1 / count) * np.cos(2.0 * np.arange(count))
    postures = [robot.home + swing * np.sin(2 * np.pi * tick / _TICKS) for tick in range(_TICKS)]
    return [[robot.pose(q, tip) for tip in robot.tips] for q in postures]


def _time_lap(servo: Any, robot: Robot, lap: list[list[np.ndarray]], q: np.ndarray, times: list[int]) -> np.ndarray:
    clock, tips = time.perf_counter_ns, robot.tips
    for poses in lap:
        if len(tips) == 1:
            pose, started = poses[0], clock()
            servo.command_pose(pose)
        else:
            started = clock()
            for pose, tip in zip(poses, tips, strict=True):
                servo.command_pose(pose, tip)
        velocity = servo.step(q).velocity
        times.append(clock() - started)
        q = q + velocity * DT
    return q


def race(robot: Robot, laws: dict[str, Callable[[Robot], Any]]) -> dict[str, dict[str, float]]:
    lap, servos = _lap(robot), {name: law(robot) for name, law in laws.items()}
    times, postures = {name: [] for name in laws}, dict.fromkeys(laws, robot.home)
    for _ in range(_ROUNDS):
        for name, servo in servos.items():
            postures[name] = _time_lap(servo, robot, lap, postures[name], times[name])
    results = {}
    for name in laws:
        median, tail = np.quantile(times[name][_TICKS:], [0.5, 0.99]) / 1e3
        lag = np.linalg.norm((robot.pose(postures[name], robot.tips[-1]) - lap[-1][-1])[:3, 3])
        results[name] = {"median us": median, "p99 us": tail, "lag mm": 1e3 * lag}
    return results


def _against(laws: dict[str, Callable[[Robot], Any]], ours: str) -> dict[str, dict[str, float]]:
    results = race(panda(), {ours: Servo} | laws)
    return {name: row | {"times ours": row["median us"] / results[ours]["median us"]} for name, row in results.items()}


def _memory(robot: Robot) -> dict[str, float]:
    lap = _lap(robot)
    Servo(robot)
    tracemalloc.start()
    servo = Servo(robot)
    size = tracemalloc.get_traced_memory()[0]
    q = _time_lap(servo, robot, lap, robot.home, [])
    gc.collect()
    before, collections = tracemalloc.get_traced_memory()[0], sum(s["collections"] for s in gc.get_stats())
    for _ in range(2):
        q = _time_lap(servo, robot, lap, q, [])
    collections = sum(s["collections"] for s in gc.get_stats()) - collections
    growth = tracemalloc.get_traced_memory()[0] - before
    tracemalloc.stop()
    return {"memory kB": size / 1e3, "growth in 5000 steps kB": growth / 1e3, "collections": collections}


def _guarded(count: int) -> Callable[[Robot], Servo]:
    def law(robot: Robot) -> Servo:
        servo = Servo(robot, self_collision=True)
        servo.set_obstacles(scatter(robot, Referee(robot), READY, np.random.default_rng(0), count, boxes=True))
        return servo

    return law


def main() -> None:
    root = Path(__file__).parents[1]
    placo = subprocess.check_output([root / ".venv-placo/bin/python", "-m", "benchmarks.speed"], cwd=root, text=True)
    peers = {"pink": Pink, "mink": lambda robot: Mink(robot, ramped=False)}
    print_table(_against(peers, "ros_dls_ik") | json.loads(placo.splitlines()[-1]))

    robots = {"2 joints": Robot.load("2r"), "7": panda(), "21": snake(21), "70": snake(70)}
    robots |= {f"70, {tips} tips": snake(70, tips) for tips in (2, 5, 10)} | {"arm_hand": Robot.load("arm_hand")}
    print_table({name: race(robot, {name: Servo})[name] | _memory(robot) for name, robot in robots.items()})

    scenes = {"No collisions": Servo, "Self": _guarded(0)} | {f"Self + {n} boxes": _guarded(n) for n in (5, 50)}
    print_table(race(panda(), scenes))


if __name__ == "__main__":  # in placo's own environment
    json.dump(_against({"placo": Placo}, "ros_dls_ik beside placo"), sys.stdout)
