"""The scene on the nodes: markers' bytes, every kind of publisher, and what holds the arm."""

import itertools
import struct

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, PoseStamped, TransformStamped
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from rig import Rig, pose_message, twist_message
from sensor_msgs.msg import JointState
from std_msgs.msg import ColorRGBA
from test_node import box_marker
from test_node_jobs import set_parameters
from test_scene_meshes import outcome
from test_unprotected import LOST, TOOL_DOWN, arm6_text
from visualization_msgs.msg import Marker, MarkerArray, UVCoordinate

from benchmarks.loop import moved
from benchmarks.robots import snake
from benchmarks.supervised import Supervised
from ros_dls_ik import Box, Capsule, Sphere, Status
from ros_dls_ik.control.supervision.timeouts import Deadlines
from ros_dls_ik.nodes.servo import obstacle_input
from ros_dls_ik.nodes.servo.obstacle_input import ObstacleInput
from ros_dls_ik.ros.handles import LATCHED, RELIABLE, best_effort, latched
from ros_dls_ik.ros.marker_reader import Markers
from ros_dls_ik.ros.markers import known_obstacles, write_markers
from ros_dls_ik.ros.parameter_file import ParameterFile
from ros_dls_ik.ros.process import Process
from ros_dls_ik.stack.demo import Demo

TOPIC = "dls_servo/obstacles"
TEXTS = st.text("ab/é", max_size=9)


def read(data):
    list((markers := Markers(data)).read())
    return markers


@st.composite
def markers(draw):
    marker = Marker(ns=draw(TEXTS), id=draw(st.integers(-9, 9)), type=draw(st.integers(0, 12)), action=2)
    marker.header.frame_id, marker.header.stamp.sec, marker.frame_locked = draw(TEXTS), 3, draw(st.booleans())
    marker.pose.position.y, marker.scale.z = 0.5, draw(st.floats(0, 9))
    if draw(st.booleans()):
        few = st.integers(0, 3)
        marker.points, marker.colors = [Point(x=1.0)] * draw(few), [ColorRGBA(r=1.0)] * draw(few)
        marker.uv_coordinates, marker.texture.header.stamp.sec = [UVCoordinate(u=1.0)] * draw(few), 7
        marker.texture.data, marker.mesh_file.data = [1] * draw(few), [1] * draw(few)
        marker.texture_resource, marker.texture.header.frame_id, marker.texture.format = (draw(TEXTS) for _ in "123")
        marker.text, marker.mesh_resource, marker.mesh_file.filename = (draw(TEXTS) for _ in "123")
    return marker


@given(st.lists(markers(), max_size=3))
def test_markers_are_read_as_rclpy_wrote_them(sent):
    marks = read(serialize_message(MarkerArray(markers=sent))).marks
    assert [mark[:-2] for mark in marks] == [
        (each.ns, each.id, 2, each.type, each.header.frame_id, 3 * 10**9, each.frame_locked) for each in sent
    ]
    assert [mark.numbers for mark in marks] == [(0, 0.5, 0, 0, 0, 0, 1, 0, 0, each.scale.z) for each in sent]


def test_only_a_message_about_the_same_markers_is_replaced_and_a_cut_one_is_refused():
    def scene(z, name="one"):
        return serialize_message(MarkerArray(markers=[named(name, z), box_marker(1, z, height=z)]))

    newest = read(scene(0.1))
    assert outcome(newest.replaces(scene(0.2))) and not outcome(newest.replaces(scene(0.1, "two")))
    assert "cut short" in read(scene(0.1)[:-40]).problem and not newest.problem


def test_rclpy_reads_the_obstacles_that_were_written():
    pose = moved(np.eye(4), (1, 2, 3, 0.1, 0.2, 0.3))
    given = {"a": Box((1, 2, 3), pose), "wé": Sphere(0.5, pose, link="hand"), "third/0": Capsule(0.1, 1.0, pose)}
    message = deserialize_message(write_markers({name: each.shape for name, each in given.items()}, "b"), MarkerArray)
    shapes = [each.shape for each in known_obstacles(message).values()]
    assert [shape[:3] for shape in shapes] == [
        ("", "box", (1, 2, 3)),
        ("hand", "sphere", (0.5,)),
        ("", "cylinder", (0.1, 1.2)),
    ]
    assert message.markers[0].action == Marker.DELETEALL and all(np.allclose(s.shape_in_link, pose) for s in shapes)


def named(namespace, z=-5.0, **more):
    marker = box_marker(0, z, **more)
    marker.ns = namespace
    return marker


def heights(known):
    return {name: each.shape.shape_in_link[2, 3] for name, each in known_obstacles(known[-1]).items()} if known else {}


