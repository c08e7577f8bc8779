"""Obstacles as markers, and back."""

from typing import Any

import numpy as np
from visualization_msgs.msg import Marker

from ..errors import CommandError
from ..model.obstacles import Box, Cylinder, Obstacle, Sphere
from ..model.poses import Matrix, quaternion_of, rigid

_TYPES = {
    "box": Marker.CUBE,
    "sphere": Marker.SPHERE,
    "cylinder": Marker.CYLINDER,
    "capsule": Marker.CYLINDER,
}


def obstacle_of(marker: Any, frame: Matrix, link: str | None = None) -> Obstacle:
    """`frame` is the marker's, in the base or in the link that is to carry it."""
    position, turn, scale = marker.pose.position, marker.pose.orientation, marker.scale
    pose = frame @ rigid((position.x, position.y, position.z), (turn.x, turn.y, turn.z, turn.w))
    sides = (scale.x, scale.y, scale.z)
    if marker.type not in _TYPES.values():
        raise CommandError(f"marker type {marker.type} is not a cube, sphere or cylinder")
    box = Box(sides, pose, link=link)  # checks every side
    # An ellipsoid or an elliptic cylinder gets the round shape that holds it.
    if marker.type == Marker.SPHERE:
        return Sphere(0.5 * max(sides), pose, link=link)
    return box if marker.type == Marker.CUBE else Cylinder(0.5 * max(sides[:2]), scale.z, pose, link=link)


def marker_of(name: str, obstacle: Obstacle, base: str) -> Any:
    shape, marker = obstacle.shape, Marker(ns=name, type=_TYPES[obstacle.shape.kind])
    marker.header.frame_id, marker.frame_locked = obstacle.link or base, bool(obstacle.link)
    width = 2.0 * shape.size[0]
    height = {"sphere": width, "capsule": width + shape.size[-1]}.get(shape.kind, shape.size[-1])
    marker.scale.x, marker.scale.y, marker.scale.z = shape.size if shape.kind == "box" else (width, width, height)
    position, turn = marker.pose.position, marker.pose.orientation
    position.x, position.y, position.z = shape.shape_in_link[:3, 3].tolist()
    turn.x, turn.y, turn.z, turn.w = quaternion_of(shape.shape_in_link)
    marker.color.r, marker.color.g, marker.color.b, marker.color.a = 0.9, 0.6, 0.2, 0.6
    return marker


def known_obstacles(message: Any) -> dict[str, Obstacle]:
    """From the servo's `~/known_obstacles`."""
    return {
        marker.ns: obstacle_of(marker, np.eye(4), marker.header.frame_id if marker.frame_locked else None)
        for marker in message.markers
        if marker.action == Marker.ADD
    }
