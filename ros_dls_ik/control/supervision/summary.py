"""Gathers steps into one report for each tip, so that no event falls between two reports."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from ...kernel import record
from ..feedback import KEYS, WRENCH_KEYS, Feedback, parse_feedback
from ..servo import Servo
from ..status import status_text


class TipReport(NamedTuple):
    tip: str
    flags: int  # all since the previous report
    values: list[str]  # for `KEYS`, and then for `WRENCH_KEYS` if a wrench is measured


class Summary:
    """`stamps` has each command's, by its number."""

    def __init__(self, servo: Servo, stamps: Mapping[int, int]) -> None:
        self._servo, self._arm, self._stamps = servo, servo.core.arm, stamps
        self._tip_flags = self._arm.record[servo.core.names.first_tip + record.STATUS :: record.BLOCK]  # a view
        self.clear()

    def clear(self) -> None:
        self._flags, self._lowest = [0] * len(self._arm.tips), math.inf

    def add_step(self) -> None:
        if len(self._flags) == 1:
            self._flags[0] |= self._arm.status
        else:
            self._flags = [flags | int(now) for flags, now in zip(self._flags, self._tip_flags.tolist(), strict=True)]
        if self._arm.sigma_min < self._lowest:
            self._lowest = self._arm.sigma_min

    def take_reports(self) -> list[TipReport]:
        """The last step, with the flags and the lowest sigma_min since the previous call."""
        arm, core, robot, reports = self._arm, self._servo.core, self._servo.robot, []
        posture = math.hypot(*robot.model.way_to(arm.problem.posture.rest, arm.state.measured).tolist())
        out = core.result
        limited, pair = out.joints_at_limit, out.nearest_pair or ()
        for name, tip, flags, now in zip(robot.tips, arm.tips, self._flags, self._tip_flags.tolist(), strict=True):
            residual, error = tip.residual.tolist(), tip.pose_error.tolist()
            turning = core.settings.rotation_weight * math.hypot(*residual[3:])
            numbers = [arm.sigma_min, self._lowest, arm.damping, math.hypot(*residual[:3], turning)]
            numbers += math.hypot(*error[:3]), math.hypot(*error[3:]), posture, arm.contacts.distance
            numbers += tip.requested.tolist() + tip.achieved.tolist() + residual + tip.sent.tolist()
            values = [f"{number:.9g}" if number else "0" for number in numbers]
            values += str(len(limited)), status_text(flags), status_text(int(now))
            values += "|".join(limited), "|".join(pair), f"{out.robot_lag:.9g}"
            values += str(tip.answered), str(self._stamps.get(tip.answered, 0))
            if math.isfinite(tip.touch.sensor.wrench[0]):
                values += [f"{number:.6g}" for number in tip.touch.sensor.wrench.tolist()]
            reports.append(TipReport(name, flags, values))
        self.clear()
        return reports

    def take(self) -> list[Feedback]:
        """The same, as a subscriber would read it."""
        keys = KEYS + WRENCH_KEYS
        return [parse_feedback(tip, dict(zip(keys, values, strict=False))) for tip, _, values in self.take_reports()]
