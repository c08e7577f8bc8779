"""Meshes and lists on the node: as markers, in the parameter file, on `~/known_obstacles` and after a respawn."""

import signal

import numpy as np
import pytest
from geometry_msgs.msg import Point
from numpy.testing import assert_allclose
from rclpy.serialization import deserialize_message, serialize_message
from rig import Rig, twist_message
from test_node_scene import TOPIC, named, read
from test_respawn import respawn
from test_ros2_control import parameters_of
from test_scene_meshes import SQUARE, items_of, write_stl
from visualization_msgs.msg import Marker, MarkerArray

from benchmarks.loop import moved
from ros_dls_ik import Box, Mesh, Points, Sphere, Status
from ros_dls_ik.control import index
from ros_dls_ik.control.scene.recipes import build
from ros_dls_ik.ros.handles import LATCHED
from ros_dls_ik.ros.markers import known_obstacles, write_markers

DOWN = twist_message(0, 0, -0.1)


def listed(kind, points, scale=(1.0, 1.0, 1.0), name="list", z=0.0):
    marker = named(name, z, kind=kind)
    marker.points = [Point(x=x, y=y, z=z) for x, y, z in np.reshape(points, (-1, 3)).astype(float).tolist()]
    marker.scale.x, marker.scale.y, marker.scale.z = scale
    return marker


def content_of(marker):
    return read(serialize_message(MarkerArray(markers=[marker, named("next")]))).marks[0].content


def extent(shape):
    return items_of(shape).reshape(-1, 3).max(axis=0) + shape.index.padding


@pytest.mark.parametrize(
    ("kind", "corner"),
    [
        (Marker.TRIANGLE_LIST, (0.2, 0.4, 0.0)),
        (Marker.CUBE_LIST, (1.1, 1.2, 0.3)),
        (Marker.SPHERE_LIST, (1.3, 1.3, 0.3)),
        (Marker.POINTS, (1.2, 1.2, 0.2)),
    ],
)
def test_a_lists_scale_means_what_it_does_in_rviz(kind, corner):
    assert_allclose(extent(build(content_of(listed(kind, SQUARE, (0.2, 0.4, 0.6))))), corner)
    assert content_of(listed(kind, [])) is None


def test_a_list_that_is_uneven_or_too_long_is_refused_unread(monkeypatch):
    monkeypatch.setattr(index, "MAX_POINTS", 5)
    assert "2 points are not three for each" in content_of(listed(Marker.TRIANGLE_LIST, SQUARE[0, :2]))
    assert "6 points are too many" in content_of(listed(Marker.POINTS, SQUARE))


def test_a_mesh_may_be_embedded(tmp_path):
    marker = listed(Marker.MESH_RESOURCE, [], (0.5, -2.0, 1.0))
    marker.mesh_resource, marker.mesh_file.data = "embedded://a.stl", write_stl(tmp_path / "a", SQUARE).read_bytes()
    assert_allclose(extent(build(content_of(marker))), (0.5, 2.0, 0.0))


def test_rclpy_reads_the_compounds_that_were_written_and_they_come_back(tmp_path, caplog):
    pose, file = moved(np.eye(4), (1, 2, 3, 0.1, 0.2, 0.3)), write_stl(tmp_path / "a é.stl", SQUARE)
    given = {
        "file": Mesh(file, pose, (1, 2, 3)),
        "held": Mesh((SQUARE[0], [[0, 1, 2]]), pose, link="hand"),
        "cloud": Points(SQUARE[0], 0.1),
        "large": Points(np.random.default_rng(0).uniform(0, 1, (30_000, 3)) * (1, 1, 0)),
        "gone": Mesh(write_stl(tmp_path / "gone.stl", SQUARE)),
        "pair": Box((1, 1, 1)),
        "pair\x001": Sphere(0.5, (2, 0, 0)),
    }
    shapes = {name: each.shape for name, each in given.items()}
    data, small = write_markers(shapes, "b"), write_markers({n: shapes[n] for n in shapes if n != "large"}, "b")
    (tmp_path / "gone.stl").unlink()
    known, message = known_obstacles(data), deserialize_message(small, MarkerArray)
    assert [(each.type, each.id) for each in message.markers[1:]] == [(10, 0), (11, 0), (7, 0), (10, 0), (1, 0), (2, 1)]
    for name in ("file", "held", "cloud"):
        assert_allclose(extent(known[name].shape), extent(shapes[name]))
        assert (
            known[name].link == given[name].link
            and known_obstacles(message)[name].shape.index is known[name].shape.index
        )
    assert_allclose(extent(known["pair"].shape), (2.5, 0.5, 0.5), atol=0.01)
    assert 1000 < len(known["large"].shape.index.items) <= 20_000 and "'gone' is left out" in caplog.text


