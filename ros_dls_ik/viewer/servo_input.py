"""Everything that the viewer knows of one servo. Nothing here can change the servo."""

import math
import posixpath
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseArray
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import NodeNameNonExistentError
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from std_msgs.msg import Bool, String

from ..control.feedback import Feedback
from ..control.settings import Settings
from ..control.setup import check_fit
from ..control.status import Status
from ..control.supervision.cameras import PREFIX
from ..control.supervision.timeouts import Deadlines
from ..control.tools import Tools
from ..errors import DlsError, SettingError, brief
from ..model.poses import Matrix
from ..model.robot import Robot
from ..model.shapes import Shape
from ..ros.configuration import Configuration
from ..ros.handles import LATCHED, RELIABLE, Inbox, best_effort
from ..ros.joint_states import JointStates
from ..ros.mobile_states import MobileStates, robot_states
from ..ros.process import Process
from .geometry import base_axes, base_in_root
from .scene_input import CloudInput, ShapeInput

_SILENCE = 1.0  # s by which a heartbeat, a joint state or a report may be overdue
_OFTEN = 5.0  # Hz; slower reports are visibly behind the arm
_PATH_OVER = 0.5  # s without word of a timed path
_HEALTH_AGE = 2.5  # s; /diagnostics comes once a second
_KEPT_ROUTES = 8
_FRESH = 0.5  # s for which a simulator's clock is taken to keep pace with ours


def _newest(inbox: Inbox, message_type: Any) -> Any:
    messages = inbox.take()
    return deserialize_message(messages[-1][0], message_type) if messages else None


def _points(message: PoseArray) -> Matrix:
    """None of them, unless all are finite."""
    points = np.reshape([(pose.position.x, pose.position.y, pose.position.z) for pose in message.poses], (-1, 3))
    return points if np.isfinite(points).all() else points[:0]


