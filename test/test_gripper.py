"""Joints off the chain, under a supervisor with a clock of its own, and the pad's part in moving them."""

import math
from pathlib import Path

import numpy as np
import pytest

from benchmarks.loop import moved
from benchmarks.supervised import Supervised
from ros_dls_ik import DlsError, Robot, Status
from ros_dls_ik.apps.jaws import Jaws
from ros_dls_ik.apps.mapping import read_mapping
from ros_dls_ik.apps.sticks import Sticks
from ros_dls_ik.control.supervision.gripper import Gripper
from ros_dls_ik.control.supervision.supervisor import Supervisor, Surroundings
from ros_dls_ik.control.supervision.timeouts import Timeouts

FINGER = "panda_finger_joint1"
ROBOT = Robot.load("panda", limits={FINGER: {"max_velocity": 0.1, "max_acceleration": 2.0}})
MAPPING = (Path(__file__).parent / "released" / "teleop_xbox.yaml").read_text().replace("version: 1", "version: 2")
MAPPING += f"gripper: {{joint: {FINGER}, opened: 0.04, closed: 0.0, open: {{button: 0}}, close: {{button: 1}}}}\n"
outputs = pytest.mark.parametrize("output", ["velocity", "position", "trajectory"])


class WithFinger(Supervised):
    """The finger does as told, unless an object keeps it from closing past `least`."""

    def __init__(self, output):
        super().__init__(ROBOT, output)
        self.finger, self.least, self.is_reported, self.told, self._output = np.array([0.01]), -1.0, True, [], output
        self.gripper = Gripper(self.servo, [FINGER], output, self, self.finger)
        around = Surroundings(self, self, self, self.beat, lambda: self.now, self._warn, self.gripper)
        self.supervisor = Supervisor(self.servo, output, Timeouts(), around)
        self.orders = self.supervisor.orders
        self.report = lambda q: (self.gripper.hear({FINGER} if self.is_reported else set()), q)[1]
        self.run(0.1)

    def send(self, *points):
        super().send(*points)
        self.told.append(value := self.gripper.points[0, 0])
        self.finger[0] = max(self.finger[0] + value * self.period if self._output == "velocity" else value, self.least)

    def to(self, position):
        return lambda: self.orders.joints([FINGER], [position], [])

    def jog(self, speed):
        return lambda: self.orders.joints([FINGER], [], [speed])


@outputs
def test_the_finger_moves_within_its_limits_while_the_arm_goes_on(output):
    arm = WithFinger(output)
    arm.run(0.1, arm.pose(target := moved(ROBOT.pose(ROBOT.home), (0, 0.15, 0))), every=math.inf)
    for asked, expected in ((0.03, 0.03), (1.0, 0.04), (-1.0, 0.0)):
        arm.run(1.2, arm.to(asked), every=math.inf)
        assert arm.finger[0] == pytest.approx(expected, abs=2e-4) and 0.0 <= arm.finger[0] <= 0.04
    speeds = np.array(arm.told) if output == "velocity" else np.diff(arm.told) / arm.period
    assert np.abs(speeds).max() <= 0.5 * 0.1 + 1e-9 and np.abs(np.diff(speeds)).max() <= 0.25 * 2.0 * arm.period + 1e-9
    assert Status.REACHED in arm.status and np.abs(ROBOT.pose(arm.plant.q) - target).max() < 1e-3
    arm.run(1.0)
    assert arm.supervisor.output.is_silent and not arm.log


@outputs
@pytest.mark.parametrize("ending", ["silence", "pause", "operator", "stale states"])
def test_whatever_stops_the_arm_stops_the_finger(output, ending):
    arm = WithFinger(output)
    arm.run(
        0.2, arm.jog(0.02) if ending == "silence" else arm.to(0.04), every=0.01 if ending == "silence" else math.inf
    )
    if ending == "pause":
        arm.supervisor.pause(True)
    elif ending == "operator":
        arm.orders.dead_man.hear(True, arm.now)
    elif ending == "stale states":
        arm.report = lambda q: None
    arm.run(1.5)
    assert 0.013 < arm.finger[0] < 0.03 and arm.supervisor.output.is_silent


@outputs
def test_closed_on_an_object_it_keeps_hold_through_later_moves_and_opens_again(output):
    arm = WithFinger(output)
    arm.run(1.5, arm.to(0.04), every=math.inf)
    arm.least = 0.02
    flags = arm.run(3.0, arm.to(0.0), every=math.inf)
    assert arm.supervisor.output.is_silent and ("closed on an object" in arm.log) == (output == "velocity")
    sent = len(arm.told)
    flags |= arm.run(0.5, lambda: arm.orders.twist(arm.tip, [0, 0, 0.05, 0, 0, 0]))
    assert np.abs(arm.told[sent:]).max() < 2e-4 and not flags & Status.NOT_FOLLOWING
    arm.run(1.5, arm.to(0.04), every=math.inf)
    assert arm.finger[0] == pytest.approx(0.04, abs=2e-4)


