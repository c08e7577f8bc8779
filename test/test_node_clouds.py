"""Clouds on the node: their bytes, their frames and stamps, and what holds the arm."""

import os
import select

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import serialize_message
from rclpy.time import Time
from rig import UNTIL_STOPPED, Rig, twist_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2, PointField
from std_srvs.srv import Trigger
from test_camera import TIP, grid, in_base
from test_node_jobs import set_parameters
from visualization_msgs.msg import Marker, MarkerArray

from benchmarks.cloud import robot_surfaces
from benchmarks.loop import moved
from benchmarks.outside_plant import worker_of
from ros_dls_ik import DlsError, Sphere, Status
from ros_dls_ik.model.poses import quaternion_of
from ros_dls_ik.model.surfaces import surface_of
from ros_dls_ik.nodes.worker.clouds import CloudReader
from ros_dls_ik.ros.cloud_reader import Cloud
from ros_dls_ik.ros.cloud_writer import write_cloud
from ros_dls_ik.ros.handles import LATCHED, RELIABLE, best_effort

TOPIC = "dls_servo/points"
DOWN = twist_message(0, 0, -0.15)
TABLE, FAR = grid(TIP - (0, 0, 0.12), spacing=0.01), grid((0.0, 0.8, 0.0), 0.05)


def laid_out(points, kind="<f4", offsets=(0, 4, 8), step=16, padding=0, frame=""):
    height, width, _ = points.shape
    record = np.dtype({"names": [*"xyz"], "formats": [kind] * 3, "offsets": offsets, "itemsize": step})
    rows = np.full((height, width * step + padding), 0xFF, np.uint8)
    for row, values in zip(rows, points, strict=True):
        row[: width * step].view(record)[:] = [tuple(point) for point in values]
    datatype = PointField.FLOAT32 if kind[2] == "4" else PointField.FLOAT64
    fields = [
        PointField(name=name, offset=at, datatype=datatype, count=1) for name, at in zip("xyz", offsets, strict=True)
    ]
    message = PointCloud2(height=height, width=width, point_step=step, row_step=rows.shape[1], data=rows.tobytes())
    message.fields = [PointField(name="ring", offset=step - 1, datatype=PointField.UINT8, count=1), *reversed(fields)]
    message.is_bigendian, message.header.frame_id = kind[0] == ">", frame
    return message


@given(
    st.sampled_from(["<f4", ">f4", "<f8", ">f8"]),
    st.permutations([1, 9, 18]),
    st.integers(0, 5),
    st.tuples(st.integers(1, 3), st.integers(1, 4)),
    st.text("aé/", max_size=5),
)
def test_any_layout_is_read_as_rclpy_wrote_it(kind, offsets, padding, shape, frame):
    points = np.random.default_rng(0).normal(size=(*shape, 3)).astype(np.float32)
    points[0, 0, 1] = np.nan
    cloud = Cloud(serialize_message(laid_out(points, kind, offsets, 27, padding, frame)))
    assert cloud.frame == frame and np.array_equal(cloud.points(), points, equal_nan=True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"height": 3}, "has 96 bytes of data, but .* make 144"),
        ({"height": 1}, "has 96 bytes of data, but .* make 48"),
        ({"height": 0}, "its width or height is 0"),
        ({"row_step": 40}, "row_step of 40 is less"),
        ({"fields": [PointField(name="range")]}, "no field 'x', only \\['range'\\]"),
        ({"fields": [PointField(name="x", datatype=3)]}, "datatype 3, not FLOAT32"),
        ({"fields": [PointField(name="x", offset=13, datatype=7)]}, "beyond its point_step"),
    ],
)
def test_a_malformed_cloud_is_refused_with_its_cause(change, cause):
    message = laid_out(np.ones((2, 3, 3)))
    for name, value in change.items():
        setattr(message, name, value)
    with pytest.raises(DlsError, match=cause):
        Cloud(serialize_message(message)).points()


class Feed:
    """A camera at 20 Hz. Set `message`, which gives each cloud or None."""

    def __init__(self, rig, points, frame="", qos=RELIABLE):
        self.rig, self.frame = rig, frame
        self.publisher = rig.ros.node.create_publisher(PointCloud2, TOPIC, qos)
        self.show(points)
        rig.ros.every(0.05, lambda: (message := self.message()) and self.publisher.publish(message))

    def show(self, points, age=0.0):
        self.message = lambda: write_cloud(self.rig.ros.machine.time_ns() - round(1e9 * age), self.frame, points)

    def stop(self):
        self.message = lambda: None


