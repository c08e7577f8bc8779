"""Runs a servo among senders, joint states and a controller that may each fail: expiry, pause and stalls.

It knows no ROS and reads no clock of its own. The node drives it, and tests do so with a fake clock.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ...errors import DlsError
from ...kernel.status import BAD_INPUT, BLOCKED, IDLE, NOT_FOLLOWING, OVERLOADED, PAUSED, STALE_STATE
from ...model.poses import Matrix
from ..servo import Servo
from .gripper import Gripper
from .orders import Orders
from .output import Link, Output
from .stamps import Clock, OldCommand
from .timeouts import Timeouts

_STALLED = 0.1  # s without a heartbeat; less than the watchdog waits, so its stop never goes unnoticed
_DRAINING = 0.1  # s after a stall in which old commands may still come out of the network's buffers
_STARTING = 0.5  # s for which the first joint states are awaited without a word
_MOST_TICKS = 0.96  # with a greater share of them running, missed ticks are not what slows the arm


class States(Protocol):
    positions: Matrix  # the chain's joints first
    required: int  # so many of them must be reported: the chain's, and any that the output holds still
    oldest: float  # when the required joint that was heard of longest ago was reported
    topic: str

    def missing(self, since: float) -> list[str]:
        """The required joints that have not been reported since then."""


@dataclass
class Surroundings:
    clock: Clock
    states: States
    link: Link
    beat: Callable[[bool], None]  # tells the watchdog that the servo lives, and whether it is sending
    monotonic: Callable[[], float]  # the machine's time in s, which the watchdog goes by
    warn: Callable[[str, str], None]  # a subject, and a message about it
    gripper: Gripper | None = None  # if the controller has joints off the chain


class Supervisor:
    """`pause`, `go_home`, `pending` and `orders.timeouts` are for any thread, and take effect on the next tick."""

    def __init__(self, servo: Servo, output: str, timeouts: Timeouts, around: Surroundings) -> None:
        self._servo, self._core, self._arm, self._around = servo, servo.core, servo.core.arm, around
        self._core.end_targets_when_reached()
        self.orders = Orders(servo, around.clock, timeouts, around.gripper)
        self.output = Output(servo.core, around.gripper, output, around.link, around.beat, around.monotonic())
        self.pending: deque[Callable[[], None]] = deque()
        self.is_paused = self.is_stopping = False
        self.hindrance = "starting"  # why the arm cannot move now
        self.link_fault = ""  # why the watchdog forbids motion
        self.last_cause = ""  # of a stop; whoever reports it clears it
        self._q, self._held = np.split(around.states.positions[: around.states.required], [len(servo.robot.home)])
        self._imposed, self._ticks, self._heard = 0, 0, -math.inf
        self._blocked_since, self._deaf_until = math.inf, -math.inf

    @property
    def is_at_rest(self) -> bool:
        """Whether the process may end: all is sent, or the arm runs on where no command can reach it."""
        return self.output.is_silent or self._arm.following.runs_on

    def pause(self, paused: bool) -> None:
        self.is_paused = paused
        if paused:
            self.pending.append(self.orders.end_all)  # even if the pause is over before the next tick

    def go_home(self) -> str:
        """Returns why not, or nothing."""
        refusal = "paused" if self.is_paused else self.hindrance
        if self._servo.robot.model.given_home is None:
            refusal = "no home was given; set the parameter `home`"
        if not refusal:
            self.pending.append(self.orders.home)
        return refusal

    def explain(self, cause: str) -> None:
        self.last_cause = cause
        self._around.warn("".join(filter(str.isalpha, cause[:60])), cause)  # figures make no new subject

    def idle(self, now: float) -> None:
        """Between ticks that lie further apart than heartbeats. A stall is left for the next tick to find."""
        if now - self.output.beaten_at <= _STALLED:
            self.output.beat(now)

    def tick(self, now: float, take_commands: Callable[[], Iterable[Callable[[], None]]], is_due: bool = True) -> bool:
        """Take commands, step and send. Each command is a call that gives `orders`. False if nothing was stepped."""
        output, around = self.output, self._around
        has_stalled = now - output.beaten_at > _STALLED
        if not (is_due or has_stalled or self.is_stopping):
            output.beat(now)
            return False
        while self.pending:
            self.pending.popleft()()
        if has_stalled:
            self.start_from_rest(now, f"stalled for {now - output.beaten_at:.2f} s")

        was_stale, flags = self._imposed & STALE_STATE, self._check_inputs()
        if flags != self._imposed:
            self._imposed = flags
            self._core.impose(flags)
        if flags or not was_stale:  # commands refer to the joints, so fresh ones are stepped on first
            for command in take_commands():
                self._obey(command, now)
        if self.orders.expire():
            self.explain("commands stopped: braking")
        if around.gripper and around.gripper.is_busy:
            if flags or self._arm.status & NOT_FOLLOWING:
                around.gripper.stop()
            around.gripper.review(self.orders.timeouts, self.explain)

        self._core.set_freshness(around.states.oldest != self._heard)
        self._heard = around.states.oldest
        self._servo.step(self._q, around.clock.elapsed)
        if now <= output.beaten_at + _STALLED < around.monotonic():
            return False  # frozen within this very tick; the next one recovers
        output.send(now)
        output.beat(now)
        return True

    def review(self) -> int:
        """After a tick, when the command has left: end what is hopeless, and say why the arm stopped. Returns flags."""
        status, seen, now = self._arm.status, self._arm.observer, self._around.clock.now
        self._ticks += 1
        if status & IDLE:
            self.orders.forget()
        if status & BLOCKED and not (status & IDLE or self._arm.latch.outcome or self.orders.expiring):
            self._blocked_since = min(self._blocked_since, now)
            if now - self._blocked_since >= self.orders.timeouts.target_timeout:
                self._core.give_up(BLOCKED)
                self.explain("gave up a target that stayed blocked")
        else:
            self._blocked_since = math.inf
        if self._arm.following.runs_on:
            self.explain("the arm keeps moving after it was told to stop: is the controller active?")
        elif status & NOT_FOLLOWING and (stuck := self._core.result.stuck_joints):
            self.explain(f"some joints do not follow: is the encoder or the drive of {', '.join(stuck)} broken?")
        elif status & NOT_FOLLOWING:
            self.explain("the joints do not follow: is the controller active, and the emergency stop released?")
        elif self.hindrance and (seen.started or self._ticks * self._servo.period > _STARTING):
            self.explain(self.hindrance)
        elif seen.refused:
            self.explain("joint states jumped or are not finite")
        elif status & OVERLOADED and (share := self._core.timing.share) < _MOST_TICKS:
            self.explain(f"slowed down, as only {share:.0%} of the ticks run: lower `rate` or the load")
        elif status & OVERLOADED:
            self.explain("slowed down, as more shapes are near than a tick can measure")
        return status

    def brake_blind(self, sleep: Callable[[float], None]) -> None:
        """After an exception, bring the arm to rest with as little else as possible."""
        self._core.go_blind()
        if self._around.gripper:
            self._around.gripper.assume_rest()
        while not self.is_at_rest:
            sleep(self._servo.period)
            self._core.step()
            self.output.send(self._around.monotonic())
            self.output.beat(self._around.monotonic())

    def start_from_rest(self, now: float, cause: str) -> None:
        """The watchdog has stopped the arm, or may have. Whatever is queued is old."""
        if not self.output.is_silent:
            self.explain(f"{cause}: starting from rest")
        self._core.assume_rest()
        if self._around.gripper:
            self._around.gripper.assume_rest()
        self.output.let_go()
        self._deaf_until = now + _DRAINING

    def _check_inputs(self) -> int:
        """The flags that forbid motion on this tick."""
        states, clock = self._around.states, self._around.clock
        flags, hindrance, since = 0, "", clock.now - self.orders.timeouts.state_timeout
        if clock.fault:
            flags, hindrance = STALE_STATE, clock.fault
        elif states.oldest < since:
            flags, hindrance = STALE_STATE, f"waiting for {', '.join(states.missing(since))} on {states.topic}"
        elif self.link_fault:
            flags, hindrance = STALE_STATE, self.link_fault
        elif len(self._held) and not np.isfinite(self._held).all():
            flags, hindrance = BAD_INPUT, "the state of a joint that is to be held is not finite"
        self.hindrance = hindrance
        return flags | (PAUSED if self.is_paused or self.is_stopping else 0)

    def _obey(self, command: Callable[[], None], now: float) -> None:
        if now < self._deaf_until:
            self._around.warn("ignored", "ignored a command that arrived during a stall or a cut")
        elif self._imposed:
            self._around.warn("ignored", f"ignored a command: {self.hindrance or 'paused'}")
        else:
            self.orders.stamp = 0
            try:
                command()
                self._blocked_since = math.inf
            except OldCommand as error:
                self.explain(str(error))
            except DlsError as error:
                self._core.end(BAD_INPUT)
                self.orders.note_refusal()
                self.explain(f"refused a command: {error}")