@pytest.mark.live
def test_latched_scenes_are_read_and_every_kind_of_publisher_changes_them(ros):
    history, other = (ros.node.create_publisher(MarkerArray, TOPIC, qos) for qos in (latched(5), LATCHED))
    for markers in ([named("gone"), named("wall", -4.0)], [Marker(action=Marker.DELETEALL)], [named("wall")]):
        history.publish(MarkerArray(markers=markers))
    other.publish(MarkerArray(markers=[named("table", 0.35)]))
    rig, known = Rig(ros), ros.listen(MarkerArray, "dls_servo/known_obstacles", LATCHED)
    rig.until(lambda: heights(known) == {"wall/0": -5.0, "table/0": 0.35})
    rig.until(lambda: rig.reports[-1].nearest_pair[1:] == ("table/0",))

    for z, qos in ((-6.0, RELIABLE), (-7.0, best_effort(1)), (-8.0, LATCHED)):
        publisher, message = ros.publisher(MarkerArray, TOPIC, qos), MarkerArray(markers=[named("wall", z)])
        ros.until(lambda z=z: heights(known)["wall/0"] == z, lambda p=publisher, m=message: p.publish(m))
    seen = [height for message in known if (height := heights([message]).get("wall/0")) and height < -4.5]
    assert seen == sorted(seen, reverse=True)


def test_a_table_is_not_lost_in_a_flood_of_noisy_boxes(ros):
    rig, publisher = Rig(ros), ros.publisher(MarkerArray, TOPIC, 1000)
    flood = serialize_message(MarkerArray(markers=[box_marker(number, -5.125) for number in range(199)]))
    noisy = [flood.replace(struct.pack("<d", -5.125), struct.pack("<d", -5 - 1e-3 * k)) for k in range(3)]
    ros.every(0.02, lambda: [publisher.publish(message) for message in noisy])
    rig.idle_for(100)
    publisher.publish(MarkerArray(markers=[named("table", 0.35)]))
    rig.await_flags(Status.COLLISION | Status.BLOCKED, twist_message(0, 0, -0.1))
    assert rig.reports[-1].nearest_pair[1] == "table/0" and rig.pose[2, 3] > 0.41


def test_the_arm_is_held_while_the_scene_is_far_behind(ros, monkeypatch):
    monkeypatch.setattr(obstacle_input, "_LONGEST", 0.0)  # so that each tick does one piece of the work
    bench = Supervised()
    core, reader = (
        bench.servo.core,
        ObstacleInput(Process(ros.node, ros.machine), bench.servo, bench.orders, [], Deadlines(), None),
    )
    publisher, ticks = ros.publisher(MarkerArray, "~/obstacles"), itertools.count(ros.machine.now, 0.01)
    publisher.publish(MarkerArray(markers=[box_marker(number, -5.0) for number in range(50)]))
    ros.until(lambda: reader.take(next(ticks)) or core.unprotected)
    assert "faster than they can be read" in core.unprotected and not core.guard.obstacles
    monkeypatch.setattr(obstacle_input, "_LONGEST", 1.0)
    ros.until(lambda: reader.take(next(ticks)) or not core.unprotected)
    assert len(core.guard.obstacles) == 50


@pytest.mark.once
def test_a_latched_marker_holds_the_arm_until_its_frame_is_on_tf(ros, message_type):
    tf_message, health = message_type("tf2_msgs/TFMessage"), ros.listen(DiagnosticArray, "/diagnostics", 1)
    scene = ros.node.create_publisher(MarkerArray, TOPIC, LATCHED)
    scene.publish(MarkerArray(markers=[named("table", 0.25, frame="camera")]))
    rig = Rig(ros)
    rig.await_flags(Status.UNPROTECTED)
    rig.until(lambda: health and "refused marker 'table/0'" in health[-1].status[0].message, twist_message(0, 0, -0.1))
    assert "unknown frame 'camera'" in rig.servo.log and not np.any(rig.commands)

    camera = TransformStamped(child_frame_id="camera")
    camera.header.frame_id, camera.transform.translation.z = "panda_link0", 0.1
    ros.node.create_publisher(tf_message, "/tf_static", LATCHED).publish(tf_message(transforms=[camera]))
    rig.await_flags(Status.IDLE, without=Status.UNPROTECTED)
    rig.await_flags(Status.COLLISION | Status.BLOCKED, twist_message(0, 0, -0.1))
    assert 0.41 < rig.pose[2, 3] < 0.435


