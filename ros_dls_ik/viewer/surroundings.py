"""What holds one servo's arm back, drawn in its base: obstacles, a cloud, the box, and the gap to the nearest shape."""

from typing import Any

import numpy as np
import viser

from ..control.status import Status
from ..model.shapes import Shape
from . import palette
from .exhibits import Exhibits
from .geometry import box_edges, nearest_points
from .scene import SHADOWLESS, add_lines, add_points, place, show_lines
from .servo_input import ServoInput

_FAR = 3.0  # times the robot's size, where a box's open side is drawn
_FAR_DRIVE = 1000.0  # m; likewise for a mobile robot
_FLAT = 0.1  # m; the noise of a cloud that is lower gets less than the full range of colours
_DOT = 0.007  # of the robot's size


def _by_height(points: np.ndarray) -> np.ndarray:
    """Dots of one colour would show no relief."""
    shares = (points[:, 2:] - points[:, 2].min()) / max(np.ptp(points[:, 2]), _FLAT)
    return (palette.CLOUD + shares * np.subtract(palette.CLOUD_TOP, palette.CLOUD)).astype(np.uint8)


class Surroundings:
    def __init__(self, scene: viser.SceneApi, path: str, servo: ServoInput, size: float) -> None:
        self._servo, self._size = servo, size
        self._obstacles = Exhibits(scene, f"{path}/obstacle", self._style)
        self._cloud = add_points(scene, f"{path}/cloud", np.empty((0, 3)), palette.CLOUD, _DOT * size)
        self._shown_cloud: Shape | None = None
        self._box = add_lines(scene, f"{path}/box", palette.BOX, 2.0)
        self._gap = add_lines(scene, f"{path}/nearest", palette.NEAREST, 2.5)
        self._ends = [
            scene.add_icosphere(f"{path}/end{end}", _DOT * size, palette.NEAREST, visible=False, **SHADOWLESS)
            for end in range(2)
        ]

    def update(self) -> None:
        box, far = self._servo.settings.workspace, _FAR_DRIVE if self._servo.robot.mobile else _FAR * self._size
        show_lines(self._box, box_edges(box, far) if box else None)
        self._obstacles.show(self._servo.obstacles)
        for name, shape in self._servo.obstacles.items():
            if shape.link:
                place(self._obstacles.handles[name], self._servo.obstacle_pose(shape))
        self._update_cloud()
        self._update_nearest()

    def _update_nearest(self) -> None:
        servo = self._servo
        feedback, points = servo.feedback.get(servo.robot.tips[0]), None
        if feedback and servo.has_states:
            pair = feedback.nearest_pair
            named = {name: shape for name in pair if (shape := servo.obstacle_named(name))}
            placed = {name: shape._replace(shape_in_link=servo.obstacle_pose(shape)) for name, shape in named.items()}
            points = nearest_points(servo.robot, servo.positions, pair, placed, servo.settings.floor)
        show_lines(self._gap, None if points is None else points[None])
        for number, end in enumerate(self._ends):
            end.visible = points is not None
            if feedback and points is not None:
                end.position, end.scale = points[number].round(4), 1.8 if Status.COLLISION in feedback.status else 1.0

    def _update_cloud(self) -> None:
        if (cloud := self._servo.cloud.shape) is not self._shown_cloud:
            self._shown_cloud, self._cloud.visible = cloud, cloud is not None
            if cloud and cloud.index:
                self._cloud.points = points = cloud.index.items[:, 0]
                self._cloud.colors = _by_height(points)

    def _style(self, shape: Shape) -> dict[str, Any]:
        return {"color": palette.CARRIED if self._servo.is_carried(shape) else palette.OBSTACLE, "opacity": 0.85}
