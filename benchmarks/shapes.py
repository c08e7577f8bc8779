"""Shapes may only hold the arm back: they must not speed it up, move it unasked, or disturb it in free space.

Runs take turns through periods of 1 to 20 ms and through the library's and the node's settings (see `laws`). The robots
are the Panda, and the UR5e with its maker's meshes, with and without its SRDF. Each scenario has a table.

- Restraint, 100 runs, also on the SO-101: four random twists or poses among three obstacles that are 2 to 60 mm from
  the arm. A third of the runs start at a joint's limit. A twist is too fast if the tip exceeds it by 10% + 1 mm/s, once
  any braking is over. For the SO-101, which has five joints, only the linear speed counts. "Moved unasked" counts
  motion before the first command, or 2.5 s after a stop. "Held back" is by a shape or a joint limit.
- Free, 100 runs: a random twist or nearby pose in free space, for 1 s, with self-collision on and off. The figures are
  how far apart the two tips get, where a radian counts as 0.3 m. Then `solve_ik`, with self-collision, must accept the
  last pose.
- Fold, 200 runs on the ideal plant and 200 on the lagging one: two joint or pose targets in which the arm would touch
  itself, for 2.5 s each. Contacts are judged on the meshes' triangles.
"""

from typing import Any

import numpy as np

from benchmarks.loop import Loop, ideal_plant, lagging_plant, moved, near_home, unit_vector, varied_loop
from benchmarks.referee import SelfReferee
from benchmarks.robots import corpus_robot, panda, vendor_ur5e
from benchmarks.table import print_table
from ros_dls_ik import Box, Capsule, Robot, Servo, Sphere, Status, solve_ik

Figures = dict[str, float]


def _twist(random: np.random.Generator, fastest: float) -> np.ndarray:
    """A translation, a rotation or both, of a size between a fiftieth of `fastest` and that."""
    twist = np.r_[unit_vector(random), unit_vector(random) / 0.3] * np.repeat([(1, 0), (0, 1), (1, 1)], 3, axis=1)
    return twist[random.integers(3)] * fastest * 50.0 ** -random.random()


def _crowd(loop: Loop, random: np.random.Generator) -> None:
    """Three obstacles, each moved toward the hand until it is about 2 to 60 mm from the arm."""
    obstacles, gauge, q = {}, Servo(loop.robot), loop.plant.q
    for name in "abc":
        size, way, gap = random.uniform(0.03, 0.3, 3), unit_vector(random), random.uniform(0.002, 0.06)
        kind, turn, reach = random.integers(3), random.normal(size=3), 0.6
        for _ in range(8):
            pose = moved(np.eye(4), np.r_[loop.robot.pose(q)[:3, 3] + reach * way, turn])
            obstacles[name] = (Box(size, pose), Sphere(size[0], pose), Capsule(size[0] / 3, size[1], pose))[kind]
            gauge.set_obstacles({name: obstacles[name]})
            reach -= min(gauge.step(q).distance - gap, 0.2)
    loop.servo.set_obstacles(obstacles)


def _excess_speed(loop: Loop, stretch: slice, twist: np.ndarray) -> float:
    """The most by which the tip was over 1.1 times the twist + 1 mm/s, unless it was braking."""
    # An arm with under six joints has to turn its tool to move it, so there each part is judged by itself.
    weights = np.repeat([1.0, loop.servo.settings.rotation_weight], 3)
    parts = [slice(0, 6)] if len(loop.plant.q) >= 6 else [slice(0, 3)]
    allowed, excess, every = 1.1 * np.linalg.norm(weights * twist) + 1e-3, -np.inf, max(1, round(0.01 / loop.period))
    for tick in range(stretch.start, stretch.stop, every):
        q, velocity = loop.positions[tick - 1], loop.velocities[tick]
        # Braking: the joints cannot yet have shed the velocity that the previous command left them with.
        limits = loop.robot.limits.acceleration * loop.servo.settings.acceleration_scale
        shed = np.max(np.abs(loop.velocities[stretch.start - 1]) / limits)
        if (tick - stretch.start) * loop.period > 2.0 * shed + 0.02:
            motion = weights * (loop.robot.jacobian(q) @ velocity)
            excess = max(excess, *(np.linalg.norm(motion[part]) - allowed for part in parts))
    return excess


