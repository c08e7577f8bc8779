"""One goal of the FollowJointTrajectory action, from its start to its result."""

import cmath
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...errors import DlsError, brief
from ...kernel.status import BLOCKED, IDLE, REACHED
from ...model.poses import Matrix
from ..servo import Servo
from .errand import what_blocks
from .joint_request import Code, JointRequest, WrongJoints
from .orders import Orders
from .stamps import OldCommand

_FEEDBACK = 0.05  # s between two


class Progress(NamedTuple):
    """Each array has a row of positions, then of velocities, for the joints that the goal names."""

    path_time: float  # s from the start, by the path's own clock, which waits for the arm
    time: float  # s from the start
    desired: Matrix
    actual: Matrix
    error: Matrix


class Result(NamedTuple):
    code: Code
    text: str


class Execution:
    """An `Errand`. Any thread may make it, `cancel` it, and read `progress` and `result`. `notify` tells of a new one.

    In place of its request it takes the error that reading that raised, and is then refused as any bad command is.
    """

    def __init__(self, servo: Servo, request: JointRequest | DlsError, notify: Callable[[], None]) -> None:
        self._servo, self._given, self._notify = servo, request, notify
        self.progress: Progress | None = None
        self.result: Result | None = None
        self.number, self.is_over, self.is_cancelled = 0, False, False
        self._start, self._feedback_at, self._blockage = 0.0, -math.inf, ""

    def cancel(self) -> None:
        self.is_cancelled = True

    def start(self, orders: Orders) -> None:
        """A command, as those of `Orders`. Joints that it does not name stay where they are."""
        try:
            if isinstance(request := self._given, DlsError):
                raise request
            self._request, orders.stamp = request, request.stamp
            positions, velocities = np.tile(self._servo.core.estimate(), (len(request.times), 1)), None
            positions[:, request.columns] = request.positions
            if request.velocities is not None:
                velocities = np.zeros_like(positions)
                velocities[:, request.columns] = request.velocities
            self._start = orders.start_of(request.times[-1])
            times = self._start + request.times
            self.number = self._servo.command_joint_trajectory(times, positions, velocities=velocities)
        except OldCommand as error:
            self._conclude(Code.OLD_HEADER_TIMESTAMP, str(error))
            raise
        except DlsError as error:
            self._conclude(Code.INVALID_JOINTS if isinstance(error, WrongJoints) else Code.INVALID_GOAL, str(error))
            raise
        self._has_path_tolerance = bool(np.isfinite(request.path_tolerance).any())
        orders.begin(self)

    def attend(self, status: int) -> None:
        request, time = self._request, self._servo.time - self._start
        if status & BLOCKED and not status & IDLE:
            self._blockage = what_blocks(self._servo, status)
        if self.is_cancelled:
            self._abort(Code.SUCCESSFUL, "cancelled", 0)
        elif status & IDLE:
            self._judge_the_end(status, time)
        elif self._has_path_tolerance or time >= min(request.times[-1], self._feedback_at):
            self._judge_the_way(time)

    def end(self, cause: str) -> None:
        self._conclude(Code.INVALID_GOAL, cause)

    def _judge_the_way(self, time: float) -> None:
        if (reference := self._servo.core.joint_reference()) is None:
            return  # it was given up after the step, as the next will show
        request, progress = self._request, self._measure(time, reference)
        late, has_ended = time - request.times[-1], self._has_ended(progress)
        if time >= self._feedback_at:
            self.progress, self._feedback_at = progress, time + _FEEDBACK
            self._notify()
        if not has_ended and (excess := self._excess(progress, request.path_tolerance)):
            self._abort(Code.PATH_TOLERANCE_VIOLATED, excess, BLOCKED)
        elif has_ended and (np.abs(progress.error) <= request.goal_tolerance).all():
            self._conclude(Code.SUCCESSFUL, "within the goal's tolerances")
        elif late > request.goal_time_tolerance:
            behind = request.times[-1] - progress.path_time
            excess = self._excess(progress, request.goal_tolerance) or "the arm is still settling"
            detail = excess if has_ended else f"the arm is {behind:.2f} s short of the path's end"
            self._abort(Code.GOAL_TOLERANCE_VIOLATED, f"goal_time_tolerance has run out: {detail}", BLOCKED)

    def _judge_the_end(self, status: int, time: float) -> None:
        if status & REACHED:
            positions_only = self._request.goal_tolerance + np.array([[0.0], [math.inf]])  # it is braking to rest
            excess = self._excess(self._measure(time, None), positions_only)
            self._conclude(Code.GOAL_TOLERANCE_VIOLATED if excess else Code.SUCCESSFUL, excess or "reached")
        elif status & BLOCKED:
            has_ended = self.progress is not None and self._has_ended(self.progress)
            code = Code.GOAL_TOLERANCE_VIOLATED if has_ended else Code.PATH_TOLERANCE_VIOLATED
            self._conclude(code, self._blockage or what_blocks(self._servo, status))
        else:
            self.end("the servo dropped the trajectory")

    def _has_ended(self, progress: Progress) -> bool:
        return progress.path_time >= self._request.times[-1] - 1e-6

    def _measure(self, time: float, reference: tuple[float, Matrix, Matrix] | None) -> Progress:
        """Against the reference, or else against the last point."""
        request, state = self._request, self._servo.core.arm.state
        actual = np.array([state.measured, state.motion])
        for base in self._servo.core.arm.bases:  # to the arm's state it stands at zero, and moves in its own axes
            place, (forward, leftward, _) = base.wheels.place, base.wheels.motion
            velocity = complex(forward, leftward) * cmath.rect(1.0, place[2])
            actual[0, : len(place)], actual[1, :2] = place, (velocity.real, velocity.imag)
        if reference is None:
            path_time, desired = request.times[-1], np.array([actual[0], np.zeros_like(state.motion)])
            desired[0, request.columns] = request.positions[-1]
        else:
            path_time, desired = reference[0] - self._start, np.array(reference[1:])
        error = np.array([self._servo.robot.model.way_to(desired[0], actual[0]), desired[1] - actual[1]])
        return Progress(path_time, time, *(table[:, request.columns] for table in (desired, actual, error)))

    def _excess(self, progress: Progress, tolerance: Matrix) -> str:
        """The first error that is beyond its tolerance, in words."""
        for row, column in np.argwhere(np.abs(progress.error) > tolerance):
            what, name = ("position", "velocity")[row], self._servo.robot.joint_names[self._request.columns[column]]
            error, allowed = abs(progress.error[row, column]), tolerance[row, column]
            return f"the {what} of {brief(name)} is off by {error:.3g}, and its tolerance is {allowed:g}"
        return ""

    def _abort(self, code: Code, text: str, flags: int) -> None:
        self._servo.core.end(flags)
        self._conclude(code, text)

    def _conclude(self, code: Code, text: str) -> None:
        self.result, self.is_over = Result(code, text), True
        self._notify()
