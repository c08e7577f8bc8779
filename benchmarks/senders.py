"""Commands as people and policies send them, on the Panda, the UR5e and the SO-101.

Runs take turns through periods of 1 to 20 ms and through the library's and the node's settings (see `laws`). Each
figure is the worst of all runs. "rad/s^2 rms" is the acceleration of the worst joint, from positions 20 ms apart.

Deltas has 60 runs on each of the ideal, the lagging and the late plant (see `late`). The target is the present pose
plus a delta for 1.4 s, at 5 to 1000 Hz, and then the present pose plus nothing. The deltas add up to 30 to 150 mm, or a
third of that on the SO-101. To reach: a travel of at most 110% of their sum, and rest within the braking
distance + 15 mm.

The others have 40 runs a column, on the ideal plant. A hand draws a level circle of radius 0.1 m at 0.2 m/s, which
takes 0.4 m/s^2. Where that would need over 70% of a joint's acceleration limit, the hand is slower. The SO-101's circle
is a quarter of the size, at a quarter of the speed. In Hand and Gaps, half of the runs have stamps.

- Hand: poses at 60 to 90 Hz, with 1 or 2 mm and 2 or 4 mrad of noise, and 10 ms of jitter. The last 5 s of 7 are
  judged. To reach: 1 rad/s^2 rms for a still hand; for a moving one 1.5 rad/s^2 rms, 4 mm off the path and 150 ms of
  lag.
- Gaps: a clean stream at 72 Hz for 8 s is held up again and again, for 80 to 300 ms. In "lost", only the last sample of
  each hold-up arrives. To reach, when held up: never backward, 5 mm off the path, and 1.5 times the hand's speed.
- Chunks: timed paths come at 2 to 10 Hz, up to 100 ms late. Each has 10 to 50 points a second, and outlasts the next
  one's start by 0.5 s. They agree, or lie up to 5 mm apart. The SO-101 gets positions only. The last 4.5 s of 6 are
  judged. To reach: 1 mm from agreeing chunks, and no step in velocity.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from benchmarks.late import late_plant
from benchmarks.loop import FAULTS, Loop, ideal_plant, lagging_plant, moved, near_home, unit_vector, varied_loop
from benchmarks.robots import corpus_robot, panda, vendor_ur5e
from benchmarks.table import print_table
from ros_dls_ik import Robot

Figures = dict[str, float]
RADIUS, SPEED = 0.1, 0.2  # m and m/s of a hand's circle, on an arm of the Panda's size
_FEASIBLE = 0.7  # of the acceleration limits; a circle that needs more is drawn more slowly
_LOOK = 0.02  # s between the positions that speeds and accelerations are taken from


def _worst(rows: Iterable[Figures]) -> Figures:
    rows = list(rows)
    return {"runs": len(rows)} | {name: max(row[name] for row in rows) for name in rows[0]}


def deliver(loop: Loop, seconds: float, arrivals: np.ndarray, send: Callable[[int], Any]) -> None:
    """Call `send` with each index, just before the first step after its arrival."""
    order = list(np.argsort(arrivals, kind="stable")[::-1])

    def send_due(now: float) -> None:
        while order and arrivals[order[-1]] <= now + 1e-9:
            send(order.pop())

    loop.run(seconds, send_due)


def _trace(loop: Loop, start: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From `start` on: the times, the joints and the tip's positions."""
    ticks = np.arange(round(start / loop.period), len(loop.positions), round(_LOOK / loop.period))
    joints = np.array(loop.positions)[ticks]
    return ticks * loop.period, joints, np.array([loop.robot.pose(q)[:3, 3] for q in joints])


def _shake(joints: np.ndarray) -> float:
    """The worst joint's rms acceleration."""
    return np.sqrt((np.diff(joints, 2, axis=0) ** 2).mean(axis=0)).max() / _LOOK**2


def _mishaps(loop: Loop) -> Figures:
    return {"faults or broken limits": bool(loop.flags & FAULTS or loop.broken_limits())}


