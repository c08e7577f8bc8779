"""How far apart a stream's samples were taken, as opposed to when they came. All in s.

Stamps say so, if they keep pace with our own clock; its origin does not matter. Without them the samples are taken
to be evenly spaced, at an interval that is locked on to their arrivals; unless longer waits bring longer steps, which
shows that they were taken as unevenly as they came.
"""

from ..maths.linear import clamp
from ..runtime.compiler import kernel
from ..runtime.struct import Struct, struct

_LEARNING = 0.25  # s over which the interval is first averaged, and in which it then follows the arrivals
_LEARNING_SAMPLES = 4
_MISFITS = 8  # in a row, at most, before it is learned afresh; one hold-up is not a new rate
_JITTER_WEIGHT = 0.05  # of a sample
_TREND_WEIGHT, _MOMENT_WEIGHT = 0.1, 0.02  # of a sample, in the mean of the steps and in their moments
_BY_CHANCE, _CONVINCING = 0.15, 0.5  # shares of the steps' variance that the waits explain
_MOST_DRIFT = 0.45  # s by which stamps and arrivals may part; the longest hold-up does not do that
_DRIFT_MEMORY = 2.0  # s
_SHORTEST = 0.3  # of the interval; closer stamps were put on a burst as it arrived


@struct
class Sender(Struct):
    interval: float
    jitter: float  # the mean distance of an arrival from its place in the even sequence
    lateness: float  # that of the newest, with its sign
    count: int  # of samples since the interval was last learned afresh
    span: float  # the time that they took
    astray: float  # for how long the arrivals have not fitted the sequence
    mean_travel: float  # of the samples' travel times, and below the moments of those and the waits, all lately
    travel_variance: float
    wait_variance: float
    covariance: float
    stamp: float  # the newest sample's; NaN if it had none
    drift: float  # lately, the time that passed less the time that the stamps advanced


@kernel
def begin_sender(sender: Sender, stamp: float) -> None:
    sender.interval = sender.jitter = sender.lateness = sender.span = sender.astray = sender.drift = 0.0
    sender.count, sender.stamp = 0, stamp
    sender.mean_travel = sender.travel_variance = sender.wait_variance = sender.covariance = 0.0


@kernel
def tolerance(sender: Sender, period: float) -> float:
    """How early or late a sample may come, and still be the next in the sequence."""
    return 0.3 * sender.interval + 3.0 * sender.jitter + 1.5 * period


@kernel
def is_overtaken(sender: Sender, stamp: float) -> bool:
    """Whether a sample was taken before the newest."""
    return -_MOST_DRIFT < stamp - sender.stamp < 0.0 and abs(sender.drift) < _MOST_DRIFT


@kernel
def _trust_in_arrival(sender: Sender, waited: float, travel_time: float) -> float:
    """From 0 to 1, by how well the waits and the steps go together."""
    wait, travel = waited - sender.interval, travel_time - (sender.mean_travel or travel_time)
    sender.mean_travel = travel_time - (1.0 - _TREND_WEIGHT) * travel
    sender.wait_variance += _MOMENT_WEIGHT * (wait * wait - sender.wait_variance)
    sender.travel_variance += _MOMENT_WEIGHT * (travel * travel - sender.travel_variance)
    sender.covariance += _MOMENT_WEIGHT * (wait * travel - sender.covariance)
    explained = max(sender.covariance, 0.0) ** 2 / (sender.wait_variance * sender.travel_variance + 1e-30)
    return clamp((explained - _BY_CHANCE) / (_CONVINCING - _BY_CHANCE), 0.0, 1.0)


@kernel
def _by_arrival(sender: Sender, waited: float, travel_time: float, period: float) -> float:
    interval, most = sender.interval, tolerance(sender, period)
    if sender.lateness > most and abs(waited - interval) < 0.5 * interval:
        sender.lateness = 0.0  # it is back in step, so no burst is coming
    owed = sender.lateness + waited
    error = owed - interval
    is_learning = sender.span < _LEARNING or sender.count < _LEARNING_SAMPLES
    if is_learning and (sender.count < _LEARNING_SAMPLES or abs(error) <= most + interval):
        sender.count += 1
        sender.span += waited
        sender.interval, sender.lateness = sender.span / sender.count, 0.0
        sender.jitter += (abs(waited - sender.interval) - sender.jitter) / sender.count
        return sender.interval
    if abs(error) <= most:
        pull = min(interval / _LEARNING, 0.5)
        uneven = _trust_in_arrival(sender, waited, travel_time) * (waited - interval)
        seconds, sender.astray = interval + uneven + pull * (error - uneven), 0.0
        sender.interval += 0.25 * pull * pull * (error - uneven) + min(pull, _JITTER_WEIGHT) * uneven
        sender.jitter += _JITTER_WEIGHT * (abs(error) - sender.jitter)
    else:  # its step tells a late sample, which the rest of a burst will follow, from one after a loss
        seconds = clamp(travel_time, interval, owed) if error > 0.0 else max(owed + most, 0.1 * interval)
        sender.astray += min(waited, interval + _LEARNING / _MISFITS)
    sender.lateness = owed - seconds
    if sender.astray > _LEARNING:
        sender.count, sender.span, sender.lateness, sender.astray = 0, 0.0, 0.0, 0.0
    return seconds


@kernel
def time_sample(sender: Sender, waited: float, stamp: float, travel_time: float, period: float) -> float:
    """The time from the previous sample to one that came after `waited`.

    `travel_time` is what its step would take at the stream's speed.
    """
    seconds, stamped = _by_arrival(sender, waited, travel_time, period), stamp - sender.stamp
    sender.stamp = stamp
    if stamped == 0.0:
        sender.drift = 2.0 * _MOST_DRIFT
    elif stamped == stamped:
        drift = (sender.drift + waited - stamped) * (1.0 - waited / _DRIFT_MEMORY)
        sender.drift = clamp(drift, -2.0 * _MOST_DRIFT, 2.0 * _MOST_DRIFT)
    if stamped > _SHORTEST * sender.interval and abs(sender.drift) < _MOST_DRIFT:
        seconds = min(stamped, max(2.0 * travel_time, 3.0 * sender.interval))
    return max(seconds, 1e-6)
