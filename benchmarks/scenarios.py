"""Closed-loop scenarios at 1 kHz. Each takes a law and returns its figures; `laws.py` defines them."""

import itertools
from typing import Any

import numpy as np

from benchmarks.loop import (
    DT,
    FAULTS,
    Loop,
    along_and_off,
    angle_between,
    ideal_plant,
    lagging_plant,
    moved,
    near_home,
    unit_vector,
)
from benchmarks.robots import HOME, READY, SHOULDER, corpus_robot, panda
from ros_dls_ik import Robot, Servo, solve_ik
from ros_dls_ik.control.settings import GENTLE_SETTINGS

Figures = dict[str, float]
WRIST_SINGULAR = np.array([0.0, -1.2, 1.6, -1.2, 0.0, 0.0])


def _loop(law: Any, robot: Robot, q: np.ndarray, plant: Any, period: float) -> Loop:
    """At any period but the usual one, the law is told it."""
    return Loop(law if period == DT else lambda robot: law(robot, period), robot, q, plant, period)


def reach(law: Any, seed: int, runs: int = 30) -> Figures:
    random, lost, broken = np.random.default_rng(seed), 0, 0
    for run in range(runs):
        robot = panda(("home", "ready")[run % 2])
        loop, start = Loop(law, robot, robot.home), robot.pose(robot.home)
        ray = start[:3, 3] - SHOULDER
        way = ray * (random.uniform(0.7, 1.5) / np.linalg.norm(ray) - 1.0)
        duration = random.uniform(1.5, 6.0)

        def command(time: float, loop=loop, start=start, way=way, duration=duration) -> None:
            share = 0.5 - 0.5 * np.cos(2 * np.pi * min(time / duration, 1.0))
            loop.servo.command_pose(moved(start, share * way))

        loop.run(duration + 2.0, command)
        lost += loop.error_to(start)[0] > 1e-4 or np.linalg.norm(loop.plant.q - robot.home) > 0.01
        broken += bool(loop.broken_limits())
    return {"lost %": 100 * lost / runs, "broken": broken}


def hold(law: Any, seed: int, runs: int = 30, plant: Any = ideal_plant, period: float = DT) -> Figures:
    random, robot, shakes, returned, broken = np.random.default_rng(seed), panda(), [], 0, 0
    for _ in range(runs):
        loop, start, direction = _loop(law, robot, READY, plant, period), robot.pose(READY), unit_vector(random)
        direction[0] = abs(direction[0])
        loop.servo.command_pose(moved(start, SHOULDER + random.uniform(1, 2) * direction - start[:3, 3]))
        loop.run(3.5)
        shakes.append(loop.peak_acceleration(loop.run(0.5), 1 if plant is ideal_plant else 20))
        loop.servo.command_pose(start)
        loop.run(5.0)
        returned += loop.error_to(start)[0] <= 1e-3
        broken += bool(loop.broken_limits())
    return {"worst shake rad/s^2": max(shakes), "returned %": 100 * returned / runs, "broken": broken}


def line(law: Any, seed: int, runs: int = 60, plant: Any = ideal_plant, period: float = DT) -> Figures:
    """Percentiles are over each run's worst sample."""
    random, robot, rows, broken, faults = np.random.default_rng(seed), panda(), [], 0, 0
    for run in range(runs):
        q = READY + random.uniform(-0.4, 0.4, 7)
        twist = np.roll(np.r_[unit_vector(random), 0, 0, 0], 3 * (run % 2))
        twist *= random.uniform(*((0.05, 0.25), (0.3, 1.0))[run % 2])
        loop, every = _loop(law, robot, q, plant, period), round(0.01 / period)
        for seconds, sign in ((5.0, 1), (2.0, -1)):
            loop.run(seconds, lambda _, loop=loop, twist=sign * twist: loop.servo.command_twist(twist), every)
        time, metres, degrees = along_and_off(loop.poses(every=every), robot.pose(q), twist).T
        rows.append((1e3 * metres.max(), degrees.max(), time[50] / 0.5, (time[500] - time[-1]) / 2.0))
        broken, faults = broken + bool(loop.broken_limits()), faults + bool(loop.flags & FAULTS)
    millimetres, degrees, out, back = np.array(rows).T
    return {
        "p95 mm": np.quantile(millimetres, 0.95),
        "p95 deg": np.quantile(degrees, 0.95),
        "worst mm": millimetres.max(),
        "progress out %": 100 * np.median(out),
        "progress back %": 100 * np.median(back),
        "faults": faults,
        "broken": broken,
    }


