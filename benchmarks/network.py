"""The watchdog on a bad network, and on the transport that users get. It needs root.

The servo of a 2R arm runs at 1 kHz on one host. The controller, the watchdog and the sender of commands are on another.
Both hosts are network namespaces. The first joint heads for a far target at 0.2 rad/s, and the controller subscribes
reliably. Each output has a table of losses and a table of cuts.

- Losses of 1% and of 5% of the packets last 12 s each and go both ways. The watchdog logs the stops. The servo logs the
  stalls, which are counted from its start, so the second column includes the first. The shares are of the way and of
  the commands that 12 s without loss would give. The gap is between commands at the controller. A leap is a velocity
  command that exceeds the one before by over 90% of the full speed.
- Cuts last 0.2, 0.3 and 2 s, in each direction and in both, but at least until the arm has stopped. A sender that does
  not know of the cut then sends a new target, and the link is mended. The travel is what the arm makes in the 3.3 s
  after that.

In the last table all is on one host, and the servo is frozen 60 times by SIGSTOP in mid-move. The columns are the
transport that our nodes choose, and Fast DDS's shared memory. The first rows say who really used shared memory.
"""

import contextlib
import math
import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from rclpy.qos import QoSProfile
from sensor_msgs.msg import JointState

from benchmarks.graph import Graph
from benchmarks.hosts import FarHost, on_new_host, require_own_host, why_no_hosts
from benchmarks.table import print_table
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.ros import wire
from ros_dls_ik.ros.handles import RELIABLE, Inbox
from ros_dls_ik.ros.joint_output import TOPICS, message_type

SPEED = 0.2  # rad/s
# The shares of packets lost on their way from the servo, and to it.
DIRECTIONS = {"from the servo": (1.0, 0.0), "to the servo": (0.0, 1.0), "both ways": (1.0, 1.0)}
REPAIRED = 3.3  # s; Fast DDS asks every 3 s whether a message is missing
_STILL = 0.05  # s without motion
_ANEW = 1.2  # s between two targets that are no stream
_SERVO = {"robot": "2r", "speed_scale": 1, "acceleration_scale": 1, "max_linear_speed": 9, "realtime_priority": 1}


class Arm:
    """A 2R arm with its servo and watchdog. Its controller subscribes reliably, so it is sent what it has missed."""

    def __init__(self, graph: Graph, output: str, rate: int, prefix: Sequence[str], given: dict[str, float]) -> None:
        self.output, self.rate, self.plant, node = output, rate, Plant([0.0, 1.0]), graph.node
        place, limits = ("-r", f"__ns:=/{output}"), graph.folder / f"{output}_limits.yaml"
        limits.write_text(f"joint_limits: {{joint1: {{max_velocity: {SPEED}, max_acceleration: 1}}}}")
        settings = {"output": output, "rate": rate, "limits": str(limits), **_SERVO, **given}
        self.servo = graph.start("dls_servo", *place, prefix=prefix, **settings)
        self.watchdog = graph.start("dls_watchdog", *place)
        topic = f"{output}/dls_servo/{TOPICS[output]}"
        self._commands = Inbox(node, message_type(output), topic, QoSProfile(depth=1000))
        self._states = node.create_publisher(JointState, f"{output}/joint_states", 1)
        self._targets = node.create_publisher(JointState, f"{output}/dls_servo/joint_cmds", RELIABLE)
        self.is_connected = lambda: node.count_publishers(topic) >= 2 and "ready" in self.servo.log
        self.received: list[tuple[float, float]] = []  # when, and the first joint's command
        self.headed_at = -math.inf
        self.path_length, self.moved_at, self._advanced_at = 0.0, -math.inf, time.time()

    def update(self) -> None:
        """It moves by every command, however briefly that stood."""
        now = time.time()
        for data, arrival in self._commands.take():
            values = wire.read_trajectory(data)[2][0] if self.output == "trajectory" else wire.read_array(data)
            self.received.append((1e-9 * arrival, values[0]))
            self._advance(1e-9 * arrival)
            self.plant.command(np.array(values), self.output != "velocity")
            self._advance(1e-9 * arrival)
        self._advance(now)
        self._states.publish(JointState(name=["joint1", "joint2"], position=self.plant.q.tolist()))

    def _advance(self, until: float) -> None:
        before, seconds = self.plant.q[0], max(until - self._advanced_at, 1e-6)
        self.plant.advance(seconds)
        self._advanced_at += seconds
        if (step := abs(self.plant.q[0] - before)) > 1e-12:
            self.path_length, self.moved_at = self.path_length + step, self._advanced_at

    @property
    def is_still(self) -> bool:
        return self._advanced_at - self.moved_at > _STILL

    def head_far(self) -> None:
        """A target stands without being repeated, so only a fault can end it."""
        self.headed_at = time.monotonic()
        self._targets.publish(JointState(name=["joint1"], position=[-3.0 if self.plant.q[0] > 2.9 else 3.0]))

    def since(self, start: float) -> np.ndarray:
        return np.array([each for each in self.received if each[0] > start]).reshape(-1, 2)

    def leaps(self, start: float) -> int:
        """Velocity commands that exceed the one before by most of the full speed."""
        return int((np.diff(np.abs(self.since(start)[:, 1])) > 0.9 * SPEED).sum())


