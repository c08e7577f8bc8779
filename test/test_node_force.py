"""Measured and commanded wrenches, on the servo's node."""

import math
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from forking import PATIENT
from geometry_msgs.msg import PoseStamped, TransformStamped, WrenchStamped
from rig import FORWARD, RATE, UNTIL_STOPPED, Rig, pose_message, twist_message
from sensor_msgs.msg import JointState, Joy, JoyFeedback, MultiDOFJointState
from std_msgs.msg import Bool
from std_srvs.srv import SetBool, Trigger
from test_docs import WIPING
from test_node_senders import stamped, transform_of
from test_respawn import respawn

from ros_dls_ik import Feedback, Status
from ros_dls_ik.ros.handles import best_effort

STIFFNESS = 4000.0  # N/m
DOWN = twist_message(0, 0, -0.02)


def wrench_message(*values, frame=""):
    message = WrenchStamped()
    message.header.frame_id, force, torque = frame, message.wrench.force, message.wrench.torque
    force.x, force.y, force.z, torque.x, torque.y, torque.z = map(float, (*values, 0, 0, 0, 0, 0)[:6])
    return message


PRESS = wrench_message(0, 0, -10)


class Cell(Rig):
    """A table just below the tool, and a noisy sensor at and in `link`. `spoil` may change or withhold its messages."""

    def __init__(self, ros, link="panda_link8", depth=0.002, **parameters):
        super().__init__(ros, **parameters)
        self.table, self.link, self.offset = self.pose[2, 3] - depth, link, np.zeros(6)
        self.spoil, self._random = lambda message: message, np.random.default_rng(0)
        self._sensor = ros.node.create_publisher(WrenchStamped, "dls_servo/wrench", best_effort(1))
        ros.every(1 / RATE, self._measure)
        self.until(lambda: math.isfinite(self.reports[-1].wrench_fz))

    @property
    def force(self):
        return STIFFNESS * max(self.table - self.pose[2, 3], 0.0)

    def _measure(self):
        frame, force = self.robot.pose(self.plant.q, self.link), np.array([0, 0, self.force])
        values = (np.array([force, np.cross(self.pose[:3, 3] - frame[:3, 3], force)]) @ frame[:3, :3]).ravel()
        noise = self._random.normal(0, [0.05] * 3 + [0.002] * 3)
        if message := self.spoil(wrench_message(*values + self.offset + noise, frame=self.link)):
            self._sensor.publish(message)

    def run(self, seconds, **messages):
        """Sends each on the topic of its name, at 50 Hz."""
        for _ in range(round(50 * seconds)):
            for topic, message in messages.items():
                self.send(message() if callable(message) else message, topic)
            self.ros.run_for(0.02)

    def call(self, service):
        return self.ros.call(Trigger, f"dls_servo/{service}")


def reverse(message):
    force, torque = message.wrench.force, message.wrench.torque
    return wrench_message(-force.x, -force.y, -force.z, -torque.x, -torque.y, -torque.z, frame="panda_link8")


@pytest.mark.parametrize("is_franka", [False, True])
def test_the_limit_holds_and_the_feedback_has_the_wrench_at_the_tip(ros, is_franka):
    franka = {"wrench_reversed": True, "wrench_frames": ["panda_hand_tcp"], "link": "panda_hand_tcp"}
    rig = Cell(ros, max_force=15.0, **franka if is_franka else {"link": "panda_link5"})
    if is_franka:
        rig.spoil = reverse
    rig.run(1.2, delta_twist_cmds=DOWN)
    report = rig.reports[-1]
    assert 13 < rig.force < 18 and Status.FORCE_LIMIT in report.status and report.residual_vz < -0.015
    assert report.wrench == pytest.approx([0, 0, rig.force, 0, 0, 0], abs=0.3)


def test_a_wrench_stands_beside_a_twist_and_each_expires_alone(ros):
    rig = Cell(ros)
    rig.run(1.0, wrench_cmds=wrench_message(0, 0, 10, frame="panda_hand"), delta_twist_cmds=twist_message(0.02))
    assert rig.force == pytest.approx(10, abs=1) and rig.reports[-1].achieved_vx > 0.015
    rig.table -= 0.001
    rig.run(0.8, wrench_cmds=PRESS)
    assert rig.force == pytest.approx(10, abs=1) and abs(rig.reports[-1].achieved_vx) < 1e-3
    assert "presses while its wrench is repeated" in rig.servo.log
    rig.run(0.3, delta_twist_cmds=twist_message(0.02))
    rig.table -= 0.01
    rig.run(0.3, delta_twist_cmds=twist_message(0.02))
    assert rig.reports[-1].achieved[:3] == pytest.approx([0.02, 0, 0], abs=1e-3)
    assert "no longer pressing" in rig.servo.log


def test_a_silent_stream_leaves_no_target_inside_the_surface(ros):
    rig = Cell(ros)
    target = rig.pose
    target[2, 3] -= 0.012

    def onward():
        target[0, 3] += 2e-4
        return pose_message(target)

    rig.run(1.0, wrench_cmds=PRESS, pose_target_cmds=onward)
    rig.run(0.4, wrench_cmds=PRESS)
    assert Status.IDLE not in rig.reports[-1].status
    rig.run(0.6)
    assert rig.force == pytest.approx(10, abs=1) and Status.IDLE in rig.reports[-1].status


