"""The base's part in each stage of a tick.

The tree stands on the base's present place, so the Jacobians' first three columns are for its velocity in its own
axes. Its velocity is chosen first, within the guard's rows as if the arm stood still: it brakes slower than the arm.
"""

from ..guard.stop import PROBES
from ..joints import speed_scale
from ..maths.inequalities import add_joint_row, add_row, along, clear
from ..maths.linear import add, clamp, copy, dot, fill, largest, norm, put
from ..maths.projection import project
from ..maths.spatial import ZERO, Triple, compose, inner, minus, plus, scaled, store, triple
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from ..solve.speed import cap_scale
from ..status import BAD_INPUT, BLOCKED, IDLE, JOINT_LIMIT, NOT_FOLLOWING, SPEED_LIMIT
from ..tasks.joints import JointTask, is_on_path
from ..tasks.tip import mask
from .base import Base
from .drive import forget_drive, prefer
from .jog import aim_base
from .pace import NOTICED, eased, pace_for_lines, slowed, wait_for_base
from .plane import COUNT, Y, size_of, write_pose
from .sharing import (
    WEAK,
    find_makeup,
    leave_to_arm,
    note_limits,
    spare_part,
    split_rows,
    take_own_part,
)
from .steering import EASING
from .wheels import CRAWL, is_under_way, take_odometry

_HINDERED = 0.2  # of its velocity; with less, the base is held back
_PATIENCE = 0.3  # s over which it is then no longer counted on
_SETTLED, _NOISES = 0.3, 3.0  # of the tolerance, and noises on top: an error that is not worth a wheel's turn
_LAG_SHARE = 1.5  # of its lag, on top of the reaction time; a predicted stop counts 70% of that
_BISECTIONS = 8


@kernel
def observe(base: Base, last_status: int) -> int:
    """Before the arm's estimate, which is to see a base at zero. Returns the flags of a fault that holds."""
    state, joints, arm = base.context.state, base.context.joints, base.estimator
    fault = take_odometry(base.wheels, triple(state.measured, 0), joints.timing.given, arm.is_blind, arm.intent)
    store(state.measured, 0, ZERO)
    store(joints.velocity, 0, ZERO)
    is_taken_away = base.wheels.foreign_for > 0.0 and last_status & (BLOCKED | IDLE) == BLOCKED
    if is_taken_away and largest(base.wheels.qp.freedom) > 0.0:  # or it would drive back, once it is let go
        fault, base.wheels.has_failed = fault | NOT_FOLLOWING, True
    is_wary = arm.screen.is_wary or not arm.intent.is_resting
    return fault | (BAD_INPUT if base.wheels.has_jumped and is_wary else 0)


@kernel
def stand_on_base(base: Base) -> None:
    """After the arm's estimate. A late arm is steered from where the base will be when the arm answers."""
    wheels, state, joints = base.wheels, base.context.state, base.context.joints
    write_pose(base.frame, triple(wheels.place, 0))
    compose(base.context.tree.node_in_parent[1], base.frame, base.first_in_base)
    for probe in range(PROBES):
        compose(base.stop.probes[probe].tree.node_in_parent[1], base.frame, base.first_in_base)
    lead = scaled(state.lag, triple(wheels.motion, 0))
    for ahead in (state.steered, state.overrun, state.ahead):
        store(ahead, 0, lead)
    state.is_exact &= size_of(lead) == 0.0
    for joint in range(COUNT):  # the stop is from the faster of the two
        sent, made = wheels.joints.velocity[joint], wheels.motion[joint]
        joints.velocity[joint] = sent if abs(sent) > abs(made) else made
    joints.timing.reaction += _LAG_SHARE * wheels.state.lag * is_under_way(wheels)


