"""What a tip is dragged by: a ball that moves across the view, and arrows and arcs for one axis at a time."""

from collections.abc import Callable

import numpy as np
import viser
from numpy.typing import ArrayLike

from ..model.poses import Matrix, rigid
from . import palette
from .scene import SHADOWLESS, place
from .servo_input import ServoInput

_AXES = 80.0  # pixels, however far the camera is
ARROWS_REACH = 1.25 * _AXES  # pixels from the ball within which an arrow or an arc may take a press
_END_ON = 0.25  # sine between an arrow and the line of sight, below which a slight drag would send the target far

OnDrag = Callable[[str, Matrix, int], None]  # "start", "update", "end on" or "end"; the pose in the base; the tab


class Handle:
    """It has the base's axes while it rides on its tip. `controlled` has the six along which the tip can be sent."""

    def __init__(
        self,
        scene: viser.SceneApi,
        path: str,
        servo: ServoInput,
        controlled: np.ndarray,
        radius: float,
        on_drag: OnDrag,
    ) -> None:
        self._servo, self._slides, self._on_drag = servo, controlled[:3], on_drag
        self.pose, self._grip, self._start = np.eye(4), np.zeros(3), np.zeros(3)
        x, y, z = self._slides.tolist()
        slides = x or y or z
        self._axes = scene.add_transform_controls(
            f"{path}_axes",
            scale=_AXES,
            fixed=True,
            line_width=5.0,
            active_axes=(x, y, z) if slides else (True, True, True),
            disable_axes=not slides,
            disable_sliders=True,
            disable_rotations=not controlled[3:].any(),
            depth_test=False,
            visible=False,
        )
        self._ball = scene.add_icosphere(path, radius, palette.HANDLE, visible=False, **SHADOWLESS)
        self._label = scene.add_label(
            f"{path}/label", "drag me", position=np.full(3, -radius), anchor="top-right", visible=False
        )
        self._axes.on_update(self._on_axes)
        self._ball.on_drag(self._on_ball)

    def show(self, is_shown: bool, is_selected: bool, has_room: bool, is_riding: bool) -> None:
        """Only the selected tip gets arrows and a label, and only where they would cover no other ball."""
        self._ball.visible, self._axes.visible = is_shown, is_shown and is_selected and has_room
        self._label.visible = is_selected and has_room and is_riding

    def move(self, pose: Matrix) -> None:
        self.pose = pose
        self._ball.position = pose[:3, 3].round(5)
        place(self._axes, pose)

    # Async, as viser then keeps the events in order.
    async def _on_axes(self, event: viser.TransformControlsEvent) -> None:
        pose = rigid(event.target.position, np.roll(event.target.wxyz, -1))
        if event.client is None or not np.isfinite(pose).all():
            return
        if event.phase == "start":
            self._start = pose[:3, 3]
        way, ray = pose[:3, 3] - self._start, self._in_base(event.client.camera.position) - self._start
        is_end_on = np.linalg.norm(np.cross(way, ray)) < _END_ON * np.linalg.norm(ray) * (np.linalg.norm(way) - 1e-3)
        if not is_end_on:
            self.pose, self._ball.position = pose, pose[:3, 3]
        self._on_drag("end on" if is_end_on and event.phase == "update" else event.phase, pose, event.client.client_id)

    def _in_base(self, point: ArrayLike) -> Matrix:
        return np.linalg.solve(self._servo.base, np.append(point, 1.0))[:3].astype(float)

    async def _on_ball(self, event: viser.SceneNodeDragEvent) -> None:
        pressed, pointer = self._in_base(event.start_position), self._in_base(event.end_position)
        if not np.isfinite([pressed, pointer]).all():
            return
        pose = self.pose.copy()
        if event.phase == "start":
            # The tab may have drawn the ball elsewhere than it now is, so the press is held to its surface.
            grip = pose[:3, 3] - pressed
            self._grip = grip / max(1.0, float(np.linalg.norm(grip)) / self._ball.radius)
            self._on_drag("start", pose.copy(), event.client_id)
        pose[:3, 3] = np.where(self._slides, pointer + self._grip, pose[:3, 3])
        self.move(pose)
        self._on_drag("update", pose, event.client_id)
        if event.phase == "end":
            self._on_drag("end", pose, event.client_id)
