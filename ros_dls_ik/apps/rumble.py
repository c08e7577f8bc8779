"""How hard a pad shakes: by the share of the operator's twist that the arm gives up."""

import numpy as np

from ..angles import RADIAN
from ..control.feedback import Feedback

_WEIGHTS = np.repeat([1.0, RADIAN], 3)
_UNFELT = 0.1  # of the twist


class Rumble:
    def __init__(self) -> None:
        self._last = 0.0

    def intensity(self, feedback: Feedback | None) -> float:
        """From 0 to 1. A share must last two calls, or every acceleration would be felt."""
        share = 0.0
        if feedback is not None and feedback.requested.any():
            share = float(np.linalg.norm(_WEIGHTS * feedback.residual) / np.linalg.norm(_WEIGHTS * feedback.requested))
        lasting, self._last = min(share, self._last), share
        return min(1.0, (lasting - _UNFELT) / (1.0 - _UNFELT)) if lasting > _UNFELT else 0.0
