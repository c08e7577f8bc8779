"""From a message's stamp to the servo's own clock. Stamps are in ns of ROS time, and 0 means now."""

import math
from typing import Protocol

from ...errors import CommandError
from ..servo import LATEST_STAMP, Servo
from .timeouts import MATCH, OLDEST

_OLDEST_SIGHT = 2.0  # s, for which the joints are remembered
_ADVICE = f"{MATCH} A stream of poses on a clock of its own needs foreign_stamps"
_FOLLOWING = 1.0  # s over which the two clocks' difference is averaged, as a tick's start jitters
_SLIP = 0.02  # s, beyond two periods, from which it has changed rather than jittered

# A stream on another clock.
_PROOF = 0.2  # s for which its stamps must keep in step with their arrival
_IN_STEP = 0.1  # s
_PAUSE = 1.0  # s without a pose, after which the next may be on a new clock
_DRIFT = 1e-3  # s each second by which that clock may run off


class OldCommand(Exception):
    """Raised by a command that is to be dropped with a warning, but is no reason to brake."""


class Clock(Protocol):
    now: float  # s, on the robot's clock, which may be a simulator's
    elapsed: float  # s since the last tick
    fault: str  # why that clock cannot be trusted

    def stamp(self) -> int:
        """ROS time in ns."""


class _OtherClock:
    """Learns by how much a sender's clock is behind ours. A stream that was on time and has become late is not that."""

    def __init__(self) -> None:
        self._behind = self._guess = math.nan
        self._heard_at = self._guessed_at = -math.inf
        self._was_on_time = False

    def behind(self, age: float, now: float) -> float | None:
        """For a stamp that seems so many s old: how much of that is the sender's clock. None if it is not usable."""
        silence, self._heard_at = now - self._heard_at, now
        self._was_on_time &= silence < _PAUSE
        if -LATEST_STAMP < age <= OLDEST:
            self._was_on_time = True
            return 0.0
        if -LATEST_STAMP < age - self._behind <= OLDEST:
            self._behind += max(-_DRIFT * silence, min(age - self._behind, _DRIFT * silence))
        elif self._was_on_time or silence > _PAUSE or not abs(age - self._guess) < _IN_STEP:
            self._guess, self._guessed_at = age, now
            return None
        elif now - self._guessed_at < _PROOF:
            return None
        else:
            self._behind = age
        self._was_on_time = True
        return self._behind


class Stamps:
    def __init__(self, servo: Servo, clock: Clock) -> None:
        self._servo, self._clock, self._other = servo, clock, _OtherClock()
        self._offset, self._compared_at = 0.0, -math.inf  # the servo's clock less ROS's

    def age(self, stamp: int) -> float:
        return 1e-9 * (self._clock.stamp() - stamp) if stamp else 0.0

    def check(self, stamp: int, lasting: float = 0.0) -> None:
        """Drop a command that was over a second ago; a path is `lasting` so many s from its stamp."""
        if (age := self.age(stamp)) - lasting > OLDEST:
            raise OldCommand(f"dropped a command stamped {age:.1f} s ago; {_ADVICE}")

    def refuse_future(self, stamp: int, latest: float) -> None:
        if (early := -self.age(stamp)) >= latest:
            raise CommandError(f"its stamp lies {early:.1f} s in the future; {_ADVICE}")

    def refuse_unrelated(self, stamp: int) -> None:
        """For what is of use only with the joints as they were at its stamp."""
        if not -LATEST_STAMP < (age := self.age(stamp)) <= _OLDEST_SIGHT:
            when = f"{age:.1f} s in the past" if age > 0.0 else f"{-age:.1f} s in the future"
            raise CommandError(f"its stamp lies {when}; {MATCH}")

    def of_a_pose(self, stamp: int, any_clock: bool) -> float | None:
        """A stream that may be on `any_clock` is timed by its stamps' differences alone."""
        if not stamp:
            return None
        behind = self._other.behind(self.age(stamp), self._clock.now) if any_clock else None
        if behind is None:
            self.check(stamp)
            self.refuse_future(stamp, LATEST_STAMP)
        return min(self.on_servo_clock(stamp) + (behind or 0.0), self._servo.time + LATEST_STAMP)

    def on_servo_clock(self, stamp: int) -> float:
        """Between the start of a tick and its step."""
        servo, clock = self._servo, self._clock
        now = servo.time + clock.elapsed - servo.period
        if not stamp:
            return now
        slip = now - 1e-9 * clock.stamp() - self._offset
        share = min((clock.now - self._compared_at) / _FOLLOWING, 1.0)
        self._offset += slip if abs(slip) > _SLIP + 2.0 * servo.period or share < 0.0 else share * slip
        self._compared_at = clock.now
        return 1e-9 * stamp + self._offset

    def roughly(self, stamp: int) -> float | None:
        """To a period."""
        return self._servo.time - self.age(stamp) if stamp else None
