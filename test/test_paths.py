"""Timed paths, in the library."""

import numpy as np
import pytest
from scipy.linalg import solveh_banded
from test_servo import loop, travel
from test_streams import ROBOTS, START

from benchmarks import senders
from benchmarks.loop import DT, angle_between, lagging_plant, moved, unit_vector
from benchmarks.robots import panda
from benchmarks.scenarios import circle
from ros_dls_ik import Box, DlsError, Robot, Status
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.banded import solve_banded

SQUARE = np.array([(0, 0, 0), (0.15, 0, 0), (0.15, 0.15, 0), (0, 0.15, 0), (0, 0, 0)])


def shifted(shifts):
    return [moved(START, shift) for shift in shifts]


def points(run, stretch=slice(None)):
    return run.poses(stretch)[:, :3, 3] - START[:3, 3]


def off_the_lines(places, corners):
    starts, ways = corners[:-1], np.diff(corners, axis=0)
    shares = np.clip(((places[:, None] - starts) * ways).sum(2) / (ways * ways).sum(1), 0, 1)
    return np.linalg.norm(places[:, None] - starts - shares[..., None] * ways, axis=2).min(1).max()


@pytest.mark.once
@pytest.mark.parametrize("robot", ROBOTS)
def test_chunks_are_followed_on_time_and_joined_smoothly(robot):
    agreeing, apart = (senders.chunks(ROBOTS[robot](), 7, 5, disagreement) for disagreement in (0.0, 0.005))
    assert agreeing["mm from where it is due"] <= 1 and agreeing["tip's peak m/s^2"] < 0.5  # the circle needs 0.4
    assert apart["tip's peak m/s^2"] < 1.5 and not agreeing["faults or broken limits"]


def test_two_poses_make_an_even_straight_motion_and_the_last_is_held():
    run, end = loop(), moved(START, (0.1, 0.1, 0, 0, 0, 0.5))
    number = run.servo.command_trajectory([0.0, 2.0], [START, end])
    for share in (0.25, 0.5, 0.75):
        run.run(0.5)
        assert max(run.error_to(moved(START, share * np.array([0.1, 0.1, 0, 0, 0, 0.5])))) < 3e-4
        assert not run.out.status & (Status.REACHED | Status.BLOCKED) and np.abs(run.out.residual).max() < 1e-3
    run.run(1.0)
    assert run.out.status & Status.REACHED and run.out.command == number and points(run)[:, 0].max() < 0.1001


@pytest.mark.parametrize("settings", [{}, {"acceleration_scale": 0.25, "max_linear_speed": 0.25}])
@pytest.mark.parametrize("seconds", [0.01, 1.0, 6.0])
@pytest.mark.parametrize("count", [5, 401])
def test_an_arm_that_cannot_keep_up_stays_on_the_path_and_says_so(settings, seconds, count):
    run, residuals = loop(**settings), []
    shifts = np.array([np.interp(np.linspace(0, 4, count), range(5), axis) for axis in SQUARE.T]).T
    run.servo.command_trajectory(np.linspace(0, seconds, count), shifted(shifts))
    run.run(7.0, lambda _: residuals.append(run.out and np.linalg.norm(run.out.residual)), 10)
    assert off_the_lines(points(run), SQUARE) < 0.0015 and run.out.status & Status.REACHED
    assert max(np.linalg.norm(points(run) - corner, axis=1).min() for corner in SQUARE) < 0.0015
    assert (np.median(residuals[1:60]) > 0.1) == (seconds < 6.0) and run.broken_limits() == []


def test_it_is_never_a_tenth_faster_than_its_times_ask():
    run = loop(acceleration_scale=0.1)
    run.servo.command_trajectory([0, 3], shifted([(0, 0, 0), (0, 0.3, 0)]))
    run.run(2.5)
    assert np.diff(points(run)[:, 1]).max() / (5 * DT) < 0.11 and travel(run)[1] == pytest.approx(0.25, abs=1e-3)


def test_what_is_past_is_skipped():
    run = loop()
    run.run(2.0)
    run.servo.command_trajectory([0, 1, 2, 3], shifted([(0, 0, 0), (0, 0.1, 0), (0, 0, 0), (0.05, 0, 0)]))
    run.run(1.5)
    assert points(run)[:, 1].max() < 1e-4 and travel(run)[0] == pytest.approx(0.05, abs=1e-4)
    run.servo.command_trajectory([0, 1], shifted([(0, 0.1, 0), (0, 0, 0)]))
    run.run(1.0)
    assert points(run)[:, 1].max() < 1e-4 and run.error_to(START)[0] < 1e-4


