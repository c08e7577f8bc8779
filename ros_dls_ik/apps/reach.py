"""A way to a singularity: the tip leaves home on the ray from the shoulder, its orientation held.

A mobile base stays where it is.
"""

from typing import NamedTuple

import numpy as np

from ..control.formula import dls
from ..control.settings import AXES
from ..control.setup import robot_defaults
from ..errors import DlsError
from ..model.poses import Matrix
from ..model.robot import Robot
from ..model.robot_model import general_rank
from .path import gap

_PROBES = 1500  # steps in the search for the edge, to three times the starting radius


class Station(NamedTuple):
    radius: float  # m from the shoulder
    q: Matrix
    sigma_min: float


def _servable_rows(robot: Robot, tip: int) -> list[int]:
    """The robot's axes if its joints can serve them all, else the linear ones along which the tip moves."""
    jacobians = robot.model.samples[1][:, tip, :, robot.model.base_count :]
    rows = [AXES.index(axis) for axis in robot_defaults(robot).get("axes", AXES)]
    if general_rank(np.linalg.svd(jacobians[:, rows], compute_uv=False)) == len(rows):
        return rows
    return [row for row in rows if row < 3 and np.abs(jacobians[:, row]).max() > 1e-6]


class Reach:
    def __init__(self, robot: Robot, rotation_weight: float, tip: str | None = None) -> None:
        self.robot, self._tip = robot, tip
        self.start, self.rows = robot.pose(robot.home, tip), _servable_rows(robot, robot.model.tip_index(tip))
        self._weights = np.repeat([1.0, rotation_weight], 3)[self.rows]
        first = sorted(robot.model.kinematics.sources_moving(robot.model.link(tip)))[robot.model.base_count]
        shoulder = robot.pose(robot.home, robot.model.description.joints[robot.joint_names[first]].child)
        ray = np.where(np.isin(range(3), self.rows), (self.start - shoulder)[:3, 3], 0.0)
        self.radius = float(np.linalg.norm(ray))
        if self.radius < 1e-6:
            raise DlsError("at home the tip lies on the first joint, so there is no way outward; give another home")
        self._direction = ray / self.radius

    def target(self, radius: float) -> Matrix:
        pose = self.start.copy()
        pose[:3, 3] += (radius - self.radius) * self._direction
        return pose

    def linearise(self, q: Matrix, radius: float) -> tuple[Matrix, Matrix, float]:
        """The weighted Jacobian and error, and the distance to the target in m."""
        pose, target = self.robot.pose(q, self._tip), self.target(radius)
        error = np.concatenate(gap(pose, target))
        jacobian = self._weights[:, None] * self.robot.jacobian(q, self._tip)[self.rows]
        jacobian[:, : self.robot.model.base_count] = 0.0
        return jacobian, self._weights * error[self.rows], float(np.linalg.norm(error[:3]))

    def velocity(self, speed: float) -> Matrix:
        """The weighted task velocity for a speed along the ray."""
        return self._weights * np.concatenate((speed * self._direction, np.zeros(3)))[self.rows]

    def walk(self) -> list[Station]:
        """From home to where the arm, free of its joint limits, stops following: a singularity."""
        q, step, stations = self.robot.home, 2 * self.radius / _PROBES, []
        for radius in self.radius + step * np.arange(_PROBES):
            jacobian, error, distance = self.linearise(q, radius)
            result = dls(jacobian, error, "fixed", 0.05 * self.radius)
            stations.append(Station(float(radius - distance), q, result.sigma_min))
            if distance > 5 * step:
                return stations
            q = q + result.velocity
        raise DlsError(
            "this arm meets no singularity on the way outward; a sliding joint may carry it, so choose another base"
        )

    def edge(self) -> float:
        return self.walk()[-1].radius
