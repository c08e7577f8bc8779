"""`plan`, and following what it finds."""

import threading

import numpy as np
import pytest

from benchmarks import routes
from benchmarks.cloud import Surfaces
from benchmarks.loop import lagging_plant, moved, reported
from benchmarks.referee import CrowdReferee, Referee
from benchmarks.robots import panda, vendor_ur5e
from benchmarks.routes import follow, length_of, off_path, standing
from ros_dls_ik import Box, Capsule, Cylinder, DlsError, Mesh, Points, Robot, Servo, Sphere, Status
from ros_dls_ik.model.surfaces import surface_of

ROBOT = panda()
LEFT, RIGHT = (ROBOT.home + np.array([turn, 0.3, 0, 0.2, 0, 0, 0]) for turn in (0.9, -0.9))
TARGET = ROBOT.pose(RIGHT)
POST = Box((0.05, 0.05, 0.3), ROBOT.pose(0.5 * (LEFT + RIGHT))[:3, 3] - (0.0, 0.0, 0.35))  # under the hand
WALL = Box((0.5, 0.02, 0.7), (0.55, 0.0, 0.35))


def arm(obstacles=None, q=LEFT, **settings):
    loop = standing(ROBOT, q, obstacles, **settings)
    reported(loop.servo)
    return loop


def between(postures, step=0.01):
    """Many more, on the straight pieces."""
    lengths = np.r_[0, np.linalg.norm(np.diff(postures, axis=0), axis=1).cumsum()]
    return np.array([np.interp(np.arange(0, lengths[-1], step), lengths, each) for each in postures.T]).T


def arrives(loop, route, target=TARGET):
    assert route.found and route.reason == ""
    follow(loop, route)
    assert loop.out.status & Status.REACHED and not loop.broken_limits()
    return max(loop.error_to(target)) < 2e-3


def test_a_free_pose_is_reached_on_the_tips_straight_line_and_on_time():
    loop, target = arm(), moved(ROBOT.pose(LEFT), (0.1, -0.4, -0.1, 0.0, 0.3, 0.5))
    route = loop.servo.plan(target)
    line = np.array([ROBOT.pose(LEFT)[:3, 3], target[:3, 3]])
    assert off_path([ROBOT.pose(q)[:3, 3] for q in route.positions], line) < 1e-3
    assert arrives(loop, route, target) and loop.servo.time == pytest.approx(route.times[-1], abs=0.1)


def test_a_free_posture_is_reached_on_the_joints_straight_line():
    route = arm().servo.plan(joints=RIGHT)
    assert np.array_equal(route.positions[[0, -1]], [LEFT, RIGHT])
    assert length_of(route.positions) == pytest.approx(1.8)


def test_where_it_is_already_is_a_route_too():
    loop = arm({"wall": WALL})
    for route in (loop.servo.plan(joints=LEFT), loop.servo.plan(ROBOT.pose(LEFT))):
        assert route.times.tolist() == [0.0] and arrives(loop, route, ROBOT.pose(LEFT))
    assert not np.any(loop.velocities)


@pytest.mark.parametrize("settings", [{}, {"max_linear_speed": 0.25, "speed_scale": 0.3, "acceleration_scale": 0.25}])
def test_it_goes_round_a_wall_within_the_limits_and_repeats(settings):
    loop = arm({"wall": WALL}, self_collision=True, **settings)
    route, limits, chosen = loop.servo.plan(TARGET), ROBOT.limits, loop.servo.settings
    loop.servo.plan(ROBOT.pose(ROBOT.home + 0.5))
    assert np.array_equal(loop.servo.plan(TARGET).positions, route.positions)
    speeds = np.diff(route.positions, axis=0) / np.diff(route.times)[:, None]
    changes = np.diff(speeds, axis=0) / (0.5 * (route.times[2:] - route.times[:-2]))[:, None]
    assert (np.abs(speeds) <= chosen.speed_scale * limits.velocity).all()
    assert (np.abs(changes) <= chosen.acceleration_scale * limits.acceleration).all()
    tips = np.array([ROBOT.pose(q)[:3, 3] for q in route.positions])
    assert (np.linalg.norm(np.diff(tips, axis=0), axis=1) <= chosen.max_linear_speed * np.diff(route.times)).all()
    assert length_of(route.positions) < 3.5 and not route.velocities[[0, -1]].any()
    assert arrives(loop, route) and off_path(loop.positions[::5], route.positions) < 0.01
    assert CrowdReferee(ROBOT, {"wall": WALL}).least_distance(np.array(loop.positions)) > 0.02


