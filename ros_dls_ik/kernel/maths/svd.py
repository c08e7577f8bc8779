"""One-sided Jacobi SVD, started from the previous result.

Rows are rotated in pairs until they are orthogonal. The rotation that did so one tick ago nearly does so
now, so a step needs about two sweeps.

Rows that depend on the others would take many more, as each must shrink to nothing. So a large matrix of lower rank is
first reduced to as many rows as that, by Gram-Schmidt along the last singular directions.
"""

import math
from typing import Annotated

from ..runtime.compiler import inlined, kernel
from ..runtime.quads import WIDTH
from ..runtime.struct import Floats, Struct, struct
from .linear import dot, fill, norm, put, remove_span
from .wide import padded_add, padded_blend, padded_dot, padded_rotate, wide_dot

_MAX_SWEEPS = 40
_ORTHOGONAL = 1e-26  # squared cosine between two rows that counts as zero
_SETTLED = 1e-13  # convergence is quadratic: after a sweep that met nothing larger, none is needed
_MANY_ROWS, _LOOSER = 24, 1e6  # from a warm start so many get this factor on both: eight digits, for a sweep less
_SETTLED_WARM = 1e-11  # likewise for few rows from a warm start, which saves most third sweeps
_SLIGHT = 1e-4  # squared angle below which series make a rotation orthogonal to the last digit, with no square roots
_NEGLIGIBLE = 1e-30  # squared length, relative to the whole matrix, of a row that is rounding noise
_LEFT_OVER = 1e-12  # squared size of what is dropped beyond the rank; eight digits leave less in a projected matrix
_OUTDATED = 0.01  # of the longest row's square, under which an old direction no longer serves
_BAND = 6  # rows that meet all later ones in one pass, and stay in the nearest cache meanwhile
_REFRESH = 4096  # decompositions between cold starts, which discard the rounding gathered in `left`


def _padded(size: int) -> int:
    return WIDTH * math.ceil(size / WIDTH)


@struct
class Svd(Struct):
    """matrix[:size] = sum over k of sigma[k] * outer(left[k], right[k]), with sigma descending."""

    matrix: Annotated[Floats, "rows", "joints"]
    left: Annotated[Floats, "rows", "rows"]
    sigma: Annotated[Floats, "rows"]
    right: Annotated[Floats, "rows", "joints"]  # a row is zero where its sigma is
    size: int
    dependent: int  # so many rows are known to depend on the others, at the least
    count: int  # of singular directions that were looked for; `left` is zero after them
    warm_starts: int

    # Padded with zeros to whole quads, so that no loop over them has a remainder.
    padded: Annotated[Floats, "rows", lambda sizes: _padded(sizes["joints"])]  # the matrix
    # Each row is sigma * right, and then left.
    turned: Annotated[Floats, "rows", lambda sizes: _padded(sizes["joints"]) + _padded(sizes["rows"])]


@inlined
def _rotate(svd: Svd, i: int, j: int, negligible: float, slack: float) -> bool:
    """Make two rows orthogonal; `sigma` holds squared lengths meanwhile. True if that may have upset other pairs."""
    turned, squares, joints = svd.turned, svd.sigma, svd.padded.shape[1]
    a, b = squares[i], squares[j]
    inner = padded_dot(turned[i], turned[j], joints)
    if inner * inner <= slack * _ORTHOGONAL * a * b or min(a, b) <= negligible:
        return False
    gap = b - a
    if inner * inner < _SLIGHT * gap * gap:
        ratio = inner / gap
        tangent = ratio * (1.0 - ratio * ratio * (1.0 - 2.0 * ratio * ratio))
        square = tangent * tangent
        cosine = 1.0 - square * (0.5 - square * (0.375 - 0.3125 * square))
    else:
        tangent = 2.0 * inner / (gap + math.copysign(math.sqrt(gap * gap + 4.0 * inner * inner), gap))
        cosine = 1.0 / math.sqrt(1.0 + tangent * tangent)
    padded_rotate(turned[i], turned[j], joints + svd.size, cosine, cosine * tangent)
    squares[i], squares[j] = a - tangent * inner, b + tangent * inner
    return inner * inner > slack * _SETTLED * min(a * b, gap * gap)


@inlined
def _rotate_slightly(svd: Svd, negligible: float) -> float:
    """A sweep whose angles are all found first, so that none waits for the rotation before it. `left` holds them.

    Returns the largest square of an angle or a cosine. Unless that is slight, nothing is rotated.
    """
    turned, squares, sines, count, joints = svd.turned, svd.sigma, svd.left, svd.count, svd.padded.shape[1]
    largest = 0.0
    for j in range(count):
        for i in range(j):
            a, b = squares[i], squares[j]
            inner = padded_dot(turned[i], turned[j], joints)
            sines[j, i] = 0.0
            if inner * inner > _ORTHOGONAL * a * b and min(a, b) > negligible:
                sines[j, i] = inner / (b - a)
                largest = max(largest, inner * inner / min(a * b, (b - a) ** 2))
    for distance in range(1, count if 0.0 < largest < _SLIGHT else 0):
        for i in range(count - distance):
            sine = sines[i + distance, i]
            cosine = 1.0 - sine**2 * (0.5 + sine**2 * (0.125 + 0.0625 * sine**2))
            padded_rotate(turned[i], turned[i + distance], joints + count, cosine, sine)
    return largest


