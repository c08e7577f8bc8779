"""A broken installation ends in one line that says what to run, and `dls_ik doctor` finds it."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rig import UNTIL_STOPPED, Rig, pose_message
from test_node import box_marker
from test_node_senders import path_message
from visualization_msgs.msg import Marker, MarkerArray

from benchmarks.graph import executable
from benchmarks.loop import moved
from ros_dls_ik import Robot, Status
from ros_dls_ik.model.unreported import may_need_hulls
from ros_dls_ik.ros.handles import LATCHED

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


def test_the_doctor_names_a_missing_message_package(processes, tmp_path):
    (tmp_path / "lifecycle_msgs.py").write_text("raise ModuleNotFoundError('No module named lifecycle_msgs')")
    path = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    doctor = start(executable("dls_ik"), "doctor", PYTHONPATH=path)
    assert doctor.returncode == 1 and "FAIL  middleware  ModuleNotFoundError" in doctor.stdout


@pytest.mark.both
@pytest.mark.live
def test_the_tick_imports_nothing(ros):
    """The rough path is smoothed, and the cylinder on a finger that is not reported is swept along its travel."""
    rig = Rig(ros, program=str(Path(__file__).with_name("importing_servo.py")), **UNTIL_STOPPED)
    known, start = ros.listen(MarkerArray, "dls_servo/known_obstacles", LATCHED), rig.pose
    rig.get_moving()
    noise = np.random.default_rng(0).normal(0.0, 5e-4, (40, 6))
    path = path_message(0.01 * np.arange(1, 41), [moved(start, each) for each in noise])
    goal = pose_message(moved(start, (0, 0.02, 0)))
    for message, topic in ((path, "trajectory_cmds"), (goal, "goal_pose")):
        last = rig.reports[-1].command
        rig.send(message, topic)
        rig.until(lambda last=last: rig.reports[-1].command > last and rig.reports[-1].status_now & Status.REACHED)

    held = box_marker(0, 0.0, kind=Marker.CYLINDER, frame="panda_leftfinger")
    held.frame_locked = True
    rig.send(MarkerArray(markers=[held]), "obstacles")
    rig.until(lambda: known and any(marker.type == Marker.CYLINDER for marker in known[-1].markers))
    assert "scipy/spatial" not in Path(f"/proc/{rig.servo.pid}/maps").read_text()
    assert "the tick imports" not in rig.servo.log


@pytest.mark.parametrize(("kind", "is_needed"), [("prismatic", False), ("revolute", True)])
def test_hulls_are_imported_ahead_for_a_finger_that_turns(kind, is_needed):
    text = Robot.load("panda").model.description.text.replace('type="prismatic"', f'type="{kind}"')
    assert may_need_hulls(Robot.load(text, "panda_hand_tcp")) == is_needed