def restraint(robot: Robot, seed: int, runs: int = 100) -> Figures:
    random, excesses, restless, broken, held = np.random.default_rng(seed), [], 0, 0, 0
    for run in range(runs):
        q = near_home(robot, random, 0.8)
        if run % 3 == 0:  # with a joint at its limit, or inside the margin
            joint, inside = random.integers(len(q)), random.uniform(0.0, 0.015)
            q[joint] = (
                robot.model.span[0][joint] + inside if random.random() < 0.5 else robot.model.span[1][joint] - inside
            )
        loop = varied_loop(robot, q, run, self_collision=True)
        _crowd(loop, random)
        loop.run(0.1)
        restless, flags = restless + bool(np.any(loop.velocities)), 0
        for _ in range(4):
            if random.random() < 0.25:
                loop.servo.command_pose(robot.pose(loop.plant.q + random.uniform(-0.2, 0.2, len(q))))
                loop.run(0.5)
            else:
                loop.servo.command_twist(twist := _twist(random, 0.25))
                excesses.append(_excess_speed(loop, loop.run(1.0), twist))
            flags |= loop.out.status
        loop.servo.stop()
        loop.run(2.5)
        restless += bool(np.any(loop.velocities[loop.run(0.1)]))
        broken, held = broken + bool(loop.broken_limits()), held + bool(flags & (Status.COLLISION | Status.JOINT_LIMIT))
    return {
        "twists": len(excesses),
        "runs held back": held,
        "too fast": int(np.sum(np.array(excesses) > 0)),
        "moved unasked": restless,
        "broken": broken,
    }


def free(robot: Robot, seed: int, runs: int = 100, referee: SelfReferee | None = None) -> Figures:
    random, referee = np.random.default_rng(seed), referee or SelfReferee(robot)
    differences, unsolved, broken = [], 0, 0
    for run in range(30 * runs):
        if len(differences) == runs:
            break
        q = near_home(robot, random, 1.0)
        if not referee.is_free_space(q):
            continue
        goal, twist = np.clip(q + random.uniform(-0.15, 0.15, len(q)), *robot.model.span), _twist(random, 0.1)
        loops = [varied_loop(robot, q, run, self_collision=checked) for checked in (False, True)]
        for loop in loops:
            loop.servo.command_twist(twist) if len(differences) % 2 else loop.servo.command_pose(robot.pose(goal))
        loops[0].run(1.0)
        if not all(map(referee.is_free_space, loops[0].positions[:: -len(loops[0].positions) // 6])):
            continue
        loops[1].run(1.0)
        off, on = (loop.poses(every=max(1, round(0.02 / loop.period))) for loop in loops)
        turned = 0.3 * np.linalg.norm((on - off)[:, :3, :3], axis=(1, 2)) / np.sqrt(2.0)
        differences.append(np.hypot(np.linalg.norm((on - off)[:, :3, 3], axis=1), turned).max())
        unsolved += not solve_ik(robot, off[-1], loops[0].plant.q, self_collision=True, restarts=False).converged
        broken += bool(loops[1].broken_limits())
    return {
        "runs": len(differences),
        "over 1 mm apart": int(np.sum(np.array(differences) > 1e-3)),
        "worst mm": 1e3 * max(differences, default=np.nan),
        "refused by solve_ik": unsolved,
        "broken": broken,
    }


def fold(robot: Robot, plant: Any, seed: int, runs: int = 200, referee: SelfReferee | None = None) -> Figures:
    random, referee = np.random.default_rng(seed), referee or SelfReferee(robot)
    done = contacts = held = broken = 0
    for _ in range(30 * runs if len(referee.colliding_postures) else 0):
        if done == runs:
            break
        q = near_home(robot, random, 1.0)
        if referee.touching(q):
            continue
        loop, flags = varied_loop(robot, q, done, plant, self_collision=True), 0
        for goal in random.choice(referee.colliding_postures, 2):
            if random.random() < 0.7:
                loop.servo.command_joint_positions(goal)
            else:
                loop.servo.command_pose(robot.pose(goal))
            for _ in range(10):
                loop.run(0.25)
                flags |= loop.out.status
        path = np.array(loop.positions)
        travel = np.cumsum(np.abs(np.diff(path, axis=0, prepend=path[:1])).max(axis=1))
        looks = np.unique(travel // 0.005, return_index=True)[1]  # every 5 mrad of the fastest joint
        contacts += any(map(referee.touching, path[looks]))
        done, held, broken = done + 1, held + bool(flags & Status.COLLISION), broken + bool(loop.broken_limits())
    return {"runs": done, "runs held back": held, "contacts": contacts, "broken": broken}


def main() -> None:
    robots = {"Panda": panda(), "UR5e": vendor_ur5e(), "UR5e, no SRDF": vendor_ur5e(srdf=False)}
    print_table(
        {name: restraint(robot, 0) for name, robot in (robots | {"SO-101": corpus_robot("so101.urdf")}).items()}
    )
    print_table({name: free(robot, 0) for name, robot in robots.items()})
    plants = {"ideal": ideal_plant, "lagging": lagging_plant}
    print_table(
        {f"{name}, {kind}": fold(robot, plant, 0) for name, robot in robots.items() for kind, plant in plants.items()}
    )
