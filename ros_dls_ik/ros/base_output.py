"""The two kinds of message that a mobile base's controller takes."""

from collections.abc import Callable, Iterable

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node

from . import wire
from .handles import NEWEST, sender

TOPIC = "base_cmd_vel"


def twist_type(is_stamped: bool) -> type:
    return TwistStamped if is_stamped else Twist


class BaseOutput:
    """`stamp` gives ROS time in ns, by which the controller lets a command expire."""

    def __init__(self, node: Node, topic: str, is_stamped: bool, frame: str, stamp: Callable[[], int]) -> None:
        self.publisher = node.create_publisher(twist_type(is_stamped), topic, NEWEST)
        self.topic: str = self.publisher.topic_name
        self._send, self._stamp, self._frame = sender(self.publisher), stamp, wire.frame(frame) if is_stamped else None

    def send(self, twist: Iterable[float]) -> None:
        """vx, vy and wz."""
        forward, leftward, turn = twist
        start = wire.PREAMBLE if self._frame is None else wire.stamp(self._stamp()) + self._frame
        self._send(start + wire.doubles((forward, leftward, 0.0, 0.0, 0.0, turn)))
