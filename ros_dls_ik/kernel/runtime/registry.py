"""Lets compiled code call one of several modules by number, so that a new one takes only its name in a list."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

from .compiler import kernel


def by_number(package: str, modules: Sequence[str], name: str) -> Callable[[int, Any, Any], Any]:
    """A kernel that passes two arguments on to the kernel `name` of the module with a number."""
    first = getattr(importlib.import_module(f"{package}.{modules[0]}"), name)
    if len(modules) == 1:
        return kernel(lambda number, one, other: first(one, other))
    rest = by_number(package, modules[1:], name)
    return kernel(lambda number, one, other: first(one, other) if number == 0 else rest(number - 1, one, other))
