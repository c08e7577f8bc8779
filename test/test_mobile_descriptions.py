"""Putting descriptions on a mobile base."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benchmarks.loop import moved
from benchmarks.robots import corpus_file
from ros_dls_ik import Robot
from ros_dls_ik.errors import DescriptionError

BASE = ["base_x", "base_y", "base_yaw"]
ARM = """<link name="body"/><link name="upper"/><link name="hand"/>
<joint name="lift" type="prismatic"><parent link="body"/><child link="upper"/><origin xyz="0.1 0 0.3"/>
  <axis xyz="0 0 1"/><limit lower="0" upper="1" velocity="1" acceleration="1" effort="1"/></joint>
<joint name="wrist" type="continuous"><parent link="upper"/><child link="hand"/><origin xyz="0.4 0 0"/>
  <axis xyz="0 1 0"/><limit velocity="1" acceleration="1" effort="1"/></joint>"""
Q = np.array([1.5, -2.0, 2.2, 0.3, 0.4])


def joint(name, kind, parent, child, extra=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<link name="{parent}"/><joint name="{name}" type="{kind}">{ends}{extra}</joint>'


def slides(limit=""):
    axes = ['<axis xyz="1 0 0"/>' + limit, '<axis xyz="0 1 0"/>' + limit, '<axis xyz="0 0 1"/>']
    kinds, links = ("prismatic", "prismatic", "continuous"), ("world", "a", "b", "body")
    return "".join(joint(f"j{n}", kinds[n], links[n], links[n + 1], axes[n]) for n in range(3))


def load(above="", **keywords):
    return Robot.load(f'<robot name="cart">{above}{ARM}</robot>', "hand", **keywords)


def planar(q):
    return moved(np.eye(4), (q[0], q[1], 0, 0, 0, q[2]))


@pytest.mark.parametrize("kind", ["omni", "differential"])
@pytest.mark.parametrize(
    "above",
    [
        "",
        joint("drive", "planar", "odom", "body", '<axis xyz="0 0 1"/>'),
        joint("drive", "planar", "world", "body"),
        joint("drive", "floating", "world", "body"),
        joint("stand", "fixed", "odom", "body"),
        slides(),
    ],
    ids=["bare", "planar", "planar in a world", "floating", "fixed in odom", "three joints"],
)
def test_a_base_of_the_descriptions_own_means_the_same(above, kind):
    robot = load(above, mobile=kind)
    assert (robot.base, robot.mobile, robot.joint_names) == ("odom", kind, [*BASE, "lift", "wrist"])
    assert_allclose(robot.pose(Q), planar(Q) @ load().pose(Q[3:]), atol=1e-12)
    again = Robot.load(robot.model.description.text, "hand", "odom", mobile=kind)
    assert_allclose(again.pose(Q), robot.pose(Q), atol=1e-12)


def test_a_planar_joint_is_refused_unless_the_user_asks_for_a_base():
    with pytest.raises(DescriptionError, match=r"planar.*`mobile`"):
        load(joint("drive", "planar", "world", "body"))


def test_a_gantry_stays_part_of_the_arm():
    robot = load(slides('<limit lower="0" upper="0.5" velocity="1" effort="1"/>'), mobile="omni")
    assert robot.joint_names == [*BASE, "j0", "j1", "j2", "lift", "wrist"]


def test_the_base_or_an_srdf_names_the_link_that_odometry_is_of(tmp_path):
    footprint = joint("foot", "fixed", "footprint", "body", '<origin xyz="0.2 0 0.1"/>')
    srdf = tmp_path / "cart.srdf"
    srdf.write_text('<robot><virtual_joint name="v" type="planar" parent_frame="odom" child_link="body"/></robot>')
    assert_allclose(load(footprint, mobile="omni").pose(Q, "footprint"), planar(Q), atol=1e-12)
    for robot in (load(footprint, mobile="omni", base="body"), load(footprint, mobile="omni", srdf=srdf)):
        assert_allclose(robot.pose(Q, "body"), planar(Q), atol=1e-12)
        assert_allclose(robot.pose(Q, "footprint"), planar(Q) @ moved(np.eye(4), (-0.2, 0, -0.1)), atol=1e-12)
    assert load(footprint, srdf=srdf).joint_names == ["lift", "wrist"]


def test_an_mjcfs_scenery_stays_in_the_world():
    body = '<body name="cart"><body name="hand" pos="0 0 1"><joint name="j"/><geom size="0.1"/></body></body>'
    robot = Robot.load(
        f'<mujoco><worldbody>{body}<body name="post" pos="1 0 0"/></worldbody></mujoco>', "hand", mobile="omni"
    )
    assert_allclose(robot.pose(Q[:4], "post")[:3, 3], (1, 0, 0), atol=1e-12)
    assert_allclose(robot.pose(Q[:4], "cart"), planar(Q), atol=1e-12)


def test_the_pr2s_own_three_joints_are_replaced():
    file, tip = corpus_file("pr2_drake.urdf"), "r_gripper_tool_frame"
    fixed = Robot.load(file, tip, "base_link")
    robot = Robot.load(file, tip, "base_link", mobile="omni")
    assert robot.joint_names == BASE + fixed.joint_names
    assert_allclose(robot.pose(np.r_[Q[:3], fixed.home]), planar(Q) @ fixed.pose(fixed.home), atol=1e-12)


def test_the_bases_limits_are_gentle_or_come_from_the_file(caplog):
    limits = load(mobile="omni").limits
    assert_allclose([limits.velocity[:3], limits.acceleration[:3]], [(0.4, 0.4, 1.0), (0.8, 0.8, 1.5)])
    assert np.isinf([limits.lower[:3], limits.upper[:3]]).all()
    given = {"base_x": {"max_velocity": 1.2}, "base_yaw": {"max_acceleration": 0.5}}
    limits = load(mobile="differential", limits=given).limits
    assert_allclose([limits.velocity[:3], limits.acceleration[:3]], [(1.2, 1.2, 1.0), (0.8, 0.8, 0.5)])
    assert not caplog.records


@pytest.mark.parametrize("home", [[0.3, 0.4], [0, 0, 0, 0.3, 0.4], {"lift": 0.3, "wrist": 0.4}])
def test_a_home_need_not_have_the_bases_joints(home):
    assert_allclose(load(mobile="omni", home=home).home, [0, 0, 0, 0.3, 0.4])


@pytest.mark.parametrize(
    ("above", "keywords", "words"),
    [
        ("", {"mobile": "diferential"}, "differential"),
        ("", {"mobile": True}, "kind of mobile base"),
        ("", {"base": "upper"}, "joint 'lift' moves"),
        ("", {"limits": {"base_x": {"min_position": -1, "max_position": 1}}}, "workspace"),
        (joint("base_x", "fixed", "foot", "body"), {}, "needs the name 'base_x'"),
    ],
)
def test_what_cannot_be_put_on_a_base_says_why(above, keywords, words):
    with pytest.raises(DescriptionError, match=words):
        load(above, **{"mobile": "omni"} | keywords)
