"""What a camera has seen and the arm may now hide. A cell that a cloud lacks is kept if it is

- within the margin round the arm, or in the arm's shadow;
- or near the arm, and was lost while that moved, if the camera's place is unknown or moves too.

It goes once it is seen to be empty, or when its time is up. That does not run while the arm is near it.
"""

import math
from typing import NamedTuple

import numpy as np

from ...model.poses import Matrix
from .body import Group
from .cells import Blocks, Cells, are_among, are_beside
from .sight import Sight

NEAR = 0.2  # m from the arm
_UNEXPLAINED = 2.0  # s for which a cell is kept that was lost to an arm at rest, and so has probably moved itself
_STIRRED, _MOVED = 1e-5, 2e-3  # m; the first from cloud to cloud, the second in all and above an encoder's noise
_EDGE = 4  # cells; a shadow grows by less from cloud to cloud


class View(NamedTuple):
    """One cloud, and what goes with it."""

    time: float
    measured: Cells  # all within reach
    things: Cells  # of those, what is neither the robot, nor known, nor a stray
    arm: Group  # what can move of the robot, and its load
    cleared: Group  # what leaves no memory round it
    eye: Matrix | None
    sight: Sight | None
    is_fixed: bool  # whether the eye is known, and has never moved


def _travel(corners: Matrix, before: Matrix) -> float:
    return float(np.abs(corners - before).max(initial=0.0)) if corners.shape == before.shape else math.inf


class Memory:
    def __init__(self) -> None:
        self._keys, self.points = np.empty(0, np.int64), np.empty((3, 0))
        self._times = np.empty((2, 0))  # when each was last seen; and when it was that, or near the arm
        self._time = self._moved_at = -math.inf
        self._last = self._anchor = np.empty((0, 3, 8))  # the arm's corners: in the last cloud, and at `_moved_at`

    def recall(self, cells: Cells) -> None:
        """They count as hidden since just before the next cloud."""
        self._keys, self.points, self._times = cells.keys, cells.points, np.full((2, len(cells.keys)), math.nan)

    def update(self, view: View, lasting: float) -> None:
        self._times[np.isnan(self._times)] = math.nextafter(view.time, -math.inf)
        is_stirring, self._last = _travel(view.arm.corners, self._last) > _STIRRED, view.arm.corners
        if _travel(view.arm.corners, self._anchor) > _MOVED:
            self._anchor, self._moved_at = view.arm.corners, view.time
        lost = np.flatnonzero(~are_among(self._keys, view.things.keys))
        keys, points, (seen_at, kept_at) = self._keys[lost], self.points.take(lost, axis=1), self._times[:, lost]

        distances, is_near = view.arm.distances(points), view.arm.rough_distances(points, NEAR) <= NEAR
        is_hidden = (distances < math.inf) | view.arm.hides(view.eye, points)
        if not view.is_fixed:
            is_hidden |= seen_at < self._time
            if is_stirring:
                is_hidden |= is_near if view.sight else is_near & ~_has_left(keys, is_near, view)
        seen_at[are_among(keys, view.measured.keys)] = view.time
        is_explained = seen_at < self._moved_at
        kept_at = np.where(is_near & is_explained, view.time, np.maximum(kept_at, seen_at))
        is_recent = view.time - kept_at < np.where(is_explained, lasting, min(lasting, _UNEXPLAINED))

        kept = np.flatnonzero(is_hidden & is_recent & (distances > 0.0))
        kept = kept[~view.cleared.covers(points[:, kept])]
        if view.sight:
            empty = kept[view.sight.sees_through(points[:, kept])]
            kept = np.setdiff1d(kept, empty[~are_beside(keys[empty], view.measured.keys)], assume_unique=True)

        keys = np.r_[view.things.keys, keys[kept]]
        order, self._time = np.argsort(keys, kind="stable"), view.time
        times = np.c_[np.full((2, len(view.things.keys)), view.time), [seen_at[kept], kept_at[kept]]]
        self._keys, self._times = keys[order], times.take(order, axis=1)
        self.points = np.c_[view.things.points, points[:, kept]].take(order, axis=1)


def _has_left(keys: np.ndarray, is_near: np.ndarray, view: View) -> np.ndarray:
    """A shadow creeps. What is lost in one piece, which reaches far from the arm, was taken away."""
    has_left = ~are_beside(keys, view.measured.keys, _EDGE)
    if has_left.any():
        pieces = Blocks(keys[has_left], _EDGE).pieces()
        has_left[has_left] = np.isin(pieces, pieces[~is_near[has_left]])
    return has_left
