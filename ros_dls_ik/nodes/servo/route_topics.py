"""`~/preview_pose` and `~/route`, and the thread that plans. `~/goal_pose` is among the commands."""

import threading

from geometry_msgs.msg import PoseArray, PoseStamped

from ...control.supervision.routes import Routes
from ...errors import CommandError
from ...model.poses import Matrix
from ...ros import wire
from ...ros.handles import RELIABLE, EitherInbox
from ...ros.process import Process
from .realtime import give_way

_LOOK = 0.1  # s between looks at whether the process is ending


class RouteTopics:
    def __init__(self, process: Process, routes: Routes, base_frame: str) -> None:
        self._process, self._routes, self._base = process, routes, base_frame
        self._previews = EitherInbox(process.node, PoseStamped, "~/preview_pose", 1)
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
        """After a tick. While a search runs, the newest request waits in the subscription."""
        self._routes.show_preview()
        if not self._routes.is_busy and (messages := self._previews.take()):
            try:
                reader = wire.Reader(messages[-1][0])
                stamp, frame = reader.header()
                self._routes.preview(reader.doubles(7), frame, stamp)
            except CommandError as error:
                self._process.warn("preview", f"ignored a preview: {error}")

    def _publish(self, stamp: int, poses: Matrix) -> None:
        self._publisher.publish(wire.stamp(stamp) + wire.poses(self._base, len(poses)) + poses.tobytes())
