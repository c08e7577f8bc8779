"""Which pairs of a robot's own shapes are checked, and how much clearance each can be asked to keep.

Each pair is measured in the same random postures. Hulls that overlap where their meshes do not touch are cut into
pieces. A pair that is built close gets a clearance below its gap, or none if it cannot touch.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import coal
import numpy as np

from .description import Description
from .pieces import Piece
from .poses import Matrix
from .robot import Robot
from .separation import Separation
from .solids import Placed, transform_of
from .telescopes import drawn_in

_POSTURES = 200
_GLANCE = 25  # postures that suffice for a pair that is never near
_SEARCHED = 2000  # postures in which meshes must not touch, to be taken never to
_AT_LIMITS = 0.2  # of a range, added at each end
_NEAR = 0.1  # m
_EXACT_BELOW = 0.25  # m
_MOSTLY, _ALWAYS = 0.6, 0.95  # shares of the postures; a parallelogram's bar can truly collide in half of them
_PARTED = 0.02  # m
_SEATED, _DEEP = 0.7, 0.01  # links that overlap by this many m must touch in this share of the postures to be nested
_SLIGHT = 0.005  # m; simplified meshes overlap by so much where the true parts clear each other
_FALSE_CONTACTS = 0.01  # share of the postures that hulls may spoil
_CUTS_A_PAIR, _CUTS_IN_ALL = 12, 60  # each adds a distance to the ticks in which the two are near
# A gap is built in if this share of the postures has it, or up to `_SAME_GAP` times as much. A pair on its way to
# a collision passes through small distances too quickly for that.
_LINGERING, _SAME_GAP = 0.1, 1.5
_KEPT = 0.5  # share of a built-in gap that is kept clear; the rest is room to move in
_LEAST_CLEARANCE = 5e-4  # m
# Links whose usual (median) distance is under this work side by side. They have room wherever they keep a share of it.
_SIDE_BY_SIDE, _ROOMY = 0.05, 0.6  # m; share
_CRAMPED = 0.75  # share of a part's gap; if it gets nearer where the links have room, that distance is its gap
_LEAST_USUAL = 0.015  # m, for links that are near only because they often touch
# Bars of a linkage that touch in this share of the postures bound its joints' travel, so the arm works close to that.
_FOLDING, _FOLDED_GAP = 0.25, 0.01  # share; m
_PROVABLE_TURNS = 3
_CELLS_A_PAIR, _CELLS_IN_ALL = 2000, 12_000  # about 0.1 ms each

CANNOT_TOUCH = "cannot touch"
NOT_SEEN_TO_TOUCH = f"hulls meet, but the meshes touch in none of {_SEARCHED} postures"
ALWAYS_OVERLAP = "overlap in most postures, and never part"
TELESCOPE = "nest when the telescope is drawn in"
IN_A_LINKAGE = "one follows a mimic joint, and they touch in most postures"


class SelfPair(NamedTuple):
    first: Piece
    second: Piece
    most_clearance: float  # m
    why_unchecked: str = ""


class _Postures:
    """Random positions of all independent joints, as a gripper's shapes move too."""

    def __init__(self, robot: Robot, pieces: Sequence[Piece]) -> None:
        low, high = map(list, robot.model.span)
        for name in robot.model.kinematics.sources[len(low) :]:
            joint = robot.model.description.joints[name]
            limits = {} if joint.type == "continuous" else joint.limits
            low.append(max(limits.get("lower", -math.pi), -math.tau))
            high.append(max(min(limits.get("upper", math.pi), math.tau), low[-1]))
        self.ranges = np.array(low), np.array(high)
        positions = np.random.default_rng(0).uniform(low, high, (_SEARCHED, len(low)))
        # A telescope's parts are nearest when all its slides are drawn in, which chance would hardly ever show.
        self.drawn_in = drawn_in(robot, [piece.solid for piece in pieces], *self.ranges)
        positions[:_POSTURES, list(self.drawn_in)] = list(self.drawn_in.values())
        # Links often meet only at a joint's very end, so the later postures are spread past the limits and cut back.
        later = positions[_POSTURES:]
        later[:] = np.clip(later + _AT_LIMITS * (2.0 * later - np.add(low, high)), low, high)
        links = list({piece.shape.link: None for piece in pieces})

        @functools.cache
        def poses(number: int) -> dict[str, Matrix]:
            return dict(zip(links, robot.model.kinematics.poses(positions[number], links), strict=True))

        @functools.cache
        def placed(piece: Piece, number: int) -> Placed:
            return Placed(piece.solid, poses(number)[piece.shape.link] @ piece.solid.placement)

        self._poses, self.placed = poses, placed

    def touch(self, pieces: Sequence[Piece], number: int, margin: float = 0.0) -> bool:
        """Whether the true forms of two pieces do, or come within the margin."""
        first, second = (
            (piece.surface, transform_of(self._poses(number)[piece.shape.link] @ piece.shape.shape_in_link))
            for piece in pieces
        )
        request = coal.CollisionRequest()
        request.security_margin = margin
        return bool(coal.collide(*first, *second, request, coal.CollisionResult()))


