"""Markers as a scene, and the frames that they come in. On a fake clock."""

import itertools
import math
from concurrent.futures import Future

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_faults import Bench
from test_orders import CAMERA, values
from test_unprotected import DOWN, arm6

from benchmarks.loop import moved
from ros_dls_ik import DlsError, Sphere, Status
from ros_dls_ik.control.scene.marks import ADD, CUBE, DELETE, DELETEALL, TEXT, Mark
from ros_dls_ik.control.scene.scene import Scene


def mark(namespace="cell", number=0, action=ADD, kind=CUBE, frame="", at=(2, 0, 0), size=(0.1,) * 3, **more):
    fields = {"stamp": 0, "is_locked": False, "numbers": (*at, 0, 0, 0, 1, *size)} | more
    return Mark(namespace, number, action, kind, frame, **fields)


def placed(scene, now=0.0):
    list(scene.place(now))
    return scene.obstacles


class Cell(Bench):
    """Does with a scene what the node does. The worker's `jobs` wait for `work`."""

    def __init__(self, **fixed):
        super().__init__(arm6())
        self.guard, self._sent = self.servo.core.guarded(), itertools.count(1)
        self.scene = Scene({name: each.shape for name, each in fixed.items()}, self.servo, self.orders, self._submit)
        self.jobs = []
        self.run(0.05)

    def _submit(self, *job):
        self.jobs.append((job, Future()))
        return self.jobs[-1][1]

    def work(self):
        jobs, self.jobs = self.jobs, []
        for (function, *arguments), future in jobs:
            try:
                future.set_result(function(*arguments))
            except DlsError as error:
                future.set_exception(error)
        return self.show()

    def show(self, *marks):
        list(self.scene.marks.hear(marks, next(self._sent), False))
        obstacles = placed(self.scene, self.now)
        self.guard.place(obstacles.solids)
        self.guard.allow(self.scene.moveit.allowed)
        self.guard.doubt_scene(obstacles.refusal)
        return obstacles

    def tell(self, parent, frame, pose=CAMERA, is_static=True):
        self.orders.frames.hear(parent, frame, self.now, values(pose), is_static)

    @property
    def tool(self):
        return self.robot.pose(self.plant.q)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (mark(kind=4), "type 4 is not a cube"),
        (mark(action=1), "action 1"),
        (mark(size=(1, 1, 0)), "size must be above 0"),
        (mark(size=(1, math.nan, 1)), "size must be above 0"),
        (mark(at=(0, math.nan, 0)), "position must be finite"),
        (mark(numbers=(0,) * 7 + (1,) * 3), "quaternion"),
        (mark(frame="moon"), "unknown frame 'moon'"),
    ],
)
@pytest.mark.parametrize("mend", [mark(), mark(action=DELETE), mark(action=DELETEALL), mark(kind=TEXT)])
def test_a_refused_marker_stops_the_arm_until_it_is_replaced_or_deleted(bad, cause, mend):
    cell = Cell()
    cell.head_for((0, 0.2, 0))
    cell.show(bad, mark("other"))
    cell.run(0.5)
    stood = cell.plant.q
    assert cell.run(0.1, cell.twist()) == Status.UNPROTECTED | Status.IDLE and np.array_equal(cell.plant.q, stood)
    assert "delete or replace the refused marker 'cell/0'" in cell.log and cause in cell.log
    assert "other/0" in cell.show(mend).solids
    cell.assert_braked_for_good()
    assert not cell.run(0.1, cell.twist()) & Status.UNPROTECTED and not np.array_equal(cell.plant.q, stood)


def test_markers_beyond_the_most_are_refused_until_there_is_room():
    cell = Cell(post=Sphere(0.1, (3, 0, 0)))
    assert "'cell/1999': 2000 obstacles are the most" in cell.show(*(mark(number=n) for n in range(2000))).refusal
    obstacles = cell.show(mark(number=7, action=DELETE))
    assert not obstacles.refusal and {"post", "cell/1999"} <= obstacles.solids.keys()
    cell.show(*(mark("flood", n) for n in range(6000)))
    assert "DELETEALL with no namespace" in cell.show(mark("flood", action=DELETEALL)).refusal
    assert cell.show(mark("", action=DELETEALL))[1:] == (cell.guard.obstacles, "") and [*cell.guard.obstacles] == [
        "post"
    ]


