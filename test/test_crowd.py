"""More distances than a tick can measure. Work is judged by counting it, never by the clock."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks import clutter
from benchmarks.crowd import DOWN, floor_of_cubes, least_distance, lift, push
from benchmarks.loop import Loop, broken_limits, ideal_plant, lagging_plant, moved, reported, unit_vector
from benchmarks.referee import CrowdReferee
from benchmarks.robots import READY, panda, vendor_ur5e
from ros_dls_ik import Box, Capsule, Cylinder, Robot, Servo, Sphere, Status
from ros_dls_ik.kernel.guard.shapes.pairs import MOST_MEASURED
from ros_dls_ik.model.collision import collision_model
from ros_dls_ik.model.obstacles import MAX_OBSTACLES
from ros_dls_ik.model.solids import Placed, solid_of

TIP = panda().pose(READY)[:3, 3]
FINGERTIPS = TIP[2] - 0.009


def among(scene, robot=None, plant=ideal_plant, **settings):
    robot = robot or panda()
    run = Loop(lambda robot: reported(Servo(robot, **settings)), robot, robot.home, plant)
    run.servo.set_obstacles(scene)
    return run


def carpet(make, centre, pitch=0.008):
    """196 obstacles in a level square."""
    cells = itertools.product(range(-7, 7), repeat=2)
    return {f"{x} {y}": make(np.add(centre, (pitch * x, pitch * y, 0))) for x, y in cells}


def beads(places, radius):
    bead = '<collision><origin xyz="{} {} {}"/><geometry><sphere radius="{}"/></geometry></collision>'
    return "".join(bead.format(*place, radius) for place in places)


def gantry(carriage, tool, base=""):
    """The carriage slides along x, and the tool on it along z."""
    joint = (
        '<joint name="{0}" type="prismatic"><parent link="{1}"/><child link="{2}"/><axis xyz="{3}"/>'
        '<limit lower="-1" upper="1" velocity="1" acceleration="5" effort="1"/></joint>'
    )
    return Robot.load(
        f'<robot name="r"><link name="base">{base}</link><link name="carriage">{carriage}</link>'
        f'<link name="tool0">{tool}</link>{joint.format("x", "base", "carriage", "1 0 0")}'
        f"{joint.format('z', 'carriage', 'tool0', '0 0 1')}</robot>",
        home=[0.0, 0.0],
    )


@pytest.mark.parametrize(
    ("load", "side", "is_shaken"), [(panda, 0.01, True), (panda, None, False), (vendor_ur5e, 0.03, False)]
)
def test_pushed_into_a_floor_of_cubes_it_keeps_its_clearance(load, side, is_shaken):
    robot, random = load(), np.random.default_rng(5)
    scene, costs = floor_of_cubes(robot, robot.home, side, random), itertools.count(step=0.002)
    servo = reported(Servo(robot, self_collision=True))
    run = push(servo, robot.home, scene, random if is_shaken else None, clock=lambda: next(costs))
    assert len(scene) == 200
    assert 0.018 < least_distance(robot, run) < 0.021 and lift(robot, run) > 0.15
    assert broken_limits(robot, run.positions, run.velocities) == []


@pytest.mark.parametrize("plant", [ideal_plant, lagging_plant])
def test_thrown_about_in_a_cloud_it_touches_nothing(plant):
    random, cloud = np.random.default_rng(2), {}
    for index in range(260):
        pose = moved(np.eye(4), np.r_[TIP + random.uniform(0.15, 0.25) * unit_vector(random), random.normal(size=3)])
        cloud[str(index)] = (Box((0.01, 0.02, 0.03), pose), Sphere(0.003, pose), Capsule(0.002, 0.05, pose))[index % 3]
    cloud = dict(list(itertools.compress(cloud.items(), CrowdReferee(panda(), cloud).distances(READY) > 0.04))[:200])
    run = among(cloud, plant=plant, self_collision=True)
    run.run(0.001)
    for _ in range(6):
        run.servo.command_twist(np.r_[unit_vector(random), 2 * unit_vector(random)])
        run.run(0.4)
    assert 0.015 < CrowdReferee(panda(), cloud).least_distance(np.array(run.positions)) < 0.025
    assert run.broken_limits() == []


def test_it_passes_unmeasured_pairs_only_as_fast_as_it_could_stop_if_they_lay_ahead():
    robot = gantry("", beads([(0, 0.003 * y, 0) for y in range(-16, 16)], 0.005))
    rails = {str(y): Box((2, 0.005, 0.01), (0, 0.005 * y, -0.04)) for y in range(-20, 20)}  # 30 mm under the beads
    run = among(rails, robot)
    run.servo.command_joint_velocities([1, 0])
    speed = np.max(run.velocities[run.run(0.6)])
    assert 0.1 < speed < 0.3 and Status.OVERLOADED in run.out.status
    run.servo.set_obstacles({"table": Box((2, 0.2, 0.01), (0, 0, -0.04))})
    run.run(0.3)
    assert run.out.velocity[0] == pytest.approx(1) and Status.OVERLOADED not in run.out.status


def test_a_crowd_that_it_only_passes_by_does_not_slow_it():
    robot = gantry("", beads([(0, 0.01 * y, 0) for y in range(-4, 4)], 0.005))
    run = among({str(y): Box((2, 0.005, 0.01), (0, 0.005 * y, -0.09)) for y in range(-20, 20)}, robot)
    run.servo.command_joint_velocities([1, 0])
    run.run(0.4)
    assert run.out.velocity[0] == pytest.approx(1) and not run.flags & Status.OVERLOADED


def test_a_crowd_out_of_reach_changes_nothing():
    runs = [among({}), among(carpet(lambda place: Sphere(0.02, place), (0.3, 0, -0.6), 0.05))]
    for run in runs:
        run.servo.command_twist([0.3, 0.3, 0, 0, 0, 1])
        run.run(0.4)
    assert_allclose(runs[0].positions, runs[1].positions, atol=1e-9)


@pytest.mark.parametrize("gap", [0.005, -0.003])
@pytest.mark.parametrize("make", [lambda place: Box((0.01,) * 3, place), lambda place: Sphere(0.005, place)])
def test_started_among_them_it_can_only_leave(make, gap):
    run = among(carpet(make, (*TIP[:2], FINGERTIPS - gap - 0.005)))
    run.servo.command_twist(DOWN)
    assert run.poses(run.run(0.2))[:, 2, 3].min() > TIP[2] - 1e-4
    run.servo.command_twist(-DOWN)
    run.run(0.6)
    assert run.out.distance > 0.04 and not run.out.status & Status.OVERLOADED


def test_pairs_that_take_every_row_do_not_hide_the_one_that_closes():
    """The carriage lies 2 mm over a carpet, so that a hundred pairs are nearer than the tool ever gets to the post."""
    robot = gantry(beads([(0.01 * x, 0, 0) for x in range(-4, 4)], 0.004), beads([(0, 0.5, 0)], 0.01))
    run = among(
        carpet(lambda place: Box((0.008,) * 3, place), (0, 0, -0.01)) | {"post": Sphere(0.01, (0, 0.5, 0.3))}, robot
    )
    run.servo.command_joint_velocities([0, 1])
    run.run(1.5)
    assert np.max(run.positions, axis=0)[1] == pytest.approx(0.26, abs=5e-4)
    assert Status.COLLISION in run.out.status and Status.OVERLOADED not in run.out.status


def test_an_arm_of_many_shapes_stops_in_time():
    robot = gantry("", beads([(0.01 * x, 0.01 * y, 0) for x in range(-4, 4) for y in range(-4, 4)], 0.005))
    run = among(carpet(lambda place: Sphere(0.004, place), (0, 0, -0.3)), robot)
    run.servo.command_joint_velocities([0, -1])
    run.run(2.0)
    assert 0.017 < np.min(run.positions, axis=0)[1] + 0.3 - 0.009 < 0.021
    run.servo.command_joint_velocities([0, 1])
    run.run(0.5)
    assert run.out.distance > 0.1


def test_many_close_pairs_of_its_own_are_kept_apart():
    places = np.array([(0.002 * (i % 4), 0.002 * (i // 4), 0) for i in range(16)])
    robot = gantry(beads([(0, 0.5, 0)], 0.01), beads(np.add(places, (0, 0, 0.2)), 0.004), beads(places, 0.004))
    run = among({}, robot, self_collision=True)
    run.servo.command_joint_velocities([0, -1])
    run.run(1.5)
    assert len(collision_model(robot).self_pairs) == 16**2 > MOST_MEASURED
    assert np.min(run.positions, axis=0)[1] + 0.2 - 0.008 == pytest.approx(0.02, abs=1e-3)


def test_a_crowd_comes_moves_and_goes_while_running():
    def cubes(depth):
        return carpet(lambda place: Box((0.02,) * 3, place), (*TIP[:2], FINGERTIPS - depth - 0.01), 0.02)

    run = among({})
    run.servo.command_twist(DOWN)
    run.run(0.1)
    for scene, depth in ((cubes(0.1), 0.08), (cubes(0.15), 0.13), ({"0 0": cubes(0.2)["0 0"]}, 0.18)):
        run.servo.set_obstacles(scene)
        assert TIP[2] - run.poses(run.run(1.0))[:, 2, 3].min() == pytest.approx(depth, abs=1e-3)


@pytest.mark.parametrize("load", [panda, vendor_ur5e])
def test_coals_distance_is_always_within_the_bounds(load):
    """For every kind of solid, as the arm moves and jumps and the scene changes."""
    robot, random = load(), np.random.default_rng(3)
    model, q, scene = collision_model(robot), robot.home, {}
    servo = reported(Servo(robot, self_collision=True, floor=-0.1))
    for _ in range(4):
        for index in range(0, 60, 3 if scene else 1):
            size, place = random.uniform(0.005, 0.1, 3), robot.pose(q)[:3, 3] + random.uniform(-0.4, 0.4, 3)
            pose = moved(np.eye(4), np.r_[place, random.normal(size=3)])
            kinds = Box(size, pose), Sphere(size[0], pose), Capsule(*size[:2], pose), Cylinder(*size[:2], pose)
            scene[str(index)] = kinds[index % 4]
        servo.set_obstacles(scene)
        q, stride = q + random.normal(size=len(q)) * 0.1, random.normal(size=len(q)) * 0.002
        for _ in range(60):
            out = servo.step(q := q + stride)
        links = [Placed(solid, robot.pose(q, solid.name) @ solid.placement) for solid in model.solids]
        solids = [solid_of(obstacle.shape, name) for name, obstacle in scene.items()]
        pairs = [(links[shape], Placed(solid, solid.placement)) for solid in solids for shape in model.moving]
        exact = np.array([first.measure(second).min_distance for first, second in pairs])
        contacts = servo.core.arm.contacts
        chosen = len(model.self_pairs) + len(model.moving) + np.arange(len(pairs))
        odometers = np.array([group.odometer for group in contacts.groups])[contacts.group_of[chosen]]
        assert (contacts.lower[chosen] - odometers <= exact + 1e-5).all()
        assert (contacts.upper[chosen] + odometers >= exact - 1e-5)[exact > 0].all()
        assert out.distance == pytest.approx(exact.min(), abs=1e-3 + 0.2 * max(-exact.min(), 0.0))


@pytest.mark.parametrize("load", [panda, vendor_ur5e])
def test_one_near_obstacle_is_measured_as_coal_measures_it_also_in_a_shallow_overlap(load):
    robot, random, errors = load(), np.random.default_rng(4), []
    model, servo = collision_model(robot), reported(Servo(robot))
    links = [Placed(solid, robot.pose(robot.home, solid.name) @ solid.placement) for solid in model.solids]
    while len(errors) < 400:
        size, link = random.uniform(0.005, 0.2, 3), links[random.choice(model.moving)]
        turn = random.normal(size=3) * random.integers(2)  # upright ones have faces parallel to the robot's
        pose = moved(np.eye(4), np.r_[link.centre + random.uniform(-0.2, 0.2, 3), turn])
        kinds = Box(size, pose), Sphere(size[0], pose), Capsule(*size[:2], pose), Cylinder(*size[:2], pose)
        solid = solid_of((obstacle := kinds[len(errors) % 4]).shape, "it")
        exact = min(links[shape].measure(Placed(solid, pose)).min_distance for shape in model.moving)
        if -0.005 < exact < 0.04:
            servo.set_obstacles({"it": obstacle})
            errors.append(servo.step(robot.home).distance - exact)
    assert min(errors) > -1e-4 and max(errors) < 1e-5


def test_a_shelf_overloads_no_arm_of_59_spheres():
    for problem in clutter.problems()[1][31:45:3]:  # the thin shelves, which have most obstacles
        _, flags, least = clutter.go(problem, {})
        assert not flags & Status.OVERLOADED and least > 0.5 * clutter.CLEARANCE


def test_the_most_obstacles_are_all_kept_and_the_table_grows_for_them_on_the_way():
    run = among({"first": Sphere(0.01, (5, 0, 0))}, gantry("", beads([(0, 0, 0)], 0.01)))
    run.servo.command_joint_velocities([0.5, 0])
    run.run(0.1)
    far = {str(number): Sphere(0.01, (0, 1 + 0.01 * number, 0)) for number in range(MAX_OBSTACLES - 1)}
    run.servo.set_obstacles(far | {"last": Sphere(0.01, (0.3, 0, 0))})
    run.run(1.5)
    assert run.plant.q[0] == pytest.approx(0.26, abs=1e-3) and run.out.nearest_pair == ("tool0", "last")
