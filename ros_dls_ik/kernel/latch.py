"""The one owner of what outlives a command: why it ended, and whether the next may start.

Only the functions here write a `Latch`. `docs/safety.md` has its states as a diagram.
"""

import math
from typing import Annotated

from .joints import Joints, offset_to
from .maths.linear import copy, fill, norm
from .runtime.compiler import kernel
from .runtime.struct import Floats, PerJoint, Struct, struct

HOLD_OFF = 1.0  # s
_PAUSE = 0.3  # s without a command that end a stream; or two of its intervals, if that is longer
_SLOWEST_STREAM = 0.55  # s between commands; slower ones are each a new decision
_MOVED = 0.02  # rad or m by which something else must move the arm, for an outcome to be no longer true


@struct
class Latch(Struct):
    imposed: int  # flags from outside, which end every command for as long as they stand

    outcome: int  # REACHED or BLOCKED, shown until the next command
    left_at: PerJoint  # where the joints were then

    fault: int  # flags that are shown until the arm rests and the hold-off is over, or until the next command
    hold_off: float  # s that are left of it
    is_refusing: bool  # meanwhile, the rest of the stream that ran into the fault

    # The stream of commands that ask for motion.
    age: float  # s since the last
    gap: float  # s before that one
    interval: float  # s between two; 0 if they come singly
    drivers: Annotated[Floats, "channels"]  # 1 for each tip that it drives; the last stands for the joints

    def __init__(self, **sizes: int) -> None:
        super().__init__(**sizes)
        self.age = math.inf


@kernel
def impose(latch: Latch, flags: int) -> None:
    latch.imposed = flags


@kernel
def conclude(latch: Latch, outcome: int, q: Floats) -> None:
    latch.outcome = outcome
    copy(latch.left_at, q)


@kernel
def trip(latch: Latch, flags: int, holds_off: bool) -> None:
    """A fault has ended the command. A lesser one takes nothing away from a hold-off that is running."""
    latch.outcome, latch.fault = 0, latch.fault | flags
    if holds_off:
        latch.hold_off, latch.is_refusing = HOLD_OFF, True


@kernel
def is_streaming(latch: Latch) -> bool:
    return latch.age < max(_PAUSE, 2.0 * latch.interval)


@kernel
def admit(latch: Latch, channel: int) -> bool:
    """A command that asks for motion. False if it is the rest of a stream that ran into a fault."""
    is_refused, last = latch.is_refusing and is_streaming(latch), len(latch.drivers) - 1
    if latch.age > 0.0:  # commands for several tips come together
        latch.interval = latch.age if latch.age <= _SLOWEST_STREAM else 0.0
    latch.gap, latch.age = latch.age, 0.0
    if channel == last or latch.drivers[last]:  # a joint command and those for tips replace each other
        fill(latch.drivers, 0.0)
    latch.drivers[channel] = 1.0
    if not is_refused:
        latch.outcome, latch.fault, latch.hold_off, latch.is_refusing = 0, 0, 0.0, False
    return not is_refused


@kernel
def let_go(latch: Latch, channel: int) -> None:
    """The sender has told a tip, or all joints, to stand. Once it drives none, its next command is a new decision."""
    if channel == len(latch.drivers) - 1:
        fill(latch.drivers, 0.0)
    latch.drivers[channel], latch.outcome = 0.0, 0
    latch.is_refusing &= norm(latch.drivers) > 0.0


@kernel
def watch(latch: Latch, joints: Joints, q: Floats, is_resting: bool) -> None:
    """At the start of a tick."""
    if not is_resting:
        copy(latch.left_at, q)
    elif latch.outcome:
        for joint in range(len(q)):
            if abs(offset_to(joints, joint, q[joint], latch.left_at[joint])) > _MOVED:
                latch.outcome = 0


@kernel
def pass_time(latch: Latch, seconds: float, is_resting: bool) -> int:
    """At the end of a tick. Returns the flags to show."""
    flags = latch.outcome | latch.fault
    latch.age += seconds
    latch.hold_off = max(latch.hold_off - seconds, 0.0)
    latch.is_refusing &= latch.hold_off > 0.0
    if is_resting and latch.hold_off == 0.0:
        latch.fault = 0
        fill(latch.drivers, 0.0)
    return flags
