"""A gripper's own motion among shapes, judged by coal on the joints that the robot really has."""

import math
from pathlib import Path

import numpy as np
import pytest
from test_depth_camera import body_at, placed

from benchmarks.supervised import Supervised
from ros_dls_ik import Box, Robot, Status
from ros_dls_ik.control.supervision.goal_grippers import GoalGrippers
from ros_dls_ik.control.supervision.gripper import Gripper
from ros_dls_ik.control.supervision.supervisor import Supervisor, Surroundings
from ros_dls_ik.control.supervision.timeouts import Timeouts

CLEARANCE, HELD = 0.02, "held back joint 'left', as right_finger would come too near wall"
FINGER = """<link name="{name}_finger"><collision><origin xyz="0.1 0 0"/><geometry>{shape}</geometry></collision></link>
<joint name="{name}" type="{kind}"><parent link="tip"/><child link="{name}_finger"/><origin xyz="0.1 0 0"/>
<axis xyz="{axis}"/><limit lower="0" upper="{upper}" velocity="{speed}" effort="1"/>{mimic}</joint>"""
MOTIONS = {"prismatic": ("0 {}1 0", 0.1, 0.3), "revolute": ("0 0 {}1", 1.4, 3.0)}
drives = pytest.mark.parametrize("drive", ["velocity", "position", "trajectory", "action"])
kinds = pytest.mark.parametrize("kind", MOTIONS)


def robot_with(kind):
    """The 2R arm, stretched along x. Its fingers open along y, and the right one mimics the left."""
    axis, upper, speed = MOTIONS[kind]
    common = {"kind": kind, "upper": upper, "speed": speed, "shape": '<box size="0.04 0.01 0.02"/>'}
    left = FINGER.format(name="left", axis=axis.format(""), mimic="", **common)
    right = FINGER.format(name="right", axis=axis.format("-"), mimic='<mimic joint="left"/>', **common)
    text = (Path(__file__).parents[1] / "urdf" / "2r.urdf").read_text().replace("</robot>", f"{left}{right}</robot>")
    return Robot.load(text, tip="tip", home=[0.0, 0.0])


ROBOTS = {kind: robot_with(kind) for kind in MOTIONS}
WALL = Box((0.3, 0.1, 0.1), (2.25, -0.12, 0.0))  # beside the right finger


class Hand(Supervised):
    """The finger does as told, but stays above `least`. Under an action it goes to each goal at its top speed."""

    def __init__(self, drive, kind="prismatic", noise=0.0, **obstacles):
        output = "velocity" if drive == "action" else drive
        super().__init__(ROBOTS[kind], output, rate=100)
        self.drive, (_, self.upper, self.speed), self._noise = drive, MOTIONS[kind], noise
        self.finger, self.least, self.track, self._random = 0.0, 0.0, [], np.random.default_rng(0)
        self.setpoints, self._state, self._goal, self._goal_at = [], np.zeros(1), None, 0.0
        self.gripper = None if drive == "action" else Gripper(self.servo, ["left"], output, self, self._state)
        self.goals = GoalGrippers(self.servo, [] if self.gripper else ["left"], self)
        around = Surroundings(self, self, self, self.beat, lambda: self.now, self._warn, self.gripper)
        around.goal_grippers, self.report = self.goals, self._report
        self.supervisor = Supervisor(self.servo, output, Timeouts(), around)
        self.orders = self.supervisor.orders
        self.run(0.1)
        self.servo.set_obstacles(obstacles)

    def _report(self, q):
        self._state[0] = self.finger + self._random.normal(0.0, self._noise)
        self.servo.set_other_joints({"left": self._state[0]})
        self.track.append(self.finger)
        if self.gripper:
            self.gripper.hear({"left"})
        else:
            self._follow_goal(self.goals.joints["left"])
        return q

    def _follow_goal(self, joint):
        joint.hear(self._state[0], self.now)
        if joint.goal is None or (joint.goal is not self._goal and self.now >= self._goal_at + 0.1):
            self._goal, self._goal_at = joint.goal, self._goal_at if joint.goal is None else self.now
        self.setpoints.append(self._goal.position if self._goal else self.finger)
        step = self.speed * self.period
        self.finger = max(self.finger + np.clip(self.setpoints[-1] - self.finger, -step, step), self.least)
        if self._goal and math.isclose(self.finger, self._goal.position, abs_tol=1e-9):
            self._goal.is_over = True

    def send(self, *points):
        super().send(*points)
        if self.gripper:
            value = self.gripper.points[0, 0]
            self.finger = max(self.finger + value * self.period if self.drive == "velocity" else value, self.least)
            self.setpoints.append(self.gripper.points[1, 0])

    def go(self, position, seconds=2.5):
        return self.run(seconds, lambda: self.orders.joints(["left"], [position], []), every=math.inf)

    def jog(self, share, seconds=2.5):
        return self.run(seconds, lambda: self.orders.joints(["left"], [], [share * self.speed]))

    def gap(self, position, obstacle=WALL):
        fingers = body_at(self.robot, np.r_[self.plant.q, position])[-2:]
        return min(finger.measure(placed("", obstacle)).min_distance for finger in fingers)


