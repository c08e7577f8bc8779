"""One camera's clouds, one after another: thinned, cleared of the robot and of strays, and with what is hidden."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from ...errors import CommandError
from ...model.poses import Matrix
from ...model.robot import Robot
from ...model.shapes import Index
from ..compounds import Points
from ..index import check_count
from .body import Body, Group
from .cells import FURTHEST, RADIUS, thin
from .memory import Memory, View
from .motion import Motion
from .parts import Moment, Part
from .settings import CloudSettings
from .sight import Sight, eye_of
from .strays import find_strays

MAX_CLOUD = 5_000_000  # points, valid or not

_BEYOND_REACH = 0.5  # m, for the clearance and for what comes nearer
_TIMING, _MOST_BLUR = 0.02, 0.08  # s by which a stamp and the joints may disagree; and m that this adds to the margin
_OWN = 0.01  # m round a known obstacle, within which points are its own
_SHIFTED = 0.01  # m and rad, from which a camera counts as one that moves
_SET_BACK = 2.5  # s by which a cloud is older than the last, for its clock to have started again
_STANDING = (0.0, 0.0, 0.0)


def check_size(count: int) -> None:
    if count > MAX_CLOUD:
        raise CommandError(f"a cloud of {count:,} points is too large; {MAX_CLOUD:,} is the most")


def _in_base(points: np.ndarray, pose: Matrix) -> np.ndarray:
    """As columns, without those that are no measurement: not finite, or zero, which some drivers send instead."""
    with np.errstate(all="ignore"):
        columns = np.ascontiguousarray(np.moveaxis(points, -1, 0), np.float32).reshape(3, -1)
        squares = np.einsum("xn,xn->n", columns, columns)
    columns = pose[:3, :3].astype(np.float32) @ columns.compress((squares > 0.0) & (squares < 1e12), axis=1)
    columns += pose[:3, 3:].astype(np.float32)
    return columns


def _within(points: np.ndarray, centre: Matrix, radius: float) -> np.ndarray:
    offsets = points - centre[:, None].astype(np.float32)
    return points.compress(np.einsum("xn,xn->n", offsets, offsets) <= min(radius, FURTHEST) ** 2, axis=1)


class Watcher:
    def __init__(self, robot: Robot, name: str) -> None:
        self._body, self._name, self._is_mobile = Body(robot), name, bool(robot.mobile)
        self._begin()

    def _begin(self) -> None:
        self._memory, self._motion = Memory(), Motion()
        self._last: Moment | None = None
        self._loads: set[str] = set()
        self._first_place: Matrix | None = None
        self._has_moved = False

    @property
    def points(self) -> Matrix:
        """All that is kept, as rows."""
        return self._memory.points.T

    def recall(self, index: Index) -> None:
        """Go on from what another watcher last gave."""
        self._memory.recall(thin((index.items[:, 0] + index.centre).T))

    def see(
        self, points: np.ndarray, moment: Moment, own: Sequence[Part], known: Sequence[Part], settings: CloudSettings
    ) -> dict[str, Points]:
        """`points` are rows, or an image of them. `own` is the robot; `known` is its load, and obstacles to touch."""
        check_size(points.size // 3)
        if self._last and moment.time < self._last.time - _SET_BACK:
            self._begin()
        if self._last and moment.time <= self._last.time:
            moment = moment._replace(time=math.nextafter(self._last.time, math.inf))
        view = self._view(points, moment, own, known, settings.cloud_margin)
        self._memory.update(view, settings.cloud_memory)
        self._last = moment
        obstacles = {self._name: Points(self.points, RADIUS, velocity=_STANDING)} if len(self.points) else {}
        if front := self._motion.find(view):
            obstacles[f"{self._name}/moving"] = Points(front.points.T, RADIUS, velocity=front.velocity)
        return obstacles

    def _view(
        self, points: np.ndarray, moment: Moment, own: Sequence[Part], known: Sequence[Part], margin: float
    ) -> View:
        body, positions = self._body, moment.positions
        known = [part for part in known if part.form.index is None or len(part.form.index.items)]
        body.keep_only([*own, *known])
        loads = [part for part in known if body.can_move(part)]
        moving = [*filter(body.can_move, own), *loads]
        arm = self._blurred(moving, moment, margin)
        mount = body.place([part for part in own if not body.can_move(part)], positions, margin)
        touched = body.place([part for part in known if not body.can_move(part)], positions, _OWN)
        # What was seen of a load before it was picked up is no longer there.
        picked = body.place([part for part in loads if part.name not in self._loads], positions, margin)
        self._loads = {part.name for part in loads}

        eye, rays = eye_of(points, moment.pose), _in_base(points, moment.pose)
        centre, reach = body.reach(moving, positions)
        # The wheels always touch the ground, from which the floor keeps the arm.
        raised = rays.compress(rays[2] > moment.floor + margin, axis=1) if self._is_mobile else rays
        measured = thin(_within(raised, centre, reach + _BEYOND_REACH))
        check_count(len(measured.keys), False)
        is_thing = ~Group([*arm.members, *mount.members, *touched.members]).covers(measured.points)
        is_thing &= ~find_strays(measured, is_thing, functools.partial(arm.hides, eye))
        sight = None if eye is None else Sight(eye, measured.points, rays)
        cleared, is_fixed = Group([*touched.members, *picked.members]), self._is_fixed(eye, moment.pose)
        return View(moment.time, measured, measured.only(is_thing), arm, cleared, eye, sight, is_fixed)

    def _blurred(self, parts: Sequence[Part], moment: Moment, margin: float) -> Group:
        """The faster a part moves, the wider its margin."""
        group = self._body.place(parts, moment.positions, margin)
        if last := self._last:
            positions = np.where(np.isnan(last.positions + moment.positions), moment.positions, last.positions)
            travels = np.linalg.norm(group.corners - self._body.place(parts, positions, margin).corners, axis=1)
            blurs = np.minimum(travels.max(axis=1) * _TIMING / max(moment.time - last.time, _TIMING), _MOST_BLUR)
            for member, blur in zip(group.members, blurs.tolist(), strict=True):
                member.margin += blur
        return group

    def _is_fixed(self, eye: Matrix | None, pose: Matrix) -> bool:
        if eye is None:
            return False
        place = np.c_[pose[:3, :3], eye]
        self._first_place = place if self._first_place is None else self._first_place
        self._has_moved |= bool(np.abs(place - self._first_place).max() > _SHIFTED)
        return not self._has_moved
