"""Opens and closes a gripper for as long as a pad's controls are held."""

from ..control.supervision.jog import Jog
from .mapping import GripperMapping


class Jaws:
    """An `opening` is from -1 to 1."""

    def __init__(self, mapping: GripperMapping) -> None:
        self.range = min(mapping.opened, mapping.closed), max(mapping.opened, mapping.closed)
        self.opening_speed = (mapping.opened - mapping.closed) / mapping.seconds
        self._jog = Jog(*self.range)

    def advance(self, opening: float, measured: float, seconds: float) -> float | None:
        """The position to send, if any. `measured` is NaN while it is not known."""
        return self._jog.advance(opening * self.opening_speed, measured, seconds)
