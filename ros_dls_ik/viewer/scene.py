"""The 3D view. viser reads a node's name as a path, so nodes are numbered and never named after a link."""

from collections.abc import Callable
from typing import Any

import numpy as np
import viser

from ..control.status import Status
from ..model.poses import Matrix, quaternion_of
from ..model.shapes import Shape
from . import palette
from .geometry import Triangles, base_axes, capsule_mesh, looks_of, manipulability, nearest_points, size_of
from .servo_input import ServoInput

_ELLIPSOID = 0.17  # rad of joint motion, whose reach the ellipsoid shows
_ARROW = 1.0  # s of travel that an arrow shows
_LONGEST_ARROW = 0.35  # of the robot's size


def place(handle: Any, pose: Matrix) -> None:
    """Rounded, so that an arm at rest sends nothing and the browser need not draw."""
    x, y, z, w = quaternion_of(pose)
    handle.wxyz, handle.position = np.round((w, x, y, z), 5), pose[:3, 3].round(5)


def _add_shape(scene: viser.SceneApi, path: str, shape: Shape, triangles: Triangles | None, **style: Any) -> Any:
    handle: Any
    if shape.kind == "box":
        handle = scene.add_box(path, dimensions=np.array(shape.size), **style)
    elif shape.kind == "sphere":
        handle = scene.add_icosphere(path, radius=shape.size[0], **style)
    elif shape.kind == "cylinder":
        handle = scene.add_cylinder(path, radius=shape.size[0], height=shape.size[1], **style)
    elif triangles is None:
        handle = scene.add_mesh_simple(path, *capsule_mesh(*shape.size), **style)
    else:  # a mirrored mesh has its faces inside out
        handle = scene.add_mesh_simple(path, *triangles, flat_shading=True, side="double", **style)
    place(handle, shape.shape_in_link)
    return handle


def base_in_root(servo: ServoInput) -> Matrix:
    """The scene's frame is the description's root, which servos with different bases have in common."""
    robot = servo.robot
    return np.linalg.inv(robot.model.kinematics.poses(servo.positions, [robot.model.description.root])[0]).astype(float)


class Body:
    """A robot's links."""

    def __init__(self, scene: viser.SceneApi, path: str, servo: ServoInput, warn: Callable[[str], None]) -> None:
        looks, problems = looks_of(servo.robot)
        if problems:
            warn(f"drawn with simpler shapes: {'; '.join(problems)}")
        self._servo, self._links, self._frames = servo, list(looks), []
        for number, drawables in enumerate(looks.values()):
            self._frames.append(scene.add_frame(f"{path}/{number}", show_axes=False))
            for part, (shape, triangles) in enumerate(drawables):
                colour = np.clip(shape.rgba[:3], 0.0, 1.0) if shape.rgba else palette.SHELL
                _add_shape(scene, f"{path}/{number}/{part}", shape, triangles, color=colour, receive_shadow=False)
        self.update()

    def poses(self) -> list[Matrix]:
        base = base_in_root(self._servo)
        return [base @ pose for pose in self._servo.robot.model.kinematics.poses(self._servo.positions, self._links)]

    def update(self) -> None:
        for frame, pose in zip(self._frames, self.poses(), strict=True):
            place(frame, pose)


