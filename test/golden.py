"""Golden trajectories: the joints in short runs of each scenario. After a change that is meant to alter the motion,
`python test/golden.py` from the repository's root records them again."""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks import scenarios
from benchmarks.loop import Loop, lagging_plant, moved
from benchmarks.robots import READY, panda
from ros_dls_ik import Box, Robot, Servo, Sphere

FILE = Path(__file__).with_name("golden.npz")
EVERY = 200  # ticks


def among_shapes(law):
    run = Loop(lambda robot: law(robot, self_collision=True), panda(), READY, lagging_plant)
    run.servo.set_obstacles({"table": Box((0.5, 1.0, 0.2), (0.45, 0, 0.1)), "ball": Sphere(0.08, (0.35, 0.3, 0.35))})
    run.servo.command_twist([0, 0, -0.3, 0, 0, 0])
    run.run(1.5)
    run.servo.command_pose(moved(panda().pose(READY), (0.05, 0.35, -0.2)))
    run.run(2.0)


def in_joint_space(law):
    run = Loop(lambda robot: law(robot, max_linear_speed=0.5), panda(), READY)
    run.servo.command_joint_velocities([3, 0, 0, 1, 0, -2, 0])
    run.run(3.0)
    run.servo.command_joint_positions(READY)
    run.run(3.0)


def several_tips(law):
    hand, arm = Robot.load("arm_hand"), Robot.load("panda", tip=["panda_hand_tcp", "panda_link4"])
    for robot, settings in ((hand, {}), (arm, {"tip_ranks": [0, 1], "priority": "position"})):
        run = Loop(lambda robot, settings=settings: law(robot, **settings), robot, robot.home)
        for tip in robot.tips:
            run.servo.command_pose(robot.pose(robot.home + 0.2, tip), tip=tip)
        run.run(1.0)
        run.servo.command_twist([0, 0.05, 0, 0, 0, 0.2], robot.tips[0], robot.tips[0])
        run.run(1.0)


def predicting(law):
    return lambda robot: law(robot, stream_prediction=True)


RUNS = {
    **{
        name: lambda law, name=name: getattr(scenarios, name)(predicting(law), 1, 2)
        for name in ("reach", "hold", "line", "lagging_line", "lagging_hold", "targets")
    },
    **{
        name: lambda law, name=name: getattr(scenarios, name)(predicting(law))
        for name in ("straight", "step", "stream", "wrist")
    },
    "played_stream": scenarios.stream,
    **{run.__name__: run for run in (among_shapes, in_joint_space, several_tips)},
}


def record(name):
    samples, ticks = [], iter(range(10**9))

    class Recording(Servo):
        def step(self, q):
            if next(ticks) % EVERY == 0:
                samples.extend(q)
            return super().step(q)

    RUNS[name](Recording)
    return np.array(samples)


if __name__ == "__main__":
    np.savez_compressed(FILE, **{name: record(name) for name in RUNS})
