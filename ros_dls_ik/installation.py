"""Checks that Pinocchio and Numba can be used here. Each error is one line, with the command that mends it."""

import contextlib
import functools
import importlib
import importlib.util
import io
import re
import shlex
import subprocess
import sys
from types import ModuleType

import numpy as np

from .errors import DlsError

# The oldest that the tests run on, and the first that they have not. `pyproject.toml` and the README repeat them.
OLDEST_NUMBA, UNTESTED_NUMBA = (0, 60), (0, 69)
_OLDEST_PINOCCHIO = (3, 4)  # earlier ones bring hpp-fcl, not coal


class InstallationError(DlsError, ImportError):
    """A package that this one needs is missing, too old or broken."""


def version_of(module: ModuleType) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", getattr(module, "__version__", ""))[:2]))


def _pip(*requirements: str) -> str:
    """Outside a virtual environment, Ubuntu's pip installs nothing."""
    install = shlex.join(["-m", "pip", "install", *requirements])
    python = shlex.quote(sys.executable)
    if sys.prefix != sys.base_prefix:
        return f"run: {python} {install}"
    return (
        f"in your workspace run: {python} -m venv --system-site-packages .venv && .venv/bin/python {install}"
        " && .venv/bin/python -m colcon build"
    )


def _imported(name: str) -> ModuleType | str:
    """The module, or why not. NumPy would print a page about a module that was built for another version of it."""
    try:
        with contextlib.redirect_stderr(io.StringIO()):
            return importlib.import_module(name)
    except Exception as error:  # a broken binary module can raise anything
        is_missing = isinstance(error, ModuleNotFoundError) and error.name == name
        return "is not installed" if is_missing else f"cannot be imported ({' '.join(str(error).split())[:160]})"


@functools.cache
def require_numba() -> ModuleType:
    numba = _imported("numba")
    if not isinstance(numba, str) and version_of(numba) >= OLDEST_NUMBA:
        return numba
    problem = numba if isinstance(numba, str) else f"{numba.__version__} is too old"
    wanted = "numba>={}.{},<{}.{}".format(*OLDEST_NUMBA, *UNTESTED_NUMBA)
    # NumPy is named so that pip does not lift it past what Pinocchio was built for.
    raise InstallationError(f"Numba {problem}; {_pip('--upgrade', wanted, f'numpy=={np.__version__}')}")


def _crashes_on_numpy() -> bool:
    """ROS's Pinocchio, if built for NumPy 1, takes the whole process down under NumPy 2. Wheels suit both."""
    if version_of(np) < (2,) or "pinocchio" in sys.modules:
        return False
    found = importlib.util.find_spec("pinocchio")
    if found is None or "cmeel.prefix" in (found.origin or ""):
        return False
    trial = subprocess.run([sys.executable, "-c", "import pinocchio"], capture_output=True)
    return trial.returncode < 0 or (trial.returncode > 0 and b"numpy" in trial.stderr.lower())


@functools.cache
def require_pinocchio() -> ModuleType:
    pinocchio = "was built for NumPy 1" if _crashes_on_numpy() else _imported("pinocchio")
    if isinstance(pinocchio, str) and re.search("numpy|_ARRAY_API", pinocchio, re.IGNORECASE):
        other = "numpy>=2" if version_of(np) < (2,) else "numpy<2"
        raise InstallationError(f"NumPy {np.__version__} does not match Pinocchio, which {pinocchio}; {_pip(other)}")
    if isinstance(pinocchio, str):
        problem = f"Pinocchio {pinocchio}"
    elif version_of(pinocchio) < _OLDEST_PINOCCHIO:
        problem = f"Pinocchio {pinocchio.__version__} is too old"
    elif isinstance(coal := _imported("coal"), str):
        problem = f"coal {coal}"
    else:
        return pinocchio
    raise InstallationError(
        f"{problem}; source ROS and run: sudo apt install ros-$ROS_DISTRO-pinocchio ros-$ROS_DISTRO-coal"
        " (without ROS: pip install --upgrade pin)"
    )
