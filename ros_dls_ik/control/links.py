"""Where the robot's links are and lately were, for commands and obstacles that are given in one of them."""

import bisect
import math
from collections import deque
from collections.abc import Callable, Sequence

from numpy.typing import ArrayLike

from ..errors import CommandError, brief, unknown
from ..kernel.arm import Arm
from ..kernel.estimate.history import ENTRIES, SPACING
from ..kernel.guard.shapes.movers import Movers
from ..model.poses import Matrix
from ..model.robot import Robot
from .base import place_of
from .history import shown_lately

_REMEMBERED = (ENTRIES - 2) * SPACING  # s
_STEADY_REPORTS = 0.1  # s between two reports of other joints, within which they moved evenly


class Links:
    """Times are on the servo's clock, where the joints of a step were measured one period before its `time`."""

    def __init__(self, robot: Robot, arm: Arm, movers: Movers, on_reported: Callable[[], None]) -> None:
        self._kinematics, self._arm, self._count = robot.model.kinematics, arm, len(robot.joint_names)
        self._movers, self._on_reported = movers, on_reported
        self.unreported = frozenset(range(self._count, len(self._kinematics.sources)))
        self._others: deque[tuple[float, Matrix]] = deque(maxlen=4 * ENTRIES)  # when, and the joints off the chain

    def place_others(self, sources: Sequence[int], positions: ArrayLike) -> None:
        """Joints off the chain, by their index among the model's `sources`."""
        for owner in (self._arm, *self._arm.stop.probes):
            owner.tree.position[sources] = positions
        self._others.append((self._arm.joints.timing.time, self._arm.tree.position[self._count :].copy()))
        if new := list(self.unreported.intersection(sources)):
            self._movers.position[new], self._movers.joints.began[new] = (
                self._arm.tree.position[new, None],
                self._others[-1][0],
            )
            self.unreported = self.unreported.difference(new)
            self._on_reported()

    def look_out(self, source: int, travel: float) -> None:
        """From the next step on, find how much of this travel a joint off the chain has, either way. 0 ends that."""
        self._movers.lookout[source] = travel

    def free_range(self, source: int) -> tuple[float, float]:
        """The positions between which that joint keeps the clearances, as far as the nearest points tell."""
        movers, position = self._movers, float(self._arm.tree.position[source])
        is_guarded = self._arm.guards_collisions and source not in self.unreported
        down, up = movers.free[source] if is_guarded else [movers.lookout[source]] * 2
        return position - float(down), position + float(up)

    def others(self) -> tuple[list[int], Matrix]:
        """Those that were reported, as `place_others` takes them."""
        sources = [
            source for source in range(self._count, len(self._kinematics.sources)) if source not in self.unreported
        ]
        return sources, self._arm.tree.position[sources]

    def attachment(self, frame: str) -> tuple[int, Matrix]:
        """The node that carries a link, and the link in it, once every joint that places it is known."""
        kinematics = self._kinematics
        if not isinstance(frame, str) or frame not in kinematics.attachments:
            raise CommandError(unknown("frame", frame, kinematics.attachments))
        missing = [kinematics.sources[source] for source in kinematics.sources_moving(frame) & self.unreported]
        missing += kinematics.unplaced.get(frame, [])
        if missing:
            raise CommandError(f"frame {brief(frame)} depends on joint {brief(missing[0])}, which was not reported")
        return kinematics.attachments[frame]

    def is_fixed(self, frame: str) -> bool:
        return self.attachment(frame)[0] == 0

    def in_base(self, frame: str, stamp: float | None = None) -> Matrix:
        """A link as it stood at the stamp, or else at the last step."""
        node, frame_in_node = self.attachment(frame)
        if node == 0:
            return frame_in_node
        return self._kinematics.poses(self._positions_at(stamp, f"frame {brief(frame)}"), [frame])[0]

    def positions_at(self, stamp: float | None) -> Matrix:
        """All the model's `sources`, likewise. NaN for those that were never reported."""
        positions = self._positions_at(stamp, "the robot")
        positions[list(self.unreported)] = math.nan
        return positions

    def _positions_at(self, stamp: float | None, what: str) -> Matrix:
        if not self._arm.state.has_started:
            raise CommandError(f"{what} moves with the joints, and no step has reported them yet")
        positions, timing, age = self._arm.tree.position.copy(), self._arm.joints.timing, 0.0
        if stamp is not None:
            age = max(timing.time - timing.period - stamp, 0.0)
            if age > _REMEMBERED:
                raise CommandError(f"{what} moves, and where it stood {age:.1f} s ago is no longer known")
            positions[: self._count] -= shown_lately(self._arm.estimator.history, age)
            if self._others:
                positions[self._count :] = self._others_at(stamp)
        if self._arm.is_mobile:
            positions[: self._arm.joints.base_count] = place_of(self._arm, age)
        return positions

    def _others_at(self, stamp: float) -> Matrix:
        reports = list(self._others)
        index = bisect.bisect_right(reports, stamp, key=lambda report: report[0])
        (start, before), (end, after) = reports[max(index - 1, 0)], reports[min(index, len(reports) - 1)]
        if not 0.0 < end - start <= _STEADY_REPORTS:
            return before
        return before + (after - before) * (stamp - start) / (end - start)
