"""Neither the base nor a twist may outrun the other, or the tip would be dragged off its line.

A twist waits for the base while the arm runs out of reach or range. The base goes no faster, and speeds up no faster,
than the arm can make up for.
"""

from ..joints import room_toward, span_of, speed_scale
from ..maths.linear import add, clamp, copy, fill, largest, norm, put
from ..maths.spatial import Triple, minus, plus, scaled, size_by, store, triple
from ..runtime.compiler import kernel
from ..runtime.struct import Floats
from ..solve.speed import cap_scale
from .aims import leads_the_base
from .base import Base
from .plane import COUNT, YAW, X, size_of
from .sharing import LACKING, add_drag, find_makeup, has_line, only_by_base, solve_for_arm, spare_part
from .steering import EASING
from .wheels import Wheels

NOTICED = 0.99  # of a velocity, below which it counts as slowed

_LEASH, _TAUT = 0.4, 0.25  # m that a twist may lead the base by, and the last part of that, over which it slows
_LEAST_PACE = 0.1  # of the base's speed, to which it slows
_RESERVE = 0.05  # m of the arm's travel that a twist leaves, to make up for the base's turn

_CAP_SHARE, _SPEED_SHARE, _ACCELERATION_SHARE = 0.9, 0.6, 0.4  # of the tips' caps and the arm's limits, for the base
_SURGE = 0.08  # of the tips' speed
_SHEDDING = 0.2  # s in which the arm can end its makeup
_LEAST_ROOM = 0.008  # of its range; with less, the joint is soon held, and makes up for nothing
_OFF_LINE = 0.008  # m, at which the base only helps a tip back onto its line
_STRONG, _LEAST_STRENGTH = 2.0, 0.3  # damping thresholds, below which the base slows; and the share to which it does


@kernel
def _time_to_settle(wheels: Wheels) -> float:
    return 0.5 * wheels.joints.max_speed[YAW] / wheels.joints.max_acceleration[YAW] + wheels.state.lag + EASING


@kernel
def _time_left(base: Base) -> float:
    """The s for which the arm has the range for its part of the twists.

    Joints can take over from each other, so it is their mean, weighted by how fast each uses up its range.
    """
    sharing, joints, part, velocity = base.sharing, base.context.joints, base.sharing.row, base.velocity
    copy(part, sharing.twists)
    by_base = only_by_base(sharing, base.problem, base.wheels)
    copy(part, sharing.twists)
    add_drag(part, sharing, scaled(-1.0, by_base))
    solve_for_arm(velocity, sharing, base.problem, part, LACKING)
    left, square = 1e-6, 1e-18  # an arm that has no part has time
    for joint in range(COUNT, len(velocity)):
        span = max(span_of(joints, joint), 1e-9)
        room = room_toward(joints, joint, base.context.state.estimate[joint], velocity[joint])
        rate = abs(velocity[joint]) / span
        left, square = left + rate * min(room / span, 1.0), square + rate * rate
    return left / square - _RESERVE / (norm(part) + 1e-6)


@kernel
def wait_for_base(base: Base) -> bool:
    """Slow the twists. Returns whether any was."""
    drive, wheels = base.drive, base.wheels
    drive.strain = 1.0 - clamp(_time_left(base) / (_time_to_settle(wheels) + EASING), 0.0, 1.0)
    allowed = wheels.joints.max_speed[X] * max((_LEASH - drive.lead) / _TAUT, _LEAST_PACE)
    outrun = drive.eagerness * max(1.0 - allowed / (size_of(triple(drive.aims.feed, 0)) + 1e-100), 0.0)
    pace = 1.0 - max(outrun, drive.need.is_driving * drive.trust * drive.strain)
    for index in range(len(drive.aims.poses)):
        task = base.tips[index].task
        put(task.feed, pace if leads_the_base(base.tips[index]) and has_line(task) else 1.0, task.feed)
    return pace < NOTICED and norm(base.sharing.twists) > 0.0


