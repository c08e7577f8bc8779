"""The mobile base of `dls_sim`, with a controller that acts as `diff_drive_controller` does."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..apps.plant import Wheels
from ..model.poses import Matrix
from ..model.robot import Robot
from ..ros import wire
from ..ros.base_output import TOPIC, twist_type
from ..ros.handles import RELIABLE, Inbox
from ..ros.process import Process
from ..spec import Checked, like, setting
from .servo.parameters import ServoParameters


@dataclass(frozen=True, kw_only=True)
class BaseParameters(Checked):
    stamped_base_cmd: bool = like(ServoParameters, "stamped_base_cmd")
    cmd_vel_timeout: float = setting(0.5, float, "How long a mobile base holds a command.", "s", 1e-3)
    base_delay: float = setting(0.02, float, "Until a command reaches its wheels.", "s", 0.0, 10.0)
    base_lag: float = setting(0.05, float, "Time constant of their response.", "s", 0.0, 10.0)
    base_slip: float = setting(0.0, float, "The share of a command that they lose.", "", 0.0, 1.0)
    odom_rate: float = setting(50.0, float, "Messages a second on `odom`.", "Hz", 1.0, 20_000.0)


class SimBase:
    """Without nav_msgs it has no `odom`, and its place is to be reported as joints."""

    def __init__(self, process: Process, parameters: BaseParameters, robot: Robot, servo: str, place: Matrix) -> None:
        self._process, self._parameters, self._robot, node = process, parameters, robot, process.node
        response = parameters.base_delay, parameters.base_lag, parameters.base_slip
        self.wheels = Wheels(place, robot.mobile == "differential", *response)
        self._inbox = Inbox(node, twist_type(parameters.stamped_base_cmd), f"{servo}/{TOPIC}", RELIABLE)
        self._expires_at, self._report_at = math.inf, 0  # ns
        self.odom: Any = None
        with contextlib.suppress(ImportError):
            from nav_msgs.msg import Odometry

            self.odom = node.create_publisher(Odometry, "odom", RELIABLE)

    def update(self, seconds: float, now: int) -> None:
        """`now` is ROS time in ns."""
        parameters = self._parameters
        for data, _ in self._inbox.take():
            reader = wire.Reader(data)
            stamp = reader.header()[0] if parameters.stamped_base_cmd else 0
            self._receive(reader.doubles(6), (stamp or now) + 1e9 * parameters.cmd_vel_timeout, now)
        if now >= self._expires_at:
            self._expires_at = math.inf
            self.wheels.command(np.zeros(3))
        self.wheels.advance(seconds)
        if self.odom and now >= self._report_at:
            period = round(1e9 / parameters.odom_rate)
            self._report_at = now + period - now % period
            frames = self._robot.base, self._robot.model.wheeled_link
            self.odom.publish(wire.odometry(now, *frames, self.wheels.place, self.wheels.twist))

    def _receive(self, twist: Sequence[float], expires_at: float, now: int) -> None:
        if now < expires_at and math.isfinite(sum(twist)):
            self._expires_at = expires_at
            self.wheels.command(np.array([twist[0], twist[1], twist[5]]))
        else:
            self._process.warn("base", "ignored a command for the base: it is too old, or not finite")
