"""`~/known_obstacles`."""

import threading
from collections.abc import Mapping

from visualization_msgs.msg import MarkerArray

from ...model.shapes import Shape
from ...ros.handles import LATCHED, publish_unlocked
from ...ros.markers import MarkerWriter
from ...ros.process import Process

_LOOK = 0.1  # s between looks at whether the process is ending
_REST = 0.08  # s after a message, at least
_BYTES_A_SECOND = 10e6


class ObstacleOutput:
    """`run` has a thread of its own, and sends the shapes that it is given to `show`, if they are others."""

    def __init__(self, process: Process, base: str, prefix: str, shapes: Mapping[str, Shape]) -> None:
        self._machine, self._writer = process.machine, MarkerWriter(base, prefix)
        self._publisher = process.node.create_publisher(MarkerArray, "~/known_obstacles", LATCHED)
        self._shapes, self._has_news = shapes, threading.Event()
        publish_unlocked(self._publisher, self._writer.write(shapes))
        self._shown = shapes

    def show(self, shapes: Mapping[str, Shape]) -> None:
        if shapes is not self._shapes:
            self._shapes = shapes
            self._has_news.set()

    def run(self, done: threading.Event) -> None:
        while not done.is_set():
            self._machine.wait(self._has_news.wait, _LOOK)
            self._has_news.clear()
            shown, self._shown = self._shown, self._shapes
            if shown is not self._shown and [*map(id, shown.values())] != [*map(id, self._shown.values())]:
                began, pieces = self._machine.monotonic(), self._writer.write(self._shown)
                publish_unlocked(self._publisher, pieces)
                took, size = self._machine.monotonic() - began, sum(map(len, pieces))
                self._machine.wait(done.wait, max(_REST, 4.0 * took, size / _BYTES_A_SECOND))
