"""The way that a mobile base faces, which is the way of a pad's sticks."""

import numpy as np

from ..model.poses import Matrix, pose_from_rpy
from ..ros.configuration import Configuration
from ..ros.mobile_states import MobileStates
from ..ros.process import Process

_AGE = 0.5  # s


class PadHeading:
    """`axes` are the base's in odom, or None if they are not known. For a fixed robot there is nothing to turn.

    They are kept while a stick is pushed. A differential base turns toward its work, so with axes that went along,
    a stick held to the left would spin it for ever.
    """

    def __init__(self, process: Process) -> None:
        self._process, self._instance = process, ""
        self._states: MobileStates | None = None
        self.axes: Matrix | None = np.eye(3)

    def configure(self, configuration: Configuration) -> None:
        if configuration.instance == self._instance:
            return
        if self._states:
            self._states.close()
        self._instance, self._states, self.axes = configuration.instance, None, np.eye(3)
        if configuration.mobile:
            robot, topic, odom = configuration.load_robot(), configuration.state_topic, configuration.odom_topic
            names = robot.joint_names
            self._states, self.axes = MobileStates(self._process.node, topic, names, len(names), robot, odom), None

    def update(self, is_pushed: bool, now: float) -> None:
        if (states := self._states) is None:
            return
        states.take(now)
        if not is_pushed or self.axes is None:
            yaw = states.positions[2]
            is_known = now - states.odometry.true_at <= _AGE and np.isfinite(yaw)
            self.axes = pose_from_rpy((0, 0, 0), (0, 0, yaw))[:3, :3] if is_known else None
