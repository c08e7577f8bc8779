"""Rewrites parameter files and lists into the narrow YAML that ROS reads.

ROS rejects `[0, 1.5]` for mixing types, `[x, y]` because `y` is true to it, and empty lists.
"""

import json
import math
import os
from collections.abc import Sequence
from typing import Any

import yaml

from ..errors import SettingError, brief
from ..model.files import read_yaml


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items() if item not in ([], {}, None)}
    if isinstance(value, list) and {type(item) for item in value} == {int, float}:
        return [float(item) for item in value]
    return value


class QuotingDumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


QuotingDumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"'))


def _plain_file(path: str, copy: str) -> str:
    content = read_yaml(path) or {}
    if not isinstance(content, dict) or (content and "ros__parameters" not in repr(content)):
        raise SettingError(f"{brief(path)} must hold a node's name, then 'ros__parameters:', then the parameters")
    with open(copy, "w", encoding="utf-8") as stream:
        yaml.dump(_plain(content), stream, QuotingDumper, width=math.inf, allow_unicode=True, sort_keys=False)
    return copy


def _plain_assignment(assignment: str) -> str:
    name, separator, text = assignment.partition(":=[")
    try:
        value = yaml.safe_load("[" + text) if separator else None
        return f"{name}:={json.dumps(_plain(value), allow_nan=False, ensure_ascii=False)}" if value else assignment
    except (yaml.YAMLError, TypeError, ValueError):
        return assignment  # ROS will say what is wrong with it


def plain_arguments(arguments: Sequence[str], folder: str) -> list[str]:
    """The same command line, with parameter files replaced by copies in `folder`."""
    result = list(arguments)
    for index, flag in enumerate(arguments[:-1], start=1):
        if flag == "--params-file":
            result[index] = _plain_file(arguments[index], os.path.join(folder, f"{index}.yaml"))
        elif flag in ("-p", "--param"):
            result[index] = _plain_assignment(arguments[index])
    return result
