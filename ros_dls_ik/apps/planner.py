"""The planner's strategy: follow a line; if blocked, take a route; if there is none, go on."""

import itertools
import logging
import math
from collections import Counter
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..angles import RADIAN
from ..control.feedback import Feedback
from ..control.settings import Settings
from ..control.status import Status, status_text
from ..control.tools import Tools
from ..model.poses import Matrix
from ..model.robot import Robot
from ..spec import Checked, like, setting
from .faults import fault_in
from .path import Path, gap
from .router import Router
from .waypoints import Waypoint

_LONGEST_STEP = 0.1  # s; a gap in the feedback must not make the target jump
_BLOCKED_FOR = 0.3  # s; an arm that turns back from where it was blocked shows the flag a little longer
_STALLED_FOR = 1.0  # s
_TURNING_FOR = 5.0  # s, in its place for a mobile robot, whose tip may have to wait for the base to turn
_CRAWL = 0.005  # m/s or rad/s
_PASSING = 0.05  # s; a tip that would cross the tolerance in less is only passing through
_NEVER = 2**63  # ns
_JOINT_LEAD = 0.1  # rad by which a joint target is ahead of the arm; a longer lead would cut a route's bends
_LEAD_STEP = 0.03  # rad; by growing, it is a stream from the start, which ends if the planner falls silent
_JOINTS_THERE = 0.002  # rad
_FOR_ROUTES = ("self_collision", "clearance", "floor", "position_tolerance", "orientation_tolerance")

_log = logging.getLogger("ros_dls_ik")


@dataclass(frozen=True, kw_only=True)
class PlannerSettings(Checked):
    repeat: bool = setting(False, bool, "Start again after the last waypoint.")
    position_tolerance: float = setting(5e-4, float, "Distance that counts as arrived.", "m", 1e-6, 1.0)
    orientation_tolerance: float = setting(5e-3, float, "Angle that counts as arrived.", "rad", 1e-6, 4.0)
    detours: int = setting(4, int, "Routes tried for one waypoint; 0 never leaves the line.", "", 0, 100)
    acceleration_scale: float = setting(
        0.25, float, "The path brakes to suit it; a higher one overshoots.", "", 1e-3, 1.0
    )
    self_collision: bool = like(Settings, "self_collision")
    clearance: float = like(Settings, "clearance")
    floor: float = like(Settings, "floor")


class TipTarget(NamedTuple):
    tip: str
    pose: Matrix


class JointTarget(NamedTuple):
    q: Matrix


class Stop:
    pass


Command = TipTarget | JointTarget | Stop


class _Progress:
    """Decides when a motion has come to nothing. `BLOCKED` alone would miss an arm that creeps or circles."""

    def __init__(self, crawl: float, first_stamp: int, patience: float = _STALLED_FOR) -> None:
        self._gain, self._best, self._first_stamp = crawl * _STALLED_FOR, math.inf, first_stamp
        self._stalled = self._blocked = 0.0
        self._patience = patience

    def has_ended(self, seconds: float, distance: float, feedback: Feedback) -> bool:
        is_blocked = feedback.status_now & Status.BLOCKED and feedback.command_stamp >= self._first_stamp
        self._blocked = self._blocked + seconds if is_blocked else 0.0
        self._stalled += seconds
        if distance < self._best - min(self._gain, 0.2 * distance):
            self._best, self._stalled = distance, 0.0
        return self._blocked >= _BLOCKED_FOR or self._stalled >= self._patience


