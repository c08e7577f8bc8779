"""What the viewer says and does, against the servo's node and without a browser."""

import signal

import pytest

pytest.importorskip("rclpy")
pytest.importorskip("viser")

import rclpy
from rig import Rig, pose_message, twist_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from viewing import BOX, BRISK, Reader, change, write_arm

from benchmarks.loop import moved
from ros_dls_ik import Status
from ros_dls_ik.ros.handles import LATCHED
from ros_dls_ik.ros.process import Process
from ros_dls_ik.viewer import readout, words
from ros_dls_ik.viewer.servo_input import ServoInput

pytestmark = pytest.mark.once


def test_every_flag_has_words():
    assert set(words.CHIPS) == set(Status.__members__.values())


def test_near_a_singularity_follows_sigma_min_under_any_method(ros):
    rig, servo = Rig(ros, method="fixed", **BRISK), Reader(ros)
    servo.until(lambda: servo.newest and Status.DAMPED in servo.newest.status, lambda: rig.send(twist_message(0.02)))
    assert "Near a singularity" not in servo.said()
    change(ros, method="pinv")
    servo.until(lambda: "Near a singularity" in servo.said(), lambda: rig.send(twist_message(0.25)))
    assert servo.newest.sigma_min < servo.settings.threshold and Status.DAMPED not in servo.newest.status


def test_it_says_what_blocks_the_arm_also_once_the_target_is_given_up(ros):
    plate = {"plate": {"type": "box", "size": [0.2, 0.6, 0.02], "position": [0.35, 0.0, 0.4]}}
    rig = Rig(ros, obstacles=plate, workspace=[-1.0, -0.03, -1.0, 1.0, 1.0, 1.0], target_timeout=0.5, **BRISK)
    servo, start = Reader(ros), rig.pose
    joint = JointState(name=["panda_joint7"], position=[2.897])
    for message, topic, reason in (
        (pose_message(moved(start, (0, 0, -0.2))), "pose_target_cmds", "finger would come too near plate"),
        (pose_message(moved(start, (0, -0.13, 0))), "pose_target_cmds", "would leave its box"),
        (joint, "joint_cmds", "panda_joint7 is at its limit"),
    ):
        before = servo.newest.command
        rig.send(message, topic)
        servo.until(
            lambda before=before: (
                (now := servo.newest) and now.command > before and Status.BLOCKED | Status.IDLE in now.status_now
            )
        )
        assert reason in servo.said() and " and " not in servo.said()
        if "box" in reason:
            assert words.target_distance(servo.newest) in ("100 mm, 0°", "101 mm, 0°")


def test_turning_is_kept_apart_from_moving(ros):
    rig, servo = Rig(ros, locked_joints=[f"panda_joint{n}" for n in range(1, 7)], **BRISK), Reader(ros)
    servo.until(lambda: "Blocked" in servo.said(), lambda: rig.send(twist_message(0.05, 0, 0, 0.8)))
    table = readout.figures(servo.newest, servo.controlled[0], is_lag_measured=True)
    assert table.count("<b>0.050 m/s</b><b>0.80 rad/s</b>") == 2  # requested, and residual


def test_an_arm_that_is_held_for_missing_meshes_says_why_even_without_figures(ros, tmp_path):
    path = tmp_path / "arm.urdf"
    write_arm(tmp_path)
    path.write_text(
        path.read_text().replace(BOX, '<collision><geometry><mesh filename="gone.stl"/></geometry></collision>')
    )
    Rig(ros, robot=str(path), self_collision=False)
    servo = Reader(ros)
    assert servo.said() == "Idle"  # there is nothing to be protected from
    change(ros, floor=-0.1)
    servo.until(lambda: "Held: collisions cannot be checked" in servo.said() and "gone.stl" in servo.said())
    assert words.alarm([servo]) == "The servo holds the arm still, as it cannot check for collisions."
    servo.set_rate(0.0)
    servo.until(lambda: not servo.feedback and "gone.stl" in servo.said())


def test_rare_reports_are_no_silence_and_a_silent_second_servo_is_named(ros):
    rig = Rig(ros)
    other = ros.start("dls_servo", "-r", "__node:=other", robot="panda", rate=50.0)
    first, second = Reader(ros), Reader(ros, "other")
    change(ros, diagnostics_rate=0.5)
    first.until(lambda: first.diagnostics_rate == 0.5 and "s old" in first.said())
    seen, said = len(rig.reports), set()
    first.until(lambda: len(rig.reports) > seen + 1, lambda: said.add(first.said().partition(" | ")[0]))
    assert said == {"Idle"}

    other.send_signal(signal.SIGSTOP)
    second.until(lambda: second.is_silent, lambda: first.take(ros.machine.now))
    assert words.alarm([first, second]) == "other is silent." and not second.feedback
    rig.report = lambda q: None
    first.until(lambda: "the arm may not be where it is drawn" in words.alarm([first]))


def test_a_servo_that_has_not_spoken_yet_is_no_alarm_and_the_page_says_how_far_it_is(ros):
    servo = ServoInput(Process(ros.node, ros.machine), "/left/dls_servo")
    assert "not running yet" in words.awaited(servo) and not words.alarm([servo])
    starting = rclpy.create_node("dls_servo", namespace="left", context=ros.node.context)  # as while it compiles
    ros.until(lambda: "compiles its kernel" in words.awaited(servo))
    starting.create_subscription(String, "robot_description", print, LATCHED)
    ros.until(lambda: "waiting for a URDF" in words.awaited(servo))
    starting.create_publisher(String, "~/configuration", LATCHED).publish(String(data="of another version"))
    ros.until(lambda: "cannot be shown" in words.alarm([servo]), lambda: servo.take(ros.machine.now))
    starting.destroy_node()
