"""Keeps the kernel's shapes up to date."""

import heapq
import logging
import math
from collections.abc import Callable, Mapping, Set

import numpy as np

from ..errors import brief
from ..kernel import commands
from ..kernel.arm import Arm
from ..kernel.entries import entries
from ..kernel.guard.shapes.movers import Movers
from ..model.allowed import Allowed, may_touch, partners_of
from ..model.collision import Carried, CollisionModel
from ..model.obstacles import MAX_OBSTACLES, Obstacle
from ..model.robot import Robot
from ..model.solids import Solid, floor_at
from .motion import make_room
from .pair_table import AS_BEFORE, ESTIMATED, PairTable
from .settings import Settings
from .tools import shapes_with_tools

_FLOOR = 0  # its slot
_USUAL_SLOTS = 256  # a larger scene gets all at once
_ALL_SLOTS = MAX_OBSTACLES + 100  # with some for cameras
_NUDGE = 0.01  # m or rad
_NAMED = 3  # joints in a message
_UNPROTECTED = "not protected from collisions, so the arm does not move: "

_log = logging.getLogger("ros_dls_ik")


def _is_same(first: Obstacle, second: Obstacle) -> bool:
    """One that has a velocity is news each time that it is made."""
    a, b = first.shape, second.shape
    if a is b or a[:3] != b[:3] or a.index is not b.index or a.velocity != b.velocity or any(a.velocity or ()):
        return a is b
    return np.array_equal(a.shape_in_link, b.shape_in_link)


def _followed(before: Mapping[int, Solid], after: Mapping[int, Solid]) -> list[int]:
    """The slots whose speed is to be estimated. One that takes the very place of another was renamed, as voxels are."""
    slots = [slot for slot, solid in after.items() if solid.velocity is None and before[slot].velocity is None]
    slots = [slot for slot in slots if after[slot].form.kind == before[slot].form.kind]
    if len(before) < 2:
        return slots
    places = {solid.placement.tobytes(): slot for slot, solid in before.items()}
    return [slot for slot in slots if places.get(after[slot].placement.tobytes(), slot) == slot]