def await_known(rig, condition):
    """Returns the points of `~/known_points` that meet the condition, once the arm is free."""
    known = rig.ros.listen(PointCloud2, "dls_servo/known_points", 1)

    def newest():
        return Cloud(serialize_message(known[-1])).points().reshape(-1, 3)

    rig.until(lambda: known and condition(newest()))
    rig.await_flags(Status.IDLE, without=Status.UNPROTECTED)
    return newest()


def assert_stops_above_the_table(rig):
    rig.await_flags(Status.COLLISION, DOWN)
    rig.idle_for(60, DOWN)
    assert 0.02 < rig.pose[2, 3] - TABLE[0, 2] < 0.06 and Status.UNPROTECTED not in rig.reports[-1].status


@pytest.mark.once
def test_two_cameras_are_kept_apart_in_a_tf_frame_and_on_a_link_and_the_arm_stops(ros, message_type):
    transforms = ros.node.create_publisher(message_type("tf2_msgs/TFMessage"), "/tf_static", LATCHED)
    rig, pose, mount = (
        Rig(ros),
        moved(np.eye(4), (1.0, 0.2, 1.0, 0.3, 2.0, 0.1)),
        TransformStamped(child_frame_id="eye"),
    )
    assert not ros.workers
    place, turn, mount.header.frame_id = mount.transform.translation, mount.transform.rotation, rig.robot.base
    (place.x, place.y, place.z), (turn.x, turn.y, turn.z, turn.w) = pose[:3, 3].tolist(), quaternion_of(pose)
    transforms.publish(transforms.msg_type(transforms=[mount]))
    Feed(rig, in_base(TABLE, np.linalg.inv(pose)), "eye", best_effort(1))
    other = Feed(rig, in_base(FAR, np.linalg.inv(rig.robot.pose(rig.plant.q, "panda_link1"))), "/panda_link1")
    known = await_known(rig, lambda points: points[:, 1].max(initial=0) > 0.7 and points[:, 2].max() > 0.2)
    assert np.allclose(np.unique(known[:, 2].round(2)), [0.0, TABLE[0, 2]], atol=0.006)
    other.show(np.empty((0, 3)))
    await_known(rig, lambda points: points[:, 1].max() < 0.3)
    assert_stops_above_the_table(rig)
    assert rig.reports[-1].nearest_pair[1] == "points/eye" and "skipped" not in rig.servo.log


def test_the_robot_and_its_load_are_taken_out_as_they_stood_at_the_stamp(ros, tmp_path):
    ball, faces = surface_of(Sphere(0.05).shape)
    lines = [f"v {x} {y} {z}" for x, y, z in ball] + [f"f {a} {b} {c}" for a, b, c in faces + 1]
    (file := tmp_path / "ball.obj").write_text("\n".join(lines))
    load = {"type": "mesh", "file": str(file), "position": [0.0, 0.0, 0.1], "link": "panda_hand_tcp"}
    post = {"type": "sphere", "radius": 0.05, "position": [2.0, 0.0, 0.0]}
    rig, past = Rig(ros, obstacles={"ball": load, "post": post}), []
    body, ball = robot_surfaces(rig.robot, 3000), ball + load["position"]

    def late_cloud():
        past.append((ros.machine.time_ns(), rig.plant.q))
        stamp, q = past[max(len(past) - 7, 0)]
        return write_cloud(stamp, "", np.r_[body.at(q), in_base(ball, rig.robot.pose(q)), FAR])

    Feed(rig, FAR).message = late_cloud
    await_known(rig, len)
    assert set_parameters(ros, allowed_contacts=["ball post"]).successful  # the worker is told of the load again
    known, seen = ros.listen(PointCloud2, "dls_servo/known_points"), len(rig.reports)
    rig.get_moving(twist_message(0, -0.3), distance=0.25)
    assert len(known) > 4 and len({message.width for message in known}) == 1
    assert not any(report.status & Status.COLLISION for report in rig.reports[seen:])


