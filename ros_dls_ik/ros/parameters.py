"""ROS parameters from dataclasses of settings."""

import array
import contextlib
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import NameValidationException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.validate_full_topic_name import validate_full_topic_name

from ..errors import SettingError, brief, unknown
from ..spec import Checked, Spec, describe_values, specs
from .handles import given_parameters
from .parameter_file import BLANK, EMPTY, blank_refusal

_C = TypeVar("_C", bound=Checked)
# Parameters that ROS itself reads, or that launch files commonly hand to every node.
_FOREIGN = ("use_sim_time", "start_type_description_service", "qos_overrides", "robot_description")


def check_names(node: Node, *classes: type[Checked], groups: Collection[str] = ()) -> None:
    """Refuse a given parameter that has no value, or that no class declares and is not under one of the `groups`."""
    known = {name: getattr(cls, name) for cls in classes for name in specs(cls)}
    prefixes = tuple(f"{group}." for group in groups)
    for name in given_parameters(node):
        if name.startswith(BLANK):
            raise SettingError(blank_refusal(name.removeprefix(BLANK)))
        if name.startswith(EMPTY):
            name = name.removeprefix(EMPTY)
            if known.get(name, ()) != () or name.startswith((*prefixes, "use_sim_time")):
                raise SettingError(f"parameter {brief(name)} cannot be empty; give it a value, or delete it")
        elif name not in known and not name.startswith((*_FOREIGN, *prefixes)):
            raise SettingError(unknown("parameter", name, known))


def check_topic(node: Node, parameter: str, name: str) -> str:
    """The name of a topic or an action, if ROS takes it."""
    try:
        validate_full_topic_name(expand_topic_name(name, node.get_name(), node.get_namespace()))
    except (ValueError, NameValidationException):
        raise SettingError(f"{parameter}: {brief(name)} is not a valid name in ROS") from None
    return name


def from_ros(spec: Spec, value: Any) -> Any:
    if isinstance(spec.kind, list):
        return () if value is None else list(value) if isinstance(value, array.array) else value
    if spec.kind is float and isinstance(value, str):
        with contextlib.suppress(ValueError):
            return float(value)  # `ros2 param` sends inf and 1e-3 as text
    return value


def read_given(node: Node, cls: type[_C], defaults: Mapping[str, Any] | None = None) -> _C:
    """The class, filled from the command line and parameter files over `defaults`."""
    given = given_parameters(node)
    values = {name: from_ros(spec, given[name]) for name, spec in specs(cls).items() if name in given}
    return cls(**{**(defaults or {}), **values})


def declare(node: Node, values: Checked, live: Collection[str] = ()) -> None:
    """Show the values as parameters. Only the `live` ones can be set later."""
    for name, spec in specs(values).items():
        value = getattr(values, name)
        # Typed dynamically, so that 1000 may stand for 1000.0; `Spec.check` does the checking.
        descriptor = ParameterDescriptor(
            description=spec.text,
            additional_constraints=describe_values(spec),
            dynamic_typing=True,
            read_only=name not in live,
        )
        node.declare_parameter(
            name, list(value) if isinstance(value, tuple) else value, descriptor, ignore_override=True
        )


def read_parameters(node: Node, cls: type[_C], groups: Collection[str] = ()) -> _C:
    """All of it, for a node with one class of fixed parameters."""
    check_names(node, cls, groups=groups)
    values = read_given(node, cls)
    declare(node, values)
    return values


def group_of(node: Node, group: str) -> dict[str, Any]:
    """The given parameters named `group.something`, by that something."""
    prefix = f"{group}."
    return {name[len(prefix) :]: value for name, value in given_parameters(node).items() if name.startswith(prefix)}
