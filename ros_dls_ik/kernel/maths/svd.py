"""One-sided Jacobi SVD, started from the previous result.

Rows are rotated in pairs until they are orthogonal. The rotation that did so one tick ago nearly does so
now, so a step needs about two sweeps.
"""

import math
from typing import Annotated

from ..runtime.compiler import inlined, kernel
from ..runtime.quads import WIDTH
from ..runtime.struct import Floats, Struct, struct
from .linear import fill, put
from .wide import padded_blend, padded_dot, padded_rotate

_MAX_SWEEPS = 40
_ORTHOGONAL = 1e-26  # squared cosine between two rows that counts as zero
_SETTLED = 1e-13  # convergence is quadratic: after a sweep that met nothing larger, none is needed
_MANY_ROWS, _LOOSER = 24, 1e6  # from a warm start so many get this factor on both: eight digits, for a sweep less
_SLIGHT = 1e-4  # squared angle below which series make a rotation orthogonal to the last digit, with no square roots
_NEGLIGIBLE = 1e-30  # squared length, relative to the whole matrix, of a row that is rounding noise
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
    warm_starts: int

    # Padded with zeros to whole quads, so that no loop over them has a remainder.
    padded: Annotated[Floats, "rows", lambda sizes: _padded(sizes["joints"])]  # the matrix
    # Each row is sigma * right, and then left.
    turned: Annotated[Floats, "rows", lambda sizes: _padded(sizes["joints"]) + _padded(sizes["rows"])]


@kernel
def _sweep(svd: Svd, negligible: float) -> bool:
    """Rotate every pair once; `sigma` holds squared lengths meanwhile. True if another sweep is needed."""
    turned, squares, size, joints = svd.turned, svd.sigma, svd.size, svd.padded.shape[1]
    slack = _LOOSER if size >= _MANY_ROWS and svd.warm_starts > 1 else 1.0
    unsettled = False
    # Pairs at one distance are mostly independent, so the processor overlaps their square roots.
    for distance in range(1, size):
        for i in range(size - distance):
            j = i + distance
            a, b = squares[i], squares[j]
            inner = padded_dot(turned[i], turned[j], joints)
            if inner * inner <= slack * _ORTHOGONAL * a * b or min(a, b) <= negligible:
                continue
            gap = b - a
            unsettled |= inner * inner > slack * _SETTLED * min(a * b, gap * gap)
            if inner * inner < _SLIGHT * gap * gap:
                ratio = inner / gap
                tangent = ratio * (1.0 - ratio * ratio * (1.0 - 2.0 * ratio * ratio))
                square = tangent * tangent
                cosine = 1.0 - square * (0.5 - square * (0.375 - 0.3125 * square))
            else:
                tangent = 2.0 * inner / (gap + math.copysign(math.sqrt(gap * gap + 4.0 * inner * inner), gap))
                cosine = 1.0 / math.sqrt(1.0 + tangent * tangent)
            padded_rotate(turned[i], turned[j], joints + size, cosine, cosine * tangent)
            squares[i], squares[j] = a - tangent * inner, b + tangent * inner
    return unsettled


@inlined
def _measure(svd: Svd) -> float:
    """Put the rows' squared lengths into `sigma`. Returns their sum."""
    total = 0.0
    for i in range(svd.size):
        svd.sigma[i] = padded_dot(svd.turned[i], svd.turned[i], svd.padded.shape[1])
        total += svd.sigma[i]
    return total


@inlined
def _start(svd: Svd, size: int) -> None:
    """Turn the matrix by the last `left`, or by none."""
    turned, joints = svd.turned, svd.padded.shape[1]
    if size != svd.size or svd.warm_starts >= _REFRESH:
        svd.size, svd.warm_starts = size, 0
        for i in range(size):
            fill(turned[i], 0.0)
            fill(svd.left[i], 0.0)
            turned[i, joints + i] = svd.left[i, i] = 1.0
    svd.warm_starts += 1
    for i in range(size):
        for joint in range(svd.matrix.shape[1]):
            svd.padded[i, joint] = svd.matrix[i, joint]
    for i in range(size):
        padded_blend(turned[i], svd.left[i], svd.padded, size)


@kernel
def decompose(svd: Svd, size: int) -> None:
    """Decompose the first `size` rows of `svd.matrix`."""
    turned, sigma, joints = svd.turned, svd.sigma, svd.padded.shape[1]
    _start(svd, size)
    total = _measure(svd)
    negligible = _NEGLIGIBLE * total
    for _ in range(_MAX_SWEEPS):
        is_unsettled = _sweep(svd, negligible)
        _measure(svd)
        if not is_unsettled:
            break
    for i in range(size):
        sigma[i] = math.sqrt(sigma[i]) if sigma[i] > negligible else 0.0
        for j in range(i, 0, -1):
            if sigma[j] <= sigma[j - 1]:
                break
            sigma[j], sigma[j - 1] = sigma[j - 1], sigma[j]
            padded_rotate(turned[j - 1], turned[j], joints + size, 0.0, 1.0)
    for i in range(size):
        put(svd.right[i], 1.0 / sigma[i] if sigma[i] > 0.0 else 0.0, turned[i])
        for k in range(size):
            svd.left[i, k] = turned[i, joints + k]
    if not math.isfinite(total):
        svd.warm_starts = _REFRESH
