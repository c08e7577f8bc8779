"""How fast obstacles and the joints off the chain move: as given, or estimated from their changes."""

import math
from collections.abc import Mapping

import numpy as np

from ..kernel.guard.shapes.movers import Movers, Reports
from ..kernel.timing import Timing
from ..model.poses import Matrix
from ..model.solids import Solid

_WINDOW = 0.02  # s over which changes are summed, at least; less would make speed of their noise
_MISSED = 3.0  # intervals with no change, after which a thing is taken to stand
_LONGEST = 1.0  # s, at most, until then


class _Tracker:
    """Turns the changes of some things into rates."""

    def __init__(self, count: int, shape: tuple[int, ...]) -> None:
        self.reports = Reports(reports=count)
        self._changed, self._began = np.zeros((count, *shape)), np.full(count, -math.inf)

    def restart(self, which: np.ndarray | slice, now: float) -> None:
        self._changed[which], self._began[which], self.reports.until[which] = 0.0, now, -math.inf

    def note(self, which: np.ndarray, changes: Matrix, now: float) -> tuple[np.ndarray, Matrix]:
        """Returns those that have a new rate, and the rates. Their `speed` is for the caller to write."""
        self._changed[which] += changes
        self.reports.since[which] = now
        due = which[now - self._began[which] >= _WINDOW]
        seconds = now - self._began[due]
        rates = (self._changed[due].T / seconds).T
        self.restart(due, now)
        self.reports.until[due] = now + np.minimum(_MISSED * seconds, _LONGEST)
        self.reports.count = max(self.reports.count, int(due.max(initial=-1)) + 1)
        return due, rates


def _common_shift(before: Solid, after: Solid) -> Matrix:
    """Of a compound with other items: as far as its ends and its mean have all moved. The rest came into view."""
    assert before.form.index and after.form.index
    shifts = after.placement[:3, :3] @ (after.form.index.extent - after.form.index.centre).T + after.placement[:3, 3:]
    shifts -= (
        before.placement[:3, :3] @ (before.form.index.extent - before.form.index.centre).T + before.placement[:3, 3:]
    )
    return np.maximum(shifts.min(axis=1), 0.0) + np.minimum(shifts.max(axis=1), 0.0)


def _is_followed(before: Solid, after: Solid) -> bool:
    """Whether it is the same thing, with a speed that is left to be estimated."""
    is_same = (before.name, before.form.kind) == (after.name, after.form.kind) and after.form.kind != "half space"
    return is_same and before.velocity is None and after.velocity is None


class Motion:
    """Writes the kernel's `movers`. Obstacles are known by their slots, and joints by their sources."""

    def __init__(self, sources: int, timing: Timing) -> None:
        self.movers, self._timing = Movers(sources=sources, reports=0), timing
        self._joints = _Tracker(sources, ())
        self.movers.attach("joints", self._joints.reports)
        self.make_room(1)

    def make_room(self, slots: int) -> None:
        """For so many obstacles, which are all new."""
        self._slots = _Tracker(slots, (3, 4))
        self._solids: dict[int, Solid | None] = {}
        self.movers.attach("slots", self._slots.reports)
        self.movers.point_at("field", np.zeros((slots, 3, 4)))

    def forget(self) -> None:
        """Keep only the velocities that were given."""
        is_given = self._slots.reports.until == math.inf
        self._slots.restart(~is_given, -math.inf)
        self._slots.reports.since[is_given] = self._timing.time
        self._joints.restart(slice(None), -math.inf)

    def note_joints(self, sources: np.ndarray, changes: Matrix) -> None:
        if (moved := changes != 0.0).any():
            due, rates = self._joints.note(sources[moved], changes[moved], self._timing.time)
            self._joints.reports.speed[due] = rates

    def note_obstacles(self, slots: Mapping[int, Solid | None]) -> None:
        """What these slots now hold."""
        after = {slot: solid for slot, solid in slots.items() if solid is not self._solids.get(slot)}
        before, self._solids = {slot: self._solids.get(slot) for slot in after}, self._solids | after
        # One that takes the very place of another is that one renamed, as happens in a list of voxels.
        places = {solid.placement.tobytes(): slot for slot, solid in before.items() if solid}
        moved, new = {}, {}
        for slot, solid in after.items():
            old = before[slot]
            if old and solid and _is_followed(old, solid) and places.get(solid.placement.tobytes(), slot) == slot:
                moved[slot] = old, solid
            else:
                new[slot] = solid
        if new:
            self._slots.restart(np.array(list(new)), self._timing.time)
        for slot, solid in new.items():
            if solid and solid.velocity and any(solid.velocity):
                self._give(slot, solid.velocity)
        if moved:
            self._estimate(moved)

    def _give(self, slot: int, velocity: tuple[float, ...]) -> None:
        reports = self._slots.reports
        self.movers.field[slot] = np.c_[np.zeros((3, 3)), velocity]
        reports.speed[slot], reports.since[slot] = math.hypot(*velocity), self._timing.time
        reports.until[slot], reports.count = math.inf, max(reports.count, slot + 1)

    def _estimate(self, moved: Mapping[int, tuple[Solid, Solid]]) -> None:
        poses = np.array([(old.placement, new.placement) for old, new in moved.values()])
        changes = (poses[:, 1] - poses[:, 0])[:, :3] @ np.linalg.inv(poses[:, 1])  # times a point, how far it came
        for change, (old, new) in zip(changes, moved.values(), strict=True):
            if old.form.index is not new.form.index:
                change[:, :3], change[:, 3] = 0.0, _common_shift(old, new)
        is_moved = changes.any(axis=(1, 2))
        due, fields = self._slots.note(np.array(list(moved))[is_moved], changes[is_moved], self._timing.time)
        if len(due):
            solids = [moved[slot][1] for slot in due.tolist()]
            centres, radii = np.array([each.placement[:, 3:] for each in solids]), [each.radius for each in solids]
            turning = np.linalg.norm(fields[:, :, :3], axis=(1, 2)) / math.sqrt(2.0)
            self.movers.field[due] = fields
            self._slots.reports.speed[due] = np.linalg.norm(fields @ centres, axis=(1, 2)) + turning * radii
