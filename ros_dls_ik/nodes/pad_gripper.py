"""The part of `dls_teleop` that works a gripper: through the servo, or through a controller of the gripper's own."""

import math

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from ..apps.jaws import Jaws
from ..apps.mapping import GripperMapping
from ..control.supervision.goal_joint import GoalJoint
from ..errors import SettingError, brief, unknown
from ..ros.command_sender import STOPS
from ..ros.configuration import Configuration
from ..ros.gripper_client import GripperClient
from ..ros.handles import RELIABLE
from ..ros.joint_states import JointStates
from ..ros.process import Process

_STATE_AGE = 0.5  # s
_LONGEST_STEP = 0.05  # s; a late cycle must not make the setpoint leap


class PadGripper:
    def __init__(self, process: Process, servo: str, mapping: GripperMapping) -> None:
        self._process, self._mapping, self._jaws, node = process, mapping, Jaws(mapping), process.node
        self._states: JointStates | None = None
        self._last, self._stops_left = -math.inf, 0
        self._client: GripperClient | None = None
        if mapping.action:
            joint = GoalJoint(mapping.joint, *self._jaws.range)
            self._client = GripperClient(process, mapping.action, joint, mapping.effort)
        elif mapping.topic:
            self._publishers = [node.create_publisher(Float64MultiArray, mapping.topic, RELIABLE)]
        else:
            topics = (f"{servo}/operator_joint_cmds", f"{servo}/joint_cmds")
            self._publishers = [node.create_publisher(JointState, topic, RELIABLE) for topic in topics]

    def configure(self, configuration: Configuration) -> None:
        joint, others = self._mapping.joint, [name for name in configuration.joints if name not in configuration.limits]
        if not (self._mapping.topic or self._client) and joint not in others:
            remedy = "add it to the servo's `joints`, or give its controller's `topic` or `action`"
            raise SettingError(f"the mapping's gripper: {unknown('joint', joint, others)}; {remedy}")
        if self._states is None:
            self._states = JointStates(self._process.node, configuration.state_topic, [joint], 1)

    def update(self, opening: float, now: float) -> None:
        """Once a cycle. `opening` is from -1 to 1."""
        states, joint, measured = self._states, self._mapping.joint, math.nan
        if states is not None:
            states.take(now)
            measured = float(states.positions[0]) if now - states.oldest < _STATE_AGE else math.nan
        if opening and not math.isfinite(measured):
            self._process.warn("gripper", f"waiting for the state of joint {brief(joint)}")
        if self._client:
            self._work_action(self._client, opening, measured, now)
            return
        position = self._jaws.advance(opening, measured, min(now - self._last, _LONGEST_STEP))
        self._last = now
        if position is not None and self._mapping.topic:
            self._send(Float64MultiArray(data=[position]))
        elif position is not None:
            self._send(JointState(name=[joint], position=[position]))
            self._stops_left = STOPS
        elif self._stops_left:
            self._send(JointState(name=[joint], velocity=[0.0]))
            self._stops_left -= 1

    def finish(self) -> None:
        if self._client:
            self._client.finish()

    def _work_action(self, client: GripperClient, opening: float, measured: float, now: float) -> None:
        joint = client.joint
        if self._states and math.isfinite(measured):
            joint.hear(measured, self._states.oldest)
        joint.jog(opening * self._jaws.opening_speed, now)
        joint.update(now)
        client.update()

    def _send(self, message: object) -> None:
        for publisher in self._publishers:
            publisher.publish(message)
