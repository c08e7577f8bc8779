"""Keeps the compiled code in one file. It may be missing, damaged, read-only or on a full disk.

Numba's own cache would miss a change in a callee's file, refuse a read-only folder, and run damaged machine code.
"""

import contextlib
import fcntl
import gzip
import hashlib
import logging
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

_log = logging.getLogger("ros_dls_ik")


def file_for(toolchain: str) -> Path:
    """Named after all that the machine code depends on."""
    digest, kernel = hashlib.sha256(toolchain.encode()), Path(__file__).parents[1]
    for source in [*sorted(kernel.rglob("*.py")), kernel.parent / "angles.py"]:
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.path.expanduser(root), "ros_dls_ik", f"{digest.hexdigest()[:16]}.gz")


def read(file: Path) -> bytes | None:
    try:
        return gzip.decompress(file.read_bytes()) or None
    except (gzip.BadGzipFile, EOFError, zlib.error):
        _log.warning(f"the compiled code in {file} is damaged, and will be rebuilt")
    except OSError:
        pass
    return None


def write(file: Path, code: bytes) -> None:
    draft = file.with_suffix(f".{os.getpid()}")
    try:
        draft.write_bytes(gzip.compress(code, 1))
        draft.replace(file)
    except OSError as error:
        _log.warning(f"cannot write {file} ({error.strerror}), so every start compiles; set NUMBA_CACHE_DIR")
        with contextlib.suppress(OSError):
            draft.unlink()


@contextlib.contextmanager
def turn_at(file: Path) -> Iterator[None]:
    """Processes that start together wait for the first to compile."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(file.with_suffix(".lock").open("a")), fcntl.LOCK_EX)
        yield
