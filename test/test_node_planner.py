"""`dls_planner` over ROS."""

import itertools
import re
import signal

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from sensor_msgs.msg import JointState, MultiDOFJointState
from std_msgs.msg import Bool, Empty
from std_srvs.srv import SetBool
from test_waypoints import write

from ros_dls_ik import Feedback, Robot, Status
from ros_dls_ik.ros.handles import LATCHED

once = pytest.mark.once


class Rig:
    """A simulated 2R arm, its servo, and what the planner tells it."""

    def __init__(self, ros, **servo):
        self.ros, self.robot = ros, Robot.load("2r")
        self.start = self.robot.pose(self.robot.home)[:3, 3]
        self.sim = ros.start("dls_sim", robot="2r", rate=100.0)
        fast = {"speed_scale": 1.0, "acceleration_scale": 1.0, "max_linear_speed": 1.0, "diagnostics_rate": 50.0}
        self.servo = ros.start("dls_servo", robot="2r", rate=100.0, **fast | servo)
        self.states = ros.listen(JointState, "joint_states", 1)
        self.targets = ros.listen(MultiDOFJointState, "dls_servo/tip_targets")
        self.joint_commands = ros.listen(JointState, "dls_servo/joint_cmds")
        self.diagnostics = ros.listen(DiagnosticArray, "dls_servo/diagnostics")

    def plan(self, *waypoints, speed=0.5, **parameters):
        file = write(self.ros.folder, *waypoints, speed=speed)
        self.pause(True)
        planner = self.ros.start("dls_planner", waypoints=file, acceleration_scale=1.0, **parameters)
        self.ros.await_log(planner, "PAUSED")
        self.ros.run_for(0.1)
        assert "ready" not in planner.log
        self.pause(False)
        self.ros.await_log(planner, "ready")
        return planner

    def pause(self, is_paused):
        self.ros.call(SetBool, "dls_servo/pause_servo", data=is_paused)

    def finish(self, planner):
        self.ros.until(lambda: planner.poll() is not None, timeout=90.0)
        assert planner.returncode == 0 and "summary" in planner.log, planner.log
        count = len(self.states)
        self.ros.until(lambda: len(self.states) > count + 5)

    @property
    def tip(self):
        return self.robot.pose(self.states[-1].position)[:3, 3]

    @property
    def status(self):
        return Feedback.from_message(self.diagnostics[-1]).status_now


def test_it_slows_at_the_edge_reports_the_waypoint_and_finishes_the_rest(ros):
    rig = Rig(ros)
    planner = rig.plan({"name": "outside", "position": [2.6, 0, 0]}, {"name": "inside", "position": [1.7, 0.1, 0]})
    rig.finish(planner)
    assert "waypoint 1 ('outside') is unreachable" in planner.log
    assert "summary: finished; 1 reached" in planner.log and "1 unreachable: waypoint 1 ('outside')" in planner.log
    assert rig.tip == pytest.approx([1.7, 0.1, 0], abs=5e-3)
    x = np.array([target.transforms[0].translation.x for target in rig.targets])
    outward = x[: x.argmax() + 1]
    steps, at = np.diff(outward), outward[1:]
    assert 2.0 < x.max() < 2.15
    assert np.median(steps[at > 2.01]) < 0.3 * np.median(steps[(at > 1.6) & (at < 1.9)])


def test_it_takes_obstacles_from_the_servo_and_finds_a_route(ros):
    # The elbow cannot pass the post, so only the other elbow leads to the first waypoint.
    corners = "".join(f"v {x} {y} {z}\n" for x, y, z in [*np.eye(3), *-np.eye(3)])
    faces = "".join(f"f {a} {b} {c}\n" for a, b, c in itertools.product((1, 4), (2, 5), (3, 6)))
    (ros.folder / "post.obj").write_text(corners + faces)
    post = {"type": "mesh", "file": str(ros.folder / "post.obj"), "scale": 0.1, "position": [0.17, -0.98, 0.0]}
    ball = {"type": "sphere", "radius": 0.1, "position": [1.5, 0.8, 0.0]}
    rig = Rig(ros, obstacles={"post": post, "ball": ball})
    planner = rig.plan(
        {"name": "past", "position": [1.0, -1.2, 0]}, {"name": "in the post", "position": post["position"]}, speed=1.0
    )
    rig.finish(planner)
    assert "1 reached (1 after a joint move), 1 unreachable: waypoint 2" in planner.log
    assert "blocked on the way to waypoint 2" not in planner.log
    assert min(state.position[1] for state in rig.states) < -1.0


