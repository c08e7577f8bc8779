"""Where a ROS package is, with or without ROS: for `package://` in a URDF and `$(find ...)` in xacro."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from ..errors import DescriptionError
from .files import parse_xml, read_text

HOW_TO_POINT = "source its workspace, or add its folder to ROS_PACKAGE_PATH"


def _search_path(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _declared_name(folder: Path) -> str | None:
    """The name in a folder's `package.xml`. A clone is often not named after its package."""
    try:
        return parse_xml(read_text(folder / "package.xml"), "package.xml").findtext("name", "").strip()
    except DescriptionError:
        return None


def find_package(name: str, folder: Path | None, holding: Sequence[str] = ()) -> Path | None:
    """A package's folder: on the ROS search paths, or else around `folder`, where the description lies.

    A folder that has one of the relative paths `holding` is preferred. On that evidence the description's own
    folder and its parent count too, whatever their names, as copied descriptions often lose their package.
    """
    above = [] if folder is None else [folder, *folder.parents]
    roots = [*_search_path("ROS_PACKAGE_PATH"), *above]
    named = [prefix / "share" / name for prefix in _search_path("AMENT_PREFIX_PATH")]
    for root in roots:
        named += [root, root / name] if name in (root.name, _declared_name(root)) else [root / name]
    proven = (place for place in named + above[:2] if any(os.path.isfile(place / path) for path in holding))
    return next(proven, None) or next(filter(os.path.isdir, named), None)


def find_mesh(uri: str, folder: Path | None) -> Path | None:
    """The file that a place in a package, a `file://` or a path relative to `folder` stands for, if it exists."""
    if in_package := re.fullmatch(r"(?:package://|(?:file://)?\$\(find +)([^/)]*)\)?/+(.*)", uri):
        name, path = in_package.groups()
        package = find_package(name, folder, [path])
        candidates = [package / path] if package else []
    else:
        path = uri.removeprefix("file://")
        candidates = [(folder or Path()) / name for name in (path, unquote(path))]
    return next(filter(os.path.isfile, candidates), None)
