"""The public `Camera`."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...errors import CommandError, SettingError, array_or_none, brief, real_vector, unknown
from ...model.obstacles import Obstacle, check_obstacles
from ...model.poses import Matrix, as_pose
from ...model.robot import Robot
from ..compounds import Points
from ..settings import Settings
from ..tools import shapes_with_tools
from .parts import Moment, Part, part_of_obstacle, parts_of_robot
from .settings import CloudSettings
from .watcher import Watcher


def _as_cloud(points: ArrayLike) -> np.ndarray:
    cloud = array_or_none(points)
    if cloud.shape == (0,):
        return np.empty((0, 3))
    if cloud.dtype.kind not in "fiu" or cloud.ndim not in (2, 3) or cloud.shape[-1] != 3:
        raise CommandError(f"a cloud must be N x 3 numbers, or height x width x 3; got {cloud.dtype} {cloud.shape}")
    return cloud


class Camera:
    """Turns one depth camera's clouds into obstacles: without the robot and stray points, and with what the arm hides.

    `name` is that of the obstacle. Points within `margin` m of the robot are taken for it; `tool_offset` is as in
    `Settings`. What is hidden is kept while the arm is near it, and for `memory` s more. Give a mobile robot its
    servo's `floor`: points up to `margin` over that are the ground, which would hold the wheels.
    """

    def __init__(
        self,
        robot: Robot,
        name: str = "camera",
        *,
        margin: float = CloudSettings.cloud_margin,
        memory: float = CloudSettings.cloud_memory,
        tool_offset: Sequence[float] = (),
        floor: float = Settings.floor,
    ) -> None:
        if not (isinstance(robot, Robot) and isinstance(name, str)):
            raise SettingError("Camera takes a Robot, from Robot.load, and then a name")
        self._robot, self._settings = robot, CloudSettings(cloud_margin=margin, cloud_memory=memory)
        given = Settings(tool_offset=tool_offset, floor=floor)
        self._model, self._floor = shapes_with_tools(robot, tuple(given.tool_offset)), given.floor
        self._own, self._watcher = parts_of_robot(self._model), Watcher(robot, name)
        self._known: dict[str, tuple[Obstacle, Part]] = {}

    def see(
        self,
        points: ArrayLike,
        pose: ArrayLike,
        q: ArrayLike,
        time: float,
        *,
        other_joints: Mapping[str, float] | None = None,
        without: Mapping[str, Obstacle] | None = None,
    ) -> dict[str, Points]:
        """Obstacles for `Servo.set_obstacles`, in place of the last. It takes tens of ms: keep it out of the loop.

        `points` is N x 3 or height x width x 3, and may hold NaNs. `pose` is their frame in the base. That, `q` and
        `other_joints`, which are those off the chain, are as they stood at `time`, in s on any one clock.
        Points of the obstacles in `without` are left out: give what the arm carries, and what it is to touch.
        """
        cloud, positions = _as_cloud(points), self._positions(q, other_joints or {})
        (taken_at,) = real_vector([time], 1, "a cloud's time")
        moment = Moment(taken_at, as_pose(pose, "a cloud's pose")[0], positions, self._floor)
        check_obstacles(without or {}, self._robot)
        self._known = {name: (obstacle, self._part(name, obstacle)) for name, obstacle in (without or {}).items()}
        return self._watcher.see(cloud, moment, self._own, [part for _, part in self._known.values()], self._settings)

    def _part(self, name: str, obstacle: Obstacle) -> Part:
        if name in self._known and self._known[name][0] is obstacle:
            return self._known[name][1]
        return part_of_obstacle(name, self._model.solid_for(name, obstacle.shape), self._robot.base)

    def _positions(self, q: ArrayLike, others: Mapping[str, float]) -> Matrix:
        model = self._robot.model
        if not isinstance(others, Mapping):
            raise CommandError(f"other joints must map names to positions, got {brief(others)}")
        chain, sources = model.joint_vector(q, "q"), model.kinematics.sources
        for name in others.keys() - model.description.joints.keys():
            raise CommandError(unknown("joint", name, sources[len(chain) :]))
        rest = (
            real_vector([others[name]], 1, f"joint {brief(name)}")[0] if name in others else math.nan
            for name in sources[len(chain) :]
        )
        return np.r_[chain, [*rest]]
