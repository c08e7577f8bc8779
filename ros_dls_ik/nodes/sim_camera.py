"""`dls_sim_camera`: a stand-in for a depth camera. It is a process of its own, so that it delays no simulated joint."""

import contextlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sensor_msgs.msg import JointState, PointCloud2
from visualization_msgs.msg import MarkerArray

from ..apps.depth_camera import DepthCamera, looking_at
from ..errors import CommandError, SettingError, real_vector
from ..ros import wire
from ..ros.cloud_writer import write_cloud
from ..ros.handles import LATCHED, NEWEST, Inbox, best_effort
from ..ros.markers import write_markers
from ..ros.mobile_states import MobileStates
from ..ros.obstacle_parameters import read_obstacles
from ..ros.parameters import read_parameters
from ..ros.process import Process, run
from ..ros.robot_source import RobotParameters, load_robot
from ..spec import setting

_STATES = 8  # the newest so many are read, as each publisher may have only some of the joints


@dataclass(frozen=True, kw_only=True)
class SimCameraParameters(RobotParameters):
    position: Sequence[float] = setting((1.5, 0.0, 1.0), [float], "Where it stands, in the base.", "m")
    looks_at: Sequence[float] = setting((0.0, 0.0, 0.3), [float], "The point in the middle of its image.", "m")
    rate: float = setting(10.0, float, "Clouds a second.", "Hz", 0.1, 100.0)
    width: int = setting(160, int, "Pixels in a row.", "", 1, 2000)
    height: int = setting(120, int, "Rows of pixels.", "", 1, 2000)
    field_of_view: float = setting(1.0, float, "From left to right.", "rad", 0.01, 3.0)
    noise: float = setting(0.002, float, "Standard deviation of each depth.", "m", 0.0, 1.0)


def film(process: Process) -> None:
    node, machine = process.node, process.machine
    given = read_parameters(node, SimCameraParameters, groups=["obstacles"])
    pose = looking_at(*(real_vector(getattr(given, name), 3, name, SettingError) for name in ("position", "looks_at")))
    robot = load_robot(process, given)
    scene, kinematics = read_obstacles(node, robot), robot.model.kinematics
    camera = DepthCamera(robot, scene, pose, given.width, given.height, given.field_of_view, given.noise)
    shapes = {name: obstacle.shape for name, obstacle in (camera.housing() | scene).items()}
    node.create_publisher(MarkerArray, "~/scene", LATCHED).publish(write_markers(shapes, robot.base))
    states, q = Inbox(node, JointState, "joint_states", best_effort(_STATES)), kinematics.neutral.copy()
    publisher, unheard = node.create_publisher(PointCloud2, "~/points", NEWEST), set(robot.joint_names)
    count = robot.model.base_count
    base = MobileStates(node, "joint_states", robot.joint_names, count + 1, robot, "odom") if count else None
    with process.spinning():
        process.ready, due = True, machine.monotonic()
        process.log.info(
            f"ready: {given.width} x {given.height} points at {given.rate:g} Hz, to {publisher.topic_name}"
        )
        while not process.stopping:
            stamp = None
            for data, _ in states.take():
                with contextlib.suppress(CommandError):  # the servo reports it
                    stamp, names, positions, _ = wire.read_joint_state(data)
                    for name, position in zip(names, positions, strict=False):
                        if name in kinematics.source_index and np.isfinite(position):
                            q[kinematics.source_index[name]] = position
                            unheard.discard(name)
            if base and base.take(machine.monotonic()) and np.isfinite(base.positions[:count]).all():
                q[:count] = base.positions[:count]
                unheard.difference_update(robot.joint_names[:count])
            if stamp is not None and not unheard:
                publisher.publish(write_cloud(stamp, robot.base, camera.in_base(camera.capture(q))))
            due = max(due + 1.0 / given.rate, machine.monotonic())
            machine.sleep(max(due - machine.monotonic(), 0.0))


def main() -> int:
    return run("dls_sim_camera", film)


if __name__ == "__main__":
    sys.exit(main())