def lagging_line(law: Any, seed: int, runs: int = 60) -> Figures:
    return line(law, seed, runs, lagging_plant)


def gentle_line(robot: Robot, seed: int, runs: int = 60) -> Figures:
    """Translations for 8 s at 250 Hz, with the node's settings: a quarter of the acceleration limits."""
    random, millimetres, broken = np.random.default_rng(seed), [], 0
    for _ in range(runs):
        q, twist = near_home(robot, random, 0.3), np.r_[unit_vector(random) * random.uniform(0.05, 0.25), 0, 0, 0]
        loop = Loop(lambda robot: Servo(robot, 0.004, **GENTLE_SETTINGS), robot, q, period=0.004)
        loop.servo.command_twist(twist)
        loop.run(8.0)
        way = loop.poses(every=10)[:, :3, 3] - robot.pose(q)[:3, 3]
        millimetres.append(1e3 * np.linalg.norm(np.cross(way, twist[:3]), axis=1).max() / np.linalg.norm(twist))
        broken += bool(loop.broken_limits())
    shares = {"median mm": 0.5, "p90 mm": 0.9, "worst mm": 1.0}
    return {name: np.quantile(millimetres, share) for name, share in shares.items()} | {"broken": broken}


def lagging_hold(law: Any, seed: int, runs: int = 30) -> Figures:
    return hold(law, seed, runs, lagging_plant)


def straight(law: Any) -> Figures:
    robot = Robot.load("2r")
    pushed, sent = Loop(law, robot, np.zeros(2)), Loop(law, robot, np.zeros(2))
    pushed.servo.command_twist(np.array([-0.1, 0, 0, 0, 0, 0]))
    pushed.run(3.0)
    target = moved(robot.pose(np.zeros(2)), (-0.5, 0, 0))
    sent.servo.command_pose(target)
    sent.run(1.5)
    return {
        "twist travel mm": 1e3 * (2.0 - robot.pose(pushed.plant.q)[0, 3]),
        "pose error at 1.5 s mm": 1e3 * sent.error_to(target)[0],
        "broken": bool(pushed.broken_limits()) + bool(sent.broken_limits()),
    }


def step(law: Any, period: float = DT) -> Figures:
    robot, overshoot, settled, broken = panda(), 0.0, 0.0, 0
    for direction in np.vstack([np.eye(3), -np.eye(3)]):
        loop, target = _loop(law, robot, READY, ideal_plant, period), moved(robot.pose(READY), 0.2 * direction)
        loop.servo.command_pose(target)
        errors = loop.poses(loop.run(2.0), every=2)[:, :3, 3] - target[:3, 3]
        overshoot = max(overshoot, (errors @ direction).max())
        settled = max(settled, 2 * period * (1 + np.flatnonzero(np.linalg.norm(errors, axis=1) > 1e-3)[-1]))
        broken += bool(loop.broken_limits())
    return {"overshoot mm": 1e3 * overshoot, "settled s": settled, "broken": broken}


def target_poses(seed: int, runs: int, spread: float) -> list[np.ndarray]:
    robot, random = panda("home"), np.random.default_rng(seed)
    low, high = np.maximum(robot.limits.lower, HOME - spread), np.minimum(robot.limits.upper, HOME + spread)
    return [robot.pose(q) for q in random.uniform(low, high, (runs, 7))]


def is_at(loop: Loop, target: np.ndarray) -> bool:
    metres, radians = loop.error_to(target)
    return metres <= 1e-3 and radians <= np.radians(0.5)


def _go_to(law: Any, target: np.ndarray, period: float = DT) -> Loop:
    loop = _loop(law, panda("home"), HOME, ideal_plant, period)
    loop.servo.command_pose(target)
    for _ in range(10):
        loop.run(0.5)
        if is_at(loop, target):
            break
    return loop


