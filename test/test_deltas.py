"""Relative motion: `command_delta`, and the present pose plus a delta."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_servo import loop, travel
from test_streams import START

from benchmarks.loop import DT, FAULTS, ideal_plant, lagging_plant, moved, unit_vector
from benchmarks.robots import READY, panda, vendor_ur5e
from ros_dls_ik import Box, DlsError, Robot, Status
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.control.settings import GENTLE_SETTINGS

PLANTS = {"ideal": ideal_plant, "lagging": lagging_plant, "late": functools.partial(Plant, delay=0.1)}


def send(run, delta, rate, seconds, **keywords):
    run.run(seconds, lambda _: run.servo.command_delta(delta, **keywords), round(1 / (rate * DT)))


def assert_ends_at(run, target):
    run.run(1.5)
    metres, radians = run.error_to(target)
    assert metres < 2e-4 and radians < 2e-3 and Status.REACHED in run.out.status
    assert not (run.flags & FAULTS or run.broken_limits())


@pytest.mark.parametrize("plant", PLANTS)
@pytest.mark.parametrize("rate", [1, 5, 20, 100, 500])
def test_the_whole_sum_is_travelled_at_any_rate(rate, plant):
    random, run = np.random.default_rng(rate), loop(plant=PLANTS[plant], **GENTLE_SETTINGS)
    total = np.r_[0.12 * unit_vector(random), 0.3 * unit_vector(random)]
    send(run, total / (2 * rate), rate, 2.0)
    assert_ends_at(run, moved(START, total))


def test_what_the_arm_is_too_slow_for_is_travelled_later():
    run = loop(max_linear_speed=0.1)
    send(run, (0, 0.003, 0, 0, 0, 0), 100, 0.5)
    assert travel(run)[1] < 0.06
    run.run(0.5)
    assert_ends_at(run, moved(START, (0, 0.15, 0)))


def test_deltas_below_the_tolerance_add_up():
    run = loop()
    send(run, (0, 5e-5, 0, 0, 0, 0), 20, 3.0)
    assert_ends_at(run, moved(START, (0, 0.003, 0)))


def test_deltas_between_two_ticks_all_count_and_turns_compose_in_their_order():
    run, deltas = loop(), [(0.03, 0, 0, 0.3, 0, 0), (0, 0.02, 0, 0, 0.3, 0), (0, 0, -0.04, 0, 0, 0.3)]
    numbers = [run.servo.command_delta(delta) for delta in deltas]
    assert_ends_at(run, functools.reduce(moved, deltas, START))
    assert numbers == sorted(set(numbers)) and run.out.command == numbers[-1]


def test_a_delta_shifts_a_target_that_is_not_reached_yet():
    run = loop(**GENTLE_SETTINGS)
    run.servo.command_pose(moved(START, (0.1, 0, 0)))
    run.run(0.1)
    run.servo.command_delta((0, 0.05, 0, 0, 0, 0))
    assert_ends_at(run, moved(START, (0.1, 0.05, 0)))


def test_after_a_stop_it_starts_from_the_present_pose():
    run = loop(**GENTLE_SETTINGS)
    run.servo.command_delta((0.2, 0, 0, 0, 0, 0))
    run.run(0.2)
    run.servo.stop()
    run.run(0.5)
    stopped_at = panda().pose(run.plant.q)
    run.servo.command_delta((0, 0.05, 0, 0, 0, 0))
    assert 0.01 < travel(run)[0] < 0.1
    assert_ends_at(run, moved(stopped_at, (0, 0.05, 0)))


@pytest.mark.parametrize("frame", ["panda_hand", "panda_link4"])
def test_a_link_gives_the_axes_of_the_shift_and_of_the_turn(frame):
    run, delta = loop(), np.array([[0.02, -0.03, 0.05], [0.1, 0.2, -0.15]])
    run.run(0.01)
    run.servo.command_delta(delta.ravel(), frame=frame)
    axes = Robot.load("panda", tip=frame).pose(READY[: 7 if frame == "panda_hand" else 4])[:3, :3]
    assert_ends_at(run, moved(START, (delta @ axes.T).ravel()))


@pytest.mark.parametrize("plant", ["ideal", "lagging"])
@pytest.mark.parametrize("rate", [5, 50, 500])
def test_nothing_winds_up_against_an_obstacle(rate, plant):
    """Of 300 mm downward, the table denies over 200."""
    run, down = loop(plant=PLANTS[plant], **GENTLE_SETTINGS), np.array([0, 0, -0.1, 0, 0, 0]) / rate
    run.servo.set_obstacles({"table": Box((0.3, 0.6, 0.02), START[:3, 3] + (0.05, 0, -0.1))})
    send(run, down, rate, 3.0)
    run.run(0.3)
    lowest = travel(run)[2]
    assert Status.COLLISION in run.out.status and run.out.distance > 0.01 and -0.09 < lowest < -0.03
    send(run, -down, rate, 0.4)
    run.run(1.0)
    assert travel(run)[2] - lowest == pytest.approx(0.04, abs=0.003) and not run.flags & FAULTS


@pytest.mark.parametrize(
    ("delta", "keywords", "cause"),
    [
        ((0.01, 0, 0), {}, "a delta"),
        (np.eye(4), {}, "a delta"),
        ("up", {}, "a delta"),
        ((0, np.nan, 0, 0, 0, 0), {}, "a delta"),
        ((0, 0, 0, np.inf, 0, 0), {}, "a delta"),
        ((101, 0, 0, 0, 0, 0), {}, "at most 100"),
        ((0.01, 0, 0, 0, 0, 0), {"frame": "nowhere"}, "nowhere"),
        ((0.01, 0, 0, 0, 0, 0), {"tip": "nowhere"}, "nowhere"),
    ],
)
def test_a_bad_delta_is_refused_with_its_cause_and_changes_nothing(delta, keywords, cause):
    run, plain = loop(), loop()
    for each in (run, plain):
        each.servo.command_delta((0, 0.05, 0, 0, 0, 0))
    with pytest.raises(DlsError, match=cause):
        run.servo.command_delta(delta, **keywords)
    for each in (run, plain):
        each.run(0.2)
    assert_allclose(run.velocities, plain.velocities, atol=0)
    assert run.out.command == plain.out.command and travel(run)[1] > 0.01


def share_travelled(rate, noise, seed):
    """Of 200 mm in 2 s, sent as the present pose plus a delta. The noise on the deltas sums to nothing."""
    run, shake = loop(), np.random.default_rng(seed).normal(0.0, noise, (2 * rate, 3))
    for delta in [*(shake - shake.mean(axis=0) + (0, 0.1 / rate, 0)), *np.zeros((rate // 2, 3))]:
        run.servo.command_pose(moved(panda().pose(run.plant.q), delta))
        run.run(1 / rate)
    return travel(run)[1] / 0.2


@pytest.mark.parametrize("rate", [10, 20, 50])
def test_the_share_that_is_travelled_from_the_present_pose_does_not_depend_on_the_noise(rate):
    clean = share_travelled(rate, 0.0, 0)
    for seed in range(5):
        shares = [clean, *(share_travelled(rate, size * 0.1 / rate, seed) for size in (0.4, 1.0))]
        assert np.ptp(shares) <= 0.15 and min(shares) > 0.2 and max(shares) <= 1.1, seed


@pytest.mark.parametrize("count", [1, 50])
def test_more_turning_than_the_arm_can_owe_is_never_done_backward(count):
    run = loop(vendor_ur5e(), **GENTLE_SETTINGS)
    robot, start = run.robot, run.plant.q
    send(run, np.r_[0, 0, 0, robot.jacobian(start)[3:, 5]] * 4.5 / count, count, 1.0)
    run.run(6.0)
    turned = np.array(run.positions)[:, 5] - start[5]
    assert turned.min() > -1e-3 and 2.9 < turned[-1] < 4.5
