"""Wires the servos' pulses to the watch, and its decisions to their brakes."""

import math
import os
import uuid
from dataclasses import dataclass

from rclpy.serialization import deserialize_message
from std_msgs.msg import String

from ...control.supervision.timeouts import Deadlines
from ...control.supervision.watch import Answer, Watch
from ...errors import DlsError
from ...ros.configuration import Configuration
from ...ros.handles import Inbox, best_effort, latched, sender
from ...ros.parameters import read_parameters
from ...ros.process import Process, run
from ...ros.watch_messages import read_pulse, write_answers
from ...spec import Checked, setting
from .brake import Brake, wiring
from .keeper import Keeper

_POLL = 0.01  # s
_OVERSLEPT = 0.05  # s between two rounds, at which the silence may be this process's own
_LINGER = 3.0  # s that it outstays a signal while the servo is still braking
_MOST_SERVOS = 8  # that are remembered; each restart makes a new one


@dataclass(frozen=True, kw_only=True)
class WatchdogParameters(Checked):
    servo: str = setting("dls_servo", str, "The name of the servo's node.")
    ends_with: int = setting(0, int, "Its parent's process id, to end once that is gone; 0 is off.", "", 0, 2**31)


class WatchdogNode:
    def __init__(self, process: Process) -> None:
        self._process, node = process, process.node
        parameters = read_parameters(node, WatchdogParameters)
        self._name, self._parent, name = parameters.servo, parameters.ends_with, parameters.servo
        self._pulses = Inbox(node, String, f"{name}/pulse", best_effort(8 * _MOST_SERVOS))
        self._configurations = Inbox(node, String, f"{name}/configuration", latched(_MOST_SERVOS))
        self._send = sender(node.create_publisher(String, f"{name}/watchdog", best_effort(1)))
        self._keeper = Keeper(node, name)
        self._instance, self._watch = uuid.uuid4().hex, Watch()
        self._brakes: dict[str, Brake] = {}  # by servo
        self._deadlines: dict[str, Deadlines] = {}  # likewise

    def run(self) -> None:
        process, machine = self._process, self._process.machine
        process.log.info(f"waiting for {self._configurations.topic}")
        with process.spinning():
            process.ready = True
            now, leave_at = machine.monotonic(), math.inf
            while not process.stopping or (self._watch.is_needed and now < leave_at):
                machine.wait(self._pulses.wait, _POLL)
                before, now = now, machine.monotonic()
                if now - before > _OVERSLEPT:
                    machine.sleep(_POLL)  # for the middleware's threads to deliver what came meanwhile
                process.stopping |= self._parent not in (0, os.getppid())
                leave_at = min(leave_at, now + _LINGER) if process.stopping else math.inf
                self._listen(now)
                self._act(now)
                self._keeper.take()
                for data, _ in self._configurations.take():
                    self._configure(data)

    def _listen(self, now: float) -> None:
        for data, _ in self._pulses.take():
            pulse = read_pulse(data)
            if pulse and (brake := self._brakes.get(pulse.servo)):
                self._watch.hear(pulse, brake.topic, self._deadlines[pulse.servo], now)

    def _act(self, now: float) -> None:
        watch = self._watch
        watch.judge(now)
        for brake in set(self._brakes.values()):
            if watch.is_stopping(brake.topic, now):
                brake.stop(watch.places.get(brake.topic))
                cause = f"{self._name} fell silent while moving: stopping the arm on {brake.topic}"
                self._process.warn(brake.topic, cause)
        answers = {}
        for name, servo in watch.servos.items():
            place = watch.places.get(servo.topic) if servo.needs_place else None
            brake, predecessor, silence = self._brakes[name], self._keeper.predecessor_of(name), now - servo.heard_at
            answers[name] = Answer(silence, servo.is_held, place, brake.has_reader, predecessor, brake.has_base_reader)
        if answers:
            self._send(write_answers(self._instance, answers))

    def _configure(self, data: bytes) -> None:
        try:
            configuration = Configuration.from_json(deserialize_message(data, String).data)
            deadlines = configuration.deadlines
        except DlsError as error:
            self._process.log.error(str(error))
            return
        brakes, servos = self._brakes, self._watch.servos
        if configuration.instance not in brakes:
            self._keeper.welcome(configuration.instance)
        before = set(brakes.values())
        # A new publisher would have to be discovered again.
        brake = next((each for each in before if each.wiring == wiring(configuration)), None)
        if brake is None:
            brake = Brake(self._process, configuration)
            self._process.log.info(f"ready: guarding {brake.topic}")
        if len(brakes) >= _MOST_SERVOS and configuration.instance not in brakes:
            oldest = min(brakes, key=lambda name: servos[name].heard_at if name in servos else -math.inf)
            del brakes[oldest], self._deadlines[oldest]
            servos.pop(oldest, None)
        brakes[configuration.instance], self._deadlines[configuration.instance] = brake, deadlines
        for unused in before - set(brakes.values()):
            unused.close()


def main() -> int:
    return run("dls_watchdog", lambda process: WatchdogNode(process).run())
