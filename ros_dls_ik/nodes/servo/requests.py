"""Services and parameter changes. They are answered in the callbacks' thread, and take effect in the tick's."""

import dataclasses
import functools
from collections import deque
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.parameter import Parameter
from rclpy.task import Future
from std_msgs.msg import Bool
from std_srvs.srv import SetBool, Trigger

from ...control.servo import Servo
from ...control.settings import Settings
from ...control.supervision.supervisor import Supervisor
from ...errors import DlsError, SettingError
from ...ros.handles import LATCHED
from ...ros.parameters import declare, from_ros
from ...ros.process import Process
from ...spec import specs
from .obstacle_input import ObstacleInput
from .parameters import LIVE, ServoParameters

_LONGEST_STOP = 5.0  # s


class Requests:
    def __init__(
        self,
        process: Process,
        servo: Servo,
        supervisor: Supervisor,
        parameters: ServoParameters,
        obstacles: ObstacleInput,
        announce: Callable[[Settings], None],
    ) -> None:
        node, self._monotonic = process.node, process.machine.monotonic
        self.parameters, self._settings = parameters, servo.settings
        self._core, self._supervisor, self._obstacles = servo.core, supervisor, obstacles
        self._announce = announce
        self.changed: dict[str, Any] = {}  # the parameters that were set while it ran; replaced, never changed in place
        self._uses_sim_time = node.get_parameter("use_sim_time").value
        declare(node, parameters, LIVE)
        declare(node, self._settings, specs(self._settings))
        node.add_on_set_parameters_callback(self._on_parameters)
        self._paused = node.create_publisher(Bool, "~/paused", LATCHED)
        self._paused.publish(Bool(data=False))
        self._node = node
        self.pausing: deque[tuple[Future, float]] = deque()  # answers that are owed, and when each is overdue
        node.create_service(SetBool, "~/pause_servo", self._on_pause, callback_group=ReentrantCallbackGroup())
        node.create_service(Trigger, "~/home", self._on_home)

    def pause(self, paused: bool) -> None:
        self._supervisor.pause(paused)
        self._paused.publish(Bool(data=paused))

    def change_again(self, changed: dict[str, Any]) -> str:
        """What another servo had as `changed`. Returns why not all of it."""
        rest = {name: Parameter(name, value=value) for name, value in changed.items() if name not in self.changed}
        contacts = [rest.pop("allowed_contacts")] if "allowed_contacts" in rest else []  # their obstacle may be gone
        groups = [*rest.values()], contacts
        return "".join(self._node.set_parameters_atomically(group).reason for group in groups if group)

    async def _on_pause(self, request: Any, response: Any) -> Any:
        self.pause(request.data)
        response.success, response.message = True, "running"
        if request.data:
            answer = Future(executor=self._node.executor)
            self._supervisor.pending.append(lambda: self.pausing.append((answer, self._monotonic() + _LONGEST_STOP)))
            response.success, response.message = await answer
        return response

    def answer_pauses(self, now: float) -> None:
        """After a tick, while any are owed. Whoever pauses the servo may be about to switch its controller off."""
        supervisor = self._supervisor
        if not supervisor.is_paused:
            answer = False, "resumed before the arm stood"
        elif supervisor.stands:
            answer = True, "paused"
        elif now > self.pausing[0][1]:
            answer = False, f"paused, but {supervisor.what_moves} keeps moving"
        else:
            return
        self.pausing.popleft()[0].set_result(answer)
        self._node.executor.wake()

    def _on_home(self, request: Any, response: Any) -> Any:
        refusal = self._supervisor.go_home()
        response.success, response.message = not refusal, refusal or "moving home"
        return response

    def _on_parameters(self, changes: list[Any]) -> Any:
        def updated(values: Any) -> Any:
            known = specs(values)
            given = {p.name: from_ros(known[p.name], p.value) for p in changes if p.name in known}
            return dataclasses.replace(values, **given)

        try:
            if any(change.name == "use_sim_time" and change.value != self._uses_sim_time for change in changes):
                raise SettingError("use_sim_time cannot change while the servo runs")
            parameters, settings = updated(self.parameters), updated(self._settings)
            layouts = None if settings == self._settings else self._core.prepare(settings)
            contacts = parameters.allowed_contacts
            allowed = None if contacts == self.parameters.allowed_contacts else self._obstacles.read_contacts(contacts)
        except DlsError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if layouts is not None:
            self._supervisor.pending.append(functools.partial(self._core.apply, layouts))
        if allowed is not None:
            self._obstacles.allow(allowed)
        is_news = (parameters, settings) != (self.parameters, self._settings)
        self.parameters, self._settings = parameters, settings
        if is_news:
            self._announce(settings)
        self._supervisor.orders.timeouts = parameters
        taken = vars(parameters) | vars(settings)
        self.changed = self.changed | {change.name: taken[change.name] for change in changes if change.name in taken}
        # rclpy stores what this list holds afterwards, so a number that came as text reads back as a number.
        changes[:] = [
            Parameter(change.name, value=taken[change.name]) if isinstance(taken.get(change.name), float) else change
            for change in changes
        ]
        return SetParametersResult(successful=True)
