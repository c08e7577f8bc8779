"""Real ROS processes in a loopback domain of their own, and a node to talk to them. Tests use this too."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from ros_dls_ik.ros.isolation import isolate
from ros_dls_ik.ros.machine import Machine


def executable(name: str) -> str:
    """One of the package's: beside this Python, or where colcon has put it."""
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    folders = [Path(sys.executable).parent, *(Path(prefix, "lib", "ros_dls_ik") for prefix in prefixes)]
    return shutil.which(name, path=os.pathsep.join(map(str, folders))) or name


class Logged:
    """For a process that writes to the file `_log`."""

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def end(self) -> None:
        self.send_signal(signal.SIGCONT)
        self.terminate()
        try:
            self.wait(10)
        except (subprocess.TimeoutExpired, TimeoutError):
            self.kill()
            self.wait()


class Child(Logged, subprocess.Popen):
    def __init__(self, command: list[str], log: Path, **options: Any) -> None:
        self._log = log
        with log.open("w") as stream:
            super().__init__(command, stdin=subprocess.DEVNULL, stdout=stream, stderr=subprocess.STDOUT, **options)


class Graph:
    def __init__(self, folder: Path, choose_domain: Callable[[], int] = isolate) -> None:
        """Only on a host of its own, which nothing can leave, may `choose_domain` be another."""
        self.folder, self.children, self._choose_domain = folder, [], choose_domain
        self.machine = Machine()
        self.favoured: Sequence[str] = ()  # nodes that get the processor before other work, where that is permitted

    def __enter__(self) -> "Graph":
        self.domain = self._choose_domain()
        os.environ["ROS_LOG_DIR"] = str(self.folder)
        self._context = rclpy.Context()
        rclpy.init(
            args=[],
            context=self._context,
            domain_id=self.domain,
            signal_handler_options=SignalHandlerOptions.NO,
        )
        self.node = rclpy.create_node("probe", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        return self

    def __exit__(self, *_: Any) -> None:
        with contextlib.ExitStack() as stack:
            for child in self.children:
                child.terminate()
                stack.callback(child.end)
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def run(self, *command: str, **options: Any) -> Child:
        self.children.append(Child(list(command), self.folder / f"child{len(self.children)}.log", **options))
        return self.children[-1]

    def parameter_arguments(self, parameters: dict[str, Any]) -> list[str]:
        file = self.folder / f"parameters{len(self.children)}.yaml"
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
        return ["--params-file", str(file)] if parameters else []

    def start(self, node: str, *ros_args: str, prefix: Sequence[str] = (), **parameters: Any) -> Child:
        """Start an executable of the package, such as "dls_servo", a module with a dotted name, or a script."""
        program = [sys.executable, "-m", node] if "." in node else [executable(node)]
        if node.endswith(".py"):
            program.remove("-m")
        given = self.parameter_arguments(parameters)
        child = self.run(*prefix, *program, "--ros-args", *given, *ros_args, cwd=Path(__file__).parents[1])
        if node in self.favoured:
            with contextlib.suppress(PermissionError):
                os.setpriority(os.PRIO_PROCESS, child.pid, -10)
        return child

    def until(self, condition: Callable[[], Any], each: Callable[[], Any] | None = None, timeout: float = 30.0) -> Any:
        """Spin until the condition gives something true, calling `each` at 100 Hz. A timeout shows the logs."""
        deadline, due = time.monotonic() + timeout, 0.0
        while not (result := condition()):
            now = time.monotonic()
            if now > deadline:
                raise TimeoutError(self.logs())
            if each is not None and now >= due:
                each()
                due = now + 0.01
            self._executor.spin_once(timeout_sec=0.005)
        return result

    def logs(self) -> str:
        return "\n".join(f"--- {child.args}\n{child.log[-3000:]}" for child in self.children)

    def every(self, period: float, callback: Callable[[], Any]) -> Any:
        """A timer, which runs while this object spins."""
        return self.node.create_timer(period, callback)

    def sent_at(self, stamp: int) -> int:
        """The middleware's stamp of a message that has just been taken, by the `machine`'s clock."""
        return stamp

    def await_log(self, child: Child, text: str = "ready", each: Callable[[], Any] | None = None) -> None:
        self.until(lambda: text in child.log, each, timeout=60.0)

    def listen(self, message_type: type, topic: str, qos: QoSProfile | int = 1000) -> list:
        """A list that fills with the topic's messages while this object spins."""
        messages: list = []
        self.node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def publisher(self, message_type: type, topic: str, qos: QoSProfile | int = 10) -> Any:
        """A publisher that has found a subscriber."""
        publisher = self.node.create_publisher(message_type, topic, qos)
        self.until(publisher.get_subscription_count)
        return publisher

    def call(self, service_type: Any, name: str, **fields: Any) -> Any:
        client = self.node.create_client(service_type, name)
        self.until(client.service_is_ready)
        future = client.call_async(service_type.Request(**fields))
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()
