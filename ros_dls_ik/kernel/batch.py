"""Many arms in one call. Each gets the single servo's own `accept` and `tick`; threads take different arms."""

from typing import Annotated

from .arm import Arm
from .commands import accept
from .maths.linear import copy, fill, norm
from .maths.spatial import set_identity
from .runtime.calls import calling
from .runtime.compiler import frees_lock, kernel
from .runtime.struct import Floats, Ints, Pose, Struct, struct
from .tasks.kinds import KINDS, TWIST
from .tasks.tip import Tip
from .tick import tick

LINE = 8  # words in a line of the cache
_POSE = KINDS.index("pose")
_ORDINARY = 99.0  # m or rad; the caller judges a longer delta or a further position

_accept, _tick = calling(accept), calling(tick)


@struct
class Batch(Struct):
    arms: Annotated[list[Arm], 0]

    rows: Annotated[Floats, "arms", "row"]  # what each arm is given: its joints, or its command

    # Of a step.
    elapsed: float
    records: Annotated[Floats, "arms", "record"]
    nearest_pairs: Annotated[Ints, "arms"]
    memory: Annotated[Ints, "arms", "row"]  # in which the arms lie
    busy_lines: int  # at the start of each, that a tick mostly uses
    totals: Annotated[Ints, "arms"]  # of no use, but that the compiler must then read those lines

    # Of a command.
    chosen: Annotated[Ints, "arms"]  # the arm that each row is for
    tip: int
    kind: int
    node: int  # as an order's
    link_in_node: Pose
    numbers: Annotated[Ints, "arms"]  # as `accept` returns them, for each row
    told: Annotated[Ints, "arms", "tips"]  # for a negative number: all that the task's layout depends on


@kernel
def _write_order(tip: Tip, batch: Batch, row: Floats) -> bool:
    """As `Servo` does. False, with nothing written, for a row that needs its checks."""
    order, pose = tip.order, tip.order.sample.pose
    if batch.kind == TWIST:
        copy(order.sample.twist, row)
        if batch.node >= 0:
            order.node = batch.node
            for line in range(4):
                copy(order.link_in_node[line], batch.link_in_node[line])
        return True
    if len(row) == 16:
        for entry in range(16):
            pose[entry // 4, entry % 4] = row[entry]
        return True
    if not norm(row) < _ORDINARY:
        return False
    if batch.kind == _POSE:
        order.is_oriented = False
        set_identity(pose)
        fill(order.sample.twist, 0.0)
        for axis in range(3):
            pose[axis, 3] = row[axis]
    else:
        copy(order.sample.twist, row)
    return True


@frees_lock
def command_arms(batch: Batch, first: int, end: int) -> None:
    """Take these rows. The number of one that is not taken is 0."""
    for row in range(first, end):
        arm, number = batch.arms[batch.chosen[row]], 0
        if _write_order(arm.tips[batch.tip], batch, batch.rows[row]):
            number = _accept((arm, batch.tip, batch.kind))
        batch.numbers[row] = number
        for index in range(arm.tip_count if number < 0 else 0):
            tip = arm.tips[index]
            batch.told[row, index] = tip.is_commanded * (1 + tip.is_oriented + 2 * tip.grip.node)


@frees_lock
def step_arms(batch: Batch, first: int, end: int) -> None:
    for index in range(first, end):
        arm = batch.arms[index]
        # With thousands of arms, none is still in the cache. Read in order, it comes faster than the tick would ask.
        # Mere hints to prefetch gain nothing, as the processor drops most of so many.
        total = 0
        for line in range(batch.busy_lines):
            total += batch.memory[index, LINE * line]
        batch.totals[index] = total
        timing, given = arm.joints.timing, arm.joints.timing.given
        copy(arm.state.measured, batch.rows[index])
        timing.given = batch.elapsed
        _tick((arm,))
        timing.given = given  # the arm's own `Servo` writes it only when it changes
        copy(batch.records[index], arm.record)
        batch.nearest_pairs[index] = arm.contacts.nearest_pair
