"""The public `Robot`: a description, a base, tips, and the joints between them."""

import functools
import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import CommandError, DescriptionError, brief, real_vector, unknown
from .chain import chain_joints, choose_tips
from .description import Description, read_description
from .files import read_yaml, share_folder
from .kinematics import Kinematics
from .limits import LimitsSource, read_limits
from .poses import Matrix
from .srdf import read_srdf

PRESETS = ("panda", "2r", "dual_arm", "arm_hand")
_SAMPLES = 64

_log = logging.getLogger("ros_dls_ik")


def _open(source: Any, xacro_args: Mapping[str, object]) -> tuple[Description, dict[str, Any]]:
    """The description, and the content of its preset if it is one."""
    if not isinstance(source, str | os.PathLike):
        raise DescriptionError(f"a robot is a preset, a file or URDF text, got {brief(source)}")
    if isinstance(source, str):
        if source in PRESETS:
            preset = read_yaml(share_folder() / "config" / f"{source}.preset.yaml")
            return read_description(share_folder() / "urdf" / preset["urdf"], xacro_args), preset
        if source.lstrip("\ufeff \t\r\n").startswith("<"):
            return Description(source), {}
        if not os.path.exists(source) and not set(source) & set("./\\"):
            raise DescriptionError(f"{unknown('preset', source, PRESETS)}, or the path of a URDF file")
    return read_description(source, xacro_args), {}


