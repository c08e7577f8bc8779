"""Obstacles from the parameter file and from `~/obstacles`, and the pairs that may touch."""

import itertools
import re
from collections import OrderedDict, deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.qos import DurabilityPolicy, QoSProfile
from visualization_msgs.msg import MarkerArray

from ...control.compounds import obstacle_from_entry
from ...control.servo import Servo
from ...control.supervision.orders import Orders
from ...control.supervision.scene import Mark, Record, Scene
from ...control.supervision.timeouts import Deadlines
from ...errors import CommandError, DlsError, SettingError, brief
from ...model.allowed import Allowed, read_contacts
from ...model.obstacles import check_carrier, check_obstacles
from ...model.shapes import Shape
from ...ros.handles import LATCHED, Inbox, age_of, best_effort, latched
from ...ros.markers import Markers, write_markers
from ...ros.parameters import group_of
from ...ros.process import Process

_FIXED = ParameterDescriptor(read_only=True, dynamic_typing=True)
_MARKER = re.compile(r".*/-?\d+")
_DEPTH = 1000  # messages
_LOOK = 0.0015  # s between looks for messages, at least
_FOLLOW = 0.015  # s between looks at the frames that markers follow or wait for
_SHOW = 0.1  # s between two messages on `~/known_obstacles`
_SHARE, _LONGEST = 0.5, 0.01  # of the time since the last tick that reading may take, and at most in s
_LATCHED_WITHIN = 2.0  # s; the publisher may have nothing to say


class _Message(NamedTuple):
    sent: int  # ns, by the sender's clock
    arrival: int  # ns of system time
    data: bytes
    may_be_late: bool


