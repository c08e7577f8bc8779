"""The servo's node takes over an arm that stands short of its controller's setpoint."""

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rig import RATE, Rig
from sensor_msgs.msg import JointState

from ros_dls_ik import Robot, Status
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.ros.joint_output import TOPICS

pytestmark = pytest.mark.once
CHAIN = Robot.load("panda").joint_names
JOINTS = [*CHAIN[4:], "panda_finger_joint1", *CHAIN[:4]]  # the controller's order; the finger is off the chain
JOGGED = JOINTS.index(CHAIN[0])
SAG = np.array([0.004, 0.006, 0.0, 0.005, 0.0, 0.02, 0.008, -0.015])
STATE = "control_msgs/JointTrajectoryControllerState"


class SaggingRig(Rig):
    """All of `JOINTS` stand `SAG` short of the `setpoint` that their controller holds."""

    def __init__(self, ros, output):
        self.topic = f"/arm/{'commands' if output == 'position' else 'joint_trajectory'}"
        home = dict(zip(CHAIN, Robot.load("panda").home, strict=True))
        self.setpoint = np.array([home.get(name, 0.03) for name in JOINTS])
        self.arm, self.path = Plant(self.setpoint - SAG, lag=0.01), []
        self.each_cycle = lambda: None
        remapping = ("-r", f"dls_servo/{TOPICS[output]}:={self.topic}")
        super().__init__(ros, *remapping, topic=self.topic, output=output, joints=JOINTS, command_timeout=0.1)

    def _advance(self):
        self._take_commands()
        self.arm.command(self.setpoint - SAG, True)
        self.arm.advance(1 / RATE)
        self.path.append(self.arm.q)
        self.states.publish(JointState(name=JOINTS, position=self.arm.q.tolist()))
        self.each_cycle()

    def _on_command(self, message):
        self.commands.append(np.array(message.data if self.output == "position" else message.points[0].positions))
        self.setpoint = self.commands[-1]

    def jog(self):
        """Jog one joint, and let the servo fall silent. Returns how far each of the others sank.

        They may rise, but no further than an earlier dip has lowered them.
        """
        start, first = self.arm.q, len(self.path)
        jog = JointState(name=CHAIN[:1], velocity=[0.2])
        self.until(lambda: self.arm.q[JOGGED] > start[JOGGED] + 0.01, jog, "joint_cmds")
        self.await_flags(Status.IDLE)
        self.idle_for(35)
        sunk = np.delete((start - np.array(self.path[first:])) * np.copysign(1.0, SAG), JOGGED, axis=1)
        assert (sunk.min(axis=0) > -np.abs(np.delete(SAG, JOGGED)) - 1e-5).all()
        return sunk.max(axis=0)

    def assert_no_dip(self):
        assert self.jog().max() < 1e-5

    def assert_starts_from_the_measurement(self):
        assert self.jog() == pytest.approx(np.abs(np.delete(SAG, JOGGED)), abs=1e-4)

    def move_by_another_controller(self, distance):
        self.setpoint = self.setpoint + distance
        self.idle_for(40)


def test_position_output_goes_on_from_its_own_last_setpoint_unless_the_arm_was_moved(ros):
    rig = SaggingRig(ros, "position")
    rig.assert_starts_from_the_measurement()  # a forward controller does not say what it holds
    rig.assert_no_dip()
    rig.move_by_another_controller(-0.006)
    rig.assert_starts_from_the_measurement()


def test_trajectory_output_goes_on_from_the_controllers_reference_while_that_is_current(ros, message_type):
    state_type = message_type(STATE)
    rig = SaggingRig(ros, "trajectory")
    publisher = ros.publisher(state_type, "/arm/controller_state")

    def state(names=JOINTS, off=0.0):
        """As on a velocity interface, in an order of its own."""
        message = state_type(joint_names=names[::-1])
        message.reference.positions = (rig.setpoint + off)[::-1].tolist()
        message.feedback.positions = rig.arm.q[::-1].tolist()
        message.output.velocities = [0.0] * len(names)
        return message

    def report(message):
        rig.each_cycle = lambda: publisher.publish(message())
        rig.idle_for(10)

    report(state)
    rig.assert_no_dip()

    old = state()
    report(lambda: old)  # it still arrives, but the arm has left
    rig.move_by_another_controller(0.008)
    rig.assert_starts_from_the_measurement()

    report(lambda: state(off=0.03))
    rig.each_cycle = lambda: None  # deactivated
    rig.idle_for(30)
    rig.assert_no_dip()

    report(lambda: state(["another", *JOINTS[1:]], off=0.03))
    rig.assert_no_dip()