def test_it_repeats_and_yields_to_the_operator(ros):
    rig = Rig(ros)
    planner = rig.plan({"offset": [-0.1, 0, 0]}, {"offset": [0, 0, 0]}, repeat=True)
    ros.until(lambda: planner.log.count("reached waypoint 1") >= 2)

    poses = ros.publisher(PoseStamped, "dls_servo/pose_target_cmds")
    ros.publisher(Empty, "operator_active").publish(Empty())
    rig.finish(planner)
    assert "summary: the operator took over" in planner.log and "0 unreachable" in planner.log
    assert not [command for command in rig.joint_commands if command.velocity]  # a stop would be the operator's too
    ros.until(lambda: rig.status & Status.IDLE)
    target = PoseStamped()
    target.pose.position.x, target.pose.position.y = 1.5, 0.2
    ros.until(lambda: np.allclose(rig.tip, [1.5, 0.2, 0], atol=1e-3), lambda: poses.publish(target))


@once
def test_a_resumable_one_waits_and_starts_again_from_its_first_posture(ros):
    rig = Rig(ros)
    planner = rig.plan({"offset": [-0.2, 0, 0]}, {"offset": [-0.2, 0.3, 0]}, resumable=True)
    running = ros.listen(Bool, "tour_running", LATCHED)
    ros.await_log(planner, "reached waypoint 1")
    ros.publisher(Empty, "operator_active").publish(Empty())
    ros.until(lambda: running and not running[-1].data)
    poses, target = ros.publisher(PoseStamped, "dls_servo/pose_target_cmds"), PoseStamped()
    target.pose.position.x, target.pose.position.y = 1.5, -0.3
    ros.until(lambda: np.allclose(rig.tip, [1.5, -0.3, 0], atol=1e-3), lambda: poses.publish(target))
    ros.publisher(Empty, "start_tour").publish(Empty())
    rig.finish(planner)
    assert running[-1].data and rig.tip == pytest.approx(rig.start + np.array([-0.2, 0.3, 0]), abs=5e-3)


def test_a_signal_stops_the_arm(ros):
    rig = Rig(ros)
    planner = rig.plan({"offset": [-1.0, 0, 0]}, speed=0.02)
    ros.until(lambda: rig.targets and rig.tip[0] < rig.start[0] - 0.005)
    planner.send_signal(signal.SIGINT)
    rig.finish(planner)
    ros.until(lambda: any(command.velocity for command in rig.joint_commands))
    ros.until(lambda: rig.status & Status.IDLE)
    assert "summary: interrupted; 0 reached" in planner.log


@once
def test_a_killed_planner_stops_the_arm_short_of_its_last_target(ros):
    rig = Rig(ros, max_linear_speed=0.02)
    planner = rig.plan({"offset": [-1.0, 0, 0]})
    ros.until(lambda: rig.targets and rig.targets[-1].transforms[0].translation.x < rig.tip[0] - 0.08)
    planner.kill()
    ros.until(lambda: rig.status & Status.IDLE)
    assert rig.targets[-1].transforms[0].translation.x < rig.tip[0] - 0.04


@once
@pytest.mark.parametrize(("frozen", "cause"), [("sim", "STALE_STATE"), ("servo", "no feedback")])
def test_it_does_not_go_on_when_a_frozen_robot_or_servo_wakes(ros, frozen, cause):
    rig = Rig(ros)
    planner = rig.plan({"offset": [-1.0, 0, 0]}, speed=0.02)
    getattr(rig, frozen).send_signal(signal.SIGSTOP)
    ros.until(lambda: planner.poll() is not None or "waiting for dls_servo/diagnostics" in planner.log)
    getattr(rig, frozen).send_signal(signal.SIGCONT)
    assert planner.wait(30) == 1 and re.search(f"summary: gave up, as .*{cause}", planner.log), planner.log


@once
@pytest.mark.parametrize(("stall_timeout", "code"), [(0.1, 1), (1.5, 0)])
def test_a_stall_of_the_host_ends_it_unless_the_servo_allows_for_that(ros, stall_timeout, code):
    rig = Rig(ros, stall_timeout=stall_timeout, state_timeout=2.0, following_timeout=60.0)
    planner = rig.plan({"offset": [-0.08, 0, 0]}, speed=0.1)
    ros.run_for(0.3)
    ros.stall(0.8)
    assert planner.wait() == code and ("gave up" in planner.log) == bool(code)


def test_a_bad_file_ends_the_node_with_one_line(processes):
    planner = processes.start(
        "dls_planner", waypoints=write(processes.folder, {"offset": [0, 0, 0]}, {"name": "cup", "offset": [1]})
    )
    assert planner.wait(60) == 2
    assert len(planner.log.splitlines()) == 1 and "waypoint 2 ('cup'): offset must be 3 numbers" in planner.log
