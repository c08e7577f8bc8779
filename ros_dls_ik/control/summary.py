"""Gathers steps into one `Feedback` for each tip, so that no event falls between two reports."""

import math
from collections.abc import Mapping

from .feedback import Feedback
from .result import tip_flags
from .servo import Servo
from .status import Status


class Summary:
    """`stamps` has each command's, by its number."""

    def __init__(self, servo: Servo, stamps: Mapping[int, int]) -> None:
        self._servo, self._arm, self._stamps = servo, servo.core.arm, stamps
        self.clear()

    def clear(self) -> None:
        self._flags, self._lowest = [0] * len(self._arm.tips), math.inf

    def add_step(self) -> None:
        if len(self._flags) == 1:
            self._flags[0] |= self._arm.status
        else:
            self._flags = [
                flags | tip_flags(self._arm, tip) for flags, tip in zip(self._flags, self._arm.tips, strict=True)
            ]
        if self._arm.sigma_min < self._lowest:
            self._lowest = self._arm.sigma_min

    def take(self) -> list[Feedback]:
        """The last step, with the flags and the lowest sigma_min since the previous call."""
        arm, out = self._arm, self._servo.core.result
        posture = math.hypot(*self._servo.robot.model.way_to(arm.problem.posture.rest, arm.observer.measured).tolist())
        limited, pair, reports = tuple(out.joints_at_limit), out.nearest_pair or (), []
        for (name, tip), flags in zip(out.tips.items(), self._flags, strict=True):
            residual, error = tip.residual.tolist(), tip.pose_error.tolist()
            turning = self._servo.settings.rotation_weight * math.hypot(*residual[3:])
            reports.append(
                Feedback(
                    tip=name,
                    requested=tip.requested.copy(),
                    achieved=tip.achieved.copy(),
                    residual=tip.residual.copy(),
                    sigma_min=arm.sigma_min,
                    sigma_min_lowest=self._lowest,
                    damping=arm.damping,
                    residual_norm=math.hypot(*residual[:3], turning),
                    position_error=math.hypot(*error[:3]),
                    orientation_error=math.hypot(*error[3:]),
                    posture_distance=posture,
                    distance=arm.contacts.distance,
                    status=Status(flags),
                    status_now=tip.status,
                    limited_joints=limited,
                    nearest_pair=pair,
                    robot_lag=out.robot_lag,
                    command=tip.command,
                    command_stamp=self._stamps.get(tip.command, 0),
                )
            )
        self.clear()
        return reports
