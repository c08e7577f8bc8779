"""The three kinds of message that controllers take."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rclpy.node import Node
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

from . import wire
from .handles import NEWEST, sender

TOPICS = {"velocity": "joint_velocities", "position": "joint_positions", "trajectory": "joint_trajectory"}


def message_type(output: str) -> type:
    return JointTrajectory if output == "trajectory" else Float64MultiArray


class JointOutput:
    """A trajectory has two points: at time zero, and `span` seconds later.

    Up to a first point that is any later, the controller would draw a line from the measured joints. Its slope is a
    spike of velocity, and of torque on an effort interface.
    """

    def __init__(self, node: Node, output: str, topic: str, joints: Sequence[str], span: float = 0.01) -> None:
        self.publisher = node.create_publisher(message_type(output), topic, NEWEST)
        self._send, self._array_start = sender(self.publisher), wire.array_start(len(joints))
        self._envelope = None
        if output == "trajectory":
            self._envelope = wire.trajectory_envelope(joints, 0.0, span)

    def send(self, values: NDArray[np.float64], end: NDArray[np.float64] | None = None) -> None:
        """A trajectory runs from `values` to `end`, or without one stands there."""
        if self._envelope is None:
            self._send(self._array_start + values.tobytes())
        else:
            before, between, after = self._envelope
            self._send(before + values.tobytes() + between + (values if end is None else end).tobytes() + after)
