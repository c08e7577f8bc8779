"""`dls_planner`: follows waypoints through the servo's topics. The strategy is in `apps/planner.py`."""

import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.time import Time
from std_msgs.msg import String
from visualization_msgs.msg import MarkerArray

from ..apps.planner import Command, JointTarget, Planner, PlannerSettings, Stop, TipTarget
from ..apps.waypoints import read_waypoints
from ..control.feedback import Feedback
from ..control.status import status_text
from ..errors import SettingError
from ..ros.command_sender import CommandSender
from ..ros.configuration import Configuration
from ..ros.handles import LATCHED, best_effort
from ..ros.handover import Handover
from ..ros.markers import known_obstacles
from ..ros.mobile_states import robot_states
from ..ros.parameters import check_names, declare, read_given
from ..ros.process import Process, run
from ..spec import like, setting
from .watchdog import WatchdogParameters

_SILENCE = 2.0  # s without feedback that is worth a warning
AS_THE_SERVO = ("acceleration_scale", "self_collision", "clearance", "floor")
_STATE_AGE = 0.2  # s
_STOP_PERIOD = 0.02  # s


@dataclass(frozen=True, kw_only=True)
class PlannerParameters(PlannerSettings):
    waypoints: str = setting("", str, "The YAML file of waypoints.")
    servo: str = like(WatchdogParameters, "servo")
    resumable: bool = setting(False, bool, "After a fault or a take-over, wait for `start_tour` instead of ending.")


class PlannerNode:
    def __init__(self, process: Process) -> None:
        self._process, self._machine, node = process, process.machine, process.node
        check_names(node, PlannerParameters)
        parameters = read_given(node, PlannerParameters)
        if not parameters.waypoints:
            raise SettingError("set the parameter `waypoints` to a YAML file")
        read_waypoints(parameters.waypoints)  # to refuse a bad file before waiting for a servo

        self._servo = servo = parameters.servo
        self._handover = Handover(process, parameters.resumable)
        self._client = CommandSender(node, servo)
        self._configurations: list[Any] = []
        self._markers: Any = None
        self._planner: Planner | None = None
        self._heard, self._longest_break = self._machine.monotonic(), math.inf  # of the feedback
        node.create_subscription(String, f"{servo}/configuration", self._configurations.append, LATCHED)
        node.create_subscription(MarkerArray, f"{servo}/known_obstacles", self._on_obstacles, LATCHED, raw=True)

    def run(self) -> int:
        process, node, handover = self._process, self._process.node, self._handover
        process.log.info(f"waiting for {self._servo}")
        process.spin(
            until=lambda: (
                (handover.has_yielded and not handover.is_resumable) or bool(self._configurations and self._markers)
            )
        )
        if not self._configurations:
            process.log.info("summary: the operator took over before the first waypoint")
            return 0
        self._planner = planner = self._prepare(Configuration.from_json(self._configurations[-1].data))
        # Only the newest feedback matters: steering by a backlog would make the path lurch.
        node.create_subscription(DiagnosticArray, f"{self._servo}/diagnostics", self._on_feedback, best_effort(1))
        process.ready, self._heard = True, self._machine.monotonic()
        process.log.info(f"loaded {self._robot!r}")
        self._lead(planner)
        while handover.has_yielded and handover.await_return():
            process.log.info("starting again")
            planner.restart()
            self._lead(planner)
        return int(bool(planner.failure) and not handover.is_resumable)

    def _lead(self, planner: Planner) -> None:
        process, handover = self._process, self._handover
        try:
            process.spin(until=lambda: planner.is_answered or self._is_over())
            if planner.is_answered:
                process.log.info(f"ready: {self._servo} takes its commands")
            process.spin(until=self._is_over)
        finally:
            # After yielding, a stop would cancel the operator's command.
            if not (handover.has_yielded or planner.is_done):
                self._send(Stop())
                while self._client.is_stopping:
                    self._machine.sleep(_STOP_PERIOD)
                    self._client.update()
        ending = "finished" if planner.is_done else "the operator took over" if handover.has_yielded else "interrupted"
        if planner.failure:
            ending = f"gave up, as {planner.failure}"
            handover.give_way()
        process.log.info(f"summary: {ending}; {planner.summary()}")

    def _prepare(self, configuration: Configuration) -> Planner:
        node, self._robot = self._process.node, configuration.load_robot()
        robot, self._names = self._robot, self._robot.model.kinematics.sources
        parameters = read_given(node, PlannerParameters, {key: configuration.settings[key] for key in AS_THE_SERVO})
        declare(node, parameters)
        topic, odom = configuration.state_topic, configuration.odom_topic
        self._states = robot_states(node, topic, self._names, len(robot.joint_names), robot, odom)
        planner = Planner(robot, read_waypoints(parameters.waypoints, robot.tips), parameters)
        self._adopt_changes(planner)
        planner.router.plan(robot.home, joints=robot.home)  # loads the kernel and the meshes now, not in mid-path
        return planner

    def _is_over(self) -> bool:
        if self._machine.monotonic() - self._heard > _SILENCE:
            self._process.warn("silence", f"waiting for {self._servo}/diagnostics; is its diagnostics_rate 0?")
        return self._handover.has_yielded or (self._planner is not None and self._planner.is_done)

    def _on_obstacles(self, message: Any) -> None:
        self._markers = message

    def _on_feedback(self, message: Any) -> None:
        now = self._machine.monotonic()
        self._states.take(now)
        if self._planner and not self._handover.has_yielded:
            if now - self._heard > self._longest_break:
                self._planner.give_up(f"it had no feedback for {now - self._heard:.1f} s")
            self._adopt_changes(self._planner)
            self._answer(self._planner, message, now)
        self._heard = self._machine.monotonic()  # a search for a route is no break

    def _adopt_changes(self, planner: Planner) -> None:
        if self._configurations:
            configuration = Configuration.from_json(self._configurations[-1].data)
            planner.adopt(configuration.settings)
            planner.router.allowed_contacts = configuration.allowed_contacts
            rate, overdue = configuration.diagnostics_rate, configuration.deadlines.sender_gives_up_after
            self._longest_break = overdue + 2.0 / rate if rate else math.inf  # one report may be lost
            self._configurations.clear()
        if self._markers is not None:
            planner.router.obstacles, self._markers = known_obstacles(self._markers), None

    def _answer(self, planner: Planner, message: Any, now: float) -> None:
        feedback, stamp = Feedback.from_message(message, planner.tip), Time.from_msg(message.header.stamp).nanoseconds
        states, q = self._states, self._states.positions[: self._states.required].copy()
        planner.router.other_joints = {self._names[index]: states.positions[index] for index in states.others}
        if now - states.oldest > _STATE_AGE or not np.isfinite(q).all():
            planner.hear(feedback)
            self._process.warn("states", f"waiting for joint positions on {states.topic}")
            return
        command = planner.step(stamp, q, feedback)
        if command is not None:
            self._send(command, stamp)  # the servo's own stamp, so that no clocks need to agree
        elif not planner.is_done:
            self._process.warn("hindered", f"waiting for the servo: {status_text(int(feedback.status_now))}")

    def _send(self, command: Command, stamp: int = 0) -> None:
        if isinstance(command, TipTarget):
            self._client.send_targets({command.tip: command.pose}, stamp)
        elif isinstance(command, JointTarget):
            self._client.send_joint_target(self._robot.joint_names, command.q, stamp)
        else:
            self._client.stop(self._robot.joint_names)
            self._client.update()


def main() -> int:
    return run("dls_planner", lambda process: PlannerNode(process).run())


if __name__ == "__main__":
    sys.exit(main())
