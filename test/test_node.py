"""`dls_servo` and `dls_sim` used as intended."""

import os

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, Transform, TwistStamped
from numpy.testing import assert_allclose
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from rig import FORWARD, RATE, Rig, pose_message, twist_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState, MultiDOFJointState
from std_msgs.msg import Float64, Float64MultiArray, String
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from benchmarks.loop import moved
from ros_dls_ik import Feedback, Robot, Status
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.ros.handles import LATCHED, best_effort

POSES = "pose_target_cmds"


@pytest.mark.both
@pytest.mark.live
def test_the_simulator_and_the_servo_find_each_other_and_report_the_truth(ros):
    ros.start("dls_sim", robot="2r", delay=0.005, lag=0.02)
    ros.await_log(ros.start("dls_servo", "-p", "axes:=[x, y]", "-p", "home:=[0, 1.5]", "-p", "rate:=1000"))
    topics = {"residual": TwistStamped, "achieved_twist": TwistStamped, "sigma_min": Float64, "tip_pose": PoseStamped}
    heard = {name: ros.listen(kind, f"dls_servo/{name}", best_effort(1)) for name, kind in topics.items()}
    reports, health = (ros.listen(DiagnosticArray, topic, 1) for topic in ("dls_servo/diagnostics", "/diagnostics"))
    commands = ros.publisher(TwistStamped, "dls_servo/delta_twist_cmds")

    def blocked():
        if not (health and reports and all(heard.values())):
            return False
        # Each topic may lag the others, so each must show the end.
        straight = heard["tip_pose"][-1].pose.position.x > 1.999 and heard["sigma_min"][-1].data < 0.01
        stopped = heard["residual"][-1].twist.linear.x > 0.24 and abs(heard["achieved_twist"][-1].twist.linear.x) < 0.01
        return straight and stopped and Feedback.from_message(reports[-1]).status_now & Status.BLOCKED

    ros.until(blocked, lambda: commands.publish(twist_message(0.25)))
    report, position = Feedback.from_message(reports[-1]), heard["tip_pose"][-1].pose.position
    assert_allclose([position.x, position.y], [2, 0], atol=5e-3)
    assert_allclose([heard["residual"][-1].twist.linear.x, report.residual[0], report.residual_norm], 0.25, atol=0.02)
    assert report.tip == "tip" and report.damping > 0.04 and heard["residual"][-1].header.frame_id == "base_link"
    assert {"rate", "overruns", "state_age"} <= {pair.key for pair in health[-1].status[0].values}


def test_the_simulator_holds_its_last_good_command(ros):
    sim = ros.start("dls_sim", robot="2r", start=[0, 0], rate=100, noise=1e-5)
    states, commands = (
        ros.listen(JointState, "joint_states"),
        ros.publisher(Float64MultiArray, "dls_servo/joint_velocities"),
    )
    for data in ([0.5, 0.0], [float("nan"), 0.0], [0.0]):
        commands.publish(Float64MultiArray(data=data))
    ros.until(lambda: states and states[-1].position[0] > 0.2)
    assert 0 < abs(states[-1].position[1]) < 1e-3 and "ignored a command" in sim.log


def test_every_kind_of_command_and_silence_when_idle(ros):
    rig = Rig(ros)
    start = rig.pose
    rig.get_moving(twist_message(0, 0, 0.1, frame="panda_hand"), distance=0.02)
    assert_allclose((rig.pose - start)[:3, 3], [0, 0, -0.02], atol=8e-3)
    rig.until(lambda: rig.pose[1, 3] > 0.015, twist_message(0, 0.1).twist, "cmd_vel")
    rig.await_rest()
    for frame, sign in (("", -1.0), ("panda_link7", 2.0)):
        target = moved(rig.pose, (0.03, 0, 0.02, 0, 0, 0.1))
        in_frame = np.linalg.inv(rig.robot.pose(rig.plant.q, frame or "panda_link0")) @ target
        rig.send(pose_message(in_frame, frame, sign), POSES)
        rig.until(lambda target=target: np.abs(rig.pose - target).max() < 1e-3)
        rig.await_flags(Status.REACHED | Status.IDLE)
    rig.until(lambda: rig.plant.q[0] < -0.1, JointState(name=["panda_joint1"], velocity=[-0.5]), "joint_cmds")
    rig.send(JointState(name=["panda_joint7"], position=[1.0]), "joint_cmds")
    rig.until(lambda: abs(rig.plant.q[6] - 1.0) < 1e-3)
    assert ros.call(Trigger, "dls_servo/home").success
    rig.until(lambda: np.abs(rig.plant.q - rig.robot.home).max() < 1e-3)
    rig.await_flags(Status.IDLE)
    rig.idle_for(60)
    count = len(rig.commands)
    rig.idle_for(20, twist_message(0))
    assert len(rig.commands) == count and not np.any(rig.commands[-20:])


