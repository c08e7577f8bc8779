import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks import position_ik
from benchmarks.loop import moved
from benchmarks.robots import READY, corpus_robot, panda
from ros_dls_ik import DlsError, Robot, Sphere, solve_ik

START = np.radians([30, 60])


@pytest.fixture(scope="module")
def short_arm():
    text = Robot.load("2r").model.description.text
    text = text.replace('<origin xyz="1 0 0" rpy="0 0 0"/>', '<origin xyz="1.1 0 0"/>', 1)
    return Robot.load(text.replace('<origin xyz="1 0 0" rpy="0 0 0"/>', '<origin xyz="0.8 0 0"/>', 1))


def test_a_tip_named_twice_is_refused():
    robot = Robot.load("panda")
    with pytest.raises(DlsError, match="twice"):
        solve_ik(robot, dict.fromkeys([None, "panda_hand_tcp"], robot.pose(robot.home)))


def test_a_position_is_refused_where_only_rotations_are_controlled():
    with pytest.raises(DlsError, match="none of x, y and z"):
        solve_ik(Robot.load("panda"), [9.0, 0.0, 0.0], axes=["rx", "ry", "rz"])


def test_the_textbook_iteration(short_arm):
    def after(steps):
        return solve_ik(short_arm, (1.2, 1, 0), START, damping=0.1, max_iterations=steps, position_tolerance=0)

    errors = [after(steps).residual for steps in range(8)]
    expected = [
        0.42859413669470786,
        0.06437974485591652,
        0.004346499537216966,
        1.7244924615787086e-4,
        6.851748648661794e-6,
    ]
    assert_allclose(errors[:5], expected, rtol=1e-8)
    assert errors[7] / errors[6] == pytest.approx(0.03964744624817245, rel=1e-4)
    assert_allclose(np.degrees(after(4).q), [10.955581395591233, 70.41437500016013], atol=1e-9)
    assert_allclose(np.degrees(after(30).q), [10.955893941341586, 70.41364113006021], atol=1e-9)


@pytest.mark.parametrize(
    "options", [{}, {"restarts": False}, {"damping": 0.3}, {"damping": 0.1, "step_size": 0.1, "max_iterations": 5000}]
)
def test_an_unreachable_target_ends_straight_with_its_true_residual(short_arm, options):
    result = solve_ik(short_arm, (2.2, 0, 0), START, **options)
    assert not result.converged and result.residual == pytest.approx(0.3, abs=1e-9)
    assert_allclose(result.q, 0, atol=1e-4)


@pytest.mark.parametrize("name", ["panda", "ur5.urdf", "iiwa14_spheres.urdf", "kinova_gen3.urdf"])
def test_reachable_poses_are_solved(name):
    figures = position_ik.poses(panda() if name == "panda" else corpus_robot(name), 300, seed=7)
    assert (figures["solved %"], figures["false"]) == (100, 0)


@pytest.mark.parametrize("name", ["arm_hand", "iiwa7_allegro.urdf"])
def test_fingertip_sets_are_solved(name):
    figures = position_ik.fingertips(Robot.load(name) if name == "arm_hand" else corpus_robot(name), 100, seed=7)
    assert figures["solved %"] >= 99 and figures["false"] == 0


def test_without_restarts_it_stays_on_the_seeds_branch(short_arm):
    for side in (1, -1):
        assert np.sign(solve_ik(short_arm, (1.2, 1, 0), side * START, restarts=False).q[1]) == side


def test_budgets_hold_and_the_answer_repeats():
    target = moved(panda().pose(READY), (2, 0, 0))
    first, _, again = (solve_ik(panda(), t, max_iterations=500) for t in (target, panda().pose(READY + 0.2), target))
    assert first.iterations <= 500 and np.array_equal(first.q, again.q) and not first.converged
    assert first.position_error == pytest.approx(np.linalg.norm((panda().pose(first.q) - target)[:3, 3]))
    assert solve_ik(panda(), target, timeout=0, max_iterations=10**9).iterations < 1000


@pytest.mark.parametrize("yaw", [0.0, 2.0])
def test_a_mobile_robot_is_checked_for_collisions_where_its_base_stands(yaw):
    robot = Robot.load("panda", mobile="omni")
    q = np.r_[2.0, 1.0, yaw, robot.home[3:]]
    for shift, is_clear in ((0.0, False), (1.0, True)):
        ball = Sphere(0.05, moved(robot.pose(q), (0, 0, shift)))
        assert solve_ik(robot, robot.pose(q), q, obstacles={"ball": ball}, restarts=False).converged == is_clear


def test_a_solution_outside_the_limits_is_no_solution():
    robot = Robot.load("2r", limits={"joint2": {"min_position": -1.0, "max_position": 1.0}})
    result = solve_ik(robot, robot.pose([0, 2.0]), seed=[0, 2.0])
    assert not result.converged and abs(result.q[1]) <= 1


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        ({"hand": (0, 0, 1)}, {}, "unknown tip 'hand'"),
        ((0, 1), {}, "4x4 matrix or 3 numbers"),
        (np.full((4, 4), np.nan), {}, "finite"),
        (np.diag([2.0, 1, 1, 1]), {}, "rotation"),
        ((0, 0, 1), {"seed": [0]}, "7 numbers"),
        ((0, 0, 1), {"restart": False}, "did you mean 'restarts'"),
    ],
)
def test_bad_input_names_its_cause(target, options, cause):
    with pytest.raises(DlsError, match=cause):
        solve_ik(panda(), target, **options)
