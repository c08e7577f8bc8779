"""The nearest velocity that keeps a set of inequalities, by the dual active-set method of Goldfarb and Idnani.

    minimise (v - v0)' H (v - v0)   subject to   normal[i] . v <= bound[i]

H is the cost of the task, so other joints take over what a bounded one cannot do. Its inverse is applied through
the task's singular directions B, with F = diag(freedom); no joints x joints matrix is formed:

    inverse(H) = F (B' inverse(cost) B + (I - B'B - locked) / null_cost) F + outer(relief, relief)
"""

import math
from typing import Annotated

from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Ints, PerJoint, Struct, struct
from .inequalities import Inequalities, along, most_violated, share_within, write_normal
from .linear import add, cholesky, cholesky_solve, copy, dot, put, remove_span

_IMMOVABLE = 1e-18  # compliance below which no free motion changes a row
_DEPENDENT = 1e-9  # share of a constraint's compliance left once the active ones hold


@struct
class Projection(Struct):
    """H, and the inequalities that hold the last result back."""

    freedom: PerJoint  # 1 / sqrt(joint weight); the basis lives in velocities divided by this

    # The cost. Rows of `basis` below `locked` belong to higher ranks and cannot be moved along; the next
    # `size` rows cost `factor` (a Cholesky factor); the null space costs `null_cost`.
    basis: Annotated[Floats, "rows", "joints"]
    locked: int
    size: int
    cost: Annotated[Floats, "rows", "rows"]
    factor: Annotated[Floats, "rows", "rows"]
    null_cost: float
    relief: PerJoint  # adds outer(relief, relief) to the inverse

    active: Annotated[Ints, "joints"]  # their rows
    count: int
    force: PerJoint  # their multipliers
    response: Annotated[Floats, "joints", "joints"]  # inverse(H) times their normals

    # Scratch: of `_enforce`, and the last of `apply_inverse`.
    gram: Annotated[Floats, "joints", "joints"]
    shares: PerJoint
    normal: PerJoint
    fresh: PerJoint
    direction: PerJoint
    coordinates: Annotated[Floats, "rows"]


@kernel
def apply_inverse(qp: Projection, out: Floats, push: Floats) -> None:
    """out = inverse(H) @ push"""
    for joint in range(len(out)):
        out[joint] = qp.freedom[joint] * push[joint]
    for k in range(qp.size):
        qp.coordinates[k] = dot(qp.basis[qp.locked + k], out)
    cholesky_solve(qp.factor, qp.size, qp.coordinates)
    remove_span(out, qp.basis, qp.locked + qp.size)
    put(out, 1.0 / qp.null_cost if qp.locked + qp.size < len(out) else 0.0, out)
    for k in range(qp.size):
        add(out, qp.coordinates[k], qp.basis[qp.locked + k])
    for joint in range(len(out)):
        out[joint] *= qp.freedom[joint]
    add(out, dot(qp.relief, push), qp.relief)


@kernel
def _drop(qp: Projection, slot: int) -> None:
    qp.count -= 1
    qp.active[slot], qp.force[slot] = qp.active[qp.count], qp.force[qp.count]
    copy(qp.response[slot], qp.response[qp.count])


@kernel
def _enforce(qp: Projection, rows: Inequalities, velocity: Floats, index: int) -> bool:
    """Make one more constraint hold, releasing those that it relieves. False if it cannot."""
    joints = len(velocity)
    write_normal(qp.normal, rows, index)
    apply_inverse(qp, qp.fresh, qp.normal)
    compliance, force = dot(qp.normal, qp.fresh), 0.0
    while compliance > _IMMOVABLE:
        for i in range(qp.count):
            qp.shares[i] = along(rows, qp.active[i], qp.fresh)
            for j in range(i + 1):
                qp.gram[i, j] = along(rows, qp.active[i], qp.response[j])
        if not cholesky(qp.gram, qp.count):
            break
        cholesky_solve(qp.gram, qp.count, qp.shares)
        copy(qp.direction, qp.fresh)
        step, released = math.inf, -1
        for i in range(qp.count):
            add(qp.direction, -qp.shares[i], qp.response[i])
            if qp.shares[i] > 1e-12 and qp.force[i] < step * qp.shares[i]:
                step, released = qp.force[i] / qp.shares[i], i
        remaining = dot(qp.normal, qp.direction)
        if remaining > _DEPENDENT * compliance and qp.count < joints:
            needed = (dot(qp.normal, velocity) - rows.bound[index]) / remaining
            if needed <= step:
                step, released = needed, -1
        if step == math.inf:
            break
        add(velocity, -step, qp.direction)
        add(qp.force, -step, qp.shares)
        force += step
        if released < 0:
            qp.active[qp.count], qp.force[qp.count] = index, force
            copy(qp.response[qp.count], qp.fresh)
            qp.count += 1
            return True
        _drop(qp, released)
    return False


@kernel
def project(qp: Projection, rows: Inequalities, velocity: Floats, fallback: Floats) -> None:
    """Move `velocity` into the constraints; `active` then lists those that hold it back.

    Where they contradict each other, retreat toward `fallback`, which must not approach any of them.
    """
    qp.count = 0
    for _ in range(4 * len(velocity) + 8):
        index = most_violated(rows, velocity)
        if index < 0:
            return
        if not _enforce(qp, rows, velocity, index):
            break
    add(velocity, -1.0, fallback)
    put(velocity, share_within(rows, fallback, velocity, 0), velocity)
    add(velocity, 1.0, fallback)
