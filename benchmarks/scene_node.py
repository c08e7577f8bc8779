"""`dls_servo` at 1 kHz, set up as in `node`, while another process streams large scenes on `~/obstacles`.

A scene is 2,000 boxes, of which one or all move, or one list of 10,000 or 100,000 balls. They lie on a wall behind the
Panda. Each column is measured for 8 s, while the arm sways at up to 10 mm/s.

`node` explains the first rows. "Scenes shown a second" counts messages on `~/known_obstacles`. "Held the arm" is
whether the servo logged that the arm was not protected.
"""

import itertools
import sys
import time
from pathlib import Path

import numpy as np
from visualization_msgs.msg import MarkerArray

from benchmarks.node import measure, servo_on_plant
from benchmarks.outside_plant import swaying
from benchmarks.table import print_table
from ros_dls_ik import Box, Points
from ros_dls_ik.ros import markers
from ros_dls_ik.ros.handles import LATCHED, NEWEST, Inbox
from ros_dls_ik.ros.process import Process, run

_SECONDS = 8.0
_RANDOM = np.random.default_rng(0)


def _wall(count: int) -> np.ndarray:
    """Points on a wall behind the robot, with 2 mm of noise."""
    places = np.random.default_rng(1).uniform((-0.7, -1.0, 0.0), (-0.7, 1.0, 1.5), (count, 3))
    return places + _RANDOM.normal(0.0, 0.002, (count, 3))


def _boxes(count: int, moved: int) -> bytes:
    places = np.r_[_wall(count)[:moved], _STILL[moved:count]]
    return markers.write_markers({f"box{n}": Box((0.02,) * 3, at).shape for n, at in enumerate(places)}, "")


def _list(count: int) -> bytes:
    return markers.write_markers({"list": Points(_wall(count)).shape}, "")


_STILL = _wall(2000)
# What makes a message, and how many are sent a second.
_STREAMS = {
    "2,000 boxes, one moving, 5 Hz": (lambda: _boxes(2000, 1), 5),
    "2,000 boxes, all moving, 2 Hz": (lambda: _boxes(2000, 2000), 2),
    "10,000 balls, 30 Hz": (lambda: _list(10_000), 30),
    "100,000 balls, 10 Hz": (lambda: _list(100_000), 10),
}


def _send(process: Process) -> None:
    markers._MOST_EACH = markers._MOST_IN_ALL = 10**6
    make, rate = _STREAMS[sys.argv[1]]
    messages = [make() for _ in range(8)]
    publisher = process.node.create_publisher(MarkerArray, "dls_servo/obstacles", NEWEST)
    process.ready = True
    for message in itertools.takewhile(lambda _: not process.stopping, itertools.cycle(messages)):
        publisher.publish(message)
        time.sleep(1.0 / rate)


def beside(stream: str | None) -> dict[str, float]:
    with servo_on_plant() as (graph, servo, plant):
        known = Inbox(graph.node, MarkerArray, "dls_servo/known_obstacles", LATCHED)
        if stream:
            graph.run(sys.executable, "-m", __spec__.name, stream, cwd=Path(__file__).parents[1])
            for _ in range(30):
                plant.run(1.0)
                if any(len(data) > 1000 for data, _ in known.take()):
                    break
            plant.run(2.0)
        logged, shown = len(servo.log), []

        def command(time: float) -> None:
            plant.send_sideways(0.1 * swaying(time))
            shown.extend(arrival for _, arrival in known.take())

        figures = measure(servo, plant, command, _SECONDS)
        figures["longest period us"] = np.diff(plant.arrivals).max() / 1e3
        figures["scenes shown a second"] = len(shown) / _SECONDS
        figures["held the arm"] = "yes" if "not protected" in servo.log[logged:] else "no"
        return figures


def main() -> None:
    print_table({"No obstacles": beside(None)} | {stream: beside(stream) for stream in _STREAMS})


if __name__ == "__main__":
    run("sender", _send)
