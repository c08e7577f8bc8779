"""`solve_ik` on TRAC-IK's protocol: 10,000 reachable poses, a mid-range seed, and a tolerance of 1e-5 on each axis.

The arms are the Panda, the UR5 and the iiwa 14. `arm_hand`, and an iiwa 7 with an Allegro hand, get 1,000 reachable
sets of fingertip positions, to 0.1 mm. Each answer is checked by forward kinematics, and for the arms against the joint
limits too. "False" counts wrong claims of convergence.

`ik_LM` is the C++ solver of Robotics Toolbox, on the same chains, poses and seed. It has the settings that solve the
most: `k=0.1`, `tol=5e-11` and joint limits.
"""

import time

import numpy as np

from benchmarks.loop import angle_between
from benchmarks.robots import corpus_robot, panda
from benchmarks.table import print_table
from ros_dls_ik import Robot, solve_ik


def _is_solution(robot: Robot, q: np.ndarray, target: np.ndarray) -> bool:
    pose, limits = robot.pose(q), robot.limits
    inside = np.all((limits.lower - 1e-12 <= q) & (q <= limits.upper + 1e-12))
    return bool(inside and np.abs(pose - target)[:3, 3].max() <= 1e-5 and angle_between(pose, target) <= 1.74e-5)


def _toolbox_solver(robot: Robot):
    import roboticstoolbox as rtb

    chain, kinematics = rtb.ETS(), robot.model.kinematics
    for node in kinematics.nodes[1 : kinematics.chain_nodes]:
        limits = [robot.limits.lower[node.source], robot.limits.upper[node.source]]
        chain = chain * rtb.ET.SE3(node.node_in_parent) * rtb.ET.Rz(qlim=limits, jindex=node.source)
    chain = chain * rtb.ET.SE3(kinematics.attachments[robot.tips[0]][1])
    return lambda target, seed: chain.ik_LM(target, q0=seed, k=0.1, tol=5e-11, joint_limits=True)


def poses(robot: Robot, runs: int, seed: int = 0, with_toolbox: bool = False) -> dict[str, float]:
    random, (low, high) = np.random.default_rng(seed), robot.model.span
    middle, toolbox = 0.5 * (low + high), _toolbox_solver(robot) if with_toolbox else None
    solve_ik(robot, robot.pose(middle))
    rows = []
    for q in random.uniform(low, high, (runs, len(middle))):
        target, started = robot.pose(q), time.perf_counter()
        ours = solve_ik(robot, target, middle)
        between = time.perf_counter()
        theirs = toolbox(target, middle) if toolbox else None
        times = (between - started, time.perf_counter() - between)
        solved = _is_solution(robot, ours.q, target)
        peer_solved = theirs is not None and _is_solution(
            robot, theirs.q if hasattr(theirs, "q") else theirs[0], target
        )
        rows.append(
            (
                ours.converged and solved,
                ours.converged and not solved,
                solved and times[0] < 5e-3,
                peer_solved,
                *times,
            )
        )
    solved, false, in_time, peer, ours_time, peer_time = np.mean(rows, axis=0)
    figures = {
        "solved %": 100 * solved,
        "in 5 ms %": 100 * in_time,
        "false": false * runs,
        "mean us": 1e6 * ours_time,
    }
    return figures | ({"ik_LM solved %": 100 * peer, "ik_LM mean us": 1e6 * peer_time} if toolbox else {})


def fingertips(robot: Robot, runs: int, seed: int = 0) -> dict[str, float]:
    random, rows = np.random.default_rng(seed), []
    for q in random.uniform(robot.limits.lower, robot.limits.upper, (runs, len(robot.joint_names))):
        targets, started = {tip: robot.pose(q, tip)[:3, 3] for tip in robot.tips}, time.perf_counter()
        result = solve_ik(robot, targets, position_tolerance=1e-4)
        elapsed = time.perf_counter() - started
        near = all(np.linalg.norm(robot.pose(result.q, tip)[:3, 3] - targets[tip]) <= 1e-4 for tip in robot.tips)
        rows.append((result.converged and near, result.converged and not near, elapsed))
    solved, false, mean_time = np.mean(rows, axis=0)
    return {"solved %": 100 * solved, "false": false * runs, "mean us": 1e6 * mean_time}


def main() -> None:
    arms = {"Panda": panda(), "UR5": corpus_robot("ur5.urdf"), "iiwa 14": corpus_robot("iiwa14_spheres.urdf")}
    hands = {"arm_hand": Robot.load("arm_hand"), "iiwa 7 + Allegro": corpus_robot("iiwa7_allegro.urdf")}
    columns = {name: poses(robot, 10_000, with_toolbox=True) for name, robot in arms.items()}
    print_table(columns | {name: fingertips(robot, 1000) for name, robot in hands.items()})
