"""Frames that are no links of the robot, as TF tells them. Times are in s of ROS time.

A frame is only traced to the nearest link. From there on the servo's own joint states count, which are newer.
A frame counts as a link by its name behind the prefix, unless TF shows that the name is another robot's.

This keeps to the rules of tf2's buffer, but does not use `tf2_ros`. Its listener builds a message object for each
transform, in a thread that would hold Python's lock against the tick. It takes the robot's own links from TF too, and
refuses a stamp that is newer than their last transform, as a fresh command's is. And it has no wheel to test with.
"""

import contextlib
import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...errors import CommandError, SettingError, brief, unknown
from ...model.poses import Matrix
from ...model.robot import Robot
from .track import Track

_MOST_FRAMES = 1000
_UNIT = 0.05  # by which a quaternion's length may differ from 1: tf2 takes one that was typed with few digits
_FURTHEST = 1e9  # m
_STRAGGLING = 0.5  # s after a jump of the clock, for which transforms from before it may still come


class Place(NamedTuple):
    link: str | None  # None for the base
    frame_in_link: Matrix | None  # None if the frame is that link
    age: float = 0.0  # s before the time that was asked for, or else before now, at which it was last seen there
    is_mounted: bool = True  # on that link; by static transforms, unlike what a camera sees


def _flaw(parent: str, frame: str, sample: Sequence[float]) -> str:
    """Why a transform is to be ignored."""
    return pose_flaw(sample) if parent and frame and parent != frame else "it needs two frames that differ"


def pose_flaw(sample: Sequence[float]) -> str:
    x, y, z, *turn = sample
    if not math.hypot(x, y, z) < _FURTHEST:
        return "its position is not finite"
    length = math.hypot(*turn)
    return "" if abs(length - 1.0) < _UNIT else f"its quaternion has length {length:.3g}, not 1"


