"""The velocity that the base would like, for the tips: toward its stance, and only while they are asked to move.

A tip that is far from its target is carried. The arm takes the stance's posture on the way, and does not strain
toward what it cannot yet reach.
"""

import math
from typing import Annotated

from ..joints import offset_to
from ..maths.linear import blend, clamp, dot
from ..maths.spatial import ZERO, Triple, inner, plus, scaled, store, triple
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Struct, struct
from ..tasks.posture import Posture
from ..tasks.tip import Context, Tip
from .aims import Aims, forget_aims, leads_the_base, persistence, read_aims
from .need import Need, decide
from .plane import COUNT, YAW, X, Y, offset, size_of, turned
from .stance import Stance, find_stance, wish_for_rest
from .steering import Steering, choose_gear, steer_along, steer_to
from .wheels import Wheels

_BESIDE = 0.06  # m from its stance that are left to the arm
_NEAR, _FAR = 0.1, 0.25  # m of error from which a tip is carried in part, and wholly
_GATE = 2.0  # times the speed that the tips are asked for, at which the base may move
_SETTING_OFF = 1.0  # s to get there; the arm learns of a change in the base's speed a little late
_PLAY = 0.12  # m by which tips may wander, and the base stands
_KEENNESS = 3.0  # at 1.5 times that, it keeps their pace in full
_MOVING = 0.002  # m/s
_HEADING_COST = 0.01  # m^2 a square radian, in the stance


@struct
class Drive(Struct):
    aims: Aims
    need: Need
    stance: Stance
    steering: Steering
    eagerness: float  # rises to 1 as it sets off
    trust: float = 1.0  # falls to 0 while something holds the base back
    carried: float  # the share of the base's motion that the arm does not make up for
    eased: Annotated[Floats, 3]  # the velocity that the arm could answer, on the last tick
    lead: float  # m by which the stance of moving tips is ahead of the base
    strain: float  # rises to 1 as the arm runs out of range for a twist
    following: Annotated[Floats, 3]  # the part of the velocity that only keeps up with the tips
    needed: float  # m/s, on the last tick, for what the arm lacks
    needed_turn: float  # rad/s that would have helped with that
    way: PerJoint  # scratch


@kernel
def forget_drive(drive: Drive) -> None:
    """While no tip is commanded."""
    forget_aims(drive.aims)
    drive.need.is_driving = drive.steering.is_docked = drive.steering.is_backing = False
    drive.stance.least, drive.trust, drive.carried, drive.eagerness = math.inf, 1.0, 0.0, 0.0
    drive.lead = drive.strain = 0.0
    store(drive.following, 0, ZERO)
    store(drive.eased, 0, ZERO)


@kernel
def _carry(drive: Drive, tips: list[Tip], context: Context, posture: Posture) -> None:
    """Blend the tasks, and the pull toward rest, into the way to the stance's posture."""
    joints, q, way, share = context.joints, context.state.steered, drive.way, drive.carried
    for joint in range(COUNT, len(way)):
        way[joint] = joints.in_use[joint] * offset_to(joints, joint, drive.stance.q[joint], q[joint])
    blend(posture.velocity, posture.velocity, way, share)
    for index in range(len(drive.aims.poses)):
        task = tips[index].task
        for axis in range(6 if leads_the_base(tips[index]) else 0):
            task.error[axis] += share * (dot(task.jacobian[axis], way) - task.error[axis])
            task.feed[axis] *= 1.0 - share


@kernel
def _wish_for_heading(drive: Drive, feed: Triple, base: Triple) -> float:
    """A differential base that follows keeps its own. In reverse that would jackknife it, so it takes the tips'.

    Returns its resolve to head their way.
    """
    aside = offset(base, triple(drive.stance.q, 0))[Y]
    resolve = 1.0 if choose_gear(drive.steering, feed, drive.needed_turn, aside) else persistence(drive.aims)
    resolve = max(resolve, drive.strain)
    turn = math.atan2(-feed[Y], -feed[X]) if drive.steering.is_backing else 0.0
    drive.stance.wish[YAW] += resolve * turn * max(math.cos(turn), 0.0)
    drive.stance.cost[YAW] = _HEADING_COST
    return resolve


@kernel
def prefer(drive: Drive, tips: list[Tip], wheels: Wheels, context: Context, posture: Posture, may_help: bool) -> Triple:
    """The tasks are filled, and the base is ours. Returns the velocity."""
    aims, need, stance, base = drive.aims, drive.need, drive.stance, triple(wheels.final, 0)
    read_aims(aims, tips, context.joints.timing.elapsed)
    feed = turned(-base[YAW], triple(aims.feed, 0))
    is_following = size_of(feed) > _MOVING and not (aims.is_far and aims.error > _FAR)
    wish_for_rest(stance, context.joints, wheels.joints, posture.rest, context.state.steered, base)
    may_turn = is_following and wheels.is_differential and not wheels.joints.is_locked[YAW]
    resolve = _wish_for_heading(drive, feed, base) if may_turn else persistence(aims)
    find_stance(stance, aims.poses, tips, context.joints, context.state.steered)
    way = offset(base, triple(stance.q, 0))
    aims.is_far &= not (is_following and aims.error < _NEAR)
    decide(need, aims, tips, context, wheels, way, drive.needed, may_help)
    drive.carried = need.is_driving * aims.is_far * drive.trust * clamp((aims.error - _NEAR) / (_FAR - _NEAR), 0.0, 1.0)
    if drive.carried > 0.0:
        _carry(drive, tips, context, posture)
    drive.eagerness = min(drive.eagerness + wheels.joints.timing.elapsed / _SETTING_OFF, 1.0) * need.is_driving
    made, drive.lead = ZERO, 0.0
    if is_following:
        drive.lead = inner(way, feed) / size_of(feed)
        slack = min((1.0 - resolve) * _PLAY / (size_of(way) + 1e-100), 1.0)
        made = scaled(min(_KEENNESS * (1.0 - slack), 1.0), turned(-base[YAW], triple(aims.made, 0)))
        made = made[X], 0.0 if wheels.is_differential else made[Y], 0.0
        centre, way = offset(base, triple(aims.centre, 0)), scaled(1.0 - slack, way)
        velocity = plus(made, steer_along(drive.steering, wheels, way, feed, centre, resolve))
    else:
        velocity = steer_to(drive.steering, wheels, way, _BESIDE, aims.is_oriented)
    share = min(_GATE * drive.eagerness * aims.asked / (size_of(velocity) + 1e-100), 1.0)
    store(drive.following, 0, scaled(share, made))
    return scaled(share, velocity)
