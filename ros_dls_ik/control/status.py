"""The flags that say what shaped a step."""

import enum
import functools

from ..kernel import status as bits


class Status(enum.IntFlag):
    """Flags that say what shaped a step. Several may be set; none means all is well.

    `docs/feedback.md` explains each.
    """

    DAMPED = bits.DAMPED  # near a singularity
    JOINT_LIMIT = bits.JOINT_LIMIT
    SPEED_LIMIT = bits.SPEED_LIMIT  # of a joint or a tip
    ACCELERATION_LIMIT = bits.ACCELERATION_LIMIT  # or jerk
    COLLISION = bits.COLLISION  # slowed or turned aside by a shape, or inside its clearance
    BLOCKED = bits.BLOCKED  # no lasting progress
    NOT_FOLLOWING = bits.NOT_FOLLOWING  # the joints do not do as told
    REACHED = bits.REACHED
    IDLE = bits.IDLE  # no command stands; the arm may still be braking
    PAUSED = bits.PAUSED
    STALE_STATE = bits.STALE_STATE
    BAD_INPUT = bits.BAD_INPUT
    UNPROTECTED = bits.UNPROTECTED  # held still, as a check for collisions is in force and cannot be kept
    OVERLOADED = bits.OVERLOADED  # slowed, as ticks are missed or there are more distances than a tick can measure
    WORKSPACE_LIMIT = bits.WORKSPACE_LIMIT  # slowed or turned aside by `workspace` or `max_tilt`, or outside them
    FORCE_LIMIT = bits.FORCE_LIMIT  # slowed or turned aside by `max_force` or `max_torque`, or over them


@functools.cache
def status_text(flags: int) -> str:
    return "|".join(name for name, flag in Status.__members__.items() if flags & flag.value) or "OK"
