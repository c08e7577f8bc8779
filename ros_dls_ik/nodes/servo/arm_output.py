"""The servo's publishers toward the controller."""

import numpy as np
from rclpy.node import Node

from ...control.setpoint import trajectory_span
from ...errors import SettingError, brief, unknown
from ...model.poses import Matrix
from ...model.robot import Robot
from ...ros.joint_output import TOPICS, JointOutput
from .parameters import ServoParameters


def output_joints(robot: Robot, parameters: ServoParameters) -> list[str]:
    """The controller's joints: the chain's in any order, and perhaps others, which are held still."""
    joints = list(parameters.joints or robot.joint_names)
    for name in joints:
        if name not in robot.model.kinematics.sources:
            raise SettingError(f"joints: {unknown('joint', name, robot.model.kinematics.sources)}")
        if joints.count(name) > 1:
            raise SettingError(f"joints names {brief(name)} twice")
    for name in robot.joint_names:
        if name not in joints:
            raise SettingError(f"joints lacks {brief(name)}, which moves the tip")
    return joints


class ArmOutput:
    """The supervisor's `Link`. It puts the chain's values in the controller's order, and fills in the other joints.

    `names` are the joints whose states it needs: the chain's, then any others that it must hold in place.
    Point `positions` at those states.
    """

    def __init__(self, node: Node, robot: Robot, parameters: ServoParameters) -> None:
        self.joints, chain = output_joints(robot, parameters), robot.joint_names
        topic, span = f"~/{TOPICS[parameters.output]}", trajectory_span(1.0 / parameters.rate)
        self._output = JointOutput(node, parameters.output, topic, self.joints, span)
        self.topic: str = self._output.publisher.topic_name
        padded = [*chain, *(name for name in self.joints if name not in chain)]
        self.names = chain if parameters.output == "velocity" else padded
        self.positions: Matrix = np.zeros(len(self.names))
        self._values, self._count = np.zeros(len(padded)), len(chain)
        self._order = None if self.joints == chain else np.array([padded.index(name) for name in self.joints])

    def begin(self) -> Matrix | None:
        self._values[: len(self.names)] = self.positions[: len(self.names)]
        return None

    def send(self, *points: Matrix) -> None:
        self._output.send(*points if self._order is None else map(self._in_order, points))

    def _in_order(self, values: Matrix) -> Matrix:
        self._values[: self._count] = values
        return self._values[self._order]
