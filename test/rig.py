"""The servo's node, and a robot in the test's own process that can be made to misbehave."""

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from ros_dls_ik import Feedback, Robot, Status
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.model.poses import quaternion_of
from ros_dls_ik.ros.handles import Inbox
from ros_dls_ik.ros.joint_output import TOPICS

RATE = 200  # what a test's own rclpy executor can keep up with
# For a live test: nothing but a fault ends a twist, and reports do not fill the buffers while the test is held up.
UNTIL_STOPPED = {"command_timeout": 60.0, "diagnostics_rate": 25.0}
HOLDING = Status.STALE_STATE | Status.NOT_FOLLOWING


def twist_message(*values, frame="", stamp=0):
    message = TwistStamped()
    message.header.frame_id, message.header.stamp.sec = frame, int(stamp)
    linear, angular = message.twist.linear, message.twist.angular
    linear.x, linear.y, linear.z, angular.x, angular.y, angular.z = map(float, (*values, 0, 0, 0, 0, 0)[:6])
    return message


def pose_message(pose, frame="", scale=1.0):
    message = PoseStamped()
    position, turn, message.header.frame_id = message.pose.position, message.pose.orientation, frame
    position.x, position.y, position.z = pose[:3, 3].tolist()
    turn.x, turn.y, turn.z, turn.w = (scale * value for value in quaternion_of(pose))
    return message


FORWARD = twist_message(0.05)


def await_free(ros):
    """Until the servo has its joint states, its watchdog and its controller's answer."""
    reports = ros.listen(DiagnosticArray, "dls_servo/diagnostics", 1)
    ros.until(lambda: reports and Feedback.from_message(reports[-1]).status == Status.IDLE)


class Rig:
    """The plant holds its last command. Replace `report` to change what its joint states say.

    Each command acts from when it was sent, so that a pause of the test's process does not make the plant late.
    """

    def __init__(self, ros, *ros_args, program="dls_servo", name="dls_servo", topic=None, states=True, **parameters):
        parameters = {"robot": "panda", "rate": RATE, **parameters}
        self.ros, self.name, self.robot = ros, name, Robot.load(parameters["robot"] or "panda")
        self.output, self.joints = (
            parameters.get("output", "velocity"),
            parameters.get("joints", self.robot.joint_names),
        )
        self.plant, self.held, self.bias = Plant(self.robot.home), False, 0.0
        self.commands, self.reports, self._publishers = [], [], {}
        self.report = self.report_all if states else lambda q: None
        self.servo = ros.start(program, *ros_args, **parameters)
        node, kind = ros.node, JointTrajectory if self.output == "trajectory" else Float64MultiArray
        self._kind, self._inbox = (
            kind,
            Inbox(node, kind, topic or f"{name}/{TOPICS[self.output]}", QoSProfile(depth=1000)),
        )
        node.create_subscription(DiagnosticArray, f"{name}/diagnostics", self._on_diagnostics, 100)
        self.states = node.create_publisher(JointState, f"{name.rpartition('/')[0]}/joint_states", 10)
        self._advanced = ros.machine.time_ns()
        ros.every(1 / RATE, self._advance)
        ros.await_log(self.servo)
        ros.until(lambda: self.reports and self.states.get_subscription_count())
        if states and not (parameters.get("use_sim_time") or parameters.get("wrench_frames")):
            self.await_flags(Status.IDLE, without=Status.STALE_STATE)

    def report_all(self, q):
        self.states.publish(JointState(name=self.robot.joint_names, position=q.tolist()))

    def _advance(self):
        now = self.ros.machine.time_ns()
        self._take_commands()
        self._move_until(now)
        self.report(self.plant.q)

    def _take_commands(self):
        for data, _, sent in self._inbox.take_stamped():
            self._move_until(self.ros.sent_at(sent))
            self._on_command(deserialize_message(data, self._kind))

    def _move_until(self, when):
        if when > self._advanced and not self.held:
            self.plant.advance(1e-9 * (when - self._advanced))
        self._advanced = max(when, self._advanced)

    def _on_command(self, message):
        if self.output == "trajectory":
            assert message.joint_names == self.joints and message.points[0].time_from_start.nanosec == 0
        values = message.points[0].positions if self.output == "trajectory" else message.data
        assert len(values) == len(self.joints) and np.isfinite(values).all()
        self.commands.append(np.array([values[self.joints.index(name)] for name in self.robot.joint_names]))
        self.plant.command(self.commands[-1] + self.bias, self.output != "velocity")

    def _on_diagnostics(self, message):
        self.reports.append(Feedback.from_message(message))

    @property
    def pose(self):
        return self.robot.pose(self.plant.q, self.robot.tips[0])

    def send(self, message, topic="delta_twist_cmds"):
        if topic not in self._publishers:
            self._publishers[topic] = self.ros.publisher(type(message), f"{self.name}/{topic}")
        self._publishers[topic].publish(message)

    def until(self, condition, sending=None, topic="delta_twist_cmds"):
        return self.ros.until(condition, sending and (lambda: self.send(sending, topic)))

    def await_flags(self, flags, *sending, without=0):
        seen = len(self.reports)
        self.until(lambda: any(flags in r.status and not r.status & without for r in self.reports[seen:]), *sending)

    def await_log(self, text, *sending):
        self.until(lambda: text in self.servo.log, *sending)

    def idle_for(self, reports, *sending):
        """Let the servo run for so many of its reports, which by default come at 100 Hz."""
        seen = len(self.reports)
        self.until(lambda: len(self.reports) >= seen + reports, *sending)

    def get_moving(self, message=FORWARD, topic="delta_twist_cmds", distance=0.005):
        """As a sender should, it lets go while a fault shows."""
        start = self.pose[:3, 3]
        self.ros.until(
            lambda: np.linalg.norm(self.pose[:3, 3] - start) > distance,
            lambda: self.reports[-1].status & HOLDING or self.send(message, topic),
        )

    def await_rest(self, *sending):
        self.until(lambda: not np.any(self.commands[-5:]), *sending)

    def await_stop(self):
        self.until(lambda: not self.commands[-1].any())

    def assert_braked_within_limits(self):
        assert (np.abs(np.diff(self.commands, axis=0)) <= self.robot.limits.acceleration / RATE).all()

    def assert_stays_at_rest(self):
        seen = len(self.commands)
        self.idle_for(30)
        assert not np.any(self.commands[seen - 1 :])