def test_a_press_on_nothing_stays_blocked_and_a_zero_wrench_keeps_no_jog_alive(ros):
    rig = Cell(ros, depth=1.0, target_timeout=0.05)
    rig.await_flags(
        Status.BLOCKED, MultiDOFJointState(joint_names=rig.robot.tips, wrench=[PRESS.wrench]), "tip_targets"
    )
    rig.run(0.2, wrench_cmds=PRESS)
    height = rig.pose[2, 3]
    rig.run(0.3, wrench_cmds=PRESS)
    assert rig.pose[2, 3] == pytest.approx(height, abs=1e-4) and 0.85 < height - rig.table < 0.95
    rig.run(0.1, joint_cmds=JointState(velocity=[0.1] * 7))
    rig.run(0.4, wrench_cmds=wrench_message(0))
    assert Status.IDLE in rig.reports[-1].status_now


def test_commanded_wrenches_are_supervised(ros):
    rig, old = Cell(ros, depth=1.0), wrench_message(0, 0, -10)
    old.header.stamp.sec = 1
    rig.await_log("dropped a command", old, "wrench_cmds")
    rig.await_log("a wrench must be finite", wrench_message(math.inf), "wrench_cmds")
    rig.run(0.05, operator_holds=Bool(data=True))
    rig.run(0.1, wrench_cmds=PRESS)
    ros.call(SetBool, "dls_servo/pause_servo", data=True)
    rig.run(0.1, wrench_cmds=PRESS, operator_holds=Bool(data=False))
    assert not np.any(rig.commands)


def test_without_a_sensor_nothing_presses_or_is_tared(ros):
    rig = Rig(ros)
    assert np.isnan(rig.reports[-1].wrench).all() and not ros.call(Trigger, "dls_servo/tare").success
    rig.await_log("no wrench is measured", PRESS, "wrench_cmds")
    rig.idle_for(10, PRESS, "wrench_cmds")
    assert not np.any(rig.commands) and Status.STALE_STATE in rig.reports[-1].status


def stamped_long_ago(message):
    message.header.stamp.sec = 1
    return message


@pytest.mark.parametrize(
    ("spoil", "flag", "words"),
    [
        (lambda _: None, Status.STALE_STATE, "has stopped coming"),
        (lambda _: wrench_message(0.1, frame="panda_link8"), Status.STALE_STATE, "is frozen"),
        (lambda _: wrench_message(math.nan), Status.BAD_INPUT, "not finite"),
        (stamped_long_ago, Status.STALE_STATE, "s ago"),
        (lambda _: wrench_message(0.1, frame="nowhere"), Status.BAD_INPUT, "nowhere"),
    ],
)
def test_a_sensor_that_fails_brakes_the_arm_until_it_is_forgotten(ros, spoil, flag, words):
    rig, health = Cell(ros), ros.listen(DiagnosticArray, "/diagnostics")
    rig.run(0.2, delta_twist_cmds=FORWARD)
    assert rig.commands[-1].any() and not rig.call("forget_wrench").success
    rig.spoil = spoil
    rig.run(0.5, delta_twist_cmds=FORWARD)
    assert flag in rig.reports[-1].status_now and not rig.commands[-1].any() and words in rig.servo.log
    rig.until(lambda: any(words in each.status[0].message for each in health))
    assert not rig.call("tare").success and rig.call("forget_wrench").success
    rig.run(0.4)
    rig.get_moving()
    assert np.isnan(rig.reports[-1].wrench).all()
    rig.spoil = lambda message: message
    rig.until(lambda: math.isfinite(rig.reports[-1].wrench_fz))


def test_a_reversed_sensor_is_noticed(ros):
    rig = Cell(ros)
    rig.spoil = reverse
    rig.await_log("change wrench_reversed", PRESS, "wrench_cmds")
    rig.run(0.2, wrench_cmds=PRESS)
    assert rig.force < 60 and not rig.commands[-1].any()


def test_a_fault_holds_a_sender_of_zero_twists_and_wrenches(ros):
    rig, both = Cell(ros, depth=1.0), {"wrench_cmds": PRESS, "delta_twist_cmds": twist_message(0)}
    rig.spoil = lambda _: None
    rig.run(0.5, **both)
    seen, rig.spoil = len(rig.commands), lambda message: message
    rig.run(0.2, **both)
    assert np.any(rig.commands) and not np.any(rig.commands[seen:]) and "frozen" not in rig.servo.log


def test_a_zero_delta_starts_guiding_by_hand(ros):
    rig = Cell(ros, "panda_hand_tcp", depth=1.0, stiffness=0.0, target_timeout=0.05)
    rig.send(PoseStamped(), "delta_pose_cmds")
    rig.run(0.4)
    rig.offset[0] = 5.0
    rig.until(lambda: rig.pose[0, 3] > rig.robot.pose(rig.robot.home)[0, 3] + 0.01)


