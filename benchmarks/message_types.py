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
import tempfile
from pathlib import Path

import pytest

SOURCES, PREFIX = Path(__file__).with_name("messages"), Path(sys.prefix)
MANIFEST = """<package format="3">
  <name>{}</name><version>0.0.0</version><description>For tests</description><license>Apache-2.0</license>
  <maintainer email="maintainers@example.invalid">The ros_dls_ik maintainers</maintainer>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>"""


def _build(package: str, messages: list[Path], destination: Path) -> None:
    used = re.findall(r"^(\w+)/", "\n".join(file.read_text() for file in messages), re.MULTILINE)
    path = f"{PREFIX / 'bin'}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "AMENT_PREFIX_PATH": str(PREFIX), "CMAKE_PREFIX_PATH": str(PREFIX)}
    options = {
        "PACKAGE": package,
        "MESSAGES": ";".join(f"{file.parent.name}/{file.name}" for file in messages),
        "DEPENDENCIES": ";".join(sorted(set(used) - {package})),
        "Python3_EXECUTABLE": sys.executable,
        "PYTHON_INSTALL_DIR": "python",
        "CMAKE_INSTALL_PREFIX": destination,
        "CMAKE_INSTALL_RPATH": "$ORIGIN;$ORIGIN/../../lib",
    }
    configure = ["cmake", "-G", "Ninja", "-B", "build", *(f"-D{name}={value}" for name, value in options.items())]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(SOURCES / package, folder, dirs_exist_ok=True)
        shutil.copy(SOURCES / "CMakeLists.txt", folder)
        Path(folder, "package.xml").write_text(MANIFEST.format(package))
        for command in (configure, ["ninja", "-C", "build", "install"]):
            done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=600)
            assert done.returncode == 0, done.stdout + done.stderr


def _built(package: str) -> Path:
    """The prefix that has the package."""
    needed = (PREFIX / "share" / "rosidl_core_generators", Path(sysconfig.get_path("include"), "Python.h"))
    if not (shutil.which("c++") and all(path.exists() for path in needed)):
        pytest.skip(f"needs {package}, or to build it a C++ compiler, Python's headers and requirements/dev.txt")
    messages = sorted((SOURCES / package).glob("*/*.*"))
    inputs = [*messages, SOURCES / "CMakeLists.txt", Path(__file__)]
    digest = hashlib.sha256(b"".join(file.name.encode() + file.read_bytes() for file in inputs)).hexdigest()
    destination = PREFIX / "built_messages" / f"{package}-{digest[:12]}"
    destination.mkdir(parents=True, exist_ok=True)
    with (destination / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another run of the tests may be building it
        if not (destination / ".ready").exists():
            _build(package, messages, destination)
            (destination / ".ready").touch()
    return destination


def provide(name: str, monkeypatch: pytest.MonkeyPatch) -> type:
    """A type such as "control_msgs/JointJog". Processes that this test starts from now on can import it too.

    Of an action and a message with one name, it is the action.
    """
    package, message = name.split("/")
    if importlib.machinery.PathFinder.find_spec(package) is None:
        prefix = _built(package)
        monkeypatch.syspath_prepend(prefix / "python")
        monkeypatch.setenv("PYTHONPATH", str(prefix / "python"), prepend=os.pathsep)
        monkeypatch.setenv("LD_LIBRARY_PATH", str(prefix / "lib"), prepend=os.pathsep)
        # ROS opens these by name, and this process read its search path when it started.
        for library in (prefix / "lib").glob("*__rosidl_typesupport_*.so"):
            ctypes.CDLL(str(library))
    kind = min(file.parent.name for file in (SOURCES / package).glob(f"*/{message}.*"))
    return getattr(importlib.import_module(f"{package}.{kind}"), message)
