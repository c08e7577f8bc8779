"""One tree builds with colcon and as a wheel, and both work away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.once
ROOT = Path(__file__).parents[1]
DATA = ("config", "launch", "urdf")
EXECUTABLES = {"dls_ik", "dls_servo", "dls_sim", "dls_watchdog", "dls_teleop", "dls_planner", "dls_viewer", "dls_pad"}


def run(*command, cwd, **environment):
    done = subprocess.run(command, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A copy, as builds leave files behind."""
    leave = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "install", "log")
    return shutil.copytree(ROOT, tmp_path / "src", ignore=leave)


def check_files(executables, share):
    assert {path.name for path in executables.iterdir() if os.access(path, os.X_OK)} >= EXECUTABLES
    expected = [path.relative_to(ROOT) for folder in DATA for path in (ROOT / folder).glob("*.*")]
    assert [path for path in ("package.xml", *expected) if not (share / "ros_dls_ik" / path).is_file()] == []
    assert (share / "ament_index" / "resource_index" / "packages" / "ros_dls_ik").exists()


def test_colcon_installs_executables_and_data(source, tmp_path):
    run(sys.executable, "-m", "colcon", "build", cwd=tmp_path)
    shutil.rmtree(source)
    prefix = tmp_path / "install" / "ros_dls_ik"
    check_files(prefix / "lib" / "ros_dls_ik", prefix / "share")
    where = "from ros_dls_ik.model.files import share_folder; print(share_folder())"
    script = 'source install/setup.bash && "$0" -c "$1" && install/ros_dls_ik/lib/ros_dls_ik/dls_ik inspect dual_arm'
    out = run("bash", "-c", script, sys.executable, where, cwd=tmp_path)
    assert str(prefix / "share") in out and "left_tool" in out


def test_the_demo_runs_from_a_wheel(source, tmp_path):
    uv, prefix = ROOT / ".venv-uv" / "bin" / "uv", tmp_path / "prefix"
    if not uv.exists():
        pytest.skip("needs the uv that `make test` installs")
    offline = ("--offline", "--no-cache", "--python", sys.executable)
    run(uv, "build", "--no-build-isolation", *offline, source, "-o", "dist", cwd=tmp_path)  # by way of the sdist
    shutil.rmtree(source)
    run(uv, "pip", "install", "--no-deps", *offline, "--prefix", prefix, *tmp_path.glob("dist/*.whl"), cwd=tmp_path)
    check_files(prefix / "bin", prefix / "share")
    site = {"PYTHONPATH": str(next(prefix.glob("lib*/python*/site-packages"))), "NUMBA_CACHE_DIR": str(tmp_path)}
    out = run(prefix / "bin" / "dls_ik", "demo", "--robot", "2r", "--headless", "--duration", "2", cwd=tmp_path, **site)
    assert "compiling" in out and "the arm moved" in out
    where = run(sys.executable, "-c", "import ros_dls_ik; print(ros_dls_ik.__file__)", cwd=tmp_path, **site)
    assert where.startswith(str(prefix))