class Marks:
    """What one servo adds, in its base: obstacles, velocities, the ellipsoid and the nearest pair."""

    def __init__(self, scene: viser.SceneApi, path: str, servo: ServoInput) -> None:
        self._scene, self._path, self._servo = scene, path, servo
        self.size = size = size_of(servo.robot)
        self._controlled = base_axes(servo.robot, servo.settings)
        self._base = scene.add_frame(path, show_axes=False)
        self._obstacles: dict[str, tuple[Shape, Any]] = {}
        self._shown: dict[str, Shape] = {}
        self._added = 0
        mark: dict[str, Any] = {"cast_shadow": False, "receive_shadow": False, "visible": False}
        self._ellipsoid = scene.add_icosphere(
            f"{path}/ellipsoid", color=palette.ELLIPSOID, opacity=0.3, subdivisions=4, **mark
        )
        self._gap = scene.add_line_segments(
            f"{path}/nearest", np.zeros((1, 2, 3)), palette.NEAREST, thickness=0.005 * size, visible=False
        )
        self._ends = [
            scene.add_icosphere(f"{path}/end{end}", radius=0.007 * size, color=palette.NEAREST, **mark)
            for end in range(2)
        ]
        # The achieved arrow is the thicker, so that it covers the requested one as far as the two agree.
        self._arrows = [
            [
                scene.add_arrows(
                    f"{path}/{name}{number}",
                    np.array([[[0.0, 0.0, 0.0], [0.0, 0.0, 1.0]]]),
                    colour,
                    shaft_radius=width * size,
                    head_radius=2.6 * width * size,
                    head_length=0.04 * size,
                    visible=False,
                )
                for name, colour, width in (("asked", palette.REQUESTED, 0.006), ("got", palette.ACHIEVED, 0.008))
            ]
            for number in range(len(servo.robot.tips))
        ]

    def update(self, selected: str | None) -> None:
        """`selected` is the tip that gets the ellipsoid."""
        servo, robot = self._servo, self._servo.robot
        place(self._base, base_in_root(servo))
        self._update_obstacles()
        for name, (_, handle) in self._obstacles.items():
            if self._shown[name].link:
                place(handle, servo.obstacle_pose(self._shown[name]))
        self._update_nearest()
        self._ellipsoid.visible = selected is not None
        for number, pose in enumerate(servo.tip_poses()):
            self._update_arrows(number, pose[:3, 3])
            if robot.tips[number] == selected:
                pose[:3, :3], radii = manipulability(
                    servo.tools.jacobian(servo.positions, selected), self._controlled[number]
                )
                place(self._ellipsoid, pose)
                self._ellipsoid.scale = tuple(np.maximum(_ELLIPSOID * radii, 0.002 * self.size).round(4).tolist())

    def _update_arrows(self, number: int, origin: Matrix) -> None:
        feedback = self._servo.feedback.get(self._servo.robot.tips[number])
        steps = _ARROW * np.array([feedback.requested[:3], feedback.achieved[:3]]) if feedback else np.zeros((2, 3))
        steps /= max(1.0, np.linalg.norm(steps, axis=1).max() / (_LONGEST_ARROW * self.size))
        for arrow, step in zip(self._arrows[number], steps, strict=True):
            arrow.visible = bool(np.linalg.norm(step) > 0.02 * self.size)
            if arrow.visible:
                arrow.points = np.array([[origin, origin + step]], dtype=np.float32)

    def _update_nearest(self) -> None:
        servo = self._servo
        feedback, points = servo.feedback.get(servo.robot.tips[0]), None
        if feedback:
            pair = feedback.nearest_pair
            named = {name: servo.obstacles[name] for name in pair if name in servo.obstacles}
            placed = {name: shape._replace(shape_in_link=servo.obstacle_pose(shape)) for name, shape in named.items()}
            points = nearest_points(servo.robot, servo.positions, pair, placed, servo.settings.floor)
        for handle in (self._gap, *self._ends):
            handle.visible = points is not None
        if feedback and points is not None:
            self._gap.points = points[None].round(4).astype(np.float32)
            for end, point in zip(self._ends, points.round(4), strict=True):
                end.position = point
                end.scale = 1.8 if Status.COLLISION in feedback.status else 1.0

    def _update_obstacles(self) -> None:
        wanted = self._servo.obstacles
        if wanted is self._shown:
            return
        self._shown = wanted
        for name, (shape, handle) in list(self._obstacles.items()):
            if name in wanted and (wanted[name].kind, wanted[name].size) == (shape.kind, shape.size):
                place(handle, wanted[name].shape_in_link)
            else:
                self._obstacles.pop(name)[1].remove()
        for name in wanted.keys() - self._obstacles.keys():
            self._added += 1
            path = f"{self._path}/obstacle{self._added}"
            handle = _add_shape(self._scene, path, wanted[name], None, color=palette.OBSTACLE, opacity=0.85)
            self._obstacles[name] = (wanted[name], handle)