def test_several_tips_in_one_message(ros):
    rig = Rig(ros, robot="arm_hand")
    goal, message = rig.robot.home + 0.05, MultiDOFJointState(joint_names=rig.robot.tips)
    for tip in rig.robot.tips:
        message.transforms.append(Transform())
        place = message.transforms[-1].translation
        place.x, place.y, place.z = rig.robot.pose(goal, tip)[:3, 3].tolist()
    rig.await_flags(Status.REACHED | Status.IDLE, message, "tip_targets")
    for tip in rig.robot.tips:
        assert_allclose(rig.robot.pose(rig.plant.q, tip)[:3, 3], rig.robot.pose(goal, tip)[:3, 3], atol=1e-3)
    start, twists = rig.pose, [twist_message(0, 0, 0.05).twist] * 5
    rig.get_moving(MultiDOFJointState(joint_names=rig.robot.tips, twist=twists), "tip_targets", 0.01)
    assert (rig.pose - start)[2, 3] > 0.009


def test_split_and_shuffled_joint_states_in_a_namespace(ros):
    joints = ["panda_finger_joint1", *(f"panda_joint{i}" for i in range(7, 0, -1))]
    rig = Rig(ros, "-r", "__ns:=/cell", name="/cell/dls_servo", states=False, joints=joints)
    names, second = rig.robot.joint_names, ros.publisher(JointState, "/cell/joint_states", best_effort(1))

    def report(q):
        first = JointState(name=["wheel", *names[3::-1]], position=[np.nan, *q[3::-1]], velocity=[np.nan] * 5)
        rig.states.publish(first)
        second.publish(JointState(name=[*names[4:], "panda_finger_joint1"], position=[*q[4:], 0.02]))
        second.publish(JointState(name=names))

    rig.report, start = report, rig.pose
    rig.get_moving(twist_message(0, 0, 0.1, frame="panda_leftfinger"), distance=0.03)
    assert_allclose((rig.pose - start)[:2], 0, atol=3e-3)


def test_trajectory_output_neither_sags_runs_away_nor_jumps(ros):
    rig = Rig(ros, output="trajectory")
    rig.bias = np.array([0, 0.01, 0, 0, 0, 0, 0])
    for _ in range(3):
        count = len(rig.commands)
        rig.until(
            lambda count=count: len(rig.commands) > count + 20,
            JointState(name=["panda_joint1"], velocity=[0.1]),
            "joint_cmds",
        )
        rig.idle_for(60)
    lowered = np.array(rig.commands)[:, 1] - rig.robot.home[1]
    assert lowered.min() > -0.0101 and lowered.max() < 1e-6  # the sag is made up for, and never followed

    rig.held = True
    rig.await_flags(Status.NOT_FOLLOWING, twist_message(0.25))
    assert np.abs(np.array(rig.commands[-100:]) - rig.plant.q).max() < 0.3
    rig.idle_for(80)
    assert np.abs(rig.commands[-1] - rig.plant.q).max() < 0.011

    rig.plant.q = rig.plant.q + 0.3
    rig.idle_for(10)
    seen = len(rig.commands)
    rig.until(lambda: len(rig.commands) > seen, FORWARD)
    assert_allclose(rig.commands[seen], rig.plant.q, atol=1e-3)


def set_parameters(ros, **values):
    parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
    return ros.call(SetParametersAtomically, "dls_servo/set_parameters_atomically", parameters=parameters).result


