"""Wires the topics to the supervisor, and paces its ticks."""

import functools
import math
import statistics

from std_msgs.msg import String

from ...control.servo import Servo
from ...control.settings import GENTLE_SETTINGS, Settings
from ...control.setup import robot_defaults
from ...control.supervision.controller import Verdict
from ...control.supervision.goal_grippers import GoalGrippers
from ...control.supervision.gripper import Gripper
from ...control.supervision.supervisor import Supervisor, Surroundings
from ...model.collision import collision_model
from ...model.limits import limits_table
from ...model.robot import PRESETS
from ...ros.configuration import Configuration
from ...ros.gripper_client import GripperClient
from ...ros.handles import LATCHED, age_of
from ...ros.mobile_states import MobileStates, robot_states
from ...ros.parameters import check_names, check_topic, declare, read_given
from ...ros.process import Process, run
from ...ros.robot_source import RobotParameters, load_robot
from .arm_output import ArmOutput
from .clock import Clock
from .cloud_input import CloudInput
from .command_input import CommandInput
from .controller_input import ControllerInput
from .feedback_output import FeedbackOutput
from .frame_input import FrameInput
from .goal_input import GoalInput
from .gripper_actions import read_gripper_actions
from .lifeline import PULSE, Lifeline
from .memory import Memory
from .obstacle_input import ObstacleInput
from .own_watchdog import keep_guarded
from .pacing import Pacer
from .parameters import ServoParameters
from .realtime import collect_garbage, import_ahead, prepare_thread
from .requests import Requests
from .rivals import Rivals
from .route_topics import RouteTopics
from .trajectory_action import serve_trajectories
from .wheels import Wheels
from .worker import Worker
from .wrench_input import WrenchInput

_HEALTH = 1.0  # s
_UNREPORTED = 3.0  # s from being ready, after which a joint that has no state is named
_WARN = 1  # a DiagnosticStatus's level
_OTHERS = 0.009  # s between updates of the joints off the chain


