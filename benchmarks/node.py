"""`dls_servo` as a process, with its defaults, which include self-collision.

A plant in another process publishes joint states at 1 kHz, over Fast DDS on UDP loopback. It sends twists at 100 Hz,
and subscribes reliably to the residual and the diagnostics. Each column is measured for about 8 s. "State to command"
is from the state's arrival to the command's departure. The round trip and the periods between commands are as the plant
sees them.

- No feedback: nothing subscribes to the servo's residual and diagnostics.
- 5 boxes: obstacles are scattered around the forearm.
- Requests: a parameter is set ten times a second, and `pause_servo` is told to go on as often.
- Viewer: `dls_viewer` runs too, for a client that receives everything and draws nothing.
- arm_hand: its five fingertips get position targets at 100 Hz.
- Messaging alone: an rclpy node only answers each state with a command and a residual.
- Empty loop: a Python loop only sleeps until each next millisecond.

The second table is of the Panda.

- CPU over messaging alone is the median ratio of five more turns of each, as the share of a core drifts.
- The tip is sent 0.05 m/s for 4 s, and should travel 200 mm. Then the servo is killed in mid-move, and the time is
  taken until `dls_watchdog` has stopped the plant.
- The rates 1, 2, 3, 4, 6 and 8 kHz are tried in turn. A rate is held if 99% of the commands reach the plant.
- A start lasts until the servo says that it is ready, which it does only once a watchdog guards it. That watchdog runs
  already, or the servo starts its own. The kernel is cached, and each figure is the median of five starts.
"""

import contextlib
import itertools
import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import viser
from geometry_msgs.msg import Transform
from pinocchio.rpy import matrixToRpy
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.serialization import serialize_message
from sensor_msgs.msg import MultiDOFJointState
from std_srvs.srv import SetBool
from websockets.sync.client import connect

from benchmarks.collisions import Referee, scatter
from benchmarks.graph import Child, Graph
from benchmarks.outside_plant import OutsidePlant, cpu_seconds, resident_megabytes, swaying
from benchmarks.robots import READY, panda
from benchmarks.table import print_table
from ros_dls_ik import Robot

SWING = 2 * np.pi / 1.5  # s
SECONDS = 2 * SWING


@contextlib.contextmanager
def servo_on_plant(
    robot: str = "panda", listens: bool = True, **parameters: Any
) -> Iterator[tuple[Graph, Child, OutsidePlant]]:
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder)) as graph:
        servo, plant = (
            graph.start("dls_servo", robot=robot, **parameters),
            OutsidePlant(graph, Robot.load(robot), listens),
        )
        graph.await_log(servo)
        plant.await_servo()
        yield graph, servo, plant


def _periods(times_ns: Any) -> dict[str, float]:
    periods = np.diff(times_ns) / 1e3
    return {f"period p{share:g} us": np.percentile(periods, share) for share in (1, 50, 99, 99.9)}


def measure(
    servo: Child, plant: OutsidePlant, command: Callable[[float], None] | None = None, seconds: float = SECONDS
) -> dict[str, float]:
    before = cpu_seconds(servo.pid)
    plant.run(seconds, command or (lambda time: plant.send_sideways(swaying(time))))
    arrivals, sent = np.array(plant.arrivals), np.array(plant.sent)
    round_trips = arrivals[5:] - sent[np.searchsorted(sent, arrivals[5:]) - 1]
    return {
        "commands a second": len(arrivals) / seconds,
        "% of a core": 100 * (cpu_seconds(servo.pid) - before) / seconds,
        "resident MB": resident_megabytes(servo.pid),
        "state to command, median us": 1e6 * plant.reported("latency"),
        "round trip, median us": np.median(round_trips) / 1e3,
        **_periods(arrivals),
    }


def empty_loop() -> dict[str, float]:
    times, due = [], time.monotonic()
    for _ in range(round(1000 * SECONDS)):
        times.append(time.time_ns())
        due += 0.001 * (1 + int((time.monotonic() - due) / 0.001))
        time.sleep(max(due - time.monotonic(), 0.0))
    return {"commands a second": 1e9 * (len(times) - 1) / (times[-1] - times[0]), **_periods(times)}


def _panda(seconds: float = SECONDS, **parameters: Any) -> dict[str, float]:
    with servo_on_plant(**parameters) as (_, servo, plant):
        return measure(servo, plant, seconds=seconds)


def _five_boxes() -> dict[str, Any]:
    boxes = scatter(panda(), Referee(panda()), READY, np.random.default_rng(0), 5, boxes=True)
    return {
        f"box{index}": {
            "type": "box",
            "size": box.size.tolist(),
            "position": box.pose[:3, 3].tolist(),
            "rpy": matrixToRpy(box.pose[:3, :3].copy()).tolist(),
        }
        for index, box in enumerate(boxes.values())
    }


def _arm_hand() -> dict[str, float]:
    robot, messages = Robot.load("arm_hand"), []
    for tick in range(400):
        q, message = robot.home + 0.1 * np.sin(2 * np.pi * tick / 400), MultiDOFJointState(joint_names=robot.tips)
        for tip in robot.tips:
            message.transforms.append(Transform())
            place = message.transforms[-1].translation
            place.x, place.y, place.z = robot.pose(q, tip)[:3, 3].tolist()
        messages.append(serialize_message(message))
    with servo_on_plant("arm_hand") as (graph, servo, plant):
        targets = graph.publisher(MultiDOFJointState, "dls_servo/tip_targets")
        return measure(servo, plant, lambda time: targets.publish(messages[round(100 * time) % 400]))


