"""From clouds to obstacles: what `Camera` keeps, what it takes out, and what it remembers."""

import numpy as np
import pytest
from scipy.spatial import cKDTree

from benchmarks import cloud
from benchmarks.cloud import Surfaces, Watched, robot_surfaces
from benchmarks.loop import moved
from benchmarks.referee import CrowdReferee
from benchmarks.robots import panda, snake, vendor_ur5e
from ros_dls_ik import Box, Camera, Capsule, DlsError, Mesh, Points, Robot, Servo, Sphere, Status
from ros_dls_ik.apps.depth_camera import DepthCamera, looking_at
from ros_dls_ik.model.surfaces import surface_of

ROBOT, BASE = panda(), np.eye(4)
HOME, TIP = ROBOT.home, ROBOT.pose(ROBOT.home)[:3, 3]
ASIDE = HOME + np.eye(7)[0]
FLOOR = {"floor": Box((3, 3, 0.1), (0, 0, -0.1))}
ABOVE = looking_at((0.1, 0.0, 1.5), (0.45, 0.1, 0.0))
DOWN = [0, 0, -0.2, 0, 0, 0]


def kept(obstacles, name="camera"):
    return np.asarray(obstacles[name].points) if obstacles else np.empty((0, 3))


def gaps(points, obstacles):
    """From each point to the nearest ball's centre."""
    return cKDTree(kept(obstacles)).query(points)[0]


def count_near(obstacles, place, distance):
    return int((np.linalg.norm(kept(obstacles) - place, axis=1) < distance).sum())


def grid(centre, half=0.2, spacing=0.005):
    """Level."""
    steps = np.arange(-half, half + 1e-9, spacing)
    return np.stack(np.broadcast_arrays(steps[:, None], steps, 0.0), axis=-1).reshape(-1, 3) + centre


def lens_on(scene, pose=ABOVE):
    return DepthCamera(ROBOT, scene, pose, 200, 150, field_of_view=0.7)


def in_base(points, pose):
    return points @ pose[:3, :3].T + pose[:3, 3]


def test_every_point_within_reach_lies_in_a_ball_and_far_fewer_balls_are_needed():
    random, pose = np.random.default_rng(0), moved(BASE, (0.1, -0.2, 0.3, 0.4, 0.5, 0.6))
    near, far = random.uniform((0.6, 0, 0), (0.7, 0.1, 0.1), (20_000, 3)), grid((3.0, 0, 0))
    junk = [(np.nan, 0, 0), (np.inf, 1, 1), (1e300, 0, 0), *[(0, 0, 0)] * 99]
    seen = Camera(ROBOT).see(np.r_[in_base(np.r_[near, far], np.linalg.inv(pose)), junk], pose, HOME, 0.0)
    assert gaps(near, seen).max() < seen["camera"].radius and len(kept(seen)) <= 11**3
    assert kept(seen)[:, 0].min() > 0.59 and kept(seen)[:, 0].max() < 0.71
    assert Camera(ROBOT).see([], BASE, HOME, 0.0) == {}


@pytest.mark.parametrize(
    "load", [panda, vendor_ur5e, lambda: Robot.load("dual_arm", tip=Robot.load("dual_arm").tips[0])]
)
def test_the_robot_is_taken_out_though_it_moves_fast_and_the_camera_is_a_little_off(load):
    robot = load()
    camera, body, others = Camera(robot), robot_surfaces(robot), robot.model.kinematics.sources[len(robot.home) :]
    rest = robot.model.kinematics.neutral[len(robot.home) :] + 0.03
    for frame, late in enumerate((0.0, 0.015, 0.015)):
        q = robot.home + 1.5 * frame / 30
        points = body.at(np.r_[q - 1.5 * late, rest]) + np.array([0.003, -0.003, 0.003])
        assert camera.see(points, BASE, q, frame / 30, other_joints=dict(zip(others, rest, strict=True))) == {}
    assert len(kept(Camera(robot).see(points, BASE, robot.home - 0.3, 0.0))) > 500


def test_fingers_that_were_never_reported_stand_ins_and_a_tool_are_taken_out():
    assert Camera(ROBOT, margin=0.01).see(robot_surfaces(ROBOT).at(np.r_[HOME, 0.04], 0.001), BASE, HOME, 0.0) == {}
    bare = snake(6)
    line = np.linspace(*(bare.pose(bare.home, link)[:3, 3] for link in ("l4", "l5")), 200)
    assert Camera(bare).see(line, BASE, bare.home, 0.0) == {}
    tool = np.linspace(TIP, TIP - (0, 0, 0.2), 200)
    assert Camera(ROBOT).see(tool, BASE, HOME, 0.0)
    assert Camera(ROBOT, tool_offset=(0, 0, 0.2, 0, 0, 0)).see(tool, BASE, HOME, 0.0) == {}


