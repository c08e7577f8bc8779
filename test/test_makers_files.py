"""Descriptions, SRDFs and limits as robots' makers ship them."""

import logging
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from test_descriptions import ARM, joint, urdf

from benchmarks.loop import Loop
from benchmarks.robots import vendor_ur5e
from ros_dls_ik import DlsError, Robot, Servo
from ros_dls_ik.cli.main import main

XACRO = '<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{}</robot>'
FR3_LIMITS = Path(__file__).parents[1] / "config" / "fr3_joint_limits.yaml"
PLAIN = '<limit lower="-2" upper="2" velocity="1" effort="1"/>'


@pytest.fixture(autouse=True)
def without_ros(monkeypatch):
    monkeypatch.delenv("AMENT_PREFIX_PATH", raising=False)
    monkeypatch.setenv("ROS_PACKAGE_PATH", "")
    monkeypatch.setitem(sys.modules, "ament_index_python.packages", None)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def test_an_srdf_in_xacro_is_expanded_with_the_robots_arguments(tmp_path):
    macro = '<xacro:macro name="skip" params="a"><disable_collisions link1="${a}" link2="$(arg end)"/></xacro:macro>'
    for name in ("arm.srdf.xacro", "arm.srdf"):
        srdf = write(tmp_path / name, XACRO.format(macro + '<xacro:skip a="base_link"/><xacro:skip a="link1"/>'))
        robot = Robot.load("2r", srdf=srdf, xacro_args={"end": "link2"})
        assert "link2" not in (Servo(robot, self_collision=True).step([0.0, 3.1]).nearest_pair or ())


@pytest.mark.parametrize(
    ("text", "cause"),
    [(None, "cannot read"), (ARM, "is not an SRDF"), (XACRO.format("<xacro:skip/>"), "neither defines nor includes")],
)
@pytest.mark.parametrize("robot", ["2r", "two_ends.urdf"])
def test_a_bad_srdf_is_an_error_in_inspect(tmp_path, monkeypatch, capsys, text, cause, robot):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "two_ends.urdf", urdf(joint("j", "a", "b"), joint("k", "a", "c")))
    if text:
        write(tmp_path / "arm.srdf", text)
    assert main(["inspect", robot, "--srdf", "arm.srdf"]) == 2
    assert cause in capsys.readouterr().err


def test_an_srdf_for_other_link_names_is_doubted(tmp_path, caplog):
    Robot.load("2r", srdf=write(tmp_path / "a.srdf", '<robot><disable_collisions link1="x" link2="y"/></robot>'))
    assert "the SRDF names no link of this robot" in caplog.text


@pytest.mark.parametrize(
    ("package", "variable", "entry"),
    [
        ("prefix/share/kit", "AMENT_PREFIX_PATH", "prefix"),
        ("elsewhere/kit", "ROS_PACKAGE_PATH", "elsewhere"),
        ("elsewhere/kit", "ROS_PACKAGE_PATH", "elsewhere/kit"),
        ("src/kit", None, None),  # beside the description's own package
        ("src/arm", None, None),  # its own, under another name
    ],
)
def test_find_looks_where_package_does(tmp_path, monkeypatch, package, variable, entry):
    if variable:
        monkeypatch.setenv(variable, str(tmp_path / entry))
    write(tmp_path / package / "parts" / "tip.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\n")
    write(tmp_path / package / "parts" / "joint.xacro", XACRO.format(joint("j", "a", "b")))
    (tmp_path / package / "kit").mkdir()  # a Python package's module
    shapes = "".join(
        f'<collision><geometry><mesh filename="{place}/parts/tip.obj"/></geometry></collision>'
        for place in ("package://kit", "file://$(find kit)", "$(find kit)")
    )
    body = f'<link name="a"/><link name="b">{shapes}</link><xacro:include filename="$(find kit)/parts/joint.xacro"/>'
    robot = Robot.load(write(tmp_path / "src" / "arm" / "urdf" / "arm.xacro", XACRO.format(body)))
    out = Servo(robot, floor=-1.0).step([0.0])
    assert out.distance == pytest.approx(1.0, abs=1e-5) and out.status.name == "IDLE"


def test_a_clone_is_found_by_its_manifest_and_a_missing_package_is_named(tmp_path):
    body = """<link name="a"/><link name="b"/><xacro:include filename="$(find kit)/joint.xacro"/>"""
    file = write(tmp_path / "Kit_Description" / "robots" / "one" / "arm.xacro", XACRO.format(body))
    write(tmp_path / "Kit_Description" / "joint.xacro", XACRO.format(joint("j", "a", "b")))
    with pytest.raises(DlsError, match=r"package 'kit' was not found.*ROS_PACKAGE_PATH"):
        Robot.load(file)
    write(tmp_path / "Kit_Description" / "package.xml", "<package><name> kit </name></package>")
    assert Robot.load(file).joint_names == ["j"]


@pytest.mark.parametrize(
    ("soft", "entry", "expected"),
    [
        ('soft_lower_limit="-1" soft_upper_limit="1.5"', {}, (-1, 1.5)),
        ('soft_lower_limit="-3" soft_upper_limit="1.5"', {}, (-2, 1.5)),
        ('soft_upper_limit="0"', {}, (-2, 0)),
        ("", {}, (-2, 2)),
        ('soft_lower_limit="0" soft_upper_limit="0"', {}, (-2, 2)),
        ('soft_lower_limit="-1" soft_upper_limit="1.5"', {"min_position": -0.5, "max_position": 2}, (-0.5, 1.5)),
        ("", {"has_soft_limits": True, "soft_upper_limit": 0}, (-2, 0)),
        ("", {"has_soft_limits": False, "soft_upper_limit": 0}, (-2, 2)),
    ],
)
def test_soft_limits_narrow_a_joint(soft, entry, expected):
    text = urdf(joint("j", "a", "b", body=f'{PLAIN}<safety_controller k_velocity="1" {soft}/>'), links="ab")
    limits = Robot.load(text, limits={"j": entry}).limits
    assert (limits.lower[0], limits.upper[0]) == expected


