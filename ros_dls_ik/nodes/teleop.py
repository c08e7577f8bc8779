"""`dls_teleop`: a joystick's messages in; twists, and rumble as the residual or the force grows, out."""

import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, TwistStamped
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Joy, JoyFeedback
from std_msgs.msg import Bool, Empty, String
from std_srvs.srv import Trigger

from ..apps.faults import fault_in
from ..apps.mapping import FRAMES, MOBILE_FRAMES, read_mapping
from ..apps.rumble import Rumble
from ..apps.sticks import Sticks
from ..control.feedback import Feedback
from ..control.status import status_text
from ..errors import DlsError
from ..model.poses import Matrix, pose_from_rpy, rigid
from ..ros.command_sender import STOPS, CommandSender
from ..ros.configuration import Configuration
from ..ros.handles import LATCHED, RELIABLE, Inbox, best_effort
from ..ros.handover import OPERATOR_ACTIVE
from ..ros.parameters import read_parameters
from ..ros.process import Process, run
from ..ros.slower_clock import SlowerClock
from ..spec import Checked, like, setting
from .pad_gripper import PadGripper
from .pad_heading import PadHeading
from .watchdog import WatchdogParameters

_PERIOD = 0.01  # s; pads repeat too slowly for the servo's command_timeout to be safe
_RUMBLE_PERIOD = 0.1  # s
_POSE_AGE = 0.2  # s
_HOME_PATIENCE = 1.0  # s for the servo's answer


@dataclass(frozen=True, kw_only=True)
class TeleopParameters(Checked):
    mapping: str = setting("game_controller", str, "`game_controller`, `xbox`, `spacemouse`, or a YAML file.")
    servo: str = like(WatchdogParameters, "servo")
    joy_timeout: float = setting(0.25, float, "Silence on `joy` that counts as unplugged.", "s", 0.01, 10.0)
    rumble: float = setting(1.0, float, "Strength of the rumble; 0 is off.", "", 0.0, 1.0)


class _Axes:
    """Puts a twist into a frame that the servo knows."""

    def __init__(self, process: Process, servo: str) -> None:
        self._process, self._servo = process, servo
        self._poses: Inbox | None = None
        self._tip_in_base, self._posed_at = np.eye(4), -math.inf
        self.tip_frame, self.tool_in_tip = "", np.eye(4)
        self.heading = PadHeading(process)

    def update(self, frame: str, is_pushed: bool, now: float) -> None:
        self.heading.update(is_pushed, now)
        needs_pose = frame == "mixed"
        if needs_pose and self._poses is None:  # not before, as a subscriber costs the servo a message a tick
            self._poses = Inbox(self._process.node, PoseStamped, f"{self._servo}/tip_pose", best_effort(1))
        for data, _ in self._poses.take() if self._poses and needs_pose else ():
            turn = deserialize_message(data, PoseStamped).pose.orientation
            self._tip_in_base, self._posed_at = rigid((0, 0, 0), (turn.x, turn.y, turn.z, turn.w)), now

    def has_lost_pose(self, frame: str, now: float) -> bool:
        return frame == "mixed" and _POSE_AGE < now - self._posed_at < math.inf

    def message(self, twist: Matrix, frame: str, now: float) -> Any:
        message, linear, angular = TwistStamped(), twist[:3], twist[3:]
        is_known = {"tool": self.tip_frame, "mixed": now - self._posed_at <= _POSE_AGE}
        if not is_known.get(frame, True):
            self._process.warn("axes", f"waiting for {self._servo} to tell the tool's axes")
            return message
        if frame == "tool":
            message.header.frame_id = self.tip_frame
            linear, angular = twist.reshape(2, 3) @ self.tool_in_tip[:3, :3].T
        elif frame != "odom":
            if (base := self.heading.axes) is None:
                self._process.warn("heading", "waiting for the mobile base's odometry")
                return message
            linear, angular = base @ linear, (self._tip_in_base[:3, :3] if frame == "mixed" else base) @ angular
        message.twist.linear.x, message.twist.linear.y, message.twist.linear.z = linear.tolist()
        message.twist.angular.x, message.twist.angular.y, message.twist.angular.z = angular.tolist()
        return message


