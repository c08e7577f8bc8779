"""Robots that are late, cheap, slowed by their pendant, or broken in one joint."""

import functools
import math

import numpy as np
import pytest

from benchmarks import collisions, late, scenarios
from benchmarks.loop import FAULTS, Loop, moved
from benchmarks.robots import READY, corpus_robot, panda, vendor_ur5e
from benchmarks.supervised import Supervised
from ros_dls_ik import DlsError, Robot, Servo, Status
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.settings import GENTLE_SETTINGS

ROBOTS = {"panda": panda, "ur5e": vendor_ur5e, "so101": lambda: corpus_robot("so101.urdf")}
SIDEWAYS = (0, 0.1, 0, 0, 0, 0)


def late_loop(delay, **settings):
    return Loop(lambda robot: Servo(robot, 0.004, **settings), panda(), READY, lambda q: Plant(q, delay), 0.004)


@pytest.mark.parametrize("name", ROBOTS)
def test_a_first_step_is_not_overshot_and_a_jog_stops_short_of_its_limit(name):
    steps, jogs = late.steps(ROBOTS[name](), 3, 10), late.jogs(ROBOTS[name](), 4, 10)
    assert steps["overshoot mm"] <= 2 and steps["final error mm"] < 0.2 and steps["lag misjudged by ms"] < 25
    assert jogs["least room mrad"] > 5
    assert (steps["faults"], steps["broken"], jogs["faults"], jogs["broken"]) == (0, 0, 0, 0)


def test_a_line_raises_no_fault_and_obstacles_keep_half_their_clearance():
    line = scenarios.line(Servo, 5, 4, late.late_plant)
    assert (line["faults"], line["broken"]) == (0, 0) and line["worst mm"] < 6
    among = collisions.among_obstacles(panda(), late.late_plant, 8, 6)
    assert among["least distance mm"] > 10 and among["runs that met a shape"] > 4
    assert (among["faults"], among["broke a joint limit"]) == (0, 0)


@pytest.mark.parametrize("delay", [0.0, 0.048, 0.248])
def test_the_lag_is_reported_and_holding_still_does_not_forget_it(delay):
    run = late_loop(delay)
    run.servo.command_pose(moved(panda().pose(READY), (0, 0.05, 0)))
    run.run(10.0)
    assert run.out.robot_lag == pytest.approx(delay, abs=1e-9)


@pytest.mark.parametrize("noise", [2e-5, 2e-4])
def test_noise_that_passes_for_an_answer_does_not_make_a_late_robot_overshoot(noise):
    robot = Robot.load("2r")
    target = moved(robot.pose(robot.home), (-0.05, 0, 0))
    for seed in range(40):
        plant = functools.partial(Plant, delay=0.25, noise=noise, seed=seed)
        run = Loop(lambda robot: Servo(robot, 0.002), robot, robot.home, plant, 0.002)
        run.servo.command_pose(target)
        assert abs(run.poses(run.run(1.5), 10)[:, 0, 3].min() - target[0, 3]) < 0.002, seed


def test_a_lag_that_changes_is_followed():
    run, plants = late_loop(0.02), (Plant(READY, 0.2), Plant(READY, 0.06))
    for plant, delay in zip(plants, (0.2, 0.06), strict=True):
        plant.q, run.plant = run.plant.q, plant
        run.run(8.0, lambda time: run.servo.command_twist(np.multiply(math.sin(3 * time), SIDEWAYS)))
        run.servo.stop()
        run.run(1.0)
        assert run.out.robot_lag == pytest.approx(delay, abs=0.01)
    assert not run.flags & FAULTS


def test_late_joint_states_count_as_lag():
    arm, readings = Supervised(panda(), rate=250), [READY] * 30
    arm.report = lambda q: readings.append(q) or readings.pop(0)
    arm.run(0.02)
    target = moved(panda().pose(READY), (0, 0.05, 0))
    assert not arm.run(3.0, arm.pose(target), every=math.inf) & FAULTS and arm.status & Status.REACHED
    assert max(panda().pose(q)[1, 3] for q in arm.path) < target[1, 3] + 0.001
    assert arm.servo.core.result.robot_lag == pytest.approx(0.12)


@pytest.mark.parametrize("phase", range(0, 16, 3))
@pytest.mark.parametrize("every", [8, 16])
def test_slow_joint_states_in_step_with_the_ticks_do_not_skew_the_lag(every, phase):
    """A reading that is held for `every` ms is half of that old, on average."""
    servo, plant, reading, lags = Servo(panda(), **GENTLE_SETTINGS), Plant(READY, 0.1), READY, []
    servo.command_joint_velocities([3, 0, 0, 0, 0, 0, 0])
    for tick in range(7000):
        reading = plant.q if (tick + phase) % every == 0 else reading
        result = servo.step(reading)
        plant.command(result.velocity.copy())
        plant.advance(0.001)
        lags.append(result.robot_lag)
    assert np.abs(np.array(lags[500:]) - (0.1 + 0.0005 * every)).max() < 0.0045


