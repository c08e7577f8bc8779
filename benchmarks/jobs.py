"""Two hands, tool points and bounds, on the ideal plant and on the late one (see `late`).

A column has 200 runs at periods of 1 to 20 ms, half with the library's settings and half with the node's (see `laws`).
Each run is a new servo's first move.

- Two hands, on `dual_arm`: the right hand keeps its pose relative to the left. The left is led by a twist or a pose for
  3 s, led back for 0.8 s, and stopped. Every third run has a box in the right's way. Slip is the greatest change of
  that relative position. "Held back" is by a limit, that box or a singularity. To reach: a slip of 1 mm, and 3 mm when
  late.
- Turning, on the Panda and the UR5e: a twist or a pose turns the tool by 0.2 to 0.5 rad and back, about a tool point 50
  to 200 mm from the tip. Drift is how far that point moves, and "turn" is the share of the angle that is made. To
  reach: 0.5 mm of drift.
- Boxed, on those arms and the SO-101: the faces of the `workspace` are 5 to 200 mm from the start. A run has three
  random twists, poses or jogs that would go far, and a stop. Room is what is left to the bound. To reach: no run leaves
  it.
- Upright: the same under a `max_tilt` of 0.03 to 0.6 rad. The tool starts at up to half of that tilt.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.late import late_plant
from benchmarks.loop import FAULTS, Loop, ideal_plant, moved, near_home, unit_vector, varied_loop
from benchmarks.robots import corpus_robot, panda, vendor_ur5e
from benchmarks.table import print_table
from ros_dls_ik import Box, Robot, Status
from ros_dls_ik.model.poses import pose_from_rpy

Figures = dict[str, float]
RUNS = 200
_LOOK = 0.01  # s between the postures that are judged


def _judged(loop: Loop, measure: Callable[[np.ndarray], Any]) -> np.ndarray:
    return np.array([measure(q) for q in loop.positions[:: max(1, round(_LOOK / loop.period))]])


def _harm(loops: list[Loop]) -> Figures:
    return {
        "faults": sum(bool(loop.flags & FAULTS) for loop in loops),
        "broken": sum(bool(loop.broken_limits()) for loop in loops),
    }


def turning(robot: Robot, plant: Any, seed: int, runs: int = RUNS) -> Figures:
    random, drifts, turned, loops = np.random.default_rng(seed), [], [], []
    for run in range(runs):
        offset = np.r_[random.uniform(0.05, 0.2) * unit_vector(random), random.uniform(-np.pi, np.pi, 3)]
        loop = varied_loop(robot, near_home(robot, random, 0.3), run, plant, tool_offset=offset)
        tool = pose_from_rpy(offset[:3], offset[3:])
        start, turn = robot.pose(loop.plant.q) @ tool, np.r_[0, 0, 0, random.uniform(0.2, 0.5) * unit_vector(random)]
        for way in (1, -1, 0):
            if run % 4 < 2:
                loop.servo.command_twist(way * turn)
            else:
                loop.servo.command_pose(moved(start, max(way, 0) * turn))
            loop.run(1.0)
        poses = _judged(loop, lambda q, tool=tool: robot.pose(q) @ tool)
        drifts.append(1e3 * np.linalg.norm(poses[:, :3, 3] - start[:3, 3], axis=1).max())
        cosine = 0.5 * (np.einsum("kij,ij->k", poses[:, :3, :3], start[:3, :3]).min() - 1.0)
        turned.append(100 * np.arccos(cosine) / np.linalg.norm(turn))
        loops.append(loop)
    drift = {"twist: drift mm": max(drifts[0::4] + drifts[1::4]), "pose: drift mm": max(drifts[2::4] + drifts[3::4])}
    return drift | {"median turn %": np.median(turned)} | _harm(loops)


def two_hands(robot: Robot, plant: Any, seed: int, runs: int = RUNS) -> Figures:
    random, (leader, follower), rows, loops = np.random.default_rng(seed), robot.tips, [], []

    def grip(q: np.ndarray) -> np.ndarray:
        return np.linalg.inv(robot.pose(q, leader)) @ robot.pose(q, follower)

    for run in range(runs):
        loop = varied_loop(robot, near_home(robot, random, 0.25), run, plant)
        start, held, heading = robot.pose(loop.plant.q, leader), grip(loop.plant.q), unit_vector(random)
        twist = np.r_[random.uniform(0.05, 0.25) * heading, random.uniform(0, 0.6) * unit_vector(random)]
        if run % 3 == 0:
            twist[3:], centre = 0.0, robot.pose(loop.plant.q, follower)[:3, 3] + 0.22 * heading
            loop.servo.set_obstacles({"wall": Box((0.1, 0.1, 0.1), centre)})
        loop.servo.command_pose(held, follower, relative_to=leader)
        for seconds, way in ((3.0, 1), (0.8, -1)):
            if run % 4 < 2:
                loop.servo.command_twist(way * twist, tip=leader)
            else:
                loop.servo.command_pose(moved(start, max(way, 0) * 3.0 * twist), leader)
            loop.run(seconds)
        loop.servo.stop()
        loop.run(1.0)
        slips = _judged(loop, lambda q, held=held: np.linalg.norm((grip(q) - held)[:3, 3]))
        travel = _judged(loop, lambda q, start=start: np.linalg.norm((robot.pose(q, leader) - start)[:3, 3]))
        is_held_back = loop.flags & (Status.JOINT_LIMIT | Status.COLLISION | Status.DAMPED)
        rows.append((1e3 * slips.max(), 1e3 * travel.max(), bool(is_held_back)))
        loops.append(loop)
    slips, travel, held_back = np.array(rows).T
    figures = {"slip mm": slips.max(), "median travel mm": np.median(travel), "runs held back": held_back.sum()}
    return figures | _harm(loops)


def _push_about(loop: Loop, random: np.random.Generator) -> None:
    robot, servo = loop.robot, loop.servo
    for kind in random.integers(3, size=3):
        motion = np.r_[random.uniform(0.1, 0.6) * unit_vector(random), random.uniform(0, 1.5) * unit_vector(random)]
        if kind == 0:
            servo.command_twist(motion)
        elif kind == 1:
            servo.command_pose(moved(robot.pose(loop.plant.q), motion))
        else:
            servo.command_joint_velocities(random.uniform(-1, 1, len(robot.home)))
        loop.run(random.uniform(0.3, 1.5))
    servo.stop()
    loop.run(0.8)


def boxed(robot: Robot, plant: Any, seed: int, runs: int = RUNS) -> Figures:
    random, outside, loops = np.random.default_rng(seed), [], []
    for run in range(runs):
        q = near_home(robot, random, 0.4)
        box = robot.pose(q)[:3, 3] + [[-1], [1]] * random.uniform(0.005, 0.2, (2, 3))
        loops.append(loop := varied_loop(robot, q, run, plant, workspace=box.ravel()))
        _push_about(loop, random)
        outside.append(1e3 * ([[-1], [1]] * (_judged(loop, lambda q: robot.pose(q)[None, :3, 3]) - box)).max())
    return _left(outside, "mm") | _harm(loops)


def upright(robot: Robot, plant: Any, seed: int, runs: int = RUNS) -> Figures:
    random, outside, loops = np.random.default_rng(seed), [], []
    for run in range(runs):
        q, most = near_home(robot, random, 0.4), random.uniform(0.03, 0.6)
        axis = moved(robot.pose(q), np.r_[0, 0, 0, 0.5 * most * unit_vector(random)])[:3, 2]
        loops.append(loop := varied_loop(robot, q, run, plant, max_tilt=most, tilt_axis=axis))
        _push_about(loop, random)
        outside.append(np.degrees(np.arccos(min(_judged(loop, lambda q: robot.pose(q)[:3, 2]) @ axis)) - most))
    return _left(outside, "deg") | _harm(loops)


def _left(outside: list[float], unit: str) -> Figures:
    return {
        "runs that left": sum(worst > 0.0 for worst in outside),
        f"least room {unit}": -max(outside),
        f"median least room {unit}": -np.median(outside),
    }


def main() -> None:
    arms = {"Panda": panda, "UR5e": vendor_ur5e, "SO-101": lambda: corpus_robot("so101.urdf")}
    plants = {"ideal": ideal_plant, "late": late_plant}
    print_table({name: two_hands(Robot.load("dual_arm"), plant, 0) for name, plant in plants.items()})
    for job in (turning, boxed, upright):
        chosen = [arm for arm in arms if job is not turning or arm != "SO-101"]  # five joints cannot turn at will
        print(f"\n{job.__name__}\n", flush=True)
        print_table({f"{arm}, {name}": job(arms[arm](), plants[name], 0) for arm in chosen for name in plants})
