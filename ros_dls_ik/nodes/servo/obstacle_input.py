"""Obstacles from the parameter file, `~/obstacles` and `~/planning_scene`, and the pairs that may touch."""

import itertools
import math
import re
from collections import deque
from collections.abc import Iterator, Sequence

from visualization_msgs.msg import MarkerArray

from ...control.scene.builds import Submit
from ...control.scene.marks import Mark, Record
from ...control.scene.moveit.update import Update
from ...control.scene.moveit.world import World
from ...control.scene.recipes import Recipe
from ...control.scene.scene import Scene, name_of
from ...control.servo import Servo
from ...control.supervision.orders import Orders
from ...control.supervision.timeouts import Deadlines
from ...errors import CommandError, SettingError
from ...model.allowed import Allowed, read_contacts
from ...ros.handles import age_of
from ...ros.marker_reader import Markers
from ...ros.obstacle_parameters import read_obstacles
from ...ros.planning_scene_reader import read_planning_scene
from ...ros.process import Process
from .obstacle_output import ObstacleOutput
from .scene_inbox import Message, SceneInbox

_MARKER = re.compile(r".*/-?\d+")
_CLOUD = "points/"  # how a camera's name begins
_LOOK = 0.0015  # s between looks for messages, at least
_FOLLOW = 0.015  # s between looks at the frames that obstacles follow or wait for
_SHARE, _LONGEST = 0.5, 0.01  # of the time since the last tick that reading may take, and at most in s
_LATCHED_WITHIN = 2.0  # s; the publisher may have nothing to say
_BEHIND = "obstacles come faster than they can be read. Send fewer, or less often"


