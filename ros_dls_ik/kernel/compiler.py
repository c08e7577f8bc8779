"""How kernels are compiled, announced and cached."""

import functools
import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event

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


@functools.cache
def _cache_folder() -> Path | None:
    """A writable folder named after all kernel sources: Numba alone misses a change in a callee's file."""
    digest = hashlib.sha256(numba.__version__.encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    folder = Path(os.path.expanduser(root), "ros_dls_ik", digest.hexdigest()[:16])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    except OSError:
        pass
    _log.warning(f"cannot write to {folder}, so every start compiles; set NUMBA_CACHE_DIR to a writable folder")
    return None


class _Announcer(event.Listener):
    """Numba sends this event only when its cache has nothing."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is self._dispatcher:
            name = self._dispatcher.__name__
            _log.info(f"compiling `{name}` for this machine, once: this can take half a minute")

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
    folder = _cache_folder()
    # Unrolling and vectorising loops of six or seven turns only adds set-up, to the compile and to every call.
    overrides = {"CACHE_DIR": str(folder or ""), "LOOP_VECTORIZE": 0, "OPT": numba.config._OptLevel(1)}
    saved = {name: getattr(numba.config, name) for name in overrides}
    vars(numba.config).update(overrides)
    try:
        dispatcher = numba.njit(function, cache=folder is not None, **_OPTIONS)
        _DISPATCHERS.append(dispatcher)
        with event.install_listener("numba:compile", _Announcer(dispatcher)):
            return dispatcher.compile(signature)
    finally:
        vars(numba.config).update(saved)


_DISPATCHERS: list[Any] = []  # They own the machine code.
