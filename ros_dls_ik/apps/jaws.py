"""Opens and closes a gripper for as long as a pad's controls are held."""

import math

from .mapping import GripperMapping

_MOVED = 0.05  # of the stroke, by which something else must have moved the joint


class Jaws:
    def __init__(self, mapping: GripperMapping) -> None:
        self._mapping = mapping
        self._low, self._high = sorted((mapping.opened, mapping.closed))
        self._position = self._left_at = math.nan  # the last that was sent, and the measured one then
        self._way = self._last_way = 0.0

    def advance(self, opening: float, measured: float, seconds: float) -> float | None:
        """The position to send, if any. `opening` is from -1 to 1; `measured` is NaN while it is not known."""
        mapping = self._mapping
        stroke = mapping.opened - mapping.closed
        way = math.copysign(1.0, opening * stroke) if opening and math.isfinite(measured) else 0.0
        if way and way != self._way:
            # Pressing on must not loosen a grip, whose setpoint lies beyond the joint; letting go must act at once.
            presses_on = way == self._last_way and way * (self._left_at - measured) < _MOVED * abs(stroke)
            self._position = way * max(way * self._position, way * measured) if presses_on else measured
        self._way = way
        if not way:
            return None
        start, self._last_way, self._left_at = self._position, way, measured
        moved = start + opening * stroke * seconds / mapping.seconds
        self._position = min(max(moved, min(self._low, start)), max(self._high, start))
        return self._position