@kernel
def pace_for_lines(base: Base) -> float:
    """A factor up to 1 on the base's motion. It falls as a twist's tip strays, and as the arm nears a singularity."""
    problem, level, pace = base.problem, base.commanded, 1.0
    strength = base.sharing.svd.sigma[max(level.rank, 1) - 1] / (_STRONG * problem.rule.threshold)
    for row in range(level.size):
        task = problem.tasks[level.row_task[row]]
        if has_line(task):
            on_line = max(1.0 - (size_by(task.metric, task.error) / _OFF_LINE) ** 2, 0.0)
            pace = min(pace, on_line * clamp(strength, _LEAST_STRENGTH, 1.0))
    return pace


@kernel
def _find_load(out: Floats, base: Base, velocity: Triple) -> float:
    """out = a velocity of the base, and the speed limits that its makeup takes up. Returns the tips' caps' factor.

    A joint takes up more near a limit, so that the base can stop before it gets there. One that is spared takes up
    less, as the others take over from it, unless one of those is held at its limit.
    """
    find_makeup(out, base.sharing, base.problem, base.wheels, velocity, LACKING)
    put(out, 1.0 / _CAP_SHARE, out)
    scale = cap_scale(base.problem, out)
    joints, q, held = base.context.joints, base.context.state.estimate, largest(base.sharing.held)
    for joint in range(COUNT, len(out)):
        room = max(room_toward(joints, joint, q[joint], out[joint]), _LEAST_ROOM * span_of(joints, joint), 1e-9)
        most = min(_SPEED_SHARE * joints.max_speed[joint], _SHEDDING * joints.max_acceleration[joint])
        out[joint] *= _CAP_SHARE * joints.max_speed[joint] / min(most, room / _time_to_settle(base.wheels))
        out[joint] *= max(min(base.sharing.usual_freedom[joint], 1.0) ** 2, held)
    store(out, 0, velocity)
    return scale


@kernel
def slowed(base: Base, following: Triple, extra: Triple) -> Triple:
    """Their sum, within the base's limits, the tips' caps, and what the arm can make up for. The extra is cut first."""
    joints, first, whole = base.context.joints, base.makeup, base.velocity
    _find_load(first, base, following)
    _find_load(whole, base, plus(following, extra))
    add(whole, -1.0, first)
    velocity = plus(following, scaled(speed_scale(joints, first, whole), extra))
    capped = _find_load(whole, base, velocity)
    return scaled(min(capped, speed_scale(joints, base.rest, whole)), velocity)


@kernel
def eased(base: Base, velocity: Triple) -> Triple:
    """As much of the change from the last tick as the arm can answer. Slowing down is never put off.

    The arm learns of a change one reading late, and the tips' speed is wrong meanwhile.
    """
    sharing, joints, last = base.sharing, base.context.joints, triple(base.drive.eased, 0)
    kept = scaled(min(size_of(velocity) / (size_of(last) + 1e-300), 1.0), last)
    change = minus(velocity, kept)
    spare = spare_part(sharing, base.problem, base.wheels, change)
    fill(sharing.row, 0.0)
    add_drag(sharing.row, sharing, spare)
    solve_for_arm(base.velocity, sharing, base.problem, sharing.row, LACKING)
    ticks_late = 1.0 + base.wheels.interval / (joints.timing.elapsed + 1e-300)
    share = min(_SURGE * base.drive.aims.asked / (ticks_late * norm(sharing.row) + 1e-300), 1.0)
    for joint in range(COUNT, len(base.velocity)):
        allowed = _ACCELERATION_SHARE * joints.max_acceleration[joint] * joints.timing.elapsed
        share = min(share, allowed / (abs(base.velocity[joint]) + 1e-300))
    store(base.drive.eased, 0, plus(kept, scaled(share, change)))
    return triple(base.drive.eased, 0)
