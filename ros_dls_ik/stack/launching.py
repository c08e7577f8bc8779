"""Between `launch` and the stacks: arguments in, actions out. Only launch files import this."""

import re
import shlex
from collections.abc import Iterable, Sequence
from typing import Any

import launch.logging
from launch.actions import DeclareLaunchArgument
from launch_ros.actions import Node
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from ..errors import SettingError, brief
from ..nodes.servo.parameters import ServoParameters
from ..ros.parameter_file import ParameterFile, Parameters
from ..ros.robot_source import RobotParameters
from ..spec import Spec, specs
from .programs import Program

_REFUSED = 2  # a node's exit code for bad input


def chosen(cls: Any, *names: str) -> dict[str, Spec]:
    return {name: specs(cls)[name] for name in names}


SERVO = {
    **chosen(RobotParameters, "robot", "tip", "base", "home", "limits", "srdf", "xacro_args"),
    **chosen(ServoParameters, "output", "joints", "rate"),
}
CLOCK = {"use_sim_time": Spec(bool, "Follow `/clock`.")}
PLACE = {
    "namespace": Spec(str, "The namespace of every node."),
    "params_file": Spec(str, "A ROS parameter file. An argument that is given beats it; an empty one does not."),
}


def declare(*groups: dict[str, Spec]) -> list[Any]:
    """Every default is empty, so that the parameter file, and then the node, decides."""
    declared = []
    for name, spec in (item for group in groups for item in group.items()):
        choices = ("true", "false", "True", "False") if spec.kind is bool else spec.choices
        text = spec.text + (f" In {spec.unit}." if spec.unit else "")
        text += " Separate several by spaces or commas." if spec.kind in ([str], [float]) else ""
        declared.append(
            DeclareLaunchArgument(name, default_value="", description=text, choices=["", *choices] if choices else None)
        )
    return declared


def _value(name: str, kind: Any, text: str) -> Any:
    if isinstance(kind, list):
        words = shlex.split(re.sub(r"^\[(.*)\]$", r"\1", text.strip()).replace(",", " "))
        return [_value(name, kind[0], word) for word in words]
    return text.lower() == "true" if kind is bool else kind(text)


def given(context: Any, *groups: dict[str, Spec]) -> Parameters:
    """The arguments that are not empty, in their types."""
    values = {}
    for name, spec in (item for group in groups for item in group.items()):
        if text := context.launch_configurations[name]:
            try:
                # The value of a xacro argument may hold commas.
                values[name] = shlex.split(text) if name == "xacro_args" else _value(name, spec.kind, text)
            except ValueError as error:
                raise SettingError(f"cannot read the argument {name}:={brief(text)}: {error}") from None
            spec.check(name, values[name])
    return values


def place(context: Any) -> tuple[str, ParameterFile]:
    """The absolute namespace, within any that an including launch file has pushed, and the parameter file."""
    values = context.launch_configurations
    namespace = prefix_namespace(values.get("ros_namespace"), values["namespace"] or None)
    return make_namespace_absolute(namespace) or "/", ParameterFile(values["params_file"])


def log_folder() -> str:
    """Parameters are kept beside the launch's log, as a record of what ran."""
    return launch.logging.launch_config.log_dir


def _end_if_refused(event: Any, context: Any) -> None:
    """Any other exit leaves the rest running: the watchdog has to outlive a killed servo."""
    if event.returncode == _REFUSED and not context.is_shutdown:
        raise SettingError(f"{event.process_name} refused to start; its reason is above")


def actions(programs: Iterable[Program]) -> Sequence[Any]:
    return [
        Node(
            package=program.package,
            executable=program.executable,
            name=program.executable,
            namespace=program.namespace,
            ros_arguments=program.ros_arguments(log_folder()),
            output="screen",
            on_exit=_end_if_refused,
        )
        for program in programs
    ]
