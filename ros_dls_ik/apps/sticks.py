"""From a pad's raw axes and buttons to what the operator asks for."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import CommandError
from .mapping import FRAMES, MOTIONS, Control, PadMapping

_PRESSED = 0.5  # of an axis's travel, where it serves as a button
_NEAR_REST = 0.05
# For how many s a device that is in use may report no change at all. A hand trembles, but it may let go of the cap.
_STEADY_PUSH, _STEADY_REST = 0.25, 1.25


class Sticks:
    """`twist` is in the axes that `frame` names, and `opening` from -1 to 1. Both need the dead-man `is_held`."""

    def __init__(self, mapping: PadMapping) -> None:
        self._mapping, self._response = mapping, mapping.response
        self.twist: NDArray[np.float64] = np.zeros(6)
        self.opening = 0.0
        self.is_held, self.frame = False, mapping.response.frame
        self.frames: Sequence[str] = FRAMES  # that `next_frame` steps through
        self._step = int(np.abs(np.array(self._response.speed_steps) - self._response.first_speed).argmin())
        self._axes = 1 + max((c.axis for c in mapping.controls if c.axis is not None), default=-1)
        self._buttons = 1 + max((c.button for c in mapping.controls if c.button is not None), default=-1)
        self._rested: set[Control] = set()
        self._down: set[str] = set()
        self._must_release = self._must_centre = False
        self._state: list[float] = []
        self._changed_at = -math.inf

    @property
    def speed(self) -> float:
        """The share of full speed."""
        return self._response.speed_steps[self._step]

    def read(self, axes: Sequence[float], buttons: Sequence[int]) -> set[str]:
        """Take in a pad's state, and return the actions that were newly pressed. A refusal counts as a loss."""
        try:
            self._check(axes, buttons)
        except CommandError:
            self.lose()
            raise
        down = {name for name, c in self._mapping.actions.items() if self._travel(c, axes, buttons) > _PRESSED}
        pressed, self._down = down - self._down, down
        self._must_release &= "dead_man" in down
        self.is_held = "dead_man" in down and not self._must_release
        step = self._step + ("faster" in pressed) - ("slower" in pressed)
        self._step = min(max(step, 0), len(self._response.speed_steps) - 1)
        if "next_frame" in pressed:
            index = self.frames.index(self.frame) if self.frame in self.frames else 0
            self.frame = self.frames[(index + 1) % len(self.frames)]
        # Read even while released, so that triggers are seen at rest.
        groups = [self._mapping.motion.get(name, ()) for name in MOTIONS]
        shares = np.array([sum(self._shaped(self._travel(c, axes, buttons)) for c in group) for group in groups], float)
        for part, speed in ((shares[:3], self._response.linear_speed), (shares[3:], self._response.angular_speed)):
            part *= self.speed * speed / max(1.0, math.hypot(*part))  # a diagonal is no faster
        opening = 0.0
        if gripper := self._mapping.gripper:
            ways = [min(max(self._shaped(self._travel(c, axes, buttons)), 0.0), 1.0) for c in gripper[:2]]
            opening = ways[0] - ways[1]
        self._must_centre &= self.is_held and bool(shares.any() or opening)
        self.twist, self.opening = (shares, opening) if self.is_held and not self._must_centre else (np.zeros(6), 0.0)
        return pressed

    def shows_life(self, axes: Sequence[float], buttons: Sequence[int], now: float) -> bool:
        """Whether a state that was just read shows that the pad is still there."""
        if (state := [*axes, *buttons]) != self._state or not self._response.repeats_when_unplugged:
            self._state, self._changed_at = state, now
        return now - self._changed_at <= (_STEADY_PUSH if self.twist.any() or self.opening else _STEADY_REST)

    def interrupt(self) -> None:
        """Ask for nothing until the controls have been let go, or the dead-man has."""
        self._must_centre, self.twist, self.opening = True, np.zeros(6), 0.0

    def lose(self) -> None:
        """The pad is gone. Drivers keep its last buttons, so on its return a held dead-man proves nothing."""
        self._must_release |= self.is_held
        self.is_held, self.twist, self.opening = False, np.zeros(6), 0.0
        self._rested.clear()

    def _check(self, axes: Sequence[float], buttons: Sequence[int]) -> None:
        if len(axes) < self._axes or len(buttons) < self._buttons:
            raise CommandError(
                f"the pad has {len(axes)} axes and {len(buttons)} buttons, "
                f"but the mapping needs {self._axes} and {self._buttons}; choose another `mapping`"
            )
        if not all(map(math.isfinite, axes[: self._axes])):
            raise CommandError("the pad reports axes that are not finite")

    def _travel(self, control: Control, axes: Sequence[float], buttons: Sequence[int]) -> float:
        if control.axis is None:
            return control.scale if control.button is not None and buttons[control.button] else 0.0
        travel = axes[control.axis]
        if control.rest is not None:
            travel = (travel - control.rest) / (control.pressed - control.rest)
            # Until it is touched a trigger may read 0, which can mean half pressed.
            if abs(travel) <= max(_NEAR_REST, self._response.dead_zone):
                self._rested.add(control)
            travel = max(travel, 0.0) if control in self._rested else 0.0
        return control.scale * travel

    def _shaped(self, travel: float) -> float:
        zone = self._response.dead_zone
        beyond = (min(abs(travel), 1.0) - zone) / (1.0 - zone)
        return math.copysign(beyond**self._response.curve, travel) if beyond > 0.0 else 0.0
