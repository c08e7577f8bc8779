"""Gathers steps into one report for each tip, so that no event falls between two reports."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import pinocchio as pin

from ...kernel import record
from ...kernel.status import BLOCKED, IDLE, REACHED
from ..feedback import KEYS, WRENCH_KEYS, Feedback, parse_feedback
from ..servo import Servo
from ..status import status_text
from .routes import Routes


class TipReport(NamedTuple):
    tip: str
    flags: int  # all since the previous report
    values: list[str]  # for `KEYS`, and then for `WRENCH_KEYS` if a wrench is measured


class Summary:
    """`stamps` has each command's, by its number."""

    def __init__(self, servo: Servo, stamps: Mapping[int, int], routes: Routes | None = None) -> None:
        self._servo, self._arm, self._stamps, self._routes = servo, servo.core.arm, stamps, routes
        self._tip_flags = self._arm.record[servo.core.names.first_tip + record.STATUS :: record.BLOCK]  # a view
        self.clear()

    def clear(self) -> None:
        self._flags, self._lowest = [0] * len(self._arm.tips), math.inf

    def add_step(self) -> None:
        sigma_min = self._arm.sigma_min
        if len(self._flags) == 1:
            self._flags[0] |= self._arm.status & ~self._routes.hidden if self._routes else self._arm.status
        else:
            self._flags = [flags | now for flags, now in zip(self._flags, self._flags_now(), strict=True)]
        if sigma_min < self._lowest:
            self._lowest = sigma_min

    def take_reports(self) -> list[TipReport]:
        """The last step, with the flags and the lowest sigma_min since the previous call."""
        arm, core, robot, reports = self._arm, self._servo.core, self._servo.robot, []
        posture = math.hypot(*robot.model.way_to(arm.problem.posture.rest, arm.state.measured).tolist())
        out, goal, route = core.result, *((self._routes.goal, self._routes.outcome) if self._routes else (None, ""))
        limited, pair = out.joints_at_limit, out.nearest_pair or ()
        for name, tip, flags, now in zip(robot.tips, arm.tips, self._flags, self._flags_now(), strict=True):
            residual, error, command = tip.residual.tolist(), tip.pose_error.tolist(), tip.answered
            if goal and goal.first <= command <= goal.number:  # its routes are one command to its sender
                command = goal.first
                if name == robot.tips[0] and goal.target is not None and now & (IDLE | REACHED | BLOCKED) != IDLE:
                    error = [*goal.target[:3, 3] - tip.pose[:3, 3], *pin.log3(goal.target[:3, :3] @ tip.pose[:3, :3].T)]
            turning = core.settings.rotation_weight * math.hypot(*residual[3:])
            numbers = [arm.sigma_min, self._lowest, arm.damping, math.hypot(*residual[:3], turning)]
            numbers += math.hypot(*error[:3]), math.hypot(*error[3:]), posture, arm.contacts.distance
            numbers += tip.requested.tolist() + tip.achieved.tolist() + residual + tip.sent.tolist()
            values = [f"{number:.9g}" if number else "0" for number in numbers]
            values += str(len(limited)), status_text(flags), status_text(now)
            values += "|".join(limited), "|".join(pair), f"{out.robot_lag:.9g}", f"{out.base_lag:.9g}"
            values += str(command), str(self._stamps.get(tip.answered, 0)), route
            if math.isfinite(tip.touch.sensor.wrench[0]):
                values += [f"{number:.6g}" for number in tip.touch.sensor.wrench.tolist()]
            reports.append(TipReport(name, flags, values))
        self.clear()
        return reports

    def _flags_now(self) -> list[int]:
        hidden = self._routes.hidden if self._routes else 0
        return [int(flags) & ~hidden for flags in self._tip_flags.tolist()]

    def take(self) -> list[Feedback]:
        """The same, as a subscriber would read it."""
        keys = KEYS + WRENCH_KEYS
        return [parse_feedback(tip, dict(zip(keys, values, strict=False))) for tip, _, values in self.take_reports()]
