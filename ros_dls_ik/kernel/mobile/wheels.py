"""Where the base is and how it moves, by its odometry; and the velocity that it is sent.

To the estimator and the limiter it is a small robot of its own, whose three joints count its travel forward, leftward
and about its axis. So it has its own lag and its own check for following. Units are m, rad and s.
"""

import math

from ..estimate.estimator import Estimator, take_reading
from ..estimate.fit import disturb
from ..estimate.following import expect_standstill
from ..estimate.state import Intent, State
from ..guard.limiter import adopt_limits, advance
from ..joints import Joints, hold_locked
from ..maths.inequalities import Inequalities
from ..maths.linear import clamp, fill, largest
from ..maths.projection import Projection
from ..maths.spatial import ZERO, Triple, inner, length, minus, plus, scaled, store, triple
from ..runtime.compiler import kernel
from ..runtime.struct import PerJoint, Struct, struct
from ..timing import allow_for
from ..tuning import Tuning
from .plane import COUNT, moved, size_of, travel

CRAWL = 0.005  # m/s; a slower base is as good as standing
_BANDWIDTH = 200.0  # 1/s, at which its speed is learnt from clean readings
_JITTER = 0.005  # m/s that noisy ones may leave in that speed
_OVERDUE = 1.25  # of the usual time between two readings, after which the same one again means that it stands
_SLOWEST = 0.2  # s between two, and the longest that one is carried on for
_JUMP, _NOISES = 0.005, 8.0  # m, and noises on top, by which a reading may be off
_JOLT, _SWERVE = 0.1, 1.5  # m/s and m/s^2 by which the base may have changed its motion meanwhile
_DEAD_BAND = 0.03  # m/s or rad/s that it may ignore on one axis, while it moves on another
_STALL = 0.15  # s by which a stall may have misdated a reading
_LAGS, _SETTLING = 3.0, 0.2  # lags, and s on top, after which the base's motion is no longer of our making
_RELEASED = 0.5  # s for which it must stand, once someone else has driven it


@struct
class Wheels(Struct):
    """Of three joints. Motions are in the base's axes, and places in odom."""

    tuning: Tuning
    joints: Joints
    state: State
    estimator: Estimator
    rows: Inequalities
    qp: Projection
    is_differential: bool

    age: float  # of this step's reading, if the caller knows that
    is_tracked: bool
    has_jumped: bool  # on this tick
    has_failed: bool  # to follow, on this tick
    reading: PerJoint  # the last that was news
    since: float  # it was true
    unchanged_for: float
    interval: float = 0.02  # between two that differ
    odometer: PerJoint

    place: PerJoint  # now
    motion: PerJoint
    final: PerJoint  # the place, once it has done all that was sent

    wanted: PerJoint
    idle_for: float = math.inf  # since it was told to do more than crawl
    foreign_for: float  # that is left of `_RELEASED`; above 0 while someone else drives it


@kernel
def _bandwidth(wheels: Wheels) -> float:
    return min(_BANDWIDTH, _JITTER / (wheels.state.noise + 1e-12))


@kernel
def _hear(wheels: Wheels, reading: Triple) -> None:
    """A reading that is news. One that has jumped is the same place under a new name, and is no motion."""
    way, motion = travel(triple(wheels.reading, 0), reading), triple(wheels.motion, 0)
    span = max(wheels.since - wheels.age, min(wheels.unchanged_for, wheels.interval) - wheels.age, 1e-4)
    if length(way) > 0.0:
        if wheels.unchanged_for < _SLOWEST:
            wheels.interval = max(wheels.unchanged_for, 0.5 * wheels.interval)
        wheels.unchanged_for = 0.0
    surprise, unseen = minus(way, scaled(span, motion)), max(span, wheels.interval)
    plausible = _NOISES * wheels.state.noise + unseen * (_JOLT + _SWERVE * unseen)
    mistimed = clamp(inner(surprise, motion) / (inner(motion, motion) + 1e-300), -_STALL - span, _STALL)
    wheels.has_jumped = size_of(minus(surprise, scaled(mistimed, motion))) > _JUMP + plausible
    if not wheels.has_jumped:
        share = (1.0 - math.exp(-_bandwidth(wheels) * span)) * min(plausible / (size_of(surprise) + 1e-300), 1.0)
        motion = plus(motion, scaled(share / span, surprise))
        store(wheels.motion, 0, motion if length(motion) > 1e-9 else ZERO)
        store(wheels.odometer, 0, plus(triple(wheels.odometer, 0), way))


