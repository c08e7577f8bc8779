"""Runs the package's nodes in the test's own process, on a fake clock. rclpy and the middleware are the real ones.

Each loop of a node has a thread, but only one runs at a time, and time passes only while all of them wait. Within a
process a message arrives as it is sent. So the host's speed does not matter, and a stall is exactly as long as asked.
"""

import contextlib
import dataclasses
import logging
import math
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable
from types import SimpleNamespace

import rclpy
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy

from benchmarks.graph import Graph
from ros_dls_ik import DlsError
from ros_dls_ik.nodes import pick, planner, sim, sim_camera, teleop, touch
from ros_dls_ik.nodes.servo import node as servo
from ros_dls_ik.nodes.servo import worker
from ros_dls_ik.nodes.watchdog import node as watchdog
from ros_dls_ik.nodes.worker.node import WorkerNode
from ros_dls_ik.ros.arguments import plain_arguments
from ros_dls_ik.ros.machine import Machine
from ros_dls_ik.ros.process import Process

WORK = {
    "dls_servo": lambda process: servo.ServoNode(process).run(),
    "dls_watchdog": lambda process: watchdog.WatchdogNode(process).run(),
    "dls_sim": sim.simulate,
    "dls_sim_camera": sim_camera.film,
    "dls_teleop": lambda process: teleop.TeleopNode(process).run(),
    "dls_planner": lambda process: planner.PlannerNode(process).run(),
    "dls_pick": lambda process: pick.Picker(process).run(),
    "dls_touch": lambda process: touch.Toucher(process).run(),
}
STEP = 0.005  # s between two looks at a test's condition
SERVED = 0.02  # s between two runs of a node's callbacks in the background
AFTER_A_CALL = 4  # rounds of an executor, for what waits on the answer
TICK = 1e-7  # s by which every wait runs over, so that rounding cannot end one early


class Gone(BaseException):
    """Unwinds a thread whose node has been killed."""


@dataclasses.dataclass(eq=False)
class Sleeper:
    owner: "Member"
    until: float
    has_come: Callable[[float], bool] | None = None
    turn: threading.Lock = dataclasses.field(default_factory=threading.Lock)


class FakeMachine(Machine):
    def __init__(self):
        self.now, self._epoch = 100.0, time.time_ns()
        self.monotonic, self.time_ns = lambda: self.now, lambda: self._epoch + round(1e9 * self.now)
        self.sleep = lambda seconds: self.wait(None, max(seconds, TICK))
        self.running, self._sleepers, self._back = None, [], threading.Lock()
        self._back.acquire()

    def wait(self, has_come, seconds):
        me = self.running
        me.until = self.now
        if seconds > 0.0 and not me.owner.is_killed:
            me.until, me.has_come = self.now + seconds + TICK, has_come
            self._back.release()
            me.turn.acquire()
        if me.owner.is_killed:
            raise Gone
        return bool(has_come) and (self.now < me.until or has_come(0.0))

    def spawn(self, owner, work):
        def live():
            me.turn.acquire()
            try:
                with contextlib.suppress(Gone):
                    work()
            finally:
                self._sleepers.remove(me)
                self._back.release()

        self._sleepers.append(me := Sleeper(owner, self.now))
        me.turn.acquire()
        threading.Thread(target=live, daemon=True).start()

    def run_until(self, end):
        while self.now < end:
            for sleeper in self._unfrozen():
                if sleeper.until <= self.now:
                    self._give_turn(sleeper)
            for sleeper in self._unfrozen():
                if sleeper.has_come and sleeper.has_come(0.0):
                    self._give_turn(sleeper)
            self.now = max(self.now, min([end, *(each.until for each in self._unfrozen())]))

    def _unfrozen(self):
        return [each for each in self._sleepers if not each.owner.is_frozen]

    def unwind(self, owner):
        for sleeper in [each for each in reversed(self._sleepers) if each.owner is owner]:
            self._give_turn(sleeper)

    def _give_turn(self, sleeper):
        self.running = sleeper
        sleeper.turn.release()
        self._back.acquire()
        self.running = None


