"""The kernel's numerics against independent references, and the seams that tasks and constraints plug into."""

import functools
import itertools

import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

from ros_dls_ik import DlsError, Robot, Servo, Status
from ros_dls_ik.control.setup import sizes_of
from ros_dls_ik.kernel.arm import Arm
from ros_dls_ik.kernel.maths.inequalities import Inequalities, add_row, clear
from ros_dls_ik.kernel.maths.projection import Projection, project
from ros_dls_ik.kernel.runtime import compiler
from ros_dls_ik.kernel.runtime.struct import PerJoint, Struct, struct
from ros_dls_ik.kernel.solve.curvature import CurvatureScratch, write_hessian
from ros_dls_ik.kernel.solve.problem import Problem


@struct
class Vectors(Struct):
    velocity: PerJoint
    other: PerJoint


@functools.cache
def compiled(function):
    return compiler.compiled([function])[0]


def run_project(qp: Projection, rows: Inequalities, vectors: Vectors) -> None:
    project(qp, rows, vectors.velocity, vectors.other)


def run_hessian(problem: Problem, work: CurvatureScratch) -> None:
    write_hessian(work.hessian, problem, problem.levels[0], work.lost, work.wrench)


def run_add_rows(rows: Inequalities, vectors: Vectors, count: int) -> None:
    clear(rows)
    for _ in range(count):
        add_row(rows, vectors.other, 0.0, 16)


def read_tip(arm: Arm, index: int) -> int:
    return arm.tips[index].node


def read_pose(arm: Arm, row: int, column: int) -> float:
    return arm.tips[0].pose[row, column]


def reference_minimum(cost, free, normals, bounds):
    """By trying every set of active rows: the one whose solution is feasible, with no negative multiplier."""
    for active in (list(a) for size in range(len(free) + 1) for a in itertools.combinations(range(len(bounds)), size)):
        response = np.linalg.solve(cost, normals[active].T)
        gram = normals[active] @ response
        if active and np.linalg.cond(gram) > 1e12:
            continue
        forces = np.linalg.solve(gram, normals[active] @ free - bounds[active])
        velocity = free - response @ forces
        if (forces >= -1e-9).all() and (normals @ velocity <= bounds + 1e-9).all():
            return velocity, len(active)
    raise AssertionError("the problem has no solution")


def test_the_qp_finds_the_reference_solvers_minimum():
    random, active_counts = np.random.default_rng(0), set()
    for _ in range(150):
        joints, count = int(random.integers(2, 6)), int(random.integers(1, 10))
        size, sizes = int(random.integers(0, joints + 1)), {"joints": joints, "rows": joints, "inequalities": count}
        qp, rows, vectors = Projection(**sizes), Inequalities(**sizes), Vectors(**sizes)
        basis, root = np.linalg.qr(random.normal(size=(joints, joints)))[0][:size], random.normal(size=(size, size))
        task_cost = root @ root.T + 0.01 * np.eye(size)
        factor = np.linalg.cholesky(task_cost)
        qp.basis[:size], qp.factor[:size, :size] = basis, factor + np.diag(1 / factor.diagonal() - factor.diagonal())
        qp.size, qp.null_cost, qp.freedom[:] = size, 10 ** random.uniform(-3, 0), random.uniform(0.3, 3, joints)
        qp.relief[:] = random.normal(size=joints) * random.integers(2)
        scaled = basis.T @ np.linalg.inv(task_cost) @ basis + (np.eye(joints) - basis.T @ basis) / qp.null_cost
        cost = np.linalg.inv(qp.freedom[:, None] * scaled * qp.freedom + np.outer(qp.relief, qp.relief))

        rows.count, rows.joint[:] = count, random.integers(-joints, joints, count).clip(-1)
        rows.sign[:] = random.choice([-1, 1], count)
        rows.normal[:], rows.bound[:] = random.normal(size=(count, joints)), random.uniform(0.0, 0.5, count)
        normals = np.where(rows.joint[:, None] < 0, rows.normal, rows.sign[:, None] * np.eye(joints)[rows.joint])
        vectors.velocity[:] = free = random.normal(size=joints)
        compiled(run_project)(qp, rows, vectors)
        expected, active = reference_minimum(cost, free, normals, rows.bound)
        assert_allclose(vectors.velocity, expected, atol=1e-6)
        active_counts.add(active)
    assert active_counts >= {0, 1, 2, 3, 4}


@pytest.mark.parametrize("turn", [(0, 0, 0), (0.3, -1.0, 0.5)])
@pytest.mark.parametrize("name", ["panda", "dual_arm", "finger"])
def test_the_hessian_is_that_of_finite_differences_in_the_tasks_own_frame(name, turn):
    robot = Robot.load("arm_hand", tip=["thumb_tip", "index_tip"]) if name == "finger" else Robot.load(name)
    random, axes = np.random.default_rng(0), pin.exp3(np.array(turn, dtype=float))
    servo, q = Servo(robot, priority="equal", axes=["x y z rx ry rz"]), random.uniform(*robot.model.span)
    for tip in robot.tips:
        servo.command_pose(robot.pose(q, tip), tip)
    servo.step(q)
    problem, work = servo.core.arm.problem, CurvatureScratch(**sizes_of(robot))
    work.lost[:] = random.normal(size=len(work.lost))
    for task in problem.tasks:
        task.curvature.axes[:3, :3] = axes
    compiled(run_hessian)(problem, work)

    def gained(step):
        total = 0.0
        for tip, task, along in zip(robot.tips, problem.tasks, work.lost.reshape(-1, 6), strict=True):
            after, before = robot.pose(q + step, tip), robot.pose(q, tip)
            shift, turned = (after - before)[:3, 3], pin.log3(after[:3, :3] @ before[:3, :3].T)
            total += (task.weight * along) @ np.r_[axes.T @ shift, axes.T @ turned]
        return total

    steps = 1e-3 * np.eye(len(q))
    differences = [[gained(a + b) - gained(a - b) - gained(b - a) + gained(-a - b) for a in steps] for b in steps]
    assert_allclose(work.hessian, np.array(differences) / 4e-6, atol=1e-5)


def test_a_constraint_whose_rows_do_not_fit_stops_the_arm():
    rows, vectors = Inequalities(joints=2, inequalities=3), Vectors(joints=2)
    for count, flags in ((3, 0), (4, Status.COLLISION)):
        compiled(run_add_rows)(rows, vectors, count)
        assert (rows.count, rows.stop_flags) == (3, flags)


def test_the_bounds_checked_run_does_check_bounds():
    import numba

    if not numba.config.BOUNDSCHECK:
        pytest.skip("only with NUMBA_BOUNDSCHECK=1")
    arm = Servo(Robot.load("2r")).core.arm
    arm.tips[0].pose[0, 3] = 0.5
    with pytest.raises(IndexError):
        compiled(read_tip)(arm, 1)
    assert compiled(read_pose)(arm, 0, 3) == 0.5
    for outside in ((4, 0), (0, 4), (1, -1)):
        with pytest.raises(IndexError):
            compiled(read_pose)(arm, *outside)


@pytest.mark.parametrize("link", ["panda_link3", "panda_leftfinger"])
def test_a_compiled_tree_that_differs_from_pinocchios_is_refused(link):
    robot = Robot.load("panda")
    kinematics = robot.model.kinematics
    kinematics.nodes[kinematics.attachments[link][0]].node_in_parent[0, 3] += 1e-6
    with pytest.raises(DlsError, match=f"differ from Pinocchio's by .* at link '{link}'"):
        Servo(robot)
