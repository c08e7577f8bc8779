"""The world that MoveIt's messages have told, as parts and as pairs that may touch."""

import math
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from ....errors import DlsError, brief
from ....model.allowed import Allowed
from ...servo import Servo
from ...supervision.orders import Orders
from ..parts import Frame, Lookups, Parts, pose_of
from .things import Thing, part_of
from .update import Update
from .world import NOTHING, Editor, World, with_loss

_REORDERED = 5.0  # s within which a message that was sent earlier may still come


class _Entry(NamedTuple):
    sent: int
    heard: float
    news: Update | World | str  # a message, another servo's world, or why messages were lost
    before: World


class PlanningScene:
    """`allowed` and `doubt` are what `place` last found."""

    def __init__(self, servo: Servo, orders: Orders) -> None:
        self._servo, self._orders = servo, orders
        self.world, self.doubt = NOTHING, ""
        self.allowed: Allowed = frozenset()
        self._journal: deque[_Entry] = deque()
        self._inherited_at = -math.inf  # when the last message in another servo's world was sent
        self._placed: dict[tuple[str, str], tuple[Thing, Frame, Parts]] = {}  # by name and link
        self._allowed_by: tuple = ()

    def has(self, name: str) -> bool:
        return name in self.world.standing or name in self.world.attached

    def hear(self, news: Update | World | str, sent: int, may_be_late: bool, now: float) -> Iterator[None]:
        """A difference depends on all before it. So if one `may_be_late`, those sent after it are applied again."""
        if isinstance(news, World):
            self._inherited_at = sent
        elif may_be_late and sent <= self._inherited_at:
            return
        journal, later = self._journal, [_Entry(sent, now, news, self.world)]
        while may_be_late and journal and journal[-1].sent > sent:
            later.insert(1, journal.pop())
        while journal and journal[0].heard < now - _REORDERED:
            journal.popleft()
        world = later[:2][-1].before
        for entry in later:
            journal.append(entry._replace(before=world))
            if isinstance(entry.news, Update):
                editor = self._edit(world, Lookups(self._orders))
                yield from editor.apply(entry.news)
                world = editor.world._replace(sent=entry.sent)
            else:
                world = entry.news if isinstance(entry.news, World) else with_loss(world, entry.news)
        self.world = world

    def _edit(self, world: World, lookups: Lookups) -> Editor:
        return Editor(world, self._servo.robot, self._orders.frames, lookups)

    def place(self, lookups: Lookups) -> Iterator[tuple[str, Parts | str] | None]:
        """Each name, with its parts or why it is refused; and None after other work."""
        editor, before, self._placed = self._edit(self.world, lookups), self._placed, {}
        found: dict[str, Parts | str] = {}
        for name, thing in editor.settle():
            parts = thing if isinstance(thing, str) else self._parts_of(name, thing, before, lookups)
            attached = found.get(name, ())
            found[name] = (
                parts if isinstance(parts, str) else attached if isinstance(attached, str) else attached + parts
            )
            yield None
        if editor.world != self.world:
            self.world = editor.world
        yield from found.items()
        yield from self._find_allowed()
        self.doubt = self.world.loss or self._excess()

    def _parts_of(self, name: str, thing: Thing, before: dict, lookups: Lookups) -> Parts | str:
        try:
            frame = lookups.find("" if thing.link else thing.frame, None)
            placed = before.pop((name, thing.link), None)
            if placed is None or placed[:2] != (thing, frame):
                pose = frame.pose.dot(pose_of(thing.pose))
                placed = thing, frame, tuple(part_of(piece, thing.link, pose) for piece in thing.pieces)
        except DlsError as error:
            return str(error)
        self._placed[name, thing.link] = placed
        return placed[2]

    def _find_allowed(self) -> Iterator[None]:
        """Only among the links and MoveIt's own objects: a default in its matrix says nothing of what else is here."""
        world, links = self.world, self._servo.robot.model.description.links
        touching = {name: (thing.link, *thing.touch_links) for name, thing in world.attached.items()}
        has_floor = math.isfinite(self._servo.settings.floor)
        if (reasons := (world.matrix, world.standing.keys(), touching, has_floor)) == self._allowed_by:
            return
        matrix, movers = world.matrix, dict.fromkeys([*links, *touching])
        names = movers | dict.fromkeys(world.standing)
        mentioned = [name for name in matrix.places | matrix.defaults if name in names]
        pairs = {frozenset((name, link)) for name, touched in touching.items() for link in touched if link in links}
        for first in movers:
            for second in names if matrix.defaults.get(first) else mentioned:
                if matrix.allows(first, second):
                    pairs.add(frozenset((first, second)))
                yield
        # An object that is named so would take the servo's own floor along.
        allowed = (pair for pair in pairs if len(pair) == 2 and not (has_floor and "floor" in pair))
        self.allowed, self._allowed_by = frozenset(allowed), reasons

    def _excess(self) -> str:
        """A link's padding is kept if the clearance is as large."""
        links, clearance = self._servo.robot.model.description.links, self._servo.settings.clearance
        for link, scale in self.world.scales.items():
            if link in links and not scale <= 1.0:
                return f"the planning scene scales link {brief(link)} by {scale:g}. Use padding instead"
        for link, padding in self.world.paddings.items():
            if link in links and not padding <= clearance:
                return f"the planning scene pads link {brief(link)} by {padding:g} m. Raise clearance to that"
        return ""
