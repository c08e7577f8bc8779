"""Timed paths of the joints."""

import copy

import numpy as np
import pytest

from benchmarks.loop import FAULTS, lagging_plant
from benchmarks.robots import panda
from benchmarks.routes import off_path, run_out, standing
from ros_dls_ik import Box, DlsError, Robot, Servo, Status
from ros_dls_ik.apps.plant import Plant

ROBOT = panda()
HOME = ROBOT.home
SWING = np.array([0.5, 0.3, -0.4, 0.3, 0.5, 0.2, -0.6])


def wave(times, seconds):
    """Out and back, from rest to rest, on a curve."""
    phase = np.pi * np.asarray(times)[:, None] / seconds
    return HOME + SWING * np.sin(phase) ** 2 * np.where(np.arange(7) % 2, np.cos(phase), 1.0)


def play(loop, times, positions, most=20.0, **keywords):
    loop.servo.command_joint_trajectory(loop.servo.time + np.asarray(times), positions, **keywords)
    return run_out(loop, most)


@pytest.mark.parametrize(("period", "points"), [(0.001, 200), (0.004, 40), (0.02, 200)])
def test_a_path_is_passed_on_time_and_a_loop_has_not_arrived_at_its_start(period, points):
    loop, times = standing(ROBOT, HOME, period=period), np.linspace(0, 2, points)
    assert play(loop, times, wave(times, 2)) == pytest.approx(2.0, abs=0.1)
    made = np.array(loop.positions[1:])
    assert np.abs(made - wave(np.minimum(period * np.arange(len(made)), 2), 2)).max() < 0.003
    assert loop.out.status & Status.REACHED and not loop.broken_limits()


@pytest.mark.parametrize("output", ["velocity", "position"])
@pytest.mark.parametrize("plant", [lagging_plant, lambda q: Plant(q, delay=0.05, lag=0.05)])
def test_a_late_robot_follows_it_too(output, plant):
    loop, times = standing(ROBOT, HOME, plant=plant, output=output), np.linspace(0, 3, 100)
    assert play(loop, times, wave(times, 3)) < 4.0
    assert off_path(loop.positions[::5], wave(times, 3)) < 0.02
    assert loop.out.status & Status.REACHED and not loop.flags & FAULTS


@pytest.mark.parametrize("settings", [{}, {"speed_scale": 0.2}, {"acceleration_scale": 0.1}, {"max_linear_speed": 0.2}])
@pytest.mark.parametrize("jerk", [50.0, 5000.0])
def test_an_arm_that_cannot_keep_up_stays_on_the_path_and_stops_at_its_end(settings, jerk):
    robot = Robot.load("panda", limits={name: {"max_jerk": jerk} for name in ROBOT.joint_names})
    loop, times = standing(robot, HOME, **settings), np.linspace(0, 0.2, 100)
    assert 0.8 < play(loop, times, wave(times, 0.2)) < 20.0
    assert off_path(loop.positions[::3], wave(times, 0.2)) < 0.015
    assert loop.out.status & Status.REACHED and not loop.broken_limits()


def test_limits_that_are_lowered_on_the_way_hold_for_the_rest():
    loop, times = standing(ROBOT, HOME), np.linspace(0, 2, 100)
    play(loop, times, wave(times, 2), 0.1)
    loop.servo.configure(acceleration_scale=0.05)
    run_out(loop, 20.0)
    assert loop.out.status & Status.REACHED and off_path(loop.positions[::5], wave(times, 2)) < 0.015


def test_few_points_are_not_overshot_and_a_pause_is_not_blocked():
    loop, postures = standing(ROBOT, HOME), HOME + np.outer([0, 0.05, 1, 1, 0.3], SWING)
    assert play(loop, [0, 1, 1.8, 2.8, 3.8], postures) == pytest.approx(3.8, abs=0.1)
    shares = (np.array(loop.positions) - HOME) / SWING
    assert shares.min() > -1e-3 and 0.999 < shares.max() < 1.002 and not loop.flags & Status.BLOCKED


