"""What the wanted velocity must keep to, so that the limits can still be met without a harsh stop."""

import math

from .compiler import kernel, stage
from .contacts import ask, constrain
from .limits import BRAKING_SHARE, REACTION, Joints, approach_speed, time_to_stop
from .linear import add, clamp, dot, put
from .projection import project
from .state import TWIST, Arm
from .status import COLLISION, JOINT_LIMIT, SPEED_LIMIT
from .struct import Floats
from .task import asked_speed, tip_speed_scale

_RETURN_SHARE = 0.05  # of the speed limit
_TAPER_SHARE = 0.8  # of a falling speed limit's deceleration; the rest keeps the last stage from cutting in
_MOST_SHARE, _MOST_EXTRA = 1.05, 5e-4  # of a twist, and m/s on top of that: the fastest that its tip may move
_LOOK_AHEAD_FROM = 0.02  # s of stopping time


@kernel
def _speed_toward(joints: Joints, joint: int, room: float) -> float:
    if room < 0.0:
        return max(room / (REACTION + joints.period), -_RETURN_SHARE * joints.max_speed[joint])
    braking = min(BRAKING_SHARE * joints.max_acceleration[joint], _TAPER_SHARE * joints.taper[joint])
    delay = REACTION + joints.taper_time[joint]
    return min(joints.max_speed[joint], approach_speed(joints, joint, room, braking, delay))


@kernel
def bound_joints(arm: Arm) -> None:
    joints, qp, q = arm.joints, arm.projection, arm.observer.estimate
    for joint in range(len(q)):
        # A joint found inside its margin may stay where it is, but is brought back if it creeps further.
        highest = math.inf if arm.resting else joints.highest[joint]
        lowest = -math.inf if arm.resting else joints.lowest[joint]
        joints.highest[joint] = max(joints.upper[joint] - joints.margin[joint], min(highest, q[joint]))
        joints.lowest[joint] = min(joints.lower[joint] + joints.margin[joint], max(lowest, q[joint]))
        high = _speed_toward(joints, joint, joints.highest[joint] - q[joint])
        low = -_speed_toward(joints, joint, q[joint] - joints.lowest[joint])
        qp.low[joint], qp.high[joint] = min(low, high), max(low, high)


@stage
def ask_distances(arm: Arm) -> int:
    """Returns how many distances the caller must supply."""
    stop_time, q = time_to_stop(arm.joints), arm.scratch.vector
    horizon = (0.5 * stop_time + REACTION) / arm.joints.period
    asked = 0
    for index in range(2):
        survey = arm.surveys[index]
        survey.lead, survey.asked_count = index * (0.5 * stop_time + 0.7 * REACTION), 0
        if index == 0 or stop_time > _LOOK_AHEAD_FROM:
            put(q, 1.0, arm.observer.estimate)
            add(q, survey.lead, arm.joints.velocity)
            ask(arm.contacts, survey, q, arm.tuning.clearance, horizon, index == 0)
        asked += survey.asked_count
    return asked


@stage
def bound_contacts(arm: Arm) -> None:
    contacts = arm.contacts
    contacts.clock += arm.joints.period
    for index in range(2):
        constrain(contacts, arm.surveys[index], arm.joints.velocity, arm.tuning.clearance, time_to_stop(arm.joints))


@kernel
def cap_tip_speeds(arm: Arm, velocity: Floats) -> float:
    """The factor on `velocity` that keeps every tip within its speed caps."""
    scale, twist = 1.0, arm.scratch.motion
    if min(arm.tuning.max_linear_speed, arm.tuning.max_angular_speed) < 1e30:
        for index in range(arm.tip_count):
            for axis in range(6):
                twist[axis] = dot(arm.tips[index].jacobian[axis], velocity)
            scale = min(scale, tip_speed_scale(arm.tuning, twist))
    if scale < 1.0 - 1e-6:
        arm.status |= SPEED_LIMIT
    return scale


@stage
def restrain(arm: Arm) -> None:
    """Slow `arm.wanted` down if a way round a bound has made a tip of the top rank faster than its twist.

    Where position ranks first, only that counts: an arm with few joints has to turn its tool to move it.
    """
    top, scale, square = arm.levels[0], 1.0, 0.0
    for row in range(top.size if arm.level_count > 0 else 0):
        tip, axis = arm.tips[top.row_tip[row]], top.row_axis[row]
        if tip.kind == TWIST:
            square += (tip.metric[axis] * dot(tip.jacobian[axis], arm.wanted)) ** 2
            if row + 1 == top.size or top.row_tip[row + 1] != top.row_tip[row]:
                asked = asked_speed(tip)
                if asked > 0.0:
                    scale = min(scale, (_MOST_SHARE * asked + _MOST_EXTRA) / math.sqrt(square + 1e-300))
                square = 0.0
    if scale < 1.0:
        qp = arm.projection
        for joint in range(len(arm.wanted)):  # a joint that creeps into its margin is still brought back
            arm.wanted[joint] = clamp(scale * arm.wanted[joint], qp.low[joint], qp.high[joint])


@kernel
def keep_bounds(arm: Arm, fallback: Floats) -> None:
    """Move `arm.wanted` into the bounds, at the least cost, and flag those that hold it back."""
    qp, count = arm.projection, len(arm.wanted)
    project(qp, arm.contacts, arm.wanted, fallback)
    for slot in range(qp.count):
        index = qp.active[slot]
        joint = index % count
        if index >= 2 * count:
            arm.status |= COLLISION
        elif (qp.high[joint] if index < count else -qp.low[joint]) < arm.joints.max_speed[joint]:
            arm.status |= JOINT_LIMIT
            arm.joints.at_limit[joint] = 1
        else:
            arm.status |= SPEED_LIMIT
