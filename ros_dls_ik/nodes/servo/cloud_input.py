"""`~/points`. The worker reads and filters the clouds; its messages are dealt with between ticks."""

import functools
import math
from collections.abc import Callable
from typing import Any

from std_srvs.srv import Trigger

from ...control.servo import Servo
from ...control.supervision.cameras import PREFIX, Cameras, Started, Subscribed, name_of
from ...control.supervision.supervisor import Supervisor
from ...ros.process import Process
from ..worker.node import Desk, TopicReader
from .clock import Clock
from .parameters import ServoParameters
from .worker import Worker

_MESSAGES = 1000  # a second, at most
_REVIEW = 0.01  # s
_DISCOVERY = 5.0  # s for the worker to find a publisher that the servo has seen, and which may have gone
_FIRST_CLOUD = 1.0  # s from then for which the arm waits, as the publisher may have nothing to say
_COMPLAIN = 30.0  # s between two warnings of skipped clouds


def _open_reader(desk: Desk, *arguments: Any) -> TopicReader:
    from ..worker.clouds import CloudReader  # only the worker needs SciPy

    return CloudReader(desk, *arguments)


class CloudInput:
    """`parameters` gives those that are in force."""

    def __init__(
        self,
        process: Process,
        servo: Servo,
        supervisor: Supervisor,
        clock: Clock,
        worker: Worker,
        parameters: Callable[[], ServoParameters],
    ) -> None:
        node, orders = process.node, supervisor.orders
        self._process, self._parameters, self._pending = process, parameters, supervisor.pending
        base, known_topic = orders.frames.base, node.resolve_topic_name("~/known_points")
        needed = [name_of(frame, base) for frame in parameters().cameras]
        self._reader = worker.reader("~/points", _open_reader, servo.robot, base, known_topic)
        self._reader.is_wanted |= bool(needed)
        self._guard, self._cameras = servo.core.guarded(), Cameras(servo, orders, clock, needed, self._reader.send)
        self._most_messages = math.ceil(_MESSAGES * servo.period)
        self._review_at = self._complain_at = self._awaited_until = -math.inf
        self._counted, self._is_awaited, self.is_starting = (0, 0), False, False
        node.create_service(Trigger, "~/forget_cameras", self._on_forget)
        self.take(process.machine.monotonic())

    def take(self, now: float) -> None:
        if not (reader := self._reader).is_wanted:
            return
        for _ in range(min(len(reader.messages), self._most_messages)):
            message = reader.messages.popleft()
            if isinstance(message, Subscribed):
                self._awaited_until = now + _FIRST_CLOUD
            else:
                self._cameras.hear(message, self._parameters())
            if isinstance(message, Started) and not self._cameras.used:
                self._awaited_until, self._is_awaited = now + _DISCOVERY, True
        if now >= self._review_at:
            self._review_at = now + _REVIEW
            doubt = self._cameras.review()
            self._await_first(now)
            if self._cameras.may_take_ground_for_obstacle:
                self._process.warn("ground", "a cloud holds the mobile base: if that is the ground, set `floor`")
            start = reader.doubt or (f"waiting for a cloud on {reader.topic}" if self._is_awaited else "")
            self._guard.doubt_scene(reader.doubt or doubt or start, PREFIX)
            self.is_starting = bool(start)

    def _await_first(self, now: float) -> None:
        """A sender that is already streaming must not move the arm before the first cloud is placed."""
        if not self._is_awaited or self._cameras.is_reading_first:
            return
        if self._cameras.used or now > self._awaited_until:
            self._is_awaited = False
            if not (self._cameras.used or self._cameras.doubted):
                self._process.log.warning(
                    f"{self._reader.topic} has a publisher, but no cloud has come, so the arm moves without one. "
                    "To make it wait, name the camera's frame in the parameter `cameras`"
                )

    def health(self, now: float, seconds: float) -> dict[str, float]:
        """Over so many s since the last call."""
        before, self._counted = self._counted, (self._cameras.used, self._cameras.skipped)
        used, skipped = self._counted[0] - before[0], self._counted[1] - before[1]
        if skipped and now >= self._complain_at:
            self._complain_at = now + _COMPLAIN
            self._process.log.warning(
                f"skipped {skipped} of the last {used + skipped} clouds on {self._reader.topic}, as they were lost "
                "or came faster than they can be read. The newest counts; smaller clouds are read sooner"
            )
        return {"cloud_rate": used / seconds, "clouds_skipped": self._counted[1]} if self._reader.is_wanted else {}

    def _on_forget(self, request: Any, response: Any) -> Any:
        names = self._cameras.doubted
        self._pending.append(functools.partial(self._cameras.forget, names))
        response.success = True
        response.message = f"forgot {', '.join(names)}" if names else "no camera is silent or refused"
        return response
