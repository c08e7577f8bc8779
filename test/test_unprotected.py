"""Unknown is not free: a check that cannot be kept holds the arm, and what has no shape gets a stand-in."""

import math
import re

import numpy as np
import pytest
from test_collisions import among
from test_faults import Bench
from test_self_collision import ARM6

from benchmarks.loop import moved
from benchmarks.robots import panda, snake, vendor_ur5e
from ros_dls_ik import Box, DlsError, Robot, Sphere, Status, solve_ik
from ros_dls_ik.control.tools import shapes_with_tools

TOOL_DOWN = [0, -1.57, 1.57, -1.57, -1.57, 0]
DOWN = [0, 0, -0.2, 0, 0, 0]
LOST = '<collision><geometry><mesh filename="package://kit/gone.stl"/></geometry></collision>'
BALL = {"ball": Sphere(0.1, (2, 0, 0))}
LOAD = {"load": Sphere(0.01, (0, 0, 0.05), link="tool0")}
TOOL = [0, 0, 0.15, 0, 0, 0]


def arm6_text(more="", **contents):
    """With other content for some links."""
    text = ARM6.read_text().replace("</robot>", f"{more}</robot>")
    for link, content in contents.items():
        text = re.sub(f'(<link name="{link}">).*?(</link>)', rf"\g<1>{content}\2", text)
    return text


def arm6(more="", tip="tool0", **contents):
    return Robot.load(arm6_text(more, **contents), tip=tip, home=TOOL_DOWN)


def frame(name, xyz, content="", parent="tool0"):
    joint = f'<joint name="{name}" type="fixed"><parent link="{parent}"/><child link="{name}"/><origin xyz="{xyz}"/>'
    return f'<link name="{name}">{content}</link>{joint}</joint>'


def lowered(run, seconds=4.0):
    """The tool point's height at the end."""
    run.servo.command_twist(DOWN)
    run.run(seconds)
    return run.out.pose[2, 3]


@pytest.mark.parametrize(
    ("link", "settings", "obstacles", "way_out"),
    [
        ("fore", {"floor": 0.0}, {}, "set floor to -inf"),
        ("fore", {}, BALL, "remove the obstacles"),
        ("fore", {"self_collision": True}, {}, "set self_collision to false"),
        ("base", {"self_collision": True}, {}, "set self_collision to false"),
        ("base", {}, LOAD, "put down what is carried"),
    ],
)
def test_one_lost_mesh_stops_the_arm_for_as_long_as_a_check_needs_it(caplog, link, settings, obstacles, way_out):
    run = among({}, robot=arm6(**{link: LOST}))
    lowered(run, 0.3)
    run.servo.configure(**settings)
    run.servo.set_obstacles(obstacles)
    run.run(0.5)
    assert f"link '{link}': mesh 'package://kit/gone.stl' not found" in caplog.text and way_out in caplog.text
    stood = run.out.pose[2, 3]
    run.servo.reset()
    assert lowered(run, 0.2) == stood and run.out.status == Status.UNPROTECTED | Status.IDLE
    assert run.servo.preview(DOWN).status & Status.UNPROTECTED
    with pytest.raises(DlsError, match=way_out):
        solve_ik(run.robot, run.out.pose, obstacles=obstacles, **settings)

    run.servo.configure(floor=-math.inf, self_collision=False)
    run.servo.set_obstacles({})
    run.run(1.5)
    assert run.out.pose[2, 3] == stood and run.out.status == Status.IDLE
    assert lowered(run, 0.3) < stood - 0.02 and run.broken_limits() == []


def test_an_unreadable_mesh_is_lost_too(tmp_path):
    (tmp_path / "broken.stl").write_text("not a mesh")
    run = among({}, robot=arm6(fore=LOST.replace("package://kit/gone.stl", str(tmp_path / "broken.stl"))), floor=0.0)
    assert lowered(run, 0.2) == pytest.approx(run.robot.pose(TOOL_DOWN)[2, 3]) and run.out.status & Status.UNPROTECTED


def test_a_floor_needs_no_mesh_of_the_base():
    assert lowered(among({}, robot=arm6(base=LOST), floor=0.0)) == pytest.approx(0.02, abs=1e-3)


def test_a_makers_shape_of_no_size_is_no_shape():
    nothing = '<collision><geometry><box size="0 0 0"/></geometry></collision>'
    run = among({}, robot=arm6(frame("marker", "0 0 0", nothing)), floor=0.0, self_collision=True)
    assert lowered(run) == pytest.approx(0.02, abs=1e-3)


def test_the_supervisor_says_why_and_refuses_home():
    bench = Bench(arm6(wrist2=LOST), self_collision=True)
    assert bench.run(1.0, bench.twist()) & Status.UNPROTECTED and not bench.sent
    assert "link 'wrist2'" in bench.log and "set self_collision to false" in bench.supervisor.go_home()
    bench.servo.configure(self_collision=False)
    bench.run(1.5)
    assert not bench.run(0.2, bench.twist()) & Status.UNPROTECTED and np.any(bench.sent)


def test_a_robot_with_no_shapes_keeps_off_a_floor_but_cannot_check_itself(caplog):
    bare = Robot.load(re.sub("<collision>.*?</collision>", "", ARM6.read_text()), home=TOOL_DOWN)
    assert 0.019 < lowered(among({}, robot=bare, floor=0.0)) < 0.031
    run = among({}, robot=snake(3), self_collision=True)
    run.run(0.01)
    assert run.out.status & Status.UNPROTECTED and "set self_collision to false" in caplog.text


