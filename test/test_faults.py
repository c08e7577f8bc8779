"""Every fault ends with the arm at rest and a cause given, and no old command comes back to life.

The supervisor runs in this process, on a fake clock. `test_node_faults.py` has one of each kind on the nodes.
"""

import math

import numpy as np
import pytest

from benchmarks.loop import broken_limits, moved
from benchmarks.supervised import Supervised
from ros_dls_ik import Status
from ros_dls_ik.apps.controllers import ForwardController
from ros_dls_ik.control.supervision.stamps import OldCommand
from ros_dls_ik.control.supervision.timeouts import Timeouts

FORWARD = (0.05, 0, 0, 0, 0, 0)
STILL = (0.0,) * 6


class Bench(Supervised):
    def twist(self, twist=FORWARD, tip=None):
        return lambda: self.orders.twist(tip or self.tip, twist)

    def head_for(self, shift=(0, -0.4, 0)):
        """A target stands without being repeated, so only a fault can end it."""
        self.run(0.02)
        target = moved(self.robot.pose(self.plant.q, self.tip), shift)
        self.run(0.2, self.pose(target), every=math.inf)
        assert self.servo.core.result.velocity.any()

    def trip_on_a_held_arm(self, *commands, every=0.01):
        self.is_held = True
        while not self.run(every, *commands, every=math.inf) & Status.NOT_FOLLOWING:
            assert self.now < 105

    def assert_braked_for_good(self):
        self.run(0.6)
        still = len(self.sent)
        assert self.run(1.2) & Status.IDLE and self.status == Status.IDLE and not np.any(self.sent[still - 1 :])
        assert broken_limits(self.robot, np.array(self.path), np.array(self.sent), self.elapsed) == []


@pytest.mark.parametrize("kind", ["twist", "jog"])
def test_a_twist_or_jog_expires_and_the_servo_then_falls_silent(kind):
    bench = Bench()
    command = bench.twist() if kind == "twist" else lambda: bench.orders.joints(["panda_joint1"], (), [0.2])
    bench.run(0.3, command)
    assert not bench.run(0.09) & Status.IDLE and bench.run(0.03) & Status.IDLE and "commands stopped" in bench.log
    bench.assert_braked_for_good()
    assert bench.supervisor.output.is_silent and [moving for _, moving in bench.beats[-2:]] == [False, False]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (lambda b: b.orders.twist(b.tip, [math.nan] * 6), "a twist must be finite"),
        (lambda b: b.orders.twist(b.tip, [1e300] * 6), "a twist must be finite"),
        (lambda b: b.orders.twist(b.tip, FORWARD, "nowhere"), "unknown frame 'nowhere'"),
        (lambda b: b.orders.twist(b.tip, FORWARD, "panda_leftfinger"), "'panda_finger_joint1', which was not"),
        (lambda b: b.orders.pose(b.tip, [0] * 7), "quaternion"),
        (lambda b: b.orders.pose(b.tip, [1e9, 0, 0, 0, 0, 0, 1]), "a position must be"),
        (lambda b: b.orders.joints([], (), [0.1] * 6), "6 values for 7"),
        (lambda b: b.orders.joints(["knee"], [0.1], ()), "unknown joint 'knee'"),
    ],
)
def test_a_bad_command_is_refused_and_brakes(command, cause):
    bench = Bench()
    bench.head_for()
    assert bench.run(0.01, lambda: command(bench)) & Status.BAD_INPUT and cause in bench.log
    bench.assert_braked_for_good()


def test_an_old_command_is_dropped_without_braking():
    def old():
        raise OldCommand("stamped long ago")

    bench = Bench()
    bench.head_for()
    assert not bench.run(0.1, old) & Status.IDLE and "stamped long ago" in bench.log


def test_a_command_before_any_joint_state_is_not_kept():
    bench = Bench()
    bench.report = lambda q: None
    assert bench.run(0.1, lambda: bench.orders.joints([], bench.robot.home + 0.1, ())) & Status.STALE_STATE
    bench.report = lambda q: q
    bench.run(0.5)
    assert bench.sent == [] and "ignored a command: waiting for panda_joint1" in bench.log


