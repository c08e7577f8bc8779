"""What the viewer draws, and its comparison of the methods."""

import itertools
import math

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("viser")

from geometry_msgs.msg import Transform
from rclpy.duration import Duration
from rig import Rig
from trajectory_msgs.msg import MultiDOFJointTrajectory, MultiDOFJointTrajectoryPoint
from viewing import write_arm
from visualization_msgs.msg import MarkerArray

from benchmarks.robots import vendor_ur5e
from ros_dls_ik import Box, Robot, Settings
from ros_dls_ik.apps.comparison import compare_methods
from ros_dls_ik.control.setup import robot_defaults
from ros_dls_ik.control.tools import Tools
from ros_dls_ik.model.poses import quaternion_of
from ros_dls_ik.ros.markers import marker_of
from ros_dls_ik.ros.process import Process
from ros_dls_ik.viewer import palette, stage, words
from ros_dls_ik.viewer.geometry import box_edges, looks_of, manipulability, nearest_points, reach_of, size_of
from ros_dls_ik.viewer.marks import Marks
from ros_dls_ik.viewer.servo_input import ServoInput
from ros_dls_ik.viewer.surroundings import Surroundings

pytestmark = pytest.mark.once


def load(name):
    return vendor_ur5e() if name == "ur5e" else Robot.load(name)


def test_links_fall_back_from_meshes_to_collision_shapes_to_bones(tmp_path):
    looks, problems = looks_of(Robot.load(write_arm(tmp_path)))
    kinds = {link: [shape.kind for shape, _ in drawables] for link, drawables in looks.items()}
    assert kinds == {"link0": ["mesh"], "link1": ["box"], "link2": ["sphere", "capsule"], "link3": ["sphere"]}
    vertices, faces = looks["link0"][0][1]
    assert len(faces) == 4 and vertices.max(axis=0) == pytest.approx([0.1, 0.1, 0.2])
    assert len(problems) == 2
    assert "panda_hand_tcp" not in looks_of(Robot.load("panda"))[0]


def test_the_ellipsoid_flattens_along_a_stretched_arm():
    axes, radii = manipulability(Robot.load("2r").jacobian(np.zeros(2)), np.ones(6))
    assert radii == pytest.approx([math.sqrt(5.0), 0.0, 0.0])
    assert np.abs(axes[:, 0]) == pytest.approx([0.0, 1.0, 0.0]) and np.linalg.det(axes) == pytest.approx(1.0)


def test_the_nearest_points_lie_on_both_shapes():
    robot, q, wall = Robot.load("2r"), np.zeros(2), {"wall": Box((0.2, 1.0, 1.0), (2.6, 0.0, 0.0)).shape}
    points = nearest_points(robot, q, ("link2", "wall"), wall, -math.inf)
    assert points == pytest.approx(np.array([[2.04, 0.0, 0.0], [2.5, 0.0, 0.0]]), abs=1e-4)
    assert nearest_points(robot, q, ("link2", "floor"), {}, -0.5)[:, 2] == pytest.approx([-0.095, -0.5])
    assert nearest_points(robot, q, ("link2", "removed"), {}, -math.inf) is None


def test_a_box_with_an_open_side_has_twelve_finite_edges():
    edges = box_edges([0, 0, 0, 1, 2, math.inf], 5.0)
    assert sorted(np.abs(edges[:, 1] - edges[:, 0]).tolist()) == [[0, 0, 5]] * 4 + [[0, 2, 0]] * 4 + [[1, 0, 0]] * 4


def first_view(robot, q):
    """The camera's place, its axes ahead and to the right, and the tips."""
    positions, kinematics = np.r_[q, robot.model.kinematics.neutral[len(q) :]], robot.model.kinematics
    links, tips = (
        np.array(kinematics.poses(positions, [*each]))[:, :3, 3] for each in (kinematics.attachments, robot.tips)
    )
    camera, centre = stage.framing(links, tips, reach_of(robot, positions, Tools(robot, ())), size_of(robot))
    ahead = (centre - camera) / np.linalg.norm(centre - camera)
    return camera, ahead, np.cross(ahead, (0, 0, 1)) / math.hypot(*ahead[:2]), tips


@pytest.mark.parametrize("name", ["ur5e", "panda"])
def test_the_first_view_is_from_the_side_whichever_way_the_arm_points(name):
    robot = load(name)
    for turn in (0.0, *np.linspace(-1.6, 1.6, 6)):
        _, ahead, right, (tip,) = first_view(robot, robot.home + turn * np.eye(len(robot.home))[0])
        assert abs(tip @ right) > 0.55 * math.hypot(*tip[:2]) and np.abs(ahead).max() < 0.85


def test_the_first_view_of_a_hand_hides_no_fingertip_behind_another():
    robot = Robot.load("arm_hand")
    _, ahead, _, tips = first_view(robot, robot.home)
    gaps = np.array([a - b for a, b in itertools.combinations(tips, 2)])
    assert np.linalg.norm(np.cross(gaps, ahead), axis=1).min() > 0.7 * np.linalg.norm(gaps, axis=1).min()


