"""Everything that the viewer knows of one servo. Nothing here can change the servo."""

import math
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.exceptions import InvalidTopicNameException
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from ..control.feedback import Feedback
from ..control.settings import Settings
from ..control.setup import check_fit
from ..control.tools import Tools
from ..errors import DlsError, SettingError, brief
from ..model.poses import Matrix
from ..model.robot import Robot
from ..model.shapes import Shape
from ..ros.configuration import Configuration
from ..ros.handles import LATCHED, Inbox, best_effort
from ..ros.joint_states import JointStates
from ..ros.markers import known_obstacles
from ..ros.process import Process

_SILENCE = 1.0  # s after which figures are no longer shown as live
_FRESH = 0.5  # s for which a simulator's clock is taken to keep pace with ours


def _newest(inbox: Inbox, message_type: Any) -> Any:
    messages = inbox.take()
    return deserialize_message(messages[-1][0], message_type) if messages else None


class ServoInput:
    """`robot`, `settings`, `tools` and `positions` exist once `is_known`."""

    robot: Robot
    settings: Settings
    tools: Tools
    positions: Matrix  # of every independent joint, the chain's first

    def __init__(self, process: Process, name: str) -> None:
        self._process, self.name, node = process, name, process.node
        try:
            self._configurations = Inbox(node, String, f"{name}/configuration", LATCHED)
        except InvalidTopicNameException:
            raise SettingError(f"servo: {brief(name)} is not the name of a node") from None
        self._markers = Inbox(node, MarkerArray, f"{name}/known_obstacles", LATCHED)
        self._diagnostics = Inbox(node, DiagnosticArray, f"{name}/diagnostics", best_effort(1))
        self._states: JointStates | None = None
        self._heard, self._stamp = -math.inf, 0
        self._configuration: Configuration | None = None
        self.is_known = False
        self.obstacles: dict[str, Shape] = {}  # replaced, never changed in place
        self.feedback: dict[str, Feedback] = {}  # by tip; empty while the servo is silent

    def take(self, now: float) -> None:
        for read in (self._read_configuration, self._read_obstacles, self._read_motion):
            try:
                read(now)
            except DlsError as error:
                self._process.warn(f"{self.name} {read.__name__}", f"{self.name}: {error}")

    def stamp(self, now: float) -> int:
        """The servo's own time in ns, going by its feedback, so that no clocks need to agree. 0 if it is silent."""
        return self._stamp + round(1e9 * (now - self._heard)) if now - self._heard < _FRESH else 0

    def tip_poses(self) -> list[Matrix]:
        return [self.tools.pose(self.positions, tip) for tip in self.robot.tips]

    def obstacle_pose(self, shape: Shape) -> Matrix:
        """In the base, also if a link carries it."""
        if shape.link not in self.robot.model.description.links:
            return shape.shape_in_link
        return self.robot.model.kinematics.poses(self.positions, [shape.link])[0] @ shape.shape_in_link

    def _read_configuration(self, now: float) -> None:
        if (message := _newest(self._configurations, String)) is None:
            return
        configuration = Configuration.from_json(message.data)
        # A change of settings alone leaves the robot, and so the scene, as it is.
        fixed = configuration._replace(settings={}, allowed_contacts=())
        if self._configuration != fixed:
            self.is_known, self.robot = False, configuration.load_robot()
            if self._states:
                self._states.inbox.close()
            robot, names = self.robot, self.robot.model.kinematics.sources
            self._states = JointStates(self._process.node, configuration.state_topic, names, len(robot.joint_names))
            self.positions = np.concatenate([robot.home, robot.model.kinematics.neutral[len(robot.home) :]])
            self._configuration, self.feedback = fixed, {}
        settings = Settings(**configuration.settings)
        check_fit(self.robot, settings)
        self.settings, self.tools, self.is_known = settings, Tools(self.robot, settings.tool_offset), True

    def _read_obstacles(self, now: float) -> None:
        if (message := _newest(self._markers, MarkerArray)) is not None:
            self.obstacles = {name: obstacle.shape for name, obstacle in known_obstacles(message).items()}

    def _read_motion(self, now: float) -> None:
        if self._states is None:
            return
        self._states.take(now)
        np.copyto(self.positions, self._states.positions, where=np.abs(self._states.positions) < 1e9)
        if now - self._heard > _SILENCE:
            self.feedback = {}
        if (message := _newest(self._diagnostics, DiagnosticArray)) is not None:
            self.feedback, self._heard = {tip: Feedback.from_message(message, tip) for tip in self.robot.tips}, now
            self._stamp = Time.from_msg(message.header.stamp).nanoseconds
