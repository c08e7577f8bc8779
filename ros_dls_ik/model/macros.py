"""Xacro: telling it from plain XML, and expanding it."""

import os
import re
import threading
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from ..errors import DescriptionError, brief
from .files import parse_xml, read_text, without_declaration
from .packages import HOW_TO_POINT, find_package

_PREFIX = "xacro:"
# Xacro's own tags. Any other is the call of a macro, which only one of these could have defined.
_DIRECTIVES = {"arg", "attribute", "call", "element", "if", "include", "insert_block", "macro", "property", "unless"}
_EXPANDING = threading.Lock()  # xacro keeps its state in globals


def macro_tags(root: Element) -> list[str]:
    return sorted({element.tag for element in root.iter() if element.tag.startswith(_PREFIX)})


def is_xacro(root: Element) -> bool:
    """False for plain XML, also with calls of macros left over from an expansion."""
    return any(tag.removeprefix(_PREFIX) in _DIRECTIVES for tag in macro_tags(root))


def _expand(text: str, path: Path, arguments: Mapping[str, object]) -> str:
    import xacro.substitution_args  # slow to import, and most starts do without

    missing: list[str] = []

    def find(package: str) -> str:
        used = re.findall(rf"""\$\(find +{re.escape(package)} *\)/([^"'<\s]+)""", text)
        found = find_package(package, path.parent, used)
        if found is None:
            missing.append(package)
            raise LookupError(package)
        return os.path.abspath(found)

    mappings = {key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in arguments.items()}
    substitutions = xacro.substitution_args
    with _EXPANDING:
        # Xacro has no hook for this, and its own `find` needs ROS and knows only installed packages.
        own_find, substitutions._eval_find = substitutions._eval_find, find  # noqa: SLF001
        try:
            xacro.init_stacks(str(path))
            document = xacro.parse(without_declaration(text))
            xacro.process_doc(document, mappings=mappings)
        except Exception as error:  # the file's own expressions can raise anything
            reason = " ".join(str(error).split())[:400]
            if missing:
                reason = f"package {brief(missing[-1])} was not found; {HOW_TO_POINT}"
            elif unset := re.match(r"Undefined substitution argument (\S+)", reason):
                reason = f"it needs the argument {brief(unset[1])}; give it as NAME:=VALUE in --xacro-arg or xacro_args"
            raise DescriptionError(f"xacro failed on {brief(str(path))}: {reason}") from None
        finally:
            substitutions._eval_find = own_find  # noqa: SLF001
    return document.toxml()


def read_expanded(file: str | os.PathLike[str], xacro_args: Mapping[str, object]) -> tuple[str, Path]:
    """An XML file's text, expanded if it is xacro, and its folder."""
    text, path = read_text(file), Path(os.path.abspath(os.path.expanduser(file)))
    if is_xacro(parse_xml(text, brief(os.fspath(file)))) or path.suffix.lower() == ".xacro":
        text = _expand(text, path, xacro_args)
    return text, path.parent
