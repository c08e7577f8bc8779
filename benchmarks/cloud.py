"""An arm works in shelves that it knows only as 100,000 points with 2 mm of fresh noise.

A cloud comes 30 times a second, and one cloud late. In the columns "Camera" the robot is in the cloud too, as 10,000
more points, and a `Camera` takes it out. In "Points" the shelves' points are used as they are. The Panda and the UR5e
have the library's settings, at 1 kHz on the ideal plant (see `laws`).

The tip goes to 8 targets in a compartment, each in 2 s and to 2 mm. It is pushed at 0.25 m/s into a board, the back and
a side; "furthest stop" is the greatest distance that is left after a push. Then it is sent 200 mm along a board, with
its target inside that board. Pinocchio judges the distances, on the true shelves.

The steps are timed in a second run, with the clouds made beforehand, as the node gets them from its worker. The step
after each placing counts too. A free step is the median step with no cloud. The last row is from the first run, where
making the clouds in the thread that steps empties the processor's caches. To reach: no contact, stops within 60 mm, and
a 99th percentile under 10 free steps.
"""

import gc
import itertools
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.loop import DT, broken_limits, ideal_plant, moved
from benchmarks.referee import CrowdReferee
from benchmarks.robots import panda, vendor_ur5e
from benchmarks.table import print_table
from ros_dls_ik import Box, Camera, Points, Robot, Servo, Status
from ros_dls_ik.model.shapes import Shape, read_shapes
from ros_dls_ik.model.surfaces import surface_of

POINTS, ROBOT_POINTS, NOISE, INTERVAL = 100_000, 10_000, 0.002, 1 / 30
_KEPT = 24  # whole clouds, which is more than the processor's caches hold
_REACHED = 0.002  # m
# From the tip at home, in m: the shelves' front, their inner back and sides, and the boards.
_FRONT, _BACK, _SIDE, _BOARDS, _THICK = 0.12, 0.34, 0.33, (-0.42, -0.2, 0.42), 0.02
TARGETS = [(x, y, z) for x in (0.12, 0.19) for y, z in ((-0.13, -0.11), (0.13, -0.11), (0.13, 0.02), (-0.13, 0.02))]
PUSHES = [(0.0, 0.0, -0.25), (0.25, 0.0, 0.0), (0.0, 0.25, 0.0)]  # m/s, each from the middle
_MIDDLE = (0.17, 0.0, -0.05)
_SLIDE = ((0.17, -0.1, -0.23), (0.17, 0.1, -0.23))  # targets below the top of a board

Sensor = Callable[[np.ndarray, float], dict]  # from the joints and the time to obstacles


def shelves(robot: Robot) -> dict[str, Box]:
    tip, low, high = robot.pose(robot.home)[:3, 3], _BOARDS[0] - _THICK, _BOARDS[-1]
    corners = {f"board {z}": ((_FRONT, -_SIDE, z - _THICK), (_BACK, _SIDE, z)) for z in _BOARDS}
    corners["back"] = (_BACK, -_SIDE, low), (_BACK + _THICK, _SIDE, high)
    corners |= {f"side {y}": ((_FRONT, y, low), (_BACK + _THICK, y + _THICK, high)) for y in (-_SIDE - _THICK, _SIDE)}
    return {name: Box(np.subtract(b, a), tip + np.mean([a, b], axis=0)) for name, (a, b) in corners.items()}


class Surfaces:
    """Points all over some shapes, hidden or not, as several cameras together might give them."""

    def __init__(self, robot: Robot, shapes: Sequence[Shape], count: int, seed: int = 0) -> None:
        self._kinematics, self._random = robot.model.kinematics, np.random.default_rng(seed)
        self._links = [shape.link or robot.base for shape in shapes]
        triangles = [vertices[faces] for vertices, faces in map(surface_of, shapes)]
        areas = [
            np.linalg.norm(np.cross(each[:, 1] - each[:, 0], each[:, 2] - each[:, 0]), axis=1) for each in triangles
        ]
        total, self._points = sum(map(np.sum, areas)), []
        for shape, corners, area in zip(shapes, triangles, areas, strict=True):
            chosen = self._random.choice(len(area), round(count * area.sum() / total), p=area / area.sum())
            points = np.einsum("nk,nkx->nx", self._random.dirichlet((1, 1, 1), len(chosen)), corners[chosen])
            self._points.append(points @ shape.shape_in_link[:3, :3].T + shape.shape_in_link[:3, 3])

    def at(self, q: np.ndarray, noise: float = NOISE) -> np.ndarray:
        poses = self._kinematics.poses(q, self._links)
        points = np.concatenate([own @ p[:3, :3].T + p[:3, 3] for own, p in zip(self._points, poses, strict=True)])
        return points + noise * self._random.standard_normal(points.shape, np.float32)


def robot_surfaces(robot: Robot, count: int = ROBOT_POINTS) -> Surfaces:
    return Surfaces(robot, read_shapes(robot.model.description, "collision")[0], count)


def filtered(robot: Robot, seed: int) -> Sensor:
    scene, body = Surfaces(robot, [box.shape for box in shelves(robot).values()], POINTS, seed), robot_surfaces(robot)
    camera = Camera(robot)
    return lambda q, now: camera.see(np.r_[scene.at(q), body.at(q)], np.eye(4), q, now)


def unfiltered(robot: Robot, seed: int) -> Sensor:
    scene = Surfaces(robot, [box.shape for box in shelves(robot).values()], POINTS, seed)
    return lambda q, now: {"camera": Points(scene.at(q))}


