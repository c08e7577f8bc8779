"""One tip's feedback, as the keys and values of `~/diagnostics` and as a typed object."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import DlsError
from .status import Status

_VECTORS = ("requested", "achieved", "residual", "sent")
_COMPONENTS = ("vx", "vy", "vz", "wx", "wy", "wz")
WRENCH_KEYS = tuple(f"wrench_{part}{axis}" for part in "ft" for axis in "xyz")  # after `KEYS`, where one is measured
_NUMBERS = (
    "sigma_min",
    "sigma_min_lowest",
    "damping",
    "residual_norm",
    "position_error",
    "orientation_error",
    "posture_distance",
    "distance",
)
_LAGS = ("robot_lag", "base_lag")
_WHOLE = ("command", "command_stamp")
_FLAGS = ("status", "status_now")
_NAMES = ("limited_joints", "nearest_pair")


def _parse_flags(text: str) -> Status:
    return Status(sum(Status.__members__.get(name, 0) for name in text.split("|")))


@dataclass(frozen=True)
class Feedback:
    """What the servo made of one tip's command, as a planner reads it. `docs/feedback.md` explains the fields."""

    tip: str
    requested: NDArray[np.float64]
    achieved: NDArray[np.float64]
    residual: NDArray[np.float64]
    sigma_min: float
    sigma_min_lowest: float
    damping: float
    residual_norm: float
    position_error: float
    orientation_error: float
    posture_distance: float
    distance: float
    status: Status
    status_now: Status
    limited_joints: tuple[str, ...]
    nearest_pair: tuple[str, ...]
    robot_lag: float
    command: int
    command_stamp: int
    sent: NDArray[np.float64]
    wrench: NDArray[np.float64] = field(default_factory=lambda: np.full(6, math.nan))
    route: str = ""
    base_lag: float = 0.0

    def __getattr__(self, key: str) -> float:
        """A vector's component by its key in the message, such as `sent_vx`."""
        if key in WRENCH_KEYS:
            return float(self.wrench[WRENCH_KEYS.index(key)])
        vector, _, component = key.partition("_")
        if vector not in _VECTORS or component not in _COMPONENTS:
            raise AttributeError(f"Feedback has no attribute {key!r}")
        return float(getattr(self, vector)[_COMPONENTS.index(component)])

    @classmethod
    def from_message(cls, message: Any, tip: str | None = None) -> "Feedback":
        """Read a `DiagnosticArray` from the servo's `~/diagnostics`; by default its first tip."""
        entries = [entry for entry in message.status if tip in (None, entry.hardware_id)]
        if not entries:
            raise DlsError(f"no tip {tip!r} in the message; it has {[e.hardware_id for e in message.status]}")
        return parse_feedback(entries[0].hardware_id, {pair.key: pair.value for pair in entries[0].values})


KEYS = (  # in the order in which `supervision/summary.py` writes their values
    *_NUMBERS,
    *(f"{key}_{component}" for key in _VECTORS for component in _COMPONENTS),
    "joints_at_limit",
    *_FLAGS,
    *_NAMES,
    *_LAGS,
    *_WHOLE,
    "route",
)


def parse_feedback(tip: str, values: Mapping[str, str]) -> Feedback:
    try:
        fields: dict[str, Any] = {key: float(values[key]) for key in _NUMBERS}
        fields |= {key: np.array([float(values[f"{key}_{c}"]) for c in _COMPONENTS]) for key in _VECTORS}
        fields |= {key: _parse_flags(values[key]) for key in _FLAGS}
        fields |= {key: tuple(values[key].split("|")) if values[key] else () for key in _NAMES}
        fields["wrench"] = np.array([float(values.get(key, "nan")) for key in WRENCH_KEYS])
        fields |= {key: float(values[key]) for key in _LAGS} | {"route": values["route"]}
        fields |= {key: int(values[key]) for key in _WHOLE}
    except (KeyError, ValueError) as error:
        raise DlsError(f"not a message of the servo's ~/diagnostics: bad or missing {error}") from None
    return Feedback(tip=tip, **fields)
