"""What the demo sees of the running stack, through the same topics as any other client."""

from collections.abc import Sequence

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from ..apps.faults import fault_in
from ..control.feedback import Feedback
from ..control.status import status_text
from ..ros import wire
from ..ros.configuration import Configuration
from ..ros.handles import LATCHED, RELIABLE, Inbox, best_effort


class Monitor:
    """It polls for the newest messages, so that watching costs the servo next to nothing."""

    def __init__(self, node: Node, servos: Sequence[str]) -> None:
        self._states = Inbox(node, JointState, "/joint_states", best_effort(1))
        self._health = Inbox(node, DiagnosticArray, "/diagnostics", RELIABLE)
        self._diagnostics = {
            servo: Inbox(node, DiagnosticArray, f"{servo}/diagnostics", best_effort(1)) for servo in servos
        }
        self._configurations = {servo: Inbox(node, String, f"{servo}/configuration", LATCHED) for servo in servos}
        self._joints: dict[str, list[str]] = {}
        self._driven: set[str] = set()  # the simulated joints that have been seen in motion
        self._remarks: dict[str, str] = {}
        self._feedback: dict[str, Feedback] = {}
        self._rates: dict[str, float] = {}
        self._start: np.ndarray | None = None
        self.travel = 0.0  # the furthest that any simulated joint has been from its start

    def why_not_ready(self) -> str:
        """Processes that have started may not have found each other. Only a command that moves a joint proves it."""
        for servo in self._diagnostics:
            if (tip := self._feedback.get(servo)) is None:
                return f"{servo} gives no feedback; is its diagnostics_rate 0?"
            if fault_in(tip.status_now) or not tip.command or self._driven.isdisjoint(self._joints.get(servo, ())):
                return f"the arm did not move; {servo} says: {self._remarks.get(servo, 'nothing')}"
        return ""

    def update(self) -> None:
        for servo, inbox in self._configurations.items():
            for data, _ in inbox.take():
                self._joints[servo] = Configuration.from_json(deserialize_message(data, String).data).joints
        for data, _ in self._states.take():
            _, names, positions, velocities = wire.read_joint_state(data)
            self._driven.update(name for name, speed in zip(names, velocities, strict=False) if speed)
            q = np.array(positions)
            self._start = q if self._start is None else self._start
            if q.shape == self._start.shape:
                self.travel = max(self.travel, float(np.abs(q - self._start).max()))
        for data, _ in self._health.take():
            for status in deserialize_message(data, DiagnosticArray).status:
                if status.name in self._diagnostics:
                    self._remarks[status.name] = status.message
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
