"""What the demo sees of the running stack, through the same topics as any other client."""

from collections.abc import Sequence

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState

from ..control.feedback import Feedback
from ..control.status import Status, status_text
from ..ros import wire
from ..ros.handles import RELIABLE, Inbox, best_effort


class Monitor:
    """It polls for the newest messages, so that watching costs the servo next to nothing."""

    def __init__(self, node: Node, servos: Sequence[str]) -> None:
        self._states = Inbox(node, JointState, "/joint_states", best_effort(1))
        self._health = Inbox(node, DiagnosticArray, "/diagnostics", RELIABLE)
        self._diagnostics = {
            servo: Inbox(node, DiagnosticArray, f"{servo}/diagnostics", best_effort(1)) for servo in servos
        }
        self._feedback: dict[str, Feedback] = {}
        self._rates: dict[str, float] = {}
        self._start: np.ndarray | None = None
        self.travel = 0.0  # the furthest that any simulated joint has been from its start

    @property
    def hears_all(self) -> bool:
        """Whether every servo reports, and has itself heard the simulator."""
        able = [tip for tip in self._feedback.values() if not tip.status_now & Status.STALE_STATE]
        return self._start is not None and len(able) == len(self._diagnostics)

    def update(self) -> None:
        for data, _ in self._states.take():
            q = np.array(wire.read_joint_state(data).positions)
            self._start = q if self._start is None else self._start
            if q.shape == self._start.shape:
                self.travel = max(self.travel, float(np.abs(q - self._start).max()))
        for data, _ in self._health.take():
            for status in deserialize_message(data, DiagnosticArray).status:
                if status.name in self._diagnostics:
                    self._rates[status.name] = next(float(pair.value) for pair in status.values if pair.key == "rate")
        for servo, inbox in self._diagnostics.items():
            for data, _ in inbox.take():
                message = deserialize_message(data, DiagnosticArray)
                tips = [Feedback.from_message(message, status.hardware_id) for status in message.status]
                self._feedback[servo] = max(tips, key=lambda tip: tip.residual_norm)

    def lines(self) -> list[str]:
        """One for each servo, about the tip with the largest residual."""
        lines = []
        for servo in self._diagnostics:
            tip, rate = self._feedback[servo], f"{self._rates[servo]:4.0f}" if servo in self._rates else "   -"
            arm = f"{servo.split('/')[1]:<5}  " if len(self._diagnostics) > 1 else ""
            lines.append(
                f"{arm}rate {rate} Hz  sigma_min {tip.sigma_min:.4f}  damping {tip.damping:.4f}  "
                f"residual {tip.residual_norm:.3f} m/s  {status_text(int(tip.status))}"
            )
        return lines
