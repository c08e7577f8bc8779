"""How kernels are compiled and announced."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event

from .cache import cache_folder, verified

_log = logging.getLogger("ros_dls_ik")
_F = TypeVar("_F", bound=Callable[..., Any])

# Without Numba's runtime a kernel cannot allocate, and pays for no reference counts.
# The fast-math flags leave NaN and infinity their meaning.
_OPTIONS = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"contract", "nsz"},
    "no_cfunc_wrapper": True,
}


def kernel(function: _F) -> _F:
    """Mark a function that only compiled code calls."""
    return numba.njit(function, no_cpython_wrapper=True, **_OPTIONS)


def stage(function: _F) -> _F:
    """Mark a kernel with one caller and many callees. Merged into its caller, they are optimised once less."""
    return numba.njit(function, inline="always", **_OPTIONS)


def inlined(function: _F) -> _F:
    """Mark a kernel of an innermost loop, where a call would cost as much as its work."""
    return numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


def kernel_folder() -> Path | None:
    """Where compiled code is kept, if anywhere."""
    return cache_folder(numba.__version__)


@functools.cache
def _announce() -> None:
    _log.info("compiling the kernel for this machine, once: this can take two minutes")


class _Announcer(event.Listener):
    """Numba sends this event only when its cache has nothing."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is self._dispatcher:
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


@functools.cache
def compiled(function: _F) -> _F:
    """Compile or load `function` for the types that it is annotated with, to be called from Python.

    The result is the bare machine-code entry: it does not check that it is given the right struct.
    """
    scalars = {int: numba.int64, float: numba.float64}
    hints = [hint for name, hint in function.__annotations__.items() if name != "return"]
    signature = tuple(scalars.get(hint) or hint._numba_type_ for hint in hints)
    folder = kernel_folder()
    # Unrolling and vectorising loops of six or seven turns only adds set-up, to the compile and to every call.
    overrides = {"CACHE_DIR": str(folder or ""), "LOOP_VECTORIZE": 0, "OPT": numba.config._OptLevel(1)}  # noqa: SLF001
    saved = {name: getattr(numba.config, name) for name in overrides}
    vars(numba.config).update(overrides)
    try:
        dispatcher = numba.njit(function, cache=folder is not None, **_OPTIONS)
        _DISPATCHERS.append(dispatcher)
        with verified(folder, function.__name__), event.install_listener("numba:compile", _Announcer(dispatcher)):
            return dispatcher.compile(signature)
    finally:
        vars(numba.config).update(saved)


_DISPATCHERS: list[Any] = []  # They own the machine code.
