"""The bulk of a scene's meshes and lists, in files for the next servo. It is too large to go by way of the watchdog."""

import contextlib
import hashlib
import os
import re
from collections.abc import Set
from pathlib import Path

import numpy as np

from ...control.scene.recipes import Blob
from ...ros.process import Process

_DIGEST = re.compile("[0-9a-f]{64}")


class BlobStore:
    """Each node has a folder, with a file for each digest. Python's lock is free while one is read or written."""

    def __init__(self, process: Process) -> None:
        node, self._warn = process.node, process.warn
        owner = f"{node.context.get_domain_id()} {node.get_fully_qualified_name()}"
        root = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"  # as the kernel's
        cache = Path(os.path.expanduser(root), "ros_dls_ik")
        self._folder = cache / f"scene-{hashlib.sha256(owner.encode()).hexdigest()[:16]}"
        self._whole: set[str] = set()

    def load(self, digest: str) -> np.ndarray | None:
        """None if it is missing or damaged."""
        with contextlib.suppress(OSError):
            data = np.fromfile(self._folder / digest, np.uint8) if _DIGEST.fullmatch(digest) else np.empty(0, np.uint8)
            if hashlib.sha256(data.data).hexdigest() == digest:
                self._whole.add(digest)
                return data
        return None

    def save(self, blobs: Set[Blob]) -> None:
        try:
            for blob in blobs:
                if blob.data is not None and blob.digest not in self._whole:
                    self._folder.mkdir(parents=True, exist_ok=True)
                    (self._folder / blob.digest).write_bytes(blob.data.data)
                    self._whole.add(blob.digest)
        except OSError as error:
            self._warn(
                "store", f"cannot write to {self._folder} ({error.strerror}), so meshes will not outlive a respawn"
            )

    def keep_only(self, blobs: Set[Blob]) -> None:
        self._whole &= {blob.digest for blob in blobs}
        with contextlib.suppress(OSError):
            for file in self._folder.iterdir():
                if file.name not in self._whole:
                    file.unlink()
            self._folder.rmdir()  # if it is empty
