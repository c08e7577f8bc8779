"""A grid in the base. A cell's key is its three numbers in one integer, so a sorted array is a set of cells."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from ...model.poses import Matrix

CELL = 0.01  # m
RADIUS = 0.01  # m; over half of a cell's diagonal
FURTHEST = 20.0  # m round any place, for which keys have room. They repeat beyond, as a mobile base may go anywhere

_BITS, _FINE = 13, 8  # for each axis: of a cell's number, and of a place within the cell
_AXES = (1 << 2 * _BITS, 1 << _BITS, 1)  # a step along each, in a key
_ORIGIN = (2 ** (_BITS - 1) + 0.37) * CELL  # m; so that no round number lies on a border
_STEPS = 2**_FINE / CELL  # in a m
_REPEAT = 2**_BITS * CELL  # m


class Cells(NamedTuple):
    keys: np.ndarray  # sorted
    points: Matrix  # in each, the middle of the box round its points: so all lie within `RADIUS` of that
    counts: np.ndarray

    def only(self, chosen: np.ndarray) -> "Cells":
        return Cells(self.keys[chosen], self.points[:, chosen], self.counts[chosen])


def thin(points: np.ndarray) -> Cells:
    """Each point's cell and its place in that are sorted as one integer, which is far quicker than `argsort`."""
    if not points.size:
        return Cells(np.empty(0, np.int64), np.empty((3, 0)), np.empty(0, np.int64))
    packed, within = np.zeros(points.shape[1], np.int64), np.zeros(points.shape[1], np.int32)
    for along in points:
        steps = ((along + _ORIGIN) * _STEPS).astype(np.int32)
        packed <<= _BITS
        packed |= steps >> _FINE & 2**_BITS - 1
        within <<= _FINE
        within |= steps & 2**_FINE - 1
    packed <<= 3 * _FINE
    packed |= within
    packed.sort()
    keys = packed >> 3 * _FINE
    starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    keys, within, middles = keys[starts], packed.astype(np.int32), []
    for axis, step in enumerate(_AXES):
        fine = (within >> (2 - axis) * _FINE).astype(np.uint8)
        ends = np.minimum.reduceat(fine, starts) + (np.maximum.reduceat(fine, starts) + 1.0)
        middles.append((keys // step & 2**_BITS - 1) * CELL + 0.5 * ends / _STEPS - _ORIGIN)
    places = np.array(middles)
    places += _REPEAT * np.round((points[:, :1] - places) / _REPEAT)
    return Cells(keys, places, np.diff(starts, append=len(packed)))


def are_among(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.append(others, -1)[np.searchsorted(others, keys)] == keys


def _blocks_of(keys: np.ndarray, side: int) -> np.ndarray:
    """The key of the first cell of each one's block. A block's `side` is in cells, and a power of two."""
    return keys & ~((side - 1) * sum(_AXES))


def _columns_around(blocks: np.ndarray, others: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The 27 blocks around each are 9 runs among the others: where those start and end, as 9 x N."""
    shifts = [side * (x * _AXES[0] + y * _AXES[1]) for x, y in itertools.product((-1, 0, 1), repeat=2)]
    middles = np.add.outer(shifts, blocks)
    return np.searchsorted(others, middles - side), np.searchsorted(others, middles + side, "right")


def are_beside(keys: np.ndarray, others: np.ndarray, side: int = 1) -> np.ndarray:
    """Whether one of the others lies in each one's block, or in one that touches that."""
    starts, ends = _columns_around(_blocks_of(keys, side), np.sort(_blocks_of(others, side)), side)
    return (ends - starts).sum(axis=0) > 0


class Blocks:
    """Cells in cubes of `side` cells. Cells in one block, or in blocks that touch, are neighbours."""

    def __init__(self, keys: np.ndarray, side: int) -> None:
        blocks, self._block_of = np.unique(_blocks_of(keys, side), return_inverse=True)
        self._starts, self._ends = _columns_around(blocks, blocks, side)

    def sum_around(self, values: np.ndarray) -> np.ndarray:
        """For each cell, over itself and its neighbours."""
        running = np.r_[0.0, np.bincount(self._block_of, values).cumsum()]
        return (running[self._ends] - running[self._starts]).sum(axis=0)[self._block_of]

    def pieces(self) -> np.ndarray:
        """For each cell, a number that it shares with all that neighbours join it to."""
        count, others = self._starts.shape[1], self._starts + np.arange(3)[:, None, None]
        joined = np.nonzero(others < self._ends)
        graph = coo_matrix((np.ones(len(joined[2])), (joined[2], others[joined])), (count, count))
        return connected_components(graph, directed=False)[1][self._block_of]
