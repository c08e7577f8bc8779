"""A lower bound on the distance between two convex solids A and B. For any unit vector n, in m:

    distance >= min over B of n . x  -  max over A of n . x

A few rounds of Gilbert, Johnson and Keerthi's search look for a good n. The bound holds however early they end.
"""

import math
from typing import Annotated

from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Ints, Struct, struct
from .spatial import Triple, column, inner, into, length, minus, out_of, store, triple

BOX, CYLINDER, HULL, HALF_SPACE = range(4)  # a half space is all that lies below its own z = 0
Parting = tuple[float, float, Triple, Triple]
_ROUNDS = 8  # enough for nearly all pairs of boxes, capsules and links' hulls
_CLOSE_ENOUGH = 1e-4  # m between the bound and a distance that two points really have
_ROUND_EFFORT = 30  # a round takes as long as trying so many corners


@struct
class Solids(Struct):
    """Each is a core, in its own frame, and all within `padding` of that: a capsule is a padded box with no width."""

    kind: Annotated[Ints, "shapes"]
    half_size: Annotated[Floats, "shapes", 3]  # m; a cylinder's radius is the first
    padding: Annotated[Floats, "shapes"]  # m
    last_corner: Annotated[Ints, "shapes"]  # of a hull: where its next search starts
    corner: Annotated[Floats, "corners", 3]
    edges: Annotated[Ints, "corners", 2]  # the range of `neighbour` that belongs to a corner
    neighbour: Annotated[Ints, "edges"]
    effort: int  # corners tried since the caller last cleared this

    # Scratch: points of B - A, each followed by its point of A.
    simplex: Annotated[Floats, 3, 6]


@kernel
def _scaled(factor: float, a: Triple) -> Triple:
    return factor * a[0], factor * a[1], factor * a[2]


@kernel
def _climb(solids: Solids, shape: int, way: Triple) -> int:
    """On a convex hull, a corner with no higher neighbour is the highest."""
    best, start = solids.last_corner[shape], -1
    height = inner(way, triple(solids.corner[best], 0))
    while best != start:
        start = best
        solids.effort += solids.edges[start, 1] - solids.edges[start, 0]
        for edge in range(solids.edges[start, 0], solids.edges[start, 1]):
            other = solids.neighbour[edge]
            reached = inner(way, triple(solids.corner[other], 0))
            if reached > height:
                best, height = other, reached
    solids.last_corner[shape] = best
    return best


@kernel
def _furthest(solids: Solids, shape: int, pose: Floats, direction: Triple) -> Triple:
    """The point of a core that lies furthest along a direction, both in the base."""
    way, half = into(pose, direction), triple(solids.half_size[shape], 0)
    if solids.kind[shape] == HULL:
        return out_of(pose, triple(solids.corner[_climb(solids, shape, way)], 0))
    x, y = math.copysign(half[0], way[0]), math.copysign(half[1], way[1])
    if solids.kind[shape] == CYLINDER:
        outward = half[0] / (math.sqrt(way[0] ** 2 + way[1] ** 2) + 1e-100)
        x, y = outward * way[0], outward * way[1]
    return out_of(pose, (x, y, math.copysign(half[2], way[2])))


@kernel
def _take_in(simplex: Floats, count: int, new: Triple, on_first: Triple) -> tuple[int, Triple, Triple]:
    """Add a point, and keep only the corner, edge or triangle at it that comes nearest to the origin.

    Returns how many points are left, that nearest point, and its point of A.
    """
    gain, one, other, one_share, other_share = 0.0, -1, -1, 0.0, 0.0
    for i in range(count):
        u = minus(new, triple(simplex[i], 0))
        uu, nu = inner(u, u), inner(new, u)
        if nu > 0.0:
            s = min(nu / uu, 1.0)
            if s * (2.0 * nu - s * uu) > gain:
                gain, one, other, one_share, other_share = s * (2.0 * nu - s * uu), i, -1, s, 0.0
        for j in range(i):
            v = minus(new, triple(simplex[j], 0))
            vv, uv, nv = inner(v, v), inner(u, v), inner(new, v)
            area = uu * vv - uv * uv
            s, t = nu * vv - nv * uv, nv * uu - nu * uv
            if area > 1e-12 * uu * vv and s > 0.0 and t > 0.0 and s + t < area and s * nu + t * nv > gain * area:
                gain, one, other, one_share, other_share = (s * nu + t * nv) / area, j, i, t / area, s / area
    count, nearest, witness = 0, new, on_first
    for kept, share in ((one, one_share), (other, other_share)):  # in rising order, so none is overwritten unread
        if kept >= 0:
            point, of_first = triple(simplex[kept], 0), triple(simplex[kept], 3)
            nearest = minus(nearest, _scaled(share, minus(new, point)))
            witness = minus(witness, _scaled(share, minus(on_first, of_first)))
            store(simplex[count], 0, point)
            store(simplex[count], 3, of_first)
            count += 1
    store(simplex[count], 0, new)
    store(simplex[count], 3, on_first)
    return count + 1, nearest, witness


@kernel
def separate(solids: Solids, poses: Floats, first: int, second: int, guess: Triple) -> Parting:
    """Returns the bound, the m by which it may be short, its n toward the second, and the first's nearest point so far.

    All are in the base, as are `poses`. `guess` is the n to try first, of any length. Only the second may be endless.
    """
    a, b, padding = poses[first], poses[second], solids.padding[first] + solids.padding[second]
    if solids.kind[second] == HALF_SPACE:
        down = _scaled(-1.0, column(b, 2))
        lowest = _furthest(solids, first, a, down)
        height = inner(down, minus(column(b, 3), lowest)) - padding
        return height, 0.0, down, minus(lowest, _scaled(-solids.padding[first], down))
    way = _scaled(1.0 / length(guess), guess) if length(guess) > 1e-9 else (0.0, 0.0, 1.0)
    bound, normal, witness, count, at_most = -math.inf, way, column(a, 3), 0, math.inf
    for _ in range(_ROUNDS):
        solids.effort += _ROUND_EFFORT
        on_first = _furthest(solids, first, a, way)
        across = minus(_furthest(solids, second, b, _scaled(-1.0, way)), on_first)
        if inner(way, across) > bound:
            bound, normal = inner(way, across), way
        if at_most - bound < _CLOSE_ENOUGH:
            break
        count, nearest, witness = _take_in(solids.simplex, count, across, on_first)
        at_most = length(nearest)
        if at_most - max(bound, 0.0) < _CLOSE_ENOUGH:
            break
        way = _scaled(1.0 / at_most, nearest)
    return bound - padding, at_most - bound, normal, minus(witness, _scaled(-solids.padding[first], normal))
