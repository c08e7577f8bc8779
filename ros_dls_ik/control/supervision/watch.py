"""What a watchdog decides. `lease.py` is the servo's side; neither knows ROS or reads a clock.

A servo sends pulses, and the watchdog answers. One that falls silent is *held*: it may not move again until it has
*yielded*, which is to drop its command and take the arm to be at rest. Every message repeats the whole state, so any
of them may be lost.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from .timeouts import Deadlines

REPEATED = 0.5  # s for which the stop is sent


class Pulse(NamedTuple):
    servo: str  # the process, as two may have one name
    is_moving: bool
    has_yielded: bool
    place: list[float] | None = None  # while it moves the arm by positions: where the last message leaves it


class Answer(NamedTuple):
    silence: float  # s since the watchdog heard this servo
    is_held: bool
    place: list[float] | None  # from a hold until the servo has seen its end: the positions to stay at, if any
    has_reader: bool  # of its stop. Each process finds the controller by itself, up to seconds apart
    predecessor: str = ""  # the servo that ran before this one, if the watchdog has its memory
    has_base_reader: bool = False  # as `has_reader`, for a mobile base


@dataclass
class Watched:
    topic: str  # of its commands
    deadlines: Deadlines
    heard_at: float
    is_moving: bool = False
    is_held: bool = False
    needs_place: bool = False


class Watch:
    def __init__(self) -> None:
        self.servos: dict[str, Watched] = {}
        self.places: dict[str, list[float] | None] = {}  # by topic. A reading could be wrong, and sags
        self._stops: dict[str, tuple[float, float]] = {}  # by topic: from when, and until when
        self._judged_at = -math.inf

    def hear(self, pulse: Pulse, topic: str, deadlines: Deadlines, now: float) -> None:
        servo = self.servos.setdefault(pulse.servo, Watched(topic, deadlines, now))
        servo.topic, servo.heard_at, servo.is_moving = topic, now, pulse.is_moving
        if pulse.is_moving and topic not in self._stops:
            self.places[topic] = pulse.place
        if pulse.has_yielded and topic not in self._stops:
            servo.is_held = False
        servo.needs_place &= servo.is_held or pulse.has_yielded

    def judge(self, now: float) -> None:
        for topic, (start, end) in list(self._stops.items()):
            if self._judged_at < start:  # not sent yet, so a stall of the watchdog's own must not use it up
                self._stops[topic] = (start, now + REPEATED)
            elif now >= end:
                del self._stops[topic]
        self._judged_at = now
        silent = {name for name, each in self.servos.items() if now - each.heard_at > each.deadlines.stall_timeout}
        for name, servo in self.servos.items():
            if name in silent and servo.is_moving:
                self._stops[servo.topic] = (servo.heard_at + servo.deadlines.stop_after, now + REPEATED)
                servo.is_moving = False
        for name, servo in self.servos.items():
            # A healthy servo on a stopped output is held too, or it would fight the stop.
            if not servo.is_held and (name in silent or servo.topic in self._stops):
                servo.is_held = servo.needs_place = True

    def is_stopping(self, topic: str, now: float) -> bool:
        return now >= self._stops.get(topic, (math.inf,))[0]

    @property
    def is_needed(self) -> bool:
        return bool(self._stops) or any(servo.is_moving for servo in self.servos.values())
