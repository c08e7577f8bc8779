"""The tool points: where they are on their tips, and which of their axes are controlled."""

import functools
from collections.abc import Sequence

import numpy as np

from ..errors import SettingError
from ..kernel.maths.axes import Axes
from ..model.collision import CollisionModel, collision_model
from ..model.poses import Matrix, pose_from_rpy
from ..model.robot import Robot


def tools_in_tips(robot: Robot, tool_offset: Sequence[float]) -> list[Matrix]:
    """Each tip's tool point, in its link."""
    if len(tool_offset) not in (0, 6 * len(robot.tips)):
        wanted = 6 * len(robot.tips)
        raise SettingError(f"tool_offset must have {wanted} entries, six for each tip, got {len(tool_offset)}")
    offsets = np.reshape(tool_offset, (-1, 6)) if tool_offset else np.zeros((len(robot.tips), 6))
    return [pose_from_rpy(offset[:3], offset[3:]) for offset in offsets]


@functools.lru_cache(maxsize=16)
def shapes_with_tools(robot: Robot, tool_offset: tuple[float, ...]) -> CollisionModel:
    return collision_model(robot).with_tools([tool[:3, 3] for tool in tools_in_tips(robot, tool_offset)])


def at_point(jacobian: Matrix, lever: Matrix) -> Matrix:
    """The Jacobian of a point on the same link, which lies `lever` further in the base's axes."""
    return np.r_[jacobian[:3] + np.cross(jacobian[3:], lever, axis=0), jacobian[3:]]


class Tools:
    """Poses and Jacobians of the tool points, by Pinocchio. `positions` may go on with the joints off the chain."""

    def __init__(self, robot: Robot, tool_offset: Sequence[float]) -> None:
        self._kinematics = robot.model.kinematics
        self.in_tips = dict(zip(robot.tips, tools_in_tips(robot, tool_offset), strict=True))

    def pose(self, positions: Matrix, tip: str) -> Matrix:
        return self._kinematics.poses(positions, [tip])[0] @ self.in_tips[tip]

    def jacobian(self, positions: Matrix, tip: str, link: str | None = None) -> Matrix:
        """With a `link`, that of the point of it where the tool is."""
        origin = self._kinematics.poses(positions, [link or tip])[0][:3, 3]
        return at_point(self._kinematics.jacobian(positions, link or tip), self.pose(positions, tip)[:3, 3] - origin)


def write_axes(out: Axes, controlled: np.ndarray, axes_frame: str) -> None:
    out.controlled[:], out.are_own = controlled, axes_frame == "tool"
    out.spin = 3 + int(np.argmin(controlled[3:])) if np.count_nonzero(controlled[3:]) == 2 else 0
