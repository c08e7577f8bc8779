"""Keeps locked joints still, by taking them out of the problem: no task and no constraint can then make use of them."""

from ..joints import Joints
from ..maths.inequalities import Inequalities
from ..runtime.compiler import kernel
from ..runtime.struct import Floats


@kernel
def hold_locked(out: Floats, joints: Joints) -> None:
    """Zero their entries in a velocity or a row."""
    for joint in range(len(out)):
        if joints.is_locked[joint]:
            out[joint] = 0.0


@kernel
def leave_out_locked(rows: Inequalities, joints: Joints) -> None:
    """Once all rows are set."""
    for row in range(rows.count):
        if rows.joint[row] < 0:
            hold_locked(rows.normal[row], joints)
        elif joints.is_locked[rows.joint[row]]:  # nor is it brought back from a limit
            rows.bound[row] = max(rows.bound[row], 0.0)
