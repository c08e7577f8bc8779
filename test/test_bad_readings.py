"""A reading that is flagged is used for nothing, and a fault holds until its sender lets go. On a fake clock."""

import itertools
import math

import numpy as np
import pytest
from test_faults import Bench

from benchmarks.loop import FAULTS, Loop, moved
from benchmarks.robots import READY, panda, snake
from ros_dls_ik import Robot, Servo, Status
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.supervision.stamps import OldCommand

pytestmark = pytest.mark.once
SLOWLY = (0, 0.02, 0, 0, 0, 0)
outputs = pytest.mark.parametrize("output", ["velocity", "position", "trajectory"])
GLITCHES = {
    "zeros": lambda q: 0 * q,
    "10,000": lambda q: np.r_[1e4, q[1:]],
    "nan": lambda q: np.r_[q[:-1], math.nan],
    "a little": lambda q: q + 0.09,
    "a little more": lambda q: q - 0.14,
}


def assert_setpoints_are_sane(bench):
    limits, sent = bench.robot.limits, np.array(bench.sent)
    assert (limits.lower <= sent).all() and (sent <= limits.upper).all()
    assert (np.abs(np.diff(sent, axis=0)) <= limits.velocity * bench.period).all()


@outputs
@pytest.mark.parametrize("glitch", GLITCHES)
@pytest.mark.parametrize("when", ["in mid-move", "as a move starts", "just before"])
def test_one_bad_reading_moves_nothing(output, glitch, when):
    """The next reading comes 60 ms later, so the bad one is stepped on a dozen times."""
    bench = Bench(output=output)
    bench.run(0.5, *[bench.twist(SLOWLY)] * (when == "in mid-move"))
    before, first = bench.plant.q, len(bench.path)
    readings = itertools.chain([GLITCHES[glitch](before)], [None] * 12)
    bench.report = lambda q: next(readings, q)
    bench.run(bench.period * (when == "just before"))
    bench.run(0.5, bench.twist(SLOWLY))
    bench.run(3.0)
    # Unflagged, a reading steers a velocity for as long as it stands.
    most = 0.1 if output == "velocity" and "little" in glitch else 0.04
    assert np.abs(np.array(bench.path[first:]) - before).max() < most
    if output != "velocity" and bench.sent:
        assert_setpoints_are_sane(bench)


@pytest.mark.parametrize("seed", range(6))
def test_whatever_is_read_the_setpoints_keep_their_limits(seed):
    random, robot = np.random.default_rng(seed), (panda(), Robot.load("2r"), snake(5))[seed % 3]
    servo, position = Servo(robot, 0.004, output="position"), robot.home
    servo.step(position)
    for _ in range(60):
        servo.stop()
        servo.command_joint_velocities(random.normal(0, 3, len(position)))
        offset = random.normal(0, 10.0 ** random.uniform(-3, 4), len(position)) * (random.random() < 0.5)
        for _ in range(random.integers(1, 200)):
            before, position = position, servo.step(position + offset, 0.004 * random.choice([1, 1, 1, 3])).position
            assert (robot.limits.lower <= position).all() and (position <= robot.limits.upper).all()
            assert (np.abs(position - before) <= robot.limits.velocity * servo.period * (1 + 1e-9)).all()


def test_there_is_no_setpoint_before_a_good_reading():
    servo = Servo(panda(), output="position")
    for reading in (np.full(7, math.nan), np.full(7, 1e4)):
        out = servo.step(reading)
        assert out.status & Status.BAD_INPUT and np.isnan(out.position).all()
    assert (servo.step(READY).position == READY).all()


@outputs
@pytest.mark.parametrize("first", ["zeros", "the truth"])
def test_two_publishers_that_disagree_move_nothing(output, first):
    bench, turn = Bench(output=output), itertools.count(first != "zeros")
    bench.report = lambda q: q if next(turn) % 20 else 0 * q
    bench.run(0.2)
    for _ in range(10):
        bench.run(1.205, bench.pose(moved(bench.robot.pose(bench.robot.home), (0, 0.1, 0))), every=math.inf)
    assert (bench.plant.q == bench.robot.home).all() and "jumped" in bench.log


@outputs
def test_an_arm_that_is_really_somewhere_new_is_believed(output):
    bench = Bench(output=output)
    bench.run(0.1)
    bench.plant.q = new = bench.plant.q + 0.5
    assert bench.run(0.5) & Status.BAD_INPUT
    assert not bench.run(0.3, bench.twist(SLOWLY)) & FAULTS and 0.005 < np.abs(bench.plant.q - new).max() < 0.05


@pytest.mark.parametrize("noise", [0.0, 1e-4])
@pytest.mark.parametrize("output", ["velocity", "position"])
@pytest.mark.parametrize("command", ["twist", "jog"])
def test_slow_motion_is_checked_too(command, output, noise):
    servo, plant = Servo(panda(), 0.004, output=output), Plant(READY, noise=noise)
    servo.command_twist([0, 0.005, 0, 0, 0, 0]) if command == "twist" else servo.command_joint_velocities([0.005] * 7)
    while not servo.step(plant.measure()).status & Status.NOT_FOLLOWING:
        assert servo.time < 10.0


@pytest.mark.parametrize("command", ["twist", "slow twist", "target"])
def test_frozen_joint_states_are_not_driven_on(command):
    run = Loop(lambda robot: Servo(robot, 0.004), panda(), READY, period=0.004)
    run.plant.measure, target = lambda: READY, moved(panda().pose(READY), (0, 2e-4, 0))
    twist = [0, 0.004 if "slow" in command else 0.05, 0, 0, 0, 0]
    run.run(
        30.0, lambda _: run.servo.command_pose(target) if command == "target" else run.servo.command_twist(twist), 5
    )
    assert run.error_to(target)[0] < 0.04 and run.out.status & Status.NOT_FOLLOWING