class Circle:
    """Level, from the tip's pose. The hand takes a second to get up to speed."""

    def __init__(self, loop: Loop, random: np.random.Generator) -> None:
        self.start, self.scale = loop.robot.pose(loop.plant.q), 1.0 if len(loop.plant.q) >= 6 else 0.25
        self.radius, self.speed = self.scale * RADIUS, self.scale * SPEED
        self._out = np.r_[self.start[:2, 3], 0.0] / np.linalg.norm(self.start[:2, 3]) * (-1.0 if self.scale == 1 else 1)
        self._along = np.cross(self._out, (0, 0, 1)) * random.choice([-1.0, 1.0])
        self._centre = self.start[:3, 3] - self.radius * self._out
        self.speed *= min(1.0, np.sqrt(_FEASIBLE / self._load(loop)))

    def _load(self, loop: Loop) -> float:
        """The greatest share of its acceleration limit that a joint needs, once round."""
        robot, path, rows = loop.robot, [loop.plant.q], 6 if self.scale == 1.0 else 3
        for time in np.arange(0.0, 4.0, 0.05):
            step = np.r_[(self.pose(time) - robot.pose(path[-1]))[:3, 3], 0, 0, 0]
            path.append(path[-1] + np.linalg.pinv(robot.jacobian(path[-1])[:rows]) @ step[:rows])
        limits = robot.limits.acceleration * loop.servo.settings.acceleration_scale
        return (np.abs(np.diff(path, 2, axis=0)) / 0.05**2 / limits).max()

    def angle(self, time: Any) -> Any:
        return self.speed / self.radius * np.where(time < 1.0, 0.5 * np.maximum(time, 0.0) ** 2, time - 0.5)

    def pose(self, time: float) -> np.ndarray:
        angle = self.angle(time)
        return moved(self.start, self.radius * ((np.cos(angle) - 1.0) * self._out + np.sin(angle) * self._along))

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For positions from the start on: the angle of each, and its m off the circle."""
        x, y, z = ((points - self._centre) @ np.array([self._out, self._along, (0, 0, 1)]).T).T
        return np.unwrap(np.arctan2(y, x)), np.hypot(np.hypot(x, y) - self.radius, z)


def deltas(robot: Robot, seed: int, runs: int = 60, plant: Any = ideal_plant) -> Figures:
    random, rows = np.random.default_rng(seed), []
    for run in range(runs):
        loop = varied_loop(robot, near_home(robot, random, 0.1), run, plant)
        rate = min(random.choice([5, 10, 20, 50, 100, 250, 1000]), 1 / loop.period)
        total = random.uniform(0.2, 1.0) * (0.15 if len(loop.plant.q) >= 6 else 0.05)
        way, count, start = unit_vector(random), round(1.4 * rate), robot.pose(loop.plant.q)

        def send(index: int, loop: Loop = loop, delta: Any = way * total / count, count: int = count) -> None:
            loop.servo.command_pose(moved(robot.pose(loop.plant.measure()), delta * (index < count)))

        deliver(loop, 5.0, np.arange(0.0, 5.0, 1 / rate), send)
        times, _, points = _trace(loop, 0.0)
        ended = round(1.4 / loop.period)
        velocity, limits = loop.velocities[ended], robot.limits.acceleration * loop.servo.settings.acceleration_scale
        speed = np.linalg.norm(robot.jacobian(loop.positions[ended])[:3] @ velocity)
        braking = speed * (0.5 * np.max(np.abs(velocity) / limits) + getattr(loop.plant, "late_by", 0.0))
        after = np.linalg.norm(points[times >= 1.4] - robot.pose(loop.positions[ended])[:3, 3], axis=1).max()
        row = {
            "travel, % of the sum": 100 * np.linalg.norm(points - start[:3, 3], axis=1).max() / total,
            "past the braking distance, mm": 1e3 * (after - braking),
            "motion in the last second, mm": 1e3 * np.linalg.norm(np.ptp(points[times > 4.0], axis=0)),
        }
        rows.append(row | _mishaps(loop))
    return _worst(rows)


def hand(robot: Robot, seed: int, runs: int = 40, is_still: bool = False) -> Figures:
    random, rows = np.random.default_rng(seed), []
    for run in range(runs):
        loop = varied_loop(robot, near_home(robot, random, 0.1), run)
        rate, noise = random.uniform(60, 90), random.choice([1e-3, 2e-3])
        circle, taken = Circle(loop, random), np.arange(0.0, 7.0, 1 / rate)
        noises = random.normal(size=(len(taken), 6)) * np.repeat([noise, 2 * noise], 3)

        def send(index: int, loop=loop, circle=circle, taken=taken, noises=noises, is_stamped=run % 4 < 2) -> None:
            pose = moved(circle.pose(0.0 if is_still else taken[index]), noises[index])
            loop.servo.command_pose(pose, stamp=taken[index] if is_stamped else None)

        deliver(loop, 7.0, taken + random.uniform(0.0, 0.01, len(taken)), send)
        times, joints, points = _trace(loop, 0.0)
        angles, off = circle.locate(points)
        judged = times > 2.0
        row = {"rad/s^2 rms": _shake(joints[judged]), "mm off the path": 1e3 * off[judged].max()}
        if not is_still:
            row["lag ms"] = 1e3 * (circle.angle(times) - angles)[judged].mean() * circle.radius / circle.speed
        rows.append(row | _mishaps(loop))
    return _worst(rows)


def gaps(robot: Robot, seed: int, runs: int = 40, is_lost: bool = False) -> Figures:
    random, rows = np.random.default_rng(seed), []
    for run in range(runs):
        loop = varied_loop(robot, near_home(robot, random, 0.1), run)
        circle, taken, time = Circle(loop, random), np.arange(0.0, 8.0, 1 / 72), 1.5
        arrivals = taken.copy()
        while time < 8.0:
            gap = random.uniform(0.08, 0.3)
            arrivals[(taken >= time) & (taken < time + gap)] = time + gap
            time += gap + random.uniform(0.05, 1.5)
        if is_lost:
            arrivals[:-1][np.diff(arrivals) == 0.0] = np.inf

        def send(index: int, loop=loop, circle=circle, taken=taken, is_stamped=run % 4 < 2) -> None:
            loop.servo.command_pose(circle.pose(taken[index]), stamp=taken[index] if is_stamped else None)

        deliver(loop, 8.0, arrivals, send)
        points = _trace(loop, 0.0)[2]
        angles, off = circle.locate(points)
        row = {
            "backward mm": 1e3 * circle.radius * (np.maximum.accumulate(angles) - angles).max(),
            "mm off the path": 1e3 * off.max(),
            "times the hand's speed": np.linalg.norm(np.diff(points, axis=0), axis=1).max() / _LOOK / circle.speed,
        }
        rows.append(row | _mishaps(loop))
    return _worst(rows)


def chunks(robot: Robot, seed: int, runs: int = 40, disagreement: float = 0.0) -> Figures:
    random, rows = np.random.default_rng(seed), []
    for run in range(runs):
        loop = varied_loop(robot, near_home(robot, random, 0.1), run)
        rate, spacing = random.uniform(2, 10), 1 / random.uniform(10, 50)
        circle, starts = Circle(loop, random), np.arange(0.0, 6.0, 1 / rate)

        def send(index: int, loop=loop, circle=circle, starts=starts, spacing=spacing, rate=rate) -> None:
            times = starts[index] + np.arange(0.0, 1 / rate + 0.5, spacing)
            shift = 0.5 * disagreement * unit_vector(random)
            poses = np.array([moved(circle.pose(time), shift) for time in times])
            loop.servo.command_trajectory(times, poses if circle.scale == 1.0 else poses[:, :3, 3])

        deliver(loop, 6.0, starts + random.uniform(0.0, 0.1, len(starts)), send)
        times, joints, points = _trace(loop, 1.5)
        errors = np.linalg.norm(points - [circle.pose(time)[:3, 3] for time in times], axis=1)
        ticks = range(round(1.5 / loop.period), len(loop.velocities) - 1)
        speeds = np.array([robot.jacobian(loop.positions[tick])[:3] @ loop.velocities[tick + 1] for tick in ticks])
        row = {
            "mm from where it is due": 1e3 * errors.max(),
            "tip's peak m/s^2": np.linalg.norm(np.diff(speeds, axis=0), axis=1).max() / loop.period,
            "rad/s^2 rms": _shake(joints),
        }
        rows.append(row | _mishaps(loop))
    return _worst(rows)


def main() -> None:
    robots = {"Panda": panda(), "UR5e": vendor_ur5e(), "SO-101": corpus_robot("so101.urdf")}
    plants = {"ideal": ideal_plant, "lagging": lagging_plant, "late": late_plant}
    variants: list[tuple[Callable[..., Figures], dict[str, dict[str, Any]]]] = [
        (deltas, {name: {"plant": plant} for name, plant in plants.items()}),
        (hand, {"still": {"is_still": True}}),
        (hand, {"moving": {}}),
        (gaps, {"held up": {}, "lost": {"is_lost": True}}),
        (chunks, {"agreeing": {}, "5 mm apart": {"disagreement": 0.005}}),
    ]
    for scenario, kinds in variants:
        print(f"\n{scenario.__name__}")
        print_table(
            {f"{name}, {kind}": scenario(robot, 0, **kinds[kind]) for name, robot in robots.items() for kind in kinds}
        )