class _Line:
    """While the dead-man is held the servo obeys only `operator_cmds`. The usual topic has the same, for recording."""

    def __init__(self, process: Process, servo: str) -> None:
        node, topics = process.node, (f"{servo}/operator_cmds", f"{servo}/delta_twist_cmds")
        self._twists = [node.create_publisher(TwistStamped, topic, RELIABLE) for topic in topics]
        self._holds = node.create_publisher(Bool, f"{servo}/operator_holds", RELIABLE)
        self._releases_left = 0
        own, usual = (
            node.resolve_topic_name(each) != node.resolve_topic_name(each, only_expand=True) for each in topics
        )
        self._may_hold = own or not usual  # or it would bypass whatever the user has put between the two nodes
        if not self._may_hold:
            process.log.warning(f"the dead-man does not shut out other senders: remap {topics[0]} as well")

    def send(self, twist: Any) -> None:
        for publisher in self._twists:
            publisher.publish(twist)

    def hold(self, is_held: bool) -> None:
        """Once a cycle."""
        if self._may_hold and (is_held or self._releases_left):
            self._holds.publish(Bool(data=is_held))
            self._releases_left = STOPS if is_held else self._releases_left - 1


class TeleopNode:
    def __init__(self, process: Process) -> None:
        self._process, node = process, process.node
        self._parameters = read_parameters(node, TeleopParameters)
        mapping, servo = read_mapping(self._parameters.mapping), self._parameters.servo
        self._sticks, self._clock = Sticks(mapping), SlowerClock(process)
        self._gripper = PadGripper(process, servo, mapping.gripper) if mapping.gripper else None
        self._axes, self._rumble = _Axes(process, servo), Rumble()
        self._active = node.create_publisher(Empty, OPERATOR_ACTIVE, RELIABLE)
        self._line = _Line(process, servo)
        self._client = CommandSender(node, servo)
        self._feedback = node.create_publisher(JoyFeedback, "joy/set_feedback", RELIABLE)
        self._home = node.create_client(Trigger, f"{servo}/home")
        self._configurations = Inbox(node, String, f"{servo}/configuration", LATCHED)
        self._diagnostics = Inbox(node, DiagnosticArray, f"{servo}/diagnostics", best_effort(1))
        self._joy = Inbox(node, Joy, "joy", best_effort(32))
        self._heard, self._problem = math.inf, ""
        self._stops_left, self._wants_home = 0, False
        self._to_clear: list[str] = []  # the joints, if there are several tips
        self._had_fault = False  # at the last look at the feedback
        self._homing: Any = None  # the unanswered request
        self._asked_at = self._rumble_at = self._intensity = 0.0

    def run(self) -> None:
        process = self._process
        with process.spinning():
            process.ready = True
            process.log.info(f"ready: {self._parameters.mapping} on {self._joy.topic}; hold the dead-man to move")
            while not process.stopping or self._sticks.is_held or self._stops_left or self._intensity:
                self._tick(process.machine.monotonic())
                process.machine.sleep(_PERIOD)
            if self._gripper:
                self._gripper.finish()

    def _tick(self, now: float) -> None:
        sticks, paced = self._sticks, self._clock.read()
        for data, _ in self._configurations.take():
            self._configure(Configuration.from_json(deserialize_message(data, String).data))
        for data, _ in () if self._process.stopping else self._joy.take():
            self._read(joy := deserialize_message(data, Joy))
            if sticks.shows_life(joy.axes, joy.buttons, now):
                self._heard = paced
        if self._process.stopping or paced - self._heard > self._parameters.joy_timeout:
            if sticks.is_held:
                self._stop()
                if not self._process.stopping:
                    self._process.log.warning("the pad fell silent: stopping; release the dead-man and press it again")
            sticks.lose()
        self._axes.update(sticks.frame, bool(sticks.twist.any()), paced)
        if sticks.twist.any() and self._axes.has_lost_pose(sticks.frame, paced):
            self._interrupt("the tool's pose no longer comes")
        self._review_home(now)
        self._line.hold(sticks.is_held)
        if self._gripper:
            self._gripper.update(sticks.opening, paced)

        if self._client.is_stopping:
            self._client.update()
        elif sticks.twist.any():
            self._line.send(self._axes.message(sticks.twist, sticks.frame, paced))
            self._stop()  # for when the sticks come back
        elif self._stops_left:
            self._line.send(TwistStamped())
            self._stops_left -= 1
        elif self._wants_home:  # only now, or the stops would cancel it
            self._go_home(now)
        if now >= self._rumble_at:
            feedback = self._take_feedback()
            self._review_fault(feedback if sticks.twist.any() or sticks.opening else None)
            self._shake(feedback)
            self._rumble_at = now + _RUMBLE_PERIOD

    def _configure(self, configuration: Configuration) -> None:
        offset = configuration.settings.get("tool_offset") or [0.0] * 6
        self._axes.tip_frame = configuration.frame_prefix + configuration.tips[0]
        self._axes.tool_in_tip = pose_from_rpy(offset[:3], offset[3:6])
        self._clock.paused_after = configuration.deadlines.clock_paused_after
        self._axes.heading.configure(configuration)
        self._sticks.frames = MOBILE_FRAMES if configuration.mobile else FRAMES
        self._rumble.configure(configuration.settings)
        if self._gripper:
            self._gripper.configure(configuration)
        self._to_clear = list(configuration.limits) if len(configuration.tips) > 1 else []
        if self._sticks.is_held:
            self._clear_targets()

    def _clear_targets(self) -> None:
        """A twist for the first tip would leave the others' targets standing."""
        if self._to_clear:
            self._client.stop(self._to_clear)

    def _stop(self) -> None:
        self._stops_left, self._wants_home = STOPS, False

    def _read(self, joy: Any) -> None:
        sticks, log = self._sticks, self._process.log
        was_held, pressed = sticks.is_held, set()
        try:
            pressed, self._problem = sticks.read(joy.axes, joy.buttons), ""
        except DlsError as error:
            if str(error) != self._problem:
                log.error(str(error))
            self._problem = str(error)
        if sticks.is_held != was_held:
            self._stop()  # on a press too: the arm is now the operator's, whoever was moving it
            if sticks.is_held:
                self._active.publish(Empty())
                self._clear_targets()
        if pressed & {"faster", "slower", "next_frame"}:
            log.info(f"speed {sticks.speed:.0%}, axes: {sticks.frame}")
        if "home" in pressed:
            self._wants_home = sticks.is_held
            if not sticks.is_held:
                log.info("hold the dead-man to go home")

    def _go_home(self, now: float) -> None:
        self._wants_home = False
        if not self._home.service_is_ready():
            self._process.log.warning(f"cannot go home: {self._parameters.servo} is not there")
        elif self._homing is None:
            self._homing, self._asked_at = self._home.call_async(Trigger.Request()), now

    def _review_home(self, now: float) -> None:
        if self._homing is None:
            return
        if not self._sticks.is_held:
            self._stop()  # the request may reach the servo after the release did
        if self._homing.done():
            answer, self._homing = self._homing.result(), None
            self._process.log.info(answer.message if answer.success else f"cannot go home: {answer.message}")
        elif now - self._asked_at > _HOME_PATIENCE:
            self._home.remove_pending_request(self._homing)
            self._homing = None
            self._process.log.warning(f"{self._parameters.servo} did not answer the request to go home")

    def _take_feedback(self) -> Feedback | None:
        """Only while the operator holds the dead-man."""
        messages = self._diagnostics.take()
        if messages and self._sticks.is_held:
            return Feedback.from_message(deserialize_message(messages[-1][0], DiagnosticArray))
        return None

    def _review_fault(self, feedback: Feedback | None) -> None:
        """A fault must show twice, as the first report may be from before this push."""
        fault = feedback and fault_in(feedback.status_now)
        if fault and self._had_fault:
            self._interrupt(f"the servo reports {status_text(int(fault))}")
        if feedback or not (self._sticks.twist.any() or self._sticks.opening):
            self._had_fault = bool(fault)

    def _interrupt(self, cause: str) -> None:
        self._sticks.interrupt()
        self._process.log.warning(f"{cause}: stopping; let go of the sticks, then move them again")

    def _shake(self, feedback: Feedback | None) -> None:
        intensity = self._parameters.rumble * self._rumble.intensity(feedback, bool(self._sticks.twist.any()))
        # Drivers play each message for a second, so the end is sent too.
        if intensity or self._intensity:
            self._feedback.publish(JoyFeedback(type=JoyFeedback.TYPE_RUMBLE, id=0, intensity=intensity))
        self._intensity = intensity


def main() -> int:
    return run("dls_teleop", lambda process: TeleopNode(process).run())


if __name__ == "__main__":
    sys.exit(main())
