"""The servo's settings."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..angles import RADIAN
from ..errors import SettingError, brief, unknown
from ..kernel.solve.methods import METHODS
from ..spec import Checked, setting

AXES = ("x", "y", "z", "rx", "ry", "rz")
# The node's defaults. One missed message doubles the acceleration that a controller sees, and some arms trip at
# their limit.
GENTLE_SETTINGS = {"speed_scale": 0.5, "acceleration_scale": 0.25, "max_linear_speed": 0.25, "max_angular_speed": 1.0}


def split_axes(name: str, value: Sequence[str]) -> tuple[str, ...]:
    """Axis names, from a list of them or from text such as "x y rz"."""
    axes = tuple(word for item in value for word in re.split(r"[\s,]+", item.strip()))
    for axis in axes:
        if axis not in AXES:
            raise SettingError(f"{name}: {unknown('axis', axis, AXES)}")
    if not axes:
        raise SettingError(f"{name} must name at least one of {', '.join(AXES)}")
    return axes


def _check_box(box: Sequence[float]) -> None:
    if len(box) != 6:
        raise SettingError(f"workspace must be 6 numbers, x y z least and then x y z greatest, got {len(box)}")
    for axis, least, greatest in zip(AXES, box[:3], box[3:], strict=False):
        if least >= greatest:
            raise SettingError(f"workspace is empty: its {axis} runs from {least:g} to {greatest:g}")


@dataclass(frozen=True, kw_only=True)
class Settings(Checked):
    """How a servo behaves. `docs/parameters.md` lists the fields with their units and ranges.

    A field that is not given is left to the robot: presets and small arms have defaults of their own.
    """

    method: str = setting("adaptive", str, "How the gain is bounded near a singularity.", choices=METHODS)
    damping: float = setting(0.05, float, "Lambda, or for `adaptive` its maximum.", "m", 0.0, 10.0)
    threshold: float = setting(0.05, float, "The sigma_min below which an arm is near singular.", "m", 1e-6, 10.0)
    gain: float = setting(20.0, float, "Rate at which errors close; at most 1/period is used.", "1/s", 0.01, 1e4)
    rotation_weight: float = setting(RADIAN, float, "The length that one radian counts as.", "m", 1e-4, 100.0)
    axes: Sequence[str] = setting(AXES, [str], "Controlled axes: x y z rx ry rz.")
    axes_frame: str = setting("base", str, "Whose axes `axes` and `axis_weights` are.", choices=("base", "tool"))
    tool_offset: Sequence[float] = setting(
        (), [float], "For each tip: x y z roll pitch yaw from its link to the tool point.", "m, rad", -100, 100
    )
    locked_joints: Sequence[str] = setting((), [str], "Joints of the chain that do not move.")
    axis_weights: Sequence[float] = setting((), [float], "Six factors on the axes' errors.", "", 1e-3, 1e3)
    joint_weights: Sequence[float] = setting((), [float], "Cost of each joint's motion.", "", 1e-4, 1e4)
    priority: str = setting(
        "auto",
        str,
        "`position` ranks position strictly above orientation; `auto` does so if the joints are too few for both, and "
        "otherwise keeps it when a limit denies a turn; `equal` always trades the two.",
        choices=("auto", "position", "equal"),
    )
    tip_axes: Sequence[str] = setting((), [str], "For each tip, its own axes, such as `x y z`.")
    tip_weights: Sequence[float] = setting((), [float], "For each tip, a factor on its errors.", "", 1e-3, 1e3)
    tip_ranks: Sequence[int] = setting((), [int], "For each tip, its strict rank; 0 is first.", "", 0, 1000)

    posture_gain: float = setting(1.0, float, "Pull toward the rest posture; 0 is off.", "1/s", 0.0, 20.0)
    posture_at_rest: bool = setting(
        False, bool, "Pull at full strength whatever the tips do. Otherwise it is in proportion to their own motion."
    )
    error_damping: float = setting(0.1, float, "Lambda squared added for each metre of error.", "m", 0.0, 10.0)
    line_weight: float = setting(300.0, float, "Cost of leaving a twist's line; 1 is off.", "", 1.0, 1e4)
    escape_speed: float = setting(0.5, float, "Speed out of an exact singularity; 0 is off.", "rad/s", 0.0, 10.0)
    passing_tube: float = setting(
        0.01, float, "How far a path may stray to pass a wrist singularity; 0 is off.", "m", 0.0, 0.1
    )

    speed_scale: float = setting(1.0, float, "Share of the joints' speed limits.", "", 1e-3, 1.0)
    acceleration_scale: float = setting(1.0, float, "Share of the acceleration and jerk limits.", "", 1e-3, 1.0)
    max_linear_speed: float = setting(math.inf, float, "Cap on each tip's speed.", "m/s", 1e-6)
    max_angular_speed: float = setting(math.inf, float, "Cap on each tip's turning rate.", "rad/s", 1e-6)
    limit_margin: float = setting(
        0.01,
        float,
        "Distance kept from position limits; a tenth of it, in m, for sliding joints.",
        "rad",
        0.0,
        1.0,
    )
    position_tolerance: float = setting(1e-4, float, "Distance that counts as `REACHED`.", "m", 1e-9, 1.0)
    orientation_tolerance: float = setting(1e-3, float, "Angle that counts as `REACHED`.", "rad", 1e-9, 4.0)
    following_timeout: float = setting(
        0.4, float, "How long the joints may disobey before `NOT_FOLLOWING` ends the command.", "s", 0.05
    )
    robot_lag: float = setting(
        -1.0, float, "From a command to its effect in the joint states. Negative: measured.", "s", -math.inf, 1.5
    )
    stream_smoothing: float = setting(
        -1.0, float, "Lag spent on smoothing a pose stream. Negative: what its noise needs.", "s", -math.inf, 2.0
    )
    stream_prediction: bool = setting(
        False, bool, "Run ahead of a stream's newest sample. Only for a clean source that does not depend on the arm."
    )

    self_collision: bool = setting(False, bool, "Keep the robot's links apart.")
    clearance: float = setting(0.02, float, "Distance kept between shapes.", "m", 1e-3, 1.0)
    floor: float = setting(-math.inf, float, "Height of a floor, in the base.", "m", -math.inf, 1000.0)

    workspace: Sequence[float] = setting(
        (), [float], "A box in the base that holds every tip: x y z least, then x y z greatest.", "m"
    )
    max_tilt: float = setting(math.inf, float, "How far each tool's z axis may lean from `tilt_axis`.", "rad", 0.0)
    tilt_axis: Sequence[float] = setting((0.0, 0.0, -1.0), [float], "A direction in the base.", "", -1e6, 1e6)

    max_force: float = setting(
        40.0, float, "Once wrenches come, motion that would press harder is held back.", "N", 0.1
    )
    max_torque: float = setting(10.0, float, "Likewise, about the tip.", "N m", 0.01)
    stiffness: float = setting(math.inf, float, "By which a target gives way to a force; 0 is led by hand.", "N/m", 0.0)
    turning_stiffness: float = setting(math.inf, float, "Likewise, to a torque.", "N m/rad", 0.0)
    payload: Sequence[float] = setting(
        (),
        [float],
        "For each tip: the mass that its sensor carries, then x y z of its centre in the link.",
        "kg, m",
        -1e4,
        1e4,
    )
    gravity: Sequence[float] = setting((0.0, 0.0, -9.81), [float], "In the base, for the payload.", "m/s^2", -100, 100)
    wrench_timeout: float = setting(0.1, float, "How long a wrench may be missing or frozen.", "s", 0.001)

    def __post_init__(self) -> None:
        super().__post_init__()
        if "axes" in self.given():
            object.__setattr__(self, "axes", split_axes("axes", self.axes))
        for axes in self.tip_axes:
            split_axes("tip_axes", [axes])
        if self.workspace:
            _check_box(self.workspace)
        if len(self.gravity) != 3:
            raise SettingError(f"gravity must be 3 numbers, got {brief(self.gravity)}")
        if min(self.payload[::4], default=0.0) < 0.0:
            raise SettingError(f"a payload's mass must not be negative, got {brief(self.payload)}")
        if len(self.tilt_axis) != 3 or math.hypot(*self.tilt_axis) < 1e-9:
            raise SettingError(f"tilt_axis must be 3 numbers that are not all zero, got {brief(self.tilt_axis)}")
