"""When the base drives for the tips, and the velocity that it would like: toward its stance, and only while they move.

A tip that is far from its target is carried. The arm takes the stance's posture on the way, and does not strain
toward what it cannot yet reach.
"""

import math
from typing import Annotated

from ..joints import offset_to
from ..maths.linear import blend, clamp, copy, dot
from ..maths.spatial import (
    ZERO,
    Triple,
    apart,
    copy_pose,
    displace,
    plus,
    relate,
    scaled,
    size_by,
    store,
    triple,
    turn_out,
)
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, PerJoint, Pose, Spatial, Struct, struct
from ..tasks.posture import Posture
from ..tasks.tip import Context, Tip
from .plane import COUNT, YAW, X, Y, offset, size_of, turned, write_pose
from .stance import Stance, find_stance, leads_the_base, wish_for_rest
from .steering import Steering, choose_gear, steer_along, steer_to
from .wheels import CRAWL, Wheels, is_under_way

_SMALL, _SMALL_TURN = 0.12, 0.6  # m and rad from where a tip was when the base last stood, that are the arm's alone
_LEASH, _STRAINED_LEASH = 0.15, 0.03  # m from its stance at which the base sets off; and if the arm is held up
_FORESIGHT = 0.3  # s of the tips' motion that count as made already
_HELD_UP = 0.1  # s without progress
_PARKING = 0.3  # s for which it must have stood, to be on the leash again
_THERE = 0.005  # m from their targets, at which the tips are left to the arm
_SPARED = 5e-4  # m/s that it may then still need of the base
_BESIDE = 0.06  # m from its stance that are left to the arm
_NEAR, _FAR = 0.1, 0.25  # m of error from which a tip is carried in part, and wholly
_GATE = 2.0  # times the speed that the tips are asked for, at which the base may move
_SETTING_OFF = 1.0  # s to get there; the arm learns of a change in the base's speed a little late
_AVERAGING = 0.3  # s, for the way that the tips go
_MOVING = 0.002  # m/s
_HEADING_COST = 0.01  # m^2 a square radian, in the stance


@struct
class Drive(Struct):
    stance: Stance
    steering: Steering
    is_driving: bool
    has_anchors: bool
    anchors: Annotated[Floats, "tips", 4, 4]  # the tips in the base's link, when it last stood
    parked_for: float  # s
    eagerness: float  # rises to 1 as it sets off
    feed: Annotated[Floats, 3]  # the tips' mean velocity over the floor, in odom
    made: Annotated[Floats, 3]  # what they have made of it
    following: Annotated[Floats, 3]  # the part of the base's velocity that only keeps up with them
    asked: float  # m/s, of the fastest
    needed: Annotated[Floats, 3]  # the base's last velocity for what the arm lacks
    trust: float = 1.0  # falls to 0 while something holds the base back
    carried: float  # the share of the base's motion that the arm does not make up for
    frame: Pose  # scratch
    pose: Pose
    gap: Spatial
    way: PerJoint


@kernel
def forget_drive(drive: Drive) -> None:
    """While no tip is commanded."""
    drive.stance.least = math.inf
    drive.is_driving = drive.steering.is_docked = drive.steering.is_backing = False
    drive.trust, drive.carried, drive.asked, drive.eagerness = 1.0, 0.0, 0.0, 0.0
    store(drive.feed, 0, ZERO)
    store(drive.made, 0, ZERO)
    store(drive.following, 0, ZERO)


@kernel
def _in_odom(out: Floats, of_task: Floats, tip: Tip) -> None:
    copy(out, of_task)
    if tip.axes.are_own:
        turn_out(out, tip.pose)


@kernel
def _read_tasks(drive: Drive, tips: list[Tip], seconds: float) -> tuple[float, bool]:
    """Set the aims. Returns the m of the largest error, and whether any tip has an orientation."""
    feed = made = ZERO
    count, error, is_oriented, drive.asked = 0, 0.0, False, 0.0
    for index in range(len(drive.anchors)):
        tip, aim = tips[index], drive.stance.aims[index]
        if leads_the_base(tip):
            _in_odom(drive.gap, tip.task.error, tip)
            copy_pose(aim, tip.pose)
            displace(aim, drive.gap, 1.0)
            _in_odom(drive.gap, tip.task.feed, tip)
            feed, count = plus(feed, (drive.gap[X], drive.gap[Y], 0.0)), count + 1
            made = plus(made, (tip.solved[X], tip.solved[Y], 0.0))
            error = max(error, size_by(tip.task.metric, tip.task.error))
            is_oriented |= tip.is_oriented and tip.axes.spin == 0 and tip.task.metric[5] > 0.0
            drive.asked = max(drive.asked, 0.0 if tip.has_landed else size_by(tip.task.metric, tip.requested))
    for mean, total in ((drive.feed, feed), (drive.made, made)):
        for way in range(len(mean)):
            mean[way] += seconds / (_AVERAGING + seconds) * (total[way] / max(count, 1) - mean[way])
    return error, is_oriented


