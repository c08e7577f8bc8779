"""Requests for routes, which are goals or previews, and what the feedback says of them."""

from collections.abc import Callable, Sequence

import numpy as np

from ...errors import DlsError, brief
from ...kernel.status import BLOCKED, IDLE, REACHED
from ...model.poses import Matrix
from ..servo import Servo
from .expiry import Expiry
from .goal import Goal
from .orders import Orders
from .searcher import NO_POSES, Job, Searcher
from .stamps import Clock, OldCommand
from .timeouts import Timeouts

_OUTCOMES = IDLE | REACHED | BLOCKED
_SAME = 1e-9  # in each entry of a pose
_KEPT_PREVIEWS = 8

_Request = tuple[tuple[float, ...], str, int]  # of a preview: its values, frame and stamp


def _is_same(pose: Matrix | None, other: Matrix | None) -> bool:
    return pose is not None and other is not None and np.abs(pose - other).max() < _SAME


class Routes:
    """`outcome` is the last request's, in words. `show` is given each request's stamp, and the poses of its route.

    `goal` is the last one, which may be over.

    If a preview is being repeated, the goal to its pose expires once the repeats stop for longer than `patience`.
    The goal itself is not what is repeated, as a late repeat would undo a stop, and plan a route that nobody has seen.
    """

    def __init__(
        self, servo: Servo, orders: Orders, clock: Clock, explain: Callable[[str], None], patience: float
    ) -> None:
        self._servo, self._orders, self._clock, self._explain = servo, orders, clock, explain
        self.searcher, self.outcome = Searcher(servo), ""
        self.show: Callable[[int, Matrix], None] = lambda stamp, poses: None
        self.goal: Goal | None = None
        self._preview: tuple[int, Job] | None = None
        self._shown: Job | None = None  # the last preview, until a goal comes
        self._asked: dict[_Request, Matrix | None] = {}  # the last previews' poses; None if refused, or taken by a goal
        self._watched: set[_Request] = set()  # those of them that were repeated
        self._goals_watchers: set[_Request] = set()
        self._expiry, self._patience = Expiry(), Timeouts(command_timeout=patience)

    @property
    def hidden(self) -> int:
        """The flags that the feedback leaves out. Until a goal is over, they speak of one of its stages alone."""
        return 0 if self.goal is None or self.goal.is_over else _OUTCOMES

    @property
    def target(self) -> Matrix | None:
        """The first tip's, while it has a goal."""
        return self.goal.target if self.goal and not self.goal.is_over else None

    @property
    def is_busy(self) -> bool:
        """Whether a preview would have to wait."""
        return self._preview is not None or bool(self.goal and self.goal.is_planning)

    def go_to(self, values: Sequence[float], frame: str) -> None:
        """A command, as those of `Orders`: a position, then a quaternion."""
        orders, goal = self._orders, self.goal
        try:
            pose = orders.pose_in_base(values, frame, orders.stamp)
        except (DlsError, OldCommand) as error:
            self._say_none(orders.stamp, str(error))
            raise
        if grips := self._servo.core.grips():
            self.fail(orders.stamp, f"a route would not keep {brief(next(iter(grips)))} in its grip: stop first")
        elif goal and not goal.is_over and _is_same(goal.pose, pose):
            goal.repeat()
        else:
            self._begin(pose)

    def home(self) -> None:
        self._orders.stamp = 0
        self._begin(None)

    def preview(self, values: Sequence[float], frame: str, stamp: int) -> None:
        """Unless it `is_busy`. It is no command, so a bad one brakes nothing."""
        pose = None
        try:
            pose = self._orders.pose_in_base(values, frame, stamp)
            self._preview, self.outcome = (stamp, self.searcher.start(pose)), "planning"
        except (DlsError, OldCommand) as error:
            self._say_none(stamp, str(error))
        if stamp:
            self._asked = dict([*list(self._asked.items())[-_KEPT_PREVIEWS:], ((tuple(values), frame, stamp), pose)])
            self._watched.intersection_update(self._asked)

    def hear_repeat(self, values: Sequence[float], frame: str, stamp: int) -> bool:
        """False if this is a new request for a `preview`."""
        request = tuple(values), frame, stamp
        if request in self._goals_watchers:
            self._expiry.renew("", self._clock.now)
        elif request in self._asked:
            self._watched.add(request)
        else:
            return False
        return True

    def expire(self) -> None:
        """Before each step."""
        is_unwatched = self._expiry.standing and self._expiry.take_expired(self._clock.now, self._patience)
        if is_unwatched and self.goal and not self.goal.is_over:
            self.goal.give_up("its preview is no longer repeated")

    def show_preview(self) -> None:
        """If it has been planned."""
        if self._preview and (answer := self._preview[1].answer):
            (stamp, self._shown), self._preview = self._preview, None
            self.outcome = "found" if answer.route.found else f"failed: {answer.route.reason}"
            self.show(stamp, answer.poses)

    def fail(self, stamp: int, reason: str) -> None:
        self._say_none(stamp, reason)
        self._explain(f"gave up a goal: {reason}")

    def _say_none(self, stamp: int, reason: str) -> None:
        self.outcome = f"failed: {reason}"
        self.show(stamp, NO_POSES)

    def _begin(self, pose: Matrix | None) -> None:
        if self._preview:
            (stamp, job), self._preview = self._preview, None
            job.cancel()
            self.show(stamp, NO_POSES)
        last, self._shown = self._shown, None
        shown = last.answer if last and last.answer and last.answer.route and _is_same(last.pose, pose) else None
        taken = {request for request, asked in self._asked.items() if _is_same(asked, pose)}
        self._asked |= dict.fromkeys(taken)
        self._goals_watchers, self._expiry = taken if taken & self._watched else set(), Expiry()
        self.goal = Goal(self._servo, self._orders, self._clock, self.searcher, self, pose, shown)
        if self._goals_watchers:
            self._expiry.renew("", self._clock.now)
            if not shown:
                self.goal.give_up("the last preview has shown no route there")
