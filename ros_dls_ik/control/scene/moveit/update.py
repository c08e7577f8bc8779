"""What counts of a PlanningScene message."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..parts import ORIGIN, Numbers
from ..recipes import Recipe
from .matrix import ContactMatrix

ADD, REMOVE, APPEND, MOVE = range(4)


class Piece(NamedTuple):
    """One of an object's shapes. `size` is a primitive's dimensions, or a plane's coefficients."""

    kind: str  # "box", "sphere", "cylinder", "cone", "plane", "compound", or what else was sent
    size: Numbers
    pose: Numbers = ORIGIN  # in the object
    recipe: Recipe | None = None
    is_echo: bool = False  # of an appended shape, where its message put it; MoveIt has no such shape


class Change(NamedTuple):
    """A CollisionObject, and the link to which it is attached."""

    id: str
    operation: int
    frame: str = ""
    pose: Numbers = ORIGIN
    pieces: tuple[Piece, ...] = ()
    poses: tuple[Numbers, ...] = ()  # of shapes, as many as were sent
    subframes: tuple[tuple[str, Numbers], ...] = ()
    problem: str = ""  # with its shapes
    link: str = ""
    touch_links: tuple[str, ...] = ()


class Update(NamedTuple):
    is_diff: bool = True
    objects: Sequence[Change] = ()
    attached: Sequence[Change] = ()
    is_state_diff: bool = True
    has_joints: bool = False
    frames: Sequence[tuple[str, str, Numbers]] = ()  # a name, the planning frame, and the first in the second
    matrix: ContactMatrix | None = None
    paddings: Sequence[tuple[str, float]] = ()
    scales: Sequence[tuple[str, float]] = ()
    octomap: Change | None = None
    model: str = ""  # the robot's name

    def recipes(self) -> Iterator[Recipe]:
        changes = (*self.objects, *self.attached, *filter(None, [self.octomap]))
        return (piece.recipe for change in changes for piece in change.pieces if piece.recipe)
