"""Everything that the viewer can do to one servo. A viewer that only watches never makes one of these."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool, Trigger

from ..control.feedback import Feedback
from ..control.status import Status
from ..model.poses import Matrix
from ..ros.client import ServoClient
from .servo_input import ServoInput

_UNDER_WAY = 0.5  # s until what the servo says is sure to reflect a command or a change
_OVER = Status.IDLE | Status.PAUSED | Status.STALE_STATE  # no command stands under these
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
        self._tuned_at, self._home_at, self._halt_at = -math.inf, math.inf, math.inf
        self._stamp, self._sent_at = 0, -math.inf  # of the page's last command
        self.tab: int | None = None  # whose command may still stand; only feedback can say that it does not

    def is_tuning(self, now: float) -> bool:
        return bool(self._changes) or now - self._tuned_at < _UNDER_WAY

    def send_targets(self, targets: Mapping[str, Matrix], tab: int, now: float) -> None:
        self._stamp, self._sent_at = self._servo.stamp(now), now
        self._client.send_targets(targets, self._stamp)
        self.tab, self._home_at = tab, math.inf

    def go_home(self, tab: int, at: float) -> None:
        self._client.cancel_stop()
        self.tab, self._home_at = tab, at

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

    def halt(self, again_at: float) -> None:
        """End whatever moves the arm, and once more when the program that sent it has fallen silent."""
        self._client.stop(self._servo.robot.joint_names)
        self.tab, self._home_at, self._halt_at = None, math.inf, again_at

    def give_way(self) -> None:
        """To a program whose commands are about to replace the page's."""
        self._client.cancel_stop()
        self.tab, self._home_at, self._halt_at = None, math.inf, math.inf

    def is_settled(self, now: float) -> bool:
        """Whether the page's command no longer moves the arm. Where reports are rare, the heartbeat tells."""
        is_still = not (self._servo.reports_often or self._servo.is_sending) and now - self._sent_at > _UNDER_WAY
        return self.tab is None or is_still

    @property
    def is_stopping(self) -> bool:
        return self._client.is_stopping

    def update(self, now: float) -> None:
        self._collect_answers(now)
        going_home = any(client is self._home for client, _, _ in self._calls)
        if now >= self._halt_at:
            self._halt_at = math.inf
            if self.tab is None:  # or the page has commanded since
                self._client.stop(self._servo.robot.joint_names)
        if not going_home:  # only now, or a stop could overtake the request
            self._client.update()
        if now >= self._home_at:
            self._home_at, going_home = math.inf, True
            self._call(self._home, Trigger.Request(), now)
        if going_home:
            self._stamp, self._sent_at = 0, now
        if self._changes and now - self._tuned_at >= _TUNING_INTERVAL:
            parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in self._changes.items()]
            self._changes, self._tuned_at = {}, now
            self._call(self._setter, SetParametersAtomically.Request(parameters=parameters), now)
        tips = self._servo.feedback.values()
        if tips and not going_home and self._home_at == math.inf and all(map(self._has_ended, tips)):
            self.tab = None

    def _has_ended(self, feedback: Feedback) -> bool:
        """Whether the page's last command has. An `IDLE` that speaks of an earlier one says nothing."""
        is_about_it = self._stamp != 0 and feedback.command_stamp == self._stamp
        is_later = self._servo.reported_after - self._sent_at > _UNDER_WAY
        return bool(feedback.status_now & _OVER) and (is_about_it or is_later)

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
