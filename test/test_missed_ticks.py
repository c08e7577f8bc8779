"""Everything advances by the time that really passed."""

import itertools
import math

import numpy as np
import pytest

from benchmarks import starved
from benchmarks.robots import READY, panda
from benchmarks.supervised import Supervised
from ros_dls_ik import Servo, Status


@pytest.mark.once
@pytest.mark.parametrize("output", starved.OUTPUTS)
@pytest.mark.parametrize("pattern", ["1 tick in 3", "1 tick in 5", "3 ms in 10", "gaps"])
def test_no_limit_or_clearance_is_lost_and_the_feedback_is_true(pattern, output):
    figures = starved.starved(panda(), starved.PATTERNS[pattern], output, seed=9, runs=2)
    assert figures["least room mrad"] > 5 and 19 < figures["least distance mm"] < 21
    assert figures["most travel mm"] < 204 and figures["feedback off by mm"] < 4
    assert figures["least travel mm"] > (160 if pattern == "gaps" else 190)
    assert (figures["losses unflagged"], figures["faults"], figures["refused"]) == (0, 0, 0)


def test_a_starved_servo_slows_down_says_why_and_recovers():
    arm = Supervised(panda(), rate=1000, max_linear_speed=2.0, max_angular_speed=5.0)
    arm.plant.q[0] = -2.8
    arm.run(0.02)
    arm.is_missed = itertools.cycle([False, True, True, True]).__next__
    arm.run(1.5, jog := lambda: arm.orders.joints(["panda_joint1"], (), [9.0]))
    assert arm.status & Status.OVERLOADED and "only 25% of the ticks run" in arm.log
    slowed, arm.is_missed = arm.plant.velocity[0], lambda: False
    arm.run(3.0, jog)
    assert not arm.status & Status.OVERLOADED and arm.plant.velocity[0] == pytest.approx(2 * slowed, rel=0.02)


def test_the_clock_is_the_sum_of_the_times_given_and_one_period_is_the_default():
    given, default = Servo(panda(), 0.002), Servo(panda(), 0.002)
    for servo in (given, default):
        servo.command_twist([0.1, 0, 0, 0, 0, 0])
    q = READY
    for _ in range(100):
        velocity = default.step(q).velocity
        assert (given.step(q, elapsed=0.002).velocity == velocity).all()
        q = q + 0.002 * velocity
    given.step(q, elapsed=0.03)
    assert (default.time, given.time) == pytest.approx((0.2, 0.23))


@pytest.mark.parametrize("elapsed", [math.nan, math.inf, -0.001])
def test_a_time_that_is_none_brakes_and_is_flagged(elapsed):
    servo = Servo(panda())
    servo.command_twist([0.1, 0, 0, 0, 0, 0])
    out = servo.step(READY, elapsed=elapsed)
    assert Status.BAD_INPUT | Status.IDLE in out.status and not out.velocity.any() and np.isfinite(servo.time)