@pytest.mark.parametrize("name", ["2r", "panda", "arm_hand"])
def test_the_tip_stays_in_view_wherever_it_goes_in_a_wide_and_a_narrow_window(name):
    robot = Robot.load(name)
    camera, ahead, right, _ = first_view(robot, robot.home)
    postures = np.random.default_rng(7).uniform(*robot.model.span, (500, len(robot.home)))
    rays = np.array([robot.pose(q, robot.tips[0])[:3, 3] for q in postures]) - camera
    for width, height in ((1600, 900), (280, 800), (400, 385)):
        pixels = 0.5 * height / math.tan(0.5 * stage.field_for(width / height)) / (rays @ ahead)
        assert np.abs(pixels * (rays @ right)).max() < 0.44 * width
        assert np.abs(pixels * (rays @ np.cross(right, ahead))).max() < 0.5 * height


@pytest.mark.parametrize(
    ("floor", "heights", "drawn_at"), [(0.2, (0, 1), [0.2]), (-math.inf, (0, 1), []), (-math.inf, (0, 0), [-0.1])]
)
def test_no_ground_is_drawn_that_the_arm_could_pass_through(scene, floor, heights, drawn_at):
    stage.add_ground(scene, {"/servo": floor}, np.array([[0.0, 0.0, z] for z in heights]), 1.0)
    grids = [scene.get_handle_by_name(path) for path in ("/ground", "/servo/ground")]
    assert [grid.position[2] for grid in grids if grid] == drawn_at


def test_the_tool_a_carried_object_the_box_a_timed_path_and_the_lag_are_drawn(ros, scene):
    box, offset = [-1.0, -0.8, 0.1, 0.9, 0.8, 1.0], [0.0, 0.0, 0.1, 0.0, 0.0, 0.0]
    rig = Rig(ros, tool_offset=offset, workspace=box, robot_lag=0.3, following_timeout=60.0)
    servo = ServoInput(Process(ros.node, ros.machine), "dls_servo")
    ros.until(lambda: servo.is_known and servo.feedback, lambda: servo.take(ros.machine.now))
    marks, surroundings = Marks(scene, "/s", servo, 1.0), Surroundings(scene, "/s", servo, 1.0)

    def draw():
        servo.take(ros.machine.now)
        marks.update(None)
        surroundings.update()

    def drawn(name):
        return scene.get_handle_by_name(f"/s/{name}")

    cube = Box((0.03,) * 3, (0.0, 0.0, 0.1), link="panda_hand_tcp")
    rig.send(MarkerArray(markers=[marker_of("cube", cube, "panda_link0")]), "obstacles")
    ros.until(lambda: drawn("obstacle1"), draw)
    tool = rig.pose
    tool[:3, 3] += 0.1 * tool[:3, 2]
    assert drawn("tip0_tool").position == pytest.approx(tool[:3, 3], abs=1e-4) and drawn("tip0_tool/point")
    assert drawn("obstacle1").position == pytest.approx(tool[:3, 3], abs=1e-4)
    assert tuple(drawn("obstacle1").color) == palette.CARRIED
    corners = drawn("box").points.reshape(-1, 3)
    assert drawn("box").visible and [*corners.min(axis=0), *corners.max(axis=0)] == pytest.approx(box)
    assert not drawn("path").visible and not drawn("tip0_lag").visible

    path = MultiDOFJointTrajectory()
    for step in range(1, 81):  # 0.4 m along y, at 0.1 m/s
        place, due = Transform(), Duration(seconds=0.05 * step).to_msg()
        place.translation.x, place.translation.y, place.translation.z = tool[0, 3], 0.005 * step, tool[2, 3]
        place.rotation.x, place.rotation.y, place.rotation.z, place.rotation.w = quaternion_of(tool)
        path.points.append(MultiDOFJointTrajectoryPoint(transforms=[place], time_from_start=due))
    rig.send(path, "trajectory_cmds")
    ros.until(lambda: drawn("path").visible and drawn("tip0_lag").visible, draw)
    assert drawn("path").points[-1, 1] == pytest.approx([tool[0, 3], 0.4, tool[2, 3]], abs=1e-3)
    ahead = drawn("tip0_lag").position - drawn("tip0_tool").position
    assert ahead == pytest.approx(0.3 * servo.feedback["panda_hand_tcp"].achieved[:3], abs=1e-3)
    listed = [text for text, _ in words.legend([servo], is_commanding=False)]
    assert {"Carried object", "Tool point", "Box that holds the tips", "What is left of the timed path"} <= {*listed}
    ros.until(lambda: not drawn("path").visible, draw)


@pytest.mark.parametrize("name", ["2r", "panda", "arm_hand", "ur5e"])
def test_the_comparison_shows_what_damping_trades(name):
    robot = load(name)
    settings = Settings(**robot_defaults(robot))
    runs = compare_methods(robot, robot.tips[0], settings).runs
    adaptive, fixed, pinv = runs["adaptive"], runs["fixed"], runs["pinv"]
    assert all((run.q[0] == pinv.q[0]).all() for run in runs.values())
    assert all(run.sigma_min[0] > settings.threshold > run.sigma_min.min() for run in (adaptive, fixed, pinv))
    assert pinv.joint_speed.max() > 5 * adaptive.joint_speed.max() and pinv.residual.max() < 1e-6
    assert adaptive.residual[0] < 1e-9 < fixed.residual[0] and adaptive.residual[-1] > 0.5
