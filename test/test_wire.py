"""The hand-written message bytes, against rclpy's own."""

import contextlib
import struct

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Transform, TransformStamped, Twist, TwistStamped, Vector3
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState, MultiDOFJointState
from std_msgs.msg import Bool, Float64, Float64MultiArray, MultiArrayDimension
from trajectory_msgs.msg import JointTrajectory, MultiDOFJointTrajectory, MultiDOFJointTrajectoryPoint

from ros_dls_ik import DlsError, Robot, Servo
from ros_dls_ik.control.supervision.orders import Orders
from ros_dls_ik.control.supervision.routes import Routes
from ros_dls_ik.control.supervision.stamps import OldCommand
from ros_dls_ik.control.supervision.timeouts import Deadlines, Timeouts
from ros_dls_ik.nodes.servo.clock import Clock
from ros_dls_ik.nodes.servo.command_input import CommandInput
from ros_dls_ik.ros import wire
from ros_dls_ik.ros.joint_states import JointStates
from ros_dls_ik.ros.paths import read_trajectory
from ros_dls_ik.ros.process import Process

words = st.text("abé_|7", max_size=9)
names = st.lists(words, min_size=1, max_size=5)
numbers = st.lists(st.floats(allow_nan=False), max_size=5)


@given(words, names, numbers, numbers)
def test_reading(frame, joints, positions, velocities):
    message = JointState(name=joints, position=positions, velocity=velocities)
    message.header.frame_id, message.header.stamp.sec = frame, 7
    assert wire.read_joint_state(serialize_message(message)) == (7 * 10**9, joints, tuple(positions), tuple(velocities))
    array = Float64MultiArray(data=positions)
    array.layout.dim = [MultiArrayDimension(label=label, size=3) for label in joints]
    assert wire.read_array(serialize_message(array)) == tuple(positions)


@pytest.mark.once
def test_reading_a_controllers_state(message_type):
    state_type = message_type("control_msgs/JointTrajectoryControllerState")

    @given(words, names, numbers, st.integers(0, 60))
    def check(frame, joints, velocities, cut):
        message, values = state_type(joint_names=joints), np.arange(len(joints)) + 0.5
        message.header.frame_id, message.reference.velocities = frame, velocities
        message.reference.positions, message.feedback.positions = values.tolist(), (-values).tolist()
        data = serialize_message(message)
        if len(set(joints)) == len(joints):
            assert wire.read_controller_state(data) == (joints, tuple(values), tuple(-values))
            message.feedback.positions.pop()
        for refused in (data[:cut], serialize_message(message)):
            with pytest.raises(DlsError):
                wire.read_controller_state(refused)

    check()


@given(words, st.lists(words, max_size=3, unique=True), st.integers(1, 5), st.booleans(), st.booleans(), st.data())
def test_reading_a_path(frame, tips, count, has_twists, has_accelerations, data):
    message, width = MultiDOFJointTrajectory(joint_names=tips), len(tips) or 1
    message.header.frame_id, marks = frame, np.arange(count * width, dtype=float).reshape(count, width)
    for index, row in enumerate(marks.tolist()):
        twists = [Twist(angular=Vector3(z=-mark)) for mark in row]
        point = MultiDOFJointTrajectoryPoint(transforms=[Transform(translation=Vector3(y=mark)) for mark in row])
        point.velocities, point.accelerations = twists * has_twists, twists * has_accelerations
        point.time_from_start.sec, point.time_from_start.nanosec = index - 1, 250_000_000
        message.points.append(point)

    def read(cut=None):
        serialised = serialize_message(message)[:cut]
        reader = wire.Reader(serialised)
        reader.header()
        return read_trajectory(reader, serialised)

    names, times, poses, twists = read()
    assert names == tips and (times == np.arange(count) - 0.75).all()
    assert (poses[..., 1] == marks).all() and (poses[..., 6] == 1).all()
    assert (twists[..., 5] == -marks).all() if has_twists else twists is None
    with pytest.raises(DlsError):
        read(data.draw(st.integers(0, len(serialize_message(message)) - 9)))
    message.points[data.draw(st.integers(0, count - 1))].transforms.append(Transform())
    with pytest.raises(DlsError):
        read()