class Tick(NamedTuple):
    q: np.ndarray
    velocity: np.ndarray
    flags: int
    cost: float  # s


class Watched:
    """An arm whose servo gets each of the sensor's clouds an interval after it was taken."""

    def __init__(self, servo: Servo, sensor: Sensor, q: np.ndarray | None = None) -> None:
        self.servo, self.plant, self._sensor = servo, ideal_plant(servo.robot.home if q is None else q), sensor
        self.ticks: list[Tick] = []
        self.placing: dict[int, float] = {}  # s for each cloud, by the tick that follows it
        self._next, self._due = sensor(self.plant.q, -INTERVAL), 0.0
        self._taken: tuple[np.ndarray, float] | None = None

    @property
    def tip(self) -> np.ndarray:
        return self.servo.robot.pose(self.plant.q)[:3, 3]

    def run(self, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
        """The condition is looked at with each cloud."""
        servo, end = self.servo, self.servo.time + seconds
        while servo.time < end:
            if servo.time >= self._due:
                if until():
                    return
                self._taken, self._due = (self.plant.q, servo.time), self._due + INTERVAL
                started = time.thread_time()
                servo.set_obstacles(self._next)
                self.placing[len(self.ticks)] = time.thread_time() - started
            elif self._taken and servo.time >= self._due - 0.5 * INTERVAL:
                self._next, self._taken = self._sensor(*self._taken), None
            measured = self.plant.measure()
            started = time.thread_time()
            out = servo.step(measured)
            cost = time.thread_time() - started
            self.plant.command(out.velocity)
            self.plant.advance(servo.period)
            self.ticks.append(Tick(self.plant.q, out.velocity, int(out.status), cost))

    def go_to(self, offset: Sequence[float], seconds: float = 2.0) -> bool:
        """From where the tip is at home. Whether it arrived."""
        target = moved(self.servo.robot.pose(self.servo.robot.home), offset)
        self.servo.command_pose(target)
        self.run(seconds, has_arrived := lambda: np.linalg.norm(self.tip - target[:3, 3]) < _REACHED)
        return bool(has_arrived())


def work(arm: Watched, targets: Sequence, pushes: Sequence) -> tuple[int, list[np.ndarray], float]:
    """How many targets were reached, the joints at the end of each push, and the share of the slide that was made."""
    reached, stops = sum(arm.go_to(target) for target in targets), []
    for push in pushes:
        arm.go_to(_MIDDLE)
        arm.servo.command_twist([*push, 0, 0, 0])
        arm.run(1.3)
        stops.append(arm.plant.q)
    arm.go_to(_MIDDLE)
    arm.go_to(_SLIDE[0], 0.8)
    start = arm.tip
    arm.go_to(_SLIDE[1], 1.0)
    return reached, stops, (arm.tip - start)[1] / (_SLIDE[1][1] - _SLIDE[0][1])


def cloud(
    robot: Robot, sensor: Sensor, targets: Sequence = TARGETS, pushes: Sequence = PUSHES, kept: int | None = None
) -> dict[str, float]:
    """Then once more with the first so many clouds ready, in turn: the node makes its own in another process."""
    clouds = []

    def keeping(q: np.ndarray, now: float) -> dict:
        clouds.append(seen := sensor(q, now))
        del clouds[kept or len(clouds) :]
        return seen

    arm, free = Watched(Servo(robot, DT), keeping), Watched(Servo(robot, DT), lambda *_: {})
    gc.disable()  # as in the node
    try:
        reached, stops, slid = work(arm, targets, pushes)
        ready = itertools.cycle(clouds)
        work(again := Watched(Servo(robot, DT), lambda *_: next(ready)), targets, pushes)
        work(free, targets, ())
    finally:
        gc.enable()
    positions, velocities, flags, beside = map(np.array, zip(*arm.ticks, strict=True))
    referee, usual = CrowdReferee(robot, shelves(robot)), np.median([tick.cost for tick in free.ticks])
    firsts, placing = zip(*list(again.placing.items())[1:], strict=True)
    costs = np.array([tick.cost for tick in again.ticks])
    return {
        "clouds": len(arm.placing),
        "least distance mm": 1e3 * referee.least_distance(positions),
        "furthest stop mm": 1e3 * max(map(referee.distance, stops)),
        f"targets reached, of {len(targets)}": reached,
        "slid, % of 200 mm in 1 s": 100 * slid,
        "broke a joint limit": int(bool(broken_limits(robot, positions, velocities))),
        "ticks OVERLOADED %": 100 * np.mean(flags & Status.OVERLOADED > 0),
        "free step, median us": 1e6 * usual,
        "median us": 1e6 * np.median(costs),
        "p99 us": 1e6 * np.quantile(costs, 0.99),
        "p99 / free median": np.quantile(costs, 0.99) / usual,
        "first step after placing a cloud, median us": 1e6 * np.median(costs[list(firsts)]),
        "placing a cloud, median us": 1e6 * np.median(placing),
        "placing a cloud, p99 us": 1e6 * np.quantile(placing, 0.99),
        "p99 us, with clouds made in the same thread": 1e6 * np.quantile(beside, 0.99),
    }


def main() -> None:
    robots, sensors = {"Panda": panda(), "UR5e": vendor_ur5e()}, {"Camera": filtered, "Points": unfiltered}
    print_table(
        {
            f"{name}, {kind}": cloud(robot, sensor(robot, seed), kept=_KEPT if sensor is unfiltered else None)
            for seed, (name, robot) in enumerate(robots.items())
            for kind, sensor in sensors.items()
        }
    )