class ServoNode:
    def __init__(self, process: Process) -> None:
        self._process, self._machine, node = process, process.machine, process.node
        check_names(node, RobotParameters, ServoParameters, Settings, groups=["obstacles"])
        source, parameters = read_given(node, RobotParameters), read_given(node, ServoParameters)
        read_given(node, Settings)  # to refuse a bad one before waiting for a description
        robot, preset = load_robot(process, source), source.robot if source.robot in PRESETS else ""
        shapes = collision_model(robot)  # reading meshes later would stall the tick
        import_ahead(robot)
        defaults = GENTLE_SETTINGS | {"self_collision": shapes.has_shapes} | robot_defaults(robot)
        self._servo = servo = Servo(robot, 1.0 / parameters.rate, **vars(read_given(node, Settings, defaults)))
        declare(node, source)

        self._clock = Clock(process, servo.period, parameters)
        self._output = output = ArmOutput(process, robot, parameters)
        names = list(dict.fromkeys([*output.names, *output.others, *robot.model.kinematics.sources]))
        more = [check_topic(node, "more_state_topics", topic) for topic in parameters.more_state_topics]
        self._states = robot_states(node, " ".join(["joint_states", *more]), names, len(output.names), robot, "odom")
        self._wheels = None
        if isinstance(self._states, MobileStates):
            self._wheels = Wheels(process, servo, self._states, self._clock, parameters)
        self._names = names
        self._sources = [robot.model.kinematics.source_index[name] for name in names]
        output.positions = self._states.positions
        self._gripper, first = None, len(robot.joint_names)
        self._held_joints = range(first, len(output.names))
        if output.others:
            states = self._states.positions[first : first + len(output.others)]
            self._gripper = Gripper(servo, output.others, parameters.output, self._clock, states)
            output.other_points = self._gripper.points
        actions = read_gripper_actions(node, robot, parameters.gripper_actions, output.joints)
        self._goal_grippers = GoalGrippers(servo, actions, self._clock)
        self._gripper_clients = [
            GripperClient(process, actions[name], joint, parameters.gripper_effort)
            for name, joint in self._goal_grippers.joints.items()
        ]
        self._lifeline = Lifeline(
            process, self._states, output, self._wheels.output if self._wheels else None, parameters
        )
        self._rivals = Rivals(node, self._lifeline.instance, output.topic)
        beat, monotonic = self._lifeline.beat, process.machine.monotonic
        around = Surroundings(
            self._clock,
            self._states,
            output,
            beat,
            monotonic,
            process.warn,
            self._gripper,
            parameters,
            parameters.frame_prefix,
            self._goal_grippers,
            parameters,
            self._wheels.base if self._wheels else None,
            parameters.odom_frame if robot.mobile else "",
        )
        self._supervisor = Supervisor(servo, parameters.output, parameters, around)
        orders, routes = self._supervisor.orders, self._supervisor.routes
        if self._wheels:
            self._wheels.connect(orders)
        self._frames = FrameInput(process, orders.frames, servo.period)
        self._worker = Worker(process, parameters)
        self._obstacles = ObstacleInput(
            process, servo, orders, parameters.allowed_contacts, parameters, self._worker.submit
        )
        self._commands = CommandInput(node, robot, orders, routes, monotonic)
        self._wrenches = WrenchInput(process, self._supervisor, len(robot.tips))
        base = orders.frames.base
        self._feedback = FeedbackOutput(node, servo, self._clock, orders.stamps, routes, base)
        self._routes = RouteTopics(process, routes, base)
        self._action = serve_trajectories(process, servo, self._supervisor, self._clock)
        self._requests = Requests(process, servo, self._supervisor, parameters, self._obstacles, self._announce)
        self._clouds = CloudInput(
            process, servo, self._supervisor, self._clock, self._worker, lambda: self._requests.parameters
        )
        self._memory = Memory(
            process, robot.model.description.text, self._lifeline, self._supervisor, self._obstacles, self._requests
        )
        self._goals = GoalInput(process, self._supervisor)
        self._controller = ControllerInput(process, output, self._on_verdict, self._on_controller)
        self._pacer = Pacer(servo.period, monotonic)
        self._wait = functools.partial(self._machine.wait, self._states.inbox.wait)
        self._others_at = self._health_at = 0.0
        self._ticks = 0  # since the last report of health
        self._latencies: list[float] = []  # of some of them
        self._preset, self._ready_at, self._has_named_unreported = preset, math.inf, False
        self._given_base = source.base
        self._announcer = node.create_publisher(String, "~/configuration", LATCHED)
        self._announce(servo.settings)

    def _announce(self, settings: Settings) -> None:
        robot = self._servo.robot
        folder, home = robot.model.description.folder, robot.model.given_home
        configuration = Configuration(
            urdf=robot.model.description.text,
            preset=self._preset,
            folder=str(folder or ""),
            base=robot.base,
            tips=list(robot.tips),
            limits=limits_table(robot.joint_names, robot.limits),
            home=None if home is None else home.tolist(),
            joints=self._output.joints,
            output=self._requests.parameters.output,
            command_topic=self._output.topic,
            state_topic=self._states.topic,
            settings=vars(settings),
            instance=self._lifeline.instance,
            allowed_contacts=list(self._requests.parameters.allowed_contacts),
            diagnostics_rate=self._requests.parameters.diagnostics_rate,
            stall_timeout=self._requests.parameters.stall_timeout,
            frame_prefix=self._requests.parameters.frame_prefix,
        )
        if self._wheels and robot.mobile:
            configuration = configuration._replace(
                mobile=robot.mobile,
                given_base=self._given_base,
                odom_topic=self._wheels.odometry.topic,
                base_topic=self._wheels.output.topic,
                stamped_base_cmd=self._requests.parameters.stamped_base_cmd,
            )
        self._announcer.publish(String(data=configuration.to_json()))

    def _on_verdict(self, verdict: Verdict, joints: list[str] | None) -> None:
        def take() -> None:
            self._supervisor.controller = verdict
            if joints and self._output.adopt(joints):
                self._process.log.info(f"sending the joints in the controller's order: {', '.join(joints)}")
                self._announce(self._servo.settings)

        self._supervisor.pending.append(take)

    def _on_controller(self, name: str) -> None:
        if self._output.kind == "trajectory":
            self._supervisor.pending.append(functools.partial(self._goals.follow, name))

    def run(self) -> None:
        process, supervisor, parameters = self._process, self._supervisor, self._requests.parameters
        guard = functools.partial(keep_guarded, process, self._lifeline, parameters.watchdog_wait)
        chores = self._controller.run, self._memory.run, self._obstacles.output.run, self._worker.run, self._routes.run
        with process.spinning(guard, *chores, *(client.run for client in self._gripper_clients)):
            prepare_thread(
                parameters.realtime_priority,
                parameters.cpu_affinity,
                parameters.lock_memory,
                process.log.warning,
            )
            process.ready = True
            supervisor.output.beaten_at = self._health_at = self._machine.monotonic()
            self._pacer.restart()
            wait = self._wait if self._servo.period <= 2 * PULSE else self._wait_and_beat
            try:
                while not (process.stopping and supervisor.is_at_rest):
                    self.tick(self._pacer.wait(wait, self._take_states))
                    collect_garbage()
            except BaseException:
                process.log.error("error in the loop: braking, then exiting")
                supervisor.brake_blind(self._machine.sleep)
                raise
            finally:
                for client in self._gripper_clients:
                    client.finish()
        process.log.info(
            "stopped on request, with the arm at rest" if supervisor.output.is_silent else "stopped on request"
        )

    def _wait_and_beat(self, seconds: float) -> bool:
        """At a low rate the heartbeat goes on between ticks, or an ordinary one would count as a stall."""
        now = self._machine.monotonic()
        self._attend_to_watchdog(now)
        self._supervisor.idle(now)
        return self._wait(min(seconds, PULSE))

    def _attend_to_watchdog(self, now: float) -> None:
        self._lifeline.attend(now, self._supervisor)
        self._supervisor.link_fault = self._supervisor.link_fault or self._memory.hindrance
        if self._supervisor.link_fault or self._supervisor.hindrance:
            self._commands.drop_repairs()

    def _take_states(self) -> bool:
        return self._states.take(self._clock.present())

    def tick(self, now: float) -> None:
        supervisor, states = self._supervisor, self._states
        is_due = self._clock.update(now, self._pacer.slots)
        if self._clock.jumped_back:
            states.forget()
        if self._wheels:
            self._wheels.take()
        if supervisor.output.is_silent:
            self._output.listen(now)
        self._goals.take(now)
        self._wrenches.take(now)
        self._attend_to_watchdog(now)
        supervisor.is_stopping = self._process.stopping
        if supervisor.tick(now, self._commands.take, is_due):
            self._report(now)
        self._frames.take(now)
        self._clouds.take(now)
        self._obstacles.take(now)

    def _report(self, now: float) -> None:
        supervisor, states = self._supervisor, self._states
        self._ticks += 1
        if is_rest_due := now >= self._others_at:
            since_sent = 0.0 if supervisor.output.is_silent else self._machine.monotonic() - self._output.sent_at
            self._latencies.append(age_of(states.arrival) - since_sent)
        status = supervisor.review()
        if states.problem:
            supervisor.explain(states.problem)
            states.problem = ""
        if now - self._health_at >= _HEALTH:
            self._report_health(now, status)
        if is_rest_due:
            self._attend_to_the_rest(now)
        self._feedback.publish(now, self._requests.parameters.diagnostics_rate)

    def _attend_to_the_rest(self, now: float) -> None:
        """What need not cost every tick."""
        self._others_at = now + _OTHERS
        if self._states.others or self._held_joints:
            self._place_others()
        self._routes.take_preview()
        if self._requests.pausing:
            self._requests.answer_pauses(now)
        if self._supervisor.doubts_controller:
            self._controller.ask_again()
        is_starting = self._supervisor.link_fault or self._clouds.is_starting
        if now < self._ready_at and not is_starting and self._controller.has_looked:
            self._ready_at, rate = now, self._requests.parameters.rate
            self._process.log.info(f"ready: {self._servo.robot!r} at {rate:g} Hz, to {self._output.topic}")

    def _place_others(self) -> None:
        states, is_believed = self._states, self._supervisor.has_good_reading
        heard = [*states.others, *self._held_joints] if is_believed else []
        reported = [index for index in heard if abs(states.positions[index]) < 1e9]
        self._servo.core.links.place_others([self._sources[index] for index in reported], states.positions[reported])
        if self._gripper:
            self._gripper.hear({self._names[index] for index in reported})
        for index in reported:
            if joint := self._goal_grippers.joints.get(self._names[index]):
                joint.hear(float(states.positions[index]), self._clock.now)
        states.others.clear()

    def _report_health(self, now: float, status: int) -> None:
        supervisor, clock, states = self._supervisor, self._clock, self._states
        figures = {
            "rate": self._ticks / (now - self._health_at),
            "latency": statistics.median(self._latencies) if states.arrival else math.inf,
            "overruns": self._pacer.overruns,
            "state_age": clock.now - states.oldest,
            "command_age": clock.now - supervisor.orders.arrived,
            **({"odom_age": clock.now - self._wheels.odometry.true_at} if self._wheels else {}),
            **self._clouds.health(now, now - self._health_at),
        }
        self._name_unreported(now)
        message = supervisor.last_cause
        if supervisor.orders.dead_man.is_held and not message:
            message = "the operator holds the dead-man: other commands are ignored"
        if rivals := self._rivals.find(now):
            rivalry = f"another servo also commands {self._output.topic}: {', '.join(rivals)}"
            self._process.warn("rivals", rivalry)
            message = f"{rivalry}; {message}" if message else rivalry
        self._feedback.publish_health(status, message, figures, _WARN if rivals else 0)
        self._health_at, self._ticks, self._latencies, supervisor.last_cause = now, 0, [], ""

    def _name_unreported(self, now: float) -> None:
        """Once. Their links take more room than they need."""
        if self._ready_at + _UNREPORTED < now and not self._has_named_unreported:
            states, self._has_named_unreported = self._states, True
            if names := [name for name, at in zip(self._names, states.positions, strict=True) if math.isnan(at)]:
                self._process.log.warning(
                    f"{', '.join(names)} not reported on {states.topic}, and so taken to be anywhere in collision "
                    "checks: if another topic has them, add it to more_state_topics"
                )


def main() -> int:
    return run("dls_servo", lambda process: ServoNode(process).run())
