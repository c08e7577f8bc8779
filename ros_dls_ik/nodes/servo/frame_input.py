"""`/tf` and `/tf_static`. They are read after a tick's command has left, and only so much at a time."""

import contextlib
from collections.abc import Iterator

from rclpy.node import Node

from ...control.frames import Frames
from ...errors import CommandError
from ...ros import wire
from ...ros.handles import Inbox, best_effort, latched

_DEPTH = 256  # messages; under a flood the oldest are lost
_MOST = 20_000  # messages and transforms a second, at about 5 us each
_LEAST = 16  # on one tick
_STATIC_LOOK = 0.01  # s


class FrameInput:
    def __init__(self, node: Node, frames: Frames, period: float) -> None:
        self._frames, self._budget, self._static_at = frames, max(round(_MOST * period), _LEAST), 0.0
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
            for _ in range(self._budget):
                if not next(reader):
                    break

    def _read(self, inbox: Inbox, is_static: bool) -> Iterator[bool]:
        """Yields True after each piece of work, and False while nothing waits."""
        while True:
            taken = inbox.take_one()
            yield bool(taken)
            with contextlib.suppress(CommandError):  # the frames that it should have told will be refused by name
                for transform in wire.read_transforms(taken[0]) if taken else ():
                    self._frames.hear(*transform, is_static)
                    yield True
