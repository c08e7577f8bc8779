"""Reading text, YAML and XML files as people save them, and finding the package's own."""

import codecs
import math
import os
import re
import stat
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import yaml

from ..errors import DescriptionError, brief

MAX_BYTES = 16 * 2**20
_MAX_YAML_VALUES = 200_000
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def share_folder() -> Path:
    """Where `config/` and `urdf/` are: in the source tree, or under the prefix of a pip or colcon install."""
    parents = Path(__file__).resolve().parents
    for folder in (parents[2], *(parent / "share" / "ros_dls_ik" for parent in parents)):
        if (folder / "urdf" / "panda.urdf").is_file():
            return folder
    raise DescriptionError("the package's data files (share/ros_dls_ik) are missing; reinstall it")


def read_text(path: str | os.PathLike[str]) -> str:
    name = brief(os.fspath(path))
    try:
        file = Path(os.path.expanduser(path))
        if not stat.S_ISREG(file.stat().st_mode):
            raise DescriptionError(f"{name} is not a regular file")
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise DescriptionError(f"cannot read {name}: {getattr(error, 'strerror', error)}") from None
    if len(data) > MAX_BYTES:
        raise DescriptionError(f"{name} is larger than 16 MB")
    encodings = [encoding for mark, encoding in _MARKS if data.startswith(mark)][:1]
    if not encodings and b"\0" in data[:2]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    for encoding in encodings or ["utf-8", "cp1252"]:
        try:
            return data.decode(encoding)
        except UnicodeDecodeError:
            continue
    raise DescriptionError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252")


def without_declaration(text: str) -> str:
    """Drop what only concerns bytes: the mark and the XML declaration. Line numbers stay."""
    return re.sub(r"^(\s*)<\?xml\s[^>]*\?>", r"\1", text.lstrip("\ufeff"), count=1)


def parse_xml(text: str, origin: str) -> Element:
    """Parse without namespaces, as urdfdom does: real descriptions use prefixes that they never declare."""

    def refuse_entity(name: str, *_: Any) -> None:
        raise DescriptionError(f"{origin} declares the XML entity {brief(name)}; entities are not expanded")

    if len(text) > MAX_BYTES:
        raise DescriptionError(f"{origin} is larger than 16 MB")
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(without_declaration(text), True)
    except (expat.ExpatError, UnicodeError) as error:
        raise DescriptionError(f"{origin} is not well-formed XML: {error}") from None
    return builder.close()


class _Loader(yaml.SafeLoader):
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


def _check_size(root: Any) -> None:
    """Aliases can make a small file stand for an endless one."""
    pending, count = [root], 0
    while pending:
        node, count = pending.pop(), count + 1
        if count + len(pending) > _MAX_YAML_VALUES:
            raise yaml.YAMLError(f"it holds more than {_MAX_YAML_VALUES} values")
        if isinstance(node, yaml.MappingNode):
            pending.extend(value for _, value in node.value)
        elif isinstance(node, yaml.SequenceNode):
            pending.extend(node.value)


def read_yaml(path: str | os.PathLike[str]) -> Any:
    text = read_text(path)
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        _check_size(root)
        return root and loader.construct_document(root)
    except (yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError) as error:
        reason = " ".join(str(error).replace('in "<unicode string>",', "at").split())[:300]
        raise DescriptionError(f"{brief(os.fspath(path))} is not valid YAML: {reason}") from None
