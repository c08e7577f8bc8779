"""Rigid motions. A pose is a 4x4 array; a six-vector is linear, then angular, both in the base's axes."""

import math

from ..runtime.compiler import kernel
from ..runtime.quads import read, spread, times, times_plus, write
from ..runtime.struct import Floats

Triple = tuple[float, float, float]
ZERO = (0.0, 0.0, 0.0)
_ROTATION_TOLERANCE = 1e-3  # admits matrices typed to four decimals


@kernel
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def inner(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def plus(a: Triple, b: Triple) -> Triple:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@kernel
def scaled(factor: float, a: Triple) -> Triple:
    return factor * a[0], factor * a[1], factor * a[2]


@kernel
def minus(a: Triple, b: Triple) -> Triple:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def length(a: Triple) -> float:
    return math.sqrt(inner(a, a))


@kernel
def unit_across(a: Triple, axis: Triple) -> Triple:
    """The part of `a` that is square to a unit or zero axis, at length 1. If it has none, any such direction."""
    across = minus(a, scaled(inner(a, axis), axis))
    if not length(across) > 1e-6 * length(a) + 1e-100:
        other = (1.0, 0.0, 0.0) if abs(axis[0]) < 0.5 else (0.0, 1.0, 0.0)
        across = minus(other, scaled(inner(other, axis), axis))
    return scaled(1.0 / length(across), across)


@kernel
def inner_by(metric: Floats, a: Floats, b: Floats) -> float:
    """Of two six-vectors, with each axis times its `metric`."""
    total = 0.0
    for axis in range(6):
        total += metric[axis] * metric[axis] * a[axis] * b[axis]
    return total


@kernel
def size_by(metric: Floats, a: Floats) -> float:
    return math.sqrt(inner_by(metric, a, a))


@kernel
def triple(vector: Floats, start: int) -> Triple:
    return vector[start], vector[start + 1], vector[start + 2]


@kernel
def store(vector: Floats, start: int, a: Triple) -> None:
    vector[start], vector[start + 1], vector[start + 2] = a


@kernel
def column(pose: Floats, index: int) -> Triple:
    """An axis of the pose, or with index 3 its origin."""
    return pose[0, index], pose[1, index], pose[2, index]


@kernel
def rotate(pose: Floats, a: Triple) -> Triple:
    return (
        pose[0, 0] * a[0] + pose[0, 1] * a[1] + pose[0, 2] * a[2],
        pose[1, 0] * a[0] + pose[1, 1] * a[1] + pose[1, 2] * a[2],
        pose[2, 0] * a[0] + pose[2, 1] * a[1] + pose[2, 2] * a[2],
    )


@kernel
def into(pose: Floats, a: Triple) -> Triple:
    """A direction, in the pose's own axes."""
    return inner(column(pose, 0), a), inner(column(pose, 1), a), inner(column(pose, 2), a)


@kernel
def turn_into(vector: Floats, pose: Floats) -> None:
    """A six-vector, into the pose's own axes."""
    store(vector, 0, into(pose, triple(vector, 0)))
    store(vector, 3, into(pose, triple(vector, 3)))


@kernel
def turn_out(vector: Floats, pose: Floats) -> None:
    """A six-vector, out of the pose's own axes."""
    store(vector, 0, rotate(pose, triple(vector, 0)))
    store(vector, 3, rotate(pose, triple(vector, 3)))


@kernel
def out_of(pose: Floats, point: Triple) -> Triple:
    """A point that is given in the pose's own frame."""
    return plus(rotate(pose, point), column(pose, 3))


@kernel
def copy_pose(out: Floats, pose: Floats) -> None:
    for i in range(4):
        for j in range(4):
            out[i, j] = pose[i, j]


@kernel
def set_identity(out: Floats) -> None:
    for i in range(4):
        for j in range(4):
            out[i, j] = 1.0 * (i == j)


@kernel
def set_axes(out: Floats, x: Triple, z: Triple, origin: Triple) -> None:
    """All of a pose but its last row."""
    for index, values in enumerate((x, cross(z, x), z, origin)):
        out[0, index], out[1, index], out[2, index] = values


@kernel
def compose(out: Floats, a: Floats, b: Floats) -> None:
    """out = a @ b; `out` may be `a`."""
    first, second, third = read(b[0], 0), read(b[1], 0), read(b[2], 0)
    for i in range(3):
        x, y, z, origin = spread(a[i, 0]), spread(a[i, 1]), spread(a[i, 2]), a[i, 3]
        write(out[i], 0, times_plus(z, third, times_plus(y, second, times(x, first))))
        out[i, 3] += origin
    out[3, 3] = 1.0


@kernel
def relate(out: Floats, frame: Floats, pose: Floats) -> None:
    """out = inverse(frame) @ pose, but for the last row."""
    for j in range(4):
        out[0, j], out[1, j], out[2, j] = into(frame, minus(column(pose, j), scaled(1.0 * (j == 3), column(frame, 3))))


@kernel
def apart(a: Floats, b: Floats) -> tuple[float, float]:
    """The m between two poses' origins, and the chord of the turn between them, on a radius of 1."""
    turned = 0.0
    for j in range(3):
        change = minus(column(a, j), column(b, j))
        turned += inner(change, change)
    return length(minus(column(a, 3), column(b, 3))), math.sqrt(0.5 * turned)


@kernel
def is_pose(pose: Floats) -> bool:
    """Whether the matrix is a rotation and a translation of sane size. NaN fails every comparison."""
    x, y, z = column(pose, 0), column(pose, 1), column(pose, 2)
    flaw = abs(inner(x, x) - 1.0) + abs(inner(y, y) - 1.0) + abs(inner(x, y)) + length(minus(cross(x, y), z))
    flaw += abs(pose[3, 0]) + abs(pose[3, 1]) + abs(pose[3, 2]) + abs(pose[3, 3] - 1.0)
    return flaw < _ROTATION_TOLERANCE and length(column(pose, 3)) < 1e6


@kernel
def difference(out: Floats, target: Floats, pose: Floats) -> None:
    """The translation and the rotation vector, the short way round, that take `pose` to `target`."""
    x = rotate(target, (pose[0, 0], pose[0, 1], pose[0, 2]))  # columns of target * inverse(pose)
    y = rotate(target, (pose[1, 0], pose[1, 1], pose[1, 2]))
    z = rotate(target, (pose[2, 0], pose[2, 1], pose[2, 2]))
    axis = (0.5 * (y[2] - z[1]), 0.5 * (z[0] - x[2]), 0.5 * (x[1] - y[0]))
    sine, cosine = length(axis), 0.5 * (x[0] + y[1] + z[2] - 1.0)
    factor = math.atan2(sine, cosine) / sine if sine > 1e-9 else 1.0
    if cosine < -0.99:
        # Near half a turn the skew part vanishes; the symmetric part's largest column has the axis.
        if x[0] >= y[1] and x[0] >= z[2]:
            along = (x[0] - cosine, 0.5 * (x[1] + y[0]), 0.5 * (x[2] + z[0]))
        elif y[1] >= z[2]:
            along = (0.5 * (x[1] + y[0]), y[1] - cosine, 0.5 * (y[2] + z[1]))
        else:
            along = (0.5 * (x[2] + z[0]), 0.5 * (y[2] + z[1]), z[2] - cosine)
        factor = math.atan2(sine, cosine) / length(along) * (-1.0 if inner(along, axis) < 0.0 else 1.0)
        axis = along
    for i in range(3):
        out[i] = target[i, 3] - pose[i, 3]
        out[3 + i] = factor * axis[i]


@kernel
def displace(pose: Floats, motion: Floats, amount: float) -> None:
    """Move the pose by `amount` times a six-vector, turning it about its own origin."""
    axis = triple(motion, 3)
    rate = length(axis)
    for i in range(3):
        pose[i, 3] += amount * motion[i]
    if rate < 1e-100:
        return
    sine, versine = math.sin(rate * amount) / rate, 2.0 * (math.sin(0.5 * rate * amount) / rate) ** 2
    for j in range(3):
        once = cross(axis, column(pose, j))
        twice = cross(axis, once)
        for i in range(3):
            pose[i, j] += sine * once[i] + versine * twice[i]
