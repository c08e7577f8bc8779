"""Whether whole postures keep their clearance, by the same measure as a servo."""

import dataclasses
import functools
import threading
from collections.abc import Mapping
from typing import Any

from ..errors import DescriptionError
from ..kernel.status import COLLISION
from ..model.allowed import Allowed
from ..model.obstacles import Obstacle
from ..model.poses import Matrix
from ..model.robot import Robot
from .guard import Guard
from .motion import new_movers
from .settings import Settings
from .setup import new_arm


class Clearance:
    """An arm at rest, with the joints off the chain at zero or the limit nearest to it. Hold `lock` while using it."""

    def __init__(self, robot: Robot) -> None:
        self.lock, self._robot, self._arm, self._settings = threading.Lock(), robot, new_arm(robot, 1e-3), Settings()
        joints = self._arm.joints
        joints.max_acceleration[:] = joints.max_jerk[:] = joints.timing.reaction = 1.0  # any will do at rest
        joints.base_count = 0  # a mobile base's joints are its place in odom here, and not a way from where it stands
        movers = new_movers(len(robot.model.kinematics.sources))
        self._guard = Guard(robot, self._arm, self._settings, movers, frozenset(), lambda _: None)

    def arrange(self, obstacles: Mapping[str, Obstacle], allowed: Allowed, **fields: Any) -> None:
        """`fields` are those of `Settings` that bear on collisions."""
        settings = dataclasses.replace(self._settings, **fields)
        model = self._guard.prepare(settings)
        solids = {
            name: model.solid_for(name, each.shape._replace(velocity=(0.0,) * 3)) for name, each in obstacles.items()
        }
        if why := model.why_unprotected(settings.self_collision, settings.floor, solids.values()):
            raise DescriptionError(f"collisions cannot be checked: {why}")
        self._guard.place({})
        self._guard.configure(settings)
        self._guard.place(solids)
        self._guard.allow(allowed)
        self._arm.tuning.clearance = settings.clearance

    def is_clear(self, q: Matrix) -> bool:
        self._arm.state.estimate[:] = q
        self._guard.forget_distances()
        return not self._guard.measure() & COLLISION


clearance_for = functools.lru_cache(maxsize=16)(Clearance)
