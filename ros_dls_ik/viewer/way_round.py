"""The way round to a target that was blocked: offered, shown, and followed only as it was shown."""

import enum
import math
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from rclpy.time import Time

from ..control.feedback import Feedback
from ..control.status import Status
from ..model.poses import Matrix, quaternion_of
from ..ros.handles import RELIABLE
from .geometry import gap_between
from .motion import OVERRIDDEN, UNDER_WAY, Ending
from .servo_input import ServoInput

_PATIENCE = 6.0  # s; by then the servo has given a goal up, and said so
_SAME = 0.02  # m between two routes that look alike; the noise of a camera moves one by nearly as much


class Stage(enum.Enum):
    NONE = enum.auto()
    OFFERED = enum.auto()
    ASKED = enum.auto()
    SHOWN = enum.auto()
    CONFIRMED = enum.auto()  # it is previewed once more, as the arm or the scene may have changed
    FOLLOWED = enum.auto()


class WayRound:
    """For the first tip. `points` are the route that was shown, and `remark` says why it is only offered.

    Its preview is repeated, so that the servo ends the route if the viewer falls silent.
    """

    def __init__(self, node: Any, servo: ServoInput) -> None:
        self._servo = servo
        self._previews, self._goals = (
            node.create_publisher(PoseStamped, f"{servo.name}/{topic}", RELIABLE)
            for topic in ("preview_pose", "goal_pose")
        )
        self.stage, self.target, self.points, self.remark = Stage.NONE, np.eye(4), np.empty((0, 3)), ""
        self._tab = self._stamp = 0
        self._preview = PoseStamped()
        self._since = self._answered_at = math.inf

    @property
    def tab(self) -> int | None:
        """Who has confirmed it."""
        return self._tab if self.stage in (Stage.CONFIRMED, Stage.FOLLOWED) else None

    def offer(self, target: Matrix, remark: str, now: float) -> None:
        self.stage, self.target, self.remark, self._since = Stage.OFFERED, target.copy(), remark, now

    def ask(self, now: float) -> None:
        if self.stage is Stage.OFFERED:
            self._request(Stage.ASKED, now)

    def confirm(self, tab: int, now: float) -> None:
        if self.stage is Stage.SHOWN:
            self._tab = tab
            self._request(Stage.CONFIRMED, now)

    def drop(self) -> None:
        """It does not stop the arm."""
        self.stage = Stage.NONE

    def repeat(self) -> None:
        """Once a frame."""
        if self.stage not in (Stage.NONE, Stage.OFFERED):
            self._previews.publish(self._preview)

    def ending(self, now: float) -> Ending | None:
        """Once a frame."""
        if self.stage is Stage.NONE:
            return None
        servo, is_followed = self._servo, self.stage is Stage.FOLLOWED
        feedback = servo.feedback.get(servo.robot.tips[0])
        if feedback is None or not servo.reports_often:
            return Ending("The servo's figures are too rare to go round by", stops=is_followed)
        if self.stage in (Stage.OFFERED, Stage.SHOWN):
            is_in_use = Status.IDLE not in feedback.status_now and servo.reported_after - self._since > UNDER_WAY
            return Ending() if is_in_use else None
        if (points := servo.routes.get(self._stamp)) is None:
            is_late = now - self._since > _PATIENCE
            return Ending(f"{servo.name} did not answer", stops=is_followed) if is_late else None
        if len(points) and self.stage is not Stage.ASKED and gap_between(points, self.points) > _SAME:
            return Ending("The route has changed, so the arm waits", is_followed, self.target)
        self._answered_at = min(self._answered_at, now)
        return self._hear(points, feedback, now) if servo.reported_after >= self._answered_at else None

    def _hear(self, points: Matrix, feedback: Feedback, now: float) -> Ending | None:
        """The feedback came after the route."""
        reason = feedback.route.partition(": ")[2]
        if not len(points):
            what = "The move has ended" if self.stage is Stage.FOLLOWED else "No route"
            return Ending(f"{what}: {reason or 'another request came between'}", blocked=self.target)
        if self.stage is Stage.FOLLOWED:
            if feedback.command_stamp != self._stamp:
                return Ending(OVERRIDDEN)
            if Status.IDLE not in feedback.status_now:
                return None
            return Ending("" if Status.REACHED in feedback.status_now else f"The move has ended: {reason}")
        if self.stage is Stage.ASKED:
            self.stage, self.points, self._since = Stage.SHOWN, points, now
        else:
            self._request(Stage.FOLLOWED, now)
        return None

    def _request(self, stage: Stage, now: float) -> None:
        if not (stamp := self._servo.stamp(now)):  # its answer could not be told from others
            return
        self.stage, self._stamp, self._since, self._answered_at = stage, max(stamp, self._stamp + 1), now, math.inf
        message = PoseStamped()
        message.header.stamp = Time(nanoseconds=self._stamp).to_msg()
        place, turn = message.pose.position, message.pose.orientation
        place.x, place.y, place.z = self.target[:3, 3].tolist()
        turn.x, turn.y, turn.z, turn.w = quaternion_of(self.target)
        if stage is Stage.FOLLOWED:
            self._goals.publish(message)
        else:
            self._preview = message
