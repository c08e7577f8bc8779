"""One-sided Jacobi SVD, started from the previous result.

Rows are rotated in pairs until they are orthogonal. The rotation that did so one tick ago nearly does so
now, so a step needs about two sweeps.
"""

import math
from typing import Annotated

from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Struct, struct
from .linear import add, dot, fill, put

_MAX_SWEEPS = 40
_ORTHOGONAL = 1e-26  # squared cosine between two rows that counts as zero
_SETTLED = 1e-13  # convergence is quadratic: after a sweep that met nothing larger, none is needed
_NEGLIGIBLE = 1e-30  # squared length, relative to the whole matrix, of a row that is rounding noise
_REFRESH = 4096  # decompositions between cold starts, which discard the rounding gathered in `left`


@struct
class Svd(Struct):
    """matrix[:size] = sum over k of sigma[k] * outer(left[k], right[k]), with sigma descending."""

    matrix: Annotated[Floats, "rows", "joints"]
    left: Annotated[Floats, "rows", "rows"]
    sigma: Annotated[Floats, "rows"]
    right: Annotated[Floats, "rows", "joints"]  # a row is zero where its sigma is
    size: int
    warm_starts: int


@kernel
def _rotate(rows: Floats, i: int, j: int, width: int, cosine: float, sine: float) -> None:
    for k in range(width):
        a, b = rows[i, k], rows[j, k]
        rows[i, k] = cosine * a - sine * b
        rows[j, k] = sine * a + cosine * b


@kernel
def _sweep(svd: Svd, negligible: float) -> bool:
    """Rotate every pair once; `sigma` holds squared lengths meanwhile. True if another sweep is needed."""
    right, squares, size = svd.right, svd.sigma, svd.size
    unsettled = False
    for i in range(size):
        squares[i] = dot(right[i], right[i])
    # Pairs at one distance are mostly independent, so the processor overlaps their square roots.
    for distance in range(1, size):
        for i in range(size - distance):
            j = i + distance
            a, b = squares[i], squares[j]
            inner = dot(right[i], right[j])
            if inner * inner <= _ORTHOGONAL * a * b or min(a, b) <= negligible:
                continue
            gap = b - a
            unsettled |= inner * inner > _SETTLED * min(a * b, gap * gap)
            tangent = 2.0 * inner / (gap + math.copysign(math.sqrt(gap * gap + 4.0 * inner * inner), gap))
            cosine = 1.0 / math.sqrt(1.0 + tangent * tangent)
            _rotate(right, i, j, right.shape[1], cosine, cosine * tangent)
            _rotate(svd.left, i, j, size, cosine, cosine * tangent)
            squares[i], squares[j] = a - tangent * inner, b + tangent * inner
    return unsettled


@kernel
def decompose(svd: Svd, size: int) -> None:
    """Decompose the first `size` rows of `svd.matrix`."""
    left, right, sigma = svd.left, svd.right, svd.sigma
    if size != svd.size or svd.warm_starts >= _REFRESH:
        svd.size, svd.warm_starts = size, 0
        for i in range(size):
            fill(left[i], 0.0)
            left[i, i] = 1.0
    svd.warm_starts += 1
    total = 0.0
    for i in range(size):
        fill(right[i], 0.0)
        for k in range(size):
            add(right[i], left[i, k], svd.matrix[k])
        total += dot(right[i], right[i])
    negligible = _NEGLIGIBLE * total
    for _ in range(_MAX_SWEEPS):
        if not _sweep(svd, negligible):
            break
    for i in range(size):
        square = dot(right[i], right[i])
        sigma[i] = math.sqrt(square) if square > negligible else 0.0
        put(right[i], 1.0 / sigma[i] if sigma[i] > 0.0 else 0.0, right[i])
        for j in range(i, 0, -1):
            if sigma[j] <= sigma[j - 1]:
                break
            sigma[j], sigma[j - 1] = sigma[j - 1], sigma[j]
            _rotate(right, j - 1, j, right.shape[1], 0.0, 1.0)
            _rotate(left, j - 1, j, size, 0.0, 1.0)
    if not math.isfinite(total):
        svd.warm_starts = _REFRESH
