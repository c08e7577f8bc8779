"""Reading text and XML files as people save them, and finding the package's own."""

import json
import os
import re
import stat
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from bs4.dammit import UnicodeDammit

from ..errors import DescriptionError, brief

MAX_BYTES = 16 * 2**20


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
    decoded = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252"])
    if decoded.unicode_markup and decoded.contains_replacement_characters:
        raise DescriptionError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252")
    return decoded.unicode_markup or ""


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
