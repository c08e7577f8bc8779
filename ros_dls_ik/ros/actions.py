"""The goals of an action server, by the topic and services that every action consists of.

rclpy's `ActionClient` tells only of its own goals, and would wake the executor for each message of feedback.
"""

from typing import Any

from action_msgs.msg import GoalInfo, GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.node import Node
from unique_identifier_msgs.msg import UUID

from . import wire
from .handles import LATCHED, Inbox

_RUNNING = (GoalStatus.STATUS_ACCEPTED, GoalStatus.STATUS_EXECUTING, GoalStatus.STATUS_CANCELING)


class Goals:
    """`states` has a GoalStatus's `status` by the goal's id, for all that the server remembers, whoever sent them."""

    def __init__(self, node: Node, action: str) -> None:
        self._node = node
        self._inbox = Inbox(node, GoalStatusArray, f"{action}/_action/status", LATCHED)
        self._canceller = node.create_client(CancelGoal, f"{action}/_action/cancel_goal")
        self._cancels: dict[bytes, Any] = {}  # the future of each request
        self.action = self._inbox.topic.removesuffix("/_action/status")
        self.states: dict[bytes, int] = {}
        self.running: list[bytes] = []

    def take(self) -> None:
        for data, _ in self._inbox.take():
            self.states = wire.read_goal_states(data)
            self.running = [goal for goal, state in self.states.items() if state in _RUNNING]
            for goal in self._cancels.keys() - self.running:
                self._canceller.remove_pending_request(self._cancels.pop(goal))

    def cancel(self, goal: bytes) -> None:
        """One that is `running`. Call it for as long as it is: the server is asked once, when it has been found."""
        if goal not in self._cancels and self._canceller.service_is_ready():
            request = CancelGoal.Request(goal_info=GoalInfo(goal_id=UUID(uuid=list(goal))))
            self._cancels[goal] = self._canceller.call_async(request)

    def close(self) -> None:
        self._inbox.close()
        self._node.destroy_client(self._canceller)
