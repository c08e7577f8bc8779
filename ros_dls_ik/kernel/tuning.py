"""The settings that kernels read as they are. `control/settings.py` has their meanings and units."""

from typing import Annotated

from .maths.spatial import length, triple
from .runtime.compiler import kernel
from .runtime.struct import Floats, Struct, struct


@struct
class Tuning(Struct):
    """A list that is empty in the settings is NaN here."""

    gain: float
    posture_gain: float
    posture_at_rest: bool
    error_damping: float
    line_weight: float
    escape_speed: float
    passing_tube: float
    max_linear_speed: float
    max_angular_speed: float
    position_tolerance: float
    orientation_tolerance: float
    following_timeout: float
    robot_lag: float
    stream_smoothing: float
    stream_prediction: bool
    clearance: float
    workspace: Annotated[Floats, 6]
    max_tilt: float
    tilt_axis: Annotated[Floats, 3]
    max_force: float
    max_torque: float
    stiffness: float
    turning_stiffness: float
    gravity: Annotated[Floats, 3]
    wrench_timeout: float


@kernel
def twist_scale(tuning: Tuning, twist: Floats) -> float:
    """The factor up to 1 that brings a twist within the caps on a tip's speed."""
    linear, angular = length(triple(twist, 0)), length(triple(twist, 3))
    return 1.0 / max(linear / tuning.max_linear_speed, angular / tuning.max_angular_speed, 1.0)


@kernel
def is_within_tolerance(tuning: Tuning, error: Floats, factor: float) -> bool:
    """Whether a six-vector is, times the factor."""
    is_placed = factor * length(triple(error, 0)) <= tuning.position_tolerance
    return is_placed and factor * length(triple(error, 3)) <= tuning.orientation_tolerance