@kernel
def _track(wheels: Wheels, reading: Triple, seconds: float) -> None:
    estimator = wheels.estimator
    wheels.since += seconds
    wheels.unchanged_for += seconds
    is_news = length(minus(reading, triple(wheels.reading, 0))) > 0.0 or wheels.since > _OVERDUE * wheels.interval
    is_news = estimator.screen.is_fresh if estimator.knows_freshness else is_news
    if wheels.is_tracked and is_news:
        _hear(wheels, reading)
    if is_news or not wheels.is_tracked:
        store(wheels.reading, 0, reading)
        wheels.since = wheels.age
    store(wheels.place, 0, moved(reading, scaled(min(wheels.since, _SLOWEST), triple(wheels.motion, 0))))


@kernel
def is_under_way(wheels: Wheels) -> bool:
    """By what it was sent."""
    return wheels.estimator.history.quiet_for <= wheels.state.lag or largest(wheels.joints.velocity) > 0.0


@kernel
def _watch_for_others(wheels: Wheels, seconds: float) -> None:
    is_rolling = size_of(triple(wheels.motion, 0)) > 2.0 * CRAWL + _NOISES * _bandwidth(wheels) * wheels.state.noise
    if is_rolling and wheels.idle_for > _LAGS * wheels.state.lag + _SETTLING:
        wheels.foreign_for = _RELEASED
        disturb(wheels.estimator.fit, False)
    else:
        wheels.foreign_for = max(wheels.foreign_for - seconds, 0.0)


@kernel
def take_odometry(wheels: Wheels, reading: Triple, seconds: float, is_blind: bool, of_arm: Intent) -> int:
    """Returns the flags of a fault that holds."""
    estimator, intent, joints = wheels.estimator, wheels.estimator.intent, wheels.joints
    is_read, wheels.has_jumped = length(reading) < 1e9 and 0.0 <= seconds < math.inf and not is_blind, False
    if is_read:
        _track(wheels, reading, seconds)
    else:
        fill(wheels.motion, 0.0)
    wheels.is_tracked = is_read
    store(wheels.state.measured, 0, scaled(1.0 if is_read else math.nan, triple(wheels.odometer, 0)))
    estimator.is_blind, joints.timing.given = is_blind, seconds
    intent.is_commanded = largest(wheels.wanted) > 0.0
    intent.is_resting = not intent.is_commanded and largest(joints.velocity) == 0.0
    intent.may_go_on, intent.fault = of_arm.may_go_on and not intent.is_resting, of_arm.fault
    is_brisk = size_of(triple(joints.velocity, 0)) > 2.0 * _DEAD_BAND
    for joint in range(len(intent.give)):
        intent.give[joint] = clamp(-joints.velocity[joint], -_DEAD_BAND, _DEAD_BAND) * is_brisk
    fault = take_reading(estimator, joints, wheels.tuning)
    wheels.has_failed = fault != 0
    allow_for(joints.timing, wheels.state.lag)
    if (
        wheels.tuning.following_timeout == math.inf and not wheels.state.has_moved
    ):  # as for the arm, q is taken as it is
        store(wheels.motion, 0, triple(joints.velocity, 0))
    store(wheels.final, 0, moved(triple(wheels.place, 0), triple(estimator.response.under_way, 0)))
    _watch_for_others(wheels, joints.timing.elapsed)
    return fault


@kernel
def send(wheels: Wheels, whole: Joints, is_braking: bool) -> int:
    """Bring the velocity toward what is `wanted`, within the base's limits. Returns status flags.

    It brakes as the predicted stop of the `whole` robot does, which takes on lowered limits gradually.
    """
    joints = wheels.joints
    if is_braking:
        fill(wheels.wanted, 0.0)
    hold_locked(wheels.wanted, joints)
    adopt_limits(joints, False)
    for joint in range(COUNT):
        joints.max_acceleration[joint], joints.max_jerk[joint] = whole.max_acceleration[joint], whole.max_jerk[joint]
    flags = advance(joints, wheels.odometer, wheels.wanted)
    if largest(joints.velocity) > 0.0:
        expect_standstill(wheels.estimator.following, wheels.state.lag)
    wheels.idle_for = 0.0 if size_of(triple(joints.velocity, 0)) > CRAWL else wheels.idle_for + joints.timing.elapsed
    return flags


@kernel
def assume_rest(wheels: Wheels) -> None:
    """Something else has stopped it."""
    for sent in (wheels.wanted, wheels.joints.velocity, wheels.joints.acceleration):
        fill(sent, 0.0)
    disturb(wheels.estimator.fit, False)


@kernel
def next_place(wheels: Wheels) -> Triple:
    """For a simulator that takes positions: where the velocity takes it in a period. NaN before any reading."""
    seconds = wheels.joints.timing.period if wheels.state.has_started else math.nan
    return moved(triple(wheels.final, 0), scaled(seconds, triple(wheels.joints.velocity, 0)))
