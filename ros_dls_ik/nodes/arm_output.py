"""What the servo sends to the controller, and the heartbeat that tells the watchdog about it."""

import time

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Bool

from ..control.servo import Servo
from ..control.setpoint import Setpoint, trajectory_span
from ..errors import SettingError, brief, unknown
from ..kernel.status import NOT_FOLLOWING
from ..kernel.tick import HOLDOFF
from ..model.poses import Matrix
from . import wire
from .handles import RELIABLE
from .joint_output import TOPICS, JointOutput
from .servo_parameters import ServoParameters

_STOP_REPEATED = 0.2  # s
_HEARTBEAT = 0.02  # s


def output_joints(servo: Servo, parameters: ServoParameters) -> list[str]:
    """The controller's joints: the chain's in any order, and perhaps others, which are held still."""
    robot, joints = servo.robot, list(parameters.joints or servo.robot.joint_names)
    for name in joints:
        if name not in robot._kinematics.sources:
            raise SettingError(f"joints: {unknown('joint', name, robot._kinematics.sources)}")
        if joints.count(name) > 1:
            raise SettingError(f"joints names {brief(name)} twice")
    for name in robot.joint_names:
        if name not in joints:
            raise SettingError(f"joints lacks {brief(name)}, which moves the tip")
    return joints


class ArmOutput:
    """Sends on every tick while the arm moves, repeats the stop, then leaves the controller to others.

    `names` are the joints whose states it needs: the chain's, then any others that it must hold in place.
    """

    def __init__(self, node: Node, servo: Servo, parameters: ServoParameters) -> None:
        self._arm, self.joints, chain = servo._arm, output_joints(servo, parameters), servo.robot.joint_names
        topic, span = f"~/{TOPICS[parameters.output]}", trajectory_span(servo.period)
        self._output = JointOutput(node, parameters.output, topic, self.joints, span)
        self._servo, self._is_trajectory = servo, parameters.output == "trajectory"
        self._heartbeat = node.create_publisher(Bool, "~/heartbeat", RELIABLE)
        self.topic: str = self._output.publisher.topic_name
        self._setpoint = None if parameters.output == "velocity" else Setpoint(servo)
        padded = [*chain, *(name for name in self.joints if name not in chain)]
        self.names = padded if self._setpoint else chain
        self._values, self._count = np.zeros(len(padded)), len(chain)
        self._order = None if self.joints == chain else np.array([padded.index(name) for name in self.joints])
        self._repeats, self._repeats_left = max(3, round(_STOP_REPEATED / servo.period)), 0
        self.beaten_at, self._said_moving = time.monotonic(), False

    @property
    def is_silent(self) -> bool:
        return self._repeats_left == 0

    def beat(self, now: float) -> None:
        moving = self._repeats_left > 0
        if moving != self._said_moving or now - self.beaten_at >= _HEARTBEAT:
            self._heartbeat.publish(wire.boolean(moving))
            self.beaten_at, self._said_moving = now, moving

    def let_go(self) -> None:
        """After a stall. The controller holds a position that may be the watchdog's, so send none of our own."""
        if self._setpoint and not self.is_silent:
            self._repeats_left = 0
            self._setpoint.suspend(np.full(self._count, np.inf))

    def _integrate(self, setpoint: Setpoint) -> None:
        arm, measured = self._arm, self._arm.observer.measured
        if self._is_trajectory:
            setpoint.catch_up(arm.observer.elapsed)
        if arm.lasting & NOT_FOLLOWING:
            if not setpoint.withdraw(measured):
                self._repeats_left = self._repeats
        elif not setpoint.advance(measured, arm.velocity) or (self.is_silent and not setpoint.is_followed(measured)):
            self._servo._abort(NOT_FOLLOWING, holdoff=HOLDOFF)
            self._repeats_left = self._repeats
        if self.is_silent:
            setpoint.suspend(measured)

    def _in_order(self, values: Matrix) -> Matrix:
        if self._order is None:
            return values
        self._values[: self._count] = values
        return self._values[self._order]

    def send(self, positions: Matrix, now: float) -> None:
        arm, setpoint = self._arm, self._setpoint
        if not arm.resting:
            starting, self._repeats_left = self._repeats_left == 0, self._repeats
            if starting:
                self.beat(now)  # the watchdog must know before anything moves
                if setpoint:
                    setpoint.resume(arm.observer.measured)
                    self._values[:] = positions[: len(self._values)]
        elif arm.observer.runs_on and not setpoint:
            self._repeats_left = self._repeats  # a controller that comes back writes nothing until it is sent something
        elif self._repeats_left == 0:
            return
        else:
            self._repeats_left -= 1
        if setpoint is None:
            self._output.send(self._in_order(arm.velocity))
            return
        self._integrate(setpoint)
        self._output.send(*map(self._in_order, setpoint.trajectory() if self._is_trajectory else [setpoint.position]))
