"""How hard a pad shakes: by the share of the operator's twist that the arm gives up, or by the wrench on the tool."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..angles import RADIAN
from ..control.feedback import Feedback
from ..control.settings import Settings

_WEIGHTS = np.repeat([1.0, RADIAN], 3)
_UNFELT = 0.1  # of the twist, or of a limit


class Rumble:
    def __init__(self) -> None:
        self._last = 0.0
        self.configure({})

    def configure(self, settings: Mapping[str, Any]) -> None:
        """The servo's. A limit that is raised or off must not make the pad numb."""
        defaults = {"max_force": Settings.max_force, "max_torque": Settings.max_torque}
        self._strongest = [min(settings.get(name, most), most) for name, most in defaults.items()]

    def intensity(self, feedback: Feedback | None, is_driving: bool) -> float:
        """From 0 to 1. A share of the twist must last two calls, or every acceleration would be felt."""
        share = touch = 0.0
        if feedback is not None and is_driving and feedback.requested.any():
            share = float(np.linalg.norm(_WEIGHTS * feedback.residual) / np.linalg.norm(_WEIGHTS * feedback.requested))
        if feedback is not None and math.isfinite(feedback.wrench[0]):
            touch = float((np.linalg.norm(feedback.wrench.reshape(2, 3), axis=1) / self._strongest).max())
        felt, self._last = max(min(share, self._last), touch), share
        return min(1.0, (felt - _UNFELT) / (1.0 - _UNFELT)) if felt > _UNFELT else 0.0
