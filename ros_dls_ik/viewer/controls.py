"""The panel's buttons and settings. They act on every servo, and show the state of the chosen one."""

from collections.abc import Callable, Sequence
from typing import Any

import viser

from ..control.settings import METHODS
from .commander import Commander
from .servo_input import ServoInput

Request = Callable[[str, Any, int], None]  # "pause", "home", "tour", "compare" or a setting; its value; the tab

_DAMPED_METHODS = ("adaptive", "fixed")
_MOST_DAMPING = 4.0  # times the threshold


class Controls:
    """Without a `commander` they only show the servo's values."""

    def __init__(
        self, gui: viser.GuiApi, servos: Sequence[ServoInput], commander: Commander | None, on_request: Request
    ) -> None:
        self._servos, self._commander, self._on_request = servos, commander, on_request
        self._pause = gui.add_button("Pause", visible=bool(commander))
        self._home = gui.add_button("Home", color="gray", visible=bool(commander))
        self._tour = gui.add_button("Start the tour", color="gray", visible=False)
        self._compare = gui.add_button("Compare methods", color="gray")
        settings = servos[0].settings
        self._method: Any = gui.add_dropdown("Method", METHODS, initial_value=settings.method, disabled=True)
        self._most = float(f"{min(max(_MOST_DAMPING * settings.threshold, 2.0 * settings.damping), 10.0):.2g}")
        self._damping: Any = gui.add_slider(
            "Damping", 0.0, self._most, self._most / 200, settings.damping, visible=False
        )
        # A disabled slider's box can still be typed in, so this stands in for it.
        self._fixed_damping: Any = gui.add_number("Damping", settings.damping, step=1e-4, disabled=True)
        self._pause.on_click(self._listener("pause", lambda: self._pause.label == "Pause"))
        self._home.on_click(self._listener("home", lambda: None))
        self._tour.on_click(self._listener("tour", lambda: self._tour.label == "Start the tour"))
        self._compare.on_click(self._listener("compare", lambda: self._compare.label == "Compare methods"))
        self._method.on_update(self._listener("method", lambda: self._method.value))
        self._damping.on_update(self._listener("damping", lambda: float(self._damping.value)))

    def _listener(self, name: str, value: Callable[[], Any]) -> Callable:
        async def listen(event: viser.GuiEvent) -> None:
            # An event without a tab is `update` showing the servo's own value.
            if event.client_id is not None:
                self._on_request(name, value(), event.client_id)

        return listen

    def refusal(self, name: str, value: Any) -> str:
        """The slider's box sends whatever is typed."""
        if name == "damping" and not 0.0 <= value <= self._damping.max:
            return f"Damping must be between 0 and {self._damping.max:g} here; it stays as it was"
        return ""

    def update(self, chosen: ServoInput, is_comparing: bool) -> None:
        commander, settings = self._commander, chosen.settings
        living = [servo for servo in self._servos if not servo.is_silent]
        is_paused = bool(living) and all(servo.is_paused for servo in living)
        self._compare.label = "Close comparison" if is_comparing else "Compare methods"
        # A silent servo may yet hear a pause.
        self._pause.label = "Resume" if is_paused else "Pause"
        self._pause.disabled = all(servo.has_ended for servo in self._servos)
        self._home.disabled = is_paused or not any(servo.robot.model.given_home is not None for servo in living)
        if commander:
            self._tour.visible, self._tour.disabled = commander.has_tour, is_paused or not living
            self._tour.label = "Stop the tour" if commander.is_touring else "Start the tour"
        self._method.disabled = not commander or chosen.is_silent
        self._damping.visible = not self._method.disabled and settings.method in _DAMPED_METHODS
        self._fixed_damping.visible = not self._damping.visible
        if not (commander and commander.is_tuning):
            self._damping.max = max(self._most, settings.damping)
            for control, value in (
                (self._method, settings.method),
                (self._damping, settings.damping),
                (self._fixed_damping, settings.damping),
            ):
                if control.value != value:
                    control.value = value
