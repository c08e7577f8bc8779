"""One fault of each kind, on real processes. `test_faults.py` has their variants."""

import os
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import TwistStamped
from rig import FORWARD, Rig, pose_message, twist_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool
from std_srvs.srv import SetBool, Trigger

from benchmarks.loop import moved
from ros_dls_ik import Status
from ros_dls_ik.ros.transport import avoid_shared_memory

POSES = "pose_target_cmds"


def head_for_a_far_target(rig):
    """A target stands without being repeated, so only the fault can end it."""
    start = rig.pose
    rig.get_moving(pose_message(moved(start, (0, -0.4 * np.sign(start[1, 3] + 1e-6), 0))), POSES, 0.001)


def test_commands_expire_by_arrival_whatever_their_stamps(ros):
    rig = Rig(ros)
    for stamp in (0, time.time() + 3600):
        rig.get_moving(twist_message(0.05, stamp=stamp))
        rig.await_rest()
    rig.await_log("commands stopped")
    rig.await_log("do the clocks", twist_message(0.05, stamp=time.time() - 5))
    rig.assert_stays_at_rest()
    rig.assert_braked_within_limits()


def test_a_bad_command_and_joint_states_that_lose_a_joint(ros):
    rig = Rig(ros, max_linear_speed=0.05)
    head_for_a_far_target(rig)
    rig.await_flags(Status.BAD_INPUT, twist_message(0.1, frame="nowhere"))
    rig.await_log("unknown frame 'nowhere'")
    rig.await_rest()
    head_for_a_far_target(rig)
    rig.report = lambda q: rig.states.publish(JointState(name=rig.robot.joint_names[:6], position=q[:6].tolist()))
    rig.await_flags(Status.STALE_STATE)
    rig.await_log("waiting for panda_joint7 on")
    rig.await_rest()
    rig.report = rig.report_all
    rig.await_flags(Status.IDLE, without=Status.STALE_STATE)
    rig.assert_stays_at_rest()
    rig.assert_braked_within_limits()


def test_an_emergency_stop(ros):
    rig = Rig(ros)
    rig.get_moving()
    rig.held = True
    rig.await_flags(Status.NOT_FOLLOWING, FORWARD)
    rig.await_rest(FORWARD)
    rig.await_log("do not follow")
    rig.held = False
    rig.idle_for(150, FORWARD)
    assert not np.any(rig.commands[-1]) and rig.reports[-1].status & Status.NOT_FOLLOWING
    rig.await_flags(Status.IDLE, without=Status.NOT_FOLLOWING)
    rig.get_moving()


def test_pause(ros):
    rig = Rig(ros, max_linear_speed=0.05)
    head_for_a_far_target(rig)
    assert ros.call(SetBool, "dls_servo/pause_servo", data=True).success
    rig.await_flags(Status.PAUSED, FORWARD)
    rig.await_rest(FORWARD)
    assert ros.call(Trigger, "dls_servo/home").message == "paused"
    rig.idle_for(5)
    ros.call(SetBool, "dls_servo/pause_servo", data=False)
    rig.assert_stays_at_rest()
    rig.assert_braked_within_limits()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_signals_and_an_exception_in_the_loop(ros, number):
    crashes = number == signal.SIGUSR1
    rig = Rig(ros, program=str(Path(__file__).with_name("crashing_servo.py")) if crashes else "dls_servo")
    rig.get_moving(twist_message(0.2), distance=0.03)
    rig.servo.send_signal(number)
    rig.until(lambda: rig.servo.poll() is not None, FORWARD)
    rig.await_rest()
    rig.assert_braked_within_limits()
    assert rig.servo.returncode == crashes
    assert ("error in the loop" if crashes else "stopped on request") in rig.servo.log


def guarded(ros, *ros_args, **parameters):
    watchdog = ros.start("dls_watchdog")
    rig = Rig(ros, *ros_args, **parameters)
    ros.await_log(rig.servo, "guarded by a watchdog")
    topic = parameters.get("topic", "dls_servo/joint_velocities")
    rig.until(lambda: ros.node.count_publishers(topic) >= 2)
    return rig, watchdog


