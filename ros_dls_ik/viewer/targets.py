"""One servo's targets, as its handles set them."""

import functools
import itertools
import math
from collections.abc import Callable

import numpy as np
import viser

from ..model.poses import Matrix
from . import palette
from .handle import Handle
from .scene import SHADOWLESS, add_lines, joined, show_lines
from .servo_input import ServoInput
from .servo_output import ServoOutput
from .turning import Turning
from .way_round import Stage

_BALL, _LEAST_BALL = 0.04, 0.012  # radii, as shares of the robot's size
_TURNED = 1e-4  # rad of a handle

Drag = Callable[[int, str, Matrix, int], None]  # the tip's index, then as `OnDrag`


class Targets:
    """Handles ride on their tips until one is grabbed; then the other tips are told to stay where they are.

    A handle's rotation is added to its tip's. Until a handle is turned, the targets follow the turns that the arm
    cannot avoid.
    """

    def __init__(
        self, scene: viser.SceneApi, path: str, servo: ServoInput, output: ServoOutput, size: float, on_drag: Drag
    ) -> None:
        self._servo, self._output = servo, output
        self._grabbed = self._servo.tip_poses()
        self._targets: dict[str, Matrix] = {}  # empty while the handles ride
        self.holder: int | None = None  # the tab whose pointer has a handle
        self._turning, self._is_turned, self._has_room = Turning(servo), False, True
        # Fingertips lie close together, and their balls must not hide each other.
        gaps = [0.5 * math.dist(a[:3, 3], b[:3, 3]) for a, b in itertools.combinations(self._grabbed, 2)]
        radius = max(min([_BALL * size, *gaps]), _LEAST_BALL * size)
        movable = np.abs(servo.robot.model.samples[1]).max(axis=(0, 3)) > 1e-6  # by tip and axis
        movable[:, 3:] &= self._turning.can_turn[:, None]
        self._handles = [
            Handle(scene, f"{path}/target{number}", servo, controlled, radius, functools.partial(on_drag, number))
            for number, controlled in enumerate(servo.controlled & movable)
        ]
        self._route = add_lines(scene, f"{path}/route", palette.HANDLE, 5.0)
        self._blocked = scene.add_icosphere(
            f"{path}/blocked", radius, palette.HANDLE, opacity=0.45, visible=False, **SHADOWLESS
        )

    @property
    def are_usable(self) -> bool:
        """Else a target would start from a posture that is not the arm's, or wait for a servo that is not there."""
        return self._servo.has_states and not (self._servo.is_silent or self._servo.is_paused)

    def drag(self, number: int, phase: str, handle_pose: Matrix, tab: int, now: float) -> None:
        tips = self._servo.robot.tips
        if phase == "start":
            self.holder = tab
            if not self._targets or self._output.tab is None:
                self._grabbed, self._is_turned = self._servo.tip_poses(), False
                self._targets = dict(zip(tips, self._servo.tip_poses(), strict=True))
                self._output.move(self._targets, tab, True, now)
        if tab != self.holder:
            return
        if phase == "update":
            self._is_turned |= not np.allclose(handle_pose[:3, :3], np.eye(3), atol=_TURNED)
            target = handle_pose.copy()
            target[:3, :3] = handle_pose[:3, :3] @ self._grabbed[number][:3, :3]
            self._targets[tips[number]] = target
        if phase == "end":
            self.holder = None
        self._output.steer(self._targets, tab, self.holder is not None)

    def release(self) -> None:
        """The handles ride again. One that is still held must be taken anew."""
        self._targets, self.holder = {}, None

    def balls(self) -> dict[str, Matrix]:
        """Where each tip's is, in the scene."""
        base = self._servo.base
        return {tip: (base @ each.pose)[:3, 3] for tip, each in zip(self._servo.robot.tips, self._handles, strict=True)}

    def update(self, selected: str | None, has_room: bool) -> None:
        """`has_room` says that the selected tip's arrows would cover no other ball."""
        if not self.are_usable:
            self._output.stop()
        if self._output.tab is None:
            self.release()
        way = self._output.way_round
        self._blocked.visible, self._blocked.position = way.stage is not Stage.NONE, way.target[:3, 3]
        show_lines(self._route, joined(way.points) if way.stage in (Stage.SHOWN, Stage.CONFIRMED) else None)
        if self.holder is None:  # an arrow must not vanish under the pointer
            self._has_room = has_room
        for tip, handle in zip(self._servo.robot.tips, self._handles, strict=True):
            handle.show(self.are_usable, tip == selected, self._has_room, not self._targets)
        if not self._targets:
            for handle, pose in zip(self._handles, self._servo.tip_poses(), strict=True):
                pose[:3, :3] = np.eye(3)
                handle.move(pose)
        elif not self._is_turned:
            self._turning.follow_tips(self._grabbed)
            for target, grabbed in zip(self._targets.values(), self._grabbed, strict=True):
                target[:3, :3] = grabbed[:3, :3]