class ObstacleInput:
    """Messages are read after a tick's command has left, only so much at a time. The servo gets each scene whole."""

    def __init__(
        self,
        process: Process,
        servo: Servo,
        orders: Orders,
        contacts: Sequence[str],
        deadlines: Deadlines,
        submit: Submit,
    ) -> None:
        self._monotonic, self._behind_after = process.machine.monotonic, deadlines.scene_behind_after
        self._servo, self._frames, self._guard, node = servo, orders.frames, servo.core.guarded(), process.node
        fixed = {name: each.shape for name, each in read_obstacles(node, servo.robot).items()}
        self._scene = scene = Scene(fixed, servo, orders, submit)
        self._guard.place(scene.obstacles.solids)
        self.output = ObstacleOutput(process, self._frames.base, self._frames.prefix, scene.obstacles.shapes)
        self._chores: deque[Iterator[None]] = deque()
        self._namesakes, self._settings, self._doubt = self._frames.namesakes, servo.settings, ""
        self._now = self._looked_at = self._follow_at = self._monotonic()
        self._waiting_since = math.inf  # of the oldest message that is being read
        self._is_behind = False  # until a look has been in time again
        self._markers, self._moveit = SceneInbox(node, MarkerArray, "~/obstacles", scene.marks.note_loss), None
        try:
            from moveit_msgs.msg import PlanningScene
        except ImportError:
            pass
        else:
            self._moveit = SceneInbox(node, PlanningScene, "~/planning_scene", self._note_lost_scene)
        # Nothing can have come yet, so at first a marker's name is taken on trust, and with MoveIt any.
        names = {name for entry in contacts for name in entry.split()}
        self._named = {name for name in names if _MARKER.fullmatch(name)}
        known = {*fixed, *self._named, "floor", *servo.robot.model.description.links}
        if self._moveit and (unknown := {name for name in names - known if not name.startswith(_CLOUD)}):
            process.log.warning(f"allowed_contacts: {', '.join(sorted(unknown))} must come from the planning scene")
            self._named |= unknown
        self.allow(self.read_contacts(contacts))
        self._allowed_by: tuple[Allowed, Allowed] = (frozenset(), frozenset())
        self._allow(scene.moveit.allowed)
        self._work = itertools.chain(self._await_latched(), self._keep_up())
        self.take(self._now)

    @property
    def record(self) -> tuple[Record, World]:
        return self._scene.marks.record, self._scene.moveit.world

    def inherit(self, marks: Sequence[tuple[int, Mark]], loss: str, world: World) -> None:
        """From any thread."""
        legacy = self._scene.moveit.hear(world, world.sent, True, self._now) if world.sent else ()
        self._chores.append(itertools.chain(self._scene.marks.inherit(marks, loss), legacy))

    def take(self, now: float) -> None:
        began, before, self._now = self._monotonic(), self._now, now
        if self._allowed is not self._allowed_by[0]:
            self._allow(self._allowed_by[1])
        while next(self._work) and self._monotonic() < began + min(_SHARE * (now - before), _LONGEST):
            pass
        since = min(self._waiting_since, self._scene.readiness.owed_since)
        is_behind = self._is_behind or now - since > self._behind_after
        self._guard.doubt_scene(self._doubt or (_BEHIND if is_behind else ""))

    def _allow(self, by_moveit: Allowed) -> None:
        if (given := self._allowed) is not self._allowed_by[0] or by_moveit is not self._allowed_by[1]:
            self._allowed_by = given, by_moveit
            self._guard.allow(given | by_moveit)

    def _await_latched(self) -> Iterator[bool]:
        """A sender that is already streaming must not move the arm before the scene has come."""
        until = self._now + _LATCHED_WITHIN
        for inbox in filter(None, [self._markers, self._moveit]):
            if inbox.was_latched:
                self._doubt = f"waiting for the latched scene on {inbox.topic}"
                while self._now < until and not inbox.has_latched():
                    yield False
        self._chores.append(iter(()))  # so that the doubt is settled

    def _keep_up(self) -> Iterator[bool]:
        """Yields True after each piece of work, and False while there is none."""
        while True:
            began = self._now
            for _ in self._look():
                yield True
            while self._now < began + _LOOK:
                yield False

    def _look(self) -> Iterator[None]:
        scene, now, looked_at, self._looked_at = self._scene, self._now, self._looked_at, self._now
        markers = yield from self._markers.take()
        scenes = (yield from self._moveit.take()) if self._moveit else []
        namesakes, settings = self._frames.namesakes, self._servo.settings
        has_news = bool(markers or scenes or self._chores or scene.builds.has_news)
        has_news |= namesakes is not self._namesakes or settings is not self._settings
        if not has_news and now >= self._follow_at:
            self._follow_at = now + _FOLLOW
            for has_moved in scene.lookups.look_again():
                has_news |= has_moved
                yield
        if has_news:
            waited = max((age_of(message.arrival) for message in markers + scenes), default=0.0)
            # No longer than since the last look: some middleware gives the sender's time for the arrival.
            self._waiting_since = max(now - max(waited, 0.0), looked_at)
            self._namesakes, self._settings, self._follow_at = namesakes, settings, now + _FOLLOW
            while self._chores:
                yield from self._chores.popleft()
            yield from self._read_markers(markers)
            yield from self._read_scenes(scenes)
            yield from scene.place(self._waiting_since)
            yield
            self._guard.place(scene.obstacles.solids)
            self._allow(scene.moveit.allowed)
            self._doubt = scene.obstacles.refusal
            self.output.show(scene.obstacles.shapes)
        self._is_behind, self._waiting_since = self._now - self._waiting_since > self._behind_after, math.inf

    def _read_markers(self, messages: list[Message]) -> Iterator[None]:
        """None that a newer one replaces."""
        news: list[tuple[Message, Markers]] = []
        by_size: dict[int, Markers] = {}
        for message in reversed(messages):
            newer = by_size.get(len(message.data))
            if not (newer and (yield from newer.replaces(message.data))):
                markers = by_size[len(message.data)] = Markers(message.data)
                yield from markers.read()
                news.append((message, markers))
            yield
        for message, markers in reversed(news):
            yield from self._scene.marks.hear(markers.marks, message.sent, message.may_be_late)
            self._scene.builds.retry(mark.content for mark in markers.marks if isinstance(mark.content, Recipe))
            if markers.problem:
                self._scene.marks.note_loss(f"obstacles cannot be read, as {markers.problem}")

    def _read_scenes(self, messages: list[Message]) -> Iterator[None]:
        news: Update | str
        for message in messages:
            try:
                news = yield from read_planning_scene(message.data)
                self._scene.builds.retry(news.recipes())
            except CommandError as error:
                news = f"a planning scene cannot be read, as {error}"
            yield from self._scene.moveit.hear(news, message.sent, message.may_be_late, self._now)

    def _note_lost_scene(self, cause: str) -> None:
        moveit = self._scene.moveit
        self._chores.append(moveit.hear(cause, moveit.world.sent, False, self._now))

    def read_contacts(self, entries: Sequence[str]) -> Allowed:
        """From the parameter, in any thread. A name that is in force stays valid, even if its obstacle has gone."""
        pairs = [entry.split() for entry in entries if entry.strip()]
        clouds = [name for pair in pairs for name in pair if name.startswith(_CLOUD)]
        placed = [key for key in self._guard.obstacles if key == name_of(key)]
        try:
            return read_contacts(pairs, self._servo.robot, [*placed, *self._named, *clouds])
        except CommandError as error:
            raise SettingError(f"allowed_contacts: {error}") from None

    def allow(self, allowed: Allowed) -> None:
        self._named = {name for pair in allowed for name in pair}
        self._allowed = allowed
