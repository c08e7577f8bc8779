"""Which goal a gripper that takes only actions should have. It moves at its own pace, and stops on a cancel."""

import math
from dataclasses import dataclass

_NEAR = 0.01  # of the range
_OTHER_SPEED = 0.25  # share by which a speed must change to be worth a new goal
_STREAM = 0.5  # s between two commands, within which the second may just be a repeat
_STALLED = 0.3  # s without motion


@dataclass(eq=False)
class Goal:
    position: float
    speed: float
    is_over: bool = False  # set by whoever sends it


class GoalJoint:
    """`goal` is for any thread to read: each new one is to be sent once, and None is to cancel what still runs.

    A cancel makes a controller hold the measured position, which would loosen a grip. So after a stop the goal stays
    for as long as the joint is seen to stand.
    """

    def __init__(self, name: str, lower: float, upper: float) -> None:
        self.name, self.lower, self.upper = name, lower, upper
        self.goal: Goal | None = None
        self._wanted: Goal | None = None
        self._is_stopped, self._stood_at = False, math.inf
        self._asked_at = self._heard_at = self._moved_at = -math.inf

    @property
    def is_busy(self) -> bool:
        return self.goal is not None or not (self._wanted is None or self._wanted.is_over)

    def hear(self, position: float, now: float) -> None:
        self._heard_at = now
        if abs(position - self._stood_at) > _NEAR * (self.upper - self.lower):
            self._stood_at, self._moved_at = position, now

    def head_for(self, position: float, speed: float, now: float) -> None:
        position, last = min(max(position, self.lower), self.upper), self._wanted
        is_repeat = (
            last is not None
            and abs(position - last.position) <= _NEAR * (self.upper - self.lower)
            and abs(speed - last.speed) <= _OTHER_SPEED * last.speed
            and now - self._asked_at <= _STREAM
            and not (last.is_over and self._is_stopped)
        )
        if not is_repeat:
            self._wanted, self._moved_at = Goal(position, speed), now
        self._asked_at, self._is_stopped = now, False

    def stop(self) -> None:
        self._is_stopped = True

    def update(self, now: float) -> None:
        """Only here do commands take effect, so that one that is stopped on the same tick is never sent."""
        is_gripping = now - self._heard_at < _STALLED < self._heard_at - self._moved_at
        if self._is_stopped and not is_gripping:
            self._wanted = None
        self.goal = None if self._wanted is None or self._wanted.is_over else self._wanted

    def end(self) -> None:
        """For good: no later update will come."""
        self.stop()
        self.update(self._heard_at)
