"""What a step returns: views of the kernel's memory, which the next step overwrites."""

import copy
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from ..kernel import status as bits
from ..kernel.state import TIPS, Arm
from ..kernel.tasks.tip import Tip
from .status import Status, status_text

_OF_A_TIP = ("status", "command", "requested", "achieved", "residual", "pose_error", "pose")
_OF_A_STEP = (
    "velocity",
    *_OF_A_TIP,
    "sigma_min",
    "damping",
    "joints_at_limit",
    "distance",
    "nearest_pair",
    "robot_lag",
    "stuck_joints",
    "tips",
)


def tip_flags(arm: Arm, tip: Tip) -> int:
    return arm.status & ~(bits.BLOCKED | bits.REACHED) | tip.status if arm.mode == TIPS else arm.status


def _describe(result: Any, names: Sequence[str]) -> str:
    def text(value: Any) -> str:
        return status_text(value) if isinstance(value, Status) else str(np.round(value, 4).tolist())

    shown = [
        f"{name}={text(getattr(result, name))}"
        for name in ("status", "velocity", "residual", "sigma_min")
        if name in names
    ]
    return f"<{type(result).__name__} {', '.join(shown)}>"


class KeptResult(SimpleNamespace):
    """A result as it once stood, with the same attributes."""

    def __repr__(self) -> str:
        return _describe(self, list(vars(self)))

    def copy(self) -> "KeptResult":
        """Another one, which shares no array with this."""
        return copy.deepcopy(self)


class TipResult:
    """One tip's feedback. Six-vectors are linear then angular, in the base's axes.

    requested, achieved, residual: the twist asked for, the one that the velocity gives, and their difference.
    pose: the tip's 4x4. pose_error: the translation and the rotation vector to its target.
    """

    _names: Sequence[str] = _OF_A_TIP

    def __init__(self, arm: Arm, tip: Tip) -> None:
        self._arm, self._tip = arm, tip
        self.requested, self.achieved, self.residual = tip.requested, tip.achieved, tip.residual
        self.pose, self.pose_error = tip.pose, tip.pose_error

    def __repr__(self) -> str:
        return _describe(self, self._names)

    def __deepcopy__(self, memo: dict[int, Any]) -> KeptResult:
        return self.copy()

    def copy(self) -> KeptResult:
        """The same attributes, which later steps leave alone."""
        return KeptResult(**{name: copy.deepcopy(getattr(self, name)) for name in self._names})

    @property
    def status(self) -> Status:
        """The arm's flags, with `BLOCKED` and `REACHED` for this tip alone while tips are commanded."""
        return Status(tip_flags(self._arm, self._tip))

    @property
    def command(self) -> int:
        """The number of the command that `status` speaks of: this tip's own, if it has one. 0 before any."""
        return self._tip.answered


class StepResult(TipResult):
    """The joints' `velocity` to send, with the first tip's feedback; `tips` has every tip's, by link name."""

    _names = _OF_A_STEP

    def __init__(
        self, arm: Arm, tips: Sequence[str], joints: Sequence[str], name_pair: Callable[[int], tuple[str, str]]
    ) -> None:
        super().__init__(arm, arm.tips[0])
        self.velocity = arm.velocity
        self.tips = {name: TipResult(arm, tip) for name, tip in zip(tips, arm.tips, strict=True)}
        self._joints, self._name_pair = joints, name_pair

    @property
    def status(self) -> Status:
        """What shaped this step, for the arm as a whole."""
        return Status(self._arm.status)

    @property
    def command(self) -> int:
        """The number of the newest command that this step has seen; `status` speaks of no earlier one."""
        return self._arm.answered

    @property
    def sigma_min(self) -> float:
        """The least singular value of the commanded tips' Jacobian, in m; without a command, of all tips'."""
        return self._arm.sigma_min

    @property
    def damping(self) -> float:
        """The method's lambda on this step, in m."""
        return self._arm.damping

    @property
    def joints_at_limit(self) -> list[str]:
        """The joints that a position limit holds back."""
        return [name for name, held in zip(self._joints, self._arm.joints.at_limit.tolist(), strict=True) if held]

    @property
    def distance(self) -> float:
        """The m between the two checked shapes that are nearest for their clearance; infinite if none are checked."""
        return self._arm.contacts.distance

    @property
    def nearest_pair(self) -> tuple[str, str] | None:
        """The link, and the link or obstacle, that are `distance` apart."""
        pair = self._arm.contacts.nearest_pair
        return self._name_pair(pair) if pair >= 0 else None

    @property
    def robot_lag(self) -> float:
        """The s from a command to its effect in the joint states, as in use: measured, unless the setting fixes it."""
        return self._arm.observer.lag.in_use

    @property
    def stuck_joints(self) -> list[str]:
        """With `NOT_FOLLOWING`, the joints that stood still under their command while others moved."""
        return [name for name, stuck in zip(self._joints, self._arm.following.culprits.tolist(), strict=True) if stuck]
