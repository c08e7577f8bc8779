"""A position-controlled arm is a spring: it presses as hard as it is led to, and its sag is made up for."""

import math

import numpy as np
import pytest

pytest.importorskip("mujoco")

from benchmarks.loop import FAULTS, Loop, moved
from benchmarks.press import ARMS, GAP, plant_of, press
from benchmarks.referee import Referee
from benchmarks.robots import READY, panda
from benchmarks.springs import SpringPlant, made_up
from benchmarks.supervised import Supervised
from ros_dls_ik import Box, DlsError, Servo, Status
from ros_dls_ik.apps.plant import Plant

pytestmark = pytest.mark.once
SAG = np.array([0, 0.02, 0, -0.015, 0, -0.005, 0])  # 16 mm at the tool


@pytest.mark.parametrize("depth", [0.001, 0.02])
@pytest.mark.parametrize("sender", ["target", "stream", "wipe"])
@pytest.mark.parametrize(
    ("arm", "driver", "period"),
    [("Panda", "library", 0.002), ("Panda", "node", 0.02), ("six axes", "node", 0.004), ("iiwa 14", "library", 0.01)],
)
def test_press(arm, driver, period, sender, depth):
    figures = press(arm, driver, sender, depth, period)
    assert figures["times the stiffness's"] < 2 and figures["s until free"] < 0.6
    assert not (figures["faults"] or figures["said reached"])


def test_a_target_inside_a_table_is_blocked_with_the_force_of_its_depth_and_a_residual():
    (robot, q, _), plant = ARMS["Panda"](), plant_of("Panda", table=GAP)
    servo = Servo(robot, 0.002, output="position")
    servo.command_pose(moved(robot.pose(q), (0, 0, -GAP - 0.001)))
    for _ in range(5000):
        out = servo.step(plant.q)
        plant.command(out.position)
        plant.advance(servo.period)
    assert plant.force == pytest.approx(9, abs=1) and out.status & Status.BLOCKED
    assert out.pose_error[2] == pytest.approx(-0.001, abs=1e-4) and out.residual[2] < -0.015


def pressed_with_encoders(arm, bits, depth):
    """The forces under a target that is sent every 3 s, for 9."""
    (robot, q, _), plant, step = ARMS[arm](), plant_of(arm, table=GAP), math.tau / 2**bits
    plant.measure, node, forces = (
        lambda: step * np.round(plant.q / step),
        Supervised(robot, "position", 250, plant=plant),
        [],
    )
    node.run(0.1)
    for tenth in range(90):
        node.run(0.1, *[node.pose(moved(robot.pose(q), (0, 0, -GAP - depth)))] * (tenth % 30 == 0), every=math.inf)
        forces.append(plant.force)
    return np.array(forces), np.bitwise_or.reduce(node.flags)


@pytest.mark.parametrize("bits", [14, 17])
@pytest.mark.parametrize("arm", ["Panda", "six axes"])
def test_an_encoders_steps_do_not_wind_the_spring_up(arm, bits):
    (forces, flags), (exact, _) = (pressed_with_encoders(arm, each, 0.001) for each in (bits, 50))
    assert forces.max() < 2 * exact[-1] and not flags & FAULTS


@pytest.mark.parametrize("arm", ["Panda", "six axes"])
def test_what_a_cheap_arm_tries_against_backlash_is_undone_at_a_table(arm):
    (forces, _), (exact, _) = (pressed_with_encoders(arm, bits, 0.005) for bits in (12, 50))
    assert forces[-1] < 2 * exact[-1]


@pytest.mark.parametrize("arm", ["Panda", "six axes"])
def test_under_gravity_a_target_is_reached_in_fact(arm):
    robot, plant = ARMS[arm]()[0], plant_of(arm, gravity=True)
    node = Supervised(robot, "position", 250, plant=plant)
    node.run(0.1)
    for shift in ((0, 0.05, 0), (0.1, 0, 0.1)):
        target = moved(robot.pose(plant.q), shift)
        assert not node.run(6.0, node.pose(target), every=math.inf) & (FAULTS | Status.BLOCKED)
        assert node.status & Status.REACHED and np.abs(robot.pose(plant.q) - target)[:3, 3].max() < 2e-4


class Sagging(Plant):
    def command(self, values, is_position=False):
        super().command(values + SAG, is_position)


@pytest.mark.parametrize("every", [0.02, 0.1])
def test_a_sender_that_builds_on_the_arms_own_pose_does_not_follow_the_sag_down(every):
    node = Supervised(panda(), "position", plant=Sagging(READY, lag=0.03))
    node.run(0.1)
    node.run(10.0, lambda: node.pose(panda().pose(node.plant.q))(), every=every)
    sag = np.linalg.norm((panda().pose(READY + SAG) - panda().pose(READY))[:3, 3])
    assert np.linalg.norm((panda().pose(node.plant.q) - panda().pose(READY))[:3, 3]) < 2.5 * sag