@pytest.mark.parametrize("is_mesh", [False, True])
def test_a_load_is_taken_out_and_leaves_nothing_where_it_was_picked_up(is_mesh):
    box = Box((0.04, 0.3, 0.1), (0, 0, 0.07), link=ROBOT.tips[0])
    load = Mesh(surface_of(box.shape), box.pose, link=box.link) if is_mesh else box
    camera, surfaces, table = Camera(ROBOT), Surfaces(ROBOT, [box.shape], 5000), grid(TIP - (0, 0, 0.2))
    assert count_near(camera.see(np.r_[surfaces.at(HOME), table], BASE, HOME, 0.0), TIP, 0.17) > 300
    for time, q in enumerate((HOME, HOME + 0.01)):
        seen = camera.see(np.r_[surfaces.at(q), table], BASE, q, 0.1 + time, without={"load": load})
        assert count_near(seen, TIP, 0.19) == 0 and gaps(table, seen).max() < 0.01


def test_strays_go_and_a_rod_a_sparse_cloud_and_a_small_one_stay():
    random, body = np.random.default_rng(1), robot_surfaces(ROBOT).at(HOME)
    strays = TIP + np.c_[random.uniform(-0.3, 0.3, (12, 2)), np.full(12, -0.06)]
    rod = Surfaces(ROBOT, [Capsule(0.005, 0.5, (0.7, 0.2, 0.4)).shape], 300).at(HOME)
    line, speck = np.linspace((0.7, 0, 0.2), (0.7, 0, 0.6), 21), random.normal((0.7, 0, 0.5), 0.004, (8, 3))
    dense = grid((0.5, 0, 0), spacing=0.002)
    assert Camera(ROBOT).see(strays, BASE, HOME, 0.0) == {}
    for things in (np.r_[rod, dense], grid((0.5, 0, 0.2), spacing=0.02), line, speck):
        seen = Camera(ROBOT).see(np.r_[things, strays, body], BASE, HOME, 0.0)
        assert gaps(things, seen).max() < 0.01 and gaps(strays, seen).min() > 0.05
    coarse = grid((0.7, 0, 0.2), 0.15, 0.05)
    assert gaps(coarse, Camera(ROBOT).see(coarse, BASE, HOME, 0.0)).max() < 0.01


def test_flying_pixels_at_the_arms_edges_go():
    lens = DepthCamera(ROBOT, FLOOR, looking_at((0.9, 0.5, 1.2), (0.2, 0.0, 0.3)))
    image, random = lens.capture(HOME), np.random.default_rng(0)
    here, next_ = image[:, :-1], image[:, 1:]
    at_edge = np.abs(here[..., 2] - next_[..., 2]) > 0.1
    share = random.random((at_edge.sum(), 1))
    here[at_edge] *= 1 + share * (next_[at_edge] / here[at_edge] - 1)[:, 2:]
    assert (in_base(here[at_edge], lens.pose)[:, 2] > 0.05).sum() > 200
    assert kept(Camera(ROBOT).see(image, lens.pose, HOME, 0.0))[:, 2].max() < 0.05


@pytest.mark.parametrize("form", ["camera's frame", "organised, in the base", "unorganised, in the base"])
def test_the_arm_stops_before_what_it_hides_however_long_it_waits(form):
    scene = {"cube": Box((0.04, 0.04, 0.04), TIP - (0, 0, 0.12))}
    lens, camera = lens_on(FLOOR | scene), Camera(ROBOT, memory=0.5)

    def sensor(q, time):
        image = lens.capture(q)
        if form == "camera's frame":
            return camera.see(image.reshape(-1, 3), ABOVE, q, time)
        image = in_base(image, ABOVE)
        return camera.see(image if form.startswith("organised") else image.reshape(-1, 3), BASE, q, time)

    for time, turn in enumerate(np.linspace(0.5, 0.0, 8)):
        sensor(HOME + turn * np.eye(7)[0], -40.0 + 0.1 * time)
    assert Camera(ROBOT).see(lens.capture(HOME), ABOVE, HOME, 0.0)["camera"].points[:, 2].max() < 0.1
    arm = Watched(Servo(ROBOT, 0.005), sensor)
    arm.servo.command_twist(DOWN)
    arm.run(0.8)
    assert 0.015 < CrowdReferee(ROBOT, scene).distance(arm.plant.q) < 0.06 and arm.ticks[-1].flags & Status.COLLISION


def test_what_is_hidden_far_from_the_arm_lasts_a_while_and_what_is_seen_to_be_gone_goes_at_once():
    place, camera = (0.42, 0.0, 0.05), Camera(ROBOT, memory=3.0)
    full, bare = lens_on(FLOOR | {"cube": Box((0.04, 0.04, 0.04), place)}), lens_on(FLOOR)

    def is_kept(lens, q, time):
        return count_near(camera.see(lens.capture(q), ABOVE, q, time), place, 0.04) > 5

    assert is_kept(full, ASIDE, 0.0) and is_kept(full, HOME, 0.1) and is_kept(bare, HOME, 2.9)
    assert not is_kept(full, HOME, 3.2)
    assert is_kept(full, ASIDE, 4.0) and is_kept(full, HOME, 4.1) and not is_kept(bare, ASIDE, 4.2)


