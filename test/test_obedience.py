"""Robots that make only a share of their command, or smooth it: the feedback is theirs, and the limits hold."""

import functools

import numpy as np
import pytest

from benchmarks import collisions, obedience
from benchmarks.loop import FAULTS, Loop
from benchmarks.robots import READY, panda, vendor_ur5e
from benchmarks.supervised import Supervised
from ros_dls_ik import Servo
from ros_dls_ik.apps.plant import Plant

pytestmark = pytest.mark.once
ROBOTS = {"panda": panda, "ur5e": vendor_ur5e}


@pytest.mark.parametrize("share", [0.2, 0.5, 1.0])
@pytest.mark.parametrize("output", obedience.OUTPUTS)
def test_under_an_override_achieved_is_what_the_robot_made_and_sent_is_what_it_was_sent(output, share):
    twist, plant = np.array([0, 0.05, 0, 0, 0, 0]), obedience.SlowedPlant(READY, 0.02, noise=2e-5)
    plant.override, plant.full_speed = share, np.linalg.norm(np.linalg.pinv(panda().jacobian(READY)) @ twist)
    arm = Supervised(panda(), output, plant=plant)
    arm.run(0.04)
    send = functools.partial(arm.orders.twist, arm.tip, twist)
    flags = arm.run(3.0, send)
    out, jacobian, ticks = arm.servo.core.result.copy(), panda().jacobian(plant.q), 10
    made = jacobian @ (arm.path[-1] - arm.path[-1 - ticks]) / (ticks * arm.period)
    if output == "trajectory":  # each starts where the one before has led
        arm.run(arm.period, send)
    sent = jacobian @ (arm.sent[-1] if output == "velocity" else (arm.sent[-1] - arm.sent[-2]) / arm.period)
    assert made[1] == pytest.approx(share * twist[1], rel=0.2) and not flags & FAULTS
    assert out.achieved == pytest.approx(made, abs=0.005) and out.residual == pytest.approx(twist - made, abs=0.005)
    assert out.sent == pytest.approx(sent, abs=0.001)
    assert output != "velocity" or out.sent == pytest.approx(twist, abs=0.003)


@pytest.mark.parametrize("output", obedience.OUTPUTS)
@pytest.mark.parametrize("name", ROBOTS)
def test_an_override_that_changes_in_mid_move_is_reported_and_is_no_fault(name, output):
    figures = obedience.override(ROBOTS[name](), output, 1, 5)
    assert figures["achieved off by % of the request"] <= 10 and not figures["faults"]


@pytest.mark.parametrize("name", ROBOTS)
def test_a_driver_that_smooths_passes_no_joint_limit_and_stays_in_its_box(name):
    figures = obedience.smoothed(ROBOTS[name](), 2, 10)
    assert 0 < figures["room in the box mm"] < 3
    assert 0 < figures["room to the limit mrad"] < 20 and not figures["faults"]


@pytest.mark.parametrize("lag", [0.07, 0.115, 0.175, 0.255])
@pytest.mark.parametrize("period", [0.004, 0.02])
def test_a_first_move_stays_in_its_box_while_the_lag_is_known_only_roughly(lag, period):
    floor = panda().pose(READY)[2, 3] - 0.07
    servo = functools.partial(Servo, period=period, workspace=[-9, -9, floor, 9, 9, 9])
    run = Loop(servo, panda(), READY, functools.partial(Plant, delay=0.028, lag=lag), period)
    run.servo.command_twist([0, 0, -0.4, 0, 0, 0])
    assert 0 < run.poses(run.run(3.0), 5)[:, 2, 3].min() - floor < 0.002


def test_a_driver_that_smooths_keeps_half_the_clearance():
    among = collisions.among_obstacles(panda(), obedience.smoothing_plant, 8, 6)
    assert among["least distance mm"] > 10 and among["runs that met a shape"] > 0
    assert (among["faults"], among["broke a joint limit"]) == (0, 0)