def _with_viewer() -> dict[str, float]:
    with servo_on_plant() as (graph, servo, plant):
        viewer = graph.start("dls_viewer", port=0)
        graph.await_log(viewer, "showing")
        address = re.search(r"ready: http(\S+)", viewer.log).group(1)
        with connect(f"ws{address}", subprotocols=[f"viser-v{viser.__version__}"], max_size=None, proxy=None) as page:
            camera = {"wxyz": (1.0, 0.0, 0.0, 0.0), "position": (2.0, 0.0, 1.0), "fov": 1.0, "near": 0.01, "far": 99.0}
            camera |= {"image_height": 800, "image_width": 1200, "look_at": (0.0,) * 3, "up_direction": (0.0, 0.0, 1.0)}
            page.send(msgspec.msgpack.encode({"type": "ViewerCameraMessage", **camera}))  # now it counts as a tab
            received = []
            threading.Thread(target=lambda: received.extend(map(len, page)), daemon=True).start()
            plant.run(2.0)
            figures = measure(servo, plant)
        assert len(received) > 100, "the viewer sent next to nothing"
        return figures


def _with_requests() -> dict[str, float]:
    with servo_on_plant() as (graph, servo, plant):
        setter = graph.node.create_client(SetParameters, "dls_servo/set_parameters")
        pauser = graph.node.create_client(SetBool, "dls_servo/pause_servo")
        graph.until(lambda: setter.service_is_ready() and pauser.service_is_ready())
        changes = [[Parameter("damping", value=value).to_parameter_msg()] for value in (0.04, 0.05)]
        settings = [(setter, SetParameters.Request(parameters=change)) for change in changes]
        calls = [call for setting in settings for call in (setting, (pauser, SetBool.Request(data=False)))]
        turns, futures = itertools.count(), []

        def command(time: float) -> None:
            plant.send_sideways(swaying(time))
            if (turn := next(turns)) % 5 == 0:
                client, request = calls[turn // 5 % len(calls)]
                futures.append(client.call_async(request))

        figures = measure(servo, plant, command)
        graph.until(lambda: all(future.done() for future in futures[-len(calls) :]))
        return figures


def travel_and_watchdog() -> dict[str, float]:
    with servo_on_plant() as (graph, servo, plant):
        graph.await_log(graph.start("dls_watchdog"))
        plant.run(4.0)
        plant.run(4.0, lambda _: plant.send_sideways(0.05))
        plant.send_sideways(0.0)
        plant.run(0.5)
        travel = np.linalg.norm((panda().pose(plant.plant.q) - panda().pose(READY))[:3, 3])
        plant.run(0.5, lambda _: plant.send_sideways(-0.05))
        servo.kill()
        killed = time.monotonic()
        while plant.plant.velocity.any() and time.monotonic() < killed + 1.0:
            plant.run(0.002)
        return {"0.05 m/s for 4 s, mm": 1e3 * travel, "SIGKILL to stop, s": time.monotonic() - killed}


def highest_rate() -> dict[str, float]:
    held = 0
    for rate in (1000, 2000, 3000, 4000, 6000, 8000):
        if (share := _panda(SWING, rate=rate)["commands a second"] / rate) < 0.99:
            return {"highest rate Hz": held, "commands that arrive at the next rate, %": 100 * share}
        held = rate
    return {"highest rate Hz": held}


def seconds_to_start(graph: Graph) -> float:
    started, servo = time.monotonic(), graph.start("dls_servo", robot="panda")
    graph.until(lambda: "ready: <Robot" in servo.log, timeout=600.0)
    seconds = time.monotonic() - started
    servo.end()
    return seconds


def _later_start(has_watchdog: bool) -> float:
    """In a new domain, where no watchdog of an earlier start lingers or has a memory to hand over."""
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder)) as graph:
        if has_watchdog:
            graph.await_log(graph.start("dls_watchdog"), "waiting")
        return seconds_to_start(graph)


def start_up() -> dict[str, float]:
    beside, alone = np.median([(_later_start(True), _later_start(False)) for _ in range(5)], axis=0)
    return {"start beside a watchdog, s": beside, "start with its own watchdog, s": alone}


def messaging_alone(seconds: float = SECONDS) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder)) as graph:
        echo, plant = graph.start("benchmarks.echo"), OutsidePlant(graph, panda())
        plant.await_servo()
        return measure(echo, plant, seconds=seconds)


def cpu_over_messaging() -> dict[str, float]:
    ratios = [_panda(SWING)["% of a core"] / messaging_alone(SWING)["% of a core"] for _ in range(5)]
    return {"CPU over messaging alone": np.median(ratios)}


def main() -> None:
    columns = {
        "Panda": _panda(),
        "Panda, no feedback": _panda(listens=False),
        "Panda, 5 boxes": _panda(obstacles=_five_boxes()),
        "Panda, requests": _with_requests(),
        "Panda, viewer": _with_viewer(),
    }
    print_table(columns | {"arm_hand": _arm_hand(), "Messaging alone": messaging_alone(), "Empty loop": empty_loop()})
    print_table({"Panda": cpu_over_messaging() | travel_and_watchdog() | highest_rate() | start_up()})
