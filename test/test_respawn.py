"""A servo that is started again comes back at rest with its scene, and a signal is quiet at any moment."""

import math
import os
import signal
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("rclpy")

from rig import FORWARD, Rig, twist_message
from std_srvs.srv import SetBool
from test_node_jobs import set_parameters
from test_node_scene import TOPIC, heights, named
from test_ros2_control import parameters_of
from visualization_msgs.msg import Marker, MarkerArray

from benchmarks.graph import executable
from ros_dls_ik import Status, executables
from ros_dls_ik.nodes.servo import own_watchdog
from ros_dls_ik.nodes.servo.parameters import ServoParameters
from ros_dls_ik.ros.handles import LATCHED
from ros_dls_ik.ros.parameter_file import ParameterFile
from ros_dls_ik.stack.programs import servo_stack

pytestmark = pytest.mark.once


def respawn(rig, sending=None, **changes):
    rig.servo.kill()
    rig.ros.run_for(0.2, sending)
    rig.commands.clear()
    rig.servo = rig.ros.start("dls_servo", **{"robot": "panda", "rate": 200} | changes)
    rig.ros.await_log(rig.servo, "ready", sending)


def test_a_respawned_servo_has_its_scene_and_holds_a_sender_that_never_stopped(ros):
    in_hand, gone = named("seen", 2.0, frame="panda_hand"), named("gone", -4.0)
    ros.node.create_publisher(MarkerArray, TOPIC, LATCHED).publish(MarkerArray(markers=[in_hand, gone]))
    rig, known = Rig(ros), ros.listen(MarkerArray, "dls_servo/known_obstacles", LATCHED)
    rig.until(lambda: len(heights(known)) == 2)
    gone.action = Marker.DELETE
    rig.send(MarkerArray(markers=[named("table", 0.35), gone]), "obstacles")
    rig.until(lambda: "table/0" in heights(known))
    changes = {"floor": -0.5, "allowed_contacts": ["panda_link3 table/0"], "joint_weights": [2.0] * 7}
    assert set_parameters(ros, **changes).successful
    scene, down = heights(known), twist_message(0, 0, -0.05)
    rig.get_moving(down, distance=0.01)

    for _ in range(2):
        known.clear()
        respawn(rig, lambda: rig.send(down))
        ros.run_for(0.5, lambda: rig.send(down))
        assert not np.any(rig.commands) and heights(known) == pytest.approx(scene) and len(scene) == 2
        assert parameters_of(ros, "dls_servo").items() >= changes.items()
    rig.await_flags(Status.IDLE, without=Status.STALE_STATE)
    rig.await_flags(Status.COLLISION | Status.BLOCKED, down)
    assert rig.reports[-1].nearest_pair[1] == "table/0"


def test_a_pause_and_a_refused_marker_outlive_a_respawn_but_not_other_parameters(ros):
    rig = Rig(ros)
    rig.await_flags(Status.UNPROTECTED, MarkerArray(markers=[named("lost", frame="camera")]), "obstacles")
    ros.call(SetBool, "dls_servo/pause_servo", data=True)
    ros.run_for(0.2)
    respawn(rig)
    ros.run_for(0.1)
    assert Status.PAUSED | Status.UNPROTECTED in rig.reports[-1].status_now
    respawn(rig, gain=5.0)
    rig.get_moving(FORWARD)


# A module's text that keeps a process at one point of its start: where KeyboardInterrupt would be turned into another
# error, and inside a long call such as the compiler makes.
IMPORTING = """
import time
try:
    print("here", flush=True)
    time.sleep(600)
except BaseException as error:
    raise ImportError("initialization failed") from error
"""
COMPILING = """
import ctypes
print("here", flush=True)
while True:
    ctypes.CDLL(None).pthread_mutex_lock(lock := globals().get("lock") or ctypes.create_string_buffer(64))
"""
NODES = [f"dls_{name}" for name, value in vars(executables).items() if getattr(value, "func", None)]


@pytest.mark.parametrize(
    ("node", "module", "text"),
    [*((node, "numpy", IMPORTING) for node in NODES), ("dls_servo", "numba", COMPILING)],
    ids=[*NODES, "compiling"],
)
def test_ctrl_c_is_quiet_while_a_node_starts(processes, tmp_path, node, module, text):
    (tmp_path / f"{module}.py").write_text(text)
    path = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    child = processes.run(executable(node), env=os.environ | {"PYTHONPATH": path})
    processes.await_log(child, "here")
    child.send_signal(signal.SIGINT)
    assert child.wait(30) == 0 and child.log == "here\n" and len(NODES) > 6


@pytest.mark.parametrize(("module", "text"), [("numpy", IMPORTING), ("numba", COMPILING)], ids=["import", "compiling"])
def test_ctrl_c_is_quiet_while_the_command_line_starts(processes, tmp_path, module, text):
    (tmp_path / f"{module}.py").write_text(text)
    code = f"import sys; sys.path[:0] = [{str(tmp_path)!r}]; from ros_dls_ik.executables import cli; cli()"
    child = processes.run(sys.executable, "-c", code, "inspect", "2r")
    processes.await_log(child, "here")
    child.send_signal(signal.SIGINT)
    assert child.wait(30) == -signal.SIGINT and child.log == "here\n"


@pytest.mark.parametrize(("node", "moment"), [("dls_servo", "waiting for a URDF"), ("dls_teleop", "ready")])
def test_ctrl_c_is_quiet_however_often_it_comes(processes, node, moment):
    child = processes.run(executable(node))
    processes.await_log(child, moment)
    processes.until(lambda: child.poll() is not None, lambda: child.send_signal(signal.SIGINT))
    assert child.returncode == 0 and moment in child.log.splitlines()[-1]


@pytest.mark.parametrize(("launched", "found_at", "starts"), [(True, 4.0, 0), (False, 4.0, 1), (True, math.inf, 1)])
def test_a_launched_servo_waits_for_the_watchdog_that_has_its_memory(launched, found_at, starts, monkeypatch):
    servo, _ = servo_stack("/", ParameterFile(), {"robot": "panda"})
    wait = servo.parameters["watchdog_wait"] if launched else ServoParameters.watchdog_wait
    line, started = SimpleNamespace(now=0.0, is_guarded=False, has_listeners=False), []

    def pass_time(_, seconds):
        line.now += seconds
        line.is_guarded = line.has_listeners = line.now > found_at or bool(started)
        return line.now > 20.0

    machine = SimpleNamespace(monotonic=lambda: line.now, wait=pass_time)
    monkeypatch.setattr(own_watchdog, "_start", started.append)
    own_watchdog.keep_guarded(SimpleNamespace(machine=machine, stopping=False), line, wait, threading.Event())
    assert len(started) == starts
