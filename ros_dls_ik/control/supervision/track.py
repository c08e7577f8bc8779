"""One TF frame in its parent, over time. Times are in s of ROS time."""

import bisect
import math
import operator
from array import array
from collections.abc import Sequence

from ...errors import CommandError, brief
from ...model.poses import Matrix, rigid

_REMEMBERED = 10.0  # s, as tf2 does
_MOST_SAMPLES = 2**16  # 10 s of a frame at 5 kHz
_SIZE = 7  # of a sample: a position, then a quaternion as x y z w
_INTERVALS = 2.5  # of a frame's own, after which it is stale
_LEAST_PATIENCE, _FIRST_PATIENCE, _MOST_PATIENCE = 0.2, 0.5, 2.5  # s; the second while its interval is unknown


def _between(start: Sequence[float], end: Sequence[float], share: float) -> list[float]:
    """At a steady speed, and a steady rate of turn the short way round."""
    cosine = sum(map(operator.mul, start[3:], end[3:])) / (math.hypot(*start[3:]) * math.hypot(*end[3:]))
    angle = max(math.acos(min(abs(cosine), 1.0)), 1e-6)
    first, second = (math.sin(part * angle) / math.sin(angle) for part in (1.0 - share, share))
    position = [a + share * (b - a) for a, b in zip(start[:3], end[:3], strict=True)]
    return position + [first * a + math.copysign(second, cosine) * b for a, b in zip(start[3:], end[3:], strict=True)]


class Track:
    """`now` is by the servo's clock, and any other time by the clock of the frame's publisher."""

    def __init__(self, parent: str, is_static: bool) -> None:
        self.parent, self.is_static = parent, is_static
        self._times, self._samples = array("d"), array("d")
        self._changed_at = self._heard_at = -math.inf

    def add(self, time: float, sample: Sequence[float], now: float) -> None:
        times, samples, values = self._times, self._samples, array("d", sample)
        if times and (self.is_static or time < times[-1] - _REMEMBERED):
            # tf2 ignores one so old. But if it is the nearer to our clock, the others were stamped wrongly.
            if not self.is_static and abs(time - now) > abs(times[-1] - now):
                return
            del times[:], samples[:]
            self._changed_at = -math.inf
        if times and values != samples[-_SIZE:]:
            self._changed_at = max(time, times[-1])
        if not times or time > times[-1]:
            times.append(time)
            samples += values
            self._heard_at = now
        else:
            index = bisect.bisect_left(times, time)
            end = index + (times[index] == time)
            times[index:end], samples[_SIZE * index : _SIZE * end] = array("d", [time]), values
            if not self.latest:
                self._heard_at = now
        if len(times) > _MOST_SAMPLES or times[0] < time - 1.1 * _REMEMBERED:
            old = max(bisect.bisect_left(times, time - _REMEMBERED) - 1, len(times) - _MOST_SAMPLES * 9 // 10, 0)
            del times[:old], samples[: _SIZE * old]

    @property
    def latest(self) -> float:
        """The newest stamp; 0 for a frame that has none, and so holds at any time."""
        return 0.0 if self.is_static else self._times[-1]

    def check_published(self, now: float, name: str) -> None:
        silence = 0.0 if self.is_static else now - self._heard_at
        if silence > self._patience(len(self._times) - 1):
            raise CommandError(f"frame {brief(name)} is stale: no new transform has come for {silence:.2f} s")

    def check_near(self, time: float, name: str) -> None:
        times = self._times
        index = bisect.bisect_right(times, time)
        before = max(index - 1, 0)
        gap = 0.0 if self.is_static else abs(time - times[before])
        is_before_a_mount = index == 0 and len(times) > 1 and self._changed_at < times[0]
        if gap > _LEAST_PATIENCE and gap > self._patience(before) and not is_before_a_mount:
            when = "after" if index == 0 else "before"
            raise CommandError(f"frame {brief(name)} is stale: its nearest transform is {gap:.2f} s {when} the stamp")

    def at(self, time: float) -> Matrix:
        """Beyond either end, the sample at that end."""
        times = self._times
        index = bisect.bisect_right(times, time)
        before, after = max(index - 1, 0), min(index, len(times) - 1)
        sample = self._sample(before)
        if before != after:
            sample = _between(sample, self._sample(after), (time - times[before]) / (times[after] - times[before]))
        return rigid(sample[:3], sample[3:])

    @property
    def is_moving(self) -> bool:
        return len(self._times) > 1 and self._samples[-_SIZE:] != self._samples[-2 * _SIZE : -_SIZE]

    def _sample(self, index: int) -> list[float]:
        return self._samples[_SIZE * index : _SIZE * (index + 1)].tolist()

    def _patience(self, index: int) -> float:
        first, last = (max(index - 3, 0), index) if index else (0, min(1, len(self._times) - 1))
        if first == last:
            return _FIRST_PATIENCE
        interval = (self._times[last] - self._times[first]) / (last - first)
        return min(max(_INTERVALS * interval, _LEAST_PATIENCE), _MOST_PATIENCE)
