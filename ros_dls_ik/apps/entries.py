"""What the package's own YAML files share: a version, known keys, and errors that say where."""

import contextlib
import os
from collections.abc import Collection, Iterator
from typing import Any

from ..errors import DlsError, SettingError, brief, unknown
from ..model.yaml_files import read_yaml


@contextlib.contextmanager
def inside(place: str) -> Iterator[None]:
    """Put `place` before the message of any refusal."""
    try:
        yield
    except DlsError as error:
        raise SettingError(f"{place}: {error}") from None


def entry(value: Any, keys: Collection[str]) -> dict[str, Any]:
    """`value`, if it is a mapping with no other keys."""
    if not isinstance(value, dict):
        raise SettingError(f"expected keys such as {', '.join(list(keys)[:3])}; got {brief(value)}")
    for key in value:
        if key not in keys:
            raise SettingError(unknown("key", key, keys))
    return value


@contextlib.contextmanager
def document(path: str | os.PathLike[str], *keys: Collection[str]) -> Iterator[dict[str, Any]]:
    """A file's keys other than `version`; `keys` are those of version 1, then what each later one adds.

    Refusals meanwhile name the file.
    """
    content, versions = read_yaml(path), range(1, len(keys) + 1)
    with inside(brief(os.fspath(path))):
        if not isinstance(content, dict) or "version" not in content:
            raise SettingError("the file must have `version: 1` at its top level")
        version = content.pop("version")
        if version not in versions or isinstance(version, bool):
            raise SettingError(f"version must be the number {' or '.join(map(str, versions))}, got {brief(version)}")
        for needed, added in enumerate(keys, 1):
            if needed > version and (early := content.keys() & added):
                raise SettingError(f"`{min(early)}` needs `version: {needed}`")
        yield entry(content, [key for added in keys for key in added])
