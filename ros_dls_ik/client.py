"""The public `ServoClient`. Unlike the package's other public names, it needs ROS."""

import contextlib
import math
import random
import threading
from collections.abc import Callable
from typing import TypeVar

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from numpy.typing import ArrayLike
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from std_msgs.msg import String
from std_srvs.srv import Trigger

from .apps.faults import fault_in
from .control.feedback import Feedback
from .control.status import Status
from .control.supervision.timeouts import OLDEST
from .errors import CommandError, DlsError, real_vector
from .model.poses import as_pose, quaternion_of
from .ros import wire
from .ros.command_sender import CommandSender
from .ros.configuration import Configuration
from .ros.handles import LATCHED, RELIABLE, Caller, Inbox, best_effort
from .ros.machine import Machine

__all__ = ["ServoClient"]

_LOOK = 0.002  # s
_PATIENCE = 10.0  # s for the servo to be found, to answer or to report
_UNHEARD = round(1.5e9 * OLDEST)  # ns after its stamp, by when the servo has taken a goal or will drop it
_AT_HOME = 0.05  # the `posture_distance` that coarse encoders may leave
_IS_IT_RUNNING, _ASK_WHY = "is it running, with a diagnostics_rate above 0?", "its log says what it waits for"

_T = TypeVar("_T")


class ServoClient:
    """Drives a running `dls_servo` from a script. It works whether or not `node` is being spun.

    Any thread may `stop` while another waits for a move. A call raises `DlsError` if the servo is silent for 10 s.
    """

    def __init__(self, node: Node, servo: str = "dls_servo") -> None:
        self._servo, self._machine, self._lock = servo, Machine(), threading.Lock()
        self._reports = Inbox(node, DiagnosticArray, f"{servo}/diagnostics", best_effort(1))
        self._configurations = Inbox(node, String, f"{servo}/configuration", LATCHED)
        self._goals = node.create_publisher(PoseStamped, f"{servo}/goal_pose", RELIABLE)
        self._twists = node.create_publisher(TwistStamped, f"{servo}/delta_twist_cmds", RELIABLE)
        self._home, self._sender = Caller(node, Trigger, f"{servo}/home"), CommandSender(node, servo)
        self._report, self._configuration, self._log = b"", b"", node.get_logger()

    def move_to(self, pose: ArrayLike, frame: str = "", *, timeout: float = math.inf) -> bool:
        """Take the first tip on a route to a 4x4 pose, in the base or in `frame`. Returns whether it arrived.

        It is false if the goal was refused, ignored or ended. If it has no route, `feedback().route` says why.
        After `timeout` seconds the arm is stopped.
        """
        target, is_oriented = as_pose(pose, "a goal")
        if not is_oriented:
            raise CommandError("a goal must be a 4x4 pose; to leave the orientation free, set the servo's tip_axes")
        self._await(self._goals.get_subscription_count, "take goals")
        self._await(self._has_started, "get ready", _ASK_WHY)
        # By the servo's own clock, and unlike that of any other client that has read this report.
        stamp = max(_stamp_of(self._next_report()) - random.SystemRandom().randrange(100_000), 1)
        message = wire.stamp(stamp) + wire.frame(frame) + wire.doubles([*target[:3, 3], *quaternion_of(target)])
        self._goals.publish(message)  # once: a repeat could undo someone's stop
        return self._await_arrival(lambda feedback: feedback.command_stamp == stamp, stamp, timeout) is not None

    def home(self, *, timeout: float = math.inf) -> bool:
        """As `move_to`, to the servo's `home`. If the servo refuses, as when it has none, that is logged."""
        self._await(self._home.is_ready, "offer ~/home")
        self._await(self._has_started, "get ready", _ASK_WHY)
        before = self.feedback().command
        answer = self._await(self._home.call(Trigger.Request()), "answer")
        if not answer.success:
            self._log.warning(f"cannot go home: {answer.message}")
            return False
        sent = _stamp_of(self._next_report())
        end = self._await_arrival(lambda each: each.command > before and not each.command_stamp, sent, timeout)
        # The request has no stamp, so someone else's command could pass for it.
        return end is not None and end.posture_distance < _AT_HOME

    def twist(self, twist: ArrayLike, frame: str = "") -> None:
        """Send the first tip's `[vx vy vz wx wy wz]`, in the axes of the base or of `frame`, and return at once.

        It expires after the servo's `command_timeout`, so repeat it.
        """
        values = real_vector(twist, 6, "a twist")
        self._await(self._twists.get_subscription_count, "take twists")
        self._twists.publish(wire.stamp(0) + wire.frame(frame) + wire.doubles(values.tolist()))

    def stop(self) -> None:
        """End every command, whoever gave it. The arm may still be braking when this returns."""
        self._sender.stop(list(Configuration.from_json(self._await(self._newest_configuration, "report")).limits))
        self._await(self._sender.is_connected, "take joint commands")
        while self._sender.is_stopping:
            self._sender.update()
            self._next_report()

    def feedback(self, tip: str | None = None) -> Feedback:
        """Wait for the servo's next report, and return it. By default it is of the first tip."""
        return Feedback.from_message(deserialize_message(self._next_report(), DiagnosticArray), tip)

    def _has_started(self) -> bool:
        """A new servo ignores commands until it has found its joint states, its watchdog and its controller."""
        feedback = self.feedback()
        return feedback.command > 0 or Status.STALE_STATE not in feedback.status_now

    def _await_arrival(self, is_own: Callable[[Feedback], bool], sent: int, timeout: float) -> Feedback | None:
        """The feedback that says so of a command. None if it was not taken, ended otherwise or took too long."""
        deadline, number = self._machine.monotonic() + timeout, None
        try:
            while self._machine.monotonic() < deadline:
                report = self._next_report()
                feedback = Feedback.from_message(deserialize_message(report, DiagnosticArray))
                if number is None and is_own(feedback):
                    number = feedback.command
                if number is None:
                    if abs(_stamp_of(report) - sent) > _UNHEARD:
                        return None
                elif feedback.command != number:
                    return None
                elif Status.IDLE in (status := feedback.status_now):
                    # While a fault holds, a command is numbered but not taken, and an old REACHED may still show.
                    return feedback if Status.REACHED in status and not fault_in(status) else None
        except BaseException:
            with contextlib.suppress(Exception):  # Ctrl-C may have shut ROS down
                self._stop_unheard()
            raise
        self.stop()
        return None

    def _stop_unheard(self) -> None:
        """Without waiting for anything."""
        self._sender.stop(list(Configuration.from_json(self._newest_configuration()).limits))
        while self._sender.is_stopping:
            self._sender.update()

    def _next_report(self) -> bytes:
        old = self._newest_report()
        return self._await(lambda: b"" if (new := self._newest_report()) is old else new, "report")

    def _newest_report(self) -> bytes:
        with self._lock:
            for data, _ in self._reports.take():
                self._report = data
            return self._report

    def _newest_configuration(self) -> str:
        with self._lock:
            for data, _ in self._configurations.take():
                self._configuration = data
            return wire.Reader(self._configuration).text() if self._configuration else ""

    def _await(self, look: Callable[[], _T], what: str, advice: str = _IS_IT_RUNNING) -> _T:
        """Until it gives something true."""
        deadline = self._machine.monotonic() + _PATIENCE
        while not (found := look()):
            if self._machine.monotonic() > deadline:
                raise DlsError(f"{self._servo} does not {what}: {advice}")
            self._machine.sleep(_LOOK)
        return found


def _stamp_of(report: bytes) -> int:
    return wire.Reader(report).nanoseconds()