@pytest.mark.once
def test_with_a_prefix_frames_are_read_and_written_as_tf_names_them(ros, message_type):
    tf_message, mount = message_type("tf2_msgs/TFMessage"), TransformStamped(child_frame_id="arm/panda_link0")
    mount.header.frame_id, mount.transform.translation.z = "panda_link0", 0.316
    broken = TransformStamped(header=mount.header, child_frame_id=mount.child_frame_id)
    broken.transform.rotation.w = 2.0
    ros.node.create_publisher(tf_message, "/tf_static", LATCHED).publish(tf_message(transforms=[mount, broken]))
    rig, known = Rig(ros, frame_prefix="arm/"), ros.listen(MarkerArray, "dls_servo/known_obstacles", LATCHED)
    poses, target = ros.listen(PoseStamped, "dls_servo/tip_pose", 1), moved(rig.pose, (0, 0.03, 0))
    on_cart = pose_message(moved(target, (0, 0, 0.316)), "panda_link0")
    rig.until(lambda: np.abs(rig.pose - target).max() < 1e-3, on_cart, "pose_target_cmds")
    carried = named("part", 0.3, frame="arm/panda_hand")
    carried.frame_locked = True
    rig.until(lambda: heights(known), MarkerArray(markers=[carried]), "obstacles")
    assert (poses[-1].header.frame_id, known[-1].markers[1].header.frame_id) == ("arm/panda_link0", "arm/panda_hand")
    assert known_obstacles(known[-1])["part/0"].link == "panda_hand" and "ignored the transform" in rig.servo.log


def test_a_finger_may_be_open_unless_another_topic_reports_it_shut(ros):
    wall, finger = {"type": "box", "size": [0.3, 0.02, 0.08], "position": [0.3, 0.14, 0.45]}, "panda_finger_joint1"
    stops = []
    for name, topics in (("left/servo", {}), ("right/servo", {"more_state_topics": ["/hand"]})):
        place = ("-r", f"__ns:=/{name.partition('/')[0]}", "-r", "__node:=servo")
        rig, hand = (
            Rig(ros, *place, name=name, obstacles={"wall": wall}, **topics),
            ros.node.create_publisher(JointState, "hand", 1),
        )
        ros.every(1 / 15, lambda hand=hand: hand.publish(JointState(name=[finger], position=[0.0])))
        rig.await_flags(Status.COLLISION | Status.BLOCKED, twist_message(0, 0.1))
        stops.append(rig.pose[1, 3])
        if not topics:
            rig.await_log(f"{finger} not reported on /left/joint_states")
            rig.servo.kill()
    assert stops[1] - stops[0] == pytest.approx(0.04, abs=0.002)


def test_the_chains_joints_may_be_spread_over_topics(ros):
    rig = Rig(ros, states=False, more_state_topics=["lift", "wrist"])
    names, (lift, wrist) = rig.robot.joint_names, (ros.publisher(JointState, topic) for topic in ("lift", "wrist"))
    rig.report = lambda q: [
        publisher.publish(JointState(name=names[part], position=q[part].tolist()))
        for publisher, part in ((lift, slice(3)), (wrist, slice(3, 7)))
    ]
    rig.get_moving(distance=0.02)
    rig.report = lambda q: lift.publish(JointState(name=names[:3], position=q[:3].tolist()))
    rig.await_log("waiting for panda_joint4, panda_joint5, panda_joint6, panda_joint7 on /joint_states /lift /wrist")


def test_self_collision_is_on_by_default_and_a_lost_mesh_names_the_way_out(ros, tmp_path):
    (tmp_path / "arm.urdf").write_text(arm6_text(fore=LOST))
    rig = Rig(ros, robot=str(tmp_path / "arm.urdf"), home=[*map(float, TOOL_DOWN)])
    rig.await_log("ignored a command: not protected", twist_message(0.05))
    assert "link 'fore'" in rig.servo.log and "set self_collision to false" in rig.servo.log and not rig.commands
    assert set_parameters(ros, self_collision=False).successful
    rig.await_flags(Status.IDLE, without=Status.UNPROTECTED)
    rig.get_moving()


def test_a_robot_with_no_shapes_runs(ros, tmp_path):
    (tmp_path / "snake.urdf").write_text(snake(3).model.description.text)
    Rig(ros, robot=str(tmp_path / "snake.urdf")).get_moving(JointState(velocity=[0.2] * 3), "joint_cmds")


@pytest.mark.parametrize("content", [LOST, ""])
def test_the_demo_checks_nothing_that_needs_a_lost_mesh(tmp_path, content):
    (tmp_path / "arm.urdf").write_text(arm6_text(wrist2=content))
    given = {"robot": str(tmp_path / "arm.urdf"), "home": TOOL_DOWN}
    servo = next(each for each in Demo("/", ParameterFile(""), given, {}).core() if each.executable == "dls_servo")
    checks = {name: servo.parameters[name] for name in ("floor", "self_collision") if name in servo.parameters}
    assert checks == ({"self_collision": False} if content else {"floor": 0.0})
