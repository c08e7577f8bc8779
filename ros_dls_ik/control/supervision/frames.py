"""Frames that are no links of the robot, as TF tells them. Times are in s of ROS time.

A frame is only traced to the nearest link. From there on the servo's own joint states count, which are newer.
"""

import bisect
import functools
import math
import operator
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import CommandError, brief, unknown
from ...model.poses import Matrix, rigid
from ...model.robot import Robot

_REMEMBERED = 10.0  # s, as tf2 does
_MOST_SAMPLES, _MOST_FRAMES = 2048, 1000
_INTERVALS = 2.5  # of a frame's own, after which it is stale
_LEAST_PATIENCE, _FIRST_PATIENCE, _MOST_PATIENCE = 0.2, 0.5, 2.5  # s; the second while its interval is unknown
_JUMP_BACK = 1.0  # s; the clock has been reset


class Place(NamedTuple):
    link: str | None  # None for the base
    frame_in_link: Matrix | None  # None if the frame is that link
    age: float = 0.0  # s before the time that was asked for, at which it was last seen there


class _Track:
    """One frame in its parent. A sample is a position, then a quaternion: x y z w."""

    def __init__(self, parent: str, is_static: bool) -> None:
        self.parent, self.is_static = parent, is_static
        self._times: list[float] = []
        self._samples: list[Sequence[float]] = []

    def add(self, time: float, sample: Sequence[float]) -> None:
        times, samples = self._times, self._samples
        if times and (self.is_static or time < times[-1] - _JUMP_BACK):
            del times[:], samples[:]
        if not times or time > times[-1]:
            times.append(time)
            samples.append(sample)
        else:
            index = bisect.bisect_left(times, time)
            end = index + (times[index] == time)
            times[index:end], samples[index:end] = [time], [sample]
        if len(times) > _MOST_SAMPLES or times[0] < time - 1.1 * _REMEMBERED:
            old = max(bisect.bisect_left(times, time - _REMEMBERED), len(times) - _MOST_SAMPLES * 9 // 10)
            del times[:old], samples[:old]

    def at(self, time: float, name: str) -> Matrix:
        times, samples = self._times, self._samples
        index = bisect.bisect_right(times, time)
        before, after = max(index - 1, 0), min(index, len(times) - 1)
        gap = 0.0 if self.is_static else abs(time - times[before])
        if gap > _LEAST_PATIENCE and gap > self._patience(before):
            when = "after" if index == 0 else "before"
            raise CommandError(f"frame {brief(name)} is stale: its nearest transform is {gap:.2f} s {when} the stamp")
        sample = samples[before]
        if before != after:
            later, share = list(samples[after]), (time - times[before]) / (times[after] - times[before])
            if sum(map(operator.mul, sample[3:], later[3:])) < 0.0:
                later[3:] = [-value for value in later[3:]]
            sample = [start + share * (end - start) for start, end in zip(sample, later, strict=True)]
        if not (math.hypot(*sample) < 1e9 and math.hypot(*sample[3:]) > 1e-6):
            raise CommandError(f"the transform of frame {brief(name)} is not finite, or has a zero quaternion")
        return rigid(sample[:3], sample[3:])

    def age(self, time: float) -> float:
        """Of what `at` gives. A frame that is repeated unchanged holds at any time."""
        is_moving = len(self._samples) > 1 and tuple(self._samples[-1]) != tuple(self._samples[-2])
        return max(time - self._times[-1], 0.0) if is_moving else 0.0

    def _patience(self, index: int) -> float:
        first, last = (max(index - 3, 0), index) if index else (0, min(1, len(self._times) - 1))
        if first == last:
            return _FIRST_PATIENCE
        interval = (self._times[last] - self._times[first]) / (last - first)
        return min(max(_INTERVALS * interval, _LEAST_PATIENCE), _MOST_PATIENCE)


class Frames:
    """For any thread. `missing` says why no transform can arrive."""

    def __init__(self, robot: Robot) -> None:
        self._base, self._links = robot.base, robot.model.description.links
        unplaced = robot.model.kinematics.unplaced
        self._placed = {link for link in self._links if not unplaced.get(link)}
        self._tracks: dict[str, _Track] = {}  # by frame
        self._lock = threading.Lock()
        self.missing = ""

    def hear(self, parent: str, frame: str, time: float, sample: Sequence[float], is_static: bool) -> None:
        parent, frame = self._named(parent), self._named(frame)
        if frame in self._placed and parent in self._placed:
            return
        with self._lock:
            track = self._tracks.pop(frame, None)  # and put back last, so that the first is the longest silent
            if track is None or track.parent != parent or track.is_static != is_static:
                track = _Track(parent, is_static)
                if len(self._tracks) >= _MOST_FRAMES:
                    del self._tracks[min(self._tracks, key=lambda name: self._tracks[name].is_static)]
            track.add(time, sample)
            self._tracks[frame] = track

    def place(self, frame: str | None, time: float) -> Place:
        frame = self._named(frame or self._base)
        if frame in self._placed:
            return Place(None if frame == self._base else frame, None)
        with self._lock:
            upward = self._ancestors(frame)
            if upward[-1] in self._placed:
                age = max(self._tracks[name].age(time) for name in upward[:-1])
                return Place(upward[-1], self._along(upward, time), age)
            for link in sorted(self._placed & self._tracks.keys()):
                from_link = self._ancestors(link)
                if common := next((name for name in upward if name in from_link), None):
                    ours, theirs = (
                        self._along(names[: names.index(common) + 1], time) for names in (from_link, upward)
                    )
                    return Place(link, np.linalg.inv(ours) @ theirs)
            known = {*self._tracks, *(track.parent for track in self._tracks.values())}
        if frame in self._links:
            return Place(frame, None)  # behind a floating joint, which its refusal will name
        if frame in known:
            raise CommandError(f"no transforms connect frame {brief(frame)} to a link of the robot")
        raise CommandError(f"{self.missing}{unknown('frame', frame, [*sorted(known - self._placed), *self._links])}")

    def _named(self, frame: str) -> str:
        return frame if frame in self._links else frame.removeprefix("/") or frame

    def _ancestors(self, frame: str) -> list[str]:
        """From the frame up to the first link above it, or else to its root."""
        names = {frame: None}
        while frame in self._tracks and (len(names) == 1 or frame not in self._placed):
            frame = self._tracks[frame].parent
            if frame in names:
                raise CommandError(f"the transforms above frame {brief(next(iter(names)))} form a loop")
            names[frame] = None
        return list(names)

    def _along(self, names: Sequence[str], time: float) -> Matrix:
        """The first frame in the last."""
        poses = [self._tracks[name].at(time, name) for name in reversed(names[:-1])]
        return functools.reduce(np.dot, poses) if poses else np.eye(4)