class Robot:
    """Make one with `Robot.load`. It does not change afterwards, and several servos may share it."""

    def __init__(
        self,
        description: Description,
        preset: Mapping[str, Any],
        tip: str | Sequence[str] | None,
        base: str | None,
        home: ArrayLike | Mapping[str, float] | None,
        limits: LimitsSource | None,
        srdf: str | os.PathLike[str] | None,
        xacro_args: Mapping[str, object] | None = None,
    ) -> None:
        self.name: str = description.name
        self.base: str = base or preset.get("base", description.root)
        if not isinstance(self.base, str) or self.base not in description.links:
            raise DescriptionError(unknown("base link", base, description.links))
        self.tips = choose_tips(description, self.base, preset.get("tip") if tip is None else tip)
        self.joint_names = list(chain_joints(description, self.base, self.tips))
        on_chain = [joint for name in self.tips for joint in description.path(self.base, name)]
        sources = [source for source in (preset.get("limits"), limits) if source is not None]
        self.limits, self._taper, doubts = read_limits(description, self.joint_names, on_chain, sources)
        self._doubts = description.doubts + doubts
        self._description, self._preset = description, preset
        self._kinematics = Kinematics(description, self.base, self.tips, self.joint_names)
        if srdf is None and "srdf" in preset:
            srdf = share_folder() / "config" / preset["srdf"]
        self._srdf = None if srdf is None else read_srdf(srdf, xacro_args or {})
        if self._srdf and self._srdf.links and self._srdf.links.isdisjoint(description.links):
            self._doubts.append(f"the SRDF names no link of this robot, but {brief(min(self._srdf.links))} and others")
        self._given_home = None if home is None else self._check_home(home)
        if home is None and "home" in preset:
            named = [preset["home"].get(name, 0.0) for name in self.joint_names]
            self._given_home = np.clip(named, self.limits.lower, self.limits.upper)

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
    ) -> "Robot":
        """Load a preset, a `.urdf` or `.xacro` file, or URDF text. Doubts are logged as warnings.

        tip: a link or several; needed unless one is obvious. base: by default the root link.
        home: the rest posture, in joint order or by name. limits: MoveIt's `joint_limits.yaml` or its content.
        srdf: a file that says which links need no self-collision check. xacro_args: for it and the description.
        """
        robot = cls(*_open(source, xacro_args or {}), tip, base, home, limits, srdf, xacro_args)
        for doubt in robot._doubts:
            _log.warning(doubt)
        return robot

    def _check_home(self, home: Any) -> Matrix:
        if isinstance(home, Mapping):
            missing = [name for name in self.joint_names if name not in home]
            if missing:
                raise DescriptionError(f"home lacks joint {brief(missing[0])}")
            home = [home[name] for name in self.joint_names]
        q = real_vector(home, len(self.joint_names), "home", DescriptionError)
        for name, value, low, high in zip(self.joint_names, q, self.limits.lower, self.limits.upper, strict=True):
            if not low <= value <= high:
                raise DescriptionError(f"home puts joint {brief(name)} at {value:g}, outside {low:g} to {high:g}")
        return q

    @property
    def home(self) -> Matrix:
        """The posture given as `home`; without one, a posture near mid-range that is far from singular."""
        return (self._found_home if self._given_home is None else self._given_home).copy()

    def pose(self, q: ArrayLike, tip: str | None = None) -> Matrix:
        """The 4x4 pose of a tip, or of any link, in the base."""
        return self._kinematics.poses(self._joint_vector(q, "q"), [self._link(tip)])[0]

    def jacobian(self, q: ArrayLike, tip: str | None = None) -> Matrix:
        """6 x joints: the velocity of the tip's origin, then its angular velocity, in the base's axes."""
        return self._kinematics.jacobian(self._joint_vector(q, "q"), self._link(tip))

    def __repr__(self) -> str:
        return f"<Robot {self.name!r}: {len(self.joint_names)} joints from {self.base!r} to {list(self.tips)}>"

    def _joint_vector(self, value: ArrayLike, what: str) -> Matrix:
        return real_vector(value, len(self.joint_names), f"{what}, one for each joint,")

    def _tip_index(self, tip: str | None) -> int:
        if tip is None and len(self.tips) > 1:
            raise CommandError(f"say which tip: {', '.join(map(brief, self.tips))}")
        if tip is not None and tip not in self.tips:
            raise CommandError(unknown("tip", tip, self.tips))
        return 0 if tip is None else self.tips.index(tip)

    def _link(self, link: str | None) -> str:
        if link is None:
            return self.tips[self._tip_index(None)]
        if not isinstance(link, str) or link not in self._description.links:
            raise CommandError(unknown("link", link, self._description.links))
        return link

    @functools.cached_property
    def _span(self) -> tuple[Matrix, Matrix]:
        """The joints' ranges for sampling: the limits, or one turn where there are none."""
        lower, upper = self.limits.lower, self.limits.upper
        low = np.where(np.abs(lower) < 1e3, lower, np.minimum(upper - 2 * np.pi, -np.pi))
        return low, np.where(np.abs(upper) < 1e3, upper, np.maximum(low + 2 * np.pi, np.pi))

    @functools.cached_property
    def _samples(self) -> tuple[Matrix, Matrix]:
        """General postures around mid-range, and their Jacobians: sample, tip, axis, joint."""
        low, high = self._span
        spread = np.clip(0.3 * (high - low), 0.05, 1.5)
        postures = 0.5 * (low + high) + spread * np.random.default_rng(0).uniform(-1, 1, (_SAMPLES, len(low)))
        return postures, np.array([[self._kinematics.jacobian(q, tip) for tip in self.tips] for q in postures])

    @functools.cached_property
    def _found_home(self) -> Matrix:
        postures, jacobians = self._samples
        weighted = jacobians * np.array([1, 1, 1, 0.3, 0.3, 0.3])[:, None]
        score = np.minimum(*(weakest_gains(stack) for stack in (weighted, weighted[:, :, :3])))
        middle = 0.5 * (self._span[0] + self._span[1])
        distance = np.where(score >= 0.7 * score.max(), np.linalg.norm(postures - middle, axis=1), np.inf)
        return np.clip(postures[np.argmin(distance)], self.limits.lower, self.limits.upper)


def general_rank(sigmas: np.ndarray) -> int:
    """The rank at a general posture, from singular values at several."""
    return int((sigmas > 1e-4 * sigmas[:, :1]).sum(axis=1).max())


def weakest_gains(jacobians: Matrix) -> np.ndarray:
    """For each sample, the least singular value among those that the mechanism has at all."""
    sigmas = np.linalg.svd(jacobians.reshape(len(jacobians), -1, jacobians.shape[-1]), compute_uv=False)
    rank = general_rank(sigmas)
    return sigmas[:, rank - 1] if rank else np.ones(len(sigmas))
