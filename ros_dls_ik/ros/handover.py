"""How a program that drives the arm gives way to a person, and is asked back."""

from typing import Any

from std_msgs.msg import Bool, Empty

from .handles import LATCHED, RELIABLE
from .process import Process

OPERATOR_ACTIVE, START_TOUR, TOUR_RUNNING = "operator_active", "start_tour", "tour_running"


class Handover:
    """The program's side. Only one that `is_resumable` can be asked back."""

    def __init__(self, process: Process, is_resumable: bool) -> None:
        self._process, self.is_resumable, self.has_yielded = process, is_resumable, False
        process.node.create_subscription(Empty, OPERATOR_ACTIVE, lambda _: self._set(True), RELIABLE)
        self._running: Any = None
        if is_resumable:
            process.node.create_subscription(Empty, START_TOUR, lambda _: self._set(False), RELIABLE)
            self._running = process.node.create_publisher(Bool, TOUR_RUNNING, LATCHED)
            self._set(False)

    def _set(self, has_yielded: bool) -> None:
        self.has_yielded = has_yielded
        if self._running:
            self._running.publish(Bool(data=not has_yielded))

    def give_way(self) -> None:
        """Of the program's own accord."""
        self._set(True)

    def await_return(self) -> bool:
        """False if the program is to end instead."""
        self._process.spin(until=lambda: not (self.has_yielded and self.is_resumable))
        return not (self.has_yielded or self._process.stopping)
