"""What markers have said, as a state: the newest word on each name counts, in whatever order words come."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...errors import CommandError, DlsError, brief
from ..supervision.frames import Frames
from .parts import Frame, Lookups, Numbers, Part, Parts, check_size, numbers_of, pose_of
from .recipes import Recipe

# Of visualization_msgs/Marker.
ADD, DELETE, DELETEALL = 0, 2, 3
CUBE, SPHERE, CYLINDER, CUBE_LIST, SPHERE_LIST, POINTS, TEXT, MESH_RESOURCE, TRIANGLE_LIST = 1, 2, 3, *range(6, 12)
LISTS = {CUBE_LIST: "cubes", SPHERE_LIST: "balls", POINTS: "balls", TRIANGLE_LIST: "triangles"}

_MOST_MARKERS = 5000  # that are remembered, refused ones too; and as many deletions


class Mark(NamedTuple):
    """What counts of a marker."""

    namespace: str
    id: int
    action: int
    type: int
    frame: str
    stamp: int  # ns; 0 is now
    is_locked: bool  # to its frame
    numbers: Numbers  # the position, the quaternion as x y z w, and the scale
    content: Recipe | str | None = None  # of a mesh or a list that is not empty, or why that cannot be read


class _Placed(NamedTuple):
    mark: Mark
    frame: Frame
    parts: Parts


@dataclass(frozen=True, eq=False)
class Record:
    """All that had been heard at one moment, for any thread to read."""

    heard: Mapping[str, tuple[int, Mark]]
    deleted: Mapping[tuple[str, int | None], int]
    placed: Mapping[str, _Placed]
    loss: str

    def marks(self) -> Iterator[tuple[int, Mark]]:
        """With when each was sent. Whoever hears them as late ones is in the same state again."""
        for (namespace, number), sent in self.deleted.items():
            yield sent, Mark(namespace, number or 0, DELETEALL if number is None else DELETE, CUBE, "", 0, False, ())
        for name, (sent, mark) in self.heard.items():
            placed = self.placed.get(name)
            if placed and placed.parts and not mark.is_locked:  # its frame may no longer be where it was
                mark = mark._replace(frame="", stamp=0, numbers=numbers_of(placed.parts[0].pose) + mark.numbers[7:])
            yield sent + 1, mark  # so that it beats its own message, if that is latched


def _check_content(recipe: Recipe) -> None:
    if recipe.form in ("cubes", "balls"):
        is_round = recipe.form == "balls" and all(side >= 0.0 for side in recipe.size)
        check_size([max(recipe.size)] if is_round else recipe.size)
    elif not all(0.0 < abs(factor) < math.inf for factor in recipe.size):
        raise CommandError(f"its scale must be finite and not 0, got {brief(recipe.size)}")
    if recipe.form == "file" and not recipe.name.startswith(("package://", "file://")):
        raise CommandError(f"mesh_resource must begin with package:// or file://, got {brief(recipe.name)}")


def parts_of(mark: Mark, frame: Frame) -> Parts:
    """An ellipsoid or an elliptic cylinder gets the round shape that holds it."""
    if isinstance(mark.content, str):
        raise CommandError(mark.content)
    if mark.content:
        _check_content(mark.content)
        return (Part(frame.link, "compound", (), frame.pose.dot(pose_of(mark.numbers)).tobytes(), mark.content),)
    if mark.type in LISTS:
        return ()
    x, y, z = scale = mark.numbers[7:]
    check_size(scale)
    pose = frame.pose.dot(pose_of(mark.numbers)).tobytes()
    if mark.type == SPHERE:
        return (Part(frame.link, "sphere", (0.5 * max(scale),), pose),)
    if mark.type == CYLINDER:
        return (Part(frame.link, "cylinder", (0.5 * max(x, y), z), pose),)
    return (Part(frame.link, "box", scale, pose),)


class Marks:
    """`record` is replaced when there is more to remember. `loss` says why markers are missing, and the way out."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._marks: dict[str, tuple[int, Mark]] = {}  # by name: when it was sent
        self._deleted: dict[tuple[str, int | None], int] = {}  # when; no id stands for a namespace, and "" for all
        self._placed: dict[str, _Placed] = {}
        self.loss, self.record, self._has_news = "", Record({}, {}, {}, ""), False

    def hear(self, marks: Iterable[Mark], sent: int, may_be_late: bool) -> Iterator[None]:
        """One message, sent at this time by its sender's clock. Yields after each mark.

        If it `may_be_late`, it yields to those sent after it. Any other is the newest, whatever that clock says.
        """
        known, order = self._marks, sent if may_be_late else math.inf
        self._has_news = True
        for mark in marks:
            namespace, name = mark.namespace, f"{mark.namespace}/{mark.id}"
            if mark.action == DELETEALL:
                self._delete_all(namespace, sent, order)
            elif name in known and known[name][0] > order:
                pass
            elif mark.action == DELETE or (mark.action, mark.type) == (ADD, TEXT):  # a label is nothing solid
                known.pop(name, None)
                self._note_deletion((namespace, mark.id), sent, order)
            elif may_be_late and self._is_deleted_after(mark, sent):
                pass
            elif name in known or len(known) < _MOST_MARKERS:
                known[name] = sent, mark
            else:
                self.note_loss(f"more than {_MOST_MARKERS} markers came")
            yield

    def note_loss(self, cause: str) -> None:
        """Markers are missing, and nothing tells which. Only a scene that is sent anew is whole again."""
        self.loss = f"{cause}. Send DELETEALL with no namespace, and then the whole scene"
        self._has_news = True

    def inherit(self, marks: Iterable[tuple[int, Mark]], loss: str) -> Iterator[None]:
        """Another's record. Yields after each mark."""
        for sent, mark in marks:
            yield from self.hear([mark], sent, True)
        self.loss = self.loss or loss

    def _is_deleted_after(self, mark: Mark, sent: int) -> bool:
        keys = (mark.namespace, mark.id), (mark.namespace, None), ("", None)
        return any(self._deleted.get(key, sent) > sent for key in keys)

    def _delete_all(self, namespace: str, sent: int, order: float) -> None:
        """As in RViz: those of exactly this namespace, or with none given of all."""
        for name, (since, mark) in list(self._marks.items()):
            if namespace in ("", mark.namespace) and since <= order:
                del self._marks[name]
        self._note_deletion((namespace, None), sent, order)
        self.loss = self.loss if namespace else ""

    def _note_deletion(self, key: tuple[str, int | None], sent: int, order: float) -> None:
        before = self._deleted.pop(key, sent)  # and put back last, so that the first is the oldest
        self._deleted[key] = before if before > order else sent
        if len(self._deleted) > _MOST_MARKERS:
            del self._deleted[next(iter(self._deleted))]

    def place(self, lookups: Lookups) -> Iterator[tuple[str, Parts | str]]:
        """Each name, with its parts or why it is refused."""
        before, self._placed, doubts = self._placed, {}, {}
        for name, (_, mark) in self._marks.items():
            if mark.frame not in doubts:
                doubts[mark.frame] = self._frames.doubt(mark.frame)
            try:
                placed = self._placed[name] = self._place(mark, before.pop(name, None), doubts[mark.frame], lookups)
            except DlsError as error:
                yield name, str(error)
            else:
                yield name, placed.parts
        if self._has_news or self.record.placed.keys() != self._placed.keys():
            self.record = Record(dict(self._marks), dict(self._deleted), dict(self._placed), self.loss)
            self._has_news = False

    def _place(self, mark: Mark, old: _Placed | None, doubt: str, lookups: Lookups) -> _Placed:
        """A marker that is not locked is placed once, by its frame at its stamp."""
        if old and (old.mark is mark or (mark.stamp and old.mark == mark)) and not (mark.is_locked or doubt):
            return old
        if mark.action != ADD:
            raise CommandError(f"action {mark.action} is not add, delete or delete all")
        if mark.type not in (CUBE, SPHERE, CYLINDER, MESH_RESOURCE, *LISTS):
            raise CommandError(f"marker type {mark.type} is not a cube, sphere, cylinder, mesh or list of solids")
        if doubt:
            raise CommandError(doubt)
        frame = lookups.find(mark.frame, None if mark.is_locked else mark.stamp)
        is_same = old and (old.mark[-2:], old.mark.type, old.frame) == (mark[-2:], mark.type, frame)
        return _Placed(mark, frame, old.parts if old and is_same else parts_of(mark, frame))
