"""The page as a whole: builds it for the servos that are known, and keeps it up to date."""

import functools
import time
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import viser

from ..errors import DlsError
from ..model.poses import Matrix
from ..ros.parameters import check_topic
from ..ros.process import Process
from . import palette, readout, stage, words
from .body import Body
from .commander import Commander
from .exhibits import Exhibits
from .following import Following
from .geometry import reach_of, size_of
from .marks import Marks
from .panel import Panel
from .parameters import ViewerParameters
from .replay import Replay
from .scene import SHADOWLESS
from .scene_input import ShapeInput
from .servo_input import ServoInput
from .surroundings import Surroundings
from .tabs import Tabs, Word
from .targets import Targets

# Settings whose change makes a new page.
_SHAPING = ("axes", "tip_axes", "axes_frame", "tool_offset", "floor", "locked_joints")
_COMPLAINT = 6.0  # s on show
_ROOM = 0.5  # of the arm's reach
_FAINT = SHADOWLESS | {"color": palette.BACKDROP, "opacity": 0.45}


def _reach_in_scene(servo: ServoInput) -> Matrix:
    """The points that its tips can get to. Round a mobile robot there is room to drag them further."""
    reach = reach_of(servo.robot, servo.positions, servo.tools)
    reach[:, 2] = np.maximum(reach[:, 2], servo.settings.floor)
    if servo.robot.mobile:
        reach[:, :2] += _ROOM * (reach[:, :2] - servo.positions[:2])
    return reach @ servo.base[:3, :3].T + servo.base[:3, 3]