class ServoInput:
    """`robot`, `settings`, `tools`, `controlled` and `positions` exist once `is_known`."""

    robot: Robot
    settings: Settings
    tools: Tools
    controlled: np.ndarray  # as `base_axes`
    positions: Matrix  # of every independent joint, the chain's first

    def __init__(self, process: Process, name: str) -> None:
        self._process, self.name, node = process, name, process.node
        try:
            self._configurations = Inbox(node, String, f"{name}/configuration", LATCHED)
        except InvalidTopicNameException:
            raise SettingError(f"servo: {brief(name)} is not the name of a node") from None
        self._markers = ShapeInput(node, f"{name}/known_obstacles")
        self.cloud = CloudInput(node, f"{name}/known_points")
        self._diagnostics = Inbox(node, DiagnosticArray, f"{name}/diagnostics", best_effort(1))
        self._health = Inbox(node, DiagnosticArray, "/diagnostics", best_effort(32))
        self._heartbeats = Inbox(node, Bool, f"{name}/heartbeat", best_effort(1))
        self._pauses = Inbox(node, Bool, f"{name}/paused", LATCHED)
        self._paths = Inbox(node, PoseArray, f"{name}/target_path", best_effort(1))
        self._routes = Inbox(node, PoseArray, f"{name}/route", RELIABLE)
        self._states: JointStates | None = None
        self._configuration: Configuration | None = None
        self._stamp, self._efforts = 0, dict[str, Feedback]()
        self._taken_at = self._beaten_at = self._path_at = self._warned_at = -math.inf
        self.has_spoken = self.is_known = self.has_states = self.is_paused = self.has_ended = False
        self.is_silent = True
        self.reported_after = self.reported_at = -math.inf  # the newest feedback came between these
        self.diagnostics_rate, self.deadlines = 0.0, Deadlines()
        self.warning = ""  # in the servo's own words, such as why it holds the arm
        self.shift = np.zeros(3)  # of its root in the scene; the page sets it
        self.path: Matrix | None = None  # points in the base
        self.routes: dict[int, Matrix] = {}  # likewise, the last few by their requests' stamps; empty if there is none
        self.obstacles: dict[str, Shape] = {}  # replaced, never changed in place
        self.feedback: dict[str, Feedback] = {}  # by tip; empty while there is none that is current

    def take(self, now: float) -> None:
        for read in (self._read_configuration, self._read_obstacles, self._read_life, self._read_motion):
            try:
                read(now)
            except DlsError as error:
                self._process.warn(f"{self.name} {read.__name__}", f"{self.name}: {error}")
        self._taken_at = now

    @property
    def reports_often(self) -> bool:
        return self.diagnostics_rate >= _OFTEN

    @property
    def route(self) -> Matrix | None:
        """The one that is being followed, whoever has asked for it."""
        feedback = self.feedback.get(self.robot.tips[0])
        return self.routes.get(feedback.command_stamp) if feedback and feedback.route == "following" else None

    def listens_to(self) -> list[str] | None:
        """The topics that its node subscribes to. None if there is no such node."""
        namespace, name = posixpath.split(posixpath.dirname(self._configurations.topic))
        try:
            return [topic for topic, _ in self._process.node.get_subscriber_names_and_types_by_node(name, namespace)]
        except NodeNameNonExistentError:
            return None

    def shows(self, flag: Status) -> bool:
        return any(flag in tip.status_now for tip in self.feedback.values())

    @property
    def base(self) -> Matrix:
        """In the scene."""
        base = base_in_root(self.robot, self.positions)
        base[:3, 3] += self.shift
        return base

    def last_effort(self, tip: str) -> Feedback:
        """The newest feedback from while the command stood: what held it back is not reported once it is given up."""
        newest, effort = self.feedback[tip], self._efforts.get(tip)
        return effort if effort and effort.command == newest.command else newest

    def stamp(self, now: float) -> int:
        """The servo's own time in ns, going by its feedback, so that no clocks need to agree. 0 if it is silent."""
        return self._stamp + round(1e9 * (now - self.reported_at)) if now - self.reported_at < _FRESH else 0

    def tip_poses(self) -> list[Matrix]:
        return [self.tools.pose(self.positions, tip) for tip in self.robot.tips]

    def is_carried(self, shape: Shape) -> bool:
        attachment = self.robot.model.kinematics.attachments.get(shape.link)
        return attachment is not None and attachment[0] > 0

    def obstacle_named(self, name: str) -> Shape | None:
        """As the feedback names it."""
        return self.obstacles.get(name, self.cloud.shape if name.startswith(PREFIX) else None)

    def obstacle_pose(self, shape: Shape) -> Matrix:
        """In the base, also if a link carries it."""
        if shape.link not in self.robot.model.description.links:
            return shape.shape_in_link
        return self.robot.model.kinematics.poses(self.positions, [shape.link])[0] @ shape.shape_in_link

    def _read_configuration(self, now: float) -> None:
        if (message := _newest(self._configurations, String)) is None:
            return
        self.has_spoken = True
        configuration = Configuration.from_json(message.data)
        # A change of settings alone leaves the robot, and so the scene, as it is.
        fixed = configuration._replace(settings={}, allowed_contacts=(), diagnostics_rate=0.0)
        if self._configuration != fixed:
            self.is_known, self.robot = False, configuration.load_robot()
            if self._states:
                self._states.close()
            robot, names = self.robot, self.robot.model.kinematics.sources
            topic, odom = configuration.state_topic, configuration.odom_topic
            self._states = robot_states(self._process.node, topic, names, len(robot.joint_names), robot, odom)
            self.positions = np.concatenate([robot.home, robot.model.kinematics.neutral[len(robot.home) :]])
            self._configuration, self.feedback = fixed, {}
        settings = Settings(**configuration.settings)
        check_fit(self.robot, settings)
        self.settings, self.tools, self.is_known = settings, Tools(self.robot, settings.tool_offset), True
        self.controlled = base_axes(self.robot, settings)
        self.diagnostics_rate, self.deadlines = configuration.diagnostics_rate, configuration.deadlines

    def _read_obstacles(self, now: float) -> None:
        self.cloud.take(now)
        self._markers.take()
        self.obstacles = self._markers.shapes

    def _read_life(self, now: float) -> None:
        if self._heartbeats.take():
            self._beaten_at = now
        if (message := _newest(self._pauses, Bool)) is not None:
            self.is_paused = message.data
        self.is_silent = now - self._beaten_at > _SILENCE
        self.has_ended = self.is_silent and not self._process.node.count_publishers(self._heartbeats.topic)
        for data, _ in self._health.take():
            for status in deserialize_message(data, DiagnosticArray).status:
                if f"{status.name}/heartbeat" == self._heartbeats.topic:
                    self.warning, self._warned_at = "" if status.level == DiagnosticStatus.OK else status.message, now
        if now - self._warned_at > _HEALTH_AGE:
            self.warning = ""

    def _read_motion(self, now: float) -> None:
        if self._states is None:
            return
        self._states.take(now)
        self.has_states = now - self._states.oldest <= _SILENCE
        if isinstance(self._states, MobileStates):
            self.has_states &= now - self._states.odometry.true_at <= _SILENCE
        np.copyto(self.positions, self._states.positions, where=np.abs(self._states.positions) < 1e9)
        if (message := _newest(self._paths, PoseArray)) is not None:
            self.path, self._path_at = points if len(points := _points(message)) > 1 else None, now
        elif now - self._path_at > _PATH_OVER:
            self.path = None
        for data, _ in self._routes.take():
            route = deserialize_message(data, PoseArray)
            stamp = Time.from_msg(route.header.stamp).nanoseconds
            others = [each for each in self.routes.items() if each[0] != stamp]
            self.routes = dict([*others[-_KEPT_ROUTES:], (stamp, _points(route))])
        if (message := _newest(self._diagnostics, DiagnosticArray)) is not None:
            self.feedback = {tip: Feedback.from_message(message, tip) for tip in self.robot.tips}
            self.reported_after, self.reported_at = self._taken_at, now
            self._stamp = Time.from_msg(message.header.stamp).nanoseconds
            self._efforts |= {tip: each for tip, each in self.feedback.items() if Status.IDLE not in each.status_now}
        # One report may be lost.
        if self.is_silent or not self.diagnostics_rate or now - self.reported_at > _SILENCE + 2 / self.diagnostics_rate:
            self.feedback = {}
