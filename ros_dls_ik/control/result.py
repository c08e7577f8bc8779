"""What a step returns: a copy of the kernel's record, read by name."""

import copy
import dataclasses
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np

from ..kernel import record as at
from ..model.poses import Matrix
from .status import Status, status_text

_Tip = TypeVar("_Tip", bound="TipResult")


@dataclasses.dataclass(slots=True)
class Names:
    """What it takes to read one servo's records."""

    tips: Sequence[str]
    joints: Sequence[str]
    has_position: bool
    has_base: bool
    velocity: slice
    first_tip: int

    @classmethod
    def of(cls, tips: Sequence[str], joints: Sequence[str], has_position: bool, has_base: bool) -> "Names":
        return cls(tips, joints, has_position, has_base, _row(at.VELOCITY, len(joints)), record_size(len(joints), 0))


def record_size(joints: int, tips: int) -> int:
    return at.FIGURES + at.ROWS * joints + at.BLOCK * tips


def _row(row: int, joints: int) -> slice:
    return slice(at.FIGURES + row * joints, at.FIGURES + (row + 1) * joints)


def _describe(result: Any) -> str:
    def text(value: Any) -> str:
        return status_text(value) if isinstance(value, Status) else str(np.round(value, 4).tolist())

    names = [name for name in ("status", "velocity", "residual", "sigma_min") if hasattr(result, name)]
    return f"<{type(result).__name__} {', '.join(f'{name}={text(getattr(result, name))}' for name in names)}>"


class KeptResult(SimpleNamespace):
    """Some of a result's attributes."""

    __repr__ = _describe

    def copy(self) -> "KeptResult":
        """Another one, which shares no array with this."""
        return copy.deepcopy(self)


class TipResult:
    """One tip's feedback. Six-vectors are linear then angular, in the base's axes."""

    __slots__ = ("_record", "_start")
    __repr__ = _describe
    _record: Matrix
    _start: int

    def copy(self) -> "TipResult":
        """A copy that shares no array with this result."""
        return copy.deepcopy(self)

    def _part_as(self, kind: type[_Tip], start: int) -> _Tip:
        """Another reader of this record."""
        result = kind()
        result._record, result._start = self._record, start  # noqa: SLF001
        return result

    def _part(self, first: int, end: int) -> Matrix:
        return self._record[self._start + first : self._start + end]

    @property
    def requested(self) -> Matrix:
        """The twist that was asked for."""
        return self._part(at.REQUESTED, at.SENT)

    @property
    def sent(self) -> Matrix:
        """The twist that the velocity would give on a robot that obeys."""
        return self._part(at.SENT, at.ACHIEVED)

    @property
    def achieved(self) -> Matrix:
        """The twist that the robot really makes, as estimated from how well each joint follows its command."""
        return self._part(at.ACHIEVED, at.RESIDUAL)

    @property
    def residual(self) -> Matrix:
        """Requested less achieved."""
        return self._part(at.RESIDUAL, at.POSE_ERROR)

    @property
    def pose_error(self) -> Matrix:
        """The translation and the rotation vector to the target."""
        return self._part(at.POSE_ERROR, at.POSE)

    @property
    def pose(self) -> Matrix:
        """The tip's 4x4 pose in the base."""
        return self._part(at.POSE, at.WRENCH).reshape(4, 4)

    @property
    def wrench(self) -> Matrix:
        """What the world exerts on the tool, about the tip, less the tare and the payload. NaN if none is measured."""
        return self._part(at.WRENCH, at.BLOCK)

    @property
    def status(self) -> Status:
        """The arm's flags, with `BLOCKED` and `REACHED` for this tip alone while tips are commanded."""
        return Status(int(self._record.item(self._start + at.STATUS)))

    @property
    def command(self) -> int:
        """The number of the command that `status` is about: this tip's own, if it has one. 0 before any."""
        return int(self._record.item(self._start + at.COMMAND))


class StepResult(TipResult):
    """The joints' `velocity` to send, with the first tip's feedback; `tips` has every tip's, by link name.

    It also has every attribute of a `TipResult`. `nearest_pair` names the link, and the link or obstacle, that are
    `distance` apart. Each step returns a new result, so you may keep it.
    """

    __slots__ = ("_names", "nearest_pair", "velocity")
    _names: Names
    nearest_pair: tuple[str, str] | None
    velocity: Matrix

    def _joints_in(self, row: int) -> list[str]:
        names = self._names.joints
        return [name for name, is_in in zip(names, self._record[_row(row, len(names))].tolist(), strict=True) if is_in]

    @property
    def position(self) -> Matrix:
        """The setpoint to send, with `output="position"`. It is NaN until a step has had a good q."""
        if not self._names.has_position:
            raise AttributeError('a result has a position only from a Servo with output="position"')
        return self._record[_row(at.POSITION, len(self._names.joints))]

    @property
    def tips(self) -> dict[str, TipResult]:
        """Every tip's feedback, by its link's name."""
        tips = enumerate(self._names.tips)
        return {name: self._part_as(TipResult, self._start + at.BLOCK * index) for index, name in tips}

    @property
    def status(self) -> Status:
        """What shaped this step, for the arm as a whole."""
        return Status(int(self._record.item(at.STATUS)))

    @property
    def command(self) -> int:
        """The number of the newest command that this step has seen. `status` is never about an earlier one."""
        return int(self._record.item(at.COMMAND))

    @property
    def sigma_min(self) -> float:
        """The least singular value of the commanded tips' Jacobian, in m; without a command, of all tips'."""
        return self._record.item(at.SIGMA_MIN)

    @property
    def damping(self) -> float:
        """The method's lambda on this step, in m."""
        return self._record.item(at.DAMPING)

    @property
    def joints_at_limit(self) -> list[str]:
        """The joints that a position limit holds back."""
        return self._joints_in(at.AT_LIMIT)

    @property
    def distance(self) -> float:
        """The gap in m of the pair of shapes with the least ratio of gap to clearance; inf if none are checked."""
        return self._record.item(at.DISTANCE)

    @property
    def robot_lag(self) -> float:
        """The seconds from a command to its effect in the joint states. It is measured, unless a setting fixes it."""
        return self._record.item(at.LAG)

    @property
    def base_twist(self) -> Matrix:
        """What to send a mobile base: vx, vy and wz in the axes of its own link. `velocity` has the same in odom."""
        if not self._names.has_base:
            raise AttributeError("a result has a base_twist only for a robot that was loaded with `mobile`")
        return self._record[at.BASE_TWIST : at.FIGURES]

    @property
    def base_lag(self) -> float:
        """As `robot_lag`, from a mobile base's command to its odometry. It is always measured."""
        return self._record.item(at.BASE_LAG)

    @property
    def stuck_joints(self) -> list[str]:
        """With `NOT_FOLLOWING`, the joints that stood still under their command while others moved."""
        return self._joints_in(at.STUCK)


def step_result(record: Matrix, names: Names, nearest_pair: tuple[str, str] | None) -> StepResult:
    """Python calls a function much faster than an `__init__`."""
    result = StepResult()
    result._record, result._start, result._names = record, names.first_tip, names  # noqa: SLF001
    result.velocity, result.nearest_pair = record[names.velocity], nearest_pair
    return result
