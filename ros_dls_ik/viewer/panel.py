"""The side panel: controls, and the figures of one tip."""

from collections.abc import Callable, Sequence
from typing import Any

import viser

from ..control.settings import METHODS
from ..control.status import Status
from . import palette, readout
from .servo_input import ServoInput

_REFRESH = 0.1  # s; text that changes faster cannot be read

Request = Callable[[str, Any, int], None]  # "pause", "home" or a setting; its value; the tab


class Panel:
    def __init__(self, gui: viser.GuiApi, servos: Sequence[ServoInput], on_request: Request | None) -> None:
        """Without `on_request` the controls only show the servo's values."""
        self._servos, self._on_request, self._due = servos, on_request, 0.0
        self._tips = {
            tip if len(servos) == 1 else f"{servo.name}: {tip}": (servo, tip)
            for servo in servos
            for tip in servo.robot.tips
        }
        self._histories = {label: readout.History() for label in self._tips}
        settings, watching = servos[0].settings, on_request is None
        gui.set_panel_label(", ".join(dict.fromkeys(servo.robot.name for servo in servos)))
        self._choice: Any = gui.add_dropdown("Tip", list(self._tips), visible=len(self._tips) > 1)
        self._status = gui.add_html("")
        self._plots = gui.add_html("")
        self._method: Any = gui.add_dropdown("Method", METHODS, initial_value=settings.method, disabled=watching)
        most = float(f"{min(max(4.0 * settings.threshold, 2.0 * settings.damping), 10.0):.2g}")
        self._damping: Any = gui.add_slider("Damping", 0.0, most, most / 200.0, settings.damping, disabled=watching)
        self._pause = gui.add_button("Pause", visible=not watching)
        home = gui.add_button("Home", color="gray", visible=not watching)
        if watching:
            gui.add_html(readout.note("Watching only. Start dls_viewer with commanding:=true to drive the arm."))
        self._complaint = gui.add_html("")
        self._joints = gui.add_html("")
        self._method.on_update(self._listener("method", lambda: self._method.value))
        self._damping.on_update(self._listener("damping", lambda: float(self._damping.value)))
        self._pause.on_click(self._listener("pause", lambda: self._pause.label == "Pause"))
        home.on_click(self._listener("home", lambda: None))

    def _listener(self, name: str, value: Callable[[], Any]) -> Callable:
        async def listen(event: viser.GuiEvent) -> None:
            # An event without a tab is `update` showing the servo's own value.
            if self._on_request is not None and event.client_id is not None:
                self._on_request(name, value(), event.client_id)

        return listen

    @property
    def selected(self) -> tuple[ServoInput, str]:
        return self._tips[self._label]

    @property
    def _label(self) -> str:
        return self._choice.value if self._choice.value in self._tips else next(iter(self._tips))

    def select(self, servo: ServoInput, tip: str) -> None:
        self._choice.value = next(label for label, choice in self._tips.items() if choice == (servo, tip))

    def record(self, now: float) -> None:
        for label, (servo, tip) in self._tips.items():
            self._histories[label].add(now, servo.feedback.get(tip))

    def update(self, now: float, complaint: str, is_tuning: bool) -> None:
        if now < self._due:
            return
        self._due, (servo, tip) = now + _REFRESH, self.selected
        feedback, settings = servo.feedback.get(tip), servo.settings
        self._status.content = readout.status(feedback)
        self._plots.content = self._histories[self._label].plots(now, settings.threshold, settings.damping)
        self._joints.content = readout.joints(servo.robot, servo.positions, feedback.limited_joints if feedback else ())
        self._complaint.content = readout.note(complaint, palette.FAULT)
        self._pause.label = "Resume" if feedback and Status.PAUSED in feedback.status_now else "Pause"
        if not is_tuning:
            self._damping.max = max(self._damping.max, settings.damping)
            for control, value in ((self._method, settings.method), (self._damping, settings.damping)):
                if control.value != value:
                    control.value = value