def test_a_stream_that_closed_the_finger_on_an_object_can_open_it_again():
    arm = WithFinger("velocity")
    arm.least = 0.01
    arm.run(4.0, arm.to(-0.01))
    assert "closed on an object" in arm.log
    arm.run(1.5, arm.to(0.04))
    assert arm.finger[0] == pytest.approx(0.04, abs=2e-4)


@pytest.mark.parametrize("reading", [0.04, 1e4, math.nan])
def test_one_bad_state_of_a_finger_is_not_made_its_setpoint(reading):
    arm = WithFinger("position")
    arm.finger[0] = reading
    arm.run(arm.period, twist := lambda: arm.orders.twist(arm.tip, [0, 0, 0.05, 0, 0, 0]))
    arm.finger[0] = 0.01
    arm.run(0.1, twist)
    assert len(arm.told) > 10 and set(arm.told) == {0.01}


def test_a_finger_without_states_is_stopped_and_then_refused():
    arm = WithFinger("velocity")
    arm.is_reported = False
    arm.run(1.0, arm.to(0.04), every=math.inf)
    assert arm.finger[0] < 0.025 and f"stopped joint '{FINGER}', which has no recent state" in arm.log
    assert Status.BAD_INPUT in arm.run(0.1, arm.to(0.04))


def test_one_message_may_name_the_arm_and_the_finger_and_a_bad_one_moves_neither():
    arm = WithFinger("position")
    arm.run(0.5, lambda: arm.orders.joints([FINGER, "panda_joint1", "thumb"], [0.03, 0.1, 0.0], []))
    assert f"panda_joint7, {FINGER}" in arm.log and not arm.told
    arm.run(1.0, lambda: arm.orders.joints([FINGER, "panda_joint1"], [0.03, 0.1], []), every=math.inf)
    assert (arm.finger[0], arm.plant.q[0]) == pytest.approx((0.03, 0.1), abs=2e-4)


def mapping(tmp_path, text=MAPPING):
    (tmp_path / "mine.yaml").write_text(text)
    return read_mapping(str(tmp_path / "mine.yaml"))


def test_the_pad_works_the_gripper_only_while_the_dead_man_is_held(tmp_path):
    sticks, openings = Sticks(mapping(tmp_path)), []
    for pressed in ({0}, {0, 4}, {1, 4}, {0, 1, 4}):
        sticks.read([0.0] * 8, [int(button in pressed) for button in range(11)])
        openings.append(sticks.opening)
    assert openings == [0, 1, -1, 0]


def test_pressing_on_never_loosens_a_grip_and_letting_go_acts_at_once(tmp_path):
    jaws, measured, sent = Jaws(mapping(tmp_path).gripper), 0.03, []
    assert jaws.advance(-1.0, math.nan, 0.1) is None
    for opening in (-1, -1, -1, -1, 0, -1, -1, -1, -1, 0, 1):
        sent.append(jaws.advance(opening, measured, 0.1))
        measured = max(measured if sent[-1] is None else sent[-1], 0.02)
    assert sent == pytest.approx([0.026, 0.022, 0.018, 0.014, None, 0.01, 0.006, 0.002, 0.0, None, 0.024])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version: 2", "version: 1", "`gripper` needs `version: 2`"),
        ("opened: 0.04, ", "", "gripper: `opened` is missing"),
        ("opened: 0.04", "opened: 0", "must differ"),
        ("open: {button: 0}", "open: 0", "gripper: open: expected keys"),
        ("closed: 0.0", "closed: 0.0, topic: a b", "'a b' is not the name of a topic"),
        ("closed: 0.0", "closed: 0.0, topic: a, action: b", "either `topic` or `action`"),
        ("closed: 0.0", "closed: 0.0, effort: 5", "`effort` needs an `action`"),
    ],
)
def test_a_bad_gripper_is_refused_with_the_place(tmp_path, old, new, cause):
    with pytest.raises(DlsError, match=cause):
        mapping(tmp_path, MAPPING.replace(old, new))


@outputs
def test_a_fault_holds_the_fingers_sender_until_it_lets_go(output):
    arm = WithFinger(output)
    arm.run(0.3, arm.jog(0.005))
    arm.supervisor.link_fault = "held"
    arm.run(1.0, arm.jog(0.005))
    arm.supervisor.link_fault, stood = "", arm.finger[0]
    arm.run(2.0, arm.jog(0.005))
    assert arm.finger[0] == stood
    arm.run(0.4)
    arm.run(1.0, arm.jog(0.005))
    assert arm.finger[0] > stood + 0.004
