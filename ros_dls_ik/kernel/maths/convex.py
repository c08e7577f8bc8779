"""The distance between two convex solids A and B. For any unit vector n, in m:

    distance >= min over B of n . x  -  max over A of n . x

Gilbert, Johnson and Keerthi's search looks for the best n. The bound holds however early it ends, and in overlap too.
"""

import math
from typing import Annotated

from ..runtime.compiler import inlined, kernel
from ..runtime.struct import Floats, Ints, Struct, struct
from .spatial import (
    ZERO,
    Triple,
    column,
    inner,
    into,
    length,
    minus,
    out_of,
    plus,
    rotate,
    scaled,
    store,
    triple,
    unit_across,
)

# A half space is all that lies below its own z = 0. A triangle lies in that plane, at (-a, 0), (a, 0) and (b, c).
BOX, CYLINDER, HULL, HALF_SPACE, TRIANGLE = range(5)
Parting = tuple[float, float, Triple, Triple]  # bounds on a distance, the n toward B, and A's nearest point
_ROUNDS = 32  # boxes and hulls take about four; round sides take more
EXACT = 1e-6  # m
_ROUNDING = 1e-10  # m
_PARTED = 1e-4  # m by which solids that overlap are pulled apart, to find a shorter way out
_SQUARE = 1.0 - 1e-9  # the cosine from which a normal is that of a face
_CELLS = 6  # along each axis, into which directions are sorted
_PARTINGS = 8  # the most times that this is repeated


@struct
class Solids(Struct):
    """Each is a core, in its own frame, and all within `padding` of that: a capsule is a padded box with no width."""

    kind: Annotated[Ints, "shapes"]
    half_size: Annotated[Floats, "shapes", 3]  # m; a cylinder's radius is the first. A triangle's a, b and c
    padding: Annotated[Floats, "shapes"]  # m
    radius: Annotated[Floats, "shapes"]  # m about its origin, which lies inside it
    last_corner: Annotated[Ints, "hulls", _CELLS**3]  # by direction, where its next search starts; hulls come first
    corner: Annotated[Floats, "corners", 3]
    edges: Annotated[Ints, "corners", 2]  # the range of `neighbour` that belongs to a corner
    neighbour: Annotated[Ints, "edges"]

    precision: float = EXACT  # m between the two bounds, at which a search ends

    # Scratch: points of B - A, each followed by its point of A.
    simplex: Annotated[Floats, 3, 6]


@kernel
def _climb(solids: Solids, shape: int, way: Triple) -> int:
    """On a convex hull, a corner with no higher neighbour is the highest."""
    cell = 0
    for axis in range(3):
        cell = _CELLS * cell + int(min(max(0.0, 0.5 * _CELLS * (way[axis] + 1.0)), _CELLS - 1.0))
    best, start = solids.last_corner[shape, cell], -1
    height = inner(way, triple(solids.corner[best], 0))
    while best != start:
        start = best
        for edge in range(solids.edges[start, 0], solids.edges[start, 1]):
            other = solids.neighbour[edge]
            reached = inner(way, triple(solids.corner[other], 0))
            if reached > height:
                best, height = other, reached
    solids.last_corner[shape, cell] = best
    return best


@kernel
def _furthest(solids: Solids, shape: int, pose: Floats, direction: Triple) -> Triple:
    """The point of a core that lies furthest along a direction, both in the frame that the pose is in."""
    way, half = into(pose, direction), triple(solids.half_size[shape], 0)
    if solids.kind[shape] == HULL:
        return out_of(pose, triple(solids.corner[_climb(solids, shape, way)], 0))
    x, y = math.copysign(half[0], way[0]), math.copysign(half[1], way[1])
    if solids.kind[shape] == CYLINDER:
        outward = half[0] / (math.sqrt(way[0] ** 2 + way[1] ** 2) + 1e-100)
        x, y = outward * way[0], outward * way[1]
    elif solids.kind[shape] == TRIANGLE:
        is_apex = half[1] * way[0] + half[2] * way[1] > x * way[0]
        return out_of(pose, (half[1], half[2], 0.0) if is_apex else (x, 0.0, 0.0))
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
            nearest = minus(nearest, scaled(share, minus(new, point)))
            witness = minus(witness, scaled(share, minus(on_first, of_first)))
            store(simplex[count], 0, point)
            store(simplex[count], 3, of_first)
            count += 1
    store(simplex[count], 0, new)
    store(simplex[count], 3, on_first)
    return count + 1, nearest, witness


@kernel
def _search(
    solids: Solids, first: int, a: Floats, second: int, b: Floats, way: Triple, shift: Triple, enough: float
) -> Parting:
    """For the cores, with the second shifted. It starts from the unit vector `way`."""
    at_least, at_most, normal, witness, count = -math.inf, math.inf, way, column(a, 3), 0
    for _ in range(_ROUNDS):
        on_first = _furthest(solids, first, a, way)
        across = minus(plus(_furthest(solids, second, b, scaled(-1.0, way)), shift), on_first)
        if inner(way, across) > at_least:
            at_least, normal = inner(way, across), way
        if at_least > enough or at_most - at_least < solids.precision:
            break
        count, nearest, point = _take_in(solids.simplex, count, across, on_first)
        if not length(nearest) < at_most:  # they overlap
            break
        at_most, witness = length(nearest), point
        if at_most - max(at_least, 0.0) < solids.precision:
            break
        way = scaled(1.0 / at_most, nearest)
    return at_least, at_most, normal, witness


