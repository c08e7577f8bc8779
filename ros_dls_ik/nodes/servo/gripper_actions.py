"""Reads the parameter `gripper_actions`."""

from collections.abc import Sequence

from rclpy.node import Node

from ...errors import SettingError, brief, unknown
from ...model.robot import Robot
from ...ros.parameters import check_topic


def read_gripper_actions(node: Node, robot: Robot, entries: Sequence[str], taken: Sequence[str]) -> dict[str, str]:
    """The action of each joint. Those that are `taken` belong to the arm's controller."""
    actions: dict[str, str] = {}
    free = [name for name in robot.model.kinematics.sources if name not in taken]
    for entry in entries:
        if len(words := entry.strip().rsplit(maxsplit=1)) != 2:
            raise SettingError(f"gripper_actions must each be `joint action`, got {brief(entry)}")
        joint, action = words
        if joint in taken or joint in actions:
            raise SettingError(f"gripper_actions: joint {brief(joint)} has another controller already")
        if joint not in free:
            raise SettingError(f"gripper_actions: {unknown('joint', joint, free)}")
        actions[joint] = check_topic(node, "gripper_actions", action)
    return actions
