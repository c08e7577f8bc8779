"""Publishes the stop that suits one output."""

import numpy as np

from ...ros.configuration import Configuration
from ...ros.joint_output import JointOutput
from ...ros.joint_states import JointStates
from ...ros.process import Process

_STATE_AGE = 0.5  # s; an older position may be far from where the arm is
_MOVED = 0.01  # rad or m from its place, at which something else has moved the arm


def wiring(configuration: Configuration) -> tuple:
    """Servos that agree in this can share a brake."""
    return configuration.output, configuration.joints, configuration.command_topic, configuration.state_topic


class Brake:
    """`place` is where a controller of positions is told to stay."""

    def __init__(self, process: Process, configuration: Configuration) -> None:
        node, joints = process.node, configuration.joints
        self._process, self.topic, self.wiring = process, configuration.command_topic, wiring(configuration)
        self._output = JointOutput(node, configuration.output, self.topic, joints)
        self._states = None
        if configuration.output != "velocity":
            self._states = JointStates(node, configuration.state_topic, joints, len(joints))
        self._zeros = np.zeros(len(joints))
        self.place: np.ndarray | None = None

    def update(self, now: float, is_beginning: bool, is_stopping: bool) -> None:
        if self._states:
            self._find_place(self._states, now, is_beginning, is_stopping)
        if not is_stopping:
            return
        stop = self.place if self._states else self._zeros
        if stop is None:
            self._process.warn("states", "no joint states to stop at; the controller holds its last position")
        else:
            self._output.send(stop)

    def _find_place(self, states: JointStates, now: float, is_beginning: bool, is_stopping: bool) -> None:
        """It is read once for a stop: following the measurement would let a loaded arm sink."""
        states.take(now)
        if is_beginning:
            self.place = None
        is_known = now - states.oldest < _STATE_AGE and np.isfinite(states.positions).all()
        if is_known and (
            self.place is None or (not is_stopping and np.abs(states.positions - self.place).max() > _MOVED)
        ):
            self.place = states.positions.copy()

    def close(self) -> None:
        self._process.node.destroy_publisher(self._output.publisher)
        if self._states:
            self._states.inbox.close()
