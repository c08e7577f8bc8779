"""The functions that Python calls. They are compiled together, so that none can hold up a moving arm later."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from .batch import command_arms, step_arms
from .commands import accept, intervene
from .descent import descend
from .direct import accept_array, tick_at
from .maths.indexing import build_tree
from .route.plan import work_on
from .runtime.compiler import compiled, kernel_file
from .solve.damping import solve_formula
from .tick import tick


class Entries(NamedTuple):
    tick: Callable[..., Any]
    accept: Callable[..., Any]
    intervene: Callable[..., Any]
    descend: Callable[..., Any]
    solve_formula: Callable[..., Any]
    build_tree: Callable[..., Any]
    work_on: Callable[..., Any]
    command_arms: Callable[..., Any]
    step_arms: Callable[..., Any]
    accept_array: Callable[..., Any]
    tick_at: Callable[..., Any]


@functools.cache
def entries() -> Entries:
    functions: list[Callable[..., Any]] = [tick, accept, intervene, descend, solve_formula, build_tree, work_on]
    return Entries(*compiled([*functions, command_arms, step_arms, accept_array, tick_at], kernel_file()))