def test_a_stall_of_the_computer_is_no_fault_of_the_sensor(ros):
    rig = Cell(ros, stall_timeout=0.5, state_timeout=0.5, command_timeout=1.0)
    rig.run(0.2, delta_twist_cmds=FORWARD)
    seen, rig.spoil = len(rig.reports), lambda _: None
    ros.stall(0.3)
    rig.run(0.04)
    rig.spoil = lambda message: message
    rig.run(0.1)
    assert not any(report.status & (Status.STALE_STATE | Status.IDLE) for report in rig.reports[seen:])


def test_a_tare_and_the_need_for_a_sensor_outlive_a_respawn(ros):
    rig = Cell(ros)
    rig.offset = np.array([3.0, 0, 4, 0, 0, 0])
    rig.get_moving()
    assert "moves" in rig.call("tare").message
    rig.run(0.6)
    answer = rig.call("tare")
    assert answer.success and float(answer.message.split()[2]) == pytest.approx(5, abs=0.2)
    rig.run(0.2)
    rig.spoil = lambda _: None
    respawn(rig)
    rig.await_log("waiting for the wrench", FORWARD)
    assert not np.any(rig.commands)
    rig.spoil = lambda message: message
    rig.run(0.1)
    assert rig.reports[-1].wrench == pytest.approx(np.zeros(6), abs=0.3)


@pytest.mark.once
def test_a_frame_that_hangs_from_the_base_on_tf_as_a_urs_does(ros, message_type):
    tf_message, rig = message_type("tf2_msgs/TFMessage"), Cell(ros, link="panda_link6")
    transforms = ros.publisher(tf_message, "/tf")

    def as_a_ur(message):
        tcp = TransformStamped(transform=transform_of(rig.robot.pose(rig.plant.q, rig.link)))
        tcp.header.frame_id, tcp.child_frame_id = rig.robot.base, "tool0_controller"
        transforms.publish(tf_message(transforms=[stamped(tcp, ros.machine.time_ns())]))
        message.header.frame_id = tcp.child_frame_id
        return message

    rig.spoil = as_a_ur
    rig.run(0.8, wrench_cmds=wrench_message(0, 0, -10), delta_twist_cmds=twist_message(0.03, 0, 0, 0, 0, 0.3))
    assert rig.reports[-1].wrench == pytest.approx([0, 0, 10, 0, 0, 0], abs=0.3)
    rig.spoil = lambda message: setattr(message.header, "frame_id", "tool0_controller") or message
    rig.run(0.3, delta_twist_cmds=FORWARD)
    assert Status.BAD_INPUT in rig.reports[-1].status_now


@pytest.mark.once
def test_each_tip_has_its_own_sensor(ros):
    tips, reports = ["panda_hand_tcp", "panda_link4"], ros.listen(DiagnosticArray, "dls_servo/diagnostics")
    Rig(ros, tip=tips).until(
        lambda: reports and Feedback.from_message(reports[-1], tips[1]).wrench_fy == 3, wrench_message(0, 3), "wrench_2"
    )
    assert not any(pair.key.startswith("wrench") for pair in reports[-1].status[0].values)


@pytest.mark.once
def test_the_pad_rumbles_with_the_force_while_the_dead_man_is_held(ros):
    rig, rumbles = Cell(ros, max_force=20.0), ros.listen(JoyFeedback, "joy/set_feedback")
    ros.start("dls_teleop")
    joy, message = ros.publisher(Joy, "joy"), Joy(axes=[0.0] * 6, buttons=[0] * 15)
    rig.offset[0] = 11.0
    ros.run_for(0.4, lambda: joy.publish(message))
    assert not rumbles
    message.buttons[9] = 1
    ros.until(lambda: rumbles, lambda: joy.publish(message))
    assert rumbles[-1].intensity == pytest.approx(0.5, abs=0.02)


@pytest.mark.once
def test_the_viewer_draws_the_wrench_and_names_the_limit(ros, scene):
    from viewing import Reader

    from ros_dls_ik.viewer.marks import Marks

    rig, servo = Cell(ros, max_force=10.0), Reader(ros)
    marks = Marks(scene, "/marks", servo, 1.0)
    servo.until(lambda: "press harder than max_force" in servo.said(), lambda: rig.send(DOWN))
    marks.update(None)
    force, torque = (scene.get_handle_by_name(f"/marks/tip0_{name}") for name in ("force", "torque"))
    assert force.visible and not torque.visible and force.position == pytest.approx(rig.pose[:3, 3], abs=1e-3)
    assert force.points[0, 1] - force.points[0, 0] == pytest.approx([0, 0, 0.1], abs=0.02)


@pytest.mark.once
@pytest.mark.live
def test_the_manuals_example_wipes_at_ten_newtons(ros):
    rig = Cell(ros, wrench_timeout=10.0, **PATIENT | UNTIL_STOPPED)
    example = ros.run(sys.executable, WIPING)
    ros.until(lambda: example.poll() is not None, timeout=60)
    wiping = [report.wrench_fz for report in rig.reports if abs(report.achieved_vx) > 0.02]
    assert example.returncode == 0, example.log
    assert np.median(wiping) == pytest.approx(10, abs=2)
