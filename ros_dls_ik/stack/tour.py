"""The demo's waypoints, for a robot that has no file of its own."""

from typing import Any

import numpy as np

from ..model.poses import Matrix
from ..model.robot import Robot

_BEYOND = 1.15  # times the longest reach seen
_SAMPLES = 300
_SWING = 0.5  # rad, or the share of its half range that a shorter joint moves
_LEG = 1.5  # s for a way as long as the reach
_DRIVE = {"ahead": (1.5, 0.0, 0.0), "ahead and left": (1.5, 1.0, 0.0), "left": (0.0, 1.0, 0.0)}  # m
_DRIVE_SPEED = 0.25  # m/s

_Leg = tuple[str, str, Matrix]  # its name, the tip, and where that goes from its start


def shared_joints(robot: Robot) -> set[int]:
    """The joints that move every tip."""
    return set.intersection(*(robot.model.kinematics.sources_moving(tip) for tip in robot.tips))


def _swung(robot: Robot, joints: set[int], sign: float) -> Matrix:
    low, high = robot.model.span
    swing = sign * _SWING * np.minimum(1.0, high - low) * np.isin(range(len(low)), list(joints))
    return np.clip(robot.home + swing, low + 0.05 * (high - low), high - 0.05 * (high - low))


def _offset(robot: Robot, q: Matrix, tip: str) -> Matrix:
    return (robot.pose(q, tip) - robot.pose(robot.home, tip))[:3, 3]


def _to_the_edge(robot: Robot) -> tuple[list[_Leg], float]:
    """The first tip goes out of reach, back, and to either side. Also a speed that suits the arm."""
    first, home = robot.tips[0], robot.home
    shoulder = robot.pose(home, robot.model.description.joints[robot.joint_names[0]].child)[:3, 3]
    ray = robot.pose(home, first)[:3, 3] - shoulder
    postures = np.random.default_rng(0).uniform(*robot.model.span, (_SAMPLES, len(home)))
    rays = [ray + _offset(robot, q, first) for q in postures]
    longest = max(rays, key=lambda way: float(np.linalg.norm(way)))
    reach, radius = float(np.linalg.norm(longest)), float(np.linalg.norm(ray))
    outward = ray * reach / radius if radius > 0.1 * reach else longest

    legs = [("beyond reach", first, _BEYOND * outward - ray), ("back inside", first, np.zeros(3))]
    for name, sign in (("one side", 1.0), ("other side", -1.0)):
        legs.append((name, first, _offset(robot, _swung(robot, {0, 1}, sign), first)))
    return legs, round(min(max(reach / _LEG, 0.01), 0.5), 3)


def tour(robot: Robot) -> dict[str, Any]:
    """Each finger, if there are any, bends; then the first tip goes to the edge of its reach, or leads the base."""
    first, shared = robot.tips[0], shared_joints(robot)
    legs: list[_Leg] = []
    for tip in robot.tips if len(robot.tips) > 1 else ():
        bent = _swung(robot, robot.model.kinematics.sources_moving(tip) - shared, 1.0)
        legs += [(f"bend {tip}", tip, _offset(robot, bent, tip)), (f"release {tip}", tip, np.zeros(3))]
    if robot.mobile:
        far, speed = [(name, first, np.array(way)) for name, way in _DRIVE.items()], _DRIVE_SPEED
    else:
        far, speed = _to_the_edge(robot)
    legs += [*far, ("start", first, np.zeros(3))]
    return {
        "version": 1,
        "speed": speed,
        "waypoints": [{"name": name, "tip": tip, "offset": way.round(4).tolist()} for name, tip, way in legs],
    }
