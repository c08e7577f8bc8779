"""The worker's own side: it runs the servo's jobs, and its readers of large topics, one after another."""

import functools
import os
import socket
import sys
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from ...errors import DlsError
from ...ros.process import Process, run
from ...ros.transport import widen_receive_buffers
from .line import Line

# A message is one of these, a key that tells jobs or readers apart, and a value.
JOB, OPEN, WORD, ALIVE = range(4)
Message = tuple[int, Any, Any]

_LOOK = 0.002  # s between looks at the topics
_PULSE = 0.1  # s
_NICENESS = 5


class Desk(NamedTuple):
    """What a reader is made with. `topic` is the servo's, after remapping; `post` sends an object to the servo."""

    process: Process
    topic: str
    post: Callable[[Any], None]


class TopicReader(Protocol):
    def hear(self, message: Any) -> None:
        """What the servo has sent."""

    def work(self) -> None:
        """Every few ms. Other readers and jobs wait meanwhile."""


class WorkerNode:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._messages: deque[Message] = deque()
        self._has_mail = threading.Event()
        self._readers: dict[str, TopicReader] = {}

    def hear(self, message: Message) -> None:
        """From any thread."""
        self._messages.append(message)
        self._has_mail.set()

    def run(self, send: Callable[[Message], None]) -> None:
        machine, pulse_at = self._process.machine, 0.0
        while not self._process.stopping:
            if not self._messages:
                machine.wait(self._has_mail.wait, _LOOK if self._readers else _PULSE)
            self._has_mail.clear()
            while self._messages and self._obey(*self._messages.popleft(), send) != JOB:
                pass  # readers have a turn after each job
            for reader in self._readers.values():
                reader.work()
            if machine.monotonic() >= pulse_at:
                send((ALIVE, None, None))
                pulse_at = machine.monotonic() + _PULSE

    def _obey(self, kind: int, key: Any, value: Any, send: Callable[[Message], None]) -> int:
        if kind == JOB:
            try:
                send((JOB, key, value()))
            except DlsError as error:
                send((JOB, key, error))
        elif kind == OPEN:
            factory, arguments = value
            self._readers[key] = factory(Desk(self._process, key, lambda word: send((WORD, key, word))), *arguments)
            send((OPEN, key, None))
        else:
            self._readers[key].hear(value)
        return kind


def _serve(process: Process) -> None:
    widen_receive_buffers()
    worker = WorkerNode(process)
    line = Line(socket.socket(fileno=sys.stdin.fileno()), worker.hear, functools.partial(os._exit, 0))
    os.nice(_NICENESS)  # of this thread alone: the middleware's must keep up, or parts of large messages are lost
    worker.run(line.send)


def main() -> int:
    """Its standard input is its line to the servo, and it ends when that does."""
    return run("dls_worker", _serve)
