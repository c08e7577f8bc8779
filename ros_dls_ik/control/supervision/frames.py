"""Frames that are no links of the robot, as TF tells them. Times are in s of ROS time.

A frame is only traced to the nearest link. From there on the servo's own joint states count, which are newer.
A frame counts as a link by its name, unless TF shows that the name is another robot's.
"""

import bisect
import contextlib
import functools
import math
import operator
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
    is_mounted: bool = True  # on that link; by static transforms, unlike what a camera sees


class _Track:
    """One frame in its parent. A sample is a position, then a quaternion: x y z w."""

    def __init__(self, parent: str, is_static: bool) -> None:
        self.parent, self.is_static = parent, is_static
        self._times: list[float] = []
        self._samples: list[Sequence[float]] = []
        self._changed_at = -math.inf

    def add(self, time: float, sample: Sequence[float]) -> None:
        times, samples = self._times, self._samples
        if times and (self.is_static or time < times[-1] - _JUMP_BACK):
            del times[:], samples[:]
            self._changed_at = -math.inf
        if samples and tuple(sample) != tuple(samples[-1]):
            self._changed_at = max(time, times[-1])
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
        is_before_a_mount = index == 0 and len(times) > 1 and self._changed_at < times[0]
        if gap > _LEAST_PATIENCE and gap > self._patience(before) and not is_before_a_mount:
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
        """Of what `at` gives."""
        return 0.0 if self.is_static else max(time - self._times[-1], 0.0)

    @property
    def is_moving(self) -> bool:
        return len(self._samples) > 1 and tuple(self._samples[-1]) != tuple(self._samples[-2])

    def _patience(self, index: int) -> float:
        first, last = (max(index - 3, 0), index) if index else (0, min(1, len(self._times) - 1))
        if first == last:
            return _FIRST_PATIENCE
        interval = (self._times[last] - self._times[first]) / (last - first)
        return min(max(_INTERVALS * interval, _LEAST_PATIENCE), _MOST_PATIENCE)


class Frames:
    """`missing` says why no transform can arrive.

    `namesakes` says, by link, why TF's frame of that name is not this robot's. It is replaced whenever that changes.
    """

    def __init__(self, robot: Robot) -> None:
        description, unplaced = robot.model.description, robot.model.kinematics.unplaced
        self._base, self._links, self._joint_above = robot.base, description.links, description.joint_above
        self._placed = {link for link in self._links if not unplaced.get(link)}
        self._chain = {(description.joints[name].parent, description.joints[name].child) for name in robot.joint_names}
        self._roots = {description.root, *(joint.child for joint in description.path(description.root, robot.base))}
        self._tracks: dict[str, _Track] = {}  # by frame
        self._prefixed: dict[str, str] = {}  # by link: a frame that is its name behind a prefix
        self._has_own_chain = False  # on TF, under the links' own names
        self._on_tf: set[str] = set()  # links
        self.missing = ""
        self.namesakes: dict[str, str] = {}

    def hear(self, parent: str, frame: str, time: float, sample: Sequence[float], is_static: bool) -> None:
        parent, frame = self._named(parent), self._named(frame)
        if frame in self._placed and parent in self._placed:
            is_news = not self._has_own_chain and (parent, frame) in self._chain
            if is_news or frame not in self._on_tf or parent not in self._on_tf:
                self._has_own_chain |= is_news
                self._look_for_namesakes(parent, frame)
            return
        track = old = self._tracks.pop(frame, None)  # and put back last, so that the first is the longest silent
        if track is None or track.parent != parent or track.is_static != is_static:
            track = _Track(parent, is_static)
            if len(self._tracks) >= _MOST_FRAMES:
                del self._tracks[min(self._tracks, key=lambda name: self._tracks[name].is_static)]
        track.add(time, sample)
        self._tracks[frame] = track
        if track is not old:
            self._look_for_namesakes(parent, frame)

    def place(self, frame: str | None, time: float, trusts_repeats: bool = True) -> Place:
        """A transform that is repeated unchanged may be a mount, which holds at any time; or a part seen from rest."""
        if not frame:
            return Place(None, None)
        frame = self._named(frame)
        link, upward, from_link = self._trace(frame)
        if link in self.namesakes:
            raise CommandError(self._refusal(frame, link))
        if link == frame:
            return Place(None if frame == self._base else frame, None)
        if len(from_link) > 1:
            return Place(link, np.linalg.inv(self._along(from_link, time)) @ self._along(upward, time), 0.0, False)
        tracks = [self._tracks[name] for name in upward[:-1]]
        age = max((track.age(time) for track in tracks if track.is_moving or not trusts_repeats), default=0.0)
        return Place(link, self._along(upward, time), age, all(track.is_static for track in tracks))

    def is_link(self, frame: str) -> bool:
        return self._named(frame or self._base) in self._placed

    def doubt(self, frame: str) -> str:
        """Why what was placed by this frame may be in the wrong place: TF can show a namesake later. Or nothing."""
        with contextlib.suppress(CommandError):
            if frame and self.namesakes and (link := self._trace(self._named(frame))[0]) in self.namesakes:
                return self._refusal(frame, link)
        return ""

    def _trace(self, frame: str) -> tuple[str, list[str], list[str]]:
        """The link that a frame is told in, and the names from each of the two up to where they meet."""
        if frame in self._placed:
            return frame, [frame], [frame]
        upward = self._ancestors(frame)
        if upward[-1] in self._placed:
            return upward[-1], upward, upward[-1:]
        for link in sorted(self._placed & self._tracks.keys(), key=lambda link: (link in self.namesakes, link)):
            from_link = self._ancestors(link)
            if common := next((name for name in upward if name in from_link), None):
                return link, upward[: upward.index(common) + 1], from_link[: from_link.index(common) + 1]
        if frame in self._links:
            return frame, [frame], [frame]  # behind a floating joint, which its refusal will name
        known = {*self._tracks, *(track.parent for track in self._tracks.values())}
        if frame in known:
            raise CommandError(f"no transforms connect frame {brief(frame)} to a link of the robot")
        raise CommandError(f"{self.missing}{unknown('frame', frame, [*sorted(known - self._placed), *self._links])}")

    def _look_for_namesakes(self, parent: str, frame: str) -> None:
        """After a transform between two frames that TF had not joined before."""
        self._on_tf |= self._placed & {parent, frame}
        for name in {parent, frame} - self._links.keys():
            if (link := name.rpartition("/")[2]) in self._placed:
                self._prefixed.setdefault(link, name)
        for above, below in self._chain:
            prefix = frame.removesuffix(below)
            if prefix not in ("", frame) and parent == prefix + above and frame not in self._links:
                self._prefixed |= {link: prefix + link for link in self._placed if link not in self._prefixed}
        namesakes = {}
        if not self._has_own_chain:
            twins = ((link, name) for link, name in self._prefixed.items() if link in self._on_tf)
            namesakes = {link: f"this robot's seems to be {brief(name)} there" for link, name in twins}
        for link in self._on_tf - self._roots:
            if (track := self._tracks.get(link)) and track.parent not in self._links:
                own = self._joint_above[link].parent
                namesakes[link] = f"it hangs from {brief(track.parent)} there, not from {brief(own)}"
        if namesakes != self.namesakes:
            self.namesakes = namesakes

    def _refusal(self, frame: str, link: str) -> str:
        via = "" if frame == link else f"frame {brief(frame)} is told in {brief(link)}, but "
        return (
            f"{via}TF's {brief(link)} may be another robot's, as {self.namesakes[link]}. "
            "Leave frame_id empty to mean the base, or give the links names in the URDF that no other robot has"
        )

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