@drives
@kinds
@pytest.mark.parametrize("command", ["go", "jog"])
def test_a_finger_stops_short_of_a_wall_says_why_and_can_leave(drive, kind, command):
    hand = Hand(drive, kind, wall=WALL)
    hand.go(hand.upper) if command == "go" else hand.jog(1.0)
    assert hand.gap(max(hand.track)) > 0.75 * CLEARANCE and hand.gap(hand.finger) < 1.1 * CLEARANCE
    assert hand.log.startswith(HELD) and "closed on an object" not in hand.log
    if drive == "trajectory":  # where it would end if the servo fell silent
        assert hand.gap(max(hand.setpoints)) > 0.75 * CLEARANCE
    hand.run(0.6)
    stood = hand.finger
    hand.servo.set_obstacles({})
    hand.run(1.0)
    assert hand.finger == pytest.approx(stood, abs=1e-4)  # the command is over
    hand.servo.set_obstacles({"wall": WALL})
    hand.go(0.0)
    assert hand.finger < 0.002 * hand.upper + 0.001


@drives
@kinds
def test_what_is_not_in_the_way_or_may_be_touched_does_not_slow_a_finger(drive, kind):
    free = Hand(drive, kind)
    beside = Hand(drive, kind, table=Box((0.3, 1.0, 0.1), (2.25, 0.0, -0.06 - CLEARANCE)))
    allowed = Hand(drive, kind, wall=WALL)
    allowed.servo.set_allowed_contacts([("right_finger", "wall")])
    carrying = Hand(drive, kind, load=Box((0.04, 0.3, 0.04), (0.2, 0.0, 0.0), link="tip"))
    for hand in (free, beside, allowed, carrying):
        hand.go(0.9 * hand.upper)
        hand.jog(-1.0, 0.3)
        assert hand.track == pytest.approx(free.track, abs=1e-9) and not hand.log
    assert max(free.track) == pytest.approx(0.9 * free.upper, abs=2e-4)


@drives
def test_a_finger_inside_the_clearance_is_not_pushed_and_does_not_creep_after_noise(drive):
    hand = Hand(drive, noise=1e-4, wall=Box((0.3, 0.1, 0.1), (2.25, -0.065, 0.0)))
    hand.jog(0.5, 6.0)
    assert np.diff(hand.track).min() > -1e-4 and 0.0 <= hand.finger < 0.0018 and HELD in hand.log


@drives
def test_a_shape_that_comes_into_its_way_stops_a_finger_that_is_under_way(drive):
    hand = Hand(drive)
    hand.go(hand.upper, 0.03)
    hand.servo.set_obstacles({"wall": WALL})
    hand.run(2.0)
    assert 0.75 * CLEARANCE < hand.gap(max(hand.track)) < 1.1 * CLEARANCE


@drives
def test_a_finger_that_could_not_stop_in_time_can_be_jogged_back_at_once(drive):
    hand = Hand(drive, wall=WALL)
    hand.jog(1.0, 1.0)
    hand.finger += 0.015 * (drive in ("velocity", "action"))
    hand.jog(1.0, 0.1)
    deepest = hand.finger
    hand.jog(-0.1, 0.5)
    assert hand.finger < deepest - 0.01


@pytest.mark.parametrize("drive", ["position", "trajectory", "action"])
@pytest.mark.parametrize("cause", ["shape", "unprotected"])
def test_nothing_in_the_scene_loosens_a_grip(drive, cause):
    hand = Hand(drive)
    hand.go(0.08)
    hand.least = 0.06
    hand.go(0.01)
    seen = len(hand.setpoints) - 1
    if cause == "shape":
        hand.servo.set_obstacles({"pin": Box((0.01, 0.05, 0.1), (2.2, 0.0, 0.0))})
    else:
        hand.servo.core.guarded().doubt_scene("a camera is silent")
    hand.go(0.0, 1.0)
    assert hand.setpoints[seen:] == pytest.approx([0.01] * len(hand.setpoints[seen:]), abs=2e-4)


@drives
def test_an_unprotected_arm_stops_its_fingers_too(drive):
    hand = Hand(drive)
    hand.go(hand.upper, 0.1)
    hand.servo.core.guarded().doubt_scene("a camera is silent")
    hand.run(0.5)
    stood = hand.finger
    assert Status.UNPROTECTED in hand.go(0.0, 1.0) and 0.0 < hand.finger == stood < 0.6 * hand.upper
