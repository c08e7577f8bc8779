"""A mobile base that is late, misread, faulty or driven by someone else."""

import math

import numpy as np
import pytest
from driving import FORWARD, PARKED, SLOPPY, cart, hand, twists

from benchmarks.drive import ALLOWED, drive_to, hold, mobile_robot, on_wheels
from benchmarks.loop import FAULTS, moved
from ros_dls_ik import Status
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.settings import GENTLE_SETTINGS


@pytest.mark.parametrize("output", ["velocity", "position"])
@pytest.mark.parametrize("name", ["Stretch 3", "Panda, differential"])
def test_the_two_lags_are_told_apart(name, output):
    late = {"delay": 0.2, "lag": 0.05, "arm": lambda q: Plant(q, delay=0.04)}
    run = on_wheels(mobile_robot(name), 0.004, late, output=output)
    figures = drive_to(run, moved(hand(run), (1.0, 0.8, 0.1)))
    assert figures["time"] < ALLOWED and not (figures["rocking"] or figures["faults"]), figures
    assert run.out.base_lag == pytest.approx(0.25, abs=0.03) and run.out.robot_lag == pytest.approx(0.04, abs=0.015)


@pytest.mark.parametrize("step", [2e-4, 1e-3, 3e-3])
def test_coarse_odometry_does_not_make_the_base_hunt(step):
    run = on_wheels(mobile_robot("Stretch 3"), 0.01, SLOPPY)
    target = moved(hand(run), (0.0537, 0, 0))

    def round_odometry(_):
        place = run.plant.measure()[:3] - run.plant.odometry_error
        run.plant.odometry_error = np.round(place / step) * step - place
        run.servo.command_pose(target)

    run.run(10.0, round_odometry)
    assert not twists(run, run.run(3.0, round_odometry)).any()
    assert run.error_to(target)[0] < 2 * step + 3e-4 and not run.flags & FAULTS


@pytest.mark.parametrize("settings", [{}, {"locked_joints": PARKED}])
@pytest.mark.parametrize("twist", [(0.1, 0, 0), (-0.1, 0, 0), (0, 0.1, 0), (0, 0, 0.2)])
def test_a_hand_holds_its_place_while_someone_else_drives(twist, settings):
    for rate, ramp in ((500, 1e-9), (50, 0.2)):
        run = on_wheels(cart(), 0.002, {"rate": rate}, **settings)
        assert hold(run, twist, ramp) < 0.004
        assert not (run.flags & FAULTS or twists(run, slice(0, 900)).any())


@pytest.mark.parametrize("command", [lambda servo: servo.stop(), lambda servo: servo.command_twist(np.zeros(6))])
def test_an_arm_without_a_target_rides_along(command):
    run = on_wheels(cart())
    run.plant.foreign = np.array([0.3, 0.0, 0.3])
    run.run(1.0, lambda _: command(run.servo))
    assert not np.any(run.velocities) and not run.flags & FAULTS


@pytest.mark.parametrize("jump", [(0, 0.012, 0), (0.5, 0, 0), (0, 0, 0.05), (-20.0, 3.0, 3.0)])
@pytest.mark.parametrize("reach", [0.0, 2.0])
def test_a_jump_of_the_odometry_ends_the_command(jump, reach):
    run = on_wheels(cart(), 0.002, SLOPPY if reach == 0.0 else {})
    run.servo.command_pose(moved(hand(run), (reach, 0, 0)))
    run.run(2.0)
    before, run.plant.odometry_error = np.abs(run.velocities[-1]), np.array(jump)
    after = np.abs(run.velocities[run.run(0.9)])
    assert Status.BAD_INPUT in run.out.status and (after <= before + 1e-9).all() and not after[-1].any()
    run.servo.command_twist(FORWARD)
    run.run(0.3)
    assert not run.out.status & FAULTS and run.out.achieved[0] == pytest.approx(0.1, abs=0.01)


def test_a_yaw_that_wraps_is_no_jump_and_noise_moves_no_wheel():
    robot, random = cart(), np.random.default_rng(0)
    run = on_wheels(robot, q=np.r_[0, 0, 3.0, robot.home[3:]])

    def spoil(_):
        yaw = run.plant.q[2]
        run.plant.odometry_error = np.array([0, 0, math.remainder(yaw, math.tau) - yaw]) + random.normal(0, 1e-4, 3)

    run.servo.command_pose(hand(run))
    assert not twists(run, run.run(1.0, spoil)).any()
    target = moved(hand(run), (-1.0, -1.0, 0, 0, 0, 1.0))
    run.servo.command_pose(target)
    run.run(10.0, spoil)
    assert run.plant.q[2] > 3.3 and run.error_to(target)[0] < 1e-3 and not run.flags & FAULTS
    assert not twists(run, run.run(1.0, spoil)).any()


@pytest.mark.parametrize("fault", ["deaf", "reversed", "nan"])
def test_a_base_that_fails_stops_everything(fault):
    run = on_wheels(cart(), cart={"slip": {"deaf": 1.0, "reversed": 2.0}.get(fault, 0.0)})
    run.servo.command_pose(moved(hand(run), (3.0, 0, 0)))
    run.run(0.5)
    run.plant.odometry_error = np.array([0.0, math.nan if fault == "nan" else 0.0, 0.0])
    run.run(2.0)
    assert run.flags & FAULTS == (Status.BAD_INPUT if fault == "nan" else Status.NOT_FOLLOWING)
    assert not run.out.velocity.any() and abs(run.plant.q[0]) < 0.35 and not run.broken_limits()


def test_a_reading_that_a_stall_has_misdated_is_no_jump():
    run = on_wheels(cart(), 0.002)
    run.servo.command_pose(moved(hand(run), (3.0, 0, 0)))
    run.run(2.0)
    run.plant.advance(0.08)
    run.run(1.0)
    assert not run.flags & FAULTS and np.abs(run.velocities[-500:])[:, 3:].max() < 0.05


def test_a_robot_that_was_driven_out_of_reach_does_not_drive_back():
    run = on_wheels(cart(), 0.01)
    run.servo.command_pose(hand(run))
    run.plant.foreign = np.array([-0.1, 0.0, 0.0])
    run.run(10.0)
    run.plant.foreign = np.zeros(3)
    run.run(3.0)
    assert Status.NOT_FOLLOWING & run.flags and not twists(run).any()


def test_a_dead_band_on_one_axis_is_no_fault():
    run = on_wheels(cart("omni"), 0.01, **GENTLE_SETTINGS)
    send = run.plant.wheels.command
    run.plant.wheels.command = lambda twist: send(twist * (abs(twist) > 0.02))
    assert not drive_to(run, moved(hand(run), (2.0, 0.1, 0, 0, 0, 0.03)))["faults"]