def test_the_makers_ur5e_keeps_its_soft_limits():
    vendor_ur5e.cache_clear()
    assert_allclose(vendor_ur5e().limits.upper, np.pi * np.array([2, 2, 1, 2, 2, 2]) - 0.15)


def test_a_leftover_macro_call_is_a_warning_in_a_file_and_in_text(tmp_path, caplog):
    text = ARM.replace('<link name="c"/>', '<link name="c"><visual><xacro:paint/></visual></link>')
    for source in (write(tmp_path / "arm.urdf", text), text):
        caplog.clear()
        with caplog.at_level(logging.WARNING, "ros_dls_ik"):
            assert len(Robot.load(source).joint_names) == 2
        assert "leftover tag 'xacro:paint'" in caplog.text
    with pytest.raises(DlsError, match="xacro failed"):
        Robot.load(write(tmp_path / "arm.urdf.xacro", text))


@pytest.mark.parametrize(
    "text",
    [
        "joint1: {limit: {lower: -1, upper: 1, velocity: 2}}\njoint2: {limit: {lower: -1, upper: 1, velocity: 2}}",
        "elbow: {limit: {velocity: 2}}",
        "joint_names: [épaule, elbow]\nmaximum_velocities: [1, 1]",
        "joint_limits: {elbow: {lower: -1, upper: 1}}",
    ],
)
def test_limits_in_a_makers_own_format_are_refused_as_that(tmp_path, text):
    with pytest.raises(DlsError, match=r"own\.yaml' is not in MoveIt's format.*maker's.*Use the joint_limits\.yaml"):
        Robot.load(ARM, limits=write(tmp_path / "own.yaml", text))


# From libfranka: the URDF's limits and top speed; then for sqrt(k * (end - q)) - offset: k, offset and both ends.
FR3 = [
    (-2.7437, 2.7437, 2.62, 12.0, 0.30, -2.7501, 2.7501),
    (-1.7837, 1.7837, 2.62, 5.17, 0.20, -1.7918, 1.7918),
    (-2.9007, 2.9007, 2.62, 7.00, 0.20, -2.9065, 2.9065),
    (-3.0421, -0.1518, 2.62, 8.00, 0.30, -3.0481, -0.1458),
    (-2.8065, 2.8065, 5.26, 34.0, 0.35, -2.8101, 2.8101),
    (0.5445, 4.5169, 4.18, 11.0, 0.35, 0.54092, 4.5205),
    (-3.0159, 3.0159, 5.26, 34.0, 0.35, -3.0196, 3.0196),
]


def fr3_like(tag=""):
    body = '<limit lower="{}" upper="{}" velocity="{}" effort="1"/>' + tag
    joints = (
        joint(
            f"fr3_joint{i + 1}", "abcdefg"[i], "bcdefgh"[i], body=body.format(*row, k=row[3] / 2, offset=row[4] + 1e-3)
        )
        for i, row in enumerate(FR3)
    )
    return urdf(*joints, links="abcdefgh")


@pytest.mark.parametrize("settings", [{}, {"limit_margin": 0.0}, {"acceleration_scale": 0.25}])
@pytest.mark.parametrize("source", ["file", "urdf"])
def test_the_fr3s_falling_speed_limits_are_kept_under_violent_commands(source, settings):
    if source == "file":
        robot = Robot.load(fr3_like(), limits=FR3_LIMITS)
    else:
        tag = '<position_based_velocity_limits deceleration_limit="{k}" velocity_offset="{offset}"/>'
        robot = Robot.load(fr3_like(tag), limits={f"fr3_joint{i + 1}": {"max_acceleration": 10} for i in range(7)})
    run, random = Loop(lambda robot: Servo(robot, **settings), robot, robot.home), np.random.default_rng(3)
    for _ in range(25):
        run.servo.command_joint_velocities(random.choice([-1, 1], 7) * random.choice([0.5, 6.0], 7))
        run.run(random.uniform(0.2, 2.5))
    q, speed = np.array(run.positions[:-1]), np.array(run.velocities[1:])
    _, _, _, k, offset, low, high = np.array(FR3).T
    permitted = np.sqrt(k * np.where(speed > 0, high - q, q - low)) - offset - 1e-3
    assert (np.abs(speed) <= np.maximum(permitted, 0.0)).all() and run.broken_limits() == []
    assert np.minimum(high - q, q - low).min(axis=0).max() < 0.05


def test_a_falling_speed_limit_that_would_lock_a_joint_is_refused():
    with pytest.raises(DlsError, match="joint 'elbow' could not move with deceleration_limit -1"):
        Robot.load(ARM, limits={"elbow": {"deceleration_limit": -1}})


def test_a_missing_xacro_argument_is_named_with_how_to_give_it(tmp_path):
    path = tmp_path / "arm.urdf.xacro"
    path.write_text('<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="$(arg model)"><link name="a"/></robot>')
    with pytest.raises(DlsError, match=r"needs the argument 'model'.*--xacro-arg"):
        Robot.load(path)
