"""One fault of each kind, on the nodes. `test_faults.py` has their variants."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from forking import PATIENT
from geometry_msgs.msg import TwistStamped
from rig import FORWARD, UNTIL_STOPPED, Rig, pose_message, twist_message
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
    for stamp in (0, 1e-9 * ros.machine.time_ns() + 3600):
        rig.get_moving(twist_message(0.05, stamp=stamp))
        rig.await_rest()
    rig.await_log("commands stopped")
    rig.await_log("do the clocks", twist_message(0.05, stamp=1e-9 * ros.machine.time_ns() - 5))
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
@pytest.mark.live
def test_signals_and_an_exception_in_the_loop(ros, number):
    crashes = number == signal.SIGUSR1
    program = str(Path(__file__).with_name("crashing_servo.py")) if crashes else "dls_servo"
    rig = Rig(ros, program=program, **UNTIL_STOPPED)
    rig.get_moving()
    rig.servo.send_signal(number)
    rig.until(lambda: rig.servo.poll() is not None, FORWARD)
    rig.await_stop()
    assert rig.servo.returncode == crashes and "fell silent" not in ros.logs()
    assert ("error in the loop" if crashes else "stopped on request") in rig.servo.log


def test_a_servo_that_is_asked_to_end_brakes_first(ros):
    rig = Rig(ros)
    rig.get_moving(twist_message(0.2), distance=0.03)
    rig.servo.terminate()
    rig.until(lambda: rig.servo.poll() == 0, FORWARD)
    rig.await_rest()
    rig.assert_braked_within_limits()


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


@pytest.mark.live
def test_a_frozen_servo_is_stopped_and_resumes_from_rest_and_a_killed_one_is_stopped(ros):
    rig, _ = guarded(ros, **UNTIL_STOPPED)
    rig.get_moving()
    rig.servo.send_signal(signal.SIGSTOP)
    rig.await_stop()
    rig.send(twist_message(0.2))  # it is old by the time that the servo reads it
    seen = len(rig.commands)
    rig.servo.send_signal(signal.SIGCONT)
    rig.await_log("stalled")
    rig.await_flags(Status.IDLE, without=Status.STALE_STATE)
    rig.idle_for(10)
    # Frozen inside the call that publishes, it cannot take that one message back.
    assert np.any(rig.commands[seen:], axis=1).sum() <= 1 and not rig.commands[-1].any()
    rig.get_moving()
    rig.servo.kill()
    rig.await_stop()


@pytest.mark.parametrize("stall_timeout", [0.1, 1.5])
def test_the_watchdog_waits_for_as_long_as_the_servo_has_told_it(ros, stall_timeout):
    rig, _ = guarded(ros, stall_timeout=stall_timeout)
    rig.get_moving()
    rig.servo.kill()
    ros.run_for(stall_timeout - 0.01)
    assert rig.commands[-1].any()
    ros.run_for(0.05)
    assert not rig.commands[-1].any()


@pytest.mark.parametrize("frozen", ["host", "dls_servo", "dls_watchdog"])
def test_a_stall_within_the_stall_timeout_is_no_fault(ros, frozen):
    rig = Rig(ros, max_linear_speed=0.05, **PATIENT)
    head_for_a_far_target(rig)
    seen = len(rig.reports)
    if frozen == "host":
        ros.stall(1.0)
    else:
        child = next(each for each in ros.children if each.args[0] == frozen)
        child.send_signal(signal.SIGSTOP)
        ros.run_for(1.0)
        child.send_signal(signal.SIGCONT)
    rig.idle_for(50)
    assert not any(report.status & (Status.STALE_STATE | Status.IDLE) for report in rig.reports[seen:])


@pytest.mark.parametrize("output", ["velocity", "position", "trajectory"])
def test_a_servo_whose_pulses_are_lost_is_held_and_then_starts_from_rest(ros, monkeypatch, output):
    rig = Rig(ros, output=output, max_linear_speed=0.05)
    head_for_a_far_target(rig)
    with monkeypatch.context() as cut:
        cut.setattr("ros_dls_ik.nodes.watchdog.node.read_pulse", lambda _: None)
        ros.run_for(0.2)
        stood = rig.plant.q
    ros.run_for(1.5)
    assert "held by the watchdog" in rig.servo.log and rig.plant.q == pytest.approx(stood, abs=1e-9)
    rig.get_moving()


def test_no_burst_of_ticks_follows_a_stall(ros):
    rig = Rig(ros)
    residuals = ros.listen(TwistStamped, "dls_servo/residual")
    rig.until(lambda: residuals)
    rig.servo.send_signal(signal.SIGSTOP)
    start = len(residuals)
    ros.run_for(0.3)
    rig.servo.send_signal(signal.SIGCONT)
    rig.until(lambda: len(residuals) > start + 60)
    stamps = np.array([message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec for message in residuals])
    after = stamps[np.argmax(np.diff(stamps)) + 2 :]
    assert after[40] - after[0] == pytest.approx(40 / 200, abs=0.005)


def test_the_watchdog_is_silent_if_the_servo_was_idle(ros):
    rig, watchdog = guarded(ros)
    rig.idle_for(10)
    rig.servo.kill()
    ros.run_for(0.6)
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