@pytest.mark.parametrize("command", ["target", "twist"])
def test_the_real_arm_keeps_its_clearance_however_it_sags(command):
    node, top = Supervised(panda(), "position", plant=Sagging(READY, lag=0.03)), panda().pose(READY)[2, 3] - 0.1
    node.servo.set_obstacles(table := {"table": Box((0.3, 0.6, 0.1), (0.4, 0, top - 0.05))})
    node.run(0.1)
    if command == "target":
        node.run(5.0, node.pose(moved(panda().pose(READY), (0, 0, -0.2))), every=math.inf)
    else:
        node.run(5.0, lambda: node.orders.twist(node.tip, (0, 0, -0.1, 0, 0, 0)))
    referee = Referee(panda())
    referee.set_obstacles(table)
    assert 0.018 < min(referee.distance(q) for q in node.path[::10]) < 0.022


def test_joints_reach_their_target_in_fact_and_those_that_are_not_named_stay():
    node = Supervised(panda(), "position", plant=Sagging(READY, lag=0.03))
    node.run(0.1)
    for goal in (0.2, 0.0, 0.2):
        assert not node.run(4.0, lambda goal=goal: node.orders.joints(["panda_joint1"], [goal], ()), every=9) & FAULTS
    assert node.status & Status.REACHED and node.plant.q == pytest.approx(np.r_[0.2, READY[1:]], abs=4e-4)


def test_a_setpoint_waits_for_a_robot_that_is_slow():
    servo, q, flags = Servo(panda(), 0.004, output="position"), READY, 0
    servo.command_joint_velocities([1, 0, 0, 0, 0, 0, 0])
    for _ in range(1000):
        out = servo.step(q)
        q, flags = q + np.clip(out.position - q, -0.3 * servo.period, 0.3 * servo.period), flags | out.status
    assert not flags & FAULTS and out.position[0] - q[0] < 0.1 + 0.3 * 0.5


def test_the_output_is_one_of_two_and_a_reset_starts_from_the_next_reading():
    with pytest.raises(DlsError, match="unknown output 'effort'"):
        Servo(panda(), output="effort")
    servo = Servo(panda(), output="position")
    servo.step(READY)
    assert (servo.step(READY + 0.01).position == READY).all()
    servo.reset()
    assert (servo.step(READY + 0.5).position == READY + 0.5).all()


@pytest.mark.parametrize("stiffness", [300, 400, 1000])
@pytest.mark.parametrize("command", ["pose", "twist", "jog"])
def test_the_first_dip_is_made_good_under_any_command(stiffness, command):
    robot, q, _ = ARMS["six axes"]()
    plant = SpringPlant(made_up(robot, q, stiffness), q, gravity=True)
    run = Loop(lambda robot: Servo(robot, 0.002, output="position"), robot, q, lambda _: plant, 0.002)
    start = robot.pose(plant.q)
    if command == "pose":
        run.servo.command_pose(moved(start, (0, 0.05, 0)))
    elif command == "twist":
        run.servo.command_twist([0, 0.01, 0, 0, 0, 0])
    else:
        run.servo.command_joint_velocities([0.03, 0, 0, 0, 0, 0])
    heights = run.poses(run.run(8.0), 10)[:, 2, 3] - start[2, 3]
    assert heights.min() < -0.015 and abs(heights[-1]) < 0.003 and not run.flags & FAULTS


def test_a_tool_that_is_stepped_to_and_fro_on_a_table_presses_no_harder_with_time():
    (robot, q, _), plant, forces = ARMS["Panda"](), plant_of("Panda", table=GAP), []
    servo = Servo(robot, 0.004, output="position")
    for tick in range(6000):
        if tick % 200 == 0:
            servo.command_pose(moved(robot.pose(q), (0, 0.01 * (tick // 200 % 2), -GAP - 0.005)))
        plant.command(servo.step(plant.measure()).position)
        plant.advance(0.004)
        forces.append(plant.force)
    most = np.convolve(forces, np.ones(25) / 25, "same").reshape(6, -1).max(axis=1)
    assert 0 < most.max() < 1.2 * most[0]


@pytest.mark.parametrize("arm", ARMS)
@pytest.mark.parametrize("period", [0.001, 0.004])
def test_a_first_target_straight_against_the_weight_is_reached_on_velocity_actuators(arm, period):
    for offset in np.random.default_rng(0).uniform(-0.3, 0.3, (3, len(ARMS[arm]()[1]))):
        robot, plant = ARMS[arm]()[0], plant_of(arm, offset, gravity=True, actuators="velocity")
        run = Loop(lambda robot: Servo(robot, period), robot, plant.q, lambda _, plant=plant: plant, period)
        run.servo.command_pose(target := moved(robot.pose(plant.q), (0, 0, 0.05)))
        run.run(3.0)
        assert run.error_to(target)[0] < 0.003 and not run.flags & FAULTS
