"""What a step returns: views of the kernel's memory, which the next step overwrites."""

from collections.abc import Callable, Sequence

from ..kernel import status as bits
from ..kernel.state import TIPS, Arm, Tip
from .status import Status


class TipResult:
    """One tip's six-vectors, linear then angular, in the base's axes."""

    def __init__(self, arm: Arm, tip: Tip) -> None:
        self._arm, self._tip = arm, tip
        self.requested, self.achieved, self.residual = tip.requested, tip.achieved, tip.residual
        self.pose_error = tip.pose_error  # to the target: translation, then rotation vector
        self.pose = tip.pose

    @property
    def status(self) -> Status:
        """The arm's flags, with `BLOCKED` and `REACHED` for this tip alone while tips are commanded."""
        return Status(self._flags())

    def _flags(self) -> int:
        if self._arm.mode == TIPS:
            return self._arm.status & ~(bits.BLOCKED | bits.REACHED) | self._tip.status
        return self._arm.status


class StepResult(TipResult):
    """The velocity to send, with the first tip's feedback; `tips` has every tip's, by link name."""

    def __init__(
        self,
        arm: Arm,
        tips: Sequence[str],
        joints: Sequence[str],
        name_pair: Callable[[int], tuple[str, str]],
    ) -> None:
        super().__init__(arm, arm.tips[0])
        self.velocity = arm.velocity
        self.tips = {name: TipResult(arm, tip) for name, tip in zip(tips, arm.tips, strict=True)}
        self._joints, self._name_pair = joints, name_pair

    @property
    def status(self) -> Status:
        return Status(self._arm.status)

    @property
    def sigma_min(self) -> float:
        return self._arm.sigma_min

    @property
    def damping(self) -> float:
        return self._arm.damping

    @property
    def joints_at_limit(self) -> list[str]:
        """The joints that a position limit holds back."""
        return [name for name, held in zip(self._joints, self._arm.joints.at_limit.tolist(), strict=True) if held]

    @property
    def distance(self) -> float:
        """Between the two checked shapes that are nearest for their clearance; infinite if none are checked."""
        return self._arm.contacts.distance

    @property
    def nearest_pair(self) -> tuple[str, str] | None:
        """The link, and the link or obstacle, that are `distance` apart."""
        pair = self._arm.contacts.nearest_pair
        return self._name_pair(pair) if pair >= 0 else None
