"""The node on a mobile base: its commands, its odometry, and all that must stop it."""

import math
import signal
import sys

import numpy as np
import pytest

pytest.importorskip("nav_msgs")

from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from mobile_rig import JOGGING, MobileRig
from nav_msgs.msg import Odometry
from pad_layouts import state
from rig import UNTIL_STOPPED, await_free, pose_message, twist_message
from sensor_msgs.msg import JointState, Joy
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger
from test_node_jobs import set_parameters
from test_node_routes import Turner
from test_respawn import respawn

from benchmarks.loop import moved
from ros_dls_ik import DlsError, Robot, Status
from ros_dls_ik.nodes.servo import requests
from ros_dls_ik.nodes.servo.frame_input import FrameInput
from ros_dls_ik.nodes.watchdog.brake import Brake
from ros_dls_ik.ros.configuration import Configuration
from ros_dls_ik.ros.handles import LATCHED

AHEAD = twist_message(0.2, frame="panda_link0")


def reach(rig, target, topic="pose_target_cmds"):
    rig.send(pose_message(target), topic)
    rig.await_flags(Status.REACHED | Status.IDLE)
    rig.await_parked()
    assert np.abs(rig.pose - target).max() < 5e-3


@pytest.mark.parametrize(
    ("mobile", "output", "odom_rate", "is_stamped"),
    [("differential", "velocity", 20, True), ("omni", "trajectory", 50, False)],
)
def test_the_base_drives_only_for_a_far_target_and_is_then_left_to_others(ros, mobile, output, odom_rate, is_stamped):
    joints = [f"panda_joint{number}" for number in range(7, 0, -1)]
    given = {"mobile": mobile, "output": output, "stamped_base_cmd": is_stamped, "joints": joints}
    rig = MobileRig(ros, (300.0, -2.0, 3.0), odom_rate=odom_rate, **given)
    rig.send(pose_message(moved(rig.pose, (0.02, 0, 0))), "pose_target_cmds")
    rig.await_flags(Status.REACHED)
    assert rig.commands and not rig.twists

    reach(rig, moved(rig.pose, (-0.9, -0.4, 0)))
    assert np.linalg.norm(rig.wheels.place[:2] - (300.0, -2.0)) > 0.3
    assert 0.04 < rig.reports[-1].base_lag < 0.15 and (mobile == "omni" or not np.array(rig.twists)[:, 1].any())
    rig.assert_base_braked_within_limits()
    ros.run_for(0.5)
    sent = len(rig.twists)
    ros.run_for(0.2)
    assert len(rig.twists) == sent and not np.any(rig.twists[-20:])
    if is_stamped:
        assert rig.last.header.frame_id == "panda_link0"
        assert 0 <= ros.machine.time_ns() // 10**9 - rig.last.header.stamp.sec <= 2
    rig.await_flags(Status.BAD_INPUT, pose_message(moved(rig.pose, (500, 0, 0))), "pose_target_cmds")


def test_joint_commands_goals_home_and_locks(ros):
    rig = MobileRig(ros, (200.0, 0.0, 0.0))
    rig.send(JointState(name=["base_x", "panda_joint1"], position=[200.3, 0.3]), "joint_cmds")
    rig.await_flags(Status.REACHED)
    assert (rig.wheels.place[0], rig.plant.q[0]) == pytest.approx((200.3, 0.3), abs=3e-3)
    reach(rig, moved(rig.pose, (0.6, 0, 0)), "goal_pose")

    rig.get_driving()
    assert ros.call(Trigger, "dls_servo/home").success
    rig.await_parked()
    place = rig.wheels.place
    rig.until(lambda: rig.reports[-1].route == "reached" and Status.IDLE in rig.reports[-1].status_now)
    assert rig.plant.q == pytest.approx(rig.robot.home, abs=2e-3) and rig.wheels.place == pytest.approx(place, abs=1e-3)

    rig.get_driving(AHEAD)
    assert set_parameters(ros, locked_joints=["base_x", "base_y", "base_yaw"]).successful
    rig.await_parked(AHEAD)
    sent = len(rig.twists)
    rig.run_for(0.5, AHEAD)
    assert not np.any(rig.twists[sent:])
    rig.assert_base_braked_within_limits()
    assert set_parameters(ros, locked_joints="").successful
    rig.get_driving()


