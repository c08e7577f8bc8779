"""The kernel is easy to work on: it runs as plain Python, its memory can be copied, and its cache can do no harm."""

import copy
import logging
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from benchmarks.loop import Loop, lagging_plant, moved
from benchmarks.robots import READY, panda, vendor_ur5e
from ros_dls_ik import Box, Servo, Sphere, solve_ik
from ros_dls_ik.kernel.joints import Joints
from ros_dls_ik.kernel.runtime.compiler import compiled
from ros_dls_ik.kernel.runtime.struct import Struct, struct


def run_plain(program, cwd=Path(__file__).parents[1]):
    """What the program prints, with nothing compiled."""
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "PYTHONPATH": f"{cwd}:{Path(__file__).parent}"}
    done = subprocess.run([sys.executable, "-c", program], cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def every_kind_of_command():
    bounds = {"self_collision": True, "floor": 0.0, "workspace": [-1, -1, 0, 1, 1, 1], "max_tilt": 1.0}
    run = Loop(lambda robot: Servo(robot, 0.01, **bounds), panda(), READY, lagging_plant, 0.01)
    start = panda().pose(READY)
    run.run(0.02)
    run.run(0.3, lambda _: run.servo.command_twist([0.1, 0, 0, 0, 0, 0.2]))
    run.run(0.3, lambda time: run.servo.command_pose(moved(start, (0, 0.1 * time, 0))), 2)
    run.servo.command_trajectory(run.servo.time + np.array([0.1, 0.2, 0.3]), [start, moved(start, (0, 0, 0.01)), start])
    run.run(0.3)
    run.servo.command_joint_positions(solve_ik(panda(), moved(start, (0.01, 0, 0)), READY).q)
    run.run(0.2)
    return run.plant.q.tolist()


@pytest.mark.once
def test_plain_python_moves_the_arm_as_the_machine_code_does():
    printed = run_plain("import test_runtime; print(*test_runtime.every_kind_of_command())")
    assert np.array(printed.split(), float) == pytest.approx(every_kind_of_command(), abs=1e-7)


def test_a_mistyped_field_a_rebound_array_and_a_name_in_use_are_errors():
    joints = Joints(joints=2)
    for name, value in (("is_chnaging", True), ("velocity", np.zeros(2))):
        with pytest.raises(AttributeError):
            setattr(joints, name, value)
    with pytest.raises(TypeError, match="two structs named Joints"):
        struct(type("Joints", (Struct,), {"__annotations__": {"count": int}}))


COMMANDS = {
    "twist": lambda servo, start: servo.command_twist([0, 0, -0.2, 0, 0, 0.3]),
    "stream": lambda servo, start: servo.command_pose(moved(start, (0, 0, -0.2 * servo.time))),
    "path": lambda servo, start: servo.time or servo.command_trajectory([0, 1], [start, moved(start, (0, 0, -0.2))]),
}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(("make_robot", "output"), [(panda, "velocity"), (vendor_ur5e, "position")])
def test_a_copy_goes_on_exactly_as_the_original_and_leaves_it_alone(make_robot, output, command):
    def drive(servo, q, ticks):
        for _ in range(ticks):
            COMMANDS[command](servo, start)
            q = q + (out := servo.step(q, 0.005)).velocity * 0.005
        return q, out.distance, servo.time

    robot = make_robot()
    servo, start = Servo(robot, 0.004, output=output, self_collision=True), robot.pose(robot.home)
    below = Box((0.3, 0.3, 0.02), start[:3, 3] - (0, 0, 0.2))
    servo.set_obstacles({"table": below, "ball": Sphere(0.03, (0, 0, 0.04), link=robot.tips[0])})
    q = drive(servo, robot.home, 60)[0]
    copies = [copy.copy(servo), copy.deepcopy(servo), pickle.loads(pickle.dumps(servo))]
    *ends, original = (drive(each, q, 150) for each in (*copies, servo))
    assert all((end[0] == original[0]).all() and end[1:] == original[1:] for end in ends)
    assert np.abs(original[0] - q).max() > 0.05 and original[2] == pytest.approx(1.05)


def doubled(value: float) -> float:
    return 2.0 * value


def compiles(file, caplog):
    caplog.clear()
    with caplog.at_level(logging.INFO, "ros_dls_ik"):
        assert compiled([doubled], file)[0](2.0) == 4.0
    return "compiling" in caplog.text


@pytest.mark.parametrize("damage", [lambda data: data[:10], lambda data: data[:500] + bytes(400) + data[900:]])
def test_a_damaged_cache_is_rebuilt(tmp_path, caplog, damage):
    file = tmp_path / "new" / "kernel.gz"
    assert compiles(file, caplog) and not compiles(file, caplog)
    file.write_bytes(damage(file.read_bytes()))
    assert compiles(file, caplog) and "is damaged" in caplog.text and not compiles(file, caplog)


@pytest.mark.both
def test_the_cached_kernel_runs_without_setting_up_the_compiler(warm_cache):
    program = (
        "import sys; from ros_dls_ik import Robot, Servo; robot = Robot.load('panda');"
        "Servo(robot, self_collision=True).step(robot.home); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba.np.linalg", "scipy.linalg", "scipy.spatial"}.intersection(loaded)


def test_a_cache_that_cannot_be_written_is_still_read_and_a_full_one_is_done_without(tmp_path, caplog):
    """Root may write anywhere, so a folder takes the lock's name, and the draft leads to a device that is full."""
    file = tmp_path / "kernel.gz"
    file.with_suffix(".lock").mkdir()
    file.with_suffix(f".{os.getpid()}").symlink_to("/dev/full")
    assert compiles(file, caplog) and "No space left" in caplog.text and not file.exists()
    assert compiles(file, caplog) and not compiles(file, caplog)


def test_those_that_start_together_compile_once(tmp_path, caplog):
    threads = [threading.Thread(target=compiled, args=([doubled], tmp_path / "kernel.gz")) for _ in range(3)]
    with caplog.at_level(logging.INFO, "ros_dls_ik"):
        for action in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                action(thread)
    assert caplog.text.count("compiling") == 1
