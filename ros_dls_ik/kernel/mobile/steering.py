"""The velocity that takes the base to a place. A differential one turns toward it, drives, and turns again."""

import math

from ..guard.braking import BRAKING_SHARE, speed_within
from ..joints import Joints, within_half_a_turn
from ..maths.spatial import Triple
from ..runtime.compiler import kernel
from ..runtime.struct import Struct, struct
from .plane import YAW, X, Y, size_of
from .wheels import Wheels

EASING = 0.4  # s in which the last of a way shrinks to a third; a base 0.15 s later than is known does not overshoot
_RELUCTANCE, _HABIT = 0.5, 0.3  # rad of turning that backing up must save, and that a change of mind must
_ALIGNED = 0.6  # rad off its way, from which the base only turns
_LOOK_AHEAD = 0.3  # m
_SIDEWAYS = 0.64  # the cosine between the base and a hand's way, below which the hand goes sideways
_SHORT_ARM = 0.2  # m ahead of the axle, below which turning hardly moves a tip sideways
_IN_EARNEST = 0.1  # m from its place, below which it turns less
_ASIDE = 0.25  # m
_NEEDED = 0.1  # of the hand's speed; a slower turn does not tell the way


@struct
class Steering(Struct):
    is_backing: bool
    is_docked: bool  # it is near enough to its place, and only turns


@kernel
def speed_toward(joints: Joints, joint: int, way: float) -> float:
    braking = BRAKING_SHARE * joints.timing.share * joints.max_acceleration[joint]
    return math.copysign(speed_within(joints.max_speed[joint], abs(way), braking, EASING), way)


@kernel
def _glide(joints: Joints, way: Triple) -> Triple:
    distance = math.hypot(way[X], way[Y]) + 1e-100
    rate = min(speed_toward(joints, X, distance), speed_toward(joints, Y, distance)) / distance
    return rate * way[X], rate * way[Y], speed_toward(joints, YAW, way[YAW])


@kernel
def _turning(first: float, whole: float) -> float:
    return abs(first) + abs(within_half_a_turn(whole - first))


@kernel
def steer_to(steering: Steering, wheels: Wheels, way: Triple, near: float, has_heading: bool) -> Triple:
    """`way` is straight to the place. A differential base may end so `near` beside it."""
    joints, distance = wheels.joints, math.hypot(way[X], way[Y])
    if not wheels.is_differential:
        return _glide(joints, way)
    steering.is_docked = distance < near * (2.0 if steering.is_docked else 0.5)
    if steering.is_docked:
        return speed_toward(joints, X, way[X]), 0.0, speed_toward(joints, YAW, way[YAW])
    ahead, behind = math.atan2(way[Y], way[X]), math.atan2(-way[Y], -way[X])
    saved = _turning(ahead, way[YAW]) - _turning(behind, way[YAW]) if has_heading else 0.0
    steering.is_backing = saved > _RELUCTANCE + (-_HABIT if steering.is_backing else _HABIT)
    turn = behind if steering.is_backing else ahead
    share = max(1.0 - (turn / _ALIGNED) ** 2, 0.0)
    return share * speed_toward(joints, X, way[X]), 0.0, speed_toward(joints, YAW, turn)


@kernel
def choose_gear(steering: Steering, feed: Triple, needed_turn: float, aside: float) -> bool:
    """Forward or reverse, to follow tips. If the arm needs the base to turn, that decides, and is returned.

    A turn in reverse swings the arm further out, so there is none once the stance lies far `aside`.
    """
    speed = math.hypot(feed[X], feed[Y])
    is_needed = abs(needed_turn) * _LOOK_AHEAD > _NEEDED * speed and abs(feed[Y]) > _NEEDED * speed
    if is_needed:
        steering.is_backing = needed_turn * feed[Y] < 0.0
    elif aside * feed[Y] > 0.0 and abs(aside) > _ASIDE and abs(feed[Y]) > _NEEDED * speed:
        steering.is_backing = False
    elif abs(feed[X]) > _SIDEWAYS * speed and (feed[X] > 0.0 or abs(aside) < 0.5 * _ASIDE):
        steering.is_backing = feed[X] < 0.0
    return is_needed


@kernel
def steer_along(steering: Steering, wheels: Wheels, way: Triple, feed: Triple, tips: Triple, resolve: float) -> Triple:
    """Likewise, on top of the speed of `tips` that are to move at the `feed`.

    A differential base swings its arm after them. With all its `resolve` it takes their heading instead.
    """
    joints = wheels.joints
    if not wheels.is_differential:
        return _glide(joints, way)
    sign, reach = -1.0 if steering.is_backing else 1.0, _LOOK_AHEAD / math.hypot(feed[X], feed[Y])
    ahead = sign * reach * feed[X]
    aside = sign * (reach * feed[Y] + way[Y] * max(ahead, 0.0) / _LOOK_AHEAD)  # first the heading, and then the lane
    swing = (1.0 - resolve) * way[Y] * tips[X] / (tips[X] ** 2 + _SHORT_ARM**2)
    turn = swing + resolve * math.atan2(aside, ahead) * min(size_of(way) / _IN_EARNEST, 1.0)
    return speed_toward(joints, X, way[X] + swing * tips[Y]), 0.0, speed_toward(joints, YAW, turn)
