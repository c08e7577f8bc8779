"""`dls_sim`: a stand-in for a robot and its controllers."""

import contextlib
import importlib.util
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import rclpy
from geometry_msgs.msg import WrenchStamped
from lifecycle_msgs.msg import State, TransitionEvent
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool

from ..apps.controllers import ForwardController, TrajectoryController
from ..apps.plant import Plant
from ..errors import CommandError, SettingError, brief, real_vector, unknown
from ..model.chain import chain_joints
from ..model.poses import Matrix
from ..model.robot import Robot
from ..ros import wire
from ..ros.handles import LATCHED, RELIABLE, Inbox
from ..ros.joint_output import TOPICS, message_type
from ..ros.mobile_states import robot_states
from ..ros.parameters import read_parameters
from ..ros.process import Process, run
from ..ros.robot_source import RobotParameters, load_robot
from ..spec import like, setting
from .servo.parameters import ServoParameters
from .sim_base import BaseParameters, SimBase

if TYPE_CHECKING:
    from ..apps.physics import Physics

_LABELS = {True: "active", False: "inactive"}
_LISTENING = 0.5  # s


@dataclass(frozen=True, kw_only=True)
class SimParameters(BaseParameters, RobotParameters):
    rate: float = setting(1000.0, float, "Joint states a second.", "Hz", 1.0, 20_000.0)
    output: str = like(ServoParameters, "output")
    joints: Sequence[str] = setting((), [str], "Its controller's, in that order. Empty: the chain's.")
    servos: Sequence[str] = setting(("dls_servo",), [str], "The servo that drives it, or one for each tip.")
    start: Sequence[float] = setting((), [float], "The chain's first posture. Empty: home.")
    physics: bool = setting(True, bool, "Run an MJCF in MuJoCo, where that is installed.")
    delay: float = setting(0.0, float, "Until a command arrives.", "s", 0.0, 10.0)
    lag: float = setting(0.0, float, "Time constant of the joints' response.", "s", 0.0, 10.0)
    noise: float = setting(0.0, float, "Standard deviation of the reported positions.", "rad", 0.0, 1.0)
    backlash: float = setting(0.0, float, "Play between each motor and its link.", "rad", 0.0, 1.0)
    resolution: float = setting(0.0, float, "The encoders' step.", "rad", 0.0, 1.0)
    stops_when_deactivated: bool = setting(
        False, bool, "Zero the velocities then, as `JointGroupVelocityController` does."
    )
    interface: str = setting(
        "position", str, "What the trajectory controller commands.", choices=("position", "velocity")
    )
    interpolate_from_desired_state: bool = setting(True, bool, "The trajectory controller's parameter of this name.")
    ff_velocity_scale: float = setting(1.0, float, "Likewise, on a velocity interface.", "", 0.0, 10.0)
    p_gain: float = setting(10.0, float, "Likewise its gain `p`.", "1/s", 0.0, 1e4)


class _Drive:
    """The joints that one servo drives, and their controller. As in ros2_control, that is a node of its own."""

    def __init__(
        self, process: Process, parameters: SimParameters, name: str, servo: str, joints: Sequence[str], q: Matrix
    ) -> None:
        self._process, self.name, self._joints, output = process, name, list(joints), parameters.output
        context, namespace = process.node.context, process.node.get_namespace()
        node = rclpy.create_node(name, context=context, namespace=namespace, use_global_arguments=False)
        process.companions.append(node)
        node.declare_parameter("joints", self._joints)
        if output == "trajectory":
            node.declare_parameter("command_interfaces", [parameters.interface])
        else:
            node.declare_parameter("interface_name", output)
        self._events = node.create_publisher(TransitionEvent, "~/transition_event", RELIABLE)
        topic = process.node.resolve_topic_name(f"{servo}/{TOPICS[output]}")
        self._inbox, self.is_active = Inbox(node, message_type(output), topic, RELIABLE), True
        self.plant = Plant(
            q, parameters.delay, parameters.lag, parameters.noise, 0, parameters.backlash, parameters.resolution
        )
        self._controller: ForwardController | TrajectoryController
        if output == "trajectory":
            tuning = (parameters.interpolate_from_desired_state, parameters.ff_velocity_scale, parameters.p_gain)
            self._controller = TrajectoryController(self.plant, parameters.interface, 1.0 / parameters.rate, *tuning)
        else:
            self._controller = ForwardController(self.plant, output, parameters.stops_when_deactivated)

    def _receive(self, data: bytes) -> None:
        if isinstance(self._controller, ForwardController):
            self._controller.receive(wire.read_array(data))
            return
        names, times, points = wire.read_trajectory(data)
        if sorted(names) != sorted(self._joints) or any(len(point) != len(names) for point in points):
            raise CommandError("it does not have positions for just the controller's joints")
        self._controller.receive(times, [[point[names.index(name)] for name in self._joints] for point in points])

    def update(self, seconds: float, active: bool) -> None:
        for data, _ in self._inbox.take():
            try:
                self._receive(data)
            except CommandError as error:
                self._process.warn("command", f"ignored a command: {error}")
        self._controller.switch(active)
        if active != self.is_active:
            self.is_active, state = active, State.PRIMARY_STATE_ACTIVE if active else State.PRIMARY_STATE_INACTIVE
            self._events.publish(TransitionEvent(goal_state=State(id=state, label=_LABELS[active])))
        self._controller.update(seconds)


def _play_manager(process: Process, drives: Sequence[_Drive]) -> None:
    """Where its message types are installed."""
    with contextlib.suppress(ImportError):
        from controller_manager_msgs.msg import ControllerState
        from controller_manager_msgs.srv import ListControllers

        def on_list(_: Any, response: Any) -> Any:
            response.controller = [ControllerState(name=each.name, state=_LABELS[each.is_active]) for each in drives]
            return response

        process.node.create_service(ListControllers, "~/list_controllers", on_list)


