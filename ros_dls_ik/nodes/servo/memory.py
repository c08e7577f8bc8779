"""What a servo was told while it ran: markers, changed parameters and the pause. Its watchdog keeps that for the next.

Only a servo with the same description and the same given parameters takes it over. Any other was meant to start anew.
"""

import hashlib
import json
import threading

from std_msgs.msg import String

from ...control.supervision.scene import Mark
from ...control.supervision.supervisor import Supervisor
from ...ros.handles import LATCHED, Inbox, given_parameters
from ...ros.process import Process
from ...ros.watch_messages import read_memory, write_memory
from .lifeline import Lifeline
from .obstacle_input import ObstacleInput
from .requests import Requests

_LOOK = 0.05  # s
_HOLD = 1.0  # s in which a sender that has not noticed the respawn is found, and held


class Memory:
    """`run` has a thread of its own, as a large scene takes milliseconds to write."""

    def __init__(
        self,
        process: Process,
        description: str,
        lifeline: Lifeline,
        supervisor: Supervisor,
        obstacles: ObstacleInput,
        requests: Requests,
    ) -> None:
        self._process, self._lifeline, self._supervisor = process, lifeline, supervisor
        self._obstacles, self._requests, node = obstacles, requests, process.node
        self._setup = hashlib.sha256(ascii([description, sorted(given_parameters(node).items())]).encode()).hexdigest()
        self._publisher = node.create_publisher(String, "~/memory", LATCHED)
        self._inbox = Inbox(node, String, "~/last_memory", LATCHED)
        self._has_inherited = False

    @property
    def hindrance(self) -> str:
        is_waiting = not self._has_inherited and self._lifeline.predecessor
        return "taking over from the servo that ran before" if is_waiting else ""

    def run(self, done: threading.Event) -> None:
        machine, written = self._process.machine, None
        while not machine.wait(done.wait, _LOOK):
            if self.hindrance:
                self._await_last(done)
            elif self._lifeline.is_guarded:
                state = self._obstacles.record, self._requests.changed, self._supervisor.is_paused
                if state != written:
                    written = record, changed, is_paused = state
                    marks = ",".join(map(json.dumps, record.marks()))  # one by one, so that the tick can cut in
                    rest = json.dumps([self._setup, record.loss, changed, is_paused])
                    self._publisher.publish(write_memory(self._lifeline.instance, f"[[{marks}],{rest}]"))
                    machine.wait(done.wait, _LOOK)  # a stream of scenes must leave the tick its time

    def _await_last(self, done: threading.Event) -> None:
        for data, _ in self._inbox.take():
            instance, text = read_memory(data)
            if instance == self._lifeline.predecessor:
                marks, (setup, loss, changed, is_paused) = json.loads(text)
                if setup == self._setup:
                    marks = [(sent, Mark._make([*mark[:-1], tuple(mark[-1])])) for sent, mark in marks]
                    self._inherit(marks, loss, changed, is_paused, done)
                self._has_inherited = True

    def _inherit(
        self, marks: list[tuple[int, Mark]], loss: str, changed: dict, is_paused: bool, done: threading.Event
    ) -> None:
        self._supervisor.expect_senders()
        self._obstacles.inherit(marks, loss)
        if is_paused:
            self._requests.pause(True)
        self._process.machine.wait(done.wait, _HOLD)
        if refusal := self._requests.change_again(changed):  # only now, as contacts may name the markers
            self._process.log.warning(f"cannot take over a parameter: {refusal}")
        taken = ["its markers", *changed, *["the pause"] * is_paused]
        self._process.log.info(f"took over from the servo that ran before: {', '.join(taken)}")
