"""What every node's process does around its work: arguments, logging, signals and the exit code."""

import contextlib
import logging
import math
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from ..errors import DlsError
from .arguments import plain_arguments
from .machine import Machine
from .signals import exit_on_signals, ignore_signals
from .transport import avoid_shared_memory

_REPEAT_AFTER = 2.0  # s between warnings on one subject


class _ToRos(logging.Handler):
    def __init__(self, logger: Any) -> None:
        super().__init__()
        self._logger = logger

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy ties a severity to each line of code that logs.
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


class Process:
    """A node, its clocks, and whether it has been asked to end."""

    def __init__(self, node: Any, machine: Machine) -> None:
        self.node, self.log, self.machine = node, node.get_logger(), machine
        self.companions: list[Any] = []  # more nodes, whose callbacks run with its own
        self.stopping = False
        self.ready = False  # until then a signal ends the process at once, as nothing can be moving
        self._warned: dict[str, float] = {}

    def warn(self, subject: str, message: str) -> None:
        """Log a warning, unless one on this subject has just been logged."""
        now = self.machine.monotonic()
        if now - self._warned.get(subject, -math.inf) >= _REPEAT_AFTER:
            self._warned = {key: at for key, at in self._warned.items() if now - at < _REPEAT_AFTER}
            self._warned[subject] = now
            self.log.warning(message)

    def spin(self, until: Callable[[], bool] = lambda: False) -> None:
        """Run the node's callbacks in this thread, until a signal or the condition."""
        with self._executor() as executor:
            while not (self.stopping or until()):
                executor.spin_once(timeout_sec=0.05)

    @contextlib.contextmanager
    def spinning(self, *chores: Callable[[threading.Event], None]) -> Iterator[None]:
        """Run the node's callbacks in another thread meanwhile, and each chore in its own until the event is set.

        If any raises, the process ends.
        """
        done = threading.Event()
        failures: list[Exception] = []

        wake = self.node.create_guard_condition(lambda: None)

        def serve(done: threading.Event) -> None:
            while not done.is_set():
                executor.spin_once()

        def work(chore: Callable[[threading.Event], None]) -> None:
            try:
                chore(done)
            except Exception as error:
                failures.append(error)
                self.stopping = True

        with self._executor() as executor:
            threads = [threading.Thread(target=work, args=(chore,), daemon=True) for chore in (serve, *chores)]
            for thread in threads:
                thread.start()
            try:
                yield
            finally:
                done.set()
                wake.trigger()
                for thread in threads:
                    thread.join()
        if failures:
            raise failures[0]

    @contextlib.contextmanager
    def _executor(self) -> Iterator[Any]:
        executor = SingleThreadedExecutor()
        for node in (self.node, *self.companions):
            executor.add_node(node)
        try:
            yield executor
        finally:
            for node in (self.node, *self.companions):
                executor.remove_node(node)
            executor.shutdown()

    def on_signal(self) -> None:
        self.stopping = True


def command_for(name: str) -> list[str]:
    """To start one of the `executables`: with this Python and its search path, and not the working folder first."""
    code = f"import sys; sys.path[:] = {sys.path!r}; from ros_dls_ik.executables import {name}; sys.exit({name}())"
    return [sys.executable, "-c", code]


def run(name: str, work: Callable[[Process], int | None], arguments: list[str] | None = None) -> int:
    """Run `work` on a new node. Bad input ends it with one line and exit code 2."""
    node, process, warning = None, None, avoid_shared_memory()
    try:
        with tempfile.TemporaryDirectory() as folder:
            given = plain_arguments(sys.argv if arguments is None else arguments, folder)
            try:
                # rclpy's own handlers would close the publishers before the arm has been stopped.
                rclpy.init(args=given, signal_handler_options=SignalHandlerOptions.NO)
            except RuntimeError as error:
                raise DlsError(f"bad ROS arguments: {' '.join(str(error).split())}") from None
            node = rclpy.create_node(name)
        process, library_log = Process(node, Machine()), logging.getLogger("ros_dls_ik")
        library_log.handlers, library_log.propagate = [_ToRos(process.log)], False
        library_log.setLevel(logging.INFO)
        if warning:
            process.log.warning(warning)
        exit_on_signals(unless=lambda: process.ready, handler=process.on_signal)
        return work(process) or 0
    except DlsError as error:
        print(f"{name}: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:  # not started as one of the executables
        return 0
    finally:
        ignore_signals()
        for each in filter(None, [node, *(process.companions if process else ())]):
            each.destroy_node()
        rclpy.try_shutdown()
