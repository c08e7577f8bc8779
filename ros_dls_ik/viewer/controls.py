"""The panel's buttons and settings. They show the chosen servo's state, and all but a route's act on every servo."""

from collections.abc import Callable, Sequence
from typing import Any

import viser

from ..control.settings import METHODS
from . import palette, readout
from .commander import Commander
from .servo_input import ServoInput
from .way_round import Stage, WayRound

# Takes "pause", "home", "tour", "round", "compare" or the name of a setting; its value; and the tab.
Request = Callable[[str, Any, int], None]

_STAGES = {
    Stage.ASKED: "Looking for a route.",
    Stage.SHOWN: "The yellow line is the tool's route. The rest of the arm may swing wide of it.",
    Stage.CONFIRMED: "Checking the route.",
    Stage.FOLLOWED: "Following the route.",
}
_DAMPED_METHODS = ("adaptive", "fixed")
_MOST_DAMPING = 4.0  # times the threshold


def _number(text: str) -> float | str:
    """Anything else stays text, to be refused by name."""
    try:
        return float(text)
    except ValueError:
        return text


class Controls:
    """Without a `commander` they only show the servo's values."""

    def __init__(
        self, gui: viser.GuiApi, servos: Sequence[ServoInput], commander: Commander | None, on_request: Request
    ) -> None:
        self._servos, self._commander, self._on_request = servos, commander, on_request
        # Opposites are two buttons, as a label may change while a click on it is under way.
        self._pause, self._resume = (gui.add_button(label, visible=False) for label in ("Pause", "Resume"))
        self._home = gui.add_button("Home", color="gray", visible=bool(commander))
        self._start, self._stop = (
            gui.add_button(f"{verb} the tour", color="gray", visible=False) for verb in ("Start", "Stop")
        )
        # Each keeps its place, so that a double click on one cannot land on the next.
        self._show, self._follow = (gui.add_button(label, visible=False) for label in ("Go round", "Follow this route"))
        self._cancel = gui.add_button("Cancel", color="gray", visible=False)
        self._note, self.remark = gui.add_html(""), ""
        self._compare = gui.add_button("Compare methods", color="gray")
        settings = servos[0].settings
        self._method: Any = gui.add_dropdown("Method", METHODS, initial_value=settings.method, disabled=True)
        self._most = float(f"{min(max(_MOST_DAMPING * settings.threshold, 2.0 * settings.damping), 10.0):.2g}")
        self._box: Any = gui.add_text("Damping", "", disabled=True)  # `page.js` holds its text back until it is entered
        self._slider: Any = gui.add_slider("", 0.0, self._most, self._most / 200, settings.damping, visible=False)
        self._pause.on_click(self._listener("pause", lambda: True))
        self._resume.on_click(self._listener("pause", lambda: False))
        self._home.on_click(self._listener("home", lambda: None))
        self._start.on_click(self._listener("tour", lambda: True))
        self._stop.on_click(self._listener("tour", lambda: False))
        self._show.on_click(self._listener("round", lambda: "show"))
        self._follow.on_click(self._listener("round", lambda: "follow"))
        self._cancel.on_click(self._listener("round", lambda: "cancel"))
        self._compare.on_click(self._listener("compare", lambda: self._compare.label == "Compare methods"))
        self._method.on_update(self._listener("method", lambda: self._method.value))
        self._box.on_update(self._listener("damping", lambda: _number(self._box.value)))
        self._slider.on_update(self._listener("damping", lambda: float(self._slider.value)))

    def _listener(self, name: str, value: Callable[[], Any]) -> Callable:
        async def listen(event: viser.GuiEvent) -> None:
            # An event without a tab is `update` showing the servo's own value.
            if event.client_id is not None:
                self._on_request(name, value(), event.client_id)

        return listen

    def update(self, chosen: ServoInput, is_comparing: bool) -> None:
        commander, settings = self._commander, chosen.settings
        living = [servo for servo in self._servos if not servo.is_silent]
        is_paused = bool(living) and all(servo.is_paused for servo in living)
        self._compare.label = "Close comparison" if is_comparing else "Compare methods"
        if commander:
            self._pause.visible, self._resume.visible = not is_paused, is_paused
            self._pause.disabled = all(servo.has_ended for servo in self._servos)  # a silent one may yet hear it
            self._home.disabled = is_paused or not any(servo.robot.model.given_home is not None for servo in living)
            self._start.visible, self._stop.visible = (
                commander.has_tour and not commander.is_touring,
                commander.is_touring,
            )
            self._start.disabled = self._stop.disabled = is_paused or not living
            self._show_way_round(commander.outputs[chosen].way_round)
        self._method.disabled = not commander or chosen.is_silent
        self._box.disabled = self._method.disabled or settings.method not in _DAMPED_METHODS
        self._slider.visible = not self._box.disabled
        shown: list[tuple[Any, Any]] = [(self._box, f"{settings.damping:.10g}")]
        if not (commander and commander.is_tuning):  # or the slider would jump back under the pointer
            self._slider.max = max(self._most, settings.damping)
            shown += [(self._method, settings.method), (self._slider, settings.damping)]
        for control, value in shown:
            if control.value != value:
                control.value = value

    def _show_way_round(self, way: WayRound) -> None:
        self._show.visible = self._follow.visible = self._cancel.visible = way.stage is not Stage.NONE
        self._show.disabled, self._follow.disabled = way.stage is not Stage.OFFERED, way.stage is not Stage.SHOWN
        self.remark = way.remark if way.stage is Stage.OFFERED else _STAGES.get(way.stage, "")
        self._note.content = readout.note(self.remark, palette.TOOL)