@pytest.mark.parametrize(
    ("report", "flag", "cause"),
    [
        (lambda q: None, Status.STALE_STATE, "waiting for panda_joint1"),
        (lambda q: q * [1, 1, np.nan, 1, 1, 1, 1], Status.BAD_INPUT, "not finite"),
        (lambda q: q + np.eye(7)[4], Status.BAD_INPUT, "jumped"),
    ],
)
def test_joint_states_that_stop_turn_nan_or_jump(report, flag, cause):
    bench = Bench()
    bench.head_for()
    bench.report = report
    assert bench.run(0.6) & flag and cause in bench.log
    bench.report = lambda q: q
    bench.assert_braked_for_good()


def test_a_clock_that_cannot_be_trusted_brakes():
    bench = Bench()
    bench.head_for()
    bench.fault = "/clock jumped back"
    assert bench.run(0.005) & Status.STALE_STATE and bench.fault in bench.log
    bench.fault = ""
    bench.assert_braked_for_good()


@pytest.mark.parametrize("seconds", [0.0, 0.3])
def test_a_pause_ends_the_command_however_short_it_is(seconds):
    bench = Bench()
    bench.head_for()
    bench.supervisor.pause(True)
    assert bench.supervisor.go_home() == "paused"
    assert not seconds or bench.run(seconds, bench.twist()) & Status.PAUSED
    bench.supervisor.pause(False)
    bench.assert_braked_for_good()
    assert bench.supervisor.go_home() == "" and bench.run(3.0) & Status.REACHED


def test_a_blocked_target_is_given_up_and_says_so_until_the_next():
    bench = Bench("2r", timeouts=Timeouts(target_timeout=0.2), max_linear_speed=1)
    bench.head_for((1, 0, 0))
    bench.run(6.0)
    assert Status.BLOCKED | Status.IDLE in bench.status and "gave up" in bench.log
    assert bench.servo.core.result.pose_error[0] == pytest.approx(0.53, abs=0.02)
    assert not bench.run(0.1, bench.twist((-0.05, 0, 0, 0, 0, 0))) & Status.IDLE


def test_after_a_stall_it_starts_from_rest_and_drops_what_was_queued():
    bench = Bench()
    bench.head_for()
    bench.now += 0.3
    bench.controller.receive(np.zeros(7))  # the watchdog's doing
    before = len(bench.sent)
    bench.run(0.09, bench.twist())
    bench.run(0.5)
    assert not np.any(bench.sent[before:]) and "stalled" in bench.log and "during a stall" in bench.log
    assert not bench.run(0.2, bench.twist()) & Status.IDLE


def test_at_a_low_rate_a_late_tick_is_no_stall_and_the_watchdog_hears_enough():
    bench = Bench(rate=20, timeouts=Timeouts(command_timeout=1))
    for late in (0.0, 0.06) * 10:
        for wait in np.arange(0.021, bench.elapsed + late, 0.021):
            bench.supervisor.idle(bench.now + wait)
        bench.now += late
        bench.run(0.05, bench.twist())
    assert "stalled" not in bench.log and bench.sent[-1].any()


@pytest.mark.parametrize("output", ["velocity", "position", "trajectory"])
@pytest.mark.parametrize("every", [0.01, 0.2, 0.4, 1.0])
def test_a_sender_that_carries_on_moves_nothing_when_an_emergency_stop_is_released(output, every):
    bench = Bench(output=output, timeouts=Timeouts(command_timeout=1.5))
    bench.run(2.0, twist := bench.twist((0, 0.05, 0, 0, 0, 0)), every=every)
    bench.is_held = True
    bench.run(4.0, twist, every=every)
    bench.is_held, stood, first = False, bench.plant.q, len(bench.flags)
    bench.run(6.0, twist, every=every)
    assert all(Status.NOT_FOLLOWING | Status.IDLE in Status(flags) for flags in bench.flags[first:])
    assert "do not follow" in bench.log and np.abs(np.array(bench.path[first:]) - stood).max() < 1e-9
    assert "until their sender stops" in bench.supervisor.go_home()
    bench.run(2.1 * every + 0.3)
    assert not bench.run(0.1, twist, every=math.inf) & Status.NOT_FOLLOWING and (bench.plant.q != stood).any()


