"""Meshes, lists and clouds in the viewer."""

import math

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("viser")

from rig import Rig
from sensor_msgs.msg import PointCloud2
from viewing import TETRAHEDRON, Reader
from visualization_msgs.msg import MarkerArray

from ros_dls_ik import Mesh, Points, Robot, Sphere
from ros_dls_ik.control.index import index_of
from ros_dls_ik.control.scene.recipes import Recipe
from ros_dls_ik.model.poses import pose_from_rpy
from ros_dls_ik.model.shapes import Shape
from ros_dls_ik.model.surfaces import surface_of
from ros_dls_ik.ros.cloud_writer import write_cloud
from ros_dls_ik.ros.markers import marker_of
from ros_dls_ik.viewer import palette, words
from ros_dls_ik.viewer.compounds import MOST_ITEMS, Lightener, build_aside
from ros_dls_ik.viewer.exhibits import Exhibits
from ros_dls_ik.viewer.geometry import nearest_points
from ros_dls_ik.viewer.surroundings import Surroundings

pytestmark = pytest.mark.once


def sheet(cells):
    """A square metre in the plane z = 0, as vertices and faces."""
    x, y = np.mgrid[0 : cells + 1, 0 : cells + 1] / cells
    first = np.arange(x.size).reshape(x.shape)[:-1, :-1].reshape(-1, 1)
    faces = first + np.array([0, cells + 1, 1, 1, cells + 1, cells + 2])
    return np.c_[x.ravel(), y.ravel(), np.zeros(x.size)], faces.reshape(-1, 3)


def boxes(corners):
    return Shape("", "compound", (1.0, 1.0, 1.0), np.eye(4), index=index_of(corners))


def test_a_fine_mesh_is_drawn_coarser_but_whole_and_a_scene_has_a_budget():
    fine, lightener = Mesh(sheet(300)).shape, Lightener()
    light = lightener.lighten({"sheet": fine, "ball": Sphere(0.1).shape})
    triangles = light["sheet"].index.items
    area = 0.5 * np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])[:, 2].sum()
    assert MOST_ITEMS / 4 < len(triangles) <= MOST_ITEMS < len(fine.index.items) and area == pytest.approx(1, abs=0.03)
    assert lightener.lighten({"renamed": fine})["renamed"].index is light["sheet"].index
    cloud = Points(np.random.default_rng(0).random((30_000, 3))).shape
    assert sum(len(each.index.items) for each in lightener.lighten(dict.fromkeys(range(20), cloud)).values()) <= 200_000


def test_a_large_file_is_not_read_in_the_viewers_own_process(tmp_path, monkeypatch):
    """Coal would keep Python's lock, and so freeze the page."""
    vertices, faces = sheet(110)
    records = np.zeros(len(faces), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    records["corners"], file = vertices[faces], tmp_path / "sheet.stl"
    file.write_bytes(bytes(80) + len(faces).to_bytes(4, "little") + records.tobytes())
    monkeypatch.delattr("coal.MeshLoader")
    index = build_aside(Recipe("file", (2.0, 2.0, 2.0), str(file))).index
    assert len(index.items) == len(faces) and (index.items + index.centre).max() == pytest.approx(2.0)


def test_boxes_and_balls_are_drawn_at_their_places_and_only_what_changes_is_sent_again(scene):
    exhibits = Exhibits(scene, "/shape", lambda _: {"color": palette.OBSTACLE})
    cubes, balls = boxes([[(1, 2, 3), (2, 4, 6)]]), Points([(1.0, 0.0, 2.0)], 0.2).shape
    exhibits.show({"cubes": cubes, "balls": balls, "none": Points([]).shape})
    for name, low, high in (("cubes", (1, 2, 3), (2, 4, 6)), ("balls", (0.8, -0.2, 1.8), (1.2, 0.2, 2.2))):
        handle = exhibits.handles[name]
        corners = handle.vertices * handle.batched_scales + handle.batched_positions
        assert [*corners.min(axis=0), *corners.max(axis=0)] == pytest.approx([*low, *high])
    before, many = dict(exhibits.handles), np.random.default_rng(0).random((500, 3))
    exhibits.show(
        {"cubes": cubes._replace(shape_in_link=pose_from_rpy((0, 0, 1), (0, 0, 0))), "balls": Points(many).shape}
    )
    assert exhibits.handles["cubes"] is before["cubes"] and before["cubes"].position[2] == 1.0
    assert np.sort(exhibits.handles["balls"].points, axis=0) == pytest.approx(np.sort(many, axis=0), abs=1e-6)
    assert not scene.get_handle_by_name(before["balls"].name)


def test_the_gap_ends_on_the_nearest_item_and_not_on_a_box_round_them_all():
    """The 2R arm's end, at x = 2.04, is inside each."""
    robot, far = Robot.load("2r"), np.random.default_rng(0).normal(size=(2000, 3)) * (1, 0.1, 1) + (2, 2, 0)
    walls = surface_of(boxes([[(-1, -1, -1), (2.3, 1, 1)]]))
    for shape in (
        Points([*far, (2.35, 0, 0), (0, -2, 0)], 0.05).shape,
        Mesh((walls[0] - (0.5, 0, 0), walls[1]), pose_from_rpy((0.5, 0, 0), (0.5, 0, 0))).shape,
        boxes([[(2.3, -1, -1), (3, 1, 1)], [(-2, -1, -1), (-1, 1, 1)]]),
    ):
        points = nearest_points(robot, np.zeros(2), ("it", "link2"), {"it": shape}, -math.inf)
        assert points == pytest.approx(np.array([[2.04, 0, 0], [2.3, 0, 0]]), abs=1e-3)


def test_a_servos_meshes_and_its_cloud_are_drawn(ros, scene, tmp_path):
    (tmp_path / "part.obj").write_text(TETRAHEDRON)
    part = {"type": "mesh", "file": str(tmp_path / "part.obj"), "scale": 0.1, "position": [0.0, 0.8, 0.0]}
    rig = Rig(ros, rate=100, **{f"obstacles.part.{key}": value for key, value in part.items()})
    servo = Reader(ros)
    surroundings = Surroundings(scene, "/s", servo, 1.0)

    def drawn(name):
        return scene.get_handle_by_name(f"/s/{name}")

    servo.until(lambda: drawn("obstacle1"), surroundings.update)
    assert (drawn("obstacle1").vertices + drawn("obstacle1").position).max(axis=0) == pytest.approx([0.1, 0.9, 0.1])
    load = Mesh(sheet(2), (0.0, 0.0, 0.02), 0.02, link="panda_hand_tcp")
    rig.send(MarkerArray(markers=[marker_of("load", load, "panda_link0")]), "obstacles")
    servo.until(lambda: drawn("obstacle2"), surroundings.update)
    assert len(drawn("obstacle2").faces) == 8 and tuple(drawn("obstacle2").color) == palette.CARRIED

    camera, table = ros.publisher(PointCloud2, "dls_servo/points"), sheet(40)[0] * 0.2 + (0.2, -0.1, 0.42)
    ros.every(0.1, lambda: camera.publish(write_cloud(ros.machine.time_ns(), "panda_link0", table)))
    servo.until(lambda: len(drawn("cloud").points) and "points/" in servo.newest.nearest_pair[1], surroundings.update)
    assert drawn("cloud").points[:, 2] == pytest.approx(0.42, abs=1e-3)
    assert "What the cameras see, less the robot" in dict(words.legend([servo], False))
