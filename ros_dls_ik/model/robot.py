"""The public `Robot`: a description, a base, tips, and the joints between them."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from ..errors import DescriptionError, brief, unknown
from .description import Description, read_description
from .files import share_folder
from .limits_file import LimitsSource
from .poses import Matrix
from .robot_model import RobotModel
from .yaml_files import read_yaml

PRESETS = ("panda", "2r", "dual_arm", "arm_hand", "mobile")

_log = logging.getLogger("ros_dls_ik")


def is_text(source: str) -> bool:
    """Whether it is a description itself, and not the name of a file or a preset."""
    return source.lstrip("\ufeff \t\r\n").startswith("<")


def open_source(source: Any, xacro_args: Mapping[str, object]) -> tuple[Description, dict[str, Any]]:
    """The description, and the content of its preset if it is one."""
    if not isinstance(source, str | os.PathLike):
        raise DescriptionError(f"a robot is a preset, a file, or URDF or MJCF text, got {brief(source)}")
    if isinstance(source, str):
        if source in PRESETS:
            preset = read_yaml(share_folder() / "config" / f"{source}.preset.yaml")
            return read_description(share_folder() / "urdf" / preset["urdf"], xacro_args), preset
        if is_text(source):
            return Description(source), {}
        if not os.path.exists(source) and not set(source) & set("./\\"):
            raise DescriptionError(f"{unknown('preset', source, PRESETS)}, or the path of a URDF or MJCF file")
    return read_description(source, xacro_args), {}


class Robot:
    """A robot's joints from a base to one or more tips. Make one with `Robot.load`.

    It does not change afterwards, several servos may share it, and it can be pickled.

    `joint_names` gives the order of every joint vector, and `limits` has the joints' `Limits`. `base` and `tips` are
    names of links, `name` is the robot's, and `mobile` is its kind of wheeled base, if any. `model` is not public.
    """

    def __init__(self, model: RobotModel) -> None:
        self.model = model
        self.name: str = model.description.name
        self.mobile = model.mobile
        self.base, self.tips, self.joint_names, self.limits = model.base, model.tips, model.joint_names, model.limits

    @classmethod
    def load(
        cls,
        source: str | os.PathLike[str],
        tip: str | Sequence[str] | None = None,
        base: str | None = None,
        home: ArrayLike | Mapping[str, float] | None = None,
        limits: LimitsSource | None = None,
        *,
        srdf: str | os.PathLike[str] | None = None,
        xacro_args: Mapping[str, object] | None = None,
        mobile: str | None = None,
    ) -> "Robot":
        """Load a preset, a URDF, xacro or MJCF file, or URDF or MJCF text. Doubts are logged as warnings.

        - `tip`: a link or an MJCF's site, or several. It is needed unless one is obvious.
        - `base`: the link that poses refer to; by default the root.
        - `home`: the rest posture, in joint order or by name.
        - `limits`: MoveIt's `joint_limits.yaml`, or its content.
        - `srdf`: a file that says which links need no self-collision check.
        - `xacro_args`: for the description and the SRDF.
        - `mobile`: "differential" or "omni" puts the link `base` on wheels. The joints then begin with `base_x`,
          `base_y` and `base_yaw`, which are that link's place in the new base, `odom`.
        """
        description, preset = open_source(source, xacro_args or {})
        robot = cls(RobotModel(description, preset, tip, base, home, limits, srdf, xacro_args, mobile))
        for doubt in robot.model.doubts:
            _log.warning(doubt)
        return robot

    @property
    def home(self) -> Matrix:
        """The posture given as `home`; without one, a posture near mid-range that is far from singular."""
        return (self.model.found_home if self.model.given_home is None else self.model.given_home).copy()

    def pose(self, q: ArrayLike, tip: str | None = None) -> Matrix:
        """The 4x4 pose of a tip, or of any link, in the base."""
        return self.model.kinematics.poses(self.model.joint_vector(q, "q"), [self.model.link(tip)])[0]

    def jacobian(self, q: ArrayLike, tip: str | None = None) -> Matrix:
        """6 x joints: the velocity of the tip's origin, then its angular velocity, in the base's axes."""
        return self.model.kinematics.jacobian(self.model.joint_vector(q, "q"), self.model.link(tip))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Robot":
        return self

    def __repr__(self) -> str:
        return f"<Robot {self.name!r}: {len(self.joint_names)} joints from {self.base!r} to {list(self.tips)}>"
