"""Several tips, and strict ranks."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.loop import Loop, moved
from benchmarks.robots import READY, corpus_robot, snake
from ros_dls_ik import DlsError, Robot, Servo, Status


def distance(run, tip, target):
    return np.linalg.norm(run.robot.pose(run.plant.q, tip)[:3, 3] - target)


def test_five_fingertips_reach_their_positions():
    robot = Robot.load("arm_hand")
    run, goal = Loop(Servo, robot, robot.home), robot.home + np.random.default_rng(0).uniform(-0.25, 0.25, 21)
    for tip in robot.tips:
        run.servo.command_pose(robot.pose(goal, tip)[:3, 3], tip=tip)
    run.run(3.0)
    assert max(distance(run, tip, robot.pose(goal, tip)[:3, 3]) for tip in robot.tips) < 1e-4
    assert run.out.status & Status.REACHED and run.broken_limits() == []


def test_both_hands_of_a_humanoid_track_through_the_waist():
    robot = corpus_robot("g1_29dof.urdf")
    run, turn = Loop(Servo, robot, robot.home), 0.8 * np.eye(17)[robot.joint_names.index("waist_yaw_joint")]

    def poses(time):
        return {tip: robot.pose(robot.home + np.sin(time) ** 2 * turn, tip) for tip in robot.tips}

    for start in np.arange(0, 1.5, 0.25):
        run.run(0.25, lambda t, start=start: [run.servo.command_pose(p, tip) for tip, p in poses(start + t).items()], 5)
        assert max(distance(run, tip, pose[:3, 3]) for tip, pose in poses(start + 0.25).items()) < 2e-3
    assert run.plant.q @ turn - robot.home @ turn > 0.3


def test_each_tip_has_its_own_kind_of_command_and_feedback():
    robot = Robot.load("dual_arm")
    run = Loop(Servo, robot, robot.home + 0.05)
    with pytest.raises(DlsError, match="which tip"):
        run.servo.command_twist([0] * 6)
    run.servo.command_twist([0, 0, 0.05, 0, 0, 0], tip="left_tool")
    run.run(0.5)
    assert not np.array(run.velocities)[:, 6:].any()
    run.servo.command_pose(moved(robot.pose(run.plant.q, "right_tool"), (0.05, 0, 0)), tip="right_tool")
    run.run(1.5)
    left, right = run.out.tips.values()
    assert_allclose(left.achieved, [0, 0, 0.05, 0, 0, 0], atol=1e-3)
    assert right.status & Status.REACHED and not (left.status | run.out.status) & Status.REACHED


def hand_and_elbow(elbow_target, **settings):
    robot = Robot.load("panda", tip=["panda_hand_tcp", "panda_link4"])
    run = Loop(lambda robot: Servo(robot, **settings), robot, READY)
    hand, elbow = (robot.pose(READY, tip) for tip in robot.tips)
    run.servo.command_pose(hand, tip="panda_hand_tcp")
    run.servo.command_pose(elbow[:3, 3] + elbow_target, tip="panda_link4")
    run.run(5.0)
    strayed = max(np.linalg.norm((robot.pose(q, "panda_hand_tcp") - hand)[:3, 3]) for q in run.positions[::10])
    return run, strayed, distance(run, "panda_link4", elbow[:3, 3] + elbow_target)


@pytest.mark.parametrize("elbow_target", [(0, 0.2, 0), (0.3, 2, -1)])
def test_a_lower_rank_does_what_it_can_and_leaves_the_higher_alone(elbow_target):
    run, strayed, left = hand_and_elbow(elbow_target, tip_ranks=[0, 1])
    assert strayed < 2e-4 and left < np.linalg.norm(elbow_target) - 0.08
    assert np.abs(run.velocities[-1]).max() < 0.02 and run.broken_limits() == []


def test_at_one_rank_weights_settle_a_conflict():
    equal, favoured = (hand_and_elbow((0, 0, 0.1), tip_weights=weights)[1] for weights in ([1, 1], [10, 1]))
    assert favoured < 0.1 * equal and equal > 2e-3


def test_position_can_rank_above_orientation():
    robot, errors = Robot.load("panda"), {}
    for priority in ("equal", "position"):
        run = Loop(lambda robot, priority=priority: Servo(robot, priority=priority), robot, READY)
        target = moved(robot.pose(READY), (0.55, 0, 0))  # within reach, but not with the hand pointing down
        run.servo.command_pose(target)
        run.run(5.0)
        errors[priority] = run.error_to(target)[0]
    assert errors["position"] < 2e-4 and errors["equal"] > 0.01


@pytest.mark.parametrize(("joints", "tips"), [(37, 5), (70, 10)])
def test_many_rows_give_the_formula_from_a_warm_start(joints, tips):
    robot, random = snake(joints, tips), np.random.default_rng(0)
    limits = {name: {"max_acceleration": 1e9} for name in robot.joint_names}
    robot = Robot.load(robot.model.description.text, robot.tips, home=robot.home, limits=limits)
    bare = dict.fromkeys(("posture_gain", "error_damping", "escape_speed", "passing_tube"), 0.0) | {"line_weight": 1.0}
    servo, q = Servo(robot, method="fixed", damping=0.05, **bare), robot.home
    twists, weights = random.uniform(-0.02, 0.02, (tips, 6)), np.tile(np.repeat([1.0, 0.3], 3), tips)
    for tip, twist in zip(robot.tips, twists, strict=True):
        servo.command_twist(twist, tip=tip)
    for _ in range(100):
        out, before = servo.step(q), q
        q = q + out.velocity * servo.period
    jacobian = weights[:, None] * np.vstack([robot.jacobian(before, tip) for tip in robot.tips])
    force = np.linalg.solve(jacobian @ jacobian.T + 0.05**2 * np.eye(6 * tips), weights * twists.ravel())
    assert_allclose(out.velocity, jacobian.T @ force, rtol=0, atol=1e-8)
    assert out.sigma_min == pytest.approx(np.linalg.svd(jacobian, compute_uv=False)[-1], rel=1e-8)
