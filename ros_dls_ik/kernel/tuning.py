"""The settings that kernels read as they are. `control/settings.py` has their meanings and units."""

from .runtime.struct import Struct, struct


@struct
class Tuning(Struct):
    gain: float
    posture_gain: float
    error_damping: float
    line_weight: float
    escape_speed: float
    passing_tube: float
    position_tolerance: float
    orientation_tolerance: float
    following_timeout: float
    clearance: float
    stream_smoothing: float
    stream_prediction: bool
