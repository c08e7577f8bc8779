"""What the demo's scripted jobs share. A step repeats its command on every report of the servo's, until done."""

from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.time import Time

from ..apps.faults import fault_in
from ..control.feedback import Feedback
from ..ros.command_sender import CommandSender
from ..ros.handles import best_effort
from ..ros.handover import Handover
from ..ros.process import Process

SERVO = "dls_servo"


class _Ended(Exception):
    pass


class Script:
    """It gives way to a person or a fault, and begins its `_work` again when it is asked back."""

    def __init__(self, process: Process) -> None:
        self._process, self._client = process, CommandSender(process.node, SERVO)
        self._handover = Handover(process, is_resumable=True)
        self._newest: dict[type, Any] = {}
        self._kinds: set[type] = set()
        self._listen(DiagnosticArray, "diagnostics", best_effort(1))
        self._listen(PoseStamped, "tip_pose", best_effort(1))

    def _listen(self, kind: type, topic: str, qos: Any) -> None:
        self._kinds.add(kind)
        self._process.node.create_subscription(
            kind, f"{SERVO}/{topic}", lambda new: self._newest.update({kind: new}), qos
        )

    def run(self) -> None:
        process = self._process
        process.spin(until=lambda: self._kinds - {DiagnosticArray} <= self._newest.keys())
        process.ready = True
        process.log.info("ready")
        while self._handover.await_return():
            try:
                self._work()
            except _Ended as ended:
                process.log.info("interrupted" if process.stopping else str(ended))

    def _work(self) -> None:
        raise NotImplementedError

    def _repeat(self, send: Callable[[int], None], until: Callable[[Feedback], bool]) -> Feedback:
        stamp, feedback = self._next_report()
        while fault_in(feedback.status_now):
            stamp, feedback = self._next_report()
        first = stamp
        while True:
            send(stamp)
            stamp, feedback = self._next_report()
            if fault := fault_in(feedback.status_now):
                self._handover.give_way()
                raise _Ended(f"summary: gave up on {fault.name}")
            if feedback.command_stamp >= first and until(feedback):
                return feedback

    def _next_report(self) -> tuple[int, Feedback]:
        self._newest.pop(DiagnosticArray, None)
        self._process.spin(until=lambda: DiagnosticArray in self._newest or self._handover.has_yielded)
        if self._process.stopping or self._handover.has_yielded:
            raise _Ended("the operator took over")
        message = self._newest[DiagnosticArray]
        return Time.from_msg(message.header.stamp).nanoseconds, Feedback.from_message(message)
