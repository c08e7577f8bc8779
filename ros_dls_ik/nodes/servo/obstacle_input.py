"""Obstacles from the parameter file and from `~/obstacles`."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from visualization_msgs.msg import Marker, MarkerArray

from ...control.servo import Servo
from ...errors import CommandError, DlsError, SettingError, brief
from ...model.obstacles import MAX_OBSTACLES, Obstacle, net_changes, obstacle_from_entry
from ...model.poses import Matrix
from ...ros.handles import LATCHED, RELIABLE
from ...ros.markers import marker_of, obstacle_of
from ...ros.parameters import group_of
from ...ros.process import Process

_FIXED = ParameterDescriptor(read_only=True, dynamic_typing=True)
_PER_TICK = 4  # changes, so that a large message is spread over ticks
_BACKLOG = 20 * MAX_OBSTACLES


class ObstacleInput:
    """Messages are checked in the callbacks' thread; `apply` hands the changes to the servo in the tick's."""

    def __init__(self, process: Process, servo: Servo, frame_in_base: Callable[[str, int], Matrix]) -> None:
        self._process, self._servo, self._frame_in_base, node = process, servo, frame_in_base, process.node
        entries: dict[str, dict[str, Any]] = {}
        for key, value in group_of(node, "obstacles").items():
            name, _, field = key.rpartition(".")
            entries.setdefault(name, {})[field] = value
            node.declare_parameter(f"obstacles.{key}", value, _FIXED)  # so that a dump of the parameters has them
        self._fixed = {}
        for name, entry in entries.items():
            try:
                self._fixed[name] = obstacle_from_entry(entry)
            except DlsError as error:
                raise SettingError(f"obstacle {brief(name)}: {error}") from None
        servo.set_obstacles(self._fixed)
        self.changes: deque[tuple[str, Obstacle | None]] = deque()
        self._obstacles = dict(self._fixed)
        self._markers: dict[str, Any] = {}
        self._publisher = node.create_publisher(MarkerArray, "~/known_obstacles", LATCHED)
        self._show(self._fixed.items())
        node.create_subscription(MarkerArray, "~/obstacles", self._on_markers, RELIABLE)

    def apply(self) -> None:
        guard = self._servo.core.guarded()
        for _ in range(min(len(self.changes), _PER_TICK)):
            guard.change_obstacle(*self.changes.popleft())

    def _show(self, changes: Iterable[tuple[str, Obstacle | None]]) -> None:
        for name, obstacle in changes:
            if obstacle is None:
                del self._markers[name]
            else:
                self._markers[name] = marker_of(name, obstacle, self._servo.robot.base)
        self._publisher.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL), *self._markers.values()]))

    def _on_markers(self, message: Any) -> None:
        if len(self.changes) > _BACKLOG:
            self._process.warn("backlog", "refused obstacles: they change faster than the servo can take them")
            return
        before, refusals = dict(self._obstacles), []
        for marker in message.markers:
            name = f"{marker.ns}/{marker.id}"
            try:
                self._on_marker(name, marker)
            except DlsError as error:
                refusals.append(f"{brief(name)}: {error}")
        if refusals:
            more = f" (and {len(refusals) - 5} more)" if len(refusals) > 5 else ""
            self._process.warn(refusals[0], f"refused obstacle {'; '.join(refusals[:5])}{more}")
        if changes := net_changes(before, self._obstacles):
            self.changes.extend(changes)
            self._show(changes)

    def _on_marker(self, name: str, marker: Any) -> None:
        obstacles = self._obstacles
        if marker.action in (Marker.DELETE, Marker.DELETEALL):
            prefix = f"{marker.ns}/" if marker.ns else ""
            for known in [name] if marker.action == Marker.DELETE else list(obstacles):
                if known not in self._fixed and known.startswith(prefix):
                    obstacles.pop(known, None)
        elif marker.action != Marker.ADD:
            raise CommandError(f"action {marker.action} is not add, delete or delete all")
        elif name not in obstacles and len(obstacles) >= MAX_OBSTACLES:
            raise CommandError(f"{MAX_OBSTACLES} obstacles are the most")
        else:
            stamp = 1_000_000_000 * marker.header.stamp.sec + marker.header.stamp.nanosec
            obstacles[name] = obstacle_of(marker, self._frame_in_base(marker.header.frame_id, stamp))
