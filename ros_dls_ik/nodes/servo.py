"""`dls_servo`: commands and joint states in; joint commands, and what they achieve, out."""

import math
import statistics
import sys
import time
from collections.abc import Callable

import numpy as np
from std_msgs.msg import String

from ..control.servo import Servo
from ..control.settings import GENTLE_SETTINGS, Settings
from ..control.setup import robot_defaults
from ..errors import DlsError
from ..kernel.status import BAD_INPUT, BLOCKED, IDLE, NOT_FOLLOWING, PAUSED, STALE_STATE, UNPROTECTED
from ..model.collision import collision_model
from ..model.limits import limits_table
from ..model.robot import PRESETS
from .arm_output import ArmOutput
from .clock import Clock
from .command_input import CommandInput, OldCommand
from .configuration import Configuration
from .feedback_output import FeedbackOutput
from .handles import LATCHED
from .joint_states import JointStates
from .obstacle_input import ObstacleInput
from .pacing import Pacer
from .parameters import check_names, declare, read_given
from .process import Process, run
from .realtime import collect_garbage, prepare_thread
from .requests import Requests
from .robot_source import RobotParameters, load_robot
from .servo_parameters import ServoParameters

_STALLED = 0.1  # s without a heartbeat; less than the watchdog waits, so its stop never goes unnoticed
_DRAINING = 0.1  # s after a stall in which old commands may still come out of the network's buffers
_HEALTH = 1.0  # s
_OTHERS = 0.009  # s between updates of the joints off the chain


