"""Services and parameter changes. They are answered in the callbacks' thread, and take effect in the tick's."""

import dataclasses
from collections import deque
from collections.abc import Callable
from typing import Any

from rcl_interfaces.msg import SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool, Trigger

from ..control.layout import Layouts
from ..control.servo import Servo
from ..control.settings import Settings
from ..control.setup import check_lengths
from ..errors import DlsError, SettingError
from ..spec import specs
from .parameters import declare, from_ros
from .servo_parameters import LIVE, ServoParameters


class Requests:
    def __init__(
        self,
        node: Node,
        servo: Servo,
        parameters: ServoParameters,
        go_home: Callable[[], None],
        announce: Callable[[Settings], None],
    ) -> None:
        self.parameters, self.paused = parameters, False
        self.hindrance = "starting"  # why the arm cannot move now, set by the tick
        self.pending: deque[Callable[[], None]] = deque()
        self._servo, self._settings, self._go_home = servo, servo.settings, go_home
        self._announce, self._uses_sim_time = announce, node.get_parameter("use_sim_time").value
        declare(node, parameters, LIVE)
        declare(node, self._settings, specs(self._settings))
        node.add_on_set_parameters_callback(self._on_parameters)
        node.create_service(SetBool, "~/pause_servo", self._on_pause)
        node.create_service(Trigger, "~/home", self._on_home)

    def _on_pause(self, request: Any, response: Any) -> Any:
        self.paused = request.data
        if request.data:
            self.pending.append(self._servo.stop)  # even if the pause is over before the next tick
        response.success, response.message = True, "paused" if request.data else "running"
        return response

    def _on_home(self, request: Any, response: Any) -> Any:
        refusal = "paused" if self.paused else self.hindrance
        if self._servo.robot._given_home is None:
            refusal = "no home was given; set the parameter `home`"
        if not refusal:
            self.pending.append(self._go_home)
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
            check_lengths(self._servo.robot, settings)
        except DlsError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if settings != self._settings:
            layouts = Layouts(self._servo.robot, settings)
            layouts.for_kinds(self._servo._kinds())
            self.pending.append(lambda: self._servo._apply(settings, layouts))
            self._announce(settings)
        self.parameters, self._settings = parameters, settings
        taken = vars(parameters) | vars(settings)
        # rclpy stores what this list holds afterwards, so a number that came as text reads back as a number.
        changes[:] = [
            Parameter(change.name, value=taken[change.name]) if isinstance(taken.get(change.name), float) else change
            for change in changes
        ]
        return SetParametersResult(successful=True)
