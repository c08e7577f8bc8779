"""A tip that is held in another link."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks import jobs
from benchmarks.late import late_plant
from benchmarks.loop import Loop, ideal_plant, moved
from benchmarks.supervised import Supervised
from ros_dls_ik import DlsError, Robot, Servo, Status
from ros_dls_ik.model.poses import quaternion_of

ROBOT = Robot.load("dual_arm")
LEFT, RIGHT = ROBOT.tips
PERIOD = 0.004


def grip(q):
    return np.linalg.inv(ROBOT.pose(q, LEFT)) @ ROBOT.pose(q, RIGHT)


def holding():
    run = Loop(lambda robot: Servo(robot, PERIOD), ROBOT, ROBOT.home, period=PERIOD)
    run.servo.command_pose(grip(ROBOT.home), RIGHT, relative_to=LEFT)
    return run


@pytest.mark.parametrize(("plant", "most"), [(ideal_plant, 1.0), (late_plant, 3.0)])
def test_the_grip_holds_at_limits_obstacles_and_the_edge_and_through_a_stop(plant, most):
    figures = jobs.two_hands(ROBOT, plant, seed=7, runs=8)
    assert figures["slip mm"] < most and figures["median travel mm"] > 100 and figures["runs held back"] > 4
    assert (figures["faults"], figures["broken"]) == (0, 0)


def test_the_leader_is_followed_at_its_speed_and_both_come_back_from_the_edge():
    run, twist = holding(), np.array([0.1, 0.1, 0, 0, 0, 0])
    run.run(0.1)
    assert_allclose(run.servo.preview(twist, tip=LEFT).velocity[6:] != 0.0, True)
    run.servo.command_twist(twist, tip=LEFT)
    run.run(0.3)
    for tip in run.out.tips.values():
        assert_allclose([tip.requested, tip.achieved], [twist, twist], atol=2e-3)
    run.run(5.0)
    assert Status.BLOCKED in run.out.tips[LEFT].status and np.abs(run.out.velocity).max() < 0.02
    run.servo.command_pose(ROBOT.pose(ROBOT.home, LEFT), LEFT)
    run.run(4.0)
    assert Status.REACHED in run.out.status and np.abs(grip(run.plant.q) - grip(ROBOT.home)).max() < 1e-3


@pytest.mark.parametrize("holds_leader", [False, True])
@pytest.mark.parametrize(("shift", "flag"), [(0.1, Status.REACHED), (2.0, Status.BLOCKED)])
def test_a_new_relative_pose_moves_only_its_own_arm(holds_leader, shift, flag):
    run = holding()
    if holds_leader:
        run.servo.command_pose(ROBOT.pose(ROBOT.home, LEFT), LEFT)
    run.run(0.1)
    run.servo.command_pose(moved(grip(ROBOT.home), (0, 0, shift)), RIGHT, relative_to=LEFT)
    run.run(4.0)
    assert flag in run.out.tips[RIGHT].status and np.abs(np.array(run.positions) - ROBOT.home)[:, :6].max() < 2e-3


@pytest.mark.parametrize("ending", ["stop", "own command", "joints"])
def test_a_grip_ends_like_any_command(ending):
    run = holding()
    run.run(0.1)
    {
        "stop": run.servo.stop,
        "own command": lambda: run.servo.command_pose(ROBOT.pose(ROBOT.home, RIGHT), RIGHT),
        "joints": lambda: run.servo.command_joint_positions(ROBOT.home),
    }[ending]()
    run.servo.command_twist([0.1, 0, 0, 0, 0, 0], tip=LEFT)
    run.run(0.5)
    change = np.abs(run.plant.q - ROBOT.home)
    assert change[:6].max() > 0.05 and change[6:].max() < 1e-6


def test_under_the_supervisor_a_grip_outlasts_the_leaders_targets():
    arm, held, start = Supervised(ROBOT), grip(ROBOT.home), ROBOT.pose(ROBOT.home, LEFT)
    arm.run(0.1)
    arm.run(0.3, lambda: arm.orders.relative_pose(RIGHT, [*held[:3, 3], *quaternion_of(held)], LEFT), every=np.inf)
    for shift, flag in ((0.05, Status.REACHED), (0.8, Status.BLOCKED), (0.0, Status.REACHED)):
        arm.run(9.0 if shift > 0.1 else 4.0, arm.pose(moved(start, (shift, 0, 0))), every=np.inf)
        assert flag in arm.status
    assert "gave up" in arm.log and max(np.abs(grip(q) - held).max() for q in arm.path[::10]) < 1e-3


def test_a_fingertip_keeps_its_place_in_the_palm():
    robot = Robot.load("arm_hand")
    palm = "palm"
    run = Loop(lambda robot: Servo(robot, PERIOD), robot, robot.home, period=PERIOD)

    def in_palm(q):
        return (np.linalg.inv(robot.pose(q, palm)) @ robot.pose(q, robot.tips[0]))[:3, 3]

    run.servo.command_pose(target := in_palm(robot.home + 0.1), robot.tips[0], relative_to=palm)
    run.servo.command_twist([0, 0.05, 0, 0, 0, 0], tip=robot.tips[1])
    run.run(1.0)
    assert_allclose(in_palm(run.plant.q), target, atol=2e-4)
    assert run.out.tips[robot.tips[1]].achieved[1] == pytest.approx(0.05, abs=2e-3)


@pytest.mark.parametrize(
    ("tip", "more", "cause"),
    [
        (RIGHT, {"relative_to": RIGHT}, "relative to itself"),
        (LEFT, {"relative_to": RIGHT}, "relative to itself, by way of 'right_tool'"),
        (RIGHT, {"relative_to": "moon"}, "unknown frame 'moon'.*left_tool"),
        (RIGHT, {"relative_to": LEFT, "twist": np.zeros(6)}, "takes no twist"),
    ],
)
def test_a_refused_grip_leaves_the_old_one_in_force(tip, more, cause):
    run = holding()
    with pytest.raises(DlsError, match=cause):
        run.servo.command_pose(np.eye(4), tip, **more)
    run.servo.command_twist([0.1, 0, 0, 0, 0, 0], tip=LEFT)
    run.run(0.3)
    assert_allclose(grip(run.plant.q), grip(ROBOT.home), atol=2e-4)
