"""Obstacles. Each is centred on its `pose`: a 4x4 or a position, in the base or in the `link` that carries it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from ..errors import CommandError, brief, real_array, real_vector, unknown
from .poses import as_pose, pose_from_rpy
from .robot import Robot
from .shapes import Shape

MAX_OBSTACLES = 200
MAX_SIZE = 1000.0  # m


class Obstacle:
    """What `Box`, `Sphere` and `Capsule` share. `shape` is for the package's own use."""

    shape: Shape
    link: str | None
    _kind: ClassVar[str]

    def _check(self, size: Any, count: int, what: str, pose: ArrayLike) -> None:
        sides = real_vector(size, count, f"a {self._kind}'s {what}")
        if not (sides.min() > 0.0 and sides.max() <= MAX_SIZE):
            raise CommandError(
                f"a {self._kind}'s {what} must be above 0 and at most {MAX_SIZE:g} m, got {brief(sides)}"
            )
        placement = as_pose(pose, f"a {self._kind}'s pose")[0]
        if not isinstance(self.link, str | None):
            raise CommandError(f"a {self._kind}'s link must be a name, got {brief(self.link)}")
        object.__setattr__(self, "shape", Shape(self.link or "", self._kind, tuple(sides.tolist()), placement))


@dataclass(frozen=True, eq=False)
class Box(Obstacle):
    """`size` is the full length of each side, in m. It is centred on `pose`: a position or a 4x4, in the base.

    With a `link`, the pose is in that link, which carries the box and keeps it clear of all else.
    """

    size: ArrayLike
    pose: ArrayLike = (0.0, 0.0, 0.0)
    link: str | None = field(default=None, kw_only=True)
    _kind = "box"

    def __post_init__(self) -> None:
        self._check(self.size, 3, "size", self.pose)


@dataclass(frozen=True, eq=False)
class Sphere(Obstacle):
    """A ball of `radius` m, centred on `pose`: a position or a 4x4, in the base. `link` is as for a `Box`."""

    radius: float
    pose: ArrayLike = (0.0, 0.0, 0.0)
    link: str | None = field(default=None, kw_only=True)
    _kind = "sphere"

    def __post_init__(self) -> None:
        self._check([self.radius], 1, "radius", self.pose)


@dataclass(frozen=True, eq=False)
class Capsule(Obstacle):
    """`length`, in m, runs along the z axis of `pose` between the centres of the caps. The rest is as for a `Box`."""

    radius: float
    length: float
    pose: ArrayLike = (0.0, 0.0, 0.0)
    link: str | None = field(default=None, kw_only=True)
    _kind = "capsule"

    def __post_init__(self) -> None:
        self._check([self.radius, self.length], 2, "radius and length", self.pose)


class Cylinder(Capsule):
    """As a capsule, with flat ends."""

    _kind = "cylinder"


def check_carrier(robot: Robot, link: str) -> None:
    kinematics = robot.model.kinematics
    if link not in kinematics.attachments:
        raise CommandError(unknown("link", link, kinematics.attachments))
    if loose := kinematics.unplaced.get(link):
        raise CommandError(f"link {brief(link)} is behind joint {brief(loose[0])}, whose place no joint state tells")


def check_obstacles(obstacles: Any, robot: Robot) -> None:
    if not isinstance(obstacles, Mapping):
        raise CommandError(f"obstacles must map names to a Box, Sphere or Capsule, got {brief(obstacles)}")
    if len(obstacles) > MAX_OBSTACLES:
        raise CommandError(f"{len(obstacles)} obstacles are too many; {MAX_OBSTACLES} is the most")
    for name, obstacle in obstacles.items():
        if not isinstance(name, str) or not isinstance(obstacle, Obstacle):
            raise CommandError(f"obstacle {brief(name)} must be a Box, Sphere or Capsule, got {brief(obstacle)}")
        if obstacle.link:
            check_carrier(robot, obstacle.link)


_TYPES = {
    "box": (Box, ("size",)),
    "sphere": (Sphere, ("radius",)),
    "capsule": (Capsule, ("radius", "length")),
    "cylinder": (Cylinder, ("radius", "length")),
}


def obstacle_from_entry(entry: Mapping[str, Any]) -> Obstacle:
    """From a parameter file's entry: `type`, that type's sizes, `position` and optionally `rpy` and `link`."""
    if not isinstance(entry.get("type"), str) or entry["type"] not in _TYPES:
        raise CommandError(unknown("type", entry.get("type"), _TYPES))
    build, sizes = _TYPES[entry["type"]]
    keys = ("type", *sizes, "position", "rpy", "link")
    for key in entry:
        if key not in keys:
            raise CommandError(unknown("key", key, keys))
    for key in (*sizes, "position"):
        if key not in entry:
            raise CommandError(f"a {entry['type']} needs {key!r}")
    position, rpy = (real_vector(entry.get(key, (0, 0, 0)), 3, key) for key in ("position", "rpy"))
    return build(*(real_array(entry[key], key) for key in sizes), pose_from_rpy(position, rpy), link=entry.get("link"))