def test_live_parameters_are_checked_and_take_effect_without_a_jerk(ros):
    rig = Rig(ros, command_timeout=30)
    rig.get_moving(twist_message(0, 0.1))
    assert "gain must be from" in set_parameters(ros, gain=-1.0, max_linear_speed=0.001).reason
    assert not set_parameters(ros, rate=500.0).successful
    assert set_parameters(ros, max_linear_speed=0.02, gain=10, method="fixed", damping=0.001).successful
    rig.until(lambda: rig.reports[-1].damping == 0.001 and abs(rig.reports[-1].achieved[1] - 0.02) < 1e-3)
    rig.assert_braked_within_limits()


def test_a_simulated_clock_that_starts_at_zero_pauses_and_jumps_back(ros):
    clock, simulated = ros.node.create_publisher(Clock, "/clock", 1), {"time": 0.0, "runs": False}

    def advance():
        simulated["time"] += 0.005 * simulated["runs"]
        message = Clock()
        message.clock.sec, message.clock.nanosec = divmod(int(1e9 * simulated["time"]), 10**9)
        clock.publish(message)

    ros.every(0.005, advance)
    rig = Rig(ros, use_sim_time=True, max_linear_speed=0.05)
    rig.await_log("waiting for /clock")
    for fault in ({"runs": False}, {"time": 0.0}):
        simulated["runs"] = True
        rig.get_moving(pose_message(moved(rig.pose, (0.3, 0, 0))), POSES)
        simulated.update(fault)
        rig.await_flags(Status.STALE_STATE)
        rig.await_rest()
        simulated["runs"] = True
        rig.assert_stays_at_rest()
    rig.assert_braked_within_limits()


