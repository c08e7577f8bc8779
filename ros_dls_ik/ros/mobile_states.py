"""The joint states of a robot on a mobile base, whose place comes from its odometry."""

import math
from collections.abc import Sequence

from rclpy.node import Node

from ..control.supervision.odometry import Odometry
from ..errors import CommandError
from ..model.robot import Robot
from . import wire
from .handles import Inbox, best_effort
from .joint_states import JointStates

_DEPTH = 16


class MobileStates(JointStates):
    """The first three `positions` are the base's x, y and yaw. `oldest` is the arm's, once those are known.

    Some simulators report them as joints. Those count until the first usable message on `odom_topic`, and never after.
    """

    def __init__(
        self, node: Node, topic: str, names: Sequence[str], required: int, robot: Robot, odom_topic: str
    ) -> None:
        super().__init__(node, topic, names, required, robot.model.base_count)
        self._base = set(range(robot.model.base_count))
        self.odometry = Odometry(robot, self.positions[: len(self._base)], node.resolve_topic_name(odom_topic))
        self._odom: Inbox | None = None
        try:
            from nav_msgs.msg import Odometry as Message
        except ImportError:
            self.odometry.problem = "nav_msgs is not installed"
        else:
            self._odom = Inbox(node, Message, odom_topic, best_effort(_DEPTH))

    def take(self, now: float) -> bool:
        """True only for the arm's joints."""
        is_fresh = super().take(now)
        if self._base <= self.others:
            self.odometry.true_at, self.odometry.problem = now, f"the base's joints on {self.topic} have stopped"
        self.others -= self._base
        self.take_odometry(now)
        if self.odometry.true_at == -math.inf:
            self.oldest = -math.inf
        return is_fresh

    def take_odometry(self, now: float) -> None:
        odometry, was_unused = self.odometry, not self.odometry.count
        for data, _ in self._odom.take() if self._odom else ():
            try:
                odometry.hear(*wire.read_odometry(data), now)
            except CommandError as error:
                odometry.problem, self.problem = str(error), f"a message on {odometry.topic} was ignored: {error}"
        if was_unused and odometry.count:
            self._ignore(self._base)

    def missing(self, since: float) -> list[str]:
        return [*self._names[: len(self._base) * (self.odometry.true_at == -math.inf)], *super().missing(since)]

    def forget(self) -> None:
        super().forget()
        self.odometry.forget()

    def close(self) -> None:
        super().close()
        if self._odom:
            self._odom.close()


def robot_states(node: Node, topic: str, names: Sequence[str], required: int, robot: Robot, odom: str) -> JointStates:
    """For a robot of either kind. `names` begin with its chain's joints."""
    if robot.mobile:
        return MobileStates(node, topic, names, required, robot, odom)
    return JointStates(node, topic, names, required)