@kernel
def _decide(drive: Drive, tips: list[Tip], wheels: Wheels, way: Triple, error: float, may_help: bool) -> None:
    """Whether the base drives. It `may_help` an arm that is held up by itself."""
    is_standing = size_of(triple(wheels.wanted, 0)) < CRAWL and drive.trust > 0.5
    drive.parked_for = drive.parked_for + wheels.joints.timing.elapsed if is_standing and drive.is_driving else 0.0
    soon = _FORESIGHT * size_of(triple(drive.feed, 0))
    write_pose(drive.frame, triple(wheels.place, 0))
    leash, is_there = math.inf, error < _THERE and size_of(triple(drive.needed, 0)) < _SPARED
    for index in range(len(drive.anchors)):
        is_there &= tips[index].task.is_final or not leads_the_base(tips[index])
    for index in range(len(drive.anchors)):
        if drive.is_driving or (is_there and is_under_way(wheels)) or not drive.has_anchors:
            relate(drive.anchors[index], drive.frame, tips[index].pose)
        if leads_the_base(tips[index]):
            relate(drive.pose, drive.frame, drive.stance.aims[index])
            shift, turn = apart(drive.pose, drive.anchors[index])
            leash = min(leash, _LEASH) if (shift + soon > _SMALL or turn > _SMALL_TURN) and not is_there else leash
            leash = _STRAINED_LEASH if may_help and tips[index].progress.stalled_for > _HELD_UP else leash
    drive.has_anchors = True
    goes_on = drive.is_driving and drive.parked_for < _PARKING and not is_there
    drive.is_driving = goes_on or size_of(way) + soon > leash


@kernel
def _carry(drive: Drive, tips: list[Tip], context: Context, posture: Posture) -> None:
    """Blend the tasks, and the pull toward rest, into the way to the stance's posture."""
    joints, q, way, share = context.joints, context.state.steered, drive.way, drive.carried
    for joint in range(COUNT, len(way)):
        way[joint] = joints.in_use[joint] * offset_to(joints, joint, drive.stance.q[joint], q[joint])
    blend(posture.velocity, posture.velocity, way, share)
    for index in range(len(drive.anchors)):
        task = tips[index].task
        for axis in range(6 if leads_the_base(tips[index]) else 0):
            task.error[axis] += share * (dot(task.jacobian[axis], way) - task.error[axis])
            task.feed[axis] *= 1.0 - share


@kernel
def prefer(drive: Drive, tips: list[Tip], wheels: Wheels, context: Context, posture: Posture, may_help: bool) -> Triple:
    """The tasks are filled, and the base is ours. Returns the velocity."""
    stance, base = drive.stance, triple(wheels.final, 0)
    error, is_oriented = _read_tasks(drive, tips, context.joints.timing.elapsed)
    feed = turned(-base[YAW], triple(drive.feed, 0))
    is_following = size_of(feed) > _MOVING and error < _FAR
    wish_for_rest(stance, context.joints, wheels.joints, posture.rest, context.state.steered, base)
    if is_following and wheels.is_differential and not wheels.joints.is_locked[YAW]:
        choose_gear(drive.steering, feed, drive.needed[YAW])
        # In reverse, a stance that turned with the base would jackknife it.
        stance.wish[YAW] += math.atan2(-feed[Y], -feed[X]) if drive.steering.is_backing else 0.0
        stance.cost[YAW] = _HEADING_COST
    find_stance(stance, tips, context.joints, context.state.steered)
    way = offset(base, triple(stance.q, 0))
    _decide(drive, tips, wheels, way, error, may_help)
    drive.carried = drive.is_driving * drive.trust * clamp((error - _NEAR) / (_FAR - _NEAR), 0.0, 1.0)
    if drive.carried > 0.0:
        _carry(drive, tips, context, posture)
    drive.eagerness = min(drive.eagerness + wheels.joints.timing.elapsed / _SETTING_OFF, 1.0) * drive.is_driving
    made = turned(-base[YAW], triple(drive.made, 0)) if is_following else ZERO
    made = made[X], 0.0 if wheels.is_differential else made[Y], 0.0
    if is_following:
        velocity = plus(made, steer_along(drive.steering, wheels, way, feed))
    else:
        velocity = steer_to(drive.steering, wheels, way, _BESIDE, is_oriented)
    share = min(_GATE * drive.eagerness * drive.asked / (size_of(velocity) + 1e-100), 1.0)
    store(drive.following, 0, scaled(share, made))
    return scaled(share, velocity)
