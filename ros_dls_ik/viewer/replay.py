"""The comparison of the methods, played by a ghost of the robot. The real arm is not commanded."""

import threading
from concurrent.futures import Future

import numpy as np
import viser

from ..apps.comparison import DURATION, Comparison, compare_methods
from ..errors import DlsError
from . import palette, plots, readout
from .body import Body
from .geometry import on_the_spot
from .servo_input import ServoInput

_TURN = DURATION + 0.5  # s for each method, with a rest at its end


def _subject(servo: ServoInput, tip: str) -> tuple:
    """All that a comparison depends on."""
    return servo, tip, servo.settings.damping, servo.settings.threshold, servo.settings.rotation_weight


class Replay:
    def __init__(self, scene: viser.SceneApi, servo: ServoInput, tip: str) -> None:
        self._scene, self._servo, self._method = scene, servo, ""
        self._ghost = self._new_ghost()
        self._begin(tip)

    def _new_ghost(self) -> Body:
        return Body(self._scene, "/ghost", self._servo.robot, lambda _: None, is_ghost=True)

    def _begin(self, tip: str) -> None:
        self._subject, self._started_at = _subject(self._servo, tip), 0.0
        self._result: Future[Comparison] = Future()
        self._played: dict[str, int] = {}
        robot, settings = self._servo.robot, self._servo.settings

        def compute() -> None:
            try:
                self._result.set_result(compare_methods(robot, tip, settings))
            except DlsError as error:
                self._result.set_exception(error)

        threading.Thread(target=compute, name="comparison", daemon=True).start()

    def update(self, now: float, servo: ServoInput, tip: str) -> None:
        """It begins again for another tip or other settings, but works out one comparison at a time."""
        if self._result.done() and self._subject != _subject(servo, tip):
            if servo is not self._servo:
                self._ghost.remove()
                self._servo, self._method = servo, ""
                self._ghost = self._new_ghost()
            self._begin(tip)
        if not self._result.done() or self._result.exception():
            self._ghost.hide()
            return
        runs, self._started_at = self._result.result().runs, self._started_at or now
        seconds = now - self._started_at - _TURN * np.arange(len(runs))
        self._played = {
            method: int(np.searchsorted(run.times, into, side="right"))
            for (method, run), into in zip(runs.items(), seconds, strict=True)
            if into >= 0.0
        }
        if seconds[-1] > _TURN:
            self._ghost.hide()
            return
        method, steps = list(self._played.items())[-1]
        if method != self._method:
            self._method = method
            self._ghost.paint(palette.METHODS[method])
        q = on_the_spot(self._servo.robot, runs[method].q[steps - 1], self._servo.positions)
        self._ghost.update(np.concatenate([q, self._servo.positions[len(q) :]]), self._servo.shift)

    def html(self) -> str:
        if self._played:
            return plots.side_by_side(self._result.result(), self._played)
        if self._result.done() and (error := self._result.exception()):
            return readout.note(f"No comparison: {error}", palette.FAULT)
        return readout.note("Working out the comparison...", palette.QUIET)

    def remove(self) -> None:
        self._ghost.remove()
