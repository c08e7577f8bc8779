"""Sorts a compound's items into the tree that the kernel searches."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import CommandError
from ..kernel.entries import entries
from ..kernel.maths.indexing import Indexing
from ..kernel.maths.pieces import Pieces
from ..model.shapes import Index

MAX_POINTS = 2_000_000  # in one compound; boxes likewise
MAX_TRIANGLES = 2_000_000
FURTHEST = 1e4  # m from its origin
_COARSEST = 0.01  # m; the grain of a cloud is the radius of its balls, up to this
_NO_SIZES = {"items": 0, "item_corners": 0, "boxes": 0}


def check_count(count: int, are_triangles: bool) -> None:
    most, what = (MAX_TRIANGLES, "triangles") if are_triangles else (MAX_POINTS, "points")
    if count > most:
        raise CommandError(f"{count:,} {what} are too many for one obstacle; {most:,} is the most")


def new_pieces() -> Pieces:
    return Pieces(**_NO_SIZES)


def point_at_index(pieces: Pieces, index: Index) -> None:
    """They share its memory."""
    for name in ("items", "boxes", "spans"):
        pieces.point_at(name, getattr(index, name))
    pieces.extent[:], pieces.padding, pieces.grain = index.extent, index.padding, min(index.padding, _COARSEST)


def index_of(items: ArrayLike, padding: float = 0.0) -> Index:
    """For N x K x 3 numbers, in m: points if K is 1, the low and high corners of boxes if 2, and triangles if 3.

    Each is grown by the `padding`. Python's other threads run meanwhile.
    """
    shape = np.shape(items)
    if len(shape) != 3 or shape[1:] not in ((1, 3), (2, 3), (3, 3)):
        raise CommandError(f"a compound's items must be N x 1, 2 or 3 x 3 numbers, got shape {shape}")
    check_count(shape[0], shape[1] == 3)
    own = np.array(items, np.float64, order="C")
    if own.size and not -FURTHEST <= own.min() <= own.max() <= FURTHEST:
        raise CommandError(f"an obstacle's points must be finite, and within {FURTHEST:g} m of its origin")
    if shape[1] == 2:
        own.sort(axis=1)
    room = 2 * len(own)  # few are used, and the rest never take memory
    index, indexing = Index(own, np.empty((room, 4, 4)), np.empty((room, 4), np.int64), padding), Indexing(**_NO_SIZES)
    if len(own):
        point_at_index(indexing.pieces, index)
        entries().build_tree(indexing)
    count = indexing.box_count
    return index._replace(boxes=index.boxes[:count], spans=index.spans[:count], extent=indexing.pieces.extent)
