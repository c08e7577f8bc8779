"""Notices quickly that a moving arm has halted under its command, as at an emergency stop.

Until then the setpoint runs on, and the controller would leap to it when it comes back. A late arm, a coarse encoder
and backlash all keep a reading still too. So each joint is held only to the pace that it has just shown, or to the
least that it was lately slowed to.
"""

import math

from ..joints import Joints, offset_to
from ..maths.linear import copy, fill, norm
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct

_STRIDE = 8e-4  # rad or m that count as progress: above encoders' noise, and made in time at a tenth of the speed
_MISSED_STRIDES = 3.0
_MISSED_TRAVEL = 0.01  # rad or m; cheap servos stick for less
_READINGS = 3  # without progress; fewer may be a driver that was held up
_LATEST = 0.35  # s by which a healthy arm may be late


@struct
class Dropout(Struct):
    anchor: PerJoint  # the reading at the last progress
    stride: float  # the length of that progress; 0 before a motion's first
    pace: PerJoint  # the velocity that the joints can be expected to keep
    still_for: float  # s since the last progress, and likewise the next two
    readings: int
    missed: float
    # The least speed that each joint was slowed to, in this span of `_LATEST` and in the one before.
    dip: PerJoint
    earlier_dip: PerJoint
    dip_age: float
    sent_before: PerJoint  # the velocity of the step before the last


@kernel
def _anchor_at(dropout: Dropout, measured: Floats, stride: float) -> None:
    copy(dropout.anchor, measured)
    dropout.stride, dropout.still_for, dropout.readings, dropout.missed = stride, 0.0, 0, 0.0


@kernel
def _note_dips(dropout: Dropout, joints: Joints) -> None:
    dropout.dip_age += joints.timing.elapsed
    if dropout.dip_age > _LATEST:
        copy(dropout.earlier_dip, dropout.dip)
        fill(dropout.dip, math.inf)
        dropout.dip_age = 0.0
    for joint in range(len(dropout.dip)):
        speed, before = joints.velocity[joint], dropout.sent_before[joint]
        if (speed - before) * before < 0.0:
            dropout.dip[joint] = min(dropout.dip[joint], abs(speed) if speed * before > 0.0 else 0.0)
        dropout.sent_before[joint] = speed


@kernel
def stand_by(dropout: Dropout, joints: Joints, measured: Floats) -> None:
    """Call on every step at rest."""
    _anchor_at(dropout, measured, 0.0)
    _note_dips(dropout, joints)
    fill(dropout.pace, 0.0)


@kernel
def has_halted(dropout: Dropout, joints: Joints, measured: Floats, is_fresh: bool, patience: float) -> bool:
    """Call on every step of a motion, with whether the reading is a new one."""
    dropout.still_for += joints.timing.elapsed
    dropout.readings += is_fresh
    _note_dips(dropout, joints)
    square, pace = 0.0, dropout.pace
    for joint in range(len(measured)):
        square += offset_to(joints, joint, measured[joint], dropout.anchor[joint]) ** 2
    if square >= _STRIDE**2:
        for joint in range(len(measured)):
            pace[joint] = offset_to(joints, joint, measured[joint], dropout.anchor[joint]) / dropout.still_for
        _anchor_at(dropout, measured, math.sqrt(square))
    for joint in range(len(measured)):
        sign = math.copysign(1.0, pace[joint])
        least = min(abs(pace[joint]), sign * joints.velocity[joint], dropout.dip[joint], dropout.earlier_dip[joint])
        pace[joint] = sign * max(least, 0.0)
    dropout.missed += joints.timing.elapsed * norm(pace)
    is_long = is_fresh and dropout.readings >= _READINGS and dropout.still_for > patience
    return is_long and dropout.missed > max(_MISSED_TRAVEL, _MISSED_STRIDES * dropout.stride)