@pytest.mark.parametrize("output", ["velocity", "position"])
def test_a_late_and_noisy_robot_follows_it(output):
    loop = arm({"wall": WALL}, plant=lagging_plant, output=output)
    assert arrives(loop, loop.servo.plan(TARGET))
    assert CrowdReferee(ROBOT, {"wall": WALL}).least_distance(np.array(loop.positions)) > 0.019


@pytest.mark.parametrize("kind", ["mesh", "cloud"])
def test_it_goes_round_a_mesh_and_a_cloud(kind):
    if kind == "mesh":
        vertices, faces = surface_of(WALL.shape)
        wall = Mesh((vertices, faces), WALL.shape.shape_in_link)
    else:
        wall = Points(Surfaces(ROBOT, [WALL.shape], 30_000).at(LEFT))
    loop = arm({"wall": wall})
    assert arrives(loop, loop.servo.plan(TARGET, timeout=30.0))
    assert CrowdReferee(ROBOT, {"wall": WALL}).least_distance(np.array(loop.positions)) > 0.02


@pytest.mark.parametrize("seed", range(6))
def test_no_thin_thing_is_missed(seed):
    random = np.random.default_rng(seed)
    places = [
        moved(np.eye(4), np.r_[random.uniform((0.2, -0.2, 0.2), (0.7, 0.2, 0.9)), random.normal(size=3)])
        for _ in range(8)
    ]
    kinds = (
        lambda at: Sphere(0.001, at),
        lambda at: Box((0.2, 0.001, 0.001), at),
        lambda at: Capsule(0.001, 0.2, at),
        lambda at: Cylinder(0.05, 0.001, at),
    )
    things = {str(number): kinds[number % 4](place) for number, place in enumerate(places)}
    route = arm(things, clearance=0.002).servo.plan(joints=RIGHT, timeout=30.0)
    assert CrowdReferee(ROBOT, things).least_distance(between(route.positions, 0.002)) > 0.0016


def test_what_is_carried_is_kept_clear_and_what_is_allowed_is_not():
    post, stick = POST, Capsule(0.01, 0.3, (0, 0, 0.17), link=ROBOT.tips[0])
    assert length_of(arm({"post": post}).servo.plan(joints=RIGHT).positions) == pytest.approx(1.8)
    loop = arm({"post": post, "stick": stick})
    route = loop.servo.plan(joints=RIGHT)
    assert length_of(route.positions) > 1.81 and arrives(loop, route)
    loop.servo.set_allowed_contacts([("post", "stick")])
    assert length_of(loop.servo.plan(joints=LEFT).positions) == pytest.approx(1.8, abs=1e-3)


def test_a_carried_mesh_is_kept_clear_of_a_mesh():
    post, stick = POST, Box((0.02, 0.02, 0.3), (0, 0, 0.17))
    meshes = [(surface_of(each.shape), each.shape.shape_in_link) for each in (post, stick)]
    loop = arm({"post": Mesh(*meshes[0]), "stick": Mesh(*meshes[1], link=ROBOT.tips[0])})
    route = loop.servo.plan(joints=RIGHT, timeout=30.0)
    assert length_of(route.positions) > 1.81 and arrives(loop, route)


@pytest.mark.parametrize("tilt", [0.01, 0.3])
def test_it_keeps_the_lock_the_box_and_the_tilt(tilt):
    start = ROBOT.home + np.array([0.9, 0, 0, 0, 0, 0, 0])
    box, target = (-0.6, -0.6, 0.3, 0.6, 0.6, 0.66), ROBOT.pose(ROBOT.home + np.array([-0.9, 0, 0, 0, 0, 0, 0]))
    post = {"post": Box((0.06, 0.06, 0.5), (0.33, 0.0, 0.25))}
    loop = arm(post, start, workspace=box, max_tilt=tilt, locked_joints=["panda_joint3"])
    route = loop.servo.plan(target, timeout=30.0)
    assert arrives(loop, route, target) and loop.servo.time < 4.0 * route.times[-1]
    for postures in (route.positions, np.array(loop.positions[::3])):
        poses = np.array([ROBOT.pose(q) for q in postures])
        assert (poses[:, :3, 3] >= box[:3]).all() and (poses[:, :3, 3] <= box[3:]).all()
        assert np.arccos(-poses[:, 2, 2].clip(-1, 1)).max() <= tilt and not np.ptp(postures[:, 2])


