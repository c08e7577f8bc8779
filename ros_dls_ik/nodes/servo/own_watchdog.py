"""Starts a watchdog for a servo that has none. It is a process of its own, so that it outlives this one."""

import math
import os
import subprocess
import threading

from ...ros.process import Process, command_for
from .lifeline import Lifeline

_LOOK = 0.2  # s
_PATIENCE = 3.0  # s for a watchdog that is there to answer, and between two starts
_TOPICS = ("pulse", "watchdog", "configuration", "memory", "last_memory")


def _start(process: Process) -> subprocess.Popen[bytes]:
    node = process.node
    name, servo = f"{node.get_name()}_watchdog", node.get_fully_qualified_name()
    rules = [f"__node:={name}", f"__ns:={node.get_namespace()}"]
    rules += [f"{servo}/{end}:={node.resolve_topic_name(f'~/{end}')}" for end in _TOPICS]
    arguments = [word for rule in rules for word in ("-r", rule)]
    arguments += ["-p", f"servo:={servo}", "-p", f"ends_with:={os.getpid()}"]
    process.log.info(f"no watchdog answers: starting {name}")
    return subprocess.Popen(
        [*command_for("watchdog"), "--ros-args", *arguments],
        stdin=subprocess.DEVNULL,
        start_new_session=True,  # a signal to our process group must not end both
    )


def keep_guarded(process: Process, lifeline: Lifeline, wait: float, done: threading.Event) -> None:
    """For a thread of its own. At first it looks for a running watchdog for `wait` s."""
    child: subprocess.Popen[bytes] | None = None
    machine = process.machine
    began, started_at, was_guarded = machine.monotonic(), -math.inf, False
    while not machine.wait(done.wait, _LOOK):
        now, was_guarded = machine.monotonic(), was_guarded or lifeline.is_guarded
        is_expected = not was_guarded and now - began < max(wait, _PATIENCE * lifeline.has_listeners)
        is_running = child is not None and child.poll() is None
        if not (lifeline.is_guarded or is_expected or is_running or process.stopping or now - started_at < _PATIENCE):
            child, started_at = _start(process), now
