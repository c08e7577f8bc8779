"""Everything that the viewer knows of one servo. Nothing here can change the servo."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterEvent
from rcl_interfaces.srv import GetParameters
from rclpy.exceptions import InvalidServiceNameException, InvalidTopicNameException
from rclpy.parameter import parameter_value_to_python
from rclpy.serialization import deserialize_message
from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from ..control.feedback import Feedback
from ..control.settings import Settings
from ..control.setup import check_lengths
from ..errors import DlsError, SettingError, brief
from ..model.poses import Matrix
from ..model.robot import Robot
from ..model.shapes import Shape
from ..nodes.configuration import Configuration
from ..nodes.handles import LATCHED, RELIABLE, Inbox, best_effort
from ..nodes.joint_states import JointStates
from ..nodes.obstacle_input import _obstacle_of
from ..nodes.parameters import from_ros
from ..nodes.process import Process
from ..spec import specs

_SILENCE = 1.0  # s after which figures are no longer shown as live
_ASK_AGAIN = 2.0  # s


def _newest(inbox: Inbox, message_type: Any) -> Any:
    messages = inbox.take()
    return deserialize_message(messages[-1][0], message_type) if messages else None


class ServoInput:
    """`robot`, `settings` and `positions` exist once `is_known`."""

    robot: Robot
    settings: Settings
    positions: Matrix  # of every independent joint, the chain's first

    def __init__(self, process: Process, name: str) -> None:
        self._process, self.name, node = process, name, process.node
        try:
            self._configurations = Inbox(node, String, f"{name}/configuration", LATCHED)
            self._getter = node.create_client(GetParameters, f"{name}/get_parameters")
        except (InvalidTopicNameException, InvalidServiceNameException):
            raise SettingError(f"servo: {brief(name)} is not the name of a node") from None
        self._markers = Inbox(node, MarkerArray, f"{name}/known_obstacles", LATCHED)
        self._diagnostics = Inbox(node, DiagnosticArray, f"{name}/diagnostics", best_effort(1))
        self._events = Inbox(node, ParameterEvent, "/parameter_events", RELIABLE)
        self._full_name = self._configurations.topic.removesuffix("/configuration")
        self._states: JointStates | None = None
        self._answer: Any = None
        self._ask_at, self._heard = math.inf, -math.inf
        self.configuration: Configuration | None = None
        self.is_known = False
        self.obstacles: dict[str, Shape] = {}  # replaced, never changed in place
        self.feedback: dict[str, Feedback] = {}  # by tip; empty while the servo is silent

    def take(self, now: float) -> None:
        for read in (self._read_configuration, self._read_settings, self._read_obstacles, self._read_motion):
            try:
                read(now)
            except DlsError as error:
                self._process.warn(f"{self.name} {read.__name__}", f"{self.name}: {error}")

    def tip_poses(self) -> list[Matrix]:
        return self.robot._kinematics.poses(self.positions, self.robot.tips)

    def _read_configuration(self, now: float) -> None:
        if (message := _newest(self._configurations, String)) is None:
            return
        self._ask_at = now  # a restarted servo may have the same robot and other settings
        configuration = Configuration.from_json(message.data)
        if configuration == self.configuration:
            return
        self.robot = robot = configuration.load_robot()
        if configuration.folder:
            robot._description.folder = Path(configuration.folder)
        if self._states:
            self._states.inbox.close()
        names = robot._kinematics.sources
        self._states = JointStates(self._process.node, configuration.state_topic, names, len(robot.joint_names))
        self.positions = np.concatenate([robot.home, robot._kinematics.neutral[len(robot.home) :]])
        self.configuration, self.is_known, self.feedback, self._answer = configuration, False, {}, None

    def _read_settings(self, now: float) -> None:
        """Ask only after a change: every answer takes the interpreter from the servo's tick."""
        events = [deserialize_message(data, ParameterEvent) for data, _ in self._events.take()]
        if any(event.node == self._full_name for event in events):
            self._ask_at = now
        if self.configuration is None:
            return
        if now >= self._ask_at and self._getter.service_is_ready():
            if self._answer is not None:
                self._getter.remove_pending_request(self._answer)
            self._answer = self._getter.call_async(GetParameters.Request(names=list(specs(Settings))))
            self._ask_at = now + _ASK_AGAIN
        elif self._answer is not None and self._answer.done():
            values, self._answer = map(parameter_value_to_python, self._answer.result().values), None
            fields = zip(specs(Settings).items(), values, strict=False)
            settings = Settings(**{name: from_ros(spec, value) for (name, spec), value in fields})
            check_lengths(self.robot, settings)
            self.settings, self.is_known, self._ask_at = settings, True, math.inf

    def _read_obstacles(self, now: float) -> None:
        if (message := _newest(self._markers, MarkerArray)) is not None:
            added = [marker for marker in message.markers if marker.action == Marker.ADD]
            self.obstacles = {marker.ns: _obstacle_of(marker, np.eye(4))._shape for marker in added}

    def _read_motion(self, now: float) -> None:
        if self._states is None:
            return
        self._states.take(now)
        np.copyto(self.positions, self._states.positions, where=np.abs(self._states.positions) < 1e9)
        if now - self._heard > _SILENCE:
            self.feedback = {}
        if (message := _newest(self._diagnostics, DiagnosticArray)) is not None:
            self.feedback, self._heard = {tip: Feedback.from_message(message, tip) for tip in self.robot.tips}, now
