"""The watchdog that a servo starts ahead leaves nothing behind if it is not needed."""

import subprocess
import threading
from types import SimpleNamespace

import pytest

pytest.importorskip("rclpy")

from ros_dls_ik.nodes.servo.own_watchdog import Spare, keep_guarded
from ros_dls_ik.ros.machine import Machine
from ros_dls_ik.ros.process import ON_CALL, Process, command_for


def test_it_ends_without_a_word_if_its_servo_fails_to_start(processes):
    command = [*command_for("watchdog"), ON_CALL]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.parametrize("is_guarded", [False, True])
def test_it_is_ended_if_another_watchdog_is_there(processes, is_guarded):
    process, done = Process(processes.node, Machine()), threading.Event()
    spare, lifeline = Spare(process), SimpleNamespace(is_guarded=is_guarded, has_listeners=True)
    guard = threading.Thread(target=keep_guarded, args=(process, lifeline, spare, done))
    guard.start()
    try:
        processes.until(lambda: spare._child.returncode is not None)
    finally:
        done.set()
        guard.join()
    assert "probe_watchdog" not in processes.node.get_node_names()