def test_a_lag_that_is_given_is_used_however_long_and_can_change_while_running():
    run, target = late_loop(0.6, robot_lag=0.6), moved(panda().pose(READY), (0, 0.05, 0))
    run.servo.command_pose(target)
    assert run.poses(run.run(5.0))[:, 1, 3].max() < target[1, 3] + 0.002
    assert run.out.robot_lag == 0.6 and run.out.status & Status.REACHED and not run.flags & FAULTS
    run.servo.configure(robot_lag=0.5)
    assert run.servo.step(run.plant.q).robot_lag == 0.5
    with pytest.raises(DlsError, match="robot_lag"):
        run.servo.configure(robot_lag=math.nan)


@pytest.mark.parametrize(("turn", "end"), [(0.0, "REACHED"), (0.2, "BLOCKED")])
def test_a_cheap_arm_settles_and_ends_its_targets(turn, end):
    figures = late.cheap(ROBOTS["so101"](), 7, 3, turn)
    assert figures[end] == figures["targets"] and figures["faults"] == 0
    assert figures["hunting mm"] < 2 and figures["final error mm"] < 2 and figures["s from arrival to the end"] < 3


@pytest.mark.parametrize("delay", [0.0, 0.1])
@pytest.mark.parametrize("after", [0.0, 0.6])
def test_a_speed_override_of_a_tenth_is_no_emergency_stop(delay, after):
    arm = Supervised(panda(), rate=250, plant=Plant(READY, delay, 0.01))
    arm.run(0.02)
    arm.run(after, twist := lambda: arm.orders.twist(arm.tip, SIDEWAYS))
    arm.plant.override, start = 0.1, panda().pose(arm.plant.q)[1, 3]
    assert not arm.run(3.0, twist) & FAULTS
    assert panda().pose(arm.plant.q)[1, 3] - start == pytest.approx(0.03, abs=0.003)
    arm.plant.override = 0.0
    assert arm.run(1.0, twist) & Status.NOT_FOLLOWING


@pytest.mark.parametrize("output", ["velocity", "position"])
@pytest.mark.parametrize("delay", [0.0, 0.15])
@pytest.mark.parametrize("after", [0.0, 0.5])
@pytest.mark.parametrize("broken", ["encoder", "drive"])
def test_one_broken_joint_is_noticed_and_named_while_the_others_move(output, delay, after, broken):
    arm, speeds = Supervised(panda(), output, 250, plant=Plant(READY, delay)), [0.5, 0, 0.3, 0, 0.5, 0, 0]
    arm.run(0.02)
    arm.run(after, jog := lambda: arm.orders.joints((), (), speeds))
    frozen_at = arm.plant.q[2]

    def report(q):
        if broken == "drive":
            q[2] = frozen_at
        return np.r_[q[:2], frozen_at, q[3:]]

    arm.report = report
    assert arm.run(0.65 + delay, jog) & Status.NOT_FOLLOWING
    assert "drive of panda_joint3 broken" in arm.log
    arm.run(0.4 + delay, jog)
    assert not arm.plant.velocity[[0, 4]].any() and max(q[2] for q in arm.path) - frozen_at < 0.3


@pytest.mark.parametrize("room", [0.05, 0.2, 0.5])
def test_a_joint_with_a_frozen_encoder_is_not_driven_past_its_limit(room):
    start = np.r_[panda().limits.upper[0] - room, READY[1:]]
    run = Loop(Servo, panda(), start)
    run.plant.measure = lambda: np.r_[start[0], run.plant.q[1:]]
    run.run(3.0, lambda _: run.servo.command_joint_velocities([2, 0, 0.5, 0, 0.5, 0, 0]), every=10)
    assert run.broken_limits() == [] and run.flags & Status.NOT_FOLLOWING


@pytest.mark.parametrize("output", ["velocity", "position"])
@pytest.mark.parametrize("delay", [0.0, 0.15])
def test_no_joint_is_singled_out_when_all_halt(output, delay):
    arm = Supervised(panda(), output, 250, plant=Plant(READY, delay))
    arm.run(0.02)
    arm.run(0.6, jog := lambda: arm.orders.joints((), (), [0.06, 0, 0.3, 0, 0.9, 0, 0.01]))
    arm.is_held = True
    assert arm.run(1.0, jog) & Status.NOT_FOLLOWING and "emergency stop" in arm.log and "broken" not in arm.log


def test_a_steady_motion_is_not_taken_for_a_coarse_encoder():
    run = late_loop(0.1)
    run.servo.command_twist([0.1, 0.05, 0.02, 0.1, 0.2, 0.1])
    run.run(0.13)
    for _ in range(50):
        run.run(0.004)
        assert not run.servo.core.arm.state.is_coarse
