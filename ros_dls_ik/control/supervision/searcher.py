"""Runs the searches for routes, one at a time, on a thread other than the tick's."""

import threading
from collections import deque
from typing import NamedTuple

import numpy as np

from ...model.poses import Matrix, quaternion_of
from ..route import Route
from ..search import Search
from ..servo import Servo
from ..tools import Tools

_TIMEOUT = 1.0  # s
_POSES = 48  # of a route, to draw it by
NO_POSES = np.empty((0, 7))


class Answer(NamedTuple):
    route: Route
    poses: Matrix  # of the first tip along it, each a position and a quaternion; none if it was not found


class Job:
    """`answer` comes from the other thread."""

    def __init__(self, servo: Servo, search: Search, pose: Matrix | None) -> None:
        self._robot, self._tool_offset, self._search = servo.robot, servo.settings.tool_offset, search
        self.pose = pose
        self.answer: Answer | None = None
        self._is_cancelled = False

    def cancel(self) -> None:
        self._is_cancelled = True
        self._search.cancel()

    def run(self) -> None:
        if not self._is_cancelled:
            route = self._search.run(_TIMEOUT)
            self.answer = Answer(route, self._poses_along(route.positions) if route.found else NO_POSES)

    def _poses_along(self, positions: Matrix) -> Matrix:
        tools, tip = Tools(self._robot, self._tool_offset), self._robot.tips[0]
        chosen = np.linspace(0, len(positions) - 1, min(len(positions), _POSES)).round().astype(int)
        poses = [tools.pose(q, tip) for q in positions[chosen]]
        return np.array([[*pose[:3, 3].tolist(), *quaternion_of(pose)] for pose in poses])


class Searcher:
    """The other thread waits until it `has_work`, and then calls `work`."""

    def __init__(self, servo: Servo) -> None:
        self._servo, self.has_work = servo, threading.Event()
        self._jobs: deque[Job] = deque()

    def start(self, pose: Matrix | None, joints: Matrix | None = None) -> Job:
        """From the joints and the scene as they are now, to a pose of the first tip or else to those joints."""
        servo = self._servo
        job = Job(servo, servo.core.search(pose, None if pose is None else servo.robot.tips[0], joints), pose)
        self._jobs.append(job)
        self.has_work.set()
        return job

    def work(self) -> None:
        self.has_work.clear()
        while self._jobs:
            self._jobs.popleft().run()
