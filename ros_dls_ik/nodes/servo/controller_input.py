"""Asks the ros2_control controller behind the command topic what it takes, and whether it is active.

A controller is a node of its own, whose parameters describe it. It publishes each change of its state, but only its
manager can be asked for the present one. Answers can take seconds, so all this has a thread of its own.
"""

import contextlib
import math
import posixpath
import threading
from collections.abc import Callable
from typing import Any

from lifecycle_msgs.msg import State, TransitionEvent
from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python

from ...control.supervision.controller import INACTIVE, MISMATCHED, PARAMETERS, READY, UNKNOWN, Controller, Verdict
from ...ros.handles import RELIABLE
from ...ros.process import Process
from .arm_output import ArmOutput

_LOOK = 0.1  # s
_CONFIRMED = 10  # looks between questions about an active controller, as long as it would tell of a change by itself
_PATIENCE = 1.0  # s for a node's services to be discovered, and for an answer
_BUSY = 5.0  # s for which a manager may give none, as it does while it loads a controller
_NAMELESS = "_NODE_NAME_UNKNOWN_"  # a node's name is discovered after its subscriptions
_MANAGER = "controller_manager_msgs/srv/ListControllers"


class _Silence(Exception):
    """A node has no such service, or gave no answer."""


class ControllerInput:
    """`tell` is given each verdict, with the controller's joints if they are to be used.

    `meet` is given the controller's name as soon as it can be guessed, and again if that was wrong or it restarts.
    """

    def __init__(
        self,
        process: Process,
        output: ArmOutput,
        tell: Callable[[Verdict, list[str] | None], None],
        meet: Callable[[str], None],
    ) -> None:
        self._process, self._node, self._output, self._tell = process, process.node, output, tell
        self._machine, self._meet = process.machine, meet
        owner = posixpath.dirname(output.topic)  # a controller's topic is in its own name
        self._is_remapped = owner != self._node.get_fully_qualified_name()
        self._owners = [owner] if self._is_remapped and owner != "/" else []
        self._clients: dict[str, Any] = {}  # by service
        self._seen_at: dict[str, float] = {}  # the nodes that subscribe
        self._others: set[str] = set()  # those that are no controllers
        self._controller: Controller | None = None
        self._events: Any = None
        self._instances: set[bytes] = set()  # the controller's subscriptions; a restarted one has a new one
        self._manager, self._found_at = "", math.inf
        self._is_active: bool | None = None  # None while nothing has told
        self._changed_at, self._wake = -math.inf, threading.Event()
        self.verdict = Verdict(UNKNOWN, f"looking for the controller of {output.topic}")
        self.has_looked = self._is_doubted = False
        tell(self.verdict, None)
        if self._owners:
            meet(owner)

    def ask_again(self) -> None:
        self._is_doubted = True
        self._wake.set()

    def run(self, done: threading.Event) -> None:
        while not done.is_set():
            self._wake.clear()
            self._look(self._machine.monotonic())
            self.has_looked |= self.verdict.state != UNKNOWN or not self._seen_at
            is_settled = self.verdict.state == READY and self._is_active and self._tells_changes()
            for _ in range(_CONFIRMED if is_settled else 1):
                if self._machine.wait(self._wake.wait, _LOOK) or done.is_set():
                    break

    def _look(self, now: float) -> None:
        readers = self._readers(now)
        try:
            if self._controller is None:
                verdict = self._search(now)
            if self._controller is not None:
                verdict = self._judge(self._controller, readers.get(self._controller.name, set()), now)
        except _Silence as silence:
            if self.verdict.state == READY and not self._is_doubted and now - self.verdict.asked_at < _BUSY:
                return
            verdict = Verdict(UNKNOWN, f"waiting for an answer from {silence}")
        if now > self._changed_at:  # otherwise the answer may be older than the news
            self._say(verdict)

    def _say(self, verdict: Verdict) -> None:
        self.verdict = verdict
        fits = self._controller is not None and verdict.state in (READY, INACTIVE)
        self._tell(verdict, self._controller.joints if self._controller and fits else None)

    def _readers(self, now: float) -> dict[str, set[bytes]]:
        readers: dict[str, set[bytes]] = {}
        for reader in self._node.get_subscriptions_info_by_topic(self._output.topic):
            if reader.node_name == _NAMELESS:
                readers[_NAMELESS] = set()
            elif not reader.node_name.startswith("_"):  # as `ros2 topic echo` does
                name = posixpath.join(reader.node_namespace, reader.node_name)
                readers.setdefault(name, set()).add(bytes(reader.endpoint_gid))
        self._seen_at = {name: self._seen_at.get(name, now) for name in readers}
        self._others &= {*readers, *self._owners}
        return readers

    def _search(self, now: float) -> Verdict:
        """Set `_controller`, or else say whether the topic can be taken to have none."""
        for name in dict.fromkeys([*self._owners, *self._seen_at]):
            if name in self._others:
                continue
            try:
                self._controller = self._describe(name)
            except _Silence:
                if name in self._owners and self._client(ListParameters, f"{name}/list_parameters").service_is_ready():
                    raise
                if self._machine.monotonic() - self._seen_at.get(name, math.inf) < _PATIENCE:
                    continue
            if self._controller is not None:
                self._process.log.info(f"{self._output.topic} belongs to the controller {name}")
                self._events = self._node.create_subscription(
                    TransitionEvent, f"{name}/transition_event", self._on_event, RELIABLE
                )
                self._found_at = now
                if name not in self._owners:
                    self._meet(name)
                break
            self._others.add(name)
        if self._is_remapped and not self._others & self._seen_at.keys():
            return Verdict(UNKNOWN, f"waiting for a controller to subscribe to {self._output.topic}")
        if self._seen_at.keys() - self._others:  # a recorder may have answered before the controller
            return self.verdict
        self._is_doubted = False
        return Verdict(asked_at=now)  # dated too, or a controller's first verdict could be older, and stop the arm

    def _judge(self, controller: Controller, instances: set[bytes], now: float) -> Verdict:
        name, was_ready = controller.name, self.verdict.state == READY
        if self._instances and instances - self._instances:
            self._is_active, self._is_doubted = self._is_active and self._changed_at > now - _PATIENCE, True
            self._meet(name)
        self._instances, is_new = instances or self._instances, now - self._found_at < _PATIENCE
        if is_new or self._is_doubted or not was_ready:  # it may have been configured anew
            controller = self._controller = self._describe(name) or controller
            self._is_doubted = False
            if mismatch := controller.mismatch(self._output.kind, self._output.joints):
                return Verdict(MISMATCHED, mismatch)
            self._manager = self._manager or self._find_manager(posixpath.dirname(name))
        if self._manager:
            self._ask_manager(posixpath.basename(name), now)
        if is_new and not was_ready and self._is_active is None and not self._manager:
            return Verdict(UNKNOWN, f"looking for the manager of controller {name}")
        return self._inactive(name, now) if self._is_active is False else Verdict(asked_at=now)

    def _inactive(self, name: str, now: float) -> Verdict:
        return Verdict(INACTIVE, f"the joints do not follow, as controller {name} is not active: activate it", now)

    def _on_event(self, event: Any) -> None:
        self._is_active, self._changed_at = event.goal_state.id == State.PRIMARY_STATE_ACTIVE, self._machine.monotonic()
        if not self._is_active and self.verdict.state == READY and self._controller:
            self._say(self._inactive(self._controller.name, self._changed_at))
        self._wake.set()

    def _tells_changes(self) -> bool:
        return self._node.count_publishers(self._events.topic_name) > 0

    def _find_manager(self, namespace: str) -> str:
        services = self._node.get_service_names_and_types()
        managers = (name for name, types in services if _MANAGER in types)
        return next((name for name in managers if posixpath.dirname(posixpath.dirname(name)) == namespace), "")

    def _ask_manager(self, name: str, now: float) -> None:
        try:
            from controller_manager_msgs.srv import ListControllers
        except ImportError:
            if self._is_active is None and self.verdict.state != READY:
                self._process.log.warning(f"without controller_manager_msgs, {name} counts as active until it switches")
            return
        states = {each.name: each.state for each in self._ask(ListControllers, self._manager).controller}
        if now > self._changed_at:
            self._is_active = states.get(name) == "active"

    def _describe(self, name: str) -> Controller | None:
        """One name that a node has not declared would leave the whole answer empty."""
        if name == _NAMELESS:
            raise _Silence(name)
        declared = self._ask(ListParameters, f"{name}/list_parameters").result.names
        names = [parameter for parameter in PARAMETERS if parameter in declared]
        values = self._ask(GetParameters, f"{name}/get_parameters", names=names).values if names else []
        return Controller.described_by(name, dict(zip(names, map(parameter_value_to_python, values), strict=False)))

    def _client(self, kind: Any, service: str) -> Any:
        if service not in self._clients:
            self._clients[service] = self._node.create_client(kind, service)
        return self._clients[service]

    def _ask(self, kind: Any, service: str, **fields: Any) -> Any:
        client, answered = self._client(kind, service), threading.Event()
        if not self._machine.wait(client.wait_for_service, 0.5 * _LOOK):
            raise _Silence(service)
        answer = client.call_async(kind.Request(**fields))
        answer.add_done_callback(lambda _: answered.set())
        if not self._machine.wait(answered.wait, _PATIENCE):
            with contextlib.suppress(KeyError):
                client.remove_pending_request(answer)
            raise _Silence(service)
        return answer.result()