@pytest.mark.parametrize("turn", [0.0, 0.01])
def test_with_no_viewpoint_a_wall_that_is_taken_away_goes_at_once(turn):
    camera, wall = Camera(ROBOT), grid(TIP - (-0.2, 0, 0.06), 0.3)
    assert camera.see(wall, BASE, HOME, 0.0) and camera.see(wall, BASE, HOME + turn, 0.1)
    assert camera.see([], BASE, HOME + 2 * turn, 0.2) == {}


def test_what_comes_too_near_for_a_wrist_camera_is_remembered():
    camera, table = Camera(ROBOT), grid(TIP - (0, 0, 0.2), spacing=0.01)

    def sensor(q, time):
        pose = moved(ROBOT.pose(q), (0.08, 0, 0.05))
        points = in_base(table, np.linalg.inv(pose))
        return camera.see(points[points[:, 2] > 0.18], pose, q, time)

    arm = Watched(Servo(ROBOT, 0.005), sensor)
    arm.servo.command_twist(DOWN)
    arm.run(1.3)
    assert 0.02 < arm.tip[2] - table[0, 2] < 0.06


def test_a_surface_is_not_eaten_as_the_arm_nears_it_with_a_small_clearance():
    table = {"table": Box((0.4, 0.4, 0.02), TIP - (0, 0, 0.1))}
    surfaces, body, camera = Surfaces(ROBOT, [table["table"].shape], 15_000), robot_surfaces(ROBOT, 3000), Camera(ROBOT)
    arm = Watched(
        Servo(ROBOT, 0.005, clearance=0.005), lambda q, t: camera.see(np.r_[surfaces.at(q), body.at(q)], BASE, q, t)
    )
    arm.servo.command_twist(DOWN)
    arm.run(1.5)
    assert 0.005 < CrowdReferee(ROBOT, table).distance(arm.plant.q) < 0.025


def test_the_points_of_a_named_object_are_left_to_it():
    ball, table = Sphere(0.03, TIP - (0, 0, 0.15)), grid(TIP - (0, 0, 0.2))
    points, camera = np.r_[Surfaces(ROBOT, [ball.shape], 2000).at(HOME), table], Camera(ROBOT)
    assert count_near(camera.see(points, BASE, HOME, 0.0), ball.pose, 0.045) > 50
    seen = camera.see(points, BASE, HOME + 0.001, 0.1, without={"ball": ball, "nothing": Points([])})
    assert count_near(seen, ball.pose, 0.045) == 0 and gaps(table, seen).max() < 0.01


@pytest.mark.parametrize("velocity", [(0.0, 0.0, 0.0), (0.0, -0.8, 0.0), (0.0, 0.0, 0.6)])
def test_what_moves_into_seen_space_gets_its_velocity(velocity):
    camera = Camera(ROBOT)
    for time in np.arange(5) / 30:
        lens = lens_on(FLOOR | {"ball": Sphere(0.06, np.add((0.55, 0.25, 0.3), np.multiply(velocity, time)))})
        seen = camera.see(lens.capture(HOME + time), ABOVE, HOME + time, time)
    assert not any(seen["camera"].velocity) and ("camera/moving" in seen) == any(velocity)
    assert not any(velocity) or np.linalg.norm(seen["camera/moving"].velocity - velocity) < 0.3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"points": np.zeros((5, 4))}, "N x 3"),
        ({"points": [[1, 2, 3], [4]]}, "N x 3"),
        ({"points": np.broadcast_to(0.0, (6_000_000, 3))}, "5,000,000 is the most"),
        ({"pose": np.zeros((4, 4))}, "a cloud's pose"),
        ({"q": [0.0]}, "one for each joint"),
        ({"time": np.nan}, "time must be finite"),
        ({"other_joints": {"thumb": 0.0}}, "unknown joint 'thumb'"),
        ({"without": {"cup": 3}}, "obstacle 'cup'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, cause):
    with pytest.raises(DlsError, match=cause):
        Camera(ROBOT).see(**{"points": grid(TIP), "pose": BASE, "q": HOME, "time": 0.0} | change)


@pytest.mark.once
def test_the_scenario_cloud():
    figures = cloud.cloud(ROBOT, cloud.filtered(ROBOT, 5), cloud.TARGETS[5:6], cloud.PUSHES[1:2])
    assert figures["least distance mm"] > 10 and figures["furthest stop mm"] < 60
    assert figures["targets reached, of 1"] == 1 and figures["slid, % of 200 mm in 1 s"] > 80
    assert not figures["broke a joint limit"] and not figures["ticks OVERLOADED %"]
