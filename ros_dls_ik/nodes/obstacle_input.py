"""Obstacles from the parameter file and from `~/obstacles`."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from visualization_msgs.msg import Marker, MarkerArray

from ..control.servo import Servo
from ..errors import CommandError, DlsError, SettingError, brief
from ..model.obstacles import MAX_OBSTACLES, Box, Cylinder, Obstacle, Sphere, net_changes, obstacle_from_entry
from ..model.poses import Matrix, quaternion_of, rigid
from .handles import LATCHED, RELIABLE
from .parameters import group_of
from .process import Process

_FIXED = ParameterDescriptor(read_only=True, dynamic_typing=True)
_PER_TICK = 4  # changes, so that a large message is spread over ticks
_BACKLOG = 20 * MAX_OBSTACLES
_TYPES = {
    "box": Marker.CUBE,
    "sphere": Marker.SPHERE,
    "cylinder": Marker.CYLINDER,
    "capsule": Marker.CYLINDER,
}


def obstacle_of(marker: Any, frame_in_base: Matrix) -> Obstacle:
    position, turn, scale = marker.pose.position, marker.pose.orientation, marker.scale
    pose = frame_in_base @ rigid((position.x, position.y, position.z), (turn.x, turn.y, turn.z, turn.w))
    sides = (scale.x, scale.y, scale.z)
    if marker.type not in _TYPES.values():
        raise CommandError(f"marker type {marker.type} is not a cube, sphere or cylinder")
    box = Box(sides, pose)  # checks every side
    # An ellipsoid or an elliptic cylinder gets the round shape that holds it.
    if marker.type == Marker.SPHERE:
        return Sphere(0.5 * max(sides), pose)
    return box if marker.type == Marker.CUBE else Cylinder(0.5 * max(sides[:2]), scale.z, pose)


def _marker_of(name: str, obstacle: Obstacle, base: str) -> Any:
    shape, marker = obstacle._shape, Marker(ns=name, type=_TYPES[obstacle._shape.kind])
    marker.header.frame_id = base
    width = 2.0 * shape.size[0]
    height = {"sphere": width, "capsule": width + shape.size[-1]}.get(shape.kind, shape.size[-1])
    marker.scale.x, marker.scale.y, marker.scale.z = shape.size if shape.kind == "box" else (width, width, height)
    position, turn = marker.pose.position, marker.pose.orientation
    position.x, position.y, position.z = shape.shape_in_link[:3, 3].tolist()
    turn.x, turn.y, turn.z, turn.w = quaternion_of(shape.shape_in_link)
    marker.color.r, marker.color.g, marker.color.b, marker.color.a = 0.9, 0.6, 0.2, 0.6
    return marker


class ObstacleInput:
    """Messages are checked in the callbacks' thread; `apply` hands the changes to the servo in the tick's."""

    def __init__(self, process: Process, servo: Servo) -> None:
        self._process, self._servo, node = process, servo, process.node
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
        guard = self._servo._guarded()
        for _ in range(min(len(self.changes), _PER_TICK)):
            guard.change_obstacle(*self.changes.popleft())

    def _show(self, changes: Iterable[tuple[str, Obstacle | None]]) -> None:
        for name, obstacle in changes:
            if obstacle is None:
                del self._markers[name]
            else:
                self._markers[name] = _marker_of(name, obstacle, self._servo.robot.base)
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
            frame = marker.header.frame_id or self._servo.robot.base
            obstacles[name] = obstacle_of(marker, self._servo._frame_in_base(frame))
