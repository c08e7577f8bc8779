"""A compound is many small convex items, such as a mesh's triangles or a cloud's balls, in a tree of turned boxes.

A piece is one of those boxes, by its number, or an item, as -1 less its number. Box 0 holds everything.
"""

import math
from typing import Annotated

from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Ints, Struct, struct
from .convex import BOX, TRIANGLE, Solids
from .linear import clamp
from .spatial import (
    ZERO,
    Triple,
    column,
    copy_pose,
    cross,
    inner,
    into,
    length,
    minus,
    plus,
    scaled,
    set_axes,
    store,
    triple,
    unit_across,
)

BUCKET = 8  # items, at most, in a box that holds no smaller ones
DEEPEST = 64  # levels of boxes
FIRST, LAST, INNER, LEVEL = range(4)
_VISITS = 64  # boxes that one search may open


@struct
class Pieces(Struct):
    """In the compound's own frame, in m. Nothing here changes once it is built."""

    items: Annotated[Floats, "items", "item_corners", 3]  # a point, a box's low and high corner, or a triangle
    boxes: Annotated[Floats, "boxes", 4, 4]  # a pose, with half the sides for its last row
    spans: Annotated[
        Ints, "boxes", 4
    ]  # its FIRST item, one past its LAST, the first of two INNER boxes or 0, its LEVEL
    extent: Annotated[Floats, 3, 3]  # of their corners before they were centred: the lowest, highest and mean
    padding: float  # round every item
    grain: float  # by which a box may stand out from its items, and yet be taken for them


@kernel
def place_piece(out: Floats, solids: Solids, solid: int, pieces: Pieces, piece: int) -> None:
    """Make a solid of a piece, and `out` its pose in the compound."""
    kind = BOX
    if piece >= 0:
        copy_pose(out, pieces.boxes[piece])
        half = triple(pieces.boxes[piece, 3], 0)
    else:
        item = pieces.items[-1 - piece]
        start, end, x, z = triple(item[0], 0), triple(item[min(1, len(item) - 1)], 0), (1.0, 0.0, 0.0), (0.0, 0.0, 1.0)
        centre, half = scaled(0.5, plus(start, end)), scaled(0.5, minus(end, start))
        if len(item) == 3:
            apex, x = minus(triple(item[2], 0), centre), unit_across(half, ZERO)
            z = unit_across(cross(x, apex), x)
            kind, half = TRIANGLE, (length(half), inner(apex, x), inner(apex, cross(z, x)))
        set_axes(out, x, z, centre)
    solids.kind[solid], solids.padding[solid] = kind, pieces.padding
    solids.radius[solid] = length(half) + pieces.padding
    store(solids.half_size[solid], 0, half)


@kernel
def _on_edge(point: Triple, start: Triple, end: Triple) -> Triple:
    along = minus(end, start)
    return plus(
        start, scaled(clamp(inner(minus(point, start), along) / (inner(along, along) + 1e-300), 0.0, 1.0), along)
    )


@kernel
def _on_item(item: Floats, point: Triple) -> Triple:
    """Its nearest point."""
    a, b = triple(item[0], 0), triple(item[min(1, len(item) - 1)], 0)
    if len(item) < 3:
        return clamp(point[0], a[0], b[0]), clamp(point[1], a[1], b[1]), clamp(point[2], a[2], b[2])
    normal, best, is_over = cross(minus(b, a), minus(triple(item[2], 0), a)), a, True
    for corner in range(3):
        start, end = triple(item[corner], 0), triple(item[(corner + 1) % 3], 0)
        if not inner(normal, cross(minus(end, start), minus(point, start))) > 0.0:
            found, is_over = _on_edge(point, start, end), False
            best = found if length(minus(found, point)) < length(minus(best, point)) else best
    return minus(point, scaled(inner(normal, minus(point, a)) / inner(normal, normal), normal)) if is_over else best


@kernel
def distance_to_box(box: Floats, point: Triple) -> float:
    x, y, z = into(box, minus(point, column(box, 3)))
    return length((max(abs(x) - box[3, 0], 0.0), max(abs(y) - box[3, 1], 0.0), max(abs(z) - box[3, 2], 0.0)))


@kernel
def find_item(pieces: Pieces, box: int, point: Triple, within: float, stack: Ints) -> tuple[float, Triple]:
    """The distance to some item of a box that is `within` reach of the point, and where on it; infinite for none.

    It is near, though not always the nearest. The search is short, and may miss one. Padding does not count.
    """
    stack[0], waiting, best, found = box, 1, math.inf, point
    for _ in range(_VISITS):
        if waiting == 0 or best <= within:
            break
        waiting -= 1
        span = pieces.spans[stack[waiting]]
        if span[INNER]:
            first = distance_to_box(pieces.boxes[span[INNER]], point)
            second = distance_to_box(pieces.boxes[span[INNER] + 1], point)
            nearer = int(second < first)
            for side, distance in ((1 - nearer, max(first, second)), (nearer, min(first, second))):
                stack[waiting] = span[INNER] + side
                waiting += int(distance <= within)
        else:
            for index in range(span[FIRST], span[LAST]):
                on_item = _on_item(pieces.items[index], point)
                if length(minus(on_item, point)) < best:
                    best, found = length(minus(on_item, point)), on_item
    return best if best <= within else math.inf, found
