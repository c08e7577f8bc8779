"""Routes for a servo that runs in another process, from a copy of its settings and its scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..control.route import Route
from ..control.servo import Servo
from ..model.obstacles import Obstacle
from ..model.poses import Matrix
from ..model.robot import Robot


@dataclass
class Router:
    robot: Robot
    settings: Mapping[str, Any] = field(default_factory=dict)
    obstacles: Mapping[str, Obstacle] = field(default_factory=dict)
    allowed_contacts: Sequence[str] = ()  # as the node's parameter
    other_joints: Mapping[str, float] = field(default_factory=dict)

    def plan(self, q: Matrix, target: Mapping[str, Matrix] | None = None, joints: Matrix | None = None) -> Route:
        twin = Servo(self.robot, **self.settings)
        twin.set_other_joints(self.other_joints)
        twin.set_obstacles(self.obstacles)
        known = {*self.obstacles, *self.robot.model.description.links, "floor"}
        pairs = (entry.split() for entry in self.allowed_contacts)
        twin.set_allowed_contacts([pair for pair in pairs if pair and known.issuperset(pair)])
        twin.step(q)
        return twin.plan(target, joints=joints)
