"""Obstacles from the parameter file and from `~/obstacles`, and the pairs that may touch."""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from visualization_msgs.msg import Marker, MarkerArray

from ...control.servo import Servo
from ...control.supervision.orders import Orders
from ...errors import CommandError, DlsError, SettingError, brief
from ...model.allowed import Allowed, read_contacts
from ...model.obstacles import MAX_OBSTACLES, Obstacle, check_carrier, net_changes, obstacle_from_entry
from ...ros.handles import LATCHED, RELIABLE
from ...ros.markers import marker_of, obstacle_of
from ...ros.parameters import group_of
from ...ros.process import Process

_FIXED = ParameterDescriptor(read_only=True, dynamic_typing=True)
_PER_TICK = 4  # changes, so that a large message is spread over ticks
_MARKER = re.compile(r".*/-?\d+")
_BACKLOG = 20 * MAX_OBSTACLES


class ObstacleInput:
    """Messages are checked in the callbacks' thread; `apply` hands the changes to the servo in the tick's."""

    def __init__(self, process: Process, servo: Servo, orders: Orders, contacts: Sequence[str]) -> None:
        self._process, self._servo, self._orders, node = process, servo, orders, process.node
        entries: dict[str, dict[str, Any]] = {}
        for key, value in group_of(node, "obstacles").items():
            name, _, field = key.rpartition(".")
            entries.setdefault(name, {})[field] = value
            node.declare_parameter(f"obstacles.{key}", value, _FIXED)  # so that a dump of the parameters has them
        self._fixed = {}
        for name, entry in entries.items():
            try:
                self._fixed[name] = obstacle = obstacle_from_entry(entry)
                check_carrier(servo.robot, obstacle.link or servo.robot.base)
            except DlsError as error:
                raise SettingError(f"obstacle {brief(name)}: {error}") from None
        servo.set_obstacles(self._fixed)
        self.changes: deque[tuple[str, Obstacle | None] | Allowed] = deque()
        self._obstacles = dict(self._fixed)
        # No marker can have come yet, so at first any is taken on trust.
        self._named = {name for entry in contacts for name in entry.split() if _MARKER.fullmatch(name)}
        self.allow(self.read_contacts(contacts))
        self._markers: dict[str, Any] = {}
        self._publisher = node.create_publisher(MarkerArray, "~/known_obstacles", LATCHED)
        self._show(self._fixed.items())
        node.create_subscription(MarkerArray, "~/obstacles", self._on_markers, RELIABLE)

    def apply(self) -> None:
        guard = self._servo.core.guarded()
        due = [self.changes.popleft() for _ in range(min(len(self.changes), _PER_TICK))]
        guard.change_obstacles(change for change in due if isinstance(change, tuple))
        for allowed in (change for change in due if isinstance(change, frozenset)):
            guard.allow(allowed)

    def read_contacts(self, entries: Sequence[str]) -> Allowed:
        """From the parameter. A name that is in force stays valid, even if its obstacle has gone."""
        pairs = [entry.split() for entry in entries if entry.strip()]
        try:
            return read_contacts(pairs, self._servo.robot, [*self._obstacles, *self._named])
        except CommandError as error:
            raise SettingError(f"allowed_contacts: {error}") from None

    def allow(self, allowed: Allowed) -> None:
        self._named = {name for pair in allowed for name in pair}
        self.changes.append(allowed)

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
            obstacles[name] = self._place(name, marker, stamp)

    def _place(self, name: str, marker: Any, stamp: int) -> Obstacle:
        frame = marker.header.frame_id
        if marker.frame_locked:
            link, frame_in_link = self._orders.frame_in_link(frame, stamp)
            if link is not None:
                return obstacle_of(marker, frame_in_link, link)
            if frame and frame.removeprefix("/") not in self._servo.robot.model.description.links:
                doubt = f"obstacle {brief(name)} stays where {brief(frame)} is now: only a link can carry it"
                self._process.warn("frame_locked", doubt)
        return obstacle_of(marker, self._orders.frame_in_base(frame, stamp))
