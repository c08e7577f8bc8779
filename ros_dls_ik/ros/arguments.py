"""Rewrites a node's command line, so that ROS can read the parameter files and lists that people write."""

import json
from collections.abc import Sequence

import yaml

from .parameter_file import ParameterFile, of_one_type, write_parameters


def _plain_assignment(assignment: str) -> str:
    name, separator, text = assignment.partition(":=[")
    try:
        value = yaml.safe_load("[" + text) if separator else None
        return f"{name}:={json.dumps(of_one_type(value), allow_nan=False, ensure_ascii=False)}" if value else assignment
    except (yaml.YAMLError, TypeError, ValueError):
        return assignment  # ROS will say what is wrong with it


def plain_arguments(arguments: Sequence[str], folder: str) -> list[str]:
    """The same command line, with parameter files replaced by copies in `folder`."""
    result: list[str] = []
    for before, argument in zip(["", *arguments], arguments, strict=False):
        if before == "--params-file":
            result[-1:] = write_parameters(ParameterFile(argument).sections, "parameters_", folder)
        else:
            result.append(_plain_assignment(argument) if before in ("-p", "--param") else argument)
    return result
