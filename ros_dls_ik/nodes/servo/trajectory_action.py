"""The action `~/follow_joint_trajectory`. All of this runs in the callbacks' thread; the tick only wakes it."""

from typing import Any, NamedTuple

from rclpy.action import ActionServer, CancelResponse
from rclpy.duration import Duration
from rclpy.task import Future
from rclpy.time import Time

from ...control.servo import Servo
from ...control.supervision.execution import Execution, Progress
from ...control.supervision.joint_request import Code, JointRequest, joint_request
from ...control.supervision.orders import wheels_place
from ...control.supervision.supervisor import Supervisor
from ...errors import CommandError, DlsError
from ...ros.process import Process
from .clock import Clock

_KEPT = 60  # s for which a result can be asked for


class _Running(NamedTuple):
    handle: Any
    execution: Execution
    ended: Future


def _seconds(duration: Any) -> float:
    return duration.sec + 1e-9 * duration.nanosec


def _read(goal: Any, servo: Servo) -> JointRequest:
    trajectory, points = goal.trajectory, goal.trajectory.points
    if goal.multi_dof_trajectory.points:
        raise CommandError("a multi_dof_trajectory is not taken")
    if any(any(point.effort) for point in points):
        raise CommandError("a trajectory's efforts are not taken")
    return joint_request(
        servo.robot.joint_names,
        trajectory.joint_names,
        [_seconds(point.time_from_start) for point in points],
        [point.positions for point in points],
        [point.velocities for point in points],
        1_000_000_000 * trajectory.header.stamp.sec + trajectory.header.stamp.nanosec,
        [(each.name, each.position, each.velocity) for each in goal.path_tolerance],
        [(each.name, each.position, each.velocity) for each in goal.goal_tolerance],
        _seconds(goal.goal_time_tolerance),
        wheels_place(servo),
    )


class TrajectoryAction:
    """Every goal is accepted, and a bad one then aborted: a rejection could not say why."""

    def __init__(self, process: Process, servo: Servo, supervisor: Supervisor, clock: Clock, kind: Any) -> None:
        self._process, self._servo, self._supervisor, self._clock, self._kind = process, servo, supervisor, clock, kind
        self._running: dict[bytes, _Running] = {}
        self._news = process.node.create_guard_condition(self._on_news)
        self._server = ActionServer(
            process.node,
            kind,
            "~/follow_joint_trajectory",
            self._execute,
            cancel_callback=self._on_cancel,
            result_timeout=_KEPT,
        )

    async def _execute(self, handle: Any) -> Any:
        request: JointRequest | DlsError
        try:
            request = _read(handle.request, self._servo)
        except DlsError as error:
            request = error
        handle.request.trajectory.points = []  # rclpy keeps the goal, and the collector would walk it between ticks
        execution, ended = Execution(self._servo, request, self._news.trigger), Future(executor=self._executor)
        if handle.is_cancel_requested:
            execution.cancel()
        self._running[bytes(handle.goal_id.uuid)] = _Running(handle, execution, ended)
        self._supervisor.execute(execution)
        code, text = await ended
        if execution.is_cancelled and handle.is_cancel_requested:
            handle.canceled()
        elif code == Code.SUCCESSFUL:
            handle.succeed()
        else:
            handle.abort()
            self._process.log.warning(f"aborted a trajectory: {text}")
        return self._kind.Result(error_code=int(code), error_string=text)

    @property
    def _executor(self) -> Any:
        return self._process.node.executor

    def _on_cancel(self, handle: Any) -> Any:
        if running := self._running.get(bytes(handle.goal_id.uuid)):
            running.execution.cancel()
        return CancelResponse.ACCEPT

    def _on_news(self) -> None:
        for key, (handle, execution, ended) in list(self._running.items()):
            if execution.result:
                del self._running[key]
                ended.set_result(execution.result)
                self._executor.wake()
            elif execution.progress:
                handle.publish_feedback(self._feedback(handle.request.trajectory.joint_names, execution.progress))

    def _feedback(self, names: list[str], progress: Progress) -> Any:
        feedback = self._kind.Feedback(joint_names=names)
        feedback.header.stamp = Time(nanoseconds=self._clock.stamp()).to_msg()
        for point, table, time in (
            (feedback.desired, progress.desired, progress.path_time),
            (feedback.actual, progress.actual, progress.time),
            (feedback.error, progress.error, progress.path_time - progress.time),
        ):
            point.positions, point.velocities = table.tolist()
            point.time_from_start = Duration(nanoseconds=round(1e9 * time)).to_msg()
        return feedback


def serve_trajectories(process: Process, servo: Servo, supervisor: Supervisor, clock: Clock) -> TrajectoryAction | None:
    """None without control_msgs."""
    try:
        from control_msgs.action import FollowJointTrajectory
    except ImportError:
        return None
    return TrajectoryAction(process, servo, supervisor, clock, FollowJointTrajectory)
