"""One-sided Jacobi SVD, started from the previous result.

Rows are rotated in pairs until they are orthogonal. The rotation that did so one tick ago nearly does so
now, so a step needs about two sweeps.
"""

import math
from typing import Annotated

from ..runtime.compiler import inlined, kernel
from ..runtime.struct import Floats, Struct, struct
from .linear import fill, put
from .wide import wide_add, wide_dot, wide_rotate

_MAX_SWEEPS = 40
_ORTHOGONAL = 1e-26  # squared cosine between two rows that counts as zero
_SETTLED = 1e-13  # convergence is quadratic: after a sweep that met nothing larger, none is needed
_MANY_ROWS, _LOOSER = 24, 1e6  # from a warm start so many get this factor on both: eight digits, for a sweep less
_SLIGHT = 1e-8  # squared angle below which a rotation needs no square roots to be orthogonal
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


@inlined
def _rotate(svd: Svd, i: int, j: int, cosine: float, sine: float) -> None:
    wide_rotate(svd.right[i], svd.right[j], svd.right.shape[1], cosine, sine)
    wide_rotate(svd.left[i], svd.left[j], svd.size, cosine, sine)


@kernel
def _sweep(svd: Svd, negligible: float) -> bool:
    """Rotate every pair once; `sigma` holds squared lengths meanwhile. True if another sweep is needed."""
    right, squares, size, joints = svd.right, svd.sigma, svd.size, svd.right.shape[1]
    slack = _LOOSER if size >= _MANY_ROWS and svd.warm_starts > 1 else 1.0
    unsettled = False
    for i in range(size):
        squares[i] = wide_dot(right[i], right[i], joints)
    # Pairs at one distance are mostly independent, so the processor overlaps their square roots.
    for distance in range(1, size):
        for i in range(size - distance):
            j = i + distance
            a, b = squares[i], squares[j]
            inner = wide_dot(right[i], right[j], joints)
            if inner * inner <= slack * _ORTHOGONAL * a * b or min(a, b) <= negligible:
                continue
            gap = b - a
            unsettled |= inner * inner > slack * _SETTLED * min(a * b, gap * gap)
            if inner * inner < _SLIGHT * gap * gap:
                tangent = inner / gap
                cosine = 1.0 - 0.5 * tangent * tangent
            else:
                tangent = 2.0 * inner / (gap + math.copysign(math.sqrt(gap * gap + 4.0 * inner * inner), gap))
                cosine = 1.0 / math.sqrt(1.0 + tangent * tangent)
            _rotate(svd, i, j, cosine, cosine * tangent)
            squares[i], squares[j] = a - tangent * inner, b + tangent * inner
    return unsettled


@kernel
def decompose(svd: Svd, size: int) -> None:
    """Decompose the first `size` rows of `svd.matrix`."""
    left, right, sigma, joints = svd.left, svd.right, svd.sigma, svd.right.shape[1]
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
            wide_add(right[i], left[i, k], svd.matrix[k])
        total += wide_dot(right[i], right[i], joints)
    negligible = _NEGLIGIBLE * total
    for _ in range(_MAX_SWEEPS):
        if not _sweep(svd, negligible):
            break
    for i in range(size):
        square = wide_dot(right[i], right[i], joints)
        sigma[i] = math.sqrt(square) if square > negligible else 0.0
        put(right[i], 1.0 / sigma[i] if sigma[i] > 0.0 else 0.0, right[i])
        for j in range(i, 0, -1):
            if sigma[j] <= sigma[j - 1]:
                break
            sigma[j], sigma[j - 1] = sigma[j - 1], sigma[j]
            _rotate(svd, j - 1, j, 0.0, 1.0)
    if not math.isfinite(total):
        svd.warm_starts = _REFRESH