class Planner:
    """Call `step` with each `Feedback` of `tip`, and give the servo what it returns, until `is_done`.

    The strategy is written as generators: each `yield` hands over one command and waits for the next feedback.
    """

    def __init__(self, robot: Robot, waypoints: Sequence[Waypoint], settings: PlannerSettings) -> None:
        self.router = Router(robot)
        self.tip = waypoints[0].tip or robot.tips[0]
        self.is_done = False
        self.is_answered = False  # whether the servo has taken a command of this run
        self.failure = ""  # why it is done early
        self.reached = self.detoured = 0
        self.unreachable: Counter[str] = Counter()
        self._robot, self._settings, self._waypoints = robot, settings, waypoints
        self._script = self._run()
        self._first_q: Matrix | None = None
        self.adopt({})
        self._stamp, self._first_stamp, self._seconds = _NEVER, _NEVER, 0.0
        self._was_hindered = self._is_paused = False

    def adopt(self, servo_settings: Mapping[str, Any]) -> None:
        self.router.settings = {**servo_settings, **{name: getattr(self._settings, name) for name in _FOR_ROUTES}}
        self._tools = Tools(self._robot, servo_settings.get("tool_offset", ()))

    def hear(self, feedback: Feedback) -> None:
        """`step` does this too. Call it for feedback that cannot be stepped on, as without joint states."""
        if (fault := fault_in(feedback.status)) and not self._is_paused:  # as when controllers are switched
            self.give_up(f"the servo reports {status_text(int(fault))}")
        self._is_paused = Status.PAUSED in feedback.status
        self.is_answered |= feedback.command_stamp >= self._first_stamp

    def give_up(self, cause: str) -> None:
        """Releasing an emergency stop must not set the arm going."""
        if self.is_answered and not self.is_done:
            self.is_done, self.failure = True, cause

    def step(self, stamp: int, q: Matrix, feedback: Feedback) -> Command | None:
        """Send the command with the feedback's `stamp`, in ns. None is silence: it must wait, or is done."""
        self._q, self._feedback, status = q, feedback, feedback.status_now
        self._seconds, self._stamp = min(max(1e-9 * (stamp - self._stamp), 0.0), _LONGEST_STEP), stamp
        self.hear(feedback)
        if self.is_done or status & Status.PAUSED or fault_in(status):
            self._was_hindered = True
            return None
        if not self.is_answered or (status & Status.IDLE and not status & Status.REACHED):
            self._seconds = 0.0  # the servo has yet to hear a command, so the arm is not to blame
        command = next(self._script, None)
        self._first_stamp, self._was_hindered, self.is_done = min(self._first_stamp, stamp), False, command is None
        return command

    def restart(self) -> None:
        """Go back to the posture that the first run began in, and begin again."""
        self._script, self._stamp, self._first_stamp = self._run(), _NEVER, _NEVER
        self.is_done, self.is_answered, self.failure = False, False, ""

    def summary(self) -> str:
        missed = [name if count == 1 else f"{name} {count} times" for name, count in self.unreachable.items()]
        text = f"{self.reached} reached ({self.detoured} after a joint move), {self.unreachable.total()} unreachable"
        return f"{text}: {', '.join(missed)}" if missed else text

    def _run(self) -> Generator[Command, None, None]:
        if self._first_q is None:
            self._first_q = self._q
        elif (back := self.router.plan(self._q, joints=self._first_q)).found:
            yield from self._take(back.positions)
        else:
            _log.warning(f"starting from here, as there is no route to the first posture: {back.reason}")
        starts = {tip: self._tools.pose(self._first_q, tip) for tip in self._robot.tips}
        kept = {tip: pose[:3, :3] for tip, pose in starts.items()}  # for waypoints without an orientation
        for waypoint in itertools.cycle(self._waypoints) if self._settings.repeat else self._waypoints:
            tip, goal = waypoint.tip or self._robot.tips[0], np.eye(4)
            if tip != self.tip:
                self.tip = tip
                yield from self._stop()  # or the other tip's target would stand
            goal[:3, 3] = waypoint.position + (starts[tip][:3, 3] if waypoint.is_offset else 0.0)
            goal[:3, :3] = kept[tip] if waypoint.rotation is None else waypoint.rotation
            if (yield from self._visit(waypoint, goal)):
                kept[tip] = goal[:3, :3]
        yield from self._stop()

    def _visit(self, waypoint: Waypoint, goal: Matrix) -> Generator[Command, None, bool]:
        routes = 0
        while not (yield from self._follow(waypoint, goal)):
            target = {self.tip: goal[:3, 3] if waypoint.rotation is None else goal}
            route = self.router.plan(self._q, target) if routes < self._settings.detours else None
            if route is None or not route.found:
                metres, radians = self._errors(waypoint, goal)
                self.unreachable[waypoint.name] += 1
                where = f"blocked {metres:.3f} m and {radians:.2f} rad from it"
                why = f"after {routes} routes" if route is None else route.reason
                _log.warning(f"{waypoint.name} is unreachable: {where}; {why}")
                return False
            _log.info(f"blocked on the way to {waypoint.name}: taking a route")
            routes += 1
            yield from self._take(route.positions)
            if waypoint.rotation is None:
                goal[:3, :3] = self._pose()[:3, :3]
        self.reached, self.detoured = self.reached + 1, self.detoured + bool(routes)
        _log.info(f"reached {waypoint.name}")
        return True

    def _follow(self, waypoint: Waypoint, goal: Matrix) -> Generator[Command, None, bool]:
        """Lead the tip along the line to the goal. True if it arrived."""
        path, settings = None, self._settings
        while True:
            if path is None or self._was_hindered:
                path = Path(self._pose(), goal, waypoint.speed, waypoint.turn_speed)
                crawl = min(_CRAWL, 0.1 * waypoint.speed, 0.1 * RADIAN * waypoint.turn_speed)
                progress = _Progress(crawl, self._stamp, _TURNING_FOR if self._robot.mobile else _STALLED_FOR)
            feedback = self._feedback
            if waypoint.rotation is None:
                residual, lag = math.hypot(*feedback.residual[:3]), feedback.position_error
            else:
                residual = feedback.residual_norm
                lag = math.hypot(feedback.position_error, RADIAN * feedback.orientation_error)
            ramp = path.ramp_time(self._robot, self._tools.jacobian(self._q, self.tip), settings.acceleration_scale)
            yield TipTarget(self.tip, path.advance(self._seconds, residual, lag, ramp))
            metres, radians = self._errors(waypoint, goal)
            is_there = metres <= settings.position_tolerance and radians <= settings.orientation_tolerance
            drift = _PASSING * math.hypot(*self._feedback.achieved[:3])
            turn = 0.0 if waypoint.rotation is None else _PASSING * math.hypot(*self._feedback.achieved[3:])
            is_staying = drift <= settings.position_tolerance and turn <= settings.orientation_tolerance
            if is_there and is_staying and path.is_finished:
                return True
            if progress.has_ended(self._seconds, math.hypot(metres, RADIAN * radians), self._feedback):
                return is_there

    def _take(self, route: Matrix) -> Generator[Command, None, None]:
        """As a stream of joint targets. A goal for the servo would run on if the planner yielded, or died."""
        lead = 0.0
        for left, q in zip(reversed(range(len(route))), route, strict=True):
            progress = _Progress(_CRAWL, self._stamp)
            while (distance := np.abs(way := self._way_to(q)).max()) > (_JOINT_LEAD if left else _JOINTS_THERE):
                lead = min(lead + _LEAD_STEP, _JOINT_LEAD)
                yield JointTarget(self._q + way * min(1.0, lead / distance))
                if self._was_hindered:
                    progress, lead = _Progress(_CRAWL, self._stamp), 0.0
                if progress.has_ended(self._seconds, distance, self._feedback):
                    return

    def _stop(self) -> Generator[Command, None, None]:
        yield Stop()
        while not self._feedback.status_now & Status.IDLE:
            yield Stop()

    def _way_to(self, q: Matrix) -> Matrix:
        return self._robot.model.way_to(q, self._q)

    def _pose(self) -> Matrix:
        return self._tools.pose(self._q, self.tip)

    def _errors(self, waypoint: Waypoint, goal: Matrix) -> tuple[float, float]:
        """Metres and radians to the goal, by the joints: the servo's target is only the way there."""
        shift, turn = gap(self._pose(), goal)
        return math.hypot(*shift), 0.0 if waypoint.rotation is None else math.hypot(*turn)
