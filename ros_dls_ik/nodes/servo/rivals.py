"""Finds other servos that command the same topic. ROS's graph would also list those that were killed."""

import json

from rclpy.node import Node
from std_msgs.msg import String

from ...errors import CommandError
from ...ros import wire
from ...ros.handles import Inbox, best_effort

_TOPIC = "/dls_servo_outputs"
_REMEMBERED = 2.5  # s; one claim may be lost
_DEPTH = 64  # claims a second


class Rivals:
    def __init__(self, node: Node, instance: str, topic: str) -> None:
        self._instance, self._topic = instance, topic
        self._claim = String(data=json.dumps([instance, node.get_fully_qualified_name(), topic]))
        self._publisher = node.create_publisher(String, _TOPIC, best_effort(1))
        self._claims = Inbox(node, String, _TOPIC, best_effort(_DEPTH))
        self._heard: dict[str, tuple[str, float]] = {}  # by instance: its node, and when

    def find(self, now: float) -> list[str]:
        """Their nodes' names. Call it once a second."""
        self._publisher.publish(self._claim)
        for data, _ in self._claims.take():
            try:
                instance, name, topic = map(str, json.loads(wire.Reader(data).text()))
            except (CommandError, ValueError, TypeError):
                continue
            if topic == self._topic and instance != self._instance:
                self._heard[instance] = name, now
        self._heard = {instance: heard for instance, heard in self._heard.items() if now - heard[1] < _REMEMBERED}
        return sorted(name for name, _ in self._heard.values())
