"""Reading ROS parameter files, and writing them in the narrow YAML that ROS itself reads.

ROS rejects `[0, 1.5]` for mixing types, `[x, y]` because `y` is true to it, and empty lists. It would also let a node's
own section beat a launch argument, and hand `/**` to nodes that refuse its keys.
"""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import yaml

from ..errors import SettingError, brief
from ..model.yaml_files import read_yaml

Parameters = dict[str, Any]
_MESH = re.compile(r"obstacles\..+\.file")
_KEY = "ros__parameters"
# ROS can carry neither a blank value nor an empty list. Their names travel in these groups, for the node to judge.
BLANK, EMPTY = "left_blank.", "left_empty."


class _QuotingDumper(yaml.CSafeDumper):
    """Quotes all text, so that a link named `1e3` stays a name."""

    def ignore_aliases(self, data: Any) -> bool:
        return True


_QuotingDumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"'))


def write_yaml(content: Any, prefix: str, folder: str | os.PathLike[str]) -> str:
    """To a new file, whose path is returned."""
    handle, path = tempfile.mkstemp(".yaml", prefix, folder)
    with open(handle, "w", encoding="utf-8") as stream:
        yaml.dump(content, stream, _QuotingDumper, width=-1, allow_unicode=True, sort_keys=False)
    return path


def of_one_type(value: Any) -> Any:
    if isinstance(value, list) and {type(item) for item in value} == {int, float}:
        return [float(item) for item in value]
    return value


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, list) and None in value)


def blank_refusal(name: str) -> str:
    return f"parameter {brief(name)} has a blank value; give it one, or delete it to get the default"


def _carried(name: str, value: Any) -> tuple[str, Any]:
    if _is_blank(value):
        return BLANK + name, True
    return (EMPTY + name, True) if value == [] else (name, of_one_type(value))


def write_parameters(sections: Mapping[str, Parameters], prefix: str, folder: str | os.PathLike[str]) -> list[str]:
    """The arguments that give a node these parameters, by the pattern of nodes that they are for."""
    content = {}
    for pattern, values in sections.items():
        if plain := dict(_carried(name, value) for name, value in values.items()):
            content[pattern] = {_KEY: plain}
    return ["--params-file", write_yaml(content, prefix, folder)] if content else []


def _flat(values: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if value and isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", [] if value == {} else value


def _with_meshes_found(values: Parameters, folder: str) -> Parameters:
    """A mesh that lies beside the file is that one, wherever the node is started."""
    paths = {name: os.path.join(folder, str(value)) for name, value in values.items() if _MESH.fullmatch(name)}
    return values | {name: path for name, path in paths.items() if os.path.isfile(path)}


def _matches(pattern: str, node: str) -> bool:
    wildcards = {"**": r"(/\w+)*", "*": r"/\w+"}
    parts = [wildcards.get(part, f"/{re.escape(part)}") for part in pattern.split("/") if part]
    return re.fullmatch("".join(parts), node) is not None


class ParameterFile:
    def __init__(self, path: str | os.PathLike[str] = "") -> None:
        """Without a path it is empty."""
        self._name = brief(os.fspath(path))
        self._inherited: list[tuple[str, Parameters]] = []
        self.sections: dict[str, Parameters] = {}
        for pattern, values in self._walk(read_yaml(path) or {}, "") if path else ():
            folder = os.path.dirname(os.path.abspath(os.path.expanduser(path)))
            self.sections.setdefault(pattern, {}).update(_with_meshes_found(values, folder))

    def _walk(self, content: Any, pattern: str) -> Iterator[tuple[str, Parameters]]:
        if not isinstance(content, Mapping) or (_KEY in content and not pattern):
            raise SettingError(f"{self._name} must hold a node's name, then '{_KEY}:', then the parameters")
        for key, inner in content.items():
            if key == _KEY and isinstance(inner, Mapping | None):
                yield pattern, dict(_flat(inner or {}))
            elif inner not in (None, []):
                yield from self._walk(inner, f"{pattern}/{str(key).strip('/')}")

    def inherit(self, entries: Iterable[tuple[str, Any] | str], known: Collection[str]) -> None:
        """Put beneath the file what a parent launch file sets for all its nodes: names with values, and files.

        That is meant for other packages too. So of what names no node, only the `known` names and groups are kept.
        """
        for entry in entries:
            if isinstance(entry, tuple):
                name, value = entry
                sections = {"/**": {name: list(value) if isinstance(value, tuple) else value}}
            else:
                sections = ParameterFile(entry).sections
            for pattern, section in sections.items():
                names = [name for name in section if name.partition(".")[0] in known or not pattern.endswith("*")]
                self._inherited.append((pattern, {name: section[name] for name in names}))

    def of(self, node: str, is_main: bool = False) -> Parameters:
        """For a node's full name. From sections that name no node, all but the main one take only the clock."""
        values: Parameters = {}
        for pattern, section in (*self._inherited, *self.sections.items()):
            if _matches(pattern, node):
                takes_all = is_main or not pattern.endswith("*")
                values |= {name: value for name, value in section.items() if takes_all or name == "use_sim_time"}
        for name, value in values.items():
            if _is_blank(value):
                raise SettingError(f"{self._name}: {blank_refusal(name)}")
        return values

    def require(self, *nodes: str) -> None:
        """Refuse a file that would be ignored, as one written for another namespace is."""
        if self.sections and not any(_matches(pattern, node) for pattern in self.sections for node in nodes):
            raise SettingError(f"{self._name} has no section for {nodes[0]}; `/**/NAME` suits every namespace")
