"""One tree builds with colcon and as a wheel, and both work away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ros_dls_ik.control.setup import kernel_file
from ros_dls_ik.installation import OLDEST_NUMBA, UNTESTED_NUMBA

pytestmark = pytest.mark.once
ROOT = Path(__file__).parents[1]
DATA = ("config", "launch", "urdf")
EXECUTABLES = {"dls_ik", "dls_servo", "dls_sim", "dls_watchdog", "dls_teleop", "dls_planner", "dls_viewer", "dls_pad"}
EXECUTABLES |= {"dls_sim_camera", "dls_touch"}


def run(*command, cwd, env=os.environ, **more):
    done = subprocess.run(command, cwd=cwd, env=env | more, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    """A copy, as builds leave files behind."""
    leave = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "install", "log", "site")
    return shutil.copytree(ROOT, tmp_path / "src" / "ros_dls_ik", ignore=leave)


def check_files(executables, share):
    assert {path.name for path in executables.iterdir() if os.access(path, os.X_OK)} >= EXECUTABLES
    expected = [path.relative_to(ROOT) for folder in DATA for path in (ROOT / folder).glob("*.*")]
    assert [path for path in ("package.xml", *expected) if not (share / "ros_dls_ik" / path).is_file()] == []
    assert (share / "ament_index" / "resource_index" / "packages" / "ros_dls_ik").exists()


@pytest.fixture
def ubuntu(tmp_path):
    """The environment of a shell in which ROS is sourced. Its Python has NumPy 1 and no Numba."""
    system = ROOT / ".venv-system"
    if not (system / ".ready").exists() or sys.version_info >= (3, 13):
        pytest.skip("needs the stand-in for Ubuntu that `make test` installs, on Python 3.12 or older")
    plain = {
        name: value for name, value in os.environ.items() if not re.match("_ROS_WHEELS|LD_LIB|PYTHON|VIRTUAL", name)
    }
    where = "import os, sys; print(os.environ['LD_LIBRARY_PATH'], os.path.realpath(sys.executable), sep='\\n')"
    libraries, python = subprocess.check_output(
        [system / "bin" / "python", "-c", where], env=plain, text=True
    ).splitlines()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "python3").symlink_to(python)
    # As the user's own packages, they are seen by a virtual environment just as the system's would be.
    own = {"PYTHONUSERBASE": str(system), "LD_LIBRARY_PATH": libraries, "PATH": f"{tmp_path / 'bin'}:{plain['PATH']}"}
    return plain | own | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}


def test_the_readmes_install_on_numpy_1(source, tmp_path, ubuntu, warm_cache):
    def shell(*lines):
        return run("bash", "-ec", "\n".join(lines), cwd=tmp_path, env=ubuntu)

    lines = next(block for block in (ROOT / "README.md").read_text().split("```") if "rosdep install" in block)
    steps = [line for line in lines.splitlines()[1:] if not line.startswith("rosdep ")]
    prefix = tmp_path / "install" / "ros_dls_ik"
    (cache := Path(ubuntu["NUMBA_CACHE_DIR"], "ros_dls_ik")).mkdir(parents=True)
    shutil.copy(kernel_file(), cache)
    doctor = shell(*(re.sub(r"^ros2 run (\S+) ", r"install/\1/lib/\1/", step) for step in steps))
    assert "with NumPy 1.26" in doctor and "A servo can start here" in doctor
    check_files(prefix / "lib" / "ros_dls_ik", prefix / "share")

    chosen = "--pytest-args test/test_node.py -k find_each_other"  # it runs the installed dls_sim and dls_servo
    colcon = ".venv/bin/python -m colcon"
    assert "1 test, 0 errors, 0 failures, 0 skipped" in shell(f"{colcon} test {chosen}", f"{colcon} test-result")

    shutil.rmtree(source)
    sourced = "source install/setup.bash"
    assert "the arm moved" in shell(sourced, f"{prefix}/lib/ros_dls_ik/dls_ik demo --robot 2r --headless --duration 1")
    # `ros2 launch` runs on the system's Python, so what the launch files import must do without Numba.
    files = [*(ROOT / "launch").glob("*.py"), ROOT / "ros_dls_ik" / "stack" / "launching.py"]
    imported = {
        name for file in files for name in re.findall(r"from (?:ros_dls_ik|\.)\.(\S+) import", file.read_text())
    }
    modules = ", ".join(f"ros_dls_ik.{name}" for name in imported - {"stack.launching"})
    program = f"import sys; sys.modules['numba'] = None; import {modules}; print(ros_dls_ik.model.files.share_folder())"
    assert str(prefix / "share") in shell(sourced, f'python3 -c "{program}"')


def test_the_manifests_agree():
    manifest, project = (ROOT / "package.xml").read_text(), (ROOT / "pyproject.toml").read_text()
    numba = "numba>={}.{},<{}.{}".format(*OLDEST_NUMBA, *UNTESTED_NUMBA)
    assert numba in project and numba in (ROOT / "README.md").read_text()
    assert "numba=={}.{}.0".format(*OLDEST_NUMBA) in (ROOT / "requirements" / "jazzy.txt").read_text()
    assert f"numba==0.{UNTESTED_NUMBA[1] - 1}." in (ROOT / "requirements" / "dev.txt").read_text()
    sources = "".join(file.read_text() for file in (ROOT / "ros_dls_ik").rglob("*.py"))
    outside = set(
        re.findall(r"^ *(?:from (\w+)[\w.]* import|import (\w+)[\w.]*(?: as \w+)?(?:  #.*)?$)", sources, re.M)
    )
    optional = {"matplotlib", "msgspec", "mujoco", "pygame", "tqdm", "viser", "websockets"}
    needed = {"".join(name) for name in outside} - sys.stdlib_module_names - optional
    needed -= {"llvmlite"}  # Numba's own, and installed with it
    assert needed <= set(re.findall(r"<exec_depend[^>]*>(?:python3-)?(\w+)<", manifest)) and "scipy" in needed


def test_a_wheel_has_its_executables_and_data(source, tmp_path):
    uv, prefix = ROOT / ".venv-uv" / "bin" / "uv", tmp_path / "prefix"
    if not uv.exists():
        pytest.skip("needs the uv that `make test` installs")
    offline = ("--offline", "--no-cache", "--python", sys.executable)
    run(uv, "build", "--no-build-isolation", *offline, source, "-o", "dist", cwd=tmp_path)  # by way of the sdist
    shutil.rmtree(source)
    run(uv, "pip", "install", "--no-deps", *offline, "--prefix", prefix, *tmp_path.glob("dist/*.whl"), cwd=tmp_path)
    check_files(prefix / "bin", prefix / "share")
    site = {"PYTHONPATH": str(next(prefix.glob("lib*/python*/site-packages")))}
    assert "left_tool" in run(prefix / "bin" / "dls_ik", "inspect", "dual_arm", cwd=tmp_path, **site)
    where = run(sys.executable, "-c", "import ros_dls_ik; print(ros_dls_ik.__file__)", cwd=tmp_path, **site)
    assert where.startswith(str(prefix))
