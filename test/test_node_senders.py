"""Policies, paths, TF and jogs, on the servo's node."""

import sys

import numpy as np
import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import PoseStamped, Transform, TransformStamped, Twist
from rclpy.duration import Duration
from rclpy.time import Time
from rig import Rig, pose_message, twist_message
from trajectory_msgs.msg import MultiDOFJointTrajectory, MultiDOFJointTrajectoryPoint
from visualization_msgs.msg import Marker, MarkerArray

from benchmarks.loop import moved
from ros_dls_ik import Status
from ros_dls_ik.model.poses import quaternion_of
from ros_dls_ik.ros.handles import LATCHED

POSES, PATHS, DELTAS = "pose_target_cmds", "trajectory_cmds", "delta_pose_cmds"
once = pytest.mark.once


def stamped(message, stamp):
    message.header.stamp = Time(nanoseconds=stamp).to_msg()
    return message


def transform_of(pose):
    transform = Transform()
    transform.translation.x, transform.translation.y, transform.translation.z = pose[:3, 3].tolist()
    transform.rotation.x, transform.rotation.y, transform.rotation.z, transform.rotation.w = quaternion_of(pose)
    return transform


def path_message(times, poses, names=("panda_hand_tcp",), **lists):
    points = [
        MultiDOFJointTrajectoryPoint(
            transforms=[transform_of(pose)], time_from_start=Duration(seconds=seconds).to_msg(), **lists
        )
        for seconds, pose in zip(times, poses, strict=True)
    ]
    return MultiDOFJointTrajectory(joint_names=list(names), points=points)


def await_arrival(rig, message, topic):
    """By the documented check."""
    stamp = rig.ros.machine.time_ns()
    rig.send(stamped(message, stamp), topic)
    rig.until(lambda: rig.reports[-1].command_stamp == stamp and rig.reports[-1].status_now & Status.REACHED)


@once
def test_present_pose_plus_a_delta_does_not_run_away(ros):
    rig = Rig(ros)
    start, furthest = rig.pose, 0.0
    for number in range(30):
        rig.send(pose_message(moved(rig.pose, (0, 0.01 * (number < 15), 0))), POSES)
        rig.idle_for(10)
        furthest = max(furthest, (rig.pose - start)[1, 3])
    assert 0.04 < furthest < 0.165 and np.abs(rig.commands[-1]).max() < 0.02


def test_targets_and_paths_are_reached_named_and_published(ros):
    rig, targets = Rig(ros), ros.listen(PoseStamped, "dls_servo/target_pose")
    start = rig.pose
    for shift in (0.02, -0.01, 0.03):
        await_arrival(rig, pose_message(moved(start, (shift, 0, 0))), POSES)
        assert (rig.pose - start)[0, 3] == pytest.approx(shift, abs=1e-3)
    assert rig.reports[-1].command == 3 and targets[-1].pose.position.x == pytest.approx(start[0, 3] + 0.03)

    corners, seen = [moved(start, shift) for shift in ((0.03, 0, 0), (0.03, 0.05, 0), (0, 0.05, 0))], len(targets)
    await_arrival(rig, path_message([0, 0.5, 1.0], corners), PATHS)
    places = np.array([(each.pose.position.x, each.pose.position.y) for each in targets[seen:]]) - start[:2, 3]
    assert np.abs(rig.pose - corners[-1]).max() < 2e-3 and ((places[:, 1] > 0.01) & (places[:, 1] < 0.04)).any()
    await_arrival(rig, path_message([0.5], [start], names=(), velocities=[Twist()]), PATHS)
    assert np.abs(rig.pose - start).max() < 2e-3

    rig.send(path_message([1, 1], corners[:2]), PATHS)
    rig.await_log("times must rise")
    rig.send(stamped(path_message([1], corners[:1]), ros.machine.time_ns() + 3600 * 10**9), PATHS)
    rig.await_log("in the future")
    assert np.abs(rig.pose - start).max() < 2e-3


