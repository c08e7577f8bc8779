"""From a tip's command to a velocity to follow (`feed`) and a displacement to close (`error`)."""

import math

from .compiler import kernel
from .linear import fill, norm, put
from .spatial import column, compose, copy_pose, difference, displace, length, rotate, store, triple
from .state import POSITION, Arm, Tip, Tuning
from .status import SPEED_LIMIT
from .stream import advance_reference
from .struct import Floats
from .tree import point_jacobian

_TUBE = 0.02  # m; an arm pushed further off its line takes the line along
_RETURN_SHARE = 0.3  # of a twist's speed, for getting back onto its line; that makes the tip 4% faster
_FASTEST = 10.0  # m/s; no arm follows more, and larger numbers would swamp the damping


@kernel
def locate_tips(arm: Arm) -> None:
    for index in range(arm.tip_count):
        tip = arm.tips[index]
        compose(tip.pose, arm.tree.node_in_base[tip.node], tip.tip_in_node)
        point_jacobian(tip.jacobian, arm.tree, tip.node, column(tip.pose, 3))


@kernel
def tip_speed_scale(tuning: Tuning, twist: Floats) -> float:
    excess = max(
        length(triple(twist, 0)) / tuning.max_linear_speed,
        length(triple(twist, 3)) / tuning.max_angular_speed,
    )
    return 1.0 / max(excess, 1.0)


@kernel
def is_controlled(tip: Tip, axis: int) -> bool:
    return tip.metric[axis] != 0.0 and (axis < 3 or tip.kind != POSITION)


@kernel
def mask(out: Floats, tip: Tip) -> None:
    for axis in range(6):
        if not is_controlled(tip, axis):
            out[axis] = 0.0


@kernel
def measure_error(tip: Tip) -> None:
    difference(tip.pose_error, tip.target, tip.pose)
    mask(tip.pose_error, tip)


@kernel
def pose_task(arm: Arm, tip: Tip) -> None:
    advance_reference(tip.stream, arm.joints.period)
    measure_error(tip)
    tip.closing_rate = arm.tuning.gain
    for axis in range(6):
        used = is_controlled(tip, axis)
        tip.feed[axis] = tip.stream.velocity[axis] if used else 0.0
        tip.error[axis] = tip.pose_error[axis] + tip.stream.offset[axis] if used else 0.0
        tip.requested[axis] = tip.feed[axis] + arm.tuning.gain * tip.error[axis]
    put(tip.requested, tip_speed_scale(arm.tuning, tip.requested), tip.requested)


@kernel
def asked_speed(tip: Tip) -> float:
    """The size of a twist in m/s, with turning counted by `rotation_weight`."""
    square = 0.0
    for axis in range(6):
        square += (tip.metric[axis] * tip.feed[axis]) ** 2
    return math.sqrt(square)


@kernel
def _hold_line(arm: Arm, tip: Tip, speed: float) -> None:
    """Slide `line_point` to where the tip has got, so that only the error across the line is left."""
    if not tip.on_line:
        copy_pose(tip.line_point, tip.pose)
        tip.on_line = True
    gap, lead, across = arm.scratch.motion, 0.0, 0.0
    difference(gap, tip.line_point, tip.pose)
    held = 3 if tip.split else 6
    for axis in range(held):
        tip.along[axis] = tip.weight[axis] * tip.feed[axis] / speed
        lead += tip.along[axis] * tip.weight[axis] * gap[axis] / speed
    for axis in range(held):
        tip.error[axis] = gap[axis] - lead * tip.feed[axis] if tip.metric[axis] != 0.0 else 0.0
        across += (tip.metric[axis] * tip.error[axis]) ** 2
    off_line, asked = math.sqrt(across + 1e-300), asked_speed(tip)
    put(tip.error, min(1.0, _TUBE / off_line), tip.error)
    if asked > 0.0:  # a zero twist holds the tip against the others' motion, however fast that is
        tip.closing_rate = min(tip.closing_rate, _RETURN_SHARE * asked / min(off_line, _TUBE))
    copy_pose(tip.line_point, tip.pose)
    displace(tip.line_point, tip.error, 1.0)


@kernel
def twist_task(arm: Arm, tip: Tip) -> None:
    put(tip.requested, 1.0, tip.twist)
    if tip.frame_node >= 0:
        frame = arm.scratch.pose
        compose(frame, arm.tree.node_in_base[tip.frame_node], tip.frame_in_node)
        store(tip.requested, 0, rotate(frame, triple(tip.twist, 0)))
        store(tip.requested, 3, rotate(frame, triple(tip.twist, 3)))
    mask(tip.requested, tip)
    scale = min(tip_speed_scale(arm.tuning, tip.requested), _FASTEST / (norm(tip.requested) + 1e-300))
    if scale < 1.0:
        arm.status |= SPEED_LIMIT
    put(tip.feed, scale, tip.requested)
    fill(tip.error, 0.0)
    fill(tip.along, 0.0)
    tip.closing_rate = arm.tuning.gain
    if arm.tuning.line_weight > 1.0:
        square = 1e-200
        for axis in range(3 if tip.split else 6):
            square += (tip.weight[axis] * tip.feed[axis]) ** 2
        _hold_line(arm, tip, math.sqrt(square))
