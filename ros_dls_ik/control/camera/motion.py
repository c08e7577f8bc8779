"""Finds what moves before a fixed camera: its front stands where the camera saw through a moment ago."""

from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from ...model.poses import Matrix
from .cells import Blocks
from .memory import View
from .sight import Sight

_MOMENT, _LONGEST_MOMENT = 0.09, 0.5  # s
_LEAST_CELLS = 12  # of a front
_FASTEST = 3.0  # m/s; what is further from all that was there has not moved, but appeared
_LEADING = 0.75  # of the front's cells have come less far than those that tell its velocity
_CONCERN = 1.0  # m from the arm


class Front(NamedTuple):
    points: Matrix
    velocity: Matrix


class Motion:
    def __init__(self) -> None:
        self._past: deque[tuple[float, Sight, Matrix]] = deque()

    def find(self, view: View) -> Front | None:
        """Of several, the nearest to the arm."""
        past = self._past
        if not (view.is_fixed and view.sight):
            past.clear()
            return None
        while len(past) > 1 and past[1][0] <= view.time - _MOMENT:
            past.popleft()
        if not past or view.time > past[-1][0]:
            past.append((view.time, view.sight, view.things.points))
        then, sight, before = past[0]
        if not _MOMENT <= view.time - then <= _LONGEST_MOMENT:
            return None
        new = view.things.only(sight.sees_through(view.things.points))
        if len(new.keys) < _LEAST_CELLS:
            return None
        pieces = Blocks(new.keys, 2).pieces()
        distances = view.arm.rough_distances(new.points, _CONCERN)
        distances[np.bincount(pieces)[pieces] < _LEAST_CELLS] = np.inf
        if distances.min() > _CONCERN:
            return None
        return _traced(new.points[:, pieces == pieces[distances.argmin()]], before, view.time - then)


def _traced(front: Matrix, before: Matrix, seconds: float) -> Front | None:
    """Each cell is taken to have come from the nearest that was there before."""
    furthest = _FASTEST * seconds
    low, high = front.min(axis=1, keepdims=True) - furthest, front.max(axis=1, keepdims=True) + furthest
    before = before[:, ((before > low) & (before < high)).all(axis=0)]
    if not before.size:
        return None
    travels, origins = cKDTree(before.T, balanced_tree=False).query(front.T)
    is_leading = travels >= np.quantile(travels, _LEADING)
    travel = (front - before[:, origins])[:, is_leading].mean(axis=1)
    return Front(front, travel / seconds) if np.linalg.norm(travel) < furthest else None
