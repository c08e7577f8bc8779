"""A path's clock keeps time while the arm can, and otherwise waits for it, so that the arm stays on the path.

With `along` and `across` the tip's error in the path's direction and off it, in m by the metric, the reference moves at

    min(the path's speed, (the tip's speed + gain * (1 mm - along)) * share(across), approach_speed(way to a corner))

Waiting helps an arm that is too slow, and one that an obstacle is in the way of. It does not help at the edge of reach
or at a limit: there the path goes on without the tip, until it comes back to it.
"""

import math

from ..guard.braking import approach_speed
from ..maths.linear import clamp
from ..maths.spatial import size_by
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Struct, struct
from ..status import COLLISION, DAMPED, JOINT_LIMIT, SPEED_LIMIT, WORKSPACE_LIMIT
from .follower import Follower

_LEASH = 0.001  # m by which the reference may lead the tip
_ON_PATH, _OFF_PATH = 0.002, 0.005  # m across, from which the clock slows down, and at which it stands
_BRAKING_SHARE = 0.7  # of the tip's
_CREEP = 0.002  # m/s, at which the last stretch before a stop is covered
_CATCHING_UP = 0.08  # the most by which a path is followed faster than it was timed
_CATCH_UP_TIME = 0.05  # s
_PATIENCE = 0.1  # s for which the clock waits, at under half its pace, for a tip that cannot come
_SPEED_ALONE = 0.5  # m/s, the most by which it then outruns the tip


@struct
class Pacing(Struct):
    is_new: bool  # the points are, and the follower speaks of the path before
    takes_over: bool  # from one that was under way
    due_point: int  # the last that the clock should have passed
    pace: float  # on the last tick
    waited: float  # s in vain


@kernel
def _leashed_speed(
    follower: Follower, error: Floats, closing_rate: float, motion: Floats, metric: Floats, rows: int
) -> tuple[float, float]:
    """The most m/s for the reference, and the m that the tip is from it."""
    heading = follower.velocity if size_by(metric, follower.velocity) > 0.0 else follower.rest
    square, along, made, error_square = 1e-300, 0.0, 0.0, 0.0
    for axis in range(rows):
        weight = metric[axis] ** 2
        square += weight * heading[axis] ** 2
        along += weight * heading[axis] * error[axis]
        made += weight * heading[axis] * (motion[axis] - follower.drift[axis])
        error_square += weight * error[axis] ** 2
    size = math.sqrt(square)
    across = math.sqrt(max(error_square - along * along / square, 0.0))
    speed = max(made / size + closing_rate * (_LEASH - along / size), 0.0)
    share = clamp((_OFF_PATH - across) / (_OFF_PATH - _ON_PATH), 0.0, 1.0)
    return share * speed * max(size_by(metric, heading) / size, 1.0), math.sqrt(error_square)


@kernel
def wait_for_tip(
    pacing: Pacing,
    follower: Follower,
    error: Floats,
    closing_rate: float,
    motion: Floats,
    metric: Floats,
    rows: int,
    status: int,
    seconds: float,
) -> None:
    """Set `most_speed` for a tip with this `error` and `motion`, judged on its first `rows`, and the last `status`."""
    follower.most_speed, off = _leashed_speed(follower, error, closing_rate, motion, metric, rows)
    is_in_vain = status & (DAMPED | JOINT_LIMIT | WORKSPACE_LIMIT) != 0 and not status & SPEED_LIMIT
    is_alone = pacing.waited > _PATIENCE and off > _LEASH
    is_waiting = is_in_vain and follower.most_speed < 0.5 * size_by(metric, follower.velocity) + _CREEP
    pacing.waited = pacing.waited + seconds if (is_alone or is_waiting) and not status & COLLISION else 0.0
    if pacing.waited > _PATIENCE:
        follower.most_speed = size_by(metric, motion) + _SPEED_ALONE


@kernel
def keep_time(follower: Follower, metric: Floats, due: float, braking: float, gap: float) -> None:
    """Head for the time that is `due`, but brake for corners and the end. `braking` is the tip's, in m/s^2."""
    room = size_by(metric, follower.rest) + follower.points.room[follower.point + 1]
    ceiling = max(approach_speed(room, _BRAKING_SHARE * braking, gap), _CREEP)
    follower.most_speed = clamp(follower.most_speed, 1e-9, ceiling)
    follower.most_pace = 1.0 + clamp((due - follower.clock) / _CATCH_UP_TIME, -_CATCHING_UP, _CATCHING_UP)
