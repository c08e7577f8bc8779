"""Descriptions and limits, as people write, save and damage them."""

import codecs
import pickle
import subprocess
import sys

import numpy as np
import pytest
from damage import damaged
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from benchmarks.robots import snake
from ros_dls_ik import DlsError, Robot, Servo
from ros_dls_ik.model.files import read_text


def joint(name, parent, child, kind="revolute", body='<limit lower="-2" upper="2" velocity="1.5" effort="1"/>'):
    ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="0.5 0 0"/><axis xyz="0 0 1"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{body}</joint>\n'


def urdf(*joints, links="abc"):
    names = "".join(f'<link name="{name}"/>\n' for name in links)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<robot name="réa">\n{names}{"".join(joints)}</robot>\n'


ARM = urdf(joint("épaule", "a", "b"), joint("elbow", "b", "c"))
LIMITS = """# MoveIt's own layout
default_velocity_scaling_factor: 0.1
joint_limits:
  épaule: {has_velocity_limits: true, max_velocity: 1, has_acceleration_limits: true, max_acceleration: 1e-3}
  elbow:
    has_velocity_limits: false
    max_velocity: 9
    has_acceleration_limits: false
    max_acceleration: 0
    has_jerk_limits: true
    max_jerk: 1000
    has_position_limits: true
    min_position: !degrees -90
    max_position: 1.
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize("edit", [lambda text: text, lambda text: "\n" + text.replace("\n", "\r\n")])
def test_files_as_people_save_them(tmp_path, encoding, edit):
    paths = [tmp_path / name for name in ("mon bras é.urdf", "límites.yaml")]
    for path, text in zip(paths, (ARM, LIMITS), strict=True):
        path.write_bytes(edit(text).encode(encoding))
    robot = Robot.load(paths[0], limits=str(paths[1]))
    assert robot.joint_names == ["épaule", "elbow"]
    expected = [[-2, -np.pi / 2], [2, 1], [1, 1.5], [1e-3, 5], [np.inf, 1000]]
    assert_allclose(list(vars(robot.limits).values()), expected)


def test_an_empty_file_is_empty_text_and_a_binary_one_is_none(tmp_path):
    for data in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_BE):
        (tmp_path / "file").write_bytes(data)
        assert read_text(tmp_path / "file") == ""
    (tmp_path / "file").write_bytes(bytes(range(256))[::-1])
    with pytest.raises(DlsError, match=r"not well-formed|is not text"):
        Robot.load(tmp_path / "file")


def test_a_mimic_joint_on_the_chain_follows_and_lends_its_limits():
    follower = '<limit lower="-1" upper="3" velocity="1" effort="1"/><mimic joint="j" multiplier="2" offset="0.2"/>'
    robot = Robot.load(urdf(joint("j", "a", "b"), joint("k", "b", "c", body=follower)), tip="c")
    assert robot.joint_names == ["j"] and robot.jacobian([0.1])[5] == pytest.approx(3)
    assert np.arctan2(*robot.pose([0.1])[1::-1, 0]) == pytest.approx(0.5)
    assert_allclose([robot.limits.lower, robot.limits.upper, robot.limits.velocity], [[-0.6], [1.4], [0.5]])


def test_xacro_takes_arguments_from_a_file_and_is_never_expanded_from_text(tmp_path):
    text = ARM.replace('name="réa">', 'name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">')
    text = text.replace('xyz="0.5 0 0"', 'xyz="${2 * $(arg reach)} 0 0"')
    (tmp_path / "arm.xacro").write_text(text, encoding="utf-16")
    assert Robot.load(tmp_path / "arm.xacro", xacro_args={"reach": 0.3}).pose([0, 0])[0, 3] == pytest.approx(1.2)
    with pytest.raises(DlsError, match="reach"):
        Robot.load(tmp_path / "arm.xacro")
    with pytest.raises(DlsError, match="only from a file"):
        Robot.load(text.replace("<link", '<xacro:property name="a" value="1"/><link', 1))


BOMB = '<!DOCTYPE robot [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><robot name="&b;"/>'
REFUSALS = {
    "did you mean 'panda'": ("pandas", {}),
    "No such file": ("missing/arm.urdf", {}),
    "not well-formed XML.*line 6": (ARM[:200], {}),
    "root element is <sdf>": ("<sdf/>", {}),
    "entities are not expanded": (BOMB, {}),
    "16 MB": ("<robot>" + " " * 2**24 + "</robot>", {}),
    "1000 joints": (urdf(*(joint(f"j{i}", "a", "b") for i in range(1001))), {}),
    "loop": (urdf(joint("j", "b", "c"), joint("k", "c", "b")), {}),
    "loop: 'c'": (urdf(joint("j", "a", "c"), joint("k", "b", "c")), {}),
    "not joined": (urdf(joint("j", "a", "b")), {}),
    "joint 'k': unknown child link 'd'": (urdf(joint("j", "a", "b"), joint("k", "b", "d")), {}),
    "joint 'j' has an axis of zero length": (urdf(joint("j", "a", "b"), links="ab").replace("0 0 1", "0 0 0"), {}),
    "joint 'épaule'.*'0,5 0 0'": (ARM.replace("0.5", "0,5"), {}),
    "joint 'épaule' has its lower limit": (ARM.replace("-2", "3"), {}),
    "joint 'j' is floating": (urdf(joint("j", "a", "b", "floating"), joint("k", "b", "c")), {}),
    "joint 'j' mimics itself": (urdf(joint("j", "a", "b", body='<mimic joint="j"/>'), links="ab"), {}),
    "unknown tip link 'tool'.*c, a, b": (ARM, {"tip": "tool"}),
    "no joint moves the tip 'a'": (ARM, {"tip": "a"}),
    "home puts joint 'elbow' at 3": (ARM, {"home": [0, 3]}),
    "did you mean 'max_velocity'": (ARM, {"limits": {"elbow": {"max_velocty": 1}}}),
    "max_velocity must be a number": (ARM, {"limits": {"elbow": {"max_velocity": "1,5"}}}),
    "unknown joint 'knee'": (ARM, {"limits": {"joint_limits": {"knee": {}}}}),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusals_are_one_line_that_names_the_cause(cause):
    source, options = REFUSALS[cause]
    with pytest.raises(DlsError, match=cause) as refusal:
        Robot.load(source, **options)
    assert "\n" not in str(refusal.value)


def chain_of_aliases(count, item):
    return "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{item.format(i)}]\n" for i in range(count))


HUGE = {
    "twice": lambda: LIMITS + "  elbow: {}\n",
    "more than 200000 values": lambda: chain_of_aliases(40, "*a{0}, *a{0}"),
    "it holds more": lambda: "a: [" + "1, " * 5_000_000 + "]",
    "16 MB of text": lambda: f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 2000}]",
    "more than 100 deep": lambda: chain_of_aliases(3000, "*a{0}"),
    "is not valid YAML": lambda: "[" * 10**6,
    "200000": lambda: "&a [*a]",
    "too long": lambda: "a: " + "1:" * 10**6 + "1",
}


@pytest.mark.parametrize("cause", HUGE)
def test_yaml_that_repeats_a_key_or_explodes_is_refused(tmp_path, cause):
    (tmp_path / "limits.yaml").write_text(HUGE[cause](), encoding="utf-8")
    with pytest.raises(DlsError, match=cause):
        Robot.load(ARM, limits=tmp_path / "limits.yaml")


def test_aliases_and_merges_of_ordinary_size_are_read(tmp_path):
    text = "joint_limits:\n  elbow: &slow {max_velocity: 0.5}\n  épaule: {<<: *slow, max_jerk: 9}\n"
    (tmp_path / "limits.yaml").write_text(text, encoding="utf-8")
    assert Robot.load(ARM, limits=tmp_path / "limits.yaml").limits.velocity.tolist() == [0.5, 0.5]


@pytest.mark.parametrize(("joints", "tips", "cause"), [(1000, 1, "1000 movable joints; 200"), (70, 70, "70 tips")])
def test_a_robot_too_large_for_memory_is_refused_before_it_is_built(joints, tips, cause):
    with pytest.raises(DlsError, match=cause):
        snake(joints, tips)


def servos_if_accepted(*arguments, **options):
    """Whether the robot was accepted."""
    try:
        robot = Robot.load(*arguments, **options)
    except DlsError:
        return False
    servo = Servo(robot)
    servo.command_twist([0.1, 0.1, 0, 0, 0, 0])
    out = servo.step(robot.home)
    assert np.isfinite(out.achieved).all() and (np.abs(out.velocity) <= robot.limits.velocity).all()
    return True


@st.composite
def damaged_text(draw, text):
    pieces = st.sampled_from(["", "nan", "-inf", "1e999", "0", "7", "-", '"', "<", "\n", "\0", "b"])
    for _ in range(draw(st.integers(1, 2))):
        at = draw(st.sampled_from([i for i, c in enumerate(text) if c.isdigit()]) | st.integers(0, len(text)))
        text = text[:at] + draw(pieces) + text[at + draw(st.integers(0, 2)) :]
    return text


@pytest.mark.parametrize("part", ["description", "limits"])
def test_a_damaged_file_is_refused_or_servos_and_harmless_damage_is_not_refused(tmp_path, part):
    path, accepted = tmp_path / "limits.yaml", []
    path.write_text(LIMITS, encoding="utf-8")

    @given(damaged_text(ARM) if part == "description" else damaged(path))
    def check(content):
        if part == "limits":
            path.write_bytes(content)
        accepted.append(servos_if_accepted(content if part == "description" else ARM, limits=path))

    check()
    assert 0.1 < np.mean(accepted) < 0.9


def test_a_robot_can_be_pickled():
    robot = Robot.load("panda", tip=["panda_hand_tcp", "panda_link4"], limits={"panda_joint1": {"max_velocity": 0.7}})
    Servo(robot, self_collision=True)
    twin = pickle.loads(pickle.dumps(robot))
    assert_allclose(twin.jacobian(robot.home, "panda_link4"), robot.jacobian(robot.home, "panda_link4"))
    assert (twin.tips, twin.limits.velocity[0], twin.limits.lower.flags.writeable) == (robot.tips, 0.7, False)
    distances = [Servo(each, self_collision=True).step(each.home).distance for each in (robot, twin)]
    assert distances[0] == distances[1] < 1


def test_the_library_imports_no_ros():
    program = "import sys; from ros_dls_ik import *; print([m for m in sys.modules if 'rclpy' in m or '_msgs' in m])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