class ObstacleInput:
    """Messages are read after a tick's command has left, only so much at a time. The servo gets each scene whole."""

    def __init__(
        self, process: Process, servo: Servo, orders: Orders, contacts: Sequence[str], deadlines: Deadlines
    ) -> None:
        self._monotonic, self._behind_after = process.machine.monotonic, deadlines.scene_behind_after
        self._servo, self._frames, node = servo, orders.frames, process.node
        entries: dict[str, dict[str, Any]] = {}
        for key, value in group_of(node, "obstacles").items():
            name, _, field = key.rpartition(".")
            entries.setdefault(name, {})[field] = value
            node.declare_parameter(f"obstacles.{key}", value, _FIXED)  # so that a dump of the parameters has them
        fixed = {}
        for name, entry in entries.items():
            try:
                fixed[name] = obstacle = obstacle_from_entry(entry)
                check_carrier(servo.robot, obstacle.link or servo.robot.base)
            except DlsError as error:
                raise SettingError(f"obstacle {brief(name)}: {error}") from None
        check_obstacles(fixed, servo.robot)
        self._guard = servo.core.guarded()
        self._scene = Scene({name: each.shape for name, each in fixed.items()}, self._guard.model, orders)
        self._publisher = node.create_publisher(MarkerArray, "~/known_obstacles", LATCHED)
        self._legacies: deque[Iterator[None]] = deque()
        self._heard: OrderedDict[tuple[int, int], None] = OrderedDict()
        self._shown: dict[str, Shape] | None = None
        self._namesakes, self._is_behind = self._frames.namesakes, False
        self._now = self._looked_at = self._follow_at = self._show_at = self._waiting_since = self._monotonic()
        self._guard.place(self._scene.obstacles.solids)
        self._show()
        # No marker can have come yet, so at first any is taken on trust.
        self._named = {name for entry in contacts for name in entry.split() if _MARKER.fullmatch(name)}
        self.allow(self.read_contacts(contacts))
        # No one kind of subscription both connects to every publisher and gets what was latched.
        kinds = latched(_DEPTH), QoSProfile(depth=_DEPTH), best_effort(_DEPTH)
        self._inboxes = [Inbox(node, MarkerArray, "~/obstacles", qos) for qos in kinds]
        self._work = itertools.chain(self._await_latched(node), self._keep_up())
        self.take(self._now)

    @property
    def record(self) -> Record:
        return self._scene.record

    def inherit(self, marks: Sequence[tuple[int, Mark]], loss: str) -> None:
        """From any thread."""
        self._legacies.append(self._scene.inherit(marks, loss))

    def take(self, now: float) -> None:
        until = self._monotonic() + min(_SHARE * (now - self._now), _LONGEST)
        self._now = now
        self._guard.allow(self._allowed)
        while is_busy := next(self._work):
            if self._monotonic() >= until:
                break
        if is_busy and now - self._waiting_since > self._behind_after:
            self._is_behind = True
            self._guard.doubt_scene("obstacles come faster than they can be read. Send fewer, or less often")

    def _await_latched(self, node: Any) -> Iterator[bool]:
        """A sender that is already streaming must not move the arm before the scene has come."""
        inbox, until = self._inboxes[0], self._now + _LATCHED_WITHIN
        kinds = {each.qos_profile.durability for each in node.get_publishers_info_by_topic(inbox.topic)}
        while DurabilityPolicy.TRANSIENT_LOCAL in kinds and self._now < until and not inbox.wait(0.0):
            self._guard.doubt_scene(f"waiting for the latched scene on {inbox.topic}")
            self._waiting_since, self._is_behind = self._now, True  # so that the doubt is settled afterwards
            yield False

    def _keep_up(self) -> Iterator[bool]:
        """Yields True after each piece of work, and False while there is none."""
        scene = self._scene
        while True:
            now, messages, namesakes = self._now, self._take_messages(), self._frames.namesakes
            waited = max((age_of(message.arrival) for message in messages), default=0.0)
            # No longer than since the last look: some middleware gives the sender's time for the arrival.
            self._waiting_since, self._looked_at = max(now - max(waited, 0.0), self._looked_at), now
            frames_may_differ = (scene.depends_on_frames and now >= self._follow_at) or namesakes is not self._namesakes
            legacy = self._legacies.popleft() if self._legacies else ()
            if messages or legacy or frames_may_differ or self._is_behind:
                self._namesakes, self._follow_at, self._is_behind = namesakes, now + _FOLLOW, False
                for _ in itertools.chain(legacy, self._read(messages), scene.place()):
                    yield True
                self._guard.place(scene.obstacles.solids)
                if not self._is_behind:
                    self._guard.doubt_scene(scene.obstacles.refusal)
            if self._now >= self._show_at and self._shown is not scene.obstacles.shapes:
                self._show()
            while self._now < now + _LOOK:
                yield False

    def _take_messages(self) -> list[_Message]:
        """Only a reliable subscription can bring an old message: one that was latched, or lost at first try."""
        messages = []
        for inbox in self._inboxes:
            taken = inbox.take_stamped()
            messages += [_Message(sent, came, data, inbox is not self._inboxes[-1]) for data, came, sent in taken]
            if len(taken) == _DEPTH:
                self._scene.note_loss(f"more than {_DEPTH} messages waited on {inbox.topic}, so some were lost")
        return messages

    def _read(self, messages: list[_Message]) -> Iterator[None]:
        """Each message once, and none that a newer one replaces."""
        news: list[tuple[_Message, Markers]] = []
        by_size: dict[int, Markers] = {}
        for message in sorted(messages, key=lambda each: (-each.sent, each.may_be_late)):
            size = len(message.data)
            if (message.sent, size) in self._heard:
                continue
            self._heard[message.sent, size] = None
            if len(self._heard) > len(self._inboxes) * _DEPTH:
                self._heard.popitem(last=False)
            yield
            if not (size in by_size and by_size[size].replaces(message.data)):
                markers = Markers(message.data)
                yield from markers.read()
                by_size[size] = markers
                news.append((message, markers))
        for message, markers in reversed(news):
            self._scene.hear(markers.marks, message.sent, message.may_be_late)
            if markers.problem:
                self._scene.note_loss(f"obstacles cannot be read, as {markers.problem}")
            yield

    def _show(self) -> None:
        shown, self._shown = self._shown, self._scene.obstacles.shapes
        if shown is None or [*map(id, shown.values())] != [*map(id, self._shown.values())]:
            self._publisher.publish(write_markers(self._shown, self._servo.robot.base, self._frames.prefix))
            self._show_at = self._now + _SHOW

    def read_contacts(self, entries: Sequence[str]) -> Allowed:
        """From the parameter, in any thread. A name that is in force stays valid, even if its obstacle has gone."""
        pairs = [entry.split() for entry in entries if entry.strip()]
        try:
            return read_contacts(pairs, self._servo.robot, [*self._guard.obstacles, *self._named])
        except CommandError as error:
            raise SettingError(f"allowed_contacts: {error}") from None

    def allow(self, allowed: Allowed) -> None:
        self._named = {name for pair in allowed for name in pair}
        self._allowed = allowed