class ServoNode:
    def __init__(self, process: Process) -> None:
        self._process, node = process, process.node
        check_names(node, RobotParameters, ServoParameters, Settings, groups=["obstacles"])
        source, parameters = read_given(node, RobotParameters), read_given(node, ServoParameters)
        read_given(node, Settings)  # to refuse a bad one before waiting for a description
        robot, preset = load_robot(process, source), source.robot if source.robot in PRESETS else ""
        defaults = GENTLE_SETTINGS | {"self_collision": bool(preset)} | robot_defaults(robot)
        self._servo = servo = Servo(robot, 1.0 / parameters.rate, **vars(read_given(node, Settings, defaults)))
        servo._guarded()  # reading meshes later would stall the tick
        self._arm, self._observer, self._dropout = servo._arm, servo._arm.observer, servo._arm.dropout
        self._arm.ends_when_reached = True
        declare(node, source)

        self._clock = Clock(node, servo.period)
        self._output = ArmOutput(node, servo, parameters)
        names = list(dict.fromkeys([*self._output.names, *robot._kinematics.sources]))
        self._states = JointStates(node, "joint_states", names, len(self._output.names))
        self._sources = [robot._kinematics.sources.index(name) for name in names]
        self._q, self._held = np.split(self._states.positions[: len(self._output.names)], [len(robot.joint_names)])
        self._obstacles = ObstacleInput(process, servo)
        self._commands = CommandInput(node, servo, self._clock)
        self._feedback = FeedbackOutput(node, servo, self._clock)
        self._requests = Requests(node, servo, parameters, self._commands.go_home, self._announce)
        self._pacer = Pacer(servo.period)
        self._blocked_since, self._others_at, self._last_fault = math.inf, 0.0, ""
        self._health_at = self._deaf_until = 0.0
        self._latencies: list[int] = []  # one for each tick since then
        self._preset, self._announcer = preset, node.create_publisher(String, "~/configuration", LATCHED)
        self._announce(servo.settings)

    def _announce(self, settings: Settings) -> None:
        robot = self._servo.robot
        folder, home = robot._description.folder, robot._given_home
        configuration = Configuration(
            urdf=robot._description.text,
            preset=self._preset,
            folder=str(folder or ""),
            base=robot.base,
            tips=list(robot.tips),
            limits=limits_table(robot.joint_names, robot.limits),
            home=None if home is None else home.tolist(),
            joints=self._output.joints,
            output=self._requests.parameters.output,
            command_topic=self._output.topic,
            state_topic=self._states.inbox.topic,
            settings=vars(settings),
        )
        self._announcer.publish(String(data=configuration.to_json()))

    def run(self) -> None:
        process, parameters = self._process, self._requests.parameters
        with process.spinning():
            prepare_thread(
                parameters.realtime_priority,
                parameters.cpu_affinity,
                parameters.lock_memory,
                process.log.warning,
            )
            process.ready = True
            process.log.info(f"ready: {self._servo.robot!r} at {parameters.rate:g} Hz, to {self._output.topic}")
            self._output.beaten_at = self._health_at = time.monotonic()
            self._pacer.restart()
            try:
                while not (process.stopping and self._output.is_silent):
                    self.tick(self._pacer.wait(self._states.inbox.wait, self._take_states))
                    collect_garbage()
            except BaseException:
                self._brake_blind()
                raise
        process.log.info("stopped on request, with the arm at rest")

    def tick(self, now: float) -> None:
        servo, arm, requests = self._servo, self._arm, self._requests
        is_due = self._clock.update(now, self._pacer.slots)
        if now - self._output.beaten_at > _STALLED:
            self._recover_from_stall(now)
        elif not (is_due or self._process.stopping):
            self._output.beat(now)
            return
        while requests.pending:
            requests.pending.popleft()()
        if self._obstacles.changes:
            self._obstacles.apply()

        was_stale, arm.imposed = arm.imposed & STALE_STATE, self._check_inputs(now)
        if arm.imposed or not was_stale:  # commands refer to the joints, so fresh ones are stepped on first
            for _, data, obey in self._commands.take(now):
                self._obey(obey, data, now)
        if self._commands.expire(requests.parameters.command_timeout):
            self._explain("commands stopped: braking")

        self._observer.elapsed = self._clock.elapsed
        servo.step(self._q)
        self._dropout.is_fresh = False
        if now <= self._output.beaten_at + _STALLED < time.monotonic():
            return  # frozen within this very tick; the next one recovers
        self._output.send(self._states.positions, now)
        self._latencies.append(time.time_ns() - self._states.arrival)

        self._output.beat(now)
        self._review(now)
        self._feedback.publish(now, requests.parameters.diagnostics_rate)

    def _take_states(self) -> bool:
        is_fresh = self._states.take(self._clock.present())
        self._dropout.is_fresh |= is_fresh
        return is_fresh

    def _explain(self, cause: str) -> None:
        self._last_fault = cause
        self._process.warn("".join(filter(str.isalpha, cause[:60])), cause)  # figures make no new subject

    def _recover_from_stall(self, now: float) -> None:
        """The watchdog may have stopped the arm meanwhile, and whatever is queued is old."""
        if not self._output.is_silent:
            self._explain(f"stalled for {now - self._output.beaten_at:.2f} s: starting from rest")
        self._requests.pending.append(self._servo.stop)  # after any request to go home
        self._servo._assume_rest()
        self._output.let_go()
        self._deaf_until = now + _DRAINING

    def _check_inputs(self, now: float) -> int:
        """The flags that forbid motion on this tick."""
        states, clock, requests = self._states, self._clock, self._requests
        if clock.jumped_back:
            states.forget()
        flags, hindrance, since = 0, "", clock.now - requests.parameters.state_timeout
        if clock.fault:
            flags, hindrance = STALE_STATE, clock.fault
        elif states.oldest < since:
            flags, hindrance = (
                STALE_STATE,
                f"waiting for {', '.join(states.missing(since))} on {states.inbox.topic}",
            )
        elif len(self._held) and not np.isfinite(self._held).all():
            flags, hindrance = BAD_INPUT, "the state of a joint that is to be held is not finite"
        requests.hindrance = hindrance
        if states.others and now >= self._others_at:
            reported = [index for index in states.others if abs(states.positions[index]) < 1e9]
            self._servo._place_others([self._sources[index] for index in reported], states.positions[reported])
            states.others.clear()
            self._others_at = now + _OTHERS
        return flags | (PAUSED if requests.paused or self._process.stopping else 0)

    def _obey(self, obey: Callable[[bytes], None], data: bytes, now: float) -> None:
        if now < self._deaf_until:
            self._process.warn("ignored", "ignored a command that arrived during a stall")
            return
        if self._arm.imposed:
            self._process.warn("ignored", f"ignored a command: {self._requests.hindrance or 'paused'}")
            return
        try:
            obey(data)
            self._blocked_since = math.inf
        except OldCommand as error:
            self._explain(str(error))
        except DlsError as error:
            self._servo._abort(BAD_INPUT)
            self._explain(f"refused a command: {error}")

    def _review(self, now: float) -> None:
        """After the command has left: end what is hopeless, and say why the arm stopped."""
        status, clock, states = self._arm.status, self._clock, self._states
        if status & IDLE:
            self._commands.forget()
        if status & BLOCKED and not status & IDLE and not self._commands.has_expiring:
            self._blocked_since = min(self._blocked_since, clock.now)
            if clock.now - self._blocked_since >= self._requests.parameters.target_timeout:
                self._servo._abort(BLOCKED)
                self._explain("gave up a target that stayed blocked")
        else:
            self._blocked_since = math.inf
        if self._observer.runs_on:
            self._explain("the arm keeps moving after it was told to stop: is the controller active?")
        elif status & NOT_FOLLOWING:
            self._explain("the joints do not follow: is the controller active, and the emergency stop released?")
        elif self._requests.hindrance and (
            self._observer.started or len(self._latencies) > self._requests.parameters.rate / 2
        ):
            self._explain(self._requests.hindrance)
        elif self._observer.refused:
            self._explain("joint states jumped or are not finite")
        if states.problem:
            self._explain(states.problem)
            states.problem = ""
        if now - self._health_at >= _HEALTH:
            figures = {
                "rate": len(self._latencies) / (now - self._health_at),
                "latency": 1e-9 * statistics.median(self._latencies[::8]) if states.arrival else math.inf,
                "overruns": self._pacer.overruns,
                "state_age": clock.now - states.oldest,
                "command_age": clock.now - self._commands.arrived,
            }
            self._feedback.publish_health(status, self._last_fault or self._standing_warning(status), figures)
            self._health_at, self._latencies, self._last_fault = now, [], ""

    def _standing_warning(self, status: int) -> str:
        gaps = collision_model(self._servo.robot).gaps if status & UNPROTECTED else []
        return f"not protected from collisions: {'; '.join(gaps[:3])}" if gaps else ""

    def _brake_blind(self) -> None:
        """After an exception, bring the arm to rest with as little of this node as possible."""
        self._process.log.error("error in the loop: braking, then exiting")
        self._arm.imposed, self._arm.guards_collisions = STALE_STATE, False
        while not self._output.is_silent:
            time.sleep(self._servo.period)
            self._servo.step(self._q)
            self._output.send(self._states.positions, time.monotonic())
            self._output.beat(time.monotonic())


def main() -> int:
    return run("dls_servo", lambda process: ServoNode(process).run())


if __name__ == "__main__":
    sys.exit(main())
