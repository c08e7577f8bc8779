"""The quick ways through a step give what the plain ones do."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.loop import moved
from benchmarks.robots import READY, panda, snake
from ros_dls_ik import DlsError, Servo, Status
from ros_dls_ik.kernel.maths.svd import Svd, decompose
from ros_dls_ik.kernel.runtime.compiler import compiled

pytestmark = pytest.mark.both


def run_decompose(svd: Svd) -> None:
    decompose(svd, len(svd.matrix))


@functools.cache
def compiled_decompose():
    return compiled([run_decompose])[0]


@pytest.mark.parametrize(("rows", "joints"), [(6, 7), (6, 2), (24, 5), (30, 30), (26, 60)])
def test_a_warm_svd_is_numpys_through_drifts_jumps_and_changes_of_rank(rows, joints):
    random, svd = np.random.default_rng(0), Svd(rows=rows, joints=joints)
    for _ in range(60):
        rank = int(random.integers(0, min(rows, joints) + 1))
        left = random.normal(size=(rows, rank)) * (random.random((rows, 1)) < 0.9)
        matrix = left * 10 ** random.uniform(-4, 0, rank) @ random.normal(size=(rank, joints))
        svd.dependent = rows - min(rank + int(random.integers(2)), rows)
        for drift in (0.0, 0.0, 1e-6, 1e-3, 0.1):
            svd.matrix[...] = matrix = matrix @ (np.eye(joints) + drift * random.normal(size=(joints, joints)))
            compiled_decompose()(svd)
            expected, used = np.linalg.svd(matrix, compute_uv=False), svd.sigma > 1e-9
            assert_allclose(svd.sigma[: len(expected)], expected, rtol=1e-9, atol=1e-12)
            assert_allclose(svd.left.T * svd.sigma @ svd.right, matrix, atol=1e-12)
            for basis in (svd.left[used], svd.right[used]):
                assert_allclose(basis @ basis.T, np.eye(used.sum()), atol=1e-10 if rows == 6 else 1e-6)


def test_tips_with_more_rows_than_joints_all_reach_their_targets():
    robot = snake(20, 10)
    servo, q, goal = Servo(robot, 0.004), robot.home, robot.home + 0.05 * np.cos(np.arange(20))
    for tip in robot.tips:
        servo.command_pose(robot.pose(goal, tip), tip)
    for _ in range(500):
        q = q + (out := servo.step(q)).velocity * servo.period
    assert out.status & Status.REACHED
    assert all(np.abs(robot.pose(q, tip) - robot.pose(goal, tip)).max() < 1e-3 for tip in robot.tips)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


FORMS = {
    "by columns": np.asfortranarray,
    "with gaps": lambda array: np.repeat(array, 2, -1)[..., ::2],
    "backwards": lambda array: array[::-1].copy()[::-1],
    "unaligned": unaligned,
    "swapped bytes": lambda array: array.astype(array.dtype.newbyteorder()),
    "list": np.ndarray.tolist,
}


@pytest.mark.parametrize("form", FORMS)
def test_numbers_mean_the_same_however_they_lie_in_memory(form):
    def drive(convert):
        servo, q = Servo(panda(), 0.01), np.array(READY)
        for command, values in (
            (servo.command_twist, np.array([0.1, 0.0, -0.05, 0.0, 0.2, 0.1])),
            (servo.command_pose, moved(panda().pose(READY), (0.0, 0.1, 0.05, 0.3, 0.0, 0.0))),
        ):
            command(convert(values))
            for _ in range(20):
                q = q + servo.step(convert(q)).velocity * servo.period
        return q

    assert np.abs(drive(np.copy) - READY).max() > 0.01
    assert_allclose(drive(FORMS[form]), drive(np.copy), atol=1e-12)


@pytest.mark.parametrize("bad", [np.zeros(5), np.zeros(16), np.zeros((7, 1)), np.zeros((4, 3)), np.array(0.0), None])
def test_an_array_of_another_shape_is_not_read(bad):
    servo = Servo(panda())
    for command in (servo.command_twist, servo.command_pose):
        with pytest.raises(DlsError):
            command(bad)
    assert servo.step(bad).status & Status.BAD_INPUT
