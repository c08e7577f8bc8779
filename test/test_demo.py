"""`dls_ik demo` as real processes, and the stack that it shares with the launch files."""

import os
import pty
import re
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import yaml
from forking import PATIENT
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Empty

from benchmarks.graph import executable
from ros_dls_ik import DlsError
from ros_dls_ik.ros.parameter_file import ParameterFile
from ros_dls_ik.stack.demo import Demo
from ros_dls_ik.stack.programs import servo_stack, teleop_stack

ROOT = Path(__file__).parents[1]
DLS_IK = executable("dls_ik")
FIGURES = r"rate +\d+ Hz +sigma_min ([\d.]+) +damping ([\d.]+) +residual ([\d.]+)"
once, live = pytest.mark.once, pytest.mark.live


def patient_file(folder, simulator=None, **servo):
    """The options that give the demo these parameters."""
    sections = {"/**/dls_servo": PATIENT | servo} | ({"dls_sim": simulator} if simulator else {})
    file = folder / "patient.yaml"
    file.write_text(yaml.safe_dump({node: {"ros__parameters": values} for node, values in sections.items()}))
    return "--params-file", str(file)


def start(ros, *options, simulator=None, **how):
    options += patient_file(ros.folder, simulator)
    demo = ros.run(DLS_IK, "demo", "--domain", str(ros.domain), *options, cwd=ros.folder, **how)
    ros.until(lambda: "ready;" in demo.log or demo.poll() is not None, timeout=120)
    assert demo.poll() is None, demo.log
    return demo


def children_of(process):
    """Process ids, by node name."""
    pids = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    return {re.search(r"__node:=(\w+)", Path(f"/proc/{pid}/cmdline").read_text())[1]: int(pid) for pid in pids}


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def exit_code(ros, demo):
    ros.until(lambda: demo.poll() is not None, timeout=60)
    return demo.returncode


def await_motion(ros, joints, by=0.05):
    states = ros.listen(JointState, "joint_states", 1)
    first = ros.until(lambda: states)[0]
    columns = [first.name.index(name) for name in joints]
    ros.until(lambda: np.abs(np.subtract(states[-1].position, first.position))[columns].min() > by, timeout=60)


@live
def test_the_panda_reaches_its_edge_and_ctrl_c_leaves_nothing(ros):
    demo = start(ros, "--headless", start_new_session=True)
    children = children_of(demo)
    assert set(children) == {"dls_sim", "dls_servo", "dls_watchdog", "dls_planner"}
    ros.until(lambda: any(float(d) > 0 and float(r) > 0.01 for _, d, r in re.findall(FIGURES, demo.log)), timeout=60)
    os.killpg(demo.pid, signal.SIGINT)  # as a terminal does
    assert exit_code(ros, demo) == 0 and "the arm moved" in demo.log, demo.log
    assert not any(map(is_running, children.values()))
    assert f"ROS_DOMAIN_ID={ros.domain}" in demo.log and "\x1b" not in demo.log and "Traceback" not in demo.log


@once
@live
def test_the_hand_bends_its_fingers_and_sigkill_leaves_nothing(ros):
    demo = start(ros, "--headless", "--robot", "arm_hand", env=os.environ | {"TMPDIR": str(ros.folder)})
    children = children_of(demo)
    await_motion(ros, ["index_knuckle"], by=0.2)
    demo.kill()
    ros.until(lambda: not any(map(is_running, children.values())))


@once
@live
def test_both_arms_move_until_the_operator_takes_over(ros):
    demo = start(ros, "--headless", "--robot", "dual_arm")
    await_motion(ros, ["left_elbow", "right_elbow"])
    operator = ros.publisher(Empty, "operator_active")
    ros.until(lambda: demo.log.count("the operator took over") == 2, each=lambda: operator.publish(Empty()))
    shown = demo.log.count("sigma_min")
    ros.until(lambda: demo.log.count("sigma_min") > shown + 4)  # it goes on
    demo.terminate()
    assert exit_code(ros, demo) == 0, demo.log


@once
@live
def test_ready_waits_for_the_arm_a_starved_tour_starts_again_and_a_dead_servo_fails_the_demo(ros):
    """The simulator's delay stands in for processes that are slow to find each other."""
    (ros.folder / "my arm.urdf").write_text((ROOT / "urdf" / "2r.urdf").read_text())
    states = ros.listen(JointState, "joint_states")
    demo = start(ros, "--headless", "--robot", "my arm.urdf", "--tip", "tip", simulator={"delay": 1.0})
    ready_at = time.time_ns()
    ros.until(lambda: states and Time.from_msg(states[-1].header.stamp).nanoseconds > ready_at)
    assert states[-1].position != states[0].position
    children = children_of(demo)
    os.kill(children["dls_sim"], signal.SIGSTOP)
    ros.await_log(demo, "dls_planner: starting again")
    os.kill(children["dls_sim"], signal.SIGCONT)
    await_motion(ros, ["joint2"])
    os.kill(children["dls_servo"], signal.SIGKILL)
    assert exit_code(ros, demo) == 1 and "dls_servo ended with signal 9" in demo.log
    assert not any(map(is_running, children.values()))


@once
def test_an_arm_that_stands_still_fails_the_demo_and_missing_extras_do_not(processes):
    still = patient_file(processes.folder, max_linear_speed=1e-6, posture_gain=0)
    script = (
        "import sys; sys.modules.update(viser=None, pygame=None); from ros_dls_ik.cli.main import main; exit(main())"
    )
    options = ["--robot", "2r", "--duration", "0.5", *still, "--domain", str(processes.domain)]
    demo = processes.run(sys.executable, "-c", script, "demo", *options, cwd=processes.folder)
    assert exit_code(processes, demo) == 1 and "the arm did not move" in demo.log, demo.log
    assert "ros_dls_ik[viewer]" in demo.log and "ros_dls_ik[joystick]" in demo.log


