"""The servo's end of its line to the watchdog: pulses go out, and answers decide whether it may move."""

import math
import uuid

import numpy as np
from std_msgs.msg import Bool, String

from ...control.supervision.lease import CUT_OFF, Leases
from ...control.supervision.supervisor import Supervisor
from ...control.supervision.timeouts import Deadlines
from ...control.supervision.watch import Pulse
from ...ros import wire
from ...ros.base_output import BaseOutput
from ...ros.handles import NEWEST, Inbox, best_effort, sender
from ...ros.joint_states import JointStates
from ...ros.process import Process
from ...ros.watch_messages import read_answer, write_pulse
from .arm_output import ArmOutput

PULSE = 0.008  # s, at least; so that every tick at 100 Hz has one


class Lifeline:
    """`instance` tells this process from others of its name."""

    def __init__(
        self, process: Process, states: JointStates, output: ArmOutput, base: BaseOutput | None, deadlines: Deadlines
    ) -> None:
        self._monotonic = process.machine.monotonic
        self._states, self._output, node = states, output, process.node
        self._count_base_readers = base.publisher.get_subscription_count if base else None
        self.instance = uuid.uuid4().hex
        self._send_heartbeat = sender(node.create_publisher(Bool, "~/heartbeat", NEWEST))
        self._publisher = node.create_publisher(String, "~/pulse", best_effort(1))
        self._send = sender(self._publisher)
        self._answers = Inbox(node, String, "~/watchdog", best_effort(16))
        both = (False, True)
        self._pulses = {(m, y): write_pulse(Pulse(self.instance, m, y)) for m in both for y in both}
        self._leases = Leases(
            deadlines,
            on_found=lambda: process.log.info("guarded by a watchdog"),
            on_gone=lambda: process.warn("watchdog", "a watchdog no longer answers"),
        )
        self._is_moving, self._pulsed_at = False, -math.inf

    @property
    def is_guarded(self) -> bool:
        return self._leases.is_guarded

    @property
    def predecessor(self) -> str:
        return self._leases.predecessor

    @property
    def has_listeners(self) -> bool:
        return self._publisher.get_subscription_count() > 0

    def beat(self, is_moving: bool) -> None:
        """It pulses too: a start must be known at once, and braking after an exception attends to nothing."""
        self._send_heartbeat(wire.boolean(is_moving))
        now = self._monotonic()
        if is_moving != self._is_moving or now - self._pulsed_at >= 2 * PULSE:
            if is_moving != self._is_moving:
                self._output.place = None  # of another motion
            self._is_moving = is_moving
            self._pulse(now)

    def _pulse(self, now: float) -> None:
        state, place = (self._is_moving, bool(self._leases.fault)), self._output.place
        if self._is_moving and place is not None:
            self._send(write_pulse(Pulse(self.instance, *state, place.tolist())))
        else:
            self._send(self._pulses[state])
        self._pulsed_at = now

    def attend(self, now: float, supervisor: Supervisor) -> None:
        """Before each tick, and between ticks that lie further apart than pulses."""
        leases = self._leases
        waited = now - leases.judged_at
        if waited < PULSE:
            return
        answers = filter(None, [read_answer(data, self.instance) for data, _ in self._answers.take()])
        leases.judge(now, answers, self._states.oldest, not supervisor.output.is_silent)
        supervisor.link_fault = leases.fault or leases.lack(self._output.count_readers, self._count_base_readers)
        supervisor.is_cut_off = leases.fault == CUT_OFF
        if leases.fault:
            has_stalled = waited > leases.deadlines.stall_timeout
            supervisor.start_from_rest(now, f"stalled for {waited:.2f} s" if has_stalled else leases.fault)
        if leases.place and len(leases.place) == len(self._output.joints):
            place = np.array(leases.place)
            if supervisor.output.is_near(self._output.chain_of(place)):
                self._output.stand_at(place)
            else:  # something else has moved the arm meanwhile
                supervisor.output.send_stop()
        self._pulse(now)
