"""Which tips are held in which links, and which such wishes make sense."""

from collections.abc import Mapping

from ..errors import CommandError, brief
from ..model.robot import Robot


def own_joints(robot: Robot, tip: str, link: str) -> set[int]:
    """Those that move the tip and not the link."""
    return robot.model.kinematics.sources_moving(tip) - robot.model.kinematics.sources_moving(link)


def check_grip(robot: Robot, tip: str, link: str, in_force: Mapping[str, str]) -> None:
    """`in_force` has the link of each tip that is held in one now."""
    if link == tip:
        raise CommandError(f"tip {brief(tip)} cannot be relative to itself")
    if not own_joints(robot, tip, link):
        raise CommandError(f"tip {brief(tip)} cannot be relative to {brief(link)}: all its joints move that link too")
    grips, moving = {**in_force, tip: link}, robot.model.kinematics.sources_moving
    leaders: list[str] = [tip]
    for follower in leaders:  # it grows
        for other in grips:
            if own_joints(robot, other, grips[other]) & moving(grips[follower]):
                if other == tip:
                    raise CommandError(f"tip {brief(tip)} would be relative to itself, by way of {brief(follower)}")
                leaders += [] if other in leaders else [other]
