"""The servo's end of its line to the watchdog."""

from rclpy.node import Node
from std_msgs.msg import Bool

from ...ros import wire
from ...ros.handles import RELIABLE


class Lifeline:
    def __init__(self, node: Node) -> None:
        self._heartbeat = node.create_publisher(Bool, "~/heartbeat", RELIABLE)

    def beat(self, is_moving: bool) -> None:
        self._heartbeat.publish(wire.boolean(is_moving))
