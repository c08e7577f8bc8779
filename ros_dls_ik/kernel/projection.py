"""The nearest velocity that keeps the joints' bounds and the contacts: a dual active-set method.

"Nearest" is in the cost of the task, so other joints take over what a bounded one cannot do. The cost's
inverse is applied through the task's singular directions; no joints x joints matrix is formed.
"""

import math
from typing import Annotated

from .compiler import kernel, stage
from .contacts import Contacts
from .linear import add, cholesky, cholesky_solve, dot, fill, put, remove_span
from .struct import Floats, Ints, PerJoint, Struct, struct

_TOLERANCE = 1e-9
_DEPENDENT = 1e-9  # share of a constraint's compliance left once the active ones hold


@struct
class Projection(Struct):
    """Constraints are numbered: each joint's upper bound, each joint's lower bound, then the contacts."""

    low: PerJoint
    high: PerJoint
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

    active: Annotated[Ints, "joints"]
    count: int
    force: PerJoint
    response: Annotated[Floats, "joints", "joints"]
    gram: Annotated[Floats, "joints", "joints"]
    shares: PerJoint
    normal: PerJoint
    fresh: PerJoint
    direction: PerJoint
    coordinates: Annotated[Floats, "rows"]


@kernel
def apply_inverse(qp: Projection, out: Floats, push: Floats) -> None:
    """out = inverse(cost) @ push"""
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
def _along(contacts: Contacts, index: int, vector: Floats) -> float:
    joints = len(vector)
    if index < 2 * joints:
        return vector[index] if index < joints else -vector[index - joints]
    return dot(contacts.rows[index - 2 * joints], vector)


@kernel
def _bound(qp: Projection, contacts: Contacts, index: int) -> float:
    joints = len(qp.low)
    if index < 2 * joints:
        return qp.high[index] if index < joints else -qp.low[index - joints]
    return contacts.bounds[index - 2 * joints]


@kernel
def most_violated(qp: Projection, contacts: Contacts, velocity: Floats) -> int:
    """The constraint's number, or -1 if all hold."""
    worst, found = _TOLERANCE, -1
    for index in range(2 * len(velocity) + contacts.count):
        excess = _along(contacts, index, velocity) - _bound(qp, contacts, index)
        if excess > worst:
            worst, found = excess, index
    return found


@kernel
def _drop(qp: Projection, slot: int) -> None:
    qp.count -= 1
    qp.active[slot], qp.force[slot] = qp.active[qp.count], qp.force[qp.count]
    put(qp.response[slot], 1.0, qp.response[qp.count])


@stage
def _enforce(qp: Projection, contacts: Contacts, velocity: Floats, index: int) -> bool:
    """Make one more constraint hold, releasing those that it relieves. False if it cannot."""
    joints = len(velocity)
    if index < 2 * joints:
        fill(qp.normal, 0.0)
        qp.normal[index % joints] = 1.0 if index < joints else -1.0
    else:
        put(qp.normal, 1.0, contacts.rows[index - 2 * joints])
    apply_inverse(qp, qp.fresh, qp.normal)
    compliance, force = dot(qp.normal, qp.fresh), 0.0
    while compliance > 1e-18:
        for i in range(qp.count):
            qp.shares[i] = _along(contacts, qp.active[i], qp.fresh)
            for j in range(i + 1):
                qp.gram[i, j] = _along(contacts, qp.active[i], qp.response[j])
        if not cholesky(qp.gram, qp.count):
            break
        cholesky_solve(qp.gram, qp.count, qp.shares)
        put(qp.direction, 1.0, qp.fresh)
        step, released = math.inf, -1
        for i in range(qp.count):
            add(qp.direction, -qp.shares[i], qp.response[i])
            if qp.shares[i] > 1e-12 and qp.force[i] < step * qp.shares[i]:
                step, released = qp.force[i] / qp.shares[i], i
        remaining = dot(qp.normal, qp.direction)
        if remaining > _DEPENDENT * compliance and qp.count < joints:
            needed = (dot(qp.normal, velocity) - _bound(qp, contacts, index)) / remaining
            if needed <= step:
                step, released = needed, -1
        if step == math.inf:
            break
        add(velocity, -step, qp.direction)
        add(qp.force, -step, qp.shares)
        force += step
        if released < 0:
            qp.active[qp.count], qp.force[qp.count] = index, force
            put(qp.response[qp.count], 1.0, qp.fresh)
            qp.count += 1
            return True
        _drop(qp, released)
    return False


@stage
def project(qp: Projection, contacts: Contacts, velocity: Floats, fallback: Floats) -> None:
    """Move `velocity` into the constraints; `active` then lists those that hold it back.

    Where they contradict each other, retreat toward `fallback`, which must not approach any of them.
    """
    qp.count = 0
    for _ in range(4 * len(velocity) + 8):
        index = most_violated(qp, contacts, velocity)
        if index < 0:
            return
        if not _enforce(qp, contacts, velocity, index):
            break
    share = 1.0
    for index in range(2 * len(velocity) + contacts.count):
        start, end = _along(contacts, index, fallback), _along(contacts, index, velocity)
        bound = max(_bound(qp, contacts, index), start) + 1e-6
        if end > bound:
            share = min(share, (bound - start) / (end - start))
    put(velocity, share, velocity)
    add(velocity, 1.0 - share, fallback)
