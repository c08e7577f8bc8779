"""The servo's side of its worker process. That starts only once there is a job, or a publisher for a reader."""

import functools
import itertools
import math
import os
import socket
import subprocess
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from ...control.supervision.timeouts import Deadlines
from ...errors import DlsError
from ...ros.process import Process, command_for
from ..worker.line import Line
from ..worker.node import JOB, OPEN, WORD, Message, TopicReader

_LOOK = 0.05  # s
_RESTART = 1.0  # s between two starts, at least
_TRIES = 2  # of a job during which the worker ends


class Child:
    """One run of the worker."""

    def __init__(self, process: Process, hear: Callable[[Message], None]) -> None:
        node, (ours, theirs) = process.node, socket.socketpair()
        names = ["-r", f"__node:={node.get_name()}_worker", "-r", f"__ns:={node.get_namespace()}"]
        with theirs:
            self._popen = subprocess.Popen(
                [*command_for("worker"), "--ros-args", *names],
                stdin=theirs.fileno(),
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},  # more would spin on the tick's processor
            )
        self.send = Line(ours, hear, self._popen.kill).send

    def has_ended(self) -> bool:
        return self._popen.poll() is not None

    def end(self) -> None:
        self._popen.terminate()
        try:
            self._popen.wait(_RESTART)
        except subprocess.TimeoutExpired:
            self._popen.kill()
            self._popen.wait()


@dataclass
class _Job:
    work: Callable[[], Any]
    future: Future = field(default_factory=Future)
    tries: int = 0


class Reader:
    """Stands for a `TopicReader` in the worker. `messages` are what that has posted, oldest first.

    `doubt` says why the topic is not being read, though it has had a publisher. `send` is dropped until it is read.
    """

    def __init__(self, topic: str, factory: Callable[..., TopicReader], arguments: tuple) -> None:
        self.topic, self.recipe = topic, (factory, arguments)
        self.messages: deque[Any] = deque()
        self.is_wanted, self.doubt = False, ""
        self.open_in: Child | None = None

    def send(self, message: Any) -> None:
        if child := self.open_in:
            child.send((WORD, self.topic, message))


class Worker:
    """What goes to it or comes back is pickled. Large data must be NumPy arrays, which are not copied under the lock.

    `run` has a thread of its own, so that the worker inherits neither the tick's priority nor its processors.
    """

    def __init__(self, process: Process, deadlines: Deadlines) -> None:
        self._process, self._monotonic = process, process.machine.monotonic
        self._stuck_after = deadlines.worker_stuck_after
        self._child: Child | None = None
        self._readers: dict[str, Reader] = {}
        self._asked: set[str] = set()  # the readers that this child has been told to open
        self._jobs: dict[int, _Job] = {}
        self._numbers, self._lock = itertools.count(), threading.Lock()
        self._started_at = self._heard_at = -math.inf
        self._has_failed = False

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        """Jobs run in their order. The future has the result, or the `DlsError` that was raised."""
        number, job = next(self._numbers), _Job(functools.partial(function, *arguments))
        with self._lock:
            self._jobs[number] = job
            if self._child:
                self._child.send((JOB, number, job.work))
        return job.future

    def reader(self, topic: str, factory: Callable[..., TopicReader], *arguments: Any) -> Reader:
        """Before `run`. Once the topic has a publisher, each run of the worker calls `factory(desk, *arguments)`."""
        topic = self._process.node.resolve_topic_name(topic)
        self._readers[topic] = Reader(topic, factory, arguments)
        self._review()
        return self._readers[topic]

    def run(self, done: threading.Event) -> None:
        try:
            while not self._process.machine.wait(done.wait, _LOOK):
                if self._child and self._child.has_ended():
                    self._bury()
                self._review()
                self._give_work()
        finally:
            if self._child:
                self._child.end()

    def _review(self) -> None:
        is_stuck = self._monotonic() - self._heard_at > self._stuck_after
        for topic, reader in self._readers.items():
            reader.is_wanted = reader.is_wanted or self._process.node.count_publishers(topic) > 0
            if reader.open_in:
                reader.doubt = f"the worker that reads {topic} does not answer" if is_stuck else ""
            elif reader.is_wanted:
                state = "has ended, and is being started again" if self._has_failed else "is starting"
                reader.doubt = f"the worker that reads {topic} {state}"

    def _give_work(self) -> None:
        wanted = [topic for topic, reader in self._readers.items() if reader.is_wanted and topic not in self._asked]
        is_due = self._monotonic() >= self._started_at + _RESTART and not self._process.stopping
        if not self._child and (wanted or self._jobs) and is_due:
            child, self._started_at = Child(self._process, self._hear), self._monotonic()
            with self._lock:
                self._child = child
                for number, job in self._jobs.items():
                    child.send((JOB, number, job.work))
        if self._child:
            for topic in wanted:
                self._asked.add(topic)
                self._child.send((OPEN, topic, self._readers[topic].recipe))

    def _bury(self) -> None:
        if not self._process.stopping:
            self._process.warn("worker", "the worker process has ended")
        with self._lock:
            self._child, self._asked, self._has_failed = None, set(), True
            for reader in self._readers.values():
                reader.open_in = None
            for number, job in list(self._jobs.items())[:1]:
                job.tries += 1
                if job.tries == _TRIES:
                    del self._jobs[number]
                    job.future.set_exception(DlsError("the worker process ended each time that it read this"))

    def _hear(self, message: Message) -> None:
        kind, key, value = message
        self._heard_at = self._monotonic()
        if kind in (OPEN, WORD):
            with self._lock:  # a reader may post as it is made, and must be open for the reply
                self._readers[key].open_in, self._has_failed = self._child, False
            if kind == WORD:
                self._readers[key].messages.append(value)
        elif kind == JOB:
            with self._lock:
                job = self._jobs.pop(key, None)
            if job:
                (job.future.set_exception if isinstance(value, DlsError) else job.future.set_result)(value)