def test_a_gripper_on_the_arms_controller_moves_while_the_base_drives(ros):
    joints = [*Robot.load("panda").joint_names, "panda_finger_joint1"]
    given = {"robot": "panda", "mobile": "omni", "rate": 200, "output": "position", "joints": joints}
    ros.start("dls_sim", **given)
    ros.start("dls_servo", **given)
    await_free(ros)
    states, odometry = ros.listen(JointState, "joint_states", 1), ros.listen(Odometry, "odom", 1)
    command = JointState(name=["base_y", "panda_finger_joint1"], position=[0.1, 0.02])
    ros.publisher(JointState, "dls_servo/joint_cmds").publish(command)
    ros.until(lambda: odometry and abs(odometry[-1].pose.pose.position.y - 0.1) < 2e-3)
    assert states[-1].position[states[-1].name.index("panda_finger_joint1")] == pytest.approx(0.02, abs=1e-3)

    configurations = ros.listen(String, "dls_servo/configuration", LATCHED)
    configuration = Configuration.from_json(ros.until(lambda: configurations)[-1].data)
    assert (configuration.odom_topic, configuration.base_topic) == ("/odom", "/dls_servo/base_cmd_vel")
    for told in (configuration, configuration._replace(preset="")):
        robot, q = told.load_robot(), np.linspace(-1.0, 0.0, 10)
        assert robot.mobile == "omni" and robot.pose(q) == pytest.approx(Robot.load("panda", mobile="omni").pose(q))


def test_without_nav_msgs_the_bases_place_may_come_as_joints(ros, monkeypatch):
    monkeypatch.setitem(sys.modules, "nav_msgs.msg", None)
    given = {"robot": "panda", "mobile": "differential", "rate": 200}
    ros.await_log(ros.start("dls_servo", **given), "waiting for odometry on /odom: nav_msgs is not installed")
    ros.start("dls_sim", **given)
    await_free(ros)
    states, commands = ros.listen(JointState, "joint_states", 1), ros.publisher(JointState, "dls_servo/joint_cmds")
    ros.until(lambda: states and states[-1].position[0] > 0.1, lambda: commands.publish(JOGGING[0]))


def test_odometry_counts_over_joints_of_the_bases_names(ros):
    rig = MobileRig(ros, (1.0, 0.0, 0.0))
    rig.report = lambda q: rig.states.publish(JointState(name=rig.whole.joint_names, position=[0.0] * 3 + q.tolist()))
    rig.get_driving()
    rig.tell = lambda _: None
    rig.await_flags(Status.STALE_STATE, *JOGGING)
    assert not any(Status.BAD_INPUT in report.status for report in rig.reports)


def spoiled(message, x=None, w=None, frame=None, child=None):
    pose = message.pose.pose
    pose.position.x, pose.orientation.w = x or pose.position.x, w or pose.orientation.w
    message.header.frame_id, message.child_frame_id = frame or message.header.frame_id, child or message.child_frame_id
    return message


def test_odometry_that_is_silent_late_or_bad_stops_the_base_and_says_why(ros):
    rig = MobileRig(ros)
    rig.get_driving()
    last = [None]
    for words, make in {
        "": lambda: None,
        ": its stamps do not advance": lambda: last[0],
        ": its stamps are 0.3": lambda: rig.odometry(age=0.3),
        ": its stamp lies 5.0 s in the future": lambda: rig.odometry(age=-5.01),
        ": its position is not finite": lambda: spoiled(rig.odometry(), x=math.nan),
        ": its quaternion has length 2, not 1": lambda: spoiled(rig.odometry(), w=2.0),
        ": its frame is 'map', not 'odom'; set odom_frame": lambda: spoiled(rig.odometry(), frame="map"),
        ": its child_frame_id 'panda_hand' is no link": lambda: spoiled(rig.odometry(), child="panda_hand"),
    }.items():
        last[0], rig.tell = rig.odometry(), lambda _, make=make: (message := make()) and rig.odom.publish(message)
        rig.servo.log = ""
        rig.run_for(0.26, *JOGGING)
        assert Status.STALE_STATE in rig.reports[-1].status
        rig.await_log(f"waiting for odometry on /odom{words}", *JOGGING)
        rig.until(lambda: not rig.twists[-1].any(), *JOGGING)
        rig.tell = rig.odom.publish
        rig.run_for(0.05, *JOGGING)
    assert not np.any(rig.twists[-20:])
    rig.await_flags(Status.IDLE, without=Status.STALE_STATE)
    rig.get_driving()
    rig.assert_base_braked_within_limits()