@pytest.mark.parametrize("load", [arm6, vendor_ur5e, panda])
def test_a_tool_point_keeps_its_clearance_even_if_it_is_changed_on_the_way(load):
    run = among(BALL, robot=load(), floor=0.0, self_collision=True)
    lowered(run, 0.2)
    run.servo.configure(tool_offset=TOOL)
    run.run(3.0)
    assert run.out.pose[2, 3] == pytest.approx(0.02, abs=1e-3)
    for shift, is_clear in ((0.002, True), (-0.005, False)):
        target = moved(run.out.pose, (0, 0, shift))
        options = {"tool_offset": TOOL, "floor": 0.0, "restarts": False}
        assert solve_ik(run.robot, target, run.plant.q, **options).converged == is_clear
    run.servo.configure(tool_offset=[])
    assert lowered(run) < 0.035 and run.broken_limits() == []


def test_each_of_several_tools_is_held_back():
    robot = Robot.load("dual_arm")
    for number, tip in enumerate(robot.tips):
        offsets = np.outer(np.eye(2)[number], TOOL).ravel().tolist()
        run = among({}, robot=robot, tool_offset=offsets)
        ahead = robot.pose(robot.home, tip)
        run.servo.set_obstacles({"ball": Sphere(0.02, (ahead @ (0, 0, 0.22, 1))[:3])})
        run.servo.command_twist([0, 0, 0.1, 0, 0, 0], frame=tip, tip=tip)
        run.run(1.5)
        assert np.linalg.norm((robot.pose(run.plant.q, tip) - ahead)[:3, 3]) == pytest.approx(0.03, abs=1e-3)


def test_a_tool_is_kept_out_of_its_own_arm():
    run = among({}, robot=arm6(), tool_offset=[0, 0, 0.4, 0, 0, 0], self_collision=True)
    run.servo.command_joint_velocities([0, 0, 0, -0.5, 0, 0])
    run.run(5.0)
    assert "tool0" in run.out.nearest_pair and run.out.distance > 0.015 and run.out.status & Status.BLOCKED


def test_a_tool_may_touch_what_its_tip_may_and_a_grasp_point_what_the_fingers_may():
    run = among({}, robot=arm6(frame("probe", "0 0 0.1"), "probe"), floor=0.0, tool_offset=[0, 0, 0.05, 0, 0, 0])
    run.servo.set_allowed_contacts([("probe", "floor")])
    assert lowered(run) == pytest.approx(0.02 - 0.15, abs=1e-3)
    for length, may_touch in ((0.025, True), (0.15, False)):
        run = among({"table": Box((1, 1, 0.1), (0.7, 0, 0.25))}, tool_offset=[0, 0, length, 0, 0, 0])
        run.servo.set_allowed_contacts([("panda_leftfinger", "table"), ("panda_rightfinger", "table")])
        assert (lowered(run, 2.0) < 0.3) == may_touch


@pytest.mark.parametrize("load", [arm6, vendor_ur5e, panda, lambda: arm6(frame("camera", "0.2 0 0.1"))])
def test_makers_frames_and_a_point_between_the_fingers_get_no_stand_in(load):
    assert shapes_with_tools(load(), ()).stand_ins == []


def test_a_bare_tip_and_a_link_that_only_has_looks_are_held_back():
    looks = '<visual><geometry><sphere radius="0.04"/></geometry></visual>'
    for robot, height in (
        (arm6(frame("probe", "0 0 0.1"), "probe"), 0.02),
        (arm6(frame("lamp", "0 0 0.06", looks)), 0.12),
    ):
        assert lowered(among({}, robot=robot, floor=0.0)) == pytest.approx(height, abs=1e-3)


def test_a_bare_forearm_stops_at_a_post():
    robot = arm6(fore="")
    middle = 0.5 * (robot.pose(TOOL_DOWN, "fore") + robot.pose(TOOL_DOWN, "wrist1"))[:3, 3]
    run = among({"ball": Sphere(0.02, middle + np.array([0, 0, -0.15]))}, robot=robot)
    run.servo.command_joint_velocities([0, 0, 0.5, 0, 0, 0])
    run.run(2.0)
    assert run.out.nearest_pair == ("fore", "ball") and run.out.distance == pytest.approx(0.02, abs=1e-3)


@pytest.mark.parametrize("link", ["shoulder", "upper", "fore", "wrist1", "wrist2", "wrist3"])
def test_no_stand_in_locks_the_arm(link):
    run = among({}, robot=arm6(**{link: ""}), self_collision=True, tool_offset=TOOL)
    for goal in TOOL_DOWN + np.random.default_rng(0).uniform(-0.5, 0.5, (3, 6)):
        run.servo.command_joint_positions(goal)
        run.run(1.5)
        assert run.plant.q == pytest.approx(goal, abs=1e-3)


def test_a_pedestal_that_only_has_looks_is_kept_clear_of_and_needs_no_clearance_from_the_floor():
    x, y, _ = arm6().pose(TOOL_DOWN)[:3, 3]
    looks = '<visual><geometry><box size="0.1 0.1 0.4"/></geometry></visual>'
    robot = arm6(frame("pedestal", f"{x} {y} 0.1", looks, parent="base"))
    assert lowered(among({}, robot=robot, self_collision=True, floor=0.0)) == pytest.approx(0.32, abs=1e-3)