def test_a_position_leaves_the_orientation_free_and_counts_from_the_tool():
    loop = arm({"wall": WALL}, tool_offset=(0, 0, 0.1, 0, 0, 0))
    follow(loop, loop.servo.plan([0.4, -0.4, 0.3]))
    assert ROBOT.pose(loop.plant.q)[:3] @ [0, 0, 0.1, 1] == pytest.approx([0.4, -0.4, 0.3], abs=3e-4)


@pytest.mark.parametrize("nearer", [0.0, 0.012])
def test_it_leaves_an_obstacle_that_the_arm_has_stopped_at_or_is_too_near(nearer):
    loop = arm({"wall": WALL})
    loop.servo.command_joint_trajectory([1.0], [RIGHT])
    loop.run(2.5)
    assert loop.out.status & Status.BLOCKED
    loop.servo.stop()
    loop.servo.set_obstacles({"wall": Box((0.5, 0.02 + 2 * nearer, 0.7), (0.55, 0.0, 0.35))})
    loop.run(0.2)
    assert arrives(loop, loop.servo.plan(TARGET))


def test_a_goal_may_not_be_as_near_as_the_start_since_the_guard_would_not_let_the_arm_back():
    loop = arm({"ceiling": Box((2.0, 2.0, 0.02), (0.0, 0.0, 0.9))})
    loop.servo.configure(clearance=loop.out.distance + 0.01)
    assert "the goal collides" in loop.servo.plan(joints=LEFT * [-1, 1, 1, 1, 1, 1, 1]).reason


def test_a_route_that_is_given_before_the_joints_are_known_does_not_begin_elsewhere():
    route, loop = arm().servo.plan(joints=RIGHT), arm(q=ROBOT.home)
    loop.servo.reset()
    follow(loop, route)
    assert loop.out.status & Status.BLOCKED and not np.any(loop.velocities)


def test_a_floor_that_the_first_link_stands_in_does_not_stop_it():
    loop = arm({"wall": WALL}, floor=0.2)
    assert arrives(loop, loop.servo.plan(TARGET))


def test_a_new_obstacle_stops_the_arm_short_and_it_says_so():
    loop = arm()
    route = loop.servo.plan(joints=RIGHT)
    loop.servo.set_obstacles({"wall": WALL})
    follow(loop, route)
    referee = Referee(ROBOT)
    referee.set_obstacles({"wall": WALL})
    assert (
        loop.out.status & Status.BLOCKED
        and loop.out.nearest_pair[1] == "wall"
        and referee.distance(loop.plant.q) > 0.019
    )
    assert off_path(loop.positions, route.positions) < 0.01
    with pytest.raises(DlsError, match="from the route's start; plan again"):
        loop.servo.command_route(route)


def test_two_arms_go_at_once_and_one_that_has_no_target_stays():
    robot = Robot.load("dual_arm")
    goal = robot.home + np.r_[-0.9, 0.3, 0, 0, 0, 0, 0.9, -0.5, -0.3, 0, 0, 0]
    targets = {tip: robot.pose(goal, tip) for tip in robot.tips}
    balls = {tip: Sphere(0.04, robot.pose(0.5 * (robot.home + goal), tip)[:3, 3]) for tip in robot.tips}
    loop = standing(robot, robot.home, balls, self_collision=True)
    alone = loop.servo.plan(targets[robot.tips[1]], robot.tips[1])
    assert alone.found and not np.ptp(alone.positions[:, :6], axis=0).any()
    follow(loop, loop.servo.plan(targets))
    assert all(np.allclose(robot.pose(loop.plant.q, tip), pose, atol=2e-3) for tip, pose in targets.items())
    referee = Referee(robot)
    referee.set_obstacles(balls)
    assert min(map(referee.distance, loop.positions[::5])) > 0.019
    loop.servo.command_pose(
        np.linalg.inv(targets[robot.tips[0]]) @ targets[robot.tips[1]], robot.tips[1], relative_to=robot.tips[0]
    )
    assert "is held in" in loop.servo.plan(joints=robot.home).reason


