"""The page as a whole: builds it for the servos that are known, and carries out what its tabs ask."""

import functools
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import viser
from std_msgs.msg import Empty

from ..model.poses import Matrix
from ..ros.handles import RELIABLE
from ..ros.process import Process
from . import palette, readout
from .panel import Panel
from .parameters import ViewerParameters
from .scene import Body, Marks, base_in_root
from .servo_input import ServoInput
from .servo_output import ServoOutput
from .stage import BACKDROP, add_ground, aim_camera
from .targets import Targets

_HANDOVER = 0.5  # s for a program that listens to `operator_active` to fall silent, as its commands would end homing
_SHAPING = ("axes", "tip_axes", "axes_frame", "tool_offset", "floor")  # settings whose change makes a new page
_COMPLAINT = 6.0  # s on show


class Page:
    """Tabs only queue events. `update` carries them out, and must run in the server's thread."""

    def __init__(self, process: Process, server: viser.ViserServer, parameters: ViewerParameters) -> None:
        self._process, self._server, node = process, server, process.node
        self._servos = [ServoInput(process, name) for name in parameters.servo]
        self._outputs: dict[ServoInput, ServoOutput] = {}
        if parameters.commanding:
            self._outputs = {servo: ServoOutput(node, servo, self._complain) for servo in self._servos}
            self._active = node.create_publisher(Empty, "operator_active", RELIABLE)
        self._events: deque[Callable[[], None]] = deque()
        self._now, self._complaint, self._complained_at = 0.0, "", 0.0
        self._built_for: list[Any] | None = None
        self._bodies: dict[str, Body] = {}  # by URDF
        self._marks: dict[ServoInput, Marks] = {}
        self._targets: dict[ServoInput, Targets] = {}
        self._panel: Panel | None = None

        @server.on_client_disconnect
        async def _(client: viser.ClientHandle) -> None:
            self._events.append(functools.partial(self._on_closed, client.client_id))

    def update(self, now: float) -> None:
        self._now = now
        for servo in self._servos:
            servo.take(now)
        self._build_if_needed()
        for _ in range(len(self._events)):
            self._events.popleft()()
        for targets in self._targets.values():
            targets.update(now)
        for output in self._outputs.values():
            output.update(now)
        if self._panel:
            self._panel.record(now)
            if self._server.get_clients():
                self._draw(self._panel)

    def stop(self, now: float) -> bool:
        """End the page's commands. True once that is done."""
        for output in self._outputs.values():
            output.stop()
            output.update(now)
        return not any(output.is_stopping for output in self._outputs.values())

    def _draw(self, panel: Panel) -> None:
        selected, tip = panel.selected
        with self._server.atomic():
            for body in self._bodies.values():
                body.update()
            for servo, marks in self._marks.items():
                marks.update(tip if servo is selected else None)
        complaint = self._complaint if self._now - self._complained_at < _COMPLAINT else ""
        panel.update(self._now, complaint, any(output.is_tuning(self._now) for output in self._outputs.values()))

    def _build_if_needed(self) -> None:
        known = [servo for servo in self._servos if servo.is_known]
        shape = [(s.robot, *(getattr(s.settings, name) for name in _SHAPING)) for s in known]
        if shape == self._built_for:
            return
        is_new_robot = [entry[0] for entry in shape] != [entry[0] for entry in self._built_for or []]
        self._built_for, gui, scene = shape, self._server.gui, self._server.scene
        for output in self._outputs.values():
            output.stop()
        self._bodies, self._marks, self._targets, self._panel = {}, {}, {}, None
        scene.reset()
        gui.reset()
        gui.configure_theme(control_layout="fixed", show_logo=False, show_share_button=False)
        gui.add_html(readout.STYLE + BACKDROP)
        if missing := [servo.name for servo in self._servos if not servo.is_known]:
            gui.add_html(readout.note(f"Waiting for {', '.join(missing)}", palette.WARNING))
        if not known:
            return
        paths = {f"/servo{number}": servo for number, servo in enumerate(known)}
        for path, servo in paths.items():
            self._add_servo(servo, path)
        size = max(marks.size for marks in self._marks.values())
        poses = [pose for body in self._bodies.values() for pose in body.poses()]
        poses += [base_in_root(servo) @ pose for servo in known for pose in servo.tip_poses()]
        points = np.array(poses)[:, :3, 3]
        add_ground(scene, {path: servo.settings.floor for path, servo in paths.items()}, points, size)
        self._panel = Panel(gui, known, self._queued(self._on_request) if self._outputs else None)
        if is_new_robot:
            aim_camera(self._server, points, size)
            self._process.log.info(f"showing {', '.join(repr(servo.robot) for servo in known)}")

    def _add_servo(self, servo: ServoInput, path: str) -> None:
        scene, urdf = self._server.scene, servo.robot.model.description.text
        if urdf not in self._bodies:
            self._bodies[urdf] = Body(scene, f"/robot{len(self._bodies)}", servo, self._process.log.warning)
        self._marks[servo] = marks = Marks(scene, path, servo)
        if self._outputs:
            on_drag = self._queued(functools.partial(self._on_drag, servo, self._built_for))
            self._targets[servo] = Targets(scene, path, servo, self._outputs[servo], marks.size, on_drag)

    def _queued(self, action: Callable[..., None]) -> Callable[..., None]:
        return lambda *arguments: self._events.append(functools.partial(action, *arguments))

    def _complain(self, text: str) -> None:
        self._complaint, self._complained_at = text, self._now
        self._process.warn(text, text)

    def _on_drag(self, servo: ServoInput, built_for: Any, number: int, phase: str, pose: Matrix, tab: int) -> None:
        if built_for is not self._built_for or self._panel is None:
            return  # the handle belonged to an earlier page
        if phase == "start":
            self._active.publish(Empty())
            self._panel.select(servo, servo.robot.tips[number])
        self._targets[servo].drag(number, phase, pose, tab)

    def _on_request(self, name: str, value: Any, tab: int) -> None:
        if name in ("home", "pause"):
            self._active.publish(Empty())
        for servo, targets in self._targets.items():
            output = self._outputs[servo]
            if name == "home":
                targets.release()
                output.go_home(tab, self._now + (_HANDOVER if self._active.get_subscription_count() else 0.0))
            elif name == "pause":
                targets.release()
                output.pause(value, self._now)
            else:
                output.tune(name, value)

    def _on_closed(self, tab: int) -> None:
        for targets in self._targets.values():
            targets.release(tab)
        for output in self._outputs.values():
            if output.tab == tab:
                output.stop()
