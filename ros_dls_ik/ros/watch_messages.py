"""`~/pulse` and `~/watchdog`: what a servo and its watchdog tell each other, as JSON in a String.

Both are best effort. A reliable reader would hold back the newest message until a lost one had been sent again.
`~/memory` and `~/last_memory` are latched: a servo's instance, and text that the watchdog only keeps.
"""

import json
import math
from collections.abc import Mapping
from typing import Any

from rclpy.serialization import serialize_message
from std_msgs.msg import String

from ..control.supervision.watch import Answer, Pulse
from ..errors import CommandError
from . import wire


def _write(value: object) -> bytes:
    return serialize_message(String(data=json.dumps(value)))


def _read_place(place: Any) -> list[float] | None:
    positions = [*map(float, place or ())]
    if not math.isfinite(sum(positions)):
        raise ValueError(place)
    return positions or None


def write_pulse(pulse: Pulse) -> bytes:
    return _write(pulse)


def read_pulse(data: bytes) -> Pulse | None:
    """None if it is no pulse."""
    try:
        servo, is_moving, has_yielded, place = json.loads(wire.Reader(data).text())
        return Pulse(str(servo), bool(is_moving), bool(has_yielded), _read_place(place))
    except (CommandError, ValueError, TypeError, OverflowError):
        return None


def write_memory(servo: str, text: str) -> bytes:
    return wire.string(f"{servo} {text}")


def read_memory(data: bytes) -> tuple[str, str]:
    servo, _, text = wire.Reader(data).text().partition(" ")
    return servo, text


def write_answers(watchdog: str, answers: Mapping[str, Answer]) -> bytes:
    return _write([watchdog, answers])


def read_answer(data: bytes, servo: str) -> tuple[str, Answer] | None:
    """Which watchdog it is from, and what it tells this servo. None if nothing."""
    try:
        watchdog, answers = json.loads(wire.Reader(data).text())
        silence, is_held, place, has_reader, predecessor, has_base_reader = answers[servo]
        answer = Answer(
            float(silence), bool(is_held), _read_place(place), bool(has_reader), str(predecessor), bool(has_base_reader)
        )
    except (CommandError, ValueError, TypeError, LookupError, OverflowError):
        return None
    return (str(watchdog), answer) if math.isfinite(answer.silence) else None