@pytest.mark.parametrize("end", [-0.01, 0.01, -1e9])
def test_the_way_to_a_path_that_is_over_is_as_gentle_as_to_one_that_nearly_is(end):
    run = loop()
    run.servo.command_trajectory([2 * end - 10, end], shifted([(0, 0, 0), (0, 0.2, 0)]))
    run.run(1.5)
    assert np.diff(points(run)[:, 1]).max() / (5 * DT) < 0.3 and run.out.status & Status.REACHED


ROUGH = {
    "rounded": (100, lambda line: np.round(line, 3)),
    "finely rounded": (1000, lambda line: np.round(line, 4)),
    "held": (100, lambda line: line[np.arange(len(line)) // 3 * 3]),
    "noisy": (50, lambda line: line + np.random.default_rng(0).normal(0, 5e-4, line.shape)),
}


@pytest.mark.parametrize("kind", ROUGH)
def test_a_rough_dense_path_is_followed_on_time_to_its_very_end(kind):
    run, (rate, roughen) = loop(acceleration_scale=0.25), ROUGH[kind]
    times, velocity = np.arange(2 * rate + 1) / rate, np.array([0.02, 0.05, 0, 0, 0, 0.1])
    poses = shifted(roughen(np.outer(times, velocity)))
    run.servo.command_trajectory(times, poses)
    run.run(2.4)
    assert run.out.status & Status.REACHED and run.error_to(poses[-1])[0] < 2e-4
    assert off_the_lines(points(run), np.outer([0, 2], velocity[:3])) < 0.0015


def test_a_start_that_lies_ahead_is_reached_on_time_by_a_straight_line():
    run = loop()
    run.servo.command_trajectory([2.0, 3.0], START[:3, 3] + [(0.1, 0, 0), (0.1, 0.05, 0)])
    run.run(1.0)
    assert travel(run) == pytest.approx((0.05, 0, 0), abs=2e-4)
    run.run(1.5)
    assert travel(run) == pytest.approx((0.1, 0.025, 0), abs=2e-4) and not run.out.requested[3:].any()


def test_velocities_shape_the_curve_between_sparse_poses():
    run, times = loop(), np.linspace(0, 5, 9)
    twists = [np.r_[(circle(START, t / 2 + 1e-6) - circle(START, t / 2))[:3, 3] / 2e-6, 0, 0, 0] for t in times]
    run.servo.command_trajectory(times, [circle(START, time / 2) for time in times], twists=twists)
    run.run(5.5)
    assert np.abs(np.linalg.norm(points(run) - (0, 0, -0.1), axis=1) - 0.1).max() < 5e-4  # chords are 7 mm off


def test_at_an_obstacle_it_waits_on_the_path_is_blocked_and_goes_on_once_that_is_gone():
    run, corners = loop(), np.array([(0, 0, 0), (0.15, 0, -0.15), (0.15, 0.1, -0.15)])
    run.servo.set_obstacles({"table": Box((0.6, 1, 0.02), START[:3, 3] + (0.15, 0, -0.1))})
    run.servo.command_trajectory([0, 1, 2], shifted(corners))
    run.run(3.0)
    assert Status.BLOCKED | Status.COLLISION in run.out.status and off_the_lines(points(run), corners) < 0.006
    assert np.linalg.norm(run.out.residual) > 0.2 and np.linalg.norm(run.out.pose_error) > 0.1
    run.servo.set_obstacles({})
    run.run(2.5)
    assert run.out.status & Status.REACHED and off_the_lines(points(run), corners) < 0.006


def test_a_late_arm_is_led_by_its_lag():
    run = loop(plant=lambda q: Plant(q, 0.1), robot_lag=0.1)
    run.servo.command_trajectory([0, 4], shifted([(0, 0, 0), (0, 0.2, 0)]))
    run.run(3.0)
    assert travel(run)[1] == pytest.approx(0.15, abs=1e-3)


def test_a_path_in_a_link_is_placed_once():
    run = loop()
    run.run(DT)
    run.servo.command_trajectory([0.1, 1], [np.eye(4), moved(np.eye(4), (0, 0, 0.05))], frame="panda_hand_tcp")
    run.run(2.0)
    assert travel(run) == pytest.approx(0.05 * START[:3, 2], abs=1e-4)


def test_each_tip_has_its_own_path():
    robot = Robot.load("dual_arm")
    run, ends = loop(robot), {tip: robot.pose(robot.home + 0.2, tip) for tip in robot.tips}
    for seconds, tip in enumerate(robot.tips, start=1):
        run.servo.command_trajectory([seconds], [ends[tip]], tip=tip)
    run.run(1.5)
    assert [bool(run.out.tips[tip].status & Status.REACHED) for tip in robot.tips] == [True, False]


@pytest.mark.parametrize("seed", range(3))
def test_random_paths_and_commands_that_replace_each_other_keep_the_limits_and_end_on_the_last(seed):
    random, run = np.random.default_rng(seed), loop(plant=lagging_plant, acceleration_scale=0.5)
    for _ in range(40):
        count, kind = random.choice([1, 2, 5, 300]), random.integers(8)
        times = (
            run.servo.time
            + random.normal() * 0.3
            + np.cumsum(random.uniform(0.1, 1, count) * 10.0 ** random.uniform(-7, -0.5))
        )
        walk = np.cumsum(random.normal(size=(count, 6)) * random.integers(2, size=(count, 1)), axis=0)
        poses = np.array(shifted(walk * 0.03 / np.sqrt(count)))
        if kind == 0:
            run.servo.command_twist(np.r_[0.1 * unit_vector(random), 0, 0, 0])
        elif kind == 1:
            run.servo.command_pose(poses[0])
        else:
            twists = random.normal(size=(count, 6)) * 0.05 if kind == 2 else None
            run.servo.command_trajectory(times, poses[:, :3, 3] if kind == 3 else poses, twists=twists)
        run.run(random.choice([0.0, DT, 0.05, 0.4]))
    run.servo.command_trajectory(run.servo.time + np.array([0.0, 0.5]), [poses[-1], START])
    run.run(3.0)
    assert run.error_to(START)[0] < 2e-4 and run.broken_limits() == [] and not run.flags & Status.BAD_INPUT
    assert np.linalg.norm(points(run), axis=1).max() < 0.2 and angle_between(panda().pose(run.plant.q), START) < 2e-3


@pytest.mark.parametrize(
    ("times", "poses", "keywords", "cause"),
    [
        ([1, 1], [START] * 2, {}, "must rise, but that of point 1"),
        ([1, 2, 1.5], [START] * 3, {}, "must rise, but that of point 2"),
        ([1, 2], [START] * 3, {}, "2 times and 3 poses"),
        ([], [], {}, "1 to 10,000 points, got 0"),
        (np.arange(10_001), np.zeros((10_001, 3)), {}, "1 to 10,000 points, got 10,001"),
        ([-1e308, 1e308], [START] * 2, {}, "below 1e12"),
        ([1e9], [START], {}, "in the future"),
        ([1, np.nan], [START] * 2, {}, "must be finite"),
        (1.0, START, {}, "list of numbers"),
        ([1, 2], [START, START[:3, 3]], {}, "real numbers"),
        ([1, 2], [START, 2 * START], {}, "point 1 of a trajectory's poses"),
        ([1, 2], [START, START @ np.diag([1, 1, -1, 1])], {}, "right-handed"),
        ([1], [(1e7, 0, 0)], {}, "absurdly far"),
        ([1, 2], [START] * 2, {"twists": np.zeros((1, 6))}, "as many twists"),
        ([1], [START], {"frame": "nowhere"}, "unknown frame 'nowhere'"),
    ],
)
def test_a_bad_path_is_refused_with_its_cause_and_the_old_one_goes_on(times, poses, keywords, cause):
    run = loop()
    run.servo.command_trajectory([0, 0.5], shifted([(0, 0, 0), (0, 0.02, 0)]))
    run.run(0.1)
    with pytest.raises(DlsError, match=cause):
        run.servo.command_trajectory(times, poses, **keywords)
    run.run(0.6)
    assert travel(run)[1] == pytest.approx(0.02, abs=1e-4)


@pytest.mark.parametrize("count", [*range(3, 20), 1001])
def test_the_smoothers_system_is_solved_as_lapack_does(count):
    random = np.random.default_rng(count)
    bands, right = random.uniform(-1, 1, (3, count)), random.normal(size=(count, 3))
    bands[0] += 5.0
    bands[1, -1:] = bands[2, -2:] = 0.0
    assert solve_banded(bands, right) == pytest.approx(solveh_banded(bands, right, lower=True), abs=1e-12)
