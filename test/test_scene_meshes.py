"""Meshes and lists as markers, without ROS: what they mean, and what stands while the worker makes them."""

import itertools
import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import cKDTree
from test_scene import Cell, mark
from test_unprotected import DOWN
from test_urdf_content import COLLADA

from ros_dls_ik import Status
from ros_dls_ik.control.index import index_of
from ros_dls_ik.control.scene import builds
from ros_dls_ik.control.scene.looks import lists_of
from ros_dls_ik.control.scene.marks import CUBE_LIST, DELETE, DELETEALL, MESH_RESOURCE, POINTS, TRIANGLE_LIST
from ros_dls_ik.control.scene.recipes import Recipe, take_blob

SQUARE = np.array([[(-1, -1, 0), (1, -1, 0), (1, 1, 0)], [(-1, -1, 0), (1, 1, 0), (-1, 1, 0)]], float)


def outcome(work):
    """What a generator returns."""
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value


def blob(values, dtype="<f8"):
    data = np.asarray(values, dtype).tobytes()
    return outcome(take_blob(data, 0, len(data), dtype))


def write_stl(path, triangles):
    loops = ("".join(f"vertex {x} {y} {z}\n" for x, y, z in corners) for corners in triangles)
    facets = "".join(f"facet normal 0 0 1\nouter loop\n{loop}endloop\nendfacet\n" for loop in loops)
    path.write_text(f"solid\n{facets}endsolid\n")
    return path


def items_of(shape):
    """In its link, or in the base."""
    return (shape.index.items + shape.index.centre) @ shape.shape_in_link[:3, :3].T + shape.shape_in_link[:3, 3]


def mesh(uri, size=(1.0, 1.0, 1.0), **more):
    return mark(kind=MESH_RESOURCE, size=size, content=Recipe("file", size, uri), **more)


def cloud(z, size=(0.02, 0.02), **more):
    return mark(kind=POINTS, content=Recipe("balls", size, blobs=(blob([(0, 0, z), (0.1, 0, z)]),)), **more)


def heights(obstacles):
    return {name: round(items_of(shape)[0, 0, 2]) for name, shape in obstacles.shapes.items() if shape.index}


def test_the_arm_holds_for_a_new_mesh_and_then_keeps_clear_of_it_and_it_is_read_once(tmp_path):
    cell, uri = Cell(), write_stl(tmp_path / "a sheet.stl", SQUARE).as_uri()
    x, y, z = cell.tool[:3, 3]
    cell.show(mesh(uri, (0.1, 0.1, 0.1), at=(x, y, z - 0.2)))
    assert cell.run(0.1, cell.twist(DOWN)) & Status.UNPROTECTED and "until the worker has read 'cell/0'" in cell.log
    index = cell.work().shapes["cell/0"].index
    cell.show(mark("", action=DELETEALL))
    again = cell.show(mesh(uri, (0.1, 0.1, 0.1), at=(x, y, z - 0.05)), mesh(uri, (0.1, 0.1, 0.1), number=1))
    assert not (cell.jobs or again.refusal) and all(shape.index is index for shape in again.shapes.values())
    cell.run(2.0, cell.twist(DOWN))
    assert cell.tool[2, 3] == pytest.approx(z - 0.03, abs=1e-3)

    cell.show(mark("", action=DELETEALL))
    cell.run(1.5)
    write_stl(tmp_path / "a sheet.stl", SQUARE[:1])
    cell.show(mesh(uri, (0.1, 0.1, 0.1)))
    assert len(cell.work().shapes["cell/0"].index.items) == 1


def test_a_collada_mesh_has_its_unit_times_the_markers_scale(tmp_path):
    (tmp_path / "part.dae").write_text(COLLADA.format(asset='<unit meter="0.001"/><up_axis>Y_UP</up_axis>'))
    cell = Cell()
    cell.show(mesh((tmp_path / "part.dae").as_uri(), (1.0, 1.0, 2.0)))
    assert_allclose(np.ptp(items_of(cell.work().shapes["cell/0"]), axis=(0, 1)), (0.1, 0.2, 0.6), rtol=1e-6)