class _Measured:
    """Two pieces, with their hulls' distance in each posture, and the postures in which they truly touch."""

    def __init__(self, postures: _Postures, first: Piece, second: Piece) -> None:
        self.pieces, self._postures, distances = (first, second), postures, []
        for number in range(_POSTURES):
            distances.append(postures.placed(first, number).distance_to(postures.placed(second, number), _EXACT_BELOW))
            if number == _GLANCE and min(distances) > _NEAR:
                break
        self.distances = np.array(distances)
        self.overlaps = set(np.flatnonzero(~(self.distances > 0.0)).tolist())
        self.contacts = {number for number in self.overlaps if postures.touch(self.pieces, number)}

    def cut(self, side: int) -> "list[_Measured]":
        first, second = self.pieces
        halves = self.pieces[side].halves
        return [_Measured(self._postures, *((first, half) if side else (half, second))) for half in halves]

    @functools.cached_property
    def is_seen_to_touch(self) -> bool:
        return any(self._postures.touch(self.pieces, number) for number in range(_SEARCHED))

    def least_later(self) -> float:
        """The hulls' least distance in as many more postures, in which telescopes are drawn out too."""
        placed = (
            [self._postures.placed(piece, number) for piece in self.pieces]
            for number in range(_POSTURES, 2 * _POSTURES)
        )
        return min(first.distance_to(second, _NEAR) for first, second in placed)

    def gap(self) -> float:
        """The least distance at which the pair lingers."""
        apart = np.sort(self.distances[self.distances > 0.0])
        count = math.ceil(_LINGERING * len(apart))
        lingers = apart[count:] <= _SAME_GAP * apart[:-count]
        return float(apart[lingers.argmax()] if lingers.any() else np.median(apart))


def _refine(whole: _Measured, most_cuts: int) -> list[_Measured]:
    """Cut where the hulls overlap most often in postures that are truly free.

    Parts that truly touch come first, as they must be checked however badly their hulls fit.
    """

    def false_depth(parts: Sequence[_Measured]) -> float:
        return -sum(part.distances[list(part.overlaps - whole.contacts)].sum() for part in parts)

    parts = [whole]
    for _ in range(most_cuts):
        spoiling = [part for part in parts if len(part.overlaps - whole.contacts) > _FALSE_CONTACTS * _POSTURES]
        if not spoiling:
            break
        worst = max(spoiling, key=lambda part: (bool(part.contacts), len(part.overlaps - whole.contacts)))
        options = [halves for side in range(2) if (halves := worst.cut(side))]
        if not options:
            break
        parts.remove(worst)
        parts += min(options, key=false_depth)
    return parts


def _are_nested(wholes: Sequence[_Measured], contacts: set[int]) -> bool:
    """Whether two links are drawn into each other, as a piston is: they touch mostly, and hardly ever part."""
    close = set().union(*(np.flatnonzero(whole.distances < _PARTED).tolist() for whole in wholes))
    share = _SEATED if any(whole.distances.min() < -_DEEP for whole in wholes) else _MOSTLY
    return len(contacts) >= share * _POSTURES and len(close) >= _ALWAYS * _POSTURES


def _least_with_room(postures: _Postures, wholes: Sequence[_Measured], parts: Sequence[_Measured]) -> list[float]:
    """For the parts of two links that work side by side: each one's least distance where the links have room.

    Links that are never seen to touch have room everywhere.
    """
    nearest = np.full(_POSTURES, math.inf)
    for part in parts:
        nearest[: len(part.distances)] = np.minimum(nearest[: len(part.distances)], part.distances)
    usual, apart = np.median(nearest), nearest[nearest > 0.0]
    if usual >= _SIDE_BY_SIDE or not len(apart):
        return [math.inf] * len(parts)
    usual = max(usual, min(np.median(apart), _LEAST_USUAL))

    @functools.cache
    def has_room(number: int) -> bool:
        is_tight = any(postures.touch(whole.pieces, number, _ROOMY * usual) for whole in wholes)
        return not (is_tight and any(whole.is_seen_to_touch for whole in wholes))

    def least(distances: Matrix) -> float:
        near = (number for number in np.argsort(distances).tolist() if 0.0 < distances[number] < _SIDE_BY_SIDE)
        return next((float(distances[number]) for number in near if has_room(number)), math.inf)

    return [least(part.distances) for part in parts]


