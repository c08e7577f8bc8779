"""MoveIt's objects, and their shapes as parts."""

import math
from typing import NamedTuple

import numpy as np
import pinocchio as pin

from ....errors import CommandError, brief
from ....model.poses import Matrix
from ..parts import ORIGIN, Numbers, Part, check_size, pose_of
from ..recipes import Recipe
from .update import Change, Piece

_DIMENSIONS = {"box": 3, "sphere": 1, "cylinder": 2, "cone": 2}
_SHEET = (200.0, 200.0, 1e-6)  # m; stands for a plane, which in MoveIt has two sides and no inside


class Thing(NamedTuple):
    """Once it `is_settled`, its `frame` is its `link`; or if it has none, the base or a frame above the base."""

    frame: str = ""
    pose: Numbers = ORIGIN
    pieces: tuple[Piece, ...] = ()
    subframes: tuple[tuple[str, Numbers], ...] = ()
    link: str = ""
    touch_links: tuple[str, ...] = ()
    problem: str = ""  # which only a new ADD ends
    is_settled: bool = False


def thing_of(change: Change) -> Thing:
    """As in MoveIt, a single shape gives its pose to an object that has none."""
    pose, pieces = change.pose, change.pieces
    if len(pieces) == 1 and pose == ORIGIN:
        pose, pieces = pieces[0].pose, (pieces[0]._replace(pose=ORIGIN),)
    problem = change.problem or ("" if pieces else "it has no shapes")
    return Thing(change.frame, pose, pieces, change.subframes, problem=problem)


def _sheet_of(coefficients: Numbers) -> Matrix:
    length = math.hypot(*coefficients[:3])
    if not (0.0 < length < math.inf and abs(coefficients[3]) < _SHEET[0] * length):
        raise CommandError(f"a plane needs a normal, and must pass within {_SHEET[0]:g} m, got {brief(coefficients)}")
    normal = np.array(coefficients[:3]) / length
    turn = pin.Quaternion.FromTwoVectors(np.array([0.0, 0.0, 1.0]), normal)
    return pin.SE3(turn.matrix(), -coefficients[3] / length * normal).homogeneous


def part_of(piece: Piece, link: str, thing_in_link: Matrix) -> Part:
    pose = thing_in_link if piece.pose == ORIGIN else thing_in_link.dot(pose_of(piece.pose))
    if piece.recipe:
        check_size(piece.recipe.size)
        return Part(link, "compound", (), pose.tobytes(), piece.recipe)
    if piece.kind == "plane":
        return Part(link, "box", _SHEET, pose.dot(_sheet_of(piece.size)).tobytes())
    if piece.kind not in _DIMENSIONS:
        raise CommandError(f"{piece.kind} is not a box, sphere, cylinder or cone")
    if len(size := piece.size[: _DIMENSIONS[piece.kind]]) < _DIMENSIONS[piece.kind]:
        raise CommandError(f"a {piece.kind} needs {_DIMENSIONS[piece.kind]} dimensions, got {len(size)}")
    check_size(size)
    if piece.kind == "cone":
        return Part(link, "compound", (), pose.tobytes(), Recipe("cone", size[::-1]))
    return Part(link, piece.kind, size[::-1] if piece.kind == "cylinder" else size, pose.tobytes())
