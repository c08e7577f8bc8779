"""The strategy of `dls_planner` against the servo alone, on the Panda and the ideal plant at 1 kHz, without ROS.

Each of three seeds gives 200 far targets (see `laws`), to be reached to 1 mm and 0.5 degrees. The servo alone has 5 s
for each. The planner has 60 s, at 0.5 m/s and 1.5 rad/s with the full acceleration limits, and gets feedback at 100 Hz.
"By a route" is the share of targets that it reached only after a route in joint space. "Falsely reported" counts
targets that it called reached and that were not. The times are the planner's, and are simulated.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.loop import DT, Loop
from benchmarks.robots import HOME, panda
from benchmarks.scenarios import Figures, is_at, target_poses
from benchmarks.table import print_table
from ros_dls_ik import Feedback, Servo
from ros_dls_ik.apps.planner import Command, JointTarget, Planner, PlannerSettings, TipTarget
from ros_dls_ik.apps.waypoints import Waypoint
from ros_dls_ik.control.supervision.summary import Summary

FEEDBACK_PERIOD = 0.01  # s, as on ~/diagnostics
PATIENCE = 60.0  # s of simulated time


def drive(loop: Loop, planner: Planner, seconds: float = PATIENCE) -> Iterator[tuple[Feedback, Command | None]]:
    """Do what the node does, without ROS. Yields what the planner was told and what it answered."""
    servo, stamps = loop.servo, {}
    summary = Summary(servo, stamps)
    for _ in range(round(seconds / FEEDBACK_PERIOD)):
        loop.run(FEEDBACK_PERIOD)
        summary.add_step()
        feedback = summary.take()[loop.robot.tips.index(planner.tip)]
        stamp = round(1e9 * len(loop.positions) * DT)
        command = planner.step(stamp, loop.plant.measure(), feedback)
        if planner.is_done:
            return
        if isinstance(command, TipTarget):
            stamps[servo.command_pose(command.pose, command.tip, stamp=servo.time)] = stamp
        elif isinstance(command, JointTarget):
            stamps[servo.command_joint_positions(command.q)] = stamp
        elif command is not None:
            servo.stop()
        yield feedback, command


def servo_reaches(target: np.ndarray) -> bool:
    loop = Loop(Servo, panda("home"), HOME)
    loop.servo.command_pose(target)
    return any(loop.run(0.5) and is_at(loop, target) for _ in range(10))


def planned(seed: int, runs: int = 200) -> Figures:
    rows = []
    for target in target_poses(seed, runs, np.inf):
        loop = Loop(Servo, panda("home"), HOME)
        waypoint = Waypoint("target", target[:3, 3], target[:3, :3], speed=0.5, turn_speed=1.5)
        planner = Planner(loop.robot, [waypoint], PlannerSettings(acceleration_scale=1.0))
        seconds = FEEDBACK_PERIOD * sum(1 for _ in drive(loop, planner))
        arrived = is_at(loop, target)
        false, broken = planner.reached and not arrived, bool(loop.broken_limits())
        rows.append((servo_reaches(target), arrived, planner.detoured, false, broken, seconds))
    alone, arrived, detoured, false, broken, seconds = np.array(rows, dtype=float).T
    return {
        "servo alone %": 100 * alone.mean(),
        "planner %": 100 * arrived.mean(),
        "by a route %": 100 * detoured.mean(),
        "falsely reported": false.sum(),
        "broken": broken.sum(),
        "median s": np.median(seconds),
        "longest s": seconds.max(),
    }


def main() -> None:
    print_table({f"seed {seed}": planned(seed) for seed in range(3)})