def far_targets(law: Any, seed: int, runs: int, period: float = DT) -> Figures:
    """The full-range half of `targets`, with how far the tip strays from the straight way there."""
    rows = []
    for target in target_poses(seed, runs, np.inf):
        loop = _go_to(law, target, period)
        points = loop.poses(every=round(0.05 / period))[:, :3, 3]
        start = loop.robot.pose(HOME)[:3, 3]
        way = target[:3, 3] - start
        nearest = start + np.clip((points - start) @ way / (way @ way), 0.0, 1.0)[:, None] * way
        rows.append((is_at(loop, target), np.linalg.norm(points - nearest, axis=1).max(), bool(loop.broken_limits())))
    reached, strays, broken = np.array(rows).T
    return {"reached %": 100 * reached.mean(), "median detour mm": 1e3 * np.median(strays), "broken": broken.sum()}


def targets(law: Any, seed: int, runs: int = 200) -> Figures:
    figures, broken = {}, 0
    for name, spread in (("full range %", np.inf), ("within 1 rad %", 1.0)):
        reached = 0
        for target in target_poses(seed, runs, spread):
            loop = _go_to(law, target)
            reached += is_at(loop, target)
            broken += bool(loop.broken_limits())
        figures[name] = 100 * reached / runs
    return figures | {"broken": broken}


def circle(start: np.ndarray, time: float) -> np.ndarray:
    """0.1 m of radius at 0.25 m/s."""
    return moved(start, (0.0, 0.1 * np.sin(2.5 * time), 0.1 * (np.cos(2.5 * time) - 1.0)))


def stream(law: Any, rates: tuple[int, ...] = (1000, 30, 10)) -> Figures:
    robot, figures, broken = panda(), {}, 0
    start = robot.pose(READY)
    for rate in rates:
        loop, sent = Loop(law, robot, READY), []

        def command(time: float, loop=loop, sent=sent) -> None:
            sent.append(circle(start, time))
            loop.servo.command_pose(sent[-1])

        loop.run(5.0 + DT, command, every=1000 / rate)
        judged = range(1500, 5000, 3)
        errors = [robot.pose(loop.positions[tick])[:3, 3] - circle(start, tick * DT)[:3, 3] for tick in judged]
        figures[f"{rate} Hz mm"] = 1e3 * np.linalg.norm(errors, axis=1).max()
        figures[f"{rate} Hz rad/s^2"] = loop.peak_acceleration(slice(1500, 5000))
        if rate == 30:
            heading = (circle(start, 5.0 + 1e-6) - circle(start, 5.0))[:3, 3] / 0.25e-6
            braking = 0.5 * 0.25 * np.max(np.abs(loop.velocities[-1]) / robot.limits.acceleration)
            beyond = (loop.poses(loop.run(1.5), every=2)[:, :3, 3] - sent[-1][:3, 3]) @ heading
            figures["halt: past allowance mm"] = 1e3 * (beyond.max() - braking - 0.25 / rate)
            figures["halt: final error mm"] = 1e3 * loop.error_to(sent[-1])[0]
        broken += bool(loop.broken_limits())
    return figures | {"broken": broken}


def predicted_stream(law: Any) -> Figures:
    return stream(lambda robot: law(robot, stream_prediction=True))


