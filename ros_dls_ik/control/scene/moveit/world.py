"""The state that planning scenes build up, and what one message does to it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ....errors import CommandError, DlsError, brief
from ....model.obstacles import check_carrier
from ....model.poses import Matrix
from ....model.robot import Robot
from ...supervision.frames import Frames
from ..parts import ORIGIN, Lookups, Numbers, numbers_of, pose_of
from .matrix import EMPTY, ContactMatrix
from .things import Thing, thing_of
from .update import ADD, APPEND, MOVE, REMOVE, Change, Update

OCTOMAP = "<octomap>"
_UNHEARD = Thing(problem="no such object has come")


class World(NamedTuple):
    """Nothing in it changes afterwards."""

    standing: dict[str, Thing]
    attached: dict[str, Thing]
    frames: dict[str, tuple[str, Numbers]]  # by name: the planning frame, and the first in that
    paddings: dict[str, float]
    scales: dict[str, float]
    matrix: ContactMatrix = EMPTY
    anchor: str = ""  # a frame above the base in which objects stand still, as the base may drive
    has_been_whole: bool = False
    loss: str = ""  # why objects are missing, and the way out
    sent: int = 0  # ns; when its last message was, by the sender's clock


NOTHING = World({}, {}, {}, {}, {})


def with_loss(world: World, cause: str) -> World:
    return world._replace(loss=f"{cause}. Send the whole planning scene")


class Editor:
    """Makes the next `world` of one. MoveIt passes over an object that it cannot place; here that is refused."""

    def __init__(self, world: World, robot: Robot, frames: Frames, lookups: Lookups) -> None:
        self._robot, self._frames, self._lookups = robot, frames, lookups
        self._standing, self._attached = dict(world.standing), dict(world.attached)
        self.world = world._replace(standing=self._standing, attached=self._attached)

    def apply(self, update: Update) -> Iterator[None]:
        """In MoveIt's order. Yields after each object."""
        self._take_tables(update)
        if not update.is_state_diff and (update.has_joints or not update.is_diff):
            self._attached.clear()
        for change in update.attached:
            if change.operation != MOVE and (update.is_state_diff or change.operation == ADD):
                self._change_attached(change)
            yield
        if not update.is_diff:
            self._standing.clear()
        removed = []
        for change in update.objects:
            if change.operation != REMOVE:
                self._change_standing(change)
            else:
                for name in self._standing.keys() & {change.id} if change.id else self._standing.keys() - {OCTOMAP}:
                    del self._standing[name]
                    removed.append(name)
            yield
        if update.octomap and update.octomap.operation == ADD:
            self._put(OCTOMAP, thing_of(update.octomap))
        elif update.octomap:
            self._standing.pop(OCTOMAP, None)
        self.world = self.world._replace(matrix=self.world.matrix.without(removed))

    def _take_tables(self, update: Update) -> None:
        old = self.world
        frames = {name.removeprefix("/"): (parent, pose) for name, parent, pose in update.frames if name != parent}
        self.world = old._replace(
            frames=old.frames | frames,
            paddings=old.paddings | dict(update.paddings),
            scales=old.scales | dict(update.scales),
            matrix=update.matrix or (old.matrix if update.is_diff else EMPTY),
        )
        if update.frames:
            self._anchor_to(update.frames[0][1].removeprefix("/"))
        if not update.is_diff:
            self.world = self.world._replace(has_been_whole=True, loss="")
        elif update.model and update.paddings and update.scales and not old.has_been_whole:  # as only MoveIt fills in
            self.world = with_loss(self.world, "MoveIt sends changes to a scene that never came")

    def _anchor_to(self, frame: str) -> None:
        if frame != self.world.anchor and not self._is_link(frame) and self._frames.is_above(frame):
            self.world = self.world._replace(anchor=frame)

    def _change_standing(self, change: Change) -> None:
        old = self._standing.get(change.id)
        if change.operation == MOVE:
            self._put(change.id, _moved(old or _UNHEARD, change))
        elif change.operation == APPEND and old:
            self._put(change.id, self._appended(old, thing_of(change)))
        else:
            self._put(change.id, _added(change))

    def _change_attached(self, change: Change) -> None:
        old = self._attached.get(change.id)
        if change.operation == REMOVE:
            for name in [change.id] if change.id else list(self._attached):
                self._detach(name, change.link)
        elif change.operation == ADD and not (change.pieces or change.problem):
            if change.id in self._standing or not old:
                self._attach(change, self._standing.get(change.id, _UNHEARD))
        elif change.operation == APPEND and old:
            new = thing_of(change)
            if change.pose != ORIGIN:
                old = old._replace(frame=new.frame, pose=new.pose, is_settled=False)
            self._attach(change._replace(touch_links=old.touch_links + change.touch_links), self._appended(old, new))
        else:
            self._attach(change, _added(change))

    def _attach(self, change: Change, thing: Thing) -> None:
        thing = thing._replace(link=change.link, touch_links=change.touch_links, is_settled=False)
        try:
            check_carrier(self._robot, change.link)
        except DlsError as error:
            thing = thing._replace(problem=str(error))
        self._attached[change.id] = self._settled_if_possible(thing)
        self._standing.pop(change.id, None)

    def _detach(self, name: str, link: str) -> None:
        if name in self._attached and link in ("", self._attached[name].link):
            thing = self._attached.pop(name)
            if name not in self._standing:
                self._put(name, thing._replace(link="", touch_links=(), is_settled=False))

    def _appended(self, old: Thing, new: Thing) -> Thing:
        """MoveIt ignores where the message puts the object, which its sender may not know. Both places are kept."""
        try:
            if problem := old.problem or new.problem:
                raise CommandError(problem)
            new_in_old = np.linalg.inv(self._in_base(old)) @ self._in_base(new)
            is_elsewhere = not np.allclose(new_in_old, np.eye(4), atol=1e-6)
            echoes = [
                piece._replace(pose=numbers_of(new_in_old @ pose_of(piece.pose)), is_echo=True)
                for piece in new.pieces * is_elsewhere
            ]
        except DlsError as error:
            return old._replace(problem=str(error))
        return old._replace(pieces=(*old.pieces, *new.pieces, *echoes), subframes=new.subframes + old.subframes)

    def _put(self, name: str, thing: Thing) -> None:
        self._standing[name] = self._settled_if_possible(thing)

    def _settled_if_possible(self, thing: Thing) -> Thing:
        try:
            return self._settled(thing)
        except DlsError:
            return thing  # its frame may yet come

    def settle(self) -> Iterator[tuple[str, Thing | str]]:
        """Each object, or why it has no place. One name may be both attached and standing."""
        for things in (self._attached, self._standing):
            for name, thing in things.items():
                try:
                    thing = things[name] = self._settled(thing)
                except DlsError as error:
                    yield name, str(error)
                else:
                    yield name, thing.problem or thing

    def _settled(self, thing: Thing) -> Thing:
        if thing.is_settled or thing.problem:
            return thing
        frame = thing.frame.removeprefix("/")
        if not thing.link:
            self._anchor_to(frame)
        home, pose = thing.link or self.world.anchor, thing.pose
        if frame != home:
            in_base = self._in_base(thing)
            pose = numbers_of(np.linalg.inv(self._on_tf(home)) @ in_base if home else in_base)
        return thing._replace(frame=home, pose=pose, is_settled=True)

    def _in_base(self, thing: Thing) -> Matrix:
        frame = self._on_tf(thing.frame) if thing.is_settled else self._locate(thing.frame.removeprefix("/"))
        return frame @ pose_of(thing.pose)

    def _locate(self, frame: str) -> Matrix:
        """A link, an object or its subframe, a fixed frame of the scene, or else one of TF."""
        if frame and not self._is_link(frame) and frame != self.world.anchor:
            if (thing := self._attached.get(frame) or self._standing.get(frame)) and thing.is_settled:
                return self._in_base(thing)
            owner, _, subframe = frame.rpartition("/")
            if (thing := self._attached.get(owner) or self._standing.get(owner)) and thing.is_settled:
                for pose in (pose for name, pose in thing.subframes if name == subframe):
                    return self._in_base(thing) @ pose_of(pose)
            if frame in self.world.frames:
                parent, pose = self.world.frames[frame]
                return self._on_tf(parent) @ pose_of(pose)
        return self._on_tf(frame)

    def _on_tf(self, frame: str) -> Matrix:
        """MoveIt knows no prefix to a link's name."""
        return self._lookups.find(self._frames.prefix + frame if self._is_link(frame) else frame, 0).pose

    def _is_link(self, frame: str) -> bool:
        """To MoveIt, a mobile robot's odom is a frame of TF."""
        robot = self._robot
        return frame in robot.model.description.links and not (robot.mobile and frame == robot.base)


def _added(change: Change) -> Thing:
    if change.operation in (ADD, APPEND):
        return thing_of(change)
    return Thing(problem=f"operation {brief(change.operation)} is not add, remove, append or move")


def _moved(old: Thing, change: Change) -> Thing:
    thing = old._replace(frame=change.frame, pose=change.pose, is_settled=False)
    if not change.poses or thing.problem:
        return thing
    pieces = [piece for piece in thing.pieces if not piece.is_echo]
    if len(pieces) != len(change.poses):
        return thing._replace(problem=f"a move has {len(change.poses)} poses for {len(pieces)} shapes")
    return thing._replace(pieces=tuple(each._replace(pose=at) for each, at in zip(pieces, change.poses, strict=True)))