def test_a_locked_mesh_is_carried(tmp_path):
    cell, uri = Cell(), write_stl(tmp_path / "tray.stl", SQUARE).as_uri()
    x, y, z = cell.tool[:3, 3]
    table = mark("table", at=(x, y, z - 0.2), size=(0.3, 0.3, 0.1))
    cell.show(table, mesh(uri, (0.05, 0.05, 1.0), frame="tool0", at=(0, 0, 0.1), is_locked=True))
    cell.work()
    cell.run(2.0, cell.twist(DOWN))
    assert cell.tool[2, 3] == pytest.approx(z - 0.03, abs=1e-3)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (mesh("http://localhost/a.stl"), "must begin with package:// or file://"),
        (mesh("package://nowhere/a.stl"), "not found; for a package to be found"),
        (mesh("file:///nowhere/a.stl", (1.0, 0.0, 1.0)), "scale must be finite and not 0"),
        (mesh("file:///nowhere/a.stl", (1.0, math.nan, 1.0)), "scale must be finite and not 0"),
        (cloud(math.nan), "points must be finite"),
        (cloud(0.0, (0.0, 0.0)), "size must be above 0"),
        (cloud(0.0, (0.1, math.nan)), "size must be above 0"),
        (mark(kind=CUBE_LIST, content=Recipe("cubes", (1.0, 1.0, 0.0), blobs=(blob([0, 0, 0]),))), "size must be"),
        (mark(kind=MESH_RESOURCE, content=Recipe("embedded", (1.0,) * 3, "a.stl", (blob([1]),))), "'a.stl' is unread"),
    ],
)
def test_a_bad_mesh_or_list_is_refused_with_its_cause(bad, cause):
    cell = Cell()
    cell.show(bad)
    assert "refused marker 'cell/0'" in (refusal := cell.work().refusal) and cause in refusal
    assert not cell.show(mark(action=DELETE)).refusal


def test_all_compounds_together_have_a_limit(monkeypatch):
    monkeypatch.setattr(builds, "_MOST_ITEMS", 3)
    cell = Cell()
    cell.show(cloud(1), cloud(2, number=1))
    assert "'cell/1': 3 points and triangles are the most" in cell.work().refusal


@pytest.mark.parametrize("style", ["one name", "new names", "cleared first"])
def test_a_stream_that_outruns_the_worker_always_has_a_list_in_force_and_never_holds_the_arm(style):
    cell, seen, waits = Cell(), [], []
    cell.show(cloud(0))
    cell.work()
    for step in range(1, 13):
        cell.run(0.03)
        if style == "cleared first":
            cell.show(mark("", action=DELETEALL))
        shown = cell.show(mark("", action=DELETEALL), cloud(step, number=step * (style == "new names")), mark("box"))
        assert not shown.refusal and len(cell.jobs) == 1 and len(heights(shown)) == 1 and "box/0" in shown.solids
        seen += heights(cell.work() if step % 3 == 0 else shown).values()
        waits.append(cell.now - cell.scene.readiness.owed_since)
    assert seen == [0, 0, 1, 1, 1, 3, 3, 3, 6, 6, 6, 9] and max(waits) == pytest.approx(0.12)
    assert [*heights(cell.work()).values()] == [12] and cell.scene.readiness.owed_since == math.inf


def test_a_stream_of_bad_lists_is_refused_though_each_is_replaced_before_it_is_read():
    cell = Cell()
    cell.show(mark(kind=POINTS))
    assert not cell.show(cloud(1e6)).refusal and not cell.show(cloud(2e6)).refusal
    assert "points must be finite" in cell.work().refusal and "points must be finite" in cell.show(cloud(3e6)).refusal


def test_an_empty_list_is_nothing_whatever_its_scale():
    cell = Cell()
    cell.show(cloud(1))
    assert cell.work().solids and cell.show(mark(kind=TRIANGLE_LIST, size=(0, 0, 0)))[1:] == ({}, "")


def test_no_more_is_carried_than_can_be_laid_out():
    cell = Cell()
    list(cell.scene.marks.hear([mark(number=n, frame="tool0", is_locked=True) for n in range(201)], 1, False))
    list(cell.scene.place(0.0))
    assert "'cell/200': 200 shapes are the most that can be carried" in cell.scene.obstacles.refusal


def test_thinned_lists_hold_what_they_stand_for_and_a_thinned_mesh_keeps_its_form():
    points = np.random.default_rng(0).uniform(-1, 1, (5000, 1, 3)) * (1, 1, 0.01)
    ((_, scale, balls),) = lists_of(index_of(points, 0.01), 500)
    assert 100 < len(balls) <= 500 and cKDTree(balls[:, 0]).query(points[:, 0])[0].max() + 0.01 <= 0.5 * scale[0]

    boxes = np.r_[points + np.array([[-0.01], [0.01]]), [[(5, 5, 5), (6, 6, 6)]]]
    (_, side, cubes), (_, large, centre) = lists_of(index_of(boxes), 500)
    assert len(cubes) <= 500 and cKDTree(cubes[:, 0]).query(points[:, 0], p=np.inf)[0].max() + 0.01 <= 0.501 * side[0]
    assert_allclose([large, *centre[0]], [(1, 1, 1), (5.5, 5.5, 5.5)])

    tiles = np.concatenate([np.add(SQUARE, (2 * x, 2 * y, 0)) for x, y in itertools.product(range(50), repeat=2)])
    ((_, _, triangles),) = lists_of(index_of(tiles), 500)
    area = 0.5 * np.abs(np.cross(*(triangles[:, 1:] - triangles[:, :1]).transpose(1, 0, 2))).sum()
    assert len(triangles) <= 500 and area == pytest.approx(100**2, rel=0.25)
