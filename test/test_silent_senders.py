"""An old command is not a command: a stream stands only while its sender lives. On a fake clock."""

import math

import numpy as np
import pytest
from test_faults import Bench
from test_orders import ramp, sideways, stamped

from benchmarks.loop import moved
from ros_dls_ik import Status
from ros_dls_ik.apps.plant import Plant

pytestmark = pytest.mark.once


def started(**settings):
    bench = Bench(**settings)
    bench.run(0.02)
    return bench, bench.robot.pose(bench.plant.q)


def travel_after_the_sender(bench):
    left_at = sideways(bench)[-1]
    bench.run(4.0)
    assert bench.status & Status.IDLE
    return abs(sideways(bench)[-1] - left_at)


@pytest.mark.parametrize("output", ["velocity", "position"])
@pytest.mark.parametrize("every", [0.01, 0.03, 0.1])
def test_a_stream_that_falls_silent_far_ahead_brakes(output, every):
    (bench, start), began = started(output=output), 100.02
    bench.run(0.5, lambda: bench.pose(moved(start, (0, bench.now - began, 0)))(), every=every)
    assert travel_after_the_sender(bench) < 0.08 and "commands stopped" in bench.log
    assert not bench.status & Status.REACHED


@pytest.mark.parametrize("delay", [0.0, 0.2])
@pytest.mark.parametrize("speed", [0.02, 0.15])
@pytest.mark.parametrize("every", [0.01, 0.1, 0.25])
def test_a_stream_that_the_arm_keeps_up_with_is_finished(every, speed, delay):
    bench, start = started(plant=Plant(Bench().robot.home, delay))
    for sample in range(1, round(1.0 / every) + 1):
        bench.run(every, bench.pose(moved(start, (0, speed * every * sample, 0))), every=math.inf)
    bench.run(3.0)
    assert bench.status & Status.REACHED and sideways(bench)[-1] == pytest.approx(speed, abs=2e-4)


@pytest.mark.parametrize(
    ("seconds", "every", "arrives"),
    [(0.01, math.inf, True), (0.45, 0.05, True), (0.6, 0.05, False), (1.1, 1.0, False), (1.6, 1.5, True)],
)
def test_a_pose_that_is_repeated_for_over_half_a_second_is_a_stream(seconds, every, arrives):
    bench, start = started(max_linear_speed=0.1)
    bench.run(seconds, bench.pose(moved(start, (0, 0.4, 0))), every=every)
    bench.run(5.0)
    assert bool(bench.status & Status.REACHED) == arrives == (sideways(bench)[-1] > 0.3)


@pytest.mark.parametrize(("gap", "count"), [(0.05, 2), (0.4, 4)])
def test_a_change_of_mind_and_slow_targets_are_no_stream(gap, count):
    bench, start = started(max_linear_speed=0.1)
    for target in range(count):
        bench.run(gap, bench.pose(moved(start, (0, 0.4 - 0.01 * target, 0))), every=math.inf)
    assert bench.run(5.0) & Status.REACHED


def test_a_single_target_after_a_stream_has_fallen_silent_runs_to_its_end():
    bench, start = started()
    bench.run(1.0, lambda: bench.pose(moved(start, (0, 0.02 * (bench.now - 100), 0)))(), every=0.02)
    bench.run(0.15)
    assert bench.run(4.0, bench.pose(moved(start, (0, -0.3, 0))), every=math.inf) & Status.REACHED
    assert sideways(bench)[-1] == pytest.approx(-0.3, abs=2e-4)


def test_a_stream_of_joint_positions_is_no_different():
    bench, _ = started()
    goal = (bench.robot.home + 2.5 * np.eye(7)[0]).tolist()
    bench.run(0.7, lambda: bench.orders.joints([], goal, ()))
    left_at = bench.plant.q[0]
    bench.run(3.0)
    assert bench.plant.q[0] - left_at < 0.4 and not bench.status & Status.REACHED


@pytest.mark.parametrize("behind", [1.5, 5.0, 86400.0, -3600.0])
def test_a_late_stream_is_dropped_by_default(behind):
    bench = Bench()
    bench.now = 1e6
    bench.run(0.5)
    bench.run(2.0, stamped(bench, ramp(bench), behind))
    assert not bench.sent and "foreign_stamps" in bench.log