class Cell:
    """Arms that go through the same trials together."""

    def __init__(
        self, graph: Graph, outputs: Sequence[str], rate: int, prefix: Sequence[str] = (), **given: float
    ) -> None:
        self._graph, self.arms = graph, [Arm(graph, output, rate, prefix, given) for output in outputs]
        self.until(lambda: all(arm.is_connected() for arm in self.arms), timeout=120.0)

    def until(self, condition: Callable[[], bool], timeout: float = 30.0, drives: bool = False) -> None:
        """If it `drives`, an arm that stands is sent a target, so seldom that each is a new decision."""

        def update() -> None:
            for arm in self.arms:
                arm.update()
                if drives and arm.is_still and time.monotonic() > arm.headed_at + _ANEW:
                    arm.head_far()

        self._graph.until(condition, update, timeout)

    def run(self, seconds: float, drives: bool = False) -> None:
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() >= end, seconds + 30.0, drives)

    def get_moving(self) -> None:
        """Up to full speed."""
        goals = {arm: arm.path_length + 0.15 * SPEED for arm in self.arms}
        self.until(lambda: all(arm.path_length > goals[arm] and not arm.is_still for arm in self.arms), drives=True)


@contextlib.contextmanager
def own_graph() -> Iterator[Graph]:
    """With the middleware as the environment has it."""
    require_own_host()
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder), choose_domain=lambda: 0) as graph:
        yield graph


def _loss(cell: Cell, far: FarHost, share: float, seconds: float) -> dict[str, dict]:
    cell.get_moving()
    start, before = time.time(), [(arm.path_length, len(arm.watchdog.log)) for arm in cell.arms]
    far.lose(share, share)
    cell.run(seconds, drives=True)
    far.lose(0.0, 0.0)
    figures = {}
    for arm, (length, said) in zip(cell.arms, before, strict=True):
        times = arm.since(start)[:, 0]
        figures[arm.output] = {
            "stops logged": arm.watchdog.log[said:].count("stopping the arm"),
            "stalls logged": arm.servo.log.count("stalled"),
            "share of the way": (arm.path_length - length) / (SPEED * seconds),
            "share of the commands": len(times) / (arm.rate * seconds),
            "longest gap, ms": 1e3 * np.diff(times).max(),
        }
        if arm.output == "velocity":
            figures[arm.output]["leaps to full speed"] = arm.leaps(start)
    return figures


def _cut(cell: Cell, far: FarHost, direction: str, seconds: float, watched: float) -> dict[str, dict]:
    cell.get_moving()
    cut_at = time.time()
    far.lose(*DIRECTIONS[direction])
    cell.run(seconds)
    # On a busy machine the cut lasts until the stop has come.
    cell.until(lambda: all(arm.is_still and arm.received[-1][0] > cut_at + _STILL for arm in cell.arms))
    stops = [(arm.path_length, arm.moved_at) for arm in cell.arms]
    for arm in cell.arms:
        arm.head_far()  # by a sender that does not know of the cut
    far.lose(0.0, 0.0)
    cell.run(watched)
    return {
        arm.output: {"cut to rest, s": at - cut_at, "travel after the cut, mrad": 1e3 * (arm.path_length - length)}
        for arm, (length, at) in zip(cell.arms, stops, strict=True)
    }


def two_hosts(
    outputs: Sequence[str],
    rate: int,
    losses: Sequence[tuple[float, float]],
    cuts: Sequence[tuple[str, float, float]],
    **given: float,
) -> dict:
    """A loss is a share and its seconds. A cut is a direction, its seconds, and those watched after it.

    `given` are more parameters for the servos.
    """
    with FarHost() as far, own_graph() as graph:
        cell = Cell(graph, outputs, rate, far.prefix, **given)
        figures = {"losses": [_loss(cell, far, *loss) for loss in losses]}
        start = time.time()
        figures["cuts"] = [_cut(cell, far, *cut) for cut in cuts]
        cell.get_moving()  # the last trial, too, must leave servos that obey
        leaps = sum(arm.leaps(start) for arm in cell.arms if arm.output == "velocity")
        return figures | {"leaps after cuts": leaps, "logs": [arm.servo.log for arm in cell.arms]}


def _shares_memory(pid: int) -> bool:
    return "/dev/shm/fast" in Path(f"/proc/{pid}/maps").read_text()


def one_host(rate: int, freezes: int) -> dict[str, object]:
    """The controller's node is a plain one, with whatever transport the environment gives it."""
    with own_graph() as graph:
        cell, delays = Cell(graph, ["velocity"], rate), []
        (arm,) = cell.arms
        for _ in range(freezes):
            cell.get_moving()
            arm.servo.send_signal(signal.SIGSTOP)
            frozen_at = time.time()
            cell.until(lambda: arm.is_still)
            delays.append(arm.moved_at - frozen_at)
            arm.servo.send_signal(signal.SIGCONT)
        return {
            "the controller shares memory": _shares_memory(os.getpid()),
            "our nodes share memory": any(_shares_memory(child.pid) for child in graph.children),
            "freeze to rest, median s": float(np.median(delays)),
            "freeze to rest, longest s": max(delays),
        }


def main() -> None:
    if reason := why_no_hosts():
        print(f"skipped: {reason}")
        return
    losses = {f"{share:.0%} loss": (share, 12.0) for share in (0.01, 0.05)}
    cuts = {f"{seconds} s {way}": (way, seconds, REPAIRED) for way in DIRECTIONS for seconds in (0.2, 0.3, 2.0)}
    for output in TOPICS:
        print(f"\n{output} output")
        figures = on_new_host(two_hosts, outputs=[output], rate=1000, losses=[*losses.values()], cuts=[*cuts.values()])
        for names, trials in ((losses, figures["losses"]), (cuts, figures["cuts"])):
            print_table({name: trial[output] for name, trial in zip(names, trials, strict=True)})
    transports = {"Default": {}, "Shared memory": {"FASTDDS_BUILTIN_TRANSPORTS": "DEFAULT"}}
    print_table({name: on_new_host(one_host, each, rate=1000, freezes=60) for name, each in transports.items()})
