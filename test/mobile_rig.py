"""The rig's arm on wheels, whose odometry can be made to misbehave."""

import numpy as np
from geometry_msgs.msg import Twist, TwistStamped
from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from rig import RATE, Rig
from sensor_msgs.msg import JointState

from ros_dls_ik import Robot
from ros_dls_ik.apps.plant import Wheels
from ros_dls_ik.model.poses import pose_from_rpy, quaternion_of
from ros_dls_ik.ros.handles import Inbox

JOGGING = JointState(name=["base_x"], velocity=[0.2]), "joint_cmds"


class MobileRig(Rig):
    """The wheels hold their last command for ever. Replace `tell` to change what becomes of a message of odometry."""

    def __init__(self, ros, place=(0.0, 0.0, 0.0), frames=("odom", "panda_link0"), odom_rate=50, **parameters):
        parameters = {"mobile": "differential", "diagnostics_rate": 20.0, **parameters}
        self.whole = Robot.load("panda", mobile=parameters["mobile"])
        self.wheels = Wheels(place, parameters["mobile"] == "differential", delay=0.02, lag=0.05, slip=0.05)
        self.frames, self.twists, self.last, self.obeys = frames, [], None, True
        self.odom = ros.node.create_publisher(Odometry, "odom", 10)
        self.tell = self.odom.publish
        self._twist_kind = TwistStamped if parameters.get("stamped_base_cmd", True) else Twist
        self._twist_inbox = Inbox(ros.node, self._twist_kind, "dls_servo/base_cmd_vel", QoSProfile(depth=1000))
        self._odom_period, self._odom_at = round(1e9 / odom_rate), 0
        super().__init__(ros, **parameters)

    def _take_commands(self):
        for data, _ in self._twist_inbox.take():
            self.last = deserialize_message(data, self._twist_kind)
            twist = getattr(self.last, "twist", self.last)
            self.twists.append(np.array([twist.linear.x, twist.linear.y, twist.angular.z]))
            if self.obeys:
                self.wheels.command(self.twists[-1])
        super()._take_commands()

    def _advance(self):
        before = self._advanced
        super()._advance()
        self.wheels.advance(1e-9 * (self._advanced - before))
        if self._advanced >= self._odom_at:
            self._odom_at = self._advanced + self._odom_period - 1_000_000
            self.tell(self.odometry())

    @property
    def place(self):
        x, y, yaw = self.wheels.place
        return pose_from_rpy((x, y, 0.0), (0.0, 0.0, yaw))

    @property
    def pose(self):
        return self.place @ super().pose

    def odometry(self, age=0.0, child_in_base=None):
        message, pose = Odometry(), self.place if child_in_base is None else self.place @ child_in_base
        message.header.stamp = Time(nanoseconds=self._advanced - round(1e9 * age)).to_msg()
        message.header.frame_id, message.child_frame_id = self.frames
        position, turn = message.pose.pose.position, message.pose.pose.orientation
        position.x, position.y, position.z = pose[:3, 3].tolist()
        turn.x, turn.y, turn.z, turn.w = quaternion_of(pose)
        return message

    def get_driving(self, *sending):
        self.until(lambda: self.wheels.twist[0] > 0.1, *(sending or JOGGING))

    def run_for(self, seconds, *sending):
        self.ros.run_for(seconds, lambda: sending and self.send(*sending))

    def await_parked(self, *sending):
        self.until(lambda: not self.twists[-1].any() and np.abs(self.wheels.twist).max() < 1e-3, *sending)

    def assert_base_braked_within_limits(self):
        assert (np.abs(np.diff(self.twists, axis=0)) <= 1.001 * self.whole.limits.acceleration[:3] / RATE).all()
