"""Listens, while the servo is silent, for the positions that the controller holds.

A message is dated by the look before the one that found it, since some middleware stamps it only as it is taken.
"""

import math

import numpy as np
from rclpy.node import Node

from ...control.supervision.held import ReportedSetpoint
from ...errors import CommandError
from ...model.poses import Matrix
from ...ros import wire
from ...ros.handles import Inbox, best_effort

_LOOK = 0.02  # s between looks at the topic


class ControllerStateInput:
    """A trajectory controller's `controller_state`, beside its command topic. It is published only while active.

    Its `reference` is the held position on every interface; its `output` has none on a velocity interface.
    Raises ImportError without `control_msgs`.
    """

    def __init__(self, node: Node, command_topic: str, names: list[str]) -> None:
        from control_msgs.msg import JointTrajectoryControllerState

        topic = f"{command_topic.rpartition('/')[0]}/controller_state"
        self._inbox = Inbox(node, JointTrajectoryControllerState, topic, best_effort(1))
        self._names = names
        self._setpoint = ReportedSetpoint()
        self._looked_at = -math.inf

    def listen(self, now: float) -> None:
        """On every tick of a silence."""
        if now - self._looked_at >= _LOOK:
            self._look(now)

    def finish(self, now: float, measured: Matrix) -> Matrix | None:
        """The silence ends. Returns what the controller holds, in the order of `measured`, if that is known."""
        self._look(now)
        return self._setpoint.held(now, measured)

    def _look(self, now: float) -> None:
        for data, _ in self._inbox.take():
            try:
                names, reference, feedback = wire.read_controller_state(data)
                order = [names.index(name) for name in self._names]
            except (CommandError, ValueError):
                self._setpoint.forget()
            else:
                self._setpoint.hear(np.array(reference)[order], np.array(feedback)[order], self._looked_at)
        self._looked_at = now