def test_a_mesh_marker_holds_the_arm_until_it_is_read_and_a_mended_file_is_read_again(ros, tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path))
    rig, marker = Rig(ros), listed(Marker.MESH_RESOURCE, [], (0.1, 0.1, 0.1), "tray", 0.4)
    marker.mesh_resource = "package://cell/tray.stl"
    rig.send(MarkerArray(markers=[marker]), "obstacles")
    rig.await_log("'package://cell/tray.stl' not found", DOWN)
    (tmp_path / "cell").mkdir()
    write_stl(tmp_path / "cell" / "tray.stl", SQUARE)
    rig.send(MarkerArray(markers=[marker]), "obstacles")
    rig.await_flags(Status.IDLE, without=Status.UNPROTECTED)
    rig.await_flags(Status.COLLISION | Status.BLOCKED, DOWN)
    assert rig.reports[-1].nearest_pair[1] == "tray/0" and 0.41 < rig.pose[2, 3] < 0.435


def test_a_streamed_list_does_not_hold_the_arm_until_the_worker_falls_behind(ros, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    rig, publisher, random = Rig(ros), ros.publisher(MarkerArray, TOPIC), np.random.default_rng(0)
    known = ros.listen(MarkerArray, "dls_servo/known_obstacles", LATCHED)

    def send():
        points = random.normal(0, 1e-3, (5, 3))
        publisher.publish(MarkerArray(markers=[listed(Marker.SPHERE_LIST, points, (0.1,) * 3, z=-1.0)]))

    ros.every(0.03, send)
    rig.until(lambda: known and len(known[-1].markers) == 2)
    rig.await_flags(Status.IDLE, without=Status.UNPROTECTED)
    first = len(rig.reports)
    rig.get_moving(DOWN, distance=0.03)
    assert not any(Status.UNPROTECTED in report.status for report in rig.reports[first:])
    ros.workers[0].send_signal(signal.SIGSTOP)
    rig.await_log("faster than they can be read", DOWN)
    ros.workers[0].send_signal(signal.SIGCONT)
    rig.await_flags(Status.IDLE, without=Status.UNPROTECTED)


@pytest.mark.once
def test_a_list_outlives_a_respawn_and_is_refused_if_its_data_is_lost(ros, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    rig, known = Rig(ros), ros.listen(MarkerArray, "dls_servo/known_obstacles", LATCHED)
    message = MarkerArray(markers=[listed(Marker.TRIANGLE_LIST, SQUARE, z=-1.0)])
    rig.send(message, "obstacles")
    (file,) = ros.until(lambda: list(tmp_path.glob("ros_dls_ik/scene-*/*")))
    respawn(rig)
    assert known_obstacles(known[-1])["list/0"].shape.index.items.shape == (2, 3, 3)
    file.write_bytes(b"damaged")
    respawn(rig)
    rig.await_log("its data was lost", DOWN)
    rig.send(message, "obstacles")
    rig.await_flags(Status.IDLE, without=Status.UNPROTECTED)
    rig.send(MarkerArray(markers=[Marker(action=Marker.DELETEALL)]), "obstacles")
    ros.until(lambda: not file.parent.exists())


def test_a_mesh_of_the_parameter_file_is_found_beside_it_or_in_a_package(ros, tmp_path, monkeypatch):
    (tmp_path / "cell").mkdir()
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path))
    file = write_stl(tmp_path / "cell" / "tray.stl", 1000 * SQUARE)
    (tmp_path / "cell.yaml").write_text(
        "/**:\n  ros__parameters:\n    obstacles:\n"
        "      a: {type: mesh, file: cell/tray.stl, scale: 0.001, position: [0, 0, -1]}\n"
        "      b: {type: mesh, file: package://cell/tray.stl, scale: [1, 0.5, 1], position: [0, 0, -2]}\n"
    )
    rig = Rig(ros, "--params-file", str(tmp_path / "cell.yaml"))
    known = ros.listen(MarkerArray, "dls_servo/known_obstacles", LATCHED)
    rig.until(lambda: known)
    assert_allclose([extent(each.shape) for each in known_obstacles(known[-1]).values()], [(1, 1, -1), (1000, 500, -2)])
    dumped = parameters_of(ros, "dls_servo")
    assert (dumped["obstacles.a.file"], dumped["obstacles.b.file"]) == (str(file), "package://cell/tray.stl")
