"""What MoveIt's planning scene means, without ROS. `test_node_moveit.py` has its bytes."""

import itertools
import json
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_scene import Cell, mark
from test_scene_meshes import SQUARE, blob, items_of
from test_unprotected import DOWN

from benchmarks.loop import moved
from ros_dls_ik import DlsError, Sphere, Status
from ros_dls_ik.control.scene.moveit.matrix import ContactMatrix
from ros_dls_ik.control.scene.moveit.update import ADD, APPEND, MOVE, REMOVE, Change, Piece, Update
from ros_dls_ik.control.scene.recipes import Recipe
from ros_dls_ik.control.scene.saving import from_plain, to_plain
from ros_dls_ik.control.scene.scene import name_of
from ros_dls_ik.control.supervision.frames import Frames
from ros_dls_ik.model.octomap import occupied_boxes

QUARTER = (0.0, 0.0, 0.5**0.5, 0.5**0.5)  # about z


def at(x=0.0, y=0.0, z=0.0, turn=(0.0, 0.0, 0.0, 1.0)):
    return (x, y, z, *turn)


def box(name, *position, operation=ADD, frame="base", pieces=None, **more):
    return Change(name, operation, frame, at(*position), pieces or (Piece("box", (0.1, 0.1, 0.1)),), **more)


class Planned(Cell):
    def hear(self, *objects, sent=None, **more):
        update, is_late = Update(objects=objects, **more), sent is not None
        list(self.scene.moveit.hear(update, sent if is_late else next(self._sent), is_late, self.now))
        self.show()
        return self.work()

    def places(self):
        """By name, each shape's position."""
        places = {}
        for key, shape in self.show().shapes.items():
            places.setdefault(name_of(key), []).append(tuple(shape.shape_in_link[:3, 3].round(6).tolist()))
        return places


def octree(cells, is_binary, depth=16):
    """Of {(x, y, z, levels over the finest): is_occupied}, in keys from the centre."""

    def child_of(cell, level):
        return sum(((key + 2**15) >> level & 1) << axis for axis, key in enumerate(cell[:3]))

    def is_leaf(group, level):
        return len(group) == 1 and group[0][3] == level

    def write(group, level):
        if is_leaf(group, level):
            return b"" if is_binary else struct.pack("<fB", 2.0 if cells[group[0]] else -0.4, 0)
        children = {n: each for n in range(8) if (each := [cell for cell in group if child_of(cell, level - 1) == n])}
        codes = sum((1 + cells[each[0]] if is_leaf(each, level - 1) else 3) << 2 * n for n, each in children.items())
        head = struct.pack("<H", codes) if is_binary else struct.pack("<fB", 2.0, sum(1 << n for n in children))
        return head + b"".join(write(each, level - 1) for each in children.values())

    return np.frombuffer(write(list(cells), depth), np.uint8)


@pytest.mark.parametrize("is_binary", [True, False])
def test_an_octomap_is_its_occupied_leaves_and_a_damaged_one_is_refused(is_binary):
    random = np.random.default_rng(0)
    cells = {(*random.integers(-20, 20, 3).tolist(), 0): bool(random.random() < 0.5) for _ in range(300)}
    cells |= {(-64, 32, 8, 3): True, (64, 0, 0, 2): False}
    data = octree(cells, is_binary)
    found = {(*low, high[0] - low[0]) for low, high in (occupied_boxes(data, 0.05, is_binary) * 20).round().tolist()}
    assert found == {(*cell[:3], 2 ** cell[3]) for cell, is_occupied in cells.items() if is_occupied}
    for damaged in (data[:-1], data[:-10], np.r_[data, data], octree({(0, 0, 0, 0): True}, is_binary, 17)):
        with pytest.raises(DlsError, match="not one whole OcTree"):
            occupied_boxes(damaged, 0.05, is_binary)


