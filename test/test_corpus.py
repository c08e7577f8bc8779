"""Public robot descriptions, with all their quirks."""

import json
import logging

import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

from benchmarks.loop import Loop, moved
from benchmarks.robots import corpus_file, corpus_robot
from ros_dls_ik import DlsError, Robot, Servo, Status

SMALL = ["rrbot.xacro", "scara.urdf", "so101.urdf"]
FILES = [
    *SMALL,
    *["abb_irb5400.urdf", "abb_irb6640.urdf", "allegro_right.urdf", "baxter.urdf", "g1_29dof.urdf"],
    *["iiwa7_allegro.urdf", "kinova_gen3.urdf", "panda_hand.urdf", "pr2_drake.urdf", "puma560.urdf", "stretch3.urdf"],
    *["iiwa14_spheres.urdf", "ur5.urdf", "ur5e.urdf", "xarm6_gripper.urdf"],
]


def check_kinematics(robot):
    """Pinocchio's Jacobian against finite differences, and the compiled kinematics against Pinocchio."""
    random = np.random.default_rng(0)
    for q in random.uniform(*robot.model.span, (3, len(robot.home))):
        servo = Servo(robot)
        servo.step(q)
        for tip, compiled in zip(robot.tips, servo.core.arm.tips, strict=True):
            for column, step in zip(robot.jacobian(q, tip).T, 1e-6 * np.eye(len(q)), strict=True):
                after, before = robot.pose(q + step, tip), robot.pose(q - step, tip)
                change = np.r_[(after - before)[:3, 3], pin.log3(after[:3, :3] @ before[:3, :3].T)]
                assert_allclose(column, change / 2e-6, atol=1e-6)
            assert_allclose(compiled.pose, robot.pose(q, tip), atol=1e-12)
            assert_allclose(compiled.jacobian, robot.jacobian(q, tip), atol=1e-12)


def test_every_file_is_tested():
    assert sorted(FILES) == sorted(entry["file"] for entry in json.loads(corpus_file("index.json").read_text()))


@pytest.mark.parametrize("name", [*FILES, "panda", "2r", "dual_arm", "arm_hand"])
def test_kinematics(name):
    check_kinematics(corpus_robot(name) if name in FILES else Robot.load(name))


def test_kinematics_from_a_base_that_moves_or_lies_on_another_branch():
    check_kinematics(Robot.load("dual_arm", base="left_tool", tip=["right_tool", "torso"]))
    check_kinematics(Robot.load("panda", base="panda_link2", tip="panda_rightfinger"))


@pytest.mark.parametrize("name", FILES)
def test_reaches_nearby_poses(name):
    robot, random = corpus_robot(name), np.random.default_rng(1)
    run, (low, high) = Loop(Servo, robot, robot.home), robot.model.span
    for _ in range(2):
        goal = robot.home + np.minimum(0.2, 0.1 * (high - low)) * random.uniform(-1, 1, len(low))
        for tip in robot.tips:
            run.servo.command_pose(robot.pose(goal, tip), tip=tip)
        run.run(3.0)
        for tip in robot.tips:
            assert_allclose(robot.pose(run.plant.q, tip)[:3, 3], robot.pose(goal, tip)[:3, 3], atol=5e-4)
            assert_allclose(robot.pose(run.plant.q, tip), robot.pose(goal, tip), atol=0.02)
    assert run.broken_limits() == []


@pytest.mark.parametrize("name", [*SMALL, "stretch3.urdf"])
def test_few_joints_raise_no_false_alarm_and_follow_a_sideways_twist(name):
    robot = corpus_robot(name)
    run, direction = Loop(Servo, robot, robot.home), robot.jacobian(robot.home)[:3].sum(axis=1)
    twist = np.r_[0.02 * direction / np.linalg.norm(direction), 0, 0, 0]
    run.servo.command_twist(twist)
    run.run(0.5)
    assert not run.out.status & (Status.DAMPED | Status.BLOCKED) and run.out.sigma_min > 0.01
    assert run.error_to(moved(robot.pose(robot.home), 0.5 * twist))[0] < 1e-3


def test_the_panda_preset_is_the_published_panda():
    ours, theirs = Robot.load("panda"), corpus_robot("panda_hand.urdf")
    model = pin.buildModelFromUrdf(str(corpus_file("panda_hand.urdf")))
    data, frame = model.createData(), model.getFrameId("panda_hand_tcp")
    for q in np.random.default_rng(0).uniform(ours.limits.lower, ours.limits.upper, (50, 7)):
        jacobian = pin.computeFrameJacobian(model, data, np.r_[q, 0, 0], frame, pin.LOCAL_WORLD_ALIGNED)
        pin.framesForwardKinematics(model, data, np.r_[q, 0, 0])
        assert_allclose(ours.pose(q), data.oMf[frame].homogeneous, atol=1e-9)
        assert_allclose(ours.jacobian(q), jacobian[:, :7], atol=1e-9)
    for kind in ("lower", "upper", "velocity"):
        assert_allclose(getattr(ours.limits, kind), getattr(theirs.limits, kind), atol=1e-9)


def test_mimic_joints_wheels_and_grippers_are_no_joints_of_the_chain():
    assert corpus_robot("abb_irb5400.urdf").joint_names == [f"joint{i}" for i in range(1, 7)]
    assert not [name for name in corpus_robot("stretch3.urdf").joint_names if "wheel" in name or "finger" in name]


def test_zero_speed_limits_get_defaults_and_a_warning(caplog):
    with caplog.at_level(logging.WARNING, "ros_dls_ik"):
        assert (Robot.load(corpus_file("puma560.urdf")).limits.velocity == 1).all()
    assert "no velocity limit for 'j1'" in caplog.text and "no acceleration limit" in caplog.text


def test_a_sliding_joint_without_limits_is_refused_only_on_the_chain():
    with pytest.raises(DlsError, match="joint 'x' is prismatic but has no <limit>"):
        Robot.load(corpus_file("pr2_drake.urdf"), tip="l_gripper_tool_frame")


@pytest.mark.parametrize("name", ["panda_hand.urdf", "ur5e.urdf", "kinova_gen3.urdf", "scara.urdf", "so101.urdf"])
def test_an_obvious_tip_need_not_be_named(name):
    assert Robot.load(corpus_file(name)).tips == corpus_robot(name).tips


def test_two_hands_are_not_obvious():
    with pytest.raises(DlsError, match=r"name the tip.*left_rubber_hand.*right_rubber_hand"):
        Robot.load(corpus_file("g1_29dof.urdf"))


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_continuous_joint_turns_through_pi(wrapped):
    robot = corpus_robot("kinova_gen3.urdf")
    run = Loop(Servo, robot, np.r_[3.0, robot.home[1:]])
    if wrapped:
        run.plant.measure = lambda: (run.plant.q + np.pi) % (2 * np.pi) - np.pi
    run.servo.command_joint_positions(np.r_[-3.0, robot.home[1:]])
    run.run(1.5)
    assert run.plant.q[0] == pytest.approx(2 * np.pi - 3.0, abs=1e-4) and run.out.status & Status.REACHED
