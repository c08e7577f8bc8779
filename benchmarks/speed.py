"""The cost of one step from Python: a new pose and joint vector in, a velocity out, with a posture task and limits.

The arm follows a closed path of 2,500 ticks at 1 kHz. The contestants take turns for five laps, and the first lap is
not counted. "Lag" is the tip's distance from its last target. "Times the first" is a median over that of the plain
Panda in the same race.

1. The Panda against its peers (see `peers`). They have no acceleration limit and close the whole error in each step.
   placo pins its own Pinocchio, so it races this servo in a second environment.
2. By size: the 2R arm, serial arms of 21 and 70 joints with up to 10 tips, and `arm_hand` with five fingertips. Memory
   is one servo's own. Growth is what Python's allocation tracer sees over 5,000 steps, and "collections" counts the
   garbage collector's runs in that time.
3. Serial arms of 70 and 200 joints with 16 to 64 tips, for the path's first 300 ticks only, as a lap would be slow.
4. The Panda with self-collision, among up to 200 boxes that are scattered around its forearm.
5. Self-collision on makers' meshes, against the same arm without it: the UR5e, and each URDF that
   `ROS_DLS_IK_MESH_ARMS` lists, as `PATH` lists folders.
"""

import functools
import gc
import json
import os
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
from benchmarks.peers import PLACO_PYTHON, ROOT
from benchmarks.peers.directed import BarePlaco, Drake
from benchmarks.peers.weighted import Mink, Oink, Pink
from benchmarks.robots import READY, panda, snake, vendor_ur5e
from benchmarks.table import print_table
from ros_dls_ik import Robot, Servo

Law = Callable[[Robot], Any]
_TICKS = 2500  # one lap of the path
_FEW_TICKS = 300
_MANY_TIPS = ((70, 16), (70, 32), (70, 64), (200, 64))  # joints and tips
_ROUNDS = 5  # contestants take turns, so that the machine's moods reach them all


@functools.cache
def _lap(robot: Robot, ticks: int = _TICKS) -> list[list[np.ndarray]]:
    """Each tip's poses along a closed path in joint space, or along its start."""
    count = len(robot.home)
    swing = min(0.3, 2.1 / count) * np.cos(2.0 * np.arange(count))
    postures = [robot.home + swing * np.sin(2 * np.pi * tick / _TICKS) for tick in range(ticks)]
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


def race(entries: dict[str, tuple[Robot, Law]]) -> dict[str, dict[str, float]]:
    servos = {name: law(robot) for name, (robot, law) in entries.items()}
    times, postures = {name: [] for name in entries}, {name: robot.home for name, (robot, _) in entries.items()}
    for _ in range(_ROUNDS):
        for name, (robot, _) in entries.items():
            postures[name] = _time_lap(servos[name], robot, _lap(robot), postures[name], times[name])
    results = {}
    for name, (robot, _) in entries.items():
        taken = np.array(times[name][_TICKS:]) / 1e3
        lag = np.linalg.norm((robot.pose(postures[name], robot.tips[-1]) - _lap(robot)[-1][-1])[:3, 3])
        results[name] = {"median us": np.median(taken), "mean us": taken.mean(), "p99.9 us": np.quantile(taken, 0.999)}
        results[name]["lag mm"] = 1e3 * lag
    return results


def _against(first: str, entries: dict[str, tuple[Robot, Law]]) -> dict[str, dict[str, float]]:
    rows = race({first: (panda(), Servo)} | entries)
    return {name: row | {"times the first": row["median us"] / rows[first]["median us"]} for name, row in rows.items()}


def _at_top_speed(peer: Any, **settings: Any) -> tuple[Robot, Law]:
    return panda(), functools.partial(peer, is_ramped=False, gain=1.0 / DT, **settings)


def _memory(robot: Robot, law: Law) -> dict[str, float]:
    lap = _lap(robot)
    law(robot)
    tracemalloc.start()
    servo = law(robot)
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


def _guarded(count: int) -> Law:
    boxes = scatter(panda(), Referee(panda()), READY, np.random.default_rng(0), count, boxes=True)

    def law(robot: Robot) -> Servo:
        servo = Servo(robot, self_collision=True)
        servo.set_obstacles(boxes)
        return servo

    return law


def _with_memory(first: str, entries: dict[str, tuple[Robot, Law]]) -> dict[str, dict[str, float]]:
    everyone = {first: (panda(), Servo)} | entries
    return {name: row | _memory(*everyone[name]) for name, row in _against(first, entries).items()}


def _many_tips(robot: Robot) -> dict[str, float]:
    times: list[int] = []
    _time_lap(Servo(robot), robot, _lap(robot, _FEW_TICKS), robot.home, times)
    return {"first ms": times[0] / 1e6, "median ms": np.median(times) / 1e6, "longest later, ms": max(times[1:]) / 1e6}


def _self_collision(robot: Robot) -> dict[str, float]:
    free, guarded = race({"free": (robot, Servo), "": (robot, functools.partial(Servo, self_collision=True))}).values()
    return {"mean without, us": free["mean us"], **guarded, "mean over that": guarded["mean us"] / free["mean us"]}


def main() -> None:
    placo = subprocess.check_output([PLACO_PYTHON, "-m", "benchmarks.speed"], cwd=ROOT, text=True)
    peers = {"OInK": _at_top_speed(Oink, ramp="added", tolerance=1e-6), "Drake": _at_top_speed(Drake)}
    peers |= {"pink": _at_top_speed(Pink, own_ramp=False), "mink": _at_top_speed(Mink)}
    print_table(_against("ros_dls_ik", peers) | json.loads(placo.splitlines()[-1]))

    robots = {"2 joints": Robot.load("2r"), "21": snake(21), "70": snake(70)}
    robots |= {f"70, {tips} tips": snake(70, tips) for tips in (2, 5, 10)} | {"arm_hand": Robot.load("arm_hand")}
    print_table(_with_memory("Panda", {name: (robot, Servo) for name, robot in robots.items()}))

    print_table({f"{joints}, {tips} tips": _many_tips(snake(joints, tips)) for joints, tips in _MANY_TIPS})

    scenes = {
        f"Self + {count} boxes" if count else "Self": (panda(), _guarded(count)) for count in (0, 5, 50, 100, 200)
    }
    print_table(_with_memory("No collisions", scenes))

    files = filter(None, os.environ.get("ROS_DLS_IK_MESH_ARMS", "").split(os.pathsep))
    arms = {"UR5e": vendor_ur5e()} | {Path(file).stem: Robot.load(file) for file in files}
    print_table({name: _self_collision(robot) for name, robot in arms.items()})


if __name__ == "__main__":  # in placo's own environment
    json.dump(_against("ros_dls_ik beside placo", {"placo": _at_top_speed(BarePlaco)}), sys.stdout)