@once
def test_poses_twists_and_obstacles_in_tf_frames(ros, message_type):
    tf_message = message_type("tf2_msgs/TFMessage")

    def transforms(parent, frame, pose):
        entry = stamped(TransformStamped(child_frame_id=frame, transform=transform_of(pose)), ros.machine.time_ns())
        entry.header.frame_id = parent
        return tf_message(transforms=[entry])

    base_in_world, part_in_world = moved(np.eye(4), (1, 2, 0, 0, 0, np.pi / 2)), moved(np.eye(4), (1, 2.3, 0.5))
    ros.node.create_publisher(tf_message, "/tf_static", LATCHED).publish(
        transforms("world", "panda_link0", base_in_world)
    )
    rig = Rig(ros)
    moving, start = ros.publisher(tf_message, "/tf"), rig.pose
    timer = ros.every(0.02, lambda: moving.publish(transforms("world", "part", part_in_world)))

    target = moved(start, (0.03, 0, 0))
    in_part = pose_message(np.linalg.inv(part_in_world) @ base_in_world @ target, "part")
    ros.until(
        lambda: np.abs(rig.pose - target).max() < 1e-3, lambda: rig.send(stamped(in_part, ros.machine.time_ns()), POSES)
    )
    rig.get_moving(twist_message(0.05, frame="world"), distance=0.02)
    assert (rig.pose - target)[1, 3] < -0.019

    marker, known = Marker(type=Marker.SPHERE), ros.listen(MarkerArray, "dls_servo/known_obstacles", LATCHED)
    marker.header.frame_id, marker.pose.position.z = "part", 1.0
    marker.scale.x = marker.scale.y = marker.scale.z = 0.1
    rig.until(lambda: known and len(known[-1].markers) == 2, MarkerArray(markers=[marker]), "obstacles")
    place = known[-1].markers[1].pose.position
    assert (place.x, place.y, place.z) == pytest.approx((0.3, 0, 1.5))

    timer.cancel()
    rig.await_log("frame 'part' is stale", twist_message(0.001, frame="part"))
    rig.await_log("unknown frame 'prat'; did you mean 'part'", twist_message(0.05, frame="prat"))


@once
def test_without_tf2_msgs_a_refusal_says_so(ros, monkeypatch):
    monkeypatch.setitem(sys.modules, "tf2_msgs.msg", None)
    rig = Rig(ros)
    rig.await_log("tf2_msgs is not installed", twist_message(0.05, frame="world"))
    assert "unknown frame 'world'" in rig.servo.log and not rig.commands
    rig.get_moving(twist_message(0.05, frame="panda_hand"))


@once
def test_a_joint_jog_moves_its_joint_and_expires(ros, message_type):
    jog = message_type("control_msgs/JointJog")
    rig, topic = Rig(ros), "delta_joint_cmds"
    rig.get_moving(jog(joint_names=["panda_joint4"], velocities=[0.2]), topic)
    rig.await_rest()
    assert np.flatnonzero(rig.plant.q - rig.robot.home).tolist() == [3] and rig.plant.q[3] > rig.robot.home[3]
    rig.await_log("displacements are not taken", jog(joint_names=["panda_joint4"], displacements=[0.1]), topic)
    rig.await_log("unknown joint 'elbow'", jog(joint_names=["elbow"], velocities=[0.1]), topic)


def delta_message(*delta, **keywords):
    return pose_message(moved(np.eye(4), delta), **keywords)


def assert_comes_to(rig, target):
    rig.until(lambda: np.abs(rig.pose - target).max() < 1e-3)
    rig.idle_for(50)
    assert np.abs(rig.pose - target).max() < 1e-3


@pytest.mark.parametrize(("bursts", "length"), [(20, 1), (1, 100)])
def test_every_delta_counts_once_and_silence_does_not_end_their_sum(ros, bursts, length):
    rig, total = Rig(ros, max_linear_speed=0.05), np.array([0.03, 0.08, -0.02, 0, 0.1, 0.2])
    target = moved(rig.pose, total)
    for _ in range(bursts):
        for _ in range(length):
            rig.send(delta_message(*total / (bursts * length)), DELTAS)
        rig.idle_for(2)
    assert_comes_to(rig, target)


def test_a_delta_is_in_the_axes_of_its_frame_and_a_bad_one_is_refused(ros):
    rig = Rig(ros)
    bad = {
        "a delta must be finite": delta_message(np.nan, 0, 0),
        "nowhere": delta_message(0.05, 0, 0, frame="nowhere"),
        "quaternion": delta_message(0.05, 0, 0, scale=0.0),
    }
    for cause, message in bad.items():
        rig.await_log(cause, message, DELTAS)
    rig.idle_for(50)
    assert (rig.plant.q == rig.robot.home).all()
    target = rig.pose @ moved(np.eye(4), delta := (0, 0.02, 0.03, 0, 0, 0.2))
    rig.send(delta_message(*delta, frame="panda_hand"), DELTAS)
    assert_comes_to(rig, target)
