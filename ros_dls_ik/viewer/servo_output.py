"""Everything that the viewer can do to one servo. A viewer that only watches never makes one of these."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool

from ..ros.command_sender import CommandSender
from .motion import UNDER_WAY, Ending, Goal, Motion
from .servo_input import ServoInput
from .way_round import Stage, WayRound

_TUNING_INTERVAL = 0.2  # s; a slider makes changes far faster than the servo should have to take them
_ANSWER_TIMEOUT = 3.0  # s


class ServoOutput:
    def __init__(self, node: Any, servo: ServoInput, complain: Callable[[str], None]) -> None:
        self._servo, self._complain, name = servo, complain, servo.name
        self._client = CommandSender(node, name)
        self._pause = node.create_client(SetBool, f"{name}/pause_servo")
        self._setter = node.create_client(SetParametersAtomically, f"{name}/set_parameters_atomically")
        self._calls: list[tuple[Any, Any, float]] = []  # client, future, deadline
        self._changes: dict[str, Any] = {}
        self._tuned_at, self._halt_at = -math.inf, math.inf
        self._motion: Motion | None = None
        self.way_round = WayRound(node, servo)

    @property
    def tab(self) -> int | None:
        """Whose motion is under way."""
        return self._motion.tab if self._motion else self.way_round.tab

    def is_tuning(self, now: float) -> bool:
        return bool(self._changes) or now - self._tuned_at < UNDER_WAY

    def move(self, goal: Goal, tab: int, is_held: bool, start_at: float) -> None:
        """Begin a motion, in place of any other."""
        self.way_round.drop()
        self._motion, self._halt_at = Motion(self._servo, goal, tab, is_held, start_at), math.inf

    def steer(self, goal: Goal, tab: int, is_held: bool) -> None:
        """One that has ended stays so."""
        if self._motion:
            self._motion.aim(goal, tab, is_held)

    def pause(self, paused: bool, now: float) -> None:
        self.stop()
        self._call(self._pause, SetBool.Request(data=paused), now)

    def tune(self, name: str, value: Any) -> None:
        self._changes[name] = value

    def stop(self) -> None:
        """End the page's own motion, if there is one. Other programs' motions are not the viewer's to end."""
        if self._motion or self.way_round.stage is Stage.FOLLOWED:
            self.halt(math.inf)
        self.way_round.drop()

    def halt(self, again_at: float) -> None:
        """End whatever moves the arm, and once more when the program that sent it has fallen silent."""
        self._client.stop(self._servo.robot.joint_names)
        self._motion, self._halt_at = None, again_at
        self.way_round.drop()

    def give_way(self) -> None:
        """To a program whose commands are about to replace the page's."""
        self._client.cancel_stop()
        self._motion, self._halt_at = None, math.inf
        if self.way_round.stage is not Stage.FOLLOWED:  # a goal stands until it is replaced, so it is still watched
            self.way_round.drop()

    @property
    def is_stopping(self) -> bool:
        return self._client.is_stopping

    def update(self, now: float) -> None:
        self._collect_answers(now)
        if now >= self._halt_at:
            self.halt(math.inf)
        if self._motion and now >= self._motion.start_at:
            self._lead(self._motion, now)
        if ending := self.way_round.ending(now):
            self._end(ending, now)
        self.way_round.repeat()
        self._client.update()
        if self._changes and now - self._tuned_at >= _TUNING_INTERVAL:
            parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in self._changes.items()]
            self._changes, self._tuned_at = {}, now
            self._call(self._setter, SetParametersAtomically.Request(parameters=parameters), now)

    def _end(self, ending: Ending, now: float) -> None:
        (self.stop if ending.stops else self.give_way)()
        self.way_round.drop()
        if ending.blocked is not None and self._servo.reports_often:
            self.way_round.offer(ending.blocked, ending.complaint, now)
        if ending.complaint:
            self._complain(ending.complaint)

    def _lead(self, motion: Motion, now: float) -> None:
        if ending := motion.ending(now):
            self._end(ending, now)
            return
        goal, stamp = motion.message(now)
        if isinstance(goal, np.ndarray):
            arm = slice(self._servo.robot.model.base_count, None)  # a mobile base is left where it stands
            self._client.send_joint_target(self._servo.robot.joint_names[arm], goal[arm], stamp)
        else:
            self._client.send_targets(goal, stamp)

    def _call(self, client: Any, request: Any, now: float) -> None:
        if client.service_is_ready():
            self._calls.append((client, client.call_async(request), now + _ANSWER_TIMEOUT))
        else:
            self._complain(f"{self._servo.name} cannot be reached")

    def _collect_answers(self, now: float) -> None:
        calls, self._calls = self._calls, []
        for client, future, deadline in calls:
            if future.done():
                answer = future.result()
                if client is self._setter and not answer.result.successful:
                    self._complain(f"{self._servo.name} refused: {answer.result.reason}")
                elif client is not self._setter and not answer.success:
                    self._complain(f"{self._servo.name} refused: {answer.message}")
            elif now > deadline:
                client.remove_pending_request(future)
                self._complain(f"{self._servo.name} did not answer")
            else:
                self._calls.append((client, future, deadline))