def test_late_stray_and_repeated_odometry_is_no_fault(ros):
    rig, waiting = MobileRig(ros, (1.0, 2.0, 0.0), ("robot/odom", "robot/panda_link0"), odom_frame="robot/odom"), []
    poses = ros.listen(PoseStamped, "dls_servo/tip_pose", 1)

    def tell(message):
        waiting.append(message)
        if len(waiting) > 5:
            for each in (waiting[-4], waiting[-4], waiting[-6], spoiled(rig.odometry(), x=math.nan)):
                rig.odom.publish(each)

    rig.tell = tell
    rig.get_driving()
    rig.run_for(1.0, *JOGGING)
    assert poses[-1].pose.position.x == pytest.approx(rig.pose[0, 3], abs=3e-3)
    assert poses[-1].header.frame_id == "robot/odom" and "a message on /odom was ignored" in rig.servo.log
    assert rig.wheels.twist[0] > 0.15


def test_odometry_may_be_for_another_link_on_the_base_and_on_another_clock(ros):
    camera = '<link name="eye"/><joint name="j" type="fixed"><parent link="panda_link0"/><child link="eye"/>'
    camera += '<origin xyz="0.3 0 0.5" rpy="0 0.5 1"/></joint></robot>'
    text = Robot.load("panda").model.description.text.replace("</robot>", camera)
    given = {"robot": "", "robot_description": text, "tip": "panda_hand", "foreign_stamps": True}
    rig, whole = MobileRig(ros, (1.0, 2.0, 2.0), **given), Robot.load(text, "panda_hand")
    poses, before = ros.listen(PoseStamped, "dls_servo/tip_pose", 1), len(rig.reports)
    ros.until(lambda: poses)
    rig.frames, (eye,) = ("odom", "eye"), whole.model.kinematics.poses(whole.home, ["eye"])
    rig.tell = lambda _: rig.odom.publish(rig.odometry(60.0, eye))
    ros.run_for(0.5)
    assert (poses[-1].pose.position.x, poses[-1].pose.position.y) == pytest.approx(rig.pose[:2, 3], abs=1e-6)
    assert all(report.status == Status.IDLE for report in rig.reports[before:]) and "set `base`" in rig.servo.log


def test_a_base_that_jumps_stands_or_runs_on_is_a_fault_with_its_own_words(ros, monkeypatch):
    monkeypatch.setattr(requests, "_LONGEST_STOP", 1.0)
    rig = MobileRig(ros)
    rig.get_driving()
    rig.wheels.place = rig.wheels.place + 0.5
    rig.await_flags(Status.BAD_INPUT, *JOGGING)
    rig.await_parked(*JOGGING)
    assert "the odometry on /odom jumped" in rig.servo.log
    rig.wheels.place = np.zeros(3)
    rig.run_for(1.5)

    rig.obeys = False
    rig.await_flags(Status.NOT_FOLLOWING, *JOGGING)
    rig.await_parked(*JOGGING)
    assert "the base does not follow" in rig.servo.log and "the joints do not follow" not in rig.servo.log
    rig.obeys = True
    rig.await_flags(Status.IDLE, without=Status.NOT_FOLLOWING)

    rig.get_driving()
    rig.obeys = False
    answer = ros.call(SetBool, "dls_servo/pause_servo", data=True)
    assert (answer.success, answer.message) == (False, "paused, but the base keeps moving")
    rig.await_log("the base keeps moving after it was told to stop")
    rig.obeys = True
    rig.await_parked()


def test_an_arm_that_does_not_follow_stops_the_base_and_is_named(ros):
    rig, both = MobileRig(ros), JointState(name=["base_x", "panda_joint1"], velocity=[0.2, 0.2])
    rig.get_driving(both, "joint_cmds")
    rig.plant.override = 0.0
    rig.await_flags(Status.NOT_FOLLOWING, both, "joint_cmds")
    rig.await_parked(both, "joint_cmds")
    assert "joints do not follow" in rig.servo.log and "the base does not" not in rig.servo.log


def test_a_hand_keeps_its_place_while_someone_else_drives(ros):
    rig = MobileRig(ros)
    target = rig.pose
    rig.wheels.command(np.array([-0.1, 0.0, 0.0]))
    rig.run_for(1.5, pose_message(target), "pose_target_cmds")
    assert rig.wheels.place[0] < -0.12 and np.abs(rig.pose - target).max() < 5e-3 and not rig.twists


def test_an_exception_in_the_loop_brakes_the_base(ros, monkeypatch):
    def fail(*_):
        raise DlsError("broken")

    rig = MobileRig(ros)
    rig.get_driving()
    monkeypatch.setattr(FrameInput, "take", fail)
    rig.until(lambda: rig.servo.poll() is not None)
    assert not np.any(rig.twists[-20:]) and "fell silent" not in ros.logs()
    rig.assert_base_braked_within_limits()


def test_nothing_moves_until_the_watchdog_has_found_the_bases_controller(ros, monkeypatch):
    rig = MobileRig(ros)
    monkeypatch.setattr(Brake, "has_base_reader", False)
    rig.await_log("waiting for the watchdog to find the base's controller")
    rig.run_for(0.2, *JOGGING)
    assert not rig.twists


