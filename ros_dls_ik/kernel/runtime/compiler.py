"""How kernels are compiled. Under `NUMBA_DISABLE_JIT=1` they stay plain Python, for a debugger or for coverage."""

import logging
import pickle
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import binding
from numba.core import registry, serialize
from numba.core.compiler import CompileResult

from ...collector import without_collections
from . import cache
from .linking import Pipeline

IS_PLAIN: bool = bool(numba.config.DISABLE_JIT)

_log = logging.getLogger("ros_dls_ik")
_F = TypeVar("_F", bound=Callable[..., Any])
_CONTEXT = registry.cpu_target.target_context
_LOADED: list[CompileResult] = []  # they own the machine code
_WITHOUT_LOCK: set[Callable[..., Any]] = set()

_OPTIONS = {
    "_nrt": False,  # without Numba's runtime a kernel cannot allocate, and pays for no reference counts
    "error_model": "numpy",
    "fastmath": {"contract", "nsz"},  # these leave NaN and infinity their meaning
    "no_cfunc_wrapper": True,
    "no_rewrites": True,  # they are for NumPy's array expressions
    "pipeline_class": Pipeline,
}


def kernel(function: _F) -> _F:
    """Mark a function that only compiled code calls."""
    return numba.njit(function, no_cpython_wrapper=True, **_OPTIONS)


def inlined(function: _F) -> _F:
    """Mark a kernel of an innermost loop, where a call would cost as much as its work."""
    return numba.njit(function, no_cpython_wrapper=True, forceinline=True, **_OPTIONS)


def frees_lock(function: _F) -> _F:
    """Mark a slow entry point, during which Python's other threads run."""
    _WITHOUT_LOCK.add(function)
    return function


def kernel_file() -> Path:
    """Where the compiled code for this source, Numba and processor is kept."""
    toolchain = numba.__version__, sys.version_info[:2], _CONTEXT.codegen().magic_tuple(), numba.config.BOUNDSCHECK
    return cache.file_for(repr(toolchain))


@without_collections()
def _compile(function: Callable[..., Any]) -> CompileResult:
    """For the types that it is annotated with."""
    scalars = {int: numba.int64, float: numba.float64}
    hints = [hint for name, hint in function.__annotations__.items() if name != "return"]
    signature = tuple(scalars.get(hint) or hint.numba_type for hint in hints)
    # Vectorising loops of six or seven turns only adds set-up, to the compile and to every call.
    overrides = {"LOOP_VECTORIZE": 0, "OPT": numba.config._OptLevel(2)}  # noqa: SLF001
    saved = {name: getattr(numba.config, name) for name in overrides}
    vars(numba.config).update(overrides)
    try:
        dispatcher = numba.njit(function, nogil=function in _WITHOUT_LOCK, **_OPTIONS)
        dispatcher.compile(signature)
    finally:
        vars(numba.config).update(saved)
    return _published(function, dispatcher.overloads[signature])


def symbol_of(function: Callable[..., Any]) -> str:
    """The name by which `calls.py` finds an entry point's machine code."""
    return f"{function.__module__}.{function.__name__}"


def _published(function: Callable[..., Any], result: CompileResult) -> CompileResult:
    binding.add_symbol(symbol_of(function), result.library.get_pointer_to_function(result.fndesc.llvm_func_name))
    return result


def compiled(functions: Sequence[Callable[..., Any]], file: Path | None = None) -> list[Callable[..., Any]]:
    """The functions as machine code that Python can call, kept in the `file`. It does not check its arguments."""
    if IS_PLAIN:  # as in machine code, x / 0 is infinite
        return [np.errstate(all="ignore")(function) for function in functions]
    if file is None:
        results = [_compile(function) for function in functions]
    else:
        with cache.turn_at(file):
            results = _load(functions, file)
    _LOADED.extend(results)
    return [result.entry_point for result in results]


def _load(functions: Sequence[Callable[..., Any]], file: Path) -> list[CompileResult]:
    """Numba's own cache first sets up the compiler, which imports SciPy. Code that cannot allocate needs none of it."""
    if code := cache.read(file):
        kept = zip(functions, pickle.loads(code), strict=True)
        return [_published(function, CompileResult._rebuild(_CONTEXT, *parts)) for function, parts in kept]  # noqa: SLF001
    _log.info("compiling the kernel for this machine, once: this can take two minutes")
    results = [_compile(function) for function in functions]
    cache.write(file, serialize.dumps([result._reduce() for result in results]))  # noqa: SLF001
    return results