@kernel
def _sweep(svd: Svd, negligible: float) -> bool:
    """Rotate every pair once. True if another sweep is needed."""
    count, unsettled = svd.count, False
    slack = _LOOSER if svd.size >= _MANY_ROWS and svd.warm_starts > 1 else 1.0
    if svd.size < _MANY_ROWS and svd.warm_starts > 1:
        largest = _rotate_slightly(svd, negligible)
        if largest < _SLIGHT:
            return largest > _SETTLED_WARM
    # Pairs at one distance are mostly independent, so the processor overlaps their square roots.
    for first in range(0, count, _BAND):
        for distance in range(1, count - first):
            for i in range(first, min(first + _BAND, count - distance)):
                unsettled |= _rotate(svd, i, i + distance, negligible, slack)
    return unsettled


@inlined
def _measure(svd: Svd, rows: Floats, count: int) -> float:
    """Put these rows' squared lengths into `sigma`. Returns their sum."""
    total = 0.0
    for i in range(count):
        svd.sigma[i] = padded_dot(rows[i], rows[i], svd.padded.shape[1])
        total += svd.sigma[i]
    return total


@inlined
def _turn(svd: Svd) -> None:
    """Turn the matrix by the last `left`, or by none."""
    turned, size, joints = svd.turned, svd.size, svd.padded.shape[1]
    if svd.count != size or svd.warm_starts == 1:
        svd.count, svd.warm_starts = size, 1
        for i in range(size):
            fill(turned[i], 0.0)
            fill(svd.left[i], 0.0)
            turned[i, joints + i] = svd.left[i, i] = 1.0
    for i in range(size):
        padded_blend(turned[i], svd.left[i], svd.padded, size)


@kernel
def _take_out(svd: Svd, direction: Floats, least: float) -> bool:
    """Move the next row from `padded` to `turned`: the one that it has along a direction, if its square is enough.

    `sigma` gets the squared lengths of what is left.
    """
    rest, left, row = svd.padded, svd.left[svd.count], svd.turned[svd.count]
    fill(left, 0.0)
    fill(row, 0.0)
    for i in range(svd.size):
        left[i] = wide_dot(rest[i], direction, len(direction))
        if left[i] != 0.0:  # tips that share no joint leave most of them zero
            padded_add(row, left[i], rest[i], rest.shape[1])
    if not dot(left, left) > least:
        return False
    remove_span(left, svd.left, svd.count)  # of rounding, which the row does not see
    scale = 1.0 / (norm(left) + 1e-300)
    put(left, scale, left)
    put(row, scale, row)
    for i in range(svd.size):
        row[rest.shape[1] + i] = left[i]
        if left[i] != 0.0:
            padded_add(rest[i], -left[i], row, rest.shape[1])
            svd.sigma[i] = padded_dot(rest[i], rest[i], rest.shape[1])
    svd.count += 1
    return True


@kernel
def _reduce(svd: Svd, rank: int) -> None:
    """Turn the matrix into few rows, and leave the others zero."""
    svd.count, negligible = 0, _NEGLIGIBLE * _measure(svd, svd.padded, svd.size)
    while svd.count < min(svd.size, svd.matrix.shape[1]):
        total, longest = 0.0, 0
        for i in range(svd.size):
            total += svd.sigma[i]
            longest = i if svd.sigma[i] > svd.sigma[longest] else longest
        if not total > (negligible if svd.count < rank else _LEFT_OVER):
            break
        if not _take_out(svd, svd.right[svd.count], _OUTDATED * svd.sigma[longest]):
            put(svd.right[svd.count], 1.0 / math.sqrt(svd.sigma[longest]), svd.padded[longest])
            if not _take_out(svd, svd.right[svd.count], 0.0):
                break
    for i in range(svd.count, svd.size):
        svd.sigma[i] = 0.0
        fill(svd.left[i], 0.0)
        fill(svd.right[i], 0.0)


@kernel
def decompose(svd: Svd, size: int) -> None:
    """Decompose the first `size` rows of `svd.matrix`."""
    turned, sigma, joints = svd.turned, svd.sigma, svd.padded.shape[1]
    svd.warm_starts = svd.warm_starts + 1 if size == svd.size and svd.warm_starts < _REFRESH else 1
    svd.size, rank = size, min(size - svd.dependent, svd.matrix.shape[1])
    for i in range(size):
        for joint in range(svd.matrix.shape[1]):
            svd.padded[i, joint] = svd.matrix[i, joint]
    if size >= _MANY_ROWS and rank < size:
        _reduce(svd, rank)
    else:
        _turn(svd)
    count = svd.count
    total = _measure(svd, turned, count)
    negligible = _NEGLIGIBLE * total
    for _ in range(_MAX_SWEEPS):
        is_unsettled = _sweep(svd, negligible)
        _measure(svd, turned, count)
        if not is_unsettled:
            break
    for i in range(count):
        sigma[i] = math.sqrt(sigma[i]) if sigma[i] > negligible else 0.0
        for j in range(i, 0, -1):
            if sigma[j] <= sigma[j - 1]:
                break
            sigma[j], sigma[j - 1] = sigma[j - 1], sigma[j]
            padded_rotate(turned[j - 1], turned[j], joints + size, 0.0, 1.0)
    for i in range(count):
        put(svd.right[i], 1.0 / sigma[i] if sigma[i] > 0.0 else 0.0, turned[i])
        for k in range(size):
            svd.left[i, k] = turned[i, joints + k]
    if not math.isfinite(total):
        svd.warm_starts = _REFRESH
