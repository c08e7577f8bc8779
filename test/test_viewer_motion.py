"""A motion of the page's lasts only while the viewer repeats it. Against the servo's node, and without a browser."""

import functools
import math
import operator

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("viser")

from rig import Rig, twist_message
from std_msgs.msg import Empty
from viewing import BRISK, Reader

from benchmarks.loop import moved
from benchmarks.robots import corpus_file
from ros_dls_ik import Status
from ros_dls_ik.control.supervision.streams import Streams
from ros_dls_ik.control.supervision.timeouts import Timeouts
from ros_dls_ik.model.poses import pose_from_rpy
from ros_dls_ik.viewer.commander import Commander
from ros_dls_ik.viewer.motion import Motion
from ros_dls_ik.viewer.targets import Targets
from ros_dls_ik.viewer.way_round import Stage

pytestmark = pytest.mark.once
FRAME = 1 / 30  # s
SLOW = {"max_linear_speed": 0.02, "speed_scale": 0.02}


class Page:
    """Commands the Panda at the viewer's pace, but only while the test waits here."""

    def __init__(self, ros, **settings):
        self.rig, self.servo, self.complaints = Rig(ros, **BRISK | settings), Reader(ros), []
        self._commander = Commander(ros.node, [self.servo], self.complaints.append)
        self.output, self._due = self._commander.outputs[self.servo], 0.0
        self.way = self.output.way_round
        ros.until(lambda: all(ros.node.count_subscribers(f"dls_servo/{to}") for to in ("tip_targets", "joint_cmds")))

    def move(self, kind, way):
        """The tip so far along y, or the first joint by as much."""
        self.start, self.q = self.rig.pose, self.rig.plant.q.copy()
        goal = {self.servo.robot.tips[0]: moved(self.start, (0, way, 0))}
        self.output.move(goal if kind == "tip" else self.q + way * np.eye(7)[0], 1, False, self.rig.ros.machine.now)

    def drag(self, scene, position, yaw=0.0):
        """By the handle, and to the end of the move. Returns every flag that was shown meanwhile."""
        targets = self._commander.targets[self.servo] = Targets(scene, "/s", self.servo, self.output, 1.0, print)
        handle, seen = pose_from_rpy(position, (0, 0, yaw)), len(self.rig.reports)
        for phase in ("start", "update", "end"):
            targets.drag(0, phase, handle, 1, self.rig.ros.machine.now)
        self.until_over()
        return functools.reduce(operator.or_, (report.status for report in self.rig.reports[seen:]))

    def travel(self, kind):
        return (self.rig.pose - self.start)[1, 3] if kind == "tip" else self.rig.plant.q[0] - self.q[0]

    def until(self, condition):
        self.servo.until(condition, self._frame)

    def until_over(self):
        self.until(lambda: self.output.tab is None and not self.output.is_stopping)

    def press(self, step, until):
        self._commander.update(self.rig.ros.machine.now, None)
        self._commander.go_round(self.servo, step, 1)
        self.until(lambda: self.way.stage is until)

    def _frame(self):
        if (now := self.rig.ros.machine.now) >= self._due:
            self._due = now + FRAME
            self._commander.update(now, None)


@pytest.mark.parametrize("kind", ["tip", "joints"])
def test_the_arm_stops_if_the_viewer_falls_silent_right_after_its_first_far_target(ros, kind):
    page = Page(ros, **SLOW)
    page.move(kind, 0.3)
    page.until(lambda: page.output._motion._aimed_at < math.inf)
    page.rig.until(lambda: page.travel(kind) > 1e-5)
    page.rig.await_flags(Status.IDLE)
    page.rig.idle_for(60)
    assert page.travel(kind) < 0.03
    page.until_over()  # as a frozen viewer that wakes
    page.rig.assert_stays_at_rest()
    assert page.complaints == ["The viewer was held up, so the arm has stopped"]


def test_after_a_short_hold_up_it_is_a_stream_again_before_it_is_far(ros):
    Rig(ros)
    servo = Reader(ros)
    servo.set_rate(0.0)
    servo.until(lambda: not servo.feedback)
    motion, streams = Motion(servo, servo.robot.home + 0.5, 1, True, 0.0), Streams()
    for frame in (*range(30), *range(41, 80)):
        now = servo.reported_at + 1.0 + frame * FRAME
        motion.aim(motion.goal + 1e-3, 1, True)
        streams.standing.clear()
        streams.hear("", tuple(q := motion.message(now)[0]), now, Timeouts())
        assert streams.standing or np.abs(q - servo.robot.home).max() < 1e-4
    assert np.array_equal(q, motion.goal)


@pytest.mark.parametrize("rate", [100.0, 1.0, 0.0])
def test_it_is_repeated_until_the_arm_has_arrived(ros, rate):
    page = Page(ros)
    page.servo.set_rate(rate)
    for kind in ("tip", "joints"):
        page.move(kind, 0.15)
        furthest = []
        page.until(lambda kind=kind, seen=furthest: seen.append(page.travel(kind)) or page.output.tab is None)
        page.until_over()
        assert page.travel(kind) == pytest.approx(0.15, abs=1e-3) and max(furthest) < 0.152
    assert not page.complaints