def test_a_first_point_in_the_future_is_joined_at_its_own_pace():
    loop = standing(ROBOT, HOME)
    assert play(loop, [4.0], [HOME + SWING]) == pytest.approx(4.0, abs=0.1)
    assert np.abs(loop.velocities).max() < 1.55 * 0.6 / 4.0


def test_a_path_that_begins_elsewhere_is_joined_no_faster_than_it_goes():
    loop = standing(ROBOT, HOME)
    play(loop, [0.0, 1.0], [HOME + SWING, HOME + 1.3 * SWING])
    assert np.linalg.norm(loop.velocities, axis=1).max() < 1.6 * np.linalg.norm(0.3 * SWING)
    assert loop.out.status & Status.REACHED


def test_what_is_past_is_skipped_so_that_chunks_join_without_a_halt():
    loop, speed = standing(ROBOT, HOME), 0.3 * SWING
    began, times = loop.servo.time, np.arange(-0.2, 0.5, 0.05)
    for _ in range(30):  # each has a point at the very time of a step, but for rounding
        now = loop.servo.time - began
        loop.servo.command_joint_trajectory(began + now + times, HOME + np.outer(np.maximum(now + times, 0), speed))
        loop.run(0.2)
    assert np.abs(np.array(loop.velocities[200:]) - speed).max() < 0.005


def test_a_last_velocity_is_not_run_on():
    loop = standing(ROBOT, HOME)
    play(loop, [0, 1], [HOME, HOME + SWING], velocities=[0 * SWING, 2 * SWING])
    assert ((np.array(loop.positions) - HOME) / SWING).max() < 1.003 and loop.out.status & Status.REACHED


def test_an_obstacle_stops_it_on_the_path_until_that_is_gone():
    goal = HOME + np.array([1.5, 0, 0, 0, 0, 0, 0])
    post = {"post": Box((0.05, 0.05, 0.5), ROBOT.pose(0.5 * (HOME + goal))[:3, 3])}
    loop = standing(ROBOT, HOME, post)
    play(loop, [0, 2], [HOME, goal])
    loop.run(1.0)
    assert loop.out.status & Status.BLOCKED and loop.flags & Status.COLLISION and loop.out.distance > 0.019
    assert off_path(loop.positions, np.array([HOME, goal])) < 0.01
    assert np.abs(loop.servo.core.joint_reference()[1] - loop.plant.q).max() < 0.01
    loop.servo.set_obstacles({})
    loop.run(2.5)
    assert loop.out.status & Status.REACHED and np.abs(loop.velocities).max() < 1.06 * 1.5 * 0.75


@pytest.mark.parametrize(("settings", "top"), [({}, 3.2), ({"locked_joints": ["panda_joint1"]}, 0.5)])
def test_a_limit_or_a_lock_blocks_it(settings, top):
    loop = standing(ROBOT, HOME, **settings)
    path = HOME + np.outer([0, 1, 0], [top, 0, 0.5, 0, 0, 0, 0])
    play(loop, [0, 3, 6], path)
    assert loop.out.status & Status.BLOCKED and loop.out.status & Status.JOINT_LIMIT and not loop.broken_limits()
    assert off_path(loop.positions, path) < 0.02


def test_a_path_that_touches_a_limit_passes_at_the_margin():
    loop, path = standing(ROBOT, HOME), np.tile(HOME, (3, 1))
    path[1, 0] = ROBOT.limits.upper[0]
    play(loop, [0, 3, 6], path)
    assert loop.out.status & Status.REACHED
    assert np.array(loop.positions)[:, 0].max() == pytest.approx(path[1, 0] - 0.01, abs=0.004)


