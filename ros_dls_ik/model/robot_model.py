"""All that the package knows of one robot. Users see it through `Robot`."""

import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..angles import RADIAN, wrapped
from ..errors import CommandError, DescriptionError, brief, real_array, real_vector, unknown
from .chain import chain_joints, choose_tips
from .description import Description
from .files import share_folder
from .kinematics import Kinematics
from .limits import read_limits
from .limits_file import LimitsSource
from .mobile import BASE_JOINTS, KINDS, ODOM, on_a_base
from .poses import Matrix
from .srdf import read_srdf

_SAMPLES = 64


class RobotModel:
    """A description with a base, tips and the chain of joints between them. `doubts` are warnings about it.

    If it is `mobile`, the first `base_count` joints place the `wheeled_link` in the base, which is then `odom`.
    """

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
        mobile: str | None = None,
    ) -> None:
        if srdf is None and "srdf" in preset:
            srdf = share_folder() / "config" / preset["srdf"]
        self.srdf = None if srdf is None else read_srdf(srdf, xacro_args or {})
        self.mobile: str | None = preset.get("mobile") if mobile is None else mobile
        if self.mobile is not None and not (isinstance(self.mobile, str) and self.mobile in KINDS):
            raise DescriptionError(unknown("kind of mobile base", self.mobile, KINDS))
        if self.mobile and (not base or base == ODOM):
            base = self.srdf and self.srdf.wheeled_link
        self.base: str = base or preset.get("base", description.root)
        if not isinstance(self.base, str) or self.base not in description.links:
            raise DescriptionError(unknown("base link", base, description.links))
        self.tips = choose_tips(description, self.base, preset.get("tip") if tip is None else tip)
        self.wheeled_link, self.base_count = "", len(BASE_JOINTS) if self.mobile else 0
        if self.mobile:
            (description, self.wheeled_link), self.base = on_a_base(description, self.tips[0], self.base), ODOM
        self.joint_names = list(chain_joints(description, self.base, self.tips))
        on_chain = [joint for name in self.tips for joint in description.path(self.base, name)]
        sources = [source for source in (preset.get("limits"), limits) if source is not None]
        self._check_chain(description)
        self.limits, self.taper, doubts = read_limits(description, self.joint_names, on_chain, sources, self.mobile)
        self.doubts = description.doubts + doubts
        self.doubts += [f"ignored off the chain, in {fault}" for fault in list(description.unread.values())[:10]]
        self.description, self.preset, self._given_limits = description, preset, limits
        self.kinematics = Kinematics(description, self.base, self.tips, self.joint_names)
        if self.srdf and self.srdf.links and self.srdf.links.isdisjoint(description.links):
            self.doubts.append(f"the SRDF names no link of this robot, but {brief(min(self.srdf.links))} and others")
        self.given_home = None if home is None else self._check_home(home)
        if home is None and (own_home := preset.get("home", description.notes.home)):
            named = [own_home.get(name, 0.0) for name in self.joint_names]
            self.given_home = np.clip(named, self.limits.lower, self.limits.upper)
        self.slides = np.array([description.joints[name].type == "prismatic" for name in self.joint_names])
        # The joints that turn without end, so that a full turn changes nothing.
        self.wraps = ~self.slides & np.isinf(self.limits.lower) & np.isinf(self.limits.upper)

    def of_joint(self, name: str) -> "RobotModel":
        """A robot whose chain is this one joint, with the limits that were given for it."""
        joint, preset = self.description.joints[name], {"limits": self.preset.get("limits")}
        return RobotModel(self.description, preset, joint.child, joint.parent, None, self._given_limits, None)

    def _check_chain(self, description: Description) -> None:
        for tip in self.tips if self.mobile else ():
            if chain_joints(description, ODOM, [tip])[: self.base_count] != BASE_JOINTS:
                raise DescriptionError(f"the tip {brief(tip)} is not on the mobile base {brief(self.wheeled_link)}")
        if len(self.joint_names) == self.base_count:
            raise DescriptionError(f"no joint moves the tip {brief(self.tips[0])} relative to the mobile base")

    def _check_home(self, home: Any) -> Matrix:
        """It need not have the base's joints."""
        parked = dict.fromkeys(self.joint_names[: self.base_count], 0.0)
        if isinstance(home, Mapping):
            home = {**parked, **home}
            missing = [name for name in self.joint_names if name not in home]
            if missing:
                raise DescriptionError(f"home lacks joint {brief(missing[0])}")
            home = [home[name] for name in self.joint_names]
        if parked and (given := real_array(home, "home", DescriptionError)).size == len(self.joint_names) - len(parked):
            home = [*parked.values(), *given.ravel()]
        q = real_vector(home, len(self.joint_names), "home", DescriptionError)
        for name, value, low, high in zip(self.joint_names, q, self.limits.lower, self.limits.upper, strict=True):
            if not low <= value <= high:
                raise DescriptionError(f"home puts joint {brief(name)} at {value:g}, outside {low:g} to {high:g}")
        return q

    def way_to(self, goal: Matrix, q: Matrix) -> Matrix:
        """goal - q, the short way round for joints that wrap."""
        way = goal - q
        return np.where(self.wraps, wrapped(way), way) if self.wraps.any() else way

    def joint_vector(self, value: ArrayLike, what: str) -> Matrix:
        return real_vector(value, len(self.joint_names), f"{what}, one for each joint,")

    def tip_index(self, tip: str | None) -> int:
        if tip is None and len(self.tips) > 1:
            raise CommandError(f"say which tip: {', '.join(map(brief, self.tips))}")
        if tip is not None and tip not in self.tips:
            raise CommandError(unknown("tip", tip, self.tips))
        return 0 if tip is None else self.tips.index(tip)

    def link(self, link: str | None) -> str:
        if link is None:
            return self.tips[self.tip_index(None)]
        if not isinstance(link, str) or link not in self.description.links:
            raise CommandError(unknown("link", link, self.description.links))
        return link

    @functools.cached_property
    def span(self) -> tuple[Matrix, Matrix]:
        """The joints' ranges for sampling: the limits, or one turn where there are none."""
        lower, upper = self.limits.lower, self.limits.upper
        low = np.where(np.abs(lower) < 1e3, lower, np.minimum(upper - 2 * np.pi, -np.pi))
        return low, np.where(np.abs(upper) < 1e3, upper, np.maximum(low + 2 * np.pi, np.pi))

    @functools.cached_property
    def samples(self) -> tuple[Matrix, Matrix]:
        """General postures around mid-range, and their Jacobians: sample, tip, axis, joint."""
        low, high = self.span
        spread = np.clip(0.3 * (high - low), 0.05, 1.5)
        postures = 0.5 * (low + high) + spread * np.random.default_rng(0).uniform(-1, 1, (_SAMPLES, len(low)))
        return postures, np.array([[self.kinematics.jacobian(q, tip) for tip in self.tips] for q in postures])

    @functools.cached_property
    def references(self) -> list[tuple[Matrix, Matrix, Matrix]]:
        """Two of those postures, each with Pinocchio's poses of all links and Jacobians of all tips."""
        links = list(self.kinematics.attachments)
        postures, jacobians = (each[:2] for each in self.samples)
        return [(q, np.array(self.kinematics.poses(q, links)), J) for q, J in zip(postures, jacobians, strict=True)]

    @functools.cached_property
    def found_home(self) -> Matrix:
        postures, jacobians = self.samples[0].copy(), self.samples[1][..., self.base_count :]
        postures[:, : self.base_count] = 0.0
        weighted = jacobians * np.repeat([1.0, RADIAN], 3)[:, None]
        score = np.minimum(*(weakest_gains(stack) for stack in (weighted, weighted[:, :, :3])))
        middle = 0.5 * (self.span[0] + self.span[1])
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