def test_a_blocked_target_is_given_up_with_the_reason(ros):
    page = Page(ros, workspace=[-1.0, -1.0, -1.0, 1.0, 0.02, 1.0], target_timeout=math.inf)
    page.move("tip", 0.2)
    page.until_over()
    page.rig.await_flags(Status.IDLE)
    assert page.complaints == ["Gave up, as the tip would leave its box or its tilt"]
    page.press("show", until=Stage.ASKED)
    page.until(lambda: page.way.stage is Stage.OFFERED)
    assert page.way.remark.startswith("No route: ") and "request" not in page.way.remark


def test_a_route_is_followed_only_as_it_was_shown_and_while_its_tab_is_there(ros):
    post = {"post": {"type": "sphere", "radius": 0.1, "position": [0.3, -0.95, 0.0]}}  # in the way of the elbow
    page = Page(ros, robot="2r", rate=100, obstacles=post, max_linear_speed=2.0, diagnostics_rate=25.0)
    rig, way, target = page.rig, page.way, pose_from_rpy((0.5, 0, 0), (0, 0, 0))

    def follow():
        page.press("show", until=Stage.SHOWN)
        page.press("follow", until=Stage.FOLLOWED)
        page.until(lambda: page.servo.route is not None and math.dist(rig.pose[:3, 3], way.points[0]) > 0.02)

    way.offer(target, "", ros.machine.now)
    page.press("follow", until=Stage.OFFERED)
    page.press("show", until=Stage.SHOWN)
    assert not np.any(rig.commands) and page.servo.route is None
    way.points = way.points + 0.02  # as if the scene had changed since
    page.press("follow", until=Stage.OFFERED)
    assert not np.any(rig.commands) and page.complaints == ["The route has changed, so the arm waits"]

    def replan():
        page.servo.routes = {stamp: points + 0.02 for stamp, points in page.servo.routes.items()}

    def freeze():
        rig.await_flags(Status.IDLE)
        page.until(lambda: way.stage is Stage.OFFERED)
        assert page.complaints[-1] == "The move has ended: its preview is no longer repeated"

    for interfere in (replan, freeze, lambda: page._commander.lose(1), lambda: rig.send(twist_message(0.0))):
        follow()
        interfere()
        page.until_over()
        page.until(lambda: page.servo.shows(Status.IDLE) and not rig.commands[-1].any())
        assert math.dist(rig.pose[:3, 3], target[:3, 3]) > 0.3 and page.servo.route is None
        way.offer(target, "", ros.machine.now)
    assert page.complaints[-1] == "Another program commands the arm, so the page has let go"


def test_it_gives_way_to_one_command_of_another_program_and_to_a_pad(ros):
    page = Page(ros, **SLOW)
    page.rig.send(twist_message(0.0))
    pad = ros.publisher(Empty, "operator_active")
    for interfere in (lambda: page.rig.send(twist_message(0.0)), lambda: pad.publish(Empty())):
        page.move("tip", 0.3)
        page.until(lambda: page.travel("tip") > 0.015)
        interfere()
        page.until_over()
        page.rig.await_flags(Status.IDLE)
        assert page.travel("tip") < 0.1
    assert page.complaints == ["Another program commands the arm, so the page has let go"]


def test_after_a_fault_only_a_new_action_moves_the_arm(ros):
    page = Page(ros, **SLOW)
    page.move("tip", 0.3)
    page.until(lambda: page.travel("tip") > 0.002)
    page.rig.report = lambda q: None
    page.until_over()
    assert page.complaints == ["The move has ended. Held: joint states, wrench, watchdog or controller missing"]
    page.until(lambda: "The servo says: waiting for panda_joint1" in page.servo.said())
    page.rig.report = page.rig.report_all
    page.until(lambda: page.servo.said() == "Idle")
    page.rig.assert_stays_at_rest()
    page.move("tip", 0.3)
    page.until(lambda: page.travel("tip") > 0.002)


@pytest.mark.parametrize(
    ("robot", "locked", "keeps"),
    [
        ("scara.urdf", [], "tilt"),
        ("so101.urdf", [], None),
        ("panda", [], "all"),
        ("panda", ["panda_joint3", "panda_joint5", "panda_joint7"], "tilt"),
    ],
)
def test_a_drag_asks_for_no_turn_that_the_arm_cannot_make(ros, scene, robot, locked, keeps):
    settings = {"robot": robot if robot == "panda" else str(corpus_file(robot))} | (
        {"locked_joints": locked} if locked else {}
    )
    page = Page(ros, self_collision=False, **settings)
    rig, noise = page.rig, np.random.default_rng(0)
    rig.report = lambda q: rig.report_all(q + noise.normal(0.0, 2e-5, len(q)))
    start = rig.pose
    goal = pose_from_rpy((0, 0, 0), (0, 0, 0.3))[:3, :3] @ start[:3, 3]
    shown = page.drag(scene, goal)
    assert Status.REACHED in shown and Status.BLOCKED not in shown and not page.complaints
    assert rig.pose[:3, 3] == pytest.approx(goal, abs=1e-3)
    kept = {"all": np.s_[:3, :3], "tilt": np.s_[:3, 2], None: np.s_[:0]}[keeps]
    assert rig.pose[kept] == pytest.approx(start[kept], abs=5e-3)


def test_a_turn_that_is_asked_for_and_cannot_be_made_is_blocked(ros, scene):
    page = Page(ros, locked_joints=["panda_joint3", "panda_joint5", "panda_joint7"])
    assert Status.BLOCKED in page.drag(scene, page.rig.pose[:3, 3], yaw=0.3)
    assert page.complaints[0].startswith("Gave up")
