"""Plays a stream's samples out a little behind their arrival, and never past the newest.

Nothing is extrapolated, so a sender that builds on the arm's own pose cannot make it run away. The reference is an
offset from the newest sample; six-vectors are m and rad in the base's axes. `sampling.py` fills the backlog.
"""

import math

from ..maths.linear import add, clamp, copy, fill, put
from ..maths.spatial import inner_by, length, size_by, triple
from ..runtime.compiler import kernel
from ..runtime.struct import Pose, Spatial, Struct, struct
from ..tasks.rows import Task
from ..timing import Timing
from .backlog import Backlog, play
from .cadence import Cadence, tolerance
from .smoothing import Smoothing, choose_lag, has_settled, least_lag, set_lag, smooth, stop_at_input

ESTABLISHED = 3  # samples, from which they are a stream whose glitches and hold-ups can be told
LONGEST_INTERVAL = 0.26  # s; slower samples are separate targets
_LONGEST_HOLD_UP = 0.42  # s that an established stream may be silent
_CATCHING_UP = 0.2  # the most by which it is played faster than it was sent
_ON_TRACK, _CREEPING_UP = 3e-4, 0.04  # an arm that is so many m off is at its limits, and gets only this much
_CATCH_UP_TIME = 0.1  # s, and more for an arm that is slow to stop: the next hold-up must not find it rushing
_LONGEST_BACKLOG = 0.7  # s; beyond that it is played as fast as it takes
_RAMP_SHARE = 0.5  # of the tip's braking, for stopping and starting round a hold-up
_LEASH, _WAITING = 0.001, 0.25  # an arm that is so many m behind is started up at this share of that
_FIXED_RISE = 0.5  # s of lag each second, toward a `stream_smoothing` that was given


@struct
class Playout(Struct):
    cadence: Cadence
    backlog: Backlog
    smoothing: Smoothing
    is_playing: bool
    samples: int  # since the stream began, or last jumped
    silence: float  # s since the last that was believed
    unheard: float  # s since the last of any kind
    repeats: int  # of the newest, unchanged and at a stream's rate
    repeat_interval: float  # s, lately the longest
    velocity: Spatial  # of the samples, lately
    spare: float  # s of backlog that have lately always been left when a sample came
    pace: float  # s of the stream that are played each second
    is_held_up: bool  # the arm may have braked past the reference, and is not to be pulled back
    heading: Spatial  # the reference's velocity when it last had a sample to go to

    # A sample that may be a glitch.
    doubts: int
    doubted: Pose
    doubted_stamp: float

    step: Spatial  # scratch
    other_step: Spatial


@kernel
def has_ended(playout: Playout) -> bool:
    silence = playout.unheard if playout.doubts else playout.silence
    return silence > (_LONGEST_HOLD_UP if playout.samples >= ESTABLISHED else LONGEST_INTERVAL)


@kernel
def is_overdue(playout: Playout, period: float) -> bool:
    return playout.silence > playout.cadence.interval + tolerance(playout.cadence, period)


@kernel
def is_playout_flowing(playout: Playout, period: float) -> bool:
    return playout.doubts > 0 or playout.backlog.count > 0 or (playout.samples > 1 and not is_overdue(playout, period))


@kernel
def _choose_pace(playout: Playout, task: Task, is_late: bool, ramp: float, seconds: float) -> None:
    """`ramp` is the s that the arm needs from rest to the stream's speed. The task is still the last tick's."""
    left = playout.backlog.time
    keeps_up = length(triple(task.error, 0)) < _ON_TRACK
    wanted = 1.0 + clamp(playout.spare / (_CATCH_UP_TIME + ramp), 0.0, _CATCHING_UP if keeps_up else _CREEPING_UP)
    wanted += max(left - _LONGEST_BACKLOG, 0.0) / _CATCH_UP_TIME
    if is_late or left == 0.0:
        wanted = min(wanted, math.sqrt(2.0 * left / ramp))
    change = seconds / ramp
    if wanted > playout.pace and left < _LONGEST_BACKLOG:
        behind = inner_by(task.metric, playout.heading, task.error)
        change *= _WAITING if behind > _LEASH * size_by(task.metric, playout.heading) else 1.0
    playout.pace = clamp(wanted, playout.pace - change, playout.pace + change)
    playout.spare -= max(playout.pace - 1.0, 0.0) * seconds


@kernel
def play_out(task: Task, playout: Playout, timing: Timing, braking: float, smoothing: float, robot_lag: float) -> None:
    """Set the task's feed, and its error to the reference's offset.

    `braking` is the tip's, in m/s^2; `smoothing` is the setting.
    """
    seconds, is_late = timing.elapsed, is_overdue(playout, timing.period)
    has_motion = playout.backlog.count > 0
    playout.is_held_up |= (is_late or not has_motion) and playout.samples >= ESTABLISHED
    stop_time, interval = size_by(task.metric, playout.velocity) / braking, playout.cadence.interval
    _choose_pace(playout, task, is_late, stop_time / _RAMP_SHARE + 1e-3, seconds)
    if smoothing < 0.0:
        choose_lag(playout.smoothing, task.metric, interval, least_lag(interval, stop_time, robot_lag), seconds)
    else:
        set_lag(playout.smoothing, smoothing, _FIXED_RISE, seconds)
    play(task.feed, playout.backlog, playout.pace * seconds)
    is_halting = is_late and not has_motion and inner_by(task.metric, playout.heading, playout.smoothing.offset) < 0.0
    smooth(task.feed, playout.smoothing, seconds)
    if is_halting and inner_by(task.metric, playout.heading, playout.smoothing.offset) > 0.0:
        stop_at_input(playout.smoothing, task.metric, playout.heading)
    put(task.feed, 1.0 / seconds, task.feed)
    if has_motion:
        copy(playout.heading, task.feed)
    # The feed takes the tip to the reference by the next tick, so the error is from where that began.
    put(task.error, -min(seconds, timing.period / timing.share), task.feed)
    add(task.error, 1.0, playout.smoothing.offset)
    add(task.error, -1.0, playout.backlog.motion)
    if has_ended(playout):
        playout.is_held_up = False
        fill(playout.velocity, 0.0)
        playout.is_playing = playout.backlog.count > 0 or not has_settled(playout.smoothing)


@kernel
def stand_ground(task: Task, playout: Playout) -> None:
    """An arm that could not stop at the last sample before a hold-up waits there for the stream to come by."""
    heading = playout.heading
    square = inner_by(task.metric, heading, heading) + 1e-300
    onward, behind = inner_by(task.metric, heading, task.feed), inner_by(task.metric, heading, task.error)
    if behind < 0.0:
        add(task.error, -min(behind + max(onward, 0.0) / task.closing_rate, 0.0) / square, heading)
    else:
        playout.is_held_up = False
