"""The obstacles that markers describe, as a state: the newest word on each name counts, in whatever order words come.

A marker that cannot be placed stays in the scene as a refusal, until it is replaced, deleted or can be placed.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...errors import CommandError, DlsError, brief
from ...model.collision import Carried, CollisionModel
from ...model.obstacles import MAX_OBSTACLES, MAX_SIZE
from ...model.poses import Matrix, quaternion_of, rigid
from ...model.shapes import Shape
from ...model.solids import Solid
from .orders import Orders

# Of visualization_msgs/Marker.
ADD, DELETE, DELETEALL = 0, 2, 3
CUBE, SPHERE, CYLINDER, TEXT = 1, 2, 3, 9

_MOST_MARKERS = 5000  # that are remembered, refused ones too; and as many deletions
_FURTHEST = 1e5  # m
_NAMED = 3  # refusals in a message


class Mark(NamedTuple):
    """What counts of a marker."""

    namespace: str
    id: int
    action: int
    type: int
    frame: str
    stamp: int  # ns; 0 is now
    is_locked: bool  # to its frame
    numbers: tuple[float, ...]  # the position, the quaternion as x y z w, and the scale


class Obstacles(NamedTuple):
    """The scene at one moment. Nothing in it changes afterwards."""

    shapes: dict[str, Shape]
    solids: dict[str, Solid | Carried]
    refusal: str  # why these are not all that is there, and the way out


_Moment = tuple[str, int | None]  # a frame, and a stamp or None for the newest
_Frame = tuple[str | None, Matrix]  # the link that carries it, if any; and the frame in that link, or in the base


class _Placed(NamedTuple):
    mark: Mark
    frame: tuple[str | None, bytes]
    shape: Shape
    solid: Solid | Carried


@dataclass(frozen=True, eq=False)
class Record:
    """All that a scene had heard at one moment, for any thread to read."""

    heard: Mapping[str, tuple[int, Mark]]
    deleted: Mapping[tuple[str, int | None], int]
    placed: Mapping[str, _Placed]
    loss: str

    def marks(self) -> Iterator[tuple[int, Mark]]:
        """With when each was sent. A scene that hears them as late ones is the same again."""
        for (namespace, number), sent in self.deleted.items():
            yield sent, Mark(namespace, number or 0, DELETEALL if number is None else DELETE, CUBE, "", 0, False, ())
        for name, (sent, mark) in self.heard.items():
            if name in self.placed and not mark.is_locked:  # its frame may no longer be where it was
                pose = self.placed[name].shape.shape_in_link
                numbers = (*pose[:3, 3].tolist(), *quaternion_of(pose), *mark.numbers[7:])
                mark = mark._replace(frame="", stamp=0, numbers=numbers)
            yield sent + 1, mark  # so that it beats its own message, if that is latched


def _shape_of(mark: Mark, link: str | None, frame: Matrix) -> Shape:
    """An ellipsoid or an elliptic cylinder gets the round shape that holds it."""
    position, turn, (x, y, z) = mark.numbers[:3], mark.numbers[3:7], mark.numbers[7:]
    if not (0.0 < x <= MAX_SIZE and 0.0 < y <= MAX_SIZE and 0.0 < z <= MAX_SIZE):
        raise CommandError(f"its size must be above 0 and at most {MAX_SIZE:g} m, got {brief((x, y, z))}")
    if not math.hypot(*position) < _FURTHEST:
        raise CommandError(f"its position must be finite and within {_FURTHEST:g} m, got {brief(position)}")
    pose = frame.dot(rigid(position, turn))
    if mark.type == SPHERE:
        return Shape(link or "", "sphere", (0.5 * max(x, y, z),), pose)
    if mark.type == CYLINDER:
        return Shape(link or "", "cylinder", (0.5 * max(x, y), z), pose)
    return Shape(link or "", "box", (x, y, z), pose)


class Scene:
    """`fixed` are the parameter file's obstacles, which no marker can change.

    `obstacles` is what `place` last found. `depends_on_frames` if a later `place` may differ with no new marker.
    `record` is replaced when there is more to remember.
    """

    def __init__(self, fixed: Mapping[str, Shape], model: CollisionModel, orders: Orders) -> None:
        self._model, self._orders = model, orders
        self._fixed = Obstacles(dict(fixed), {name: model.solid_for(name, shape) for name, shape in fixed.items()}, "")
        self.obstacles = self._fixed
        self._marks: dict[str, tuple[int, Mark]] = {}  # by name: when it was sent
        self._deleted: dict[tuple[str, int | None], int] = {}  # when; no id stands for a namespace, and "" for all
        self._placed: dict[str, _Placed] = {}
        self._loss, self.depends_on_frames = "", False
        self.record, self._has_news = Record({}, {}, {}, ""), False

    def hear(self, marks: Iterable[Mark], sent: int, may_be_late: bool) -> None:
        """One message, sent at this time by its sender's clock. If it `may_be_late`, it yields to those sent after it.

        Any other is the newest, whatever that clock says.
        """
        known, order = self._marks, sent if may_be_late else math.inf
        self._has_news = True
        for mark in marks:
            namespace, name = mark.namespace, f"{mark.namespace}/{mark.id}"
            if mark.action == DELETEALL:
                self._delete_all(namespace, sent, order)
            elif name in known and known[name][0] > order:
                continue
            elif mark.action == DELETE or (mark.action, mark.type) == (ADD, TEXT):  # a label is nothing solid
                known.pop(name, None)
                self._note_deletion((namespace, mark.id), sent, order)
            elif may_be_late and self._is_deleted_after(mark, sent):
                continue
            elif name in known or len(known) < _MOST_MARKERS:
                known[name] = sent, mark
            else:
                self.note_loss(f"more than {_MOST_MARKERS} markers came")

    def note_loss(self, cause: str) -> None:
        """Markers are missing, and nothing tells which. Only a scene that is sent anew is whole again."""
        self._loss = f"{cause}. Send DELETEALL with no namespace, and then the whole scene"
        self._has_news = True

    def inherit(self, marks: Iterable[tuple[int, Mark]], loss: str) -> Iterator[None]:
        """Another scene's record. Yields after each mark."""
        for sent, mark in marks:
            self.hear([mark], sent, True)
            yield
        self._loss = self._loss or loss

    def _is_deleted_after(self, mark: Mark, sent: int) -> bool:
        keys = (mark.namespace, mark.id), (mark.namespace, None), ("", None)
        return any(self._deleted.get(key, sent) > sent for key in keys)

    def _delete_all(self, namespace: str, sent: int, order: float) -> None:
        """As in RViz: those of exactly this namespace, or with none given of all."""
        for name, (since, mark) in list(self._marks.items()):
            if namespace in ("", mark.namespace) and since <= order:
                del self._marks[name]
        self._note_deletion((namespace, None), sent, order)
        self._loss = self._loss if namespace else ""

    def _note_deletion(self, key: tuple[str, int | None], sent: int, order: float) -> None:
        before = self._deleted.pop(key, sent)  # and put back last, so that the first is the oldest
        self._deleted[key] = before if before > order else sent
        if len(self._deleted) > _MOST_MARKERS:
            del self._deleted[next(iter(self._deleted))]

    def place(self) -> Iterator[None]:
        """Yields after each marker. What has not moved keeps its objects."""
        before, self._placed, self.depends_on_frames = self._placed, {}, False
        frames: dict[_Moment, _Frame | str] = {}  # or why it is refused
        doubts = {frame: self._orders.frames.doubt(frame) for frame in {m.frame for _, m in self._marks.values()}}
        refusals = []
        for name, (_, mark) in self._marks.items():
            try:
                self._check(name, mark, doubts[mark.frame])
                self._placed[name] = self._place(name, mark, before.get(name), frames)
            except DlsError as error:
                refusals.append((name, error))
            yield
        shapes = self._fixed.shapes | {name: each.shape for name, each in self._placed.items()}
        solids = self._fixed.solids | {name: each.solid for name, each in self._placed.items()}
        self.obstacles = Obstacles(shapes, solids, self._explain(refusals))
        if self._has_news or before.keys() != self._placed.keys():
            self.record, self._has_news = (
                Record(dict(self._marks), dict(self._deleted), self._placed, self._loss),
                False,
            )

    def _check(self, name: str, mark: Mark, doubt: str) -> None:
        if mark.action != ADD:
            raise CommandError(f"action {mark.action} is not add, delete or delete all")
        if mark.type not in (CUBE, SPHERE, CYLINDER):
            raise CommandError(f"marker type {mark.type} is not a cube, sphere or cylinder")
        if name in self._fixed.shapes:
            raise CommandError("an obstacle of the parameter file has that name")
        if len(self._fixed.shapes) + len(self._placed) >= MAX_OBSTACLES:
            raise CommandError(f"{MAX_OBSTACLES} obstacles are the most")
        if doubt:
            raise CommandError(doubt)

    def _place(self, name: str, mark: Mark, old: _Placed | None, frames: dict[_Moment, _Frame | str]) -> _Placed:
        """A marker that is not locked is placed once, by its frame at its stamp."""
        if old and (old.mark is mark or (mark.stamp and old.mark == mark)) and not mark.is_locked:
            return old
        key = mark.frame, None if mark.is_locked else mark.stamp
        if key not in frames:
            frames[key] = self._look_up(*key)
        if isinstance(found := frames[key], str):
            raise CommandError(found)
        link, frame = found
        where = link, frame.tobytes()
        if old and (old.mark.numbers, old.mark.type, old.frame) == (mark.numbers, mark.type, where):
            return _Placed(mark, where, old.shape, old.solid)
        shape = _shape_of(mark, link, frame)
        return _Placed(mark, where, shape, self._model.solid_for(name, shape))

    def _look_up(self, frame: str, stamp: int | None) -> _Frame | str:
        """With no stamp, for a marker that is locked to the frame."""
        orders = self._orders
        self.depends_on_frames |= stamp is None and not orders.frames.is_link(frame)
        try:
            return orders.frame_in_link(frame) if stamp is None else (None, orders.frame_in_base(frame, stamp))
        except DlsError as error:
            self.depends_on_frames = True
            return str(error)

    def _explain(self, refusals: list[tuple[str, DlsError]]) -> str:
        if self._loss or not refusals:
            return self._loss
        named = "; ".join(f"{brief(name)}: {error}" for name, error in refusals[:_NAMED])
        more = f" (and {len(refusals) - _NAMED} more)" if len(refusals) > _NAMED else ""
        return f"delete or replace the refused marker{'s' * (len(refusals) > 1)} {named}{more}"
