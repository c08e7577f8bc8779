"""Reads `~/points` in the worker. Of each camera it takes the newest cloud, and asks the servo how things stood."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sensor_msgs.msg import PointCloud2

from ...control.camera.parts import Part
from ...control.camera.watcher import Watcher, check_size
from ...control.compounds import Points
from ...control.supervision.cameras import (
    PREFIX,
    Answer,
    Known,
    Own,
    Question,
    Recall,
    Refused,
    Seen,
    Started,
    Subscribed,
    name_of,
)
from ...errors import DlsError
from ...model.robot import Robot
from ...ros.cloud_reader import Cloud
from ...ros.cloud_writer import write_cloud
from ...ros.handles import NEWEST, MatchingInbox
from .node import Desk

MAX_CAMERAS = 16
_TOO_MANY = "..."  # stands for all cameras beyond those
_RETRY = 0.1  # s after a cloud could not be placed
_OVERTAKEN = 10**9  # ns by which a message may be older than the last; beyond that, its clock was set back
_SHARED = 1.0  # s within which two messages out of turn show that two publishers use one frame
_SHOW = 0.1  # s between two messages on `~/known_points`


@dataclass
class _Camera:
    watcher: Watcher
    newest: Cloud | None = None
    asked: Cloud | None = None  # the one that the servo is about to answer for
    ask_at: float = 0.0
    skipped: int = 0
    sent: int = 0  # ns; of its last message, as is the next
    number: int = 0  # among its publisher's
    out_of_turn: tuple[float, float] = (-math.inf, -math.inf)  # when the last two such messages came
    is_shared: bool = False


class CloudReader:
    """`base` is the base's frame, and `known_topic` that of `~/known_points`."""

    def __init__(self, desk: Desk, robot: Robot, base: str, known_topic: str) -> None:
        self._post, self._monotonic, self._robot, self._base = desk.post, desk.process.machine.monotonic, robot, base
        self._cameras: dict[str, _Camera] = {}
        self._own: list[Part] = []
        self._known: list[Part] = []
        self._stamp, self._show_at, self._has_news, self._viewers = 0, 0.0, False, 0
        Points([(0.0, 0.0, 0.0)])  # loads the compiled code, which the first cloud should not wait for
        self._publisher = desk.process.node.create_publisher(PointCloud2, known_topic, NEWEST)
        self._inbox = MatchingInbox(desk.process.node, PointCloud2, desk.topic, MAX_CAMERAS)
        self._count_publishers = functools.partial(desk.process.node.count_publishers, desk.topic)
        self._post(Started())

    def work(self) -> None:
        now, was_subscribed = self._monotonic(), self._inbox.is_subscribed
        for message in self._inbox.take(now):
            self._take(*message)
        if self._inbox.is_subscribed and not was_subscribed:
            self._post(Subscribed())
        for name, camera in self._cameras.items():
            if camera.newest and not camera.asked and now >= camera.ask_at:
                camera.asked, camera.newest = camera.newest, None
                self._post(Question(name, camera.asked.frame, camera.asked.stamp))
        if now >= self._show_at:
            self._show(now)

    def _take(self, data: bytes, sent: int, number: int) -> None:
        try:
            cloud = Cloud(data)
        except DlsError as error:
            return self._post(Refused(self._base, str(error)))
        name = name_of(cloud.frame, self._base)
        if name not in self._cameras and len(self._cameras) >= MAX_CAMERAS:
            return self._post(Refused(_TOO_MANY, f"clouds came in over {MAX_CAMERAS} frames, which is the most"))
        camera = self._camera(name)
        camera.is_shared = self._is_shared(camera, sent, number)
        if camera.sent - _OVERTAKEN < sent <= camera.sent:
            return
        if camera.is_shared:
            camera.newest, camera.sent, camera.number = None, sent, number
            return self._post(Refused(name, "two publishers send in that frame; give each camera its own"))
        if 0 < camera.number < number:  # several cameras may share a publisher
            camera.skipped += number - 1 - max(each.number for each in self._cameras.values() if each.number < number)
        camera.skipped += camera.newest is not None
        camera.newest, camera.sent, camera.number = cloud, sent, number

    def _is_shared(self, camera: _Camera, sent: int, number: int) -> bool:
        """Then each camera's cloud would erase the other's. One publisher's numbers rise with its times."""
        now = self._monotonic()
        if number and sent != camera.sent and (number - camera.number) * (sent - camera.sent) <= 0:
            camera.out_of_turn = camera.out_of_turn[1], now
        is_shared = now - camera.out_of_turn[0] < _SHARED and self._count_publishers() > 1
        if camera.is_shared and not is_shared:  # else the last of those would count against one that takes over
            camera.out_of_turn = -math.inf, -math.inf
        return is_shared

    def _camera(self, name: str) -> _Camera:
        if name not in self._cameras:
            self._cameras[name] = _Camera(Watcher(self._robot, PREFIX + name))
        return self._cameras[name]

    def hear(self, message: Any) -> None:
        if isinstance(message, Answer):
            if (camera := self._cameras.get(message.camera)) and camera.asked:
                cloud, camera.asked = camera.asked, None
                if not camera.is_shared:
                    self._see(camera, cloud, message)
        elif isinstance(message, Own):
            self._own = message.parts
        elif isinstance(message, Known):
            forms = {part.name: part.form for part in self._known if part.name in message.unchanged}
            self._known = [part._replace(form=forms.get(part.name, part.form)) for part in message.parts]
        elif isinstance(message, Recall):
            self._camera(message.camera).watcher.recall(message.cloud)
        else:
            self._cameras.pop(message.camera, None)
            self._has_news = True

    def _see(self, camera: _Camera, cloud: Cloud, answer: Answer) -> None:
        skipped, camera.skipped = camera.skipped, 0
        if answer.moment is None:
            camera.newest, camera.ask_at = camera.newest or cloud, self._monotonic() + _RETRY
            return
        try:
            check_size(cloud.size)
            seen = camera.watcher.see(cloud.points(), answer.moment, self._own, self._known, answer.settings)
        except DlsError as error:
            return self._post(Refused(answer.camera, str(error)))
        self._post(Seen(answer.camera, {name: each.shape for name, each in seen.items()}, skipped))
        self._stamp, self._has_news = cloud.stamp, True

    def _show(self, now: float) -> None:
        before, self._viewers = self._viewers, self._publisher.get_subscription_count()
        if self._viewers > before or (self._viewers and self._has_news):
            points = np.concatenate([np.empty((0, 3)), *(each.watcher.points for each in self._cameras.values())])
            self._publisher.publish(write_cloud(self._stamp, self._base, points))
            self._show_at, self._has_news = now + _SHOW, False