def test_deleteall_matches_its_namespace_exactly_and_no_marker_takes_the_files_obstacle():
    cell = Cell(**{"file/0": Sphere(0.1, (3, 0, 0))})
    cell.show(mark("scene"), mark("scene/walls"), mark("scenery"), mark(""))
    left = cell.show(mark("scene", action=DELETEALL), mark("file", action=DELETE))
    assert set(left.solids) == {"file/0", "scene/walls/0", "scenery/0", "/0"}
    clash = cell.show(mark("file"))
    assert "parameter file" in clash.refusal and clash.shapes["file/0"].kind == "sphere"


def test_late_messages_give_the_scene_that_they_would_have_given_in_order():
    cell = Cell()
    messages = [
        [mark("a", 0), mark("a", 1), mark("b", 0), mark("c", 0)],
        [mark("", action=DELETEALL), mark("a", 0), mark("a", 1), mark("b", 1)],
        [mark("a", 0, at=(3, 0, 0)), mark("a", 1, DELETE)],
        [mark("b", action=DELETEALL), mark("b", 2)],
    ]
    for order in itertools.permutations(range(4)):
        scene = Scene({}, cell.servo, cell.orders, None)
        for sent in order:
            list(scene.marks.hear(messages[sent], sent, True))
        assert {name: shape.shape_in_link[0, 3] for name, shape in placed(scene).shapes.items()} == {"a/0": 3, "b/2": 2}
    list(scene.marks.hear([mark("b", 3)], -1000, False))  # fresh, from a computer whose clock is behind
    assert "b/3" in placed(scene).shapes


def test_a_noisy_scene_is_in_force_at_once_and_what_is_unchanged_is_kept():
    cell, random = Cell(), np.random.default_rng(0)
    table = mark("table", at=(*cell.tool[:2, 3], 0.39), size=(0.3, 0.3, 0.02))
    solid = cell.show(table).solids["table/0"]
    for _ in range(100):
        boxes = [mark(number=n, at=(2, 0.1 * n, z)) for n, z in enumerate(random.normal(0, 1e-3, 199))]
        assert cell.show(mark("", action=DELETEALL), *boxes, table._replace(stamp=1)).solids["table/0"] is solid
        cell.run(0.02, cell.twist(DOWN))
    assert cell.tool[2, 3] == pytest.approx(0.42, abs=1e-3)


@pytest.mark.parametrize("is_static", [True, False])
def test_an_old_marker_is_placed_when_its_frame_comes(is_static):
    cell = Cell()
    assert cell.show(mark(frame="camera", stamp=cell.stamp() - 60 * 10**9)).refusal
    assert list(cell.scene.lookups.look_again())
    for _ in range(2):
        cell.run(0.1)
        cell.tell("base", "camera", is_static=is_static)
    obstacles = cell.show()
    assert not (obstacles.refusal or list(cell.scene.lookups.look_again()))
    assert_allclose(obstacles.shapes["cell/0"].shape_in_link[:, 3], CAMERA @ (2, 0, 0, 1), atol=1e-12)


@pytest.mark.parametrize("noise", [0.0, 1e-4])
def test_what_a_wrist_camera_sees_does_not_ride_on_the_wrist(noise):
    cell, random = Cell(), np.random.default_rng(0)
    cell.tell("tool0", "camera")
    part = moved(np.eye(4), cell.tool[:3, 3] - (0, 0, 0.2))
    cell.run(0.1)
    for frame in range(90):
        seen = np.linalg.inv(cell.robot.pose(cell.path[-11]) @ CAMERA) @ moved(part, random.normal(0, noise, 3))
        cell.orders.frames.hear("camera", "part", cell.now - 0.05, values(seen), False)
        obstacles = cell.show(*[mark(frame="part", at=(0, 0, 0), is_locked=True)] * (frame == 0))
        cell.run(0.03, *[cell.twist(DOWN)] * (frame > 5))
    assert cell.tool[2, 3] - part[2, 3] == pytest.approx(0.07, abs=2e-3) and not obstacles.shapes["cell/0"].link
    cell.run(0.5)
    assert "frame 'part' is stale" in cell.show().refusal


