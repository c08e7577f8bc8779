"""The servo's end of its line to the watchdog: pulses go out, and answers decide whether it may move."""

import math
import time
import uuid

import numpy as np
from std_msgs.msg import Bool, String

from ...control.supervision.lease import Leases
from ...control.supervision.supervisor import Supervisor
from ...control.supervision.watch import HOLD_AFTER, Pulse
from ...ros import wire
from ...ros.handles import NEWEST, Inbox, best_effort, sender
from ...ros.joint_states import JointStates
from ...ros.process import Process
from ...ros.watch_messages import read_answer, write_pulse
from .arm_output import ArmOutput

PULSE = 0.008  # s, at least; so that every tick at 100 Hz has one


class Lifeline:
    """`instance` tells this process from others of its name."""

    def __init__(self, process: Process, states: JointStates, output: ArmOutput) -> None:
        self._states, self._output, node = states, output, process.node
        self.instance = uuid.uuid4().hex
        self._heartbeat = node.create_publisher(Bool, "~/heartbeat", NEWEST)
        self._send = sender(node.create_publisher(String, "~/pulse", best_effort(1)))
        self._answers = Inbox(node, String, "~/watchdog", best_effort(16))
        both = (False, True)
        self._pulses = {(m, y): write_pulse(Pulse(self.instance, m, y)) for m in both for y in both}
        self._leases = Leases(
            on_found=lambda: process.log.info("guarded by a watchdog"),
            on_gone=lambda: process.warn("watchdog", "a watchdog no longer answers: going on without it"),
        )
        self._is_moving, self._pulsed_at = False, -math.inf

    def beat(self, is_moving: bool) -> None:
        """It pulses too: a start must be known at once, and braking after an exception attends to nothing."""
        self._heartbeat.publish(wire.boolean(is_moving))
        now = time.monotonic()
        if is_moving != self._is_moving or now - self._pulsed_at >= 2 * PULSE:
            self._is_moving = is_moving
            self._pulse(now)

    def _pulse(self, now: float) -> None:
        self._send(self._pulses[self._is_moving, bool(self._leases.fault)])
        self._pulsed_at = now

    def attend(self, now: float, supervisor: Supervisor) -> None:
        """Before each tick, and between ticks that lie further apart than pulses."""
        leases = self._leases
        waited = now - leases.judged_at
        if waited < PULSE:
            return
        answers = filter(None, [read_answer(data, self.instance) for data, _ in self._answers.take()])
        leases.judge(now, answers, self._states.oldest, not supervisor.output.is_silent)
        supervisor.link_fault = leases.fault
        if leases.fault:
            supervisor.start_from_rest(now, f"stalled for {waited:.2f} s" if waited > HOLD_AFTER else leases.fault)
        if leases.place and len(leases.place) == len(self._output.joints):
            self._output.stand_at(np.array(leases.place))
        self._pulse(now)
