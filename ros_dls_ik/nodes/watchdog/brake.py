"""Publishes the stop that suits one output, and that of its mobile base."""

import numpy as np

from ...ros.base_output import BaseOutput
from ...ros.configuration import Configuration
from ...ros.joint_output import JointOutput
from ...ros.process import Process


def wiring(configuration: Configuration) -> tuple:
    """Servos that agree in this can share a brake. Only a trajectory names its joints."""
    joints = configuration.joints if configuration.output == "trajectory" else len(configuration.joints)
    base = configuration.base_topic, configuration.stamped_base_cmd
    return configuration.output, joints, configuration.command_topic, base


class Brake:
    def __init__(self, process: Process, configuration: Configuration) -> None:
        self._node, self.topic, self.wiring = process.node, configuration.command_topic, wiring(configuration)
        self._output = JointOutput(self._node, configuration.output, self.topic, configuration.joints)
        self._is_velocity, self._count = configuration.output == "velocity", len(configuration.joints)
        self._base: BaseOutput | None = None
        if configuration.mobile:  # a stamp of zero means now, by whichever clock the controller has
            self._base = BaseOutput(self._node, configuration.base_topic, configuration.stamped_base_cmd, "", lambda: 0)

    @property
    def has_base_reader(self) -> bool:
        return self._base is not None and self._base.publisher.get_subscription_count() > 0

    @property
    def has_reader(self) -> bool:
        return self._output.publisher.get_subscription_count() > 0

    def stop(self, place: list[float] | None) -> None:
        """A controller of positions that is told no `place` stays at its last."""
        if self._base:
            self._base.send((0.0, 0.0, 0.0))
        if self._is_velocity:
            self._output.send(np.zeros(self._count))
        elif place and len(place) == self._count:
            self._output.send(np.array(place))

    def close(self) -> None:
        self._node.destroy_publisher(self._output.publisher)
        if self._base:
            self._node.destroy_publisher(self._base.publisher)
