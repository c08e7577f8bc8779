"""A broken installation ends in one line that says what to run, and `dls_ik doctor` finds it."""

import os
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy")

from benchmarks.graph import executable

# What the modules do when imported. The last two are what a binary for another NumPy does.
BROKEN = {
    "no Numba": ("numba", "raise ModuleNotFoundError('No module', name='numba')", "Numba is not installed"),
    "old Numba": ("numba", "__version__ = '0.55.1'", "Numba 0.55.1 is too old"),
    "old Pinocchio": ("pinocchio", "__version__ = '2.7.0'", "Pinocchio 2.7.0 is too old"),
    "refusal": (
        "pinocchio",
        "import sys; print('a\\nlong\\nstory', file=sys.stderr); raise ImportError('numpy.core.multiarray failed')",
        "does not match Pinocchio",
    ),
    "crash": ("pinocchio", "import os; os.kill(os.getpid(), 11)", "does not match Pinocchio"),
}


def start(*command, **environment):
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("fault", BROKEN)
@pytest.mark.both
def test_a_broken_installation_gets_one_line_with_the_command(processes, tmp_path, fault):
    module, text, cause = BROKEN[fault]
    if fault == "crash" and np.__version__ < "2":
        pytest.skip("only under NumPy 2")
    (tmp_path / f"{module}.py").write_text(text)
    path = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    for command in ([executable("dls_servo")], [executable("dls_ik"), "demo"]):
        done = start(*command, PYTHONPATH=path)
        assert done.returncode == 2 and done.stderr.count("\n") == 1 and not done.stdout
        assert cause in done.stderr and " install " in done.stderr
    doctor = start(executable("dls_ik"), "doctor", PYTHONPATH=path)
    assert doctor.returncode == 1 and cause in doctor.stdout and "cannot start" in doctor.stdout
    library = start(sys.executable, "-c", "from ros_dls_ik import Servo", PYTHONPATH=path)
    assert cause in library.stderr.splitlines()[-1]


def test_the_doctor_passes_here_and_fails_without_the_middleware(processes):
    healthy = start(executable("dls_ik"), "doctor")
    assert healthy.returncode == 0 and "rmw_fastrtps_cpp" in healthy.stdout and "real time" in healthy.stdout
    broken = start(executable("dls_ik"), "doctor", RMW_IMPLEMENTATION="rmw_absent")
    assert broken.returncode == 1 and "FAIL  middleware" in broken.stdout and "RMW_IMPLEMENTATION" in broken.stdout
