"""One servo's draggable targets."""

import itertools
import math
from collections.abc import Callable

import numpy as np
import viser

from ..model.poses import Matrix, rigid
from . import palette
from .geometry import base_axes
from .scene import place
from .servo_input import ServoInput
from .servo_output import ServoOutput

_REPEAT = 0.5  # s; the servo gives up a blocked target unless it comes again

Drag = Callable[[int, str, Matrix, int], None]  # the tip's index, the phase, the handle's pose and the tab


class Targets:
    """Handles ride on their tips until one is grabbed; then the other tips are told to stay where they are.

    A handle has the base's axes, and its rotation is added to the tip's.
    """

    def __init__(
        self, scene: viser.SceneApi, path: str, servo: ServoInput, output: ServoOutput, size: float, on_drag: Drag
    ) -> None:
        self._servo, self._output, self._on_drag = servo, output, on_drag
        self._grabbed = self._servo.tip_poses()
        self._targets: dict[str, Matrix] = {}  # empty while the handles ride
        self._holder: int | None = None
        self._due = math.inf
        self._handles = []
        # Fingertips lie close together, and their handles must not hide each other.
        gaps = [math.dist(a[:3, 3], b[:3, 3]) for a, b in itertools.combinations(self._grabbed, 2)]
        scale = max(min([0.12 * size, *gaps]), 0.035 * size)
        for number, controlled in enumerate(base_axes(servo.robot, servo.settings)):
            x, y, z = controlled[:3].tolist()
            slides, origin = x or y or z, self._grabbed[number][:3, 3]
            handle = scene.add_transform_controls(
                f"{path}/target{number}",
                scale=scale,
                line_width=3.0,
                active_axes=(x, y, z) if slides else (True, True, True),
                disable_axes=not slides,
                disable_sliders=not slides,
                disable_rotations=not controlled[3:].any(),
                depth_test=False,
                position=origin,
            )
            scene.add_icosphere(f"{handle.name}/centre", radius=0.1 * scale, color=palette.REQUESTED, cast_shadow=False)
            handle.on_update(self._listener(number))
            self._handles.append(handle)

    def _listener(self, number: int) -> Callable:
        # Async, as viser then keeps the events in order.
        async def listen(event: viser.TransformControlsEvent) -> None:
            pose = rigid(event.target.position, np.roll(event.target.wxyz, -1))
            if event.client_id is not None and np.isfinite(pose).all():
                self._on_drag(number, event.phase, pose, event.client_id)

        return listen

    def drag(self, number: int, phase: str, handle_pose: Matrix, tab: int) -> None:
        tips = self._servo.robot.tips
        if phase == "start":
            self._holder = tab
            if not self._targets:
                self._grabbed = self._servo.tip_poses()
                self._targets = dict(zip(tips, self._grabbed, strict=True))
        if tab != self._holder:
            return
        if phase == "update":
            target = handle_pose.copy()
            target[:3, :3] = handle_pose[:3, :3] @ self._grabbed[number][:3, :3]
            self._targets[tips[number]] = target
        self._due = -math.inf
        if phase == "end":
            self._output.tab, self._holder = tab, None

    def release(self, tab: int | None = None) -> None:
        """Give up the targets, or only those that one tab holds or has left."""
        if tab is None or tab == (self._output.tab if self._holder is None else self._holder):
            self._targets, self._holder, self._due = {}, None, math.inf

    def update(self, now: float) -> None:
        tab = self._output.tab if self._holder is None else self._holder
        if tab is None:
            self.release()
        elif now >= self._due:
            self._output.send_targets(self._targets, tab, now)
            self._due = math.inf if self._holder is None else now + _REPEAT
        if not self._targets:
            for handle, pose in zip(self._handles, self._servo.tip_poses(), strict=True):
                pose[:3, :3] = np.eye(3)
                place(handle, pose)