class Callbacks:
    """An executor's round costs as much as several ticks, so messages are taken directly, and it runs only calls."""

    def __init__(self, graph, node, executor):
        self.executor, self._graph, self._nodes, self._rounds_left = executor, graph, [], 0
        self.add(node)

    def add(self, node):
        if node not in self._nodes:
            self._nodes.append(node)
            self.executor.add_node(node)

    def run(self):
        for subscription in [each for node in self._nodes for each in node.subscriptions]:
            if subscription.callback_group.can_execute(subscription):
                while taken := subscription.handle.take_message(subscription.msg_type, subscription.raw):
                    subscription.callback(taken[0])
        self._rounds_left = AFTER_A_CALL if self._graph.is_calling() else self._rounds_left - 1
        if self._rounds_left > 0:
            self.executor.spin_once(timeout_sec=0.0)


class LockstepProcess(Process):
    def __init__(self, node, machine, member):
        super().__init__(node, machine)
        self._member = member
        self.log = SimpleNamespace(info=member.say, warning=member.say, error=member.say)

    def spin(self, until=lambda: False):
        while not (self.stopping or until()):
            self.machine.sleep(STEP)
            self._serve()

    @contextlib.contextmanager
    def spinning(self, *chores):
        def callbacks(done):
            while not self.machine.wait(done.wait, SERVED):
                self._serve()

        done = threading.Event()
        for chore in (callbacks, *chores):
            self._member.spawn(lambda chore=chore: chore(done))
        yield

    def _serve(self):
        for node in self.companions:
            self._member.callbacks.add(node)
        self._member.callbacks.run()


class Member:
    """A node, with as much of `Popen` as the tests use. Its first thread to raise fails the test."""

    def __init__(self, graph, name, arguments, work=None):
        self.args, self.log, self.returncode = [name, *arguments], "", None
        self.is_frozen = self.is_killed = False
        self._graph = graph
        given = plain_arguments(["--ros-args", *arguments], graph.folder)
        self.node = node = rclpy.create_node(name, context=graph.node.context, cli_args=given, enable_rosout=False)
        self.callbacks = Callbacks(graph, node, SingleThreadedExecutor(context=node.context))
        self._process = LockstepProcess(node, graph.machine, self)
        self.spawn(lambda: self._main(work or WORK[name]))

    def say(self, line):
        self.log += f"{line}\n"

    def spawn(self, work):
        def guarded():
            try:
                work()
            except Exception:
                self._graph.crashes.append(traceback.format_exc())

        self._graph.machine.spawn(self, guarded)

    def _main(self, work):
        try:
            self.returncode = work(self._process) or 0
        except DlsError as error:
            self.say(error)
            self.returncode = 2

    def poll(self):
        return self.returncode

    def wait(self, timeout=30.0):
        self._graph.until(lambda: self.returncode is not None, timeout=timeout)
        return self.returncode

    def send_signal(self, number):
        if number in (signal.SIGSTOP, signal.SIGCONT):
            self.is_frozen = number == signal.SIGSTOP
        else:
            self._process.stopping = True

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def end(self):
        self.terminate()
        self.wait()

    def kill(self):
        if self.is_killed:
            return
        self.is_killed = True
        self._graph.machine.unwind(self)
        self.returncode = -signal.SIGKILL if self.returncode is None else self.returncode
        self.callbacks.executor.shutdown()
        for node in (self._process.node, *self._process.companions):
            node.destroy_node()


class WorkerMember(Member):
    """In place of a servo's `Child`. Its work takes no time, unless it is frozen. It is in the graph's `workers`."""

    def __init__(self, graph, process, hear):
        names = ["-r", f"__node:={process.node.get_name()}_worker", "-r", f"__ns:={process.node.get_namespace()}"]
        super().__init__(graph, "dls_worker", names, lambda _: self._node.run(lambda word: hear(_copied(word))))
        self._node = WorkerNode(self._process)
        graph.workers.append(self)

    def send(self, message):
        self._node.hear(_copied(message))

    def has_ended(self):
        return self.returncode is not None

    def end(self):
        self.terminate()


def _copied(message):
    return pickle.loads(pickle.dumps(message))


