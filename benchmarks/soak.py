"""`dls_servo` at 1 kHz, set up as in `node`, for ten minutes under a flood of twists at 10 kHz.

The flood comes from a process of its own, as best effort, and the rate that it really had is printed first. Each minute
is measured by itself. The columns are the least, the mean and the greatest of the ten.
"""

import time

import numpy as np
from geometry_msgs.msg import Twist

from benchmarks.node import measure, servo_on_plant
from benchmarks.outside_plant import swaying, twist_bytes
from benchmarks.table import print_table
from ros_dls_ik.ros.handles import best_effort
from ros_dls_ik.ros.process import Process, run

MINUTES = 10


def flood(process: Process) -> None:
    publisher = process.node.create_publisher(Twist, "dls_servo/cmd_vel", best_effort(1))
    process.ready, start, sent = True, time.monotonic(), 0
    while not process.stopping and (elapsed := time.monotonic() - start) < 60 * MINUTES + 30:
        message = twist_bytes(0, swaying(elapsed), 0, 0, 0, 0)
        for _ in range(min(int(1e4 * elapsed) - sent, 100)):
            publisher.publish(message)
            sent += 1
        time.sleep(0.0005)
    print(f"flooded at {sent / (time.monotonic() - start):.0f} Hz")


def main() -> None:
    with servo_on_plant() as (graph, servo, plant):
        flooder = graph.start("benchmarks.soak")
        plant.run(5.0)
        minutes = [measure(servo, plant, lambda _: None, 60.0) for _ in range(MINUTES)]
        flooder.end()
        print(flooder.log.strip())
    keys = ("commands a second", "% of a core", "resident MB")
    summaries = {"Least minute": np.min, "Mean": np.mean, "Greatest minute": np.max}
    print_table({name: {key: of([row[key] for row in minutes]) for key in keys} for name, of in summaries.items()})


if __name__ == "__main__":
    run("flood", flood)
