"""Runs a servo among senders, joint states and a controller that may each fail: expiry, pause and stalls.

It knows no ROS and reads no clock of its own. The node drives it, and tests do so with a fake clock.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Protocol

from ...errors import DlsError
from ...kernel.arm import STOP
from ...kernel.status import BAD_INPUT, BLOCKED, IDLE, NOT_FOLLOWING, OVERLOADED, PAUSED, STALE_STATE, UNPROTECTED
from ...model.poses import Matrix
from ..servo import Servo
from ..status import status_text
from .controller import INACTIVE, MISMATCHED, READY, UNKNOWN, Verdict
from .errand import Errand
from .execution import Execution
from .frames import Frames
from .goal_grippers import GoalGrippers
from .gripper import Gripper
from .mobile_base import MobileBase
from .orders import Orders
from .output import Link, Output
from .routes import Routes
from .sensor_settings import SensorSettings
from .sensors import Sensors
from .stamps import Clock, OldCommand
from .timeouts import Deadlines, Timeouts

_DRAINING = 0.1  # s after a stall in which old commands may still come out of the network's buffers
_STARTING = 3.0  # s for which joint states, a watchdog and the controller are awaited without a word
_MOST_TICKS = 0.96  # with a greater share of them running, missed ticks are not what slows the arm
_CONTROLLER_FLAGS = {UNKNOWN: STALE_STATE, INACTIVE: NOT_FOLLOWING, MISMATCHED: BAD_INPUT}
_ENDING = NOT_FOLLOWING | STALE_STATE | BAD_INPUT | UNPROTECTED | PAUSED
_LET_GO = "commands are ignored until their sender stops or pauses"


class States(Protocol):
    positions: Matrix  # the chain's joints first
    oldest: float  # when the one heard of longest ago was reported, of those that the output sends
    topic: str

    def missing(self, since: float) -> list[str]:
        """Those that have not been reported since then."""


@dataclass
class Surroundings:
    clock: Clock
    states: States
    link: Link
    beat: Callable[[bool], None]  # tells the watchdog that the servo lives, and whether it is sending
    monotonic: Callable[[], float]  # the machine's time in s, which the watchdog goes by
    warn: Callable[[str, str], None]  # a subject, and a message about it
    gripper: Gripper | None = None  # if the controller has joints off the chain
    deadlines: Deadlines = field(default_factory=Deadlines)
    frame_prefix: str = ""
    goal_grippers: GoalGrippers | None = None  # those that have controllers of their own
    sensors: SensorSettings = field(default_factory=SensorSettings)
    base: MobileBase | None = None
    base_frame: str = ""  # TF's name for the base, if that is not its own behind the prefix


class Supervisor:
    """`pause`, `go_home`, `execute`, `expect_senders`, `pending` and `orders.timeouts` are for any thread."""

    def __init__(self, servo: Servo, output: str, timeouts: Timeouts, around: Surroundings) -> None:
        self._servo, self._core, self._arm, self._around = servo, servo.core, servo.core.arm, around
        self._following, self._latch = self._arm.estimator.following, self._arm.latch
        self._stalled_after = around.deadlines.stall_timeout  # before the watchdog's stop, which is so never missed
        self._core.end_targets_when_reached()
        self._core.use_output(output, awaits_caller=True)
        frames, self._base = Frames(servo.robot, around.frame_prefix, around.base_frame), around.base
        self.orders = Orders(servo, around.clock, timeouts, around.gripper, frames, around.goal_grippers)
        self.routes = Routes(servo, self.orders, around.clock, self.explain, around.deadlines.sender_gives_up_after)
        self.sensors = Sensors(servo, around.clock, self.orders, around.sensors)
        self.output = Output(servo.core, around.gripper, around.link, around.beat, around.monotonic())
        self.pending: deque[Callable[[], None]] = deque()
        self.is_paused = self.is_stopping = False
        self.hindrance = "starting"  # why the arm cannot move now
        self.link_fault = ""  # why the watchdog, or the lack of one, forbids motion
        self.is_cut_off = False  # from the watchdog, and so perhaps from senders too
        self.controller = Verdict()
        self.others_goal = ""  # why the controller is not the servo's to command just now
        self.last_cause = ""  # of a stop; whoever reports it clears it
        self._q = around.states.positions[: len(servo.robot.home)]
        self._imposed, self._is_blind, self._is_deaf = 0, False, False
        self._ticks, self._was_free = 0, False
        self._heard, self._was_fresh = -math.inf, False
        self._core.set_freshness(self._was_fresh)
        self._blocked_since, self._draining_until, self._blind_at = math.inf, -math.inf, -math.inf

    @property
    def is_at_rest(self) -> bool:
        """Whether the process may end: all is sent, or the arm runs on where no command can reach it."""
        is_done = self.output.is_silent or self._following.runs_on
        return is_done and (self._base is None or self._base.is_at_rest)

    @property
    def stands(self) -> bool:
        """Whether the robot has been told to stop and, as far as can be seen, has done so."""
        return not self.what_moves

    @property
    def what_moves(self) -> str:
        is_watched = not self._is_blind and self._core.settings.following_timeout < math.inf
        if self._base and not self._base.stands(is_watched):
            return "the base"
        is_sending = self.output.is_under_way(self._around.monotonic())
        return "the arm" if is_sending or (is_watched and self._following.is_settling) else ""

    @property
    def doubts_controller(self) -> bool:
        """Joint states have failed since it last answered, so it may have been restarted."""
        return self.controller.asked_at < self._blind_at and not self._is_blind

    @property
    def has_good_reading(self) -> bool:
        """Whether the last step believed its joint state. One that it did not is no good for other joints either."""
        return not (self._arm.estimator.is_refused or self._arm.estimator.screen.doubt)

    @property
    def _refusal(self) -> str:
        """Why a command would not be obeyed now."""
        if self.is_paused or self.is_stopping:
            return "shutting down" if self.is_stopping else "paused"
        return self.hindrance or (_LET_GO if self._latch.is_refusing else "")

    def pause(self, paused: bool) -> None:
        self.is_paused = paused
        if paused:
            self.pending.append(lambda: self.orders.end_all("paused"))  # even if it is over before the next tick

    def go_home(self) -> str:
        """Returns why not, or nothing."""
        refusal = self._refusal
        if self._servo.robot.model.given_home is None:
            refusal = "no home was given; set the parameter `home`"
        if not refusal:
            self.pending.append(self.routes.home)
        return refusal

    def execute(self, execution: Execution) -> None:
        self.pending.append(lambda: self._start(execution))

    def expect_senders(self) -> None:
        """For a servo that replaces another. A sender that is at work before it is ready has run into a fault."""
        self._was_free = True

    def explain(self, cause: str) -> None:
        self.last_cause = cause
        self._around.warn("".join(filter(str.isalpha, cause[:60])), cause)  # figures make no new subject

    def idle(self, now: float) -> None:
        """Between ticks that lie further apart than heartbeats. A stall is left for the next tick to find."""
        if now - self.output.beaten_at <= self._stalled_after:
            self.output.beat(now)

    def tick(self, now: float, take_commands: Callable[[], Iterable[Callable[[], None]]], is_due: bool = True) -> bool:
        """Take commands, step and send. Each command is a call that gives `orders`. False if nothing was stepped."""
        output, around = self.output, self._around
        self.orders.frames.advance(1e-9 * around.clock.stamp())
        has_stalled = now - output.beaten_at > self._stalled_after
        if not (is_due or has_stalled or self.is_stopping):
            output.beat(now)
            return False
        if self.orders.errand:
            self._attend(self.orders.errand)
            self.routes.expire()
        while self.pending:
            self.pending.popleft()()
        if has_stalled:
            self.start_from_rest(now, f"stalled for {now - output.beaten_at:.2f} s")

        was_blind, gripper = self._is_blind, around.gripper
        flags = self._check_inputs(now, has_stalled)
        if flags or not was_blind:  # commands refer to the joints, so fresh ones are stepped on first
            for command in take_commands():
                self._obey(command)
        if cause := self.orders.expire():
            self.explain(cause)
        if output.is_silent and (self._arm.mode != STOP or (gripper and gripper.is_busy)):
            output.prepare()

        is_fresh, self._heard = around.states.oldest != self._heard, around.states.oldest
        if is_fresh != self._was_fresh:
            self._was_fresh = is_fresh
            self._core.set_freshness(is_fresh)
        if self._base:
            self._base.date_reading(around.clock.now)
        if self.sensors.are_in_use:
            self.sensors.excuse_stall()
        self._core.step(self._q, around.clock.elapsed)
        if self.sensors.are_in_use:
            self.sensors.review()
        for each in self.orders.grippers:  # after the step, which has measured their room
            if each.is_busy:
                if flags or self._arm.status & NOT_FOLLOWING or self._latch.is_refusing:
                    each.stop()
                each.review(self.orders.timeouts, self.explain)
        if gripper and is_fresh and self.has_good_reading:
            gripper.read_states()
        if now <= output.beaten_at + self._stalled_after < around.monotonic():
            return False  # frozen within this very tick; the next one recovers
        output.send(now)
        if self._base:
            self._base.send()
        output.beat(now)
        return True

    def review(self) -> int:
        """After a tick, when the command has left: end what is hopeless, and say why the arm stopped. Returns flags."""
        status, seen, now = self._arm.status, self._arm.estimator, self._around.clock.now
        self._ticks += 1
        self._was_free |= not self.hindrance
        if status & IDLE:
            self.orders.forget()
        if not status & STALE_STATE:
            self.orders.unmeasured = ""
        if status & BLOCKED and not (status & IDLE or self._latch.outcome or self.orders.any_expires):
            self._blocked_since = min(self._blocked_since, now)
            if now - self._blocked_since >= self.orders.timeouts.target_timeout:
                self._core.give_up(BLOCKED)
                self.explain("gave up a target that stayed blocked")
        else:
            self._blocked_since = math.inf
        complaint = self._base and self._base.review()
        if self._following.runs_on:
            self.explain("the arm keeps moving after it was told to stop: is the controller active?")
        elif self.hindrance:
            if self._was_free or self._ticks * self._servo.period > _STARTING:
                self.explain(self.hindrance)
        elif complaint:
            self.explain(complaint)
        elif status & NOT_FOLLOWING and (stuck := self._core.result.stuck_joints):
            self.explain(f"some joints do not follow: is the encoder or the drive of {', '.join(stuck)} broken?")
        elif status & NOT_FOLLOWING and self._latch.shown_for:
            self.explain("the joints do not follow: is the controller active, and the emergency stop released?")
        elif self.orders.unmeasured:
            self.explain(f"cannot press with {self.orders.unmeasured}, as no wrench is measured: is ~/wrench remapped?")
        elif seen.is_refused:
            self.explain("joint states jumped, are not finite, or lie far outside the limits")
        elif self._latch.is_refusing and not self._latch.shown_for:
            self.explain(f"after a fault, {_LET_GO}")
        elif status & OVERLOADED and (share := self._core.timing.share) < _MOST_TICKS:
            self.explain(f"slowed down, as only {share:.0%} of the ticks run: lower `rate` or the load")
        elif status & OVERLOADED:
            self.explain("slowed down, as more shapes are near than a tick can measure")
        return status & ~self.routes.hidden

    def brake_blind(self, sleep: Callable[[float], None]) -> None:
        """After an exception, bring the arm to rest with as little else as possible."""
        self._core.go_blind()
        if self._around.gripper:
            self._around.gripper.assume_rest()
        while not self.is_at_rest:
            sleep(self._servo.period)
            self._core.step(self._q, self._servo.period)
            self.output.send(self._around.monotonic())
            if self._base:
                self._base.send()
            self.output.beat(self._around.monotonic())

    def start_from_rest(self, now: float, cause: str) -> None:
        """The watchdog has stopped the arm, or may have. Whatever is queued is old."""
        if not self.output.is_silent:
            self.explain(f"{cause}: starting from rest")
        self._core.assume_rest()
        if self._around.gripper:
            self._around.gripper.assume_rest()
        self.output.let_go()
        self._draining_until = now + _DRAINING

    def _check_inputs(self, now: float, has_stalled: bool) -> int:
        """Impose the flags that forbid motion on this tick, and return them."""
        states, clock, controller, output = self._around.states, self._around.clock, self.controller, self.output
        since = clock.now - self.orders.timeouts.state_timeout
        stale_base = self._base.staleness(clock.now, self.orders.timeouts.odom_timeout) if self._base else ""
        is_blind = bool(clock.fault or stale_base) or states.oldest < since
        if is_blind:
            self._blind_at = now
        if controller.asked_at < self._blind_at:
            controller = Verdict(UNKNOWN, "waiting for the controller to answer")
        flags, hindrance = STALE_STATE, ""
        if is_blind:
            hindrance = clock.fault or stale_base or f"waiting for {', '.join(states.missing(since))} on {states.topic}"
        elif controller.state != READY:
            flags, hindrance = _CONTROLLER_FLAGS[controller.state], controller.reason
        elif self.others_goal:
            flags, hindrance = NOT_FOLLOWING, self.others_goal
        elif self.link_fault or now < self._draining_until:
            hindrance = self.link_fault or "dropping the commands that arrived during a stall or a cut"
        elif self._around.gripper and (hindrance := self._around.gripper.problem):
            flags = BAD_INPUT
        elif self.sensors.hindrance[1]:
            flags, hindrance = self.sensors.hindrance
        elif hindrance := self._core.unprotected:
            flags = UNPROTECTED
        flags = (flags if hindrance else 0) | (PAUSED if self.is_paused or self.is_stopping else 0)
        self.hindrance, is_deaf = hindrance, is_blind or has_stalled or self.is_cut_off
        if (flags, is_blind, is_deaf) != (self._imposed, self._is_blind, self._is_deaf):
            self._imposed, self._is_blind, self._is_deaf = flags, is_blind, is_deaf
            self._core.impose(flags, is_blind, is_deaf)

        if controller.state != READY or output.stands_by or output.is_muted:
            self._suit_output(now, controller)
        return flags

    def _suit_output(self, now: float, controller: Verdict) -> None:
        """To a controller that is not ready, or has just become so."""
        output = self.output
        output.is_muted = controller.state == MISMATCHED
        if output.is_muted and not output.is_silent:
            self.start_from_rest(now, controller.reason)
        is_placed = self.has_good_reading and not (self._around.gripper and self._around.gripper.problem)
        can_stop = self._core.has_joints and (is_placed or self._core.output == "velocity")
        if output.stands_by and controller.state == READY and can_stop:
            output.start(now)
        output.stands_by = controller.state == INACTIVE and self._core.output != "trajectory" and can_stop

    def _attend(self, errand: Errand) -> None:
        """By the last step's flags. It comes before the new commands, which may replace an errand that has arrived."""
        if self._arm.answered < errand.number:
            return
        if flags := self._arm.status & _ENDING:
            self._core.end()
            self.orders.end_errand(self._refusal or f"the servo reports {status_text(flags)}")
        else:
            errand.attend(self._arm.status)
        if errand.is_over:
            self.orders.errand = None

    def _start(self, execution: Execution) -> None:
        if execution.is_cancelled:
            execution.end("cancelled")
        elif self.orders.dead_man.is_held:
            execution.end("the operator holds the dead-man")
        else:
            self._obey(lambda: execution.start(self.orders))
            if not (execution.number or execution.is_over):
                execution.end(self._refusal or "paused")

    def _obey(self, command: Callable[[], None]) -> None:
        if self._imposed:
            self._core.overhear(may_start=self._was_free)  # to start before the servo is ready is no fault
            self._around.warn("ignored", f"ignored a command: {self.hindrance or 'paused'}")
        else:
            self.orders.stamp = 0
            try:
                command()
                self._blocked_since = math.inf
            except OldCommand as error:
                self._core.overhear()
                self.explain(str(error))
            except DlsError as error:
                self._core.overhear()
                self._core.end(BAD_INPUT)
                self.orders.note_refusal()
                self.explain(f"refused a command: {error}")