@once
def test_a_refused_setting_ends_the_demo_with_the_reason(processes):
    (processes.folder / "bad.yaml").write_text("dls_servo: {ros__parameters: {gian: 3}}")
    demo = processes.run(DLS_IK, "demo", "--headless", "--params-file", "bad.yaml", cwd=processes.folder)
    assert exit_code(processes, demo) == 2 and "did you mean 'gain'" in demo.log.splitlines()[-1]


@once
@live
def test_on_a_terminal_it_prints_the_address_and_redraws_the_figures(warm_cache, tmp_path):
    ours, theirs = pty.openpty()
    command, seen = [DLS_IK, "demo", "--pick", *patient_file(tmp_path, rate=200.0)], ""
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as demo:
        os.close(theirs)
        try:
            while not re.search(rf"\x1b\[1A\x1b\[J.*{FIGURES}", seen):
                assert select.select([ours], [], [], 120)[0], seen
                seen += os.read(ours, 4096).decode()
            assert re.search(r"http://127\.0\.0\.1:\d+", seen) and "has ended" not in seen
            assert {"dls_viewer", "dls_teleop", "dls_pad", "dls_pick"} <= set(children_of(demo))
        finally:
            demo.terminate()
    os.close(ours)


@pytest.fixture
def parameter_file(tmp_path):
    def write(text):
        (tmp_path / "parameters.yaml").write_text(text)
        return ParameterFile(tmp_path / "parameters.yaml")

    return write


@once
def test_given_parameters_beat_the_file_and_wildcards_go_to_the_servo(parameter_file):
    file = parameter_file("""
/**: {ros__parameters: {gain: 5, use_sim_time: true}}
arm: {dls_servo: {ros__parameters: {tip: a, base: b, output: position, limits: ./l.yaml}}}
/other/dls_servo: {ros__parameters: {base: c}}
""")
    servo, watchdog = servo_stack("/arm", file, {"tip": ["d"]}, "/commands")
    from_file = {"gain": 5, "use_sim_time": True, "base": "b", "output": "position"}
    assert servo.parameters == from_file | {"tip": ["d"], "limits": os.path.abspath("l.yaml"), "watchdog_wait": 10.0}
    assert servo.remappings == {"~/joint_positions": "/commands"}
    assert (watchdog.node, watchdog.parameters) == ("/arm/dls_watchdog", {"use_sim_time": True})


@once
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dls_servo: {ros__parameters: {gain: 5}}", "no section for /arm/dls_servo"),
        ("gain: 5", "ros__parameters"),
        ("ros__parameters: {gain: 5}", "node's name"),
        ("/**: {ros__parameters: {output: speed}}", "unknown output"),
    ],
)
def test_a_file_that_would_not_work_is_refused(parameter_file, text, cause):
    with pytest.raises(DlsError, match=cause):
        servo_stack("/arm", parameter_file(text), {})


@once
def test_the_simulator_gets_what_it_must_share_with_the_servo(parameter_file):
    file = parameter_file("dls_servo: {ros__parameters: {robot: 2r, output: position, speed_scale: 0.3}}")
    sim, servo, _ = Demo("/", file, {}, {"lag": 0.02}).core()
    assert sim.parameters == {"robot": "2r", "output": "position", "lag": 0.02, "servos": ["/dls_servo"]}
    assert (servo.parameters["speed_scale"], servo.parameters["acceleration_scale"]) == (0.3, 1.0)


@once
@pytest.mark.parametrize(
    ("given", "floor"), [({"robot": "panda"}, 0.0), ({"robot": "panda", "floor": -0.5}, -0.5), ({"robot": "2r"}, None)]
)
def test_an_arm_that_stands_on_the_ground_is_kept_above_it(given, floor):
    assert Demo("/", ParameterFile(), given, {}).core()[1].parameters.get("floor") == floor


@once
def test_home_is_where_the_demo_of_ones_own_arm_begins():
    given = {"robot": str(ROOT / "urdf" / "2r.urdf"), "tip": ["tip"]}
    assert Demo("/", ParameterFile(), given, {"start": [0.3, 0.4]}).core()[1].parameters["home"] == [0.3, 0.4]


@once
@pytest.mark.parametrize(
    ("given", "executable", "topic"),
    [
        ({}, "game_controller_node", "joy"),
        ({"mapping": "xbox"}, "joy_node", "joy"),
        ({"mapping": "spacemouse"}, "spacenav_node", "spacenav/joy"),
    ],
)
def test_each_mapping_gets_the_driver_that_it_was_written_for(given, executable, topic):
    driver, teleop = teleop_stack("/", ParameterFile(), given)
    assert (driver.executable, teleop.remappings) == (executable, {"joy": topic})


SHIPPED = [path for path in sorted(ROOT.glob("config/*.yaml")) if "ros__parameters" in path.read_text()]
SHIPPED = [path for path in SHIPPED if not path.name.startswith("camera_")]  # those are for no servo


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.name)
def test_a_shipped_parameter_file_suits_every_namespace(path):
    file = ParameterFile(path)
    assert servo_stack("/cell/left", file, {})[0].parameters == servo_stack("/", file, {})[0].parameters != {}
    # The one form that ROS, and ros2_control's spawner too, take in any namespace.
    assert all(re.fullmatch(r"/\*\*/\w+", node) for node in yaml.safe_load(path.read_text()))
