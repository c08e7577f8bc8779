"""What every constraint comes down to: rows `normal . velocity <= bound`, over the joints' velocities."""

from typing import Annotated

from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Ints, Struct, struct
from .linear import copy, dot, fill

_TOLERANCE = 1e-9  # rad/s or m/s by which a row may be exceeded
_SLACK = 1e-6  # likewise; rounding must not make `share_within` stop everything


@struct
class Inequalities(Struct):
    """One tick's rows. A row's `flag` is reported if it holds the motion back."""

    count: int
    normal: Annotated[Floats, "inequalities", "joints"]
    bound: Annotated[Floats, "inequalities"]
    flag: Annotated[Ints, "inequalities"]
    # A row on one joint is far cheaper as `sign * velocity[joint]`. For any other, `joint` is -1.
    joint: Annotated[Ints, "inequalities"]
    sign: Annotated[Floats, "inequalities"]
    stop_flags: int  # of the constraints that cannot be kept by rows: the arm brakes at once


@kernel
def clear(rows: Inequalities) -> None:
    rows.count = rows.stop_flags = 0


@kernel
def _append(rows: Inequalities, joint: int, bound: float, flag: int) -> bool:
    if rows.count == len(rows.bound):
        rows.stop_flags |= flag
        return False
    rows.joint[rows.count], rows.bound[rows.count], rows.flag[rows.count] = joint, bound, flag
    rows.count += 1
    return True


@kernel
def add_row(rows: Inequalities, normal: Floats, bound: float, flag: int) -> None:
    """normal . velocity <= bound. If there is no room for it, the arm brakes."""
    if _append(rows, -1, bound, flag):
        copy(rows.normal[rows.count - 1], normal)


@kernel
def add_joint_row(rows: Inequalities, joint: int, sign: float, bound: float, flag: int) -> None:
    """sign * velocity[joint] <= bound"""
    if _append(rows, joint, bound, flag):
        rows.sign[rows.count - 1] = sign


@kernel
def along(rows: Inequalities, row: int, vector: Floats) -> float:
    """normal . vector"""
    joint = rows.joint[row]
    return rows.sign[row] * vector[joint] if joint >= 0 else dot(rows.normal[row], vector)


@kernel
def write_normal(out: Floats, rows: Inequalities, row: int) -> None:
    if rows.joint[row] < 0:
        copy(out, rows.normal[row])
    else:
        fill(out, 0.0)
        out[rows.joint[row]] = rows.sign[row]


@kernel
def share_within(rows: Inequalities, start: Floats, change: Floats, exempt: int) -> float:
    """The share up to 1 of a change of velocity that breaks no row, or none further than the `start` does.

    Rows with the flag that is `exempt` do not count.
    """
    share = 1.0
    for row in range(rows.count):
        rise, room = along(rows, row, change), max(rows.bound[row] - along(rows, row, start), 0.0) + _SLACK
        share = room / rise if share * rise > room and rows.flag[row] != exempt else share
    return share


@kernel
def most_violated(rows: Inequalities, velocity: Floats) -> int:
    """The row's number, or -1 if all hold."""
    worst, found = _TOLERANCE, -1
    for row in range(rows.count):
        excess = along(rows, row, velocity) - rows.bound[row]
        if excess > worst:
            worst, found = excess, row
    return found
