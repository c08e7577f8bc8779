"""A ROS parameter file, taken apart by node.

ROS would let a node's own section beat a launch argument, and hand `/**` to nodes that refuse its keys.
"""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..errors import SettingError, brief
from ..model.files import read_yaml

Parameters = dict[str, Any]
_KEY = "ros__parameters"


def _flat(values: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        elif value is not None:
            yield f"{prefix}{name}", value


def _matches(pattern: str, node: str) -> bool:
    wildcards = {"**": r"(/\w+)*", "*": r"/\w+"}
    parts = [wildcards.get(part, f"/{re.escape(part)}") for part in pattern.split("/") if part]
    return re.fullmatch("".join(parts), node) is not None


class ParameterFile:
    def __init__(self, path: str | os.PathLike[str] = "") -> None:
        """Without a path it is empty."""
        self._name = brief(os.fspath(path))
        self._sections = list(self._walk(read_yaml(path) or {}, "")) if path else []

    def _walk(self, content: Any, pattern: str) -> Iterator[tuple[str, Parameters]]:
        if not isinstance(content, Mapping) or (_KEY in content and not pattern):
            raise SettingError(f"{self._name} must hold a node's name, then '{_KEY}:', then the parameters")
        for key, inner in content.items():
            if key == _KEY and isinstance(inner, Mapping | None):
                yield pattern, dict(_flat(inner or {}))
            else:
                yield from self._walk(inner, f"{pattern}/{key}")

    def of(self, node: str, is_main: bool = False) -> Parameters:
        """For a node's full name. From sections that name no node, all but the main one take only the clock."""
        values: Parameters = {}
        for pattern, section in self._sections:
            if _matches(pattern, node):
                takes_all = is_main or not pattern.endswith("*")
                values |= {name: value for name, value in section.items() if takes_all or name == "use_sim_time"}
        return values

    def require(self, *nodes: str) -> None:
        """Refuse a file that would be ignored, as one written for another namespace is."""
        patterns = [pattern for pattern, _ in self._sections]
        if patterns and not any(_matches(pattern, node) for pattern in patterns for node in nodes):
            raise SettingError(f"{self._name} has no section for {nodes[0]}; `/**/NAME` suits every namespace")
