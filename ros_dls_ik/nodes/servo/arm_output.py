"""The servo's end of its line to the controller."""

import numpy as np

from ...control.supervision.output import trajectory_span
from ...errors import SettingError, brief, unknown
from ...model.poses import Matrix
from ...model.robot import Robot
from ...ros.joint_output import TOPICS, JointOutput
from ...ros.process import Process
from .held_input import ControllerStateInput
from .parameters import ServoParameters


def output_joints(robot: Robot, parameters: ServoParameters) -> list[str]:
    """The controller's joints: the chain's in any order, and perhaps others, such as a gripper's."""
    count = robot.model.base_count
    joints = list(parameters.joints or robot.joint_names[count:])
    for name in joints:
        if name in robot.joint_names[:count]:
            raise SettingError(f"joints names {brief(name)}, but the mobile base takes ~/base_cmd_vel")
        if name not in robot.model.kinematics.sources:
            raise SettingError(f"joints: {unknown('joint', name, robot.model.kinematics.sources)}")
        if joints.count(name) > 1:
            raise SettingError(f"joints names {brief(name)} twice")
    for name in robot.joint_names[count:]:
        if name not in joints:
            raise SettingError(f"joints lacks {brief(name)}, which moves the tip")
    return joints


class ArmOutput:
    """The supervisor's `Link`. It puts the chain's values in the controller's order, and fills in the other joints.
    A mobile base's joints are left out.

    `names` are the joints whose states it needs: the chain's, then any others that it must hold in place.
    Point `positions` at those states, and `other_points` at the values for the joints `others`.
    """

    def __init__(self, process: Process, robot: Robot, parameters: ServoParameters) -> None:
        node, self._monotonic = process.node, process.machine.monotonic
        self.joints, chain, self.kind = output_joints(robot, parameters), robot.joint_names, parameters.output
        topic, span = f"~/{TOPICS[parameters.output]}", trajectory_span(1.0 / parameters.rate)
        self._output = JointOutput(node, parameters.output, topic, self.joints, span)
        self.topic: str = self._output.publisher.topic_name
        self.count_readers = self._output.publisher.get_subscription_count
        self.others = [name for name in self.joints if name not in chain]
        self._padded = padded = [*chain, *self.others]
        self.names = chain if parameters.output == "velocity" else padded
        self.positions: Matrix = np.zeros(len(self.names))
        self._values, self._count, self._base_count = np.zeros(len(padded)), len(chain), robot.model.base_count
        self._arrange(self.joints)
        self.place: Matrix | None = None  # where the last message leaves an arm that takes positions
        self.sent_at = 0.0  # when the middleware was handed that message, in monotonic time
        self.other_points: Matrix = np.zeros((2, len(self.others)))
        self._held_input: ControllerStateInput | None = None
        if parameters.output == "trajectory":
            try:
                self._held_input = ControllerStateInput(node, self.topic, self.names[self._base_count :])
            except ImportError:
                process.log.info("control_msgs is not installed: a loaded arm may dip as a motion starts")

    def _arrange(self, joints: list[str]) -> None:
        self.joints, is_plain = joints, joints == self._padded and not self.others
        self._order = None if is_plain else np.array([self._padded.index(name) for name in joints])

    def adopt(self, joints: list[str]) -> bool:
        """Take on the controller's order of the same joints. True if that changes the messages."""
        is_news = joints != self.joints and self.kind != "trajectory"
        if is_news:
            self._arrange(joints)
        return is_news

    def listen(self, now: float) -> None:
        """On every tick while nothing is sent. `now` is the machine's monotonic time."""
        if self._held_input:
            self._held_input.listen(now)

    def held(self) -> Matrix | None:
        measured = self.positions[self._base_count : len(self.names)]
        held = self._held_input.finish(self._monotonic(), measured) if self._held_input else None
        return None if held is None else np.concatenate([np.zeros(self._base_count), held])

    def send(self, *points: Matrix) -> None:
        if self._order is not None:
            points = tuple(map(self._in_order, points, self.other_points))
        self.sent_at = self._monotonic()  # the call returns only long after the message has left
        self._output.send(*points)
        if self.kind != "velocity":
            self.place = points[-1]

    def stand_at(self, place: Matrix) -> None:
        """The watchdog's positions, which are for all the controller's joints and in its order."""
        self._output.send(place)

    def chain_of(self, place: Matrix) -> Matrix:
        if self._order is None:
            return place
        values = np.zeros(len(self._padded))
        values[self._order] = place
        return values[: self._count]

    def _in_order(self, values: Matrix, others: Matrix) -> Matrix:
        self._values[: self._count], self._values[self._count :] = values, others
        return self._values[self._order]
