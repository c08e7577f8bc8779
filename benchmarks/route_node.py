"""`dls_servo` at 1 kHz, set up as in `node`, moves under twists while its other thread plans previews.

The Panda stands in a narrow corridor and sways at up to 10 mm/s. A pose is sent to `~/preview_pose` ten times a second.
In "Previews" it lies ahead of the arm. In "Searching throughout" it lies behind, where no way leads, and the last
column repeats that with `realtime_priority` set. Plant and servo share the machine's cores. Each column is measured for
6 s.

`node` explains the first rows. "Searches" counts the answers on `~/route`.
"""

from typing import Any

import numpy as np
from geometry_msgs.msg import PoseArray, PoseStamped

from benchmarks.node import measure, servo_on_plant
from benchmarks.outside_plant import swaying
from benchmarks.table import print_table
from ros_dls_ik.ros import wire
from ros_dls_ik.ros.handles import Inbox, best_effort

_SECONDS, _INTERVAL = 6.0, 0.1
# Too narrow to turn round in, so a search for the pose behind the arm takes all its time.
_CORRIDOR = {
    "left": {"type": "box", "size": [3.0, 0.02, 3.0], "position": [0.0, 0.25, 0.0]},
    "right": {"type": "box", "size": [3.0, 0.02, 3.0], "position": [0.0, -0.25, 0.0]},
    "roof": {"type": "box", "size": [3.0, 3.0, 0.02], "position": [0.0, 0.0, 0.82]},
}
_AHEAD, _BEHIND = (0.6, 0.0, 0.2), (-0.5, 0.0, 0.2)


def beside(position: tuple[float, float, float] | None, **parameters: Any) -> dict[str, float]:
    with servo_on_plant(obstacles=_CORRIDOR, **parameters) as (graph, servo, plant):
        routes = Inbox(graph.node, PoseArray, "dls_servo/route", best_effort(100))
        previews, due = graph.publisher(PoseStamped, "dls_servo/preview_pose"), 0.0

        def command(time: float) -> None:
            nonlocal due
            plant.send_sideways(0.1 * swaying(time))
            if position and time >= due:
                due = time + _INTERVAL
                previews.publish(wire.stamp(0) + wire.frame("") + wire.doubles([*position, 1.0, 0.0, 0.0, 0.0]))

        figures = measure(servo, plant, command, _SECONDS)
        return figures | {"longest period us": np.diff(plant.arrivals).max() / 1e3, "searches": len(routes.take())}


def main() -> None:
    columns = {"No search": beside(None), "Previews at 10 Hz": beside(_AHEAD), "Searching throughout": beside(_BEHIND)}
    print_table(columns | {"The same, real-time priority": beside(_BEHIND, realtime_priority=40)})
