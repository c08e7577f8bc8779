"""What one servo is doing, drawn in its base: tool points, velocities, wrenches, the lag, a path and the ellipsoid."""

import numpy as np
import viser

from ..control.feedback import Feedback
from ..control.settings import Settings
from ..model.poses import Matrix
from . import palette
from .geometry import manipulability
from .palette import Colour
from .scene import SHADOWLESS, add_lines, joined, place, show_lines
from .servo_input import ServoInput

_ELLIPSOID = 0.17  # rad of joint motion, whose reach the ellipsoid shows
_ARROW = 1.0  # s of travel that an arrow shows
_LONGEST_ARROW = 0.25  # of the robot's size, as are the next two
_SHORTEST_ARROW = 0.02
_DOT = 0.008
_UNSEEN = 0.03  # of the default limit; less is a sensor's noise


def _add_arrow(scene: viser.SceneApi, path: str, colour: Colour, width: float, size: float) -> viser.ArrowsHandle:
    points, radius = np.array([[[0.0, 0.0, 0.0], [0.0, 0.0, 1.0]]]), width * size
    return scene.add_arrows(
        path, points, colour, shaft_radius=radius, head_radius=2.6 * radius, head_length=0.025 * size, visible=False
    )


class _TipMarks:
    def __init__(self, scene: viser.SceneApi, path: str, tool_in_tip: Matrix, size: float) -> None:
        self._size = size
        self._tool = scene.add_frame(f"{path}_tool", show_axes=False)
        if not np.allclose(tool_in_tip, np.eye(4)):
            rod = np.array([[np.linalg.inv(tool_in_tip)[:3, 3], np.zeros(3)]])
            show_lines(add_lines(scene, f"{path}_tool/rod", palette.TOOL, 4.0), rod)
            scene.add_icosphere(f"{path}_tool/point", _DOT * size, palette.TOOL, **SHADOWLESS)
        self._ahead = scene.add_icosphere(f"{path}_lag", _DOT * size, palette.LAG, visible=False, **SHADOWLESS)
        # The achieved arrow is the thicker, so that it covers the requested one as far as the two agree.
        self._arrows = [
            _add_arrow(scene, f"{path}_{name}", colour, width, size)
            for name, colour, width in (("asked", palette.REQUESTED, 0.0028), ("got", palette.ACHIEVED, 0.004))
        ]
        self._force = _add_arrow(scene, f"{path}_force", palette.FORCE, 0.005, size)
        self._torque = _add_arrow(scene, f"{path}_torque", palette.TORQUE, 0.003, size)

    def update(self, pose: Matrix, feedback: Feedback | None) -> None:
        place(self._tool, pose)
        origin = pose[:3, 3]
        steps = _ARROW * np.array([feedback.requested[:3], feedback.achieved[:3]]) if feedback else np.zeros((2, 3))
        steps /= max(1.0, np.linalg.norm(steps, axis=1).max() / (_LONGEST_ARROW * self._size))
        for arrow, step in zip(self._arrows, steps, strict=True):
            arrow.visible = bool(np.linalg.norm(step) > _SHORTEST_ARROW * self._size)
            if arrow.visible:
                arrow.position, arrow.points = origin, np.array([[np.zeros(3), step]], dtype=np.float32)
        under_way = feedback.robot_lag * feedback.achieved[:3] if feedback else np.zeros(3)
        self._ahead.visible = bool(np.linalg.norm(under_way) > _DOT * self._size)
        if self._ahead.visible:
            self._ahead.position = (origin + under_way).round(4)
        force, torque = feedback.wrench.reshape(2, 3) if feedback else np.zeros((2, 3))
        self._show_push(self._force, origin, force / Settings.max_force)
        self._show_push(self._torque, origin, torque / Settings.max_torque)

    def _show_push(self, arrow: viser.ArrowsHandle, origin: Matrix, shares: Matrix) -> None:
        """It ends at the tool, as a push would point into the tool and be hidden there."""
        share = float(np.linalg.norm(shares))
        arrow.visible = share > _UNSEEN
        if arrow.visible:
            length = self._size * (2.0 * _SHORTEST_ARROW + _LONGEST_ARROW * min(share, 1.0))
            arrow.position = origin
            arrow.points = np.array([[-length / share * shares, np.zeros(3)]], dtype=np.float32)


class Marks:
    def __init__(self, scene: viser.SceneApi, path: str, servo: ServoInput, size: float) -> None:
        self._servo, self._size = servo, size
        self._base = scene.add_frame(path, show_axes=False)
        self._path = add_lines(scene, f"{path}/path", palette.PATH, 3.0)
        self._ellipsoid = scene.add_icosphere(
            f"{path}/ellipsoid", color=palette.ELLIPSOID, opacity=0.22, subdivisions=4, visible=False, **SHADOWLESS
        )
        tools = enumerate(servo.tools.in_tips.values())
        self._tips = [_TipMarks(scene, f"{path}/tip{number}", tool, size) for number, tool in tools]

    def update(self, selected: str | None) -> None:
        """`selected` is the tip that gets the ellipsoid."""
        servo = self._servo
        place(self._base, servo.base)
        show_lines(self._path, joined(servo.path if servo.route is None else servo.route))
        self._ellipsoid.visible = selected is not None and servo.has_states
        current = servo.feedback if servo.reports_often and servo.has_states else {}
        for tip, marks, pose, axes in zip(
            servo.robot.tips, self._tips, servo.tip_poses(), servo.controlled, strict=True
        ):
            marks.update(pose, current.get(tip))
            if tip == selected:
                jacobian = servo.tools.jacobian(servo.positions, tip)[:, servo.robot.model.base_count :]
                pose[:3, :3], radii = manipulability(jacobian, axes)
                place(self._ellipsoid, pose)
                self._ellipsoid.scale = tuple(np.maximum(_ELLIPSOID * radii, 0.002 * self._size).round(4).tolist())
