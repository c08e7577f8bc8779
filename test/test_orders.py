"""Commands as messages bring them: slow senders, stamps on any clock, and TF's frames. On a fake clock."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_faults import Bench

from benchmarks.loop import moved
from ros_dls_ik import DlsError, Robot, Status
from ros_dls_ik.control.supervision.frames import Frames
from ros_dls_ik.control.supervision.summary import Summary
from ros_dls_ik.control.supervision.timeouts import Timeouts
from ros_dls_ik.model.poses import quaternion_of

CAMERA = moved(np.eye(4), (0.05, 0, 0.02, 0.3, 0, 1.0))


def values(pose):
    return [*pose[:3, 3], *quaternion_of(pose)]


def stamped(bench, command, behind=0.0):
    def send():
        bench.orders.stamp = bench.stamp() - round(1e9 * (behind() if callable(behind) else behind))
        command()

    return send


def sideways(bench):
    return np.array([bench.robot.pose(q)[1, 3] for q in bench.path])


@pytest.mark.parametrize("every", [0.1, 0.2, 0.28])
@pytest.mark.parametrize("is_set", [False, True])
def test_a_slow_senders_twists_are_steady_unless_the_timeout_was_set(every, is_set):
    bench = Bench(timeouts=Timeouts(command_timeout=0.1) if is_set else None)
    bench.run(2.0, bench.twist((0, 0.05, 0, 0, 0, 0)), every=every + 0.006)
    assert (np.diff(sideways(bench)[100:]).min() > 0.049 * bench.period) != is_set


@pytest.mark.parametrize(("gaps", "stands"), [([0.01] * 9, 0.1), ([0.01] * 9 + [0.25], 0.1), ([0.28] * 4, 0.3)])
def test_the_last_twist_stands_no_longer_than_its_sender_needs(gaps, stands):
    bench = Bench()
    for gap in gaps:
        bench.run(gap, bench.twist(), every=math.inf)
    assert not bench.run(stands - 0.01, bench.twist(), every=math.inf) & Status.BAD_INPUT and bench.orders.expiring
    bench.run(0.02)
    assert not bench.orders.expiring


def test_feedback_names_its_command_so_that_no_arrival_is_false():
    bench, random, stale = Bench(), np.random.default_rng(0), 0
    summary, start = Summary(bench.servo, bench.orders.stamps), bench.robot.pose(bench.plant.q)
    bench.run(0.05)
    for _ in range(20):
        target, sent = moved(start, random.uniform(-0.02, 0.02, 3)), bench.stamp() + 5_000_000
        stale += bool(summary.take()[0].status_now & Status.REACHED)
        bench.run(bench.period, stamped(bench, bench.pose(target)))
        while not ((report := summary.take()[0]).command_stamp == sent and report.status_now & Status.REACHED):
            assert not bench.run(bench.period) & Status.BLOCKED and bench.now < 1e-9 * sent + 3
        assert np.abs(bench.robot.pose(bench.plant.q) - target).max() < 1e-3
    assert stale == 19 and report.command == 20


def test_a_refused_command_is_named_too_and_stamps_do_not_pile_up():
    bench = Bench()
    bench.run(3.0, stamped(bench, bench.twist()), every=bench.period)
    bench.run(bench.period, stamped(bench, bench.twist((math.nan,) * 6)))
    report = Summary(bench.servo, bench.orders.stamps).take()[0]
    assert report.status_now & Status.BAD_INPUT and report.command_stamp == bench.stamp()
    assert len(bench.orders.stamps) <= 256


def ramp(bench):
    start, began = bench.robot.pose(bench.plant.q), bench.now
    return lambda: bench.pose(moved(start, (0, 0.05 * (bench.now - began), 0)))()


@pytest.mark.parametrize("behind", [0.0, 0.7, -0.7, 50.0, -3600.0])
def test_a_stream_may_be_on_any_clock_if_that_is_set(behind):
    bench = Bench(timeouts=Timeouts(foreign_stamps=True))
    bench.run(2.0, stamped(bench, ramp(bench), behind))
    assert sideways(bench)[-1] == pytest.approx(0.1, abs=0.003)


@pytest.mark.parametrize(
    ("behind", "cause"), [(5.0, "dropped a command stamped 5.0 s ago"), (-60.0, "60.0 s in the future")]
)
def test_a_single_pose_on_another_clock_is_not_obeyed(behind, cause):
    bench = Bench(timeouts=Timeouts(foreign_stamps=True))
    bench.run(1.5, stamped(bench, bench.pose(moved(bench.robot.pose(bench.plant.q), (0, 0.1, 0))), behind), every=1.2)
    assert not bench.sent and cause in bench.log


def test_a_stream_that_has_become_late_or_whose_stamp_is_stuck_is_no_other_clock():
    bench = Bench(timeouts=Timeouts(foreign_stamps=True))
    send = ramp(bench)
    bench.run(0.5, stamped(bench, send))
    bench.run(3.0, stamped(bench, send, 2.0))
    bench.run(2.0)
    bench.run(2.0, stamped(bench, send, lambda: bench.now - 1))
    assert sideways(bench)[-1] < 0.026


def test_a_trajectory_is_timed_from_its_stamp_and_dropped_only_if_it_is_over():
    bench = Bench()
    start = bench.robot.pose(bench.plant.q)
    rows = np.array([values(moved(start, (0, y, 0))) for y in (0.1, 0, 0.1)])

    def send():
        bench.orders.trajectory(bench.tip, np.array([0.0, 2.0, 4.0]), rows, None, None)

    bench.run(0.05)
    assert not bench.run(0.1, stamped(bench, send, 6.0), every=math.inf) & Status.BAD_INPUT and not bench.sent
    assert bench.run(0.1, stamped(bench, send, -60.0), every=math.inf) & Status.BAD_INPUT and not bench.sent
    bench.run(1.0, stamped(bench, send, 2.0), every=math.inf)
    assert sideways(bench)[-1] == pytest.approx(0.05, abs=5e-4) and "in the future" in bench.log


def test_a_camera_on_the_wrist_is_placed_by_the_joints_at_the_stamp():
    bench = Bench()
    goal = moved(bench.robot.pose(bench.plant.q), (0, 0.1, 0))
    bench.orders.frames.hear("panda_hand", "camera", 0.0, values(CAMERA), True)

    def see():
        camera = bench.robot.pose(bench.path[-21], "panda_hand") @ CAMERA
        bench.orders.pose(bench.tip, values(np.linalg.inv(camera) @ goal), "camera")

    bench.run(0.2)
    bench.run(2.0, stamped(bench, see, 0.1), every=0.033)
    assert sideways(bench).max() < 0.1005 and sideways(bench)[-1] == pytest.approx(0.1, abs=1e-4)


@pytest.mark.parametrize("behind", [0.0, 0.1], ids=["stamped now", "stamped as the image"])
def test_a_tag_that_the_wrist_sees_goes_with_the_wrist_as_it_stood_then(behind):
    bench = Bench()
    tag = moved(bench.robot.pose(bench.plant.q), (0, 0.05, 0))

    def see():
        seen = np.linalg.inv(bench.robot.pose(bench.path[-21], "panda_hand")) @ tag
        bench.orders.frames.hear("panda_hand", "tag", 1e-9 * bench.stamp() - 0.1, values(seen), False)
        bench.orders.pose(bench.tip, values(np.eye(4)), "tag")

    bench.run(0.2)
    bench.run(2.0, stamped(bench, see, behind), every=0.033)
    assert sideways(bench).max() < 0.0505 and sideways(bench)[-100:] == pytest.approx(0.05, abs=1e-4)


def test_a_mount_that_is_repeated_slowly_holds_at_any_stamp(frames):
    for time, shift in ((8.0, 0.1), (9.0, 0.0), (10.0, 0.0)):
        frames.hear("panda_hand", "tool", time, values(moved(CAMERA, (shift, 0, 0))), False)
    assert frames.place("tool", 10.9).age == 0.0


def test_a_twist_takes_only_its_frames_axes():
    bench = Bench()
    bench.orders.frames.hear("panda_link0", "turned", 0.0, values(moved(np.eye(4), (5, 5, 5, 0, 0, np.pi / 2))), True)
    bench.run(0.2, lambda: bench.orders.twist(bench.tip, (0.05, 0, 0, 0.1, 0, 0), "/turned"))
    assert_allclose(bench.servo.core.result.requested, (0, 0.05, 0, 0, 0.1, 0), atol=1e-12)


@pytest.fixture
def frames():
    """The robot drives through a world, in which a part lies on a table."""
    frames = Frames(Robot.load("panda"))
    frames.hear("world", "table", 0.0, values(CAMERA), True)
    frames.hear("table", "part", 0.0, values(CAMERA), True)
    for tick in np.random.default_rng(0).permutation(11):
        sample = np.array(values(moved(np.eye(4), (0.1 * tick, 0, 0, 0, 0, 0.01 * tick))))
        frames.hear("world", "panda_link0", 10 + 0.05 * tick, np.r_[sample[:3], sample[3:] * (-1) ** tick], False)
    return frames


@pytest.mark.parametrize(("time", "tick"), [(10.0, 0), (10.125, 2.5), (10.6, 10)])
def test_a_frame_is_traced_through_its_common_ancestor_at_the_stamp(frames, time, tick):
    base = moved(np.eye(4), (0.1 * tick, 0, 0, 0, 0, 0.01 * tick))
    link, part, *_ = frames.place("part", time)
    assert link == "panda_link0"
    assert_allclose(base @ part, CAMERA @ CAMERA, atol=1e-6)


@pytest.mark.parametrize(
    ("frame", "time", "cause"),
    [
        ("prat", 10.2, "unknown frame 'prat'; did you mean 'part'"),
        ("part", 11.0, "frame 'panda_link0' is stale: its nearest transform is 0.50 s before"),
        ("part", 9.0, "frame 'panda_link0' is stale: its nearest transform is 1.00 s after"),
        ("moon", 10.2, "no transforms connect frame 'moon'"),
        ("egg", 10.2, "above frame 'egg' form a loop"),
    ],
)
def test_an_unknown_or_stale_frame_is_refused_by_name(frames, frame, time, cause):
    for parent, child in (("earth", "moon"), ("hen", "egg"), ("egg", "hen")):
        frames.hear(parent, child, 0.0, values(CAMERA), True)
    with pytest.raises(DlsError, match=cause):
        frames.place(frame, time)


def test_a_flood_of_frames_or_a_clock_that_restarts_loses_no_static_one(frames):
    for number in range(1500):
        frames.hear("world", f"tag {number}", 10.0, values(CAMERA), False)
    with pytest.raises(DlsError, match="unknown frame 'tag 0'"):
        frames.place("tag 0", 10.0)
    for now in (10.5, 0.1):
        frames.advance(now)
    frames.hear("world", "panda_link0", 0.1, values(np.eye(4)), False)
    assert_allclose(frames.place("part", 0.1).frame_in_link, CAMERA @ CAMERA, atol=1e-12)


def test_the_dead_man_ends_commands_as_it_is_pressed_and_as_it_lapses():
    bench = Bench()
    dead_man = bench.orders.dead_man
    for change in (lambda: dead_man.hear(True, 0.0), lambda: dead_man.check(1.1)):
        bench.head_for()
        dead_man.check(0.9)
        assert not bench.run(0.02) & Status.IDLE
        change()
        assert bench.run(0.02) & Status.IDLE
    assert not dead_man.is_held
