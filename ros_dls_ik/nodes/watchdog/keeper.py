"""Keeps a servo's memory, unread, and hands it to the next servo of that name."""

from collections import deque

from rclpy.node import Node
from std_msgs.msg import String

from ...ros.handles import LATCHED, Inbox
from ...ros.watch_messages import read_memory


class Keeper:
    def __init__(self, node: Node, servo: str) -> None:
        self._inbox = Inbox(node, String, f"{servo}/memory", LATCHED)
        self._publisher = node.create_publisher(String, f"{servo}/last_memory", LATCHED)
        # Of two servos, as a new one's may come before its configuration does.
        self._memories: deque[tuple[str, bytes]] = deque(maxlen=2)
        self._heir = self._predecessor = ""

    def take(self) -> None:
        for data, _ in self._inbox.take():
            servo = read_memory(data)[0]
            if self._memories and self._memories[-1][0] == servo:
                self._memories.pop()
            self._memories.append((servo, data))

    def welcome(self, servo: str) -> None:
        """One that has just started."""
        if others := [memory for memory in self._memories if memory[0] != servo]:
            self._heir, (self._predecessor, data) = servo, others[-1]
            self._publisher.publish(data)

    def predecessor_of(self, servo: str) -> str:
        return self._predecessor if servo == self._heir else ""
