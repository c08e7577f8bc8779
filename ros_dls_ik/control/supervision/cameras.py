"""The cameras of a running servo. Their clouds are filtered elsewhere, so this tells how things stood at a stamp,
places what comes back, and holds the arm for a camera that is refused or silent.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...errors import DlsError, brief
from ...kernel.status import COLLISION
from ...model.collision import Carried, CollisionModel
from ...model.shapes import Index, Shape
from ...model.solids import Form
from ..camera.parts import Moment, Part, part_of_obstacle, parts_of_robot
from ..camera.settings import CloudSettings
from ..servo import Servo
from .orders import Orders
from .stamps import Clock

PREFIX = "points/"  # of a cloud's name, before its frame
_WAY_OUT = "Send good clouds in that frame, or call the service ~/forget_cameras to go on without them"
_NAMED = 3  # cameras in a message


def name_of(frame: str, base: str) -> str:
    """Of the camera whose clouds are in this frame."""
    return frame.removeprefix("/") or base


# From the reader of clouds.
class Started(NamedTuple):
    """It knows nothing yet."""


class Subscribed(NamedTuple):
    """It has found its first publisher."""


class Question(NamedTuple):
    camera: str
    frame: str  # as the cloud has it
    stamp: int  # ns


class Seen(NamedTuple):
    camera: str
    shapes: dict[str, Shape]
    skipped: int  # clouds since the last


class Refused(NamedTuple):
    camera: str
    why: str


# To it.
class Answer(NamedTuple):
    camera: str
    moment: Moment | None  # None if that cannot be told yet
    settings: CloudSettings


class Own(NamedTuple):
    parts: list[Part]


class Known(NamedTuple):
    """The load, and the obstacles that may be touched."""

    parts: list[Part]
    unchanged: set[str]  # those whose form is left out, as it is large and was sent before


class Recall(NamedTuple):
    """What a reader that has ended last saw."""

    camera: str
    cloud: Index


class Forget(NamedTuple):
    camera: str


@dataclass
class _Camera:
    heard_at: float = -math.inf  # when its last cloud was placed
    refusal: str = ""
    is_being_read: bool = False  # its first cloud
    shapes: dict[str, Shape] = field(default_factory=dict)


class Cameras:
    """The `needed` ones hold the arm from the start. `doubted` are those that do. `used` and `skipped` count clouds."""

    def __init__(
        self, servo: Servo, orders: Orders, clock: Clock, needed: Sequence[str], send: Callable[[Any], None]
    ) -> None:
        self._base, self._guard, self._orders, self._clock = servo.robot.base, servo.core.guarded(), orders, clock
        self._servo, self._send = servo, send
        self._cameras = {name: _Camera() for name in needed}
        self._model: CollisionModel | None = None  # as last sent, as is the next
        self._known: dict[str, Any] = {}
        self.doubted: list[str] = []
        self.used = self.skipped = 0

    @property
    def is_reading_first(self) -> bool:
        """Whether a camera's first cloud has come, and is neither placed nor refused yet."""
        return any(camera.is_being_read and not camera.refusal for camera in self._cameras.values())

    @property
    def may_take_ground_for_obstacle(self) -> bool:
        """Whether a cloud holds a mobile base, and no floor tells which of its points are the ground."""
        core, model = self._servo.core, self._servo.robot.model
        if not (model.mobile and core.arm.status & COLLISION) or math.isfinite(core.settings.floor):
            return False
        link, other = core.nearest_pair() or ("", "")
        attachment = model.kinematics.attachments.get(link)
        return other.startswith(PREFIX) and attachment is not None and self._guard.model.only_rolls(attachment[0])

    def hear(self, message: Started | Question | Seen | Refused, settings: CloudSettings) -> None:
        if isinstance(message, Started):
            self._model, self._known = None, {}
            for name, camera in self._cameras.items():
                if (shape := camera.shapes.get(PREFIX + name)) and shape.index:
                    self._send(Recall(name, shape.index))
            return
        camera = self._cameras.setdefault(message.camera, _Camera(self._clock.now, is_being_read=True))
        if isinstance(message, Refused):
            camera.refusal = message.why
        elif isinstance(message, Seen):
            self._place(message.camera, message.shapes)
            camera.is_being_read = False
            camera.heard_at, camera.refusal, camera.shapes = self._clock.now, "", message.shapes
            self.used, self.skipped = self.used + 1, self.skipped + message.skipped
        else:
            try:
                moment = self._orders.moment_at(message.frame, message.stamp)
            except DlsError as error:
                moment, camera.refusal = None, str(error)
            self._send_parts()
            self._send(Answer(message.camera, moment, settings))

    def review(self) -> str:
        """Why the arm must hold, and the way out; or nothing."""
        now, timeout = self._clock.now, self._orders.timeouts.cloud_timeout
        doubts = {}
        for name, camera in self._cameras.items():
            camera.heard_at = min(camera.heard_at, now)  # the clock may have been set back
            if camera.refusal:
                doubts[name] = f"refused the cloud of {brief(name)} ({camera.refusal})"
            elif camera.heard_at == -math.inf:
                doubts[name] = f"waiting for the first cloud of {brief(name)}"
            elif now - camera.heard_at > timeout:
                doubts[name] = (
                    f"the camera {brief(name)} is silent for over {timeout:g} s, or its clouds do not get through"
                )
        self.doubted = list(doubts)
        more = f"; and {len(doubts) - _NAMED} more" if len(doubts) > _NAMED else ""
        return f"{'; '.join(list(doubts.values())[:_NAMED])}{more}. {_WAY_OUT}" if doubts else ""

    def forget(self, names: Sequence[str]) -> None:
        """With all that they saw. One that sends again is back."""
        for name in names:
            if self._cameras.pop(name, None):
                self._place(name, {})
                self._send(Forget(name))

    def _place(self, camera: str, shapes: dict[str, Shape]) -> None:
        """A cloud's moving part goes by the cloud's name, so that the same contacts are allowed."""
        source = PREFIX + camera
        self._guard.place({key: self._guard.model.solid_for(source, shape) for key, shape in shapes.items()}, source)

    def _send_parts(self) -> None:
        guard = self._guard
        if guard.model is not self._model:
            self._model = guard.model
            self._send(Own(parts_of_robot(guard.model)))
        named = {name for pair in guard.allowed for name in pair if not name.startswith(PREFIX)}
        known = {key: each for key, each in guard.obstacles.items() if isinstance(each, Carried) or each.name in named}
        if known.keys() != self._known.keys() or any(each is not self._known[name] for name, each in known.items()):
            before = {key: part_of_obstacle(key, each, self._base).form.index for key, each in self._known.items()}
            parts, self._known = [part_of_obstacle(key, each, self._base) for key, each in known.items()], known
            old = {part.name for part in parts if part.form.index and part.form.index is before.get(part.name)}
            self._send(Known([part._replace(form=Form("")) if part.name in old else part for part in parts], old))
