"""What the kernel, the model and everything above them must agree on about angles."""

import math
from typing import Any

import numpy as np

RADIAN = 0.3  # m that one radian counts as, where a turn and a shift are added up: about a forearm's length


def wrapped(angle: Any) -> Any:
    """The same angle within half a turn of zero, for a number or an array. The kernel compiles this too."""
    return angle - math.tau * np.floor(angle / math.tau + 0.5)
