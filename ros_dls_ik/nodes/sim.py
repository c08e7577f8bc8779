"""`dls_sim`: a stand-in for a robot and its controllers."""

import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from ..control.plant import Plant
from ..errors import SettingError, real_vector, unknown
from ..model.chain import chain_joints
from ..model.poses import Matrix
from ..model.robot import Robot
from ..spec import like, setting
from . import wire
from .handles import LATCHED, RELIABLE, Inbox
from .joint_output import TOPICS, message_type
from .parameters import read_parameters
from .process import Process, run
from .robot_source import RobotParameters, load_robot
from .servo_parameters import ServoParameters


@dataclass(frozen=True, kw_only=True)
class SimParameters(RobotParameters):
    rate: float = setting(1000.0, float, "Joint states a second.", "Hz", 1.0, 20_000.0)
    output: str = like(ServoParameters, "output")
    joints: Sequence[str] = like(ServoParameters, "joints")
    servos: Sequence[str] = setting(("dls_servo",), [str], "The servo that drives it, or one for each tip.")
    start: Sequence[float] = setting((), [float], "The chain's first posture. Empty: home.")
    delay: float = setting(0.0, float, "Until a command arrives.", "s", 0.0, 10.0)
    lag: float = setting(0.0, float, "Time constant of the joints' response.", "s", 0.0, 10.0)
    noise: float = setting(0.0, float, "Standard deviation of the reported positions.", "rad", 0.0, 1.0)


class _Controller:
    """The joints that one servo drives."""

    def __init__(
        self, process: Process, parameters: SimParameters, servo: str, joints: Sequence[str], q: Matrix
    ) -> None:
        self._process, self._output, self._joints = process, parameters.output, list(joints)
        self._inbox = Inbox(process.node, message_type(self._output), f"{servo}/{TOPICS[self._output]}", RELIABLE)
        self.plant = Plant(q, parameters.delay, parameters.lag, parameters.noise)

    def _read(self, data: bytes) -> Sequence[float]:
        if self._output != "trajectory":
            return wire.read_array(data)
        message = deserialize_message(data, message_type(self._output))
        given = dict(zip(message.joint_names, message.points[-1].positions if message.points else (), strict=False))
        return [given[name] for name in self._joints if name in given]

    def take_command(self) -> None:
        for data, _ in self._inbox.take():
            values = np.array(self._read(data))
            if len(values) == len(self._joints) and np.isfinite(values).all():
                self.plant.command(values, self._output != "velocity")
            else:
                self._process.warn("command", f"ignored a command that is not {len(self._joints)} finite numbers")


def _joint_groups(robot: Robot, parameters: SimParameters) -> list[Sequence[str]]:
    for name in parameters.joints:
        if name not in robot._kinematics.sources:
            raise SettingError(f"joints: {unknown('joint', name, robot._kinematics.sources)}")
    if len(parameters.servos) == 1:
        return [parameters.joints or robot.joint_names]
    if len(parameters.servos) != len(robot.tips):
        raise SettingError(f"servos must name one servo, or one for each of the {len(robot.tips)} tips")
    return [chain_joints(robot._description, robot.base, [tip]) for tip in robot.tips]


def simulate(process: Process) -> None:
    node, parameters = process.node, read_parameters(process.node, SimParameters)
    robot = load_robot(process, parameters)
    names, q = list(robot._kinematics.sources), robot._kinematics.neutral.copy()
    q[: len(robot.home)] = real_vector(parameters.start or robot.home, len(robot.home), "start", SettingError)
    velocity, controllers = np.zeros_like(q), []
    for servo, joints in zip(parameters.servos, _joint_groups(robot, parameters), strict=True):
        indices = np.array([names.index(name) for name in joints])
        controllers.append((indices, _Controller(process, parameters, servo, joints, q[indices])))
    node.create_publisher(String, "robot_description", LATCHED).publish(String(data=robot._description.text))
    publisher = node.create_publisher(JointState, "joint_states", RELIABLE)
    before, between, after = wire.joint_state_envelope(names)

    with process.spinning():
        process.ready = True
        process.log.info(f"ready: simulating {robot!r}")
        period, due = 1.0 / parameters.rate, time.monotonic()
        last = due - period
        while not process.stopping:
            now = time.monotonic()
            for indices, controller in controllers:
                controller.take_command()
                controller.plant.advance(now - last)
                q[indices], velocity[indices] = controller.plant.measure(), controller.plant.velocity
            publisher.publish(wire.stamp(time.time_ns()) + before + q.tobytes() + between + velocity.tobytes() + after)
            last, due = now, due + period * (1 + int((now - due) / period))
            time.sleep(max(due - time.monotonic(), 0.0))


def main() -> int:
    return run("dls_sim", simulate)


if __name__ == "__main__":
    sys.exit(main())
