"""Pose streams as people send them, in the library."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_servo import loop, travel

from benchmarks import senders
from benchmarks.late import late_plant
from benchmarks.loop import DT, ideal_plant, moved
from benchmarks.robots import READY, corpus_robot, panda, vendor_ur5e
from benchmarks.scenarios import circle
from ros_dls_ik import DlsError, Robot, Servo, Status

START = panda().pose(READY)
ROBOTS = {"Panda": panda, "UR5e": vendor_ur5e, "SO-101": lambda: corpus_robot("so101.urdf")}
once = pytest.mark.once


def sideways(run):
    return run.poses(every=1)[:, 1, 3] - START[1, 3]


@once
@pytest.mark.parametrize(("robot", "plant"), [*((name, ideal_plant) for name in ROBOTS), ("Panda", late_plant)])
def test_deltas_move_the_arm_no_further_than_their_sum(robot, plant):
    figures = senders.deltas(ROBOTS[robot](), 7, 6, plant)
    assert 20 < figures["travel, % of the sum"] <= 110 and figures["past the braking distance, mm"] <= 15
    assert figures["motion in the last second, mm"] < 2 and not figures["faults or broken limits"]


def test_prediction_is_what_makes_deltas_run_away():
    travels = []
    for predicts in (False, True):
        run = loop(stream_prediction=predicts, max_linear_speed=0.25)
        run.run(1.5, lambda _, run=run: run.servo.command_pose(moved(panda().pose(run.plant.q), (0, 0.01, 0))), 100)
        travels.append(travel(run)[1])
    assert 0.09 < travels[0] < 0.15 < 0.2 < travels[1]


@once
@pytest.mark.parametrize("robot", ROBOTS)
def test_a_still_hand_does_not_shake_the_joints(robot):
    figures = senders.hand(ROBOTS[robot](), 7, 4, is_still=True)
    assert figures["rad/s^2 rms"] <= 1 and not figures["faults or broken limits"]


@once
@pytest.mark.parametrize("robot", ["Panda", "UR5e"])
def test_a_moving_hand_is_followed_smoothly_and_soon(robot):
    figures = senders.hand(ROBOTS[robot](), 7, 5)
    assert figures["rad/s^2 rms"] <= 1.5 and figures["mm off the path"] <= 4 and figures["lag ms"] <= 150


@once
@pytest.mark.parametrize("robot", ROBOTS)
def test_hold_ups_neither_reverse_nor_rush_the_arm(robot):
    figures = senders.gaps(ROBOTS[robot](), 7, 5)
    assert figures["backward mm"] < 0.1 and figures["mm off the path"] <= 5
    assert figures["times the hand's speed"] <= 1.5 and not figures["faults or broken limits"]


@pytest.mark.parametrize("every", [1, 14, 33, 100, 200])
def test_the_arm_is_never_ahead_of_the_newest_sample(every):
    run, newest = loop(), np.zeros(3001)

    def send(time):
        newest[round(time / DT) :] = 0.05 * time
        run.servo.command_pose(moved(START, (0, 0.05 * time, 0)))

    run.run(2.0, send, every)
    run.run(1.0)
    assert (sideways(run) - newest).max() < (4e-4 if every == 1 else 5e-5)  # the braking distance is 0.3 mm
    assert run.out.status & Status.REACHED and sideways(run)[-1] == pytest.approx(newest[-1], abs=1e-6)


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("every", [1, 14, 100])
@pytest.mark.parametrize("glitch", [np.eye(4), moved(START, (0.15, 0, 0)), moved(START, (0, 0.05, 0, 0, 0, 1))])
def test_a_glitch_is_ignored(every, count, glitch):
    run, samples = loop(), iter(range(10**6))
    bad = range(1000 // every, 1000 // every + count)
    run.run(
        2.0, lambda t: run.servo.command_pose(glitch if next(samples) in bad else moved(START, (0, t / 20, 0))), every
    )
    poses = run.poses()
    assert np.abs(poses[:, (0, 2), 3] - START[(0, 2), 3]).max() < 1e-4 and np.abs(poses - START)[:, :3, :3].max() < 1e-3
    assert np.diff(poses[:, 1, 3]).min() > -1e-5 and travel(run)[1] > 0.08


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("every", [1, 14, 100])
@pytest.mark.parametrize("moves_until", [0.0, 0.7])
def test_a_glitch_is_ignored_while_one_pose_is_repeated(every, count, moves_until):
    run, samples = loop(), iter(range(10**6))
    bad = range(1000 // every, 1000 // every + count)

    def send(time):
        run.servo.command_pose(moved(START, (0.2 * (next(samples) in bad), min(time, moves_until) / 20, 0)))

    run.run(2.5, send, every)
    assert np.abs(run.poses()[:, 0, 3] - START[0, 3]).max() < 1e-4 and run.out.status & Status.REACHED


@pytest.mark.parametrize("every", [1, 100])
def test_a_loop_that_repeats_each_waypoint_until_its_error_is_small_skips_none(every):
    run = loop()
    for target in (moved(START, (0.1, 0, 0)), moved(START, (0.1, 0.1, 0)), START):
        for _ in range(3000 // every):
            run.servo.command_pose(target)
            run.run(every * DT)
            if np.linalg.norm(run.out.pose_error) < 1e-3 or run.out.status & (Status.REACHED | Status.BLOCKED):
                break
        assert run.error_to(target)[0] < 2e-3


def test_a_pose_that_calls_the_arm_back_from_a_repeated_target_counts_at_once():
    run = loop(max_linear_speed=0.1)
    run.run(1.0, lambda _: run.servo.command_pose(moved(START, (0, 0.3, 0))), 100)
    here = panda().pose(run.plant.q)
    run.run(1.0, lambda _: run.servo.command_pose(here), 100)
    assert sideways(run).max() < here[1, 3] - START[1, 3] + 0.003


def test_a_last_sample_that_was_overtaken_is_dropped():
    run = loop()
    run.run(1.0, lambda time: run.servo.command_pose(moved(START, (0, 0.1 * time, 0)), stamp=time), 40)
    run.servo.command_pose(moved(START, (0, 0.07, 0)), stamp=0.7)
    run.run(1.5)
    assert travel(run)[1] == pytest.approx(0.096, abs=1e-4) and run.out.status & Status.REACHED


def test_a_far_pose_that_ends_a_stream_is_obeyed_and_not_reached_before():
    run, target = loop(), moved(START, (0.1, 0.1, 0))
    run.run(1.0, lambda time: run.servo.command_pose(moved(START, (0, 0.05 * time, 0))), 14)
    number = run.servo.command_pose(target)
    run.run(DT)
    assert run.out.command == number and run.out.pose_error[0] == pytest.approx(0.1, abs=1e-4)
    assert not run.out.status & Status.REACHED
    run.run(1.0)
    assert run.out.status & Status.REACHED and run.error_to(target)[0] < 1e-4
    assert run.poses()[:, 0, 3].max() < target[0, 3] + 1e-4


@pytest.mark.parametrize("pause", [0.05, 0.2, 0.35])
@pytest.mark.parametrize("distance", [0.01, 0.05, 0.2])
def test_a_target_soon_after_a_stream_is_not_overshot(pause, distance):
    run = loop(acceleration_scale=0.25)
    run.run(1.0, lambda time: run.servo.command_pose(moved(START, (0.01 * np.sin(np.pi * time / 2), 0, 0))), 10)
    run.run(pause)
    run.servo.command_pose(moved(START, (0.01, distance, 0)))
    run.run(2.0)
    assert distance - 1e-4 < sideways(run).max() < distance + 3e-4


@pytest.mark.parametrize(
    ("stamp", "is_usable"),
    [(lambda t: t, True), (lambda t: t - 1e6, True), (lambda t: -5.0, False), (lambda t: 0.3 * t, False)],
    ids=["our clock", "another origin", "stuck", "another rate"],
)
def test_stamps_time_samples_that_were_taken_unevenly_and_useless_ones_do_no_harm(stamp, is_usable):
    arrivals, shakes = 0.02 * np.arange(1, 200), []
    taken = arrivals - np.random.default_rng(1).uniform(0.0, 0.01, len(arrivals))
    for stamped in (stamp, lambda t: None):
        run = loop(stream_smoothing=0.02)

        def send(index, run=run, stamped=stamped):
            run.servo.command_pose(circle(START, 0.5 * taken[index]), stamp=stamped(taken[index]))

        senders.deliver(run, 3.5, arrivals, send)
        shakes.append(run.peak_acceleration(slice(2000, None), 10))
    assert shakes[0] < 0.65 * shakes[1] if is_usable else shakes[0] == pytest.approx(shakes[1], rel=0.2)


@pytest.mark.parametrize(("smoothing", "lag"), [(0.0, 0.01), (0.2, 0.21)])
def test_smoothing_can_be_fixed(smoothing, lag):
    run = loop(stream_smoothing=smoothing)
    run.run(3.0, lambda time: run.servo.command_pose(moved(START, (0, 0.05 * time, 0))), 10)
    assert 3.0 - travel(run)[1] / 0.05 == pytest.approx(lag, abs=0.002)


@pytest.mark.parametrize("every", [(10, 100), (100, 5)])
def test_a_sender_may_change_its_rate(every):
    run = loop()
    for stage in range(2):
        run.run(3.0, lambda t, at=3.0 * stage: run.servo.command_pose(circle(START, 0.4 * (t + at))), every[stage])
    assert run.error_to(circle(START, 2.4))[0] < 0.1 * 1.7 * every[1] * DT + 0.003
    assert run.peak_acceleration(slice(5000, None), 10) < 2


@pytest.mark.parametrize(("every", "most"), [(33, 0.001), (100, 0.004)])
def test_poses_with_their_velocity_do_not_lag_and_end_on_the_last(every, most):
    run = loop()

    def send(time):
        velocity = (circle(START, time + 1e-6) - circle(START, time))[:3, 3] / 1e-6
        run.servo.command_pose(circle(START, time), twist=np.r_[velocity, 0, 0, 0])

    run.run(3.0, send, every)
    errors = [panda().pose(run.positions[tick]) - circle(START, tick * DT) for tick in range(1000, 3000, 7)]
    assert np.linalg.norm(np.array(errors)[:, :3, 3], axis=1).max() < most
    run.run(1.5)
    assert run.out.status & Status.REACHED and run.error_to(circle(START, 2999 // every * every * DT))[0] < 1e-4


@pytest.mark.parametrize("late", [0.03, 0.2])
def test_a_wrist_camera_settles_without_overshoot(late):
    run, goal = loop(acceleration_scale=0.25), moved(START, (0, 0.1, 0, 0, 0, 0.3))
    run.run(0.3)

    def see(_):
        seen = np.linalg.inv(panda().pose(run.positions[-1 - round(late / DT)])) @ goal
        run.servo.command_pose(seen, frame="panda_hand_tcp", stamp=run.servo.time - late)

    run.run(2.5, see, 33)
    assert run.error_to(goal)[0] < 1e-4 and sideways(run).max() < 0.1005


def test_a_link_off_the_chain_is_taken_as_it_stood_too():
    robot = Robot.load("dual_arm", tip="left_tool")
    both, servo = Robot.load("dual_arm"), Servo(robot)
    others = [name for name in both.joint_names if name not in robot.joint_names]
    for tick in range(500):
        if tick % 10 == 0:
            servo.set_other_joints(dict.fromkeys(others, tick * DT))
        servo.step(robot.home)
    servo.command_pose(np.eye(4), frame="right_tool", stamp=0.205)
    then = dict(zip(robot.joint_names, robot.home, strict=True)) | dict.fromkeys(others, 0.205)
    out = servo.step(robot.home)
    expected = both.pose([then[name] for name in both.joint_names], "right_tool")
    assert_allclose(out.pose[:3, 3] + out.pose_error[:3], expected[:3, 3], atol=1e-9)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"stamp": 100.0}, "97.0 s in the future"),
        ({"stamp": np.nan}, "finite number"),
        ({"stamp": "now"}, "finite number"),
        ({"stamp": 0.1, "frame": "panda_hand"}, "'panda_hand' moves, and where it stood 2.9 s ago"),
        ({"twist": [1, 2, 3]}, "6 numbers"),
        ({"twist": [1e13, 0, 0, 0, 0, 0], "stamp": 3.0}, "below 1e12"),
    ],
)
def test_a_bad_stamp_or_velocity_is_refused_and_changes_nothing(keywords, cause):
    run = loop()
    number = run.servo.command_pose(START)
    run.run(3.0)
    with pytest.raises(DlsError, match=cause):
        run.servo.command_pose(moved(START, (0.1, 0, 0)), **keywords)
    run.run(0.1)
    assert run.out.command == number and run.out.status & Status.REACHED
