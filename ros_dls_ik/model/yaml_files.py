"""Reading YAML as people write it. Its size is checked on the way in, before anything is built from it."""

import math
import os
import re
from typing import Any

import yaml

from ..collector import without_collections
from ..errors import DescriptionError, brief
from .files import MAX_BYTES, read_text

_MOST_VALUES = 200_000  # not counting keys
_DEEPEST = 100
# Converting a number, in base 10 or YAML's base 60, takes time with the square of its length.
_ENDLESS_NUMBER = re.compile(r"[-+]?([\d_.]{1000}|([\d_]{1,1000}:){20})")


class _Loader(yaml.CSafeLoader):
    """Reads `1e-3` as a number, knows xacro's angle tags, and lets no repeated key hide another."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.YAMLError(f"key {brief(key.value)} appears twice, line {key.start_mark.line + 1}")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"^[-+]?((\d+\.?\d*|\.\d+)[eE][-+]?\d+|\.\d+)$"),
    list("-+0123456789."),
)
_Loader.add_constructor("tag:yaml.org,2002:python/tuple", _Loader.construct_yaml_seq)  # launch_ros writes lists so
_Loader.add_constructor("!degrees", lambda loader, node: math.radians(float(loader.construct_scalar(node))))
_Loader.add_constructor("!radians", lambda loader, node: float(loader.construct_scalar(node)))


def _check_size(text: str) -> None:
    """With every alias counted as what it stands for: aliases can make a small file an endless one."""
    values, characters = 0.0, 0
    anchors: dict[str | None, tuple[float, int, int]] = {}  # the values, characters and depth of each
    parents: list[list[Any]] = [[None, 0.0, 0, 0, 1.0]]  # anchor; the two counts at its start; depth; a child's worth
    for event in yaml.parse(text, _Loader):
        kind, parent = type(event), parents[-1]
        if kind is yaml.ScalarEvent:
            if (event.tag or not event.style) and _ENDLESS_NUMBER.match(event.value):
                raise yaml.YAMLError(f"a number is too long, line {event.start_mark.line + 1}")
            values, characters = values + parent[4], characters + len(event.value)
            anchors[event.anchor] = (0.0, len(event.value), 0)
        elif kind is yaml.AliasEvent:
            inside = anchors.get(event.anchor, (0.0, 0, 0))
            values, characters = values + parent[4] + inside[0], characters + inside[1]
            parent[3] = max(parent[3], inside[2])
        elif kind in (yaml.MappingStartEvent, yaml.SequenceStartEvent):
            values += parent[4]
            anchors[event.anchor] = (math.inf, 0, 0)  # until it ends, an alias to it would hold itself
            # Half of a mapping's children are keys.
            parents.append([event.anchor, values, characters, 0, 0.5 if kind is yaml.MappingStartEvent else 1.0])
        elif kind in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            anchor, values_before, characters_before, depth, _ = parents.pop()
            anchors[anchor] = (values - values_before, characters - characters_before, depth + 1)
            parents[-1][3] = max(parents[-1][3], depth + 1)
        if values > _MOST_VALUES or characters > MAX_BYTES:
            raise yaml.YAMLError(f"it holds more than {_MOST_VALUES} values or 16 MB of text")
        if len(parents) + parents[-1][3] > _DEEPEST:
            raise yaml.YAMLError(f"it is nested more than {_DEEPEST} deep")


@without_collections()
def read_yaml(path: str | os.PathLike[str]) -> Any:
    text = read_text(path)
    try:
        _check_size(text)
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, OverflowError, LookupError, AttributeError) as error:
        reason = " ".join(str(error).replace('in "<unicode string>",', "at").split())[:300]
        raise DescriptionError(f"{brief(os.fspath(path))} is not valid YAML: {reason}") from None
