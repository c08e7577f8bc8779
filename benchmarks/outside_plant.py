"""A robot in the benchmark's own process, light enough to time a servo at 1 kHz."""

import math
import os
import struct
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from benchmarks.graph import Graph
from ros_dls_ik import Robot
from ros_dls_ik.apps.plant import Plant
from ros_dls_ik.ros import wire
from ros_dls_ik.ros.handles import RELIABLE, Inbox, QoSProfile

_PERIOD = 0.001


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def worker_of(pid: int) -> int:
    children = (
        int(child) for file in Path(f"/proc/{pid}/task").glob("*/children") for child in file.read_text().split()
    )
    return next(child for child in children if b"_worker" in Path(f"/proc/{child}/cmdline").read_bytes())


def twist_bytes(*twist: float) -> bytes:
    return serialize_message(Twist())[:4] + struct.pack("<6d", *twist)


def swaying(seconds: float) -> float:
    """A speed that keeps the arm moving for ever and near where it started."""
    return 0.1 * math.cos(1.5 * seconds)


class OutsidePlant:
    """Publishes joint states at 1 kHz, holds the last command, and `listens` to the residual and diagnostics."""

    def __init__(self, graph: Graph, robot: Robot, listens: bool = True) -> None:
        node, deep = graph.node, QoSProfile(depth=100)
        self.plant, self._envelope = Plant(robot.home), wire.joint_state_envelope(robot.joint_names)
        self._states = node.create_publisher(JointState, "joint_states", RELIABLE)
        self._twists = node.create_publisher(Twist, "dls_servo/cmd_vel", RELIABLE)
        self._commands = Inbox(node, Float64MultiArray, "dls_servo/joint_velocities", deep)
        self._health = Inbox(node, DiagnosticArray, "/diagnostics", RELIABLE)
        topics = {"dls_servo/residual": TwistStamped, "dls_servo/diagnostics": DiagnosticArray} if listens else {}
        self._feedback = [Inbox(node, kind, topic, deep) for topic, kind in topics.items()]
        self.arrivals: list[int] = []
        self.sent: list[int] = []

    def send_sideways(self, speed: float) -> None:
        self._twists.publish(twist_bytes(0, speed, 0, 0, 0, 0))

    def run(self, seconds: float, command: Callable[[float], None] | None = None) -> None:
        """Call `command(time)` at 100 Hz. `arrivals` and `sent` get this run's times of commands and states, in ns."""
        self.arrivals, self.sent, self._health_messages = [], [], []
        start = last = due = time.monotonic()
        while (now := time.monotonic()) < start + seconds:
            for data, arrival in self._commands.take():
                self.plant.command(np.array(wire.read_array(data)))
                self.arrivals.append(arrival)
            self.plant.advance(now - last)
            if len(self.sent) % 10 == 0:
                if command:
                    command(now - start)
                self._health_messages += self._health.take()
                for inbox in self._feedback:
                    inbox.take()
            before, between, after = self._envelope
            state = before + self.plant.q.tobytes() + between + self.plant.velocity.tobytes() + after
            self.sent.append(time.time_ns())
            self._states.publish(wire.stamp(self.sent[-1]) + state)
            last, due = now, due + _PERIOD * (1 + int((now - due) / _PERIOD))
            time.sleep(max(due - time.monotonic(), 0.0))

    def await_servo(self) -> None:
        """Discovery takes its time: ask for a crawl until commands come back, then let the rest settle."""
        for _ in range(100):
            self.run(0.2, lambda _: self._twists.publish(twist_bytes(1e-6, 0, 0, 0, 0, 0)))
            if self.arrivals:
                return self.run(3.0)
        raise TimeoutError("the servo never answered")

    def reported(self, key: str) -> float:
        """The median, over the last run, of a figure in the servo's health messages."""
        statuses = [deserialize_message(data, DiagnosticArray).status[0] for data, _ in self._health_messages]
        values = [float(pair.value) for status in statuses for pair in status.values if pair.key == key]
        return float(np.median(values)) if values else math.nan
