"""The RViz configuration, and the topics that the manual says to record, against a running servo."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy")

from geometry_msgs.msg import PoseArray, PoseStamped, TwistStamped
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rig import Rig, pose_message, twist_message
from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from ros_dls_ik import Status
from ros_dls_ik.model.poses import rigid
from ros_dls_ik.nodes.servo.marker_output import MarkerOutput

ROOT = Path(__file__).parents[1]
DISPLAYS = yaml.safe_load((ROOT / "config" / "servo.rviz").read_text())["Visualization Manager"]["Displays"]
# From RViz's source: each display's type of message and key for the topic, and its words for QoS.
READS = {
    "RobotModel": (String, "Description Topic"),
    "MarkerArray": (MarkerArray, "Topic"),
    "PoseArray": (PoseArray, "Topic"),
}
RELIABILITY = {"Reliable": ReliabilityPolicy.RELIABLE, "Best Effort": ReliabilityPolicy.BEST_EFFORT}
DURABILITY = {"Transient Local": DurabilityPolicy.TRANSIENT_LOCAL, "Volatile": DurabilityPolicy.VOLATILE}


def listen_as(ros, name, namespace=""):
    display = next(each for each in DISPLAYS if each["Name"] == name and each["Enabled"])
    kind, key = READS[display["Class"].removeprefix("rviz_default_plugins/")]
    topic = display[key]
    reliability, durability = RELIABILITY[topic["Reliability Policy"]], DURABILITY[topic["Durability Policy"]]
    qos = QoSProfile(depth=5, reliability=reliability, durability=durability)
    return ros.listen(kind, f"{namespace}/{topic['Value']}", qos)


def shown(messages):
    return {marker.ns: marker for marker in messages[-1].markers if marker.action == Marker.ADD} if messages else {}


def xyz(point):
    return np.array([point.x, point.y, point.z])


def test_an_rviz_that_starts_late_gets_the_robot_and_the_obstacles(ros):
    post = {"post": {"type": "sphere", "radius": 0.1, "position": [1.0, 0.0, 0.5]}}
    ros.start("dls_sim", "-r", "__ns:=/left", robot="panda", rate=100)
    ros.await_log(ros.start("dls_servo", "-r", "__ns:=/left", robot="panda", rate=100, obstacles=post))
    robots, obstacles = listen_as(ros, "Robot", "/left"), listen_as(ros, "Obstacles", "/left")
    ros.until(lambda: robots and obstacles)
    assert "<visual>" in robots[0].data and list(shown(obstacles)) == ["post"]


def test_the_twist_is_drawn_at_the_tip_and_the_target_while_it_stands(ros, monkeypatch):
    with monkeypatch.context() as unwatched:
        unwatched.setattr(MarkerOutput, "publish", None)  # to call it would end the servo
        rig = Rig(ros)
        ros.run_for(0.2)
    markers = listen_as(ros, "Target and achieved twist")
    ros.until(lambda: markers)
    assert not shown(markers)

    twists, twist = ros.publisher(TwistStamped, "dls_servo/delta_twist_cmds"), twist_message(0, 0.05, 0, 0, 0, 0.2)
    ros.run_for(0.6, each=lambda: twists.publish(twist))
    (linear, angular), pose = shown(markers).values(), rig.robot.pose(rig.plant.q)
    assert linear.header.frame_id == rig.robot.base and xyz(linear.pose.position) == pytest.approx(
        pose[:3, 3], abs=5e-3
    )
    assert [*xyz(linear.points[1]), *xyz(angular.points[1])] == pytest.approx([0, 0.05, 0, 0, 0, 0.05], abs=2e-3)

    target = rig.robot.pose(rig.robot.home)
    ros.publisher(PoseStamped, "dls_servo/pose_target_cmds").publish(pose_message(target))
    drawn = ros.until(lambda: shown(markers).get("target")).pose
    assert rigid(xyz(drawn.position), (*xyz(drawn.orientation), drawn.orientation.w)) == pytest.approx(target)
    rig.await_flags(Status.IDLE)
    ros.until(lambda: not shown(markers))

    routes, previews = listen_as(ros, "Route"), ros.publisher(PoseStamped, "dls_servo/preview_pose")
    ros.until(lambda: routes, lambda: previews.publish(pose_message(pose)))
    assert routes[0].header.frame_id == rig.robot.base and routes[0].poses


def test_the_servo_has_the_topics_that_the_manual_says_to_record(ros):
    Rig(ros)
    groups = re.findall(r"/dls_servo/\{(.*?)\}", (ROOT / "docs" / "feedback.md").read_text())
    wanted = {f"/dls_servo/{name}" for group in groups for name in group.split(",")}
    assert len(wanted) > 5
    ros.until(lambda: wanted <= dict(ros.node.get_topic_names_and_types()).keys())
