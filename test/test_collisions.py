import itertools
import logging

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.collisions import among_obstacles
from benchmarks.loop import Loop, ideal_plant, lagging_plant, moved
from benchmarks.referee import Referee
from benchmarks.robots import READY, corpus_robot, panda
from benchmarks.turning import six_axes, turning
from ros_dls_ik import Box, Capsule, DlsError, Robot, Servo, Sphere, Status, solve_ik
from ros_dls_ik.control.settings import GENTLE_SETTINGS

TABLE = {"table": Box(size=(0.5, 1.0, 0.2), pose=(0.45, 0, 0.1))}
DOWN = np.array([0, 0, -0.3, 0, 0, 0])


def among(obstacles, plant=ideal_plant, robot=None, **settings):
    robot = robot or panda()
    run = Loop(lambda robot: Servo(robot, **settings), robot, robot.home, plant)
    run.servo.set_obstacles(obstacles)
    return run


def tip(run):
    return run.robot.pose(run.plant.q)[:3, 3]


@pytest.mark.once
@pytest.mark.parametrize("plant", [ideal_plant, lagging_plant])
@pytest.mark.parametrize("name", ["panda", "iiwa14_spheres.urdf"])
@pytest.mark.both
def test_random_commands_among_obstacles_touch_nothing(name, plant):
    figures = among_obstacles(panda() if name == "panda" else corpus_robot(name), plant, runs=5, seed=7)
    assert (figures["runs"], figures["contacts"], figures["broke a joint limit"]) == (5, 0, 0)
    assert figures["runs that met a shape"] >= 3


@pytest.mark.parametrize("plant", [ideal_plant, lagging_plant])
@pytest.mark.both
def test_pushed_onto_a_table_it_stops_quietly_on_its_line_and_lifts_off_at_full_speed(plant):
    run, referee = among(TABLE, plant, self_collision=True), Referee(panda())
    referee.set_obstacles(TABLE)
    start = tip(run)
    run.servo.command_twist(DOWN)
    run.run(2.0)
    assert run.peak_acceleration(run.run(1.0), 1 if plant is ideal_plant else 20) < 0.1
    assert_allclose([referee.distance(run.plant.q), run.out.distance], 0.02, atol=1e-3)
    assert min(map(referee.distance, run.positions[::20])) > 0.018
    assert run.out.nearest_pair[1] == "table" and Status.COLLISION | Status.BLOCKED in run.out.status
    assert_allclose(run.out.residual, DOWN, atol=2e-3)
    assert_allclose(tip(run)[:2], start[:2], atol=1e-3)
    free = Loop(Servo, panda(), run.plant.q, plant)
    for each in (run, free):
        each.servo.command_twist(-DOWN)
        each.run(0.3)
    assert tip(run)[2] == pytest.approx(tip(free)[2], abs=1e-3) and run.broken_limits() == []


def test_alongside_is_not_slowed_and_a_pose_slides_to_above_its_target():
    run = among(TABLE)
    run.servo.command_twist(DOWN)
    run.run(2.0)
    run.servo.command_twist([0, 0.2, 0, 0, 0, 0])
    run.run(0.5)
    assert run.out.achieved[1] == pytest.approx(0.2, rel=0.02)
    run.servo.command_pose(moved(panda().pose(READY), (0.2, -0.2, -0.33)))
    run.run(3.0)
    assert run.peak_acceleration(run.run(0.5)) < 0.5
    assert_allclose(tip(run)[:2], panda().pose(READY)[:2, 3] + (0.2, -0.2), atol=5e-3)
    assert run.out.distance == pytest.approx(0.02, abs=1e-3)


def test_the_elbow_gives_way_and_the_tip_keeps_its_course():
    def elbow(run):
        return panda().pose(run.plant.q, "panda_link4")[:3, 3]

    free = among({})
    run = among({"post": Sphere(0.05, np.add(elbow(free), (0.05, 0.178, 0.02)))})
    for each in (free, run):
        each.servo.command_twist([0, 0.1, 0, 0, 0, 0])
        each.run(3.0)
    assert run.out.status & Status.COLLISION and run.out.distance > 0.0199
    assert elbow(free)[1] - elbow(run)[1] > 0.015
    assert_allclose(tip(run), tip(free), atol=0.015)


