"""All in a URDF that bears on the motion is read, or refused by name."""

import re
from pathlib import Path

import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose
from test_descriptions import ARM, joint, urdf

from ros_dls_ik import DlsError, Robot, Servo
from ros_dls_ik.model.description import Description
from ros_dls_ik.model.shapes import read_shapes
from ros_dls_ik.model.solids import read_triangles

ARM6 = Path(__file__).with_name("arm6.urdf").read_text()
LIMIT = '<limit lower="-2" upper="2" velocity="1.5" effort="1"/>'
BALL = '<geometry><sphere radius="0.1"/></geometry>'


def one_joint(body=LIMIT, kind="revolute", more=""):
    return urdf(joint("j", "a", "b", kind, body), more, links="ab")


def limits_of(text, **options):
    """lower, upper, velocity, acceleration, jerk"""
    return [values[0] for values in vars(Robot.load(text, **options).limits).values()]


@pytest.mark.parametrize("factor", [1.0, -2.5])
@pytest.mark.both
def test_a_quaternion_places_joints_and_shapes_as_its_rpy_does(factor, caplog):
    def quaternion(match):
        xyzw = factor * pin.Quaternion(pin.rpy.rpyToMatrix(*map(float, match[1].split()))).coeffs()
        return f'quat_xyzw="{" ".join(map(str, xyzw))}"'

    # Among them a pitch of a right angle, where roll and yaw fall together.
    turns = iter(["0.3 1.5707963267948966 -1", "2 -1.57079632 0.4", "3.1415926536 0 0", "1 2 3", "-2 0.5 3"] * 9)
    plain = re.sub("<collision>(.*)</collision>", r"\g<0><visual>\1</visual>", ARM6)
    plain = re.sub('rpy="[^"]*"', lambda _: f'rpy="{next(turns)}"', plain)
    text = re.sub('rpy="([^"]*)"', quaternion, plain)
    robots = Robot.load(plain), Robot.load(text.replace('name="arm6"', 'name="arm6" version="1.1"'))
    assert_allclose(*(robot.pose(np.arange(6) / 3) for robot in robots), atol=1e-7)
    for tag in ("collision", "visual"):
        old, new = ([shape.shape_in_link for shape in read_shapes(r.model.description, tag)[0]] for r in robots)
        assert_allclose(new, old, atol=1e-12)
        assert len(new) == 7
    assert "quat_xyzw" not in caplog.text
    assert_allclose(Robot.load(text).pose(np.zeros(6)), robots[1].pose(np.zeros(6)))
    assert 'version="1.1"' in caplog.text


@pytest.mark.parametrize(
    ("attributes", "entry", "expected"),
    [
        ('acceleration="8" jerk="90"', {}, [8, 90]),
        ('acceleration="8" deceleration="3"', {}, [3, np.inf]),
        ('acceleration="2" deceleration="3" jerk="0"', {}, [2, np.inf]),
        ('deceleration="inf"', {}, [5, np.inf]),
        ('deceleration="3"', {"max_acceleration": 7}, [3, np.inf]),
        ('acceleration="2"', {"max_deceleration": -7}, [2, np.inf]),
    ],
)
def test_deceleration_and_jerk_are_read(attributes, entry, expected):
    assert limits_of(one_joint(LIMIT.replace("effort", f"{attributes} effort")), limits={"j": entry})[3:] == expected


def control(interface, low, high, more=""):
    ends = f'<param name="min">{low}</param><param name="max">{high}</param>{more}'
    inside = f'<command_interface name="{interface}">{ends}</command_interface>'
    return f'<ros2_control><joint name="j">{inside}</joint></ros2_control>'


@pytest.mark.parametrize(
    ("kind", "tags", "expected"),
    [
        ("revolute", control("position", -1, 3) + control("velocity", -0.5, 1), [-1, 2, 0.5, 5, np.inf]),
        ("revolute", control("acceleration", -2, 3) + control("jerk", "", 40), [-2, 2, 1.5, 2, 40]),
        ("revolute", control("acceleration", -100, 100) + control("effort", -1, 1), [-2, 2, 1.5, 5, np.inf]),
        ("revolute", control("position", -1, 1, '<limits enable="false"/>'), [-2, 2, 1.5, 5, np.inf]),
        ("revolute", control("position", "${-pi}", "${pi}"), [-2, 2, 1.5, 5, np.inf]),
        ("continuous", control("position", -1, 1), [-1, 1, 1.5, 5, np.inf]),
        ("continuous", control("position", -3.14, 3.14), [-np.inf, np.inf, 1.5, 5, np.inf]),
    ],
)
def test_what_ros2_control_enforces_is_kept(kind, tags, expected):
    text = one_joint(LIMIT + '<safety_controller soft_lower_limit="0" soft_upper_limit="0"/>', kind, tags)
    assert limits_of(text) == limits_of(text, limits={"j": {"max_velocity": 1.5}}) == expected