@pytest.mark.parametrize("noise", [0.0, 1e-4])
def test_holding_a_target_against_a_small_bias_is_no_fault(noise):
    run = Loop(lambda robot: Servo(robot, 0.01), Robot.load("2r"), [0.3, 1.2], lambda q: Plant(q, noise=noise), 0.01)
    run.plant.command = lambda velocity: Plant.command(run.plant, velocity + 0.005)
    run.servo.command_pose(run.robot.pose(run.plant.q))
    run.run(60.0)
    assert not run.flags & FAULTS


def lose_states(bench, seconds, *commands):
    bench.report = lambda q: None
    bench.run(seconds, *commands)
    bench.report = lambda q: q


def read_nothing_but_nan(bench, seconds, *commands):
    bench.report = lambda q: q * math.nan
    bench.run(seconds, *commands)
    bench.report = lambda q: q


def cut_the_network(bench, seconds, *_):
    """The sender's commands do not arrive either."""
    lose_states(bench, seconds)


def be_held_by_the_watchdog(bench, seconds, *commands):
    bench.supervisor.link_fault = "held"
    bench.run(seconds, *commands)
    bench.supervisor.link_fault = ""


def stall(bench, seconds, *_):
    bench.is_missed = lambda: True
    bench.run(seconds)
    bench.is_missed = lambda: False


@pytest.mark.parametrize("fault", [lose_states, read_nothing_but_nan, cut_the_network, be_held_by_the_watchdog, stall])
@pytest.mark.parametrize(("seconds", "holds"), [(0.15, False), (0.6, True), (5.0, True)])
def test_a_fault_that_ends_by_itself_holds_its_sender_too_unless_it_was_a_hiccup(fault, seconds, holds):
    bench = Bench()
    bench.run(0.3, twist := bench.twist(SLOWLY))
    fault(bench, seconds, twist)
    bench.run(2.0, twist)
    assert bool(bench.status & Status.IDLE) == holds == ("until their sender stops" in bench.log)
    bench.run(0.01, bench.twist((0,) * 6))
    assert not bench.run(0.1, twist) & Status.IDLE


@pytest.mark.parametrize("wait", [lose_states, be_held_by_the_watchdog])
def test_a_sender_that_starts_before_the_servo_is_ready_has_run_into_no_fault(wait):
    bench = Bench()
    wait(bench, 2.0, twist := bench.twist(SLOWLY))
    bench.run(0.1, twist)
    assert not bench.status


@pytest.mark.parametrize("fault", [lose_states, read_nothing_but_nan, be_held_by_the_watchdog])
@pytest.mark.parametrize(("seconds", "every", "holds"), [(0.2, 0.01, False), (1.0, 0.01, True), (3.0, 1.0, True)])
def test_a_sender_that_starts_during_a_fault_is_held_once_it_has_waited(fault, seconds, every, holds):
    bench = Bench()
    bench.run(0.1)
    fault(bench, 2.0)
    for _ in range(round(seconds / every)):
        fault(bench, 0.01, bench.twist(SLOWLY))
        fault(bench, every - 0.01)
    bench.run(3.0, bench.twist(SLOWLY), every=every)
    assert (bench.plant.q == bench.robot.home).all() == holds


def test_a_sender_may_start_just_after_a_simulators_reset():
    bench = Bench(output="position")
    bench.run(0.1)
    bench.plant.q = bench.plant.q + 0.3
    bench.run(0.05)
    bench.run(0.5, bench.twist(SLOWLY))
    assert not bench.status


@outputs
@pytest.mark.parametrize("every", [0.35, 1.0])
def test_twists_that_each_expire_are_checked_too(output, every):
    bench = Bench(output=output)
    bench.run(2.0, bench.twist(), every=every)
    bench.is_held = True
    bench.run(7.0, bench.twist(), every=every)
    bench.is_held, stood = False, bench.plant.q
    bench.run(3.0, bench.twist(), every=every)
    assert bench.status & Status.NOT_FOLLOWING and np.abs(bench.plant.q - stood).max() < 0.0021


def test_commands_that_are_late_or_refused_are_no_pause():
    def late():
        raise OldCommand("stamped long ago")

    bench = Bench()
    bench.run(0.3, twist := bench.twist())
    bench.trip_on_a_held_arm(twist)
    bench.run(1.0, twist)
    bench.is_held, stood = False, bench.plant.q
    for command in (late, twist, bench.twist((math.nan,) * 6), twist):
        bench.run(0.5, command)
    assert (bench.plant.q == stood).all()


def test_a_slow_sender_of_two_tips_is_held_though_its_commands_come_in_pairs():
    bench = Bench(Robot.load("dual_arm"))
    bench.run(0.1)
    for second in range(9):
        bench.is_held = second < 6
        for tip in bench.robot.tips:
            bench.run(0.01, bench.twist((0, 0, 0.1, 0, 0, 0), tip), every=math.inf)
        bench.run(0.98)
    assert (bench.plant.q == bench.robot.home).all()


@pytest.mark.parametrize("output", ["position", "trajectory"])
def test_a_setpoint_goes_no_further_outside_a_limit_than_the_arm_began(output):
    bench = Bench(output=output, plant=Plant(np.r_[READY[:3], 0.0, READY[4:]]))
    bench.run(0.1)
    for speed in (0.5, -0.5):
        bench.run(0.5, lambda speed=speed: bench.orders.joints(["panda_joint4"], (), [speed]))
    assert np.array(bench.sent)[:, 3].max() == 0.0 and bench.plant.q[3] < -0.1
