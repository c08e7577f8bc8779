"""The processes of a real robot's stack. Given parameters beat the parameter file's."""

import os
import posixpath
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..control.settings import Settings
from ..model.robot import is_text
from ..nodes.servo.parameters import ServoParameters
from ..ros.base_output import TOPIC as BASE_TOPIC
from ..ros.joint_output import TOPICS
from ..ros.parameter_file import ParameterFile, Parameters, write_parameters
from ..ros.robot_source import RobotParameters
from ..spec import specs

SERVO_NAMES = (*specs(RobotParameters), *specs(ServoParameters), *specs(Settings), "obstacles")
_PATHS = ("robot", "limits", "srdf", "waypoints", "mapping")
# What can publish Joy messages: its package, executable and topic.
DRIVERS = {
    "game_controller": ("joy", "game_controller_node", "joy"),
    "joy": ("joy", "joy_node", "joy"),
    "spacenav": ("spacenav", "spacenav_node", "spacenav/joy"),
    "sdl": ("ros_dls_ik", "dls_pad", "joy"),
}
_DISCOVERY = 10.0  # s
_DRIVER_OF = {"game_controller": "game_controller", "spacemouse": "spacenav"}


class Program(NamedTuple):
    executable: str  # and the name of its node
    namespace: str  # absolute
    parameters: Parameters
    remappings: Mapping[str, str] = {}
    package: str = "ros_dls_ik"
    respawns: bool = False  # under launch

    @property
    def node(self) -> str:
        return posixpath.join(self.namespace, self.executable)

    def under(self, rules: Sequence[tuple[str, str]], namespace: str) -> "Program":
        """With its remappings led on by a parent launch file's, which are for nodes in `namespace`.

        ROS applies one rule to a name. Without this, a servo would command the topic that it was given, while its
        watchdog and its controller went where the parent sends that topic.
        """

        def absolute(name: str) -> str:
            return name if name.startswith("~") else posixpath.join(namespace, name)

        moved = {absolute(old): absolute(new) for old, new in reversed(rules)}  # the first rule wins
        return self._replace(remappings={old: moved.get(absolute(new), new) for old, new in self.remappings.items()})

    def ros_arguments(self, folder: str | os.PathLike[str]) -> list[str]:
        """Its parameters, written to a new file in `folder`, and its remappings."""
        arguments = [word for pair in self.remappings.items() for word in ("-r", ":=".join(pair))]
        return arguments + write_parameters({"/**": self.parameters}, f"{self.executable}_", folder)


def program(
    executable: str,
    namespace: str,
    file: ParameterFile,
    given: Parameters,
    defaults: Parameters | None = None,
    is_main: bool = False,
) -> Program:
    values = (defaults or {}) | file.of(posixpath.join(namespace, executable), is_main) | given
    for name in _PATHS:
        path = values.get(name)
        # A bare word may be a preset, and the node says best what is wrong with it.
        if isinstance(path, str) and set(path) & set("./") and not is_text(path):
            values[name] = os.path.abspath(os.path.expanduser(path))
    return Program(executable, namespace, values)


def _clock_of(main: Program) -> Parameters:
    return {name: value for name, value in main.parameters.items() if name == "use_sim_time"}


def guarded(servo: Program, file: ParameterFile) -> list[Program]:
    """The servo and its watchdog, which learns all else from the servo.

    Discovery can take seconds. Under a watchdog of its own, a respawned servo would move without its pause and scene.
    """
    servo = servo._replace(parameters={"watchdog_wait": _DISCOVERY} | servo.parameters)
    return [servo, program("dls_watchdog", servo.namespace, file, _clock_of(servo))]


def servo_stack(
    namespace: str,
    file: ParameterFile,
    given: Parameters,
    command_topic: str = "",
    state_topic: str = "",
    respawn: bool = False,
    wrench_topic: str = "",
    odom_topic: str = "",
    base_command_topic: str = "",
) -> list[Program]:
    servo = program("dls_servo", namespace, file, given, is_main=True)
    file.require(servo.node)
    output = ServoParameters(output=servo.parameters.get("output", ServoParameters.output)).output
    topics = {f"~/{TOPICS[output]}": command_topic, "joint_states": state_topic, "~/wrench": wrench_topic}
    topics |= {"odom": odom_topic, f"~/{BASE_TOPIC}": base_command_topic}
    remappings = {name: topic for name, topic in topics.items() if topic}
    return guarded(servo._replace(remappings=remappings, respawns=respawn), file)


def teleop_stack(
    namespace: str, file: ParameterFile, given: Parameters, driver: str = "", joy_topic: str = "", is_main: bool = True
) -> list[Program]:
    """`driver` is one of `DRIVERS`, or "none"; by default the one whose layout the mapping expects."""
    teleop = program("dls_teleop", namespace, file, given, is_main=is_main)
    driver = driver or _DRIVER_OF.get(str(teleop.parameters.get("mapping", "game_controller")), "joy")
    if driver == "none":
        return [teleop._replace(remappings={"joy": joy_topic} if joy_topic else {})]
    package, executable, topic = DRIVERS[driver]
    reader = program(executable, namespace, file, _clock_of(teleop))
    # The driver comes first: if its package is missing, launch abandons whatever it has just started.
    return [
        reader._replace(package=package, remappings={topic: joy_topic or topic}),
        teleop._replace(remappings={"joy": joy_topic or topic}),
    ]
