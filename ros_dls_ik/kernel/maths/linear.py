"""Small dense linear algebra, in place. Matrices are used up to a given size from their top left corner."""

import math

from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from .wide import wide_add, wide_dot


@kernel
def dot(a: Floats, b: Floats) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def norm(a: Floats) -> float:
    return math.sqrt(dot(a, a))


@kernel
def largest(a: Floats) -> float:
    """The greatest size of any entry."""
    most = 0.0
    for i in range(len(a)):
        most = max(most, abs(a[i]))
    return most


@kernel
def distance(a: Floats, b: Floats) -> float:
    square = 0.0
    for i in range(len(a)):
        square += (a[i] - b[i]) ** 2
    return math.sqrt(square)


@kernel
def fill(out: Floats, value: float) -> None:
    for i in range(len(out)):
        out[i] = value


@kernel
def copy(out: Floats, a: Floats) -> None:
    for i in range(len(out)):
        out[i] = a[i]


@kernel
def put(out: Floats, factor: float, a: Floats) -> None:
    """out = factor * a"""
    for i in range(len(out)):
        out[i] = factor * a[i]


@kernel
def add(out: Floats, factor: float, a: Floats) -> None:
    """out += factor * a"""
    for i in range(len(out)):
        out[i] += factor * a[i]


@kernel
def blend(out: Floats, start: Floats, end: Floats, share: float) -> None:
    for i in range(len(out)):
        out[i] = start[i] + share * (end[i] - start[i])


@kernel
def on_parabola(out: Floats, start: Floats, corner: Floats, end: Floats, share: float) -> None:
    """That heads from the start for the corner, and from there for the end."""
    for i in range(len(out)):
        early, late = corner[i] - start[i], end[i] - corner[i]
        out[i] = start[i] + share * (2.0 * early + share * (late - early))


@kernel
def clamp(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@kernel
def all_finite(a: Floats) -> bool:
    return math.isfinite(dot(a, a))


@kernel
def remove_span(out: Floats, basis: Floats, count: int) -> None:
    """Project `out` off the first `count` rows of `basis`, which are orthonormal."""
    for k in range(count):
        wide_add(out, -wide_dot(basis[k], out, len(out)), basis[k])


@kernel
def cholesky(matrix: Floats, size: int) -> bool:
    """Replace the lower triangle by its factor, with the diagonal inverted. False if not positive definite."""
    for i in range(size):
        first = 0
        while first < i and matrix[i, first] == 0.0:  # a row's leading zeros stay, and most costs are diagonal
            first += 1
        if first == i and matrix[i, i] > 0.0:
            matrix[i, i] = 1.0 / math.sqrt(matrix[i, i])
            continue
        for j in range(first, i + 1):
            value = matrix[i, j] - wide_dot(matrix[i], matrix[j], j)
            if j < i:
                matrix[i, j] = value * matrix[j, j]
            elif value > 0.0:
                matrix[i, i] = 1.0 / math.sqrt(value)
            else:
                return False
    return True


@kernel
def cholesky_solve(factor: Floats, size: int, x: Floats) -> None:
    """Replace the right-hand side `x` by the solution. Zeros are skipped, so that a row need not await the last."""
    for i in range(size):
        value = x[i]
        for k in range(i):
            if factor[i, k] != 0.0:
                value -= factor[i, k] * x[k]
        x[i] = value * factor[i, i]
    for i in range(size - 1, -1, -1):
        value = x[i]
        for k in range(i + 1, size):
            if factor[k, i] != 0.0:
                value -= factor[k, i] * x[k]
        x[i] = value * factor[i, i]