def test_a_silent_camera_stops_the_arm_until_it_is_back_or_forgotten_but_an_empty_cloud_does_not(ros):
    rig = Rig(ros)
    feed = Feed(rig, FAR, "panda_link0")
    await_known(rig, len)
    feed.message = lambda: PointCloud2()
    seen = len(rig.reports)
    rig.idle_for(70, twist_message(0.02))
    assert not any(Status.UNPROTECTED in report.status for report in rig.reports[seen:])
    feed.stop()
    rig.await_log("the camera 'panda_link0' is silent for over 0.5 s", twist_message(0.02))
    rig.await_rest(twist_message(0.02))
    rig.assert_braked_within_limits()
    feed.show(FAR)
    await_known(rig, len)
    feed.stop()
    rig.await_flags(Status.UNPROTECTED)
    assert ros.call(Trigger, "dls_servo/forget_cameras").message == "forgot panda_link0"
    await_known(rig, lambda points: not len(points))
    rig.get_moving()


def test_at_a_low_rate_busy_cameras_do_not_hide_a_silent_one(ros):
    rig = Rig(ros, rate=20)
    feeds = [Feed(rig, FAR, f"panda_link{number}") for number in range(6)]
    await_known(rig, len)
    feeds[5].stop()
    ros.run_for(0.8)
    assert Status.UNPROTECTED in rig.reports[-1].status
    assert ros.call(Trigger, "dls_servo/forget_cameras").message == "forgot panda_link5"


def test_a_cloud_that_cannot_be_used_holds_the_arm_with_its_cause(ros):
    rig, health = Rig(ros, rate=50), ros.listen(DiagnosticArray, "/diagnostics")
    feed, large, short = Feed(rig, FAR), PointCloud2(height=3000, width=3000), laid_out(np.ones((2, 3, 3)))
    short.height = 3
    for message, cause in [
        (lambda: large, "9,000,000 points is too large"),
        (lambda: short, "it has 96 bytes"),
        (lambda: write_cloud(5 * 10**9, "", FAR), "s in the past; do the clocks"),
        (lambda: write_cloud(ros.machine.time_ns() + 5 * 10**9, "", FAR), "s in the future"),
        (lambda: write_cloud(0, "nowhere", FAR), "unknown frame 'nowhere'"),
    ]:
        feed.show(FAR)
        await_known(rig, len)
        feed.message = message
        rig.until(lambda cause=cause: health and cause in health[-1].status[0].message)
        rig.await_flags(Status.UNPROTECTED)
    feed.show(FAR)
    ros.run_for(0.7)
    assert Status.UNPROTECTED in rig.reports[-1].status
    assert ros.call(Trigger, "dls_servo/forget_cameras").message == "forgot nowhere"
    await_known(rig, len)


def test_a_named_camera_is_waited_for_and_a_latched_scan_stands_without_a_timeout(ros):
    rig = Rig(ros, cameras=["panda_link0"], cloud_timeout=float("inf"), allowed_contacts=["panda_link1 points/later"])
    rig.await_log("waiting for the first cloud of 'panda_link0'")
    ros.node.create_publisher(PointCloud2, TOPIC, LATCHED).publish(write_cloud(0, "panda_link0", TABLE))
    await_known(rig, len)
    assert_stops_above_the_table(rig)


def test_a_publisher_that_sends_nothing_is_said_and_too_many_frames_are_refused(ros):
    rig, health = Rig(ros, rate=50), ros.listen(DiagnosticArray, "/diagnostics")
    publisher = ros.publisher(PointCloud2, TOPIC, 20)
    rig.await_flags(Status.UNPROTECTED)
    rig.await_log("has a publisher, but no cloud has come")
    rig.await_flags(Status.IDLE, without=Status.UNPROTECTED)
    for number in range(17):
        publisher.publish(write_cloud(0, f"camera{number}", FAR))
        ros.run_for(0.01)
    rig.until(lambda: health and "; and 14 more" in health[-1].status[0].message)


@pytest.mark.parametrize("slow", ["work", "hear"], ids=["discovery", "filter"])
def test_the_arm_waits_for_a_first_cloud_that_is_slow_to_be_found_or_read(ros, monkeypatch, slow):
    rig, kept = Rig(ros, cloud_timeout=float("inf")), []
    with monkeypatch.context() as patch:
        patch.setattr(CloudReader, slow, lambda *call: kept.append(call))
        ros.node.create_publisher(PointCloud2, TOPIC, LATCHED).publish(write_cloud(0, "", TABLE))
        ros.until(lambda: kept)
        ros.run_for(1.5)
        assert Status.UNPROTECTED in rig.reports[-1].status
    for call in kept if slow == "hear" else ():
        CloudReader.hear(*call)
    rig.await_flags(Status.IDLE, without=Status.UNPROTECTED)
    assert "no cloud has come" not in rig.servo.log


