"""Caps every tip's speed and turning rate. These bound a length, not a row, so they scale the whole motion."""

from typing import Annotated

from ..maths.linear import copy, dot, put
from ..maths.spatial import length, triple
from ..runtime.compiler import kernel
from ..runtime.struct import Floats, Spatial, Struct, struct
from ..status import SPEED_LIMIT


@struct
class SpeedCaps(Struct):
    linear: float  # m/s
    angular: float  # rad/s
    jacobians: Annotated[Floats, "tips", 6, "joints"]
    twist: Spatial  # scratch


@kernel
def twist_scale(caps: SpeedCaps, twist: Floats) -> float:
    """The factor up to 1 that brings a twist within the caps."""
    return 1.0 / max(length(triple(twist, 0)) / caps.linear, length(triple(twist, 3)) / caps.angular, 1.0)


@kernel
def _is_capped(caps: SpeedCaps) -> bool:
    return min(caps.linear, caps.angular) < 1e30


@kernel
def place_tip(caps: SpeedCaps, tip: int, jacobian: Floats) -> None:
    """Call for each tip on every tick."""
    if _is_capped(caps):
        for axis in range(6):
            copy(caps.jacobians[tip, axis], jacobian[axis])


@kernel
def keep_caps(caps: SpeedCaps, velocity: Floats) -> int:
    """Scale the joints' velocity down until every tip is within the caps. Returns status flags."""
    scale = 1.0
    if _is_capped(caps):
        for tip in range(len(caps.jacobians)):
            for axis in range(6):
                caps.twist[axis] = dot(caps.jacobians[tip, axis], velocity)
            scale = min(scale, twist_scale(caps, caps.twist))
        put(velocity, scale, velocity)
    return SPEED_LIMIT if scale < 1.0 - 1e-6 else 0
