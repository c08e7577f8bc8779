"""Solves a positive definite system with two bands on either side of its diagonal.

SciPy has this, but takes 0.3 s and 30 MB to import, and a path is smoothed between two ticks, where nothing may be
imported. Cyclic reduction needs no loop over the rows: in blocks of 2x2 the system is tridiagonal, and eliminating
every second block leaves one of the same kind and half the size.
"""

import numpy as np

from ..model.poses import Matrix


def solve_banded(bands: Matrix, right: Matrix) -> Matrix:
    """`bands[k, i]` is the entry at row i + k and column i, and zero beyond the last row. `right` has columns."""
    count = len(right)
    if count % 2:
        bands, right = np.c_[bands, (1.0, 0.0, 0.0)], np.r_[right, np.zeros_like(right[:1])]
    (first, first_next, first_far), (second, second_next, second_far) = bands[:, ::2], bands[:, 1::2]
    diagonal = np.stack([first, first_next, first_next, second], axis=1).reshape(-1, 2, 2)
    below = np.stack([first_far, second_next, np.zeros_like(first), second_far], axis=1).reshape(-1, 2, 2)
    return _solve_blocks(diagonal, below[:-1], right.reshape(len(diagonal), 2, -1)).reshape(right.shape)[:count]


def _solve_blocks(diagonal: Matrix, below: Matrix, right: Matrix) -> Matrix:
    """`below[i]` ties block i + 1 to block i."""
    if len(diagonal) == 1:
        return np.linalg.inv(diagonal) @ right
    inverse, to_previous, from_next = np.linalg.inv(diagonal[1::2]), below[::2], below[1::2]
    odd, inner = len(inverse), len(from_next)
    # An odd block is `alone`, less what the even blocks on either side take from it.
    alone, by_previous = inverse @ right[1::2], inverse @ to_previous
    by_next = inverse[:inner] @ from_next.swapaxes(1, 2)
    even_diagonal, even_right = diagonal[::2].copy(), right[::2].copy()
    even_diagonal[:odd] -= to_previous.swapaxes(1, 2) @ by_previous
    even_diagonal[1:] -= from_next @ by_next
    even_right[:odd] -= to_previous.swapaxes(1, 2) @ alone
    even_right[1:] -= from_next @ alone[:inner]

    solution = np.empty_like(right)
    solution[::2] = even = _solve_blocks(even_diagonal, -from_next @ by_previous[:inner], even_right)
    solution[1::2] = alone - by_previous @ even[:odd]
    solution[1:-1:2] -= by_next @ even[1:]
    return solution