@pytest.mark.parametrize(
    ("goal", "settings", "words"),
    [
        ({"target": [2.0, 0.0, 0.5]}, {}, "out of reach"),
        ({"target": [0.55, 0.0, 0.4]}, {}, "the goal collides: .* 'wall'"),
        ({"joints": 0.5 * (LEFT + RIGHT)}, {}, "the goal collides: 'panda_.* 'wall'"),
        ({"joints": RIGHT + np.array([0, 0, 0, 3, 0, 0, 0])}, {}, "out of reach: joint 'panda_joint4' is kept within"),
        ({"joints": RIGHT}, {"locked_joints": ["panda_joint1"]}, "'panda_joint1' is locked"),
        ({"target": TARGET}, {"workspace": (-1, 0, 0, 1, 1, 1)}, "outside the `workspace`"),
        ({"joints": RIGHT, "timeout": 0.01}, {"locked_joints": ROBOT.joint_names[1:]}, "no way was found in time"),
    ],
)
def test_where_there_is_none_it_says_why(goal, settings, words):
    servo = arm({"wall": WALL}, **settings).servo
    route = servo.plan(**{"timeout": 30.0} | goal)
    assert not route and not route.found and route.positions.shape == (0, 7)
    with pytest.raises(DlsError, match=words):
        servo.command_route(route)


def test_a_posture_on_a_limit_is_approached_as_far_as_the_margin_and_that_is_said():
    route = arm().servo.plan(joints=np.r_[ROBOT.limits.upper[0], LEFT[1:]])
    assert (
        route.positions[-1, 0] == ROBOT.limits.upper[0] - 0.01
        and "'panda_joint1' keeps its `limit_margin`" in route.reason
    )


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        ({}, "one goal"),
        ({"target": TARGET, "joints": RIGHT}, "one goal"),
        ({"target": TARGET, "tip": "elbow"}, "elbow"),
        ({"target": {}}, "at least one tip"),
        ({"target": np.ones((4, 4))}, "the target"),
        ({"joints": [0.0]}, "7 numbers"),
        ({"joints": RIGHT, "timeout": -1}, "timeout"),
    ],
)
def test_bad_input_is_refused(goal, words):
    with pytest.raises(DlsError, match=words):
        arm().servo.plan(**goal)


def test_it_needs_a_step_first_and_changes_nothing():
    with pytest.raises(DlsError, match="call `step` first"):
        Servo(ROBOT).plan(TARGET)
    loops = [arm({"wall": WALL}), arm({"wall": WALL})]
    for loop in loops:
        loop.servo.command_pose(TARGET)
        loop.run(0.2)
        assert loop is loops[0] or loop.servo.plan(TARGET)
        loop.run(0.5)
    assert np.array_equal(loops[0].positions, loops[1].positions)


def test_a_search_keeps_its_own_scene_and_can_be_cancelled_from_another_thread():
    servo, found = arm({"wall": WALL}, locked_joints=ROBOT.joint_names[1:]).servo, []
    search = servo.core.search(joints=RIGHT)
    servo.set_obstacles({})
    thread = threading.Thread(target=lambda: found.append(search.run(1e6)))
    thread.start()
    assert servo.plan(joints=RIGHT)
    search.cancel()
    thread.join()
    assert "cancelled" in found[0].reason


def test_far_targets():
    figures = routes.far(seed=5, runs=25)
    assert figures["reached %"] == 100 and not figures["broke a joint limit"]


@pytest.mark.once
@pytest.mark.parametrize("as_poses", [False, True])
def test_clutter(as_poses):
    given = routes.given_problems()[3::15]
    figures = routes.solve_all(given, as_poses, limit_margin=0.0)
    assert figures["reached"] == len(given) and figures["least distance mm"] > 4.5


@pytest.mark.once
def test_an_arm_of_meshes():
    robot = vendor_ur5e()
    goal = robot.home + np.array([2.0, 0, 0, 0, 0, 0])
    post = {"post": Cylinder(0.04, 1.0, robot.pose(0.5 * (robot.home + goal))[:3, 3])}
    figures = routes.solve_all([routes.Problem(robot, robot.home, goal, post)], True)
    assert figures["reached"] == 1 and figures["least distance mm"] > 5.0
