"""Obstacles. Each is centred on its `pose`: a 4x4 or a position, in the base or in the `link` that carries it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from ..errors import CommandError, brief, real_vector, unknown
from .poses import as_pose
from .robot import Robot
from .shapes import Shape

MAX_OBSTACLES = 2000
MAX_SIZE = 1000.0  # m
_FASTEST = 100.0  # m/s


@dataclass(frozen=True, eq=False)
class Obstacle:
    """What all obstacles share. `shape` is for the package's own use."""

    link: str | None = field(default=None, kw_only=True)
    velocity: ArrayLike | None = field(default=None, kw_only=True)
    shape: Shape = field(init=False, repr=False)
    _kind: ClassVar[str]

    def _check(self, size: Any, count: int, what: str, pose: ArrayLike) -> None:
        sides = real_vector(size, count, f"a {self._kind}'s {what}")
        if not (sides.min() > 0.0 and sides.max() <= MAX_SIZE):
            raise CommandError(
                f"a {self._kind}'s {what} must be above 0 and at most {MAX_SIZE:g} m, got {brief(sides)}"
            )
        placement = as_pose(pose, f"a {self._kind}'s pose")[0]
        self._set_shape(Shape("", self._kind, tuple(sides.tolist()), placement))

    def _set_shape(self, shape: Shape) -> None:
        if not isinstance(self.link, str | None):
            raise CommandError(f"a {self._kind}'s link must be a name, got {brief(self.link)}")
        if self.velocity is not None:
            velocity = real_vector(self.velocity, 3, f"a {self._kind}'s velocity")
            if self.link and velocity.any():
                raise CommandError(f"a {self._kind} on a link moves with that link, and takes no velocity")
            if abs(velocity).max() > _FASTEST:
                raise CommandError(f"a {self._kind}'s velocity must be at most {_FASTEST:g} m/s, got {brief(velocity)}")
            shape = shape._replace(velocity=tuple(velocity.tolist()))
        object.__setattr__(self, "shape", shape._replace(link=self.link) if self.link else shape)


@dataclass(frozen=True, eq=False)
class Box(Obstacle):
    """A box with sides of `size` m, centred on `pose`: a position or a 4x4, in the base.

    With a `link`, the pose is in that link, which carries the box and keeps it clear of all else.
    `velocity` is in m/s, in the base's axes. Left out, it is estimated from how the pose changes between calls.
    """

    size: ArrayLike
    pose: ArrayLike = (0.0, 0.0, 0.0)
    _kind = "box"

    def __post_init__(self) -> None:
        self._check(self.size, 3, "size", self.pose)


@dataclass(frozen=True, eq=False)
class Sphere(Obstacle):
    """A ball of `radius` m, centred on `pose`: a position or a 4x4, in the base. The rest is as for a `Box`."""

    radius: float
    pose: ArrayLike = (0.0, 0.0, 0.0)
    _kind = "sphere"

    def __post_init__(self) -> None:
        self._check([self.radius], 1, "radius", self.pose)


@dataclass(frozen=True, eq=False)
class Capsule(Obstacle):
    """A rod with round ends, whose centres are `length` m apart along the z axis of `pose`. Otherwise as a `Box`."""

    radius: float
    length: float
    pose: ArrayLike = (0.0, 0.0, 0.0)
    _kind = "capsule"

    def __post_init__(self) -> None:
        self._check([self.radius, self.length], 2, "radius and length", self.pose)


class Cylinder(Capsule):
    """As a `Capsule`, with flat ends that are `length` apart."""

    _kind = "cylinder"


def check_carrier(robot: Robot, link: str) -> None:
    kinematics = robot.model.kinematics
    if link not in kinematics.attachments:
        raise CommandError(unknown("link", link, kinematics.attachments))
    if loose := kinematics.unplaced.get(link):
        raise CommandError(f"link {brief(link)} is behind joint {brief(loose[0])}, whose place no joint state tells")


def check_obstacles(obstacles: Any, robot: Robot) -> None:
    if not isinstance(obstacles, Mapping):
        raise CommandError(
            f"obstacles must map names to shapes such as a Box, a Mesh or Points, got {brief(obstacles)}"
        )
    if len(obstacles) > MAX_OBSTACLES:
        raise CommandError(f"{len(obstacles)} obstacles are too many; {MAX_OBSTACLES} is the most")
    for name, obstacle in obstacles.items():
        if not isinstance(name, str) or not isinstance(obstacle, Obstacle):
            raise CommandError(
                f"obstacle {brief(name)} must be a shape such as a Box, a Mesh or Points, got {brief(obstacle)}"
            )
        if obstacle.link:
            check_carrier(robot, obstacle.link)
