"""The simulated depth camera, judged by coal's distances."""

import numpy as np
import pytest

from ros_dls_ik import Box, Capsule, Cylinder, Robot, Sphere
from ros_dls_ik.apps.depth_camera import DepthCamera, looking_at
from ros_dls_ik.model.collision import collision_model
from ros_dls_ik.model.poses import pose_from_rpy
from ros_dls_ik.model.solids import Placed, solid_of

PANDA = Robot.load("panda")
WALL = Box((0.1, 20.0, 20.0), (-1.05, 0.0, 0.0))


def placed(name, obstacle):
    return Placed(solid_of(obstacle.shape, name), obstacle.shape.shape_in_link)


def body_at(robot, q):
    solids = collision_model(robot).whole_solids
    links = robot.model.kinematics.poses(q, [solid.name for solid in solids])
    return [Placed(solid, link @ solid.placement) for solid, link in zip(solids, links, strict=True)]


def test_each_point_is_on_the_first_surface_that_its_ray_meets():
    scene = {
        "ground": Box((20.0, 20.0, 0.1), (0.0, 0.0, -0.05)),  # it reaches behind the camera
        "ball": Sphere(0.1, (0.6, 0.4, 0.4)),
        "drum": Cylinder(0.1, 0.3, pose_from_rpy((0.6, -0.3, 0.3), (0.5, 0.3, 0.0))),
        "post": Capsule(0.05, 0.4, (0.8, 0.1, 0.2)),
    }
    camera = DepthCamera(PANDA, scene, looking_at((1.5, 0.3, 1.0), (0.3, 0.0, 0.3)), 32, 24, noise=0.0)
    camera.capture(PANDA.home)
    q, eye, seen = PANDA.home + 0.3, camera.pose[:3, 3], set()
    solids = [*(placed(*item) for item in scene.items()), *body_at(PANDA, q)]
    points = camera.in_base(camera.capture(q)).reshape(-1, 3)
    for point in points[np.isfinite(points[:, 0])]:
        ray = placed("", Capsule(1e-6, np.linalg.norm(point - eye), looking_at(0.5 * (eye + point), point)))
        before = placed("", Sphere(1e-6, 0.999 * point + 0.001 * eye))
        gap, name = min((before.distance_to(solid, 0.01), solid.solid.name) for solid in solids)
        assert abs(gap) < 0.003 and min(ray.distance_to(solid, 0.01) for solid in solids) > -0.002
        seen.add(name)
    assert seen > {*scene, "panda_link0", "panda_link5", "panda_hand"}


def test_depths_are_noisy_and_what_the_projector_does_not_light_is_not_measured():
    plate = Box((0.01, 0.2, 0.2), (-0.505, 0.0, 3.0))
    camera = DepthCamera(PANDA, {"wall": WALL, "plate": plate}, looking_at((0, 0, 3), (-1, 0, 3)), 320, 240)
    points = camera.capture(PANDA.home)
    assert points.shape == (240, 320, 3) and points.dtype == np.float32
    assert points[:60, :, 2].mean() == pytest.approx(1.0, abs=1e-4)
    assert points[:60, :, 2].std() == pytest.approx(0.002, rel=0.05)
    # From 75 mm to the right, the plate's left edge is cast on the wall at -0.275 m; the lens sees the wall from -0.2.
    row = points[120]
    shadow = np.flatnonzero(np.isnan(row[:, 2]))
    assert (row[shadow[0] - 1, 0], row[shadow[-1] + 1, 0]) == pytest.approx((-0.275, -0.1), abs=0.006)


def test_a_cloud_is_written_as_rclpy_reads_it():
    serialization, messages = pytest.importorskip("rclpy.serialization"), pytest.importorskip("sensor_msgs.msg")
    from ros_dls_ik.ros.cloud_writer import write_cloud

    organised = np.r_[np.nan, 1:18].reshape(2, 3, 3)
    for points, height, is_dense in ((organised, 2, False), (organised[1], 1, True), (np.empty((0, 3)), 1, True)):
        cloud = serialization.deserialize_message(write_cloud(3_000_000_004, "lens", points), messages.PointCloud2)
        assert (cloud.header.stamp.sec, cloud.header.stamp.nanosec, cloud.header.frame_id) == (3, 4, "lens")
        assert [(each.name, each.offset, each.datatype) for each in cloud.fields] == [
            (name, offset, messages.PointField.FLOAT32) for name, offset in zip("xyz", (0, 4, 8), strict=True)
        ]
        assert (cloud.height, cloud.row_step, cloud.is_dense) == (height, 12 * cloud.width, is_dense)
        np.testing.assert_array_equal(np.frombuffer(cloud.data, "<f4").reshape(points.shape), points)
