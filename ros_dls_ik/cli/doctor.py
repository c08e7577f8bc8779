"""`dls_ik doctor`: whether a servo could start here. It exits 0 only then, and leaves the kernel compiled."""

import argparse
import importlib
import os
import resource
import subprocess
import sys
from collections.abc import Callable

import numpy as np

from ..errors import DlsError
from ..installation import UNTESTED_NUMBA, require_numba, require_pinocchio, version_of
from .text import printable

_SUGGESTED_PRIORITY = 40  # below the controller manager's 50
_PATIENCE = 60.0  # s
_MESSAGES: tuple[str, ...] = ("diagnostic_msgs", "geometry_msgs", "lifecycle_msgs", "sensor_msgs", "std_srvs")
_MESSAGES += ("trajectory_msgs", "visualization_msgs")


class _Advice(Exception):
    """A finding that does not keep a servo from starting."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has none."""


def _pinocchio() -> str:
    return f"{require_pinocchio().__version__}, with NumPy {np.__version__}"


def _numba() -> str:
    numba = require_numba()
    if version_of(numba) >= UNTESTED_NUMBA:
        raise _Advice(f"{numba.__version__} is newer than any that this package was tested with")
    return numba.__version__


def _libraries() -> str:
    for name in ("bs4", "scipy.spatial", "xacro", "yaml"):
        try:
            importlib.import_module(name)
        except (ImportError, ValueError) as error:  # the latter from a SciPy for another NumPy
            raise DlsError(f"{error}; run `rosdep install` as in the README, or without ROS `pip install .`") from None
    return "Beautiful Soup, SciPy, xacro and PyYAML"


def _middleware() -> str:
    program = f"import {', '.join(_MESSAGES)}; from ros_dls_ik.nodes.probe import main; raise SystemExit(main())"
    try:
        trial = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=_PATIENCE)
    except subprocess.TimeoutExpired:
        raise DlsError(f"no node came up within {_PATIENCE:g} s") from None
    if trial.returncode:
        lines = [line for line in trial.stderr.decode(errors="replace").splitlines() if line.strip()]
        reason = lines[-1][:300] if lines else f"exit code {trial.returncode}"
        raise DlsError(f"{reason}; source ROS 2, and check RMW_IMPLEMENTATION")
    return f"{trial.stdout.decode(errors='replace').strip()} carries a message on loopback"


def _real_time() -> str:
    lacking, policy, parameters = [], os.sched_getscheduler(0), os.sched_getparam(0)
    try:
        os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(_SUGGESTED_PRIORITY))
        os.sched_setscheduler(0, policy, parameters)
    except OSError:
        lacking.append(f"`rtprio {_SUGGESTED_PRIORITY}` for realtime_priority")
    if resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] != resource.RLIM_INFINITY:
        lacking.append("`memlock unlimited` for lock_memory")
    if lacking:
        raise _Advice(f"optional: /etc/security/limits.conf would need {' and '.join(lacking)}")
    return f"realtime_priority {_SUGGESTED_PRIORITY} and lock_memory are permitted"


def _kernel() -> str:
    from ..control.ik import solve_ik
    from ..control.servo import Servo
    from ..control.setup import kernel_file
    from ..model.robot import Robot

    robot = Robot.load("panda")
    servo = Servo(robot, self_collision=True)
    servo.command_twist([0.1, 0, 0, 0, 0, 0])
    if not (servo.step(robot.home).achieved[0] > 0.0 and solve_ik(robot, (0.4, 0.1, 0.4)).converged):
        raise DlsError("the compiled code gives wrong answers")
    if not kernel_file().exists():
        raise _Advice("it compiles, but cannot be kept")
    return f"compiled, and kept in {kernel_file()}"


_CHECKS: dict[str, Callable[[], str]] = {
    "Pinocchio": _pinocchio,
    "Numba": _numba,
    "libraries": _libraries,
    "middleware": _middleware,
    "real time": _real_time,
    "kernel": _kernel,
}


def run(given: argparse.Namespace) -> int:
    failed: list[str] = []
    for name, check in _CHECKS.items():
        if name == "kernel" and {"Pinocchio", "Numba", "libraries"} & set(failed):
            break
        try:
            verdict, text = "ok", check()
        except _Advice as advice:
            verdict, text = "note", str(advice)
        except DlsError as error:
            verdict, text = "FAIL", str(error)
            failed.append(name)
        print(f"{verdict:<5} {name:<11} {printable(text)}", flush=True)
    print("A servo cannot start here." if failed else "A servo can start here.")
    return 1 if failed else 0