def test_shapes_are_placed_in_their_object_and_share_its_name():
    cell = Planned()
    x, y, z = cell.tool[:3, 3]
    mesh = Recipe("mesh", blobs=(blob(SQUARE[0]), blob([0, 1, 2], "<u4")))
    pieces = (
        Piece("cylinder", (0.4, 0.1), at(1.0)),
        Piece("cone", (0.4, 0.1), at(2.0)),
        Piece("compound", (), at(3.0), mesh),
        Piece("sphere", (0.05, 0.0, 0.0), at(0.0, 0.0, 0.1)),
    )
    obstacles = cell.hear(Change("rack", ADD, "/base", at(x, y, z - 0.2, QUARTER), pieces))
    cylinder, cone, triangle, _ = obstacles.shapes.values()
    assert cylinder.size == (0.1, 0.4) and np.allclose(cylinder.shape_in_link[:3, 3], (x, y + 1, z - 0.2))
    assert_allclose(max(items_of(cone).reshape(-1, 3), key=lambda corner: corner[2]), (x, y + 2, z))
    assert np.ptp(items_of(cone)[..., 0]) == pytest.approx(0.2, rel=0.01)
    assert_allclose(items_of(triangle).mean(axis=1), [(x + 1 / 3, y + 3 + 1 / 3, z - 0.2)])
    cell.run(2.0, cell.twist(DOWN))
    assert cell.tool[2, 3] == pytest.approx(z - 0.03, abs=1e-3) and cell.guard.nearest_pair()[1] == "rack"
    again = cell.hear(Change("rack", ADD, "/base", at(x, y, z - 0.2, QUARTER), pieces), is_diff=False)
    assert all(again.solids[key] is solid for key, solid in obstacles.solids.items())


def test_a_plane_stops_the_arm():
    cell = Planned()
    z = cell.tool[2, 3]
    cell.hear(box("wall", 0, 0, -1, pieces=(Piece("plane", (0.0, 0.0, -2.0, 2 * (z + 0.95))),)))
    cell.guard.allow(frozenset(frozenset(("wall", link)) for link in ("shoulder", "upper", "fore")))
    cell.run(2.0, cell.twist(DOWN))
    assert cell.tool[2, 3] == pytest.approx(z - 0.03, abs=1e-3)


def test_objects_are_added_moved_appended_to_and_removed():
    cell = Planned(post=Sphere(0.1, (9, 0, 0)))
    octomap = box("<octomap>", pieces=(Piece("compound", (), recipe=Recipe("octomap", (0.1,), blobs=(ONE_CELL,))),))
    single = box("one", pieces=(Piece("sphere", (0.1,), at(2.0)),))
    cell.hear(single, box("two", 3, pieces=(Piece("sphere", (0.1,), at(0, 1)),)), octomap=octomap)
    cell.hear(Change("one", MOVE, "", at(4.0)), Change("two", MOVE, "two", at(2.0)))
    assert cell.places() == {"post": [(9, 0, 0)], "one": [(4, 0, 0)], "two": [(5, 1, 0)], "<octomap>": [(0, 0, 0)]}
    cell.hear(box("two", 5, operation=APPEND), box("one", 6, operation=APPEND), box("new", 7, operation=APPEND))
    places = {"one": [(4, 0, 0), (4, 0, 0), (6, 0, 0)], "two": [(5, 1, 0), (5, 0, 0)], "new": [(7, 0, 0)]}
    assert cell.places().items() >= places.items()
    cell.hear(Change("one", MOVE, "", at(2.0), poses=(at(0, 1), at(0, 2))), box("two", 3), Change("new", REMOVE))
    assert cell.places().items() >= {"one": [(2, 1, 0), (2, 2, 0)], "two": [(3, 0, 0)]}.items()
    assert list(cell.hear(Change("", REMOVE), Change("never there", REMOVE)).shapes) == ["post", "<octomap>"]
    assert list(cell.hear(octomap=Change("<octomap>", REMOVE)).shapes) == ["post"]
    cell.hear(single, octomap=octomap)
    cell.show(mark())
    assert list(cell.hear(box("only", 2), is_diff=False).shapes) == ["post", "cell/0", "only"]


