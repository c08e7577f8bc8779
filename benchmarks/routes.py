"""Routes are found by `plan`, and then followed in closed loop on the ideal plant.

1. Each problem of `clutter` (MotionBenchMaker's, as VAMP gives them) is planned to the goal's joints and to its pose,
   and followed at 250 Hz. "Reached" is within 1 mm and 0.5 degrees. `limit_margin` keeps the arm 0.01 rad from a
   joint's limit, so a route to a goal nearer than that ends short, and counts as "followed to a limit's margin". "No
   margin" sets it to 0. The UR5e, with its maker's meshes, gets the same scenes, and a posture at each goal's position
   where it has one. Pinocchio judges the distances, on the plant's joints. Lengths are in joint space. To reach: 99%,
   with half of the 5 mm clearance left.
2. `plan` and RoboPlan's RRT-Connect (https://github.com/open-planning/roboplan) take turns on the Panda's joint goals,
   three times each. RoboPlan's columns are its longest connections; 3 rad is its default. It keeps no clearance, and
   looks at an edge every 0.05 rad. Our times are for all of `plan`, with rounding and timing. Times are CPU times, of
   the searches that found a way. To reach: three times as fast as its search alone.
3. Far has 1,000 poses from anywhere in the Panda's range, with no obstacles, followed at 100 Hz. "Later than timed" is
   how much longer the arm takes than the route says. To reach: 99.5%.
"""

import functools
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.clutter import CLEARANCE, problems, scene_of
from benchmarks.loop import Loop, ideal_plant
from benchmarks.peers.rrt import rrt_way
from benchmarks.referee import CrowdReferee
from benchmarks.robots import HOME, panda, vendor_ur5e
from benchmarks.scenarios import is_at, target_poses
from benchmarks.table import print_table
from ros_dls_ik import Robot, Servo, Status, solve_ik
from ros_dls_ik.angles import wrapped
from ros_dls_ik.control.route import Route

PERIOD = 0.004
_SEEDS = 3  # of RoboPlan, for each problem
_STRIDES = (0.5, 1.0, 3.0)  # rad, its settings; the last is its default


class Problem(NamedTuple):
    robot: Robot
    start: np.ndarray
    goal: np.ndarray
    obstacles: dict[str, Any]


def standing(
    robot: Robot, q: Any, obstacles: Any = None, plant: Any = ideal_plant, period: float = PERIOD, **settings: Any
) -> Loop:
    """An arm that has had its first step."""
    loop = Loop(functools.partial(Servo, period=period, **settings), robot, q, plant, period)
    loop.servo.set_obstacles(obstacles or {})
    loop.run(period)
    return loop


def follow(loop: Loop, route: Route) -> float:
    """Until the arm has arrived or is blocked. Returns the s that it took."""
    loop.servo.command_route(route)
    return run_out(loop, 5.0 * route.times[-1] + 2.0)


def run_out(loop: Loop, most: float) -> float:
    began = loop.servo.time
    loop.run(loop.period)
    while not loop.out.status & (Status.REACHED | Status.BLOCKED) and loop.servo.time - began < most:
        loop.run(loop.period)
    return loop.servo.time - began


def length_of(postures: np.ndarray) -> float:
    return float(np.linalg.norm(np.diff(postures, axis=0), axis=1).sum())


def off_path(postures: Any, path: np.ndarray) -> float:
    """The furthest that any posture is from the straight pieces between a path's."""
    pieces, ways = np.diff(path, axis=0), np.asarray(postures)[:, None] - path[:-1]
    shares = np.clip((ways * pieces).sum(axis=2) / ((pieces * pieces).sum(axis=1) + 1e-30), 0.0, 1.0)
    return float(np.linalg.norm(ways - shares[..., None] * pieces, axis=2).min(axis=1).max())


def given_problems() -> list[Problem]:
    robot, given = problems()
    return [Problem(robot, np.array(each["start"]), np.array(each["goal"]), scene_of(each)) for each in given]


def _unwound(robot: Robot, q: np.ndarray) -> np.ndarray:
    near = robot.home + wrapped(q - robot.home)
    return np.where((near > robot.limits.lower) & (near < robot.limits.upper), near, q)


def problems_for(robot: Robot) -> Iterator[Problem]:
    """Each joint is within half a turn of home: a UR's shoulder has two turns of range, but cannot pass its base."""
    for seed, (given, _, goal, obstacles) in enumerate(given_problems()):
        clear = {"obstacles": obstacles, "self_collision": True, "clearance": 0.008, "random_seed": seed}
        start = solve_ik(robot, robot.pose(robot.home), **clear)
        end = solve_ik(robot, given.pose(goal)[:3, 3], max_iterations=2000, **clear)
        if start.converged and end.converged:
            yield Problem(robot, *(_unwound(robot, each.q) for each in (start, end)), obstacles)


