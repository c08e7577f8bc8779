"""Where a mobile base is, from messages that may be late, out of order or about another link."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ...errors import CommandError, brief
from ...model.poses import Matrix, rigid
from ...model.robot import Robot
from .frames import pose_flaw
from .timeouts import MATCH, OLDEST

_OFF_CENTRE = 0.01  # m or rad between two links, from which a twist for one is not a twist for the other


class Odometry:
    """Keeps x, y and yaw of the wheeled link in `place`. Stamps are in ns of ROS time, and 0 means now.

    Until its owner replaces `age_of`, stamps only put the messages in order. Until it names a `frame`, any will do.
    """

    def __init__(self, robot: Robot, place: Matrix, topic: str) -> None:
        self._robot, self._place, self.topic = robot, place, topic
        self.age_of: Callable[[int], float] = lambda stamp: 0.0
        self.count = 0  # of the messages that were used
        self.true_at = -math.inf  # when the base was at `place`, on the clock of `now`
        self.heard_at = -math.inf  # and when that became known
        self.frame = ""  # TF's name for odom
        self.problem = ""  # with the last message
        self.doubt = ""  # about the link that they are for; the owner reports and clears it
        self._stamp = 0
        self._mounts: dict[str, Matrix] = {}  # by link: the wheeled link in it

    def hear(self, stamp: int, frame: str, child: str, sample: Sequence[float], now: float) -> None:
        """`sample` is the child's position in the frame, then its quaternion: x y z w. A bad message raises."""
        if stamp and 0.0 <= 1e-9 * (self._stamp - stamp) <= OLDEST:
            self.problem = "its stamps do not advance"
            return
        if self.frame and frame.removeprefix("/") not in ("", self.frame):
            raise CommandError(f"its frame is {brief(frame)}, not {brief(self.frame)}; set odom_frame to that")
        if abs(age := self.age_of(stamp)) > OLDEST:
            raise CommandError(f"its stamp lies {abs(age):.1f} s in the {'past' if age > 0 else 'future'}; {MATCH}")
        if flaw := pose_flaw(sample):
            raise CommandError(flaw)
        pose = rigid(sample[:3], sample[3:]) @ self._mount(child)
        self._place[:] = pose[0, 3], pose[1, 3], math.atan2(pose[1, 0], pose[0, 0])
        self._stamp, self.heard_at, self.true_at, self.problem = stamp, now, now - max(age, 0.0), ""
        self.count += 1

    def forget(self) -> None:
        """The clock has jumped back."""
        self._stamp, self.true_at = 0, -math.inf

    def _mount(self, child: str) -> Matrix:
        """Any prefix will do, as the wheels' controller has one of its own."""
        model = self._robot.model
        links, wheeled = model.description.links, model.wheeled_link
        link = child if child in links else child.rpartition("/")[2] or wheeled
        if link not in self._mounts:
            attachments = model.kinematics.attachments
            if link not in attachments or attachments[link][0] != attachments[wheeled][0]:
                raise CommandError(
                    f"its child_frame_id {brief(child)} is no link of the URDF fixed to {brief(wheeled)}"
                )
            link_in_odom, wheeled_in_odom = model.kinematics.poses(self._robot.home, [link, wheeled])
            self._mounts[link] = mount = np.linalg.inv(link_in_odom) @ wheeled_in_odom
            if np.abs((mount - np.eye(4))[:2]).max() > _OFF_CENTRE:
                self.doubt = (
                    f"{self.topic} is for {brief(link)}, but the base's commands are for {brief(wheeled)}, which "
                    f"lies elsewhere: if the wheels' controller refers to {brief(link)}, set `base` to that"
                )
        return self._mounts[link]