ONE_CELL = blob(octree({(30, 0, 0, 0): True}, False), "u1")


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (box("it", 2, frame="moon"), "unknown frame 'moon'"),
        (box("it", 2, pieces=(Piece("a prism", (1.0,)),)), "a prism is not a box"),
        (box("it", 2, pieces=(Piece("box", (1.0, 1.0)),)), "needs 3 dimensions"),
        (box("it", 2, pieces=(Piece("cone", (1.0, -1.0)),)), "size must be above 0"),
        (box("it", 2, pieces=(Piece("plane", (0.0, 0.0, 0.0, 1.0)),)), "a plane needs a normal"),
        (box("it", np.nan), "position must be finite"),
        (box("it", 2, operation=7), "operation 7"),
        (Change("it", ADD), "no shapes"),
        (Change("it", MOVE), "no such object has come"),
    ],
)
def test_an_object_that_cannot_be_kept_holds_the_arm_until_it_is_removed(bad, cause):
    cell = Planned()
    assert "refused object 'it'" in (refusal := cell.hear(bad).refusal) and cause in refusal
    assert cell.run(0.1, cell.twist()) & Status.UNPROTECTED and not cell.hear(Change("it", REMOVE)).refusal


def test_frames_are_links_objects_subframes_fixed_frames_and_those_of_tf():
    cell = Planned()
    shelf = box("shelf", 2, subframes=(("top", at(0, 0, 1)),))
    frames = {"a": "shelf", "b": "shelf/top", "c": "fixture", "d": "tool0", "e": "camera"}
    objects = [box(name, 0, 1, frame=frame) for name, frame in frames.items()]
    assert "unknown frame 'camera'" in cell.hear(shelf, *objects, frames=[("fixture", "base", at(3.0))]).refusal
    cell.tell("base", "camera", moved(np.eye(4), (4, 0, 0)))
    in_tool, _ = (cell.tool @ (0, 1, 0, 1))[:3], cell.run(0.3, cell.twist())
    found = [cell.places()[name][0] for name in frames]
    assert_allclose(found, [(2, 1, 0), (2, 1, 1), (3, 1, 0), in_tool, (4, 1, 0)], atol=1e-5)


def test_objects_stay_in_the_planning_frame_as_the_base_drives():
    cell = Planned()
    cell.tell("odom", "base", np.eye(4), False)
    cell.hear(box("wall", 2, frame="odom"), box("seen", 3))
    cell.run(0.1)
    cell.tell("odom", "base", moved(np.eye(4), (0.5, 0, 0)), False)
    assert any(cell.scene.lookups.look_again()) and cell.places() == {"wall": [(1.5, 0, 0)], "seen": [(2.5, 0, 0)]}
    assert not any(cell.scene.lookups.look_again())


def test_a_links_name_means_that_link_though_tf_has_it_for_a_cart():
    cell = Planned()
    cell.orders.frames = Frames(cell.robot, "arm/")
    cell.tell("base", "arm/base", moved(np.eye(4), (0, 0, 1)))
    cell.hear(box("wall", 2, frame="base"))
    assert cell.places() == {"wall": [(2, 0, 0)]}


def test_an_object_is_attached_by_its_name_carried_and_left_where_it_is_let_go():
    cell = Planned()
    x, y, z = cell.tool[:3, 3]
    cell.hear(box("part", x, y, z - 0.1), box("table", x, y, z - 0.25))
    held = cell.hear(attached=[Change("part", ADD, link="tool0", touch_links=("fore", "table"))], is_state_diff=False)
    assert held.shapes["part"].link == "tool0"
    assert cell.guard.allowed == {frozenset(("part", "tool0")), frozenset(("part", "fore"))}
    cell.run(2.0, cell.twist(DOWN))
    assert cell.tool[2, 3] == pytest.approx(z - 0.03, abs=1e-3) and set(cell.guard.nearest_pair()) == {"part", "table"}
    for ignored in ({"attached": [Change("part", REMOVE, link="fore")]}, {"is_state_diff": False}):
        assert cell.hear(Change("part", REMOVE), **ignored).shapes["part"].link
    assert not cell.hear(attached=[Change("", REMOVE, link="tool0")]).shapes["part"].link and not cell.guard.allowed
    assert_allclose(cell.places()["part"], [(x, y, z - 0.13)], atol=1e-3)