def test_started_inside_the_clearance_it_can_only_move_out():
    run = among({})
    run.servo.set_obstacles({"ball": Sphere(0.05, tip(run) - (0, 0, 0.065))})
    run.run(0.001)
    start = run.out.distance
    run.servo.command_twist(DOWN)
    run.run(0.5)
    assert 0 < start < 0.01 and run.out.distance >= start - 1e-6
    run.servo.command_twist(-DOWN)
    run.run(0.3)
    assert run.out.distance > 0.06


@pytest.mark.parametrize(
    "command",
    [
        lambda s: s.command_joint_velocities([0, 2, 0, 0, 0, 0, 0]),
        lambda s: s.command_joint_positions(READY + 2 * np.eye(7)[1]),
    ],
)
def test_joint_commands_stop_above_a_floor(command):
    run = among({}, floor=0.0)
    command(run.servo)
    run.run(3.0)
    assert run.out.status & Status.COLLISION and run.out.nearest_pair[1] == "floor"
    assert run.out.distance == pytest.approx(0.02, abs=2e-3)


def test_obstacles_are_added_moved_and_removed_while_running():
    run, heights = among({}), []
    run.servo.command_twist(DOWN)
    for obstacles in (TABLE, {"table": Box((0.5, 1.0, 0.2), (0.45, 0, 0.0))}, {}):
        run.servo.set_obstacles(obstacles)
        run.run(1.5)
        heights.append(tip(run)[2])
    assert heights[0] - heights[1] == pytest.approx(0.1, abs=1e-3) and heights[2] < 0
    assert run.out.nearest_pair is None


def test_the_other_arm_is_avoided_where_it_is_reported():
    robot, stops = Robot.load("dual_arm", tip="left_tool"), []
    for pan in (-1.5, 0.5):
        run = among({}, robot=robot, self_collision=True)
        run.servo.set_other_joints({"right_shoulder_pan": pan, "right_shoulder_lift": 0.2, "right_elbow": 1.4})
        run.servo.command_twist([0, -0.3, 0, 0, 0, 0])
        run.run(2.0)
        stops.append(tip(run)[1])
    assert stops[1] > stops[0] + 0.02 and run.out.nearest_pair[0].startswith("right_")


def standing_over_a_table(gap):
    """The fingers reach 9 mm past the tip."""
    start = moved(panda().pose(READY), (0.1, 0, 0))
    start[2, 3] = 0.2 + 0.009 + gap
    return solve_ik(panda(), start, seed=READY).q


@pytest.mark.parametrize("plant", [ideal_plant, lagging_plant])
@pytest.mark.parametrize("rise", [0.0, 1e-3, 1e-2])
def test_inside_the_clearance_a_twist_keeps_its_own_speed(plant, rise):
    run = Loop(lambda robot: Servo(robot, **GENTLE_SETTINGS), panda(), standing_over_a_table(0.005), plant)
    run.servo.set_obstacles(TABLE)
    run.servo.command_twist([0.05, 0, rise, 0, 0, 0])
    path = run.poses(run.run(2.0), every=20)[:, :3, 3]
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() / 0.02 < 0.055
    assert path[-1, 0] - path[0, 0] == pytest.approx(0.097, abs=0.004) and run.out.distance > 0.0045


@pytest.mark.parametrize("plant", [ideal_plant, lagging_plant])
@pytest.mark.parametrize("period", [0.001, 0.02])
def test_sliding_to_and_fro_over_a_ball_does_not_wear_the_clearance_down(plant, period):
    ball, referee = {"ball": Sphere(0.15, (0.4, 0, 0.2))}, Referee(panda())
    referee.set_obstacles(ball)
    run = Loop(lambda robot: Servo(robot, period), panda(), READY, plant, period)
    run.servo.set_obstacles(ball)
    for side in (1, -1) * 8:
        run.servo.command_pose(moved(panda().pose(READY), (0.1, 0.08 * side, -0.17)))
        run.run(1.0)
    assert min(map(referee.distance, run.positions[:: round(0.04 / period)])) > 0.015
    assert abs(tip(run)[1]) > 0.05


def test_sliding_to_and_fro_inside_the_clearance_does_not_creep_in():
    run = Loop(lambda robot: Servo(robot, **GENTLE_SETTINGS), panda(), standing_over_a_table(0.005), lagging_plant)
    run.servo.set_obstacles(TABLE)
    for direction in np.tile([(1, 0), (0, 1), (-1, 0), (0, -1)], (8, 1)):
        run.servo.command_twist([*0.2 * direction, 0, 0, 0, 0])
        run.run(0.5)
        assert run.out.distance > 0.0035


