"""The obstacles that a node is given as the parameters `obstacles.NAME.KEY`."""

from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from ..control.compounds import obstacle_from_entry
from ..control.scene.recipes import in_package
from ..errors import DlsError, SettingError, brief
from ..model.obstacles import Obstacle, check_carrier, check_obstacles
from ..model.robot import Robot
from .parameters import group_of

_FIXED = ParameterDescriptor(read_only=True, dynamic_typing=True)


def read_obstacles(node: Node, robot: Robot) -> dict[str, Obstacle]:
    entries: dict[str, dict[str, Any]] = {}
    for key, value in group_of(node, "obstacles").items():
        name, _, field = key.rpartition(".")
        entries.setdefault(name, {})[field] = value
        node.declare_parameter(f"obstacles.{key}", value, _FIXED)  # so that a dump of the parameters has them
    obstacles = {}
    for name, entry in entries.items():
        try:
            if isinstance(file := entry.get("file"), str):
                entry["file"] = in_package(file, robot.model.description.folder)
            obstacles[name] = obstacle = obstacle_from_entry(entry)
            check_carrier(robot, obstacle.link or robot.base)
        except DlsError as error:
            raise SettingError(f"obstacle {brief(name)}: {error}") from None
    check_obstacles(obstacles, robot)
    return obstacles
