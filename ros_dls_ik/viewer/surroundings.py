"""What holds one servo's arm back, drawn in its base: obstacles, the box, and the gap to the nearest shape."""

from typing import Any

import viser

from ..control.status import Status
from ..model.shapes import Shape
from . import palette
from .geometry import box_edges, nearest_points
from .scene import SHADOWLESS, add_lines, add_shape, place, show_lines
from .servo_input import ServoInput

_FAR = 3.0  # times the robot's size, where a box's open side is drawn


class Surroundings:
    def __init__(self, scene: viser.SceneApi, path: str, servo: ServoInput, size: float) -> None:
        self._scene, self._path, self._servo, self._size = scene, path, servo, size
        self._obstacles: dict[str, tuple[Shape, Any]] = {}
        self._shown: dict[str, Shape] = {}
        self._added = 0
        self._box = add_lines(scene, f"{path}/box", palette.BOX, 2.0)
        self._gap = add_lines(scene, f"{path}/nearest", palette.NEAREST, 2.5)
        self._ends = [
            scene.add_icosphere(f"{path}/end{end}", 0.007 * size, palette.NEAREST, visible=False, **SHADOWLESS)
            for end in range(2)
        ]

    def update(self) -> None:
        box = self._servo.settings.workspace
        show_lines(self._box, box_edges(box, _FAR * self._size) if box else None)
        self._update_obstacles()
        for name, (_, handle) in self._obstacles.items():
            if self._shown[name].link:
                place(handle, self._servo.obstacle_pose(self._shown[name]))
        self._update_nearest()

    def _update_nearest(self) -> None:
        servo = self._servo
        feedback, points = servo.feedback.get(servo.robot.tips[0]), None
        if feedback and servo.has_states:
            pair = feedback.nearest_pair
            named = {name: servo.obstacles[name] for name in pair if name in servo.obstacles}
            placed = {name: shape._replace(shape_in_link=servo.obstacle_pose(shape)) for name, shape in named.items()}
            points = nearest_points(servo.robot, servo.positions, pair, placed, servo.settings.floor)
        show_lines(self._gap, None if points is None else points[None])
        for number, end in enumerate(self._ends):
            end.visible = points is not None
            if feedback and points is not None:
                end.position, end.scale = points[number].round(4), 1.8 if Status.COLLISION in feedback.status else 1.0

    def _update_obstacles(self) -> None:
        wanted = self._servo.obstacles
        if wanted is self._shown:
            return
        self._shown = wanted
        for name, (shape, handle) in list(self._obstacles.items()):
            new = wanted.get(name)
            if new and (new.kind, new.size, new.link) == (shape.kind, shape.size, shape.link):
                place(handle, new.shape_in_link)
            else:
                self._obstacles.pop(name)[1].remove()
        for name in wanted.keys() - self._obstacles.keys():
            self._added += 1
            shape, path = wanted[name], f"{self._path}/obstacle{self._added}"
            colour = palette.CARRIED if self._servo.is_carried(shape) else palette.OBSTACLE
            self._obstacles[name] = (shape, add_shape(self._scene, path, shape, None, color=colour, opacity=0.85))
