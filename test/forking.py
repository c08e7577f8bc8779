"""Starts the package's nodes by forking a process that has imported them, which takes a tenth of the time.

Each is still a process of its own, with its own rclpy context and DDS participant.
"""

import contextlib
import multiprocessing
import os
import runpy
import sys
from importlib.metadata import entry_points
from pathlib import Path

from benchmarks.graph import Graph, Logged

NODES = {"dls_servo", "dls_sim", "dls_watchdog", "dls_teleop", "dls_planner"}
# For a servo, so that a stall of the host, or of any one process, is no fault.
PATIENT = {"stall_timeout": 1.5, "state_timeout": 2.0, "odom_timeout": 2.0, "following_timeout": 60.0}
SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH")  # read when a process starts
AT_FIRST = [os.environ.get(name) for name in SEARCH_PATHS]
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    [
        "pytest",
        "benchmarks.graph",
        "benchmarks.warm",
        *(f"ros_dls_ik.nodes.{name}" for name in ("servo.node", "sim", "teleop", "planner")),
    ]
)


def _become(command, environment, log, cwd):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(cwd)
    with open(log, "a") as stream:
        os.dup2(stream.fileno(), 1)
        os.dup2(stream.fileno(), 2)
    if command[1] == "-m":
        sys.argv = command[2:]
        sys.modules.pop(command[2], None)
        runpy.run_module(command[2], run_name="__main__")
    else:
        sys.argv = command
        sys.exit(entry_points(group="console_scripts")[Path(command[0]).name].load()())


class Forked(Logged):
    """As much of `Popen` as the tests use."""

    def __init__(self, command, log, cwd):
        self.args, self._log = command, log
        log.touch()
        self._process = CONTEXT.Process(target=_become, args=(command, dict(os.environ), log, cwd))
        self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise TimeoutError(self.log)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):  # the fork server reaps it before it says so
                os.kill(self.pid, number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        self._process.kill()


class PatientGraph(Graph):
    def start(self, node, *ros_args, **parameters):
        is_servo = node == "dls_servo" or node.endswith("_servo.py")
        return super().start(node, *ros_args, **(PATIENT if is_servo else {}) | parameters)


class ForkingGraph(PatientGraph):
    def start(self, node, *ros_args, **parameters):
        """A servo comes with a watchdog, as from a launch file: its own would take a second to start."""
        is_guarded = any(child.args[0].endswith("dls_watchdog") for child in self.children)
        if node == "dls_servo" and not is_guarded and not any(word.startswith("__") for word in ros_args):
            super().start("dls_watchdog")
        return super().start(node, *ros_args, **parameters)

    def run(self, *command, **options):
        is_node = Path(command[0]).name in NODES or (command[1:2] == ("-m",) and ".nodes." in command[2])
        if not (is_node and set(options) == {"cwd"} and [os.environ.get(name) for name in SEARCH_PATHS] == AT_FIRST):
            return super().run(*command, **options)
        self.children.append(Forked(list(command), self.folder / f"child{len(self.children)}.log", options["cwd"]))
        return self.children[-1]