def test_nor_does_a_part_that_a_slow_camera_has_seen_twice_in_one_place():
    cell = Cell()
    cell.tell("tool0", "camera")
    part = moved(np.eye(4), cell.tool[:3, 3] - (0, 0, 0.2))
    for step in range(120):
        if step % 20 == 0:
            cell.tell("camera", "part", np.linalg.inv(cell.tool @ CAMERA) @ part, is_static=False)
        cell.show(*[mark(frame="part", at=(0, 0, 0), is_locked=True)] * (step == 20))
        cell.run(0.05, *[cell.twist(DOWN)] * (step > 20))
    assert min(cell.robot.pose(q)[2, 3] for q in cell.path) - part[2, 3] == pytest.approx(0.07, abs=2e-3)


@pytest.mark.parametrize(("is_static", "link"), [(True, "tool0"), (False, "")])
def test_only_static_transforms_mount_a_locked_marker_on_the_wrist(is_static, link):
    cell = Cell()
    for _ in range(40):
        cell.run(0.1)
        cell.tell("tool0", "holder", is_static=is_static)
    assert cell.show(mark(frame="holder", at=(0, 0, 0.2), is_locked=True)).shapes["cell/0"].link == link


def test_a_stamped_marker_that_is_sent_again_stays_where_it_was_placed():
    cell = Cell()
    stamp = cell.stamp()
    first = cell.show(mark(frame="tool0", stamp=stamp)).shapes["cell/0"]
    cell.run(3.0, cell.twist((0, 0.02, 0, 0, 0, 0)))
    again = cell.show(mark(frame="tool0", stamp=stamp))
    assert not again.refusal and again.shapes["cell/0"] is first


def test_a_locked_marker_stays_in_the_world_as_the_base_drives():
    cell = Cell()
    for x in (0.0, 0.5):
        cell.run(0.1)
        cell.tell("odom", "base", moved(np.eye(4), (x, 0, 0)), False)
        obstacles = cell.show(*[mark(frame="odom", is_locked=True)] * (x == 0))
        assert obstacles.shapes["cell/0"].shape_in_link[0, 3] == pytest.approx(2 - x)
        assert list(cell.scene.lookups.look_again())


CART = [("odom", "base"), ("base", "ur/base")]


@pytest.mark.parametrize(
    ("tree", "frame", "hint"),
    [
        *((CART, frame, "ur/base") for frame in ("base", "/base", "odom", "ur/base")),
        ([("odom", "base"), ("ur_base", "ur_shoulder")], "odom", "ur_base"),
        ([("other_flange", "tool0"), ("tool0", "lens")], "lens", "other_flange"),
    ],
)
def test_another_robots_frame_is_not_taken_for_a_link_of_that_name(tree, frame, hint):
    cell = Cell()
    cell.show(mark("early", frame="tool0" if frame == "lens" else "base"))
    for edge in tree:
        cell.tell(*edge)
    target = values(moved(cell.tool, (0, 0.05, 0)))
    assert cell.run(0.1, lambda: cell.orders.pose(cell.tip, target, frame)) & Status.BAD_INPUT and not cell.sent
    assert "may be another robot's" in cell.log and hint in cell.log
    obstacles = cell.show(mark(frame=frame), mark("plain"))
    assert obstacles.refusal.count("may be another robot's") == 2 and list(obstacles.solids) == ["plain/0"]


def test_a_second_robot_with_a_prefix_is_no_doubt_once_this_ones_chain_is_on_tf():
    cell = Cell()
    for edge in (("world", "base"), ("world", "other/base"), ("other/base", "other/shoulder"), ("base", "shoulder")):
        cell.tell(*edge)
    assert not cell.show(mark(frame="base"), mark(number=1, frame="other/shoulder")).refusal
