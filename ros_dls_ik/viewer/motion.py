"""A motion that the page has asked for. It is sent as a stream, so that the arm stops if the viewer falls silent."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..apps.faults import FAULTS
from ..control.feedback import Feedback
from ..control.status import Status
from ..model.poses import Matrix
from . import words
from .servo_input import ServoInput

Goal = Mapping[str, Matrix] | Matrix  # poses by tip, or the chain's joint positions

UNDER_WAY = 0.5  # s until what the servo says is sure to reflect a command or a change
OVERRIDDEN = "Another program commands the arm, so the page has let go"
_BROKEN = 0.25  # s between two messages, beyond which the servo may take the second for a single target
_PROOF = 3  # different values that make a stream
_SURELY_A_STREAM = 0.6  # s for which they are sent where no feedback counts them
_NUDGE = 1e-6  # m or rad
_PATIENCE = 2.0  # s for which a blocked target is kept up
_STILL = 5e-4  # rad or m
_KEPT_STAMPS = 256


class Ending(NamedTuple):
    complaint: str = ""
    stops: bool = False  # a stop would also end another program's command, and lift the servo's hold after a fault
    blocked: Matrix | None = None  # the first tip's target, if a route may lead there


def _nudged(goal: Goal, by: float) -> Goal:
    if isinstance(goal, np.ndarray):
        return goal + by
    shift = np.zeros((4, 4))
    shift[:3, 3] = by
    return {tip: pose + shift for tip, pose in goal.items()}


class Motion:
    """Once a frame from `start_at`: unless there is an `ending`, send what `message` returns.

    The servo runs a single target to its end. So until it has seen a stream, it is sent places beside the arm.
    """

    def __init__(self, servo: ServoInput, goal: Goal, tab: int, is_held: bool, start_at: float) -> None:
        self._servo, self.start_at = servo, start_at
        self.aim(goal, tab, is_held)
        self._sent_at, self._began_at, self._stuck_since = -math.inf, math.inf, math.inf
        self._commands = self._commands_before = self._stamp = 0
        self._counts: dict[int, int] = {}  # the commands sent up to each stamp
        self._answered: set[int] = set()  # stamps of this stream that came back
        self._others = math.inf  # the commands that the servo has had from others
        self._stood_at = servo.positions.copy()

    def aim(self, goal: Goal, tab: int, is_held: bool) -> None:
        """A goal that `is_held` by the pointer is neither finished nor given up."""
        self.goal, self.tab, self._is_held, self._aimed_at = goal, tab, is_held, math.inf

    def message(self, now: float) -> tuple[Goal, int]:
        """What to send, and its stamp."""
        servo, goal = self._servo, self.goal
        if now - self._sent_at > _BROKEN:
            poses, q = dict(zip(servo.robot.tips, servo.tip_poses(), strict=True)), servo.positions
            self._here: Goal = q[: len(goal)].copy() if isinstance(goal, np.ndarray) else poses
            self._streaming_since, self._commands_before, self._aimed_at = now, self._commands, math.inf
            self._answered.clear()
        self._sent_at, self._began_at = now, min(self._began_at, now)
        self._commands += 1 if isinstance(goal, np.ndarray) else len(goal)
        stamp = servo.stamp(now)
        if stamp:
            stamp = self._stamp = max(stamp, self._stamp + 1)
        self._counts[stamp] = self._commands
        if len(self._counts) > _KEPT_STAMPS:
            del self._counts[min(self._counts.keys() - {0})]
        if len(self._answered) < _PROOF and now - self._streaming_since < _SURELY_A_STREAM:
            return _nudged(self._here, _NUDGE * (self._commands - self._commands_before)), stamp
        self._aimed_at = min(self._aimed_at, now)
        return goal, stamp

    def ending(self, now: float) -> Ending | None:
        servo, tips = self._servo, list(self._servo.feedback.values())
        if now - max(self._sent_at, self.start_at) > servo.deadlines.sender_gives_up_after:
            return Ending("The viewer was held up, so the arm has stopped", stops=True)
        is_overridden = bool(tips) and self._hear(max(tips, key=lambda tip: tip.command))
        if tips and servo.reported_after - self._began_at > UNDER_WAY:
            if flag := next(filter(servo.shows, FAULTS), None):
                return Ending(f"The move has ended. {words.CHIPS[flag][0]}")
            if is_overridden:
                return Ending(OVERRIDDEN)
        if self._is_held or self._aimed_at == math.inf:
            self._stuck_since = math.inf
            return None
        return self._outcome(now, tips if servo.reported_after - self._aimed_at > UNDER_WAY else [])

    def _hear(self, feedback: Feedback) -> bool:
        """Whether the servo has obeyed someone else, even once between two of these messages: it counts them all."""
        stamp = feedback.command_stamp
        if stamp not in self._counts:
            return True
        if not stamp:  # as where feedback is rare: it could be anyone's
            return False
        if len(self._answered) < _PROOF and self._counts[stamp] > self._commands_before:
            self._answered.add(stamp)
        before, self._others = self._others, feedback.command - self._counts[stamp]
        return self._others > before

    def _outcome(self, now: float, tips: list[Feedback]) -> Ending | None:
        """Without reports on this goal, only the joints tell that the arm has arrived or is blocked."""
        servo = self._servo
        if tips and all(Status.REACHED in tip.status_now for tip in tips):
            return Ending()
        blocked = [tip for tip in tips if Status.BLOCKED in tip.status_now]
        if has_moved := np.abs(servo.positions - self._stood_at).max() > _STILL:
            self._stood_at = servo.positions.copy()
        self._stuck_since = min(self._stuck_since, now) if blocked or not (tips or has_moved) else math.inf
        if now - self._stuck_since < _PATIENCE:
            return None
        if not blocked:
            return Ending(stops=True)
        return Ending(f"Gave up, as {words.why_blocked(blocked[0], servo.settings)}", True, self._first_target(tips))

    def _first_target(self, tips: list[Feedback]) -> Matrix | None:
        """None if the move is another tip's: the servo takes goals only for its first."""
        servo, first = self._servo, tips[0].tip
        if isinstance(self.goal, np.ndarray):
            return servo.tools.pose(np.r_[self.goal, servo.positions[len(self.goal) :]], first)
        return self.goal[first] if max(tips, key=lambda tip: tip.position_error) is tips[0] else None