@kernel
def _way_out(solids: Solids, first: int, a: Floats, second: int, b: Floats, parting: Parting) -> Parting:
    """For cores that overlap. Pulled apart along one n, their nearest points show a better one, if there is any."""
    depth, _, normal, witness = parting
    for face in range(6):  # that finds only the best nearby, so the second's own axes are tried first
        way = scaled(1.0 if face < 3 else -1.0, column(b, face % 3))
        height = _search(solids, first, a, second, b, way, (0.0, 0.0, 0.0), -math.inf)[0]
        if height > depth:
            depth, normal = height, way
    for _ in range(_PARTINGS):
        shift, before = scaled(_PARTED - depth, normal), depth
        apart, _, normal, witness = _search(solids, first, a, second, b, normal, shift, math.inf)
        depth = apart - inner(normal, shift)
        if depth - before < EXACT:
            break
    return depth, depth, normal, witness


@kernel
def is_plain(solids: Solids, shape: int) -> bool:
    """Whether `from_point` is exact for it."""
    return solids.kind[shape] != HULL and solids.kind[shape] != TRIANGLE


@inlined
def from_point(solids: Solids, shape: int, pose: Floats, point: Triple) -> tuple[float, Triple]:
    """The distance to a core, negative inside, and the n toward it. Unless it is plain, to a ball that holds it."""
    kind, half, way = solids.kind[shape], triple(solids.half_size[shape], 0), minus(column(pose, 3), point)
    if not is_plain(solids, shape):
        return length(way) - solids.radius[shape] + solids.padding[shape], unit_across(way, ZERO)
    x, y, z = into(pose, way)
    if kind == HALF_SPACE:
        return -z, scaled(-1.0, column(pose, 2))
    cosine, sine = 1.0, 0.0
    if kind == CYLINDER and x * x + y * y > 0.0:  # it is a box in the plane through its axis and the point
        radial = math.sqrt(x * x + y * y)
        cosine, sine, x, y = x / radial, y / radial, radial, 0.0
    beyond = abs(x) - half[0], abs(y) - half[1], abs(z) - half[2]
    out = max(beyond[0], 0.0), max(beyond[1], 0.0), max(beyond[2], 0.0)
    gap = size = length(out)
    if not gap > 1e-100:
        gap, size = max(beyond), 1.0
        axis = 0 if beyond[0] == gap else 1 if beyond[1] == gap else 2
        out = 1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2)
    x, y, z = scaled(1.0 / size, (math.copysign(out[0], x), math.copysign(out[1], y), math.copysign(out[2], z)))
    return gap, rotate(pose, (cosine * x, sine * x + y, z))


@kernel
def separate(
    solids: Solids, first: int, a: Floats, second: int, b: Floats, guess: Triple, least: float, enough: float
) -> Parting:
    """For two solids at these poses. The search may end early once their distance is under `least`, or over `enough`.

    `guess` is the n to try first, of any length. Only the second solid may be endless.
    """
    padding, is_endless = solids.padding[first] + solids.padding[second], solids.kind[second] == HALF_SPACE
    way = scaled(1.0 / length(guess), guess) if length(guess) > 0.0 and not is_endless else scaled(-1.0, column(b, 2))
    is_known, at_least, at_most, normal, witness = False, 0.0, 0.0, way, column(a, 3)
    if is_plain(solids, second):  # mostly the nearest point is a corner of the first, and that needs no search
        is_ball = solids.radius[first] == solids.padding[first]
        witness = witness if is_ball else _furthest(solids, first, a, way)
        at_most, normal = from_point(solids, second, b, witness)
        at_least = at_most - (0.0 if is_ball else inner(normal, minus(_furthest(solids, first, a, normal), witness)))
        is_known = is_ball or is_endless or (at_least > _PARTED and at_most - at_least < _ROUNDING)
        is_known |= at_least > max(enough + padding, _PARTED)
    if not is_known:
        parting = _search(solids, first, a, second, b, way, (0.0, 0.0, 0.0), enough + padding)
        if parting[0] < _PARTED and least + padding <= _PARTED:
            parting = _way_out(solids, first, a, second, b, parting)
        at_least, at_most, normal, witness = parting
    return at_least - padding, at_most - padding, normal, plus(witness, scaled(solids.padding[first], normal))


@kernel
def over_face(
    solids: Solids, first: int, a: Floats, second: int, b: Floats, normal: Triple, gap: float
) -> tuple[bool, Triple]:
    """Whether the first is this `gap` above the plane of the second's nearest face, and then the n toward that.

    It parts them as the `normal` does. But along faces that lie in one plane, true normals make a step of every seam.
    """
    way, half, kind = into(b, normal), triple(solids.half_size[second], 0), solids.kind[second]
    axis = 2 if kind == TRIANGLE or abs(way[2]) >= max(abs(way[0]), abs(way[1])) else int(abs(way[1]) > abs(way[0]))
    is_flat = kind == TRIANGLE or (kind == BOX and half[(axis + 1) % 3] * half[(axis + 2) % 3] > 0.0)
    if not is_flat or abs(way[axis]) > _SQUARE or gap <= 0.0:
        return is_flat or kind == HALF_SPACE, normal
    face = scaled(math.copysign(1.0, way[axis]), column(b, axis))
    across = minus(_furthest(solids, second, b, scaled(-1.0, face)), _furthest(solids, first, a, face))
    is_over = inner(face, across) - solids.padding[first] - solids.padding[second] >= gap
    return is_over, face if is_over else normal
