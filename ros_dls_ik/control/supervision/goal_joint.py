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
        self._short: Goal | None = None  # sent in place of one that lies beyond its room
        self._grip: list[float] = []  # the goal's position, if the joint has stood short of it since
        self.held_way = 0.0  # 1 or -1 while it is held at that end of its room
        self._jog, self._is_stopped = Jog(lower, upper), False
        self._measured = self._stood_at = math.inf
        self._asked_at = self._heard_at = self._moved_at = -math.inf

    @property
    def is_busy(self) -> bool:
        return self.goal is not None or not (self._wanted is None or self._wanted.is_over)

    def hear(self, position: float, now: float) -> None:
        self._measured, self._heard_at = position, now
        if abs(position - self._stood_at) > self._near:
            self._stood_at, self._moved_at, self._grip = position, now, []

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

    def update(self, now: float, low: float = -math.inf, high: float = math.inf) -> None:
        """Only here do commands take effect, so that one that is stopped on the same tick is never sent.

        It has room between `low` and `high`, and back from where it is. No lack of room loosens a grip.
        """
        is_gripping = now - self._heard_at < _STALLED < self._heard_at - self._moved_at
        if self._is_stopped and not is_gripping:
            self._wanted, self._grip = None, []
            self._jog.forget()
        if is_gripping and self.goal:
            self._grip = [self.goal.position]
        goal, self.held_way = self._wanted, 0.0
        if goal and not goal.is_over:
            taken = [self._measured, *self._grip]
            goal = self._within(goal, min(low, *taken), max(high, *taken), now)
        self.goal = None if goal is None or goal.is_over else goal

    def _within(self, wanted: Goal, low: float, high: float, now: float) -> Goal | None:
        """A finger that turns is told in stages, as its room is known the better the nearer it comes."""
        end, short = min(max(wanted.position, low), high), self._short
        if end == wanted.position:
            self._short = None
            return wanted
        way = math.copysign(1.0, wanted.position - end)
        if (
            short is None
            or abs(short.position - end) > self._near
            or (short.is_over and short.made_at < wanted.made_at)
        ):
            has_room = way * (end - self._measured) > self._near
            self._short = short = Goal(end, wanted.speed, now) if has_room else None
        if short is None or short.is_over:
            self.held_way = way
            self._jog.forget()  # or it would leap to where the jog has got to, once the way is free
            wanted.is_over = not self._goes_on(now)
        return short

    def end(self) -> None:
        """For good: no later update will come."""
        self.stop()
        self.update(self._heard_at)

    def _goes_on(self, now: float) -> bool:
        return now - self._asked_at <= _STREAM and not self._is_stopped
