"""Turns a gripper's speeds into positions, which start from the measured one."""

import math

_MOVED = 0.05  # of the stroke, by which something else must have moved the joint


class Jog:
    def __init__(self, lower: float, upper: float) -> None:
        self._low, self._high = lower, upper
        self._position = self._left_at = math.nan  # the last that was given, and the measured one then
        self.way = self._last_way = 0.0  # the speed's sign

    def advance(self, speed: float, measured: float, seconds: float) -> float | None:
        """The position to send, if any. `measured` is NaN while it is not known."""
        way = math.copysign(1.0, speed) if speed and math.isfinite(measured) else 0.0
        if way and way != self.way:
            # Pressing on must not loosen a grip, whose setpoint lies beyond the joint; letting go must act at once.
            presses_on = way == self._last_way and way * (self._left_at - measured) < _MOVED * (self._high - self._low)
            self._position = way * max(way * self._position, way * measured) if presses_on else measured
        self.way = way
        if not way:
            return None
        start, self._last_way, self._left_at = self._position, way, measured
        self._position = min(max(start + speed * seconds, min(self._low, start)), max(self._high, start))
        return self._position

    def forget(self) -> None:
        """The gripper no longer has the last position."""
        self.way = self._last_way = 0.0