def test_a_continuous_joint_keeps_its_soft_limits_and_says_that_it_drops_its_plain_ones(caplog):
    text = one_joint(LIMIT + '<safety_controller soft_lower_limit="-3" soft_upper_limit="1"/>', "continuous")
    assert limits_of(text)[:2] == [-3, 1] and "make it revolute" in caplog.text


def with_origin(attributes):
    return ARM.replace("<origin ", f"<origin {attributes} ")


LOOP = '<loop_joint name="bar"><link1 link="a"/><link2 link="b"/></loop_joint>'
MIMIC = '<ros2_control><joint name="j"><param name="mimic">k</param></joint></ros2_control>'
REFUSALS = {
    "unknown URDF version '1.3'": ARM.replace("<robot", '<robot version="1.3"'),
    "both rpy and quat_xyzw": with_origin('rpy="0 0 0" quat_xyzw="0 0 0 1"'),
    "quat_xyzw> is no rotation": with_origin('quat_xyzw="0 0 0 0"'),
    "quat_xyzw> must be 4 finite numbers": with_origin('quat_xyzw="0 0 1"'),
    "joint 'épaule': <origin> has the unknown attribute 'quat_wxyz'": with_origin('quat_wxyz="1 0 0 0"'),
    "unknown element <orgin>": ARM.replace("<origin", "<orgin"),
    "<origin> is given twice": one_joint(LIMIT + '<origin rpy="1 0 0"/>'),
    "<xacro:mount> was never expanded": one_joint(LIMIT + "<xacro:mount/>"),
    "<pose> is SDF's": one_joint(LIMIT + "<pose>0 0 1 0 0 0</pose>"),
    "'xzy'; did you mean 'xyz'": ARM.replace("<axis xyz", "<axis xzy"),
    "<axis> takes only attributes, but holds 'xyz'": ARM.replace(
        '<axis xyz="0 0 1"/>', "<axis><xyz>0 0 1</xyz></axis>"
    ),
    "'velocty'; did you mean 'velocity'": ARM.replace("velocity", "velocty"),
    "<limit> is given twice": one_joint(LIMIT + '<limit lower="-1" upper="1"/>'),
    "<limit jerk> must be positive": one_joint(LIMIT.replace("effort", 'jerk="-1" effort')),
    "unknown attribute 'soft_upper'": one_joint(LIMIT + '<safety_controller soft_upper="1"/>'),
    "unknown element <mimics>": one_joint(LIMIT + '<mimics joint="k"/>'),
    "'multiplyer'": urdf(joint("j", "a", "b"), joint("k", "b", "c", body='<mimic joint="j" multiplyer="2"/>')),
    "joint 'j': it is in a loop that <loop_joint> closes": one_joint(more=LOOP),
    "joint 'j': it mimics another only in <ros2_control>": one_joint(more=MIMIC),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_what_would_be_dropped_is_refused_by_name(cause):
    with pytest.raises(DlsError, match=cause):
        Robot.load(REFUSALS[cause], tip="c" if '"c"' in REFUSALS[cause] else "b")


def test_a_fault_off_the_chain_is_a_warning(caplog):
    wheel = joint("wheel", "a", "c", "continuous").replace("<axis xyz", "<axis xzy")
    assert Robot.load(urdf(joint("j", "a", "b"), wheel), tip="b").joint_names == ["j"]
    assert "joint 'wheel': <axis> has the unknown attribute 'xzy'" in caplog.text


def test_what_does_not_bear_on_the_motion_is_ignored(caplog):
    limit = LIMIT.replace("effort", 'drake:acceleration="4" current="3" gear_velocity="9" effort')
    extras = '<dynamics D="1"/><calibration rising="0"/><joint_properties damping="1"/><drake:gear_ratio value="9"/>'
    text = one_joint(limit + limit + extras, more="<gazebo><origin pose='1'/></gazebo><transmission/>")
    assert limits_of(text.replace("<axis", '<axis rpy="0 0 0"')) == [-2, 2, 1.5, 4, np.inf] and not caplog.text


def with_link(content):
    return one_joint().replace('<link name="b"/>', f'<link name="b">{content}</link>')


SHAPE_FAULTS = {
    "unknown element <colision>": f"<colision>{BALL}</colision>",
    "unknown element <Origin>": f'<collision><Origin xyz="0 0 1"/>{BALL}</collision>',
    "unknown attribute 'quat'": f'<collision><origin quat="0 0 1 0"/>{BALL}</collision>',
    "<geometry> is given twice": f"<collision>{BALL}{BALL.replace('0.1', '0.2')}</collision>",
    "also holds <box>": '<collision><geometry><sphere radius="1"/><box size="1 1 1"/></geometry></collision>',
    "unknown attribute 'scale'": '<collision><geometry><box size="1 1 1" scale="2 2 2"/></geometry></collision>',
    "shape 'cone' is not supported": '<collision><geometry><cone radius="1" length="1"/></geometry></collision>',
}


@pytest.mark.parametrize("cause", SHAPE_FAULTS)
def test_a_shape_that_would_be_misread_is_named(cause):
    shapes, problems = read_shapes(Description(with_link(SHAPE_FAULTS[cause])), "collision")
    assert not shapes and cause in problems["b"]


def test_a_shape_is_read_among_other_programs_tags():
    capsule = '<geometry><drake:capsule radius="0.1" length="2"/><drake:declare_convex/></geometry>'
    paint = '<material name="red"><color rgba="1 0 0"/></material>'
    text = with_link(f"<collision>{capsule}{paint}<surface/></collision><self_collision/><collision_checking/>")
    (shape,), problems = read_shapes(Description(text), "collision")
    assert (shape.kind, shape.size, problems) == ("capsule", (0.1, 2), {})


COLLADA = """<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><!-- <unit meter="5"/> -->{asset}</asset>
<library_geometries><geometry id="g"><mesh>
<source id="p"><float_array id="f" count="12">0 0 0 100 0 0 0 200 0 0 0 -300</float_array><technique_common>
<accessor source="#f" count="4" stride="3"><param name="X" type="float"/><param name="Y" type="float"/>
<param name="Z" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
<triangles count="4"><input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2 0 1 3 0 2 3 1 2 3</p></triangles>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="s"><node><translate>0 0 -50</translate><instance_geometry url="#g"/></node>
</visual_scene></library_visual_scenes><scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


def robot_with_mesh(folder, asset):
    (folder / "part.DAE").write_text(COLLADA.format(asset=asset))
    mesh = f'<geometry><mesh filename="{folder}/part.DAE" scale="1 1 2"/></geometry>'
    return Robot.load(with_link(f"<collision>{mesh}</collision><visual>{mesh}</visual>"))


@pytest.mark.parametrize(
    ("asset", "unit"),
    [
        ('<unit name="millimeter" meter="0.001"/><up_axis>Z_UP</up_axis>', 0.001),
        ("<unit meter='0,0254' name='inch'/><up_axis>Y_UP</up_axis>", 0.0254),
        ("<up_axis>X_UP</up_axis>", 1.0),
    ],
)
@pytest.mark.both
def test_a_collada_mesh_has_its_unit_and_is_not_turned(tmp_path, asset, unit):
    robot = robot_with_mesh(tmp_path, asset)
    vertices, _ = read_triangles(read_shapes(robot.model.description, "visual")[0][0])
    assert_allclose(np.ptp(vertices, axis=0), unit * np.array([100, 200, 600]), rtol=1e-6)
    assert Servo(robot, floor=-700 * unit - 0.1).step([0.0]).distance == pytest.approx(0.1, abs=1e-3)


@pytest.mark.parametrize("meter", ["mm", "0"])
def test_a_unit_that_is_no_length_is_named(tmp_path, meter):
    robot = robot_with_mesh(tmp_path, f'<unit meter="{meter}"/>')
    assert "<unit>" in read_shapes(robot.model.description, "collision")[1]["b"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('<axis xyz="0 0 1"/>', '<axis xyz=""/>', "<axis xyz> must be 3 finite numbers"),
        ('type="revolute"', 'type="revolute" axis="0 0 1"', "<joint axis> is not URDF's"),
        ("<limit ", '<joint_limits lower="0" upper="0.1"/><limit ', "<joint_limits upper> is not URDF's"),
        ('type="fixed">', 'type="fixed"><transform xyz="0.1 0 0"/>', "<transform xyz> is not URDF's"),
    ],
)
def test_a_place_or_a_limit_that_is_blank_or_in_the_wrong_element_is_refused(old, new, cause):
    with pytest.raises(DlsError, match=cause):
        Robot.load(ARM6.replace(old, new))


@pytest.mark.parametrize("shape", ["<collision><geometry><cylinder/></geometry>", f'<collision xyz="0 0 1">{BALL}'])
def test_a_shape_whose_size_or_place_is_unclear_is_lost(shape):
    text = one_joint().replace('<link name="b"/>', f'<link name="b">{shape}</collision></link>')
    assert list(read_shapes(Description(text), "collision")[1]) == ["b"]
