"""Everything that the viewer can do to one servo. A viewer that only watches never makes one of these."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool, Trigger

from ..control.status import Status
from ..model.poses import Matrix
from ..ros.client import ServoClient
from .servo_input import ServoInput

_UNDER_WAY = 0.5  # s until the feedback is sure to reflect a command
_TUNING_INTERVAL = 0.2  # s; a slider makes changes far faster than the servo should have to take them
_ANSWER_TIMEOUT = 3.0  # s


class ServoOutput:
    def __init__(self, node: Any, servo: ServoInput, complain: Callable[[str], None]) -> None:
        self._servo, self._complain, name = servo, complain, servo.name
        self._client = ServoClient(node, name)
        self._home = node.create_client(Trigger, f"{name}/home")
        self._pause = node.create_client(SetBool, f"{name}/pause_servo")
        self._setter = node.create_client(SetParametersAtomically, f"{name}/set_parameters_atomically")
        self._calls: list[tuple[Any, Any, float]] = []  # client, future, deadline
        self._changes: dict[str, Any] = {}
        self._commanded_at, self._tuned_at, self._home_at = -math.inf, -math.inf, math.inf
        self.tab: int | None = None  # whose motion command may still stand

    def is_tuning(self, now: float) -> bool:
        return bool(self._changes) or now - self._tuned_at < _UNDER_WAY

    def send_targets(self, targets: Mapping[str, Matrix], tab: int, now: float) -> None:
        self._client.send_targets(targets)
        self.tab, self._commanded_at, self._home_at = tab, now, math.inf

    def go_home(self, tab: int, at: float) -> None:
        self._client.cancel_stop()
        self.tab, self._commanded_at, self._home_at = tab, at, at

    def pause(self, paused: bool, now: float) -> None:
        self._home_at = math.inf
        self._call(self._pause, SetBool.Request(data=paused), now)

    def tune(self, name: str, value: Any) -> None:
        self._changes[name] = value

    def stop(self) -> None:
        """End the page's own command, if one stands. Other programs' motions are not the viewer's to end."""
        if self.tab is not None:
            self.tab, self._home_at = None, math.inf
            self._client.stop(self._servo.robot.joint_names)

    @property
    def is_stopping(self) -> bool:
        return self._client.is_stopping

    def update(self, now: float) -> None:
        self._collect_answers(now)
        going_home = any(client is self._home for client, _, _ in self._calls)
        if going_home:
            self._commanded_at = now
        else:  # only now, or a stop could overtake the request
            self._client.update()
        if now >= self._home_at:
            self._home_at, self._commanded_at = math.inf, now
            self._call(self._home, Trigger.Request(), now)
        if self._changes and now - self._tuned_at >= _TUNING_INTERVAL:
            parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in self._changes.items()]
            self._changes, self._tuned_at = {}, now
            self._call(self._setter, SetParametersAtomically.Request(parameters=parameters), now)
        tips = self._servo.feedback.values()
        if tips and all(Status.IDLE in tip.status_now for tip in tips) and now - self._commanded_at > _UNDER_WAY:
            self.tab = None

    def _call(self, client: Any, request: Any, now: float) -> None:
        if client.service_is_ready():
            self._calls.append((client, client.call_async(request), now + _ANSWER_TIMEOUT))
        else:
            self._complain(f"{self._servo.name} cannot be reached")

    def _collect_answers(self, now: float) -> None:
        calls, self._calls = self._calls, []
        for client, future, deadline in calls:
            if future.done():
                answer = future.result()
                if client is self._setter and not answer.result.successful:
                    self._complain(f"{self._servo.name} refused: {answer.result.reason}")
                elif client is not self._setter and not answer.success:
                    self._complain(f"{self._servo.name} refused: {answer.message}")
            elif now > deadline:
                client.remove_pending_request(future)
                self._complain(f"{self._servo.name} did not answer")
            else:
                self._calls.append((client, future, deadline))