def test_a_whole_state_replaces_what_is_attached_and_a_difference_adds_to_it():
    cell = Planned()
    first, second = (box(name, 0, 0, 0.2, frame="tool0", link="tool0") for name in "ab")
    cell.hear(attached=[first])
    cell.hear(attached=[second, first._replace(operation=APPEND, pose=at(0, 0, 0.3))], is_diff=False)
    assert cell.places() == {"a": [(0, 0, 0.3)] * 2, "b": [(0, 0, 0.2)]}
    assert list(cell.hear(attached=[second], is_state_diff=False, has_joints=True).shapes) == ["b"]
    assert [shape.link for shape in cell.hear(box("b", 2)).shapes.values()] == ["tool0", ""]
    assert "unknown link 'claw'" in cell.hear(attached=[first._replace(link="claw")]).refusal
    assert cell.hear(is_diff=False, is_state_diff=False) == ({}, {}, "")
    assert "no such object" in cell.hear(attached=[Change("a", ADD, link="tool0")]).refusal


def test_the_matrix_allows_what_it_says_among_links_and_its_own_objects():
    cell = Planned(post=Sphere(0.1, (9, 0, 0)))
    cell.show(mark())

    def allowed(*objects, **more):
        cell.hear(*objects, **more)
        return {" ".join(sorted(pair)) for pair in cell.guard.allowed}

    places = {"fore": 0, "a": 1, "post": 2, "cell/0": 3, "upper": 4}
    matrix = ContactMatrix(places, ("11110", "10000", "10000", "10000", "11000"), {})
    assert allowed(box("a", 2), box("b", 3), box("floor", 4), matrix=matrix) == {"a fore"} == allowed()
    assert not allowed(Change("a", REMOVE), box("a", 2))
    generous = matrix._replace(defaults={"upper": True, "b": False})
    links = [link for link in cell.robot.model.description.links if link not in ("upper", "fore")]
    expected = {"a fore", *(" ".join(sorted((link, "upper"))) for link in links)}
    assert allowed(matrix=generous) == expected | {"floor upper"}
    cell.servo.configure(floor=-1.0)
    assert allowed() == expected and not allowed(is_diff=False)


def test_a_robot_that_moveit_makes_larger_than_the_clearance_covers_is_refused():
    cell = Planned()
    assert not cell.hear(paddings=[("fore", 0.02), ("claw", 1.0)], scales=[("fore", 1.0)]).refusal
    assert "pads link 'fore' by 0.03 m. Raise clearance" in cell.hear(paddings=[("fore", 0.03)]).refusal
    cell.servo.configure(clearance=0.03)
    assert not cell.show().refusal and "scales link 'fore' by 1.1" in cell.hear(scales=[("fore", 1.1)]).refusal


def test_moveits_own_differences_are_not_taken_for_the_whole_scene():
    cell, monitored = Planned(), {"model": "arm", "paddings": [("fore", 0.0)], "scales": [("fore", 1.0)]}
    assert "Send the whole planning scene" in cell.hear(**monitored).refusal
    assert not cell.hear(is_diff=False).refusal and not cell.hear(**monitored).refusal


def test_late_messages_give_the_world_that_they_would_have_given_in_order():
    cell, messages = Planned(), [[box("old", 2)], [box("a", 2), box("b", 3)], [Change("a", MOVE, "a", at(2.0))]]
    for round_, order in enumerate(itertools.permutations(range(3))):
        for number in order:
            cell.hear(*messages[number], is_diff=number != 1, sent=3 * round_ + number)
        assert cell.places() == {"a": [(4, 0, 0)], "b": [(3, 0, 0)]}


def test_a_saved_world_is_not_changed_again_by_the_messages_that_made_it():
    cell, heir, step = Planned(), Planned(), Change("a", MOVE, "a", at(1.0))
    cell.hear(box("a", 2), matrix=ContactMatrix({}, (), {"a": True}), sent=1)
    cell.hear(step, sent=2)
    saved = from_plain(json.loads(json.dumps(to_plain(cell.scene.moveit.world, set()))), None)
    heir.hear(step, sent=2)
    heir.hear(step, sent=3)
    list(heir.scene.moveit.hear(saved, saved.sent, True, heir.now))
    assert not heir.hear(box("a", 2), sent=1).refusal and heir.places() == {"a": [(4, 0, 0)]} and heir.guard.allowed
