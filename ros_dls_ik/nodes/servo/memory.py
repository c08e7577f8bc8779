"""What a servo was told while it ran: scene, parameters, pause and tares. Its watchdog keeps that for the next.

Only a servo with the same description and the same given parameters takes it over. Any other was meant to start anew.
"""

import functools
import hashlib
import json
import operator
import threading

from std_msgs.msg import String

from ...control.scene.marks import Record
from ...control.scene.moveit.world import World
from ...control.scene.recipes import Blob
from ...control.scene.saving import from_plain, to_plain
from ...control.supervision.sensors import Tares
from ...control.supervision.supervisor import Supervisor
from ...ros.handles import LATCHED, Inbox, given_parameters, publish_unlocked
from ...ros.process import Process
from ...ros.watch_messages import read_memory, write_memory
from .blob_store import BlobStore
from .lifeline import Lifeline
from .obstacle_input import ObstacleInput
from .requests import Requests

_FORMAT = 3  # a watchdog may outlive an upgrade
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
        setup = [_FORMAT, description, sorted(given_parameters(node).items())]
        self._setup, self._store = hashlib.sha256(ascii(setup).encode()).hexdigest(), BlobStore(process)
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
                supervisor = self._supervisor
                state = *self._obstacles.record, self._requests.changed, supervisor.is_paused, supervisor.sensors.tares
                if written is None or not all(map(operator.is_, state, written)):
                    began, written = machine.monotonic(), state
                    blobs = self._write(*state)
                    # A stream of scenes must leave the tick its time.
                    machine.wait(done.wait, max(_LOOK, 4.0 * (machine.monotonic() - began)))
                    self._store.keep_only(blobs)  # only now has the watchdog forgotten the others

    def _write(self, record: Record, world: World, changed: dict, is_paused: bool, tares: Tares) -> set[Blob]:
        """One entry after another, so that the tick can cut in. Returns the blobs that it has named."""
        blobs: set[Blob] = set()
        things = [(is_held, *item) for is_held, group in enumerate(world[:2]) for item in group.items()]
        groups = record.marks(), things, [world._replace(standing={}, attached={})]
        scene = ",".join(f"[{','.join(json.dumps(to_plain(each, blobs)) for each in group)}]" for group in groups)
        rest = json.dumps([self._setup, record.loss, changed, is_paused, tares])
        self._store.save(blobs)
        publish_unlocked(self._publisher, [write_memory(self._lifeline.instance, f"[[{scene}],{rest}]")])
        return blobs

    def _await_last(self, done: threading.Event) -> None:
        for data, _ in self._inbox.take():
            instance, text = read_memory(data)
            if instance == self._lifeline.predecessor:
                scene, (setup, *rest) = json.loads(text)
                if setup == self._setup:
                    loss, changed, is_paused, tares = rest
                    marks, things, (world,) = from_plain(scene, self._store.load)
                    for is_held, name, thing in things:
                        (world.attached if is_held else world.standing)[name] = thing
                    self._supervisor.expect_senders()
                    self._obstacles.inherit(marks, loss, world)
                    self._inherit(changed, is_paused, tares, done)
                self._has_inherited = True

    def _inherit(self, changed: dict, is_paused: bool, tares: Tares, done: threading.Event) -> None:
        self._supervisor.pending.append(functools.partial(self._supervisor.sensors.inherit, tares))
        if is_paused:
            self._requests.pause(True)
        self._process.machine.wait(done.wait, _HOLD)
        if refusal := self._requests.change_again(changed):  # only now, as contacts may name the markers
            self._process.log.warning(f"cannot take over a parameter: {refusal}")
        taken = ["its scene", *changed, *["the pause"] * is_paused, *["the tare"] * any(tares)]
        self._process.log.info(f"took over from the servo that ran before: {', '.join(taken)}")
