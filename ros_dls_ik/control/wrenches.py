"""Measured and commanded wrenches, on their way into the kernel."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import CommandError, array_or_none, brief, real_vector
from ..kernel import commands
from ..kernel.arm import Arm
from ..kernel.entries import entries
from ..kernel.status import STALE_STATE
from ..model.poses import Matrix
from ..model.robot import Robot

Attachment = tuple[int, Matrix] | None  # a node and a frame in it; None for the tip's origin, in the base's axes
_LARGEST = 1e6  # N or N m


class Wrenches:
    """Tips are given by their index."""

    def __init__(self, robot: Robot, arm: Arm) -> None:
        self._tips, self._arm = robot.tips, arm
        self._frames: list[Attachment] = [None] * len(robot.tips)

    def measure(self, tip: int, wrench: ArrayLike, frame: Attachment) -> None:
        """Numbers that are not finite are the sensor's fault, and no error."""
        sensor, values = self._arm.tips[tip].touch.sensor, array_or_none(wrench)
        if values.shape != (6,) or values.dtype.kind not in "fiu":
            raise CommandError(f"a wrench must be 6 numbers, got {brief(wrench)}")
        if frame is not self._frames[tip]:
            self._frames[tip] = frame
            sensor.mount, sensor.frame_in_node[...] = frame or (-1, 0.0)
        sensor.incoming[...] = values
        entries().intervene(self._arm, commands.HEAR_WRENCH, tip)

    def forget(self, tip: int) -> None:
        entries().intervene(self._arm, commands.FORGET_SENSOR, tip)

    def tare(self, tip: int) -> None:
        if self._arm.tips[tip].touch.is_pressing:
            raise CommandError(
                "a tare while the tool presses would add to its force: end the wrench, and lift the tool"
            )
        entries().intervene(self._arm, commands.TARE, tip)

    def expire(self, tip: int) -> None:
        """End a commanded wrench. This is not its sender letting go."""
        entries().intervene(self._arm, commands.EXPIRE_WRENCH, tip)

    def order(self, tip: int, wrench: ArrayLike, frame: Attachment) -> None:
        """Write a commanded wrench, for the kernel to accept."""
        values, state = real_vector(wrench, 6, "a wrench"), self._arm.tips[tip]
        if np.abs(values).max() > _LARGEST:
            raise CommandError(f"a wrench must be at most {_LARGEST:g} N and N m, got {brief(wrench)}")
        state.touch.incoming[...], state.order.sample.twist[...] = values, 0.0
        if not self._arm.latch.is_refusing:
            state.touch.node, state.touch.link_in_node[...] = frame or (-1, 0.0)

    def is_measured(self, tip: int) -> bool:
        return self._arm.tips[tip].touch.sensor.is_used

    def fault(self) -> str:
        """Why a sensor held the arm on the last step, or "" if none did."""
        for name, tip in zip(self._tips, self._arm.tips, strict=True):
            sensor = tip.touch.sensor
            if sensor.is_used and sensor.is_reversed:
                return (
                    f"the wrench of {brief(name)} rose past its limit as the tool went with it: is its sign reversed?"
                )
            if sensor.is_used and sensor.is_bad:
                return f"the wrench of {brief(name)} is not finite, or absurdly large"
            if sensor.is_used and sensor.fault & STALE_STATE:
                is_silent = sensor.age > self._arm.tuning.wrench_timeout
                return f"the wrench of {brief(name)} " + ("has stopped coming" if is_silent else "is frozen")
        return ""
