"""Sends a joint's goals to a gripper's action: control_msgs' GripperCommand or ParallelGripperCommand."""

import math
import threading
import uuid
from typing import Any, NamedTuple

from action_msgs.msg import GoalStatus
from unique_identifier_msgs.msg import UUID

from ..control.supervision.goal_joint import Goal, GoalJoint
from ..errors import SettingError
from .actions import Goals
from .process import Process

_KINDS = ("GripperCommand", "ParallelGripperCommand")
_LOOK = 0.01  # s
_SEARCH = 0.25  # s between looks for the server
_SPACING = 0.1  # s between two goals; a gripper's driver is slow, and logs each
_PATIENCE = 1.0  # s for an answer to a goal
_LAST_CANCEL = 0.5  # s for which the process outstays a goal


class _Sent(NamedTuple):
    goal: Goal
    id: bytes
    answer: Any  # a future
    at: float


class GripperClient:
    """Which of the two actions it is, the server's topics tell. An `effort` of 0 is left out where it can be."""

    def __init__(self, process: Process, action: str, joint: GoalJoint, effort: float) -> None:
        try:
            import control_msgs.action
        except ImportError:
            raise SettingError(f"the gripper's action {action} needs the ROS package control_msgs") from None
        self._process, self.joint, self._effort, self._types = process, joint, effort, control_msgs.action
        self._goals, self._lock = Goals(process.node, action), threading.Lock()
        self._kind, self._searched_at = "", -math.inf
        self._client: Any = None
        self._last: _Sent | None = None
        self._ours: dict[bytes, float] = {}  # when each goal was sent, until it is known to be over

    def run(self, done: threading.Event) -> None:
        """For a thread of its own."""
        while not self._process.machine.wait(done.wait, _LOOK):
            self.update()

    def finish(self) -> None:
        """Before the process ends: nothing else would stop the gripper."""
        machine = self._process.machine
        self.joint.end()
        until = machine.monotonic() + _LAST_CANCEL
        while self._ours and self.joint.goal is None and machine.monotonic() < until:
            self.update()
            machine.sleep(_LOOK)

    def update(self) -> None:
        with self._lock:
            now, goal = self._process.machine.monotonic(), self.joint.goal
            if self._client is None and now >= self._searched_at + _SEARCH:
                self._search(now)
            if self._ours:
                self._review(now)
            if goal is None:
                for running in self._ours.keys() & self._goals.running:
                    self._goals.cancel(running)
            elif not goal.is_over and (self._last is None or goal is not self._last.goal):
                self._send(goal, now)

    def _search(self, now: float) -> None:
        node, action, self._searched_at = self._process.node, self._goals.action, now
        types = {each.topic_type for each in node.get_publishers_info_by_topic(f"{action}/_action/feedback")}
        for kind in _KINDS:
            if f"control_msgs/action/{kind}_FeedbackMessage" in types and hasattr(self._types, kind):
                service = getattr(self._types, kind).Impl.SendGoalService
                self._kind, self._client = kind, node.create_client(service, f"{action}/_action/send_goal")
                self._process.log.info(f"the gripper's action {action} is a {kind}")
                return

    def _send(self, goal: Goal, now: float) -> None:
        """A goal that cannot be sent now is dropped: later it would move the gripper unasked."""
        if self._client is None or not self._client.service_is_ready():
            self._give_up(goal, f"is not there, or is no {' or '.join(_KINDS)}")
            return
        if (last := self._last) is None or now >= last.at + _SPACING:
            if last:
                self._client.remove_pending_request(last.answer)
            id_ = uuid.uuid4().bytes
            request = self._client.srv_type.Request(goal_id=UUID(uuid=list(id_)), goal=self._message(goal))
            self._last, self._ours[id_] = _Sent(goal, id_, self._client.call_async(request), now), now

    def _message(self, goal: Goal) -> Any:
        message = getattr(self._types, self._kind).Goal()
        command = message.command
        if self._kind == "GripperCommand":
            command.position, command.max_effort = goal.position, self._effort
        else:
            command.name, command.position, command.velocity = [self.joint.name], [goal.position], [goal.speed]
            command.effort = [self._effort] if self._effort else []
        return message

    def _review(self, now: float) -> None:
        goals, last = self._goals, self._last
        goals.take()
        if last and last.id in self._ours and last.id not in goals.running:
            if last.id in goals.states:
                last.goal.is_over = True
                if goals.states[last.id] == GoalStatus.STATUS_ABORTED:
                    self._give_up(last.goal, "did not reach its goal: it may have closed on an object")
            elif last.answer.done() and not last.answer.result().accepted:
                self._give_up(last.goal, "rejected a goal")
            elif now - last.at > _PATIENCE:
                self._give_up(last.goal, "does not answer")
        self._ours = {
            id_: at
            for id_, at in self._ours.items()
            if id_ in goals.running or (id_ not in goals.states and now - at <= _PATIENCE)
        }

    def _give_up(self, goal: Goal, cause: str) -> None:
        if goal is self.joint.goal:
            self._process.warn(self._goals.action, f"the gripper's action {self._goals.action} {cause}")
        goal.is_over = True
