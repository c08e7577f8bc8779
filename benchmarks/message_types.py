"""Message types that have no wheel, built from the files under `messages/<package>` by ROS's own generators.

To add a type, add its file. A package is built once for each environment, and kept there until its files change.
"""

import ctypes
import fcntl
import hashlib
import importlib.machinery
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

SOURCES, PREFIX = Path(__file__).with_name("messages"), Path(sys.prefix)
BUILDER = Path(__file__).with_name("message_builder.py")


def _built(package: str) -> list[Path]:
    """The prefixes that have the package, and before it those that it uses. None for one that is installed."""
    if not (SOURCES / package).is_dir() or (PREFIX / "share" / package).is_dir():
        return []
    needed = (PREFIX / "share" / "rosidl_core_generators", Path(sysconfig.get_path("include"), "Python.h"))
    if not (shutil.which("c++") and all(path.exists() for path in needed)):
        pytest.skip(f"needs {package}, or to build it a C++ compiler, Python's headers and requirements/dev.txt")
    texts = [f"{file.name}\n{file.read_text()}" for file in sorted((SOURCES / package).glob("*/*.*"))]
    others = set(re.findall(r"^(\w+)/", "\n".join(texts), re.MULTILINE)) - {package}
    used = [prefix for other in sorted(others) for prefix in _built(other)]
    digest = hashlib.sha256(repr([texts, used, BUILDER.read_text()]).encode()).hexdigest()
    destination = PREFIX / "built_messages" / f"{package}-{digest[:12]}"
    destination.parent.mkdir(exist_ok=True)
    with destination.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another run of the tests may be building it
        if not (destination / ".ready").exists():
            shutil.rmtree(destination, ignore_errors=True)
            command = [sys.executable, "-m", "benchmarks.message_builder", SOURCES / package, destination, *used]
            done = subprocess.run(command, cwd=BUILDER.parents[1], capture_output=True, text=True, timeout=600)
            assert done.returncode == 0, done.stdout + done.stderr
            (destination / ".ready").touch()
    return [*used, destination]


def provide(name: str, monkeypatch: pytest.MonkeyPatch) -> type:
    """A type such as "control_msgs/JointJog". Processes that this test starts from now on can import it too.

    Of an action and a message with one name, it is the action.
    """
    package, message = name.split("/")
    for prefix in [] if importlib.machinery.PathFinder.find_spec(package) else _built(package):
        monkeypatch.syspath_prepend(prefix / "python")
        monkeypatch.setenv("PYTHONPATH", str(prefix / "python"), prepend=os.pathsep)
        monkeypatch.setenv("LD_LIBRARY_PATH", str(prefix / "lib"), prepend=os.pathsep)
        # ROS opens these by name, and this process read its search path when it started.
        for library in (prefix / "lib").glob("*__rosidl_typesupport_*.so"):
            ctypes.CDLL(str(library))
    kind = min(file.parent.name for file in (SOURCES / package).glob(f"*/{message}.*"))
    return getattr(importlib.import_module(f"{package}.{kind}"), message)
