"""What stays in the world while the node drives a mobile base: frames, obstacles and clouds."""

import numpy as np
import pytest

pytest.importorskip("nav_msgs")

from geometry_msgs.msg import TransformStamped
from mobile_rig import JOGGING, MobileRig
from rclpy.time import Time
from rig import pose_message
from test_camera import grid, in_base
from test_node_clouds import Feed, await_known
from test_node_jobs import set_parameters
from test_node_moveit import box, types  # noqa: F401
from test_node_scene import named
from visualization_msgs.msg import MarkerArray

from benchmarks.loop import moved
from ros_dls_ik import Status
from ros_dls_ik.ros.cloud_writer import write_cloud
from ros_dls_ik.ros.handles import LATCHED
from ros_dls_ik.ros.markers import known_obstacles

pytestmark = pytest.mark.once


def transform(parent, frame, x, y=0.0, stamp=0):
    message = TransformStamped(child_frame_id=frame)
    message.header.frame_id, message.header.stamp = parent, Time(nanoseconds=stamp).to_msg()
    message.transform.translation.x, message.transform.translation.y = float(x), float(y)
    return message


@pytest.mark.parametrize(("prefix", "odom"), [("", "odom"), ("arm/", "wheels/odom")])
def test_obstacles_and_targets_stay_in_the_world(ros, message_type, types, prefix, odom):  # noqa: F811
    tf_message, link = message_type("tf2_msgs/TFMessage"), f"{prefix}panda_link0"
    fixed = tf_message(transforms=[transform("map", odom, 400.0), transform("footprint", link, 0.0)])
    ros.node.create_publisher(tf_message, "/tf_static", LATCHED).publish(fixed)
    rig = MobileRig(ros, (1.0, 0.0, 0.0), (odom, link), frame_prefix=prefix, odom_frame=odom)
    moving = ros.node.create_publisher(tf_message, "/tf", 10)

    def tell_tf():
        told = transform(odom, "footprint", *rig.wheels.place[:2], ros.machine.time_ns())
        moving.publish(tf_message(transforms=[told]))

    ros.every(0.02, tell_tf)
    ros.run_for(0.1)
    known, markers = ros.listen(MarkerArray, "dls_servo/known_obstacles", LATCHED), []
    for name, frame, x in (("ahead", odom, 1.7), ("mapped", "map", 405.0), ("seen", link, -2.0), ("load", link, -1.0)):
        markers.append(named(name, 0.5, frame=frame))
        markers[-1].pose.position.x, markers[-1].frame_locked = x, name in ("mapped", "load")
    rig.send(MarkerArray(markers=markers), "obstacles")
    scene = types.PlanningScene(is_diff=True)
    scene.world.collision_objects = [box(types, f"in {frame}", 3.0, frame) for frame in ("panda_link0", odom, "map")]
    rig.send(scene, "planning_scene")
    rig.until(lambda: known and len(known_obstacles(known[-1])) == 7)

    rig.await_flags(Status.COLLISION, *JOGGING)
    rig.await_parked(*JOGGING)
    assert rig.reports[-1].nearest_pair[1] == "ahead/0" and rig.wheels.place[0] > 1.05
    places = {marker.ns: (marker.header.frame_id, marker.pose.position.x) for marker in known[-1].markers[1:]}
    in_odom = {"ahead/0": 1.7, "mapped/0": 5.0, "seen/0": -1.0, "in panda_link0": 1.3, f"in {odom}": 0.3}
    in_odom["in map"] = -399.7
    assert places == {"load/0": (link, -1.0)} | {name: (odom, pytest.approx(x)) for name, x in in_odom.items()}

    for frame, frame_in_odom in (("map", moved(np.eye(4), (-400, 0, 0))), (link, rig.place)):
        target = moved(rig.pose, (-0.03, 0, 0))
        rig.send(pose_message(np.linalg.inv(frame_in_odom) @ target, frame), "pose_target_cmds")
        rig.until(lambda target=target: np.abs(rig.pose - target).max() < 1e-3)


def test_a_cloud_from_the_robot_stays_where_it_was_seen_and_the_ground_holds_no_wheel(ros):
    rig, places = MobileRig(ros, (122.4, -300.0, 0.0)), []  # the wall stands where the cells' keys wrap round
    ground = grid((122.8, -300.0, 0.0), 0.5, 0.02)
    wall = grid((0.0, 0.0, 0.0), 0.1, 0.01)[:, ::-1] + (123.1, -300.0, 0.45)
    ros.every(0.005, lambda: places.append((ros.machine.time_ns(), rig.place)))

    def late_cloud():
        stamp, place = places[max(len(places) - 40, 0)]
        return write_cloud(stamp, "panda_link0", in_base(np.r_[ground, wall], np.linalg.inv(place)))

    Feed(rig, wall).message = late_cloud
    await_known(rig, len)
    rig.await_log("if that is the ground, set `floor`", *JOGGING)
    assert set_parameters(ros, floor=0.0).successful
    await_known(rig, lambda points: points[:, 2].min() > 0.3)
    rig.get_driving()
    rig.run_for(0.6, *JOGGING)
    assert rig.wheels.twist[0] > 0.1 and await_known(rig, len)[:, 0] == pytest.approx(123.1, abs=0.006)
    rig.await_flags(Status.COLLISION, *JOGGING)
    rig.await_parked(*JOGGING)
    assert rig.reports[-1].nearest_pair[1] == "points/panda_link0" and 0.02 < 123.1 - rig.pose[0, 3] < 0.15
