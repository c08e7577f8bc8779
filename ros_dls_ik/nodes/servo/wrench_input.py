"""Each tip's force sensor, and the services that tare and forget them."""

import functools
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import WrenchStamped
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.task import Future
from std_srvs.srv import Trigger

from ...control.supervision.supervisor import Supervisor
from ...errors import CommandError
from ...ros import wire
from ...ros.handles import Inbox, best_effort
from ...ros.process import Process

_LOOK = 0.02  # s between looks at the topics, while no sensor is in use


class WrenchInput:
    def __init__(self, process: Process, supervisor: Supervisor, tips: int) -> None:
        self._process, self._supervisor, node = process, supervisor, process.node
        self._sensors = sensors = supervisor.sensors
        topics = ["~/wrench", *(f"~/wrench_{number}" for number in range(2, tips + 1))]
        self._inboxes = [Inbox(node, WrenchStamped, topic, best_effort(1)) for topic in topics]
        self._look_at = 0.0
        self._serve("~/tare", lambda: sensors.tare(supervisor.stands))
        self._serve("~/forget_wrench", sensors.forget_failed)

    def take(self, now: float) -> None:
        """Just before a step."""
        if self._sensors.are_in_use or now >= self._look_at:
            self._look_at = now + _LOOK
            for tip, inbox in enumerate(self._inboxes):
                if taken := inbox.take_one():
                    self._hear(tip, taken[0])

    def _hear(self, tip: int, data: bytes) -> None:
        try:
            reader = wire.Reader(data)
            if self._sensors.hear(tip, *reader.header(), reader.doubles(6)):
                self._process.log.info(f"force limits are on: wrenches come on {self._inboxes[tip].topic}")
        except CommandError as error:
            self._sensors.refuse(tip, str(error))

    def _serve(self, name: str, act: Callable[[], tuple[bool, str]]) -> None:
        """`act` runs in the tick's thread."""
        node = self._process.node

        def answer(outcome: Future) -> None:
            outcome.set_result(act())
            node.executor.wake()

        async def on_request(_: Any, response: Any) -> Any:
            outcome = Future(executor=node.executor)
            self._supervisor.pending.append(functools.partial(answer, outcome))
            response.success, response.message = await outcome
            self._process.log.info(f"{name}: {response.message}")
            return response

        node.create_service(Trigger, name, on_request, callback_group=ReentrantCallbackGroup())
