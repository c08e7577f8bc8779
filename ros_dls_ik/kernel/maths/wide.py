"""The loops over long rows, four numbers at a time. With many tips they are most of a tick.

Those named `padded` are for rows that are made up to whole quads with zeros.
"""

from ..runtime.compiler import inlined
from ..runtime.quads import WIDTH, plus, read, spread, times, times_plus, total, write
from ..runtime.struct import Floats


@inlined
def wide_dot(a: Floats, b: Floats, size: int) -> float:
    """Over the first `size` entries."""
    sums, others, i = spread(0.0), spread(0.0), 0
    while i + WIDTH <= size:  # two sums take turns, so that neither waits for its last addition
        sums, others = others, times_plus(read(a, i), read(b, i), sums)
        i += WIDTH
    result = total(sums) + total(others)
    for k in range(i, size):
        result += a[k] * b[k]
    return result


@inlined
def wide_add(out: Floats, factor: float, a: Floats) -> None:
    """out += factor * a"""
    factors, i = spread(factor), 0
    while i + WIDTH <= len(out):
        write(out, i, times_plus(factors, read(a, i), read(out, i)))
        i += WIDTH
    for k in range(i, len(out)):
        out[k] += factor * a[k]


@inlined
def padded_add(out: Floats, factor: float, a: Floats, size: int) -> None:
    """out += factor * a, over the first `size` entries, which are whole quads."""
    factors = spread(factor)
    for i in range(0, size, WIDTH):
        write(out, i, times_plus(factors, read(a, i), read(out, i)))


@inlined
def padded_dot(a: Floats, b: Floats, size: int) -> float:
    """Over the first `size` entries, which are whole quads."""
    sums, others, i = times(read(a, 0), read(b, 0)), spread(0.0), WIDTH
    while i + WIDTH < size:
        others = times_plus(read(a, i), read(b, i), others)
        sums = times_plus(read(a, i + WIDTH), read(b, i + WIDTH), sums)
        i += 2 * WIDTH
    if i < size:
        others = times_plus(read(a, i), read(b, i), others)
    return total(plus(sums, others))


@inlined
def padded_blend(out: Floats, factors: Floats, rows: Floats, count: int) -> None:
    """out = the sum of the first `count` rows, each times its factor, as far as a row goes."""
    for start in range(0, rows.shape[1], 2 * WIDTH):
        other = min(start + WIDTH, rows.shape[1] - WIDTH)  # two quads at once; an odd last one is done twice
        sums = others = spread(0.0)
        for k in range(count):
            factor = spread(factors[k])
            sums = times_plus(factor, read(rows[k], start), sums)
            others = times_plus(factor, read(rows[k], other), others)
        write(out, start, sums)
        write(out, other, others)


@inlined
def padded_rotate(a: Floats, b: Floats, size: int, cosine: float, sine: float) -> None:
    """a, b = cosine * a - sine * b, sine * a + cosine * b, over the quads that hold the first `size` entries."""
    cosines, sines, against, i = spread(cosine), spread(sine), spread(-sine), 0
    while i < size:
        x, y = read(a, i), read(b, i)
        write(a, i, times_plus(cosines, x, times(against, y)))
        write(b, i, times_plus(sines, x, times(cosines, y)))
        i += WIDTH
