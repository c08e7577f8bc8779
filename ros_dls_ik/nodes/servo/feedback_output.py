"""The topics that tell planners and people what the servo achieved."""

import struct
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray, PoseStamped, TwistStamped
from rclpy.node import Node
from std_msgs.msg import Float64

from ...control.feedback import KEYS, WRENCH_KEYS
from ...control.servo import Servo
from ...control.status import Status, status_text
from ...control.supervision.routes import Routes
from ...control.supervision.summary import Summary
from ...model.poses import Matrix, quaternion_of
from ...ros import wire
from ...ros.handles import RELIABLE, sender
from .clock import Clock
from .marker_output import MarkerOutput

_RECOUNT = 0.05  # s between looks at who subscribes, and between markers
_PATH_INTERVAL, _PATH_POSES = 0.1, 32  # s, and poses in a message
_ERRORS = int(Status.NOT_FOLLOWING | Status.STALE_STATE | Status.BAD_INPUT)
_WARNINGS = int(
    Status.DAMPED | Status.JOINT_LIMIT | Status.COLLISION | Status.BLOCKED | Status.PAUSED | Status.UNPROTECTED
) | int(Status.OVERLOADED | Status.WORKSPACE_LIMIT | Status.FORCE_LIMIT)
_KEYS = [wire.text(key) for key in KEYS + WRENCH_KEYS]


def _level(flags: int) -> int:
    return 2 if flags & _ERRORS else 1 if flags & _WARNINGS else 0


def _pose_bytes(pose: Matrix) -> bytes:
    return struct.pack("<7d", *pose[:3, 3].tolist(), *quaternion_of(pose))


class FeedbackOutput:
    def __init__(
        self, node: Node, servo: Servo, clock: Clock, stamps: Mapping[int, int], routes: Routes, base_frame: str
    ) -> None:
        self._name, self._servo, self._clock = node.get_fully_qualified_name(), servo, clock
        self._summary, self._out, self._routes = Summary(servo, stamps, routes), servo.core.live_result(), routes
        self._base, self._frame = base_frame, wire.frame(base_frame)
        self._residual = node.create_publisher(TwistStamped, "~/residual", RELIABLE)
        self._achieved = node.create_publisher(TwistStamped, "~/achieved_twist", RELIABLE)
        self._sigma_min = node.create_publisher(Float64, "~/sigma_min", RELIABLE)
        self._pose = node.create_publisher(PoseStamped, "~/tip_pose", RELIABLE)
        self._target = node.create_publisher(PoseStamped, "~/target_pose", RELIABLE)
        self._path = node.create_publisher(PoseArray, "~/target_path", RELIABLE)
        self._markers = MarkerOutput(node, base_frame)
        self._diagnostics = node.create_publisher(DiagnosticArray, "~/diagnostics", RELIABLE)
        self._health = node.create_publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        self._send_residual, self._send_diagnostics = sender(self._residual), sender(self._diagnostics)
        self._residual_bytes = self._out.residual.data  # of the kernel's own memory
        self._wanted = (False,) * 6
        self._recount_at = self._report_at = self._path_at = 0.0

    def publish(self, now: float, diagnostics_rate: float) -> None:
        if now >= self._recount_at:
            publishers = (self._residual, self._achieved, self._sigma_min, self._pose, self._target, self._diagnostics)
            self._wanted = tuple(publisher.get_subscription_count() > 0 for publisher in publishers)
            self._recount_at = now + _RECOUNT
            if now >= self._path_at and self._path.get_subscription_count():
                self._publish_path(now)
            if self._markers.publisher.get_subscription_count() and self._servo.core.has_joints:
                self._markers.publish(self._out.pose, self._target_in_force(), self._out.achieved)
        residual, achieved, sigma_min, pose, target, diagnostics = self._wanted
        out, stamp = self._out, self._clock.stamp()
        if self._servo.core.has_joints:
            header = wire.stamp(stamp) + self._frame
            if residual:
                self._send_residual(header + self._residual_bytes)
            if achieved:
                self._achieved.publish(header + out.achieved.tobytes())
            if sigma_min:
                self._sigma_min.publish(wire.float64(out.sigma_min))
            if pose:
                self._pose.publish(header + _pose_bytes(out.pose))
            if target and (in_force := self._target_in_force()) is not None:
                self._target.publish(header + _pose_bytes(in_force))
        self._summary.add_step()
        if not (diagnostics and diagnostics_rate):
            self._summary.clear()
        elif now >= self._report_at - 0.5 * self._servo.period:
            self._report_at = max(self._report_at + 1.0 / diagnostics_rate, now)
            reports = [
                wire.Report(_level(flags), self._name, status_text(flags), tip, _KEYS[: len(values)], values)
                for tip, flags, values in self._summary.take_reports()
            ]
            self._send_diagnostics(wire.diagnostic_array(stamp, self._base, reports))

    def _target_in_force(self) -> Matrix | None:
        return self._routes.target if self._routes.hidden else self._servo.core.target()

    def _publish_path(self, now: float) -> None:
        if (path := self._servo.core.path(_PATH_POSES)) is not None:
            start = wire.stamp(self._clock.stamp()) + wire.poses(self._base, len(path))
            self._path.publish(start + b"".join(map(_pose_bytes, path)))
            self._path_at = now + _PATH_INTERVAL

    def publish_health(self, flags: int, message: str, figures: Mapping[str, float], least_level: int) -> None:
        keys, values = [wire.text(key) for key in figures], [f"{value:.6g}" for value in figures.values()]
        level = max(_level(flags), least_level)
        report = wire.Report(level, self._name, message or status_text(flags), self._servo.robot.name, keys, values)
        self._health.publish(wire.diagnostic_array(self._clock.stamp(), "", [report]))