def _joint_groups(robot: Robot, parameters: SimParameters) -> list[Sequence[str]]:
    for name in parameters.joints:
        if name not in robot.model.kinematics.sources:
            raise SettingError(f"joints: {unknown('joint', name, robot.model.kinematics.sources)}")
    if len(parameters.servos) == 1:
        return [parameters.joints or robot.joint_names[robot.model.base_count :]]
    if robot.mobile:
        raise SettingError("servos must name one servo, as only one can drive the mobile base")
    if len(parameters.servos) != len(robot.tips):
        raise SettingError(f"servos must name one servo, or one for each of the {len(robot.tips)} tips")
    return [chain_joints(robot.model.description, robot.base, [tip]) for tip in robot.tips]


def _refuse_company(process: Process, robot: Robot) -> None:
    """Whatever is to drive the simulation would drive a real robot of the same names too."""
    joints = robot.joint_names
    states = robot_states(process.node, "joint_states", joints, len(joints), robot, "odom")
    process.machine.sleep(_LISTENING)
    states.take(0.0)
    states.close()
    if taken := [name for name, position in zip(joints, states.positions, strict=True) if not np.isnan(position)]:
        advice = "if that is a real robot, choose another ROS_DOMAIN_ID"
        topics = f"{states.topic} or odom" if robot.mobile else states.topic
        raise SettingError(f"something else reports joint {brief(taken[0])} on {topics}: {advice}")


def _start_physics(
    process: Process, parameters: SimParameters, robot: Robot, q: Matrix, driven: Sequence[str]
) -> "Physics | None":
    if not (parameters.physics and robot.model.description.mjcf):
        return None
    if not importlib.util.find_spec("mujoco"):
        process.log.info("the joints are ideal: pip install 'ros_dls_ik[mujoco]' adds the MJCF's physics")
        return None
    from ..apps.physics import Physics

    interface = parameters.interface if parameters.output == "trajectory" else parameters.output
    physics = Physics(robot, q, driven, by_position=interface == "position")
    process.log.info("MuJoCo runs the MJCF's physics")
    return physics


def simulate(process: Process) -> None:
    node, machine, parameters = process.node, process.machine, read_parameters(process.node, SimParameters)
    robot = load_robot(process, parameters)
    _refuse_company(process, robot)
    names, q = list(robot.model.kinematics.sources), robot.model.kinematics.neutral.copy()
    q[:] = [robot.model.description.notes.home.get(name, neutral) for name, neutral in zip(names, q, strict=True)]
    q[: len(robot.home)] = real_vector(parameters.start or robot.home, len(robot.home), "start", SettingError)
    velocity, groups = np.zeros_like(q), _joint_groups(robot, parameters)
    physics = _start_physics(process, parameters, robot, q, [name for joints in groups for name in joints])
    drives: list[tuple[np.ndarray, _Drive]] = []
    for servo, joints in zip(parameters.servos, groups, strict=True):
        indices = np.array([names.index(name) for name in joints])
        controller = f"{node.get_name()}_controller{len(drives) or ''}"
        drives.append((indices, _Drive(process, parameters, controller, servo, joints, q[indices])))
    _play_manager(process, [drive for _, drive in drives])
    node.create_publisher(String, "robot_description", LATCHED).publish(String(data=robot.model.description.text))
    publisher = node.create_publisher(JointState, "joint_states", RELIABLE)
    wheeled = slice(robot.model.base_count)
    base = SimBase(process, parameters, robot, parameters.servos[0], q[wheeled]) if robot.mobile else None
    told = slice(wheeled.stop if base and base.odom else 0, None)
    before, between, after = wire.joint_state_envelope(names[told])
    sensors = [  # named as the servo's inputs are
        (node.create_publisher(WrenchStamped, f"~/wrench_{tip}" if tip > 1 else "~/wrench", RELIABLE), wire.frame(link))
        for tip, link in enumerate(physics.wrench_frames if physics else (), 1)
    ]
    active = True

    def on_activate(request: Any, response: Any) -> Any:
        nonlocal active
        active, response.success = request.data, True
        return response

    node.create_service(SetBool, "~/activate_controller", on_activate)

    with process.spinning():
        process.ready = True
        process.log.info(f"ready: simulating {robot!r}")
        period, due = 1.0 / parameters.rate, machine.monotonic()
        last = due - period
        while not process.stopping:
            now = machine.monotonic()
            for indices, drive in drives:
                drive.update(now - last, active)
                q[indices], velocity[indices] = drive.plant.q, drive.plant.velocity
            if physics:  # the ideal joints are then the drives' setpoints
                physics.advance(now - last, q, velocity)
            measured, speeds = (physics.q.copy(), physics.velocity) if physics else (q.copy(), velocity)
            for indices, drive in drives:
                measured[indices] = drive.plant.read(measured[indices])
            stamp = wire.stamp(nanoseconds := machine.time_ns())
            if base:
                place = base.wheels.place
                base.update(now - last, nanoseconds)
                measured[wheeled], speeds[wheeled] = base.wheels.place, (base.wheels.place - place) / (now - last)
            publisher.publish(stamp + before + measured[told].tobytes() + between + speeds[told].tobytes() + after)
            if physics:
                for (sensor, frame), wrench in zip(sensors, physics.wrenches(), strict=True):
                    sensor.publish(stamp + frame + wrench.tobytes())
            last, due = now, due + period * (1 + int((now - due) / period))
            machine.sleep(max(due - machine.monotonic(), 0.0))


def main() -> int:
    return run("dls_sim", simulate)


if __name__ == "__main__":
    sys.exit(main())
