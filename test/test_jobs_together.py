"""Tools, own axes, locks, bounds, grips and carried objects in any mixture, changed at any time."""

import contextlib

import numpy as np
import pytest

from benchmarks.loop import Loop, moved, near_home, unit_vector
from ros_dls_ik import DlsError, Robot, Servo, Sphere, Status

AXES = ["x y z rx ry rz", "x y z rx ry", "x y z ry rz", "x y rz", "z", "rx ry"]


def change_something(run, random):
    robot, servo, q = run.robot, run.servo, run.plant.q
    tip, link = (str(random.choice(names)) for names in (robot.tips, list(robot.model.description.links)))
    pose, motion = robot.pose(q, tip), random.normal(size=6) * 10 ** random.uniform(-2, 0.3)
    changes = [
        lambda: servo.configure(tool_offset=random.uniform(-0.2, 0.2, 6 * len(robot.tips))),
        lambda: servo.configure(axes=str(random.choice(AXES)), axes_frame=str(random.choice(["base", "tool"]))),
        lambda: servo.configure(locked_joints=[name for name in robot.joint_names if random.random() < 0.2]),
        lambda: servo.configure(workspace=(pose[:3, 3] + [[-1], [1]] * random.uniform(-0.02, 0.5, (2, 3))).ravel()),
        lambda: servo.configure(max_tilt=random.choice([0.0, 0.3, 2.0, np.inf]), tilt_axis=unit_vector(random)),
        lambda: servo.set_obstacles(
            {"ball": Sphere(0.03, 0.1 * motion[:3], link=link), "post": Sphere(0.1, motion[3:])}
        ),
        lambda: servo.set_allowed_contacts([(link, "ball")]),
        lambda: servo.command_pose(np.linalg.inv(robot.pose(q, link)) @ pose, tip, relative_to=link),
        lambda: servo.command_twist(motion, tip=tip),
        lambda: servo.command_twist(motion * np.repeat([0, 1], 3), tip=tip),
        lambda: servo.command_pose(moved(pose, motion), tip),
        lambda: servo.command_trajectory(servo.time + np.array([0.2, 0.6]), [pose, moved(pose, motion)], tip),
        lambda: servo.command_joint_velocities(random.normal(size=len(q))),
        servo.stop,
    ]
    with contextlib.suppress(DlsError):
        changes[random.integers(len(changes))]()


def stir(robot, seed):
    random = np.random.default_rng(seed)
    run = Loop(lambda robot: Servo(robot, 0.004), robot, near_home(robot, random, 0.8), period=0.004)
    for _ in range(40):
        change_something(run, random)
        run.run(random.choice([0.0, 0.02, 0.3]))
    run.servo.stop()
    run.run(2.0)
    assert run.broken_limits() == [] and not run.flags & (Status.BAD_INPUT | Status.NOT_FOLLOWING), seed
    assert not run.out.velocity.any() and np.isfinite(run.out.residual).all(), seed


@pytest.mark.parametrize("name", ["panda", "2r", "dual_arm", "arm_hand"])
def test_no_mixture_breaks_a_limit_or_keeps_the_arm_from_stopping(name):
    for seed in range(4):
        stir(Robot.load(name), seed)
