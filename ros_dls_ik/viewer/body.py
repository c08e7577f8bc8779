"""A robot's links in the scene."""

from collections.abc import Callable
from typing import Any

import numpy as np
import viser

from ..model.poses import Matrix
from ..model.robot import Robot
from . import palette
from .geometry import base_in_root, looks_of
from .scene import SHADOWLESS, add_shape, place


class Body:
    def __init__(
        self, scene: viser.SceneApi, path: str, robot: Robot, warn: Callable[[str], None], is_ghost: bool = False
    ) -> None:
        looks, problems = looks_of(robot)
        if problems:
            warn(f"drawn with simpler shapes: {'; '.join(problems)}")
        self._robot, self._links, self._frames, self._parts = robot, list(looks), [], []
        self._root = scene.add_frame(path, show_axes=False, visible=False)
        style: dict[str, Any] = SHADOWLESS | {"opacity": 0.45} if is_ghost else {"receive_shadow": False}
        for number, drawables in enumerate(looks.values()):
            self._frames.append(scene.add_frame(f"{path}/{number}", show_axes=False))
            for part, (shape, triangles) in enumerate(drawables):
                colour = np.clip(shape.rgba[:3], 0.0, 1.0) if shape.rgba else palette.SHELL
                self._parts.append(add_shape(scene, f"{path}/{number}/{part}", shape, triangles, color=colour, **style))

    def poses(self, positions: Matrix) -> list[Matrix]:
        base = base_in_root(self._robot, positions)
        return [base @ pose for pose in self._robot.model.kinematics.poses(positions, self._links)]

    def update(self, positions: Matrix, shift: Matrix) -> None:
        self._root.visible, self._root.position = True, shift.round(5)
        for frame, pose in zip(self._frames, self.poses(positions), strict=True):
            place(frame, pose)

    def paint(self, colour: palette.Colour) -> None:
        for part in self._parts:
            part.color = colour

    def hide(self) -> None:
        self._root.visible = False

    def remove(self) -> None:
        self._root.remove()