@pytest.mark.parametrize("output", ["velocity", "position", "trajectory"])
def test_the_watchdog_stops_a_killed_servo_on_its_remapped_topic(ros, output):
    topic = {"velocity": "joint_velocities", "position": "joint_positions", "trajectory": "joint_trajectory"}[output]
    joints = [f"panda_joint{i}" for i in (7, 1, 2, 3, 4, 5, 6)]
    rig, watchdog = guarded(ros, "-r", f"~/{topic}:=/arm/commands", topic="/arm/commands", output=output, joints=joints)
    rig.get_moving(distance=0.02)
    rig.servo.kill()
    rig.report = lambda q: rig.report_all(0 * q)  # the watchdog must make no use of it
    ros.await_log(watchdog, "fell silent while moving")
    seen = len(rig.commands)
    rig.until(lambda: len(rig.commands) > seen + 5)
    assert np.array_equal(rig.commands[-1], rig.commands[-3])
    if output == "velocity":
        assert not rig.commands[-1].any()
    else:
        assert np.abs(rig.commands[-1] - rig.commands[seen - 5]).max() < 0.01


def test_a_frozen_servo_is_stopped_and_resumes_from_rest(ros):
    rig, _ = guarded(ros)
    head_for_a_far_target(rig)
    rig.servo.send_signal(signal.SIGSTOP)
    rig.await_rest()
    rig.send(twist_message(0.2))  # it is old by the time that the servo reads it
    seen = len(rig.commands)
    rig.until(lambda: len(rig.commands) > seen + 5)
    rig.servo.send_signal(signal.SIGCONT)
    rig.await_log("stalled")
    rig.idle_for(30)
    # Frozen inside the call that publishes, it cannot take that one message back.
    assert np.any(rig.commands[seen:], axis=1).sum() <= 1 and not np.any(rig.commands[-20:])
    rig.get_moving()


def test_no_burst_of_ticks_follows_a_stall(ros):
    rig = Rig(ros)
    residuals = ros.listen(TwistStamped, "dls_servo/residual")
    rig.until(lambda: residuals)
    rig.servo.send_signal(signal.SIGSTOP)
    frozen, start = time.monotonic(), len(residuals)
    rig.until(lambda: time.monotonic() > frozen + 0.3)
    rig.servo.send_signal(signal.SIGCONT)
    rig.until(lambda: len(residuals) > start + 60)
    stamps = np.array([message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec for message in residuals])
    after = stamps[np.argmax(np.diff(stamps)) + 2 :]
    assert after[40] - after[0] > 30 / 200


def test_the_watchdog_is_silent_if_the_servo_was_idle(ros):
    rig, watchdog = guarded(ros)
    rig.idle_for(10)
    rig.servo.kill()
    killed = time.monotonic()
    rig.until(lambda: time.monotonic() > killed + 0.6)
    assert rig.commands == [] and "fell silent" not in watchdog.log and watchdog.poll() is None


@pytest.mark.once
def test_an_idle_servo_of_the_same_name_is_reported_and_hides_no_dead_one(ros):
    remaps = ("-r", "~/delta_twist_cmds:=/unused", "-r", "~/diagnostics:=/unread")
    watchdog, twin = ros.start("dls_watchdog"), ros.start("dls_servo", *remaps, robot="panda", rate=100)
    rig, health = Rig(ros), ros.listen(DiagnosticArray, "/diagnostics")
    rig.until(lambda: ros.node.count_publishers("dls_servo/joint_velocities") >= 3)
    for servo in (rig.servo, twin):
        ros.await_log(servo, "guarded by a watchdog")
        ros.await_log(servo, "another servo also commands /dls_servo/joint_velocities: /dls_servo")
    rivalry = rig.until(lambda: [each.status[0] for each in health if "another servo" in each.status[0].message])
    assert rivalry[0].level != DiagnosticStatus.OK
    rig.get_moving()
    rig.servo.kill()
    ros.await_log(watchdog, "fell silent while moving")
    rig.await_rest()


@pytest.mark.once
@pytest.mark.parametrize(
    ("chosen", "warns"),
    [
        ({"FASTDDS_BUILTIN_TRANSPORTS": "DEFAULT"}, False),
        ({"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, False),
        ({"FASTDDS_DEFAULT_PROFILES_FILE": "mine.xml", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, True),
        ({"ROS_STATIC_PEERS": "robot", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, True),
        ({"ROS_LOCALHOST_ONLY": "1"}, True),
    ],
)
def test_a_transport_that_the_user_has_chosen_stands(monkeypatch, chosen, warns):
    if "fastrtps" not in rclpy.get_rmw_implementation_identifier():
        pytest.skip("only Fast DDS shares memory by default")
    monkeypatch.setattr(os, "environ", dict(chosen))
    assert ("shared memory" in avoid_shared_memory()) == warns and os.environ.items() >= chosen.items()


def test_at_the_lowest_rate_heartbeats_go_on_between_ticks(ros):
    rig = Rig(ros, rate=20)
    beats, ticks = ros.listen(Bool, "dls_servo/heartbeat"), len(rig.reports)
    rig.until(lambda: len(beats) > 40)
    assert len(rig.reports) - ticks < 30
