"""The side panel: the controls, and the figures of one tip."""

from collections.abc import Sequence
from typing import Any

import viser

from . import palette, plots, readout
from .commander import Commander
from .controls import Controls, Request
from .replay import Replay
from .servo_input import ServoInput

_REFRESH = 0.1  # s; text that changes faster cannot be read


class Panel:
    def __init__(
        self, gui: viser.GuiApi, servos: Sequence[ServoInput], commander: Commander | None, on_request: Request
    ) -> None:
        self._tips = {
            tip if len(servos) == 1 else f"{servo.name}: {tip}": (servo, tip)
            for servo in servos
            for tip in servo.robot.tips
        }
        self._histories = {label: plots.History() for label in self._tips}
        self._due = 0.0
        self.name = ", ".join(dict.fromkeys(servo.robot.name for servo in servos))
        gui.set_panel_label(self.name)
        self.controls = Controls(gui, servos, commander, on_request)
        self._choice: Any = gui.add_dropdown("Tip", list(self._tips), visible=len(self._tips) > 1)
        self._complaint, self._comparison, self._status, self._figures, self._plots, self._joints = (
            gui.add_html("") for _ in range(6)
        )

    @property
    def selected(self) -> tuple[ServoInput, str]:
        return self._tips[self._label]

    @property
    def _label(self) -> str:
        return self._choice.value if self._choice.value in self._tips else next(iter(self._tips))

    def select(self, servo: ServoInput, tip: str) -> None:
        self._choice.value = next(label for label, choice in self._tips.items() if choice == (servo, tip))

    def record(self) -> None:
        for label, (servo, tip) in self._tips.items():
            self._histories[label].add(servo.reported_at, servo.feedback.get(tip))

    def update(self, now: float, complaint: str, replay: Replay | None) -> None:
        if now < self._due:
            return
        self._due, (servo, tip) = now + _REFRESH, self.selected
        feedback, settings = servo.feedback.get(tip), servo.settings
        controlled = servo.controlled[servo.robot.tips.index(tip)]
        self.controls.update(servo, replay is not None)
        self._complaint.content = readout.note("" if complaint == self.controls.remark else complaint, palette.FAULT)
        self._comparison.content = replay.html() if replay else ""
        self._status.content = readout.status(servo, tip, now)
        self._figures.content = readout.figures(feedback, controlled, settings.robot_lag < 0) if feedback else ""
        self._plots.content = self._histories[self._label].plots(now, settings)
        limited = feedback.limited_joints if feedback else ()
        self._joints.content = readout.joints(servo.robot, servo.positions, limited) if servo.has_states else ""
