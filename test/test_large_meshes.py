"""A link's mesh may be as fine as its maker drew it."""

import numpy as np
import pytest

from benchmarks.meshes import ring
from ros_dls_ik.model.pieces import Piece
from ros_dls_ik.model.shapes import Shape
from ros_dls_ik.model.solids import outline

MESH = Shape("link", "mesh", (1.0, 1.0, 1.0), np.eye(4))
BALL = ring(50_000, 0.0, 0.05)
TURNS = np.exp(2j * np.pi * np.arange(12_000) / 12_000)
RIM = 0.05 * np.c_[TURNS.real, TURNS.imag, np.zeros(len(TURNS))]
FORMS = {
    "ball": BALL,
    "long egg, off its origin": BALL * (9.0, 1.0, 0.3) + (0.5, -0.2, 0.1),
    "flat ball": BALL * (1.0, 1.0, 0.0) + 1e-3 * np.roll(BALL, 1, axis=2) * (1.0, 1.0, 0.0),
    "ball with a needle": np.r_[BALL, [[(0.0, 0.0, 0.0), (0.0, 1e-4, 0.0), (0.2, 0.1, 0.0)]]],
    "cylinder": np.r_[RIM, RIM + np.array([0.0, 0.0, 0.5])].reshape(-1, 3, 3),
}


@pytest.mark.parametrize("name", FORMS)
def test_the_hull_holds_every_point_and_is_hardly_wider(name):
    solid, points = Piece(MESH, FORMS[name]).solid, np.unique(FORMS[name].reshape(-1, 3), axis=0)
    for corners in (solid.form.corners, outline(solid)[0]):
        for way in np.r_[np.eye(3), np.random.default_rng(0).normal(size=(300, 3))]:
            heights = points @ way
            beyond = ((corners + solid.placement[:3, 3]) @ way).max() - heights.max()
            assert -1e-6 < beyond < 0.005 * np.ptp(heights) + 1e-6
    assert name == "cylinder" or len(solid.form.corners) < 2100


def test_two_fine_balls_are_cut_apart_and_lose_no_triangle():
    halves = Piece(MESH, np.concatenate([BALL, BALL + np.array([0.0, 0.3, 0.0])])).halves
    assert [half.solid.radius for half in halves] == pytest.approx([0.05, 0.05], abs=3e-3)
    assert [half.surface.num_tris for half in halves] == [len(BALL)] * 2