def _are_in_a_linkage(description: Description, links: Sequence[str]) -> bool:
    """A URDF has no loops. A mimic joint stands in for one, so roughly that a piston may leave its own pin."""
    moving = ([joint for joint in description.path(link, description.root) if joint.type != "fixed"] for link in links)
    return any(joints[0].mimics is not None for joints in moving if joints)


def _are_tubes(whole: _Measured) -> bool:
    """Whether two shapes nest in a telescope that is drawn in, or slide past each other with a slight overlap."""
    is_slight = len(whole.contacts) >= _LINGERING * _POSTURES and whole.distances.min() > -_SLIGHT
    return _are_nested([whole], whole.contacts) or (is_slight and whole.least_later() > -_SLIGHT)


def _by_design(
    robot: Robot, postures: _Postures, links: Sequence[str], wholes: list[_Measured]
) -> dict[_Measured, str]:
    """Those of two links' pairs of shapes that are built to touch, and why."""
    first, second = map(robot.model.kinematics.sources_moving, links)
    if not postures.drawn_in.keys().isdisjoint(first ^ second):
        # Shape by shape: a ram that rests in its sleeve may still hit a table on the sleeve's link.
        return dict.fromkeys(filter(_are_tubes, wholes), TELESCOPE)
    if robot.model.description.are_separate(*links):  # a pedestal and a wall may both be the world's
        return {whole: ALWAYS_OVERLAP for whole in wholes if _are_nested([whole], whole.contacts)}
    contacts = set().union(*(whole.contacts for whole in wholes))
    if _are_nested(wholes, contacts):
        return dict.fromkeys(wholes, ALWAYS_OVERLAP)
    if len(contacts) >= _MOSTLY * _POSTURES and _are_in_a_linkage(robot.model.description, links):
        return dict.fromkeys(wholes, IN_A_LINKAGE)
    return {}


def survey_pairs(robot: Robot, pieces: Sequence[Piece], candidates: Sequence[tuple[Piece, Piece]]) -> list[SelfPair]:
    postures = _Postures(robot, pieces)
    by_links: dict[tuple[str, str], list[_Measured]] = {}
    for first, second in candidates:
        by_links.setdefault((first.shape.link, second.shape.link), []).append(_Measured(postures, first, second))

    pairs, kept, cuts = [], [], _CUTS_IN_ALL
    for links, measured in by_links.items():
        exempt = _by_design(robot, postures, links, measured)
        pairs += [SelfPair(*whole.pieces, 0.0, why) for whole, why in exempt.items()]
        wholes, checked = [whole for whole in measured if whole not in exempt], []
        contacts = set().union(*(whole.contacts for whole in wholes))
        for whole in wholes:
            parts = _refine(whole, min(cuts, _CUTS_A_PAIR))
            cuts -= len(parts) - 1
            for part in parts:
                meetings = set(np.flatnonzero(~(part.distances > _LEAST_CLEARANCE)).tolist())
                if len(meetings - contacts) > _FALSE_CONTACTS * _POSTURES and not part.is_seen_to_touch:
                    pairs.append(SelfPair(*part.pieces, 0.0, NOT_SEEN_TO_TOUCH))
                elif len(part.overlaps) >= _ALWAYS * _POSTURES:
                    pairs.append(SelfPair(*part.pieces, 0.0, ALWAYS_OVERLAP))
                else:
                    checked.append(part)
        folds = len(contacts) >= _FOLDING * _POSTURES and _are_in_a_linkage(robot.model.description, links)
        for part, least in zip(checked, _least_with_room(postures, wholes, checked), strict=True):
            gap = least if least < _CRAMPED * part.gap() else part.gap()
            kept.append((min(gap, _FOLDED_GAP) if folds else gap, part))

    cells = _CELLS_IN_ALL
    for gap, part in sorted(kept, key=lambda entry: entry[0]):
        is_apart = False
        if gap < _NEAR and not part.overlaps:
            separation = Separation(robot, *(piece.solid for piece in part.pieces))
            if sum(joint.type != "prismatic" for joint in separation.joints) <= _PROVABLE_TURNS:
                is_apart = separation.holds(*postures.ranges, min(cells, _CELLS_A_PAIR))
            cells -= separation.cells
        pairs.append(SelfPair(*part.pieces, max(_KEPT * gap, _LEAST_CLEARANCE), CANNOT_TOUCH if is_apart else ""))
    return pairs
