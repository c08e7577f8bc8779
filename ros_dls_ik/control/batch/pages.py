"""Rows of memory, straight from the operating system."""

import contextlib
import ctypes
import math
import mmap
import os
import sys
import tempfile

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.int64]
WORD = 8  # bytes
_MOST_MAPS = 1024  # for one block; Linux allows a process 65,530
_MAP_FIXED = 0x10  # Python's mmap cannot ask for an address
_MAP_NORESERVE = 0x4000 if sys.platform == "linux" else 0  # or it refuses more rows than the memory could hold unshared

_map = ctypes.CDLL(None, use_errno=True).mmap
_map.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
_map.restype = ctypes.c_void_p


def zero_rows(count: int, words: int, is_dense: bool = True) -> Words:
    """A page takes memory only once it is written.

    Dense rows get huge pages where there are any, as thousands would outrun the processor's table of small ones.
    """
    memory = mmap.mmap(-1, count * words * WORD, mmap.MAP_PRIVATE | _MAP_NORESERVE * (not is_dense))
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE if is_dense else mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(memory, np.int64).reshape(count, words)


def shared_rows(count: int, image: Words) -> Words:
    """Copies of the image. Each page of a row takes memory of its own only once it is written."""
    padded = np.r_[image, np.zeros(-image.nbytes % mmap.PAGESIZE // WORD, np.int64)]
    memory = mmap.mmap(-1, count * padded.nbytes, mmap.MAP_PRIVATE | _MAP_NORESERVE)
    rows = np.frombuffer(memory, np.int64).reshape(count, -1)
    at_once = math.ceil(count / _MOST_MAPS)
    with open(os.memfd_create("rows"), "wb") if hasattr(os, "memfd_create") else tempfile.TemporaryFile() as file:
        file.write(padded.tobytes() * at_once)
        file.flush()
        access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_NORESERVE | _MAP_FIXED
        for first in range(0, count, at_once):
            part = rows[first : first + at_once]
            if _map(part.ctypes.data, part.nbytes, access, flags, file.fileno(), 0) != part.ctypes.data:
                raise MemoryError(f"no memory for {count} arms: {os.strerror(ctypes.get_errno())}")
    return rows[:, : len(image)]
