"""Something comes at an arm that is told to go toward it, by a twist, a pose or a jog.

A ball of 60 mm radius comes at 0.1 to 1 m/s and never stops. It is reported at 30 Hz with 0.5 mm of noise: without its
velocity ("estimated"), with it ("given"), or as 1,500 points ("cloud"). The Panda and the six-axis arm of
`test/arm6.urdf` take turns. In "other arm" the servo has the left arm of `dual_arm`. The right arm follows a twist of
0.1 to 1 m/s toward it and sees nothing, and its joints are reported at 30 Hz.

A column has 100 runs of up to 4 s, with the library's or the node's settings (see `laws`). The period is 1 to 20 ms,
and the robot is 0 or 30 ms late. A run whose ball would start within 0.3 m of the arm is skipped, and counts as not
met. The figures are the speed at which the arm's own motion closes the gap when the two meet. To reach: zero.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import coal
import numpy as np
import pinocchio as pin

from benchmarks.loop import PERIODS, Loop, moved, near_home, unit_vector
from benchmarks.referee import PairReferee
from benchmarks.robots import panda
from benchmarks.table import print_table
from benchmarks.turning import six_axes
from ros_dls_ik import Points, Robot, Servo, Sphere
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.settings import GENTLE_SETTINGS

FRAME = 1 / 30  # s between reports
KINDS = ("estimated", "given", "cloud")
_RADIUS = 0.06  # m, of the ball
_LONGEST = 4.0  # s
_NOISE = 5e-4  # m, of a report
Others = Callable[[float], Any]  # where the other thing is at a time


def _loop(robot: Robot, q: np.ndarray, settings: dict[str, Any], random: np.random.Generator) -> Loop:
    period, plant = float(random.choice(PERIODS)), functools.partial(Plant, delay=random.choice([0.0, 0.03]))
    return Loop(functools.partial(Servo, period=period, **settings), robot, q, plant, period)


def _send_toward(loop: Loop, way: np.ndarray, random: np.random.Generator) -> None:
    speed, q = random.uniform(0.1, 0.6), loop.plant.q
    match random.integers(3):
        case 0:
            loop.servo.command_twist(np.r_[speed * way, 0, 0, 0])
        case 1:
            loop.servo.command_pose(moved(loop.robot.pose(q), speed * way))
        case _:
            loop.servo.command_joint_velocities(np.linalg.pinv(loop.robot.jacobian(q)[:3], 0.05) @ (speed * way))


def _speed_at_contact(loop: Loop, report: Others, gap: Callable[[np.ndarray, float], float]) -> float | None:
    """The m/s at which the arm's own motion closes the gap when that is gone. None if they never meet."""
    reported, looked = -FRAME, 0.0
    for now in np.arange(0.0, _LONGEST, loop.period):
        if now >= reported + FRAME:
            report(now)
            reported += FRAME
        loop.run(loop.period)
        if now >= looked:
            room = gap(loop.positions[-1], now + loop.period)
            if room <= 0.0:
                return (gap(loop.positions[-2], now + loop.period) - room) / loop.period
            looked = now + room / 4.0  # nothing here closes at 4 m/s
    return None


def ball(robot: Robot, kind: str, settings: dict[str, Any], random: np.random.Generator) -> float | None:
    referee, q, way = _ball_referee(robot), near_home(robot, random, 0.3), unit_vector(random)
    way[2] = abs(way[2]) * 0.5
    way /= np.linalg.norm(way)
    start, velocity = robot.pose(q)[:3, 3] + random.uniform(0.5, 1.0) * way, -random.uniform(0.1, 1.0) * way
    if referee.gap(q, start) < 0.3:
        return None
    loop = _loop(robot, q, settings, random)

    def report(now: float) -> None:
        centre = start + now * velocity + random.normal(size=3) * _NOISE
        if kind == "cloud":
            surface = random.normal(size=(1500, 3))
            shape: Any = Points(centre + _RADIUS * surface / np.linalg.norm(surface, axis=1, keepdims=True))
        else:
            shape = Sphere(_RADIUS, centre, velocity=velocity if kind == "given" else None)
        loop.servo.set_obstacles({"ball": shape})

    _send_toward(loop, way, random)
    return _speed_at_contact(loop, report, lambda q, now: referee.gap(q, start + now * velocity))


@functools.cache
def _ball_referee(robot: Robot) -> PairReferee:
    return PairReferee(robot, pin.GeometryObject("ball", 0, pin.SE3.Identity(), coal.Sphere(_RADIUS)))


@functools.cache
def _two_arms() -> tuple[Robot, Robot, PairReferee]:
    left, right = (Robot.load("dual_arm", tip=f"{side}_tool") for side in ("left", "right"))
    return left, right, PairReferee(left)


def other_arm(settings: dict[str, Any], random: np.random.Generator) -> float | None:
    left, right, referee = _two_arms()
    ours, theirs = left.home.copy(), right.home.copy()
    outward = np.sign(left.pose(ours)[1, 3] - right.pose(theirs)[1, 3]) * np.sign(left.jacobian(ours)[1, 0])
    ours[0] += outward * random.uniform(0.3, 1.0)
    theirs[0] -= outward * random.uniform(0.3, 1.0)
    way = right.pose(theirs)[:3, 3] - left.pose(ours)[:3, 3]
    way /= np.linalg.norm(way)
    blind = Loop(functools.partial(Servo, period=0.005), right, theirs, period=0.005)
    blind.servo.command_twist(np.r_[-random.uniform(0.1, 1.0) * way, 0, 0, 0])
    blind.run(_LONGEST + 0.1)
    path, loop = np.array(blind.positions), _loop(left, ours, settings | {"self_collision": True}, random)

    def others(now: float) -> dict[str, float]:
        tick, share = divmod(now / 0.005, 1.0)
        joints = path[int(tick)] + share * (path[int(tick) + 1] - path[int(tick)])
        return dict.fromkeys(left.model.kinematics.sources, 0.0) | dict(zip(right.joint_names, joints, strict=True))

    _send_toward(loop, way, random)
    return _speed_at_contact(
        loop,
        lambda now: loop.servo.set_other_joints(others(now)),
        lambda q, now: referee.gap(np.r_[q, list(others(now).values())[len(q) :]]),
    )


def summary(speeds: list[float | None]) -> dict[str, float]:
    met = np.array([speed for speed in speeds if speed is not None])
    return {"runs": len(speeds), "met": len(met), "over 1 mm/s": (met > 1e-3).sum(), "most mm/s": 1e3 * met.max()}


def main() -> None:
    random, table = np.random.default_rng(0), {}
    for limits, settings in {"library": {}, "node": GENTLE_SETTINGS}.items():
        for kind in KINDS:
            robots = itertools.islice(itertools.cycle((panda(), six_axes())), 100)
            table[f"{kind}, {limits}"] = summary([ball(robot, kind, settings, random) for robot in robots])
        table[f"other arm, {limits}"] = summary([other_arm(settings, random) for _ in range(100)])
    print_table(table)
