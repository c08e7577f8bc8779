"""`~/preview_pose` and `~/route`, and the thread that plans. `~/goal_pose` is among the commands."""

import threading
from collections.abc import Sequence

from geometry_msgs.msg import PoseArray, PoseStamped

from ...control.supervision.routes import Routes
from ...errors import CommandError
from ...model.poses import Matrix
from ...ros import wire
from ...ros.handles import RELIABLE, EitherInbox
from ...ros.process import Process
from .realtime import give_way

_LOOK = 0.1  # s between looks at whether the process is ending
_SENDERS = 4  # messages on one tick, so that a repeat does not displace a request


class RouteTopics:
    def __init__(self, process: Process, routes: Routes, base_frame: str) -> None:
        self._process, self._routes, self._base = process, routes, base_frame
        self._previews = EitherInbox(process.node, PoseStamped, "~/preview_pose", _SENDERS)
        self._waiting: tuple[Sequence[float], str, int] | None = None
        self._publisher = process.node.create_publisher(PoseArray, "~/route", RELIABLE)
        routes.show = self._publish

    def run(self, done: threading.Event) -> None:
        """For a thread of its own."""
        give_way()
        searcher = self._routes.searcher
        while not done.is_set():
            if self._process.machine.wait(searcher.has_work.wait, _LOOK):
                searcher.work()

    def take_preview(self) -> None:
        """After a tick. While a search runs, the newest request waits."""
        self._routes.show_preview()
        for data, _ in self._previews.take():
            try:
                reader = wire.Reader(data)
                stamp, frame = reader.header()
                if not self._routes.hear_repeat(*(request := (reader.doubles(7), frame, stamp))):
                    self._waiting = request
            except CommandError as error:
                self._process.warn("preview", f"ignored a preview: {error}")
        if self._waiting and not self._routes.is_busy:
            self._routes.preview(*self._waiting)
            self._waiting = None

    def _publish(self, stamp: int, poses: Matrix) -> None:
        self._publisher.publish(wire.stamp(stamp) + wire.poses(self._base, len(poses)) + poses.tobytes())
