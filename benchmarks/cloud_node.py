"""`dls_servo` at 1 kHz, set up as in `node`, while another process sends it 640 x 480 points at 30 Hz.

The points are the shelves of `cloud`, a floor and the Panda, as a depth camera sees them. They are sent reliably or as
best effort. The last column is best effort with `realtime_priority` set. Sender, plant, servo and the servo's worker
share the machine's cores. Each column is measured for 6 s, while the arm sways at up to 10 mm/s.

`node` explains the first rows. "Clouds used a second" is from the servo's diagnostics, and "said that it skips" from
its log. The worker is the process that filters the clouds.
"""

import itertools
import sys
import time
from pathlib import Path

import numpy as np
from sensor_msgs.msg import PointCloud2

from benchmarks.cloud import INTERVAL, shelves
from benchmarks.node import measure, servo_on_plant
from benchmarks.outside_plant import cpu_seconds, resident_megabytes, swaying, worker_of
from benchmarks.table import print_table
from ros_dls_ik import Box, Robot
from ros_dls_ik.apps.depth_camera import DepthCamera, looking_at
from ros_dls_ik.ros import wire
from ros_dls_ik.ros.cloud_writer import write_cloud
from ros_dls_ik.ros.handles import NEWEST, best_effort
from ros_dls_ik.ros.process import Process, run

_KINDS = {"reliable": NEWEST, "best effort": best_effort(1)}
_SECONDS = 6.0


def _send_clouds(process: Process) -> None:
    """Shelves, a floor and the arm at home. The clouds are made beforehand, or the sender would need a core."""
    robot = Robot.load("panda")
    scene = shelves(robot) | {"floor": Box((6.0, 6.0, 0.1), (0.0, 0.0, -0.1))}
    lens = DepthCamera(robot, scene, looking_at((-0.2, 0.9, 1.1), (0.5, 0.0, 0.3)))
    images = [lens.capture(robot.home) @ lens.pose[:3, :3].T + lens.pose[:3, 3] for _ in range(8)]
    bodies = itertools.cycle([write_cloud(0, robot.base, image)[wire.STAMP_END :] for image in images])
    publisher = process.node.create_publisher(PointCloud2, "dls_servo/points", _KINDS[sys.argv[1]])
    process.ready, due = True, time.monotonic()
    while not process.stopping:
        publisher.publish(wire.stamp(time.time_ns()) + next(bodies))
        due = max(due + INTERVAL, time.monotonic())
        time.sleep(max(due - time.monotonic(), 0.0))


def beside(kind: str | None, **parameters: int) -> dict[str, float]:
    with servo_on_plant(**parameters) as (graph, servo, plant):
        if kind:
            graph.run(sys.executable, "-m", __spec__.name, kind, cwd=Path(__file__).parents[1])
            for _ in range(20):
                plant.run(1.0)
                if plant.reported("cloud_rate") > 0.0:
                    break
            plant.run(1.0)
            worker = worker_of(servo.pid)
            before = cpu_seconds(worker)
        figures = measure(servo, plant, lambda time: plant.send_sideways(0.1 * swaying(time)), _SECONDS)
        figures["longest period us"] = np.diff(plant.arrivals).max() / 1e3
        if kind:
            figures["clouds used a second"] = plant.reported("cloud_rate")
            figures["said that it skips"] = "yes" if "skipped" in servo.log else "no"
            figures["worker, % of a core"] = 100 * (cpu_seconds(worker) - before) / _SECONDS
            figures["worker, resident MB"] = resident_megabytes(worker)
        return figures


def main() -> None:
    columns = {"No camera": beside(None)} | {f"Camera, {kind}": beside(kind) for kind in _KINDS}
    print_table(columns | {"The same, real-time priority": beside("best effort", realtime_priority=40)})


if __name__ == "__main__":
    run("camera", _send_clouds)