def test_silence_a_pause_and_a_shutdown_brake_the_base(ros):
    rig = MobileRig(ros)
    rig.get_driving()
    rig.await_parked()
    rig.get_driving()
    assert ros.call(SetBool, "dls_servo/pause_servo", data=True).success and np.abs(rig.wheels.twist).max() < 5e-3
    ros.call(SetBool, "dls_servo/pause_servo", data=False)
    rig.get_driving()
    rig.servo.terminate()
    rig.until(lambda: rig.servo.poll() == 0, *JOGGING)
    assert not np.any(rig.twists[-20:]) and "fell silent" not in ros.logs()
    rig.assert_base_braked_within_limits()


def test_a_stall_and_the_watchdog_stop_the_base(ros):
    given = {"mobile": "differential", "output": "position", "stamped_base_cmd": False, "diagnostics_rate": 20.0}
    rig = MobileRig(ros, **given)
    rig.get_driving()
    rig.servo.send_signal(signal.SIGSTOP)
    ros.run_for(0.15)
    assert not rig.twists[-1].any()
    sent = len(rig.twists)
    rig.servo.send_signal(signal.SIGCONT)
    rig.run_for(1.0, *JOGGING)
    assert not np.any(rig.twists[sent:]) and "stalled" in rig.servo.log
    rig.await_flags(Status.IDLE, without=Status.STALE_STATE)

    rig.get_driving()
    sent = len(rig.twists)
    respawn(rig, lambda: rig.send(*JOGGING), **given)
    rig.run_for(0.5, *JOGGING)
    assert not np.any(rig.twists[sent + 2 :]) and not rig.twists[-1].any()
    rig.await_flags(Status.IDLE, without=Status.STALE_STATE)
    rig.get_driving()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"joints": ["base_x"]}, "the mobile base takes ~/base_cmd_vel"),
        ({"odom_frame": "panda_link0"}, "odom_frame must not be a link"),
    ],
)
def test_bad_parameters(ros, given, words):
    servo = ros.start("dls_servo", robot="panda", mobile="omni", **given)
    assert servo.wait() == 2 and words in servo.log


@pytest.mark.live
@pytest.mark.once
def test_the_action_drives_the_base_and_the_watchdog_stops_that_of_a_killed_servo(message_type, ros):
    kind, given = message_type("control_msgs/FollowJointTrajectory"), {"robot": "panda", "mobile": "omni", "rate": 200}
    ros.start("dls_sim", cmd_vel_timeout=math.inf, start=[200.0, 0.0, 0.0, *Robot.load("panda").home.tolist()], **given)
    ros.start("dls_watchdog")
    servo = ros.start("dls_servo", **given, **UNTIL_STOPPED)
    await_free(ros)
    odometry, turner = ros.listen(Odometry, "odom", 1), Turner(ros, kind)
    assert turner.end(turner.send(0.1, 0.3))[0] == GoalStatus.STATUS_SUCCEEDED
    assert odometry[-1].pose.pose.position.x == 200.0
    assert turner.end(turner.send(200.05, 0.5, "base_x"))[0] == GoalStatus.STATUS_SUCCEEDED
    assert turner.feedback[-1].feedback.actual.positions[0] == pytest.approx(200.05, abs=0.06)

    commands = ros.publisher(JointState, "dls_servo/joint_cmds")
    ros.until(lambda: odometry and odometry[-1].twist.twist.linear.x > 0.1, lambda: commands.publish(JOGGING[0]))
    servo.kill()
    ros.until(lambda: abs(odometry[-1].twist.twist.linear.x) < 1e-3)


def test_a_pad_moves_along_the_tools_axes_whatever_odom_is_called(ros):
    frames = "wheels/odom", "arm/panda_link0"
    rig = MobileRig(ros, (1.0, 2.0, 1.0), frames, frame_prefix="arm/", odom_frame=frames[0])
    teleop = ros.start("dls_teleop", joy_timeout=5.0)
    ros.await_log(teleop)
    joy, start = ros.publisher(Joy, "joy"), rig.pose

    def hold(until, **changes):
        axes, buttons = state(**changes)
        ros.until(until, lambda: joy.publish(Joy(axes=axes, buttons=buttons)))

    hold(lambda: "axes: tool" in teleop.log, held=False, b3=1)
    hold(lambda: np.linalg.norm((rig.pose - start)[:3, 3]) > 0.02, a0=1)
    way = (np.linalg.inv(start) @ rig.pose)[:3, 3]
    assert way / np.linalg.norm(way) == pytest.approx([0, 1, 0], abs=0.1)