class _ToMember(logging.Handler):
    def __init__(self, machine):
        super().__init__()
        self._machine = machine

    def emit(self, record):
        if self._machine.running:
            self._machine.running.owner.say(record.getMessage())


@dataclasses.dataclass
class Timer:
    period: float
    callback: Callable[[], object]
    due: float

    def cancel(self):
        self.due = math.inf

    def reset(self):
        self.due = 0.0


class LockstepGraph(Graph):
    def __init__(self, folder, monkeypatch):
        super().__init__(folder)
        self.machine, self.crashes, self._timers, self._subscriptions = FakeMachine(), [], [], []
        self.workers = []
        # These act on the whole process, or start another.
        monkeypatch.setattr(servo, "prepare_thread", lambda *_: None)
        monkeypatch.setattr(servo, "keep_guarded", lambda *_: None)
        monkeypatch.setattr(servo, "collect_garbage", lambda: None)
        monkeypatch.setattr(worker, "Child", lambda process, hear: WorkerMember(self, process, hear))
        library_log = logging.getLogger("ros_dls_ik")
        monkeypatch.setattr(library_log, "handlers", [_ToMember(self.machine)])
        self._level = library_log.level
        library_log.setLevel(logging.INFO)

    def __enter__(self):
        super().__enter__()
        self._callbacks = Callbacks(self, self.node, self._executor)
        return self

    def __exit__(self, *error):
        while self.children:
            self.children.pop().kill()
        while self.workers:
            self.workers.pop().kill()
        logging.getLogger("ros_dls_ik").setLevel(self._level)
        super().__exit__(*error)

    def start(self, node, *ros_args, **parameters):
        """A servo comes with a watchdog, as from a launch file."""
        if node == "dls_servo":
            name = next((word for word in ros_args if word.startswith("__node:=")), node).removeprefix("__node:=")
            place = [word for rule in ros_args if rule.startswith("__ns:=") for word in ("-r", rule)]
            arguments = [*place, *(("-p", f"servo:={name}") if name != node else ())]
            if arguments or not any(child.args[0] == "dls_watchdog" for child in self.children):
                self.start("dls_watchdog", *arguments)
        self.children.append(Member(self, node, [*self.parameter_arguments(parameters), *ros_args]))
        return self.children[-1]

    def sent_at(self, stamp):
        return self.machine.time_ns() - round(1e9 * STEP)

    def every(self, period, callback):
        self._timers.append(Timer(period, callback, self.machine.now))
        return self._timers[-1]

    def is_calling(self):
        return any(client._pending_requests for node in self._nodes() for client in node.clients)

    def _nodes(self):
        return [self.node, *(child.node for child in self.children + self.workers if not child.is_killed)]

    def _hand_over_what_is_latched(self):
        """The middleware does that in a thread of its own, and in real time."""
        before, self._subscriptions = (
            self._subscriptions,
            [each for node in self._nodes() for each in node.subscriptions],
        )
        if self._subscriptions != before:
            for publisher in [each for node in self._nodes() for each in node.publishers]:
                if publisher.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL:
                    assert publisher.wait_for_all_acked(Duration(seconds=30))

    def stall(self, seconds):
        """Of the whole host."""
        self.machine.now += seconds

    def run_for(self, seconds, each=None):
        end = self.machine.now + seconds
        self.until(lambda: self.machine.now >= end, each, seconds + 1.0)

    def until(self, condition, each=None, timeout=30.0):
        machine, due = self.machine, 0.0
        deadline = machine.now + timeout
        while not (result := condition()):
            if machine.now > deadline:
                raise TimeoutError
            if each is not None and machine.now >= due:
                each()
                due = machine.now + 0.01 - TICK
            self._step()
        return result

    def _step(self):
        machine = self.machine
        for timer in self._timers:
            if machine.now >= timer.due:
                timer.due = machine.now + timer.period - TICK
                timer.callback()
        machine.run_until(machine.now + STEP)
        assert not self.crashes, self.crashes[0]
        for child in self.children + self.workers:
            if child.returncode is not None:
                child.kill()
        self._hand_over_what_is_latched()
        self._callbacks.run()
