"""`/tf` and `/tf_static`. They are read after a tick's command has left, and only so much at a time."""

import contextlib
import math
from collections.abc import Iterator

from ...control.supervision.frames import Frames
from ...errors import CommandError
from ...ros import wire
from ...ros.handles import Inbox, best_effort, latched
from ...ros.process import Process

_DEPTH = 256  # messages; under a flood the oldest are lost
_LEAST = 4000  # transforms a second that are read however busy the ticks are
_SPARE = 0.5  # of a period from its tick's start, until which more are
_STATIC_LOOK = 0.01  # s


class FrameInput:
    def __init__(self, process: Process, frames: Frames, period: float) -> None:
        self._frames, self._least, self._spare = frames, math.ceil(_LEAST * period), _SPARE * period
        node, self._monotonic, self._static_at = process.node, process.machine.monotonic, 0.0
        self._warn = process.warn
        try:
            from tf2_msgs.msg import TFMessage
        except ImportError:
            self._readers = []
            frames.missing = "tf2_msgs is not installed, so only the robot's links are frames: "
        else:
            moving = Inbox(node, TFMessage, "/tf", best_effort(_DEPTH))
            static = Inbox(node, TFMessage, "/tf_static", latched(_DEPTH))
            self._readers = [self._read(moving, False), self._read(static, True)]

    def take(self, now: float) -> None:
        is_static_due = now >= self._static_at
        if is_static_due:
            self._static_at = now + _STATIC_LOOK
        for reader in self._readers[: 1 + is_static_due]:
            count = 1
            while next(reader) and (count < self._least or self._monotonic() <= now + self._spare):
                count += 1

    def _read(self, inbox: Inbox, is_static: bool) -> Iterator[bool]:
        """Yields True after each transform, or message without one, and False while nothing waits."""
        while True:
            taken, is_empty = inbox.take_one(), True
            if taken:
                with contextlib.suppress(CommandError):  # the frames that it should have told will be refused by name
                    for transform in wire.read_transforms(taken[0]):
                        try:
                            self._frames.hear(*transform, is_static)
                        except CommandError as error:
                            self._warn("transform", str(error))
                        is_empty = False
                        yield True
            if is_empty:
                yield bool(taken)