def test_a_simulator_at_five_times_real_time_keeps_its_limit_and_reports_its_lag(ros):
    """Its clock moves five periods at once, and then waits for the servo."""
    rig = Rig(ros, use_sim_time=True, speed_scale=1.0, command_timeout=60.0, state_timeout=10.0)
    clock, plant, path = ros.node.create_publisher(Clock, "/clock", 1), Plant(rig.robot.home, delay=0.1), []
    rig.report, echoes = lambda q: None, ros.listen(TwistStamped, "dls_servo/residual", 1)
    message = Clock()

    def advance():
        # A state is sent once the servo has shown its time. One that overtook the clock would hide some of the lag.
        if not echoes or echoes[-1].header.stamp == message.clock:
            rig.report_all(plant.q)
            plant.command(rig.commands[-1] if rig.commands else np.zeros(7))
            plant.advance(5 / RATE)
            path.append(plant.q[0])
            message.clock.sec, message.clock.nanosec = divmod(len(path) * 5 * 10**9 // RATE, 10**9)
        clock.publish(message)

    ros.every(1 / RATE, advance)
    rig.await_flags(Status.IDLE, without=Status.STALE_STATE)
    limit = rig.robot.limits.upper[0]
    rig.until(lambda: path[-1] > limit - 0.012, JointState(name=["panda_joint1"], velocity=[3.0]), "joint_cmds")
    rig.idle_for(20)
    assert max(path) < limit and 0.08 < rig.reports[-1].robot_lag < 0.2


def box_marker(number, z, height=0.1, kind=Marker.CUBE, frame="panda_link0"):
    marker = Marker(ns="cell", id=number, type=kind)
    marker.header.frame_id, marker.pose.position.x, marker.pose.position.z = frame, 0.35, z
    marker.scale.x, marker.scale.y, marker.scale.z = 0.2, 0.2, height
    return marker


def test_obstacles_from_the_file_and_the_topic(ros):
    rig = Rig(ros, obstacles={"bench": {"type": "box", "size": [0.2, 1, 0.2], "position": [0.35, 0, 0.1]}})
    down, known = twist_message(0, 0, -0.1), ros.listen(MarkerArray, "dls_servo/known_obstacles", LATCHED)
    bad = [box_marker(1, 0.0, height=-1.0), box_marker(2, 0.0, kind=Marker.ARROW), box_marker(3, 0.0, frame="moon")]
    rig.send(MarkerArray(markers=[*bad, box_marker(0, 0.35)]), "obstacles")
    rig.await_log("unknown frame 'moon'")
    assert "size must be above 0" in rig.servo.log and "not a cube" in rig.servo.log
    rig.await_flags(Status.UNPROTECTED)
    rig.send(MarkerArray(markers=[Marker(action=Marker.DELETEALL), box_marker(0, 0.35)]), "obstacles")
    rig.await_flags(Status.IDLE, without=Status.UNPROTECTED)
    for name, top, change in (
        ("cell/0", 0.4, box_marker(0, 0.25)),
        ("cell/0", 0.3, Marker(action=Marker.DELETEALL)),
        ("bench", 0.2, None),
    ):
        rig.until(
            lambda top=top: (
                rig.pose[2, 3] < top + 0.035 and Status.COLLISION | Status.BLOCKED in rig.reports[-1].status
            ),
            down,
        )
        assert rig.reports[-1].nearest_pair[1] == name and 0.018 < rig.reports[-1].distance < 0.022
        rig.send(MarkerArray(markers=[change] if change else [box_marker(i, -5.0) for i in range(2000)]), "obstacles")
    rig.await_log("2000 obstacles are the most")
    rig.until(lambda: len(known[-1].markers) == 2001)


@pytest.mark.live
def test_real_time_requests_that_cannot_be_met_are_warnings(ros):
    cpu = min(os.sched_getaffinity(0))
    refused, pinned = (
        ros.start("dls_servo", robot="2r", cpu_affinity=[4000]),
        ros.start("dls_servo", robot="2r", cpu_affinity=[cpu], realtime_priority=1, rate=20),
    )
    ros.await_log(refused)
    ros.await_log(pinned)
    assert "running without cpu_affinity" in refused.log and os.sched_getaffinity(pinned.pid) == {cpu}
    assert (os.sched_getscheduler(pinned.pid) == os.SCHED_FIFO) != ("without realtime_priority" in pinned.log)


def test_it_says_what_it_waits_for_and_expands_no_macro_from_a_topic(ros):
    servo = ros.start("dls_servo")
    ros.await_log(servo, "waiting for a URDF on /robot_description")
    text = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:property name="a" value="${1/0}"/></robot>'
    ros.node.create_publisher(String, "robot_description", LATCHED).publish(String(data=text))
    ros.until(lambda: servo.poll() is not None)
    assert servo.returncode == 2 and "expanded only from a file" in servo.log


def test_home_is_refused_unless_one_was_given(ros):
    rig = Rig(ros, robot="", robot_description=Robot.load("panda").model.description.text)
    response = ros.call(Trigger, "dls_servo/home")
    assert not response.success and "no home" in response.message and "no acceleration limit" in rig.servo.log


def test_a_parameter_file_as_windows_saves_it(ros, tmp_path):
    file = tmp_path / "réglages du bras.yaml"
    text = (
        "dls_servo:\r\n  ros__parameters:\r\n    robot: 2r\r\n    rate: 5e2\r\n    home: [0, 1.5]\r\n    joints: []\r\n"
    )
    text += "    axes: !!python/tuple [x, y]\r\n"  # as launch_ros writes a list
    file.write_bytes(text.encode("utf-16"))
    ros.await_log(ros.start("dls_servo", "--params-file", str(file)), "at 500 Hz")


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"robot": "/no/such.urdf"}, "No such file"),
        ({"robot_description": "<robot><link"}, "not well-formed"),
        ({"robot": "panda", "tip": "hand"}, "panda_hand_tcp"),
        ({"robot": "panda", "damping": -1}, "damping must be from 0"),
        ({"robot": "panda", "dampign": 1}, "did you mean 'damping'"),
        ({"robot": "2r", "joints": ["joint1"]}, "joints lacks 'joint2'"),
    ],
)
def test_bad_start_up_ends_with_one_line(processes, parameters, cause):
    servo = processes.start("dls_servo", **parameters)
    processes.until(lambda: servo.poll() is not None)
    assert servo.returncode == 2 and cause in servo.log and len(servo.log.splitlines()) == 1
