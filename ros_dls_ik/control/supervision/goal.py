"""One goal, from its request to its end: come to rest, plan, follow, and plan again if the way is blocked."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from ...errors import CommandError
from ...kernel.reference.joint_follower import AS_LOCKED
from ...kernel.status import BLOCKED, FORCE_LIMIT, IDLE, REACHED
from ...model.poses import Matrix, rigid
from ..servo import Servo
from .errand import what_blocks
from .orders import Orders
from .searcher import NO_POSES, Answer, Job, Searcher
from .stamps import Clock

_MOST_ROUTES = 4
_LATEST_START = 5.0  # s from the request, or from being blocked; later, nobody expects the arm to move
_STILL = 1e-3  # rad/s or m/s


class Audience(Protocol):
    outcome: str
    show: Callable[[int, Matrix], None]  # a request's stamp, and the poses of its route

    def fail(self, stamp: int, reason: str) -> None:
        """There is no route, or no further one."""


class Goal:
    """An `Errand`. It is to a pose of the first tip, in the base, or else home.

    `target` is that pose; once there is a route, the route's last, which differs on the axes that are left free.
    With a route that a preview has `shown`, it takes that and no other.
    Its commands to the servo have the numbers from `first` to `number`.
    """

    def __init__(
        self,
        servo: Servo,
        orders: Orders,
        clock: Clock,
        searcher: Searcher,
        audience: Audience,
        pose: Matrix | None,
        shown: Answer | None,
    ) -> None:
        self._servo, self._orders, self._clock, self._searcher = servo, orders, clock, searcher
        self._audience, self.pose, self.target, self.stamp = audience, pose, pose, orders.stamp
        self._job: Job | None = None
        self._poses, self._shortfall, self._shown = NO_POSES, "", shown
        self._routes, self._is_following, self.is_over = 0, False, False
        # Unlike a stop, a target clears the last outcome and releases no fault.
        self.first = self.number = servo.command_joint_positions(servo.core.estimate())
        orders.begin(self)
        self._start_over()

    @property
    def is_planning(self) -> bool:
        return not (self._is_following or self.is_over)

    def repeat(self) -> None:
        """It was sent again, and goes on under the new stamp. A fault holds a sender that keeps repeating it."""
        self.stamp = self._orders.stamps[self.number] = self._orders.stamp
        self._servo.core.overhear(may_start=True)
        if self._is_following:
            self._audience.show(self.stamp, self._poses)

    def attend(self, status: int) -> None:
        if self._is_following:
            self._watch(status)
        elif self._clock.now > self._latest_start:
            self.give_up(f"the arm did not stand, with a route, within {_LATEST_START:g} s")
        elif self._job is None:
            self._plan_at_rest()
        elif self._job.answer:
            self._follow(self._job.answer)

    def end(self, cause: str) -> None:
        self._finish()
        self._audience.outcome = f"ended: {cause}"
        if not self._routes:
            self._audience.show(self.stamp, NO_POSES)

    def _start_over(self) -> None:
        self._servo.core.end()
        self._is_following, self._latest_start = False, self._clock.now + _LATEST_START
        self._audience.outcome = "planning"

    def _plan_at_rest(self) -> None:
        core, shown, home = self._servo.core, self._shown, self._servo.robot.home
        if abs(core.arm.joints.velocity + core.arm.state.leak).max() >= _STILL:
            return
        if shown:
            return self._follow(shown)
        try:  # the other joints go home though one is locked
            joints = np.where(core.arm.joints.is_locked, core.estimate(), home) if self.pose is None else None
            self._job = self._searcher.start(self.pose, joints)
        except CommandError as error:
            self.give_up(str(error))

    def _follow(self, answer: Answer) -> None:
        self._job = None
        if not answer.route.found:
            return self.give_up(answer.route.reason)
        self._routes += 1
        try:
            self.number = self._servo.command_route(answer.route)
        except CommandError as error:  # something has moved the arm meanwhile
            return self._try_again(f"refused: {error}")
        self._orders.stamps[self.number] = self.stamp
        self._is_following, self._poses, self._audience.outcome = True, answer.poses, "following"
        self._shortfall = answer.route.reason
        way = self._servo.robot.model.way_to(self._servo.robot.home, answer.route.positions[-1])
        way[: self._servo.robot.model.base_count] = 0.0  # a mobile base has no home
        if self.pose is None and (abs(way) * self._servo.core.arm.joints.is_locked > AS_LOCKED).any():
            self._shortfall = "a locked joint is not at home"
        if self.pose is not None:
            self.target = rigid(answer.poses[-1, :3], answer.poses[-1, 3:])
        self._audience.show(self.stamp, answer.poses)

    def _watch(self, status: int) -> None:
        if status & BLOCKED and status & FORCE_LIMIT:  # the scene does not know of it, so the route would be the same
            self.give_up(what_blocks(self._servo, status))
        elif status & BLOCKED:
            self._try_again(what_blocks(self._servo, status))
        elif status & IDLE and status & REACHED and self._shortfall:
            self.give_up(self._shortfall)
        elif status & IDLE and status & REACHED:
            self._finish()
            self._audience.outcome = "reached"
        elif status & IDLE:
            self.end("the servo dropped the route")

    def _try_again(self, cause: str) -> None:
        if self._shown:
            self.give_up(f"the route that was shown is {cause}")
        elif self._routes < _MOST_ROUTES:
            self._start_over()
        else:
            self.give_up(f"{self._routes} routes were tried; the last was {cause}")

    def give_up(self, reason: str) -> None:
        self._finish()
        self._orders.errand = None
        self._servo.core.end(BLOCKED)
        self._audience.fail(self.stamp, reason)

    def _finish(self) -> None:
        self.is_over = True
        if self._job:
            self._job.cancel()
        self._job = None