@pytest.mark.parametrize("meddling", ["zero twist for the other tip", "malformed command", "expiry", "pause"])
def test_only_its_own_sender_can_release_a_fault(meddling):
    bench = Bench("dual_arm", timeouts=Timeouts(command_timeout=0.05), self_collision=False)
    bench.trip_on_a_held_arm(bench.twist())
    bench.is_held = False
    others = {
        "zero twist for the other tip": [bench.twist(STILL, "right_tool")],
        "malformed command": [bench.twist([math.nan] * 6)],
        "expiry": [],
        "pause": [lambda: (bench.supervisor.pause(True), bench.supervisor.pause(False))],
    }[meddling]
    first = len(bench.flags)
    bench.run(3.0, *others, bench.twist(), every=0.1)
    assert all(Status.NOT_FOLLOWING | Status.IDLE in Status(flags) for flags in bench.flags[first:])


@pytest.mark.parametrize("letting_go", ["zero twist", "silence"])
def test_a_sender_that_has_let_go_may_start_again_at_once(letting_go):
    bench = Bench()
    bench.trip_on_a_held_arm(bench.twist())
    bench.is_held = False
    bench.run(0.1, bench.twist(STILL)) if letting_go == "zero twist" else bench.run(0.35)
    assert bench.status & Status.NOT_FOLLOWING
    assert not bench.run(0.1, bench.twist()) & (Status.NOT_FOLLOWING | Status.IDLE)


@pytest.mark.parametrize("gap", [0.15, 0.3, 1.0, 2.5])
@pytest.mark.parametrize("speed", [0.08, 0.25])
def test_a_position_controller_that_comes_back_gets_no_jump(gap, speed):
    bench = Bench(output="position")
    sideways = bench.twist((0, speed, 0, 0, 0, 0))
    bench.run(0.4, sideways)
    usual = np.abs(bench.path[-1] - bench.path[-2]).max()
    bench.controller.switch(False)
    assert bench.run(gap, sideways) & Status.NOT_FOLLOWING
    bench.controller.switch(True)
    first = len(bench.path) - 1
    bench.run(0.5, sideways)
    bench.run(0.4)
    bench.run(0.5, sideways)
    steps = np.abs(np.diff(bench.path[first:], axis=0)).max(axis=1)
    assert steps.max() < 1.5 * usual and steps[-1] > 0.5 * usual


def test_position_output_neither_sags_runs_away_nor_jumps():
    bench = Bench(output="position")
    bench.report = lambda q: q - 0.01 * np.eye(7)[1]
    for _ in range(3):
        bench.run(0.2, lambda: bench.orders.joints(["panda_joint1"], (), [0.1]))
        bench.run(0.6)
    assert np.diff(np.array(bench.sent)[:, 1]).min() > -1e-6 and bench.sent[-1][1] - bench.sent[0][1] <= 0.01
    bench.plant.q = bench.plant.q + 0.3
    bench.controller.receive(bench.plant.q)
    bench.run(0.3)
    first = len(bench.sent)
    bench.run(0.01, bench.twist())
    assert bench.sent[first] == pytest.approx(bench.positions, abs=0.011)


def test_a_brief_push_on_a_held_arm_leaves_no_setpoint_wound_up():
    bench = Bench(output="position", following_timeout=100)
    bench.is_held = True
    bench.run(0.8, bench.twist((0.02, 0, 0, 0, 0, 0)))
    assert 0.035 < np.abs(bench.sent[-1] - bench.plant.q).max() < 0.1
    assert bench.run(1.0) & Status.BLOCKED and np.abs(bench.sent[-1] - bench.plant.q).max() < 1e-9


def test_it_keeps_sending_the_stop_to_an_arm_that_runs_on_yet_can_end():
    bench = Bench()
    bench.run(0.3, bench.twist())
    bench.controller = ForwardController(bench.plant, "velocity")
    bench.controller.switch(False)
    assert bench.run(3.0) & Status.NOT_FOLLOWING and "keeps moving" in bench.log and bench.supervisor.is_at_rest
    bench.controller.switch(True)
    bench.run(0.02)
    assert not bench.plant.velocity.any()


def test_after_an_exception_it_brakes_without_joint_states():
    def sleep(seconds):
        bench.now += seconds

    bench = Bench()
    bench.head_for()
    bench.supervisor.brake_blind(sleep)
    assert not bench.sent[-1].any() and bench.beats[-1][1] is False
    assert broken_limits(bench.robot, np.array(bench.path), np.array(bench.sent), bench.elapsed) == []
