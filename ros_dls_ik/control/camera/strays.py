"""Tells stray points from things, by how many other points lie around them."""

from collections.abc import Callable

import numpy as np

from .cells import Blocks, Cells

_SIDES = (2, 8)  # cells; the second is tried if too many points are strays, as the cloud is then a sparse one
_FEW, _FEW_SHARE = 25, 0.02  # strays: in number, or of all points
_SHARE = 0.1  # of the company that the usual point has, which any point needs; within these bounds:
_LEAST, _MOST = 3, 6  # itself included
_MOST_AT_AN_EDGE = 40  # behind the arm's edge, where a camera strews flying pixels along its rays


def find_strays(cells: Cells, is_wanted: np.ndarray, are_behind_arm: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Among the wanted cells, which alone count as company. `are_behind_arm` is asked about points."""
    are_strays, wanted = np.zeros(len(cells.keys), bool), cells.only(is_wanted)
    if not len(wanted.keys):
        return are_strays
    for side in _SIDES:
        blocks = Blocks(wanted.keys, side)
        company = blocks.sum_around(wanted.counts)
        needed = _SHARE * np.average(company, weights=wanted.counts)
        # The end of a thin thing has little company, but lies next to what has enough.
        is_alone = blocks.sum_around(company >= np.clip(needed, _LEAST, _MOST)) == 0
        if wanted.counts[is_alone].sum() <= max(_FEW, _FEW_SHARE * cells.counts.sum()):
            break
    else:
        return are_strays
    weak = np.flatnonzero(company < min(needed, _MOST_AT_AN_EDGE))
    is_alone[weak] |= are_behind_arm(wanted.points[:, weak])
    are_strays[is_wanted] = is_alone
    return are_strays