def _wrist_start(robot: Robot, miss: float, turns_first: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The joints at the start of the path, and its twist. The miss is turned in at the singularity, or at the start."""
    jacobian = robot.jacobian(WRIST_SINGULAR)
    twist = np.r_[0.03, 0.03, 0.0, -0.2 * jacobian[3:, 4]]
    lost = np.cross(jacobian[3:, 3], jacobian[3:, 4])  # the axis that the wrist cannot turn about
    first, second = (np.r_[0, 0, 0, miss * lost], -2.0 * twist)[:: 1 if turns_first else -1]
    start = moved(moved(robot.pose(WRIST_SINGULAR), first), second)
    return solve_ik(robot, start, WRIST_SINGULAR + 0.4 * np.eye(6)[4], restarts=False).q, twist


def wrist(law: Any) -> Figures:
    robot, as_poses, as_twists, broken = corpus_robot("ur5.urdf", 15.0), [], {}, 0
    for miss in (0.0, 0.01, 0.1):
        q, twist = _wrist_start(robot, miss)
        start, led, pushed = robot.pose(q), Loop(law, robot, q), Loop(law, robot, q)
        led.run(4.0, lambda t, led=led, start=start, twist=twist: led.servo.command_pose(moved(start, twist * t)))
        for index, pose in enumerate(led.poses(every=10)):
            wanted = moved(start, twist * index * 10 * DT)
            as_poses.append((1e3 * np.linalg.norm((pose - wanted)[:3, 3]), np.degrees(angle_between(pose, wanted))))
        pushed.servo.command_twist(twist)
        pushed.run(4.0)
        time, metres, degrees = along_and_off(pushed.poses(every=10), start, twist).T
        as_twists[miss] = (100 * time[-1] / 4.0, 1e3 * metres.max(), degrees.max())
        broken += bool(led.broken_limits()) + bool(pushed.broken_limits())
    (millimetres, degrees), worst = np.max(as_poses, axis=0), np.max(list(as_twists.values()), axis=0)
    figures = {"poses mm": millimetres, "poses deg": degrees}
    figures |= {f"twist progress at {miss:g} rad %": row[0] for miss, row in as_twists.items()}
    return figures | {"twist mm": worst[1], "twist deg": worst[2], "broken": broken}


def any_wrist(law: Any, misses: int = 41) -> Figures:
    """Wrist's twist, for misses from -0.1 to 0.1 rad and either way of building the path."""
    robot, rows = corpus_robot("ur5.urdf", 15.0), []
    for miss, turns_first in itertools.product(np.linspace(-0.1, 0.1, misses), (True, False)):
        q, twist = _wrist_start(robot, miss, turns_first)
        loop = Loop(law, robot, q)
        loop.servo.command_twist(twist)
        loop.run(4.0)
        time, metres, degrees = along_and_off(loop.poses(every=20), robot.pose(q), twist).T
        rows.append((100 * time[-1] / 4.0, 1e3 * metres.max(), degrees.max(), bool(loop.broken_limits())))
    progress, millimetres, degrees, broken = np.array(rows).T
    return {"least progress %": progress.min(), "mm": millimetres.max(), "deg": degrees.max(), "broken": broken.sum()}


# The range that each figure must lie in. No scenario may break a limit.
_HOLD = {"worst shake rad/s^2": (0, 0.5), "returned %": (95, 100)}
_PROGRESS = dict.fromkeys(("progress out %", "progress back %"), (85, 105))
BARS = {
    "reach": {"lost %": (0, 0)},
    "hold": _HOLD,
    "line": {"p95 mm": (0, 1), "p95 deg": (0, 0.5), "worst mm": (0, 10), **_PROGRESS},
    "lagging_line": {"p95 mm": (0, 3), "worst mm": (0, 15)},
    "lagging_hold": _HOLD,
    "straight": {"twist travel mm": (250, 300), "pose error at 1.5 s mm": (0, 1)},
    "step": {"overshoot mm": (0, 1), "settled s": (0, 0.9)},
    "targets": {"full range %": (80, 100), "within 1 rad %": (99, 100)},
    "stream": {
        "1000 Hz mm": (0, 1),
        "30 Hz mm": (0, 15),
        "30 Hz rad/s^2": (0, 6),
        "halt: past allowance mm": (-np.inf, 0),
        "halt: final error mm": (0, 0.1),
    },
    "predicted_stream": {"1000 Hz mm": (0, 1), "30 Hz mm": (0, 10), "halt: past allowance mm": (-np.inf, 0)},
    "wrist": {
        "poses mm": (0, 3),
        "poses deg": (0, 1.5),
        **{f"twist progress at {miss} rad %": (90, 105) for miss in (0, 0.01, 0.1)},
        "twist mm": (0, 5),
        "twist deg": (0, 2),
    },
    "any_wrist": {"least progress %": (90, 105), "mm": (0, 5), "deg": (0, 2)},
}


def missed_bars(name: str, figures: Figures) -> list[str]:
    bars = BARS[name] | {"broken": (0, 0)}
    return [figure for figure, (low, high) in bars.items() if not low <= figures[figure] <= high]
