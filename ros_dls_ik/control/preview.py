"""What a twist would achieve. A second servo is held at the first one's joints until its velocity is steady."""

import dataclasses
import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..errors import CommandError
from .result import KeptResult
from .settings import Settings

if TYPE_CHECKING:
    from .servo import Servo

_SHORTEST_PERIOD = 0.004  # s; a shorter one takes more steps to the same answer
_LEAST, _MOST = 0.3, 10.0  # s that it is stepped for; `BLOCKED` takes 0.2
_STEADY = 1e-4  # rad/s^2


class Previewer:
    def __init__(self, servo: "Servo") -> None:
        self._servo, self._twin = servo, type(servo)(servo.robot, max(servo.period, _SHORTEST_PERIOD))
        self._settings: Settings | None = None

    def preview(self, twist: ArrayLike, frame: str | None, tip: str | None) -> KeptResult:
        robot, twin = self._servo.robot, self._twin
        name = robot.tips[robot.model.tip_index(tip)]
        self._mirror()
        twin.command_twist(twist, frame, name)
        q, before, started = self._servo.core.estimate(), np.zeros(len(robot.home)), twin.time
        wrenches = {
            each: of_tip.wrench
            for each, of_tip in self._servo.core.result.tips.items()
            if not np.isnan(of_tip.wrench[0])
        }
        while twin.time - started < _MOST:
            for each, wrench in wrenches.items():
                twin.set_wrench(wrench, tip=each)
            out = twin.step(q)
            if twin.time - started > _LEAST and np.abs(out.velocity - before).max() < _STEADY * twin.period:
                break
            before[:] = out.velocity
        answer = out.tips[name]
        return KeptResult(
            **{key: getattr(answer, key).copy() for key in ("requested", "sent", "achieved", "residual")},
            status=answer.status,
            velocity=out.velocity.copy(),
            sigma_min=out.sigma_min,
        )

    def _mirror(self) -> None:
        core, twin = self._servo.core, self._twin.core
        if not core.has_joints:
            raise CommandError("a preview is for where the arm is, and no step has reported the joints yet")
        if core.settings is not self._settings:
            twin.apply(
                twin.prepare(dataclasses.replace(core.settings, following_timeout=math.inf, robot_lag=0.0, payload=()))
            )
            self._settings = core.settings
        if core.guard:
            twin.guarded().place(core.guard.obstacles)
            twin.guarded().allow(core.guard.allowed)
        twin.links.place_others(*core.links.others())
        twin.reset()
        twin.arm.problem.posture.copy_from(core.arm.problem.posture, ())
        grips, robot = core.grips(), self._servo.robot
        for name, tip in zip(robot.tips, core.arm.tips, strict=True):
            if name in grips:
                link = grips[name][0]
                held = np.linalg.inv(robot.model.kinematics.attachments[link][1]) @ tip.grip.target
                self._twin.command_pose(held if tip.is_oriented else held[:3, 3], name, relative_to=link)
            elif tip.is_commanded:
                self._twin.command_twist(np.zeros(6), tip=name)
