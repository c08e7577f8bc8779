"""The base's part of a joint command. Its numbers are in odom, as the joints are."""

import math
from typing import Annotated

from ..maths.linear import clamp
from ..maths.spatial import ZERO, store, triple
from ..reference.joint_follower import AS_LOCKED
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Struct, struct
from ..tasks.joints import JointTask, is_on_path
from ..tuning import Tuning
from .plane import YAW, X, Y, offset, size_of, turned
from .steering import EASING, Steering, steer_to
from .wheels import Wheels

BESIDE = 0.005  # m that a differential base may end beside its goal, and twice that once it has begun to turn
_ASKEW = 0.1  # of a jog, that may be sideways
_LANE = 0.05  # m beside a path, within which it steers back
_LOOK_AHEAD, _MOST_STEERING = 0.25, 0.2  # m and rad
_STEERING_SPEED = 0.05  # m/s, below which steering fades, so that it ends on the path's heading
_NOISES = 4.0


@struct
class Jog(Struct):
    command: Annotated[Floats, 3]
    has_goal: bool  # that it is not yet at
    steering: Steering


@kernel
def take_command(jog: Jog, wheels: Wheels, task: JointTask, is_target: bool, has_path: bool) -> None:
    """Out of the incoming one. A place that is as good as a reading of the base moves no wheel."""
    store(jog.command, 0, triple(task.incoming, 0))
    store(task.incoming, 0, ZERO)
    place, points = triple(wheels.final, 0), task.follower.points
    furthest = size_of(offset(place, triple(jog.command, 0))) if wheels.is_tracked else math.inf
    for point in range(1, points.last if has_path else 0):
        furthest = max(furthest, size_of(offset(place, triple(points.position[point], 0))))
    jog.has_goal = is_target and furthest > AS_LOCKED


@kernel
def show_base(jog: Jog, wheels: Wheels, task: JointTask, tuning: Tuning) -> None:
    """Before the joints are aimed. A path sees a differential base in its lane, on the heading that steers it back."""
    follower, place, sent = task.follower, triple(wheels.final, 0), triple(wheels.joints.velocity, 0)
    way, noise = offset(place, triple(jog.command, 0)), _NOISES * wheels.state.noise
    beside = 2.0 * BESIDE if wheels.is_differential else tuning.position_tolerance
    is_there = abs(way[X]) <= tuning.position_tolerance + noise and abs(way[Y]) <= beside + noise
    is_there &= abs(way[YAW]) <= tuning.orientation_tolerance + noise and size_of(sent) < AS_LOCKED
    task.awaits_base = jog.has_goal = jog.has_goal and (is_on_path(task) or not is_there)
    if wheels.is_differential and follower.is_playing:
        aside = clamp(offset(place, triple(follower.position, 0))[Y], -_LANE, _LANE)
        steering = clamp(aside / _LOOK_AHEAD, -_MOST_STEERING, _MOST_STEERING) * clamp(
            sent[X] / _STEERING_SPEED, -1.0, 1.0
        )
        shift = turned(place[YAW], (0.0, aside, 0.0))
        place = place[X] + shift[X], place[Y] + shift[Y], place[YAW] - steering
    store(follower.q, 0, place if jog.has_goal else triple(jog.command, 0))
    store(follower.sent, 0, turned(place[YAW], sent))


@kernel
def aim_base(jog: Jog, wheels: Wheels, task: JointTask) -> bool:
    """After the joints: put its part of their velocity and feed into its own axes. False if it was sent sideways."""
    follower, place, is_possible = task.follower, triple(wheels.final, 0), True
    velocity, feed = ZERO, ZERO
    if not task.is_target:
        velocity = turned(-wheels.place[YAW], triple(jog.command, 0))
        is_possible = not wheels.is_differential or abs(velocity[Y]) <= _ASKEW * abs(velocity[X]) + 1e-9
        velocity = velocity if is_possible else ZERO
    elif jog.has_goal and is_on_path(task):
        error = turned(-place[YAW], triple(follower.error, 0))
        velocity = error[X] / EASING, error[Y] / EASING, error[YAW] / EASING
        feed = turned(-place[YAW], triple(follower.feed, 0))
    elif jog.has_goal:
        near = math.inf if task.has_path else BESIDE  # after a path, it takes no way of its own
        velocity = steer_to(jog.steering, wheels, offset(place, triple(jog.command, 0)), near, True)
    store(task.velocity, 0, velocity)
    store(follower.feed, 0, feed)
    return is_possible
