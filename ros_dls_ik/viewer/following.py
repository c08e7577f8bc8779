"""Keeps a mobile robot in each tab's view, by sliding the camera over the ground. It never turns or zooms it."""

import math
from collections import deque
from collections.abc import Collection
from typing import Any

import numpy as np
import viser

from ..model.poses import Matrix

_SLACK = 0.1  # of the camera's distance: how far the robot may drive before it follows
_EASING = 0.4  # s
_HANDS_OFF = 1.0  # s after the user has last changed the view
_SAME = 1e-3  # of the camera's distance
_ECHOES = 128  # places that a slow tab may still report


def _slide(camera: Any, look_at: Matrix, back: Matrix) -> None:
    camera.position, camera.look_at = look_at + back, look_at


class _View:
    """One tab's. A tab reports where it was sent a while ago, so only another place is the user's doing."""

    def __init__(self, camera: Any, now: float) -> None:
        self._places = deque([np.array(camera.look_at)], maxlen=_ECHOES)
        self._back = camera.position - camera.look_at
        self._aside = np.zeros(2)  # where the user wants the robot, from the middle of the view
        self._now, self._touched_at = now, -math.inf

    def update(self, camera: Any, now: float, robot: Matrix, is_held: bool) -> None:
        seconds, self._now = now - self._now, now
        look_at, back = np.array(camera.look_at), camera.position - camera.look_at
        distance = float(np.linalg.norm(back))
        is_panned = np.linalg.norm(self._places - look_at, axis=1).min() > _SAME * distance
        if is_panned:
            self._aside = robot - look_at[:2]
        if is_panned or math.dist(back, self._back) > _SAME * distance:
            self._back, self._touched_at = back, now
            self._places.append(look_at)
        way = robot - self._aside - self._places[-1][:2]
        excess = math.hypot(*way) - _SLACK * distance
        if excess > _SAME * distance and not is_held and now - self._touched_at > _HANDS_OFF:
            step = -math.expm1(-seconds / _EASING) * excess / math.hypot(*way) * way
            self._places.append(self._places[-1] + np.append(step, 0.0))
            _slide(camera, self._places[-1], self._back)


class Following:
    def __init__(self, server: viser.ViserServer) -> None:
        self._server = server
        self._views: dict[int, _View] = {}

    def forget(self) -> None:
        """The cameras have been aimed anew."""
        self._views = {}

    def update(self, now: float, robot: Matrix, dragging: Collection[int]) -> None:
        """`robot` is its x and y. The camera of a tab that is `dragging` stays, or the target would go along."""
        cameras = {tab: client.camera for tab, client in self._server.get_clients().items()}
        self._views = {tab: self._views.get(tab) or _View(camera, now) for tab, camera in cameras.items()}
        for tab, camera in cameras.items():
            self._views[tab].update(camera, now, robot, tab in dragging)
        first = self._server.initial_camera  # of a new tab, and after "Reset View"
        back = first.position - first.look_at
        if math.dist(robot, first.look_at[:2]) > _SLACK * np.linalg.norm(back):
            _slide(first, np.append(robot, first.look_at[2]), back)