def test_an_arm_that_holds_still_inside_the_clearance_says_so():
    for gap, flags in (
        (0.03, Status.IDLE),
        (0.01, Status.IDLE | Status.COLLISION),
        (-0.02, Status.IDLE | Status.COLLISION),
    ):
        servo, q = among(TABLE).servo, standing_over_a_table(gap)
        out = servo.step(q)
        assert out.status == flags and not out.velocity.any()
    servo.command_pose(panda().pose(q))
    assert Status.REACHED | Status.COLLISION in servo.step(q).status


@pytest.mark.parametrize("turn", [1, -1])
def test_a_turret_that_is_mounted_close_above_its_table_turns_freely(turn):
    robot = Robot.load(
        '<robot name="r"><link name="a"/><link name="b"><collision><origin xyz="0.03 0 0.055" rpy="0 3.1416 0"/>'
        '<geometry><cylinder radius="0.05" length="0.1"/></geometry></collision></link><link name="tool0"/>'
        '<joint name="j" type="continuous"><parent link="a"/><child link="b"/><axis xyz="0 0 1"/></joint>'
        '<joint name="m" type="fixed"><parent link="b"/><child link="tool0"/><origin xyz="0.2 0 0"/></joint></robot>'
    )
    table = {"table": Box((1, 1, 0.1), (0.1, 0, -0.05))}
    run = among(table, robot=robot)
    run.servo.command_joint_velocities([turn])
    run.run(2.0)
    assert run.plant.q[0] - robot.home[0] == pytest.approx(1.9 * turn, abs=0.01)
    assert not run.out.status & Status.COLLISION
    assert solve_ik(robot, robot.pose([2.0]), obstacles=table).converged


def test_meshes_become_hulls_and_missing_ones_are_named_once_they_are_needed(tmp_path, caplog):
    (tmp_path / "kit" / "meshes").mkdir(parents=True)
    corners = "".join(f"v {x} {y} {z}\n" for x, y, z in itertools.product((400, 600), (-50, 50), (-50, 50)))
    faces = "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\n"
    (tmp_path / "kit" / "meshes" / "bar.obj").write_text(corners + faces)
    shape = '<link name="{}"><collision><geometry><mesh filename="package://kit/meshes/{}" scale="1e-3 1e-3 1e-3"/>'
    shape += "</geometry></collision></link>"
    (tmp_path / "kit" / "arm.urdf").write_text(
        f'<robot name="r">{shape.format("stand", "gone.stl")}{shape.format("bar", "bar.obj")}'
        '<joint name="j" type="continuous"><parent link="stand"/><child link="bar"/><axis xyz="0 0 1"/></joint></robot>'
    )
    servo = Servo(Robot.load(tmp_path / "kit" / "arm.urdf"))
    servo.set_obstacles({"ball": Sphere(0.1, (1, 0, 0))})
    assert servo.step([0.0]).distance == pytest.approx(0.3, abs=1e-5) and "gone.stl" not in caplog.text
    with caplog.at_level(logging.WARNING, "ros_dls_ik"):
        servo.configure(self_collision=True)
    assert "link 'stand': mesh 'package://kit/meshes/gone.stl' not found" in caplog.text


def test_an_srdf_chooses_the_pairs(tmp_path):
    srdf, q = tmp_path / "robot.srdf", [0.0, 3.1]
    assert Servo(Robot.load("2r"), self_collision=True).step(q).nearest_pair == ("link2", "base_link")
    pairs = itertools.combinations(("base_link", "link1", "link2"), 2)
    srdf.write_text(
        "<robot>" + "".join(f'<disable_collisions link1="{a}" link2="{b}"/>' for a, b in pairs) + "</robot>"
    )
    assert Servo(Robot.load("2r", srdf=srdf), self_collision=True).step(q).nearest_pair is None


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: {"a": Box((1, 1, -1))}, "size"),
        (lambda: {"a": Capsule(0.1, np.nan)}, "finite"),
        (lambda: {"a": Sphere(0.1, np.ones((4, 4)))}, "pose"),
        (lambda: {"a": "box"}, "such as a Box"),
        (lambda: {str(i): Sphere(0.1, (5, i, 0)) for i in range(2001)}, "2000"),
    ],
)
def test_bad_obstacles_are_refused_and_the_others_stay(make, cause):
    run = among(TABLE)
    with pytest.raises(DlsError, match=cause):
        run.servo.set_obstacles(make())
    assert run.servo.step(READY).nearest_pair[1] == "table"