@kernel
def _within_rows(base: Base, velocity: Triple) -> int:
    """Make it the one that is `wanted`, less what the guard denies. Returns the flags of what does."""
    wheels, rows, own = base.wheels, base.problem.rows, base.wheels.rows
    under_way, most = triple(wheels.estimator.response.under_way, 0), largest(wheels.joints.max_speed)
    clear(own)
    for row in range(rows.count):
        if rows.joint[row] < 0:
            normal = triple(rows.normal[row], 0)
            bound = max(rows.bound[row] - max(inner(normal, under_way), 0.0) / base.stop.delay, 0.0)
            if most * (abs(normal[0]) + abs(normal[1]) + abs(normal[2])) > bound + 1e-9:
                store(wheels.wanted, 0, normal)
                add_row(own, wheels.wanted, bound, rows.flag[row])
    for joint in range(COUNT):
        wheels.wanted[joint] = velocity[joint] * wheels.qp.freedom[joint] * (wheels.foreign_for == 0.0)
    if own.count == 0:
        return 0
    for joint in range(COUNT):
        for sign in (1.0, -1.0):
            add_joint_row(own, joint, sign, wheels.joints.max_speed[joint], SPEED_LIMIT)
    project(wheels.qp, own, wheels.wanted, wheels.state.leak)
    flags = 0
    for slot in range(wheels.qp.count):
        flags |= own.flag[wheels.qp.active[slot]]
    rows.stop_flags |= own.stop_flags
    return flags


@kernel
def _make_room(base: Base) -> None:
    """Cut the arm's part of the makeup to what the rows allow, and leave them the room that is then left."""
    rows, makeup, share = base.problem.rows, base.makeup, 1.0
    motion = triple(makeup, 0)
    store(makeup, 0, ZERO)
    for row in range(rows.count):  # other joints can take over from one that is held
        if rows.joint[row] >= 0 and along(rows, row, makeup) > max(rows.bound[row], 0.0):
            makeup[rows.joint[row]] = rows.sign[row] * max(rows.bound[row], 0.0)
    for is_cut in (False, True):
        for row in range(rows.count):
            bound, rise = rows.bound[row], along(rows, row, makeup)
            room = bound - (inner(triple(rows.normal[row], 0), motion) if rows.joint[row] < 0 else 0.0)
            if is_cut:
                rows.bound[row] = max(room - share * rise, min(bound, 0.0))
            elif share * rise > max(room, 0.0) + 1e-9:
                share = max(room, 0.0) / rise
    put(makeup, share, makeup)
    store(makeup, 0, motion)


@kernel
def _tell_tips(base: Base) -> None:
    under_way = triple(base.wheels.estimator.response.under_way, 0)
    owed = minus(under_way, spare_part(base.sharing, base.problem, base.wheels, under_way))
    for index in range(len(base.drive.aims.poses)):
        tip = base.tips[index]
        for axis in range(6):
            tip.owed[axis] = inner(triple(tip.jacobian[axis], 0), owed)
        mask(tip.owed, tip)
        tip.is_helped = base.is_advancing
        tip.line.is_coasting = is_under_way(base.wheels) and (base.drive.aims.asked == 0.0 or norm(tip.requested) > 0.0)


@kernel
def drive_for_tips(base: Base, may_help: bool) -> int:
    """The rows are set. Choose the base's velocity, and leave the tasks and the rows to the arm. Returns flags."""
    wheels, drive, sharing, problem, level = base.wheels, base.drive, base.sharing, base.problem, base.commanded
    state, seconds, liked = base.context.state, base.context.joints.timing.elapsed, ZERO
    base.serves_tips = True
    if wheels.foreign_for == 0.0 and largest(wheels.qp.freedom) > 0.0:
        drive.trust *= not base.estimator.intent.is_touching
        liked = prefer(drive, base.tips, wheels, base.context, problem.posture, may_help)
    else:
        forget_drive(drive)
    split_rows(sharing, problem, level, wheels, drive.carried, drive.eagerness)
    has_waited, pace = wait_for_base(base), pace_for_lines(base)
    needed = take_own_part(sharing, problem, level, wheels, state.lag, drive.carried, drive.trust, pace)
    drive.needed, drive.needed_turn, keeping_up = size_of(needed), sharing.turn, triple(drive.following, 0)
    following = plus(needed, spare_part(sharing, problem, wheels, scaled(pace, keeping_up)))
    extra = spare_part(sharing, problem, wheels, scaled(pace, minus(liked, keeping_up)))
    least = (_SETTLED * problem.tuning.position_tolerance + _NOISES * wheels.state.noise) / EASING
    whole = size_of(plus(following, extra))
    velocity = slowed(base, following, extra) if drive.aims.asked > 0.0 and whole > least else ZERO
    is_slowed, velocity = has_waited or 0.0 < size_of(velocity) < NOTICED * whole, eased(base, velocity)
    flags = _within_rows(base, velocity) | (SPEED_LIMIT if is_slowed else 0)
    speed = size_of(triple(wheels.wanted, 0))
    is_hindered = speed < _HINDERED * size_of(velocity)
    if is_hindered or speed > CRAWL:  # a base that is hardly asked to move shows nothing
        drive.trust += seconds / (_PATIENCE + seconds) * (1.0 - is_hindered - drive.trust)
    base.is_advancing = speed > min(CRAWL, _HINDERED * size_of(needed) + CRAWL * (size_of(needed) < least))
    _tell_tips(base)
    find_makeup(base.makeup, sharing, problem, wheels, triple(wheels.motion, 0), WEAK)
    _make_room(base)
    leave_to_arm(sharing, problem, level, wheels, base.makeup, drive.carried)
    return flags


