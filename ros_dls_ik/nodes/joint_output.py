"""The three kinds of message that controllers take."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from . import wire
from .handles import RELIABLE, sender

TOPICS = {"velocity": "joint_velocities", "position": "joint_positions", "trajectory": "joint_trajectory"}
_TIME_FROM_START = 0.01  # s; a trajectory controller rejects a point that is not ahead


def message_type(output: str) -> type:
    return JointTrajectory if output == "trajectory" else Float64MultiArray


class JointOutput:
    def __init__(self, node: Node, output: str, topic: str, joints: Sequence[str], period: float = 0.0) -> None:
        self.publisher = node.create_publisher(message_type(output), topic, RELIABLE)
        self._send = sender(self.publisher)
        if output == "trajectory":
            self._before, self._after = wire.trajectory_envelope(joints, max(_TIME_FROM_START, period))
        else:
            self._before, self._after = wire.array_envelope(len(joints))

    def send(self, values: NDArray[np.float64]) -> None:
        self._send(self._before + values.tobytes() + self._after)
