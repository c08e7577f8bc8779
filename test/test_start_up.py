"""A broken installation ends in one line that says what to run, and `dls_ik doctor` finds it."""

import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy")

from benchmarks.graph import executable
from ros_dls_ik.kernel.runtime.compiler import kernel_folder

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


@pytest.mark.once
@pytest.mark.parametrize(("ending", "keep"), [("nbi", 10), ("nbc", None)])
def test_a_damaged_cache_is_rebuilt(warm_cache, tmp_path, ending, keep):
    """An index that was cut short, and machine code with a hole in it."""
    folder = kernel_folder()
    copy = shutil.copytree(folder, tmp_path / "ros_dls_ik" / folder.name)
    files = list(copy.glob(f"*/*solve_formula*.{ending}"))
    for file in files:
        data = file.read_bytes()
        file.write_bytes(data[:keep] if keep else data[:1000] + bytes(4000) + data[5000:])
    program = "import logging, ros_dls_ik as r; logging.basicConfig(level=20); print(r.dls([[2.0]], [1.0]).velocity)"
    first, second = (start(sys.executable, "-c", program, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert files and first.stdout == second.stdout == "[0.5]\n"
    assert "is damaged" in first.stderr and "compiling" in first.stderr and not second.stderr