def test_position_ik_rejects_colliding_solutions():
    target, referee = panda().pose(READY), Referee(panda())
    obstacles = {"ball": Sphere(0.05, panda().pose(READY, "panda_link4")[:3, 3] - (0.05, 0, 0))}
    referee.set_obstacles(obstacles)
    result = solve_ik(panda(), target, obstacles=obstacles, self_collision=True)
    assert result.converged and referee.distance(result.q) >= 0.02 > referee.distance(READY)
    assert not solve_ik(panda(), target, obstacles={"ball": Sphere(0.1, target[:3, 3])}).converged


@pytest.mark.parametrize("height", [0.27, 0.30, 0.34])
def test_lowering_the_acceleration_on_the_way_down_keeps_the_clearance(height):
    run = among(TABLE)
    run.servo.command_twist(DOWN * 5 / 3)
    while tip(run)[2] > height:
        run.run(0.002)
    run.servo.configure(acceleration_scale=0.1)
    assert run.poses(run.run(3.0))[:, 2, 3].min() > 0.2 + 0.009 + 0.015  # the fingers reach 9 mm past the tip
    run.servo.command_twist(-DOWN)
    assert run.peak_acceleration(run.run(0.3)) <= 0.1 * 20


def test_a_full_scene_is_replaced_by_another_in_one_call():
    def scene(names, x):
        return {str(name): Sphere(0.1, (x + 0.001 * name, 0, 0.5)) for name in names}

    servo = among(scene(range(200), 1.0)).servo
    servo.set_obstacles(scene(range(150, 350), 0.5))
    for _ in range(30):
        out = servo.step(READY)
    assert out.nearest_pair[1] == "150" and out.distance < 0.25


@pytest.mark.once
@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("make_robot", [panda, six_axes])
def test_a_carried_box_that_turns_fast_keeps_half_the_clearance(make_robot, seed):
    figures = turning(make_robot(), seed, 10)
    assert figures["least distance mm"] > 10 and figures["within 25 mm"] > 0 and not figures["broken"]


@pytest.mark.parametrize("period", [0.004, 0.02])
@pytest.mark.parametrize("jitter", [0.0, 1e-5])
@pytest.mark.parametrize("thickness", [0.001, 0.05])
def test_a_carried_face_that_wipes_over_a_table_keeps_its_clearance_however_often_that_is_sent(
    period, jitter, thickness
):
    robot, random, distances = panda(), np.random.default_rng(0), []
    start, plate = robot.pose(READY), Box((0.2, 0.2, thickness), (0, 0, 0.1), link=robot.tips[0])
    run = Loop(lambda robot: Servo(robot, period), robot, READY, period=period)

    def wipe(time):
        top = start[2, 3] - 0.175 + random.uniform(-jitter, jitter)
        run.servo.set_obstacles({"plate": plate, "table": Box((0.6, 0.8, 0.2), (0.45, 0, top - 0.1))})
        shift = 0.05 * np.sin(2 * time), 0.06 * np.sin(3 * time), -0.1, 0, 0, 0.5 * np.sin(time)
        run.servo.command_pose(moved(start, shift))

    for pose in run.poses(run.run(15.0, wipe, round(0.02 / period)), round(0.1 / period)):
        corners = np.array(list(itertools.product((-0.1, 0.1), (-0.1, 0.1), [0.1 + 0.5 * thickness], [1])))
        distances.append((corners @ pose[2]).min() - (start[2, 3] - 0.175))
    assert 0.017 < min(distances) <= distances[-1] < 0.021


@pytest.mark.parametrize("period", [0.05, 0.1])
def test_at_a_slow_rate_the_first_tick_from_rest_does_not_leap_into_an_obstacle(period):
    floor = panda().pose(READY)[2, 3] - 0.009 - 0.015  # 15 mm under the fingertips
    run = Loop(lambda robot: Servo(robot, period, clearance=0.005), panda(), READY, period=period)
    run.servo.set_obstacles({"table": Box((0.3, 0.3, 0.01), (0.35, 0, floor - 0.005))})
    run.servo.command_twist([0, 0, -2, 0, 0, 0])
    assert run.poses(run.run(1.0))[:, 2, 3].min() - 0.009 - floor == pytest.approx(0.005, abs=1e-3)
