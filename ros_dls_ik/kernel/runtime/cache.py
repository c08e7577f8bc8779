"""Where compiled code is kept. Numba loads whatever it finds there, and damaged machine code ends the process."""

import contextlib
import functools
import hashlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path

_log = logging.getLogger("ros_dls_ik")


@functools.cache
def cache_folder(numba_version: str) -> Path | None:
    """A writable folder named after all kernel sources: Numba alone misses a change in a callee's file."""
    digest = hashlib.sha256(numba_version.encode())
    digest.update(os.environ.get("NUMBA_BOUNDSCHECK", "").encode())
    kernel = Path(__file__).parents[1]
    for source in [*sorted(kernel.rglob("*.py")), kernel.parent / "angles.py"]:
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


def _seal(file: Path) -> Path:
    """An empty file, whose name vouches for this content."""
    return file.with_name(f"{file.name}.{hashlib.sha256(file.read_bytes()).hexdigest()[:16]}")


@contextlib.contextmanager
def verified(folder: Path | None, function: str) -> Iterator[None]:
    """Around loading or compiling a function: remove its files that were not sealed, and seal the new ones."""

    def files() -> list[Path]:
        return [] if folder is None else list(folder.glob(f"*/*.{function}-*.nb[ic]"))

    for file in files():
        with contextlib.suppress(OSError):  # another process may be at the same work
            if not _seal(file).exists():
                _log.warning(f"the compiled code in {file} is damaged, and will be rebuilt")
                file.unlink()
    yield
    for file in files():
        with contextlib.suppress(OSError):
            _seal(file).touch()
