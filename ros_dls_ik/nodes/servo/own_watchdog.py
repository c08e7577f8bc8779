"""Starts a watchdog for a servo that has none. It is a process of its own, so that it outlives this one."""

import contextlib
import math
import os
import subprocess
import threading

from ...ros.process import ON_CALL, Process, command_for
from .lifeline import Lifeline

_FIRST_LOOK = 0.35  # s; if a running watchdog is discovered later than that, a second one starts
_LOOK = 0.2  # s
_PATIENCE = 3.0  # s for a watchdog that is there to answer, and between two starts
_TOPICS = ("pulse", "watchdog", "configuration", "memory", "last_memory")


class Spare:
    """A watchdog's process that does its imports, and becomes a node only when it is called."""

    def __init__(self, process: Process) -> None:
        node, self._log, self.made_at = process.node, process.log, process.machine.monotonic()
        self._name, servo = f"{node.get_name()}_watchdog", node.get_fully_qualified_name()
        rules = [f"__node:={self._name}", f"__ns:={node.get_namespace()}"]
        rules += [f"{servo}/{end}:={node.resolve_topic_name(f'~/{end}')}" for end in _TOPICS]
        arguments = [word for rule in rules for word in ("-r", rule)]
        arguments += ["-p", f"servo:={servo}", "-p", f"ends_with:={os.getpid()}"]
        self._child = subprocess.Popen(
            [*command_for("watchdog"), ON_CALL, "--ros-args", *arguments],
            stdin=subprocess.PIPE,
            start_new_session=True,  # a signal to our process group must not end both
        )

    def call(self) -> subprocess.Popen[bytes]:
        self._log.info(f"no watchdog answers: starting {self._name}")
        assert self._child.stdin
        with contextlib.suppress(BrokenPipeError), self._child.stdin as line:  # one that has died is replaced later
            line.write(b"\n")
        return self._child

    def dismiss(self) -> None:
        self._child.kill()
        self._child.communicate()


def keep_guarded(process: Process, lifeline: Lifeline, spare: Spare | None, done: threading.Event) -> None:
    """For a thread of its own. The first look decides on the `spare`."""
    child: subprocess.Popen[bytes] | None = None
    machine = process.machine
    began, started_at, was_guarded = machine.monotonic(), -math.inf, False
    pause = max(spare.made_at + _FIRST_LOOK - began, 0.0) if spare else _FIRST_LOOK
    while not machine.wait(done.wait, pause):
        now, was_guarded = machine.monotonic(), was_guarded or lifeline.is_guarded
        is_expected = lifeline.has_listeners and not was_guarded and now - began < _PATIENCE
        is_running = child is not None and child.poll() is None
        if not (lifeline.is_guarded or is_expected or is_running or process.stopping or now - started_at < _PATIENCE):
            child, started_at = (spare or Spare(process)).call(), now
        elif spare:
            spare.dismiss()
        spare, pause = None, _LOOK
