"""Which goal a gripper that takes only actions should have. It moves at its own pace, and stops on a cancel."""

import math
from dataclasses import dataclass

from .jog import Jog

_NEAR = 0.01  # of the range
_STREAM = 0.5  # s between two commands, or two states, within which they belong together
_STALLED = 0.3  # s without motion
_FIRST_STEP = 0.1  # s of a jog
_LONGEST_STEP = 1.0  # s for which a jog waits for its last goal to end


@dataclass(eq=False)
class Goal:
    position: float
    speed: float
    made_at: float
    is_over: bool = False  # set by whoever sends it


class GoalJoint:
    """`goal` is for any thread to read: each new one is to be sent once, and None is to cancel what still runs.

    A cancel makes a controller hold the measured position, which would loosen a grip. So after a stop the goal stays
    for as long as the joint is seen to stand.
    """

    def __init__(self, name: str, lower: float, upper: float) -> None:
        self.name, self._lower, self._upper, self._near = name, lower, upper, _NEAR * (upper - lower)
        self.goal: Goal | None = None
        self._wanted: Goal | None = None
        self._jog, self._is_stopped = Jog(lower, upper), False
        self._measured = self._stood_at = math.inf
        self._asked_at = self._heard_at = self._moved_at = -math.inf

    @property
    def is_busy(self) -> bool:
        return self.goal is not None or not (self._wanted is None or self._wanted.is_over)

    def hear(self, position: float, now: float) -> None:
        self._measured, self._heard_at = position, now
        if abs(position - self._stood_at) > self._near:
            self._stood_at, self._moved_at = position, now

    def is_known(self, now: float) -> bool:
        return now - self._heard_at <= _STREAM

    def head_for(self, position: float, speed: float, now: float) -> None:
        position, last = min(max(position, self._lower), self._upper), self._wanted
        if not (last and self._goes_on(now) and abs(position - last.position) <= self._near):
            self._wanted, self._moved_at = Goal(position, speed, now), now
        self._asked_at, self._is_stopped = now, False
        self._jog.forget()

    def jog(self, speed: float, now: float) -> None:
        """In steps, as a goal at the end of the range could be reached at once. Franka's hand takes one at a time."""
        if not self._goes_on(now):
            self._jog.way = 0.0
        is_new, last = speed * self._jog.way <= 0.0, self._wanted
        measured = self._measured if self.is_known(now) else math.nan
        position = self._jog.advance(speed, measured, _FIRST_STEP if is_new else now - self._asked_at)
        self._asked_at, self._is_stopped = now, position is None
        if position is None:
            return
        if is_new or last is None:
            self._wanted, self._moved_at = Goal(position, abs(speed), now), now
        elif position != last.position and (last.is_over or now - last.made_at > _LONGEST_STEP):
            self._wanted = Goal(position, abs(speed), now)

    def stop(self) -> None:
        self._is_stopped = True

    def update(self, now: float) -> None:
        """Only here do commands take effect, so that one that is stopped on the same tick is never sent."""
        is_gripping = now - self._heard_at < _STALLED < self._heard_at - self._moved_at
        if self._is_stopped and not is_gripping:
            self._wanted = None
            self._jog.forget()
        self.goal = None if self._wanted is None or self._wanted.is_over else self._wanted

    def end(self) -> None:
        """For good: no later update will come."""
        self.stop()
        self.update(self._heard_at)

    def _goes_on(self, now: float) -> bool:
        return now - self._asked_at <= _STREAM and not self._is_stopped