def test_two_cameras_in_one_frame_hold_the_arm_but_one_may_take_over_from_the_other(ros):
    rig = Rig(ros)
    table = Feed(rig, TABLE)
    await_known(rig, len)
    far = Feed(rig, FAR)
    rig.await_log("two publishers send in that frame")
    seen = len(rig.reports)
    ros.run_for(1.5)
    assert all(Status.UNPROTECTED in report.status for report in rig.reports[seen + 1 :])
    far.stop()
    rig.await_flags(Status.IDLE, without=Status.UNPROTECTED)
    table.stop()
    seen = len(rig.reports)
    far.show(FAR)
    await_known(rig, lambda points: points[:, 1].min() > 0.7)
    assert not any(Status.UNPROTECTED in report.status for report in rig.reports[seen:])


def test_a_wrist_cameras_cloud_is_placed_by_its_stamp_on_a_simulators_clock(ros):
    rig, clock = Rig(ros, use_sim_time=True), ros.node.create_publisher(Clock, "/clock", 1)
    ros.every(0.005, lambda: clock.publish(Clock(clock=Time(seconds=ros.machine.now).to_msg())))
    past = []

    def late_cloud():
        past.append((round(1e9 * ros.machine.now), rig.robot.pose(rig.plant.q, "panda_hand")))
        stamp, pose = past[max(len(past) - 5, 0)]
        return write_cloud(stamp, "panda_hand", in_base(FAR, np.linalg.inv(pose)))

    Feed(rig, FAR).message = late_cloud
    await_known(rig, len)
    known = ros.listen(PointCloud2, "dls_servo/known_points")
    rig.get_moving(DOWN, distance=0.1)
    assert max(np.abs(Cloud(serialize_message(each)).points()[..., 2]).max() for each in known) < 0.005


@pytest.mark.parametrize("touched", ["part/0", "points/panda_link0"])
def test_allowed_contacts_let_the_hand_into_a_cloud(ros, touched):
    rig, marker = Rig(ros), Marker(ns="part", type=Marker.SPHERE)
    part = grid(TIP - (0, 0, 0.05), 0.02)
    place, marker.scale.x, marker.scale.y, marker.scale.z = marker.pose.position, 0.06, 0.06, 0.06
    place.x, place.y, place.z = part.mean(axis=0).tolist()
    Feed(rig, np.r_[part, TABLE] if touched == "part/0" else part)
    if touched == "part/0":
        rig.send(MarkerArray(markers=[marker]), "obstacles")
    await_known(rig, len)
    links = [link for link in rig.robot.model.description.links if "finger" in link or "hand" in link]
    assert set_parameters(ros, allowed_contacts=[f"{link} {touched}" for link in links]).successful
    rig.get_moving(DOWN, distance=0.055)
    if touched == "part/0":
        assert_stops_above_the_table(rig)


def test_skipped_clouds_are_said_and_a_worker_that_ends_holds_the_arm_and_keeps_what_was_hidden(ros):
    rig, health = Rig(ros), ros.listen(DiagnosticArray, "/diagnostics")
    feed = Feed(rig, TABLE)
    await_known(rig, len)
    feed.stop()
    ros.run_for(0.05)
    feed.show(TABLE)
    for _ in range(4):
        feed.publisher.publish(feed.message())
    rig.await_log("skipped 3 of the last")
    rig.until(lambda: any(pair.key == "clouds_skipped" and pair.value == "3" for pair in health[-1].status[0].values))
    ros.workers[0].kill()
    feed.show(TABLE[np.linalg.norm(TABLE[:, :2] - TIP[:2], axis=1) > 0.1])
    rig.await_flags(Status.UNPROTECTED)
    rig.until(lambda: len(ros.workers) == 2)
    await_known(rig, len)
    assert_stops_above_the_table(rig)


@pytest.mark.live
def test_a_real_worker_reads_a_remapped_topic_and_ends_with_its_servo(ros):
    rig = Rig(ros, "-r", "~/points:=/depth", cloud_timeout=60.0, **UNTIL_STOPPED)
    publisher = ros.publisher(PointCloud2, "/depth")
    publisher.publish(write_cloud(0, "", TABLE))
    await_known(rig, len)
    rig.await_flags(Status.COLLISION, DOWN)
    worker = os.pidfd_open(worker_of(rig.servo.pid))
    rig.servo.kill()
    ros.until(lambda: select.select([worker], [], [], 0)[0])
    os.close(worker)
