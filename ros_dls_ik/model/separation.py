"""A proof that two of a robot's shapes cannot touch, whatever the joints between them do.

The joints' ranges are halved into cells. At a cell's centre a plane separates the shapes. Fixed to the link midway
between them, it does so throughout the cell if the joints cannot move the two across the gap.
"""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from .poses import Matrix
from .robot import Robot
from .solids import Placed, Solid, outline

_SPARE = 1e-3  # m that the shapes must be shown to keep


class Separation:
    def __init__(self, robot: Robot, first: Solid, second: Solid) -> None:
        description, self._kinematics, self._solids = robot.model.description, robot.model.kinematics, (first, second)
        path = description.path(first.name, second.name)
        self.joints = [joint for joint in path if joint.name in description.couplings]
        couplings = [description.couplings[joint.name] for joint in self.joints]
        self._gears = [(self._kinematics.sources.index(c.leader), abs(c.multiplier)) for c in couplings]
        self._links = [first.name, second.name, *(joint.child for joint in self.joints)]
        self._outlines = (outline(first), outline(second))
        self.cells = 0  # how many were looked at

    def holds(self, lower: Matrix, upper: Matrix, most_cells: int) -> bool:
        """For all sources within these finite ranges. False if the shapes can touch, or if it is too hard to show."""
        pending = deque([(0.5 * (lower + upper), 0.5 * (upper - lower))])
        while pending and self.cells + len(pending) <= most_cells:
            self.cells += 1
            centre, half = pending.popleft()
            poses = self._kinematics.poses(centre, self._links)
            first, second = (pose @ solid.placement for solid, pose in zip(self._solids, poses, strict=False))
            nearest = Placed(self._solids[0], first).measure(Placed(self._solids[1], second))
            if not nearest.min_distance > _SPARE:
                return False
            reach, travel = self._reach(0, first, poses[2:], nearest.normal, half)
            other_reach, other_travel = self._reach(1, second, poses[2:], -nearest.normal, half)
            if reach + other_reach > -_SPARE:
                step = np.where(np.arange(len(half)) == (travel + other_travel).argmax(), 0.5 * half, 0.0)
                pending += [(centre - step, half - step), (centre + step, half - step)]
        return not pending

    def _reach(
        self, side: int, pose: Matrix, joint_poses: Sequence[Matrix], normal: Matrix, half: Matrix
    ) -> tuple[float, Matrix]:
        """A bound on how far one shape gets along `normal` within a cell, and each source's part in that, in m."""
        corners, swell = self._outlines[side]
        points, middle = corners @ pose[:3, :3].T + pose[:3, 3], len(self.joints) // 2
        travel = np.zeros((len(half), len(points)))
        tilted = 0.0  # rad by which the joints nearer to the plane can turn the next one's axis
        for index in range(middle, len(self.joints)) if side else reversed(range(middle)):
            joint, (source, gear) = self.joints[index], self._gears[index]
            axis, motion = joint_poses[index][:3, :3] @ joint.axis, gear * half[source]
            cosine = min(abs(float(axis @ normal)), 1.0)
            if joint.type == "prismatic":
                travel[source] += motion * min(cosine + tilted, 1.0)
            else:
                arms = points - joint_poses[index][:3, 3]
                levers = np.sqrt(np.maximum(np.einsum("ij,ij->i", arms, arms) - (arms @ axis) ** 2, 0.0))
                travel[source] += motion * min(math.sqrt(1.0 - cosine**2) + tilted, 1.0) * levers
                tilted += motion
        heights = points @ normal + travel.sum(axis=0)
        return heights.max() + swell, travel[:, heights.argmax()]
