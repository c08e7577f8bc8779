"""TF's frames follow tf2's rules. `test_orders.py` has commands in them, and `test_scene.py` obstacles."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_faults import Bench
from test_orders import values

from benchmarks.loop import moved
from ros_dls_ik import DlsError, Robot, Status
from ros_dls_ik.control.supervision.frames import Frames

pytestmark = pytest.mark.once
BASE = "panda_link0"


def at(x):
    return (x, 0, 0, 0, 0, 0, 1)


def x_of(frames, frame, time=0.0):
    return frames.place(frame, time).frame_in_link[0, 3]


@pytest.fixture
def frames():
    frames = Frames(Robot.load("panda"))
    frames.advance(100.0)
    return frames


@pytest.mark.parametrize("is_static", [False, True])
@pytest.mark.parametrize(
    ("parent", "sample", "cause"),
    [
        (BASE, at(math.nan), "not finite"),
        (BASE, at(math.inf), "not finite"),
        (BASE, (5, 0, 0, 0, 0, math.nan, 1), "length nan"),
        (BASE, (5, 0, 0, 0, 0, 0, 0), "length 0"),
        (BASE, (5, 0, 0, 0, 0, 0, 1.1), "length 1.1,"),
        (BASE, (5, 0, 0, 0, 0, 0, 1e200), "length 1e"),
        ("/tag", at(5), "two frames that differ"),
        ("", at(5), "two frames that differ"),
    ],
)
def test_a_bad_transform_leaves_the_frame_as_it_was(frames, parent, sample, cause, is_static):
    frames.hear(BASE, "tag", 99.9, (1, 0, 0, 0, 0, 0.7, 0.7), is_static)
    with pytest.raises(DlsError, match=cause):
        frames.hear(parent, "tag", 100.0, sample, is_static)
    assert x_of(frames, "tag") == x_of(frames, "tag", 100.0) == 1


def test_ten_seconds_of_a_fast_frame_are_kept_and_a_late_transform_erases_none(frames):
    for tick in range(25_001):
        frames.hear(BASE, "tag", 75 + tick / 1000, at(tick / 1000), False)
    for late, x in ((97.0005, 22.0005), (50.0, -1)):
        frames.hear(BASE, "tag", late, at(x), False)
    assert [x_of(frames, "tag", time) for time in (90.0, 97.0005, 0.0)] == pytest.approx([15, 22.0005, 25])
    with pytest.raises(DlsError, match="stale"):
        frames.place("tag", 88.0)


def test_one_stamp_from_the_far_future_does_not_shut_out_the_rest(frames):
    for time in (99.9, 5000.0, 100.0):
        frames.hear(BASE, "tag", time, at(time), False)
    assert x_of(frames, "tag") == 100


def test_a_wide_turn_is_interpolated_at_a_steady_rate(frames):
    for time, angle in ((99.0, 0.0), (100.0, 2.8)):
        frames.hear(BASE, "tag", time, values(moved(np.eye(4), (0, 0, 0, 0, 0, angle))), False)
    assert_allclose(frames.place("tag", 99.25).frame_in_link, moved(np.eye(4), (0, 0, 0, 0, 0, 0.7)), atol=1e-9)


@pytest.mark.parametrize("ahead", [0.5, -3.0, 3600.0])
def test_stamp_zero_is_the_latest_common_time_for_as_long_as_transforms_come(frames, ahead):
    for tick in range(11):
        frames.hear(BASE, "belt", 99 + ahead + 0.1 * tick, at(tick), False)
    for tick in range(8):
        frames.hear("belt", "part", 99.05 + ahead + 0.1 * tick, at(100 * tick), False)
    frames.hear("part", "unstamped", 0.0, at(1000), False)
    assert [x_of(frames, name) for name in ("belt", "part", "unstamped")] == pytest.approx([10, 707.5, 1707.5])
    frames.advance(101.0)
    frames.hear(BASE, "belt", 99 + ahead + 0.1 * 10, at(10), False)  # a tracker that repeats what it last saw
    with pytest.raises(DlsError, match=r"'belt' is stale: no new transform has come for 1\.00 s"):
        frames.place("belt", 0.0)


@pytest.mark.parametrize("jump", [0.3, 5.0, 99.0])
def test_a_clock_that_jumps_back_clears_all_but_the_static_transforms(jump):
    bench = Bench()
    frames = bench.orders.frames
    frames.hear(BASE, "table", 0.0, at(1), True)
    bench.run(1.0, lambda: frames.hear("table", "tag", bench.now, at(2), False))
    before = bench.now
    bench.stamp = lambda: round(1e9 * (bench.now - jump))
    bench.run(0.02)
    frames.hear("table", "tag", before, at(2), False)  # it was still on its way
    with pytest.raises(DlsError, match="unknown frame 'tag'"):
        frames.place("tag", bench.now - jump)
    frames.hear("table", "tag", bench.now - jump, at(3), False)
    assert x_of(frames, "tag") == 4


def test_a_zero_stamp_places_a_tag_by_the_wrist_at_the_time_of_the_image():
    bench = Bench()
    tag = moved(bench.robot.pose(bench.plant.q), (0, 0.05, 0))

    def see():
        seen = np.linalg.inv(bench.robot.pose(bench.path[-61], "panda_hand")) @ tag
        bench.orders.frames.hear("panda_hand", "tag", bench.now - 0.3, values(seen), False)
        bench.orders.pose(bench.tip, values(np.eye(4)), "tag")

    bench.run(0.4)
    assert not bench.run(2.5, see, every=0.033) & Status.BAD_INPUT
    assert bench.robot.pose(bench.plant.q)[1, 3] == pytest.approx(0.05, abs=1e-4)


@pytest.mark.parametrize("prefix", ["arm/", "/arm/", "arm_"])
def test_with_a_prefix_a_links_bare_name_is_another_robots_frame(prefix):
    frames = Frames(Robot.load("panda"), prefix)
    with pytest.raises(DlsError, match=f"unknown frame '{BASE}'"):
        frames.place(BASE, 0.0)
    for edge in (("odom", BASE), (BASE, prefix + BASE), (BASE, "panda_hand"), (f"{prefix}panda_hand", "lens")):
        frames.hear(*edge, 0.0, at(0.3), True)
    assert [x_of(frames, name) for name in ("odom", BASE, "panda_hand")] == pytest.approx([-0.6, -0.3, 0])
    assert [frames.place(name, 0.0).link for name in ("odom", "lens", prefix + BASE)] == [BASE, "panda_hand", None]
    assert frames.link_of(f"{prefix}panda_hand") == "panda_hand"