@given(words, names)
def test_writing(frame, joints):
    values = np.arange(len(joints)) + 0.5
    data, listed = values.tobytes(), values.tolist()
    assert deserialize_message(wire.array_start(len(joints)) + data, Float64MultiArray).data.tolist() == listed
    path = deserialize_message(data.join(wire.trajectory_envelope(joints, 0.01, 2.0)), JointTrajectory)
    assert (path.joint_names, [point.positions.tolist() for point in path.points]) == (joints, [listed, listed])
    assert (path.points[0].time_from_start.nanosec, path.points[1].time_from_start.sec) == (10**7, 2)
    path.points[0].velocities = listed
    assert wire.read_trajectory(serialize_message(path)) == (joints, [pytest.approx(0.01), 2.0], [tuple(listed)] * 2)
    state = deserialize_message(wire.stamp(3 * 10**9 + 4) + data.join(wire.joint_state_envelope(joints)), JointState)
    assert (state.name, state.position.tolist(), state.velocity.tolist()) == (joints, listed, listed)
    assert (state.header.stamp.sec, state.header.stamp.nanosec) == (3, 4)
    twist = deserialize_message(wire.stamp(0) + wire.frame(frame) + struct.pack("<6d", *range(6)), TwistStamped)
    assert (twist.header.frame_id, twist.twist.angular.z) == (frame, 5)
    assert deserialize_message(wire.float64(0.25), Float64).data == 0.25
    assert deserialize_message(wire.boolean(True), Bool).data and not wire.read_boolean(serialize_message(Bool()))


@pytest.mark.once
def test_reading_transforms(message_type):
    tf_message = message_type("tf2_msgs/TFMessage")

    @given(st.lists(st.tuples(words, words), min_size=1, max_size=4), st.integers(4, 75))
    def check(pairs, cut):
        message = tf_message(transforms=[TransformStamped(child_frame_id=frame) for _, frame in pairs])
        for index, entry in enumerate(message.transforms):
            entry.header.frame_id, entry.transform.translation.y = pairs[index][0], index + 0.5
            entry.header.stamp.sec, entry.header.stamp.nanosec = index, 250_000_000
        data = serialize_message(message)
        expected = [(*pair, index + 0.25, (0, index + 0.5, 0, 0, 0, 0, 1)) for index, pair in enumerate(pairs)]
        assert list(wire.read_transforms(data)) == expected
        with pytest.raises(DlsError, match="cut short"):
            list(wire.read_transforms(data[:-cut]))

    check()


@given(words, st.lists(names, min_size=1, max_size=3))
def test_writing_diagnostics(word, tables):
    reports = [wire.Report(2, word, word, word, [wire.text(key) for key in table], table[::-1]) for table in tables]
    message = deserialize_message(wire.diagnostic_array(0, word, reports), DiagnosticArray)
    for status, table in zip(message.status, tables, strict=True):
        assert (status.level, status.name, status.hardware_id) == (b"\x02", word, word)
        assert [(pair.key, pair.value) for pair in status.values] == list(zip(table, table[::-1], strict=True))


@pytest.fixture
def readers(ros):
    servo = Servo(Robot.load("2r"))
    clock = Clock(Process(ros.node, ros.machine), 0.001, Deadlines())
    orders = Orders(servo, clock, Timeouts())
    routes = Routes(servo, orders, clock, print, 0.5)
    commands = CommandInput(ros.node, servo.robot, orders, routes, ros.machine.monotonic)
    states = JointStates(ros.node, "q", ["joint1"], 1)
    joints, tips = JointState(name=["joint1"], position=[0.1]), MultiDOFJointState(joint_names=["tip"])
    tips.twist = [TwistStamped().twist]
    path = MultiDOFJointTrajectory(points=[MultiDOFJointTrajectoryPoint(transforms=[Transform()]) for _ in range(2)])
    path.points[1].time_from_start.sec = 1
    samples = [serialize_message(message) for message in (joints, tips, TwistStamped(), path)]
    return servo, [*(obey for _, obey in commands._inputs), states._layout], samples


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 3), st.integers(0, 130), st.binary(max_size=8), st.integers(0, 300))
@pytest.mark.both
def test_damaged_messages_are_refused_or_harmless(readers, sample, at, junk, length):
    servo, functions, samples = readers
    data = (samples[sample][:at] + junk + samples[sample][at + len(junk) :])[:length]
    for read in functions:
        with contextlib.suppress(DlsError, OldCommand):
            read(data)
        assert np.abs(servo.step([0.0, 1.0]).velocity).max() <= 2
