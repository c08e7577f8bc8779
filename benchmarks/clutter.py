"""What a step costs among shelves, a box, a cage and tables, with up to 21 obstacles.

The 105 problems are MotionBenchMaker's (https://github.com/KavrakiLab/motion_bench_maker), as VAMP gives them
(https://github.com/KavrakiLab/vamp). A Panda of 59 spheres heads straight for each goal's pose, for 2 s at 1 kHz, with
the library's or the node's settings (see `laws`). Self-collision is on, and the clearance is 5 mm.

Each run is made twice. It repeats exactly, so a step counts at the lesser of its two times. Costs are in free steps: a
free step is the median step of the same problem with no shapes. To reach: no problem shows `OVERLOADED`, and the median
of each problem is at most 4 free steps.
"""

import functools
import json
import time
from typing import Any

import numpy as np

from benchmarks.loop import DT
from benchmarks.robots import corpus_file
from benchmarks.table import print_table
from ros_dls_ik import Box, Cylinder, Robot, Servo, Status
from ros_dls_ik.control.settings import GENTLE_SETTINGS
from ros_dls_ik.model.poses import rigid

CLEARANCE = 0.005  # m; a start or a goal is only 8 mm from some obstacle
_TICKS = 2000


@functools.cache
def problems() -> tuple[Robot, list[dict[str, Any]]]:
    given = json.loads(corpus_file("../clutter/panda.json").read_text())
    urdf, srdf = (corpus_file(f"../clutter/panda.{kind}") for kind in ("urdf", "srdf"))
    return Robot.load(urdf, tip=given["tip"], srdf=srdf), given["problems"]


def scene_of(problem: dict[str, Any]) -> dict[str, Box | Cylinder]:
    placed = ((kind, size, rigid(pose[:3], pose[3:])) for kind, size, pose in problem["obstacles"])
    return {
        str(number): Box(size, pose) if kind == "box" else Cylinder(size[1], size[0], pose)
        for number, (kind, size, pose) in enumerate(placed)
    }


def go(problem: dict[str, Any], settings: dict[str, Any], is_guarded: bool = True) -> tuple[np.ndarray, int, float]:
    """Straight for the goal's pose. Returns each step's s, all the flags that showed, and the least distance."""
    robot = problems()[0]
    servo = Servo(robot, DT, self_collision=is_guarded, clearance=CLEARANCE, **settings)
    servo.set_obstacles(scene_of(problem) if is_guarded else {})
    servo.command_pose(robot.pose(problem["goal"]))
    q, costs, flags, least = np.array(problem["start"]), np.empty(_TICKS), 0, np.inf
    for tick in range(_TICKS):
        started = time.perf_counter()
        out = servo.step(q)
        costs[tick] = time.perf_counter() - started
        q, flags, least = q + out.velocity * DT, flags | int(out.status), min(least, out.distance)
    return costs, flags, least


def clutter(settings: dict[str, Any]) -> dict[str, float]:
    ratios, overloaded, frees = [], 0, []
    for problem in problems()[1]:
        runs = [go(problem, settings, is_guarded) for is_guarded in (True, False, True, False)]
        frees.append(np.median(np.minimum(runs[1][0], runs[3][0])))
        ratios.append(np.minimum(runs[0][0], runs[2][0]) / frees[-1])
        overloaded += bool(runs[0][1] & Status.OVERLOADED)
    medians = np.median(ratios, axis=1)
    return {
        "problems": len(ratios),
        "OVERLOADED": overloaded,
        "free step, us": 1e6 * np.median(frees),
        "median, in free steps": np.median(ratios),
        "mean": np.mean(ratios),
        "p99": np.quantile(ratios, 0.99),
        "median of the worst problem": medians.max(),
        "problems with a median over 4": (medians > 4.0).sum(),
    }


def main() -> None:
    print_table({"library": clutter({}), "node": clutter(GENTLE_SETTINGS)})