class Frames:
    """`missing` says why no transform can arrive. `prefix` stands before each link's name on TF.

    `base` is the base's frame. A mobile robot's odom is no link of its URDF, and so may have any name.

    `namesakes` says, by frame, why TF's frame of a link's name is not this robot's. It is replaced when that changes.
    """

    def __init__(self, robot: Robot, prefix: str = "", base: str = "") -> None:
        description, unplaced = robot.model.description, robot.model.kinematics.unplaced
        self.prefix = prefix = prefix.removeprefix("/")
        self.base = base.removeprefix("/") or prefix + robot.base
        named = {link: prefix + link for link in description.links} | {robot.base: self.base}
        self._links = {frame: link for link, frame in named.items()}  # by frame
        if len(self._links) < len(named):
            raise SettingError(f"odom_frame must not be a link of the robot, got {brief(base)}")
        self._placed = {frame for frame, link in self._links.items() if not unplaced.get(link)}
        self._above = {named[joint.child]: named[joint.parent] for joint in description.joints.values()}
        chain = (description.joints[name] for name in robot.joint_names)
        self._chain = {(named[joint.parent], named[joint.child]) for joint in chain}
        mounts = description.path(description.root, robot.model.wheeled_link or robot.base)
        self._roots = {named[link] for link in (description.root, *(joint.child for joint in mounts))}
        self._tracks: dict[str, Track] = {}  # by frame
        self._prefixed: dict[str, str] = {}  # by link: a frame that is its name behind a prefix
        self._has_own_chain = False  # on TF, under the links' own names
        self._on_tf: set[str] = set()  # links
        self._now, self._jump, self._jumped_to = 0.0, 0.0, -math.inf
        self.missing = ""
        self.namesakes: dict[str, str] = {}

    def advance(self, now: float) -> None:
        """On each tick. A clock that jumps back leaves only the static transforms."""
        if now < self._now:
            self._tracks = {frame: track for frame, track in self._tracks.items() if track.is_static}
            self._jump, self._jumped_to = self._now - now, now
        self._now = now

    def hear(self, parent: str, frame: str, time: float, sample: Sequence[float], is_static: bool) -> None:
        """`sample` is a position, then a quaternion: x y z w. A transform that cannot be used raises."""
        parent, frame = self._named(parent), self._named(frame)
        if frame in self._placed and parent in self._placed:
            is_news = not self._has_own_chain and (parent, frame) in self._chain
            if is_news or frame not in self._on_tf or parent not in self._on_tf:
                self._has_own_chain |= is_news
                self._look_for_namesakes(parent, frame)
            return
        if flaw := _flaw(parent, frame, sample):
            raise CommandError(f"ignored the transform from {brief(parent)} to {brief(frame)}, as {flaw}")
        if self._now < self._jumped_to + _STRAGGLING and time > self._now + 0.5 * self._jump and not is_static:
            return
        track = old = self._tracks.pop(frame, None)  # and put back last, so that the first is the longest silent
        if track is None or track.parent != parent or track.is_static != is_static:
            track = Track(parent, is_static)
            if len(self._tracks) >= _MOST_FRAMES:
                del self._tracks[min(self._tracks, key=lambda name: self._tracks[name].is_static)]
        track.add(time, sample, self._now)
        self._tracks[frame] = track
        if track is not old:
            self._look_for_namesakes(parent, frame)

    def place(self, frame: str | None, time: float, trusts_repeats: bool = True) -> Place:
        """Time 0 is the latest that all the transforms on the way have reached, as long as they keep coming.

        A transform that is repeated unchanged may be a mount, which holds at any time; or a part seen from rest.
        """
        if not frame:
            return Place(None, None)
        frame = self._named(frame)
        link, upward, from_link = self._trace(frame)
        if link in self.namesakes:
            raise CommandError(self._refusal(frame, link))
        if link == frame:
            return Place(None if frame == self.base else self._links[frame], None)
        tracks = {name: self._tracks[name] for name in (*upward[:-1], *from_link[:-1])}
        at = time or min((track.latest for track in tracks.values() if track.latest), default=0.0)
        for name, track in tracks.items():
            if not time:
                track.check_published(self._now, name)
            if time or track.latest:
                track.check_near(at, name)
        pose = self._along(upward, at)
        if len(from_link) > 1:
            return Place(self._links[link], np.linalg.inv(self._along(from_link, at)) @ pose, 0.0, False)
        seen = [min(at, t.latest) for t in tracks.values() if t.latest and (t.is_moving or not trusts_repeats)]
        age = max((time or self._now) - min(seen, default=math.inf), 0.0)
        return Place(self._links[link], pose, age, all(track.is_static for track in tracks.values()))

    def link_of(self, frame: str) -> str:
        """The link that a frame names. Any other name is left as it is."""
        return self._links.get(self._named(frame), frame)

    def is_link(self, frame: str) -> bool:
        return self._named(frame or self.base) in self._placed

    def is_above(self, frame: str) -> bool:
        """Whether the robot hangs from that frame, as from `odom`."""
        with contextlib.suppress(CommandError):
            roots = () if frame in self._links else self._roots & self._tracks.keys()
            return any(frame in self._ancestors(root) for root in roots)
        return False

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
            advice = "; if the links have a prefix on TF, set frame_prefix" if self._prefixed else ""
            raise CommandError(f"no transforms connect frame {brief(frame)} to a link of the robot{advice}")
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
                namesakes[link] = f"it hangs from {brief(track.parent)} there, not from {brief(self._above[link])}"
        if namesakes != self.namesakes:
            self.namesakes = namesakes

    def _refusal(self, frame: str, link: str) -> str:
        via = "" if frame == link else f"frame {brief(frame)} is told in {brief(link)}, but "
        return (
            f"{via}TF's {brief(link)} may be another robot's, as {self.namesakes[link]}. "
            "Set frame_prefix to that of this robot's robot_state_publisher, or leave frame_id empty to mean the base"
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
        poses = [self._tracks[name].at(time) for name in reversed(names[:-1])]
        return functools.reduce(np.dot, poses) if poses else np.eye(4)