def test_a_joint_that_wraps_goes_the_short_way():
    robot = Robot.load(
        '<robot name="r"><link name="a"/><link name="b"/><joint name="j" type="continuous"><parent link="a"/>'
        '<child link="b"/><axis xyz="0 0 1"/><limit velocity="2" effort="1"/></joint></robot>'
    )
    loop = standing(robot, [3.0 + 2 * np.pi])
    play(loop, [0, 1, 2], [[3.0], [-3.0], [-2.5]])
    assert loop.plant.q[0] == pytest.approx(4 * np.pi - 2.5, abs=1e-3) and np.min(loop.velocities) > -0.01
    play(loop, [0, 6], [[-2.5], [1.5]], velocities=[[0.66], [0.66]])  # unless its velocities say otherwise
    assert loop.plant.q[0] == pytest.approx(4 * np.pi + 1.5, abs=1e-3) and np.min(loop.velocities) > -0.01


def test_another_command_replaces_it_and_a_copy_goes_on_alike():
    loop, times = standing(ROBOT, HOME), np.linspace(0, 2, 50)
    play(loop, times, wave(times, 2), 0.5)
    twin = copy.deepcopy(loop.servo)
    assert np.array_equal(twin.step(loop.plant.q).velocity, loop.servo.step(loop.plant.q).velocity)
    loop.servo.command_joint_positions(HOME + 0.1)
    run_out(loop, 3.0)
    assert np.allclose(loop.plant.q, HOME + 0.1, atol=1e-3) and loop.servo.core.joint_reference() is None


@pytest.mark.parametrize(
    ("times", "positions", "velocities", "words"),
    [
        ([0, 0], [HOME, HOME], None, "must rise"),
        ([], [], None, "1 to 10,000"),
        ([0, 1], [HOME], None, r"shape \(2, 7\)"),
        ([0], [HOME * np.nan], None, "finite"),
        ([0], [HOME], [HOME + 1e9], "velocities must be below"),
        ([-2, -1], [HOME, HOME], None, "ended 1 s ago"),
        ([1e9], [HOME], None, "another clock"),
    ],
)
def test_a_bad_one_is_refused_and_changes_nothing(times, positions, velocities, words):
    servo = Servo(ROBOT)
    with pytest.raises(DlsError, match=words):
        servo.command_joint_trajectory(times, positions, velocities=velocities)
    assert servo.step(HOME).status & Status.IDLE


@pytest.mark.parametrize("wait", [0.5, 5.0])
def test_a_first_velocity_in_the_future_swings_nothing_back(wait):
    loop = standing(ROBOT, HOME, period=0.01)
    play(loop, [wait, wait + 1], [HOME, HOME + SWING], velocities=[SWING, 0 * SWING])
    assert ((np.array(loop.positions) - HOME) / SWING).min() > -1e-3 and loop.out.status & Status.REACHED


@pytest.mark.parametrize("first", [-0.1, 0.0, 0.03])
def test_chunks_that_run_into_an_obstacle_stay_on_their_path_and_are_blocked(first):
    speed = np.array([0.3, 0, 0, 0, 0, 0, 0])
    loop = standing(ROBOT, HOME, {"post": Box((0.05, 0.05, 0.5), ROBOT.pose(HOME + 2.5 * speed)[:3, 3])})
    times = first + np.arange(0, 0.5, 0.05)
    for chunk in range(50):
        now = 0.1 * chunk
        loop.servo.command_joint_trajectory(loop.servo.time + times, HOME + np.outer(np.maximum(now + times, 0), speed))
        last = loop.run(0.1)
        assert chunk != 4 or np.abs(np.array(loop.velocities[last]) - speed).max() < 0.02
    assert np.abs(np.array(loop.positions) - HOME)[:, 1:].max() < 0.015 and loop.out.status & Status.BLOCKED


@pytest.mark.parametrize("decimals", [4, 5])
def test_a_recording_that_was_rounded_is_not_slowed(decimals):
    loop, times = standing(ROBOT, HOME), np.linspace(0, 3, 3001)
    assert play(loop, times, wave(times, 3).round(decimals)) == pytest.approx(3.0, abs=0.15)
    assert off_path(loop.positions[::5], wave(times[::10], 3)) < 0.002
