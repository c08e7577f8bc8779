"""The occupied cells of an OcTree, from the bytes that OctoMap writes for it.

Both of its formats are a record for each node, depth first, that says which of the eight children follow.
The full one has a node's log odds and a bit for each child. The binary one has two bits a child, and no leaves.
"""

import numpy as np

from ..errors import CommandError
from .poses import Matrix

_DEPTH = 16
_OCCUPIED, _INNER = 2, 3  # a child's two bits
_FULL = np.dtype([("log_odds", "<f4"), ("children", "u1")])
_TOWARD = 2.0 * (np.arange(8)[:, None] >> np.arange(3) & 1) - 1.0  # each child, from its parent's centre
_DAMAGED = "its data is not one whole OcTree"


def _read_records(data: np.ndarray, is_binary: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each record, which children have one too; and whether each child, or else the node, is an occupied leaf."""
    if len(data) % (2 if is_binary else _FULL.itemsize):
        raise CommandError(_DAMAGED)
    if is_binary:
        codes = data.view("<u2")[:, None] >> np.arange(0, 16, 2, dtype=np.uint16) & 3
        return codes == _INNER, codes == _OCCUPIED
    records = data.view(_FULL)
    follows = np.unpackbits(records["children"][:, None], axis=1, bitorder="little").view(bool)
    return follows, (records["children"] == 0) & ~(records["log_odds"] < 0.0)


def _count_each(flags: np.ndarray) -> np.ndarray:
    """Of N x 8. The product sums a word's bytes in its last, many times faster than a sum along rows."""
    return (flags.view(np.int64)[:, 0] * 0x0101010101010101) >> 56


def _cubes(centres: Matrix, side: float) -> Matrix:
    return centres[:, None] + np.array([[-0.5 * side], [0.5 * side]])


def occupied_boxes(data: np.ndarray, resolution: float, is_binary: bool) -> Matrix:
    """N x 2 x 3: low and high corners. `data` is of bytes."""
    follows, is_occupied = _read_records(data, is_binary)
    count = len(follows)
    owed = np.r_[1, 1 + np.cumsum(_count_each(follows) - 1)]  # before each record: how many are known to follow
    if owed[-1] or not owed[:-1].all():
        raise CommandError(_DAMAGED)
    # A node's next child is the first later record before which one fewer is owed.
    keys = np.sort(owed[:-1] * count + np.arange(count))
    nodes, centres, side, boxes = np.zeros(1, int), np.zeros((1, 3)), resolution * 2**_DEPTH, []
    for _ in range(_DEPTH + (not is_binary)):
        if is_binary:
            parent, child = np.nonzero(is_occupied[nodes])
            boxes.append(_cubes(centres[parent] + 0.25 * side * _TOWARD[child], 0.5 * side))
        else:
            boxes.append(_cubes(centres[is_occupied[nodes]], side))
        parent, child = np.nonzero(follows[nodes])
        elder = np.arange(len(parent)) - np.searchsorted(parent, parent)
        first = nodes[parent] + 1
        nodes = keys[np.searchsorted(keys, (owed[first] - elder) * count + first)] % count
        centres, side = centres[parent] + 0.25 * side * _TOWARD[child], 0.5 * side
    if len(nodes):
        raise CommandError(_DAMAGED)
    return np.concatenate(boxes)