class Guard:
    """A fixed obstacle has a slot in the table of pairs.

    A change of tool, in what is carried, or in which joints are `unreported` makes a new table.
    `hinder` is told why what is in force cannot be kept, or "" once it can.
    """

    def __init__(
        self,
        robot: Robot,
        arm: Arm,
        settings: Settings,
        movers: Movers,
        unreported: Set[int],
        hinder: Callable[[str], None],
        first_table: Callable[..., PairTable] = PairTable,
    ) -> None:
        self._robot, self._arm, self._tool_offset = robot, arm, tuple(settings.tool_offset)
        self.model = shapes_with_tools(robot, self._tool_offset)
        self._movers, self._unreported, self._hinder = movers, unreported, hinder
        self.obstacles: Mapping[str, Solid | Carried] = {}
        self.allowed: Allowed = frozenset()
        self._partners: dict[str, frozenset[str]] = {}  # the same, by each name
        self._given: dict[str, Obstacle] = {}
        self._sources: dict[str, Mapping[str, Solid | Carried]] = {}
        self._doubts: dict[str, str] = {}  # by source
        self._lacks_shapes, self._said_pair = "", -1
        self._slots: dict[str, int] = {}
        self._carried: dict[str, Carried] = {}  # as they were laid out
        self._free: list[int] = []  # a heap: low slots keep the pair count low
        self._used, self._room = _FLOOR + 1, 0  # slots that ever were in use, and that the table has
        self._self_collision, self._floor = False, -math.inf
        self._lay_out(first_table)

    def prepare(self, settings: Settings) -> CollisionModel:
        """Check settings, and do the slow part of `configure`. Any thread may call this."""
        # After a pickle the cache would make an equal model anew, and that would cost the table and its distances.
        offset = tuple(settings.tool_offset)
        model = self.model if offset == self._tool_offset else shapes_with_tools(self._robot, offset)
        if settings.self_collision:
            model.require_self_pairs()
        return model

    def configure(self, settings: Settings) -> None:
        model, self._tool_offset = self.prepare(settings), tuple(settings.tool_offset)
        if model is not self.model:
            self.model = model
            self._lay_out()
        if settings.self_collision != self._self_collision:
            self._self_collision = settings.self_collision
            self._choose_own()
        if (floor := settings.floor) != self._floor:
            self._floor = floor
            self._fill_slots({_FLOOR: floor_at(floor) if math.isfinite(floor) else None})
        self._sum_up()

    def set_unreported(self, sources: Set[int]) -> None:
        self._unreported = sources
        if self.table.contacts.is_unplaced.any():
            self._lay_out()
            self._sum_up()

    def set_obstacles(self, obstacles: Mapping[str, Obstacle]) -> None:
        before, self._given = self._given, dict(obstacles)
        self.place(
            {
                name: self.obstacles[name]
                if name in before and name in self.obstacles and _is_same(before[name], obstacle)
                else self.model.solid_for(name, obstacle.shape)
                for name, obstacle in obstacles.items()
            }
        )

    def place(self, obstacles: Mapping[str, Solid | Carried], source: str = "") -> None:
        """All of one source's obstacles, at once. An object that was among its last ones too costs nothing."""
        before, self._sources[source] = self._sources.get(source, {}), obstacles
        changed = {name: each for name, each in obstacles.items() if each is not before.get(name)}
        if not (gone := before.keys() - obstacles.keys()) and not changed:
            return
        self.obstacles = {name: each for part in self._sources.values() for name, each in part.items()}
        fixed = {name: each for name, each in changed.items() if isinstance(each, Solid) and not each.is_empty}
        freed = self._slots.keys() & (gone | changed.keys() - fixed.keys())
        slots: dict[int, Solid | None] = {self._slots.pop(name): None for name in freed}
        for slot in slots:
            heapq.heappush(self._free, slot)
        for name, solid in fixed.items():
            if name not in self._slots:
                self._slots[name] = heapq.heappop(self._free) if self._free else self._used
                self._used = max(self._used, self._slots[name] + 1)
            slots[self._slots[name]] = solid
        moved = {name: each for name, each in changed.items() if isinstance(each, Carried) and not each.solid.is_empty}
        is_put_down = self._carried.keys() & (gone | changed.keys() - moved.keys())
        if self._used > self._room or is_put_down or not all(map(self._nudge, moved, moved.values())):
            self._lay_out()
        self._fill_slots(slots)
        self._sum_up()

    def doubt_scene(self, why: str, source: str = "") -> None:
        """Hold the arm, as this source's obstacles are not all that is there; "" once they are."""
        if why != self._doubts.get(source, ""):
            self._doubts[source] = why
            self._review()

    def allow(self, allowed: Allowed) -> None:
        if allowed is self.allowed or allowed == self.allowed:
            return
        names, table = {name for pair in allowed ^ self.allowed for name in pair}, self.table
        self.allowed, self._partners = allowed, partners_of(allowed)
        self._choose_own()
        self._choose(
            {slot: each for slot, each in enumerate(table.solids[table.first_slot :]) if each and each.name in names}
        )
        self._sum_up()

    def nearest_pair(self) -> tuple[str, str] | None:
        """Of the last step."""
        contacts = self.table.contacts
        if contacts.doubtful_pair != self._said_pair:
            if self._said_pair < 0:
                _log.warning(self.doubt_of_links())
            self._said_pair = contacts.doubtful_pair
        return self.table.names(contacts.nearest_pair) if contacts.nearest_pair >= 0 else None

    def holding(self, source: int, is_upward: bool) -> tuple[str, str] | None:
        """The pair that set this end of a joint's free range on the last step."""
        pair = self._movers.held_by[source, int(is_upward)] if self._arm.guards_collisions else -1
        return self.table.names(pair) if 0 <= pair < self.table.contacts.pair_count else None

    def doubt_of_links(self) -> str:
        """Why the last step held the arm for joints that were not reported, or "" if it did not."""
        if (pair := self.table.contacts.doubtful_pair) < 0:
            return ""
        table, kinematics = self.table, self._robot.model.kinematics
        sources = {
            each for shape in table.contacts.pairs[pair] for each in kinematics.sources_moving(table.links[shape])
        }
        names = [brief(kinematics.sources[source]) for source in sorted(sources & self._unreported)]
        joints = ", ".join(names[:_NAMED]) + (f" and {len(names) - _NAMED} more" if len(names) > _NAMED else "")
        links = " may be touching ".join(map(brief, table.names(pair)))
        return f"{_UNPROTECTED}{links}, as the position of {joints} was never reported"

    def forget_distances(self) -> None:
        """For an arm that may now be anywhere."""
        pairs = np.arange(self.table.contacts.pair_count)
        self.table.forget(pairs[self.table.is_checked(pairs)], True)
        self.table.contacts.doubtful_pair = -1
        self._sum_up()

    def measure(self) -> int:
        """Measure what is near, where the arm is estimated to be. Returns the status flags of that."""
        entries().intervene(self._arm, commands.MEASURE, 0)
        return self.table.contacts.status

    def _sum_up(self) -> None:
        """After any change, and before the next step."""
        table, contacts = self.table, self.table.contacts
        count = table.first_slot_pair + table.width * (1 + max(self._slots.values(), default=_FLOOR))
        before, contacts.pair_count = contacts.pair_count, count
        entries().intervene(self._arm, commands.CHANGE_SHAPES, max(before, count))
        self._arm.guards_collisions = bool(self._self_collision or self.obstacles or math.isfinite(self._floor))
        if table.has_new_items and self._arm.state.has_started:  # the first search of a tree is no work for a step
            self.measure()
        table.has_new_items = False
        self._review()

    def _review(self) -> None:
        why = self.model.why_unprotected(self._self_collision, self._floor, self.obstacles.values())
        if why and why != self._lacks_shapes:
            _log.warning(f"{_UNPROTECTED}{why}")
        self._lacks_shapes, why = why, why or next(filter(None, self._doubts.values()), "")
        self._hinder(why and f"{_UNPROTECTED}{why}")

    def _nudge(self, name: str, moved: Carried) -> bool:
        """A carried object that is sent again with a little noise keeps its place in the table. False for any other."""
        laid, form = self._carried.get(name), moved.solid.form
        if laid is None or (laid.link, *laid.solid.form[:3]) != (moved.link, *form[:3]):
            return False
        shape = len(self.model.solids) + list(self._carried).index(name)
        if (
            np.abs(laid.solid.placement - moved.solid.placement).max() > _NUDGE
            or self.table.contacts.is_unplaced[shape]
        ):
            return False
        link_in_node = self._robot.model.kinematics.attachments[moved.link][1]
        self.table.write_shapes({shape: moved.solid._replace(placement=link_in_node @ moved.solid.placement)}, {})
        return True

    def _lay_out(self, new_table: Callable[..., PairTable] = PairTable) -> None:
        carried = ((name, each) for name, each in self.obstacles.items() if isinstance(each, Carried))
        self._carried = {name: each for name, each in carried if not each.solid.is_empty}
        fixed = {slot: solid for name, slot in self._slots.items() if isinstance(solid := self.obstacles[name], Solid)}
        if self._used > self._room:
            self._room = _USUAL_SLOTS if self._used <= _USUAL_SLOTS else max(_ALL_SLOTS, self._used)
            make_room(self._movers, self._room)
            before = {}
        else:
            before = {slot: each for slot, each in enumerate(self.table.solids[self.table.first_slot :]) if each}
        table = new_table(self._robot, self.model, [*self._carried.values()], self._unreported, self._room)
        self.table: PairTable = table
        for probe in self._arm.stop.probes:
            probe.tree.placed = len(probe.tree.parent)
        self._movers.first_slot = table.first_slot
        table.contacts.attach("movers", self._movers)
        self._arm.problem.attach("rows", table.rows)
        self._arm.stop.attach("rows", table.rows)
        self._arm.attach("contacts", table.contacts)
        self._choose_own()
        shapes = {table.first_slot + slot: solid for slot, solid in before.items()}
        table.write_shapes(shapes, dict.fromkeys(shapes, AS_BEFORE))  # what moves goes on moving
        self._choose(before)
        floor = floor_at(self._floor) if math.isfinite(self._floor) else None
        self._fill_slots(dict.fromkeys(before) | fixed | {_FLOOR: floor})

    def _choose_own(self) -> None:
        """Which pairs of the robot and what it carries are checked."""
        table = self.table
        pairs = np.arange(table.first_slot_pair)
        wanted = (pairs >= table.own_pairs) | self._self_collision
        if self.allowed:
            wanted &= ~np.array([may_touch(self.allowed, *table.solids_of(pair)) for pair in pairs.tolist()], bool)
        table.choose(pairs, wanted)

    def _choose(self, slots: Mapping[int, Solid]) -> None:
        """Likewise, of these slots' pairs."""
        table = self.table
        partners = [self._partners.get(solid.name, frozenset()) for solid in slots.values()]
        rows = {names: [names.isdisjoint((own.name, *own.aliases)) for own in table.moving] for names in set(partners)}
        is_checked = np.array([rows[names] for names in partners], bool)
        if _FLOOR in slots:
            is_checked[list(slots).index(_FLOOR)] &= ~table.rolls
        table.choose(table.pairs_of(list(slots)), is_checked.ravel())

    def _fill_slots(self, slots: Mapping[int, Solid | None]) -> None:
        """All in one go: one by one, a scene in which everything has moved would hold up several ticks."""
        table, first = self.table, self.table.first_slot
        changed = {slot: solid for slot, solid in slots.items() if solid is not table.solids[first + slot]}
        before = {slot: old for slot in changed if (old := table.solids[first + slot])}
        kept = {slot: solid for slot, old in before.items() if (solid := changed[slot]) and solid.name == old.name}
        table.write_shapes(
            {first + slot: solid for slot, solid in changed.items()},
            {first + slot: ESTIMATED for slot in _followed(before, kept)},
        )
        if len(kept) < len(changed):
            table.forget(table.pairs_of([*changed.keys() - kept.keys()]), False)
            self._choose({slot: solid for slot, solid in changed.items() if solid and slot not in kept})
