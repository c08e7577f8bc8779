"""How the caller keeps time, and what that does to braking.

A robot holds its last velocity through missed ticks, and would refuse a larger step to make up for them. So a servo
that runs a `share` of its ticks has that share of its acceleration, and must plan for it.
"""

from .runtime.compiler import kernel
from .runtime.struct import Struct, struct

_RESERVE = 0.05  # s kept in hand when braking, for a gap or a lag that has not been seen yet
_DOUBT = 0.25  # of the robot's lag, on top of that
_LONGEST = 1e6  # s; a longer time between steps is a bad number
_INSTANT = 1e-9  # s, for no time at all
_COUNTED = 0.1  # s of one gap that count; a longer one is a pause, and says no more about the ticks to come
_AVERAGING = 0.1  # s over which the share is taken
_RECOVERY = 0.5  # s in which it comes back
_REMEMBERED = 5.0  # s for which a long gap is expected again
_SAFE_SHARE = 0.5  # of its ticks, below which a servo says that it is slowed for want of them
_MOSTLY = 0.95  # of the time delivered, likewise


@struct
class Timing(Struct):
    """All in s, but for the shares."""

    period: float
    given: float  # by the caller, as the time since its last step
    elapsed: float  # the same, once checked
    time: float  # their sum
    mean_share: float = 1.0
    share: float = 1.0  # of the ticks that can be counted on to run: 1 at the full rate
    delivered: float = 1.0  # share of the time for which the output passes the velocity on
    gap: float  # the longest that the next tick may take to come
    reaction: float  # allowed for on top of that whenever the arm brakes


@kernel
def keep_time(timing: Timing) -> bool:
    """At the start of a tick. False if the time given is no time, which then counts as a period."""
    period, is_time = timing.period, 0.0 <= timing.given < _LONGEST
    timing.elapsed = max(timing.given, _INSTANT) if is_time else period
    timing.time += timing.elapsed
    if timing.elapsed != period or timing.gap != period or timing.mean_share != 1.0 or timing.share != 1.0:
        counted = min(timing.elapsed, period + _COUNTED)
        timing.mean_share += (period - timing.mean_share * counted) / max(_AVERAGING, counted)
        recovered = timing.share + counted / _RECOVERY * (1.01 - timing.share)  # aims past 1, so as to get there
        timing.share = min(timing.mean_share, recovered, 1.0)
        timing.gap = max(period, counted, timing.gap * (1.0 - counted / _REMEMBERED))
        if abs(timing.mean_share - 1.0) < 1e-6:
            timing.mean_share = 1.0
    return is_time


@kernel
def allow_for(timing: Timing, lag: float) -> None:
    """The lag itself is predicted through; this is for being wrong about it."""
    timing.reaction = _RESERVE + _DOUBT * lag


@kernel
def is_starved(timing: Timing, is_at_its_limits: bool) -> bool:
    return timing.delivered < _MOSTLY or (timing.share < _SAFE_SHARE and is_at_its_limits)