class Page:
    """Tabs only queue events. `update` carries them out, and must run in the server's thread."""

    def __init__(self, process: Process, server: viser.ViserServer, parameters: ViewerParameters) -> None:
        self._process, self._server = process, server
        self._servos = [ServoInput(process, name) for name in parameters.servo]
        self._commander = Commander(process.node, self._servos, self._complain) if parameters.commanding else None
        topic = parameters.backdrop and check_topic(process.node, "backdrop", parameters.backdrop)
        self._backdrop = ShapeInput(process.node, topic) if topic else None
        self._events: deque[Callable[[], None]] = deque()
        self.tabs = Tabs(server, self._on_lost)
        self._now, self._complaint, self._complained_at = 0.0, "", 0.0
        self._built_for: list[Any] | None = None
        self._bodies: dict[str, tuple[Body, ServoInput]] = {}  # by URDF, each with the servo whose joints it shows
        self._drawings: dict[ServoInput, tuple[Marks, Surroundings]] = {}
        self._panel: Panel | None = None
        self._replay: Replay | None = None
        self._size = 0.0
        self._following = Following()
        self._aimed_with_states: bool | None = None  # None while the camera has not been aimed at these robots

    async def update(self) -> None:
        self._now = now = time.monotonic()
        for servo in self._servos:
            servo.take(now)
        try:
            if self._backdrop:
                self._backdrop.take()
        except DlsError as error:
            self._process.warn("backdrop", f"backdrop: {error}")
        self._build_if_needed()
        self._aim_if_needed()
        for _ in range(len(self._events)):
            self._events.popleft()()
        self.tabs.update(now, self._word())
        if self._commander:  # the clock is read again, as no target may be sent after a hold-up in this frame
            cameras = [client.camera for client in self._server.get_clients().values()]
            self._commander.update(time.monotonic(), self._panel.selected if self._panel else None, cameras)
        if self._panel:
            self._panel.record()
            self._follow(self._panel.selected[0])
            if self._server.get_clients():
                self._draw(self._panel)

    def stop(self, now: float) -> bool:
        """End the page's commands. True once that is done."""
        return self._commander is None or self._commander.stop(now)

    def _word(self) -> Word:
        commander, is_paused = self._commander, any(servo.is_paused for servo in self._servos)
        hints = [words.awaited(servo) for servo in self._servos if not servo.has_spoken]
        if self._panel:
            hints.append(words.hint(bool(commander), is_paused, bool(commander and commander.is_touring)))
        title = f"{self._panel.name} · ros_dls_ik" if self._panel else "ros_dls_ik"
        legend = words.legend(list(self._drawings), bool(commander), bool(self._backdrop)) if self._panel else []
        return Word(title, " ".join(hints), words.alarm(self._servos), legend)

    def _follow(self, selected: ServoInput) -> None:
        if selected.robot.mobile and not (self._commander and self._commander.is_dragging):
            self._following.update(self._now, selected, self._size)
            self._shift_scene()

    def _shift_scene(self) -> None:
        for servo in self._servos:
            servo.shift = self._following.shift

    def _draw(self, panel: Panel) -> None:
        selected, tip = panel.selected
        stage.fit_cameras(self._server)
        with self._server.atomic():
            for body, servo in self._bodies.values():
                body.update(servo.positions, servo.shift)
            for servo, (marks, surroundings) in self._drawings.items():
                marks.update(tip if servo is selected else None)
                surroundings.update()
            if self._backdrop:
                self._faint.show(self._backdrop.shapes)
            if self._replay:
                self._replay.update(self._now, selected, tip)
        panel.update(self._now, self._complaint if self._now - self._complained_at < _COMPLAINT else "", self._replay)

    def _build_if_needed(self) -> None:
        known = [servo for servo in self._servos if servo.is_known]
        shape = [(s.robot, *(getattr(s.settings, name) for name in _SHAPING)) for s in known]
        if shape == self._built_for:
            return
        is_new_robot = [entry[0] for entry in shape] != [entry[0] for entry in self._built_for or []]
        self._built_for, gui, scene = shape, self._server.gui, self._server.scene
        if self._commander:
            self._commander.targets.clear()
            self._commander.stop(self._now)
        self._bodies, self._drawings, self._panel, self._replay = {}, {}, None, None
        self._events.clear()  # they are about the old page
        scene.reset()
        gui.reset()
        gui.configure_theme(control_layout="fixed", show_logo=False, show_share_button=False)
        if not known:  # viser fills an empty panel with its own settings
            gui.set_panel_label("ros_dls_ik")
            gui.add_html(readout.note("The robot and its controls appear once the servo runs.", palette.QUIET))
            return
        paths, size = {f"/servo{n}": servo for n, servo in enumerate(known)}, max(size_of(s.robot) for s in known)
        for path, servo in paths.items():
            self._add_servo(servo, path)
        self._size, points = size, np.r_[self._links(), self._reach()]
        floors = {path: servo.settings.floor for path, servo in paths.items()}
        self._faint = Exhibits(scene, "/servo0/backdrop", lambda _: _FAINT)
        stage.add_ground(scene, floors, points, size, any(servo.robot.mobile for servo in known))
        self._panel = Panel(gui, known, self._commander, self._queued(self._on_request))
        if is_new_robot:
            self._aimed_with_states = None
            self._process.log.info(f"showing {', '.join(repr(servo.robot) for servo in known)}")

    def _aim_if_needed(self) -> None:
        """At new robots, and once more when their joint states say how they stand."""
        has_states = all(servo.has_states for servo in self._drawings)
        if self._drawings and self._aimed_with_states not in (True, has_states):
            self._aimed_with_states = has_states
            self._following.centre(next(iter(self._drawings)))
            self._shift_scene()
            tips = np.array([(servo.base @ pose)[:3, 3] for servo in self._drawings for pose in servo.tip_poses()])
            is_mobile = any(servo.robot.mobile for servo in self._drawings)
            stage.aim_camera(self._server, *stage.framing(self._links(), tips, self._reach(), self._size, is_mobile))
            if has_states:
                self._process.log.info("the joint states have come")

    def _links(self) -> Matrix:
        """Their places in the scene."""
        poses = (pose for body, servo in self._bodies.values() for pose in body.poses(servo.positions))
        return np.array([pose[:3, 3] for pose in poses]) + self._following.shift

    def _reach(self) -> Matrix:
        return np.concatenate([_reach_in_scene(servo) for servo in self._drawings])

    def _add_servo(self, servo: ServoInput, path: str) -> None:
        scene, robot, size = self._server.scene, servo.robot, size_of(servo.robot)
        if (urdf := robot.model.description.text) not in self._bodies:
            self._bodies[urdf] = Body(scene, f"/robot{len(self._bodies)}", robot, self._process.log.warning), servo
        self._drawings[servo] = Marks(scene, path, servo, size), Surroundings(scene, path, servo, size)
        if commander := self._commander:
            on_drag = self._queued(functools.partial(self._on_drag, servo))
            commander.targets[servo] = Targets(scene, path, servo, commander.outputs[servo], size, on_drag)

    def _queued(self, action: Callable[..., None]) -> Callable[..., None]:
        """An event's last argument is its tab. Of one that was held up on the way, only a pause is still wanted."""

        def queue(*event: Any) -> None:
            if self.tabs.is_in_touch(event[-1]) or event[:2] == ("pause", True):
                self._events.append(functools.partial(action, *event))

        return queue

    def _complain(self, text: str) -> None:
        self._complaint, self._complained_at = text, self._now
        self._process.warn(text, text)

    def _on_drag(self, servo: ServoInput, number: int, phase: str, pose: Matrix, tab: int) -> None:
        if phase == "end on":
            self._complain("That arrow points at you, so it is ignored: turn the view, or drag the ball")
        elif self._commander and self._panel:
            if phase == "start":
                self._panel.select(servo, servo.robot.tips[number])
            self._commander.drag(servo, number, phase, pose, tab)

    def _on_request(self, name: str, value: Any, tab: int) -> None:
        if self._panel is None:
            return
        if name == "compare":
            if self._replay:
                self._replay.remove()
            self._replay = Replay(self._server.scene, *self._panel.selected) if value else None
        elif self._commander and name == "round":
            self._commander.go_round(self._panel.selected[0], value, tab)
        elif self._commander:
            self._commander.request(name, value, tab)

    def _on_lost(self, tab: int) -> None:
        if self._commander:
            self._commander.lose(tab)
