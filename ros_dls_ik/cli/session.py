"""One run of the demo: start the processes, relay what they say, judge whether the arm moved, end them."""

import argparse
import contextlib
import importlib.util
import logging
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from std_msgs.msg import Empty

from ..errors import DlsError
from ..ros.handles import RELIABLE
from ..ros.handover import START_TOUR
from ..ros.isolation import isolate
from ..ros.parameter_file import ParameterFile
from ..ros.process import Process, run
from ..stack.demo import Demo
from ..stack.programs import Program, teleop_stack
from .children import Child, end
from .monitor import Monitor
from .options import robot_parameters
from .screen import Screen
from .text import printable

_POLL = 0.1  # s
_MOVED = 1e-3  # rad or m
_PATIENCE = 30.0  # s for the arm to start moving, once every process has loaded
_USUAL = ("waiting for", "loaded", "ready", "showing", "not protected")  # at the start; the last awaits a first cloud
_PAD = ("dls_teleop", "dls_pad")
_DRIVERS = ("dls_planner", "dls_pick", "dls_touch")
_OPTIONAL = ("dls_viewer", *_PAD)
# Whatever commands goes first; the servo then brakes on a simulator that is still there.
_ENDING = ((*_DRIVERS, *_OPTIONAL), ("dls_servo",), ("dls_watchdog", "dls_sim", "dls_sim_camera"))


class _Failure(Exception):
    pass


class _Session:
    def __init__(self, children: Sequence[Child], servos: Sequence[str], duration: float, screen: Screen) -> None:
        self._running, self._servos, self._duration, self._screen = list(children), servos, duration, screen
        self._said: set[str] = set()
        self._ready_at: float | None = None

    def watch(self, process: Process) -> int:
        process.ready = True  # a signal is to end the loop, not to raise
        monitor = Monitor(process.node, self._servos)
        self._start_tour = process.node.create_publisher(Empty, START_TOUR, RELIABLE)
        try:
            self._follow(process, monitor)
            if self._ready_at is None:
                raise _Failure("ended before the demo was ready")
            if monitor.travel < _MOVED:
                raise _Failure("the arm did not move")
        except _Failure as failure:
            print(f"dls_ik: {failure}", file=sys.stderr)
            return 1
        self._screen.say(f"The servo ran, and the arm moved: one joint by {monitor.travel:.2f} rad or m.")
        return 0

    def _follow(self, process: Process, monitor: Monitor) -> None:
        starting_at = time.monotonic()
        while not process.stopping:
            for child in list(self._running):
                self._relay(child)
            monitor.update()
            now = time.monotonic()
            if self._ready_at is not None:
                self._screen.show([f"{now - self._ready_at:5.1f} s  {line}" for line in monitor.lines()])
                if now - self._ready_at >= self._duration:
                    return
            elif not all(child.has_loaded or child.program.executable in _PAD for child in self._running):
                starting_at = now
            elif not (reason := monitor.why_not_ready()):
                self._ready_at = now
                self._screen.say("ready; Ctrl-C ends the demo")
            elif now - starting_at > _PATIENCE:
                raise _Failure(printable(reason))
            time.sleep(_POLL)

    def _relay(self, child: Child) -> None:
        code, executable = child.process.poll(), child.program.executable
        for line in child.new_lines():
            if line.startswith(f"{executable}: "):  # how a node refuses bad input
                if executable not in _OPTIONAL:
                    raise DlsError(printable(line))
                line = line.removeprefix(f"{executable}: ")
            if executable == "dls_viewer" and line.startswith("ready: "):
                self._screen.say(f"Open {line.split()[1]} and drag the yellow ball to take over.")
            elif self._is_news(line) or code:
                self._screen.say(f"{child.name}: {line}")
            if executable in _DRIVERS and line.startswith("summary: gave up"):
                self._screen.say("A busy computer can cause that. The arm is only simulated, so the tour starts again.")
                self._start_tour.publish(Empty())
        if code is None:
            return
        self._running.remove(child)
        if executable in _OPTIONAL:
            self._screen.say(f"{child.name} has ended; the demo goes on without it")
        elif executable not in _DRIVERS or code:
            raise _Failure(f"{child.name} ended with {f'signal {-code}' if code < 0 else f'exit code {code}'}")

    def _is_news(self, line: str) -> bool:
        """While they start, the nodes wait for each other and repeat each other's doubts."""
        if self._ready_at is not None:
            return True
        is_new = line not in self._said and not line.startswith(_USUAL)
        self._said.add(line)
        return is_new


@contextlib.contextmanager
def _started(programs: Sequence[Program], folder: Path) -> Iterator[list[Child]]:
    children: list[Child] = []
    try:
        for program in programs:
            children.append(Child(program, folder))
        yield children
    finally:
        for executables in _ENDING:
            end(child for child in children if child.program.executable in executables)


def _extras(demo: Demo, file: ParameterFile, port: int, screen: Screen) -> list[Program]:
    wanted = (
        ("viser", "viewer", "live view", [demo.viewer({"port": port})]),
        ("pygame", "joystick", "game pad", teleop_stack("/", file, {"servo": demo.servos[0]}, "sdl", is_main=False)),
    )
    programs = []
    for module, extra, purpose, needed in wanted:
        if importlib.util.find_spec(module):
            programs += needed
        else:
            screen.say(f"No {purpose}: pip install 'ros_dls_ik[{extra}]' adds it.")
    return programs


def run_demo(given: argparse.Namespace) -> int:
    logging.getLogger("ros_dls_ik").setLevel(logging.ERROR)  # the servo will voice the same doubts
    screen, file = Screen(), ParameterFile(given.params_file)
    simulator = {"physics": False} if given.no_physics else {}
    demo = Demo("/", file, robot_parameters(given), simulator, given.pick, given.camera, given.touch)
    with tempfile.TemporaryDirectory(prefix="dls_ik_demo_") as folder:
        os.environ["ROS_LOG_DIR"] = folder
        screen.say(f"Starting on loopback, with ROS_DOMAIN_ID={isolate(given.domain)}")
        programs = demo.core()
        programs += demo.picker() if given.pick else demo.toucher() if given.touch else demo.planners(folder)
        programs += [] if given.headless else _extras(demo, file, given.port, screen)
        with _started(programs, Path(folder)) as children:
            return run("dls_ik", _Session(children, demo.servos, given.duration, screen).watch, [])
