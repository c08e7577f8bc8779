"""Targets and stops for a servo, from a node that has a cycle of its own. Nothing here waits."""

from collections.abc import Mapping, Sequence

from geometry_msgs.msg import Transform
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import JointState, MultiDOFJointState

from ..model.poses import Matrix, quaternion_of
from .handles import RELIABLE

STOPS = 5  # times that a stop is sent, as the servo may listen with best effort


class CommandSender:
    """After `stop`, call `update` once a cycle for as long as it `is_stopping`. A new target ends that.

    A target's `stamp`, in ns, comes back as the `command_stamp` of the feedback that speaks of it.
    """

    def __init__(self, node: Node, servo: str) -> None:
        self._tips = node.create_publisher(MultiDOFJointState, f"{servo}/tip_targets", RELIABLE)
        self._joints = node.create_publisher(JointState, f"{servo}/joint_cmds", RELIABLE)
        self._stop = JointState()
        self._stops_left = 0

    def send_targets(self, targets: Mapping[str, Matrix], stamp: int) -> None:
        message = MultiDOFJointState(joint_names=list(targets), transforms=[Transform() for _ in targets])
        message.header.stamp = Time(nanoseconds=stamp).to_msg()
        for pose, transform in zip(targets.values(), message.transforms, strict=True):
            place, turn = transform.translation, transform.rotation
            place.x, place.y, place.z = pose[:3, 3].tolist()
            turn.x, turn.y, turn.z, turn.w = quaternion_of(pose)
        self.cancel_stop()
        self._tips.publish(message)

    def send_joint_target(self, joints: Sequence[str], q: Matrix, stamp: int) -> None:
        message = JointState(name=list(joints), position=q.tolist())
        message.header.stamp = Time(nanoseconds=stamp).to_msg()
        self.cancel_stop()
        self._joints.publish(message)

    def stop(self, joints: Sequence[str]) -> None:
        """By a zero jog of the chain's joints, which ends every tip's command."""
        self._stop, self._stops_left = JointState(name=list(joints), velocity=[0.0] * len(joints)), STOPS

    def is_connected(self) -> bool:
        """Whether a stop would be heard."""
        return self._joints.get_subscription_count() > 0

    def cancel_stop(self) -> None:
        self._stops_left = 0

    @property
    def is_stopping(self) -> bool:
        return self._stops_left > 0

    def update(self) -> None:
        if self._stops_left:
            self._stops_left -= 1
            self._joints.publish(self._stop)