def solve_all(given: list[Problem], as_poses: bool, **settings: Any) -> dict[str, Any]:
    rows, costs = [], []
    for robot, start, goal, obstacles in given:
        loop = standing(robot, start, obstacles, self_collision=True, clearance=CLEARANCE, **settings)
        target, started = robot.pose(goal), time.thread_time()
        route = loop.servo.plan(target) if as_poses else loop.servo.plan(joints=goal)
        costs.append(time.thread_time() - started)
        if route:
            seconds, positions = follow(loop, route), np.array(loop.positions)
            has_arrived = is_at(loop, target if as_poses else robot.pose(route.positions[-1]))
            gap = CrowdReferee(robot, obstacles).least_distance(positions) if obstacles else np.nan
            figures = length_of(route.positions), route.times[-1], seconds, off_path(positions[::5], route.positions)
            rows.append((has_arrived, bool(route.reason), bool(loop.broken_limits()), gap, *figures))
    arrived, short, broken, gaps, lengths, planned, taken, strayed = np.array(rows).T
    return {
        "problems": len(given),
        "reached": (arrived * (1 - short)).sum(),
        "followed to a limit's margin": (arrived * short).sum(),
        "broke a joint limit": broken.sum(),
        "least distance mm": 1e3 * gaps.min(),
        "plan, median ms": 1e3 * np.median(costs),
        "plan, p95 ms": 1e3 * np.quantile(costs, 0.95),
        "median length rad": np.median(lengths),
        "median s, as timed": np.median(planned),
        "median s, as followed": np.median(taken),
        "furthest off the route mrad": 1e3 * strayed.max(),
    }


def race() -> dict[str, dict[str, Any]]:
    """Problem by problem, so that the machine's noise is the same for both."""
    robot, given = problems()
    ours, theirs = [], {stride: [] for stride in _STRIDES}
    for each, problem in zip(given, given_problems(), strict=True):
        servo = standing(robot, problem.start, problem.obstacles, self_collision=True, clearance=CLEARANCE).servo
        for seed in range(_SEEDS):
            started = time.thread_time()
            route = servo.plan(joints=problem.goal)
            ours.append((time.thread_time() - started,) * 2 + (length_of(route.positions),) if route else None)
            for stride, rows in theirs.items():
                way = rrt_way(each, list(robot.joint_names), seed, 1.0, stride)
                rows.append(way and (way.searched, way.shortened, length_of(way.postures)))
    columns = {}
    for name, rows in {"ros_dls_ik": ours, **{f"RoboPlan, {each:g} rad": theirs[each] for each in _STRIDES}}.items():
        searched, shortened, lengths = np.array([row for row in rows if row]).T
        columns[name] = {
            "found in 1 s, %": 100 * len(lengths) / len(rows),
            "search alone, median ms": np.nan if rows is ours else 1e3 * np.median(searched),
            "with shortening, median ms": 1e3 * np.median(shortened),
            "with shortening, p95 ms": 1e3 * np.quantile(shortened, 0.95),
            "median length rad": np.median(lengths),
        }
    return columns


def far(seed: int = 0, runs: int = 1000) -> dict[str, float]:
    robot, rows = panda("home"), []
    for target in target_poses(seed, runs, np.inf):
        loop, started = standing(robot, HOME, period=0.01), time.thread_time()
        route = loop.servo.plan(target)
        cost = time.thread_time() - started
        late = follow(loop, route) - route.times[-1] if route else np.nan
        rows.append((is_at(loop, target), bool(loop.broken_limits()), cost, late))
    reached, broken, costs, late = np.array(rows).T
    return {
        "targets": runs,
        "reached %": 100 * reached.mean(),
        "broke a joint limit": broken.sum(),
        "plan, median ms": 1e3 * np.median(costs),
        "later than timed, median s": np.nanmedian(late),
    }


def main() -> None:
    given, other = given_problems(), list(problems_for(vendor_ur5e()))
    columns = {}
    for kind in ("joints", "poses"):
        columns[f"Panda, {kind}"] = solve_all(given, kind == "poses")
        columns[f"Panda, {kind}, no margin"] = solve_all(given, kind == "poses", limit_margin=0.0)
        columns[f"UR5e, {kind}"] = solve_all(other, kind == "poses")
    print_table(columns)
    print_table(race())
    print_table({"Far": far()})
