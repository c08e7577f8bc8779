"""A watchdog's decisions and its servos', on a fake clock. `test_network.py` has a cut between real processes."""

import itertools
import random

import pytest

from ros_dls_ik.control.supervision.lease import Leases
from ros_dls_ik.control.supervision.timeouts import Deadlines
from ros_dls_ik.control.supervision.watch import REPEATED, Answer, Pulse, Watch

pytestmark = pytest.mark.once
ROUND = 0.01  # s
PLACE = [0.5]
DEADLINES = Deadlines()
HOLD_AFTER, STOP_AFTER = 0.1, 0.12  # s, as documented


class End:
    """A servo. The shares of messages lost are those from it, and to it."""

    def __init__(self, name, is_moving, topic="arm"):
        self.name, self.is_moving, self.topic, self.is_running = name, is_moving, topic, True
        self.lost, self.inbox, self.state, self.log, self.placed = (0.0, 0.0), [], 0.0, [], []
        self.leases = Leases(DEADLINES, lambda: self.log.append("found"), lambda: self.log.append("gone"))

    def attend(self, now):
        self.leases.judge(now, self.inbox, self.state, self.is_moving)
        self.inbox = []
        self.is_moving &= not self.leases.fault
        self.placed += [now] * (self.leases.place == PLACE)
        return Pulse(self.name, self.is_moving, bool(self.leases.fault))


class Line:
    """A watchdog beside the robot. No servo may ever be moving while a stop is sent on its topic."""

    def __init__(self, *ends):
        self.ends, self.watch, self.is_watching, self.has_reader = ends, Watch(), True, True
        self.now, self.stops, self._random = 0.0, [], random.Random(0)
        self.run(0.2)

    def run(self, seconds):
        for _ in range(round(seconds / ROUND)):
            self.now += ROUND
            for end in self.ends:
                if self._random.random() >= end.lost[1]:
                    end.state = self.now
                if end.is_running:
                    pulse = end.attend(self.now)
                    if self.is_watching and self._random.random() >= end.lost[0]:
                        self.watch.hear(pulse, end.topic, DEADLINES, self.now)
            if self.is_watching:
                self._answer()

    def _answer(self):
        self.watch.judge(self.now)
        self.stops += [self.now] * self.watch.is_stopping("arm", self.now)
        for end in self.ends:
            assert not (end.is_running and end.is_moving and self.watch.is_stopping(end.topic, self.now))
            if (seen := self.watch.servos.get(end.name)) and self._random.random() >= end.lost[1]:
                place = PLACE if seen.needs_place else None
                answer = Answer(self.now - seen.heard_at, seen.is_held, place, self.has_reader)
                end.inbox.append(("watchdog", answer))


@pytest.mark.parametrize("share", [0.01, 0.05, 0.2])
def test_lost_messages_stop_nothing(share):
    line = Line(servo := End("a", True))
    servo.lost = (share, share)
    line.run(120.0)
    assert servo.is_moving and line.stops == [] and servo.log == ["found"]


@pytest.mark.parametrize("lost", [(1, 0), (0, 1), (1, 1)])
def test_a_cut_of_any_length_is_ridden_out_or_ends_the_command(lost):
    for rounds in itertools.chain(range(1, 80), [200]):
        line = Line(servo := End("a", True))
        servo.lost = lost
        line.run(rounds * ROUND)
        servo.lost, healed = (0, 0), line.now
        line.run(1.0)
        assert servo.leases.fault == "" and line.watch.is_needed == servo.is_moving and servo.log == ["found"]
        if rounds * ROUND < HOLD_AFTER - ROUND:
            assert servo.is_moving and line.stops == []
        elif rounds * ROUND > STOP_AFTER:
            assert not servo.is_moving and bool(line.stops) == bool(lost[0])
        if line.stops:
            assert healed < servo.placed[-1] < line.now - 0.1


def test_an_idle_servo_neither_hides_a_dead_one_nor_moves_during_its_stop():
    line = Line(dead := End("a", True), idle := End("b", False), other := End("c", True, "another arm"))
    dead.is_running, died = False, line.now
    line.run(0.3)
    assert "held" in idle.leases.fault and idle.placed == []
    line.run(1.0)
    assert line.stops[0] - died == pytest.approx(STOP_AFTER, abs=1.1 * ROUND)
    assert line.stops[-1] - line.stops[0] == pytest.approx(REPEATED, abs=3 * ROUND)
    assert idle.leases.fault == "" and other.is_moving


def test_the_death_of_an_idle_servo_does_not_disturb_a_moving_one():
    line = Line(moving := End("a", True), idle := End("b", False))
    idle.is_running = False
    line.run(1.0)
    assert moving.is_moving and line.stops == []


def test_a_watchdog_guards_only_once_it_has_found_the_servos_controller():
    line = Line(servo := End("a", False))
    assert servo.leases.lack(lambda: 1) == ""
    line.has_reader = False
    line.run(0.05)
    assert "find the controller" in servo.leases.lack(lambda: 1) and servo.leases.lack(lambda: 0) == ""


def test_a_servo_goes_on_without_a_watchdog_that_has_died():
    line = Line(servo := End("a", True))
    line.is_watching = False
    line.run(2.0)
    assert servo.is_moving and servo.log == ["found", "gone"]


def test_a_watchdog_that_dies_during_a_hold_does_not_hold_for_ever():
    line = Line(servo := End("a", True))
    servo.lost = (1, 1)
    line.run(0.3)
    servo.lost, line.is_watching = (0, 0), False
    line.run(0.9)
    assert servo.leases.fault  # joint states alone do not say what the watchdog has done
    line.run(0.3)
    assert servo.leases.fault == "" and not servo.is_moving


def test_a_servo_that_was_frozen_does_not_send_the_arm_to_a_place_from_long_ago():
    line = Line(servo := End("a", True))
    servo.is_running = False
    line.run(5.0)
    servo.is_running = True
    line.run(1.0)
    assert not servo.is_moving and servo.placed == [] and servo.leases.fault == ""


@pytest.mark.parametrize("silence", [0.11, 0.13])
def test_a_watchdog_that_stalls_just_as_it_stops_the_arm_still_sends_the_stop(silence):
    watch = Watch()
    watch.hear(Pulse("a", True, False), "arm", DEADLINES, 0.0)
    watch.judge(silence)
    was_sent = watch.is_stopping("arm", silence)
    watch.judge(2.0)
    assert watch.is_stopping("arm", 2.0) != was_sent
