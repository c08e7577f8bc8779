"""Between `launch` and the stacks: arguments in, actions out. Only launch files import this."""

import inspect
import re
import shlex
from collections.abc import Callable, Collection, Iterable
from typing import Any

import launch.logging
from launch.actions import DeclareLaunchArgument, GroupAction, IncludeLaunchDescription, OpaqueFunction
from launch.launch_description import LaunchDescription
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node
from launch_ros.utilities import make_namespace_absolute, prefix_namespace

from ..errors import SettingError, brief
from ..nodes.servo.parameters import ServoParameters
from ..ros.parameter_file import ParameterFile, Parameters
from ..ros.robot_source import RobotParameters
from ..spec import Spec, specs
from .programs import Program

_REFUSED = 2  # a node's exit code for bad input
_RESPAWN_DELAY = 1.0  # s, in which the watchdog stops the arm


def chosen(cls: Any, *names: str) -> dict[str, Spec]:
    return {name: specs(cls)[name] for name in names}


SERVO = {
    **chosen(RobotParameters, "robot", "tip", "base", "mobile", "home", "limits", "srdf", "xacro_args"),
    **chosen(ServoParameters, "output", "joints", "rate"),
}
CLOCK = {"use_sim_time": Spec(bool, "Follow `/clock`.")}
PLACE = {
    "namespace": Spec(str, "The namespace of every node."),
    "params_file": Spec(str, "A ROS parameter file. An argument that is given beats it; an empty one does not."),
}

Stack = Callable[[Any, str, ParameterFile], Iterable[Program]]  # from the context, the namespace and the parameters


def description(stack: Stack, known: Collection[str], *groups: dict[str, Spec]) -> Any:
    """A launch file with these arguments and those of `PLACE`. `known` are the parameters of the stack's main node.

    It works in a scope of its own, so that it leaves its parent's arguments as they were.
    """
    arguments = {name: spec for group in (*groups, PLACE) for name, spec in group.items()}
    steps = [
        OpaqueFunction(function=_keep_passed, args=[arguments]),
        *(_declared(name, spec) for name, spec in arguments.items()),
        OpaqueFunction(function=_start, args=[stack, known]),
    ]
    return LaunchDescription([GroupAction(steps)])


def _passed_names(context: Any) -> Collection[str]:
    """The arguments of the include that is being run. `ros2 launch` makes one of its command line.

    Launch pours the arguments of all files into one table, and has no call that tells them apart. But it visits an
    included file from within its visit to the include, so that action is on the call stack.
    """
    for frame in inspect.stack(context=0):
        for action in frame.frame.f_locals.values():
            if isinstance(action, IncludeLaunchDescription):
                names = (normalize_to_list_of_substitutions(name) for name, _ in action.launch_arguments)
                return [perform_substitutions(context, name) for name in names]
    return list(context.launch_configurations)  # a program runs the description itself, and has no parent


def _keep_passed(context: Any, arguments: Collection[str]) -> None:
    """A parent's own `output`, or an earlier include's `command_topic`, is not ours. All nodes share the clock."""
    passed, values = _passed_names(context), context.launch_configurations
    if others := [name for name in arguments if name not in (*passed, *CLOCK) and values.pop(name, "")]:
        launch.logging.get_logger("ros_dls_ik").warning(f"not passed to this include, so not used: {', '.join(others)}")


def _declared(name: str, spec: Spec) -> Any:
    """Its default is empty, so that the parameter file, and then the node, decides."""
    choices = ("true", "false", "True", "False") if spec.kind is bool else spec.choices
    text = spec.text + (f" In {spec.unit}." if spec.unit else "")
    text += " Separate several by spaces or commas." if spec.kind in ([str], [float]) else ""
    allowed = ["", *filter(None, choices)] if choices else None
    return DeclareLaunchArgument(name, default_value="", description=text, choices=allowed)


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


def log_folder() -> str:
    """Parameters are kept beside the launch's log, as a record of what ran."""
    return launch.logging.launch_config.log_dir


def _end_if_refused(event: Any, context: Any) -> None:
    """Any other exit leaves the rest running: the watchdog has to outlive a killed servo."""
    if event.returncode == _REFUSED and not context.is_shutdown:
        raise SettingError(f"{event.process_name} refused to start; its reason is above")


def _start(context: Any, stack: Stack, known: Collection[str]) -> list[Any]:
    values = context.launch_configurations
    pushed = prefix_namespace(values.get("ros_namespace"), values["namespace"] or None)
    namespace, file = make_namespace_absolute(pushed) or "/", ParameterFile(values["params_file"])
    # Taken out, or launch would hand every node the parent's parameters, and let them beat ours.
    file.inherit(values.pop("global_params", ()), (*known, *CLOCK))
    programs = [each.under(values.get("ros_remaps", ()), namespace) for each in stack(context, namespace, file)]
    return [
        Node(
            package=program.package,
            executable=program.executable,
            name=program.executable,
            namespace=program.namespace,
            ros_arguments=program.ros_arguments(log_folder()),
            output="screen",
            on_exit=_end_if_refused,
            respawn=program.respawns,
            respawn_delay=_RESPAWN_DELAY,
        )
        for program in programs
    ]