@kernel
def add_makeup_for_base(base: Base, solved: Floats) -> None:
    """To the arm's velocity, which is slowed until the sum keeps the tips' caps."""
    low, high = 0.0, 1.0
    for turn in range(_BISECTIONS if base.problem.is_capped else 0):
        share = 0.5 * (low + high) if turn else 1.0
        copy(base.velocity, base.makeup)
        add(base.velocity, share, solved)
        low, high = (share, high) if cap_scale(base.problem, base.velocity) > 1.0 - 1e-6 else (low, share)
        if low == 1.0:
            break
    put(solved, low if base.problem.is_capped else 1.0, solved)
    add(solved, 1.0, base.makeup)


@kernel
def aim_for_joints(base: Base, task: JointTask) -> int:
    """After the arm's joints are aimed. Returns status flags."""
    wheels, joints, flags = base.wheels, base.context.joints, 0
    is_possible = aim_base(base.jog, wheels, task)
    for joint in range(COUNT):
        is_parked = wheels.joints.is_locked[joint] and not (wheels.is_differential and joint == Y)
        if (is_parked and task.velocity[joint] != 0.0) or (joint == Y and not is_possible):
            joints.at_limit[joint], flags = 1, JOINT_LIMIT
    return flags


@kernel
def drive_for_joints(base: Base, task: JointTask) -> int:
    """As `drive_for_tips`. A jog is slowed as a whole, and keeps its direction."""
    wheels, joints, problem = base.wheels, base.context.joints, base.problem
    forget_drive(base.drive)
    base.drive.need.has_anchors = base.serves_tips = False
    scale = min(speed_scale(joints, base.rest, task.velocity), cap_scale(problem, task.velocity))
    put(task.velocity, scale, task.velocity)
    for way in range(COUNT):
        fill(wheels.qp.factor[way], 0.0)
        wheels.qp.factor[way, way] = 1.0
    flags = _within_rows(base, triple(task.velocity, 0))
    base.is_advancing = size_of(triple(wheels.wanted, 0)) > _HINDERED * size_of(triple(task.velocity, 0)) > 0.0
    base.is_advancing &= not is_on_path(task)  # a path has a clock to go by
    store(task.velocity, 0, ZERO)
    fill(base.makeup, 0.0)
    store(base.makeup, 0, triple(wheels.motion, 0))
    _make_room(base)
    return flags | (SPEED_LIMIT if scale < 1.0 else 0)


@kernel
def keep_makeup(wanted: Floats, base: Base) -> None:
    """In a stop: wanted += the share of the arm's velocity with which the tips are slowest while the base still rolls.

    If an arm that makes up for a turning base stopped first, its tips would swing round faster than before.
    """
    velocity, against, square = base.velocity, 0.0, 1e-300
    copy(velocity, base.context.joints.velocity)
    store(velocity, 0, ZERO)
    for index in range(len(base.drive.aims.poses) if base.serves_tips and is_under_way(base.wheels) else 0):
        for axis in range(6):
            row, weight = base.tips[index].jacobian[axis], base.tips[index].task.metric[axis]
            by_arm, by_base = weight * dot(row, velocity), weight * inner(triple(row, 0), triple(base.wheels.motion, 0))
            against, square = against - by_arm * by_base, square + by_arm * by_arm
    add(wanted, clamp(against / square, 0.0, 1.0), velocity)


@kernel
def show_motion(base: Base) -> None:
    """At the end of a tick, for the report."""
    note_limits(base.sharing, base.context.joints, base.context.state.estimate)
    store(base.context.joints.velocity, 0, triple(base.wheels.joints.velocity, 0))
    store(base.context.state.motion, 0, triple(base.wheels.motion, 0))
