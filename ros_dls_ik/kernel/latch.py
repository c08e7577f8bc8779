"""The one owner of what outlives a command: why it ended, and whether the next may start.

Only the functions here write a `Latch`. `docs/safety.md` has its states as a diagram.
"""

import math
from typing import Annotated

from .joints import Joints, offset_to
from .maths.linear import copy, fill, norm
from .runtime.compiler import kernel
from .runtime.struct import Floats, PerJoint, Struct, struct

_SHOWN = 1.0  # s for which a fault shows at the least, so that a slow reader of the feedback sees it
_PAUSE = 0.3  # s without a command that end a stream; or two of its intervals, if that is longer
_SLOWEST_STREAM = 1.1  # s between commands, as `ros2 topic pub` sends them; slower ones are each a new decision
_MOVED = 0.02  # rad or m by which something else must move the arm, for an outcome to be no longer true


@struct
class Latch(Struct):
    imposed: int  # flags from outside, which end every command for as long as they stand
    interrupted_for: float  # s for which a fault of that kind has stood in a sender's way

    outcome: int  # REACHED or BLOCKED, shown until the next command
    left_at: PerJoint  # where the joints were then

    fault: int  # flags that are shown until the arm rests and their sender has let go, or until the next command
    shown_for: float  # s that are left of `_SHOWN`
    is_refusing: bool  # the rest of the stream that ran into the fault

    # The stream of commands that ask for motion.
    age: float = math.inf  # s since the last, in which another could have been heard
    silence: float = math.inf  # s since the last, all told
    gap: float  # s before that one
    interval: float  # s between two; 0 if they come singly
    drivers: Annotated[Floats, "channels"]  # 1 for what it drives: each tip, then each one's wrench, then the joints
    is_unread: bool  # it has asked for something, but what is not known
    is_deaf: bool  # commands may not be arriving, so their absence is no pause


@kernel
def impose(latch: Latch, flags: int, is_deaf: bool) -> None:
    latch.imposed, latch.is_deaf = flags, is_deaf


@kernel
def conclude(latch: Latch, outcome: int, q: Floats) -> None:
    latch.outcome = outcome
    copy(latch.left_at, q)


@kernel
def _is_streaming(latch: Latch) -> bool:
    return latch.age < max(_PAUSE, 2.0 * latch.interval)


@kernel
def _is_driven(latch: Latch) -> bool:
    return _is_streaming(latch) and (latch.is_unread or norm(latch.drivers) > 0.0)


@kernel
def may_go_on(latch: Latch) -> bool:
    """Whether the next command could still belong to the last one's stream."""
    return latch.age <= _SLOWEST_STREAM and not latch.fault


@kernel
def _hear(latch: Latch) -> None:
    if latch.age > _SLOWEST_STREAM:
        latch.interval = 0.0
    elif 0.0 < latch.silence <= _SLOWEST_STREAM:  # the longer of two gaps: commands for two tips come close together
        latch.interval = max(latch.silence, latch.gap if latch.gap <= _SLOWEST_STREAM else 0.0)
    latch.gap, latch.age, latch.silence = latch.silence, 0.0, 0.0


@kernel
def trip(latch: Latch, flags: int, holds: bool) -> None:
    """A fault has ended the command. One that `holds` does so until the sender lets go."""
    latch.outcome, latch.fault = 0, latch.fault | flags
    if holds:
        latch.shown_for, latch.is_refusing = _SHOWN, _is_driven(latch)


@kernel
def interrupt(latch: Latch, flags: int, seconds: float) -> None:
    """On every tick, with the faults that end by themselves. One that is shorter than a pause holds nobody."""
    latch.interrupted_for = latch.interrupted_for + seconds if flags and _is_driven(latch) else 0.0
    if latch.interrupted_for > _PAUSE:
        latch.fault, latch.is_refusing = latch.fault | flags, True


@kernel
def overhear(latch: Latch, may_start: bool) -> None:
    """A command was not obeyed. It keeps a stream from pausing, and `may_start` one."""
    latch.is_unread |= may_start
    if may_start:
        _hear(latch)
    elif _is_streaming(latch):
        latch.age = latch.silence = 0.0


@kernel
def admit(latch: Latch, channel: int) -> bool:
    """A command that asks for motion. False if it is the rest of a stream that ran into a fault."""
    last = len(latch.drivers) - 1
    _hear(latch)
    if channel == last or latch.drivers[last]:  # a joint command and those for tips replace each other
        fill(latch.drivers, 0.0)
    latch.drivers[channel], latch.is_unread = 1.0, False
    if not latch.is_refusing:
        latch.outcome, latch.fault, latch.shown_for = 0, 0, 0.0
    return not latch.is_refusing


@kernel
def let_go(latch: Latch, channel: int) -> None:
    """The sender has told a tip, or all joints, to stand. Once it drives none, its next command is a new decision."""
    if channel == len(latch.drivers) - 1:
        fill(latch.drivers, 0.0)
    latch.drivers[channel], latch.outcome, latch.is_unread = 0.0, 0, False
    latch.is_refusing &= _is_driven(latch)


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
    latch.age += 0.0 if latch.is_deaf else seconds
    latch.silence += seconds
    latch.shown_for = max(latch.shown_for - seconds, 0.0)
    latch.is_refusing &= _is_streaming(latch)
    latch.is_unread &= _is_streaming(latch)
    if is_resting and not _is_streaming(latch):
        fill(latch.drivers, 0.0)
    if is_resting and latch.shown_for == 0.0 and not latch.is_refusing:
        latch.fault = 0
    return flags
